/* What SHOAL_CPU_PROFILE prints. */
#pragma once

#include "worker/device/cpu/program.h"

/* Of its inputs and outputs. */
size_t cpu_thunk_bytes(const cpu_thunk_t *thunk);
/* Appends a line for each thunk that has run, in order, and a line of totals. */
void cpu_profile_describe(const cpu_program_t *program, text_t *out_text);
