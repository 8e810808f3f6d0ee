/* A job's commands, from logical devices to the workers that carry them, and their completions back.
 *
 * A client speaks of logical devices, and never of workers. That is why its log can be sent again, unchanged, to any
 * placement. Here each command is split by job->member_of. With devices 0 and 1 on worker A, and 2 and 3 on B:
 *
 *   launch 7 on devices 0..3   -->   A: launch 7 on 0, 1   -->   done   -->   done 7, once both have answered
 *                                    B: launch 7 on 2, 3   -->   done
 *
 * Commands leave in the order that they came, without waiting for completions; workers work out what depends on what.
 * The one thing that holds them up is a plan that is not in the cache. That command and all behind it are then stalled,
 * in their encoded form, until the client has sent the plan again.
 *
 * A command's contents are the client's, so they are checked and never asserted. One that is malformed ends its job. */
#include <assert.h>

#include "common/tensor/layout.h"
#include "coordinator/core/dispatch/private.h"
#include "coordinator/core/observe/observe.h"
#include "coordinator/core/recovery/recovery.h"
#include "coordinator/core/schedule/schedule.h"

static void pending_free(coordinator_t *self, pending_t *pending) {
    plans_release(self, pending->plan);
    shoal_status_free(pending->failure);
    free(pending);
}

void stream_reset(coordinator_t *self, cluster_job_t *job) {
    MAP_EACH (entry, &job->dispatch->pending)
        pending_free(self, entry->value);
    map_free(&job->dispatch->pending);
    text_free(&job->dispatch->stalled);
    plans_release(self, job->dispatch->stalled_on);
    job->dispatch->stalled_on = NULL;
}

void stream_start(cluster_job_t *job) {
    assert(!job->dispatch->pending.count && !job->dispatch->stalled_on);
    job->dispatch->last_sequence = 0;
}

bool stream_is_busy(const cluster_job_t *job) {
    return job->dispatch->pending.count;
}

bool stream_has_pending_before(const cluster_job_t *job, uint64_t sequence) {
    MAP_EACH (entry, &job->dispatch->pending)
        if (entry->key < sequence)
            return true;
    return false;
}

static pending_t *await(cluster_job_t *job, uint64_t sequence, size_t workers) {
    assert(workers >= 1 && sequence == job->dispatch->last_sequence);
    pending_t *pending = NEW(pending_t);
    pending->awaited = workers;
    map_put(&job->dispatch->pending, sequence, pending);
    return pending;
}

static shoal_status_t malformed(const char *what) {
    return status_errorf(SHOAL_INVALID_ARGUMENT, "the client sent %s", what);
}

/* Devices, or positions, sorted by the worker that carries them. */
typedef struct {
    member_t *member;
    const int64_t *items; /* rising indices into the list that was grouped */
    size_t count;
} worker_group_t;

/* Groups come in the order of their first items. */
static size_t group_by_member(const cluster_job_t *job, wire_INTS devices, arena_t *arena,
                              worker_group_t **out_groups) {
    worker_group_t *groups = ARENA_ARRAY(arena, worker_group_t, MIN(job->members.count, devices.count));
    size_t *group_of = ARENA_ARRAY(arena, size_t, job->members.count), count = 0;
    for (size_t i = 0; i < devices.count; i++) {
        size_t member = job->member_of[devices.items[i]];
        if (!group_of[member]) {
            groups[count].member = job->members.items[member];
            group_of[member] = ++count;
        }
        groups[group_of[member] - 1].count++;
    }
    int64_t *items = ARENA_ARRAY(arena, int64_t, devices.count);
    size_t *next = ARENA_ARRAY(arena, size_t, count);
    for (size_t g = 0, start = 0; g < count; start += groups[g++].count) {
        groups[g].items = items + start;
        next[g] = start;
    }
    for (size_t i = 0; i < devices.count; i++)
        items[next[group_of[job->member_of[devices.items[i]]] - 1]++] = (int64_t)i;
    *out_groups = groups;
    return count;
}

