/* The lifetime of the scheduler's state, and its invariants. */
#include <assert.h>

#include "coordinator/core/schedule/private.h"

schedule_t *schedule_new(void) {
    return NEW(schedule_t);
}

void schedule_destroy(schedule_t **state) {
    VEC_EACH (tombstone, &(*state)->tombstones)
        shoal_status_free(tombstone->status);
    VEC_FREE(&(*state)->tombstones);
    free(*state);
    *state = NULL;
}

schedule_job_t *schedule_job_new(void) {
    return NEW(schedule_job_t);
}

void schedule_job_destroy(schedule_job_t **state) {
    VEC_FREE(&(*state)->share.reservations);
    VEC_FREE(&(*state)->footprint.fullest);
    VEC_FREE(&(*state)->recent_peak.fullest);
    VEC_FREE(&(*state)->shortage.full_backups);
    VEC_FREE(&(*state)->proven.nodes);
    free((*state)->fingerprint);
    free((*state)->reason);
    free(*state);
    *state = NULL;
}

schedule_worker_t *schedule_worker_new(void) {
    return NEW(schedule_worker_t);
}

void schedule_worker_destroy(schedule_worker_t **state) {
    VEC_FREE(&(*state)->stored);
    free(*state);
    *state = NULL;
}

/* Every logical device is on a member, in rising order, and every member has one. */
static void check_devices(const cluster_job_t *job) {
    size_t devices = job->open->spec.devices;
    assert(job->member_of[0] == 0 && (size_t)job->member_of[devices - 1] + 1 == job->members.count);
    for (size_t device = 1; device < devices; device++)
        assert((uint64_t)(job->member_of[device] - job->member_of[device - 1]) <= 1);
}

static void check_placement(const coordinator_t *self, const cluster_job_t *job) {
    for (size_t rank = 0; rank < job->members.count; rank++) {
        const member_t *member = job->members.items[rank];
        assert(map_get(&self->members_by_node, member->node) == member && member->job == job);
        /* A loss ends the epoch, and leaves a gap in the ranks until the job is placed again. */
        assert(!job_is_under_way(job) || (member->index == rank && map_get(&member->holds, job->id)));
    }
    VEC_EACH (entry, &job->backups) {
        const member_t *backup = *entry;
        assert(map_get(&self->members_by_node, backup->node) == backup && backup->job != job);
        assert(!job_is_under_way(job) || map_get(&backup->holds, job->id));
    }
    if (job_is_under_way(job))
        check_devices(job);
}

static void check_job(const coordinator_t *self, const cluster_job_t *job) {
    assert(map_get(&self->jobs_by_id, job->id) == job);
    if (job->phase == JOB_DETACHED) {
        assert(!job->session && !job->members.count && !job->backups.count);
    } else {
        const session_t *session = map_get(&self->sessions, job->session);
        assert(session && session->job == job);
        assert(job->open && job->open->stamp.epoch == job->epoch);
    }
    assert(!job->schedule->moving || job->phase == JOB_RUNNING);
    assert(!job->schedule->share.reservations.count);
    check_placement(self, job);
}

void schedule_check_invariants(const coordinator_t *self) {
    assert(self->jobs.count == self->jobs_by_id.count && self->jobs.count <= MAX_JOBS);
    size_t placed = 0, computing = 0;
    VEC_EACH (job, &self->jobs) {
        check_job(self, *job);
        placed += (*job)->members.count;
    }
    VEC_EACH (member, &self->members) {
        assert(!(*member)->schedule->reserved_for);
        computing += (*member)->job != NULL;
    }
    assert(computing == placed);
}
