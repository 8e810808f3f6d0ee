/* Slices at offsets that are known only at run time: gathers, scatters and dynamic slices.
 *
 * `offsets` holds i32 or i64 counts of elements, which a loop has computed and checked. */
#pragma once

#include "worker/device/cpu/kernels/thunk.h"

/* The result has the axes of `offsets`, then those of `slice`. */
cpu_view_t cpu_gather(cpu_graph_t *graph, cpu_view_t slice, cpu_view_t offsets);
/* The node of `window`, with `updates` put into the window at each offset in turn; a negative one is skipped.
 * `updates` has the axes of `offsets`, then those of `window`. `fn` is FN_MOVE, or a fold of the node's own lane;
 * a sum is rounded as one in `dtype` is. */
cpu_node_t *cpu_scatter(cpu_graph_t *graph, cpu_view_t window, cpu_view_t offsets, cpu_view_t updates, cpu_fn_t fn,
                        shoal_dtype_t dtype);
