#include "coordinator/rewrite/spmd/grid.h"

#include "common/base/bounds.h"

_Static_assert(MAX_LOGICAL_DEVICES <= 1 << GRID_MAX_AXES, "a grid must have room for every prime factor");

axes_t grid_dividing(const grid_t *grid, axes_t axes, int64_t size) {
    while (size % grid_size(grid, axes))
        axes = axes_head(axes, axes_length(axes) - 1);
    return axes;
}

axes_t grid_dividing_in_runs(const grid_t *grid, axes_t axes, int64_t size, axis_set_t tied) {
    axes_t whole = 0, taken = 0;
    int64_t next = -1; /* the axis that must follow, if a run is unfinished */
    AXES_EACH (axis, grid_dividing(grid, axes, size)) {
        if (next >= 0 ? axis != next : axis && tied >> axis & 1)
            break;
        taken = axes_append(taken, (int)axis);
        next = axis + 1 < grid->count && tied >> (axis + 1) & 1 ? axis + 1 : -1;
        whole = next < 0 ? taken : whole;
    }
    return whole;
}

int64_t grid_index(const grid_t *grid, axes_t axes, int64_t position) {
    int64_t index = 0;
    AXES_EACH (axis, axes)
        index = index * grid->sizes[axis] + position / grid->strides[axis] % grid->sizes[axis];
    return index;
}

int64_t grid_gcd(int64_t a, int64_t b) {
    return b ? grid_gcd(b, a % b) : a;
}

axes_t sharding_axes(const sharding_t *self) {
    axes_t axes = 0;
    for (int d = 0; d < self->rank; d++)
        axes = axes_join(axes, self->dims[d]);
    return axes;
}

axis_set_t sharding_used(const sharding_t *self) {
    return axes_set(sharding_axes(self)) | self->partial;
}

bool sharding_equal(const sharding_t *a, const sharding_t *b) {
    return a->rank == b->rank && a->partial == b->partial && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

const ir_type_t *sharding_shard_type(const sharding_t *self, const grid_t *grid, ir_module_t *module,
                                     const ir_type_t *whole) {
    if (whole->kind != IR_TYPE_TENSOR)
        return ir_type_intern(module, whole);
    int64_t dims[SHOAL_MAX_RANK] = {0};
    for (int d = 0; d < whole->rank; d++)
        dims[d] = grid_tile(grid, whole->dims[d], self->dims[d]);
    return ir_type_tensor(module, whole->dtype, whole->rank, dims);
}

double sharding_shard_bytes(const sharding_t *self, const grid_t *grid, const ir_type_t *whole) {
    double bytes = (double)shoal_dtype_size(whole->dtype);
    for (int d = 0; d < whole->rank; d++)
        bytes *= (double)grid_tile(grid, whole->dims[d], self->dims[d]);
    return bytes;
}

int64_t *sharding_tiles_at(const sharding_t *self, const grid_t *grid, arena_t *arena) {
    int64_t *tile_at = ARENA_ARRAY(arena, int64_t, grid->cores);
    axes_t axes = sharding_axes(self);
    for (int64_t position = 0; position < grid->cores; position++)
        tile_at[grid_core(grid, position)] = grid_index(grid, axes, position);
    return tile_at;
}
