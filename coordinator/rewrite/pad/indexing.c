/* Rules for ops that take a window at a place that is known only at run time. Such a window is as large as its bound,
 * so the operand grows by that much, or the start would be clamped too early. */
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/pad/pad.h"

static ir_value_t *wide(padder_t *self, ir_value_t *scalar) {
    return ir_build_convert(&self->builder, scalar, SHOAL_I64);
}

static ir_value_t *grown(padder_t *self, ir_value_t *x, const int64_t *extra) {
    int64_t dims[SHOAL_MAX_RANK] = {0};
    for (int d = 0; d < x->type->rank; d++)
        dims[d] = x->type->dims[d] + extra[d];
    return pad_fit(self, x, dims);
}

/* The last start at which a window of `size` lies inside the true size of `x`. */
static ir_value_t *last_start(padder_t *self, const ir_value_t *x, int64_t d, ir_value_t *size) {
    return wide(self, ir_build_binary(&self->builder, OP_SUBTRACT, pad_size(self, x, d), size));
}

static void clamp_starts(padder_t *self, const ir_value_t *x, const ir_value_t *window, ir_value_t **starts) {
    for (int d = 0; d < x->type->rank; d++)
        starts[d] = ir_build_binary(&self->builder, OP_MINIMUM, wide(self, starts[d]),
                                    last_start(self, x, d, pad_size(self, window, d)));
}

static shoal_status_t dynamic_slice(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    (void)out_sizes;
    clamp_starts(self, op->operands[0], op->results[0], op->operands + 1);
    return NULL;
}

/* The update's padding is replaced by what lies under it. */
static shoal_status_t dynamic_update_slice(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    ir_builder_t *builder = &self->builder;
    ir_value_t *x = op->operands[0], *update = op->operands[1], **starts = op->operands + 2;
    pad_sizes_t sizes = pad_sizes(self, update);
    int64_t extra[SHOAL_MAX_RANK] = {0}, start;
    for (int d = 0; d < x->type->rank; d++) {
        bool stays_inside = !sizes.at[d] || (pad_known_item(starts[d], 0, &start) && start == 0);
        extra[d] = stays_inside ? MAX(0, update->type->dims[d] - x->type->dims[d]) : update->type->dims[d];
    }
    *out_sizes = pad_sizes(self, x);
    clamp_starts(self, x, update, starts);
    x = grown(self, x, extra);
    ir_value_t *real = pad_is_real(self, update->type, &sizes, ~0U);
    if (real)
        update = ir_build_select(builder, real, update, ir_build_dynamic_slice(builder, x, starts, update->type->dims));
    return pad_replace(self, op, ir_build_dynamic_update_slice(builder, x, update, starts));
}

static shoal_status_t real_dynamic_slice(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    ir_builder_t *builder = &self->builder;
    const ir_type_t *type = op->results[0]->type;
    ir_value_t *x = op->operands[0], *starts[SHOAL_MAX_RANK];
    int64_t strides[SHOAL_MAX_RANK], spans[SHOAL_MAX_RANK], extra[SHOAL_MAX_RANK] = {0}, firsts[SHOAL_MAX_RANK],
                                                            limits[SHOAL_MAX_RANK];
    bool all_known = true;
    for (int d = 0; d < type->rank; d++) {
        if (!pad_known_item(op->operands[3], d, &strides[d]) || strides[d] < 1)
            return pad_refuse(self, op, "its strides must be positive constants");
        strides[d] = MIN(strides[d], MAX(1, x->type->dims[d]));
        spans[d] = type->dims[d] ? (MIN(type->dims[d], x->type->dims[d] + 1) - 1) * strides[d] + 1 : 0;
        starts[d] = pad_wide_item(self, op->operands[1], d);
        bool known = pad_known_item(op->operands[1], d, &firsts[d]) && firsts[d] >= 0 && firsts[d] <= x->type->dims[d];
        all_known &= known;
        limits[d] = known ? firsts[d] + spans[d] : 0;
        extra[d] = known ? MAX(0, limits[d] - x->type->dims[d]) : spans[d];
        if (!(self->open_dimensions >> d & 1))
            continue;
        ir_value_t *span = ir_build_binary(builder, OP_SUBTRACT, pad_wide_item(self, op->operands[2], d), starts[d]);
        span = pad_arithmetic(self, OP_ADD, pad_arithmetic(self, OP_MAXIMUM, span, 0), strides[d] - 1);
        out_sizes->at[d] = pad_checked(self, pad_arithmetic(self, OP_DIVIDE, span, strides[d]), d, type->dims[d]);
    }
    x = grown(self, x, extra);
    if (all_known)
        return pad_replace(self, op, ir_build_slice(builder, x, firsts, limits, strides));
    x = ir_build_dynamic_slice(builder, x, starts, spans);
    return pad_replace(self, op, ir_build_slice(builder, x, (int64_t[SHOAL_MAX_RANK]){0}, spans, strides));
}

