/* Ops whose indices are data. A loop turns the indices into offsets, and a thunk copies a slice at each. */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/passes.h"
#include "common/tensor/element.h"
#include "worker/device/cpu/kernels/indexed.h"
#include "worker/device/cpu/lower/lower.h"

/* The offset of each slice, summed one axis at a time. */
typedef struct {
    cpu_graph_t *graph;
    cpu_view_t operand, sum;
    cpu_view_t is_inside; /* for a scatter: whether no index had to be clamped */
} offsets_t;

static offsets_t start_offsets(cpu_graph_t *graph, cpu_view_t operand, cpu_view_t shape) {
    cpu_view_t zero = cpu_integer(graph, operand.node->count > INT32_MAX ? SHOAL_I64 : SHOAL_I32, 0);
    return (offsets_t){graph, operand, cpu_view_repeat(graph->arena, zero, shape), CPU_NO_VIEW};
}

static void add_term(offsets_t *self, cpu_view_t index, int64_t axis) {
    shoal_dtype_t dtype = self->sum.node->dtype;
    cpu_view_t term = cpu_binary(self->graph, FN_MUL, cpu_convert(self->graph, index, dtype),
                                 cpu_integer(self->graph, dtype, self->operand.axes[axis].stride));
    self->sum = self->sum.node->kind == NODE_CONSTANT ? term : cpu_binary(self->graph, FN_ADD, self->sum, term);
}

/* To a lane that holds twice `length`. */
static cpu_view_t widen_index(cpu_graph_t *graph, cpu_view_t index, int64_t length) {
    bool is_short = length > INT32_MAX / 2 && index.node->element_size < 8;
    return is_short ? cpu_convert(graph, index, SHOAL_I64) : cpu_widen(graph, index);
}

static void add_index(offsets_t *self, cpu_view_t index, int64_t axis, int64_t slice_size) {
    cpu_graph_t *graph = self->graph;
    int64_t limit = self->operand.axes[axis].size - slice_size;
    index = widen_index(graph, index, limit);
    cpu_view_t clamped = cpu_binary(graph, FN_MAX, index, cpu_integer(graph, index.node->dtype, 0));
    clamped = cpu_binary(graph, FN_MIN, clamped, cpu_integer(graph, index.node->dtype, limit));
    cpu_view_t is_inside = cpu_binary(graph, FN_EQ, clamped, index);
    self->is_inside = self->is_inside.node ? cpu_binary(graph, FN_AND, self->is_inside, is_inside) : is_inside;
    add_term(self, clamped, axis);
}

/* The window of `sizes` at the start of the operand, without the `dropped` axes. */
static cpu_view_t first_window(arena_t *arena, cpu_view_t operand, const int64_t *sizes, uint64_t dropped) {
    for (int i = operand.rank; i-- > 0;)
        operand =
            dropped >> i & 1 ? cpu_view_pick(arena, operand, i, 0) : cpu_view_slice(arena, operand, i, 0, sizes[i], 1);
    return operand;
}

static cpu_view_t scalar_offset(cpu_graph_t *graph, cpu_view_t operand, const cpu_view_t *starts,
                                const int64_t *sizes) {
    offsets_t offsets = start_offsets(graph, operand, CPU_NO_VIEW);
    for (int i = 0; i < operand.rank; i++) {
        if (sizes[i] < operand.axes[i].size)
            add_index(&offsets, starts[i], i, sizes[i]);
    }
    return offsets.sum;
}

void cpu_lower_dynamic_slice(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    const int64_t *sizes = op->results[0]->type->dims;
    *out = cpu_gather(self->graph, first_window(self->arena, in[0], sizes, 0),
                      scalar_offset(self->graph, in[0], in + 1, sizes));
}

void cpu_lower_dynamic_update(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    const int64_t *sizes = op->operands[1]->type->dims;
    *out = cpu_whole(self->graph, in[0]);
    out->node = cpu_scatter(self->graph, first_window(self->arena, *out, sizes, 0),
                            scalar_offset(self->graph, *out, in + 2, sizes), in[1], FN_MOVE, in->node->dtype);
}

static uint64_t dropped_axes(const ir_indexing_t *layout) {
    return cpu_axis_set(layout->collapsed_dims) | cpu_axis_set(layout->operand_batching_dims);
}

/* Axes of the updates that count slices too, after those of the indices. */
typedef struct {
    int count;
    int64_t sizes[SHOAL_MAX_RANK];
    int places[SHOAL_MAX_RANK]; /* by axis of the operand: one more than its place here, or 0 */
} extra_axes_t;

static cpu_view_t index_component(arena_t *arena, const ir_indexing_t *layout, cpu_view_t indices, size_t number,
                                  const extra_axes_t *extra) {
    if (layout->index_vector_dim < indices.rank)
        indices = cpu_view_pick(arena, indices, (int)layout->index_vector_dim, (int64_t)number);
    cpu_view_t view = cpu_view_blank(arena, indices, indices.rank + extra->count);
    for (int i = 0; i < view.rank; i++)
        view.axes[i] = i < indices.rank ? indices.axes[i] : (cpu_axis_t){extra->sizes[i - indices.rank], 0};
    return view;
}

