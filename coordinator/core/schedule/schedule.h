/* Schedule: which jobs there are, what phase each is in, and which workers it gets.
 *
 * Other parts do not move jobs. They change what they own and call schedule_request, and the scheduler's next pass
 * works out every job's share anew. */
#pragma once

#include "coordinator/core/cluster.h"

/* How far apart copies can be, the safest first. */
typedef enum { APART_DOMAINS, APART_PROCESSES, APART_DEVICES, SEPARATIONS } separation_t;

/* Workers that may be given copies. */
typedef struct {
    member_list_t workers;
    size_t apart[SEPARATIONS]; /* how many of each they span, up to the job's copies */
    size_t stride;             /* the most neighbours that share a domain */
} candidates_t;

/* state.c */
schedule_t *schedule_new(void);
void schedule_destroy(schedule_t **state);
schedule_worker_t *schedule_worker_new(void);
void schedule_worker_destroy(schedule_worker_t **state);
void schedule_check_invariants(const coordinator_t *self);

/* budget.c */
void budget_on_stored(member_t *member, const msg_stored_t *stored);
uint64_t budget_stored(const member_t *member, const cluster_job_t *job);
/* The least that any of these workers offers, as a part of what the job needs of each; at most 1. */
double budget_fit(const coordinator_t *self, const cluster_job_t *job, const member_list_t *workers);
/* What is left of its budget beside other jobs, counting those that have reserved it. */
uint64_t budget_to_spare(const coordinator_t *self, const member_t *member, const cluster_job_t *job);

/* domains.c */
/* How many failure domains these workers span, up to `most`. */
size_t domains_count(const member_list_t *workers, size_t most);
/* Takes `workers`. */
candidates_t domains_candidates(member_list_t workers, size_t copies);
/* Adds candidates to `chosen` until it has its copies, as far apart as can be. Those in `with_copies` are preferred,
 * and then those from index `start` on. */
void domains_spread(const candidates_t *candidates, const member_list_t *with_copies, size_t start,
                    member_list_t *chosen);

/* footprint.c */
void footprint_measure(const coordinator_t *self, cluster_job_t *job, const msg_shard_t *shards, size_t count);

/* jobs.c */
/* NULL if the cluster has as many jobs as it can have. */
cluster_job_t *jobs_find_or_add(coordinator_t *self, uint64_t id);
/* One phase further towards JOB_RUNNING, or from JOB_FENCING back to JOB_WAITING. */
void jobs_advance(cluster_job_t *job, job_phase_t phase);
/* Ends the epoch of a job whose client has been told why. */
void jobs_break(coordinator_t *self, cluster_job_t *job);
/* Takes a worker that has left out of the placement. */
void jobs_on_leave(cluster_job_t *job, const member_t *member);
/* For shutting down. Tells nobody. */
void jobs_clear(coordinator_t *self);
/* Frees the job everywhere, and tells its client of an error. Takes `status`. */
void jobs_end(coordinator_t *self, cluster_job_t *job, shoal_status_t status);
void jobs_on_open(coordinator_t *self, uint64_t session, const msg_open_t *open);
void jobs_detach(coordinator_t *self, cluster_job_t *job, bool is_silent);
/* Asks the client for a new epoch. */
void jobs_restart(coordinator_t *self, cluster_job_t *job, const char *reason);
/* Likewise, for a worker that computed for it. */
void jobs_restart_without(coordinator_t *self, cluster_job_t *job, const member_t *lost, const char *reason,
                          bool is_unrelated);
/* Tells the client why it waits, if that has changed. */
void jobs_wait(coordinator_t *self, cluster_job_t *job, msg_waiting_t waiting);
/* Asks the client to save and end, or else ends the job. */
void jobs_cancel(coordinator_t *self, cluster_job_t *job, bool force);
bool jobs_is_cancelled(const cluster_job_t *job);
/* Whether it waits for more than other jobs to move. */
bool jobs_is_stuck(const cluster_job_t *job);
/* NULL unless its client has been told one. */
const char *jobs_wait_reason(const cluster_job_t *job);
/* The numerics that it has run with, or NULL. */
const char *jobs_fingerprint(const cluster_job_t *job);
/* What covers all of its programs so far. */
msg_requirement_t jobs_requirement(const cluster_job_t *job);

/* leases.c */
void leases_on_hang_up(coordinator_t *self, uint64_t session);
/* Whether its client has ended, or will be taken to have unless it dials again at once. */
bool leases_will_yield(const coordinator_t *self, const cluster_job_t *job);
/* For a worker that is out of memory: ends the abandoned jobs there. Returns whether another try may find more. */
bool leases_yield_memory(coordinator_t *self, const member_t *member);
/* Ends the jobs whose lease has run out, and abandoned ones that are in the way. */
void leases_review(coordinator_t *self);

/* schedule.c */
/* Something has changed that shares rest on, so the next tick must look again. */
void schedule_request(coordinator_t *self);
/* Returns whether this tick is to run the scheduler, and look at deadlines. */
bool schedule_on_tick(coordinator_t *self);
/* One pass: places the jobs that can be, and asks others to move. It ends none. */
void schedule_jobs(coordinator_t *self);

/* shares.c */
/* Whether the job would fit, by the estimate, without that worker. */
bool shares_can_spare(const coordinator_t *self, const cluster_job_t *job, const member_t *member);
/* A worker that holds nothing and could take this one's place in its job, in another domain if possible; or NULL. */
member_t *shares_find_spare(const coordinator_t *self, const member_t *member);
/* Adds a program to what the job requires, which may move it. Refuses one that no share of the workers could hold. */
SHOAL_MUST_USE shoal_status_t shares_admit(coordinator_t *self, cluster_job_t *job, msg_requirement_t program);
/* Empty but during a pass of the scheduler. */
const member_list_t *shares_reservations(const cluster_job_t *job);
/* Whether the job takes even quarantined workers, since it has no other way to go on. */
bool shares_takes_any(const cluster_job_t *job);

/* shortage.c */
/* How many copies of its state it is to have now. */
size_t shortage_copies(const cluster_job_t *job);
/* A worker has failed the job, and not through a link. Returns whether it lacked memory that the job could be given. */
bool shortage_note_failure(coordinator_t *self, cluster_job_t *job, const member_t *member, const msg_failed_t *failed);
/* Before the next epoch. If what failed is to be tried again, changes what the job asks for so that it may succeed. */
void shortage_resolve(coordinator_t *self, cluster_job_t *job, bool retries);
void shortage_on_done(cluster_job_t *job, uint64_t sequence);
