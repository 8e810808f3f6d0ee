/* JSON for lines of results. Jansson cannot write a float32 in its own shortest form, nor a u64. */
#pragma once

#include "common/base/quote.h"
#include "common/tensor/shape.h"

/* `, "name": `, for a name in UTF-8. */
void json_append_key(text_t *text, const char *name);
/* Nested lists of numbers that read back to the same bits. What JSON lacks is a string: "NaN", "Infinity" and
 * "-Infinity". A complex number is a list of two. */
void json_append_tensor(text_t *text, const shoal_shape_t *shape, const void *data);
