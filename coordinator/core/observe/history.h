/* What the coordinator remembers only to show it. No decision rests on any of this, and a restart loses it. */
#pragma once

#include "common/base/arena.h"
#include "common/base/bounds.h"
#include "coordinator/core/observe/curve.h"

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
} member_watch_t;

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
    bool is_cancelled; /* its client has been asked to end it */
} job_history_t;
