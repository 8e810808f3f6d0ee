/* For `shoal run`, which must be able to save its variables as they were after some prefix of its launches. */
#pragma once

#include "client/shoal.h"

/* From now on a launch commits only after all before it, and fails if any of them has. Setting a variable again, to a
 * value with the same layout, leaves the old one if the new one fails. */
void job_commit_in_order(shoal_job_t *job);
/* True once each time that all workers are about to leave, and the job's state with them. */
bool job_take_last_call(shoal_job_t *job);
