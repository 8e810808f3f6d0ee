#include "common/stablehlo/ir/build.h"

#include <assert.h>

#include "common/tensor/element.h"

static const int64_t zeros[SHOAL_MAX_RANK];

ir_value_t *ir_build(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *const *operands, size_t operand_count,
                     const ir_type_t *type) {
    return ir_op_new(builder, kind, operands, operand_count, &type, 1)->results[0];
}

ir_value_t *ir_with_attr(ir_builder_t *builder, ir_value_t *value, const char *name, const ir_attr_t *attr) {
    ir_dict_set(builder->module, &value->op->attrs, name, attr);
    return value;
}

ir_value_t *ir_with_ints(ir_builder_t *builder, ir_value_t *value, const char *name, const int64_t *items,
                         size_t count) {
    return ir_with_attr(builder, value, name, ir_attr_ints(builder->module, items, count));
}

/* The elements of `x`, in another shape. */
static const ir_type_t *reshaped(ir_builder_t *builder, const ir_value_t *x, int rank, const int64_t *dims) {
    ir_type_t type = {.dtype = x->type->dtype, .rank = rank, .dims = dims, .quant = x->type->quant};
    return ir_type_intern(builder->module, &type);
}

static shoal_dtype_t real_dtype(shoal_dtype_t dtype) {
    return dtype_is_complex(dtype) ? dtype_info(dtype)->component : dtype;
}

static ir_value_t *build_constant(ir_builder_t *builder, const ir_type_t *type, const void *data, bool splat) {
    return ir_with_attr(builder, ir_build(builder, OP_CONSTANT, NULL, 0, type), "value",
                        ir_attr_dense(builder->module, type, data, splat));
}

ir_value_t *ir_build_splat(ir_builder_t *builder, const ir_type_t *type, double value) {
    uint64_t element[2] = {0};
    element_set_double(real_dtype(type->dtype), element, 0, value);
    return build_constant(builder, type, element, true);
}

ir_value_t *ir_build_splat_int(ir_builder_t *builder, const ir_type_t *type, int64_t value) {
    uint64_t element[2] = {0};
    element_set_int(real_dtype(type->dtype), element, 0, value);
    return build_constant(builder, type, element, true);
}

ir_value_t *ir_build_scalar(ir_builder_t *builder, shoal_dtype_t dtype, double value) {
    return ir_build_splat(builder, ir_type_tensor(builder->module, dtype, 0, NULL), value);
}

ir_value_t *ir_build_dense(ir_builder_t *builder, const ir_type_t *type, const void *data) {
    return build_constant(builder, type, data, false);
}

ir_value_t *ir_build_dense_ints(ir_builder_t *builder, const ir_type_t *type, const int64_t *values) {
    size_t count = ir_type_elements(type), size = shoal_dtype_size(type->dtype);
    char *data = mem_alloc(count, size);
    for (size_t i = 0; i < count; i++)
        element_set_int(real_dtype(type->dtype), data + i * size, 0, values[i]);
    ir_value_t *result = ir_build_dense(builder, type, data);
    free(data);
    return result;
}

ir_value_t *ir_build_iota(ir_builder_t *builder, const ir_type_t *type, int64_t dimension) {
    return ir_with_attr(builder, ir_build(builder, OP_IOTA, NULL, 0, type), "iota_dimension",
                        ir_attr_int(builder->module, dimension));
}

ir_value_t *ir_build_unary(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *x) {
    const ir_type_t *type = x->type;
    if (kind == OP_IS_FINITE)
        type = ir_type_with_dtype(builder->module, type, SHOAL_BOOL);
    else if ((kind == OP_ABS || kind == OP_REAL || kind == OP_IMAG) && dtype_is_complex(type->dtype))
        type = ir_type_with_dtype(builder->module, type, real_dtype(type->dtype));
    return ir_build(builder, kind, &x, 1, type);
}

ir_value_t *ir_build_binary(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *x, ir_value_t *y) {
    const ir_type_t *type = x->type;
    if (kind == OP_COMPLEX)
        type = ir_type_with_dtype(builder->module, type, type->dtype == SHOAL_F64 ? SHOAL_C128 : SHOAL_C64);
    return ir_build(builder, kind, (ir_value_t *[]){x, y}, 2, type);
}

ir_value_t *ir_build_compare(ir_builder_t *builder, const char *direction, ir_value_t *x, ir_value_t *y) {
    const ir_type_t *type = ir_type_with_dtype(builder->module, x->type, SHOAL_BOOL);
    return ir_with_attr(builder, ir_build(builder, OP_COMPARE, (ir_value_t *[]){x, y}, 2, type), "comparison_direction",
                        ir_attr_enum(builder->module, "stablehlo.comparison_direction", direction));
}

