/* A simulated client, and a user who trains, fetches, copies and cancels. */
#include <inttypes.h>

#include "client/core/state.h"
#include "common/base/bounds.h"
#include "tests/sim/sim.h"

enum { WEIGHT_ID = 1, STATE_ID = 3 };

static void on_host_returned(sim_t *sim, action_t *action) {
    sim_user_t *self = (sim_user_t *)action->process;
    uint64_t sequence = action->transfer_event.epoch;
    sim_user_step(sim, self,
                  (client_event_t){CLIENT_HOST_RETURNED, .sequence = sequence, .key = action->transfer_event.key,
                                   .blob = tensor_new(sim, 1, model_host_value(self->records[sequence].step))});
}

static void on_acknowledge(sim_t *sim, action_t *action) {
    sim_user_step(sim, (sim_user_t *)action->process,
                  (client_event_t){CLIENT_ACKNOWLEDGE, .sequence = action->transfer_event.key});
}

static void on_finish(sim_t *sim, sim_user_t *self, const client_effect_t *effect) {
    record_t *record = &self->records[effect->sequence];
    if (record->finished)
        sim_fail(sim, "command %" PRIu64 " finished twice", effect->sequence);
    if (!effect->status && record->kind == DID_STEP && record->step & STEP_FAILS)
        sim_fail(sim, "launch %" PRIu64 " committed, though a replica failed", effect->sequence);
    sim_trace(sim, "command %" PRIu64 " finished: %s", effect->sequence, shoal_status_message(effect->status));
    record->finished = true;
    record->code = shoal_status_code(effect->status);
    record->root = effect->root;
    if (record->code == SHOAL_RESOURCE_EXHAUSTED && effect->root == effect->sequence)
        check_lack_of_memory(sim, self);
    record->fetched = effect->blob ? ((const uint64_t *)effect->blob->data)[record->batched ? record->device : 0] : 0;
    self->unfinished--;
    if (effect->status && effect->root == effect->sequence)
        sim_after(sim, sim_latency_ns(sim), &self->process, on_acknowledge)->transfer_event.key = effect->root;
}

static void on_call_host(sim_t *sim, sim_user_t *self, const client_effect_t *effect) {
    uint64_t *calls = &self->records[effect->sequence].host_calls, bit = 1ULL << effect->transfer.position;
    if (*calls & bit)
        sim_fail(sim, "launch %" PRIu64 " called the host twice", effect->sequence);
    *calls |= bit;
    sim_after(sim, sim_latency_ns(sim), &self->process, on_host_returned)->transfer_event =
        (transfer_event_t){.epoch = effect->sequence, .key = effect->key};
}

void sim_user_step(sim_t *sim, sim_user_t *self, client_event_t event) {
    client_effects_t effects = {.outbox = &self->process.outbox};
    event.now_ns = sim->now_ns;
    client_step(self->core, &event, &effects);
    client_check_invariants(self->core);
    const msg_placement_t *placement = client_placement(self->core);
    VEC_EACH (effect, &effects.list) {
        if (effect->kind == CLIENT_DO_FINISH)
            on_finish(sim, self, effect);
        else if (effect->kind == CLIENT_DO_CALL_HOST)
            on_call_host(sim, self, effect);
        else if (effect->kind == CLIENT_DO_NOTICE)
            sim_trace(sim, "notice: %s", effect->text);
        else if (effect->kind == CLIENT_DO_SEND)
            network_send_tensor(
                sim, &self->process, CLIENT_NODE,
                (msg_stamp_t){
                    .job = placement->stamp.job, .epoch = placement->stamp.epoch, .sequence = effect->sequence},
                placement->peers.items[effect->peer].node, tensor_new(sim, self->elements, tensor_value(effect->blob)));
        shoal_status_free(effect->status);
        blob_release(effect->blob);
        free(effect->text);
    }
    VEC_FREE(&effects.list);
}

void user_handle(sim_t *sim, sim_user_t *self, const session_t *session, const message_t *message) {
    client_event_t event = {CLIENT_TICK, .text = "simulated", .message = message};
    if (session) {
        event.kind = message ? CLIENT_MESSAGE : session->closed[0] ? CLIENT_DISCONNECTED : CLIENT_CONNECTED;
        event.session = session->id;
    }
    self->has_run_alone |= message && message->kind == MSG_placement && message->placement.peers.count == 1;
    sim_user_step(sim, self, event);
}

