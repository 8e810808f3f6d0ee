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
        unsigned char byte = *string;
        if (length)
            text_append(text, string, length);
        else
            text_printf(text, byte < ' ' || byte == 0x7f ? "\\u%04x" : byte < 0x80 ? "\\%c" : "%c", byte);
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
