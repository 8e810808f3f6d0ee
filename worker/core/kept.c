/* The tensors of snapshots, kept by checksum: checking that they still match it, and saving them to disk. */
#include "worker/core/state.h"

blob_t *worker_kept_find(const worker_job_t *job, digest_t digest) {
    const kept_t *kept = map_get(&job->kept, digest.low);
    return kept && digest_equal(kept->digest, digest) ? kept->host : NULL;
}

static void kept_free(worker_job_t *job, kept_t *kept) {
    if (!kept)
        return;
    job->kept_bytes -= kept->host->size;
    blob_release(kept->host);
    free(kept);
}

void worker_kept_add(const worker_t *self, worker_job_t *job, digest_t digest, blob_t *host) {
    kept_t *kept = NEW(kept_t);
    *kept = (kept_t){digest, blob_retain(host), self->now_ns};
    job->kept_bytes += host->size;
    kept_free(job, map_put(&job->kept, digest.low, kept));
}

void worker_keep_only(worker_job_t *job, wire_INTS digests) {
    map_t staying = {0};
    for (size_t i = 1; i < digests.count; i += 2) {
        kept_t *kept = map_remove(&job->kept, digests.items[i]);
        if (kept)
            map_put(&staying, kept->digest.low, kept);
    }
    MAP_EACH (entry, &job->kept)
        kept_free(job, entry->value);
    map_free(&job->kept);
    job->kept = staying;
}

/* Beside another device, copies are in the host's memory, which is not what the coordinator shares out. */
void worker_report_stored(worker_t *self, worker_job_t *job) {
    if (!self->session || !self->options.host_memory || job->snapshot.under_way ||
        job->kept_bytes == job->reported_bytes)
        return;
    job->reported_bytes = job->kept_bytes;
    WORKER_SEND(self, stored, job->id, job->kept_bytes);
}

/* As [high, low] pairs. `job` may be NULL. */
static wire_INTS list_kept(const worker_job_t *job, arena_t *arena) {
    if (!job)
        return (wire_INTS){0};
    int64_t *digests = ARENA_ARRAY(arena, int64_t, 2 * job->kept.count);
    size_t count = 0;
    MAP_EACH (entry, &job->kept) {
        const kept_t *kept = entry->value;
        digests[count++] = (int64_t)kept->digest.high;
        digests[count++] = (int64_t)kept->digest.low;
    }
    return (wire_INTS){digests, count};
}

void worker_on_census(worker_t *self, const msg_census_t *census) {
    worker_job_t *job = map_get(&self->jobs, census->stamp.job);
    if (job && job->check.reports_held) {
        job->check.census = census->stamp.sequence;
        return;
    }
    arena_t arena = {0};
    WORKER_SEND(self, census, job ? worker_stamp(job, census->stamp.sequence) : census->stamp, list_kept(job, &arena));
    arena_clear(&arena);
}

static void send_held(worker_t *self, const worker_job_t *job) {
    arena_t arena = {0};
    WORKER_SEND(self, held, worker_stamp(job, 0), list_kept(job, &arena));
    arena_clear(&arena);
}

static void start_checks(worker_t *self, worker_job_t *job, uint64_t least_age_ns) {
    MAP_EACH (entry, &job->kept) {
        kept_t *kept = entry->value;
        if (self->now_ns - kept->checked_ns < least_age_ns)
            continue;
        worker_task_t *task = worker_start_task(self, TASK_DOWNLOAD, worker_stamp(job, 0), NULL);
        task->subject = arena_copy(&task->arena, &kept->digest, sizeof kept->digest);
        task->blob = blob_retain(kept->host);
        task->checksum = task->checks = true;
        kept->checked_ns = self->now_ns;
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
    worker_job_t *job = worker_active_job(self, task->stamp);
    if (!job)
        return;
    digest_t expected = *(const digest_t *)task->subject;
    if (!digest_equal(task->digest, expected) && worker_kept_find(job, expected) == task->blob) {
        kept_free(job, map_remove(&job->kept, expected.low));
        WORKER_SEND(self, damage, .stamp = task->stamp);
    }
    if (--job->check.tasks == 0 && job->check.reports_held) {
        job->check.reports_held = false;
        send_held(self, job);
        if (job->check.census)
            worker_on_census(self, &(msg_census_t){.stamp = worker_stamp(job, job->check.census)});
    }
}

/* The live state may share the tensor, so the damage is done to a copy that takes its place. */
void worker_kept_corrupt(worker_t *self, worker_job_t *job) {
    if (self->computing == job && !job->store.ids.count)
        return; /* between its check and its restore, a copy is as good as live */
    kept_t *largest = NULL;
    MAP_EACH (entry, &job->kept)
        if (((kept_t *)entry->value)->host->size > (largest ? largest->host->size : 0))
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
        task->tensors[i] = blob_retain(worker_kept_find(job, save->shards.items[i].digest));
}

void worker_on_saved(worker_t *self, worker_task_t *task) {
    for (size_t i = 0; i < task->save->shards.count; i++)
        blob_release(task->tensors[i]);
    if (task->status)
        task->status = status_context(task->status, "worker %s", self->options.identity.name);
    if (worker_active_job(self, task->stamp))
        WORKER_SEND(self, saved, task->stamp, task->digest, task->size, shoal_status_code(task->status),
                    shoal_status_message(task->status), task->finiteness, task->account);
}
