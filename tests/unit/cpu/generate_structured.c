/* Random dots, convolutions, windows, gathers and scatters. */
#include "tests/unit/cpu/generate.h"

#define MAX_FIELDS 12

typedef struct {
    ir_module_t *module;
    ir_field_t items[MAX_FIELDS];
    size_t count;
} fields_t;

static void add_int(fields_t *fields, const char *name, int64_t value) {
    fields->items[fields->count++] = (ir_field_t){name, ir_attr_int(fields->module, value)};
}

static void add_ints(fields_t *fields, const char *name, const int64_t *values, size_t count) {
    fields->items[fields->count++] = (ir_field_t){name, ir_attr_ints(fields->module, values, count)};
}

static ir_value_t *with_fields(generator_t *self, ir_value_t *value, const char *name, const char *kind,
                               const fields_t *fields) {
    return ir_with_attr(&self->builder, value, name,
                        ir_attr_struct(fields->module, kind, fields->items, fields->count));
}

static void set_padding(generator_t *self, ir_value_t *value, int64_t rank, const int64_t *padding) {
    const ir_type_t *type = tensor_of(self, SHOAL_I64, 2, (int64_t[]){rank, 2});
    ir_with_attr(&self->builder, value, "padding", ir_attr_dense(self->builder.module, type, padding, false));
}

/* Small numbers whose axis places[i] has sizes[i]. They sometimes come through a transpose. */
static ir_value_t *factor_of(generator_t *self, shoal_dtype_t dtype, int rank, const int64_t *sizes,
                             const int64_t *places) {
    int64_t dims[SHOAL_MAX_RANK], order[SHOAL_MAX_RANK];
    pick_order(self, rank, order);
    bool is_direct = pick(self, 0, 2);
    for (int i = 0; i < rank; i++)
        dims[is_direct ? places[i] : order[places[i]]] = sizes[i];
    ir_value_t *x = small_numbers(self, value_of(self, tensor_of(self, SHOAL_I32, rank, dims)), dtype);
    return is_direct ? x : ir_build_transpose(&self->builder, x, order);
}

static shoal_dtype_t pick_factor_type(generator_t *self) {
    return pick(self, 0, 7) ? pick_sum_type(self) : SHOAL_BF16;
}

static int64_t pick_size(generator_t *self, int64_t *budget) {
    static const int64_t sizes[] = {1, 2, 3, 6, 8, 10, 16, 23, 32, 48, 64, 80, 100, 128, 200, 300, 530, 1100};
    int64_t size;
    do
        size = sizes[pick(self, 0, COUNT_OF(sizes) - 1)];
    while (size > *budget);
    *budget /= size;
    return size;
}

ir_value_t *generate_dot(generator_t *self, ir_value_t *x) {
    (void)x;
    int batch = (int)pick(self, 0, 3) / 2, summed = (int)pick(self, 1, 4) / 2, own[2];
    int64_t sizes[2][8], places[2][8], order[8], budget = 64 * self->most_elements;
    for (int i = batch + summed; i-- > 0;)
        sizes[0][i] = sizes[1][i] = i < batch ? pick(self, 1, 3) : pick_size(self, &budget);
    ir_value_t *factors[2];
    shoal_dtype_t dtype = pick_factor_type(self);
    for (int side = 0; side < 2; side++) {
        int64_t share = side ? MIN(budget, 1100) : MIN(MAX(budget / 8, 1), 1100);
        own[side] = (int)pick(self, 1, 5) / 2;
        for (int i = 0; i < own[side]; i++)
            budget /= sizes[side][batch + summed + i] = pick_size(self, &share);
        budget = MAX(budget, 1);
        pick_order(self, batch + summed + own[side], places[side]);
        factors[side] = factor_of(self, dtype, batch + summed + own[side], sizes[side], places[side]);
    }
    ir_dot_dimensions_t dimensions = {.batching = {{places[0], batch}, {places[1], batch}},
                                      .contracting = {{places[0] + batch, summed}, {places[1] + batch, summed}}};
    ir_value_t *result = ir_build_dot_general(&self->builder, factors[0], factors[1], dimensions, dtype);
    pick_order(self, result->type->rank, order);
    return pick(self, 0, 1) ? result : ir_build_transpose(&self->builder, result, order);
}

