/* What SHOAL_CPU_PROFILE prints. */
#pragma once

#include "worker/device/cpu/program.h"

/* Appends a line for each step that has run, in order, and a line of totals. */
void cpu_profile_describe(const cpu_program_t *program, text_t *out_text);
