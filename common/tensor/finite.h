/* Whether a tensor has NaNs or infinities, at the speed of memory. */
#pragma once

#include "common/tensor/dtype.h"
#include "common/tensor/shape.h"

/* The worst of a tensor's elements. Those of types other than floats are finite. */
typedef enum { ALL_FINITE, HAS_INFINITY, HAS_NAN } finiteness_t;

static inline bool dtype_has_floats(shoal_dtype_t dtype) {
    return dtype_is_float(dtype) || dtype_is_complex(dtype);
}

/* `data` need not be aligned. */
finiteness_t finiteness_of(shoal_dtype_t dtype, const void *data, size_t count);
/* Of only the first `extent[d]` indices in each dimension d: a tile's padding may hold anything. */
finiteness_t finiteness_within(const shoal_shape_t *shape, const int64_t *extent, const void *data);
