/* Ops that move elements by a pattern known when compiling. Most only make a view. */
#include "common/stablehlo/ir/op_attrs.h"
#include "worker/device/cpu/kernels/copy.h"
#include "worker/device/cpu/lower/lower.h"

#define ALWAYS_PADDED (1 << 24) /* elements */

static cpu_view_t broadcast(arena_t *arena, cpu_view_t view, const ir_type_t *type, ir_ints_t places) {
    cpu_view_t result = cpu_view_blank(arena, view, type->rank);
    for (int i = 0; i < type->rank; i++)
        result.axes[i].size = type->dims[i];
    for (int i = 0; i < view.rank; i++)
        result.axes[places.items[i]].stride = view.axes[i].size > 1 ? view.axes[i].stride : 0;
    return result;
}

void cpu_lower_view(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    const ir_type_t *type = op->results[0]->type;
    *out = *in;
    if (op->kind == OP_BROADCAST_IN_DIM)
        *out = broadcast(self->arena, *in, type, ir_broadcast_dimensions(op));
    if (op->kind == OP_RESHAPE)
        *out = cpu_reshape(self->graph, *in, type->rank, type->dims);
    if (op->kind == OP_TRANSPOSE)
        *out = cpu_view_permute(self->arena, *in, ir_permutation(op).items);
    for (int i = 0; i < type->rank && op->kind == OP_SLICE; i++)
        *out = cpu_view_slice(self->arena, *out, i, ir_slice(op).starts.items[i], type->dims[i],
                              ir_slice(op).strides.items[i]);
    for (int i = 0; i < type->rank && op->kind == OP_REVERSE; i++) {
        if (cpu_axis_set(ir_dimensions(op)) >> i & 1)
            *out = cpu_view_slice(self->arena, *out, i, type->dims[i] - 1, type->dims[i], -1);
    }
}

static cpu_view_t new_output(cpu_graph_t *graph, shoal_dtype_t dtype, int rank, const int64_t *sizes) {
    int64_t count = 1;
    for (int i = 0; i < rank; i++)
        count *= sizes[i];
    return cpu_view_dense(graph->arena, cpu_node_new(graph, NODE_OUTPUT, dtype, count), rank, sizes);
}

/* The slabs around `inside`, two for each axis. */
static size_t fill_borders(arena_t *arena, cpu_view_t all, cpu_view_t fill, const int64_t *starts, cpu_view_t inside,
                           cpu_patch_t *out_patches) {
    size_t count = 0;
    for (int i = 0; i < all.rank; i++) {
        int64_t end = starts[i] + inside.axes[i].size;
        cpu_view_t sides[] = {cpu_view_slice(arena, all, i, 0, starts[i], 1),
                              cpu_view_slice(arena, all, i, end, all.axes[i].size - end, 1)};
        for (int side = 0; side < 2; side++)
            out_patches[count++] = (cpu_patch_t){cpu_view_repeat(arena, fill, sides[side]), sides[side]};
        all = cpu_view_slice(arena, all, i, starts[i], inside.axes[i].size, 1);
    }
    return count;
}

/* As stablehlo.pad; `interior` may be NULL. */
static cpu_view_t cpu_pad(cpu_graph_t *graph, cpu_view_t view, cpu_view_t fill, const int64_t *low, const int64_t *high,
                          const int64_t *interior) {
    int64_t sizes[CPU_MAX_AXES], starts[CPU_MAX_AXES], spacings[CPU_MAX_AXES];
    bool adds = false, has_gaps = false;
    for (int i = 0; i < view.rank; i++) {
        int64_t size = view.axes[i].size, spacing = spacings[i] = interior && size > 1 ? interior[i] + 1 : 1;
        sizes[i] = low[i] + (size ? (size - 1) * spacing + 1 : 0) + high[i];
        int64_t first = cpu_divide_up(MAX(-low[i], 0), spacing), end = size - cpu_divide_up(MAX(-high[i], 0), spacing);
        starts[i] = low[i] + first * spacing;
        view = cpu_view_slice(graph->arena, view, i, first < end ? first : 0, MAX(end - first, 0), 1);
        adds |= sizes[i] != view.axes[i].size;
        has_gaps |= spacing > 1;
    }
    if (!adds)
        return view;
    cpu_view_t all = new_output(graph, view.node->dtype, view.rank, sizes), inside = all;
    cpu_view_t filled = cpu_view_repeat(graph->arena, fill, all);
    if (cpu_view_count(view) == 0)
        return filled;
    for (int i = 0; i < view.rank; i++)
        inside = cpu_view_slice(graph->arena, inside, i, starts[i], view.axes[i].size, spacings[i]);
    /* A convolution and the gradient of its kernel pad the same input. */
    cpu_view_t place = inside;
    place.node = fill.node;
    cpu_view_t parts[] = {cpu_view_merge(graph->arena, view), place, cpu_view_merge(graph->arena, filled)};
    cpu_node_t *earlier = cpu_node_share(graph, all.node, parts);
    if (earlier != all.node)
        return (cpu_view_t){earlier, 0, all.rank, all.axes};
    cpu_patch_t patches[2 * CPU_MAX_AXES + 1] = {{filled, all}};
    size_t count = has_gaps ? 1 : fill_borders(graph->arena, all, fill, starts, inside, patches);
    patches[count++] = (cpu_patch_t){view, inside};
    cpu_copy_thunk(graph, all.node, patches, count);
    return all;
}

cpu_view_t cpu_pad_input(cpu_graph_t *graph, const ir_op_t *op, cpu_view_t view, cpu_view_t fill, const int64_t *low,
                         const int64_t *high, const int64_t *interior) {
    double padded = 1, needed = (double)(cpu_view_count(view) + ir_type_elements(op->results[0]->type));
    for (int i = 0; i < view.rank; i++)
        padded *= (double)MAX(low[i], 0) + (double)MAX(high[i], 0) +
                  (double)(view.axes[i].size - 1) * ((double)interior[i] + 1) + 1;
    return padded > 64 * needed + ALWAYS_PADDED ? CPU_NO_VIEW : cpu_pad(graph, view, fill, low, high, interior);
}

void cpu_lower_pad(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    ir_pad_t pad = ir_pad(op);
    *out = cpu_pad(self->graph, in[0], in[1], pad.low.items, pad.high.items, pad.interior.items);
}

void cpu_lower_concatenate(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    const ir_type_t *type = op->results[0]->type;
    int axis = (int)ir_dict_int(op->attrs, "dimension", 0);
    cpu_patch_t *patches = NEW_ARRAY(cpu_patch_t, op->operand_count);
    *out = new_output(self->graph, type->dtype, type->rank, type->dims);
    int64_t start = 0;
    for (size_t i = 0; i < op->operand_count; start += in[i++].axes[axis].size)
        patches[i] = (cpu_patch_t){in[i], cpu_view_slice(self->arena, *out, axis, start, in[i].axes[axis].size, 1)};
    cpu_copy_thunk(self->graph, out->node, patches, op->operand_count);
    free(patches);
}
