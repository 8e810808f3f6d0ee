/* What reductions and scans share: the op's body, applied to whole views. */
#pragma once

#include "worker/device/cpu/lower/lower.h"

#define CPU_MAX_INPUTS 8

/* The inputs of one reduction. */
typedef struct {
    size_t count;
    cpu_view_t views[CPU_MAX_INPUTS];
} cpu_bundle_t;

typedef struct {
    cpu_lowering_t *lowering;
    const ir_region_t *body;
    cpu_fn_t fn; /* FN_COUNT, or the fold that stands for the body: it rounds to a narrow type only at the end */
    bool failed;
} cpu_reducer_t;

cpu_reducer_t cpu_reducer_make(cpu_lowering_t *lowering, const ir_op_t *op);
cpu_bundle_t cpu_combine(cpu_reducer_t *self, cpu_bundle_t a, cpu_bundle_t b);
cpu_bundle_t cpu_bundle_slice(cpu_reducer_t *self, cpu_bundle_t bundle, int axis, int64_t start, int64_t size,
                              int64_t spacing);
/* To the types of the op's results. False if no lane holds one of them. */
bool cpu_bundle_convert(cpu_graph_t *graph, const ir_op_t *op, const cpu_view_t *views, cpu_bundle_t *out_bundle);
bool cpu_is_identity(cpu_view_t init, cpu_fn_t fn);

/* scan.c. The axis along which the op is a long running total, as JAX writes cumsum, or -1. */
int cpu_scan_axis(const ir_op_t *op, cpu_view_t input);
/* The initial values enter each result once, not once for each element of padding. It declines unless that is the
 * same, and the interpreter then decides by their values. */
void cpu_lower_scan(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, int axis, cpu_view_t *out);