/* Where the low edge is not a constant, both edges are as long as the result, which is then cut out. */
static shoal_status_t dynamic_pad(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    ir_builder_t *builder = &self->builder;
    const ir_type_t *type = op->results[0]->type;
    ir_value_t *x = op->operands[0], *starts[SHOAL_MAX_RANK];
    int64_t low[SHOAL_MAX_RANK], high[SHOAL_MAX_RANK], interior[SHOAL_MAX_RANK];
    for (int d = 0; d < type->rank; d++) {
        if (!pad_known_item(op->operands[4], d, &interior[d]) || interior[d] < 0 || interior[d] > INT32_MAX)
            return pad_refuse(self, op, "its interior padding must be a constant");
        int64_t spread = x->type->dims[d] + MAX(0, x->type->dims[d] - 1) * interior[d];
        bool known = pad_known_item(op->operands[2], d, &low[d]) && low[d] >= 0 && low[d] <= type->dims[d];
        low[d] = known ? low[d] : type->dims[d];
        high[d] = known ? type->dims[d] - low[d] - spread : type->dims[d];
        ir_value_t *before = pad_wide_item(self, op->operands[2], d);
        starts[d] = ir_build_unary(builder, OP_NEGATE, pad_arithmetic(self, OP_SUBTRACT, before, low[d]));
        ir_value_t *size = wide(self, pad_spread_size(self, x, d, interior[d]));
        size = ir_build_binary(builder, OP_ADD, ir_build_binary(builder, OP_ADD, size, before),
                               pad_wide_item(self, op->operands[3], d));
        out_sizes->at[d] = self->open_dimensions >> d & 1 ? pad_checked(self, size, d, type->dims[d]) : NULL;
    }
    x = ir_build_pad(builder, pad_mask(self, x, ~0U, op->operands[1]), op->operands[1], low, high, interior);
    return pad_replace(self, op, x->type == type ? x : ir_build_dynamic_slice(builder, x, starts, type->dims));
}

/* Clamps a gather's starts to the true size. `window` has the true size of each of its dimensions. */
static void clamp_indices(padder_t *self, ir_op_t *op, const pad_sizes_t *window) {
    ir_builder_t *builder = &self->builder;
    ir_indexing_t numbers = ir_indexing(op);
    ir_ints_t indexed = numbers.index_map;
    int64_t vector = numbers.index_vector_dim;
    ir_value_t *lasts[SHOAL_MAX_RANK] = {0}, *starts = wide(self, op->operands[1]);
    for (size_t i = 0; i < indexed.count; i++) {
        ir_value_t *last = last_start(self, op->operands[0], indexed.items[i], window->at[indexed.items[i]]);
        lasts[i] = vector < starts->type->rank ? ir_build_reshape(builder, last, 1, (int64_t[]){1}) : last;
    }
    ir_value_t *limit = indexed.count > 1 ? ir_build_concatenate(builder, lasts, indexed.count, 0) : lasts[0];
    op->operands[1] =
        ir_build_binary(builder, OP_MINIMUM, starts,
                        ir_build_broadcast(builder, limit, starts->type->rank, starts->type->dims, &vector));
}

