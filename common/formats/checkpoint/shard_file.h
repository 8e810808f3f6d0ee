/* Writing one of a checkpoint's safetensors files, as workers and clients both do: whole or not at all, and synced. */
#pragma once

#include "common/base/hash.h"
#include "common/formats/data/view.h"

#define CHECKPOINT_PERMIT_PREFIX ".job-"

typedef struct shard_file shard_file_t;

/* Writes the header. `folder` is an open folder, which outlives the file. */
SHOAL_MUST_USE shoal_status_t shard_file_open(int folder, const char *name, const tensor_view_t *views, size_t count,
                                              shard_file_t **out_file);
/* The tensors' bytes, in order. */
SHOAL_MUST_USE shoal_status_t shard_file_append(shard_file_t *self, const void *data, size_t size);
/* Gives the file its name if `status` is success, else removes it. Returns the first error. */
SHOAL_MUST_USE shoal_status_t shard_file_close(shard_file_t **self, shoal_status_t status, digest_t *out_checksum,
                                               uint64_t *out_size);

/* For a new file in a checkpoint's folder: whoever the client has let into that folder may read it, and nobody else. */
unsigned checkpoint_file_mode(int folder);
/* One component of a path, and not a hidden one. */
bool checkpoint_name_is_plain(const char *name);
/* The file that a client puts in a folder to let its job's workers write there. */
label_t checkpoint_permit_name(uint64_t job);