static uint64_t submit(sim_t *sim, sim_user_t *self, record_t record, message_t message, blob_t *tensor) {
    uint64_t sequence = client_next_sequence(self->core);
    if (sequence >= SIM_COMMANDS)
        sim_fail(sim, "the script is too long");
    command_entry_t *command = NEW(command_entry_t);
    text_t bytes = {0};
    message_encode(message.kind, &message.launch, &bytes);
    wire_BYTES view = {bytes.data, bytes.size};
    if (message_decode(&view, &command->arena, &command->message))
        abort();
    text_free(&bytes);
    command->tensor = tensor;
    command->fetch_bytes = (record.batched ? self->devices : self->elements) * sizeof(uint64_t);
    if (message.kind == MSG_launch || message.kind == MSG_prepare) {
        command->program = self->program;
        self->program->references++;
    }
    self->records[sequence] = record;
    self->unfinished++;
    sim_user_step(sim, self, (client_event_t){CLIENT_SUBMIT, .command = command});
    return sequence;
}

static const int64_t all_devices[SIM_DEVICES] = {0, 1, 2, 3};

static void put(sim_t *sim, sim_user_t *self, int64_t id, uint64_t value) {
    int64_t elements = (int64_t)self->elements;
    msg_put_t message = {.id = id,
                         .devices = {all_devices, self->devices},
                         .shape = {.dtype = SHOAL_U64, .dims = {&elements, 1}},
                         .is_inline = self->elements * sizeof value <= MAX_INLINE_TENSOR_BYTES};
    submit(sim, self, (record_t){0}, (message_t){.kind = MSG_put, .put = message},
           tensor_new(sim, self->elements, value));
}

static void put_batch(sim_t *sim, sim_user_t *self, int64_t id, uint64_t first_value) {
    blob_t *values = tensor_new(sim, self->devices, 0);
    for (size_t device = 0; device < self->devices; device++)
        ((uint64_t *)values->data)[device] = first_value + device;
    wire_INTS each = {all_devices, self->devices};
    msg_put_t message = {.id = id,
                         .devices = each,
                         .shape = {.dtype = SHOAL_U64, .dims = {&(int64_t){1}, 1}},
                         .is_inline = true,
                         .payload_of = each};
    submit(sim, self, (record_t){0}, (message_t){.kind = MSG_put, .put = message}, values);
}

static bool draw_batched(sim_t *sim, const sim_user_t *self) {
    return self->elements == 1 && sim_below(sim, 2);
}

/* Fetches `id` on `device`: at once, or by way of a copy to every device. */
static void fetch(sim_t *sim, sim_user_t *self, int64_t id, int64_t device) {
    msg_fetch_t message = {.id = id, .device = device};
    if (!id_is_variable(id) && sim_below(sim, 3) == 0) {
        int64_t elements = (int64_t)self->elements;
        msg_copy_t copy = {.id = self->last_id += 2,
                           .devices = {all_devices, self->devices},
                           .shape = {.dtype = SHOAL_U64, .dims = {&elements, 1}},
                           .from = id,
                           .from_device = device};
        submit(sim, self, (record_t){0}, (message_t){.kind = MSG_copy, .copy = copy}, NULL);
        message = (msg_fetch_t){.id = copy.id, .device = sim_below(sim, self->devices)};
    }
    record_t record = {DID_FETCH, .id = id, .device = device, .batched = draw_batched(sim, self)};
    message.devices = (wire_INTS){all_devices, record.batched ? self->devices : 0};
    submit(sim, self, record, (message_t){.kind = MSG_fetch, .fetch = message}, NULL);
}

static void on_cancel(sim_t *sim, action_t *action) {
    sim_user_t *self = (sim_user_t *)action->process;
    self->records[action->transfer_event.key].cancelled = true;
    sim_user_step(sim, self, (client_event_t){CLIENT_CANCEL, .sequence = action->transfer_event.key});
}

