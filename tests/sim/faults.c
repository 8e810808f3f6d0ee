/* What goes wrong. Each fault ends well within a job's wait, and leaves a cluster on which every job can go on. */
#include <inttypes.h>

#include "tests/sim/sim.h"

#define LONGEST_SILENCE_NS (15 * NS_PER_S)

static void on_coordinator_start(sim_t *sim, action_t *action) {
    sim_coordinator_t *coordinator = action->task;
    if (coordinator == &sim->coordinators[sim->serving] && !coordinator->process.alive)
        sim_coordinator_start(sim, coordinator);
}

static void on_coordinator_end(sim_t *sim, action_t *action) {
    if (action->task != &sim->coordinators[sim->serving])
        sim_coordinator_kill(sim, action->task);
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

static void on_quiet_end(sim_t *sim, action_t *action) {
    if (sim_below(sim, 2))
        network_break(sim, action->session);
    else
        sim_coordinator_notice(sim, action->session, false);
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

/* It is given up on, though its process lives. */
static void fall_silent(sim_t *sim, process_t *process, bool has_spoken) {
    session_t *session = process->session;
    if (!process->alive || !has_spoken || !session || session->broken)
        return;
    freeze(sim, process, LONGEST_SILENCE_NS);
    session->is_silent = true;
    network_break(sim, session);
}

static void silence_workers(sim_t *sim) {
    for (sim_worker_t *worker = sim->workers; worker < sim->workers + sim->worker_count; worker++)
        if (worker->process.alive && sim_below(sim, 4))
            fall_silent(sim, &worker->process, worker_is_connected(worker->core));
}

static void terminate(sim_t *sim, sim_worker_t *worker) {
    if (!worker->process.alive)
        return;
    worker->got_sigterm = true;
    sim_worker_step(sim, worker, (worker_event_t){.kind = WORKER_DRAIN});
    network_flush(sim, &worker->process);
}

/* The first worker stays, and so does any whose memory a job may have come to need. */
static void retire(sim_t *sim, sim_worker_t *worker) {
    for (size_t i = 0; i < sim->users_due; i++)
        if (i >= sim->user_count || !client_placement(sim->users[i].core))
            return; /* a job that has yet to start may wait for its min_workers */
    worker->is_retired = worker != sim->workers && !sim->elements;
    sim_worker_kill(sim, worker);
}

void sim_on_fault(sim_t *sim, action_t *action) {
    (void)action;
    sim_worker_t *worker = &sim->workers[sim_below(sim, sim->worker_count)];
    sim_coordinator_t *coordinator = &sim->coordinators[sim->serving];
    sim_user_t *user = &sim->users[sim_below(sim, sim->user_count)];
    uint64_t kind = sim_below(sim, 18);
    sim->faults++;
    sim_trace(sim, "fault %" PRIu64 " (worker %s)", kind, worker->name);
    switch (kind) {
    case 0:
    case 1: sim_worker_kill(sim, worker); break;
    case 2:
        freeze(sim, &worker->process, 200 * NS_PER_MS); /* and is given up on */
        __attribute__((fallthrough));
    case 3: network_break(sim, worker->process.session); break;
    case 4: network_break(sim, user->process.session); break;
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
    case 8: worker->flips |= sim->flips++ < MAX_DIVERGENCE_REPLAYS; break;
    case 9:
    case 10: fall_quiet(sim, &worker->process); break;
    case 11: terminate(sim, worker); break;
    case 12:
        sim_coordinator_drain(sim, user->process.session, worker->name);
        if (sim_below(sim, 2)) /* so the drain outlasts the worker's grace */
            fall_silent(sim, &user->process, client_activity(user->core).epoch);
        break;
    case 13: worker->flaps = 3 + sim_below(sim, 4); break;
    case 14: silence_workers(sim); break;
    case 15: retire(sim, worker); break;
    case 16:
        fall_silent(sim, &user->process, client_activity(user->core).epoch);
        terminate(sim, worker);
        break;
    default: fall_silent(sim, &user->process, client_activity(user->core).epoch);
    }
}
