/* The compile options that JAX sends with a program. */
#pragma once

#include "client/shoal.h"
#include "common/base/arena.h"

/* Sets the counts, the assignment and the switches: `switches`, then each of JAX's compiler options that is named
 * "shoal_SWITCH". */
SHOAL_MUST_USE shoal_status_t options_read(const void *data, size_t size, const char *const *switches, arena_t *arena,
                                           shoal_compile_options_t *out_options);
