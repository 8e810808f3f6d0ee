/* Rules for ops that move elements, or make shapes. */
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/pad/pad.h"

static const ir_type_t *result_type(const ir_op_t *op) {
    return op->results[0]->type;
}

/* The sizes that a shape operand gives. */
static void sizes_from_shape(padder_t *self, const ir_op_t *op, ir_value_t *shape, pad_sizes_t *out_sizes) {
    for (int64_t d = 0; d < result_type(op)->rank; d++)
        out_sizes->at[d] = self->open_dimensions >> d & 1
                               ? pad_checked_item(self, shape, d, d, result_type(op)->dims[d])
                               : pad_size(self, op->results[0], d);
}

static shoal_status_t elementwise(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    for (size_t i = op->operand_count; i-- > 0;) {
        if (op->operands[i]->type->rank == result_type(op)->rank)
            op->operands[i] = pad_fit(self, op->operands[i], result_type(op)->dims);
        pad_sizes_t sizes = pad_sizes(self, op->operands[i]);
        for (int d = 0; d < result_type(op)->rank; d++)
            out_sizes->at[d] = sizes.at[d] ? sizes.at[d] : out_sizes->at[d];
    }
    return NULL;
}

static shoal_status_t get_size(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    (void)out_sizes;
    return pad_replace(self, op, pad_size(self, op->operands[0], ir_dict_int(op->attrs, "dimension", 0)));
}

static shoal_status_t set_size(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    int64_t d = ir_dict_int(op->attrs, "dimension", 0);
    *out_sizes = pad_sizes(self, op->operands[0]);
    out_sizes->at[d] = pad_checked(self, op->operands[1], d, result_type(op)->dims[d]);
    return pad_replace(self, op, op->operands[0]);
}

static shoal_status_t transpose(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    ir_ints_t permutation = ir_permutation(op);
    for (size_t d = 0; d < permutation.count; d++)
        out_sizes->at[d] = pad_size(self, op->operands[0], permutation.items[d]);
    return pad_replace(self, op, ir_build_transpose(&self->builder, op->operands[0], permutation.items));
}

static shoal_status_t broadcast(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    ir_ints_t targets = ir_broadcast_dimensions(op);
    const ir_type_t *type = result_type(op);
    pad_sizes_t sizes = pad_sizes(self, op->operands[0]);
    int64_t dims[SHOAL_MAX_RANK];
    for (size_t d = 0; d < targets.count; d++) {
        out_sizes->at[targets.items[d]] = sizes.at[d];
        dims[d] = op->operands[0]->type->dims[d] == 1 ? 1 : type->dims[targets.items[d]];
    }
    if (op->kind == OP_DYNAMIC_BROADCAST_IN_DIM)
        sizes_from_shape(self, op, op->operands[1], out_sizes);
    ir_value_t *x = pad_fit(self, op->operands[0], dims);
    return pad_replace(self, op, ir_build_broadcast(&self->builder, x, type->rank, type->dims, targets.items));
}

static shoal_status_t iota(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    sizes_from_shape(self, op, op->operands[0], out_sizes);
    return pad_replace(self, op, ir_build_iota(&self->builder, result_type(op), ir_iota_dimension(op)));
}

/* `flat[indices]`, for a vector. */
static ir_value_t *look_up(padder_t *self, ir_value_t *flat, ir_value_t *indices) {
    ir_module_t *module = self->module;
    const ir_attr_t *zero = ir_attr_ints(module, (int64_t[]){0}, 1);
    ir_field_t fields[] = {{"collapsed_slice_dims", zero},
                           {"start_index_map", zero},
                           {"index_vector_dim", ir_attr_int(module, indices->type->rank)}};
    ir_value_t *found = ir_build(&self->builder, OP_GATHER, (ir_value_t *[]){flat, indices}, 2,
                                 ir_type_with_dtype(module, indices->type, flat->type->dtype));
    ir_with_ints(&self->builder, found, "slice_sizes", (int64_t[]){1}, 1);
    return ir_with_attr(&self->builder, found, "dimension_numbers",
                        ir_attr_struct(module, "stablehlo.gather", fields, COUNT_OF(fields)));
}

static ir_value_t *spread(padder_t *self, ir_value_t *scalar, const ir_type_t *type) {
    return ir_build_broadcast(&self->builder, scalar, type->rank, type->dims, NULL);
}

