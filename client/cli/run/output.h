/* The lines that `shoal run` writes: results.jsonl, evaluation.jsonl and accounting.jsonl. What earlier runs left is
 * not touched before there is something to write. */
#pragma once

#include <stdio.h>

#include "client/cli/run/out_folder.h"

typedef struct {
    out_folder_t folder;
    FILE *logs[OUTPUT_VARIABLES];
} output_t;

/* Before anything is written to the folder: unless this run has begun or resumed, moves earlier results aside. */
SHOAL_MUST_USE shoal_status_t output_begin(output_t *self);
/* Adds a line to one of the .jsonl files. */
SHOAL_MUST_USE shoal_status_t output_append(output_t *self, output_file_t file, const char *line);
/* Takes the last lines, of this size together, out of one of them. */
SHOAL_MUST_USE shoal_status_t output_retract(output_t *self, output_file_t file, size_t bytes);
/* Makes the lines so far durable. */
SHOAL_MUST_USE shoal_status_t output_sync(output_t *self);
/* Keeps the lines of the steps before `step`, to add to them. Another job's are moved aside, or if this one `adopts`
 * that job's checkpoint, copied. Gives the number of steps up to the last result that is left. */
SHOAL_MUST_USE shoal_status_t output_resume(output_t *self, int64_t step, bool is_mid_step, bool adopts,
                                            int64_t *out_steps);
/* Takes `status`, and returns the first error. */
SHOAL_MUST_USE shoal_status_t output_close(output_t *self, shoal_status_t status);
