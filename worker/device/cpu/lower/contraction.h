/* What dots and convolutions share: two views of one shape, multiplied and summed along their last axes. */
#pragma once

#include "worker/device/cpu/kernels/gemm.h"
#include "worker/device/cpu/lower/lower.h"

/* The operand in the lane of the op's result, or no view. */
cpu_view_t cpu_factor(cpu_graph_t *graph, const ir_op_t *op, cpu_view_t operand);
/* The other way: a fused multiply and fold. */
cpu_view_t cpu_multiply_and_sum(cpu_graph_t *graph, cpu_view_t left, cpu_view_t right, int kept);
/* The order in memory that the result's user wants. */
void cpu_wanted_order(const cpu_lowering_t *self, const ir_op_t *op, int64_t *out_order);
/* A view of the node with the op's result's shape, whose axes lie in memory in this order. */
cpu_view_t cpu_view_in_order(arena_t *arena, cpu_node_t *node, const ir_type_t *type, const int64_t *order);

/* A narrower kernel wastes too many lanes to keep the order that the user wants. */
#define CPU_GOOD_WIDTH 8
