/* shoal-sim COUNT [FIRST]: runs that many seeded schedules. One alone is traced. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "tests/sim/sim.h"

#define FAULTS_WITHIN_NS (250 * NS_PER_MS)
#define PATIENCE_NS (1000 * NS_PER_S)

static bool all_closed(const sim_t *sim) {
    for (size_t i = 0; i < sim->users_due; i++)
        if (!sim->users[i].closed)
            return false;
    return true;
}

static void on_user_due(sim_t *sim, action_t *action) {
    (void)action;
    sim_user_start(sim, &sim->users[sim->user_count++]);
}

static void on_worker_due(sim_t *sim, action_t *action) {
    sim_worker_t *worker = action->task;
    if (!worker->is_retired)
        sim_worker_start(sim, worker);
}

/* In tensors. A job has from 3 to some 70, before their copies. */
static uint64_t draw_budget(sim_t *sim, sim_worker_t *worker) {
    worker->is_roomy = sim_below(sim, 3) == 0;
    return worker->is_roomy ? 10000 : 2 + sim_below(sim, sim_below(sim, 2) ? 30 : 120);
}

static void set_up_workers(sim_t *sim) {
    sim->worker_count = 2 + sim_below(sim, SIM_WORKERS - 1);
    for (sim_worker_t *worker = sim->workers; worker < sim->workers + sim->worker_count; worker++) {
        uint64_t tensor_bytes = sim->elements * sizeof(uint64_t);
        worker->pool = blob_pool_new(sim->elements ? draw_budget(sim, worker) * tensor_bytes : 0);
        if (worker->is_roomy || sim_below(sim, 4))
            sim_worker_start(sim, worker);
        else
            sim_after(sim, sim_below(sim, FAULTS_WITHIN_NS), NULL, on_worker_due)->task = worker;
    }
}

static void set_up(sim_t *sim) {
    sim->pool = blob_pool_new(0);
    sim->elements = sim_below(sim, 2) ? 0 : sim_draw_elements(sim);
    sim->understates = sim_below(sim, 2);
    sim_coordinator_start(sim, &sim->coordinators[0]);
    set_up_workers(sim);
    sim->users_due = sim_below(sim, 2) ? 1 : 2 + sim_below(sim, SIM_USERS - 1);
    on_user_due(sim, NULL);
    for (size_t i = 1; i < sim->users_due; i++)
        sim_after(sim, sim_below(sim, 2) * sim_below(sim, FAULTS_WITHIN_NS), NULL, on_user_due);
    for (uint64_t faults = sim_below(sim, 7); faults > 0; faults--)
        sim_after(sim, sim_below(sim, FAULTS_WITHIN_NS), NULL, sim_on_fault);
}

static void destroy_pool(const sim_t *sim, blob_pool_t **pool) {
    if (blob_pool_usage(*pool).used_bytes)
        sim_fail(sim, "tensors leaked");
    blob_pool_destroy(pool);
}

static void tear_down(sim_t *sim) {
    for (size_t i = 0; i < SIM_COORDINATORS; i++)
        sim_coordinator_kill(sim, &sim->coordinators[i]);
    for (size_t i = 0; i < sim->worker_count; i++)
        sim_worker_kill(sim, &sim->workers[i]);
    for (size_t i = 0; i < sim->user_count; i++)
        sim_user_stop(&sim->users[i]);
    sim_clear_agenda(sim);
    VEC_EACH (session, &sim->sessions)
        free(*session);
    VEC_FREE(&sim->sessions);
    MAP_EACH (entry, &sim->reductions)
        free(entry->value);
    map_free(&sim->reductions);
    for (size_t i = 0; i < sim->worker_count; i++)
        destroy_pool(sim, &sim->workers[i].pool);
    destroy_pool(sim, &sim->pool);
}

static const sim_t *running;

/* A failed assert has said what is wrong, and not in which schedule. It is raised between calls of stdio. */
static void on_abort(int number) {
    (void)number;
    sim_fail(running, "an assertion failed"); /* NOLINT(bugprone-signal-handler) */
}

int main(int argc, char **argv) {
    uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : 1000, first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    uint64_t events = 0, faults = 0, shortages = 0, lost = 0, crowded_out = 0;
    sim_t *sim = NEW(sim_t);
    running = sim;
    signal(SIGABRT, on_abort);
    for (uint64_t seed = first; seed < first + count; seed++) {
        *sim = (sim_t){.seed = seed, .random = hash_mix(seed), .now_ns = NS_PER_S, .verbose = count == 1};
        set_up(sim);
        while (!all_closed(sim))
            if (!sim_run_next(sim) || sim->now_ns > PATIENCE_NS)
                sim_fail(sim, "a job hangs");
        events += sim->events;
        faults += sim->faults;
        shortages += sim->shortages;
        crowded_out += sim->crowded_out;
        for (size_t i = 0; i < sim->user_count; i++)
            lost += sim->users[i].state_lost;
        tear_down(sim);
    }
    free(sim);
    printf("%" PRIu64 " schedules hold: %" PRIu64 " events, %" PRIu64 " faults, %" PRIu64
           " times out of memory, %" PRIu64 " jobs lost their last copy, %" PRIu64 " were crowded out\n",
           count, events, faults, shortages, lost, crowded_out);
    return 0;
}
