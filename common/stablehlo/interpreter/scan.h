/* A reduce_window over all the prefixes or all the suffixes of an axis, as JAX writes cumsum, in linear time. */
#pragma once

#include "common/stablehlo/interpreter/kernel.h"

/* Declines if the initial values would not give what the windows do. */
SHOAL_MUST_USE shoal_status_t scan_try(kernel_t *kernel, int axis, bool is_reversed, bool *out_done);
