#include "worker/device/cpu/lower/graph.h"

#include "common/base/hash.h"
#include "common/tensor/element.h"
#include "worker/device/cpu/kernels/copy.h"
#include "worker/device/cpu/lower/view.h"

/* From this size on, a transposed input is worth a blocked copy before the loop that reads it. */
#define TRANSPOSE_FROM 1024
#define SHORT_ROW 64

void cpu_graph_free(cpu_graph_t *self) {
    VEC_FREE(&self->nodes);
    map_free(&self->known);
}

cpu_node_t *cpu_node_new(cpu_graph_t *self, cpu_node_kind_t kind, shoal_dtype_t dtype, int64_t count) {
    cpu_node_t *node = ARENA_NEW(self->arena, cpu_node_t);
    *node = (cpu_node_t){kind, dtype, count, self->nodes.count, .element_size = shoal_dtype_size(dtype)};
    node->origin = self->origin;
    VEC_PUSH(&self->nodes, node);
    return node;
}

cpu_node_t *cpu_node_constant(cpu_graph_t *self, shoal_dtype_t dtype, int64_t count, blob_t *blob) {
    cpu_node_t *node = cpu_node_new(self, NODE_CONSTANT, dtype, count);
    node->blob = blob;
    node->data = blob->data;
    VEC_PUSH(&self->unit->constants, blob);
    return node;
}

static void free_data(blob_t *blob) {
    free(blob->data);
}

cpu_view_t cpu_scalar(cpu_graph_t *self, shoal_dtype_t dtype, const void *element) {
    size_t size = shoal_dtype_size(dtype);
    uint64_t key = hash_mix(hash_checksum(element, size).low + dtype);
    cpu_node_t *node = map_get(&self->known, key);
    if (!node || node->kind != NODE_CONSTANT || node->dtype != dtype || memcmp(node->data, element, size) != 0) {
        node = cpu_node_constant(self, dtype, 1, blob_wrap(mem_copy(element, size), size, free_data, NULL));
        map_put(&self->known, key, node);
    }
    return (cpu_view_t){.node = node};
}

cpu_view_t cpu_integer(cpu_graph_t *self, shoal_dtype_t dtype, int64_t value) {
    uint64_t bits = 0;
    element_set_int(dtype, &bits, 0, value);
    return cpu_scalar(self, dtype, &bits);
}

cpu_view_t cpu_real(cpu_graph_t *self, shoal_dtype_t dtype, double value) {
    uint64_t bits = 0;
    element_set_double(dtype, &bits, 0, value);
    return cpu_scalar(self, dtype, &bits);
}

static uint64_t node_key(const cpu_node_t *node) {
    uint64_t key = hash_mix(node->kind | node->dtype << 8 | node->fn << 16 | node->lane << 24);
    key = hash_mix(hash_mix(key + node->count) + node->inner);
    for (int i = 0; i < node->input_count; i++)
        key = hash_mix(key + cpu_view_hash(node->inputs[i]));
    return key;
}

static cpu_node_t *find_equal(cpu_graph_t *self, const cpu_node_t *wanted) {
    cpu_node_t *node = map_get(&self->known, node_key(wanted));
    bool same = node && node->kind == wanted->kind && node->dtype == wanted->dtype && node->fn == wanted->fn &&
                node->lane == wanted->lane && node->count == wanted->count && node->inner == wanted->inner &&
                node->input_count == wanted->input_count;
    for (int i = 0; same && i < node->input_count; i++)
        same = cpu_view_equal(node->inputs[i], wanted->inputs[i]);
    return same ? node : NULL;
}

static cpu_node_t *intern(cpu_graph_t *self, cpu_node_t wanted) {
    cpu_node_t *node = find_equal(self, &wanted);
    if (node)
        return node;
    node = cpu_node_new(self, wanted.kind, wanted.dtype, wanted.count);
    wanted.id = node->id;
    wanted.origin = node->origin;
    wanted.element_size = node->element_size;
    *node = wanted;
    map_put(&self->known, node_key(node), node);
    return node;
}

cpu_node_t *cpu_node_share(cpu_graph_t *self, cpu_node_t *output, const cpu_view_t description[3]) {
    output->input_count = 3;
    memcpy(output->inputs, description, sizeof output->inputs);
    cpu_node_t *earlier = find_equal(self, output);
    if (!earlier)
        map_put(&self->known, node_key(output), output);
    return earlier ? earlier : output;
}

