#include "coordinator/rewrite/spmd/search.h"

#include "common/stablehlo/ir/groups.h"
#include "common/stablehlo/lower/passes.h"
#include "coordinator/rewrite/cost.h"
#include "coordinator/rewrite/spmd/partitioner.h"
#include "coordinator/rewrite/spmd/propagate.h"

/* Of several branches, the one that sends most counts. */
static double bytes_sent(const ir_region_t *region) {
    double bytes = 0;
    IR_EACH_OP (op, region) {
        for (size_t i = 0; (ir_op_traits(op->kind) & IR_COLLECTIVE) && i < op->operand_count; i++)
            bytes += route_collective_bytes(op->kind, (double)ir_type_size(op->operands[i]->type),
                                            MAX(ir_groups_size(op), 1));
        double inner = 0;
        for (size_t r = 0; r < op->region_count; r++) {
            double own = bytes_sent(op->regions[r]);
            inner = op->kind == OP_WHILE ? inner + own * (double)cost_trip_count(op) : MAX(inner, own);
        }
        bytes += inner;
    }
    return bytes;
}

/* An argument's memory is free after its last use if a result updates it. */
static bool *find_reusable(const spmd_graph_t *graph, arena_t *arena) {
    size_t count = graph->main->body->argument_count;
    bool *is_result = ARENA_ARRAY(arena, bool, graph->nodes.count), *reusable = ARENA_ARRAY(arena, bool, count);
    for (size_t i = 0; i < graph->main->result_count; i++)
        is_result[graph->results[i].node] = true;
    for (size_t i = 0; i < count; i++)
        reusable[i] = is_result[graph->arguments[i].node];
    return reusable;
}

static search_needs_t measure(const spmd_graph_t *graph, const search_result_t *candidate) {
    ir_module_t *scratch = ir_module_new();
    partitioner_t partitioner = {.graph = graph, .shardings = candidate->shardings, .regathers = candidate->regathers};
    ir_function_t function = {.body = partitioner_run(&partitioner, scratch)};
    ir_remove_dead_code(scratch, &function);
    cost_t cost = cost_of(scratch, &function, find_reusable(graph, &scratch->arena));
    search_needs_t needs = {bytes_sent(function.body) + (double)cost.operations / (2 * RULE_MULTIPLY_ADDS_PER_BYTE),
                            cost.peak_bytes};
    partitioner_free(&partitioner);
    ir_module_destroy(&scratch);
    return needs;
}

static search_result_t start_from_own(const spmd_graph_t *graph, bool regathers) {
    search_result_t result = {NEW_ARRAY(sharding_t, graph->nodes.count), regathers};
    for (size_t i = 0; i < graph->nodes.count; i++)
        result.shardings[i] = graph->nodes.items[i].sharding;
    return result;
}

search_result_t search_propagate(const spmd_graph_t *graph, bool regathers, search_needs_t *out_needs) {
    search_result_t best = start_from_own(graph, regathers), other = {0};
    if (propagate_shardings(graph, PREFER_LARGEST, best.shardings)) {
        other = start_from_own(graph, regathers);
        propagate_shardings(graph, PREFER_LEADING, other.shardings);
    }
    bool differ = false;
    for (size_t i = 0; other.shardings && i < graph->nodes.count; i++)
        differ |= !sharding_equal(&best.shardings[i], &other.shardings[i]);
    search_needs_t needs = differ || out_needs ? measure(graph, &best) : (search_needs_t){0};
    search_needs_t other_needs = differ ? measure(graph, &other) : needs;
    bool other_wins = other_needs.time < needs.time;
    if (out_needs)
        *out_needs = other_wins ? other_needs : needs;
    free(other_wins ? best.shardings : other.shardings);
    return other_wins ? other : best;
}

search_result_t search_annotated(const spmd_graph_t *graph, uint64_t memory_bytes) {
    search_needs_t needs = {0};
    search_result_t result = search_propagate(graph, false, memory_bytes ? &needs : NULL);
    result.regathers = needs.peak_bytes > memory_bytes;
    return result;
}
