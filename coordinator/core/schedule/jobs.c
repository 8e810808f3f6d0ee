/* A job's life: its epochs and its end.
 *
 * An epoch is a stretch of the job on one set of workers. Whatever goes wrong, and whenever the job should move, the
 * remedy is the same: end the epoch, and have the client open the next.
 *
 *              open            placed            all have             copies
 *   DETACHED -------> WAITING -------> FENCING ------------> RESTORING -------> RUNNING
 *                      ^   ^              |     answered                are made    |
 *                      |   +--------------+                                         |
 *                      |   state is missing                                         |
 *                      +----------------------------- BROKEN <----------------------+
 *                                   open                           a fault
 *
 * A fault leads to BROKEN from the earlier phases too, an `open` leads from any phase to WAITING, and the loss of the
 * client from any to DETACHED. A planned move skips BROKEN: the job runs on until its client has a snapshot and opens.
 *
 * Only the client numbers epochs, since it outlives coordinators and knows which snapshot counts. */
#include <assert.h>
#include <inttypes.h>

#include "coordinator/core/dispatch/dispatch.h"
#include "coordinator/core/membership/membership.h"
#include "coordinator/core/observe/observe.h"
#include "coordinator/core/recovery/recovery.h"
#include "coordinator/core/schedule/private.h"

#define LONGEST_FINGERPRINT_BYTES (4 * KIB)

cluster_job_t *jobs_find_or_add(coordinator_t *self, uint64_t id) {
    cluster_job_t *job = map_get(&self->jobs_by_id, id);
    if (job || self->jobs.count >= MAX_JOBS)
        return job;
    job = NEW(cluster_job_t);
    job->id = id;
    job->membership = membership_job_new();
    job->schedule = schedule_job_new();
    job->recovery = recovery_job_new();
    job->dispatch = dispatch_job_new();
    job->observe = observe_job_new();
    job->schedule->lease = leases_for_orphan(self);
    VEC_PUSH(&self->jobs, job);
    map_put(&self->jobs_by_id, id, job);
    return job;
}

static void replace_text(char **text, const char *value) {
    char *copy = value ? mem_strdup(value) : NULL;
    free(*text);
    *text = copy;
}

void jobs_advance(cluster_job_t *job, job_phase_t phase) {
    assert(phase == JOB_WAITING ? job->phase == JOB_FENCING : phase == job->phase + 1);
    job->phase = phase;
    assert(phase == JOB_WAITING || job_is_under_way(job));
    if (phase == JOB_RUNNING)
        replace_text(&job->schedule->reason, NULL);
}

/* Forgets the epoch's work. */
static void jobs_reset(coordinator_t *self, cluster_job_t *job) {
    stream_reset(self, job);
    recovery_reset(job);
    job->schedule->moving = false;
}

void jobs_break(coordinator_t *self, cluster_job_t *job) {
    assert(job->phase != JOB_DETACHED);
    jobs_reset(self, job);
    job->phase = JOB_BROKEN;
}

void jobs_on_leave(cluster_job_t *job, const member_t *member) {
    members_drop(&job->members, member);
    members_drop(&job->backups, member);
}

static void vacate(coordinator_t *self, cluster_job_t *job) {
    VEC_EACH (member, &job->members)
        (*member)->job = NULL;
    job->members.count = job->backups.count = 0;
    self->schedule->changed = true;
}

void jobs_release(coordinator_t *self, cluster_job_t *job) {
    recovery_close_links(self, job);
    if (job->members.count)
        vacate(self, job);
    job->backups.count = 0;
}

static void unlink_session(coordinator_t *self, cluster_job_t *job) {
    session_t *session = map_get(&self->sessions, job->session);
    if (session)
        session->job = NULL;
    job->session = 0;
}

static void jobs_free(coordinator_t *self, cluster_job_t *job) {
    jobs_reset(self, job);
    vacate(self, job);
    unlink_session(self, job);
    tracing_free(self, job);
    members_forget_job(self, job);
    for (size_t i = 0; i < self->jobs.count; i++)
        if (self->jobs.items[i] == job)
            VEC_REMOVE(&self->jobs, i, 1);
    map_remove(&self->jobs_by_id, job->id);
    VEC_FREE(&job->members);
    VEC_FREE(&job->backups);
    free(job->member_of);
    free(job->user);
    membership_job_destroy(&job->membership);
    schedule_job_destroy(&job->schedule);
    recovery_job_destroy(&job->recovery);
    dispatch_job_destroy(&job->dispatch);
    observe_job_destroy(&job->observe);
    arena_clear(&job->arena);
    free(job);
}

