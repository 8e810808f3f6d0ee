/* The checkpoints of `shoal run`: where they are, when one is due, and going on from the newest. */
#pragma once

#include "client/cli/output.h"
#include "client/cli/stage.h"

typedef struct {
    const char *data_folder; /* that the workers share, or NULL */
    bool adopt;
} keeper_options_t;

/* Zeroed before keeper_open. */
typedef struct {
    job_t *job;
    output_t *output;
    shoal_checkpoints_t *checkpoints; /* NULL if the job wants none */
    const char *folder;
    int64_t step; /* of the last that was found or begun; 0 for none */
    uint64_t since_ns;
} keeper_t;

/* Finds the newest checkpoint, and sets `step`. */
SHOAL_MUST_USE shoal_status_t keeper_open(keeper_t *self, job_t *job, output_t *output, shoal_job_t *cluster,
                                          keeper_options_t options);
void keeper_close(keeper_t *self);
/* Sets the variables from it, and drops the lines of the output that came after it. */
SHOAL_MUST_USE shoal_status_t keeper_restore(keeper_t *self, const stage_t *stages);

bool keeper_is_due(const keeper_t *self, int64_t steps_done);
/* The output must have the lines of all those steps. */
SHOAL_MUST_USE shoal_status_t keeper_save(keeper_t *self, int64_t steps_done);
/* At the end of a run: saves once more if the job keeps checkpoints, and waits. */
SHOAL_MUST_USE shoal_status_t keeper_finish(keeper_t *self, int64_t steps_done);
