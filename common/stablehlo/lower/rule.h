/* What the lowering passes share: a walk that offers each op to a rule. */
#pragma once

#include "common/stablehlo/ir/build.h"

/* Builds before `op` and calls ir_replace on each of its results, or changes it in place, or leaves it. */
typedef shoal_status_t lower_rule_t(ir_builder_t *builder, ir_op_t *op);

/* Removes each replaced op, and passes its placement on to the ops built for it. They are not offered again. */
SHOAL_MUST_USE shoal_status_t lower_apply(ir_module_t *module, lower_rule_t *rule);
SHOAL_MUST_USE shoal_status_t lower_needs_static(const ir_module_t *module, const ir_op_t *op);
/* Each dimension is static or bounded. */
SHOAL_MUST_USE shoal_status_t lower_needs_bounds(const ir_module_t *module, const ir_op_t *op);
/* A rule works on a bounded tensor at its bounds, where the elements past its true size may be any, and then trims its
 * static result to the true sizes of `like`. Both give `x` itself where nothing is bounded. */
ir_value_t *lower_padded(ir_builder_t *builder, ir_value_t *x);
ir_value_t *lower_trimmed(ir_builder_t *builder, ir_value_t *x, ir_value_t *like);
/* The true size, as an i32. */
ir_value_t *lower_size(ir_builder_t *builder, ir_value_t *x, int dimension);
/* `x` of rank 1, along dimension `axis` of a tensor shaped like `like`. */
ir_value_t *lower_along(ir_builder_t *builder, ir_value_t *x, int64_t axis, const ir_type_t *like);

/* Sorts the inputs together, stably, and keeps the first `count` along `axis`. They replace the results of `op`. */
void lower_sorted_prefix(ir_builder_t *builder, ir_op_t *op, ir_value_t *const *inputs, ir_region_t *comparator,
                         int64_t axis, int64_t count);
/* ragged_dot.c */
SHOAL_MUST_USE shoal_status_t lower_ragged_dot(ir_builder_t *builder, ir_op_t *op);
