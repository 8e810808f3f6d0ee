/* Reductions, over whole axes and over windows. A window is a view with more axes. */
#include "common/stablehlo/ir/op_attrs.h"
#include "worker/device/cpu/kernels/indexed.h"
#include "worker/device/cpu/lower/reducer.h"

#define MAX_SELECT_WINDOW 256
#define MAX_F64_FACTORS 1024 /* the interpreter has a wider type for more */

/* Leaves the axis with size 1. Only neighbours are combined, so the body need not commute. */
static cpu_bundle_t reduce_axis(cpu_reducer_t *self, cpu_bundle_t bundle, int axis) {
    int64_t size = bundle.views[0].axes[axis].size;
    if (size > 8) {
        cpu_bundle_t pairs = cpu_combine(self, cpu_bundle_slice(self, bundle, axis, 0, size / 2, 2),
                                         cpu_bundle_slice(self, bundle, axis, 1, size / 2, 2));
        pairs = reduce_axis(self, pairs, axis);
        return size % 2 ? cpu_combine(self, pairs, cpu_bundle_slice(self, bundle, axis, size - 1, 1, 1)) : pairs;
    }
    cpu_bundle_t result = cpu_bundle_slice(self, bundle, axis, 0, 1, 1);
    for (int64_t i = 1; i < size; i++)
        result = cpu_combine(self, result, cpu_bundle_slice(self, bundle, axis, i, 1, 1));
    return result;
}

/* Element `index` of the `axes`, counted in row-major order. */
static cpu_view_t pick_element(arena_t *arena, cpu_view_t view, uint64_t axes, int64_t index) {
    for (int axis = view.rank; axis-- > 0;) {
        int64_t size = view.axes[axis].size;
        if (axes >> axis & 1) {
            view = cpu_view_pick(arena, view, axis, index % size);
            index /= size;
        }
    }
    return view;
}

static int64_t count_along(cpu_view_t view, uint64_t axes) {
    int64_t count = 1;
    for (int axis = 0; axis < view.rank; axis++)
        count *= axes >> axis & 1 ? view.axes[axis].size : 1;
    return count;
}

/* Each rounding of a product is an error in all of it, so no order helps a long one. A wider type does. */
static cpu_view_t fold_widely(cpu_graph_t *graph, cpu_fn_t fn, cpu_view_t terms, uint64_t axes) {
    if (fn != FN_MUL || cpu_lane_of(terms.node->dtype) != LANE_F32 || count_along(terms, axes) <= SUM_SHORT)
        return cpu_fold(graph, fn, terms, axes);
    return cpu_convert(graph, cpu_fold(graph, fn, cpu_convert(graph, terms, SHOAL_F64), axes), SHOAL_F32);
}

static void reduce_bundle(cpu_lowering_t *self, const ir_op_t *op, cpu_bundle_t inputs, const cpu_view_t *inits,
                          uint64_t axes, cpu_view_t *out) {
    cpu_reducer_t reducer = cpu_reducer_make(self, op);
    cpu_bundle_t result;
    if (!cpu_bundle_convert(self->graph, op, inputs.views, &inputs) ||
        !cpu_bundle_convert(self->graph, op, inits, &result))
        return;
    if (reducer.fn == FN_MUL && inputs.views[0].node->dtype == SHOAL_F64 &&
        count_along(inputs.views[0], axes) > MAX_F64_FACTORS)
        return;
    bool is_short = count_along(inputs.views[0], axes) <= (op->kind == OP_REDUCE ? 4 : SUM_SHORT);
    reducer.fn = is_short ? FN_COUNT : reducer.fn;
    if (reducer.fn != FN_COUNT) {
        inputs.views[0] = fold_widely(self->graph, reducer.fn, inputs.views[0], axes);
        /* A sum that starts from +0 is never -0, and neither is a fold's. */
        result = cpu_is_identity(result.views[0], reducer.fn) ? inputs : cpu_combine(&reducer, result, inputs);
    } else {
        for (int axis = inputs.views[0].rank; axis-- > 0 && !is_short;)
            inputs = axes >> axis & 1 ? reduce_axis(&reducer, inputs, axis) : inputs;
        for (int64_t index = 0; index < count_along(inputs.views[0], axes); index++) {
            cpu_bundle_t next = inputs;
            for (size_t i = 0; i < inputs.count; i++)
                next.views[i] = pick_element(self->arena, inputs.views[i], axes, index);
            result = cpu_combine(&reducer, result, next);
        }
    }
    for (size_t i = 0; i < inputs.count && !reducer.failed; i++)
        out[i] = cpu_convert(self->graph, result.views[i], op->results[i]->type->dtype);
}

