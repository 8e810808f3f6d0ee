/* Resharding. Each collective makes one small change to a sharding; here, of a matrix, with x an axis of the grid:
 *
 *   slice            [_, _]          -> [x, _]     sends nothing
 *   all_gather       [x, _]          -> [_, _]
 *   all_to_all       [x, _]          -> [_, x]
 *   reduce_scatter   [_, _] + sum x  -> [x, _]
 *   all_reduce       [_, _] + sum x  -> [_, _]
 *
 * Gathering everything and slicing again always works, but it sends the most and needs the whole value on each core. So
 * the walk is greedy. It takes every move that puts an axis straight into its place, slices first since they shrink
 * what later moves carry, and gathers only when it is stuck. If axes would be gathered only to be sliced again, it also
 * tries to get just the number of tiles right and then permute them, and keeps the route that sends less.
 *
 * A dimension that does not divide evenly is padded, and then a coarse tile need not be a run of finer ones. A move is
 * taken only where it is (see `nests`). */
#include "coordinator/rewrite/spmd/route.h"

#include <assert.h>

typedef struct {
    const grid_t *grid;
    const ir_type_t *type;
    const sharding_t *goal;
    sharding_t now;
    reshard_route_t route;
} route_walk_t;

double route_collective_bytes(ir_op_kind_t kind, double bytes, int64_t members) {
    assert(members > 0);
    double others = (double)(members - 1);
    switch (kind) {
    case OP_ALL_GATHER: return bytes * others;
    case OP_ALL_REDUCE: return 2 * bytes * others / (double)members;
    case OP_ALL_TO_ALL:
    case OP_REDUCE_SCATTER: return bytes * others / (double)members;
    default: return bytes;
    }
}

void route_apply(const reshard_route_t *self, int index, sharding_t *sharding) {
    assert(index < self->count);
    const move_t *move = &self->moves[index];
    if (move->kind == MOVE_PERMUTE)
        *sharding = self->permuted;
    if (move->kind == MOVE_ALL_GATHER || move->kind == MOVE_ALL_TO_ALL || move->kind == MOVE_EMBED) {
        axes_t axes = sharding->dims[move->from];
        sharding->dims[move->from] = axes_head(axes, axes_length(axes) - axes_length(move->axes));
    }
    if (move->kind == MOVE_SLICE || move->kind == MOVE_ALL_TO_ALL || move->kind == MOVE_REDUCE_SCATTER)
        sharding->dims[move->to] = axes_join(sharding->dims[move->to], move->axes);
    if (move->kind == MOVE_REDUCE_SCATTER || move->kind == MOVE_ALL_REDUCE)
        sharding->partial &= ~axes_set(move->axes);
    if (move->kind == MOVE_UNREDUCE || move->kind == MOVE_EMBED)
        sharding->partial |= axes_set(move->axes);
}

static void take(route_walk_t *walk, move_t move) {
    static const ir_op_kind_t collectives[] = {
        [MOVE_ALL_GATHER] = OP_ALL_GATHER,         [MOVE_ALL_TO_ALL] = OP_ALL_TO_ALL,
        [MOVE_REDUCE_SCATTER] = OP_REDUCE_SCATTER, [MOVE_ALL_REDUCE] = OP_ALL_REDUCE,
        [MOVE_PERMUTE] = OP_COLLECTIVE_PERMUTE,
    };
    reshard_route_t *route = &walk->route;
    if (move.kind != MOVE_SLICE && move.kind != MOVE_UNREDUCE && move.kind != MOVE_EMBED) {
        double bytes = sharding_shard_bytes(&walk->now, walk->grid, walk->type);
        route->bytes += route_collective_bytes(collectives[move.kind], bytes, grid_size(walk->grid, move.axes));
    }
    assert(route->count < (int)COUNT_OF(route->moves));
    route->moves[route->count] = move;
    route_apply(route, route->count++, &walk->now);
}

/* Whether each tile of dimension d under `coarse` is a run of its tiles under `fine`, which starts with `coarse`. */
static bool nests(const route_walk_t *walk, int d, axes_t coarse, axes_t fine) {
    int64_t size = walk->type->dims[d], parts = grid_size(walk->grid, axes_tail(fine, axes_length(coarse)));
    return !coarse || grid_tile(walk->grid, size, coarse) == grid_tile(walk->grid, size, fine) * parts;
}

/* The axes of dimension d that can stay where they are. */
static axes_t kept(const route_walk_t *walk, int d) {
    axes_t now = walk->now.dims[d], goal = walk->goal->dims[d], axes = axes_common(now, goal);
    while (!nests(walk, d, axes, now) || !nests(walk, d, axes, goal))
        axes = axes_head(axes, axes_length(axes) - 1);
    return axes;
}

