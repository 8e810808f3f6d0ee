/* The lifetime of what is only shown, and its invariants. */
#include <assert.h>

#include "coordinator/core/observe/private.h"

observe_t *observe_new(void) {
    return NEW(observe_t);
}

void observe_destroy(observe_t **state) {
    timeline_clear(&(*state)->timeline);
    free(*state);
    *state = NULL;
}

observe_job_t *observe_job_new(void) {
    return NEW(observe_job_t);
}

void observe_job_destroy(observe_job_t **state) {
    free((*state)->history.failure);
    curve_free(&(*state)->history.step_seconds);
    curve_free(&(*state)->history.losses);
    free(*state);
    *state = NULL;
}

observe_worker_t *observe_worker_new(void) {
    return NEW(observe_worker_t);
}

void observe_worker_destroy(observe_worker_t **state) {
    free(*state);
    *state = NULL;
}

void observe_check_invariants(const coordinator_t *self) {
    size_t traced = 0;
    VEC_EACH (job, &self->jobs) {
        assert(!(*job)->observe->trace == !(*job)->observe->tracing);
        traced += (*job)->observe->trace != NULL;
    }
    assert(traced == self->observe->traced_jobs);
    assert(self->observe->timeline.events.count <= MAX_TIMELINE_EVENTS);
    assert(self->observe->timeline.ended.count <= MAX_ENDED_JOBS);
}