/* Numbers the result's elements as if neither side had padding, and finds each in the padded operand. */
static ir_value_t *reshape_by_index(padder_t *self, ir_value_t *x, const ir_type_t *type, const pad_sizes_t *sizes) {
    ir_builder_t *builder = &self->builder;
    const ir_type_t *indices = ir_type_with_dtype(self->module, type, SHOAL_I32);
    ir_value_t *number = ir_build_splat(builder, indices, 0), *offset = number;
    for (int d = 0; d < type->rank; d++)
        number = ir_build_binary(builder, OP_ADD,
                                 ir_build_binary(builder, OP_MULTIPLY, number, spread(self, sizes->at[d], indices)),
                                 ir_build_iota(builder, indices, d));
    int64_t stride = 1;
    for (int d = x->type->rank; d-- > 0; stride *= x->type->dims[d]) {
        ir_value_t *size = spread(self, pad_arithmetic(self, OP_MAXIMUM, pad_size(self, x, d), 1), indices);
        ir_value_t *index = ir_build_binary(builder, OP_REMAINDER, number, size);
        offset = ir_build_binary(builder, OP_ADD, offset, pad_arithmetic(self, OP_MULTIPLY, index, stride));
        number = ir_build_binary(builder, OP_DIVIDE, number, size);
    }
    return look_up(self, ir_build_reshape(builder, x, 1, &stride), offset);
}

static unsigned bounded_bits(const pad_sizes_t *sizes) {
    unsigned bits = 0;
    for (int d = 0; d < SHOAL_MAX_RANK; d++)
        bits |= (unsigned)(sizes->at[d] != NULL) << d;
    return bits;
}

static shoal_status_t reshape(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    const ir_type_t *type = result_type(op);
    ir_value_t *x = op->operands[0];
    pad_sizes_t sizes = pad_sizes(self, x);
    if (op->kind == OP_DYNAMIC_RESHAPE) {
        sizes_from_shape(self, op, op->operands[1], out_sizes);
    } else {
        /* At most one dimension is open, and it takes what the others leave. */
        ir_value_t *left = ir_build_scalar(&self->builder, SHOAL_I32, 1);
        for (int d = 0; d < x->type->rank; d++)
            left = ir_build_binary(&self->builder, OP_MULTIPLY, left, pad_size(self, x, d));
        for (int d = 0; d < type->rank; d++)
            if (!(self->open_dimensions >> d & 1))
                left = pad_arithmetic(self, OP_DIVIDE, left, MAX(1, type->dims[d]));
        if (self->open_dimensions & (self->open_dimensions - 1))
            return pad_refuse(self, op, "a reshape to several bounded dimensions must be a dynamic_reshape");
        for (int d = 0; d < type->rank; d++)
            out_sizes->at[d] = self->open_dimensions >> d & 1 ? pad_checked(self, left, d, type->dims[d])
                                                              : pad_size(self, op->results[0], d);
    }
    /* With only the first dimensions bounded, the real elements come first on both sides. */
    if (bounded_bits(&sizes) <= 1 && self->open_dimensions <= 1 && ir_type_elements(x->type) == ir_type_elements(type))
        return pad_replace(self, op, ir_build_reshape(&self->builder, x, type->rank, type->dims));
    if (ir_type_elements(x->type) > INT32_MAX || ir_type_elements(type) > INT32_MAX || ir_type_elements(x->type) == 0)
        return pad_refuse(self, op, "a reshape that moves bounded dimensions needs from 1 to 2^31 - 1 elements");
    return pad_replace(self, op, reshape_by_index(self, x, type, out_sizes));
}

static shoal_status_t slice(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    ir_slice_t bounds = ir_slice(op);
    ir_ints_t starts = bounds.starts, limits = bounds.limits, strides = bounds.strides;
    for (size_t d = 0; d < starts.count; d++) {
        if (limits.items[d] > op->operands[0]->type->dims[d])
            return pad_refuse(self, op, "the slice ends past the bound");
        ir_value_t *end =
            pad_arithmetic(self, OP_MINIMUM, pad_size(self, op->operands[0], (int64_t)d), limits.items[d]);
        ir_value_t *span = pad_arithmetic(self, OP_ADD, end, strides.items[d] - 1 - starts.items[d]);
        out_sizes->at[d] = pad_arithmetic(self, OP_DIVIDE, pad_arithmetic(self, OP_MAXIMUM, span, 0), strides.items[d]);
    }
    return pad_replace(self, op,
                       ir_build_slice(&self->builder, op->operands[0], starts.items, limits.items, strides.items));
}

static void zero_starts(padder_t *self, ir_value_t **out_starts) {
    ir_value_t *zero = ir_build_scalar(&self->builder, SHOAL_I32, 0);
    for (int d = 0; d < SHOAL_MAX_RANK; d++)
        out_starts[d] = zero;
}

