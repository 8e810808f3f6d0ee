/* Ops that make or move elements without computing on them. A dynamic op checks its operands against its type. */
#include <inttypes.h>

#include "common/stablehlo/interpreter/kernel.h"
#include "common/stablehlo/interpreter/lanes.h"
#include "common/stablehlo/ir/op_attrs.h"

/* A list that the static op has as an attribute and its dynamic form as an operand. */
static dim_list_t list_of(const kernel_t *kernel, ir_ints_t attribute, size_t operand) {
    dim_list_t list = {0};
    if (operand >= kernel->op->operand_count) {
        axes_append(&list, attribute);
        return list;
    }
    list.count = (int)MIN(ir_type_elements(in_type(kernel, operand)), SHOAL_MAX_RANK);
    for (int i = 0; i < list.count; i++)
        list.items[i] = kernel_index(in_type(kernel, operand)->dtype, in_data(kernel, operand), i);
    return list;
}

static shoal_status_t check_size(const kernel_t *kernel, int dimension, __int128 size) {
    if (size == out_type(kernel, 0)->dims[dimension])
        return NULL;
    return kernel_error(kernel, "the operands give dimension %d a size of %" PRId64 ", but the result is %s", dimension,
                        (int64_t)size, ir_type_label(out_type(kernel, 0)).text);
}

static shoal_status_t check_shape_operand(const kernel_t *kernel, size_t operand) {
    dim_list_t shape = list_of(kernel, (ir_ints_t){0}, operand);
    for (int d = 0; d < shape.count && d < out_type(kernel, 0)->rank; d++)
        TRY(check_size(kernel, d, shape.items[d]));
    return NULL;
}

/* Fills the result from operand 0, starting at element `first` and moving by `from_strides` along the result's
 * dimensions. */
static void copy_to_result(const kernel_t *kernel, int64_t first, const strides_t *from_strides) {
    const ir_type_t *result = out_type(kernel, 0);
    strides_t to = strides_of(result);
    walk_t walk = {0};
    for (int d = 0; d < result->rank; d++)
        walk_add(&walk, result->dims[d], to.of[d], from_strides->of[d], 0);
    walk_copy(&walk, item_size(result), out_data(kernel, 0), in_data(kernel, 0) + first * item_size(result));
}

/* Writes an operand into the result, from element `first` on. */
static void copy_into_result(const kernel_t *kernel, size_t operand, int64_t first) {
    const ir_type_t *type = in_type(kernel, operand);
    strides_t to = strides_of(out_type(kernel, 0)), from = strides_of(type);
    walk_t walk = {0};
    for (int d = 0; d < type->rank; d++)
        walk_add(&walk, type->dims[d], to.of[d], from.of[d], 0);
    walk_copy(&walk, item_size(type), out_data(kernel, 0) + first * item_size(type), in_data(kernel, operand));
}

shoal_status_t kernel_constant(kernel_t *kernel) {
    ir_dense_expand(ir_literal(kernel->op), out_data(kernel, 0));
    return NULL;
}

shoal_status_t kernel_dimension_size(kernel_t *kernel) {
    int64_t size = in_type(kernel, 0)->dims[ir_dict_int(kernel->op->attrs, "dimension", 0)];
    element_set_int(out_type(kernel, 0)->dtype, out_data(kernel, 0), 0, size);
    return NULL;
}

shoal_status_t kernel_iota(kernel_t *kernel) {
    TRY(check_shape_operand(kernel, 0));
    const ir_type_t *type = out_type(kernel, 0);
    int64_t axis = ir_iota_dimension(kernel->op), length = type->dims[axis];
    int64_t size = item_size(type), indices[LANE_COUNT];
    char *line;
    TRY(kernel_scratch(kernel, length, size, &line));
    for (int64_t done = 0; done < length; done += LANE_COUNT) {
        int64_t run = MIN(length - done, LANE_COUNT);
        for (int64_t i = 0; i < run; i++)
            indices[i] = done + i;
        eval_convert(SHOAL_I64, indices, type->dtype, line + done * size, run);
    }
    strides_t to = strides_of(type);
    walk_t walk = {0};
    for (int d = 0; d < type->rank; d++)
        walk_add(&walk, type->dims[d], to.of[d], d == axis, 0);
    walk_copy(&walk, size, out_data(kernel, 0), line);
    return NULL;
}

