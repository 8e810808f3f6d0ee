/* Taking a snapshot: the job's state as of one sequence number, while later launches go on.
 *
 * Nothing is copied. The store is cloned, which pins its slots, and a buffer that is shared is never overwritten: the
 * next launch writes its results elsewhere. When the pinned slots are all defined, a task takes each buffer's checksum
 * (after downloading it, from an accelerator), and it goes into the snapshot store under that. A tensor that has not
 * changed since the last snapshot is there already, and costs nothing.
 *
 * The manifest then says which checksum each id has. Where the copies go, and when the snapshot has committed, is for
 * the coordinator and the client to decide; the worker hears of them as `replicate` and `keep`. */
#include <assert.h>

#include "common/tensor/layout.h"
#include "worker/core/state.h"

/* The slots that hold one buffer, while its checksum is computed. */
typedef VEC(store_slot_t *) slot_list_t;

void worker_on_snapshot(worker_t *self, worker_job_t *job, const msg_snapshot_t *snapshot) {
    if (job->snapshot.under_way)
        return;
    job->snapshot.under_way = true;
    job->snapshot.sequence = snapshot->stamp.sequence;
    job->snapshot.pinned = store_clone(&job->store);
    worker_pause_plan(self, job, snapshot);
}

static bool all_defined(const store_t *store) {
    MAP_EACH (entry, &store->ids)
        VEC_EACH (binding, (bindings_t *)entry->value)
            if (!binding->slot->buffer)
                return false;
    return true;
}

/* One task for each buffer that is not in the snapshot store already. */
static void start_hashing(worker_t *self, worker_job_t *job) {
    assert(job->snapshot.under_way && !job->snapshot.hashing);
    map_t tasks = {0};
    MAP_EACH (entry, &job->snapshot.pinned.ids) {
        VEC_EACH (binding, (bindings_t *)entry->value) {
            store_slot_t *slot = binding->slot;
            if (slot->has_digest && snapshot_store_find(job, slot->digest))
                continue;
            worker_task_t *task = map_get(&tasks, (uintptr_t)slot->buffer);
            if (!task) {
                task = worker_start_task(self, TASK_DOWNLOAD, worker_stamp(job, 0), NEW(slot_list_t));
                task->blob = blob_retain(slot->buffer);
                task->checksum = task->pins = true;
                map_put(&tasks, (uintptr_t)slot->buffer, task);
            }
            VEC_PUSH((slot_list_t *)task->subject, slot_retain(slot));
        }
    }
    job->snapshot.hashing = true;
    job->snapshot.tasks = tasks.count;
    map_free(&tasks);
}

/* The next launch could not update the buffer in place. On the host's cores that costs about as much as reading it did.
 * On an accelerator that copy is all that the job loses, since the reading goes on beside its launches. */
static uint64_t cost_to_job_ns(const worker_t *self, const worker_task_t *task) {
    enum { ACCELERATOR_BYTES_PER_NS = 200 }; /* a slow one's; an H100 copies 1,500 */
    return self->options.accelerator ? task->blob->size / ACCELERATOR_BYTES_PER_NS
                                     : 2 * (task->cost.transfer_ns + task->cost.compute_ns);
}

void worker_on_hashed(worker_t *self, worker_task_t *task) {
    slot_list_t *slots = task->subject;
    VEC_EACH (slot, slots) {
        (*slot)->has_digest = !task->status;
        (*slot)->digest = task->digest;
        slot_release(*slot);
    }
    VEC_FREE(slots);
    free(slots);
    worker_job_t *job = worker_job_of_task(self, task);
    if (job && task->status) {
        worker_fail(self, job, 0, status_context(status_clone(task->status), "taking a snapshot"));
    } else if (job) {
        snapshot_store_add(self, job, task->digest, task->blob);
        assert(job->snapshot.tasks);
        job->snapshot.tasks--;
        worker_charge_snapshot(job, cost_to_job_ns(self, task));
    }
}

/* One shard for each run of an id's devices that hold the same tensor. */
static void send_manifest(worker_t *self, worker_job_t *job) {
    arena_t arena = {0};
    VEC(msg_shard_t) shards = {0};
    MAP_EACH (entry, &job->snapshot.pinned.ids) {
        const bindings_t *bindings = entry->value;
        int64_t *devices = ARENA_ARRAY(&arena, int64_t, bindings->count);
        const store_slot_t *previous = NULL;
        for (size_t i = 0; i < bindings->count; i++) {
            const store_slot_t *slot = bindings->items[i].slot;
            devices[i] = bindings->items[i].device;
            if (!previous || !digest_equal(previous->digest, slot->digest) ||
                previous->replica_group != slot->replica_group || !shape_equal(&previous->shape, &slot->shape))
                VEC_PUSH(&shards, (msg_shard_t){.id = entry->key,
                                                .devices = {devices + i, 0},
                                                .shape = shape_to_message(&slot->shape),
                                                .digest = slot->digest,
                                                .replica_group = slot->replica_group});
            shards.items[shards.count - 1].devices.count++;
            previous = slot;
        }
    }
    WORKER_SEND(self, manifest, .stamp = worker_stamp(job, job->snapshot.sequence),
                .shards = {shards.items, shards.count}, .cost_ns = job->snapshot.cost_ns);
    job->snapshot.cost_ns = 0;
    VEC_FREE(&shards);
    arena_clear(&arena);
}

void worker_snapshot_advance(worker_t *self, worker_job_t *job) {
    if (!job->snapshot.under_way)
        return;
    if (!job->snapshot.hashing && all_defined(&job->snapshot.pinned))
        start_hashing(self, job);
    if (!job->snapshot.hashing || job->snapshot.tasks)
        return;
    send_manifest(self, job);
    store_clear(&job->snapshot.pinned);
    job->snapshot.under_way = job->snapshot.hashing = false;
}
