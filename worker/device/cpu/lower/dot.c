/* dot_general, and what convolutions share with it. */
#include "common/stablehlo/ir/op_attrs.h"
#include "worker/device/cpu/lower/contraction.h"

cpu_view_t cpu_factor(cpu_graph_t *graph, const ir_op_t *op, cpu_view_t operand) {
    shoal_dtype_t dtype = op->results[0]->type->dtype;
    if (cpu_lane_of(dtype) == LANE_COUNT || dtype == SHOAL_BOOL ||
        dtype_is_float(operand.node->dtype) > dtype_is_float(dtype))
        return CPU_NO_VIEW;
    if (!cpu_view_is_whole(operand) && operand.node->count <= 2 * cpu_view_count(operand)) {
        cpu_view_t all = cpu_view_dense(graph->arena, operand.node, 1, &operand.node->count);
        operand.node = cpu_whole(graph, cpu_convert(graph, all, cpu_lane_dtype(cpu_lane_of(dtype)))).node;
        return operand;
    }
    return cpu_convert(graph, operand, cpu_lane_dtype(cpu_lane_of(dtype)));
}

/* Whether the matrix kernel is the faster way. The first `kept` axes are those of the result. */
static bool cpu_suits_gemm(cpu_view_t left, cpu_view_t right, int kept) {
    int64_t rows = 1, columns = 1, depth = 1;
    for (int i = 0; i < left.rank; i++) {
        int64_t *role = i >= kept                   ? &depth
                        : right.axes[i].stride == 0 ? &rows
                        : left.axes[i].stride == 0  ? &columns
                                                    : NULL;
        if (role)
            *role *= left.axes[i].size;
    }
    return left.node->dtype == SHOAL_F32 && rows > 1 && columns > 1 && depth > 1;
}

/* The summed axes go where the larger operand is read in the longest runs. */
cpu_view_t cpu_multiply_and_sum(cpu_graph_t *graph, cpu_view_t left, cpu_view_t right, int kept) {
    cpu_view_t larger = left.node->count >= right.node->count ? left : right;
    int64_t by_stride[CPU_MAX_AXES], order[CPU_MAX_AXES];
    int fastest = larger.rank;
    cpu_view_memory_order(larger, by_stride);
    for (int i = 0; i < larger.rank; i++)
        fastest = larger.axes[by_stride[i]].size > 1 && larger.axes[by_stride[i]].stride ? (int)by_stride[i] : fastest;
    int summed = left.rank - kept, outer = MIN(fastest, kept);
    for (int i = 0; i < left.rank; i++)
        order[i] = i < outer ? i : i < outer + summed ? i - outer + kept : i - summed;
    cpu_view_t products = cpu_binary(graph, FN_MUL, cpu_view_permute(graph->arena, left, order),
                                     cpu_view_permute(graph->arena, right, order));
    cpu_view_t sums = cpu_fold(graph, FN_ADD, products, ((1ULL << summed) - 1) << outer);
    /* A sum starts from +0, even if it has one term. */
    return sums.node == products.node ? cpu_binary(graph, FN_ADD, sums, cpu_integer(graph, left.node->dtype, 0)) : sums;
}

void cpu_wanted_order(const cpu_lowering_t *self, const ir_op_t *op, int64_t *out_order) {
    const ir_op_t *transpose = cpu_only_transpose(self, op->results[0]);
    for (int i = 0; i < op->results[0]->type->rank; i++)
        out_order[i] = transpose ? ir_permutation(transpose).items[i] : i;
}

cpu_view_t cpu_view_in_order(arena_t *arena, cpu_node_t *node, const ir_type_t *type, const int64_t *order) {
    int64_t sizes[CPU_MAX_AXES];
    for (int i = 0; i < type->rank; i++)
        sizes[i] = type->dims[order[i]];
    return cpu_view_unpermute(arena, cpu_view_dense(arena, node, type->rank, sizes), order);
}

