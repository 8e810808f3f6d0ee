/* The lifetime of membership's state, and its invariants. */
#include <assert.h>

#include "coordinator/core/membership/private.h"

membership_t *membership_new(void) {
    return NEW(membership_t);
}

void membership_destroy(membership_t **state) {
    VEC_EACH (history, &(*state)->crashes)
        free(history->domain);
    VEC_FREE(&(*state)->crashes);
    VEC_FREE(&(*state)->replaced);
    VEC_FREE(&(*state)->probes);
    free(*state);
    *state = NULL;
}

membership_job_t *membership_job_new(void) {
    return NEW(membership_job_t);
}

void membership_job_destroy(membership_job_t **state) {
    VEC_FREE(&(*state)->denied);
    free(*state);
    *state = NULL;
}

membership_worker_t *membership_worker_new(void) {
    return NEW(membership_worker_t);
}

void membership_worker_destroy(membership_worker_t **state) {
    free((*state)->drain_refusal);
    free((*state)->reach.problem);
    free(*state);
    *state = NULL;
}

static bool is_being_checked(const coordinator_t *self, const member_t *member) {
    VEC_EACH (probe, &self->membership->probes)
        if (!probe->asker && probe->to == member->node)
            return true;
    return false;
}

static void check_member(const coordinator_t *self, const member_t *member) {
    const membership_worker_t *own = member->membership;
    const session_t *session = map_get(&self->sessions, member->session);
    assert(session && session->member == member);
    assert(map_get(&self->members_by_node, member->node) == member);
    assert(own->draining || !own->drain_is_revocable);
    /* Otherwise no result would come, and it would never be checked again. */
    assert(own->reach.state != REACH_PROBING || is_being_checked(self, member));
    MAP_EACH (entry, &member->holds)
        assert(map_get(&self->jobs_by_id, entry->key) == entry->value);
}

void membership_check_invariants(const coordinator_t *self) {
    assert(self->members.count == self->members_by_node.count && self->members.count <= MAX_WORKERS);
    assert(self->membership->probes.count <= MAX_PROBES);
    VEC_EACH (member, &self->members)
        check_member(self, *member);
}
