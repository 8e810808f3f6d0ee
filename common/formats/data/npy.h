/* NumPy's .npy format, versions 1 to 3, in either element order and either byte order. */
#pragma once

#include "common/formats/data/view.h"

bool npy_has_magic(const void *data, size_t size);
/* The view points into `data`. */
SHOAL_MUST_USE shoal_status_t npy_parse(const void *data, size_t size, tensor_view_t *out_view);
