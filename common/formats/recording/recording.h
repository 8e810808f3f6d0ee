/* A file that holds one launch: its plan, its inputs and its outputs. docs/reference/stability.md has the format. */
#pragma once

#include "common/base/arena.h"
#include "common/base/blob.h"
#include "schemas/messages.h"

typedef struct recording_writer recording_writer_t;

SHOAL_MUST_USE shoal_status_t recording_writer_open(const char *path, recording_writer_t **out_writer);
/* Equal tensors are stored once, and get the same index. */
SHOAL_MUST_USE shoal_status_t recording_writer_add(recording_writer_t *self, const blob_t *tensor, int64_t *out_index);
/* Adds the tensors to `index` and commits the file, unless `status` is an error. Returns the first error. */
SHOAL_MUST_USE shoal_status_t recording_writer_close(recording_writer_t **self, msg_recording_t index,
                                                     shoal_status_t status);

typedef struct {
    msg_recording_t index;
    size_t positions;
    arena_t arena;
    blob_t *file;
} recording_t;

/* Checks every checksum, and that each tensor suits its slot. Close it whatever the outcome. */
SHOAL_MUST_USE shoal_status_t recording_open(const char *path, recording_t *out_recording);
void recording_close(recording_t *self);
const void *recording_bytes(const recording_t *self, int64_t tensor);
/* The shape that a slot of an open recording has at the positions that hold it. */
shoal_shape_t recording_shard_shape(const recording_t *self, const msg_slot_t *slot);
