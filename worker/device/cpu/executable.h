/* A piece, as the cpu device has compiled it. */
#pragma once

#include "worker/device/cpu/lower/lower.h"
#include "worker/device/device.h"

struct device_executable {
    cpu_unit_t unit;
    cpu_compiler_t compiler;
    ir_module_t *module; /* kept only for the fallbacks */
    const cpu_program_t *program;
};
