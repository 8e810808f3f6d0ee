/* Runs of elements in the widest C type of their class, so that each op is written once for a class. */
#pragma once

#include <complex.h>

#include "common/tensor/element.h"

#define LANE_COUNT 256

#ifndef CMPLX /* glibc hides it from clang */
#define CMPLX(re, im) __builtin_complex((double)(re), (double)(im))
#endif

typedef union {
    uint64_t bits[LANE_COUNT]; /* bools and integers, sign- or zero-extended */
    double reals[LANE_COUNT];
    double complex numbers[LANE_COUNT];
} lanes_t;

/* `count` is at most LANE_COUNT. Storing rounds floats and wraps integers. */
void lanes_load(shoal_dtype_t dtype, const void *data, size_t count, lanes_t *out_lanes);
void lanes_store(shoal_dtype_t dtype, const lanes_t *lanes, size_t count, void *out_data);
