/* Membership: which workers there are, and whether a job may use them.
 *
 * A worker is a member from its `join` until its session ends. A drain, a quarantine, or a job's own bad experience can
 * keep it from jobs meanwhile. The scheduler sees all of that as one question, members_available. */
#pragma once

#include "coordinator/core/cluster.h"

/* state.c */
membership_t *membership_new(void);
void membership_destroy(membership_t **state);
membership_job_t *membership_job_new(void);
void membership_job_destroy(membership_job_t **state);
void membership_check_invariants(const coordinator_t *self);

/* drain.c */
/* Starts to empty the worker of that name, or each of its devices. */
SHOAL_MUST_USE shoal_status_t drain_start(coordinator_t *self, const char *name);
/* The worker says that it is leaving, as on SIGTERM. That cannot be called off. */
void drain_on_signal(coordinator_t *self, member_t *member);
/* Once every job has its reservations: calls off the drains that a job could not bear. Returns whether there were
 * any. */
bool drain_review(coordinator_t *self);
/* Whether a drain that can be called off keeps a worker from the job. */
bool drain_is_in_the_way(const coordinator_t *self, const cluster_job_t *job);
void drain_call_off_for(coordinator_t *self, const cluster_job_t *job);
/* Tells the workers that have been emptied to leave. */
void drain_finish(coordinator_t *self);
/* Why its last drain was called off, or NULL. */
const char *drain_refusal(const member_t *member);

/* members.c */
bool members_is_draining(const member_t *member);
/* Whether it has not been heard for a part of the heartbeat timeout. */
bool members_is_quiet(const member_t *member);
void members_on_quiet(member_t *member, bool is_quiet);
bool members_is_quarantined(const coordinator_t *self, const member_t *member);
/* Whether the job may be given the worker, to compute or to hold copies. */
bool members_available(const coordinator_t *self, const member_t *member, const cluster_job_t *job);
/* The worker may have state of the job from now on. */
void members_hold(member_t *member, cluster_job_t *job);
/* For a job that is being freed. Tells no worker. */
void members_forget_job(coordinator_t *self, const cluster_job_t *job);
/* Has the worker drop all that it has of the job. */
void members_release(coordinator_t *self, member_t *member, cluster_job_t *job, uint64_t epoch);
/* Ends the epoch of each job that it has a part in, and frees it. `is_silent` if it may well be alive. */
void members_remove(coordinator_t *self, member_t *member, const char *reason, bool is_silent);
/* For shutting down, after the jobs. Tells nobody. */
void members_clear(coordinator_t *self);
/* Closes the session, and has the worker exit rather than try again. */
void members_dismiss(coordinator_t *self, uint64_t session, const char *reason);
void members_on_join(coordinator_t *self, uint64_t session, const msg_join_t *join);
void members_on_link_failure(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_failed_t *failed);
void members_on_damage(coordinator_t *self, const member_t *member, cluster_job_t *job);
/* Keeps the job off that worker for a while, unless it has no other. */
void members_deny(coordinator_t *self, cluster_job_t *job, uint64_t node);
void members_on_fault_report(coordinator_t *self, cluster_job_t *job, uint64_t node);

/* probes.c */
/* Returns why it did not start, or NULL. */
const char *probes_start(coordinator_t *self, uint64_t asker, uint64_t from, uint64_t to, bool loads);
void probes_on_result(coordinator_t *self, uint64_t session, const msg_probed_t *result);
void probes_expire(coordinator_t *self);

/* quarantine.c */
/* Ends what the crash-loop guard has imposed. */
void quarantine_lift(member_t *member);

/* reach.c */
void reach_check_due(coordinator_t *self);
/* Why peers cannot reach it, or NULL. */
const char *reach_problem(const member_t *member);
