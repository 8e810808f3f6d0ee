/* Brings each block to the cores that need it, one dimension after another, and writes it there.
 *
 * Along a dimension, a core writes a window of its tile that is as long as the block, or as the tile if that is
 * shorter. So a small block costs little in a large tile. A mask leaves out what is in the window but not in the block.
 */
#include "coordinator/rewrite/spmd/movement.h"

#include <assert.h>
#include <math.h>

#include "common/stablehlo/lower/passes.h"
#include "coordinator/rewrite/spmd/canonical.h"

/* A collective's members and lengths are fixed. So where the running program gives a block's place, the places that it
 * may give are divided among branches, each with the exchange that suits them all. */
#define MAX_BRANCHES 16

/* One block along one dimension. */
typedef struct {
    block_span_t span;
    axes_t axes;
    int64_t tile, extent, window; /* the lengths of the result's tile, of the block with its holes, and of the window */
    int64_t slack, branches, share; /* each branch serves `share` values of the shift */
    int64_t source_tile;            /* 0 if every core has all of the block by the time of the exchange */
    bool is_aligned;                /* each core's tile of the source is its tile of the result */
    bool is_inside;                 /* the window is the block, on every core */
} block_transfer_t;

static block_transfer_t transfer_of(const movement_t *self, const block_t *block, int d) {
    const grid_t *grid = &self->partitioner->graph->grid;
    const block_span_t *span = &block->spans[d];
    const ir_type_t *source = block->source->type;
    int64_t size = self->type->dims[d];
    block_transfer_t transfer = {*span, self->sharding.dims[d], .slack = self->slack[d]};
    transfer.tile = grid_tile(grid, size, transfer.axes);
    transfer.extent = (span->count - 1) * span->spacing + 1;
    transfer.window = MIN(transfer.extent, transfer.tile);
    transfer.is_aligned = !transfer.slack && !span->at && span->count == size &&
                          (!source->rank || (source->dims[d] == size && span->stride == 1));
    transfer.is_inside = !transfer.axes && span->at >= 0 && span->at + transfer.slack + transfer.extent <= size;
    if (block->sharding.dims[d] && !(block->broadcasts >> d & 1))
        transfer.source_tile = grid_tile(grid, source->dims[d], block->sharding.dims[d]);
    int64_t share = MAX(grid_ceil_divide(transfer.slack + 1, MAX_BRANCHES), grid_ceil_divide(transfer.tile, 2));
    transfer.share = transfer.source_tile ? MIN(share, transfer.slack + 1) : transfer.slack + 1;
    transfer.branches = grid_ceil_divide(transfer.slack + 1, transfer.share);
    return transfer;
}

/* Fetches what can fall in a core's tile under any of the branch's shifts. */
static exchange_t exchange_of(const block_transfer_t *self, int64_t branch) {
    int64_t reach = self->tile + self->share - 1, length = MIN(self->extent, reach);
    return (exchange_t){.axes = self->axes,
                        .tile = self->source_tile,
                        .start = self->span.start,
                        .stride = self->span.stride,
                        .count = self->span.count,
                        .spacing = self->span.spacing,
                        .base = -(self->span.at + (branch + 1) * self->share - 1),
                        .advance = self->tile,
                        .play = reach - length,
                        .length = length};
}

static int64_t lowest_index(const block_span_t *span) {
    return MIN(span->start, span->start + (span->count - 1) * span->stride);
}

static int64_t highest_index(const block_span_t *span) {
    return MAX(span->start, span->start + (span->count - 1) * span->stride);
}

/* ---- Choosing the form of each source ---- */

/* In elements for each core. Broadcasts are for a block that few of the cores hold. */
static double broadcast_price(const grid_t *grid, const block_t *block, int d) {
    int64_t cores = grid_size(grid, block->sharding.dims[d]);
    int64_t tile = grid_tile(grid, block->source->type->dims[d], block->sharding.dims[d]);
    int64_t holders = highest_index(&block->spans[d]) / tile - lowest_index(&block->spans[d]) / tile + 1;
    if (holders > MIN(cores / 2, EXCHANGE_MAX_ROUNDS))
        return INFINITY;
    return (double)block->spans[d].count * (double)(cores - 1) / (double)cores;
}

