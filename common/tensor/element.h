/* Single elements of any real type, to and from the widest C types. Complex elements are two of their component. */
#pragma once

#include "common/tensor/dtype.h"

/* A float's bits to its value, exactly, and back: to nearest even, with overflow and NaN as the format has them. */
double float_decode(shoal_dtype_t dtype, uint64_t bits);
uint64_t float_encode(shoal_dtype_t dtype, double value);

double element_get_double(shoal_dtype_t dtype, const void *data, size_t index);
/* Integers are sign- or zero-extended (u64 keeps its bits); floats truncate and saturate. */
int64_t element_get_int(shoal_dtype_t dtype, const void *data, size_t index);
/* Into an integer type: truncates and saturates, and NaN gives 0. */
void element_set_double(shoal_dtype_t dtype, void *data, size_t index, double value);
/* Into an integer type: wraps. */
void element_set_int(shoal_dtype_t dtype, void *data, size_t index, int64_t value);