static wire_INTS pick(wire_INTS values, const int64_t *indices, size_t count, arena_t *arena) {
    int64_t *picked = ARENA_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        picked[i] = values.items[indices[i]];
    return (wire_INTS){picked, count};
}

static bool devices_valid(const cluster_job_t *job, wire_INTS devices) {
    for (size_t i = 0; i < devices.count; i++)
        if ((uint64_t)devices.items[i] >= job->open->spec.devices)
            return false;
    return devices.count >= 1 && devices.count <= job->open->spec.devices;
}

/* The group's part of a batch. */
static void pick_payloads(const msg_put_t *put, const worker_group_t *group, arena_t *arena, msg_put_t *own) {
    size_t payload_bytes = put->data.size / (put->payload_of.items[put->payload_of.count - 1] + 1), count = 0;
    const int64_t *payloads = pick(put->payload_of, group->items, group->count, arena).items;
    int64_t *payload_of = ARENA_ARRAY(arena, int64_t, group->count);
    char *data = ARENA_ARRAY(arena, char, MIN(put->data.size, group->count * payload_bytes));
    for (size_t i = 0; i < group->count; i++) {
        if (!i || payloads[i] != payloads[i - 1])
            memcpy(data + count++ * payload_bytes, (const char *)put->data.data + payloads[i] * payload_bytes,
                   payload_bytes);
        payload_of[i] = (int64_t)count - 1;
    }
    own->payload_of = (wire_INTS){payload_of, group->count};
    own->data = (wire_BYTES){data, count * payload_bytes};
}

/* Has each group from `first` on expect `put`'s tensor, and pass it on in a binary tree. */
static void broadcast(coordinator_t *self, const msg_put_t *put, const worker_group_t *groups, size_t count,
                      size_t first, arena_t *arena) {
    for (size_t g = first; g < count; g++) {
        msg_put_t own = *put;
        own.devices = pick(put->devices, groups[g].items, groups[g].count, arena);
        if (put->payload_of.count)
            pick_payloads(put, &groups[g], arena, &own);
        FORWARD(self, groups[g].member, put, &own);
        for (size_t child = 2 * g + 1; !put->is_inline && child <= 2 * g + 2 && child < count; child++)
            TELL(self, groups[g].member, fetch, .stamp = put->stamp, .id = put->id, .device = own.devices.items[0],
                 .node = groups[child].member->node);
    }
}

static bool data_valid(const msg_put_t *put) {
    wire_INTS payloads = put->payload_of;
    if (!payloads.count)
        return put->data.size <= MAX_INLINE_TENSOR_BYTES;
    uint64_t count = 0;
    for (size_t i = 0; i < payloads.count; i++) {
        count += (uint64_t)payloads.items[i] == count;
        if (!count || (uint64_t)payloads.items[i] != count - 1)
            return false;
    }
    return put->is_inline && payloads.count == put->devices.count && put->data.size && put->data.size % count == 0 &&
           put->data.size <= MIN(MAX_BATCH_BYTES, count * MAX_INLINE_TENSOR_BYTES);
}

static shoal_status_t on_put(coordinator_t *self, cluster_job_t *job, const msg_put_t *put, arena_t *arena) {
    if (!devices_valid(job, put->devices) || !data_valid(put))
        return malformed("a put for devices that the job does not have, or with too much data");
    worker_group_t *groups;
    size_t count = group_by_member(job, put->devices, arena, &groups);
    broadcast(self, put, groups, count, 0, arena);
    await(job, put->stamp.sequence, count);
    return NULL;
}

