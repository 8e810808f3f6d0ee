/* The snapshot store: the tensors of a job's snapshots, in host memory, by checksum. It has this worker's own and the
 * copies that it stores for others, and it is all of a job that outlives an epoch.
 *
 * A tensor may lie here for hours and then be the last copy, so it is not taken on trust. It is checked against its
 * checksum when an epoch starts, before the worker says what it has, and again from time to time (scrubbing), while
 * another copy can still replace it. Checkpoints are written from here too, so saving never holds up a launch. */
#include <assert.h>

#include "worker/core/state.h"

blob_t *snapshot_store_find(const worker_job_t *job, digest_t digest) {
    const snapshot_tensor_t *tensor = map_get(&job->snapshot_store, digest.low);
    return tensor && digest_equal(tensor->digest, digest) ? tensor->host : NULL;
}

static void snapshot_tensor_free(worker_job_t *job, snapshot_tensor_t *tensor) {
    if (!tensor)
        return;
    assert(job->snapshot_bytes >= tensor->host->size);
    job->snapshot_bytes -= tensor->host->size;
    blob_release(tensor->host);
    free(tensor);
}

void snapshot_store_add(const worker_t *self, worker_job_t *job, digest_t digest, blob_t *host) {
    snapshot_tensor_t *tensor = NEW(snapshot_tensor_t);
    *tensor = (snapshot_tensor_t){digest, blob_retain(host), self->now_ns};
    job->snapshot_bytes += host->size;
    snapshot_tensor_free(job, map_put(&job->snapshot_store, digest.low, tensor));
}

void worker_keep_only(worker_job_t *job, wire_INTS digests) {
    map_t staying = {0};
    for (size_t i = 1; i < digests.count; i += 2) {
        snapshot_tensor_t *tensor = map_remove(&job->snapshot_store, digests.items[i]);
        if (tensor)
            map_put(&staying, tensor->digest.low, tensor);
    }
    MAP_EACH (entry, &job->snapshot_store)
        snapshot_tensor_free(job, entry->value);
    map_free(&job->snapshot_store);
    job->snapshot_store = staying;
}

/* Beside another device, copies are in the host's memory, which is not what the coordinator shares out. */
void worker_report_stored(worker_t *self, worker_job_t *job) {
    if (!self->session || !self->options.host_memory || job->snapshot.under_way ||
        job->snapshot_bytes == job->reported_bytes)
        return;
    job->reported_bytes = job->snapshot_bytes;
    WORKER_SEND(self, stored, .job = job->id, .bytes = job->snapshot_bytes);
}

/* As [high, low] pairs. `job` may be NULL. */
static wire_INTS list_stored(const worker_job_t *job, arena_t *arena) {
    if (!job)
        return (wire_INTS){0};
    int64_t *digests = ARENA_ARRAY(arena, int64_t, 2 * job->snapshot_store.count);
    size_t count = 0;
    MAP_EACH (entry, &job->snapshot_store) {
        const snapshot_tensor_t *tensor = entry->value;
        digests[count++] = (int64_t)tensor->digest.high;
        digests[count++] = (int64_t)tensor->digest.low;
    }
    return (wire_INTS){digests, count};
}

void worker_on_inventory(worker_t *self, const msg_inventory_t *inventory) {
    worker_job_t *job = map_get(&self->jobs, inventory->stamp.job);
    if (job && job->check.reports_held) {
        job->check.inventory = inventory->stamp.sequence;
        return;
    }
    arena_t arena = {0};
    WORKER_SEND(self, inventory, .stamp = job ? worker_stamp(job, inventory->stamp.sequence) : inventory->stamp,
                .digests = list_stored(job, &arena));
    arena_clear(&arena);
}

static void send_held(worker_t *self, const worker_job_t *job) {
    arena_t arena = {0};
    WORKER_SEND(self, held, .stamp = worker_stamp(job, 0), .digests = list_stored(job, &arena));
    arena_clear(&arena);
}