cpu_view_t cpu_iota(cpu_graph_t *self, shoal_dtype_t dtype, int rank, const int64_t *sizes, int axis) {
    cpu_node_t *node = intern(self, (cpu_node_t){NODE_IOTA, dtype, .count = sizes[axis]});
    cpu_view_t view = cpu_view_blank(self->arena, (cpu_view_t){.node = node}, rank);
    for (int i = 0; i < rank; i++)
        view.axes[i] = (cpu_axis_t){sizes[i], i == axis};
    return view;
}

cpu_view_t cpu_whole(cpu_graph_t *self, cpu_view_t view) {
    if (!view.node || cpu_view_is_whole(view))
        return view;
    int64_t sizes[CPU_MAX_AXES];
    cpu_view_sizes(view, sizes);
    cpu_node_t wanted = {NODE_OUTPUT, view.node->dtype, cpu_view_count(view), .input_count = 1,
                         .inputs = {cpu_view_merge(self->arena, view)}};
    cpu_node_t *node = intern(self, wanted);
    cpu_view_t result = cpu_view_dense(self->arena, node, view.rank, sizes);
    if (!node->thunk)
        cpu_copy_thunk(self, node, &(cpu_patch_t){view, result}, 1);
    return result;
}

cpu_view_t cpu_reshape(cpu_graph_t *self, cpu_view_t view, int rank, const int64_t *sizes) {
    cpu_view_t result = cpu_view_reshape(self->arena, view, rank, sizes);
    return result.node ? result : cpu_view_reshape(self->arena, cpu_whole(self, view), rank, sizes);
}

/* The view as a loop reads it. */
static cpu_view_t loop_input(cpu_graph_t *self, cpu_view_t view) {
    view = cpu_view_merge(self->arena, view);
    bool has_unit_stride = false, repeats = false;
    for (int i = 0; i < view.rank; i++) {
        has_unit_stride |= view.axes[i].stride == 1 && view.axes[i].size >= 8;
        repeats |= view.axes[i].stride == 0;
    }
    int64_t count = cpu_view_count(view);
    if (has_unit_stride && !repeats && view.axes[view.rank - 1].stride > 1 && count >= TRANSPOSE_FROM &&
        count <= view.node->count)
        return cpu_view_merge(self->arena, cpu_whole(self, view));
    return view;
}

/* The order in memory of the inputs that repeat nothing, if they agree and are whole in it; else row-major. */
static void common_order(cpu_graph_t *self, int count, const cpu_view_t *inputs, int64_t *out_order) {
    int rank = inputs[0].rank;
    bool found = false, agreed = true;
    for (int i = 0; i < count && agreed; i++) {
        if (cpu_view_count(inputs[i]) > inputs[i].node->count)
            continue;
        if (!found)
            cpu_view_memory_order(inputs[i], out_order);
        found = true;
        agreed =
            !cpu_view_is_whole(inputs[i]) && cpu_view_is_whole(cpu_view_permute(self->arena, inputs[i], out_order));
    }
    for (int i = 0; i < rank && !(found && agreed); i++)
        out_order[i] = i;
}

/* Along an axis where every input repeats, the result repeats too, and is computed once. */
static void drop_repeats(cpu_graph_t *self, int count, cpu_view_t *inputs) {
    for (int axis = 0; axis < inputs[0].rank; axis++) {
        bool repeats = inputs[0].axes[axis].size > 1;
        for (int i = 0; i < count; i++)
            repeats &= inputs[i].axes[axis].stride == 0;
        for (int i = 0; repeats && i < count; i++)
            inputs[i] = cpu_view_slice(self->arena, inputs[i], axis, 0, 1, 1);
    }
}

