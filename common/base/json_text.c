#include "common/base/json_text.h"

#include "common/base/printable.h"

json_t *json_text(const char *text) {
    json_t *string = json_string(text ? text : "");
    if (string)
        return string;
    text_t shown = {0};
    printable_append(&shown, text);
    string = json_string(text_string(&shown));
    text_free(&shown);
    return string;
}
