#include "common/base/printable.h"

#include <string.h>

size_t printable_decode(const uint8_t *bytes, uint32_t *out_code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *bytes < 0x80 ? 1 : *bytes < 0xc0 ? 0 : *bytes < 0xe0 ? 2 : *bytes < 0xf0 ? 3 : 4;
    uint32_t code = length == 1 ? *bytes : *bytes & 0xff >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    *out_code = code;
    return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : length;
}

bool printable_acts(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* `end` is at a line break or at the string's end, so no character goes past it. */
static void append_until(text_t *text, const char *string, const char *end) {
    for (const uint8_t *bytes = (const uint8_t *)string; bytes < (const uint8_t *)end;) {
        uint32_t code = 0;
        size_t length = printable_decode(bytes, &code);
        /* A name that spells out an escape has its backslash escaped too. */
        if (!length || printable_acts(code) || (code == '\\' && bytes[1] == 'x')) {
            text_printf(text, "\\x%02x", *bytes++);
        } else {
            text_append(text, bytes, length);
            bytes += length;
        }
    }
}

void printable_append(text_t *text, const char *string) {
    append_until(text, string, string + strlen(string));
}

void printable_append_message(text_t *text, const char *message, const char *joint) {
    for (const char *end; (end = strstr(message, "\n  ")); message = end + strlen("\n  ")) {
        append_until(text, message, end);
        text_puts(text, joint);
    }
    printable_append(text, message);
}
