/* Shapes of dense tensors. */
#pragma once

#include "common/base/text.h"
#include "common/tensor/dtype.h"

shoal_shape_t shape_make(shoal_dtype_t dtype, int rank, const int64_t *dims);
/* Of a shape that shape_check accepts. */
int64_t shape_elements(const shoal_shape_t *self);
bool shape_equal(const shoal_shape_t *a, const shoal_shape_t *b);
/* Refuses an unknown type, a rank or size past the limits, and negative dimensions. */
SHOAL_MUST_USE shoal_status_t shape_check(const shoal_shape_t *self);
/* "f32[100,784]". */
label_t shape_label(const shoal_shape_t *self);
