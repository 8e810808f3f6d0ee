/* Builders of what a partitioned program adds: a core's own offsets, masks, collectives, halos and reshardings.
 * What they build grows with the number of cores only if the grid lists its cores in an order of its own, or if they
 * are given a table that follows no rule. */
#pragma once

#include "common/stablehlo/ir/build.h"
#include "coordinator/rewrite/spmd/route.h"
#include "coordinator/rewrite/spmd/rule.h"

/* In a table with an entry for each index along some axes: no entry. */
#define EMIT_ANY INT64_MIN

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
/* This core's entry. */
ir_value_t *emit_look_up(emitter_t *self, axes_t axes, const int64_t *table);
/* Whether this core is the first along `axes`. */
ir_value_t *emit_is_first(emitter_t *self, axes_t axes);
ir_value_t *emit_is_core(emitter_t *self, int64_t core);
/* The program's indices, of any integer type, as i64. Those too large for it saturate. */
ir_value_t *emit_widen(emitter_t *self, ir_value_t *indices);
/* To between 0 and `most`. */
ir_value_t *emit_clamp(emitter_t *self, ir_value_t *x, ir_value_t *most);
/* The conjunction; `so_far` may be NULL. */
ir_value_t *emit_both(emitter_t *self, ir_value_t *so_far, ir_value_t *next);

/* A scalar in every element of `like`'s shape. */
ir_value_t *emit_spread(emitter_t *self, ir_value_t *scalar, const ir_type_t *like);
/* `x` where the scalar `condition` holds, else the scalar `fill`. */
ir_value_t *emit_keep_if(emitter_t *self, ir_value_t *condition, ir_value_t *x, ir_value_t *fill);
/* For each element of `like`, whether 0 <= offset + its index in dimension d < limit. */
ir_value_t *emit_inside(emitter_t *self, const ir_type_t *like, int d, ir_value_t *offset, ir_value_t *limit);
/* `x` where that holds, else the scalar `fill`. */
ir_value_t *emit_mask(emitter_t *self, ir_value_t *x, int d, ir_value_t *offset, int64_t limit, ir_value_t *fill);
/* `length` elements of dimension d, from a constant or from `start`. The first has zeros for any outside `x`. */
ir_value_t *emit_range(emitter_t *self, ir_value_t *x, int d, int64_t start, int64_t length);
ir_value_t *emit_range_at(emitter_t *self, ir_value_t *x, int d, ir_value_t *start, int64_t length);
/* Writes `block` into `x` where `mask` holds (NULL: everywhere). A start of NULL is 0. The binary op `combiner` joins
 * the old elements and the new, unless it is OP_RETURN. */
ir_value_t *emit_write(emitter_t *self, ir_value_t *x, ir_value_t *block, ir_value_t *const *starts, ir_value_t *mask,
                       ir_op_kind_t combiner);

/* Collectives among the cores that differ only along `axes`. */
ir_value_t *emit_all_reduce(emitter_t *self, ir_op_kind_t combiner, ir_value_t *x, axes_t axes);
ir_value_t *emit_all_gather(emitter_t *self, ir_value_t *x, int d, axes_t axes);
/* From the core with index `root` along `axes`. */
ir_value_t *emit_broadcast(emitter_t *self, ir_value_t *x, axes_t axes, int64_t root);
/* Index i along `axes` receives from index sources[i]; zeros where there is no entry. */
ir_value_t *emit_permute(emitter_t *self, ir_value_t *x, axes_t axes, const int64_t *sources);
/* Between the grid's core at each position and `core_at`'s, in the direction given. */
ir_value_t *emit_reorder(emitter_t *self, ir_value_t *x, const int64_t *core_at, bool to_grid);
/* One move of a route, for a shard of a value of type `whole` that is sharded as `before`. */
ir_value_t *emit_move(emitter_t *self, ir_value_t *x, const ir_type_t *whole, const sharding_t *before,
                      const reshard_route_t *route, int index);
