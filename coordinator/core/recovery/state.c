/* The lifetime of recovery's state, and its invariants. */
#include <assert.h>

#include "coordinator/core/recovery/private.h"

recovery_job_t *recovery_job_new(void) {
    return NEW(recovery_job_t);
}

void recovery_job_destroy(recovery_job_t **state) {
    assert(!(*state)->holdings.count && (*state)->snapshot.phase == SNAPSHOT_NONE);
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