/* Sets the window's padded and true sizes, and the result's sizes. */
static shoal_status_t measure_gather(padder_t *self, const ir_op_t *op, int64_t *window, pad_sizes_t *true_window,
                                     pad_sizes_t *out_sizes) {
    const ir_type_t *type = op->results[0]->type;
    ir_indexing_t numbers = ir_indexing(op);
    unsigned offsets = pad_bits(numbers.window_dims);
    unsigned dropped = pad_bits(numbers.collapsed_dims) | pad_bits(numbers.operand_batching_dims);
    int64_t vector = numbers.index_vector_dim;
    pad_sizes_t table = pad_sizes(self, op->operands[0]), batch = pad_sizes(self, op->operands[1]);
    for (int d = 0, at = 0, row = 0; d < type->rank; d++) {
        while (dropped >> at & 1)
            at++;
        row += row == vector;
        bool offset = offsets >> d & 1, given = op->kind == OP_DYNAMIC_GATHER;
        if (offset && given) {
            window[at] = type->dims[d];
            if (self->open_dimensions >> d & 1)
                true_window->at[at] = pad_checked_item(self, op->operands[2], at, d, window[at]);
        }
        if (type->dims[d] != (offset ? window[at] : op->operands[1]->type->dims[row]))
            return pad_refuse(self, op, "the result's bounds are not those of the operands");
        out_sizes->at[d] = !offset ? batch.at[row++] : given ? true_window->at[at++] : table.at[at++];
    }
    return NULL;
}

static shoal_status_t gather(padder_t *self, ir_op_t *op, pad_sizes_t *out_sizes) {
    const ir_type_t *table = op->operands[0]->type;
    ir_ints_t declared = ir_slice_sizes(op);
    unsigned indexed = pad_bits(ir_indexing(op).index_map);
    int64_t window[SHOAL_MAX_RANK] = {0}, extra[SHOAL_MAX_RANK] = {0};
    pad_sizes_t true_window = {0}, sizes = pad_sizes(self, op->operands[0]);
    for (int d = 0; d < table->rank; d++)
        window[d] = op->kind == OP_GATHER ? declared.items[d] : MIN(1, table->dims[d]);
    TRY(measure_gather(self, op, window, &true_window, out_sizes));
    bool clamps = false;
    for (int d = 0; d < table->rank; d++) {
        extra[d] = true_window.at[d] && indexed >> d & 1 ? window[d] : MAX(0, window[d] - table->dims[d]);
        clamps |= indexed >> d & 1 && (sizes.at[d] || extra[d]);
        if (!true_window.at[d])
            true_window.at[d] = ir_build_scalar(&self->builder, SHOAL_I32, (double)window[d]);
    }
    if (clamps)
        clamp_indices(self, op, &true_window);
    op->operands[0] = grown(self, op->operands[0], extra);
    op->kind = OP_GATHER;
    op->operand_count = 2;
    ir_with_ints(&self->builder, op->results[0], "slice_sizes", window, table->rank);
    return NULL;
}

pad_rule_t *pad_indexing_rule(const ir_op_t *op) {
    static pad_rule_t *const rules[OP_KIND_COUNT] = {
        [OP_DYNAMIC_GATHER] = gather,
        [OP_DYNAMIC_PAD] = dynamic_pad,
        [OP_DYNAMIC_SLICE] = dynamic_slice,
        [OP_DYNAMIC_UPDATE_SLICE] = dynamic_update_slice,
        [OP_GATHER] = gather,
        [OP_REAL_DYNAMIC_SLICE] = real_dynamic_slice,
    };
    return rules[op->kind];
}
