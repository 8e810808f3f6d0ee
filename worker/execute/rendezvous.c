/* The rendezvous of local fibers in collectives.
 *
 * Fibers and workers reach collectives at different times, and through different ops if they took different branches.
 * No message says which belong together: the nth collective that each member starts in a group is the same one, so the
 * group and n make a tag that every worker derives alike.
 *
 *     gathering   the first local participant makes the rendezvous, and each contributes its operand and goes on
 *     started     the last has come, and the exchange with other workers is under way
 *     done        each participant's slot gets its result
 *
 * A participant whose op does not match the first one's is an error of the program, and is told whose it differs from.
 */
#include "worker/collective/library.h"
#include "worker/execute/run.h"

typedef struct {
    fiber_t *fiber;
    uint32_t rank, slot;
} participant_t;

struct rendezvous {
    collective_t *collective; /* NULL where the device's own library does the work */
    blob_t **buffers;         /* for that library, by rank: the operands, then the results */
    const collective_route_t *route;
    collective_context_t context;
    const instruction_t *instruction; /* of the first participant */
    uint64_t start_ns;                /* if traced */
    bool is_woken;
    size_t participant_count;
    participant_t participants[];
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
static void wake(void *context, communicator_tag_t tag) {
    run_t *self = context;
    rendezvous_t *rendezvous = map_get(&self->started, key_of(tag));
    if (!rendezvous || rendezvous->is_woken)
        return;
    rendezvous->is_woken = true;
    VEC_PUSH(&self->woken, key_of(tag));
}

static void start_rendezvous(run_t *self, rendezvous_t *rendezvous) {
    if (self->launch->communicator)
        communicator_watch(self->launch->communicator, wake, self);
    map_put(&self->started, key_of(rendezvous->context.tag), rendezvous);
    wake(self, rendezvous->context.tag);
}

static shoal_status_t read_root(run_t *self, fiber_t *fiber, const instruction_t *instruction, const group_t *group,
                                size_t *out_root) {
    blob_t *roots;
    *out_root = 0;
    if (instruction->input_count == 1)
        return NULL;
    TRY(run_download(self, run_take(fiber, instruction->inputs[1]), &roots));
    int32_t root = ((const int32_t *)roots->data)[instruction->operand_index];
    blob_release(roots);
    if (root < 0 || (size_t)root >= group->count)
        return status_errorf(SHOAL_OUT_OF_RANGE, "the root is %d, in a group of %zu", root, group->count);
    *out_root = root;
    return NULL;
}

static shoal_status_t find_rendezvous(run_t *self, const instruction_t *instruction, const collective_route_t *route,
                                      uint64_t tag, size_t root, rendezvous_t **out_rendezvous) {
    rendezvous_t *rendezvous = *out_rendezvous = map_get(&self->gathering, tag);
    if (!rendezvous) {
        collective_context_t context = {self->launch->communicator,  {self->launch->id, tag},
                                        self->program->device->pool, self->launch->cancel,
                                        &self->stats.sent_bytes,     root};
        rendezvous = *out_rendezvous = mem_alloc(1, sizeof *rendezvous + route->local_count * sizeof(participant_t));
        *rendezvous = (rendezvous_t){.route = route,
                                     .context = context,
                                     .instruction = instruction,
                                     .start_ns = trace_now_ns(self->launch->trace)};
        device_t *device = self->program->device;
        if (device->collectives && device->collectives->accepts(device, instruction->spec, route))
            rendezvous->buffers = NEW_ARRAY(blob_t *, 2 * route->group->count);
        else
            rendezvous->collective = collective_new(instruction->spec, route, &context);
        map_put(&self->gathering, tag, rendezvous);
        return NULL;
    }
    const collective_spec_t *other = rendezvous->instruction->spec;
    if (other->signature == instruction->spec->signature && rendezvous->context.root == root)
        return NULL;
    return status_errorf(SHOAL_FAILED_PRECONDITION, "does not match the %s of %s, with root %zu, that %s has reached",
                         ir_op_name(other->kind), shape_label(&other->operand).text, rendezvous->context.root,
                         run_label(self, rendezvous->participants[0].fiber->position).text);
}

/* Takes `buffer`. An accelerator's bytes come in the background. */
static shoal_status_t contribute(run_t *self, rendezvous_t *rendezvous, uint32_t rank, blob_t *buffer) {
    device_t *device = self->program->device;
    blob_t *host = NULL;
    if (!rendezvous->collective) {
        rendezvous->buffers[rank] = buffer;
        return NULL;
    }
    if (rendezvous->instruction->spec->kind == OP_COLLECTIVE_BROADCAST && rank != rendezvous->context.root) {
        blob_release(buffer);
        return collective_contribute(rendezvous->collective, rank, NULL);
    }
    if (!device->begin_download) {
        TRY(run_download(self, buffer, &host));
        return collective_contribute(rendezvous->collective, rank, host);
    }
    operand_arrival_t arrival = {NULL, rendezvous, rank, collective_can_stream(rendezvous->collective)};
    shoal_status_t status = device->begin_download(device, buffer, &arrival.download);
    blob_release(buffer);
    TRY(status);
    VEC_PUSH(&self->arrivals, arrival);
    if (!arrival.is_streamed)
        return NULL;
    collective_set_ready(rendezvous->collective, 0);
    return collective_contribute(rendezvous->collective, rank, blob_retain(arrival.download->host));
}

shoal_status_t run_poll_arrivals(run_t *self, bool wait) {
    for (; self->arrivals.count; wait = false) {
        operand_arrival_t arrival = self->arrivals.items[0];
        const rendezvous_t *rendezvous = arrival.rendezvous;
        device_download_t *download = arrival.download;
        TRY(run_locate_error(self, rendezvous->participants[0].fiber, rendezvous->instruction->op,
                             download->poll(download, wait)));
        wake(self, rendezvous->context.tag);
        if (arrival.is_streamed)
            collective_set_ready(rendezvous->collective, download->ready_bytes);
        if (download->ready_bytes < download->host->size)
            break;
        blob_t *host = arrival.is_streamed ? NULL : blob_retain(download->host);
        VEC_REMOVE(&self->arrivals, 0, 1);
        download->destroy(download);
        if (host)
            TRY(run_locate_error(self, rendezvous->participants[0].fiber, rendezvous->instruction->op,
                                 collective_contribute(rendezvous->collective, arrival.rank, host)));
    }
    return NULL;
}

/* Takes `buffer`. */
static shoal_status_t join(run_t *self, fiber_t *fiber, const instruction_t *instruction, const group_t *group,
                           uint64_t occurrence, blob_t *buffer) {
    uint32_t rank = instruction->groups->rank_at[fiber->position].rank;
    placed_group_t *placed = place_group(self->program, group);
    uint64_t tag = hash_mix(group->key + occurrence);
    size_t root;
    rendezvous_t *rendezvous = NULL;
    shoal_status_t status = read_root(self, fiber, instruction, group, &root);
    if (!status)
        status = find_rendezvous(self, instruction, placed->route, tag, root, &rendezvous);
    if (status || !rendezvous) {
        blob_release(buffer);
        return status;
    }
    rendezvous->participants[rendezvous->participant_count++] = (participant_t){fiber, rank, instruction->outputs[0]};
    run_await(fiber, instruction->outputs[0]);
    if (rendezvous->participant_count == placed->route->local_count)
        start_rendezvous(self, map_remove(&self->gathering, tag));
    return contribute(self, rendezvous, rank, buffer);
}

uint64_t run_count_collective(run_t *self, const fiber_t *fiber, const instruction_t *instruction, int change) {
    const group_t *group = groups_at(instruction->groups, fiber->position);
    if (!group)
        return 0;
    placed_group_t *placed = place_group(self->program, group);
    uint64_t *count =
        &placed->occurrences[instruction->groups->rank_at[fiber->position].rank - placed->route->local_first];
    *count += change;
    return *count - change;
}

shoal_status_t run_start_collective(run_t *self, fiber_t *fiber, const instruction_t *instruction,
                                    uint64_t occurrence) {
    const group_t *group = groups_at(instruction->groups, fiber->position);
    blob_t *buffer = run_take(fiber, instruction->inputs[0]);
    if (group)
        return join(self, fiber, instruction, group, occurrence, buffer);
    blob_release(buffer);
    if (instruction->spec->kind != OP_COLLECTIVE_BROADCAST && instruction->spec->kind != OP_COLLECTIVE_REDUCE)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "this device is in none of the replica_groups");
    TRY(run_upload(self, instruction->type, NULL, &buffer));
    run_store(fiber, instruction->outputs[0], buffer);
    return NULL;
}

