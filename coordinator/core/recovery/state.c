/* The lifetime of recovery's state, and its invariants. */
#include <assert.h>

#include "coordinator/core/recovery/private.h"

recovery_job_t *recovery_job_new(void) {
    return NEW(recovery_job_t);
}

void recovery_job_destroy(recovery_job_t **state) {
    assert(!(*state)->copy_sets.count && (*state)->snapshot.phase == SNAPSHOT_NONE);
    VEC_EACH (name, &(*state)->absent)
        free(*name);
    VEC_FREE(&(*state)->absent);
    VEC_FREE(&(*state)->fenced);
    free(*state);
    *state = NULL;
}

recovery_worker_t *recovery_worker_new(void) {
    return NEW(recovery_worker_t);
}

void recovery_worker_destroy(recovery_worker_t **state) {
    free(*state);
    *state = NULL;
}

static void check_rising(const node_list_t *nodes) {
    for (size_t i = 1; i < nodes->count; i++)
        assert(nodes->items[i - 1] < nodes->items[i]);
}

/* An epoch under way may order a copy from any worker that has one, so each is on a worker that is here and has not
 * been released.
 */
static void check_copy_set(const coordinator_t *self, const cluster_job_t *job, const copy_set_t *set) {
    check_rising(&set->held_by);
    check_rising(&set->wanted);
    assert(!set->wanted.count || set->held_by.count);
    if (!job_is_under_way(job))
        return;
    VEC_EACH (node, &set->held_by) {
        const member_t *member = map_get(&self->members_by_node, *node);
        assert(member && map_get(&member->holds, job->id));
    }
}

static void check_job(const coordinator_t *self, const cluster_job_t *job) {
    const recovery_job_t *own = job->recovery;
    bool is_starting = job->phase == JOB_FENCING || job->phase == JOB_RESTORING;
    bool is_snapshotting = own->snapshot.phase == SNAPSHOT_PINNING || own->snapshot.phase == SNAPSHOT_COPYING;
    /* A phase that only an answer can end has one to come. */
    assert((own->awaited > 0) == (is_starting || is_snapshotting));
    assert((own->fenced.count > 0) == is_starting);
    assert(own->snapshot.phase == SNAPSHOT_NONE || job->phase == JOB_RUNNING);
    /* An inventory and a handover use the copy_sets and the links too. */
    assert(!job_is_under_way(job) || (own->linked && !own->inventory.awaited && !own->handover.has_linked));
    VEC_EACH (member, &own->fenced)
        assert(map_get(&self->members_by_node, (*member)->node) == *member && map_get(&(*member)->holds, job->id));
    MAP_EACH (entry, &own->copy_sets)
        check_copy_set(self, job, entry->value);
}

void recovery_check_invariants(const coordinator_t *self) {
    VEC_EACH (job, &self->jobs)
        check_job(self, *job);
}
