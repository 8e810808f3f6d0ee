/* Rules for ops that combine elements, where padding would count if it were not masked. */
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/pad/pad.h"

/* Fits dimension `d` of an operand to `size`. */
static void fit_dimension(padder_t *self, ir_value_t **x, int64_t d, int64_t size) {
    shoal_shape_t shape = ir_type_shape((*x)->type);
    shape.dims[d] = size;
    *x = pad_fit(self, *x, shape.dims);
}

/* Dimension `d` of an operand becomes dimension `to` of the result. */
static void carry(padder_t *self, ir_op_t *op, size_t operand, int64_t d, int64_t to, pad_sizes_t *sizes) {
    fit_dimension(self, &op->operands[operand], d, op->results[0]->type->dims[to]);
    ir_value_t *size = pad_sizes(self, op->operands[operand]).at[d];
    sizes->at[to] = size ? size : sizes->at[to];
}

/* Two dimensions that run together get one padded size. */
static void match(padder_t *self, ir_value_t **a, int64_t a_dimension, ir_value_t **b, int64_t b_dimension) {
    int64_t size = MIN((*a)->type->dims[a_dimension], (*b)->type->dims[b_dimension]);
    fit_dimension(self, a, a_dimension, size);
    fit_dimension(self, b, b_dimension, size);
}

/* The initial value is the reduction's identity, as the specification asks. */
static shoal_status_t reduce(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    unsigned reduced = pad_bits(ir_dimensions(op));
    for (size_t i = 0; i < op->result_count; i++) {
        for (int d = 0, to = 0; d < op->operands[i]->type->rank; d++) {
            if (reduced >> d & 1)
                fit_dimension(self, &op->operands[i], d, op->operands[0]->type->dims[d]);
            else
                carry(self, op, i, d, to++, out_sizes);
        }
        op->operands[i] = pad_mask(self, op->operands[i], reduced, op->operands[op->result_count + i]);
    }
    return NULL;
}

/* Both sides are masked, since padding may hold a NaN. */
static shoal_status_t dot(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    ir_dot_dimensions_t numbers = ir_dot_dimensions(op);
    const ir_ints_t *batch = numbers.batching, *summed = numbers.contracting;
    for (size_t i = 0; i < summed[0].count; i++)
        match(self, &op->operands[0], summed[0].items[i], &op->operands[1], summed[1].items[i]);
    for (size_t side = 0, to = batch[0].count; side < 2; side++) {
        for (size_t i = 0; i < batch[side].count; i++)
            carry(self, op, side, batch[side].items[i], (int64_t)i, out_sizes);
        for (int d = 0; d < op->operands[side]->type->rank; d++)
            if (!((pad_bits(batch[side]) | pad_bits(summed[side])) >> d & 1))
                carry(self, op, side, d, (int64_t)to++, out_sizes);
        op->operands[side] = pad_mask(self, op->operands[side], pad_bits(summed[side]), NULL);
    }
    return NULL;
}

/* How many windows fit along a dimension of `size`. */
static ir_value_t *window_count(padder_t *self, ir_window_t window, ir_value_t *size) {
    int64_t edges = window.low + window.high, stride = window.stride, dilation = window.base_dilation;
    int64_t reach = (window.size - 1) * window.window_dilation + 1;
    ir_value_t *dilated = pad_arithmetic(self, OP_ADD, pad_arithmetic(self, OP_MULTIPLY, size, dilation), 1 - dilation);
    ir_value_t *room =
        pad_arithmetic(self, OP_ADD, pad_arithmetic(self, OP_MAXIMUM, dilated, 0), edges - reach + stride);
    return pad_arithmetic(self, OP_DIVIDE, pad_arithmetic(self, OP_MAXIMUM, room, 0), stride);
}

static shoal_status_t convolution(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    ir_convolution_t conv = ir_convolution(op);
    ir_ints_t input = conv.input_spatial, kernel = conv.kernel_spatial, output = conv.output_spatial;
    int64_t batch = conv.input_batch, feature = conv.input_feature;
    int64_t kernel_in = conv.kernel_input_feature, kernel_out = conv.kernel_output_feature;
    pad_sizes_t left = pad_sizes(self, op->operands[0]), right = pad_sizes(self, op->operands[1]);
    bool feature_groups = conv.feature_groups > 1, batch_groups = conv.batch_groups > 1;
    if ((feature_groups && left.at[feature]) || (batch_groups && left.at[batch]) ||
        ((feature_groups || batch_groups) && right.at[kernel_out]))
        return pad_refuse(self, op, "a dimension that is cut into groups is bounded");
    for (size_t i = 0; i < input.count; i++) {
        if (right.at[kernel.items[i]])
            return pad_refuse(self, op, "the kernel's window is bounded");
        out_sizes->at[output.items[i]] =
            window_count(self, ir_window(op, i), pad_size(self, op->operands[0], input.items[i]));
    }
    if (!batch_groups)
        carry(self, op, 0, batch, conv.output_batch, out_sizes);
    if (!feature_groups)
        match(self, &op->operands[0], feature, &op->operands[1], kernel_in);
    carry(self, op, 1, kernel_out, conv.output_feature, out_sizes);
    op->operands[0] = pad_mask(self, op->operands[0], ~(1U << batch), NULL);
    op->operands[1] = pad_mask(self, op->operands[1], 1U << kernel_in, NULL);
    return NULL;
}