void jobs_clear(coordinator_t *self) {
    while (self->jobs.count)
        jobs_free(self, self->jobs.items[0]);
    VEC_FREE(&self->jobs);
    map_free(&self->jobs_by_id);
}

void jobs_end(coordinator_t *self, cluster_job_t *job, shoal_status_t status) {
    assert(map_get(&self->jobs_by_id, job->id) == job);
    observe_log(self, status ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, job, NULL, "job %016" PRIx64 " ended%s%s", job->id,
                status ? ": " : "", shoal_status_message(status));
    timeline_on_end(self, job, status);
    if (status)
        tracing_on_end(self, job);
    if (job->session)
        TELL(self, job, end, .stamp = job_stamp(job, 0), .error_code = shoal_status_code(status),
             .error = shoal_status_message(status));
    else
        leases_add_tombstone(self, job, status);
    VEC_EACH (member, &self->members)
        members_release(self, *member, job, 0);
    shoal_status_free(status);
    jobs_free(self, job);
}

static bool shards_valid(const msg_open_t *open) {
    for (size_t s = 0; s < open->shards.count; s++)
        for (size_t d = 0; d < open->shards.items[s].devices.count; d++)
            if ((uint64_t)open->shards.items[s].devices.items[d] >= open->spec.devices)
                return false;
    return true;
}

static const char *check_open(const coordinator_t *self, const msg_open_t *open, const session_t *session) {
    const msg_job_spec_t *spec = &open->spec;
    const cluster_job_t *job = map_get(&self->jobs_by_id, open->stamp.job);
    bool has_owner = job && job->open;
    if (open->stamp.job != job_id_of(open->secret) || (has_owner && !digest_equal(open->secret, job->open->secret)))
        return "the job's secret is wrong";
    if (has_owner && spec->devices != job->open->spec.devices)
        return "a job keeps its number of devices";
    if (has_owner && strcmp(job->user, session->user) != 0)
        return "the job was opened with another key";
    if (session->job && session->job->id != open->stamp.job)
        return "a connection serves one job";
    bool counts_valid = open->stamp.epoch >= 1 && spec->devices >= 1 && spec->devices <= MAX_LOGICAL_DEVICES &&
                        spec->min_workers >= 1 && spec->min_workers <= MAX_WORKERS && spec->max_workers >= 1 &&
                        spec->copies >= 1 && spec->copies <= MAX_WORKERS && open->previous.count <= MAX_WORKERS &&
                        open->copy_workers.count <= MAX_WORKERS;
    bool names_valid = strlen(spec->name) <= MAX_NAME_BYTES && strlen(spec->kind) <= MAX_NAME_BYTES &&
                       strlen(open->fingerprint) <= LONGEST_FINGERPRINT_BYTES;
    return counts_valid && names_valid && shards_valid(open) ? NULL : "the job's description is not valid";
}

void jobs_on_open(coordinator_t *self, uint64_t session_id, const msg_open_t *open) {
    session_t *session = map_get(&self->sessions, session_id);
    const char *refusal = check_open(self, open, session);
    shoal_status_t status =
        refusal ? shoal_status_new(SHOAL_INVALID_ARGUMENT, refusal) : leases_check_return(self, open);
    cluster_job_t *job = status ? NULL : jobs_find_or_add(self, open->stamp.job);
    if (!job) {
        status =
            status ? status : status_errorf(SHOAL_RESOURCE_EXHAUSTED, "the cluster has as many jobs as it can have");
        SEND(self->effects->outbox, session_id, end, .stamp = open->stamp, .error_code = shoal_status_code(status),
             .error = shoal_status_message(status));
        coordinator_close(self, session_id, shoal_status_message(status));
        shoal_status_free(status);
        return;
    }
    if (open->stamp.epoch <= job->epoch)
        return;
    bool is_new = !job->open;
    jobs_reset(self, job);
    unlink_session(self, job);
    arena_clear(&job->arena);
    job->open = message_clone(&job->arena, MSG_open, open);
    job->epoch = open->stamp.epoch;
    job->session = session_id;
    job->schedule->requirement = budget_cover(job->schedule->requirement, open->requirement);
    job->phase = JOB_WAITING;
    job->schedule->is_stuck = false;
    recovery_on_open(self, job, is_new);
    replace_text(&job->schedule->fingerprint, *open->fingerprint ? open->fingerprint : NULL);
    replace_text(&job->user, session->user);
    replace_text(&job->schedule->reason, NULL);
    footprint_measure(self, job, open->shards.items, open->shards.count);
    shortage_resolve(self, job, open->retries);
    timeline_on_open(self, job, is_new);
    session->job = job;
    tracing_on_open(self, job);
    if (is_new)
        observe_log(self, LOG_LEVEL_INFO, job, NULL, "job %016" PRIx64 " (%s) asks for %" PRIu64 " devices", job->id,
                    open->spec.name, open->spec.devices);
    self->schedule->changed = true;
}

