#include "coordinator/shell/monitor/page.h"

#include <sodium.h>
#include <string.h>

#define EMBED(name, file) \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"coordinator/shell/monitor/" file "\"\n.byte 0\n.popsection"); \
    extern __attribute__((visibility("hidden"))) const char name[] /* NOLINT(bugprone-macro-parentheses) */

EMBED(page_html, "page.html");
EMBED(page_style, "page.css");
EMBED(page_script, "page.js");

void page_append(text_t *text) {
    const char *style = strstr(page_html, "</style>"), *script = strstr(page_html, "</script>");
    text_printf(text, "%.*s%s%.*s%s%s", (int)(style - page_html), page_html, page_style, (int)(script - style), style,
                page_script, script);
}

static void allow(text_t *text, const char *directive, const char *source) {
    uint8_t hash[crypto_hash_sha256_BYTES];
    char encoded[2 * sizeof hash];
    crypto_hash_sha256(hash, (const uint8_t *)source, strlen(source));
    sodium_bin2base64(encoded, sizeof encoded, hash, sizeof hash, sodium_base64_VARIANT_ORIGINAL);
    text_printf(text, "; %s 'sha256-%s'", directive, encoded);
}

void page_append_policy(text_t *text) {
    text_puts(text, "default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
                    "frame-ancestors 'none'; require-trusted-types-for 'script'");
    allow(text, "style-src", page_style);
    allow(text, "script-src", page_script);
}
