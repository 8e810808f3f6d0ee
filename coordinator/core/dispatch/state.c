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
