/* Running totals along one axis. */
#pragma once

#include "worker/device/cpu/kernels/thunk.h"

/* `fn` is a fold, and the input has its lane's own type. */
cpu_view_t cpu_scan(cpu_graph_t *graph, cpu_fn_t fn, cpu_view_t input, int axis, bool is_reversed);
