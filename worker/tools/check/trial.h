/* Runs one function of a self-checking module through ir_normalize, the executor and a device.
 *
 * A check becomes a send to the host, and interpreter.run_parallel a send and a receive, so the executor and the
 * device see an ordinary program, and checks may stand inside loops and branches. */
#pragma once

#include "worker/device/device.h"

typedef struct {
    device_t *device, *host;
} trial_devices_t;

/* The function takes no arguments. Fails if it cannot run, or with every check that does not hold. */
SHOAL_MUST_USE shoal_status_t trial_run(trial_devices_t devices, const ir_module_t *source, const char *function);
