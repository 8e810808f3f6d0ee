/* A tensor as it lies in a file, and reading it as row-major elements of any type. */
#pragma once

#include "common/tensor/shape.h"

typedef struct {
    const char *name; /* NULL where the format has no names */
    shoal_shape_t shape;
    const char *data; /* not aligned */
    bool column_major, big_endian;
} tensor_view_t;

/* Reads `count` elements from row-major index `first` on. A float is rounded. A value that `dtype` cannot hold (too
 * large, or a fraction for an integer) is OUT_OF_RANGE, and the error gives its index. */
SHOAL_MUST_USE shoal_status_t tensor_view_read(const tensor_view_t *self, int64_t first, int64_t count,
                                               shoal_dtype_t dtype, void *out_data);
/* Succeeds if every read as `dtype` will. Goes through the data only if the types leave that in doubt. */
SHOAL_MUST_USE shoal_status_t tensor_view_check(const tensor_view_t *self, shoal_dtype_t dtype);

/* Both store one real element under the same rules, and are false if it does not fit. */
bool tensor_store_real(shoal_dtype_t dtype, void *data, size_t index, double value);
bool tensor_store_integer(shoal_dtype_t dtype, void *data, size_t index, bool negative, uint64_t magnitude);

/* For the formats' parsers: sets the data, if the shape is valid and `size` bytes are enough for it. */
SHOAL_MUST_USE shoal_status_t tensor_view_bind(tensor_view_t *self, const char *data, size_t size);
