/* What SHOAL_CPU_PROFILE prints. */
#pragma once

#include "worker/device/cpu/program.h"

/* Of its inputs and outputs. */
size_t cpu_step_bytes(const cpu_step_t *step);
/* Appends a line for each step that has run, in order, and a line of totals. */
void cpu_profile_describe(const cpu_program_t *program, text_t *out_text);
