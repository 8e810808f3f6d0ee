/* The attributes of ops, as C values.
 *
 * An op holds its attributes in a dictionary, under the names of StableHLO's generic form, and may leave out any that
 * has its default. These readers know the names and the defaults, so that passes and devices need not. They check
 * nothing: values are in range once the op has been verified. Lists point into the op's module, and are empty where the
 * op has no such attribute. */
#pragma once

#include "common/stablehlo/ir/ir.h"

enum { IR_LHS, IR_RHS };

/* Of each operand. Item i of the left list is paired with item i of the right. */
typedef struct {
    ir_ints_t batching[2], contracting[2];
} ir_dot_dimensions_t;

/* Of a dot_general or a ragged_dot. */
ir_dot_dimensions_t ir_dot_dimensions(const ir_op_t *op);

/* Which dimension of the input, the kernel and the output plays which role. */
typedef struct {
    int64_t input_batch, input_feature;
    int64_t kernel_input_feature, kernel_output_feature;
    int64_t output_batch, output_feature;
    ir_ints_t input_spatial, kernel_spatial, output_spatial;
    int64_t feature_groups, batch_groups;
} ir_convolution_t;

ir_convolution_t ir_convolution(const ir_op_t *op);

/* How a window slides along one dimension. The operand is first spread out by `base_dilation`, then padded:
 *
 *   operand a b c, base_dilation 2, low 1, high 0      . a . b . c
 *   size 2, window_dilation 3, stride 2                ^     ^         window 0
 *                                                          ^     ^     window 1 */
typedef struct {
    int64_t size, stride, base_dilation, window_dilation, low, high;
    bool is_reversed;
} ir_window_t;

/* Along dimension `index` of a reduce_window or a select_and_scatter, or spatial dimension `index` of a convolution,
 * whose window is its kernel. A dynamic_conv has its padding in an operand instead. */
ir_window_t ir_window(const ir_op_t *op, size_t index);

/* Gather and scatter mirror each other. Each index vector places a window in the operand, and the windows lie side by
 * side in a packed tensor: gather's result, or scatter's updates. */
typedef struct {
    ir_ints_t window_dims;           /* of the packed tensor: those that run over a window */
    ir_ints_t collapsed_dims;        /* of the operand: a window is one thick there, and the packed tensor lacks them */
    ir_ints_t operand_batching_dims; /* of the operand, each paired with one of ... */
    ir_ints_t index_batching_dims;   /* ... these of the indices */
    ir_ints_t index_map;             /* the operand's dimension for each component of an index vector */
    int64_t index_vector_dim;        /* of the indices; their rank, if a vector is a lone number */
} ir_indexing_t;

ir_indexing_t ir_indexing(const ir_op_t *op);

/* What the op calls the attribute and its lists, for messages. */
typedef struct {
    const char *attribute, *window_dims, *collapsed_dims, *operand_batching_dims, *index_batching_dims, *index_map;
} ir_indexing_names_t;

const ir_indexing_names_t *ir_indexing_names(const ir_op_t *op);

typedef struct {
    ir_ints_t starts, limits, strides;
} ir_slice_t;

ir_slice_t ir_slice(const ir_op_t *op);

typedef struct {
    ir_ints_t low, high, interior;
} ir_pad_t;

ir_pad_t ir_pad(const ir_op_t *op);

/* Of a gather or a dynamic_slice. */
ir_ints_t ir_slice_sizes(const ir_op_t *op);
/* Of a reduce, a reverse or a map. */
ir_ints_t ir_dimensions(const ir_op_t *op);
ir_ints_t ir_broadcast_dimensions(const ir_op_t *op);
ir_ints_t ir_permutation(const ir_op_t *op);
int64_t ir_iota_dimension(const ir_op_t *op);
/* The `value` of a constant. */
const ir_attr_t *ir_literal(const ir_op_t *op);
/* Of a custom_call; else "". */
const char *ir_call_target(const ir_op_t *op);
/* The handle of a collective's, a send's or a recv's channel. It has none unless that is positive. */
int64_t ir_channel(const ir_op_t *op);
