/* Recorded launches: second names for their inputs and outputs, which keep the values alive, and saving them. */
#include "client/lib/handles.h"
#include "common/formats/recording/recording.h"
#include "common/protocol/placement.h"

typedef struct {
    int position;
    int64_t channel;
    blob_t *tensor;
} receipt_t;

struct recorded_launch {
    shoal_program_t *program;
    uint64_t seed, step;
    int64_t *arguments, *results; /* [position][slot]: a second name, or 0 */
    VEC(shoal_buffer_t *) names;
    VEC(receipt_t) receipts;
};

static bool is_passed(const shoal_slot_t *slot) {
    return slot->kind != SHOAL_KIND_CONSTANT && slot->kind != SHOAL_KIND_SEED && slot->kind != SHOAL_KIND_STEP;
}

static shoal_buffer_t *name_again(recorded_launch_t *self, shoal_event_t *event, int64_t id) {
    shoal_buffer_t *name = buffer_new(event->job, &(shoal_shape_t){0}, event);
    VEC_PUSH(&self->names, name);
    command_entry_t *command = NEW(command_entry_t);
    command->message = (message_t){.kind = MSG_copy, .copy = {.id = name->id, .from = id}};
    event_submit(event, command);
    return name;
}

/* `ids` and `shards` are as in a launch's message. */
static int64_t *hold(recorded_launch_t *self, const shoal_slot_t *slots, wire_INTS ids, const int64_t *shards) {
    size_t positions = self->program->position_count;
    int64_t *held = NEW_ARRAY(int64_t, positions * ids.count);
    shoal_event_t *event = event_new(self->program->job);
    map_t named = {0};
    for (size_t position = 0; position < positions; position++) {
        for (size_t s = 0; s < ids.count; s++) {
            int64_t id = ids.items[s] < 0 && shards ? *shards++ : ids.items[s];
            if (id <= 0 || !is_passed(&slots[s]) || slots[s].layout.tile_at[position] < 0)
                continue;
            shoal_buffer_t *name = map_get(&named, id);
            if (!name)
                map_put(&named, id, name = name_again(self, event, id));
            held[position * ids.count + s] = name->id;
        }
    }
    map_free(&named);
    event_seal(event, NULL);
    return held;
}

void record_submit(shoal_event_t *event, shoal_program_t *program, command_entry_t *command) {
    msg_launch_t *launch = &command->message.launch;
    recorded_launch_t *self = event->record = NEW(recorded_launch_t);
    *self = (recorded_launch_t){.program = program, .seed = launch->seed, .step = launch->step};
    program->references++;
    launch->scans = true;
    size_t count = launch->results.count;
    int64_t *results = mem_copy(launch->results.items, count * sizeof *results);
    self->arguments = hold(self, program->arguments, launch->arguments, launch->shards.items);
    event_submit(event, command);
    self->results = hold(self, program->results, (wire_INTS){results, count}, NULL);
    free(results);
}

void record_receipt(recorded_launch_t *self, const shoal_transfer_t *transfer, blob_t *tensor) {
    VEC_PUSH(&self->receipts, (receipt_t){transfer->position, transfer->channel, blob_retain(tensor)});
}

void record_destroy(recorded_launch_t **self) {
    recorded_launch_t *record = *self;
    if (!record)
        return;
    *self = NULL;
    VEC_EACH (name, &record->names)
        buffer_unref(*name);
    VEC_EACH (receipt, &record->receipts)
        blob_release(receipt->tensor);
    program_unref(record->program);
    VEC_FREE(&record->names);
    VEC_FREE(&record->receipts);
    free(record->arguments);
    free(record->results);
    free(record);
}

typedef struct {
    shoal_job_t *job;
    const recorded_launch_t *record;
    recording_writer_t *writer;
    arena_t arena;
    msg_recording_t index;
} recording_saving_t;

static shoal_status_t keep_tensor(void *context, blob_t *const *tensors) {
    **(blob_t ***)context = blob_retain(tensors[0]);
    return NULL;
}

/* The lock is released meanwhile, so that the job's links do not wait for the disk. */
static shoal_status_t write_tensor(recording_saving_t *self, const blob_t *tensor, int64_t *out_index) {
    shell_unlock(&self->job->shell);
    shoal_status_t status = recording_writer_add(self->writer, tensor, out_index);
    shell_lock(&self->job->shell);
    return status;
}

