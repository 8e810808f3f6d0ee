/* Does a compile task: from a sealed plan, from the cache on disk if there is one, or by the rewrite. */
#pragma once

#include "coordinator/core/coordinator.h"

/* `folder` may be NULL. It is kept under `limit_bytes`. A cache that cannot be read or written only costs time. */
void compile_run(compile_task_t *task, const keys_t *keys, const char *folder, uint64_t limit_bytes);