static shoal_status_t reduce_window(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    for (int d = 0; d < op->operands[0]->type->rank; d++)
        out_sizes->at[d] = window_count(self, ir_window(op, d), pad_size(self, op->operands[0], d));
    for (size_t i = 0; i < op->result_count; i++)
        op->operands[i] = pad_mask(self, op->operands[i], ~0U, op->operands[op->result_count + i]);
    return NULL;
}

static shoal_status_t select_and_scatter(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    *out_sizes = pad_sizes(self, op->operands[0]);
    for (int d = 0; d < op->operands[0]->type->rank; d++)
        if (out_sizes->at[d] && ir_window(op, d).size != 1)
            return pad_refuse(self, op, "the window spans a bounded dimension");
    return NULL;
}

/* The scatter's combiner with a flag after the old values and one after the updates. Where that is false, the old stay.
 */
static ir_region_t *guarded_combiner(padder_t *self, const ir_op_t *op) {
    const ir_region_t *combiner = op->regions[0];
    size_t count = op->result_count;
    ir_builder_t builder = {self->module, ir_region_new(self->module, NULL, 0), NULL, op->loc};
    ir_value_t **results = ARENA_ARRAY(&self->module->arena, ir_value_t *, count + 1);
    map_t values = {0};
    for (size_t side = 0; side < 2; side++) {
        for (ir_value_t **each = combiner->arguments + side * count, **end = each + count; each < end; each++)
            map_put(&values, (*each)->id, ir_region_add_argument(self->module, builder.region, (*each)->type));
        results[count] =
            ir_region_add_argument(self->module, builder.region, ir_type_tensor(self->module, SHOAL_BOOL, 0, NULL));
    }
    IR_EACH_OP (inner, combiner)
        ir_op_clone(&builder, inner, &values, false);
    ir_op_t *combined = builder.region->last;
    ir_op_remove(combined);
    for (size_t i = 0; i < count; i++)
        results[i] = ir_build_select(&builder, results[count], combined->operands[i], builder.region->arguments[i]);
    ir_build_return(&builder, results, count + 1);
    map_free(&values);
    return builder.region;
}

/* The padding of a window may reach real elements. A sum adds zeros to them; any other scatter is told what is real. */
static void guard_windows(padder_t *self, ir_op_t *op, unsigned windows) {
    size_t count = op->result_count;
    ir_value_t **updates = &op->operands[count + 1];
    pad_sizes_t sizes = pad_sizes(self, *updates);
    if (count == 1 && rewrite_combiner(op->regions[0]) == OP_ADD) {
        *updates = pad_mask(self, *updates, windows, NULL);
        return;
    }
    ir_value_t *real = pad_is_real(self, (*updates)->type, &sizes, windows);
    if (!real)
        return;
    ir_value_t **operands = ARENA_ARRAY(&self->module->arena, ir_value_t *, 2 * count + 3);
    const ir_type_t **types = ARENA_ARRAY(&self->module->arena, const ir_type_t *, count + 1);
    for (size_t i = 0; i < count; i++)
        types[i] = op->results[i]->type;
    types[count] = ir_type_with_dtype(self->module, op->operands[0]->type, SHOAL_BOOL);
    memcpy(operands, op->operands, count * sizeof *operands);
    operands[count] = ir_build_splat(&self->builder, types[count], 0);
    memcpy(operands + count + 1, op->operands + count, (count + 1) * sizeof *operands);
    operands[2 * count + 2] = real;
    ir_op_t *guarded = ir_op_new(&self->builder, OP_SCATTER, operands, 2 * count + 3, types, count + 1);
    guarded->attrs = op->attrs;
    ir_op_add_region(self->module, guarded, guarded_combiner(self, op));
    for (size_t i = 0; i < count; i++)
        ir_replace(op->results[i], guarded->results[i]);
}

