/* Looks for NaNs and infinities. */
#pragma once

#include "common/tensor/finite.h"
#include "worker/execute/executor.h"

/* The first element that is a NaN (or, if `infinite`, an infinity); -1 if there is none. */
int64_t scan_find(const shoal_shape_t *shape, const void *data, bool infinite);

/* In the rest, padding does not count. The first two are of one position's shard. */
SHOAL_MUST_USE shoal_status_t scan_argument(const msg_signature_t *signature, size_t position, size_t index,
                                            const void *data, finiteness_t *out_finiteness);
SHOAL_MUST_USE shoal_status_t scan_result(device_t *device, const msg_signature_t *signature,
                                          const executor_fiber_t *fiber, size_t index, finiteness_t *out_finiteness);
/* Whether a finished launch has a NaN in a result. A failure releases the results. */
SHOAL_MUST_USE shoal_status_t scan_results(device_t *device, const msg_signature_t *signature,
                                           const executor_launch_t *launch, bool *out_has_nan);
