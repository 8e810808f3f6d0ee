/* The tuned device for the host's processor. docs/internals/cpu.md says how it works. */
#pragma once

#include "worker/device/device.h"

SHOAL_MUST_USE shoal_status_t cpu_device_open(const device_config_t *config, device_list_t *out_devices);

/* For an executable of this device: the ops that it leaves to the interpreter, and the kernels that it runs. */
size_t cpu_executable_fallbacks(const device_executable_t *executable, const ir_op_t *const **out_ops);
size_t cpu_executable_thunk_count(const device_executable_t *executable);