static offsets_t find_offsets(cpu_graph_t *graph, const ir_indexing_t *layout, cpu_view_t operand, cpu_view_t indices,
                              const int64_t *slice_sizes, const extra_axes_t *extra) {
    cpu_view_t shape = index_component(graph->arena, layout, indices, 0, extra);
    offsets_t offsets = start_offsets(graph, operand, shape);
    int64_t sizes[CPU_MAX_AXES];
    cpu_view_sizes(shape, sizes);
    for (size_t i = 0; i < layout->index_map.count; i++) {
        int64_t axis = layout->index_map.items[i], length = operand.axes[axis].size;
        cpu_view_t index = widen_index(graph, index_component(graph->arena, layout, indices, i, extra), length);
        if (extra->places[axis]) {
            shoal_dtype_t dtype = index.node->dtype;
            cpu_view_t within = cpu_iota(graph, offsets.sum.node->dtype, shape.rank, sizes,
                                         shape.rank - extra->count + extra->places[axis] - 1);
            index = cpu_binary(graph, FN_MIN, index, cpu_integer(graph, dtype, length));
            index = cpu_binary(graph, FN_ADD, index, cpu_convert(graph, within, dtype));
        }
        add_index(&offsets, index, axis, slice_sizes[axis]);
    }
    for (size_t i = 0; i < layout->index_batching_dims.count; i++) {
        int axis = (int)layout->index_batching_dims.items[i];
        add_term(&offsets,
                 cpu_iota(graph, offsets.sum.node->dtype, shape.rank, sizes, axis - (axis > layout->index_vector_dim)),
                 layout->operand_batching_dims.items[i]);
    }
    return offsets;
}

/* The axes of the result or the updates: those that count slices, then the `extra` ones, then the window's others. */
static void slice_order(const ir_indexing_t *layout, int rank, uint64_t extra, int64_t *out_order) {
    uint64_t window = cpu_axis_set(layout->window_dims), sets[] = {~window, extra, window & ~extra};
    for (size_t set = 0; set < COUNT_OF(sets); set++) {
        for (int i = 0; i < rank; i++) {
            if (sets[set] >> i & 1)
                *out_order++ = i;
        }
    }
}

void cpu_lower_gather(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    ir_indexing_t layout = ir_indexing(op);
    int64_t sizes[CPU_MAX_AXES], order[CPU_MAX_AXES];
    for (int i = 0; i < in[0].rank; i++)
        sizes[i] = MAX(ir_slice_sizes(op).items[i], 1);
    cpu_view_t slices = cpu_gather(self->graph, first_window(self->arena, in[0], sizes, dropped_axes(&layout)),
                                   find_offsets(self->graph, &layout, in[0], in[1], sizes, &(extra_axes_t){0}).sum);
    slice_order(&layout, slices.rank, 0, order);
    *out = cpu_view_unpermute(self->arena, slices, order);
}

static bool is_constant_within(cpu_view_t indices, int64_t limit) {
    const cpu_node_t *node = indices.node;
    for (int64_t i = 0; node->kind == NODE_CONSTANT && i < node->count; i++) {
        if ((uint64_t)element_get_int(node->dtype, node->data, i) > (uint64_t)limit)
            return false;
    }
    return node->kind == NODE_CONSTANT;
}

/* Without `whole_windows`, the part inside of a window that hangs over an edge is updated. So an axis along which it
 * might hang over is taken out of the window, and each of its elements gets an offset. */
static cpu_node_t *scatter_into(cpu_graph_t *graph, const ir_indexing_t *layout, bool whole_windows, cpu_view_t base,
                                cpu_view_t indices, cpu_view_t updates, cpu_fn_t fn, shoal_dtype_t dtype) {
    int64_t sizes[CPU_MAX_AXES], order[CPU_MAX_AXES];
    uint64_t dropped = dropped_axes(layout), extra_updates = 0;
    extra_axes_t extra = {0};
    for (int i = 0, next = 0; i < base.rank; i++) {
        int64_t window_axis = dropped >> i & 1 ? -1 : layout->window_dims.items[next++];
        sizes[i] = window_axis < 0 ? 1 : updates.axes[window_axis].size;
        if (whole_windows || sizes[i] == 1 || !(cpu_axis_set(layout->index_map) >> i & 1) ||
            is_constant_within(indices, base.axes[i].size - sizes[i]))
            continue;
        extra.sizes[extra.count++] = sizes[i];
        extra.places[i] = extra.count;
        extra_updates |= 1ULL << window_axis;
        dropped |= 1ULL << i;
        sizes[i] = 1;
    }
    offsets_t offsets = find_offsets(graph, layout, base, indices, sizes, &extra);
    if (offsets.is_inside.node)
        offsets.sum =
            cpu_select(graph, offsets.is_inside, offsets.sum, cpu_integer(graph, offsets.sum.node->dtype, -1));
    slice_order(layout, updates.rank, extra_updates, order);
    return cpu_scatter(graph, first_window(graph->arena, base, sizes, dropped), offsets.sum,
                       cpu_view_permute(graph->arena, updates, order), fn, dtype);
}

void cpu_lower_scatter(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    cpu_graph_t *graph = self->graph;
    cpu_fn_t fn = cpu_body_fold(op->regions[0]);
    shoal_dtype_t dtype = op->results[0]->type->dtype;
    if (fn == FN_COUNT || dtype != in[0].node->dtype || (fn != FN_MOVE && cpu_lane_of(dtype) == LANE_COUNT))
        return;
    ir_indexing_t layout = ir_indexing(op);
    cpu_view_t base = cpu_whole(graph, fn == FN_MOVE ? in[0] : cpu_widen(graph, in[0]));
    int64_t windows = cpu_view_count(in[1]) / (int64_t)MAX(layout.index_map.count, 1);
    bool whole_windows = ir_dict_int(op->attrs, IR_WHOLE_WINDOWS_ATTR, false);
    base.node = scatter_into(graph, &layout, whole_windows, base, in[1],
                             fn == FN_MOVE ? in[2] : cpu_widen(graph, in[2]), fn, cpu_scatter_dtype(dtype, windows));
    *out = cpu_convert(graph, base, dtype);
}
