/* What one core holds and another wants is a message. A collective permute carries at most one message from each core
 * and one to each, all of one length, so the messages are dealt into rounds, the longest first.
 *
 * Every core runs the same ops, and works out its own offsets from its index. In a shift, the usual case, they are the
 * same on all cores, and nothing is built that depends on the count of cores. */
#include "coordinator/rewrite/spmd/exchange.h"

#include <assert.h>
#include <math.h>

/* Elements are counted along the sequence, without its spacing. */
typedef struct {
    int64_t source, target, first, length;
    int round;
} exchange_message_t;

typedef struct {
    const exchange_t *exchange;
    int64_t cores;
    int64_t start, stride; /* of the sequence, in an operand that is turned round if it runs backwards */
    int64_t wanted;        /* the most elements that a core's range has */
    VEC(exchange_message_t) messages;
    bool *keeps; /* by core: it holds a part of its own range */
    int round_count;
    int64_t lengths[EXCHANGE_MAX_ROUNDS];
} exchange_schedule_t;

/* ---- Who holds what, and who wants it ---- */

/* From a core to the number of its tile in the operand as it is turned, and back. */
static int64_t turned(const exchange_schedule_t *self, int64_t index) {
    return self->exchange->stride < 0 ? self->cores - 1 - index : index;
}

/* The first element in a tile or after it, were the sequence without ends. */
static int64_t first_held(const exchange_schedule_t *self, int64_t tile) {
    return self->exchange->tile ? grid_ceil_divide(tile * self->exchange->tile - self->start, self->stride) : 0;
}

static int64_t first_place(const exchange_t *exchange, int64_t core) {
    int64_t place = exchange->base + core * exchange->advance;
    return MAX(place, MIN(place + exchange->play, 0));
}

static int64_t first_wanted(const exchange_schedule_t *self, int64_t core) {
    return grid_ceil_divide(first_place(self->exchange, core), self->exchange->spacing);
}

/* False if the core would receive more messages than there are rounds. */
static bool list_messages(exchange_schedule_t *self, int64_t core) {
    const exchange_t *exchange = self->exchange;
    int64_t first = MAX(first_wanted(self, core), 0);
    int64_t end = grid_ceil_divide(first_place(exchange, core) + exchange->length, exchange->spacing);
    end = MIN(end, exchange->count);
    self->keeps[core] = !exchange->tile && first < end;
    for (size_t before = self->messages.count; exchange->tile && first < end;) {
        int64_t tile = (self->start + first * self->stride) / exchange->tile;
        int64_t length = MIN(end, first_held(self, tile + 1)) - first;
        assert(tile < self->cores && length > 0);
        if (turned(self, tile) == core)
            self->keeps[core] = true;
        else
            VEC_PUSH(&self->messages, (exchange_message_t){turned(self, tile), core, first, length, 0});
        if (self->messages.count - before > EXCHANGE_MAX_ROUNDS)
            return false;
        first += length;
    }
    return true;
}

/* Among equals, those that go the same distance stay together, so that a shift's rounds are shifts. */
static int longest_first(const void *left, const void *right) {
    const exchange_message_t *a = left, *b = right;
    int64_t keys[] = {b->length - a->length, (a->target - a->source) - (b->target - b->source), a->target - b->target};
    int64_t key = keys[0] ? keys[0] : keys[1] ? keys[1] : keys[2];
    return (key > 0) - (key < 0);
}

static bool deal_rounds(exchange_schedule_t *self) {
    if (!self->messages.count)
        return true;
    qsort(self->messages.items, self->messages.count, sizeof(exchange_message_t), longest_first);
    uint32_t *sends = NEW_ARRAY(uint32_t, 2 * self->cores), *receives = sends + self->cores; /* a bit for each round */
    bool fits = true;
    VEC_EACH (message, &self->messages) {
        int round = message->round = __builtin_ctz(~(sends[message->source] | receives[message->target]));
        fits = round < EXCHANGE_MAX_ROUNDS;
        if (!fits)
            break;
        sends[message->source] |= 1U << round;
        receives[message->target] |= 1U << round;
        self->lengths[round] = MAX(self->lengths[round], message->length);
        self->round_count = MAX(self->round_count, round + 1);
    }
    free(sends);
    return fits;
}

