/* Writing a checkpoint's file under the worker's data folder, and nowhere else. */
#pragma once

#include "worker/core/worker.h"
#include "worker/diagnose/faults.h"

/* Does a TASK_SAVE. `data_folder` and `faults` may be NULL. FAILED_PRECONDITION means that this worker does not share
 * the folder with the client. */
SHOAL_MUST_USE shoal_status_t save_run(const char *data_folder, faults_t *faults, worker_task_t *task);