void cpu_lower_reduce(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    cpu_bundle_t inputs = {.count = op->result_count};
    if (inputs.count > CPU_MAX_INPUTS)
        return;
    memcpy(inputs.views, in, inputs.count * sizeof *in);
    reduce_bundle(self, op, inputs, in + inputs.count, cpu_axis_set(ir_dimensions(op)), out);
}

static cpu_view_t pad_for_windows(cpu_graph_t *graph, const ir_op_t *op, cpu_view_t view, cpu_view_t fill) {
    int64_t low[CPU_MAX_AXES], high[CPU_MAX_AXES], interior[CPU_MAX_AXES];
    for (int i = 0; i < view.rank; i++) {
        ir_window_t window = ir_window(op, i);
        low[i] = window.low;
        high[i] = window.high;
        interior[i] = window.base_dilation - 1;
    }
    return cpu_pad_input(graph, op, view, fill, low, high, interior);
}

/* Axis 2i counts the windows along axis i, and axis 2i + 1 the elements of one. */
#define WINDOW_AXES 0xaaaaaaaaULL

static cpu_view_t window_view(arena_t *arena, const ir_op_t *op, cpu_view_t padded, const int64_t *window_counts) {
    cpu_view_t view = cpu_view_blank(arena, padded, 2 * padded.rank);
    for (int i = 0; i < padded.rank; i++) {
        ir_window_t window = ir_window(op, i);
        int64_t stride = padded.axes[i].stride, size = window.size;
        int64_t window_stride = window_counts[i] > 1 ? window.stride : 0,
                dilation = size > 1 ? window.window_dilation : 0;
        view.axes[2 * i] = (cpu_axis_t){window_counts[i], stride * window_stride};
        view.axes[2 * i + 1] = (cpu_axis_t){size, stride * dilation};
    }
    return view;
}

void cpu_lower_reduce_window(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    cpu_bundle_t inputs = {.count = op->result_count};
    if (inputs.count > CPU_MAX_INPUTS)
        return;
    int axis = cpu_scan_axis(op, in[0]);
    if (axis >= 0) {
        cpu_lower_scan(self, op, in, axis, out);
        return;
    }
    for (size_t i = 0; i < inputs.count; i++) {
        cpu_view_t padded = pad_for_windows(self->graph, op, in[i], in[inputs.count + i]);
        if (!padded.node)
            return;
        inputs.views[i] = window_view(self->arena, op, padded, op->results[0]->type->dims);
    }
    reduce_bundle(self, op, inputs, in + inputs.count, WINDOW_AXES & ((1ULL << inputs.views[0].rank) - 1), out);
}

/* How far element `index` of a window is from its start; and where it is not padding, unless that is everywhere. */
static cpu_view_t element_offsets(cpu_lowering_t *self, const ir_op_t *op, int64_t index, cpu_view_t *out_is_inside) {
    cpu_graph_t *graph = self->graph;
    const ir_type_t *operand = op->operands[0]->type, *source = op->operands[1]->type;
    int64_t shift = 0, stride = 1;
    *out_is_inside = CPU_NO_VIEW;
    for (int i = operand->rank; i-- > 0; stride *= operand->dims[i]) {
        ir_window_t window = ir_window(op, i);
        int64_t size = window.size, first = index % size - window.low, window_stride = window.stride;
        index /= size;
        shift += first * stride;
        if (first >= 0 && first + (source->dims[i] - 1) * window_stride < operand->dims[i])
            continue;
        cpu_view_t at = cpu_binary(graph, FN_MUL, cpu_iota(graph, SHOAL_I32, source->rank, source->dims, i),
                                   cpu_integer(graph, SHOAL_I32, window_stride));
        at = cpu_convert(graph, cpu_binary(graph, FN_ADD, at, cpu_integer(graph, SHOAL_I32, first)), SHOAL_U32);
        cpu_view_t is_inside = cpu_binary(graph, FN_LT, at, cpu_integer(graph, SHOAL_U32, operand->dims[i]));
        *out_is_inside = out_is_inside->node ? cpu_binary(graph, FN_AND, *out_is_inside, is_inside) : is_inside;
    }
    return cpu_integer(graph, SHOAL_I32, shift);
}

