/* Starting a process that cannot outlive this one. */
#pragma once

#include <sched.h>

#include "common/base/status.h"

/* In a process group of its own, with `output` and `errors` as its standard output and error. `cores` may be NULL. */
SHOAL_MUST_USE shoal_status_t child_spawn(const char *const *line, int output, int errors, const cpu_set_t *cores,
                                          pid_t *out_child);
