/* One program of a job file, compiled on the cluster, and its launches: their data going in and their results coming
 * back. */
#pragma once

#include "client/cli/run/data_checksums.h"
#include "client/shoal.h"
#include "common/base/blob.h"
#include "common/base/text.h"
#include "common/formats/job/job.h"

typedef struct {
    job_t *job;
    const job_program_t *source;
    shoal_job_t *cluster;
    data_checksums_t *checksums;
    shoal_program_t *program;
    shoal_buffer_t **resident; /* for each argument: a value that is the same at every launch, once it has been put */
} stage_t;

/* Every replica's value of a named result. */
typedef struct {
    const job_slot_t *slot;
    shoal_event_t *event;
    shoal_shape_t *shapes; /* for each replica */
    blob_t *data;
} reading_t;

static inline const void *reading_data(const reading_t *self, int64_t replica) {
    return (const char *)self->data->data + replica * shoal_shape_size(&self->slot->shape);
}

/* The tensors that one position has sent, as JSON. The outfeed's slots take turns. */
typedef VEC(text_t) outfeed_t;

typedef struct {
    const stage_t *stage;
    int64_t step, number;
    shoal_event_t *event;
    VEC(reading_t) readings;
    size_t reading_bytes;
    bool is_corrected;
    size_t batch_bytes; /* put for this launch alone */
    /* The callbacks own this until the event is done. */
    outfeed_t *outfeed; /* for each position; NULL if the program has none */
} launch_t;

/* Also gives the program's variables their layouts, for the programs after it. */
SHOAL_MUST_USE shoal_status_t stage_compile(stage_t *self, job_t *job, const job_program_t *source,
                                            shoal_job_t *cluster, data_checksums_t *checksums);
void stage_free(stage_t *self);
/* Gives a first value to each variable that has one, and that this program is the first to take. */
SHOAL_MUST_USE shoal_status_t stage_set_variables(stage_t *self);

/* Queues the program's launch of that `number`, which picks its rows, and the reads of its named results. `out_launch`
 * is set on failure too. */
SHOAL_MUST_USE shoal_status_t stage_launch(stage_t *self, int64_t step, int64_t number, bool scans,
                                           launch_t **out_launch);
/* Waits for the launch and its readings. */
SHOAL_MUST_USE shoal_status_t launch_wait(launch_t *self);
/* As shoal_event_verify, for the launch and its readings together. */
SHOAL_MUST_USE shoal_status_t launch_verify(launch_t *self, shoal_verdict_t *out_verdict);
/* Appends `, "name": [a value for each replica]` for each named result and outfeed slot. */
void launch_append_json(const launch_t *self, text_t *line);
/* Only after launch_wait has succeeded, or the job is closed. */
void launch_destroy(launch_t **self);