static shoal_status_t on_copy(coordinator_t *self, cluster_job_t *job, const msg_copy_t *copy, arena_t *arena) {
    if (!copy->devices.count) {
        VEC_EACH (member, &job->members)
            FORWARD(self, *member, copy, copy);
        await(job, copy->stamp.sequence, job->members.count);
        return NULL;
    }
    if (!devices_valid(job, copy->devices) || copy->from_device >= job->open->spec.devices)
        return malformed("a copy between devices that the job does not have");
    /* The source comes first, so that its worker is the root of the tree. */
    int64_t *devices = ARENA_ARRAY(arena, int64_t, copy->devices.count + 1);
    devices[0] = (int64_t)copy->from_device;
    memcpy(devices + 1, copy->devices.items, copy->devices.count * sizeof *devices);
    msg_put_t put = {.stamp = copy->stamp,
                     .id = copy->id,
                     .devices = {devices, copy->devices.count + 1},
                     .shape = copy->shape,
                     .is_inline = false};
    worker_group_t *groups;
    size_t count = group_by_member(job, put.devices, arena, &groups);
    msg_copy_t local = *copy;
    local.devices = pick(put.devices, groups[0].items + 1, groups[0].count - 1, arena);
    if (local.devices.count)
        FORWARD(self, groups[0].member, copy, &local);
    for (size_t child = 1; child <= 2 && child < count; child++)
        TELL(self, groups[0].member, fetch, .stamp = copy->stamp, .id = copy->from, .device = copy->from_device,
             .node = groups[child].member->node);
    broadcast(self, &put, groups, count, 1, arena);
    await(job, copy->stamp.sequence, count - !local.devices.count);
    return NULL;
}

static void split_fetch(coordinator_t *self, const cluster_job_t *job, const msg_fetch_t *fetch) {
    const int64_t *devices = fetch->devices.items;
    for (size_t first = 0, end; first < fetch->devices.count; first = end) {
        end = job_run_end(job, fetch->devices, first);
        TELL(self, job->members.items[job->member_of[devices[first]]], fetch, .stamp = fetch->stamp, .id = fetch->id,
             .relay = true, .devices = {devices + first, end - first}, .first = first);
    }
}

static shoal_status_t on_fetch(coordinator_t *self, cluster_job_t *job, const msg_fetch_t *fetch) {
    if (fetch->device >= job->open->spec.devices || fetch->node ||
        (fetch->devices.count && !devices_valid(job, fetch->devices)))
        return malformed("a fetch from a device that the job does not have");
    if (fetch->devices.count)
        split_fetch(self, job, fetch);
    else
        FORWARD(self, job->members.items[job->member_of[fetch->device]], fetch, fetch);
    return NULL;
}

/* One execute for each replica that has a position in the group. */
static void send_launch(coordinator_t *self, const msg_launch_t *launch, const cached_plan_t *plan,
                        const worker_group_t *group, arena_t *arena) {
    const msg_signature_t *signature = &plan->plan.signature;
    size_t width = launch->shards.count / signature->assignment.count, count = 0;
    wire_INTS devices = pick(signature->assignment, group->items, group->count, arena);
    int64_t *shards = ARENA_ARRAY(arena, int64_t, group->count * width);
    msg_execute_t *executes = ARENA_ARRAY(arena, msg_execute_t, group->count);
    for (size_t i = 0; i < group->count; i++) {
        uint64_t replica = group->items[i] / signature->cores;
        if (!count || executes[count - 1].replica != replica)
            executes[count++] = (msg_execute_t){.replica = replica,
                                                .positions = {group->items + i, 0},
                                                .devices = {devices.items + i, 0},
                                                .shards = {shards + i * width, 0}};
        msg_execute_t *execute = &executes[count - 1];
        execute->positions.count = ++execute->devices.count;
        execute->shards.count += width;
        for (size_t a = 0; a < width; a++)
            shards[i * width + a] = launch->shards.items[group->items[i] * width + a];
    }
    msg_launch_t own = *launch;
    own.key = plan->alias_key;
    own.shards.count = 0;
    own.executes.items = executes;
    own.executes.count = count;
    FORWARD(self, group->member, launch, &own);
}

static bool launch_valid(const msg_launch_t *launch, const msg_signature_t *signature) {
    size_t width = 0;
    for (size_t a = 0; a < launch->arguments.count; a++)
        width += launch->arguments.items[a] < 0;
    return launch->arguments.count == signature->arguments.count && launch->results.count == signature->results.count &&
           launch->shards.count == width * signature->assignment.count;
}

