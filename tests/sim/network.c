/* Control sessions, which keep their order until they break, and tensor links, which keep none. */
#include <inttypes.h>

#include "client/core/state.h"
#include "tests/sim/sim.h"

static int end_of(const process_t *process) {
    return process->role == ROLE_COORDINATOR;
}

/* After all that is on its way to that end. */
static action_t *arrive(sim_t *sim, session_t *session, int end, uint64_t delay_ns, void (*run)(sim_t *, action_t *)) {
    uint64_t at_ns = session->last_arrival_ns[end] = MAX(sim->now_ns + delay_ns, session->last_arrival_ns[end]);
    action_t *action = sim_after(sim, at_ns - sim->now_ns, session->ends[end], run);
    action->life = session->lives[end];
    action->session = session;
    return action;
}

static void on_opened(sim_t *sim, action_t *action) {
    process_handle(sim, action->process, action->session, NULL);
}

static void on_closed(sim_t *sim, action_t *action) {
    process_t *process = action->process;
    action->session->closed[end_of(process)] = true;
    process_handle(sim, process, action->session, NULL);
    if (process->role != ROLE_COORDINATOR) {
        process->session = NULL;
        network_dial(sim, process, sim_latency_ns(sim));
    }
}

static void on_frame(sim_t *sim, action_t *action) {
    arena_t arena = {0};
    for (wire_BYTES rest = {action->blob->data, action->blob->size}; rest.size && action->process->alive;) {
        message_t message;
        if (message_decode(&rest, &arena, &message))
            sim_fail(sim, "a frame does not decode");
        if (sim->verbose) {
            const msg_stamp_t *stamp = &message.done.stamp;
            bool stamped = message.kind > MSG_stamp && message.kind <= MSG_end &&
                           (message.kind < MSG_join || message.kind > MSG_shard);
            sim_trace(sim, "session %" PRIu64 " %s %s %s %" PRIu64 ".%" PRIu64, action->session->id,
                      end_of(action->process) ? "from" : "to",
                      action->session->ends[0]->role == ROLE_USER ? "user" : "worker", message_name(message.kind),
                      stamped ? stamp->epoch : 0, stamped ? stamp->sequence : 0);
        }
        process_handle(sim, action->process, action->session, &message);
    }
    arena_clear(&arena);
}

static void on_dial(sim_t *sim, action_t *action) {
    /* For a while, some look-ups still give a coordinator that has been replaced. */
    process_t *server = &sim->coordinators[sim_below(sim, 4) ? sim->serving : sim_below(sim, SIM_COORDINATORS)].process;
    process_t *process = action->process;
    if (!server->alive || server->frozen_until_ns > sim->now_ns) {
        network_dial(sim, process, 10 * NS_PER_MS);
        return;
    }
    session_t *session = process->session = NEW(session_t);
    *session = (session_t){sim->sessions.count + 1, {process, server}, .lives = {process->life, server->life}};
    VEC_PUSH(&sim->sessions, session);
    arrive(sim, session, 1, sim_latency_ns(sim), on_opened);
    arrive(sim, session, 0, sim_latency_ns(sim), on_opened);
}

void network_dial(sim_t *sim, process_t *process, uint64_t delay_ns) {
    sim_after(sim, delay_ns, process, on_dial);
}

static void free_data(blob_t *blob) {
    free(blob->data);
}

void network_flush(sim_t *sim, process_t *process) {
    VEC_EACH (entry, &process->outbox.frames) {
        outbox_frame_t *frame = *entry;
        session_t *session = frame->session ? sim->sessions.items[frame->session - 1] : NULL;
        if (!session || session->broken)
            continue;
        size_t size = frame->bytes.size;
        arrive(sim, session, !end_of(process), sim_latency_ns(sim), on_frame)->blob =
            blob_wrap(text_take(&frame->bytes), size, free_data, NULL);
    }
    outbox_clear(&process->outbox);
}

void network_break(sim_t *sim, session_t *session) {
    if (!session || session->broken)
        return;
    session->broken = true;
    for (int end = 0; end < 2; end++)
        arrive(sim, session, end, sim_below(sim, 4) ? sim_latency_ns(sim) : sim_below(sim, 200 * NS_PER_MS), on_closed);
}

void network_break_all(sim_t *sim, const process_t *process) {
    VEC_EACH (session, &sim->sessions)
        if ((*session)->ends[end_of(process)] == process)
            network_break(sim, *session);
}

static void on_transfer_event(sim_t *sim, action_t *action) {
    transfer_event_t event = action->transfer_event;
    event.blob = action->blob;
    action->blob = NULL;
    action->transfer_event.status = NULL;
    if (action->process->role == ROLE_WORKER)
        sim_worker_receive(sim, (sim_worker_t *)action->process, event);
    else
        sim_user_step(sim, (sim_user_t *)action->process,
                      (client_event_t){CLIENT_TRANSFER_EVENT, .transfer_event = &event});
}

static process_t *find_node(sim_t *sim, uint64_t job, uint64_t node) {
    for (size_t i = 0; node == CLIENT_NODE && i < sim->user_count; i++)
        if (sim->users[i].process.alive && sim->users[i].core->id == job)
            return &sim->users[i].process;
    for (size_t i = 0; i < sim->worker_count; i++)
        if (sim->workers[i].process.alive && sim->workers[i].node == node)
            return &sim->workers[i].process;
    return NULL;
}

void network_send_tensor(sim_t *sim, process_t *from, uint64_t from_node, msg_stamp_t stamp, uint64_t to_node,
                         blob_t *blob) {
    process_t *to = find_node(sim, stamp.job, to_node);
    bool arrives = to && sim_below(sim, 400);
    action_t *action = sim_after(sim, sim_latency_ns(sim), arrives ? to : from, on_transfer_event);
    action->transfer_event =
        (transfer_event_t){TRANSFER_RECEIVED, stamp.job, stamp.epoch, from_node, .key = stamp.sequence};
    if (arrives) {
        action->blob = blob;
        return;
    }
    blob_release(blob);
    action->transfer_event.kind = sim_below(sim, 2) ? TRANSFER_UNREACHABLE : TRANSFER_BROKEN;
    action->transfer_event.node = to_node;
    action->transfer_event.status = status_errorf(SHOAL_UNAVAILABLE, "the link broke");
}