/* The view with axes of stride 0 added, up to the rank and sizes of `like`. */
static cpu_view_t cpu_view_summed(arena_t *arena, cpu_view_t view, cpu_view_t like) {
    cpu_view_t result = cpu_view_blank(arena, view, like.rank);
    for (int i = 0; i < like.rank; i++)
        result.axes[i] = i < view.rank ? view.axes[i] : (cpu_axis_t){like.axes[i].size, 0};
    return result;
}

/* The operand on the axes [batch, left's own, right's own, summed]; its own ones start at `first`. */
static cpu_view_t spread_operand(arena_t *arena, cpu_view_t operand, const ir_type_t *type, ir_ints_t batch,
                                 ir_ints_t summed, int first) {
    cpu_view_t view = cpu_view_blank(arena, operand, type->rank + (int)summed.count);
    for (int i = 0; i < type->rank; i++)
        view.axes[i] = (size_t)i < batch.count ? operand.axes[batch.items[i]] : (cpu_axis_t){type->dims[i], 0};
    for (size_t i = 0; i < summed.count; i++)
        view.axes[type->rank + i] = operand.axes[summed.items[i]];
    for (int i = 0; i < operand.rank; i++) {
        if (!((cpu_axis_set(batch) | cpu_axis_set(summed)) >> i & 1))
            view.axes[first++] = operand.axes[i];
    }
    return view;
}

/* The result lies as its user wants if it can; else with the right operand's axes last, or the left one's. */
static cpu_view_t lower_to_gemm(cpu_lowering_t *self, const ir_op_t *op, cpu_contraction_t contraction, int batch,
                                int rows) {
    const ir_type_t *type = op->results[0]->type;
    cpu_node_t *node = cpu_node_new(self->graph, NODE_OUTPUT, SHOAL_F32, ir_type_elements(type));
    int64_t orders[3][SHOAL_MAX_RANK], best_width = 0;
    cpu_wanted_order(self, op, orders[0]);
    for (int i = 0; i < type->rank; i++) {
        orders[1][i] = i;
        orders[2][i] = i < batch ? i : batch + (i - batch + rows) % (type->rank - batch);
    }
    cpu_view_t best = CPU_NO_VIEW;
    /* Dots read any order, so for them a plain matrix stays one. */
    const ir_op_t *transpose = cpu_only_transpose(self, op->results[0]);
    bool stays_plain = batch == 0 && transpose && cpu_only_dots_use(self, transpose->results[0]);
    for (int i = stays_plain; i < 3 && best_width < CPU_GOOD_WIDTH; i++) {
        cpu_view_t view = cpu_view_in_order(self->arena, node, type, orders[i]);
        contraction.out = cpu_view_summed(self->arena, view, contraction.left);
        best = cpu_gemm_width(contraction) > best_width ? view : best;
        best_width = MAX(best_width, cpu_gemm_width(contraction));
    }
    contraction.out = cpu_view_summed(self->arena, best, contraction.left);
    cpu_gemm_thunk(self->graph, &contraction, 1);
    return best;
}

void cpu_lower_dot(cpu_lowering_t *self, const ir_op_t *op, const cpu_view_t *in, cpu_view_t *out) {
    const ir_type_t *type = op->results[0]->type;
    cpu_view_t left = cpu_factor(self->graph, op, in[0]), right = cpu_factor(self->graph, op, in[1]);
    if (!left.node || !right.node)
        return;
    ir_dot_dimensions_t dot = ir_dot_dimensions(op);
    ir_ints_t left_batch = dot.batching[IR_LHS], left_summed = dot.contracting[IR_LHS];
    int batch = (int)left_batch.count, rows = left.rank - batch - (int)left_summed.count;
    left = spread_operand(self->arena, left, type, left_batch, left_summed, batch);
    right = spread_operand(self->arena, right, type, dot.batching[IR_RHS], dot.contracting[IR_RHS], batch + rows);
    *out = cpu_suits_gemm(left, right, type->rank)
               ? lower_to_gemm(self, op, (cpu_contraction_t){.left = left, .right = right}, batch, rows)
               : cpu_multiply_and_sum(self->graph, left, right, type->rank);
    *out = cpu_convert(self->graph, *out, type->dtype);
}
