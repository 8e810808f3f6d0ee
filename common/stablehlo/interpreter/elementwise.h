/* Elementwise ops on plain arrays. A float is computed as a double and rounded once. */
#pragma once

#include "common/stablehlo/interpreter/lanes.h"
#include "common/stablehlo/ir/ir.h"

enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_NONE = 8 };

/* An op with its attributes read. */
typedef struct {
    ir_op_kind_t kind;
    size_t operand_count;
    shoal_dtype_t dtype, result_dtype; /* `dtype` is the last operand's */
    dtype_class_t class;
    int bits;
    size_t sizes[3], result_size;
    bool repeats[3];                  /* a scalar that stands for every element, in clamp and select */
    unsigned true_for;                /* compare: the ORDER_ outcomes that give true */
    bool total_order;                 /* compare */
    int exponent_bits, mantissa_bits; /* reduce_precision */
} elementwise_t;

bool elementwise_supports(ir_op_kind_t kind);
elementwise_t elementwise_prepare(const ir_op_t *op);
/* `out` may be an operand whose elements have the same size. */
void elementwise_apply(const elementwise_t *self, const void *const *operands, void *out, size_t count);

/* x = op(x, y), a function for each class. The result is left in the member of its own class. */
void elementwise_integers(const elementwise_t *self, ir_op_kind_t kind, lanes_t *x, const lanes_t *y, size_t count);
void elementwise_reals(const elementwise_t *self, ir_op_kind_t kind, lanes_t *x, const lanes_t *y, size_t count);
void elementwise_numbers(const elementwise_t *self, ir_op_kind_t kind, lanes_t *x, const lanes_t *y, size_t count);

#define ORDER_OF(a, b) ((a) < (b) ? ORDER_LESS : (a) == (b) ? ORDER_EQUAL : (a) > (b) ? ORDER_GREATER : ORDER_NONE)

/* A case of one of those functions: `result` is computed from `a` and `b`, which it need not both use. */
#define EACH_LANE(type, from, to, result) \
    for (size_t i = 0; i < count; i++) { \
        __attribute__((unused)) type a = x->from[i], b = y->from[i]; \
        x->to[i] = (result); \
    } \
    break