static shoal_status_t save_shard(recording_saving_t *self, const shoal_slot_t *slot, int64_t id, int device,
                                 int64_t *out_index) {
    TRY(job_wait_for_room(self->job));
    shoal_shape_t shard = layout_shard_shape(&slot->layout, &slot->shape);
    command_entry_t *command = NEW(command_entry_t);
    command->message = (message_t){.kind = MSG_fetch, .fetch = {.id = id, .device = device}};
    command->fetch_bytes = shoal_shape_size(&shard);
    blob_t *tensor = NULL;
    shoal_event_t *event = event_new(self->job), *fetched = NULL;
    event->tensors = NEW_ARRAY(blob_t *, 1);
    event->deliver = keep_tensor;
    event->delivery = mem_copy(&(blob_t **){&tensor}, sizeof(blob_t **));
    event_submit(event, command);
    event_seal(event, &fetched);
    shoal_status_t status = event_wait(fetched);
    fetched->deliver = NULL; /* the wait may have been interrupted */
    event_unref(fetched);
    if (tensor && !status)
        status = write_tensor(self, tensor, out_index);
    blob_release(tensor);
    return status;
}

/* A tile that all replicas share is fetched once. */
static shoal_status_t save_slots(recording_saving_t *self, const shoal_slot_t *slots, size_t count, const int64_t *ids,
                                 wire_INTS *out_tensors) {
    const shoal_program_t *program = self->record->program;
    size_t total = program->position_count * count;
    int64_t *tensors = memset(ARENA_ARRAY(&self->arena, int64_t, total), 0xff, total * sizeof(int64_t));
    *out_tensors = (wire_INTS){tensors, total};
    for (size_t at = 0; at < total; at++) {
        size_t position = at / count, first = position % program->info.cores, first_equal = first * count + at % count;
        const shoal_slot_t *slot = &slots[at % count];
        if (first_equal != at && !slot->layout.per_replica && ids[first_equal] == ids[at] &&
            slot->layout.tile_at[first] == slot->layout.tile_at[position])
            tensors[at] = tensors[first_equal];
        else if (ids[at])
            TRY(save_shard(self, slot, ids[at], program->info.assignment[position], &tensors[at]));
    }
    return NULL;
}

static shoal_status_t save_receipts(recording_saving_t *self) {
    size_t count = self->index.receipts.count = self->record->receipts.count;
    msg_receipt_t *receipts = ARENA_ARRAY(&self->arena, msg_receipt_t, count);
    self->index.receipts.items = receipts;
    for (size_t i = 0; i < count; i++) {
        receipt_t receipt = self->record->receipts.items[i];
        receipts[i] = (msg_receipt_t){.position = receipt.position, .channel = receipt.channel, .tensor = 0};
        TRY(write_tensor(self, receipt.tensor, &receipts[i].tensor));
    }
    return NULL;
}

static shoal_status_t save_contents(recording_saving_t *self, bool has_results) {
    const recorded_launch_t *record = self->record;
    shoal_program_t *program = record->program;
    wire_BYTES sealed = {program->source->source->data, program->source->source->size};
    message_t seal, plan;
    TRY(message_decode(&sealed, &self->arena, &seal));
    TRY(message_decode(&sealed, &self->arena, &plan));
    if (plan.kind != MSG_plan)
        return status_errorf(SHOAL_INTERNAL, "the coordinator's plan is not valid");
    const msg_placement_t *placement = client_placement(self->job->client);
    const msg_peer_t *peer = &placement->peers.items[placement_peer_of(placement, program->info.assignment[0])];
    self->index.plan = plan.plan;
    self->index.kind = arena_strdup(&self->arena, peer->kind);
    self->index.fingerprint = arena_strdup(&self->arena, placement->fingerprint);
    TRY(save_slots(self, program->arguments, program->signature->arguments.count, record->arguments,
                   &self->index.arguments));
    if (has_results)
        TRY(save_slots(self, program->results, program->signature->results.count, record->results,
                       &self->index.results));
    return save_receipts(self);
}

static shoal_status_t await_outcome(shoal_event_t *event) {
    if (!event->record)
        return status_errorf(SHOAL_FAILED_PRECONDITION, "only a launch with `record` set can be saved");
    shoal_status_t status = event_wait(event);
    if (event->remaining)
        return status;
    shoal_status_free(status);
    return NULL;
}

shoal_status_t shoal_event_save(shoal_event_t *event, const char *path) {
    if (!event || !path)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "saving a launch takes its event and a path");
    recording_saving_t self = {.job = event->job};
    TRY(recording_writer_open(path, &self.writer));
    shoal_status_t status = job_lock(self.job);
    if (!status) {
        if (!(status = await_outcome(event))) {
            self.record = event->record;
            self.index = (msg_recording_t){.seed = self.record->seed,
                                           .step = self.record->step,
                                           .error = event->status ? shoal_status_message(event->status) : NULL};
            status = save_contents(&self, !event->status);
        }
        job_unlock(self.job);
    }
    status = recording_writer_close(&self.writer, self.index, status);
    arena_clear(&self.arena);
    return status;
}

bool shoal_event_has_nan(shoal_event_t *event) {
    if (!job_try_lock(event->job))
        return false;
    bool has_nan = !event->remaining && !event->status && event->has_nan;
    job_unlock(event->job);
    return has_nan;
}