static ir_value_t *with_layout(generator_t *self, ir_value_t *result, int64_t places[3][5], int spatial) {
    static const char *const names[3][3] = {
        {"input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"},
        {"kernel_input_feature_dimension", "kernel_output_feature_dimension", "kernel_spatial_dimensions"},
        {"output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"}};
    fields_t fields = {.module = self->builder.module};
    for (int i = 0; i < 3; i++) {
        add_int(&fields, names[i][0], places[i][0]);
        add_int(&fields, names[i][1], places[i][1]);
        add_ints(&fields, names[i][2], places[i] + 2, spatial);
    }
    return with_fields(self, result, "dimension_numbers", "stablehlo.conv", &fields);
}

ir_value_t *generate_convolution(generator_t *self, ir_value_t *x) {
    ir_builder_t *builder = &self->builder;
    int spatial = (int)pick(self, 1, 2);
    int64_t groups = pick(self, 0, 2) ? 1 : pick(self, 2, 5), batch_groups = pick(self, 0, 1) ? groups : 1,
            budget = self->most_elements / 8;
    int64_t batch = pick(self, 1, 3), features = (pick_size(self, &budget) % 70 + 1),
            outputs = groups * ((pick_size(self, &budget) % 70 + 1));
    int64_t sizes[3][5] = {
        {batch * batch_groups, features * groups / batch_groups}, {features, outputs}, {batch, outputs}};
    int64_t places[3][5], dims[5], strides[3], dilations[2][3], padding[6], reversal[3];
    for (int i = 0; i < spatial; i++) {
        int64_t size = sizes[0][2 + i] = pick(self, 2, 10), taps = sizes[1][2 + i] = pick(self, 1, 3);
        strides[i] = (pick(self, 0, 1) ? 1 : pick(self, 2, 3)),
        dilations[0][i] = (pick(self, 0, 1) ? 1 : pick(self, 2, 3)),
        dilations[1][i] = (pick(self, 0, 1) ? 1 : pick(self, 2, 2));
        int64_t room = (size - 1) * dilations[0][i] - (taps - 1) * dilations[1][i];
        padding[2 * i] = pick(self, -1, 3);
        padding[2 * i + 1] = pick(self, -1, 3);
        padding[2 * i + 1] = MAX(padding[2 * i + 1], -room - padding[2 * i]);
        sizes[2][2 + i] = (room + padding[2 * i] + padding[2 * i + 1]) / strides[i] + 1;
        reversal[i] = pick(self, 0, 3) == 0;
    }
    for (int i = 0; i < 3; i++)
        pick_order(self, spatial + 2, places[i]);
    for (int i = 0; i < spatial + 2; i++)
        dims[places[2][i]] = sizes[2][i];
    shoal_dtype_t dtype = pick_factor_type(self);
    ir_value_t *in[] = {factor_of(self, dtype, spatial + 2, sizes[0], places[0]),
                        factor_of(self, dtype, spatial + 2, sizes[1], places[1])};
    x = ir_build(builder, OP_CONVOLUTION, in, 2, tensor_of(self, dtype, spatial + 2, dims));
    ir_with_ints(builder, x, "window_strides", strides, spatial);
    ir_with_ints(builder, x, "lhs_dilation", dilations[0], spatial);
    ir_with_ints(builder, x, "rhs_dilation", dilations[1], spatial);
    ir_with_ints(builder, x, "window_reversal", reversal, spatial);
    ir_with_attr(builder, x, "batch_group_count", ir_attr_int(builder->module, batch_groups));
    ir_with_attr(builder, x, "feature_group_count", ir_attr_int(builder->module, groups / batch_groups));
    set_padding(self, x, spatial, padding);
    return with_layout(self, x, places, spatial);
}

typedef struct {
    int64_t sizes[SHOAL_MAX_RANK], strides[SHOAL_MAX_RANK], base[SHOAL_MAX_RANK], dilations[SHOAL_MAX_RANK];
    int64_t padding[2 * SHOAL_MAX_RANK], counts[SHOAL_MAX_RANK];
} windows_t;

static windows_t pick_windows(generator_t *self, const ir_type_t *type, int64_t most_dilation) {
    windows_t windows = {0};
    int64_t budget = 64;
    for (int i = type->rank; i-- > 0;) {
        bool is_plain = pick(self, 0, 2) == 0;
        int64_t longest = pick(self, 0, 3) ? 3 : 40;
        int64_t size = windows.sizes[i] = is_plain ? 1 : pick(self, 1, MIN(budget, longest));
        budget /= size;
        windows.strides[i] = is_plain ? 1 : pick(self, 1, 3);
        windows.base[i] = is_plain || pick(self, 0, 2) ? 1 : most_dilation;
        windows.dilations[i] = pick(self, 1, most_dilation);
        int64_t room = (type->dims[i] - 1) * windows.base[i] - (size - 1) * windows.dilations[i];
        int64_t low = windows.padding[2 * i] = is_plain ? 0 : pick(self, 0, 2), high = is_plain ? 0 : pick(self, 0, 2);
        windows.padding[2 * i + 1] = MAX(high, -room - low);
        windows.counts[i] = (room + low + windows.padding[2 * i + 1]) / windows.strides[i] + 1;
    }
    return windows;
}

