/* A sharding as it was written, in any of its notations, before a grid is chosen.
 *
 * Its devices are numbered in the order of its mesh. A digit of that number, (number / stride) % size, is a mesh axis
 * or a part of one, and has a role. */
#pragma once

#include "coordinator/rewrite/spmd/grid.h"

/* A role is a dimension, or one of these. */
enum { SPEC_UNUSED = -1, SPEC_REPLICATED = -2, SPEC_UNREDUCED = -3, SPEC_MANUAL = -4 };

typedef struct {
    int role;
    int64_t stride, size;
} spec_digit_t;

/* Strides, rising, each of which divides the next. */
typedef struct {
    int count;
    int64_t at[GRID_MAX_AXES + 1];
} spec_cuts_t;

typedef enum { SPEC_NONE, SPEC_TILED, SPEC_MAXIMAL } spec_kind_t;

typedef struct {
    spec_kind_t kind;
    int64_t core;           /* if maximal */
    int rank;               /* -1: suits any */
    int64_t device_count;   /* 0: suits any, and all the devices have `role_of_all` */
    int role_of_all;        /* not a dimension */
    const int64_t *devices; /* the core of each device; NULL where that is its number */
    spec_cuts_t cuts;       /* where the mesh's axes and the digits begin and end */
    bool on_mesh;           /* it names a mesh, so the cuts are all of that mesh's */
    int digit_count;
    spec_digit_t digits[GRID_MAX_AXES]; /* within a role, major first */
    uint32_t open;                      /* a bit for each dimension that may take more axes */
    uint8_t priorities[SHOAL_MAX_RANK];
    int64_t group; /* 1 + the id of `shard_as` or `shard_like`, or 0 */
} spec_t;

/* A tiling as XLA gives it: `devices` is a row-major array of shape `sizes`, with a role for each dimension. */
typedef struct {
    int count;
    int64_t sizes[SHOAL_MAX_RANK + 4];
    int roles[SHOAL_MAX_RANK + 4];
    int64_t *devices; /* in the arena, and may be reordered */
    int64_t device_count;
} spec_tiling_t;

static inline spec_t spec_uniform(int role) {
    return (spec_t){.kind = SPEC_TILED, .rank = -1, .role_of_all = role};
}

/* False, with nothing changed, if the cut does not fit among the others. */
bool spec_add_cut(spec_cuts_t *cuts, int64_t stride);
SHOAL_MUST_USE shoal_status_t spec_add_digit(spec_t *self, int role, int64_t stride, int64_t size);
SHOAL_MUST_USE shoal_status_t spec_from_tiling(spec_tiling_t *tiling, spec_t *out_spec);
SHOAL_MUST_USE shoal_status_t spec_from_layout(const shoal_layout_t *layout, int rank, arena_t *arena,
                                               spec_t *out_spec);

/* An `mhlo.sharding`: text, or a serialized OpSharding. Of a tuple, the leaf `index`. */
SHOAL_MUST_USE shoal_status_t spec_from_hlo(const char *text, size_t size, size_t index, arena_t *arena,
                                            spec_t *out_spec);
/* An "sdy.sharding". */
SHOAL_MUST_USE shoal_status_t spec_from_shardy(const ir_module_t *module, const ir_attr_t *sharding, spec_t *out_spec);
/* The axes that an "sdy.manual_axes" names, on the mesh of `sharding`, with the role SPEC_MANUAL. */
SHOAL_MUST_USE shoal_status_t spec_from_manual_axes(const ir_module_t *module, const ir_attr_t *sharding,
                                                    const ir_attr_t *manual_axes, spec_t *out_spec);
/* Leaf `index` of an "sdy.sharding_per_value", or an "sdy.sharding" itself; else NULL. */
const ir_attr_t *spec_shardy_leaf(const ir_attr_t *attr, size_t index);
/* The job file's form, or an `mhlo.sharding`. Axes are those of `mesh` if it is not NULL, else of the module's. */
SHOAL_MUST_USE shoal_status_t spec_from_job(const ir_module_t *module, const char *text, const char *mesh,
                                            int64_t cores, arena_t *arena, spec_t *out_spec);
/* The core of the job file's "core 2", or -1. */
int64_t spec_job_core(const char *text);
/* From the `sdy.sharding` or `mhlo.sharding` among `attrs`. */
SHOAL_MUST_USE shoal_status_t spec_from_attrs(const ir_module_t *module, ir_dict_t attrs, size_t index, arena_t *arena,
                                              spec_t *out_spec);

/* Refuses a spec that does not suit the cores, or a value of this rank (-1: any). */
SHOAL_MUST_USE shoal_status_t spec_check(const spec_t *self, int64_t cores, int rank);

/* A spec on a grid. */
typedef struct {
    sharding_t sharding;
    axis_set_t replicated, manual;
    /* NULL, or for each position the core that the spec gives its tile to, where that is not the grid's. */
    const int64_t *core_at;
} spec_placed_t;

/* The grid that has these cuts, and this order of cores (which may be NULL). */
grid_t spec_grid(const spec_cuts_t *cuts, int64_t cores, const int64_t *core_at);
/* The grid's axes at which none of the spec's cuts lies. The first axis is always among them. */
axis_set_t spec_tied_axes(const spec_t *self, const grid_t *grid);
/* For a tiled spec that spec_check accepts. */
spec_placed_t spec_place(const spec_t *self, const grid_t *grid, int rank, arena_t *arena);