/* The axes that dimension d lacks, if it has none to lose first. */
static axes_t lacking(const route_walk_t *walk, int d) {
    axes_t now = walk->now.dims[d], goal = walk->goal->dims[d];
    return now != goal && kept(walk, d) == now ? axes_tail(goal, axes_length(now)) : 0;
}

static bool can_join(const route_walk_t *walk, int d, axes_t axes) {
    axes_t joined = axes_join(walk->now.dims[d], axes);
    return axes && nests(walk, d, walk->now.dims[d], joined) && nests(walk, d, joined, walk->goal->dims[d]);
}

/* Gives some dimension the next axes that it lacks, out of `available`. */
static bool try_join(route_walk_t *walk, move_kind_t kind, axis_set_t available) {
    for (int d = 0; d < walk->now.rank; d++) {
        axes_t axes = axes_within(lacking(walk, d), available);
        if (can_join(walk, d, axes)) {
            take(walk, (move_t){.kind = kind, .to = d, .axes = axes});
            return true;
        }
    }
    return false;
}

/* Scatters sums over a dimension that has other axes to lose first, since the moves after it then carry less. */
static bool try_early_scatter(route_walk_t *walk, axis_set_t summed) {
    for (int d = 0; d < walk->now.rank; d++) {
        axes_t axes = axes_of_set(axes_set(walk->goal->dims[d]) & summed);
        if (axes && walk->type->dims[d] % grid_size(walk->grid, axes_join(walk->now.dims[d], axes)) == 0) {
            take(walk, (move_t){.kind = MOVE_REDUCE_SCATTER, .to = d, .axes = axes});
            return true;
        }
    }
    return false;
}

static bool try_reduce(route_walk_t *walk) {
    axis_set_t summed = walk->now.partial & ~walk->goal->partial;
    if (summed && !try_join(walk, MOVE_REDUCE_SCATTER, summed) && !try_early_scatter(walk, summed))
        take(walk, (move_t){.kind = MOVE_ALL_REDUCE, .axes = axes_of_set(summed)});
    return summed;
}

static bool try_all_to_all(route_walk_t *walk) {
    for (int to = 0; to < walk->now.rank; to++) {
        axes_t wanted = lacking(walk, to);
        for (int from = 0; wanted && from < walk->now.rank; from++) {
            axes_t now = walk->now.dims[from];
            for (int stay = axes_length(kept(walk, from)); stay < axes_length(now); stay++) {
                axes_t axes = axes_tail(now, stay);
                if (axes_start_with(wanted, axes) && can_join(walk, to, axes) &&
                    nests(walk, from, axes_head(now, stay), now)) {
                    take(walk, (move_t){MOVE_ALL_TO_ALL, from, to, axes});
                    return true;
                }
            }
        }
    }
    return false;
}

/* Takes the moves that put axes straight into their places. */
static void advance(route_walk_t *walk) {
    while (try_join(walk, MOVE_SLICE, ~sharding_used(&walk->now)) || try_reduce(walk) || try_all_to_all(walk))
        continue;
}

/* Axes that the goal leaves unreduced need no gather. Narrows the move to its last run of axes that agree in that. */
static move_t spare_unreduced(const route_walk_t *walk, move_t gather) {
    axes_t now = walk->now.dims[gather.from], run = gather.axes;
    axis_set_t unreduced = walk->goal->partial;
    while ((axes_set(run) & unreduced) && (axes_set(run) & ~unreduced))
        run = axes_tail(run, 1);
    if (!nests(walk, gather.from, axes_head(now, axes_length(now) - axes_length(run)), now))
        return gather;
    return (move_t){.kind = axes_set(run) & unreduced ? MOVE_EMBED : MOVE_ALL_GATHER, .from = gather.from, .axes = run};
}

/* Gathers a dimension's misplaced axes: first those that the goal needs elsewhere, since slicing can then go on. */
static bool try_gather(route_walk_t *walk) {
    move_t best = {.kind = MOVE_ALL_GATHER};
    axis_set_t needed = axes_set(sharding_axes(walk->goal));
    for (int d = 0; d < walk->now.rank; d++) {
        axes_t axes = axes_tail(walk->now.dims[d], axes_length(kept(walk, d)));
        if (axes && (!best.axes || (axes_set(axes) & needed))) {
            best.from = d;
            best.axes = axes;
        }
    }
    if (best.axes)
        take(walk, spare_unreduced(walk, best));
    return best.axes;
}

