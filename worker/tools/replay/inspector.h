/* A device that takes each piece apart. It runs every op alone, on one device or on two with the same operands, and
 * notes the first ops that give a NaN, an infinity, or different results. Its buffers are host blobs. */
#pragma once

#include "worker/device/device.h"
#include "worker/tools/check/compare.h"

typedef struct {
    check_rule_t rule;
    /* Each is NULL, or names an op. `fused` is a piece's result that differs although no op alone does. */
    shoal_status_t nan, infinity, difference, fused;
} findings_t;

/* The launch follows `device`'s results. `other` may be NULL. */
device_t *inspector_new(device_t *device, device_t *other, findings_t *findings);
