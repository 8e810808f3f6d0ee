/* The tuned device for the host's processor. A piece goes through these phases, each in its own folder or file:
 *
 *     lower/           StableHLO ops  ->  a graph of flat arrays and strided views of them
 *     fuse/            elementwise maps and folds  ->  loops; the graph  ->  a list of thunks (kernel calls)
 *     jit/             runs of a loop's maps  ->  x86-64 code; the rest call the table in simd/
 *     program_plan.c   each value  ->  its place in memory
 *     program_run.c    runs the thunks, which are in kernels/, on the pool in threads.c
 *
 * An op with no lowering goes to the interpreter, so every valid program runs. How work is cut depends on shapes alone,
 * never on the threads, so their number changes no bit. docs/internals/cpu.md has more. */
#pragma once

#include "worker/device/device.h"

SHOAL_MUST_USE shoal_status_t cpu_device_open(const device_config_t *config, device_list_t *out_devices);
