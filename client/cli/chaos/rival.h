/* The second job of `shoal chaos`: it wants every worker, holds some memory on each, and never ends. */
#pragma once

#include "common/base/status.h"

/* Its jobs' names begin with this. */
#define RIVAL_NAME "chaos-rival"

/* Makes `folder`, and writes job.yaml there, with about `bytes` of state for each replica. */
SHOAL_MUST_USE shoal_status_t rival_write_job(const char *folder, const char *name, int replicas, uint64_t bytes);
