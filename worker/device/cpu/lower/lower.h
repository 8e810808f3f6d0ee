/* From StableHLO regions to programs. An op that a lowering declines is left to the interpreter. */
#pragma once

#include "common/stablehlo/interpreter/sum.h"
#include "worker/device/cpu/lower/view.h"
#include "worker/device/cpu/program.h"

typedef struct {
    cpu_unit_t *unit;
    const ir_module_t *module;
    VEC(const ir_op_t *) fallbacks;
    VEC(const cpu_program_t *) programs; /* inner ones first */
    shoal_status_t status;               /* the first error */
    struct cpu_uses *uses;               /* by value */
} cpu_compiler_t;

typedef VEC(ir_value_t *) cpu_values_t;

/* One region that is being lowered. */
typedef struct {
    cpu_compiler_t *compiler;
    cpu_graph_t *graph;
    arena_t *arena;
    map_t views; /* by value */
    VEC(cpu_node_t *) parameters;
    cpu_values_t *captured; /* values from outside, which become further parameters */
} cpu_lowering_t;

/* Sets `status` on failure. */
const cpu_program_t *cpu_lower_function(cpu_compiler_t *self, const ir_region_t *body);

/* The transpose that is the only user of the value, perhaps after a conversion; or NULL. */
const ir_op_t *cpu_only_transpose(const cpu_lowering_t *self, const ir_value_t *value);
bool cpu_only_dots_use(const cpu_lowering_t *self, const ir_value_t *value);
/* Applies a region of scalars to whole tensors of one shape (or rank 0). False if it is not elementwise. */
bool cpu_lower_body(cpu_lowering_t *self, const ir_region_t *body, const cpu_view_t *arguments,
                    cpu_view_t *out_results);

/* `in` has a view for each operand, none of them empty. A lowering declines by leaving out[0] without a node. */
typedef void cpu_lower_fn(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out);
cpu_lower_fn cpu_lower_elementwise, cpu_lower_bitcast, cpu_lower_iota;
cpu_lower_fn cpu_lower_view, cpu_lower_pad, cpu_lower_concatenate;
cpu_lower_fn cpu_lower_dynamic_slice, cpu_lower_dynamic_update, cpu_lower_gather, cpu_lower_scatter;
cpu_lower_fn cpu_lower_reduce, cpu_lower_reduce_window, cpu_lower_select_and_scatter;
cpu_lower_fn cpu_lower_dot, cpu_lower_convolution;

/* These pass on a missing view, and give none for types that no lane holds. */
cpu_view_t cpu_convert(cpu_graph_t *graph, cpu_view_t view, shoal_dtype_t dtype);
/* To the type of its lane. */
cpu_view_t cpu_widen(cpu_graph_t *graph, cpu_view_t view);
/* The result has the lane's own type, or is a bool for a comparison. */
cpu_view_t cpu_binary(cpu_graph_t *graph, cpu_fn_t fn, cpu_view_t a, cpu_view_t b);
cpu_view_t cpu_select(cpu_graph_t *graph, cpu_view_t condition, cpu_view_t yes, cpu_view_t no);
/* The fold that a region of two scalars is; FN_MOVE if it returns the second; else FN_COUNT. */
cpu_fn_t cpu_body_fold(const ir_region_t *body);

/* The same for the input of `op`'s windows. No view if the padding dwarfs the input and the result: the interpreter
 * stores none. */
cpu_view_t cpu_pad_input(cpu_graph_t *graph, const ir_op_t *op, cpu_view_t view, cpu_view_t fill, const int64_t *low,
                         const int64_t *high, const int64_t *interior);

/* The type to which a scatter of so many windows rounds each of its sums. */
static inline shoal_dtype_t cpu_scatter_dtype(shoal_dtype_t dtype, int64_t windows) {
    return windows > SUM_SHORT && (dtype == SHOAL_BF16 || dtype == SHOAL_F16) ? SHOAL_F32 : dtype;
}

static inline uint64_t cpu_axis_set(ir_ints_t axes) {
    uint64_t set = 0;
    for (size_t i = 0; i < axes.count; i++)
        set |= 1ULL << axes.items[i];
    return set;
}
