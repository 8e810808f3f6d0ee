#include "worker/device/cpu/lower/view.h"

#include "common/base/hash.h"

cpu_view_t cpu_view_blank(arena_t *arena, cpu_view_t from, int rank) {
    cpu_view_t view = {from.node, from.offset, rank, ARENA_ARRAY(arena, cpu_axis_t, rank)};
    for (int i = 0; i < rank; i++)
        view.axes[i].size = 1;
    return view;
}

cpu_view_t cpu_view_dense(arena_t *arena, cpu_node_t *node, int rank, const int64_t *sizes) {
    cpu_view_t view = cpu_view_blank(arena, (cpu_view_t){.node = node}, rank);
    uint64_t stride = 1; /* may wrap beside an axis of size 0 */
    for (int i = rank; i-- > 0; stride *= sizes[i])
        view.axes[i] = (cpu_axis_t){sizes[i], node->count ? (int64_t)stride : 0};
    return view;
}

static cpu_view_t cpu_view_clone(arena_t *arena, cpu_view_t view) {
    view.axes = arena_copy(arena, view.axes, view.rank * sizeof *view.axes);
    return view;
}

cpu_view_t cpu_view_permute(arena_t *arena, cpu_view_t view, const int64_t *order) {
    cpu_view_t result = cpu_view_blank(arena, view, view.rank);
    for (int i = 0; i < view.rank; i++)
        result.axes[i] = view.axes[order[i]];
    return result;
}

cpu_view_t cpu_view_unpermute(arena_t *arena, cpu_view_t view, const int64_t *order) {
    cpu_view_t result = cpu_view_blank(arena, view, view.rank);
    for (int i = 0; i < view.rank; i++)
        result.axes[order[i]] = view.axes[i];
    return result;
}

cpu_view_t cpu_view_slice(arena_t *arena, cpu_view_t view, int axis, int64_t start, int64_t size, int64_t spacing) {
    view = cpu_view_clone(arena, view);
    view.offset += start * view.axes[axis].stride;
    view.axes[axis] = (cpu_axis_t){size, view.axes[axis].stride * (size > 1 ? spacing : 1)};
    return view;
}

cpu_view_t cpu_view_pick(arena_t *arena, cpu_view_t view, int axis, int64_t index) {
    view = cpu_view_slice(arena, view, axis, index, 1, 1);
    memmove(view.axes + axis, view.axes + axis + 1, (--view.rank - axis) * sizeof *view.axes);
    return view;
}

cpu_view_t cpu_view_repeat(arena_t *arena, cpu_view_t view, cpu_view_t like) {
    if (view.rank > 0 || like.rank == 0)
        return view;
    view = cpu_view_blank(arena, view, like.rank);
    for (int i = 0; i < like.rank; i++)
        view.axes[i].size = like.axes[i].size;
    return view;
}

cpu_view_t cpu_view_merge(arena_t *arena, cpu_view_t view) {
    cpu_axis_t axes[CPU_MAX_AXES];
    int rank = 0;
    for (int i = 0; i < view.rank; i++) {
        cpu_axis_t axis = view.axes[i];
        if (axis.size == 1)
            continue;
        if (rank > 0 && axes[rank - 1].stride == axis.size * axis.stride)
            axis.size *= axes[--rank].size;
        axes[rank++] = axis;
    }
    return rank == view.rank ? view : cpu_view_clone(arena, (cpu_view_t){view.node, view.offset, rank, axes});
}

cpu_view_t cpu_view_reshape(arena_t *arena, cpu_view_t view, int rank, const int64_t *sizes) {
    cpu_view_t merged = cpu_view_merge(arena, view), result = cpu_view_blank(arena, view, rank);
    cpu_axis_t left = {1, 0};
    for (int i = rank, next = merged.rank; i-- > 0;) {
        if (sizes[i] == 1)
            continue;
        if (left.size == 1)
            left = merged.axes[--next];
        if (left.size % sizes[i] != 0)
            return CPU_NO_VIEW;
        result.axes[i] = (cpu_axis_t){sizes[i], left.stride};
        left = (cpu_axis_t){left.size / sizes[i], left.stride * sizes[i]};
    }
    return result;
}

int64_t cpu_view_count(cpu_view_t view) {
    uint64_t count = 1;
    for (int i = 0; i < view.rank; i++)
        count *= view.axes[i].size;
    return (int64_t)count;
}

int64_t cpu_view_period(cpu_view_t view) {
    return cpu_view_count(view) / (view.rank && view.axes[0].stride == 0 ? view.axes[0].size : 1);
}

void cpu_view_sizes(cpu_view_t view, int64_t *out_sizes) {
    for (int i = 0; i < view.rank; i++)
        out_sizes[i] = view.axes[i].size;
}

bool cpu_view_is_whole(cpu_view_t view) {
    if (view.node->count == 0)
        return true;
    int64_t stride = 1;
    for (int i = view.rank; i-- > 0; stride *= view.axes[i].size) {
        if (view.axes[i].size != 1 && view.axes[i].stride != stride)
            return false;
    }
    return view.offset == 0 && stride == view.node->count;
}

int64_t cpu_view_row_width(cpu_view_t view) {
    if (view.rank != 2 || view.axes[1].stride != 0 || view.axes[1].size > CPU_MAX_ROW)
        return 0;
    return cpu_view_is_whole((cpu_view_t){view.node, view.offset, 1, view.axes}) ? view.axes[1].size : 0;
}

void cpu_view_memory_order(cpu_view_t view, int64_t *out_order) {
    int places[CPU_MAX_AXES], count = 0;
    for (int i = 0; i < view.rank; i++) {
        out_order[i] = i;
        if (view.axes[i].size == 1 || view.axes[i].stride == 0)
            continue;
        int at = count;
        places[count++] = i;
        for (; at > 0 && llabs(view.axes[out_order[places[at - 1]]].stride) < llabs(view.axes[i].stride); at--)
            out_order[places[at]] = out_order[places[at - 1]];
        out_order[places[at]] = i;
    }
}

bool cpu_view_equal(cpu_view_t a, cpu_view_t b) {
    return a.node == b.node && a.offset == b.offset && a.rank == b.rank &&
           (a.rank == 0 || memcmp(a.axes, b.axes, a.rank * sizeof *a.axes) == 0);
}

uint64_t cpu_view_hash(cpu_view_t view) {
    uint64_t hash = hash_mix(hash_mix(view.node->id + 1) + view.offset);
    for (int i = 0; i < view.rank; i++)
        hash = hash_mix(hash_mix(hash + view.axes[i].size) + view.axes[i].stride);
    return hash;
}
