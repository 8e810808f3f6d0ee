/* The clock and the dice. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/sim/sim.h"

#define TICK_NS (100 * NS_PER_MS)

static void say(const sim_t *sim, const char *format, va_list arguments) {
    printf("seed %" PRIu64 " at %.6f s: ", sim->seed, (double)sim->now_ns / NS_PER_S);
    vprintf(format, arguments);
    putchar('\n');
}

void sim_fail(const sim_t *sim, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(sim, format, arguments);
    va_end(arguments);
    printf("an invariant is broken; `shoal-sim 1 %" PRIu64 "` replays it with a trace\n", sim->seed);
    fflush(stdout);
    _exit(1);
}

void sim_trace(const sim_t *sim, const char *format, ...) {
    if (!sim->verbose)
        return;
    va_list arguments;
    va_start(arguments, format);
    say(sim, format, arguments);
    va_end(arguments);
}

uint64_t sim_below(sim_t *sim, uint64_t bound) {
    return random_next(&sim->random) % bound;
}

uint64_t sim_latency_ns(sim_t *sim) {
    return 1000 + sim_below(sim, sim_below(sim, 20) ? NS_PER_MS / 2 : 20 * NS_PER_MS);
}

blob_t *tensor_new(sim_t *sim, size_t elements, uint64_t value) {
    blob_t *tensor = NULL;
    if (blob_new(sim->pool, elements * sizeof value, &tensor))
        abort();
    memset(tensor->data, 0, tensor->size);
    memcpy(tensor->data, &value, sizeof value);
    return tensor;
}

action_t *sim_after(sim_t *sim, uint64_t delay_ns, process_t *process, void (*run)(sim_t *, action_t *)) {
    action_t *action = NEW(action_t);
    *action = (action_t){{sim->now_ns + delay_ns, ++sim->order}, run, process, .life = process ? process->life : 0};
    agenda_push(&sim->agenda, &action->moment);
    return action;
}

static void discard(action_t *action) {
    blob_release(action->blob);
    shoal_status_free(action->transfer_event.status);
    free(action);
}

bool sim_run_next(sim_t *sim) {
    if (!sim->agenda.count)
        return false;
    action_t *next = agenda_pop(&sim->agenda);
    process_t *process = next->process;
    sim->now_ns = MAX(sim->now_ns, next->moment.at_ns);
    if (process && (!process->alive || process->life != next->life)) {
        discard(next);
        return true;
    }
    if (process && process->frozen_until_ns > sim->now_ns) {
        next->moment.at_ns = process->frozen_until_ns; /* `order` keeps a session's frames in line */
        agenda_push(&sim->agenda, &next->moment);
        return true;
    }
    uint64_t losses = sim->kills + sim->damages;
    sim->events++;
    next->run(sim, next);
    if (process && process->alive)
        process_handle(sim, process, NULL, NULL);
    if (process && process->alive)
        network_flush(sim, process);
    discard(next);
    check_snapshots(sim, sim->kills + sim->damages != losses);
    return true;
}

void sim_clear_agenda(sim_t *sim) {
    while (sim->agenda.count)
        discard(agenda_pop(&sim->agenda));
    VEC_FREE(&sim->agenda);
}

void process_handle(sim_t *sim, process_t *process, const session_t *session, const message_t *message) {
    if (process->role == ROLE_COORDINATOR)
        coordinator_handle(sim, (sim_coordinator_t *)process, session, message);
    else if (process->role == ROLE_WORKER)
        worker_handle(sim, (sim_worker_t *)process, session, message);
    else
        user_handle(sim, (sim_user_t *)process, session, message);
}

static void tick(sim_t *sim, action_t *action) {
    sim_after(sim, TICK_NS, action->process, tick);
}

void process_start(sim_t *sim, process_t *process) {
    process->alive = true;
    process->life++;
    process->frozen_until_ns = 0;
    process->session = NULL;
    sim_after(sim, sim_below(sim, TICK_NS), process, tick);
    if (process->role != ROLE_COORDINATOR)
        network_dial(sim, process, sim_latency_ns(sim));
}
