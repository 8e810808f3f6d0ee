/* What the files of libshoal's checkpoints share.
 *
 * A checkpoint is a folder, step-N, with a safetensors file for each logical device that contributes, and a manifest.
 * The manifest is written last: a folder without one is not a checkpoint. schemas/checkpoint.schema.json has its form.
 */
#pragma once

#include <jansson.h>

#include "client/lib/folder_lock.h"
#include "client/lib/handles.h"
#include "common/tensor/finite.h"

#define MANIFEST_NAME "manifest.json"

struct shoal_checkpoints {
    shoal_job_t *job;
    shoal_checkpoints_options_t options;
    arena_t arena;
    const char *shared_name; /* the folder's own name, by which workers know it */
    const char *permit;      /* the path of the file that lets them write */
    int folder;              /* once it exists; else -1 */
    folder_lock_t *lock;
    json_t *notes;
    VEC(uint32_t) accounts; /* this one and the workers', rising; the saver's own during a save */

    /* Under the job's lock. */
    bool saving, telling;
    shoal_status_t outcome;
    bool has_whole;
    uint64_t whole_step; /* of the checkpoint that was last saved or found */

    /* What shoal_checkpoints_find chose. */
    struct {
        json_t *manifest;
        bool is_compared; /* with the job that restores it */
        arena_t arena;
        VEC(blob_t *) contents;
        map_t tensors; /* tensor_view_t, by file and name */
    } found;
};

typedef VEC(uint64_t) step_list_t;

/* folder.c */
/* Makes the folder if need be, and locks it against other runs. */
SHOAL_MUST_USE shoal_status_t checkpoints_lock(shoal_checkpoints_t *self);
/* The step of each step-N folder, newest first. */
step_list_t checkpoints_list(const shoal_checkpoints_t *self);
/* The checkpoint's folder, or with a `file`, that file in it. */
const char *checkpoints_path(const shoal_checkpoints_t *self, uint64_t step, const char *file, arena_t *arena);
void checkpoints_notice(const shoal_checkpoints_t *self, const char *format, ...) PRINTF_LIKE(2);
/* Until the user has heard the notices so far. */
void checkpoints_await_notices(shoal_checkpoints_t *self);

/* access.c */
/* Notes that a worker runs as this user. True if that is news. */
bool checkpoints_learn_account(shoal_checkpoints_t *self, uint32_t account);
/* Shuts everyone out of an open folder but this account and the workers'. If they cannot be let in, it turns
 * `by_workers` off. */
void checkpoints_restrict(shoal_checkpoints_t *self, int folder);

/* prune.c */
/* Keeps the newest few up to `newest`, whose manifest has these `variables`, and drops what was never finished. */
void checkpoints_prune(const shoal_checkpoints_t *self, uint64_t newest, json_t *variables);

/* manifest.c */
SHOAL_MUST_USE shoal_status_t manifest_write(const char *path, json_t *body, unsigned mode);
/* UNIMPLEMENTED if it is of another version. */
SHOAL_MUST_USE shoal_status_t manifest_read(const char *path, json_t **out_body);
/* Whether a failure to read says that the checkpoint is not whole. After any other it may be, and must not be replaced.
 */
bool checkpoint_is_damaged(shoal_status_t failure);
/* Takes such another failure. */
SHOAL_MUST_USE shoal_status_t checkpoint_unreadable(uint64_t step, shoal_status_t failure);
label_t manifest_checksum_text(digest_t digest);
/* Of a variable's entry. The first accepts NULL, and the second only ever makes it worse. */
finiteness_t manifest_finiteness(const json_t *entry);
void manifest_note_finiteness(json_t *entry, finiteness_t finiteness);

/* save.c */
/* Has each worker of the job check that it can write in the folder, and learns its account. */
SHOAL_MUST_USE shoal_status_t checkpoints_probe_workers(shoal_checkpoints_t *self);

/* restore.c */
void checkpoints_forget_found(shoal_checkpoints_t *self);
