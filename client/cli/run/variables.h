/* Reading a job's variables back from the cluster, one at a time. Each is shown to the guard on its way. */
#pragma once

#include "client/cli/run/nan_guard.h"
#include "client/shoal.h"

/* Writes them as a safetensors file, which replaces `path` once it has them all. */
SHOAL_MUST_USE shoal_status_t variables_save(shoal_job_t *cluster, nan_guard_t *guard, const char *path);
/* Only reads those that can hold a NaN. */
SHOAL_MUST_USE shoal_status_t variables_examine(shoal_job_t *cluster, nan_guard_t *guard);
