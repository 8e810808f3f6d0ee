/* Jobs that have no client. Such a job gives up its devices at once, and keeps its state until its lease ends.
 *
 * A client that is silent may be stopped, or out of reach. One whose connection was closed, and that has not dialled
 * again, has ended, unless what ended was a tunnel. So its job counts as abandoned: the state stays while it is in
 * nobody's way, and goes as soon as a worker needs the memory, or wants to leave and has no one to hand it to. */
#include <assert.h>

#include "coordinator/core/membership/membership.h"
#include "coordinator/core/recovery/recovery.h"
#include "coordinator/core/schedule/private.h"

/* A client that is running dials again well within this time. */
#define REDIAL_NS (2 * NS_PER_S)
/* For a job that only workers have spoken of: its client has this long to find the new coordinator. Jobs that need the
 * memory wait meanwhile, so it is well below half of their default wait, after which their commands fail. */
#define ORPHAN_NS (60 * NS_PER_S)
#define TOMBSTONES_REMEMBERED MAX_JOBS

lease_t leases_for_orphan(const coordinator_t *self) {
    return (lease_t){.length_ns = DEFAULT_LEASE_SECONDS * NS_PER_S,
                     .since_ns = self->now_ns,
                     .abandoned_ns = self->now_ns + ORPHAN_NS};
}

void leases_start(const coordinator_t *self, cluster_job_t *job, bool is_silent) {
    assert(job->open && job->session);
    job->schedule->lease = (lease_t){.length_ns = MIN(job->open->spec.lease_ns, MAX_LEASE_SECONDS * NS_PER_S),
                                     .since_ns = self->now_ns,
                                     .abandoned_ns = is_silent ? UINT64_MAX : self->now_ns + REDIAL_NS,
                                     .session = job->session};
}

void leases_on_hang_up(coordinator_t *self, uint64_t session) {
    VEC_EACH (job, &self->jobs)
        if ((*job)->phase == JOB_DETACHED && (*job)->schedule->lease.session == session)
            (*job)->schedule->lease.abandoned_ns = MIN((*job)->schedule->lease.abandoned_ns, self->now_ns + REDIAL_NS);
}

/* Whether its client has ended, so that its state yields to any other need. */
static bool is_abandoned(const coordinator_t *self, const cluster_job_t *job) {
    return job->phase == JOB_DETACHED && self->now_ns >= job->schedule->lease.abandoned_ns;
}

bool leases_will_yield(const coordinator_t *self, const cluster_job_t *job) {
    return job->phase == JOB_DETACHED && job->schedule->lease.abandoned_ns <= self->now_ns + REDIAL_NS;
}

bool leases_may_yield_later(const member_t *member) {
    MAP_EACH (entry, &member->holds)
        if (!((const cluster_job_t *)entry->value)->open)
            return true;
    return false;
}

static void expire(coordinator_t *self, cluster_job_t *job) {
    shoal_status_t status = status_errorf(
        SHOAL_DATA_LOSS, "the client was away for longer than its lease of %g s, so its state was dropped",
        (double)job->schedule->lease.length_ns / NS_PER_S);
    jobs_end(self, job, status_hint(status, "${start-again}; to allow longer absences, raise ${lease}"));
}

static void evict(coordinator_t *self, cluster_job_t *job, const char *why) {
    assert(is_abandoned(self, job));
    shoal_status_t status = status_errorf(
        SHOAL_DATA_LOSS, "the client's connection had closed, as if it had ended, and its state was dropped: %s", why);
    jobs_end(self, job, status_hint(status, "${start-again}"));
}

bool leases_yield_memory(coordinator_t *self, const member_t *member) {
    bool yields = false;
    for (size_t i = self->jobs.count; i-- > 0;) {
        cluster_job_t *job = self->jobs.items[i];
        if (job->phase != JOB_DETACHED || !map_get(&member->holds, job->id))
            continue;
        yields |= leases_will_yield(self, job);
        if (is_abandoned(self, job))
            evict(self, job, "another job needed the memory");
    }
    return yields;
}

static bool holds_up_a_drain(const coordinator_t *self, const cluster_job_t *job) {
    VEC_EACH (member, &self->members)
        if (members_is_draining(*member) && map_get(&(*member)->holds, job->id) &&
            !handover_find_target(self, job, *member))
            return true;
    return false;
}

void leases_review(coordinator_t *self) {
    for (size_t i = self->jobs.count; i-- > 0;) {
        cluster_job_t *job = self->jobs.items[i];
        if (job->phase == JOB_DETACHED &&
            self->now_ns - job->schedule->lease.since_ns >= job->schedule->lease.length_ns)
            expire(self, job);
        else if (is_abandoned(self, job) && holds_up_a_drain(self, job))
            evict(self, job, "a worker that held it was drained");
        else if (is_abandoned(self, job) && self->jobs.count >= MAX_JOBS)
            evict(self, job, "the cluster had as many jobs as it can have");
    }
}

static void forget(coordinator_t *self, size_t index) {
    shoal_status_free(self->schedule->tombstones.items[index].status);
    VEC_REMOVE(&self->schedule->tombstones, index, 1);
}

void leases_add_tombstone(coordinator_t *self, const cluster_job_t *job, shoal_status_t status) {
    if (self->schedule->tombstones.count == TOMBSTONES_REMEMBERED)
        forget(self, 0);
    VEC_PUSH(&self->schedule->tombstones, (tombstone_t){job->id, status_clone(status)});
}

shoal_status_t leases_check_return(const coordinator_t *self, const msg_open_t *open) {
    /* A job that has no snapshot yet has lost nothing: all of it is in its client's log. */
    VEC_EACH (tombstone, &self->schedule->tombstones)
        if (tombstone->job == open->stamp.job && !map_get(&self->jobs_by_id, tombstone->job) &&
            (open->shards.count || shoal_status_code(tombstone->status) != SHOAL_DATA_LOSS))
            return status_clone(tombstone->status);
    return NULL;
}
