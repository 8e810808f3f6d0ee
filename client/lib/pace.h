/* For the JAX plugin, where one call from the user may be several calls of libshoal. If a wait for room in the stream
 * failed between them, an array could be half donated. So the plugin waits once, before it changes anything. */
#pragma once

#include "client/shoal.h"

/* From now on, no call of libshoal waits for room, or reports a wrong value. */
void job_pace_by_caller(shoal_job_t *job);
/* Does both. A wait, however short, ends by asking `interrupted`. */
SHOAL_MUST_USE shoal_status_t job_pace(shoal_job_t *job);
/* Only the second. */
SHOAL_MUST_USE shoal_status_t job_check_values(shoal_job_t *job);
