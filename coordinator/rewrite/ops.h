/* Questions about ops, and builders of collectives, that several passes need. */
#pragma once

#include "common/stablehlo/ir/build.h"

typedef VEC(ir_value_t *) values_t;
typedef VEC(ir_op_t *) ops_t;

/* A stablehlo.while, case or if. */
bool rewrite_is_control(const ir_op_t *op);
ir_region_t *rewrite_region_of(const ir_value_t *value);
/* Sets `out_inputs` to the op's operands, then the values that its regions use from outside it. */
void rewrite_inputs(const ir_op_t *op, values_t *out_inputs);
/* The op in a region that applies one op to its two arguments, else OP_KIND_COUNT. */
ir_op_kind_t rewrite_combiner(const ir_region_t *region);

/* The value of a constant with one element repeated, or of a broadcast of one; else NULL. */
const ir_attr_t *rewrite_splat_of(const ir_value_t *value);
/* A constant of `type` with the element of what rewrite_splat_of gave. */
ir_value_t *rewrite_build_splat(ir_builder_t *builder, const ir_type_t *type, const ir_attr_t *splat);
/* A new op that takes a value for each of `operands`, and gives one of the same type. */
ir_op_t *rewrite_build_alike(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *const *operands, size_t count);
/* Fails the launch unless the first operand is true. In the message, "{0}" stands for the second. */
void rewrite_build_assertion(ir_builder_t *builder, ir_value_t *const *operands, size_t count, const char *message);
ir_builder_t rewrite_builder_at_start(ir_module_t *module, ir_region_t *region);
/* Puts a new argument in the place of `argument`, which the caller then replaces. */
ir_value_t *rewrite_renew_argument(ir_module_t *module, ir_value_t *argument, const ir_type_t *type);

/* 0 for none. */
int64_t rewrite_channel(const ir_op_t *op);
/* One that no op in the module has, nor any above it. */
int64_t rewrite_free_channel(const ir_module_t *module);
void rewrite_set_channel(ir_module_t *module, ir_op_t *op, int64_t channel);

/* Whether a collective without a channel has one group, of all replicas; `in_order` asks that they count up too. */
bool rewrite_spans_replicas(const ir_op_t *op, size_t replicas, bool in_order);
/* A collective over all replicas. */
ir_value_t *rewrite_across_replicas(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *x, const ir_type_t *type);
/* A collective_broadcast from `root` to all `count` replicas, or cores once it is given a channel. */
ir_value_t *rewrite_broadcast_from(ir_builder_t *builder, ir_value_t *x, size_t root, size_t count);
