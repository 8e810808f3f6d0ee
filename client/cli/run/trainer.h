/* The loop of `shoal run`: it queues launches ahead of the cluster, and reports them in order as they commit.
 *
 * The queue keeps the devices busy while rows are read and lines are written. The price is that the variables are
 * ahead of what has been reported. So whatever needs them at a known step, such as a checkpoint or a stop, first
 * empties the queue: by waiting, or by cancelling from the newest launch back. Launches commit in order, so the
 * variables are then as after the last one that did, which is the resume point. */
#pragma once

#include "client/cli/run/checkpointer.h"
#include "client/cli/run/output.h"
#include "client/cli/run/progress.h"
#include "client/cli/run/results.h"
#include "client/cli/run/stage.h"
#include "client/cli/run/stop.h"

typedef struct {
    launch_t *launch;
    bool is_last; /* of its step, or of its evaluation */
    bool is_scanned;
} queued_t;

typedef struct {
    job_t *job;
    output_t *output;
    progress_t progress;
    shoal_job_t *cluster;
    checkpointer_t checkpointer;
    data_checksums_t *checksums;
    nan_guard_t guard;
    stage_t *stages; /* one for each program */

    VEC(queued_t) queue; /* oldest first */
    size_t queued_bytes;
    bool queue_is_broken; /* its newest launch was not queued whole */
    int64_t steps_done;
    size_t next_program; /* not 0 if some of a step's programs have committed, and not all */
    results_t results;
    shoal_status_t unverified; /* why they could not be verified during a wait */

    bool scans;       /* the step that is being queued */
    bool saw_nan;     /* in a scanned result, since the variables were last examined */
    uint64_t scan_ns; /* that the scanned launches of the last such step took */

    stop_t stop;
    enum {
        STARTING,
        TRAINING,
        SAVING
    } phase;                  /* a request to stop ends the first, and lets the queue of the second finish */
    bool is_intact;           /* after training: the variables are as at trainer_resume_point */
    uint64_t give_up_ns;      /* when it has had long enough */
    uint64_t oldest_since_ns; /* when the launch before the oldest was seen done */
    uint64_t launch_ns;       /* a recent launch's duration */

    uint64_t timed_event, timed_since_ns, polled_ns;
    const launch_t *overdue; /* the launch that passed the job's timeout */
    atomic_ullong notice_ns; /* the last time that the job waited or recovered; a timeout counts from there */
} trainer_t;

/* Blocks the signals that stop a run, so call it before any thread starts. */
void trainer_init(trainer_t *self, job_t *job, output_t *output, bool quiet);
/* Opens the job on the cluster that `options` names, compiles its programs, and looks for a checkpoint. */
SHOAL_MUST_USE shoal_status_t trainer_open(trainer_t *self, shoal_job_options_t options,
                                           checkpointer_options_t checkpointer);
/* Sets the variables from that checkpoint; or else gives them their first values, and runs the init program. */
SHOAL_MUST_USE shoal_status_t trainer_initialize(trainer_t *self);
/* Runs from `steps_done` to the job's end, and evaluates. After a request to stop it succeeds with fewer steps done,
 * and the variables as they are after the last of them. Sets `is_intact`, after a failure too. */
SHOAL_MUST_USE shoal_status_t trainer_train(trainer_t *self);
resume_point_t trainer_resume_point(const trainer_t *self);
/* Has a snapshot compare the replicas, and corrects the results if need be. */
SHOAL_MUST_USE shoal_status_t trainer_verify(trainer_t *self);
void trainer_close(trainer_t *self);
/* The job, and the last step that has been reported. */
log_fields_t trainer_fields(const trainer_t *self);
