/* The client's shell, which submits the commands that `shoal run` would, and checks every result. */
#include "common/base/bounds.h"
#include "tests/sim/projection/projection.h"

enum { WEIGHT_ID = 1, STATE_ID = 3, STATE_SPACING = 1 << 20 };

void client_create(world_t *self, uint64_t snapshot_interval_ns) {
    msg_job_spec_t spec = {.name = "projection",
                           .devices = self->devices,
                           .min_workers = self->workers,
                           .max_workers = self->workers,
                           .copies = 2,
                           .lease_ns = 3600 * NS_PER_S};
    self->client = client_new(&(client_options_t){
        {1, 2}, spec, self->now_ns, .wait_ns = 60 * NS_PER_S, .snapshot_interval_ns = snapshot_interval_ns});
    blob_t *source = tensor_of(1, 0);
    self->program = client_program_acquire(self->client, hash_checksum(source->data, source->size), source);
}

/* Device d starts at d times the spacing, and step s adds s + 1. */
static void check_sums(world_t *self, const blob_t *sums) {
    uint64_t steps = ++self->steps_done;
    for (size_t device = 0; device < self->devices; device++)
        if (((const uint32_t *)sums->data)[device] != (uint32_t)(device * STATE_SPACING + steps * (steps + 1) / 2))
            world_fail("a step has a wrong result");
}

static void step(world_t *self, client_event_t event) {
    client_effects_t effects = {.outbox = &self->hosts[HOST_CLIENT].outbox};
    event.now_ns = self->now_ns;
    client_step(self->client, &event, &effects);
    if (client_failure(self->client))
        world_fail(shoal_status_message(client_failure(self->client)));
    VEC_EACH (effect, &effects.list) {
        if (effect->status)
            world_fail(shoal_status_message(effect->status));
        if (effect->kind == CLIENT_DO_FINISH && effect->blob)
            check_sums(self, effect->blob);
        blob_release(effect->blob);
        free(effect->text);
    }
    VEC_FREE(&effects.list);
}

/* Takes `tensor`. */
static void submit(world_t *self, msg_kind_t kind, const void *body, size_t size, blob_t *tensor) {
    command_entry_t *command = NEW(command_entry_t);
    command->message.kind = kind;
    memcpy(&command->message.launch, message_clone(&command->arena, kind, body), size);
    command->tensor = tensor;
    command->fetch_bytes = self->devices * sizeof(uint32_t);
    if (kind == MSG_launch) {
        command->program = self->program;
        self->program->references++;
    }
    step(self, (client_event_t){CLIENT_SUBMIT, .command = command});
}

#define SUBMIT(self, tensor, name, ...) \
    submit(self, MSG_##name, &(msg_##name##_t){__VA_ARGS__}, sizeof(msg_##name##_t), tensor)

/* One batch, in which device d gets `first + d * spacing`. */
static void put_each(world_t *self, int64_t id, int64_t elements, wire_INTS devices, uint32_t first, uint32_t spacing) {
    blob_t *values = tensor_of(devices.count * elements, 0);
    for (size_t i = 0; i < devices.count; i++)
        ((uint32_t *)values->data)[i * elements] = first + (uint32_t)devices.items[i] * spacing;
    wire_INTS payload_of = {self->program->signature->assignment.items, devices.count};
    SUBMIT(self, values, put, .id = id, .devices = devices, .shape = {.dtype = SHOAL_U32, .dims = {&elements, 1}},
           .is_inline = true, .payload_of = payload_of);
}

static void initialize(world_t *self, wire_INTS all) {
    size_t most = MAX_BATCH_BYTES / (ELEMENTS * sizeof(uint32_t));
    SUBMIT(self, tensor_of(ELEMENTS, 1), put, .id = WEIGHT_ID, .devices = all,
           .shape = {.dtype = SHOAL_U32, .dims = {&(int64_t){ELEMENTS}, 1}}, .is_inline = true);
    for (size_t at = 0; at < all.count; at += most)
        put_each(self, STATE_ID, ELEMENTS, (wire_INTS){all.items + at, MIN(most, all.count - at)}, 0, STATE_SPACING);
}

static void train(world_t *self) {
    wire_INTS all = self->program->signature->assignment;
    if (!self->steps_submitted)
        initialize(self, all);
    int64_t rows = self->last_id += 2, sums = self->last_id += 2;
    put_each(self, rows, 1, all, (uint32_t)++self->steps_submitted, 0);
    SUBMIT(self, NULL, launch, .key = self->program->plan_key, .arguments = {(int64_t[]){WEIGHT_ID, STATE_ID, rows}, 3},
           .results = {(int64_t[]){WEIGHT_ID, STATE_ID, sums}, 3}, .step = self->steps_submitted);
    SUBMIT(self, NULL, fetch, .id = sums, .devices = all);
    SUBMIT(self, NULL, release, .ids = {(int64_t[]){rows, sums}, 2});
    self->hosts[HOST_CLIENT].extra_ns += self->costs.row_ns * (double)self->devices;
}

void client_take(world_t *self, const host_input_t *input, const message_t *message) {
    if (!input)
        step(self, (client_event_t){.kind = CLIENT_TICK});
    else if (input->kind == INPUT_STEP)
        train(self);
    else if (input->kind == INPUT_SNAPSHOT)
        step(self, (client_event_t){.kind = CLIENT_SNAPSHOT});
    else
        step(self, (client_event_t){message ? CLIENT_MESSAGE : CLIENT_CONNECTED, .session = input->session,
                                    .message = message});
}
