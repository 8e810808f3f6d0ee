/* The checkpoints of `shoal run`: where they are, when one is due, and going on from the newest. */
#pragma once

#include "client/cli/run/data_checksums.h"
#include "client/cli/run/nan_guard.h"
#include "client/cli/run/output.h"
#include "client/cli/run/stage.h"

typedef struct {
    const char *data_folder; /* that the workers share, or NULL */
    bool adopt;
    /* The trainer sets the rest. */
    data_checksums_t *checksums;
    nan_guard_t *guard;
    bool (*interrupted)(void *context);
    void *context;
} checkpointer_options_t;

/* How far a run has got. It may stop between two programs of a step. */
typedef struct {
    int64_t steps;
    size_t next_program; /* of the step after those; 0 if that has not begun */
    const char *line;    /* its results so far */
} resume_point_t;

/* Zeroed before checkpointer_open. */
typedef struct {
    job_t *job;
    output_t *output;
    checkpointer_options_t options;
    shoal_checkpoints_t *checkpoints; /* NULL if the job wants none */
    const char *folder;
    resume_point_t found; /* zero if none was */
    int64_t step;         /* of the last that was found or begun; 0 for none */
    int64_t whole_step;   /* of the last that is known to be whole */
    uint64_t since_ns;
    bool has_awaited_checksums;
} checkpointer_t;

/* Finds the newest checkpoint, and sets `found` and the steps. */
SHOAL_MUST_USE shoal_status_t checkpointer_open(checkpointer_t *self, job_t *job, output_t *output,
                                                shoal_job_t *cluster, checkpointer_options_t options);
void checkpointer_close(checkpointer_t *self);
/* Sets the variables from it, and drops the lines of the output that came after it. */
SHOAL_MUST_USE shoal_status_t checkpointer_restore(checkpointer_t *self, const stage_t *stages);

bool checkpointer_is_due(const checkpointer_t *self, int64_t steps_done);
/* Begins one. The output must have the lines of all those steps. */
SHOAL_MUST_USE shoal_status_t checkpointer_save(checkpointer_t *self, resume_point_t point);
/* Waits for the one under way, and gives the outcome of the last. */
SHOAL_MUST_USE shoal_status_t checkpointer_wait(checkpointer_t *self);
/* Sees to it that there is one of that step, and waits. */
SHOAL_MUST_USE shoal_status_t checkpointer_finish(checkpointer_t *self, resume_point_t point);
