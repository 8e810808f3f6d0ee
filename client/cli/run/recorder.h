/* Saves the launches that a job file's `record` asks for. */
#pragma once

#include "client/cli/run/output.h"
#include "client/cli/run/stage.h"

/* Whether the program's launch at that step is to be recorded. */
bool recorder_wants(const job_t *job, const job_program_t *program, int64_t step);
/* Saves the launch in the output's folder if it was asked for, or has the job's first NaN. Takes `outcome`, which is
 * that of waiting for the launch, and returns the first error. */
SHOAL_MUST_USE shoal_status_t recorder_save(const launch_t *launch, output_t *output, shoal_status_t outcome);