/* False if it takes too many rounds. Free the schedule either way. */
static bool schedule_make(const grid_t *grid, const exchange_t *exchange, exchange_schedule_t *out_schedule) {
    assert(exchange->count > 0 && exchange->length > 0 && exchange->spacing > 0 && exchange->stride);
    int64_t cores = grid_size(grid, exchange->axes);
    *out_schedule = (exchange_schedule_t){
        .exchange = exchange,
        .cores = cores,
        .start = exchange->stride < 0 ? cores * exchange->tile - 1 - exchange->start : exchange->start,
        .stride = llabs(exchange->stride),
        .wanted = grid_ceil_divide(exchange->length, exchange->spacing),
        .keeps = NEW_ARRAY(bool, cores),
    };
    for (int64_t core = 0; core < cores; core++)
        if (!list_messages(out_schedule, core))
            return false;
    return deal_rounds(out_schedule);
}

static void schedule_free(exchange_schedule_t *self) {
    VEC_FREE(&self->messages);
    free(self->keeps);
}

double exchange_price(const grid_t *grid, const exchange_t *self) {
    exchange_schedule_t schedule;
    double elements = schedule_make(grid, self, &schedule) ? 0 : INFINITY;
    for (size_t i = 0; elements < INFINITY && i < schedule.messages.count; i++)
        elements += (double)schedule.lengths[schedule.messages.items[i].round];
    schedule_free(&schedule);
    return elements / (double)schedule.cores;
}

/* ---- Building ---- */

typedef struct {
    emitter_t *emitter;
    exchange_schedule_t schedule;
    arena_t arena;
    int d;
} exchange_builder_t;

static int64_t *new_table(exchange_builder_t *self, int64_t value) {
    int64_t *table = ARENA_ARRAY(&self->arena, int64_t, self->schedule.cores);
    for (int64_t core = 0; core < self->schedule.cores; core++)
        table[core] = value;
    return table;
}

static ir_value_t *own_entry(const exchange_builder_t *self, const int64_t *table) {
    return emit_look_up(self->emitter, self->schedule.exchange->axes, table);
}

/* `length` elements from each core's own offset, which may lie outside `x`. Overwrites the table. */
static ir_value_t *take(const exchange_builder_t *self, ir_value_t *x, int64_t *offsets, int64_t length) {
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (int64_t core = 0; core < self->schedule.cores; core++)
        if (offsets[core] != EMIT_ANY) {
            least = MIN(least, offsets[core]);
            most = MAX(most, offsets[core]);
        }
    if (least >= most)
        return emit_range(self->emitter, x, self->d, least == most ? least : 0, length);
    if (least < 0 || most + length > x->type->dims[self->d]) {
        x = emit_range(self->emitter, x, self->d, least, most - least + length);
        for (int64_t core = 0; core < self->schedule.cores; core++)
            offsets[core] -= offsets[core] == EMIT_ANY ? 0 : least;
    }
    return emit_range_at(self->emitter, x, self->d, own_entry(self, offsets), length);
}

/* A core's elements of the sequence, in order, from first_held. Leaving out the others here keeps them off the links.
 */
static ir_value_t *held_elements(exchange_builder_t *self, ir_value_t *x) {
    const exchange_schedule_t *schedule = &self->schedule;
    ir_builder_t *builder = &self->emitter->builder;
    int64_t tile = schedule->exchange->tile;
    if (tile && schedule->exchange->stride < 0)
        x = ir_with_ints(builder, ir_build_unary(builder, OP_REVERSE, x), "dimensions", (int64_t[]){self->d}, 1);
    if (!tile || schedule->stride == 1)
        return x;
    int64_t *phases = new_table(self, EMIT_ANY), starts[SHOAL_MAX_RANK] = {0}, strides[SHOAL_MAX_RANK];
    for (int64_t at = 0; at < schedule->cores; at++) {
        int64_t phase = schedule->start + first_held(schedule, at) * schedule->stride - at * tile;
        phases[turned(schedule, at)] = phase < tile ? phase : EMIT_ANY;
    }
    x = take(self, x, phases, (tile - 1) / schedule->stride * schedule->stride + 1);
    for (int d = 0; d < x->type->rank; d++)
        strides[d] = d == self->d ? schedule->stride : 1;
    return ir_build_slice(builder, x, starts, x->type->dims, strides);
}