static ir_value_t *with_windows(generator_t *self, ir_value_t *x, const windows_t *windows, ir_op_kind_t kind) {
    ir_op_add_region(self->builder.module, x->op, ir_build_binary_region(&self->builder, kind, x->type->dtype));
    set_padding(self, x, x->type->rank, windows->padding);
    ir_with_ints(&self->builder, x, "window_strides", windows->strides, x->type->rank);
    return ir_with_ints(&self->builder, x, "window_dimensions", windows->sizes, x->type->rank);
}

/* Running totals along the longest axis, from either end. */
static windows_t scan_windows(generator_t *self, const ir_type_t *type) {
    windows_t windows = {0};
    int longest = 0;
    for (int i = 0; i < type->rank; i++) {
        windows.sizes[i] = windows.strides[i] = windows.base[i] = windows.dilations[i] = 1;
        windows.counts[i] = type->dims[i];
        longest = type->dims[i] > type->dims[longest] ? i : longest;
    }
    windows.sizes[longest] = type->dims[longest];
    windows.padding[2 * longest + pick(self, 0, 1)] = type->dims[longest] - 1;
    return windows;
}

ir_value_t *generate_window(generator_t *self, ir_value_t *x) {
    bool is_scan = x->type->rank && ir_type_elements(x->type) <= 1100 && pick(self, 0, 1);
    windows_t windows = is_scan ? scan_windows(self, x->type) : pick_windows(self, x->type, 2);
    ir_op_kind_t kind = pick(self, 0, 1) ? OP_ADD : OP_MAXIMUM;
    x = kind == OP_ADD ? small_numbers(self, x, pick_sum_type(self)) : x;
    ir_value_t *in[] = {x, ir_build_scalar(&self->builder, x->type->dtype, 0)};
    x = ir_build(&self->builder, OP_REDUCE_WINDOW, in, 2,
                 tensor_of(self, x->type->dtype, x->type->rank, windows.counts));
    ir_with_ints(&self->builder, x, "base_dilations", windows.base, x->type->rank);
    ir_with_ints(&self->builder, x, "window_dilations", windows.dilations, x->type->rank);
    return with_windows(self, x, &windows, kind);
}

ir_value_t *generate_select_and_scatter(generator_t *self, ir_value_t *x) {
    windows_t windows = pick_windows(self, x->type, 1);
    shoal_dtype_t dtype = pick_factor_type(self);
    ir_value_t *source =
        small_numbers(self, value_of(self, tensor_of(self, SHOAL_I32, x->type->rank, windows.counts)), dtype);
    ir_value_t *in[] = {small_numbers(self, x, dtype), source, ir_build_scalar(&self->builder, dtype, 0)};
    x = ir_build(&self->builder, OP_SELECT_AND_SCATTER, in, 3, in[0]->type);
    ir_op_add_region(self->builder.module, x->op, comparison_region(self, pick(self, 0, 1) ? "GE" : "LT", dtype));
    return with_windows(self, x, &windows, OP_ADD);
}

static shoal_dtype_t pick_index_type(generator_t *self) {
    static const shoal_dtype_t dtypes[] = {SHOAL_I32, SHOAL_I32, SHOAL_I64, SHOAL_U8, SHOAL_I16, SHOAL_U32, SHOAL_U64};
    return dtypes[pick(self, 0, COUNT_OF(dtypes) - 1)];
}

ir_value_t *generate_dynamic_slice(generator_t *self, ir_value_t *x) {
    ir_value_t *starts[SHOAL_MAX_RANK];
    int64_t sizes[SHOAL_MAX_RANK];
    const ir_type_t *index = tensor_of(self, pick_index_type(self), 0, NULL);
    for (int i = 0; i < x->type->rank; i++) {
        starts[i] = value_of(self, index);
        sizes[i] = pick(self, 0, 1) ? x->type->dims[i] : pick(self, 1, x->type->dims[i]);
    }
    if (pick(self, 0, 1))
        return ir_build_dynamic_slice(&self->builder, x, starts, sizes);
    return ir_build_dynamic_update_slice(&self->builder, x,
                                         value_of(self, tensor_of(self, x->type->dtype, x->type->rank, sizes)), starts);
}

