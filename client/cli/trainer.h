/* The loop of `shoal run`: it queues launches ahead of the cluster, and reports them in order as they commit. */
#pragma once

#include "client/cli/keeper.h"
#include "client/cli/output.h"
#include "client/cli/progress.h"
#include "client/cli/stage.h"

typedef struct {
    launch_t *launch;
    bool is_last; /* of its step, or of its evaluation */
} queued_t;

typedef struct {
    job_t *job;
    output_t *output;
    progress_t progress;
    shoal_job_t *cluster;
    keeper_t keeper;
    stage_t *stages; /* one for each program */

    VEC(queued_t) queue; /* oldest first */
    size_t queued_bytes;
    bool queue_is_broken; /* its newest launch was not queued whole */
    int64_t steps_done;
    bool mid_step;          /* some of a step's programs have committed, and not all */
    text_t line;            /* that step's results so far */
    VEC(double) totals;     /* of the evaluation under way */
    text_t last_evaluation; /* JSON */

    int signals;              /* SIGINT and SIGTERM so far */
    bool training;            /* the first signal lets the queue finish */
    uint64_t give_up_ns;      /* when it has had long enough */
    uint64_t oldest_since_ns; /* when the launch before the oldest was seen done */
    uint64_t launch_ns;       /* a recent launch's duration */

    uint64_t timed_event, timed_since_ns;
    const launch_t *overdue; /* the launch that passed the job's timeout */
    atomic_ullong notice_ns; /* the last time that the job waited or recovered; a timeout counts from there */
} trainer_t;

/* Blocks SIGINT and SIGTERM, so call it before any thread starts. */
void trainer_init(trainer_t *self, job_t *job, output_t *output, bool quiet);
/* Opens the job on the cluster that `options` names, compiles its programs, and looks for a checkpoint. */
SHOAL_MUST_USE shoal_status_t trainer_open(trainer_t *self, shoal_job_options_t options, keeper_options_t keeper);
/* Sets the variables from that checkpoint; or else gives them their first values, and runs the init program. */
SHOAL_MUST_USE shoal_status_t trainer_initialize(trainer_t *self);
/* Runs from `steps_done` to the job's end, and evaluates. After a signal it succeeds with fewer steps done, and the
 * variables as they are after the last of them. */
SHOAL_MUST_USE shoal_status_t trainer_train(trainer_t *self);
void trainer_close(trainer_t *self);
/* The job, and the last step that has been reported. */
log_fields_t trainer_fields(const trainer_t *self);
