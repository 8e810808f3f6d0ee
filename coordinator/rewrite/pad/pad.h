/* Bounded dimensions become static. Each value is padded to its bounds and travels with its true sizes; the padding
 * holds anything, and an op that would let it count masks it first. */
#pragma once

#include "coordinator/rewrite/ops.h"

/* By dimension: an i32 scalar, or NULL where the size is the type's. */
typedef struct {
    ir_value_t *at[SHOAL_MAX_RANK];
} pad_sizes_t;

typedef struct {
    ir_module_t *module;
    map_t sizes;  /* by id, for values that have a bounded dimension */
    map_t limits; /* by id, for the size of an argument of the program: its bound, which the caller has checked */
    ir_builder_t builder;     /* before the op in hand */
    unsigned open_dimensions; /* a bit for each that the op in hand declares without a size */
} padder_t;

pad_sizes_t pad_sizes(const padder_t *self, const ir_value_t *value);
/* The true size, bounded or not. */
ir_value_t *pad_size(padder_t *self, const ir_value_t *value, int64_t dimension);
/* `x` with `fill`, a scalar, in the padding of the dimensions whose bit is set. NULL fills with zero. */
ir_value_t *pad_mask(padder_t *self, ir_value_t *x, unsigned dimensions, ir_value_t *fill);
/* Of `type`'s shape: true inside the sizes of the dimensions whose bit is set. NULL if none of them is bounded. */
ir_value_t *pad_is_real(padder_t *self, const ir_type_t *type, const pad_sizes_t *sizes, unsigned dimensions);
/* `x` sliced or padded to `dims`, with its sizes. */
ir_value_t *pad_fit(padder_t *self, ir_value_t *x, const int64_t *dims);
/* `size kind number`, on i32 scalars. */
ir_value_t *pad_arithmetic(padder_t *self, ir_op_kind_t kind, ir_value_t *size, int64_t number);
SHOAL_MUST_USE shoal_status_t pad_refuse(const padder_t *self, const ir_op_t *op, const char *what)
    __attribute__((returns_nonnull));

/* Of an operand that lists sizes or places. The first says whether the item is a constant. */
bool pad_known_item(ir_value_t *list, int64_t index, int64_t *out_item);
ir_value_t *pad_wide_item(padder_t *self, ir_value_t *list, int64_t index); /* as an i64 */
/* The size as an i32. The launch fails unless 0 <= size <= bound. */
ir_value_t *pad_checked(padder_t *self, ir_value_t *size, int64_t dimension, int64_t bound);
ir_value_t *pad_checked_item(padder_t *self, ir_value_t *list, int64_t index, int64_t dimension, int64_t bound);
/* The true size with `interior` elements between each two. */
ir_value_t *pad_spread_size(padder_t *self, const ir_value_t *x, int64_t dimension, int64_t interior);
/* Replaces the op by `value`, as a value of its own, since it gets its own sizes. Returns success. */
SHOAL_MUST_USE shoal_status_t pad_replace(padder_t *self, ir_op_t *op, ir_value_t *value);

static inline unsigned pad_bits(ir_ints_t dimensions) {
    unsigned bits = 0;
    for (size_t i = 0; i < dimensions.count; i++)
        bits |= 1U << dimensions.items[i];
    return bits;
}

/* A rule gets an op whose operands and results have padded types. It masks or replaces, and gives the results' sizes.
 */
typedef shoal_status_t pad_rule_t(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes);

/* Each gives the op's rule, or NULL: for ops that move elements, that index them, and that combine them. */
pad_rule_t *pad_movement_rule(const ir_op_t *op);
pad_rule_t *pad_indexing_rule(const ir_op_t *op);
pad_rule_t *pad_reduction_rule(const ir_op_t *op);