typedef struct {
    fields_t fields;
    ir_value_t *indices;
    const ir_type_t *packed;
    int64_t slice_sizes[SHOAL_MAX_RANK];
} indexing_t;

/* The indices are [count, vector] or [vector, count], and `count` may be a batch axis of the operand. */
static indexing_t pick_indexing(generator_t *self, const ir_type_t *operand, const char *const names[5]) {
    indexing_t result = {.fields = {.module = self->builder.module}};
    int64_t batch = operand->rank > 1 && pick(self, 0, 2) == 0 ? pick(self, 0, operand->rank - 1) : -1;
    int64_t count = batch >= 0 ? operand->dims[batch] : pick(self, 1, 9), vector_axis = pick(self, 0, 1),
            count_axis = 1 - vector_axis;
    int64_t dropped[SHOAL_MAX_RANK], indexed[SHOAL_MAX_RANK], window[SHOAL_MAX_RANK], dims[SHOAL_MAX_RANK],
        index_dims[2];
    size_t dropped_count = 0, indexed_count = 0, window_count = 0;
    for (int i = 0; i < operand->rank; i++) {
        bool is_dropped = i == batch || pick(self, 0, 2) == 0;
        result.slice_sizes[i] = is_dropped ? 1 : pick(self, 0, 1) ? operand->dims[i] : pick(self, 1, operand->dims[i]);
        if (is_dropped && i != batch)
            dropped[dropped_count++] = i;
        if (!is_dropped)
            dims[window_count++] = result.slice_sizes[i];
        if (i != batch && (!indexed_count || pick(self, 0, 1)))
            indexed[indexed_count++] = i;
    }
    size_t place = pick(self, 0, (int64_t)window_count);
    memmove(dims + place + 1, dims + place, (window_count - place) * sizeof *dims);
    dims[place] = count;
    for (size_t i = 0; i < window_count; i++)
        window[i] = (int64_t)(i + (i >= place));
    index_dims[vector_axis] = (int64_t)indexed_count, index_dims[count_axis] = count;
    result.indices = value_of(self, tensor_of(self, pick_index_type(self), 2, index_dims));
    result.packed = tensor_of(self, operand->dtype, (int)window_count + 1, dims);
    add_ints(&result.fields, names[0], window, window_count);
    add_ints(&result.fields, names[1], dropped, dropped_count);
    add_ints(&result.fields, names[2], &batch, batch >= 0);
    add_ints(&result.fields, names[3], &count_axis, batch >= 0);
    add_ints(&result.fields, names[4], indexed, indexed_count);
    add_int(&result.fields, "index_vector_dim", vector_axis);
    return result;
}

ir_value_t *generate_gather(generator_t *self, ir_value_t *x) {
    static const char *const names[] = {"offset_dims", "collapsed_slice_dims", "operand_batching_dims",
                                        "start_indices_batching_dims", "start_index_map"};
    if (x->type->rank == 0)
        return x;
    indexing_t indexing = pick_indexing(self, x->type, names);
    ir_value_t *result = ir_build(&self->builder, OP_GATHER, (ir_value_t *[]){x, indexing.indices}, 2, indexing.packed);
    ir_with_ints(&self->builder, result, "slice_sizes", indexing.slice_sizes, x->type->rank);
    return with_fields(self, result, "dimension_numbers", "stablehlo.gather", &indexing.fields);
}

ir_value_t *generate_scatter(generator_t *self, ir_value_t *x) {
    static const char *const names[] = {"update_window_dims", "inserted_window_dims", "input_batching_dims",
                                        "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"};
    if (x->type->rank == 0)
        return x;
    indexing_t indexing = pick_indexing(self, x->type, names);
    ir_value_t *result = ir_build(&self->builder, OP_SCATTER,
                                  (ir_value_t *[]){x, indexing.indices, value_of(self, indexing.packed)}, 3, x->type);
    ir_region_t *body = ir_build_binary_region(&self->builder, pick(self, 0, 2) ? OP_ADD : OP_MINIMUM, x->type->dtype);
    if (pick(self, 0, 2) == 0)
        body->last->operands[0] = body->arguments[1];
    ir_op_add_region(self->builder.module, result->op, body);
    return with_fields(self, result, "scatter_dimension_numbers", "stablehlo.scatter", &indexing.fields);
}
