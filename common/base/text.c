#include "common/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/base/printable.h"
#include "common/base/vec.h"

static void reserve(text_t *self, size_t more) {
    self->data = vec_grow(self->data, &self->capacity, MAX(self->size + more + 1, 64), 1);
}

void text_append(text_t *self, const void *data, size_t size) {
    reserve(self, size);
    if (size)
        memcpy(self->data + self->size, data, size);
    self->size += size;
    self->data[self->size] = 0;
}

void text_puts(text_t *self, const char *string) {
    text_append(self, string, strlen(string));
}

void text_vprintf(text_t *self, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    reserve(self, 0);
    int length = vsnprintf(self->data + self->size, self->capacity - self->size, format, arguments);
    if (length > 0 && (size_t)length >= self->capacity - self->size) {
        reserve(self, length);
        length = vsnprintf(self->data + self->size, self->capacity - self->size, format, again);
    }
    va_end(again);
    self->size += MAX(length, 0);
    self->data[self->size] = 0;
}

void text_printf(text_t *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(self, format, arguments);
    va_end(arguments);
}

char *text_vformat(const char *format, va_list arguments) {
    text_t text = {0};
    text_vprintf(&text, format, arguments);
    return text_take(&text);
}

const char *text_string(const text_t *self) {
    return self->data ? self->data : "";
}

char *text_take(text_t *self) {
    char *string = self->data ? self->data : mem_strdup("");
    *self = (text_t){0};
    return string;
}

void text_free(text_t *self) {
    free(self->data);
    *self = (text_t){0};
}

label_t label_bytes(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    label_t label;
    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    if (value < 1024) /* just short of the next unit must not be rounded up to it */
        value = MIN(value, 1023.9);
    if (bytes < 1024)
        snprintf(label.text, sizeof label.text, "%" PRIu64 " B", bytes);
    else
        snprintf(label.text, sizeof label.text, "%.1f %s", value, units[unit]);
    return label;
}

label_t label_duration(uint64_t ns) {
    static const char *const units[] = {"us", "ms", "s"};
    label_t label;
    double value = (double)ns / 1000;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    snprintf(label.text, sizeof label.text, "%.*f %s", (value < 99.95) + (value < 9.995), value, units[unit]);
    return label;
}

label_t label_printable(const char *name) {
    label_t label = {{0}};
    for (size_t at = 0, length; name && name[at]; at += length) {
        uint32_t code = 0;
        length = printable_decode((const uint8_t *)name + at, &code);
        bool shows = length && !printable_acts(code);
        length = length ? length : 1;
        if (at + length >= sizeof label.text)
            break;
        if (shows)
            memcpy(label.text + at, name + at, length);
        else
            memset(label.text + at, '?', length);
    }
    return label;
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, const char *b) {
    enum { LONGEST = 64 };
    size_t rows = strnlen(a, LONGEST), columns = strnlen(b, LONGEST);
    unsigned char cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            int best = (int)(i + j);
            if (i && j) {
                bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + !same);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

const char *text_nearest(const char *word, const char *const *candidates, size_t count) {
    const char *nearest = NULL;
    size_t least = MAX(2, strlen(word) / 2) + 1;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, candidates[i]);
        if (distance < least) {
            least = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}
