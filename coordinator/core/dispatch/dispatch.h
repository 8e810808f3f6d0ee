/* Dispatch: a running job's commands on their way to the workers, and the plans that they launch.
 *
 * It is the only part that every launch goes through. */
#pragma once

#include "coordinator/core/cluster.h"

/* state.c */
dispatch_t *dispatch_new(void);
void dispatch_destroy(dispatch_t **state);
dispatch_job_t *dispatch_job_new(void);
void dispatch_job_destroy(dispatch_job_t **state);
void dispatch_check_invariants(const coordinator_t *self);

/* plans.c */
void plans_clear(coordinator_t *self);
void plans_on_compile(coordinator_t *self, cluster_job_t *job, const msg_compile_t *compile);
void plans_on_compiled(coordinator_t *self, compile_task_t *task);
void plans_on_missing(coordinator_t *self, member_t *member, const msg_missing_t *missing);
uint64_t plans_compiles(const coordinator_t *self);
uint64_t plans_cache_hits(const coordinator_t *self);

/* stream.c */
/* Forgets the epoch's commands. */
void stream_reset(coordinator_t *self, cluster_job_t *job);
/* For a job that has begun to run. */
void stream_start(cluster_job_t *job);
/* Whether workers have commands to complete. */
bool stream_is_busy(const cluster_job_t *job);
bool stream_has_pending_before(const cluster_job_t *job, uint64_t sequence);
/* May end the job. */
void stream_on_command(coordinator_t *self, cluster_job_t *job, const message_t *message);
void stream_on_done(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_done_t *done);
