/* Clocks that drift and jump, over links that are slow and uneven. */
#include <criterion/criterion.h>

#include "client/lib/trace/clock_map.h"
#include "common/base/clock.h"
#include "common/observe/trace/asker.h"

#define LEAST_DELAY_NS 50000

typedef struct {
    uint64_t seed, now_ns;
    int64_t offset_ns, drift_ppm;
    asker_t asker;
} world_t;

static uint64_t peer_ns(const world_t *self) {
    return self->now_ns + self->offset_ns + (int64_t)self->now_ns / 1000 * self->drift_ppm / 1000;
}

/* One message in four is held up, for as much as 5 ms. */
static void travel(world_t *self) {
    uint64_t jitter_ns = random_next(&self->seed) % 4 ? 10000 : 5 * NS_PER_MS;
    self->now_ns += LEAST_DELAY_NS + random_next(&self->seed) % jitter_ns;
}

/* Returns the time of the peer's last answer. An answer with spans always takes 20 ms more. */
static uint64_t run_round(world_t *self) {
    msg_trace_batch_t answer = {};
    self->now_ns += 50 * NS_PER_MS;
    self->asker.wanted++;
    while (asker_next(&self->asker, self->now_ns, &answer.round)) {
        cr_assert_not(asker_next(&self->asker, self->now_ns, &answer.round));
        travel(self);
        answer.now_ns = peer_ns(self);
        travel(self);
        self->now_ns += answer.round ? 20 * NS_PER_MS : 0;
        cr_assert(asker_on_answer(&self->asker, &answer, self->now_ns));
    }
    cr_assert_eq(answer.round, self->asker.wanted);
    return answer.now_ns;
}

static uint64_t true_error_ns(const world_t *self) {
    return llabs((int64_t)(peer_ns(self) - self->now_ns) - asker_offset_ns(&self->asker));
}

Test(asker, follows_a_drifting_clock_within_the_error_that_it_states) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        world_t world = {seed, 1000 * NS_PER_S, ((int64_t)seed - 10) * 99 * (int64_t)NS_PER_S,
                         .drift_ppm = seed % 2 ? 90 : -90};
        for (int round = 0; round < 500; round++) {
            run_round(&world);
            cr_assert_leq(true_error_ns(&world), asker_error_ns(&world.asker), "seed %d", (int)seed);
            cr_assert_leq(asker_error_ns(&world.asker), 3 * LEAST_DELAY_NS, "seed %d", (int)seed);
        }
    }
}

Test(asker, starts_anew_when_a_clock_jumps_and_ignores_an_answer_to_nothing) {
    world_t world = {.seed = 1, .now_ns = 1000 * NS_PER_S};
    run_round(&world);
    cr_assert_not(asker_on_answer(&world.asker, &(msg_trace_batch_t){.now_ns = 5}, world.now_ns));
    cr_assert_leq(true_error_ns(&world), LEAST_DELAY_NS);
    world.offset_ns = 60 * NS_PER_S;
    run_round(&world);
    cr_assert_leq(true_error_ns(&world), asker_error_ns(&world.asker));
    cr_assert_leq(asker_error_ns(&world.asker), 6 * NS_PER_MS);
}

Test(clock_map, never_runs_backwards_and_never_moves_the_past) {
    clock_map_t clock = {0};
    uint64_t seed = 1, theirs_ns = 1000 * NS_PER_S, last_ns = 0;
    clock_map_extend(&clock, theirs_ns, 0);
    for (int round = 0; round < 20000; round++) {
        uint64_t past_ns = theirs_ns - random_next(&seed) % NS_PER_MS, before_ns = clock_map_apply(&clock, past_ns);
        uint64_t length_ns = 8 + random_next(&seed) % NS_PER_MS;
        int64_t reached_ns =
            clock_map_extend(&clock, theirs_ns + length_ns, (int64_t)(random_next(&seed) % (4 * NS_PER_MS)));
        cr_assert_eq(clock_map_apply(&clock, past_ns), before_ns);
        for (uint64_t part = 1; part <= 4; part++) {
            uint64_t ours_ns = clock_map_apply(&clock, theirs_ns + length_ns * part / 4);
            cr_assert_geq(ours_ns, last_ns);
            last_ns = ours_ns;
        }
        theirs_ns += length_ns;
        cr_assert_eq(last_ns, theirs_ns - reached_ns);
    }
    cr_assert_lt(clock.knots.count, 20000);
    clock_map_free(&clock);
}