cpu_view_t cpu_map(cpu_graph_t *self, cpu_fn_t fn, cpu_lane_t lane, shoal_dtype_t dtype, int count,
                   const cpu_view_t *inputs) {
    cpu_node_t wanted = {NODE_MAP, dtype, .fn = fn, .lane = lane, .input_count = count};
    cpu_view_t shape = inputs[0], *views = wanted.inputs;
    for (int i = 0; i < count; i++) {
        if (!inputs[i].node || lane == LANE_COUNT || !self->unit->isa->map[fn][lane])
            return CPU_NO_VIEW;
        shape = inputs[i].rank ? inputs[i] : shape;
    }
    for (int i = 0; i < count; i++)
        views[i] = cpu_view_repeat(self->arena, inputs[i], shape);
    drop_repeats(self, count, views);
    int64_t order[CPU_MAX_AXES], sizes[CPU_MAX_AXES];
    common_order(self, count, views, order);
    for (int i = 0; i < count; i++) {
        views[i] = cpu_view_permute(self->arena, views[i], order);
        cpu_view_sizes(views[i], sizes);
        views[i] = loop_input(self, views[i]);
    }
    wanted.count = cpu_view_count(views[0]);
    cpu_view_t result = cpu_view_dense(self->arena, intern(self, wanted), shape.rank, sizes);
    result = cpu_view_unpermute(self->arena, result, order);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (result.axes[axis].size == 1)
            result.axes[axis] = (cpu_axis_t){shape.axes[axis].size, 0};
    }
    return result;
}

/* Folds each run of neighbouring axes in turn, from the innermost. They stay, with size 1. */
static cpu_view_t fold_runs(cpu_graph_t *self, cpu_fn_t fn, cpu_lane_t lane, cpu_view_t view, const bool *is_folded) {
    int64_t sizes[CPU_MAX_AXES], inner = 1;
    cpu_view_sizes(view, sizes);
    for (int axis = view.rank - 1; axis >= 0;) {
        int64_t folded = 1;
        for (; axis >= 0 && (is_folded[axis] || sizes[axis] == 1); axis--) {
            folded *= sizes[axis];
            sizes[axis] = 1;
        }
        if (folded > 1) {
            cpu_node_t wanted = {
                NODE_FOLD,     cpu_lane_dtype(lane), cpu_view_count(view) / folded,      .fn = fn,
                .lane = lane,  .input_count = 1,     .inputs = {loop_input(self, view)}, .folded = folded,
                .inner = inner};
            view = cpu_view_dense(self->arena, intern(self, wanted), view.rank, sizes);
        }
        if (axis >= 0)
            inner *= sizes[axis--];
    }
    return view;
}

/* Folding short rows is slow, so they wait until the outer axes are folded and few are left. */
static cpu_view_t fold_outer_axes(cpu_graph_t *self, cpu_fn_t fn, cpu_lane_t lane, cpu_view_t view,
                                  const bool *is_folded) {
    bool is_outer[CPU_MAX_AXES] = {0};
    int64_t row = 1;
    int axis = view.rank - 1;
    for (; axis >= 0 && (is_folded[axis] || view.axes[axis].size == 1); axis--)
        row *= view.axes[axis].size;
    for (; axis >= 0; axis--)
        is_outer[axis] = is_folded[axis];
    return row < SHORT_ROW ? fold_runs(self, fn, lane, view, is_outer) : view;
}

cpu_view_t cpu_fold(cpu_graph_t *self, cpu_fn_t fn, cpu_view_t input, uint64_t axes) {
    cpu_lane_t lane = input.node ? cpu_lane_of(input.node->dtype) : LANE_COUNT;
    if (lane == LANE_COUNT || !self->unit->isa->fold_rows[fn][lane])
        return CPU_NO_VIEW;
    int64_t order[CPU_MAX_AXES];
    bool is_folded[CPU_MAX_AXES];
    common_order(self, 1, &input, order);
    for (int i = 0; i < input.rank; i++)
        is_folded[i] = axes >> order[i] & 1;
    cpu_view_t view = fold_outer_axes(self, fn, lane, cpu_view_permute(self->arena, input, order), is_folded);
    view = fold_runs(self, fn, lane, view, is_folded);
    view = cpu_view_unpermute(self->arena, view, order);
    for (int axis = input.rank; axis-- > 0;) {
        if (axes >> axis & 1)
            view = cpu_view_pick(self->arena, view, axis, 0);
    }
    if (view.node->dtype == cpu_lane_dtype(lane))
        return view;
    return cpu_map(self, FN_MOVE, LANE_U32, cpu_lane_dtype(lane), 1, &view);
}
