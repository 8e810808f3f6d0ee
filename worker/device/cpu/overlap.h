/* The device's side of device_overlap_t. The caller's code runs in the caller's floating-point mode. */
#pragma once

#include "worker/device/cpu/program.h"

/* Notes which of the entry program's arguments are still to come, and which results go early. */
void cpu_overlap_begin(const cpu_program_t *program, const device_launch_t *launch);
/* Waits for those of `nodes` that are still to come. */
SHOAL_MUST_USE shoal_status_t cpu_overlap_await(cpu_nodes_t nodes, const cpu_frame_t *frame);
/* After the thunk of that number, from 1: hands over its early results, and lets the caller move its messages. */
SHOAL_MUST_USE shoal_status_t cpu_overlap_pause(const cpu_thunk_t *thunk, size_t number, const cpu_frame_t *frame);
