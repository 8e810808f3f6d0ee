/* Types of values. They are interned in their module, so equal types are the same pointer. */
#pragma once

#include "common/tensor/shape.h"

typedef struct ir_module ir_module_t;

#define IR_DYNAMIC (-1)

typedef enum { IR_TYPE_TENSOR, IR_TYPE_TOKEN, IR_TYPE_TUPLE } ir_type_kind_t;

typedef struct {
    shoal_dtype_t expressed;
    int64_t storage_min, storage_max;
    int axis;     /* -1: per tensor */
    size_t count; /* of scales and of zero points */
    const double *scales;
    const int64_t *zero_points;
} ir_quant_t;

typedef struct ir_type {
    ir_type_kind_t kind;
    shoal_dtype_t dtype;     /* the storage type if quantized; SHOAL_TOKEN for a token */
    int rank;                /* 0 for a token */
    const int64_t *dims;     /* IR_DYNAMIC where unknown */
    const int64_t *bounds;   /* NULL, or per dimension its bound or IR_DYNAMIC */
    const ir_quant_t *quant; /* NULL unless quantized */
    size_t member_count;     /* of a tuple */
    const struct ir_type *const *members;
} ir_type_t;

/* Copies what `prototype` points at; it may belong to another module. */
const ir_type_t *ir_type_intern(ir_module_t *module, const ir_type_t *prototype);
const ir_type_t *ir_type_tensor(ir_module_t *module, shoal_dtype_t dtype, int rank, const int64_t *dims);
const ir_type_t *ir_type_token(ir_module_t *module);
const ir_type_t *ir_type_with_dtype(ir_module_t *module, const ir_type_t *type, shoal_dtype_t dtype);

/* By content, also across modules. */
bool ir_type_equal(const ir_type_t *a, const ir_type_t *b);
bool ir_type_is_static(const ir_type_t *self);
/* These three are for static tensors and tokens. */
shoal_shape_t ir_type_shape(const ir_type_t *self);
int64_t ir_type_elements(const ir_type_t *self);
size_t ir_type_size(const ir_type_t *self);
/* "tensor<2x?xf32>". */
label_t ir_type_label(const ir_type_t *self);
