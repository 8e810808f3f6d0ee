/* The basic passes of ir_normalize, which later rewrites use too. Each leaves no replacement pending. */
#pragma once

#include "common/stablehlo/ir/ir.h"

/* A BOOL on an op that runs on the host's `cpu` device. */
#define IR_HOST_ATTR "shoal.host"
/* A BOOL on a plan's function, or on a loop in it: each call, or each turn, begins a step. */
#define IR_STEP_MARKER_ATTR "shoal.step_marker"

/* A BOOL on a scatter: a window that is partly out of range is skipped whole. */
#define IR_WHOLE_WINDOWS_ATTR "shoal.whole_windows"
/* An INT on a sort: only this many elements at the start of each row are used, so the others may be any. */
#define IR_SORTED_PREFIX_ATTR "shoal.sorted_prefix"

/* Leaves only `entry`, as "main", without calls, composites, named computations and casts between equal types.
 * Their shardings become constraints, and JAX's mark for the host becomes IR_HOST_ATTR on each op. */
SHOAL_MUST_USE shoal_status_t ir_inline(ir_module_t *module, const char *entry);
/* Whether its first argument is the index of a platform, and whether some function's is. */
bool ir_takes_platform_index(const ir_function_t *function);
bool ir_is_multi_platform(const ir_module_t *module);
/* After inlining: keeps one platform's branches, and drops that argument. */
void ir_choose_platform(ir_module_t *module, ir_function_t *function);
/* Replaces each tuple by its leaves, in order, in ops, regions and the signature. */
void ir_flatten_tuples(ir_module_t *module, ir_function_t *function);
/* Removes ops that change nothing, and ops that repeat an earlier one of the same region. Leaves dead code. */
void ir_simplify(ir_module_t *module, ir_function_t *function);
void ir_remove_dead_code(ir_module_t *module, ir_function_t *function);
