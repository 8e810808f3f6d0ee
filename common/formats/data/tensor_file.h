/* A file of tensors: .npy, safetensors or IDX, told apart by content, and gzipped or not.
 *
 * The file is mapped, so it may be larger than memory. A gzipped file or a pipe is first streamed into an unnamed file
 * under $TMPDIR (default /var/tmp). Errors name the path. */
#pragma once

#include "common/base/arena.h"
#include "common/base/blob.h"
#include "common/formats/data/view.h"

typedef struct tensor_file {
    const char *path;
    shoal_dtype_t raw;
    tensor_view_t *views;
    size_t count;
    arena_t arena;
    blob_t *content;
    bool is_unpacked;     /* `content` is a copy; else it shows whatever is written to the file */
    atomic_bool was_read; /* since it was last checked for changes */
    atomic_bool is_lost;  /* a page could not be read, and `content` is now zeros */
} tensor_file_t;

/* With a `raw` type, the content has no header, and is one vector of such elements, little-endian. */
SHOAL_MUST_USE shoal_status_t tensor_file_open(const char *path, shoal_dtype_t raw, tensor_file_t **out_file);
void tensor_file_close(tensor_file_t **self);
/* The tensor of that name, or the only one if the format has no names. */
SHOAL_MUST_USE shoal_status_t tensor_file_find(const tensor_file_t *self, const char *name,
                                               const tensor_view_t **out_view);
