/* The IDX format of MNIST and its relatives: two zero bytes, a type, a rank, the dimensions and the data, big-endian.
 */
#pragma once

#include "common/formats/data/view.h"

bool idx_has_magic(const void *data, size_t size);
/* The view points into `data`. */
SHOAL_MUST_USE shoal_status_t idx_parse(const void *data, size_t size, tensor_view_t *out_view);
