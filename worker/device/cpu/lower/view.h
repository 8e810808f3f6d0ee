/* Arithmetic on strided views. New axes come from the arena. */
#pragma once

#include "worker/device/cpu/lower/graph.h"

/* Row-major. */
cpu_view_t cpu_view_dense(arena_t *arena, cpu_node_t *node, int rank, const int64_t *sizes);
/* With axes of size 1 and stride 0, to be filled in. */
cpu_view_t cpu_view_blank(arena_t *arena, cpu_view_t from, int rank);
/* Axis i of the result is axis order[i] of the view; `unpermute` undoes that. */
cpu_view_t cpu_view_permute(arena_t *arena, cpu_view_t view, const int64_t *order);
cpu_view_t cpu_view_unpermute(arena_t *arena, cpu_view_t view, const int64_t *order);
/* Takes `size` elements along one axis, `spacing` apart. */
cpu_view_t cpu_view_slice(arena_t *arena, cpu_view_t view, int axis, int64_t start, int64_t size, int64_t spacing);
/* The slice at `index`, without that axis. */
cpu_view_t cpu_view_pick(arena_t *arena, cpu_view_t view, int axis, int64_t index);
/* A rank-0 view, repeated to the shape of `like`. Any other view is returned as it is. */
cpu_view_t cpu_view_repeat(arena_t *arena, cpu_view_t view, cpu_view_t like);
/* The same elements in the same order, on as few axes as possible. */
cpu_view_t cpu_view_merge(arena_t *arena, cpu_view_t view);
/* No view if strides cannot express the new shape. */
cpu_view_t cpu_view_reshape(arena_t *arena, cpu_view_t view, int rank, const int64_t *sizes);

int64_t cpu_view_count(cpu_view_t view);
/* For a merged view: the number of elements after which it repeats itself. */
int64_t cpu_view_period(cpu_view_t view);
void cpu_view_sizes(cpu_view_t view, int64_t *out_sizes);
/* Whether it is all of its node, in order. */
bool cpu_view_is_whole(cpu_view_t view);
/* For a merged view that repeats each element of its whole node in a row: the length of the row. Else 0. */
int64_t cpu_view_row_width(cpu_view_t view);
/* The axes from the largest stride to the smallest. Those of size 1 or stride 0 keep their places. */
void cpu_view_memory_order(cpu_view_t view, int64_t *out_order);
bool cpu_view_equal(cpu_view_t a, cpu_view_t b);
uint64_t cpu_view_hash(cpu_view_t view);

/* At run time. */
static inline char *cpu_view_data(cpu_view_t view) {
    return view.node->data + view.offset * (int64_t)view.node->element_size;
}
