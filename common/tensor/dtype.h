/* Element types, one row each. */
#pragma once

#include "shoal_types.h"

#define DTYPE_COUNT (SHOAL_TOKEN + 1)

typedef enum { DTYPE_OTHER, DTYPE_BOOL, DTYPE_SIGNED, DTYPE_UNSIGNED, DTYPE_FLOAT, DTYPE_COMPLEX } dtype_class_t;

typedef struct {
    const char *name;      /* in messages and job files: "u8", "c64" */
    const char *mlir_name; /* in programs: "ui8", "complex<f32>" */
    dtype_class_t class;
    int bits;                         /* of the value: 1 for bool, 4 for i4, 64 for c64 */
    int size;                         /* bytes in memory */
    int exponent_bits, mantissa_bits; /* floats; the mantissa without its implicit bit */
    shoal_dtype_t component;          /* of a complex type */
} dtype_info_t;

const dtype_info_t *dtype_info(shoal_dtype_t dtype);
/* By either name; SHOAL_DTYPE_NONE if there is no such type. */
shoal_dtype_t dtype_find(const char *name, size_t length);

static inline bool dtype_is_integer(shoal_dtype_t dtype) {
    return dtype_info(dtype)->class == DTYPE_SIGNED || dtype_info(dtype)->class == DTYPE_UNSIGNED;
}
static inline bool dtype_is_float(shoal_dtype_t dtype) {
    return dtype_info(dtype)->class == DTYPE_FLOAT;
}
static inline bool dtype_is_complex(shoal_dtype_t dtype) {
    return dtype_info(dtype)->class == DTYPE_COMPLEX;
}
