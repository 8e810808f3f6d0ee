/* The safetensors format: a length, a JSON header, and the tensors' bytes.
 *
 * An element type that the format lacks is stored as U8, with a last dimension of its size, and is named in the
 * header's metadata under "dtype:" and the tensor's name. */
#pragma once

#include "common/base/arena.h"
#include "common/formats/data/view.h"

bool safetensors_has_magic(const void *data, size_t size);
/* The views are in `arena`, in the header's order, and point into `data`. */
SHOAL_MUST_USE shoal_status_t safetensors_parse(const void *data, size_t size, arena_t *arena,
                                                tensor_view_t **out_views, size_t *out_count);
/* Appends all that comes before the tensors' bytes, which follow in this order. Reads only names and shapes. */
SHOAL_MUST_USE shoal_status_t safetensors_header(const tensor_view_t *views, size_t count, text_t *out_bytes);
