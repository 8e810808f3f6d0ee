/* The lifetime of dispatch's state, and its invariants. */
#include <assert.h>

#include "coordinator/core/dispatch/private.h"

dispatch_t *dispatch_new(void) {
    return NEW(dispatch_t);
}

void dispatch_destroy(dispatch_t **state) {
    assert(!(*state)->plans.count);
    free(*state);
    *state = NULL;
}

dispatch_job_t *dispatch_job_new(void) {
    return NEW(dispatch_job_t);
}

void dispatch_job_destroy(dispatch_job_t **state) {
    assert(!(*state)->pending.count && !(*state)->stalled_on);
    free(*state);
    *state = NULL;
}

/* Returns how many references to plans the job has. */
static size_t check_job(const cluster_job_t *job) {
    const dispatch_job_t *own = job->dispatch;
    assert(job->phase == JOB_RUNNING || (!own->pending.count && !own->stalled_on));
    assert(!own->stalled_on == !own->stalled.size);
    assert(!own->stalled_on || own->stalled_on->state != PLAN_COMPILED);
    size_t references = own->stalled_on != NULL;
    MAP_EACH (entry, &own->pending) {
        const pending_t *pending = entry->value;
        assert(entry->key <= own->last_sequence);
        assert(pending->awaited >= 1 && pending->awaited <= job->members.count);
        assert(pending->plan ? pending->plan->state == PLAN_COMPILED : !pending->is_launch);
        references += pending->plan != NULL;
    }
    return references;
}

void dispatch_check_invariants(const coordinator_t *self) {
    const dispatch_t *own = self->dispatch;
    size_t references = 0, users = 0, compiling = 0;
    uint64_t plan_bytes = 0;
    VEC_EACH (job, &self->jobs)
        references += check_job(*job);
    MAP_EACH (entry, &own->plans) {
        const cached_plan_t *plan = entry->value;
        assert(entry->key == plan->cache_key.low);
        assert(plan->users ? !plan->idle.entry : plan->idle.entry && plan->state == PLAN_COMPILED);
        compiling += plan->state == PLAN_COMPILING;
        users += plan->users;
        plan_bytes += plans_size(plan);
    }
    MAP_EACH (entry, &own->plan_aliases) {
        const cached_plan_t *plan = entry->value;
        assert(entry->key == plan->alias_key.low && map_get(&own->plans, plan->cache_key.low) == plan);
    }
    assert(users == references + compiling);
    assert(plan_bytes == own->plan_bytes);
    assert(!compiling == !own->compiling_bytes);
}
