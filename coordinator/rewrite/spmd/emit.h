/* Builders of what a partitioned program adds: a core's own offsets, masks, collectives, halos and reshardings.
 * Nothing that they build grows with the number of cores, unless the grid lists its cores in an order of its own. */
#pragma once

#include "common/ir/build.h"
#include "coordinator/rewrite/spmd/route.h"
#include "coordinator/rewrite/spmd/rule.h"

typedef struct {
    ir_builder_t builder;
    ir_region_t *top;    /* main's body, which starts by computing a core's indices, once */
    ir_op_t *last_index; /* the last op of those */
    const grid_t *grid;
    int64_t replicas, last_channel;
    map_t indices; /* by list of axes */
} emitter_t;

/* Offsets and indices are i64 scalars. */
ir_value_t *emit_number(emitter_t *self, int64_t number);
/* This core's index along `axes`, times `scale`, plus `base`. */
ir_value_t *emit_offset(emitter_t *self, axes_t axes, int64_t scale, int64_t base);
/* Whether this core is the first along `axes`. */
ir_value_t *emit_is_first(emitter_t *self, axes_t axes);
ir_value_t *emit_is_core(emitter_t *self, int64_t core);
/* The program's indices, of any integer type, as i64. Those too large for it saturate. */
ir_value_t *emit_widen(emitter_t *self, ir_value_t *indices);

/* A scalar in every element of `like`'s shape. */
ir_value_t *emit_spread(emitter_t *self, ir_value_t *scalar, const ir_type_t *like);
/* `x` where the scalar `condition` holds, else the scalar `fill`. */
ir_value_t *emit_keep_if(emitter_t *self, ir_value_t *condition, ir_value_t *x, ir_value_t *fill);
/* `x` where 0 <= offset + its index in dimension d < limit, else the scalar `fill`. */
ir_value_t *emit_mask(emitter_t *self, ir_value_t *x, int d, ir_value_t *offset, int64_t limit, ir_value_t *fill);
/* `length` elements of dimension d, from a constant or from `start`. */
ir_value_t *emit_range(emitter_t *self, ir_value_t *x, int d, int64_t start, int64_t length);
ir_value_t *emit_range_at(emitter_t *self, ir_value_t *x, int d, ir_value_t *start, int64_t length);

/* Collectives among the cores that differ only along `axes`. */
ir_value_t *emit_all_reduce(emitter_t *self, ir_op_kind_t combiner, ir_value_t *x, axes_t axes);
ir_value_t *emit_all_gather(emitter_t *self, ir_value_t *x, int d, axes_t axes);
/* From the first along `axes`, or from `core` to all if that is not negative. */
ir_value_t *emit_broadcast(emitter_t *self, ir_value_t *x, axes_t axes, int64_t core);
/* From the core `distance` further along `axes`; zeros where there is none. */
ir_value_t *emit_from_neighbour(emitter_t *self, ir_value_t *x, axes_t axes, int64_t distance);
/* Between the grid's core at each position and `core_at`'s, in the direction given. */
ir_value_t *emit_reorder(emitter_t *self, ir_value_t *x, const int64_t *core_at, bool to_grid);
/* One move of a route, for a shard of a value of type `whole` that is sharded as `before`. */
ir_value_t *emit_move(emitter_t *self, ir_value_t *x, const ir_type_t *whole, const sharding_t *before,
                      const route_t *route, int index);

/* ---- halo.c: the part of an operand that a core's steps of a windowed factor read ---- */

/* What a core receives, in tiles of the operand; negative if its windows lie too far from its own tile. */
double halo_tiles_moved(const grid_t *grid, const factor_t *factor, axes_t axes);
/* Dimension d of the result is dilated and padded, with the scalar `fill`; for NULL, no step reads outside `x`. */
ir_value_t *halo_exchange(emitter_t *emitter, ir_value_t *x, int d, const factor_t *factor, axes_t axes,
                          ir_value_t *fill);
