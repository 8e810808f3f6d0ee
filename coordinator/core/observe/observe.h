/* What the coordinator remembers only to show it: the log, the timeline, status, the pace of jobs, traces, and the
 * doctor's questions. No decision rests on any of this, and a restart loses it. */
#pragma once

#include "common/observe/trace/trace.h"
#include "coordinator/core/cluster.h"

/* Each kind of event, and whether it is a fault. The names are in metrics and in JSON. */
#define TIMELINE_KINDS(KIND) \
    KIND(worker_joined, false) \
    KIND(worker_left, false) \
    KIND(worker_lost, true) \
    KIND(worker_set_aside, true) \
    KIND(wrong_bits, true) \
    KIND(copy_damaged, true) \
    KIND(straggler, true) \
    KIND(straggler_cleared, false) \
    KIND(job_started, false) \
    KIND(job_moved, false) \
    KIND(job_interrupted, true) \
    KIND(job_recovered, false) \
    KIND(launch_failed, true) \
    KIND(job_ended, false) \
    KIND(job_cancelled, false) \
    KIND(job_failed, true)

typedef enum {
#define KIND(name, is_fault) TIMELINE_##name,
    TIMELINE_KINDS(KIND)
#undef KIND
        TIMELINE_KIND_COUNT
} timeline_kind_t;

/* state.c */
observe_t *observe_new(void);
void observe_destroy(observe_t **state);
observe_job_t *observe_job_new(void);
void observe_job_destroy(observe_job_t **state);
observe_worker_t *observe_worker_new(void);
void observe_worker_destroy(observe_worker_t **state);
void observe_check_invariants(const coordinator_t *self);

/* counters.c */
void observe_on_usage(member_t *member, const msg_usage_t *usage);
/* Idle workers have been given a command. */
void observe_on_busy(const coordinator_t *self, cluster_job_t *job);
void observe_on_dispatch(const coordinator_t *self, cluster_job_t *job, const msg_launch_t *launch);
/* A worker has completed its part of a command, which may be `on_all` of the job's workers. */
void observe_on_done(const coordinator_t *self, member_t *member, const msg_done_t *done, bool is_launch, bool on_all);
/* All have. */
void observe_on_complete(coordinator_t *self, cluster_job_t *job, uint64_t sequence, bool is_launch, uint64_t step);

/* doctor.c */
void doctor_on_complaint(coordinator_t *self, const char *text);
/* False if the message is for another part. */
bool doctor_on_message(coordinator_t *self, uint64_t id, session_t *session, const message_t *message);

/* log.c */
/* The line is about `job` and `member`; either may be NULL. A member stands for its job too. */
void observe_log(coordinator_t *self, log_level_t level, const cluster_job_t *job, const member_t *member,
                 const char *format, ...) PRINTF_LIKE(5);

/* pace.c */
void pace_on_progress(const coordinator_t *self, cluster_job_t *job, const msg_progress_t *progress);

/* status.c */
void status_on_query(coordinator_t *self, uint64_t session, const msg_status_query_t *query);

/* timeline.c */
/* `job` and `member` may be NULL. */
void timeline_add(coordinator_t *self, timeline_kind_t kind, const cluster_job_t *job, const member_t *member,
                  const char *format, ...) PRINTF_LIKE(5);
void timeline_on_interrupted(coordinator_t *self, cluster_job_t *job, const char *reason);
void timeline_on_open(coordinator_t *self, cluster_job_t *job, bool is_new);
void timeline_on_running(coordinator_t *self, cluster_job_t *job);
/* If the job ends now, it has failed of this. NULL takes that back. */
void timeline_note_failure(cluster_job_t *job, const char *error);
/* Borrows `status`. */
void timeline_on_end(coordinator_t *self, cluster_job_t *job, shoal_status_t status);

/* tracing.c. All do nothing for a job that is not traced. */
void tracing_on_open(coordinator_t *self, cluster_job_t *job);
/* For TRACE_SPAN. NULL unless the job is traced. */
trace_t *tracing_spans(const cluster_job_t *job);
void tracing_on_end(coordinator_t *self, cluster_job_t *job);
void tracing_free(coordinator_t *self, cluster_job_t *job);
/* Starts to learn the worker's clock. */
void tracing_on_placed(coordinator_t *self, cluster_job_t *job, const member_t *member);
void tracing_forget(cluster_job_t *job, const member_t *member);
void tracing_on_pull(coordinator_t *self, cluster_job_t *job, const msg_trace_pull_t *pull);
void tracing_on_batch(coordinator_t *self, const member_t *member, const msg_trace_batch_t *batch);
/* After each event: records the phases that have ended. */
void tracing_after_event(coordinator_t *self);
