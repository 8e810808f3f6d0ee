/* From the bytes of a text file to UTF-8. */
#pragma once

#include "common/base/arena.h"
#include "common/base/status.h"

typedef enum {
    ENCODING_UNICODE,            /* UTF-16 if it has that byte-order mark. Else UTF-8, which is not checked or copied */
    ENCODING_UNICODE_OR_WINDOWS, /* the same, but what is not valid UTF-8 is Windows-1252 */
} encoding_t;

/* The text has no byte-order mark, and lies in `data` or in `arena`. No NUL need follow it. */
SHOAL_MUST_USE shoal_status_t encoding_decode(encoding_t encoding, const char *data, size_t size, arena_t *arena,
                                              const char **out_text, size_t *out_size);
/* The size of the UTF-8 byte-order mark that `data` begins with, or 0. */
size_t encoding_mark_size(const void *data, size_t size);