/* Participants with the same result share one buffer, so that the work after it can be shared too. */
static shoal_status_t hand_out(run_t *self, const rendezvous_t *rendezvous) {
    blob_t *host = NULL, *buffer = NULL;
    for (size_t i = 0; i < rendezvous->participant_count; i++) {
        const participant_t *participant = &rendezvous->participants[i];
        blob_t *result = collective_result(rendezvous->collective, participant->rank);
        if (buffer && result == host)
            blob_retain(buffer);
        else
            TRY(run_upload(self, rendezvous->instruction->type, blob_retain(result), &buffer));
        host = result;
        run_store(participant->fiber, participant->slot, buffer);
    }
    return NULL;
}

static shoal_status_t hand_to_library(run_t *self, const rendezvous_t *rendezvous) {
    device_t *device = self->program->device;
    blob_t **results = rendezvous->buffers + rendezvous->route->group->count;
    TRY(device->collectives->start(device, rendezvous->instruction->spec, rendezvous->route, &rendezvous->context,
                                   rendezvous->buffers, results));
    for (size_t i = 0; i < rendezvous->participant_count; i++)
        run_store(rendezvous->participants[i].fiber, rendezvous->participants[i].slot,
                  results[rendezvous->participants[i].rank]);
    return NULL;
}

static void destroy_rendezvous(rendezvous_t *rendezvous) {
    for (size_t i = 0; rendezvous->buffers && i < rendezvous->participant_count; i++)
        blob_release(rendezvous->buffers[rendezvous->participants[i].rank]);
    free(rendezvous->buffers);
    collective_destroy(&rendezvous->collective);
    free(rendezvous);
}

