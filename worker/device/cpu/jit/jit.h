/* Machine code for a run of a loop's maps, so that their values stay in registers and memory is read all the while. */
#pragma once

#include "worker/device/cpu/kernels/loop.h"

#define CPU_JIT_FOLDS 4 /* in one run; each keeps a register */

/* `values` is the loop's table of pointers, and `constants` is cpu_jit_constants(). */
typedef void cpu_jit_fn(char *const *values, int64_t count, const void *constants);

bool cpu_jit_supports(cpu_fn_t fn, cpu_lane_t lane);
bool cpu_jit_folds(cpu_fn_t fn, cpu_lane_t lane);
/* Appends the function for the instructions from `first` to `last` to the unit's code, and returns its offset. */
size_t cpu_jit_generate(cpu_unit_t *unit, const cpu_loop_t *loop, int first, int last);
const void *cpu_jit_constants(void);

/* Copies code to memory that can be run but not written. */
SHOAL_MUST_USE shoal_status_t cpu_jit_map(const text_t *code, blob_t **out_mapped);