static void start_checks(worker_t *self, worker_job_t *job, uint64_t least_age_ns) {
    MAP_EACH (entry, &job->snapshot_store) {
        snapshot_tensor_t *tensor = entry->value;
        if (self->now_ns - tensor->checked_ns < least_age_ns)
            continue;
        worker_task_t *task = worker_start_task(self, TASK_DOWNLOAD, worker_stamp(job, 0), NULL);
        task->subject = arena_copy(&task->arena, &tensor->digest, sizeof tensor->digest);
        task->blob = blob_retain(tensor->host);
        task->checksum = task->checks = true;
        tensor->checked_ns = self->now_ns;
        job->check.tasks++;
    }
}

void worker_report_held(worker_t *self, worker_job_t *job) {
    start_checks(self, job, 0);
    job->check.reports_held = job->check.tasks;
    if (!job->check.tasks)
        send_held(self, job);
}

void worker_scrub(worker_t *self, worker_job_t *job) {
    if (!self->options.scrub_ns || !job->active || job->check.tasks || self->now_ns < job->check.due_ns)
        return;
    job->check.due_ns = self->now_ns + self->options.scrub_ns / 4;
    start_checks(self, job, self->options.scrub_ns);
}

void worker_on_checked(worker_t *self, worker_task_t *task) {
    worker_job_t *job = worker_job_of_task(self, task);
    if (!job)
        return;
    assert(job->check.tasks);
    digest_t expected = *(const digest_t *)task->subject;
    if (!digest_equal(task->digest, expected) && snapshot_store_find(job, expected) == task->blob) {
        snapshot_tensor_free(job, map_remove(&job->snapshot_store, expected.low));
        WORKER_SEND(self, damage, .stamp = task->stamp);
    }
    if (--job->check.tasks == 0 && job->check.reports_held) {
        job->check.reports_held = false;
        send_held(self, job);
        if (job->check.inventory)
            worker_on_inventory(self, &(msg_inventory_t){.stamp = worker_stamp(job, job->check.inventory)});
    }
}

/* The live state may share the tensor, so the damage is done to a copy that takes its place. */
void snapshot_store_corrupt(worker_t *self, worker_job_t *job) {
    if (self->computing == job && !job->store.ids.count)
        return; /* between its check and its restore, a copy is as good as live */
    snapshot_tensor_t *largest = NULL;
    MAP_EACH (entry, &job->snapshot_store)
        if (((snapshot_tensor_t *)entry->value)->host->size > (largest ? largest->host->size : 0))
            largest = entry->value;
    blob_t *damaged = NULL;
    if (largest)
        shoal_status_free(blob_copy(self->options.pool, largest->host->data, largest->host->size, &damaged));
    if (!damaged)
        return;
    *(uint8_t *)damaged->data ^= 1;
    blob_release(largest->host);
    largest->host = damaged;
}

void worker_on_save(worker_t *self, worker_job_t *job, const msg_save_t *save) {
    worker_task_t *task = worker_start_task(self, TASK_SAVE, save->stamp, NULL);
    task->save = message_clone(&task->arena, MSG_save, save);
    task->tensors = ARENA_ARRAY(&task->arena, blob_t *, save->shards.count);
    for (size_t i = 0; i < save->shards.count; i++)
        task->tensors[i] = blob_retain(snapshot_store_find(job, save->shards.items[i].digest));
}

void worker_on_saved(worker_t *self, worker_task_t *task) {
    for (size_t i = 0; i < task->save->shards.count; i++)
        blob_release(task->tensors[i]);
    if (task->status)
        task->status = status_context(task->status, "worker %s", self->options.identity.name);
    if (worker_job_of_task(self, task))
        WORKER_SEND(self, saved, .stamp = task->stamp, .digest = task->digest, .size = task->size,
                    .error_code = shoal_status_code(task->status), .error = shoal_status_message(task->status),
                    .finiteness = task->finiteness, .account = task->account);
}