shoal_status_t kernel_reshape(kernel_t *kernel) {
    TRY(check_shape_operand(kernel, 1));
    return kernel_forward(kernel);
}

/* Both sides are read as one stream of bits, lowest first. Types under 8 bits take a byte each in memory. */
shoal_status_t kernel_bitcast(kernel_t *kernel) {
    const ir_type_t *result = out_type(kernel, 0);
    int from = MIN(dtype_info(in_type(kernel, 0)->dtype)->bits, 8), to = MIN(dtype_info(result->dtype)->bits, 8);
    if (from == 8 && to == 8)
        return kernel_forward(kernel);
    size_t size = ir_type_size(result);
    TRY(blob_new(kernel->context->pool, size, &kernel->results[0]));
    const uint8_t *in = kernel->operands[0]->data;
    uint8_t *out = kernel->results[0]->data;
    bool extends = dtype_info(result->dtype)->class == DTYPE_SIGNED;
    for (size_t i = 0, bit = 0; i < size; i++) {
        unsigned byte = 0;
        for (int b = 0; b < to; b++, bit++)
            byte |= (in[bit / from] >> (bit % from) & 1U) << b;
        out[i] = extends && byte >> (to - 1) ? byte | 0xffU << to : byte;
    }
    return NULL;
}

shoal_status_t kernel_broadcast(kernel_t *kernel) {
    TRY(check_shape_operand(kernel, 1));
    const ir_type_t *type = in_type(kernel, 0);
    ir_ints_t dimensions = ir_broadcast_dimensions(kernel->op);
    strides_t from = strides_of(type), from_strides = {0};
    for (size_t d = 0; d < dimensions.count; d++)
        from_strides.of[dimensions.items[d]] = type->dims[d] == 1 ? 0 : from.of[d];
    copy_to_result(kernel, 0, &from_strides);
    return NULL;
}

shoal_status_t kernel_transpose(kernel_t *kernel) {
    dim_list_t order = {0};
    axes_append(&order, ir_permutation(kernel->op));
    const ir_type_t *type = in_type(kernel, 0);
    walk_transpose(&order, type->dims, item_size(type), out_data(kernel, 0), in_data(kernel, 0));
    return NULL;
}

shoal_status_t kernel_reverse(kernel_t *kernel) {
    ir_ints_t dimensions = ir_dimensions(kernel->op);
    strides_t from_strides = strides_of(in_type(kernel, 0));
    int64_t first = 0;
    for (size_t i = 0; i < dimensions.count; i++) {
        int64_t d = dimensions.items[i];
        first += (in_type(kernel, 0)->dims[d] - 1) * from_strides.of[d];
        from_strides.of[d] = -from_strides.of[d];
    }
    copy_to_result(kernel, first, &from_strides);
    return NULL;
}

shoal_status_t kernel_slice(kernel_t *kernel) {
    const ir_type_t *type = in_type(kernel, 0), *result = out_type(kernel, 0);
    ir_slice_t slice = ir_slice(kernel->op);
    dim_list_t starts = list_of(kernel, slice.starts, 1), limits = list_of(kernel, slice.limits, 2);
    dim_list_t strides = list_of(kernel, slice.strides, 3);
    strides_t from_strides = strides_of(type);
    int64_t first = 0;
    for (int d = 0; d < type->rank; d++) {
        int64_t start = starts.items[d], stride = strides.items[d];
        if (stride < 1)
            return kernel_error(kernel, "dimension %d has a stride of %" PRId64, d, stride);
        TRY(check_size(kernel, d, ((__int128)limits.items[d] - start + stride - 1) / stride));
        /* A start that depends on data is clamped, as dynamic_slice does. */
        __int128 room = type->dims[d] - 1 - (__int128)(result->dims[d] - 1) * stride;
        if (room < 0)
            return kernel_error(kernel, "the slice is longer than dimension %d of %s", d, ir_type_label(type).text);
        first += MIN(MAX(start, 0), (int64_t)room) * from_strides.of[d];
        from_strides.of[d] *= MIN(stride, type->dims[d]);
    }
    copy_to_result(kernel, first, &from_strides);
    return NULL;
}

