/* The state of observe.h, and what its files share. Only this folder includes it. */
#pragma once

#include "coordinator/core/observe/curve.h"
#include "coordinator/core/observe/observe.h"

typedef struct {
    char text[400];
    uint64_t made_ns;
} complaint_t;

typedef struct {
    arena_t arena;
    const msg_job_status_t *status;
} ended_job_t;

typedef struct {
    VEC(msg_event_t) events; /* oldest first; each owns its user, worker and text */
    uint64_t counts[TIMELINE_KIND_COUNT];
    VEC(ended_job_t) ended;
} timeline_t;

typedef struct {
    msg_pace_t spent;
    uint64_t joint_launches, joint_compute_ns, joint_ns; /* of launches on all of the job's workers */
} member_window_t;

typedef struct {
    uint64_t job, devices; /* the rest is of that job */
    member_window_t window;
    msg_pace_t pace;
    uint64_t lag_ns;           /* 0 unless it is a straggler */
    unsigned contrary_windows; /* in a row, that have said otherwise */
} member_timing_t;

typedef struct {
    uint64_t since_ns; /* when it came, or last began or ceased to run */
    uint64_t interrupted_ns, recoveries, recovering_ns;
    bool started;
    char *failure; /* of a launch, if none has completed since; or why the client gave up */

    uint64_t step;         /* of the launch that completed last */
    uint64_t completed_ns; /* when a command last completed, or one was given to idle workers */
    struct {
        uint64_t start_ns, steps;
    } window;
    msg_pace_t pace;
    curve_t step_seconds, losses;

    uint64_t total_steps;
    char loss_name[MAX_NAME_BYTES + 1];
    double loss;
    uint64_t checkpoint_age_ns, checkpoint_failures, reported_ns;
} job_history_t;

struct observe {
    timeline_t timeline;
    size_t traced_jobs;
    complaint_t complaints[8]; /* a ring */
    size_t complaint_count;
};

struct observe_job {
    trace_t *trace; /* both are NULL unless it is traced */
    struct job_tracing *tracing;
    uint64_t launches, newest_launch, dispatched_step;
    job_history_t history;
};

struct observe_worker {
    msg_usage_t usage;
    uint64_t launches, compute_ns, collective_ns;
    member_timing_t timing;
};

static inline uint64_t coordinator_wall_ms(const coordinator_t *self) {
    return (self->options.started_wall_ns + self->now_ns - self->options.started_ns) / NS_PER_MS;
}

/* pace.c */
/* For a job that has been placed anew. */
void pace_restart(cluster_job_t *job);
/* A worker has completed its part of a launch, which may be `on_all` of the job's workers. */
void pace_on_done(member_t *member, const msg_cost_t *cost, bool on_all);
/* All have. */
void pace_on_launch(coordinator_t *self, cluster_job_t *job, uint64_t step);

/* status.c */
/* It points into the job. */
msg_job_status_t status_of_job(const coordinator_t *self, const cluster_job_t *job, bool curves, arena_t *arena);

/* timeline.c */
/* One for each kind. */
const msg_event_count_t *timeline_counts(const timeline_t *self, arena_t *arena);
void timeline_clear(timeline_t *self);