/* Takes `plan`. */
static shoal_status_t on_planned(coordinator_t *self, cluster_job_t *job, const message_t *message, cached_plan_t *plan,
                                 arena_t *arena) {
    assert(plan->state == PLAN_COMPILED);
    const msg_signature_t *signature = &plan->plan.signature;
    const msg_launch_t *launch = message->kind == MSG_launch ? &message->launch : NULL;
    if (!devices_valid(job, signature->assignment) || (launch && !launch_valid(launch, signature))) {
        plans_release(self, plan);
        return malformed("a launch that does not suit its program");
    }
    worker_group_t *groups;
    size_t count = group_by_member(job, signature->assignment, arena, &groups);
    bool *launched = ARENA_ARRAY(arena, bool, job->members.count);
    for (size_t g = 0; g < count; g++) {
        launched[groups[g].member->index] = true;
        if (launch)
            send_launch(self, launch, plan, &groups[g], arena);
        else
            TELL(self, groups[g].member, prepare, .stamp = message->prepare.stamp, .key = plan->alias_key);
    }
    for (size_t m = 0; launch && launch->frees.count && m < job->members.count; m++)
        if (!launched[m])
            TELL(self, job->members.items[m], release, .stamp = launch->stamp, .ids = launch->frees);
    pending_t *pending = await(job, launch ? launch->stamp.sequence : message->prepare.stamp.sequence, count);
    pending->plan = plan;
    pending->is_launch = launch;
    if (launch)
        observe_on_dispatch(self, job, launch);
    pending->on_all = count == job->members.count;
    pending->step = launch ? launch->step : 0;
    return NULL;
}

static const msg_stamp_t *stamp_of(const message_t *message) {
    switch (message->kind) {
    case MSG_prepare: return &message->prepare.stamp;
    case MSG_put: return &message->put.stamp;
    case MSG_copy: return &message->copy.stamp;
    case MSG_fetch: return &message->fetch.stamp;
    case MSG_launch: return &message->launch.stamp;
    case MSG_release: return &message->release.stamp;
    case MSG_snapshot: return &message->snapshot.stamp;
    case MSG_keep: return &message->keep.stamp;
    case MSG_save: return &message->save.stamp;
    case MSG_chunk: return &message->chunk.stamp;
    case MSG_host_transfer: return &message->host_transfer.stamp;
    default: return NULL;
    }
}

static shoal_status_t dispatch(coordinator_t *self, cluster_job_t *job, const message_t *message, arena_t *arena) {
    if (message->kind == MSG_snapshot) {
        snapshots_start(self, job, &message->snapshot);
        return NULL;
    }
    uint64_t sequence = stamp_of(message)->sequence;
    if (sequence <= job->dispatch->last_sequence || sequence >= REPLICATION_KEYS ||
        job->dispatch->pending.count > 2 * MAX_COMMANDS_IN_FLIGHT)
        return malformed("a command out of order, or beyond its credit");
    cached_plan_t *plan = NULL;
    if (message->kind == MSG_launch || message->kind == MSG_prepare) {
        plan = plans_acquire(self, job, message->kind == MSG_launch ? message->launch.key : message->prepare.key);
        if (!plan)
            return status_errorf(SHOAL_INTERNAL, "two programs have almost the same key");
        if (plan->state != PLAN_COMPILED) {
            job->dispatch->stalled_on = plan;
            return NULL;
        }
    }
    job->dispatch->last_sequence = sequence;
    if (!job->dispatch->pending.count)
        observe_on_busy(self, job);
    switch (message->kind) {
    case MSG_put: return on_put(self, job, &message->put, arena);
    case MSG_copy: return on_copy(self, job, &message->copy, arena);
    case MSG_fetch: return on_fetch(self, job, &message->fetch);
    case MSG_release:
        VEC_EACH (member, &job->members)
            FORWARD(self, *member, release, &message->release);
        return NULL;
    default: return plan ? on_planned(self, job, message, plan, arena) : NULL;
    }
}