/* Padded rows get an index outside the operand, so they are dropped. */
static shoal_status_t scatter(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    ir_builder_t *builder = &self->builder;
    ir_value_t **indices = &op->operands[op->result_count];
    ir_indexing_t numbers = ir_indexing(op);
    unsigned windows = pad_bits(numbers.window_dims);
    int64_t vector = numbers.index_vector_dim;
    *out_sizes = pad_sizes(self, op->operands[0]);
    pad_sizes_t rows = pad_sizes(self, *indices), updates = pad_sizes(self, indices[1]);
    for (int d = 0, row = 0; d < indices[1]->type->rank; d++) {
        row += row == vector;
        if (windows >> d & 1) {
            if (updates.at[d] && !map_get(&self->sizes, op->operands[0]->id))
                return pad_refuse(self, op, "the updates' window is bounded, and the operand is not");
            continue;
        }
        for (size_t i = 0; i < op->result_count; i++)
            fit_dimension(self, &indices[1 + i], d, (*indices)->type->dims[row]);
        rows.at[row] = rows.at[row] ? rows.at[row] : updates.at[d];
        row++;
    }
    ir_value_t *real = pad_is_real(self, (*indices)->type, &rows, ~0U);
    if (real) {
        ir_value_t *wide = ir_build_convert(builder, *indices, SHOAL_I64);
        *indices = ir_build_select(builder, real, wide, ir_build_splat_int(builder, wide->type, INT64_MIN / 2));
        ir_dict_set(self->module, &op->attrs, "indices_are_sorted", NULL);
        ir_dict_set(self->module, &op->attrs, "unique_indices", NULL);
    }
    guard_windows(self, op, windows);
    return NULL;
}

/* Sorts with one more operand, which says what is real, and a comparator that puts the padding last. */
static shoal_status_t sort(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    const ir_type_t *type = op->results[0]->type;
    int64_t along = ir_dict_int(op->attrs, "dimension", -1);
    for (size_t i = 0; i < op->operand_count; i++)
        for (int d = 0; d < type->rank; d++)
            carry(self, op, i, d, d, out_sizes);
    ir_value_t *real = pad_is_real(self, type, out_sizes, 1U << (along < 0 ? along + type->rank : along));
    if (!real)
        return NULL;
    ir_region_t *less = op->regions[0];
    const ir_type_t *flag = ir_type_tensor(self->module, SHOAL_BOOL, 0, NULL);
    ir_value_t *left = ir_region_add_argument(self->module, less, flag),
               *right = ir_region_add_argument(self->module, less, flag);
    ir_builder_t inner = ir_builder_before(self->module, less->last);
    less->last->operands[0] =
        ir_build_select(&inner, ir_build_binary(&inner, OP_AND, left, right), less->last->operands[0], left);

    ir_value_t **operands = ARENA_ARRAY(&self->module->arena, ir_value_t *, op->operand_count + 1);
    memcpy(operands, op->operands, op->operand_count * sizeof *operands);
    operands[op->operand_count] = real;
    ir_op_t *sorted = rewrite_build_alike(&self->builder, OP_SORT, operands, op->operand_count + 1);
    sorted->attrs = op->attrs;
    ir_op_add_region(self->module, sorted, less);
    for (size_t i = 0; i < op->result_count; i++)
        ir_replace(op->results[i], sorted->results[i]);
    return NULL;
}

/* For ops that work on their last dimensions, and treat the others as a batch. */
static shoal_status_t batched(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    int rank = op->operands[0]->type->rank;
    int worked = op->kind == OP_FFT ? (int)ir_dict_ints(op->attrs, "fft_length").count : 2;
    for (size_t i = 0; i < op->operand_count; i++) {
        for (int d = 0; d < rank; d++) {
            if (d < rank - worked)
                carry(self, op, i, d, d, out_sizes);
            else if (pad_sizes(self, op->operands[i]).at[d])
                return pad_refuse(self, op, "a dimension that it works along is bounded");
        }
    }
    return NULL;
}

/* Replicas agree on the size, as they must on a static one. */
static shoal_status_t all_reduce(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    if (op->operand_count > 1)
        return pad_refuse(self, op, "an all_reduce of a bounded tensor can have no other operand");
    for (int d = 0; d < op->operands[0]->type->rank; d++)
        carry(self, op, 0, d, d, out_sizes);
    op->operands[0] = pad_mask(self, op->operands[0], ~0U, NULL);
    return NULL;
}

pad_rule_t *pad_reduction_rule(const ir_op_t *op) {
    static pad_rule_t *const rules[OP_KIND_COUNT] = {
        [OP_ALL_REDUCE] = all_reduce,
        [OP_CHOLESKY] = batched,
        [OP_CONVOLUTION] = convolution,
        [OP_DOT_GENERAL] = dot,
        [OP_FFT] = batched,
        [OP_REDUCE] = reduce,
        [OP_REDUCE_WINDOW] = reduce_window,
        [OP_SCATTER] = scatter,
        [OP_SELECT_AND_SCATTER] = select_and_scatter,
        [OP_SORT] = sort,
        [OP_TRIANGULAR_SOLVE] = batched,
    };
    return rules[op->kind];
}
