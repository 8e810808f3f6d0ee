/* Starting a process that cannot outlive this one. */
#pragma once

#include <sched.h>

#include "common/base/status.h"

/* In a process group of its own, with `output` as its standard output. `cores` may be NULL. */
SHOAL_MUST_USE shoal_status_t child_spawn(const char *const *line, int output, const cpu_set_t *cores,
                                          pid_t *out_child);
