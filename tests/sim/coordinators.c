/* The shell of a simulated coordinator. Its rewrite makes only the toy model's signature. */
#include "tests/sim/sim.h"

static void step(sim_t *sim, sim_coordinator_t *self, coordinator_event_t event);

/* The source is {devices, elements}, and the sealed plan {devices, elements, 1}.
 * Arguments: weight, state, batch. Results: weight, state, output. */
static void compile(const sim_t *sim, compile_task_t *task) {
    const int64_t *source = task->source->data;
    int64_t assignment[SIM_DEVICES], tile_at[SIM_DEVICES] = {0}, one = 1;
    for (int64_t device = 0; device < source[0]; device++)
        assignment[device] = source[0] - 1 - device;
    msg_layout_t layouts[] = {{.per_replica = false, .tiles = {&one, 1}, .tile_at = {tile_at, source[0]}},
                              {.per_replica = true, .tiles = {&one, 1}, .tile_at = {tile_at, source[0]}}};
    msg_slot_t slots[3];
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        slots[i] = (msg_slot_t){.shape = {.dtype = SHOAL_U64, .dims = {&source[1], 1}}, .layout = i > 0};
    msg_plan_t plan = {.signature = {.replicas = source[0],
                                     .cores = 1,
                                     .assignment = {assignment, source[0]},
                                     .layouts = {layouts, 2},
                                     .arguments = {slots, 3},
                                     .results = {slots, 3}}};
    uint64_t bytes = sim->understates ? 0 : source[1] * sizeof(uint64_t);
    plan.signature.shared_bytes = plan.signature.temporary_bytes = bytes;
    plan.signature.device_bytes = 2 * bytes;
    task->plan = *(msg_plan_t *)message_clone(&task->arena, MSG_plan, &plan);
    const int64_t sealed[] = {source[0], source[1], 1};
    task->sealed = (wire_BYTES){arena_copy(&task->arena, sealed, sizeof sealed), sizeof sealed};
    task->plan_key = hash_checksum(sealed, sizeof sealed);
}

void sim_compile_finish(sim_t *sim, action_t *action) {
    compile(sim, action->task);
    step(sim, (sim_coordinator_t *)action->process, (coordinator_event_t){COORDINATOR_COMPILED, .task = action->task});
    action->task = NULL;
}

static void step(sim_t *sim, sim_coordinator_t *self, coordinator_event_t event) {
    coordinator_effects_t effects = {.outbox = &self->process.outbox};
    event.now_ns = sim->now_ns;
    coordinator_step(self->core, &event, &effects);
    coordinator_check_invariants(self->core);
    VEC_EACH (effect, &effects.list) {
        if (effect->kind == COORDINATOR_DO_COMPILE) {
            sim_after(sim, sim_latency_ns(sim), &self->process, sim_compile_finish)->task = effect->task;
        } else if (effect->kind == COORDINATOR_DO_CLOSE) {
            network_flush(sim, &self->process);
            network_break(sim, sim->sessions.items[effect->session - 1]);
        } else {
            sim_trace(sim, "coordinator: %s", effect->text);
        }
        free(effect->text);
    }
    VEC_FREE(&effects.list);
}

void coordinator_handle(sim_t *sim, sim_coordinator_t *self, const session_t *session, const message_t *message) {
    coordinator_event_t event = {COORDINATOR_TICK, .text = "simulated", .message = message};
    if (session) {
        event.kind = message ? COORDINATOR_MESSAGE : session->closed[1] ? COORDINATOR_CLOSED : COORDINATOR_OPENED;
        event.session = session->id;
        event.silent = session->is_silent;
        event.is_operator = session->id % 2;
        event.role = session->ends[0]->role == ROLE_USER ? KEY_ROLE_CLIENT : KEY_ROLE_WORKER;
    }
    sim->shortages += message && message->kind == MSG_failed && message->failed.error_code == SHOAL_RESOURCE_EXHAUSTED;
    step(sim, self, event);
}

void sim_coordinator_notice(sim_t *sim, const session_t *session, bool is_quiet) {
    process_t *process = session->ends[1];
    if (session->broken || process->frozen_until_ns > sim->now_ns)
        return;
    step(sim, (sim_coordinator_t *)process,
         (coordinator_event_t){COORDINATOR_QUIET, .session = session->id, .silent = is_quiet});
    network_flush(sim, process);
}

void sim_coordinator_drain(sim_t *sim, const session_t *session, const char *name) {
    if (!session || session->broken || session->ends[1]->frozen_until_ns > sim->now_ns)
        return;
    message_t query = {.kind = MSG_status_query, .status_query = {.drain_worker = name}};
    coordinator_handle(sim, (sim_coordinator_t *)session->ends[1], session, &query);
    network_flush(sim, session->ends[1]);
}

void sim_coordinator_start(sim_t *sim, sim_coordinator_t *self) {
    self->process.role = ROLE_COORDINATOR;
    /* With no cache, each launch that finds its plan unused has to have it compiled again. */
    self->core = coordinator_new(
        &(coordinator_options_t){sim->now_ns, sim_below(sim, 4) ? UINT64_MAX : 0, .entropy = {sim->random, 1}});
    process_start(sim, &self->process);
}

void sim_coordinator_kill(sim_t *sim, sim_coordinator_t *self) {
    if (!self->process.alive)
        return;
    network_break_all(sim, &self->process);
    VEC_EACH (entry, &sim->agenda) {
        action_t *planned = (action_t *)*entry;
        compile_task_t *task =
            planned->run == sim_compile_finish && planned->process == &self->process ? planned->task : NULL;
        if (task) {
            blob_release(task->source);
            free(task);
            planned->task = NULL;
        }
    }
    self->process.alive = false;
    coordinator_destroy(&self->core);
    outbox_free(&self->process.outbox);
}
