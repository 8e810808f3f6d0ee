#include "common/stablehlo/ir/op_attrs.h"

#include <assert.h>

ir_dot_dimensions_t ir_dot_dimensions(const ir_op_t *op) {
    assert(op->kind == OP_DOT_GENERAL || op->kind == OP_CHLO_RAGGED_DOT);
    ir_dict_t numbers = ir_dict_fields(op->attrs, op->kind == OP_DOT_GENERAL ? "dot_dimension_numbers"
                                                                             : "ragged_dot_dimension_numbers");
    return (ir_dot_dimensions_t){
        .batching = {ir_dict_ints(numbers, "lhs_batching_dimensions"),
                     ir_dict_ints(numbers, "rhs_batching_dimensions")},
        .contracting = {ir_dict_ints(numbers, "lhs_contracting_dimensions"),
                        ir_dict_ints(numbers, "rhs_contracting_dimensions")},
    };
}

static bool is_convolution(const ir_op_t *op) {
    return op->kind == OP_CONVOLUTION || op->kind == OP_DYNAMIC_CONV;
}

ir_convolution_t ir_convolution(const ir_op_t *op) {
    assert(is_convolution(op));
    ir_dict_t numbers = ir_dict_fields(op->attrs, "dimension_numbers");
    return (ir_convolution_t){
        .input_batch = ir_dict_int(numbers, "input_batch_dimension", 0),
        .input_feature = ir_dict_int(numbers, "input_feature_dimension", 0),
        .kernel_input_feature = ir_dict_int(numbers, "kernel_input_feature_dimension", 0),
        .kernel_output_feature = ir_dict_int(numbers, "kernel_output_feature_dimension", 0),
        .output_batch = ir_dict_int(numbers, "output_batch_dimension", 0),
        .output_feature = ir_dict_int(numbers, "output_feature_dimension", 0),
        .input_spatial = ir_dict_ints(numbers, "input_spatial_dimensions"),
        .kernel_spatial = ir_dict_ints(numbers, "kernel_spatial_dimensions"),
        .output_spatial = ir_dict_ints(numbers, "output_spatial_dimensions"),
        .feature_groups = ir_dict_int(op->attrs, "feature_group_count", 1),
        .batch_groups = ir_dict_int(op->attrs, "batch_group_count", 1),
    };
}

static int64_t item_or(const ir_op_t *op, const char *name, size_t index, int64_t fallback) {
    ir_ints_t list = ir_dict_ints(op->attrs, name);
    return index < list.count ? list.items[index] : fallback;
}

ir_window_t ir_window(const ir_op_t *op, size_t index) {
    assert(is_convolution(op) || op->kind == OP_REDUCE_WINDOW || op->kind == OP_SELECT_AND_SCATTER);
    ir_window_t window = {.stride = item_or(op, "window_strides", index, 1), .base_dilation = 1, .window_dilation = 1};
    const ir_attr_t *padding = ir_dict_get(op->attrs, "padding");
    if (padding) {
        window.low = ir_dense_int(padding, 2 * index);
        window.high = ir_dense_int(padding, 2 * index + 1);
    }
    if (is_convolution(op)) {
        window.size = op->operands[1]->type->dims[ir_convolution(op).kernel_spatial.items[index]];
        window.base_dilation = item_or(op, "lhs_dilation", index, 1);
        window.window_dilation = item_or(op, "rhs_dilation", index, 1);
        window.is_reversed = item_or(op, "window_reversal", index, false);
        return window;
    }
    window.size = item_or(op, "window_dimensions", index, 1);
    if (op->kind == OP_REDUCE_WINDOW) {
        window.base_dilation = item_or(op, "base_dilations", index, 1);
        window.window_dilation = item_or(op, "window_dilations", index, 1);
    }
    return window;
}

const ir_indexing_names_t *ir_indexing_names(const ir_op_t *op) {
    static const ir_indexing_names_t gather = {
        .attribute = "dimension_numbers",
        .window_dims = "offset_dims",
        .collapsed_dims = "collapsed_slice_dims",
        .operand_batching_dims = "operand_batching_dims",
        .index_batching_dims = "start_indices_batching_dims",
        .index_map = "start_index_map",
    };
    static const ir_indexing_names_t scatter = {
        .attribute = "scatter_dimension_numbers",
        .window_dims = "update_window_dims",
        .collapsed_dims = "inserted_window_dims",
        .operand_batching_dims = "input_batching_dims",
        .index_batching_dims = "scatter_indices_batching_dims",
        .index_map = "scatter_dims_to_operand_dims",
    };
    assert(op->kind == OP_GATHER || op->kind == OP_DYNAMIC_GATHER || op->kind == OP_SCATTER);
    return op->kind == OP_SCATTER ? &scatter : &gather;
}

ir_indexing_t ir_indexing(const ir_op_t *op) {
    const ir_indexing_names_t *names = ir_indexing_names(op);
    ir_dict_t numbers = ir_dict_fields(op->attrs, names->attribute);
    return (ir_indexing_t){
        .window_dims = ir_dict_ints(numbers, names->window_dims),
        .collapsed_dims = ir_dict_ints(numbers, names->collapsed_dims),
        .operand_batching_dims = ir_dict_ints(numbers, names->operand_batching_dims),
        .index_batching_dims = ir_dict_ints(numbers, names->index_batching_dims),
        .index_map = ir_dict_ints(numbers, names->index_map),
        .index_vector_dim = ir_dict_int(numbers, "index_vector_dim", 0),
    };
}

ir_slice_t ir_slice(const ir_op_t *op) {
    return (ir_slice_t){.starts = ir_dict_ints(op->attrs, "start_indices"),
                        .limits = ir_dict_ints(op->attrs, "limit_indices"),
                        .strides = ir_dict_ints(op->attrs, "strides")};
}

ir_pad_t ir_pad(const ir_op_t *op) {
    return (ir_pad_t){.low = ir_dict_ints(op->attrs, "edge_padding_low"),
                      .high = ir_dict_ints(op->attrs, "edge_padding_high"),
                      .interior = ir_dict_ints(op->attrs, "interior_padding")};
}

ir_ints_t ir_slice_sizes(const ir_op_t *op) {
    return ir_dict_ints(op->attrs, "slice_sizes");
}

ir_ints_t ir_dimensions(const ir_op_t *op) {
    return ir_dict_ints(op->attrs, "dimensions");
}

ir_ints_t ir_broadcast_dimensions(const ir_op_t *op) {
    return ir_dict_ints(op->attrs, "broadcast_dimensions");
}

ir_ints_t ir_permutation(const ir_op_t *op) {
    return ir_dict_ints(op->attrs, "permutation");
}

int64_t ir_iota_dimension(const ir_op_t *op) {
    return ir_dict_int(op->attrs, "iota_dimension", 0);
}

const ir_attr_t *ir_literal(const ir_op_t *op) {
    return ir_dict_get(op->attrs, "value");
}

const char *ir_call_target(const ir_op_t *op) {
    return ir_dict_text(op->attrs, "call_target_name", "");
}

int64_t ir_channel(const ir_op_t *op) {
    return ir_dict_int(ir_dict_fields(op->attrs, "channel_handle"), "handle", 0);
}