/* Follows the order of fetch_block. */
static double block_price(const movement_t *self, const block_t *block) {
    const grid_t *grid = &self->partitioner->graph->grid;
    const ir_type_t *type = block->source->type;
    double lengths[SHOAL_MAX_RANK], bytes = (double)shoal_dtype_size(type->dtype);
    for (int d = 0; d < type->rank; d++) {
        axes_t axes = block->sharding.dims[d];
        lengths[d] = (double)(axes ? grid_tile(grid, type->dims[d], axes) : block->spans[d].count);
        bytes *= lengths[d];
    }
    double price = forms_price(self->partitioner, block->source, &block->sharding);
    for (int d = 0; d < type->rank; d++)
        if (block->broadcasts >> d & 1) {
            bytes /= lengths[d];
            price += bytes * broadcast_price(grid, block, d);
            bytes *= lengths[d] = (double)block->spans[d].count;
        }
    for (int d = 0; d < type->rank; d++) {
        block_transfer_t transfer = transfer_of(self, block, d);
        bytes /= lengths[d];
        for (int64_t branch = 0; transfer.source_tile && !transfer.is_aligned && branch < transfer.branches; branch++) {
            exchange_t exchange = exchange_of(&transfer, branch);
            price += bytes * exchange_price(grid, &exchange) / (double)transfer.branches;
        }
        bytes *= (double)transfer.window;
    }
    return price;
}

/* Along each dimension that moves, the source may be cut as the result is, be whole, or be cut as it was made and
 * broadcast from there. Returns the price. */
static double choose_form(const movement_t *self, block_t *block) {
    const partitioner_t *partitioner = self->partitioner;
    int rank = block->source->type->rank;
    block->sharding = rank ? self->sharding : (sharding_t){.partial = self->sharding.partial};
    const held_t *held = &partitioner->held[block->source->id];
    for (int d = 0; d < rank; d++) {
        block_t alone = *block; /* what cannot be exchanged is whole, so that the price is finite from the start */
        for (int other = 0; other < rank; other++)
            alone.sharding.dims[other] = other == d ? alone.sharding.dims[d] : 0;
        if (alone.sharding.dims[d] && !transfer_of(self, block, d).is_aligned && block_price(self, &alone) == INFINITY)
            block->sharding.dims[d] = 0;
    }
    double lowest = block_price(self, block);
    for (int d = 0; d < rank; d++) {
        axes_t made = held->forms && !held->on_demand ? held->forms->sharding.dims[d] : 0;
        for (int broadcasts = 0; broadcasts < 2 && lowest > 0 && !transfer_of(self, block, d).is_aligned;
             broadcasts++) {
            block_t other = *block;
            other.sharding.dims[d] = 0;
            if (broadcasts && (!made || (axes_set(made) & sharding_used(&other.sharding))))
                continue;
            other.sharding.dims[d] = broadcasts ? made : 0;
            other.broadcasts |= (uint32_t)broadcasts << d;
            double price = block_price(self, &other);
            *block = price < lowest ? other : *block;
            lowest = MIN(price, lowest);
        }
    }
    return lowest;
}

bool movement_applies(const partitioner_t *self, const cut_op_t *site) {
    const ir_op_t *op = site->op;
    const rule_t *rule = site->facts->rule;
    for (int f = 0; rule && f < rule->factor_count; f++) {
        if (!rule->factors[f].moved)
            continue;
        const held_t *held = &self->held[op->operands[0]->id];
        bool may_broadcast = op->kind == OP_SLICE && held->forms && !held->on_demand && held->forms->sharding.dims[f];
        if (site->axes[f] || may_broadcast)
            return !ir_dict_int(op->attrs, IR_HOST_ATTR, 0);
    }
    return false;
}