void jobs_detach(coordinator_t *self, cluster_job_t *job, bool is_silent) {
    assert(job->session && job->open);
    observe_log(self, LOG_LEVEL_WARNING, job, NULL, "job %016" PRIx64 " lost its client", job->id);
    timeline_on_interrupted(self, job, "it lost its client");
    jobs_reset(self, job);
    jobs_release(self, job);
    leases_start(self, job, is_silent);
    job->session = 0;
    job->phase = JOB_DETACHED;
    self->schedule->changed = true;
}

static void restart(coordinator_t *self, cluster_job_t *job, const member_t *lost, msg_restart_t order) {
    observe_log(self, LOG_LEVEL_WARNING, job, lost, "job %016" PRIx64 " recovers: %s", job->id, order.reason);
    timeline_on_interrupted(self, job, order.reason);
    FORWARD(self, job, restart, &order);
    jobs_break(self, job);
}

void jobs_restart(coordinator_t *self, cluster_job_t *job, const char *reason) {
    if (job->phase != JOB_DETACHED && job->phase != JOB_BROKEN)
        restart(self, job, NULL, (msg_restart_t){.stamp = job_stamp(job, 0), .reason = reason});
}

/* A link to a dead worker may fail first. The client then hears of the death too, though it has moved on. */
void jobs_restart_without(coordinator_t *self, cluster_job_t *job, const member_t *lost, const char *reason,
                          bool is_unrelated) {
    assert(lost->job == job);
    restart(self, job, lost,
            (msg_restart_t){
                .stamp = job_stamp(job, 0), .reason = reason, .lost_node = lost->node, .is_unrelated = is_unrelated});
}

void jobs_move(coordinator_t *self, cluster_job_t *job, const char *reason) {
    if (job->phase != JOB_RUNNING || job->schedule->moving)
        return;
    observe_log(self, LOG_LEVEL_INFO, job, NULL, "job %016" PRIx64 " moves: %s", job->id, reason);
    TELL(self, job, restart, .stamp = job_stamp(job, 0), .reason = reason, .planned = true);
    timeline_add(self, TIMELINE_job_moved, job, NULL, "moves: %s", reason);
    job->schedule->moving = true;
}

void jobs_wait(coordinator_t *self, cluster_job_t *job, msg_waiting_t waiting) {
    assert(job->session && job->phase != JOB_RUNNING);
    if (job->schedule->reason && strcmp(job->schedule->reason, waiting.reason) == 0 &&
        job->schedule->is_untimed == waiting.is_untimed)
        return;
    replace_text(&job->schedule->reason, waiting.reason);
    job->schedule->is_untimed = waiting.is_untimed;
    waiting.stamp = job_stamp(job, 0);
    FORWARD(self, job, waiting, &waiting);
}

void jobs_cancel(coordinator_t *self, cluster_job_t *job, bool force) {
    /* It may now use draining workers, so the scheduler looks again. The question is repeated until the job is gone. */
    job->schedule->is_stuck &= job->schedule->is_cancelled;
    job->schedule->is_cancelled = self->schedule->changed = true;
    if (force || !job->session || !job->open->spec.hears_cancel)
        jobs_end(self, job, status_errorf(SHOAL_CANCELLED, "the job was cancelled"));
    else if (job->phase == JOB_WAITING && job->schedule->is_stuck)
        jobs_end(self, job,
                 status_errorf(SHOAL_CANCELLED, "the job was cancelled while it had no workers to save with"));
    else
        TELL(self, job, cancel);
}

bool jobs_is_cancelled(const cluster_job_t *job) {
    return job->schedule->is_cancelled;
}

bool jobs_is_stuck(const cluster_job_t *job) {
    return job->schedule->is_stuck;
}

const char *jobs_wait_reason(const cluster_job_t *job) {
    return job->schedule->reason;
}

const char *jobs_fingerprint(const cluster_job_t *job) {
    return job->schedule->fingerprint;
}

msg_requirement_t jobs_requirement(const cluster_job_t *job) {
    return job->schedule->requirement;
}
