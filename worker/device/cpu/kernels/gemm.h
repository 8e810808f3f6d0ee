/* Sums of products of f32: every dot and convolution is one or a few of them.
 *
 * Operands are read through tables of offsets, so any strides will do: a transpose or a window costs no copy. */
#pragma once

#include "worker/device/cpu/kernels/thunk.h"

/* out = the sum of left * right along the axes where `out` has stride 0. The three views have one shape. */
typedef struct {
    cpu_view_t left, right, out;
    bool accumulates; /* adds to what an earlier one wrote */
} cpu_contraction_t;

/* How many neighbours in `out` differ in one operand only. The kernel's vectors run along them. */
int64_t cpu_gemm_width(cpu_contraction_t contraction);
/* The contractions have the same three nodes, and run in order. Those that do not accumulate write each element of the
 * output once. */
void cpu_gemm_thunk(cpu_graph_t *graph, const cpu_contraction_t *contractions, size_t count);
