/* Stops a run whose variables have turned NaN, before they replace anything that is good.
 *
 * Looking at every step would cost a pass over the variables each time. Instead they are examined wherever they are
 * saved, and now and then a step has the workers scan its results. A scan does not say which result has the NaN, so
 * only then are the variables read. */
#pragma once

#include <stdatomic.h>

#include "common/formats/job/job.h"

typedef struct {
    const job_t *job;
    uint64_t scan_due_ns; /* UINT64_MAX while a scan is under way, or if none is wanted */
    /* The first finding, from any thread. */
    _Atomic(const job_variable_t *) turned;
} nan_guard_t;

void nan_guard_init(nan_guard_t *self, const job_t *job);

/* Whether the next step is to be scanned. If so, no other is until nan_guard_rest. */
bool nan_guard_take_scan(nan_guard_t *self);
/* After a scanned step that, with all that followed from it, took this long. */
void nan_guard_rest(nan_guard_t *self, uint64_t cost_ns);

/* For a variable in which a NaN was found: an error, unless it may have one. From any thread. */
SHOAL_MUST_USE shoal_status_t nan_guard_judge(nan_guard_t *self, const job_variable_t *variable);
/* The first error that nan_guard_judge gave, if any. */
SHOAL_MUST_USE shoal_status_t nan_guard_verdict(const nan_guard_t *self);
