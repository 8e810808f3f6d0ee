/* Growable text or bytes, always followed by a NUL. A zeroed text_t is empty and ready. */
#pragma once

#include <stdarg.h>

#include "common/base/status.h"

typedef struct {
    char *data;
    size_t size, capacity;
} text_t;

void text_append(text_t *self, const void *data, size_t size);
void text_puts(text_t *self, const char *string);
void text_printf(text_t *self, const char *format, ...) PRINTF_LIKE(2);
void text_vprintf(text_t *self, const char *format, va_list arguments);
/* A new string, for free(). */
char *text_vformat(const char *format, va_list arguments);
/* Never NULL. */
const char *text_string(const text_t *self);
/* Hands over the string, for free(), and leaves the text empty. */
char *text_take(text_t *self);
void text_free(text_t *self);

/* A short string by value, for messages: `printf("%s", label_bytes(n).text)`. */
typedef struct {
    char text[160];
} label_t;

/* "512 B", "1.5 MiB". */
label_t label_bytes(uint64_t bytes);
/* "250 us", "51.2 ms", "3.00 s". */
label_t label_duration(uint64_t ns);
/* `name` with control characters replaced by '?', for terminals and logs. */
label_t label_printable(const char *name);

/* The candidate that `word` is most likely a misspelling of, or NULL if none is close. */
const char *text_nearest(const char *word, const char *const *candidates, size_t count);
