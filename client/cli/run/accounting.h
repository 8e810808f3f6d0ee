/* What a job and its launches cost, as JSON. */
#pragma once

#include "client/cli/run/output.h"
#include "client/cli/run/stage.h"

/* Appends `, "name": value` for all that the job has cost so far. */
void accounting_append_job(shoal_job_t *cluster, text_t *line);
/* Adds a line to accounting.jsonl, if the job asks for that. Only after launch_wait has succeeded. */
SHOAL_MUST_USE shoal_status_t accounting_report_launch(const launch_t *launch, output_t *output);