static void train(sim_t *sim, sim_user_t *self) {
    int64_t batch = self->last_id += 2, output = self->last_id += 2;
    uint64_t flags = (sim_below(sim, 10) ? 0 : STEP_FAILS) | (sim_below(sim, 5) ? 0 : STEP_ASKS_HOST);
    record_t record = {DID_STEP, self->steps_left << STEP_FLAG_BITS | flags, random_next(&sim->random), .id = output};
    record.batched = draw_batched(sim, self);
    (record.batched ? put_batch : put)(sim, self, batch, record.input);
    msg_launch_t launch = {.key = self->program->plan_key,
                           .arguments = {(int64_t[]){WEIGHT_ID, STATE_ID, batch}, 3},
                           .results = {(int64_t[]){WEIGHT_ID, STATE_ID, output}, 3},
                           .frees = {&batch, 1},
                           .step = record.step};
    uint64_t sequence = submit(sim, self, record, (message_t){.kind = MSG_launch, .launch = launch}, NULL);
    if (sim_below(sim, 12) == 0)
        sim_after(sim, sim_latency_ns(sim), &self->process, on_cancel)->transfer_event.key = sequence;
    fetch(sim, self, sim_below(sim, 4) ? output : STATE_ID, (int64_t)sim_below(sim, self->devices));
    if (!self->hoards && sim_below(sim, 4))
        submit(sim, self, (record_t){0}, (message_t){.kind = MSG_release, .release = {.ids = {&output, 1}}}, NULL);
    if (--self->steps_left == 0)
        fetch(sim, self, WEIGHT_ID, 0);
}

/* As with libshoal, once the job has been placed. */
static void compile(sim_t *sim, sim_user_t *self) {
    blob_t *source = tensor_new(sim, 2, self->devices);
    ((uint64_t *)source->data)[1] = self->elements;
    self->program = client_program_acquire(self->core, hash_checksum(source->data, source->size), source);
    sim_user_step(sim, self, (client_event_t){CLIENT_COMPILE, .program = self->program});
}

static void on_turn(sim_t *sim, action_t *action) {
    sim_user_t *self = (sim_user_t *)action->process;
    if (!self->program && client_placement(self->core))
        compile(sim, self);
    bool is_refused = self->program && self->program->failure;
    if (client_failure(self->core) || is_refused || (!self->steps_left && !self->unfinished)) {
        check_results(sim, self);
        sim->crowded_out += check_is_crowded_out(sim, client_failure(self->core));
        self->closed = true;
        sim_user_step(sim, self, (client_event_t){CLIENT_END, .status = status_errorf(SHOAL_CANCELLED, "closed")});
        return;
    }
    bool ready = self->program && self->program->signature && self->steps_left;
    if (ready && !self->started) {
        self->started = true;
        submit(sim, self, (record_t){0}, (message_t){.kind = MSG_prepare, .prepare = {.key = self->program->plan_key}},
               NULL);
        put(sim, self, WEIGHT_ID, 1);
        put(sim, self, STATE_ID, 2);
    } else if (ready) {
        train(sim, self);
    }
    sim_after(sim, ready ? sim_below(sim, 25 * NS_PER_MS) : 20 * NS_PER_MS, &self->process, on_turn);
}

size_t sim_draw_elements(sim_t *sim) {
    return sim_below(sim, 3) ? 1 : MAX_INLINE_TENSOR_BYTES / sizeof(uint64_t) + 1;
}

void sim_user_start(sim_t *sim, sim_user_t *self) {
    self->process.role = ROLE_USER;
    self->devices = 1 + sim_below(sim, SIM_DEVICES);
    self->elements = sim->elements ? sim->elements : sim_draw_elements(sim);
    self->hoards = sim_below(sim, 2);
    self->steps_left = 4 + sim_below(sim, 10);
    msg_job_spec_t spec = {.name = "toy",
                           .devices = self->devices,
                           .min_workers = 1 + (sim_below(sim, 4) == 0),
                           .max_workers = SIM_WORKERS,
                           .copies = sim_below(sim, 6) ? 2 : 1,
                           .lease_ns = 3600 * NS_PER_S};
    self->core = client_new(&(client_options_t){{sim->random, self - sim->users},
                                                spec,
                                                sim->now_ns,
                                                SIM_WAIT_NS,
                                                sim_below(sim, 60 * NS_PER_MS),
                                                .paces_snapshots = sim_below(sim, 2),
                                                .pool = sim->pool});
    process_start(sim, &self->process);
    sim_after(sim, 0, &self->process, on_turn);
}

void sim_user_stop(sim_user_t *self) {
    client_program_release(self->core, self->program);
    client_destroy(&self->core);
    outbox_free(&self->process.outbox);
    self->process.alive = false;
}
