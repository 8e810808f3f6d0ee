/* A checksum of every byte of each file that a job trains on, by which a run knows that its data is the same.
 *
 * Data may be far larger than memory, so a thread reads it while the job starts and runs. */
#pragma once

#include "common/job/job.h"

typedef struct data_checksums data_checksums_t;

/* The job outlives it. */
data_checksums_t *data_checksums_start(const job_t *job);
/* Accepts a pointer to NULL. */
void data_checksums_destroy(data_checksums_t **self);

/* All of them as one text, for a checkpoint. NULL if they are not ready within that time. */
const char *data_checksums_await(data_checksums_t *self, uint64_t timeout_ns);
/* Fails, now and from then on, if a file's content has changed under the run. Reads only files whose time or size has.
 * Accepts NULL. */
SHOAL_MUST_USE shoal_status_t data_checksums_verify(data_checksums_t *self);
/* Once they are ready: the path of the first file whose checksum is not in that earlier text, or NULL. */
const char *data_checksums_find_changed(const data_checksums_t *self, const char *earlier);