/* Each part is written where the real elements before it end, over their padding. */
static shoal_status_t concatenate(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    int64_t along = ir_dict_int(op->attrs, "dimension", 0);
    shoal_shape_t shape = ir_type_shape(result_type(op));
    ir_value_t *starts[SHOAL_MAX_RANK];
    for (size_t i = 0; i < op->operand_count; i++) {
        shape.dims[along] = op->operands[i]->type->dims[along];
        op->operands[i] = pad_fit(self, op->operands[i], shape.dims);
    }
    ir_value_t *joined = ir_build_concatenate(&self->builder, op->operands, op->operand_count, along);
    bool shifted = false;
    zero_starts(self, starts);
    for (size_t i = 0; i < op->operand_count; i++) {
        pad_sizes_t sizes = pad_sizes(self, op->operands[i]);
        if (shifted)
            joined = ir_build_dynamic_update_slice(&self->builder, joined, op->operands[i], starts);
        shifted |= sizes.at[along] != NULL;
        starts[along] = ir_build_binary(&self->builder, OP_ADD, starts[along], pad_size(self, op->operands[i], along));
        for (int d = 0; d < shape.rank; d++)
            out_sizes->at[d] = sizes.at[d] ? sizes.at[d] : out_sizes->at[d];
    }
    out_sizes->at[along] = starts[along];
    return pad_replace(self, op, joined);
}

static shoal_status_t pad(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    ir_pad_t padding = ir_pad(op);
    ir_ints_t low = padding.low, high = padding.high, interior = padding.interior;
    for (size_t d = 0; d < low.count; d++) {
        ir_value_t *size = pad_spread_size(self, op->operands[0], (int64_t)d, interior.items[d]);
        out_sizes->at[d] =
            pad_arithmetic(self, OP_MAXIMUM, pad_arithmetic(self, OP_ADD, size, low.items[d] + high.items[d]), 0);
    }
    ir_value_t *masked = pad_mask(self, op->operands[0], ~0U, op->operands[1]);
    return pad_replace(self, op,
                       ir_build_pad(&self->builder, masked, op->operands[1], low.items, high.items, interior.items));
}

/* Reversing puts the padding first, so the real elements are moved back to the front. */
static shoal_status_t reverse(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    ir_builder_t *builder = &self->builder;
    ir_ints_t dimensions = ir_dimensions(op);
    ir_value_t *x = op->operands[0], *starts[SHOAL_MAX_RANK];
    int64_t high[SHOAL_MAX_RANK] = {0};
    *out_sizes = pad_sizes(self, x);
    zero_starts(self, starts);
    for (int d = 0; d < x->type->rank; d++) {
        if (!out_sizes->at[d] || !(pad_bits(dimensions) >> d & 1))
            continue;
        high[d] = x->type->dims[d];
        starts[d] = ir_build_unary(builder, OP_NEGATE, pad_arithmetic(self, OP_SUBTRACT, out_sizes->at[d], high[d]));
    }
    ir_value_t *reversed = ir_with_ints(builder, ir_build(builder, OP_REVERSE, &x, 1, x->type), "dimensions",
                                        dimensions.items, dimensions.count);
    reversed = ir_build_pad(builder, reversed, ir_build_scalar(builder, x->type->dtype, 0), NULL, high, NULL);
    return pad_replace(self, op, ir_build_dynamic_slice(builder, reversed, starts, x->type->dims));
}

pad_rule_t *pad_movement_rule(const ir_op_t *op) {
    static pad_rule_t *const rules[OP_KIND_COUNT] = {
        [OP_BROADCAST_IN_DIM] = broadcast,
        [OP_CONCATENATE] = concatenate,
        [OP_DYNAMIC_BROADCAST_IN_DIM] = broadcast,
        [OP_DYNAMIC_IOTA] = iota,
        [OP_DYNAMIC_RESHAPE] = reshape,
        [OP_GET_DIMENSION_SIZE] = get_size,
        [OP_MAP] = elementwise,
        [OP_PAD] = pad,
        [OP_RESHAPE] = reshape,
        [OP_REVERSE] = reverse,
        [OP_SDY_RESHARD] = elementwise,
        [OP_SDY_SHARDING_CONSTRAINT] = elementwise,
        [OP_SET_DIMENSION_SIZE] = set_size,
        [OP_SLICE] = slice,
        [OP_TRANSPOSE] = transpose,
    };
    bool same_shape = op->operand_count == 1 && op->result_count == 1 &&
                      op->operands[0]->type->rank == result_type(op)->rank &&
                      (op->kind == OP_BITCAST_CONVERT || strcmp(ir_call_target(op), "Sharding") == 0);
    return same_shape || (ir_op_traits(op->kind) & IR_ELEMENTWISE) ? elementwise : rules[op->kind];
}
