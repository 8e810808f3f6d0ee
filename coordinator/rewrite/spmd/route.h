/* The cheapest known way from one sharding of a value to another. */
#pragma once

#include "coordinator/rewrite/spmd/grid.h"

typedef enum {
    MOVE_SLICE,          /* `axes` join the end of dimension `to` */
    MOVE_ALL_GATHER,     /* `axes` leave the end of dimension `from` */
    MOVE_ALL_TO_ALL,     /* both */
    MOVE_REDUCE_SCATTER, /* partial `axes` join the end of dimension `to` */
    MOVE_ALL_REDUCE,     /* partial `axes` are summed */
    MOVE_UNREDUCE,       /* `axes` become partial: all shards but the first are zeroed */
    MOVE_EMBED,          /* `axes` leave dimension `from` and become partial: each tile is put among zeros */
    MOVE_PERMUTE,        /* the same tiles go to other cores, as in the route's `permuted` */
} move_kind_t;

typedef struct {
    move_kind_t kind;
    int from, to;
    axes_t axes;
} move_t;

typedef struct {
    int count;
    move_t moves[4 * GRID_MAX_AXES + 4]; /* an axis is summed, moved, gathered and sliced at most once */
    sharding_t permuted;
    double bytes; /* that one core sends */
} reshard_route_t;

void route_find(const grid_t *grid, const ir_type_t *type, const sharding_t *from, const sharding_t *to,
                reshard_route_t *out_route);
/* Changes `sharding` as the route's move `index` does. */
void route_apply(const reshard_route_t *self, int index, sharding_t *sharding);
/* What one core sends in a collective among `members`, for an operand of `bytes`. */
double route_collective_bytes(ir_op_kind_t kind, double bytes, int64_t members);