ir_value_t *ir_build_select(ir_builder_t *builder, ir_value_t *predicate, ir_value_t *on_true, ir_value_t *on_false) {
    return ir_build(builder, OP_SELECT, (ir_value_t *[]){predicate, on_true, on_false}, 3, on_true->type);
}

ir_value_t *ir_build_convert(ir_builder_t *builder, ir_value_t *x, shoal_dtype_t dtype) {
    const ir_type_t *type = ir_type_with_dtype(builder->module, x->type, dtype);
    return type == x->type ? x : ir_build(builder, OP_CONVERT, &x, 1, type);
}

ir_value_t *ir_build_reshape(ir_builder_t *builder, ir_value_t *x, int rank, const int64_t *dims) {
    const ir_type_t *type = reshaped(builder, x, rank, dims);
    return type == x->type ? x : ir_build(builder, OP_RESHAPE, &x, 1, type);
}

ir_value_t *ir_build_broadcast(ir_builder_t *builder, ir_value_t *x, int rank, const int64_t *dims,
                               const int64_t *dimensions) {
    const ir_type_t *type = reshaped(builder, x, rank, dims);
    bool in_place = type == x->type;
    for (int d = 0; d < x->type->rank; d++)
        in_place &= dimensions[d] == d;
    if (in_place)
        return x;
    return ir_with_ints(builder, ir_build(builder, OP_BROADCAST_IN_DIM, &x, 1, type), "broadcast_dimensions",
                        dimensions, x->type->rank);
}

ir_value_t *ir_build_transpose(ir_builder_t *builder, ir_value_t *x, const int64_t *permutation) {
    int rank = x->type->rank;
    int64_t dims[SHOAL_MAX_RANK] = {0};
    for (int d = 0; d < rank; d++)
        dims[d] = x->type->dims[permutation[d]];
    ir_value_t *result = ir_build(builder, OP_TRANSPOSE, &x, 1, reshaped(builder, x, rank, dims));
    return ir_with_ints(builder, result, "permutation", permutation, rank);
}

ir_value_t *ir_build_slice(ir_builder_t *builder, ir_value_t *x, const int64_t *starts, const int64_t *limits,
                           const int64_t *strides) {
    int rank = x->type->rank;
    int64_t dims[SHOAL_MAX_RANK] = {0}, used_strides[SHOAL_MAX_RANK] = {0};
    for (int d = 0; d < rank; d++) {
        used_strides[d] = strides ? strides[d] : 1;
        dims[d] = (limits[d] - starts[d] + used_strides[d] - 1) / used_strides[d];
    }
    ir_value_t *result = ir_build(builder, OP_SLICE, &x, 1, reshaped(builder, x, rank, dims));
    ir_with_ints(builder, result, "start_indices", starts, rank);
    ir_with_ints(builder, result, "limit_indices", limits, rank);
    return ir_with_ints(builder, result, "strides", used_strides, rank);
}

ir_value_t *ir_build_pad(ir_builder_t *builder, ir_value_t *x, ir_value_t *padding, const int64_t *low,
                         const int64_t *high, const int64_t *interior) {
    int rank = x->type->rank;
    int64_t dims[SHOAL_MAX_RANK] = {0};
    low = low ? low : zeros;
    high = high ? high : zeros;
    interior = interior ? interior : zeros;
    for (int d = 0; d < rank; d++)
        dims[d] = low[d] + x->type->dims[d] + MAX(x->type->dims[d] - 1, 0) * interior[d] + high[d];
    ir_value_t *result = ir_build(builder, OP_PAD, (ir_value_t *[]){x, padding}, 2, reshaped(builder, x, rank, dims));
    ir_with_ints(builder, result, "edge_padding_low", low, rank);
    ir_with_ints(builder, result, "edge_padding_high", high, rank);
    return ir_with_ints(builder, result, "interior_padding", interior, rank);
}

ir_value_t *ir_build_concatenate(ir_builder_t *builder, ir_value_t *const *parts, size_t count, int64_t dimension) {
    shoal_shape_t shape = ir_type_shape(parts[0]->type);
    for (size_t i = 1; i < count; i++)
        shape.dims[dimension] += parts[i]->type->dims[dimension];
    const ir_type_t *type = reshaped(builder, parts[0], shape.rank, shape.dims);
    return ir_with_attr(builder, ir_build(builder, OP_CONCATENATE, parts, count, type), "dimension",
                        ir_attr_int(builder->module, dimension));
}

ir_value_t *ir_build_dynamic_slice(ir_builder_t *builder, ir_value_t *x, ir_value_t *const *starts,
                                   const int64_t *sizes) {
    int rank = x->type->rank;
    ir_value_t *operands[SHOAL_MAX_RANK + 1] = {x};
    for (int d = 0; d < rank; d++)
        operands[d + 1] = starts[d];
    ir_value_t *result = ir_build(builder, OP_DYNAMIC_SLICE, operands, rank + 1, reshaped(builder, x, rank, sizes));
    return ir_with_ints(builder, result, "slice_sizes", sizes, rank);
}

