/* The getters of document.h. */
#include "common/formats/job/document.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/base/text.h"

shoal_status_t node_locate(const document_node_t *self, shoal_status_t status) {
    return self->line ? status_context(status, "%s:%d", self->file, self->line)
                      : status_context(status, "%s", self->file);
}

shoal_status_t node_unknown(const document_node_t *self, const char *what, const char *word, const char *const *choices,
                            size_t count) {
    enum { MOST_LISTED = 32 };
    const char *nearest = text_nearest(word, choices, count), *colon = strchr(word, ':');
    text_t remedy = {0};
    if (colon && colon[1])
        text_puts(&remedy, "put a space after the colon");
    else if (nearest)
        text_printf(&remedy, "did you mean \"%s\"?", label_printable(nearest).text);
    else if (!count)
        text_puts(&remedy, "there are none to choose from");
    else
        for (size_t i = 0; i < count && i < MOST_LISTED; i++)
            text_printf(&remedy, "%s%s", i ? ", " : "choose from: ", label_printable(choices[i]).text);
    shoal_status_t status = node_error(self, remedy.data, "there is no %s \"%s\"", what, label_printable(word).text);
    text_free(&remedy);
    return status;
}

const document_node_t *node_get(const document_node_t *map, const char *key) {
    for (size_t i = 0; map->kind == NODE_MAP && i < map->count; i++)
        if (strcmp(map->keys[i]->text, key) == 0)
            return map->items[i]->kind == NODE_SCALAR && !map->items[i]->text ? NULL : map->items[i];
    return NULL;
}

static label_t describe(const document_node_t *self) {
    if (!self->text)
        return label_printable(self->kind == NODE_MAP ? "a mapping" : self->kind == NODE_LIST ? "a list" : "nothing");
    text_t text = {0};
    text_printf(&text, "\"%.60s\"", self->text);
    label_t label = label_printable(text.data);
    text_free(&text);
    return label;
}

static size_t index_of(const char *word, const char *const *choices, size_t count) {
    size_t i = 0;
    while (i < count && strcmp(word, choices[i]) != 0)
        i++;
    return i;
}

shoal_status_t node_check_map(const document_node_t *self, const char *what, const char *const *keys, size_t count) {
    if (self->kind != NODE_MAP)
        return node_error(self, "write `key: value` pairs, with a space after each colon",
                          "%s must be a mapping, not %s", what, describe(self).text);
    for (size_t i = 0; i < self->count; i++)
        if (index_of(self->keys[i]->text, keys, count) == count)
            return node_unknown(self->keys[i], "key", self->keys[i]->text, keys, count);
    return NULL;
}

size_t node_length(const document_node_t *self) {
    return !self ? 0 : self->kind == NODE_LIST ? self->count : 1;
}

const document_node_t *node_item(const document_node_t *self, size_t index) {
    return self->kind == NODE_LIST ? self->items[index] : self;
}

static bool read_bool(const char *text, bool *out_value) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; text && i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *out_value = i % 2;
            return true;
        }
    }
    return false;
}

bool node_number(const document_node_t *self, document_number_t *out_number) {
    char digits[400], *rest = NULL;
    size_t length = 0;
    bool truth = false;
    if (read_bool(self->text, &truth)) {
        *out_number = (document_number_t){.is_integer = true, .magnitude = truth, .real = truth};
        return true;
    }
    if (!self->text || strlen(self->text) >= sizeof digits)
        return false;
    const char *start = self->text + (*self->text == '-' || *self->text == '+');
    bool negative = *self->text == '-', named = strcasecmp(start, ".inf") == 0 || strcasecmp(start, ".nan") == 0;
    for (const char *c = start + named; *c; c++)
        if (*c != '_' || c == start)
            digits[length++] = *c;
    digits[length] = 0;
    if (!isalnum((unsigned char)*digits) && *digits != '.')
        return false;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &rest, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
    bool is_integer = !*rest && !errno;
    errno = 0;
    double real = strtod(digits, &rest);
    *out_number = (document_number_t){is_integer, negative, magnitude, negative ? -real : real};
    return !*rest && !(errno == ERANGE && isinf(real));
}

shoal_status_t node_text(const document_node_t *self, const char *key, const char **out_text) {
    if (!self)
        return NULL;
    if (!self->text || !*self->text)
        return node_error(self, "put quotes around text that starts with [ or {", "%s must be text, not %s", key,
                          describe(self).text);
    *out_text = self->text;
    return NULL;
}

shoal_status_t node_bool(const document_node_t *self, const char *key, bool *out_value) {
    if (self && !read_bool(self->text, out_value))
        return node_error(self, "write true or false", "%s cannot be %s", key, describe(self).text);
    return NULL;
}

shoal_status_t node_int(const document_node_t *self, const char *key, int64_t least, int64_t most, int64_t *out_value) {
    document_number_t number;
    bool truth = false;
    if (!self)
        return NULL;
    /* "1.000" is one to some people and a thousand to others. */
    const char *point = self->text ? strchr(self->text, '.') : NULL;
    bool grouped = point && strlen(point) == 4 && strspn(point + 1, "0123456789") == 3;
    if (grouped || read_bool(self->text, &truth) || !node_number(self, &number) || number.real != trunc(number.real))
        return node_error(self, "write it as 1000 or 1_000", "%s must be a whole number, not %s", key,
                          describe(self).text);
    bool representable = number.is_integer ? number.magnitude <= INT64_MAX : fabs(number.real) < 0x1p63;
    int64_t value = !representable       ? 0
                    : !number.is_integer ? (int64_t)number.real
                    : number.negative    ? -(int64_t)number.magnitude
                                         : (int64_t)number.magnitude;
    if (!representable || value < least || value > most) {
        text_t remedy = {0};
        text_printf(&remedy, "choose a number from %" PRId64 " to %" PRId64, least, most);
        shoal_status_t status = node_error(self, remedy.data, "%s cannot be %s", key, self->text);
        text_free(&remedy);
        return status;
    }
    *out_value = value;
    return NULL;
}

shoal_status_t node_choice(const document_node_t *self, const char *key, const char *const *choices, size_t count,
                           int *out_index) {
    const char *word = NULL;
    TRY(node_text(self, key, &word));
    if (!word)
        return NULL;
    size_t index = index_of(word, choices, count);
    if (index == count)
        return node_unknown(self, key, word, choices, count);
    *out_index = (int)index;
    return NULL;
}