static void finish(route_walk_t *walk) {
    while (try_gather(walk))
        advance(walk);
    axis_set_t unreduced = walk->goal->partial & ~walk->now.partial;
    if (unreduced)
        take(walk, (move_t){.kind = MOVE_UNREDUCE, .axes = axes_of_set(unreduced)});
    assert(sharding_equal(&walk->now, walk->goal));
}

/* The factor by which the tiles of `a` outnumber those of `b`, once what they share is cancelled. */
static int64_t excess(const route_walk_t *walk, axes_t a, axes_t b) {
    int64_t count = grid_size(walk->grid, a);
    return count / grid_gcd(count, grid_size(walk->grid, b));
}

static void slice_to_count(route_walk_t *walk, int d) {
    axes_t goal = sharding_axes(walk->goal), axes = 0;
    int64_t missing =
        grid_gcd(excess(walk, walk->goal->dims[d], walk->now.dims[d]), excess(walk, goal, sharding_axes(&walk->now)));
    AXES_EACH (axis, goal)
        if (!(sharding_used(&walk->now) >> axis & 1) && missing % walk->grid->sizes[axis] == 0) {
            missing /= walk->grid->sizes[axis];
            axes = axes_append(axes, axis);
        }
    if (axes)
        take(walk, (move_t){.kind = MOVE_SLICE, .to = d, .axes = axes});
}

static void trade_to_count(route_walk_t *walk, int from, int to) {
    int64_t traded = grid_gcd(excess(walk, walk->now.dims[from], walk->goal->dims[from]),
                              excess(walk, walk->goal->dims[to], walk->now.dims[to]));
    axes_t axes = walk->now.dims[from];
    while (traded % grid_size(walk->grid, axes))
        axes = axes_tail(axes, 1);
    if (axes)
        take(walk, (move_t){MOVE_ALL_TO_ALL, from, to, axes});
}

/* Permutes to the goal with its spare tiles at the end of each dimension, ready to be gathered. */
static bool try_permute(route_walk_t *walk) {
    sharding_t *permuted = &walk->route.permuted;
    *permuted = *walk->goal;
    permuted->partial = walk->now.partial;
    for (int d = 0; d < walk->now.rank; d++) {
        if (excess(walk, walk->goal->dims[d], walk->now.dims[d]) > 1)
            return false;
        AXES_EACH (axis, axes_join(walk->now.dims[d],
                                   axes_of_set(axes_set(sharding_axes(&walk->now)) & ~axes_set(walk->now.dims[d]))))
            if (!(sharding_used(permuted) >> axis & 1) &&
                excess(walk, walk->now.dims[d], permuted->dims[d]) % walk->grid->sizes[axis] == 0)
                permuted->dims[d] = axes_append(permuted->dims[d], axis);
    }
    if (!sharding_equal(permuted, &walk->now))
        take(walk, (move_t){.kind = MOVE_PERMUTE});
    return true;
}

/* Gets each dimension's count of tiles right with whatever axes are at hand, then sends the tiles to their cores. No
 * shard on the way is larger than the first or the last. */
static bool try_by_counts(route_walk_t *walk) {
    int rank = walk->now.rank;
    for (int d = 0; d < rank; d++) {
        int64_t size = walk->type->dims[d], now = grid_size(walk->grid, walk->now.dims[d]);
        int64_t goal = grid_size(walk->grid, walk->goal->dims[d]);
        if (now != goal && (size % now || size % goal))
            return false;
    }
    for (int d = 0; d < rank; d++)
        slice_to_count(walk, d);
    for (int from = 0; from < rank; from++)
        for (int to = 0; to < rank; to++)
            if (from != to)
                trade_to_count(walk, from, to);
    return try_permute(walk);
}

void route_find(const grid_t *grid, const ir_type_t *type, const sharding_t *from, const sharding_t *to,
                reshard_route_t *out_route) {
    assert(from->rank == type->rank && to->rank == type->rank);
    route_walk_t direct = {.grid = grid, .type = type, .goal = to, .now = *from};
    advance(&direct);
    bool gathers_suffice = true;
    for (int d = 0; d < to->rank; d++)
        gathers_suffice &= axes_start_with(direct.now.dims[d], to->dims[d]);
    if (!gathers_suffice) {
        route_walk_t counted = direct;
        if (try_by_counts(&counted)) {
            finish(&counted);
            finish(&direct);
            *out_route = counted.route.bytes < direct.route.bytes ? counted.route : direct.route;
            return;
        }
    }
    finish(&direct);
    *out_route = direct.route;
}