double movement_price(const partitioner_t *self, const cut_op_t *site) {
    movement_t movement = movement_find_blocks(self, site);
    double price = movement_is_write(site->op) ? forms_price(self, site->op->operands[0], &movement.sharding) : 0;
    VEC_EACH (block, &movement.blocks)
        price += choose_form(&movement, block);
    VEC_FREE(&movement.blocks);
    return price;
}

/* ---- Building ---- */

typedef struct {
    const movement_t *movement;
    partitioner_t *partitioner;
    emitter_t *emitter;
    ir_value_t *fill;                   /* of a pad */
    ir_value_t *shifts[SHOAL_MAX_RANK]; /* from 0 to the slack; NULL where that is 0 */
    ir_value_t *in_range;               /* of a scatter's start indices; NULL: they always are */
} movement_builder_t;

static ir_value_t *minus(emitter_t *emitter, ir_value_t *a, ir_value_t *b) {
    return ir_build_binary(&emitter->builder, OP_SUBTRACT, a, b);
}

/* A start index that is out of range is clamped, and a scatter then writes nothing. */
static void read_starts(movement_builder_t *self) {
    const ir_op_t *op = self->movement->site->op;
    emitter_t *emitter = self->emitter;
    ir_ints_t starts = ir_dict_ints(op->attrs, SPMD_STARTS_ATTR);
    for (size_t d = 0; d < starts.count; d++) {
        if (starts.items[d] != SPMD_UNKNOWN_START)
            continue;
        size_t operand = op->kind == OP_SCATTER ? 1 : 1 + movement_is_write(op) + d;
        ir_value_t *start = forms_get_whole(self->partitioner, op->operands[operand]);
        if (op->kind == OP_SCATTER)
            start = ir_build_reshape(&emitter->builder, emit_range(emitter, start, 0, (int64_t)d, 1), 0, NULL);
        start = emit_widen(emitter, start);
        ir_value_t *slack = emit_number(emitter, self->movement->slack[d]), *shift = emit_clamp(emitter, start, slack);
        if (op->kind == OP_SCATTER)
            self->in_range =
                emit_both(emitter, self->in_range, ir_build_compare(&emitter->builder, "EQ", start, shift));
        if (self->movement->slack[d])
            self->shifts[d] = movement_is_write(op) ? shift : minus(emitter, slack, shift);
    }
}

/* Takes spans out of `x`, along the dimensions that have a bit in `chosen`. */
static ir_value_t *take_spans(emitter_t *emitter, ir_value_t *x, const block_span_t *spans, uint32_t chosen) {
    ir_builder_t *builder = &emitter->builder;
    int64_t starts[SHOAL_MAX_RANK], limits[SHOAL_MAX_RANK], strides[SHOAL_MAX_RANK], reversed[SHOAL_MAX_RANK];
    size_t reversed_count = 0;
    bool is_all = true;
    for (int d = 0; d < x->type->rank; d++) {
        block_span_t span = chosen >> d & 1 ? spans[d] : (block_span_t){.stride = 1, .count = x->type->dims[d]};
        starts[d] = lowest_index(&span);
        limits[d] = highest_index(&span) + 1;
        strides[d] = llabs(span.stride);
        is_all &= span.count == x->type->dims[d];
        if (span.stride < 0)
            reversed[reversed_count++] = d;
    }
    x = is_all ? x : ir_build_slice(builder, x, starts, limits, strides);
    return reversed_count
               ? ir_with_ints(builder, ir_build_unary(builder, OP_REVERSE, x), "dimensions", reversed, reversed_count)
               : x;
}