/* Each core's range with what it holds itself in place, or NULL if none holds any. */
static ir_value_t *keep_own(exchange_builder_t *self, ir_value_t *held) {
    const exchange_schedule_t *schedule = &self->schedule;
    int64_t *offsets = new_table(self, EMIT_ANY);
    bool any = false;
    for (int64_t core = 0; core < schedule->cores; core++)
        if (schedule->keeps[core]) {
            offsets[core] = first_wanted(schedule, core) - first_held(schedule, turned(schedule, core));
            any = true;
        }
    return any || !schedule->round_count ? take(self, held, offsets, schedule->wanted) : NULL;
}

/* A message is widened to its round's length, within the receiver's range. The receiver takes from it only what its
 * sender holds, and so nothing in a round that has no message for it. */
static ir_value_t *run_round(exchange_builder_t *self, int round, ir_value_t *held, ir_value_t *range) {
    const exchange_schedule_t *schedule = &self->schedule;
    emitter_t *emitter = self->emitter;
    int64_t length = schedule->lengths[round], *sources = new_table(self, EMIT_ANY), *from = new_table(self, EMIT_ANY);
    int64_t *to = new_table(self, EMIT_ANY), *shifts = new_table(self, EMIT_ANY), *counts = new_table(self, 0);
    VEC_EACH (message, &schedule->messages) {
        if (message->round != round)
            continue;
        int64_t tile = turned(schedule, message->source), origin = first_wanted(schedule, message->target);
        int64_t first = MIN(message->first, origin + schedule->wanted - length);
        sources[message->target] = message->source;
        from[message->source] = first - first_held(schedule, tile);
        to[message->target] = first - origin;
        shifts[message->target] = MIN(from[message->source], 0);
        counts[message->target] = MIN(first_held(schedule, tile + 1) - first, length) + shifts[message->target];
    }
    ir_value_t *received = emit_permute(emitter, take(self, held, from, length), schedule->exchange->axes, sources);
    if (!range && length == schedule->wanted)
        return received;
    range = range ? range : emit_range(emitter, received, self->d, length, schedule->wanted);
    ir_value_t *starts[SHOAL_MAX_RANK] = {0};
    starts[self->d] = own_entry(self, to);
    ir_value_t *shift = own_entry(self, shifts), *count = own_entry(self, counts);
    return emit_write(emitter, range, received, starts, emit_inside(emitter, received->type, self->d, shift, count),
                      OP_RETURN);
}

static ir_value_t *space_out(exchange_builder_t *self, ir_value_t *range, ir_value_t *fill) {
    const exchange_t *exchange = self->schedule.exchange;
    int64_t holes[SHOAL_MAX_RANK] = {0}, *offsets = new_table(self, 0);
    holes[self->d] = exchange->spacing - 1;
    for (int64_t core = 0; core < self->schedule.cores; core++)
        offsets[core] =
            holes[self->d] + first_place(exchange, core) - first_wanted(&self->schedule, core) * exchange->spacing;
    return take(self, ir_build_pad(&self->emitter->builder, range, fill, holes, holes, holes), offsets,
                exchange->length);
}

ir_value_t *exchange_build(emitter_t *emitter, const exchange_t *self, ir_value_t *x, int d, ir_value_t *fill) {
    exchange_builder_t build = {.emitter = emitter, .d = d};
    bool fits = schedule_make(emitter->grid, self, &build.schedule);
    assert(fits);
    (void)fits;
    ir_value_t *held = held_elements(&build, x), *range = keep_own(&build, held);
    for (int round = 0; round < build.schedule.round_count; round++)
        range = run_round(&build, round, held, range);
    range = self->spacing > 1 ? space_out(&build, range, fill) : range;
    schedule_free(&build.schedule);
    arena_clear(&build.arena);
    return range;
}
