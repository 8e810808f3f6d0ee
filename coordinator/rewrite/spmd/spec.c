/* Tilings and layouts as digits, and digits on a grid. */
#include "coordinator/rewrite/spmd/spec.h"

#include <inttypes.h>

#include "common/base/bounds.h"

bool spec_add_cut(spec_cuts_t *cuts, int64_t stride) {
    int at = 0;
    while (at < cuts->count && cuts->at[at] < stride)
        at++;
    if (at < cuts->count && cuts->at[at] == stride)
        return true;
    if ((at && stride % cuts->at[at - 1]) || (at < cuts->count && cuts->at[at] % stride) ||
        stride > MAX_LOGICAL_DEVICES)
        return false;
    memmove(cuts->at + at + 1, cuts->at + at, (cuts->count++ - at) * sizeof *cuts->at);
    cuts->at[at] = stride;
    return true;
}

shoal_status_t spec_add_digit(spec_t *self, int role, int64_t stride, int64_t size) {
    if (size == 1)
        return NULL;
    bool fits = spec_add_cut(&self->cuts, stride) && spec_add_cut(&self->cuts, stride * size);
    for (const spec_digit_t *other = self->digits; other < self->digits + self->digit_count; other++)
        fits &= other->stride >= stride * size || stride >= other->stride * other->size;
    if (!fits)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the sharding uses an axis of its mesh twice");
    self->digits[self->digit_count++] = (spec_digit_t){role, stride, size};
    return NULL;
}

static shoal_status_t check_devices(const spec_tiling_t *tiling) {
    int64_t count = 1;
    for (int d = 0; d < tiling->count; d++)
        if (tiling->sizes[d] < 1 || tiling->sizes[d] > MAX_LOGICAL_DEVICES ||
            (count *= tiling->sizes[d]) > MAX_LOGICAL_DEVICES)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "a sharding needs from 1 to %d tiles", MAX_LOGICAL_DEVICES);
    if (count != tiling->device_count)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the sharding has %" PRId64 " tiles but lists %" PRId64 " cores",
                             count, tiling->device_count);
    return NULL;
}

/* Adds the digits of one dimension, if stepping along it changes the core as an odometer would. */
static bool find_digits(const spec_tiling_t *tiling, int d, int64_t spacing, spec_t *spec) {
    spec_digit_t found[GRID_MAX_AXES];
    int count = 0;
    for (int64_t left = tiling->sizes[d]; left > 1;) {
        int64_t stride = tiling->devices[spacing], run = 1;
        if (stride < 1 || stride >= tiling->device_count)
            return false;
        while (run < left && tiling->devices[run * spacing] == run * stride)
            run++;
        if (run == 1 || left % run || tiling->device_count % (stride * run))
            return false;
        found[count++] = (spec_digit_t){tiling->roles[d], stride, run};
        left /= run;
        spacing *= run;
    }
    while (count-- > 0) {
        shoal_status_t status = spec_add_digit(spec, found[count].role, found[count].stride, found[count].size);
        shoal_status_free(status);
        if (status)
            return false;
    }
    return true;
}

/* Whether the cores are a transposed count, whose digits are then in `spec`. */
static bool factor_tiling(const spec_tiling_t *tiling, spec_t *spec) {
    int64_t spacing = tiling->device_count;
    for (int d = 0; d < tiling->count; d++)
        if (!find_digits(tiling, d, spacing /= tiling->sizes[d], spec))
            return false;
    for (int digit = spec->digit_count; digit-- > 0; spacing *= spec->digits[digit].size)
        for (int64_t i = spacing; i < spacing * spec->digits[digit].size; i++)
            if (tiling->devices[i] != tiling->devices[i - spacing] + spec->digits[digit].stride)
                return false;
    return tiling->devices[0] == 0;
}

