/* The `reference` device: the StableHLO interpreter, on one thread. It is the oracle for the other devices. */
#pragma once

#include "worker/device/device.h"

SHOAL_MUST_USE shoal_status_t reference_open(const device_config_t *config, device_list_t *out_devices);