/* The offset of each window's first element, were there no padding. */
static cpu_view_t window_starts(cpu_graph_t *graph, const ir_op_t *op) {
    const ir_type_t *operand = op->operands[0]->type, *source = op->operands[1]->type;
    cpu_view_t sum = cpu_integer(graph, SHOAL_I32, 0);
    int64_t stride = 1;
    for (int i = operand->rank; i-- > 0; stride *= operand->dims[i]) {
        int64_t window_stride = source->dims[i] > 1 ? ir_window(op, i).stride : 0;
        cpu_view_t term = cpu_binary(graph, FN_MUL, cpu_iota(graph, SHOAL_I32, source->rank, source->dims, i),
                                     cpu_integer(graph, SHOAL_I32, window_stride * stride));
        sum = cpu_binary(graph, FN_ADD, sum, term);
    }
    return sum;
}

/* The offset of the element that each window selects, or -1 if it holds only padding. */
static cpu_view_t select_offsets(cpu_lowering_t *self, const ir_op_t *op, cpu_view_t windows, uint64_t axes) {
    cpu_graph_t *graph = self->graph;
    cpu_view_t best[2], has_best, shift = element_offsets(self, op, 0, &has_best);
    best[0] = pick_element(self->arena, windows, axes, 0);
    for (int64_t index = 1; index < count_along(windows, axes); index++) {
        cpu_view_t is_inside, keeps, next = element_offsets(self, op, index, &is_inside);
        best[1] = pick_element(self->arena, windows, axes, index);
        if (!cpu_lower_body(self, op->regions[0], best, &keeps))
            return CPU_NO_VIEW;
        keeps = has_best.node ? cpu_binary(graph, FN_AND, keeps, has_best) : keeps;
        keeps = is_inside.node ? cpu_binary(graph, FN_LE, is_inside, keeps) : keeps;
        has_best = has_best.node && is_inside.node ? cpu_binary(graph, FN_OR, has_best, is_inside) : CPU_NO_VIEW;
        best[0] = cpu_select(graph, keeps, best[0], best[1]);
        shift = cpu_select(graph, keeps, shift, next);
    }
    cpu_view_t offsets = cpu_binary(graph, FN_ADD, window_starts(graph, op), shift);
    return has_best.node ? cpu_select(graph, has_best, offsets, cpu_integer(graph, SHOAL_I32, -1)) : offsets;
}

void cpu_lower_select_and_scatter(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    cpu_graph_t *graph = self->graph;
    cpu_fn_t fn = cpu_body_fold(op->regions[1]);
    shoal_dtype_t dtype = op->results[0]->type->dtype;
    if (fn == FN_COUNT || dtype != in[0].node->dtype || cpu_lane_of(dtype) == LANE_COUNT ||
        cpu_view_count(in[0]) > INT32_MAX)
        return;
    cpu_view_t padded = pad_for_windows(graph, op, in[0], in[2]);
    if (!padded.node || padded.node->count > INT32_MAX)
        return;
    cpu_view_t windows = window_view(self->arena, op, padded, op->operands[1]->type->dims);
    uint64_t axes = WINDOW_AXES & ((1ULL << windows.rank) - 1);
    cpu_view_t offsets =
        count_along(windows, axes) <= MAX_SELECT_WINDOW ? select_offsets(self, op, windows, axes) : CPU_NO_VIEW;
    if (!offsets.node)
        return;
    cpu_view_t base = cpu_whole(graph, cpu_view_repeat(self->arena, cpu_widen(graph, in[2]), in[0]));
    base.node = cpu_scatter(graph, (cpu_view_t){.node = base.node}, offsets, cpu_widen(graph, in[1]), fn,
                            cpu_scatter_dtype(dtype, cpu_view_count(in[1])));
    *out = cpu_convert(graph, base, dtype);
}
