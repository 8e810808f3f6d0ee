/* Looks for NaNs and infinities. */
#pragma once

#include "worker/execute/executor.h"

/* The first element that is a NaN (or, if `infinite`, an infinity); -1 if there is none. */
int64_t scan_find(const shoal_shape_t *shape, const void *data, bool infinite);
/* Whether a finished launch has a NaN in a result. Padding does not count. A failure releases the results. */
SHOAL_MUST_USE shoal_status_t scan_results(device_t *device, const msg_signature_t *signature,
                                           const executor_launch_t *launch, bool *out_has_nan);
