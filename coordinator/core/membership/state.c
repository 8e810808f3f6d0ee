/* The lifetime of membership's state, and its invariants. */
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
