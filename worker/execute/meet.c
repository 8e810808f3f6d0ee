/* Brings local strands together in collectives. The nth collective that each member starts in a group is the same one.
 */
#include "worker/collective/native.h"
#include "worker/execute/run.h"

typedef struct {
    strand_t *strand;
    uint32_t rank, slot;
} guest_t;

struct meeting {
    collective_t *collective; /* NULL where the device's own library does the work */
    blob_t **buffers;         /* for that library, by rank: the operands, then the results */
    const route_t *route;
    collective_context_t context;
    const step_t *step; /* of the first guest */
    uint64_t start_ns;  /* if traced */
    bool is_stirred;
    size_t guest_count;
    guest_t guests[];
};

static placed_group_t *place_group(executor_program_t *program, const group_t *group) {
    placed_group_t *placed = &program->placed[group->index];
    if (!placed->route) {
        placed->route = route_new(group, program->peer_at, program->self_peer);
        placed->occurrences = NEW_ARRAY(uint64_t, placed->route->local_span);
    }
    if (placed->serial != program->serial)
        memset(placed->occurrences, 0, placed->route->local_span * sizeof *placed->occurrences);
    placed->serial = program->serial;
    return placed;
}

/* The lowest bit of a tag is the collective's own. */
static uint64_t key_of(communicator_tag_t tag) {
    return tag.operation >> 1;
}

/* Thousands of collectives may be under way, so only those with news are polled. */
static void stir(void *context, communicator_tag_t tag) {
    run_t *self = context;
    meeting_t *meeting = map_get(&self->started, key_of(tag));
    if (!meeting || meeting->is_stirred)
        return;
    meeting->is_stirred = true;
    VEC_PUSH(&self->stirred, key_of(tag));
}

static void start_meeting(run_t *self, meeting_t *meeting) {
    if (self->launch->communicator)
        communicator_watch(self->launch->communicator, stir, self);
    map_put(&self->started, key_of(meeting->context.tag), meeting);
    stir(self, meeting->context.tag);
}

static shoal_status_t read_root(run_t *self, strand_t *strand, const step_t *step, const group_t *group,
                                size_t *out_root) {
    blob_t *roots;
    *out_root = 0;
    if (step->input_count == 1)
        return NULL;
    TRY(run_download(self, run_take(strand, step->inputs[1]), &roots));
    int32_t root = ((const int32_t *)roots->data)[step->operand_index];
    blob_release(roots);
    if (root < 0 || (size_t)root >= group->count)
        return status_errorf(SHOAL_OUT_OF_RANGE, "the root is %d, in a group of %zu", root, group->count);
    *out_root = root;
    return NULL;
}

static shoal_status_t find_meeting(run_t *self, const step_t *step, const route_t *route, uint64_t tag, size_t root,
                                   meeting_t **out_meeting) {
    meeting_t *meeting = *out_meeting = map_get(&self->gathering, tag);
    if (!meeting) {
        collective_context_t context = {self->launch->communicator,  {self->launch->id, tag},
                                        self->program->device->pool, self->launch->cancel,
                                        &self->stats.sent_bytes,     root};
        meeting = *out_meeting = mem_alloc(1, sizeof *meeting + route->local_count * sizeof(guest_t));
        *meeting = (meeting_t){
            .route = route, .context = context, .step = step, .start_ns = trace_now_ns(self->launch->trace)};
        device_t *device = self->program->device;
        if (device->collectives && device->collectives->accepts(device, step->spec, route))
            meeting->buffers = NEW_ARRAY(blob_t *, 2 * route->group->count);
        else
            meeting->collective = collective_new(step->spec, route, &context);
        map_put(&self->gathering, tag, meeting);
        return NULL;
    }
    const collective_spec_t *other = meeting->step->spec;
    if (other->signature == step->spec->signature && meeting->context.root == root)
        return NULL;
    return status_errorf(SHOAL_FAILED_PRECONDITION, "does not match the %s of %s, with root %zu, that %s has reached",
                         ir_op_name(other->kind), shape_label(&other->operand).text, meeting->context.root,
                         run_label(self, meeting->guests[0].strand->position).text);
}

/* Takes `buffer`. An accelerator's bytes come in the background. */
static shoal_status_t contribute(run_t *self, meeting_t *meeting, uint32_t rank, blob_t *buffer) {
    device_t *device = self->program->device;
    blob_t *host = NULL;
    if (!meeting->collective) {
        meeting->buffers[rank] = buffer;
        return NULL;
    }
    if (meeting->step->spec->kind == OP_COLLECTIVE_BROADCAST && rank != meeting->context.root) {
        blob_release(buffer);
        return collective_contribute(meeting->collective, rank, NULL);
    }
    if (!device->begin_download) {
        TRY(run_download(self, buffer, &host));
        return collective_contribute(meeting->collective, rank, host);
    }
    arrival_t arrival = {NULL, meeting, rank, collective_can_stream(meeting->collective)};
    shoal_status_t status = device->begin_download(device, buffer, &arrival.download);
    blob_release(buffer);
    TRY(status);
    VEC_PUSH(&self->arrivals, arrival);
    if (!arrival.is_streamed)
        return NULL;
    collective_set_ready(meeting->collective, 0);
    return collective_contribute(meeting->collective, rank, blob_retain(arrival.download->host));
}

