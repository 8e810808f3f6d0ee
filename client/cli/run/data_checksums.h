/* A checksum of every byte of each file that a job trains on, by which a run knows that its data is the same.
 *
 * Data may be far larger than memory, so a thread reads it while the job starts and runs. Until a file has been read,
 * its stamp stands in: a digest of its inode, size and times, which any write changes. */
#pragma once

#include "common/base/text.h"
#include "common/formats/job/job.h"

typedef struct data_checksums data_checksums_t;

/* The job outlives it. One that keeps no checkpoints gets no checksums. */
data_checksums_t *data_checksums_start(const job_t *job);
/* Accepts a pointer to NULL. */
void data_checksums_destroy(data_checksums_t **self);

/* Whether they are all ready within that time. */
bool data_checksums_await(data_checksums_t *self, uint64_t timeout_ns);
/* Appends each file's checksum, for a checkpoint; or each one's stamp, if any has none. */
void data_checksums_describe(const data_checksums_t *self, text_t *out_text);
/* Call it between reading data and using it, from any thread. Fails, now and from then on, if the bytes that were read
 * may not be those that the run began with. */
SHOAL_MUST_USE shoal_status_t data_checksums_verify(data_checksums_t *self);
/* The path of the first file that is not known to be in that earlier description, or NULL. */
const char *data_checksums_find_changed(const data_checksums_t *self, const char *earlier);
/* Whether that description is of stamps, which need no waiting, and which no copy of a file can match. */
bool data_checksums_has_stamp(const char *earlier);
