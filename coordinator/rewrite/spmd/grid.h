/* The cores of a replica as a grid whose axes have prime sizes, and shardings over it.
 *
 * Every mesh axis and sub-axis of a program is a run of these axes, so meshes of different shapes mix freely, and two
 * axes are either the same or independent. */
#pragma once

#include "common/stablehlo/ir/ir.h"

#define GRID_MAX_AXES 12 /* the prime factors of a count up to MAX_LOGICAL_DEVICES */

/* A list of axes, major first: four bits each, from the lowest, holding the axis + 1. */
typedef uint64_t axes_t;
/* A bit for each axis. */
typedef uint32_t axis_set_t;

/* Positions number the grid in row-major order. */
typedef struct {
    int count;
    int64_t sizes[GRID_MAX_AXES], strides[GRID_MAX_AXES];
    int64_t cores;
    const int64_t *core_at; /* by position; NULL where each position is its own core */
} grid_t;

/* Dimension d is cut over dims[d], into tiles as in shoal_layout_t. What a tile's padding holds is unspecified. */
typedef struct {
    int rank;
    axis_set_t partial; /* the value is the sum of the shards along these axes */
    axes_t dims[SHOAL_MAX_RANK];
} sharding_t;

static inline int axes_length(axes_t axes) {
    return axes ? (67 - __builtin_clzll(axes)) / 4 : 0;
}
static inline int axes_first(axes_t axes) {
    return (int)(axes & 15) - 1;
}
static inline axes_t axes_join(axes_t major, axes_t minor) {
    return major | minor << 4 * axes_length(major);
}
static inline axes_t axes_append(axes_t axes, int axis) {
    return axes_join(axes, (axes_t)axis + 1);
}
static inline axes_t axes_head(axes_t axes, int length) {
    return axes & (((axes_t)1 << 4 * length) - 1);
}
/* What follows the first `length`. */
static inline axes_t axes_tail(axes_t axes, int length) {
    return axes >> 4 * length;
}
static inline bool axes_start_with(axes_t axes, axes_t prefix) {
    return axes_head(axes, axes_length(prefix)) == prefix;
}
static inline axes_t axes_common(axes_t a, axes_t b) {
    return a == b ? a : axes_head(a, __builtin_ctzll(a ^ b) / 4);
}

/* Declares `axis` for each of the list in turn. */
#define AXES_EACH(axis, axes) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    for (int64_t rest_##axis = (int64_t)(axes), axis; ((axis) = (rest_##axis & 15) - 1) >= 0; rest_##axis >>= 4)

static inline axis_set_t axes_set(axes_t axes) {
    axis_set_t set = 0;
    AXES_EACH (axis, axes)
        set |= 1U << axis;
    return set;
}
/* In the grid's order. */
static inline axes_t axes_of_set(axis_set_t set) {
    axes_t axes = 0;
    for (; set; set &= set - 1)
        axes = axes_append(axes, __builtin_ctz(set));
    return axes;
}
/* The longest prefix that stays within `allowed`. */
static inline axes_t axes_within(axes_t axes, axis_set_t allowed) {
    int length = 0;
    AXES_EACH (axis, axes) {
        if (!(allowed >> axis & 1))
            break;
        length++;
    }
    return axes_head(axes, length);
}

static inline int64_t grid_size(const grid_t *grid, axes_t axes) {
    int64_t size = 1;
    AXES_EACH (axis, axes)
        size *= grid->sizes[axis];
    return size;
}
static inline axis_set_t grid_all(const grid_t *grid) {
    return (1U << grid->count) - 1;
}
static inline int64_t grid_core(const grid_t *grid, int64_t position) {
    return grid->core_at ? grid->core_at[position] : position;
}
/* Rounds up, whatever the sign of `a`; `b` is positive. */
static inline int64_t grid_ceil_divide(int64_t a, int64_t b) {
    return a / b + (a % b > 0);
}
/* The length of a tile. */
static inline int64_t grid_tile(const grid_t *grid, int64_t size, axes_t axes) {
    return grid_ceil_divide(size, grid_size(grid, axes));
}

/* The longest prefix that cuts `size` evenly. */
axes_t grid_dividing(const grid_t *grid, axes_t axes, int64_t size);
/* The longest prefix that does so with whole runs, where each of the `tied` axes runs on from the one before it. */
axes_t grid_dividing_in_runs(const grid_t *grid, axes_t axes, int64_t size, axis_set_t tied);
/* The row-major index of a position along `axes`. */
int64_t grid_index(const grid_t *grid, axes_t axes, int64_t position);
int64_t grid_gcd(int64_t a, int64_t b);

/* The axes of all dimensions, in order: a position's index along them is its tile. */
axes_t sharding_axes(const sharding_t *self);
/* Those, and the partial ones. */
axis_set_t sharding_used(const sharding_t *self);
bool sharding_equal(const sharding_t *a, const sharding_t *b);
const ir_type_t *sharding_shard_type(const sharding_t *self, const grid_t *grid, ir_module_t *module,
                                     const ir_type_t *whole);
double sharding_shard_bytes(const sharding_t *self, const grid_t *grid, const ir_type_t *whole);
/* The tile at each core. */
int64_t *sharding_tiles_at(const sharding_t *self, const grid_t *grid, arena_t *arena);