/* Each core that holds a part of the span sends that part to all. */
static ir_value_t *broadcast_span(emitter_t *emitter, ir_value_t *x, int d, axes_t axes, const block_span_t *span) {
    ir_value_t *parts[EXCHANGE_MAX_ROUNDS];
    size_t count = 0;
    int64_t tile = x->type->dims[d];
    for (int64_t done = 0; done < span->count;) {
        int64_t index = span->start + done * span->stride, offset = index % tile;
        int64_t held = (span->stride < 0 ? offset : tile - 1 - offset) / llabs(span->stride) + 1;
        block_span_t spans[SHOAL_MAX_RANK] = {0};
        spans[d] = (block_span_t){.start = offset, .stride = span->stride, .count = MIN(held, span->count - done)};
        assert(count < COUNT_OF(parts));
        parts[count++] = emit_broadcast(emitter, take_spans(emitter, x, spans, 1U << d), axes, index / tile);
        done += held;
    }
    return count == 1 ? parts[0] : ir_build_concatenate(&emitter->builder, parts, count, d);
}

/* The window, which starts at `origin` in the block, if the shift is one of this branch's. */
static ir_value_t *fetch_window(movement_builder_t *self, const block_transfer_t *transfer, int64_t branch,
                                ir_value_t *x, int d, ir_value_t *origin) {
    emitter_t *emitter = self->emitter;
    exchange_t exchange = exchange_of(transfer, branch);
    x = exchange_build(emitter, &exchange, x, d, self->fill);
    if (transfer->share == 1 || transfer->extent == 1)
        return x;
    ir_value_t *first = emit_offset(emitter, exchange.axes, exchange.advance, exchange.base);
    ir_value_t *offset = minus(emitter, origin, first);
    if (exchange.play) { /* the range is then little more than the block, and the window can stick out of it */
        ir_value_t *played = minus(emitter, emit_number(emitter, 0), first);
        played = emit_clamp(emitter, played, emit_number(emitter, exchange.play));
        offset = minus(emitter, offset, minus(emitter, played, emit_number(emitter, transfer->window)));
        x = emit_range(emitter, x, d, -transfer->window, exchange.length + 2 * transfer->window);
    }
    return emit_range_at(emitter, x, d, offset, transfer->window);
}

static ir_value_t *fetch_by_shift(movement_builder_t *self, const block_transfer_t *transfer, ir_value_t *x, int d,
                                  ir_value_t *origin) {
    if (transfer->branches == 1)
        return fetch_window(self, transfer, 0, x, d, origin);
    ir_builder_t *builder = &self->emitter->builder;
    ir_value_t *chosen =
        ir_build_binary(builder, OP_DIVIDE, self->shifts[d], emit_number(self->emitter, transfer->share));
    chosen = ir_build_convert(builder, chosen, SHOAL_I32);
    ir_region_t *outer = builder->region, *regions[MAX_BRANCHES];
    ir_value_t *window = x;
    for (int64_t branch = 0; branch < transfer->branches; branch++) {
        builder->region = regions[branch] = ir_region_new(builder->module, NULL, 0);
        window = fetch_window(self, transfer, branch, x, d, origin);
        ir_build_return(builder, &window, 1);
    }
    builder->region = outer;
    window = ir_build(builder, OP_CASE, &chosen, 1, window->type);
    for (int64_t branch = 0; branch < transfer->branches; branch++)
        ir_op_add_region(builder->module, window->op, regions[branch]);
    return window;
}

/* Where a core's window starts, in its tile and in the block. NULL: at 0, and with no need of a mask. */
typedef struct {
    ir_value_t *starts[SHOAL_MAX_RANK], *origins[SHOAL_MAX_RANK];
    shoal_shape_t shape;
} core_window_t;