ir_value_t *ir_build_dynamic_update_slice(ir_builder_t *builder, ir_value_t *x, ir_value_t *update,
                                          ir_value_t *const *starts) {
    ir_value_t *operands[SHOAL_MAX_RANK + 2] = {x, update};
    for (int d = 0; d < x->type->rank; d++)
        operands[d + 2] = starts[d];
    return ir_build(builder, OP_DYNAMIC_UPDATE_SLICE, operands, x->type->rank + 2, x->type);
}

ir_region_t *ir_build_binary_region(ir_builder_t *builder, ir_op_kind_t kind, shoal_dtype_t dtype) {
    const ir_type_t *scalar = ir_type_tensor(builder->module, dtype, 0, NULL);
    ir_region_t *region = ir_region_new(builder->module, (const ir_type_t *[]){scalar, scalar}, 2);
    ir_builder_t inner = {.module = builder->module, .region = region, .loc = builder->loc};
    ir_value_t *result = ir_build_binary(&inner, kind, region->arguments[0], region->arguments[1]);
    ir_build_return(&inner, &result, 1);
    return region;
}

static uint32_t mask_of(ir_ints_t dimensions) {
    uint32_t mask = 0;
    for (size_t i = 0; i < dimensions.count; i++)
        mask |= 1U << dimensions.items[i];
    return mask;
}

/* Appends the dimensions of `type` that are not in `dropped`. */
static void append_kept(shoal_shape_t *shape, const ir_type_t *type, uint32_t dropped) {
    for (int d = 0; d < type->rank; d++) {
        if (!(dropped >> d & 1)) {
            assert(shape->rank < SHOAL_MAX_RANK);
            shape->dims[shape->rank++] = type->dims[d];
        }
    }
}

ir_value_t *ir_build_reduce(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *x, ir_value_t *initial,
                            const int64_t *dimensions, size_t count) {
    shoal_shape_t shape = {0};
    append_kept(&shape, x->type, mask_of((ir_ints_t){dimensions, count}));
    ir_value_t *result =
        ir_build(builder, OP_REDUCE, (ir_value_t *[]){x, initial}, 2, reshaped(builder, x, shape.rank, shape.dims));
    ir_op_add_region(builder->module, result->op, ir_build_binary_region(builder, kind, x->type->dtype));
    return ir_with_ints(builder, result, "dimensions", dimensions, count);
}

ir_value_t *ir_build_dot_general(ir_builder_t *builder, ir_value_t *lhs, ir_value_t *rhs,
                                 ir_dot_dimensions_t dimensions, shoal_dtype_t dtype) {
    assert(dimensions.batching[IR_LHS].count == dimensions.batching[IR_RHS].count);
    assert(dimensions.contracting[IR_LHS].count == dimensions.contracting[IR_RHS].count);
    ir_module_t *module = builder->module;
    shoal_shape_t shape = {0};
    for (size_t i = 0; i < dimensions.batching[IR_LHS].count; i++)
        shape.dims[shape.rank++] = lhs->type->dims[dimensions.batching[IR_LHS].items[i]];
    append_kept(&shape, lhs->type, mask_of(dimensions.batching[IR_LHS]) | mask_of(dimensions.contracting[IR_LHS]));
    append_kept(&shape, rhs->type, mask_of(dimensions.batching[IR_RHS]) | mask_of(dimensions.contracting[IR_RHS]));
    const ir_ints_t lists[] = {dimensions.batching[IR_LHS], dimensions.batching[IR_RHS], dimensions.contracting[IR_LHS],
                               dimensions.contracting[IR_RHS]};
    ir_field_t fields[] = {{.name = "lhs_batching_dimensions"},
                           {.name = "rhs_batching_dimensions"},
                           {.name = "lhs_contracting_dimensions"},
                           {.name = "rhs_contracting_dimensions"}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i].value = lists[i].count ? ir_attr_ints(module, lists[i].items, lists[i].count) : NULL;
    const ir_type_t *type = ir_type_tensor(module, dtype, shape.rank, shape.dims);
    return ir_with_attr(builder, ir_build(builder, OP_DOT_GENERAL, (ir_value_t *[]){lhs, rhs}, 2, type),
                        "dot_dimension_numbers", ir_attr_struct(module, "stablehlo.dot", fields, COUNT_OF(fields)));
}

ir_op_t *ir_build_return(ir_builder_t *builder, ir_value_t *const *values, size_t count) {
    return ir_op_new(builder, OP_RETURN, values, count, NULL, 0);
}
