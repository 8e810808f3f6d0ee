/* The options of shoal_compile as the message that the rewrite takes. */
#pragma once

#include "common/base/arena.h"
#include "schemas/messages.h"
#include "shoal.h"

/* The message points into `options` and `arena`. */
SHOAL_MUST_USE shoal_status_t source_from_options(const shoal_compile_options_t *options, const int topology[4],
                                                  arena_t *arena, msg_source_t *out_source);
