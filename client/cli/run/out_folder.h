/* The --out folder of `shoal run`: who is using it, whose results it holds, and moving those out of the way.
 *
 * A run replaces only what it goes on from. Anything else that runs have left goes to a new folder earlier-N in it. */
#pragma once

#include "client/lib/folder_lock.h"
#include "common/formats/job/job.h"

#define CHECKPOINTS_NAME "checkpoints"
#define EARLIER_PREFIX "earlier-"

typedef enum {
    OUTPUT_RESULTS,
    OUTPUT_EVALUATION,
    OUTPUT_ACCOUNTING,
    OUTPUT_VARIABLES,
    OUTPUT_FILE_COUNT
} output_file_t;

/* Of the results that are there. */
typedef enum {
    OWNER_UNKNOWN,    /* there are none, or a release wrote them that left no mark */
    OWNER_SAME_JOB,   /* in a run that kept checkpoints */
    OWNER_OTHER_DATA, /* this job but for the data in its files */
    OWNER_OTHER,
} out_owner_t;

typedef struct {
    job_t *job;
    job_digests_t digests;
    const char *path, *paths[OUTPUT_FILE_COUNT];
    const char *first_made; /* the outermost folder that had to be made, or NULL */
    folder_lock_t *lock;
} out_folder_t;

/* Makes the folder, and refuses it if another run is using it. Release it even after a failure. */
SHOAL_MUST_USE shoal_status_t out_folder_lock(out_folder_t *self, job_t *job, const char *path);
/* Removes the folder again if it was made and has stayed empty. Accepts a zeroed one. */
void out_folder_release(out_folder_t *self);
/* Of a file in it; in the job's arena. */
const char *out_folder_path(const out_folder_t *self, const char *name);

out_owner_t out_folder_owner(const out_folder_t *self);
/* Makes this job the owner. */
SHOAL_MUST_USE shoal_status_t out_folder_mark(const out_folder_t *self);

typedef enum {
    ASIDE_RESULTS,
    ASIDE_WITH_CHECKPOINTS,
    ASIDE_KEEPING_LINES, /* the .jsonl files are copied, to be added to */
} out_aside_t;

/* Moves what earlier runs left, if anything, and says where to. */
SHOAL_MUST_USE shoal_status_t out_folder_move_aside(const out_folder_t *self, out_aside_t what);