static shoal_status_t poll_rendezvous(run_t *self, rendezvous_t *rendezvous, bool *out_done) {
    *out_done = !rendezvous->collective;
    if (!rendezvous->collective)
        return hand_to_library(self, rendezvous);
    TRY(collective_poll(rendezvous->collective, out_done));
    return *out_done ? hand_out(self, rendezvous) : NULL;
}

shoal_status_t run_poll_collectives(run_t *self, size_t *finished) {
    shoal_status_t status = run_poll_arrivals(self, false);
    size_t polled = 0;
    for (; polled < self->woken.count && !status; polled++) {
        rendezvous_t *rendezvous = map_get(&self->started, self->woken.items[polled]);
        if (!rendezvous)
            continue;
        bool done = rendezvous->is_woken = false;
        status = run_locate_error(self, rendezvous->participants[0].fiber, rendezvous->instruction->op,
                                  poll_rendezvous(self, rendezvous, &done));
        if (done) {
            RUN_TRACE(self, instruction, NULL, rendezvous->instruction, rendezvous->start_ns);
            destroy_rendezvous(map_remove(&self->started, key_of(rendezvous->context.tag)));
        }
        *finished += done;
    }
    if (polled)
        VEC_REMOVE(&self->woken, 0, polled);
    return status;
}

void run_free_collectives(run_t *self) {
    VEC_EACH (arrival, &self->arrivals)
        arrival->download->destroy(arrival->download);
    VEC_FREE(&self->arrivals);
    MAP_EACH (entry, &self->gathering)
        destroy_rendezvous(entry->value);
    if (self->launch->communicator)
        communicator_watch(self->launch->communicator, NULL, NULL);
    MAP_EACH (entry, &self->started)
        destroy_rendezvous(entry->value);
    map_free(&self->gathering);
    map_free(&self->started);
    VEC_FREE(&self->woken);
}