/* Runs the command, or queues it behind a plan that is not here. */
static shoal_status_t run_or_stall(coordinator_t *self, cluster_job_t *job, const message_t *message) {
    arena_t arena = {0};
    shoal_status_t status = job->dispatch->stalled_on ? NULL : dispatch(self, job, message, &arena);
    arena_clear(&arena);
    if (job->dispatch->stalled_on)
        message_encode(message->kind, &message->launch, &job->dispatch->stalled);
    return status || job->dispatch->stalled.size <= MAX_FRAME_BYTES ? status : malformed("commands beyond its credit");
}

static void relay(coordinator_t *self, cluster_job_t *job, uint64_t node, const message_t *message) {
    const member_t *member = map_get(&self->members_by_node, node);
    if (member && member->job == job)
        message_encode(message->kind, &message->chunk, outbox_to(self->effects->outbox, member->session));
}

void stream_on_command(coordinator_t *self, cluster_job_t *job, const message_t *message) {
    assert(job->phase == JOB_RUNNING);
    const msg_stamp_t *stamp = stamp_of(message);
    if (!stamp || stamp->job != job->id || stamp->epoch != job->epoch)
        return;
    shoal_status_t status = NULL;
    if (message->kind == MSG_chunk)
        relay(self, job, message->chunk.node, message);
    else if (message->kind == MSG_host_transfer)
        relay(self, job, message->host_transfer.node, message);
    else if (message->kind == MSG_save && message->save.device < job->open->spec.devices)
        FORWARD(self, job->members.items[job->member_of[message->save.device]], save, &message->save);
    else if (message->kind == MSG_save)
        status = malformed("a save from a device that the job does not have");
    else if (message->kind == MSG_keep)
        snapshots_commit(self, job);
    else
        status = run_or_stall(self, job, message);
    if (status)
        jobs_end(self, job, status);
}

void stream_resume(coordinator_t *self, cluster_job_t *job) {
    assert(job->dispatch->stalled_on && job->phase == JOB_RUNNING);
    cached_plan_t *plan = job->dispatch->stalled_on;
    text_t stalled = job->dispatch->stalled;
    job->dispatch->stalled_on = NULL;
    job->dispatch->stalled = (text_t){0};
    arena_t arena = {0};
    shoal_status_t status = NULL;
    for (wire_BYTES rest = {stalled.data, stalled.size}; rest.size && !status;) {
        message_t message;
        status = message_decode(&rest, &arena, &message);
        if (!status)
            status = run_or_stall(self, job, &message);
    }
    arena_clear(&arena);
    text_free(&stalled);
    plans_release(self, plan);
    if (status)
        jobs_end(self, job, status);
}

static void add_cost(msg_cost_t *total, const msg_cost_t *cost) {
    total->queue_ns = MAX(total->queue_ns, cost->queue_ns);
    total->transfer_ns = MAX(total->transfer_ns, cost->transfer_ns);
    total->compute_ns = MAX(total->compute_ns, cost->compute_ns);
    total->collective_ns = MAX(total->collective_ns, cost->collective_ns);
    total->collective_bytes += cost->collective_bytes;
    total->energy_uj += cost->energy_uj;
    total->has_nan |= cost->has_nan;
    total->unmetered |= cost->unmetered;
    total->peak_memory_bytes = MAX(total->peak_memory_bytes, cost->peak_memory_bytes);
}

void stream_on_done(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_done_t *done) {
    pending_t *pending = member->job == job ? map_get(&job->dispatch->pending, done->stamp.sequence) : NULL;
    if (!pending)
        return;
    add_cost(&pending->cost, &done->cost);
    recovery_on_done(member, &done->cost);
    observe_on_done(self, member, done, pending->is_launch, pending->on_all);
    if (done->error_code && !pending->failure)
        pending->failure = shoal_status_new((shoal_code_t)done->error_code, done->error);
    if (--pending->awaited)
        return;
    shortage_on_done(job, done->stamp.sequence);
    observe_on_complete(self, job, done->stamp.sequence, pending->is_launch, pending->step);
    TELL(self, job, done, .stamp = done->stamp, .cost = pending->cost,
         .error_code = shoal_status_code(pending->failure), .error = shoal_status_message(pending->failure));
    pending_free(self, map_remove(&job->dispatch->pending, done->stamp.sequence));
}