shoal_status_t run_poll_arrivals(run_t *self, bool wait) {
    for (; self->arrivals.count; wait = false) {
        arrival_t arrival = self->arrivals.items[0];
        const meeting_t *meeting = arrival.meeting;
        device_download_t *download = arrival.download;
        TRY(run_blame(self, meeting->guests[0].strand, meeting->step->op, download->poll(download, wait)));
        stir(self, meeting->context.tag);
        if (arrival.is_streamed)
            collective_set_ready(meeting->collective, download->ready_bytes);
        if (download->ready_bytes < download->host->size)
            break;
        blob_t *host = arrival.is_streamed ? NULL : blob_retain(download->host);
        VEC_REMOVE(&self->arrivals, 0, 1);
        download->destroy(download);
        if (host)
            TRY(run_blame(self, meeting->guests[0].strand, meeting->step->op,
                          collective_contribute(meeting->collective, arrival.rank, host)));
    }
    return NULL;
}

/* Takes `buffer`. */
static shoal_status_t join(run_t *self, strand_t *strand, const step_t *step, const group_t *group, uint64_t occurrence,
                           blob_t *buffer) {
    uint32_t rank = step->groups->seat_at[strand->position].rank;
    placed_group_t *placed = place_group(self->program, group);
    uint64_t tag = hash_mix(group->key + occurrence);
    size_t root;
    meeting_t *meeting = NULL;
    shoal_status_t status = read_root(self, strand, step, group, &root);
    if (!status)
        status = find_meeting(self, step, placed->route, tag, root, &meeting);
    if (status || !meeting) {
        blob_release(buffer);
        return status;
    }
    meeting->guests[meeting->guest_count++] = (guest_t){strand, rank, step->outputs[0]};
    run_await(strand, step->outputs[0]);
    if (meeting->guest_count == placed->route->local_count)
        start_meeting(self, map_remove(&self->gathering, tag));
    return contribute(self, meeting, rank, buffer);
}

uint64_t run_count_collective(run_t *self, const strand_t *strand, const step_t *step, int change) {
    const group_t *group = groups_at(step->groups, strand->position);
    if (!group)
        return 0;
    placed_group_t *placed = place_group(self->program, group);
    uint64_t *count = &placed->occurrences[step->groups->seat_at[strand->position].rank - placed->route->local_first];
    *count += change;
    return *count - change;
}

shoal_status_t run_start_collective(run_t *self, strand_t *strand, const step_t *step, uint64_t occurrence) {
    const group_t *group = groups_at(step->groups, strand->position);
    blob_t *buffer = run_take(strand, step->inputs[0]);
    if (group)
        return join(self, strand, step, group, occurrence, buffer);
    blob_release(buffer);
    if (step->spec->kind != OP_COLLECTIVE_BROADCAST && step->spec->kind != OP_COLLECTIVE_REDUCE)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "this device is in none of the replica_groups");
    TRY(run_upload(self, step->type, NULL, &buffer));
    run_store(strand, step->outputs[0], buffer);
    return NULL;
}

/* Guests with the same result share one buffer, so that the work after it can be shared too. */
static shoal_status_t hand_out(run_t *self, const meeting_t *meeting) {
    blob_t *host = NULL, *buffer = NULL;
    for (size_t i = 0; i < meeting->guest_count; i++) {
        const guest_t *guest = &meeting->guests[i];
        blob_t *result = collective_result(meeting->collective, guest->rank);
        if (buffer && result == host)
            blob_retain(buffer);
        else
            TRY(run_upload(self, meeting->step->type, blob_retain(result), &buffer));
        host = result;
        run_store(guest->strand, guest->slot, buffer);
    }
    return NULL;
}

static shoal_status_t hand_to_library(run_t *self, const meeting_t *meeting) {
    device_t *device = self->program->device;
    blob_t **results = meeting->buffers + meeting->route->group->count;
    TRY(device->collectives->start(device, meeting->step->spec, meeting->route, &meeting->context, meeting->buffers,
                                   results));
    for (size_t i = 0; i < meeting->guest_count; i++)
        run_store(meeting->guests[i].strand, meeting->guests[i].slot, results[meeting->guests[i].rank]);
    return NULL;
}

static void destroy_meeting(meeting_t *meeting) {
    for (size_t i = 0; meeting->buffers && i < meeting->guest_count; i++)
        blob_release(meeting->buffers[meeting->guests[i].rank]);
    free(meeting->buffers);
    collective_destroy(&meeting->collective);
    free(meeting);
}

static shoal_status_t poll_meeting(run_t *self, meeting_t *meeting, bool *out_done) {
    *out_done = !meeting->collective;
    if (!meeting->collective)
        return hand_to_library(self, meeting);
    TRY(collective_poll(meeting->collective, out_done));
    return *out_done ? hand_out(self, meeting) : NULL;
}

shoal_status_t run_poll_collectives(run_t *self, size_t *finished) {
    shoal_status_t status = run_poll_arrivals(self, false);
    size_t polled = 0;
    for (; polled < self->stirred.count && !status; polled++) {
        meeting_t *meeting = map_get(&self->started, self->stirred.items[polled]);
        if (!meeting)
            continue;
        bool done = meeting->is_stirred = false;
        status = run_blame(self, meeting->guests[0].strand, meeting->step->op, poll_meeting(self, meeting, &done));
        if (done) {
            RUN_TRACE(self, step, NULL, meeting->step, meeting->start_ns);
            destroy_meeting(map_remove(&self->started, key_of(meeting->context.tag)));
        }
        *finished += done;
    }
    if (polled)
        VEC_REMOVE(&self->stirred, 0, polled);
    return status;
}

void run_free_collectives(run_t *self) {
    VEC_EACH (arrival, &self->arrivals)
        arrival->download->destroy(arrival->download);
    VEC_FREE(&self->arrivals);
    MAP_EACH (entry, &self->gathering)
        destroy_meeting(entry->value);
    if (self->launch->communicator)
        communicator_watch(self->launch->communicator, NULL, NULL);
    MAP_EACH (entry, &self->started)
        destroy_meeting(entry->value);
    map_free(&self->gathering);
    map_free(&self->started);
    VEC_FREE(&self->stirred);
}
