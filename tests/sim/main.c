/* shoal-sim COUNT [FIRST]: runs that many seeded schedules. One alone is traced. */
#include <inttypes.h>
#include <stdio.h>

#include "client/core/state.h"
#include "tests/sim/sim.h"

#define FAULTS_WITHIN_NS (250 * NS_PER_MS)
#define PATIENCE_NS (1000 * NS_PER_S)

static void on_coordinator_start(sim_t *sim, happening_t *happening) {
    sim_coordinator_t *coordinator = happening->task;
    if (coordinator == &sim->coordinators[sim->serving] && !coordinator->process.alive)
        sim_coordinator_start(sim, coordinator);
}

static void on_coordinator_end(sim_t *sim, happening_t *happening) {
    if (happening->task != &sim->coordinators[sim->serving])
        sim_coordinator_kill(sim, happening->task);
}

/* A second freeze never ends the first early: new frames would overtake those that wait for its end. */
static void freeze(sim_t *sim, process_t *process, uint64_t longest_ns) {
    uint64_t until_ns = sim->now_ns + sim_below(sim, longest_ns);
    process->frozen_until_ns = MAX(process->frozen_until_ns, until_ns);
}

/* The old one freezes, is given up on, and later thaws and goes on for a while as if nothing had happened. */
static void replace_coordinator(sim_t *sim) {
    sim_coordinator_t *old = &sim->coordinators[sim->serving];
    sim->serving = (sim->serving + 1) % SIM_COORDINATORS;
    sim_coordinator_kill(sim, &sim->coordinators[sim->serving]);
    sim_coordinator_start(sim, &sim->coordinators[sim->serving]);
    freeze(sim, &old->process, 100 * NS_PER_MS);
    network_break_all(sim, &old->process);
    sim_after(sim, 300 * NS_PER_MS, NULL, on_coordinator_end)->task = old;
}

static void on_quiet_end(sim_t *sim, happening_t *happening) {
    if (sim_below(sim, 2))
        network_break(sim, happening->session);
    else
        sim_coordinator_notice(sim, happening->session, false);
}

/* The worker may be frozen or only unheard. In the end it is given up on, or heard again. */
static void fall_quiet(sim_t *sim, process_t *worker) {
    if (!worker->session)
        return;
    if (sim_below(sim, 2))
        freeze(sim, worker, 60 * NS_PER_MS);
    sim_coordinator_notice(sim, worker->session, true);
    sim_after(sim, sim_below(sim, 30 * NS_PER_MS), NULL, on_quiet_end)->session = worker->session;
}

/* A worker that was wrong is set aside for longer than a job waits. */
static bool can_spare_a_worker(const sim_t *sim) {
    for (size_t i = 0; i < sim->user_count; i++)
        if (sim->users[i].core->options.spec.min_workers > 1)
            return false;
    return true;
}

static void on_fault(sim_t *sim, happening_t *happening) {
    (void)happening;
    sim_worker_t *worker = &sim->workers[sim_below(sim, sim->worker_count)];
    sim_coordinator_t *coordinator = &sim->coordinators[sim->serving];
    uint64_t kind = sim_below(sim, 12);
    sim->faults++;
    sim_trace(sim, "fault %" PRIu64 " (worker %s)", kind, worker->name);
    switch (kind) {
    case 0:
    case 1: sim_worker_kill(sim, worker); break;
    case 2:
        freeze(sim, &worker->process, 200 * NS_PER_MS); /* and is given up on */
        __attribute__((fallthrough));
    case 3: network_break(sim, worker->process.session); break;
    case 4: network_break(sim, sim->users[sim_below(sim, sim->user_count)].process.session); break;
    case 5:
        sim_coordinator_kill(sim, coordinator);
        sim_after(sim, sim_below(sim, 100 * NS_PER_MS), NULL, on_coordinator_start)->task = coordinator;
        break;
    case 6: replace_coordinator(sim); break;
    case 7:
        sim->damages++;
        worker->damaged = true;
        if (worker->process.alive)
            sim_worker_step(sim, worker, (worker_event_t){.kind = WORKER_CORRUPT});
        break;
    case 8: worker->flips |= can_spare_a_worker(sim) && sim->flips++ < MAX_DISPUTES; break;
    case 9:
    case 10: fall_quiet(sim, &worker->process); break;
    default:
        if (worker->process.alive) {
            sim_worker_step(sim, worker, (worker_event_t){.kind = WORKER_DRAIN});
            network_flush(sim, &worker->process);
        }
    }
}

static bool all_closed(const sim_t *sim) {
    for (size_t i = 0; i < sim->user_count; i++)
        if (!sim->users[i].closed)
            return false;
    return true;
}

static void set_up(sim_t *sim) {
    sim->pool = blob_pool_new(0);
    sim->worker_count = 2 + sim_below(sim, SIM_WORKERS - 1);
    sim->user_count = 1 + (sim_below(sim, 3) == 0);
    sim_coordinator_start(sim, &sim->coordinators[0]);
    for (size_t i = 0; i < sim->worker_count; i++)
        sim_worker_start(sim, &sim->workers[i]);
    for (size_t i = 0; i < sim->user_count; i++)
        sim_user_start(sim, &sim->users[i]);
    for (uint64_t faults = sim_below(sim, 7); faults > 0; faults--)
        sim_after(sim, sim_below(sim, FAULTS_WITHIN_NS), NULL, on_fault);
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
    if (blob_pool_usage(sim->pool).used_bytes)
        sim_fail(sim, "tensors leaked");
    blob_pool_destroy(&sim->pool);
}

int main(int argc, char **argv) {
    uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : 1000, first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    uint64_t events = 0, faults = 0, lost = 0;
    sim_t *sim = NEW(sim_t);
    for (uint64_t seed = first; seed < first + count; seed++) {
        *sim = (sim_t){.seed = seed, .random = hash_mix(seed), .now_ns = NS_PER_S, .verbose = count == 1};
        set_up(sim);
        while (!all_closed(sim))
            if (!sim_run_next(sim) || sim->now_ns > PATIENCE_NS)
                sim_fail(sim, "a job hangs");
        events += sim->events;
        faults += sim->faults;
        for (size_t i = 0; i < sim->user_count; i++)
            lost += sim->users[i].state_lost;
        tear_down(sim);
    }
    free(sim);
    printf("%" PRIu64 " schedules hold: %" PRIu64 " events, %" PRIu64 " faults, %" PRIu64
           " jobs lost their last copy\n",
           count, events, faults, lost);
    return 0;
}
