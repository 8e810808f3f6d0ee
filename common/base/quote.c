#include "common/base/quote.h"

#include "common/base/printable.h"

/* How many bytes at the front need no escape of any kind. */
static size_t count_plain(const char *string) {
    size_t count = 0;
    while (string[count] >= ' ' && string[count] <= '~' && string[count] != '"' && string[count] != '\\')
        count++;
    return count;
}

void quote_json(text_t *text, const char *string) {
    text_puts(text, "\"");
    while (*string) {
        size_t length = count_plain(string);
        uint32_t code = 0;
        if (length)
            text_append(text, string, length);
        else if (!(length = printable_decode((const uint8_t *)string, &code)))
            text_printf(text, "\\\\x%02x", (unsigned char)*string);
        else if (printable_acts(code))
            text_printf(text, "\\u%04x", code);
        else
            text_printf(text, "%s%.*s", length == 1 ? "\\" : "", (int)length, string);
        string += length ? length : 1;
    }
    text_puts(text, "\"");
}

void quote_printable(text_t *text, const char *string) {
    if (!string[count_plain(string)]) {
        quote_json(text, string);
        return;
    }
    text_t shown = {0};
    printable_append(&shown, string);
    quote_json(text, text_string(&shown));
    text_free(&shown);
}
