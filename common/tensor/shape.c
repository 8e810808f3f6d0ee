#include "common/tensor/shape.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/bounds.h"

shoal_shape_t shape_make(shoal_dtype_t dtype, int rank, const int64_t *dims) {
    assert(rank >= 0 && rank <= SHOAL_MAX_RANK);
    shoal_shape_t shape = {.dtype = dtype, .rank = rank};
    for (int d = 0; d < rank; d++)
        shape.dims[d] = dims[d];
    return shape;
}

int64_t shape_elements(const shoal_shape_t *self) {
    uint64_t count = 1; /* may wrap on the way to a zero */
    for (int d = 0; d < self->rank; d++)
        count *= (uint64_t)self->dims[d];
    return (int64_t)count;
}

bool shape_equal(const shoal_shape_t *a, const shoal_shape_t *b) {
    return a->dtype == b->dtype && a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

size_t shoal_shape_size(const shoal_shape_t *shape) {
    if (shape->rank < 0 || shape->rank > SHOAL_MAX_RANK || dtype_info(shape->dtype) == dtype_info(SHOAL_DTYPE_NONE))
        return SIZE_MAX;
    size_t size = shoal_dtype_size(shape->dtype);
    bool empty = false;
    for (int d = 0; d < shape->rank; d++) {
        empty |= shape->dims[d] == 0;
        if (shape->dims[d] < 0 || (shape->dims[d] > 0 && __builtin_mul_overflow(size, shape->dims[d], &size)))
            return SIZE_MAX;
    }
    return empty ? 0 : size;
}

shoal_status_t shape_check(const shoal_shape_t *self) {
    if (self->rank < 0 || self->rank > SHOAL_MAX_RANK)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "rank %d is outside 0 to %d", self->rank, SHOAL_MAX_RANK);
    if (dtype_info(self->dtype) == dtype_info(SHOAL_DTYPE_NONE))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%d is not an element type", (int)self->dtype);
    for (int d = 0; d < self->rank; d++)
        if (self->dims[d] < 0)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "dimension %d of %s has no size", d, shape_label(self).text);
    if (shoal_shape_size(self) > MAX_TENSOR_BYTES)
        return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "%s is past the limit of %s for a tensor",
                             shape_label(self).text, label_bytes(MAX_TENSOR_BYTES).text);
    return NULL;
}

label_t shape_label(const shoal_shape_t *self) {
    text_t text = {0};
    text_printf(&text, "%s[", shoal_dtype_name(self->dtype));
    for (int d = 0; d < self->rank && d < SHOAL_MAX_RANK; d++) {
        text_puts(&text, d ? "," : "");
        if (self->dims[d] < 0)
            text_puts(&text, "?");
        else
            text_printf(&text, "%" PRId64, self->dims[d]);
    }
    text_puts(&text, "]");
    label_t label = label_printable(text.data);
    text_free(&text);
    return label;
}
