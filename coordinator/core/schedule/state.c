/* The lifetime of the scheduler's state, and its invariants. */
#include "coordinator/core/schedule/private.h"

schedule_t *schedule_new(void) {
    return NEW(schedule_t);
}

void schedule_destroy(schedule_t **state) {
    VEC_EACH (ending, &(*state)->endings)
        shoal_status_free(ending->status);
    VEC_FREE(&(*state)->endings);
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