static int compare_ints(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

shoal_status_t spec_from_tiling(spec_tiling_t *tiling, spec_t *out_spec) {
    TRY(check_devices(tiling));
    spec_t blank = {.kind = SPEC_TILED, .device_count = tiling->device_count};
    for (int d = 0; d < tiling->count; d++)
        blank.rank += tiling->roles[d] >= 0;
    *out_spec = blank;
    if (factor_tiling(tiling, out_spec))
        return NULL;
    if (tiling->count && tiling->roles[tiling->count - 1] == SPEC_UNUSED) { /* the order among copies means nothing */
        int64_t copies = tiling->sizes[tiling->count - 1];
        for (int64_t first = 0; first < tiling->device_count; first += copies)
            qsort(tiling->devices + first, copies, sizeof *tiling->devices, compare_ints);
        *out_spec = blank;
        if (factor_tiling(tiling, out_spec))
            return NULL;
    }
    *out_spec = blank;
    out_spec->devices = tiling->devices;
    int64_t stride = tiling->device_count;
    for (int d = 0; d < tiling->count; d++)
        TRY(spec_add_digit(out_spec, tiling->roles[d], stride /= tiling->sizes[d], tiling->sizes[d]));
    return NULL;
}

shoal_status_t spec_from_layout(const shoal_layout_t *layout, int rank, arena_t *arena, spec_t *out_spec) {
    int64_t cores = (int64_t)layout->position_count, tiles = 1;
    spec_tiling_t tiling = {.count = rank + 1, .devices = ARENA_ARRAY(arena, int64_t, cores), .device_count = cores};
    for (int d = 0; d < rank; d++) {
        if (layout->tiles[d] < 1 || layout->tiles[d] > cores || cores % (tiles *= layout->tiles[d]))
            return status_errorf(SHOAL_INVALID_ARGUMENT, "the layout's tiles do not divide its %" PRId64 " cores",
                                 cores);
        tiling.sizes[d] = layout->tiles[d];
        tiling.roles[d] = d;
    }
    int64_t copies = tiling.sizes[rank] = cores / tiles, *seen = ARENA_ARRAY(arena, int64_t, tiles);
    tiling.roles[rank] = SPEC_UNUSED;
    for (int64_t core = 0; core < cores; core++) {
        int64_t tile = layout->tile_at[core];
        if (tile < 0 || tile >= tiles || seen[tile] == copies)
            return status_errorf(SHOAL_INVALID_ARGUMENT,
                                 "core %" PRId64 " of the layout: each core needs a tile, and each tile as many cores",
                                 core);
        tiling.devices[tile * copies + seen[tile]++] = core;
    }
    return spec_from_tiling(&tiling, out_spec);
}

shoal_status_t spec_from_attrs(const ir_module_t *module, ir_dict_t attrs, size_t index, arena_t *arena,
                               spec_t *out_spec) {
    const ir_attr_t *shardy = spec_shardy_leaf(ir_dict_get(attrs, "sdy.sharding"), index);
    const ir_attr_t *hlo = ir_dict_get(attrs, "mhlo.sharding");
    if (shardy)
        return spec_from_shardy(module, shardy, out_spec);
    if (hlo && hlo->kind == IR_ATTR_STRING)
        return spec_from_hlo(hlo->text, hlo->count, index, arena, out_spec);
    *out_spec = (spec_t){0};
    return NULL;
}

static shoal_status_t check_core(int64_t core, int64_t cores) {
    if (core >= 0 && core < cores)
        return NULL;
    return status_errorf(SHOAL_INVALID_ARGUMENT, "the sharding names core %" PRId64 ", but a replica has %" PRId64,
                         core, cores);
}

shoal_status_t spec_check(const spec_t *self, int64_t cores, int rank) {
    if (self->kind != SPEC_TILED)
        return self->kind == SPEC_MAXIMAL ? check_core(self->core, cores) : NULL;
    if (rank >= 0 && self->rank >= 0 && self->rank != rank)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the sharding has %d dimensions, but the value has %d", self->rank,
                             rank);
    if (self->device_count > 1 && self->device_count != cores)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT,
                                         "the sharding is over %" PRId64 " cores, but a replica has %" PRId64,
                                         self->device_count, cores),
                           "${use-cores=%" PRId64 "}, or change the mesh", self->device_count);
    bool seen[MAX_LOGICAL_DEVICES];
    memset(seen, 0, cores);
    for (int64_t i = 0; self->devices && i < self->device_count; i++) {
        TRY(check_core(self->devices[i], cores));
        if (seen[self->devices[i]])
            return status_errorf(SHOAL_INVALID_ARGUMENT, "the sharding lists core %" PRId64 " twice", self->devices[i]);
        seen[self->devices[i]] = true;
    }
    return NULL;
}

