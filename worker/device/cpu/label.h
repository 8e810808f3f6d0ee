/* What a trace calls each kernel: the ops that it computes, and where they are in the user's program. */
#pragma once

#include "worker/device/cpu/program.h"

/* While the module that the nodes' origins point into is alive. */
void cpu_label_thunks(const cpu_program_t *program, arena_t *arena);
