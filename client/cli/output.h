/* The folder that `shoal run` fills: results.jsonl, evaluation.jsonl, accounting.jsonl and variables.safetensors.
 * Nothing in it is touched before there is something to write. */
#pragma once

#include <stdio.h>

#include "client/shoal.h"
#include "common/base/text.h"
#include "common/job/job.h"

typedef enum {
    OUTPUT_RESULTS,
    OUTPUT_EVALUATION,
    OUTPUT_ACCOUNTING,
    OUTPUT_VARIABLES,
    OUTPUT_FILE_COUNT
} output_file_t;

typedef struct {
    const char *folder, *paths[OUTPUT_FILE_COUNT];
    FILE *logs[OUTPUT_VARIABLES];
} output_t;

/* Only checks that the files could be written. */
SHOAL_MUST_USE shoal_status_t output_prepare(output_t *self, const char *folder, arena_t *arena);
/* Adds a line to one of the .jsonl files. */
SHOAL_MUST_USE shoal_status_t output_append(output_t *self, output_file_t file, const char *line);
/* Makes the lines so far durable. */
SHOAL_MUST_USE shoal_status_t output_sync(output_t *self);
/* Keeps the lines of the steps before `step`, to add to them. Gives the size of the results that are left. */
SHOAL_MUST_USE shoal_status_t output_resume(output_t *self, int64_t step, int64_t *out_result_bytes);
/* Reads the variables one at a time, and replaces the file once it has them all. */
SHOAL_MUST_USE shoal_status_t output_save_variables(output_t *self, const job_t *job, shoal_job_t *cluster);
/* Takes `status`, and returns the first error. */
SHOAL_MUST_USE shoal_status_t output_close(output_t *self, shoal_status_t status);