static core_window_t place_window(movement_builder_t *self, const block_t *block) {
    emitter_t *emitter = self->emitter;
    core_window_t window = {.shape = ir_type_shape(self->movement->type)};
    for (int d = 0; d < window.shape.rank; d++) {
        block_transfer_t transfer = transfer_of(self->movement, block, d);
        window.shape.dims[d] = transfer.window;
        if (transfer.is_aligned)
            continue;
        ir_value_t *at = emit_offset(emitter, transfer.axes, -transfer.tile, transfer.span.at); /* within the tile */
        at = self->shifts[d] ? ir_build_binary(&emitter->builder, OP_ADD, at, self->shifts[d]) : at;
        if (transfer.is_inside) {
            window.starts[d] = at;
            continue;
        }
        int64_t room = transfer.tile - transfer.window;
        window.starts[d] = room ? emit_clamp(emitter, at, emit_number(emitter, room)) : emit_number(emitter, 0);
        window.origins[d] = minus(emitter, window.starts[d], at);
    }
    return window;
}

static ir_value_t *fetch_block(movement_builder_t *self, const block_t *block, const core_window_t *window) {
    emitter_t *emitter = self->emitter;
    ir_value_t *x = forms_get(self->partitioner, block->source, &block->sharding);
    if (!x->type->rank)
        return ir_build_broadcast(&emitter->builder, x, window->shape.rank, window->shape.dims, NULL);
    uint32_t whole = 0;
    for (int d = 0; d < x->type->rank; d++)
        whole |= (uint32_t)!block->sharding.dims[d] << d;
    x = take_spans(emitter, x, block->spans, whole);
    for (int d = 0; d < x->type->rank; d++) /* before the windows, which may differ along these same axes */
        if (block->broadcasts >> d & 1)
            x = broadcast_span(emitter, x, d, block->sharding.dims[d], &block->spans[d]);
    for (int d = 0; d < x->type->rank; d++) {
        block_transfer_t transfer = transfer_of(self->movement, block, d);
        if (!transfer.is_aligned && (!transfer.is_inside || transfer.span.spacing > 1))
            x = fetch_by_shift(self, &transfer, x, d, window->origins[d]);
    }
    return x;
}

/* `shard` is NULL until something is written that later blocks must keep. */
static ir_value_t *write_block(movement_builder_t *self, const block_t *block, const ir_type_t *type,
                               ir_value_t *shard) {
    emitter_t *emitter = self->emitter;
    const ir_op_t *op = self->movement->site->op;
    core_window_t window = place_window(self, block);
    ir_value_t *x = fetch_block(self, block, &window);
    if (!shard && x->type == type)
        return x;
    ir_value_t *mask = self->in_range ? emit_spread(emitter, self->in_range, x->type) : NULL;
    for (int d = 0; d < type->rank; d++)
        if (window.origins[d]) {
            ir_value_t *extent = emit_number(emitter, transfer_of(self->movement, block, d).extent);
            mask = emit_both(emitter, mask, emit_inside(emitter, x->type, d, window.origins[d], extent));
        }
    return emit_write(emitter, shard ? shard : ir_build_splat(&emitter->builder, type, 0), x, window.starts, mask,
                      op->kind == OP_SCATTER ? spmd_block_combiner(op) : OP_RETURN);
}

void movement_build(partitioner_t *self, const cut_op_t *site) {
    const ir_op_t *op = site->op;
    movement_t movement = movement_find_blocks(self, site);
    movement_builder_t build = {.movement = &movement, .partitioner = self, .emitter = &self->emitter};
    const ir_type_t *type =
        sharding_shard_type(&movement.sharding, &self->graph->grid, self->emitter.builder.module, movement.type);
    ir_value_t *shard = movement_is_write(op) ? forms_get(self, op->operands[0], &movement.sharding) : NULL;
    if (op->kind == OP_PAD) {
        build.fill = forms_get_whole(self, op->operands[1]);
        shard = emit_spread(&self->emitter, build.fill, type);
    }
    read_starts(&build);
    VEC_EACH (block, &movement.blocks) {
        choose_form(&movement, block);
        shard = write_block(&build, block, type, shard);
    }
    assert(shard && shard->type == type);
    forms_add(self, op->results[0], &movement.sharding, shard);
    VEC_FREE(&movement.blocks);
}