/* Where a block begins in operand 0, with its start indices clamped so that it fits. */
static int64_t block_start(const kernel_t *kernel, size_t first_index, const ir_type_t *block) {
    const ir_type_t *type = in_type(kernel, 0);
    int64_t first = 0;
    for (int d = 0; d < type->rank; d++) {
        int64_t start = kernel_index(in_type(kernel, first_index + d)->dtype, in_data(kernel, first_index + d), 0);
        first = first * type->dims[d] + MIN(MAX(start, 0), type->dims[d] - block->dims[d]);
    }
    return first;
}

shoal_status_t kernel_dynamic_slice(kernel_t *kernel) {
    strides_t from_strides = strides_of(in_type(kernel, 0));
    copy_to_result(kernel, block_start(kernel, 1, out_type(kernel, 0)), &from_strides);
    return NULL;
}

shoal_status_t kernel_dynamic_update_slice(kernel_t *kernel) {
    TRY(kernel_result_from_operand(kernel, 0));
    copy_into_result(kernel, 1, block_start(kernel, 2, in_type(kernel, 1)));
    return NULL;
}

shoal_status_t kernel_concatenate(kernel_t *kernel) {
    int64_t axis = ir_dict_int(kernel->op->attrs, "dimension", 0);
    int64_t stride = strides_of(out_type(kernel, 0)).of[axis], first = 0;
    for (size_t i = 0; i < kernel->op->operand_count; i++) {
        copy_into_result(kernel, i, first);
        first += in_type(kernel, i)->dims[axis] * stride;
    }
    return NULL;
}

void padding_apply(const padding_t *self, const shoal_shape_t *in_shape, const void *in, const void *value,
                   const int64_t *out_dims, void *out) {
    shoal_shape_t out_shape = shape_make(in_shape->dtype, in_shape->rank, out_dims);
    int64_t size = (int64_t)shoal_dtype_size(in_shape->dtype), from_first = 0, to_first = 0;
    walk_copy_line(size, out, 1, value, 0, shape_elements(&out_shape));
    strides_t from = walk_strides(in_shape->rank, in_shape->dims), to = walk_strides(in_shape->rank, out_dims);
    walk_t walk = {0};
    for (int d = 0; d < in_shape->rank; d++) {
        /* Element i lands at low + i * spacing. Those from `begin` up to `end` land inside the result. */
        __int128 low = self->low[d], spacing = (__int128)self->interior[d] + 1;
        __int128 begin = low < 0 ? (spacing - 1 - low) / spacing : 0;
        __int128 end = MIN(in_shape->dims[d], (out_dims[d] - low + spacing - 1) / spacing);
        if (end <= begin)
            return;
        from_first += (int64_t)begin * from.of[d];
        to_first += (int64_t)(low + begin * spacing) * to.of[d];
        walk_add(&walk, (int64_t)(end - begin), (int64_t)MIN(spacing, out_dims[d]) * to.of[d], from.of[d], 0);
    }
    walk_copy(&walk, size, (char *)out + to_first * size, (const char *)in + from_first * size);
}

shoal_status_t kernel_pad(kernel_t *kernel) {
    shoal_shape_t shape = ir_type_shape(in_type(kernel, 0));
    ir_pad_t pad = ir_pad(kernel->op);
    dim_list_t low = list_of(kernel, pad.low, 2), high = list_of(kernel, pad.high, 3);
    dim_list_t interior = list_of(kernel, pad.interior, 4);
    padding_t padding = {0};
    for (int d = 0; d < shape.rank; d++) {
        padding.low[d] = low.items[d];
        padding.interior[d] = interior.items[d];
        if (interior.items[d] < 0)
            return kernel_error(kernel, "dimension %d has negative interior padding", d);
        __int128 between = (__int128)MAX(shape.dims[d] - 1, 0) * interior.items[d];
        TRY(check_size(kernel, d, between + shape.dims[d] + low.items[d] + high.items[d]));
    }
    padding_apply(&padding, &shape, in_data(kernel, 0), in_data(kernel, 1), out_type(kernel, 0)->dims,
                  out_data(kernel, 0));
    return NULL;
}