grid_t spec_grid(const spec_cuts_t *cuts, int64_t cores, const int64_t *core_at) {
    grid_t grid = {.cores = cores, .core_at = core_at};
    int64_t stride = cores;
    for (int cut = cuts->count; stride > 1; cut--) {
        int64_t end = cut ? cuts->at[cut - 1] : 1;
        for (int64_t prime = 2; stride > end; prime++)
            while (stride / end % prime == 0) {
                grid.sizes[grid.count] = prime;
                grid.strides[grid.count++] = stride /= prime;
            }
    }
    return grid;
}

axis_set_t spec_tied_axes(const spec_t *self, const grid_t *grid) {
    axis_set_t tied = grid_all(grid);
    for (int axis = 1; axis < grid->count; axis++)
        for (int cut = 0; cut < self->cuts.count; cut++)
            if (self->cuts.at[cut] == grid->strides[axis - 1])
                tied &= ~(1U << axis);
    return tied;
}

/* The grid's axes in the order in which they spell the spec's device numbers. It is the grid's own order if the grid
 * has the spec's cuts. A mesh axis gets the same axes in every sharding on that mesh. */
static axes_t spelling(const spec_t *self, const grid_t *grid) {
    axes_t order = 0;
    int64_t stride = grid->cores;
    for (int cut = self->cuts.count; stride > 1; cut--) {
        int64_t end = cut ? self->cuts.at[cut - 1] : 1;
        for (int axis = 0; axis < grid->count; axis++)
            if (!(axes_set(order) >> axis & 1) && stride / end % grid->sizes[axis] == 0) {
                order = axes_append(order, axis);
                stride /= grid->sizes[axis];
            }
    }
    return order;
}

static void give_role(spec_placed_t *placed, int role, axes_t axes) {
    if (role >= 0)
        placed->sharding.dims[role] = axes_join(placed->sharding.dims[role], axes);
    else if (role == SPEC_UNREDUCED)
        placed->sharding.partial |= axes_set(axes);
    else if (role == SPEC_REPLICATED)
        placed->replicated |= axes_set(axes);
    else if (role == SPEC_MANUAL)
        placed->manual |= axes_set(axes);
}

static const int64_t *cores_if_other(const spec_t *self, const grid_t *grid, axes_t order, arena_t *arena) {
    if (order == axes_of_set(grid_all(grid)) && self->devices == grid->core_at)
        return NULL;
    int64_t *core_at = ARENA_ARRAY(arena, int64_t, grid->cores);
    bool same = true;
    for (int64_t position = 0; position < grid->cores; position++) {
        int64_t number = grid_index(grid, order, position);
        core_at[position] = self->devices ? self->devices[number] : number;
        same &= core_at[position] == grid_core(grid, position);
    }
    return same ? NULL : core_at;
}

spec_placed_t spec_place(const spec_t *self, const grid_t *grid, int rank, arena_t *arena) {
    spec_placed_t placed = {.sharding.rank = rank};
    if (self->device_count <= 1) {
        give_role(&placed, self->device_count ? SPEC_UNUSED : self->role_of_all, axes_of_set(grid_all(grid)));
        return placed;
    }
    axes_t order = spelling(self, grid);
    for (const spec_digit_t *digit = self->digits; digit < self->digits + self->digit_count; digit++) {
        int64_t stride = grid->cores;
        AXES_EACH (axis, order) {
            stride /= grid->sizes[axis];
            if (stride >= digit->stride && stride < digit->stride * digit->size)
                give_role(&placed, digit->role, axes_append(0, axis));
        }
    }
    placed.core_at = cores_if_other(self, grid, order, arena);
    return placed;
}
