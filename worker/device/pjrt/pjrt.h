/* Each device of a PJRT plugin as a Shoal device. docs/reference/devices.md describes it. */
#pragma once

#include "worker/device/device.h"

/* `config->kind` is "xla", "cuda", or the path of a plugin. Call it before other threads read the environment. */
SHOAL_MUST_USE shoal_status_t pjrt_open(const device_config_t *config, device_list_t *out_devices);
