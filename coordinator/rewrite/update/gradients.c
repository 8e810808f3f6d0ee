#include "coordinator/rewrite/update/gradients.h"

#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/passes.h"
#include "coordinator/rewrite/ops.h"

/* Gives each operand of an all_reduce its own, so that some can be scattered. Bucketing joins the others again. */
static void split_reductions(ir_module_t *module, ir_region_t *body, bool of_cores) {
    IR_EACH_OP (op, body) {
        if (op->kind != OP_ALL_REDUCE || op->operand_count == 1 || (rewrite_channel(op) != 0) != of_cores)
            continue;
        ir_builder_t builder = ir_builder_before(module, op);
        for (size_t i = 0; i < op->operand_count; i++) {
            map_t values = {0};
            ir_value_t *single = ir_build(&builder, OP_ALL_REDUCE, &op->operands[i], 1, op->results[i]->type);
            single->op->attrs = op->attrs;
            ir_op_add_region(module, single->op, ir_region_clone(module, op->regions[0], &values, false));
            ir_replace(op->results[i], single);
            map_free(&values);
        }
        ir_op_remove(op);
    }
}

/* Which of the dot's contracted dimensions that operand was gathered along, or REWRITE_NONE. */
static int gathered_along(const shard_group_t *shard_group, const ir_op_t *dot, size_t side) {
    const ir_op_t *gather = dot->operands[side]->op;
    if (!gather || gather->kind != OP_ALL_GATHER || gather->operand_count != 1 ||
        !shard_group_spans(shard_group, gather, true))
        return REWRITE_NONE;
    ir_ints_t inner = ir_dot_dimensions(dot).contracting[side];
    for (size_t i = 0; i < inner.count; i++)
        if (inner.items[i] == ir_dict_int(gather->attrs, "all_gather_dim", 0))
            return (int)i;
    return REWRITE_NONE;
}

static bool is_whole_gradient(const shard_group_t *shard_group, const ir_op_t *op) {
    int along = op->kind == OP_DOT_GENERAL ? gathered_along(shard_group, op, 0) : REWRITE_NONE;
    return along != REWRITE_NONE && along == gathered_along(shard_group, op, 1) &&
           dtype_is_float(op->results[0]->type->dtype) &&
           ir_type_size(op->results[0]->type) >= shard_group->rewrite->switches.shard_updates_from;
}

/* Where rows are few, the partitioner gathers them and has every core compute a whole gradient. It does not know that
 * a shard of it will do. */
static void sum_own_rows(shard_group_t *shard_group, ir_region_t *body) {
    IR_EACH_OP (op, body) {
        const ir_op_t *dot = op->kind == OP_TRANSPOSE ? op->operands[0]->op : op;
        if (!dot || !is_whole_gradient(shard_group, dot))
            continue;
        ir_builder_t builder = ir_builder_before(shard_group->rewrite->module, op);
        ir_value_t *rows[] = {dot->operands[0]->op->operands[0], dot->operands[1]->op->operands[0]};
        ir_value_t *own = ir_build(&builder, OP_DOT_GENERAL, rows, COUNT_OF(rows), dot->results[0]->type);
        own->op->attrs = dot->attrs;
        if (op != dot)
            own = ir_build_transpose(&builder, own, ir_permutation(op).items);
        ir_replace(op->results[0], shard_group_all_reduce(shard_group, &builder, own,
                                                          ir_build_binary_region(&builder, OP_ADD, own->type->dtype)));
    }
}

void gradients_expose(shard_group_t *shard_group, ir_region_t *body) {
    ir_module_t *module = shard_group->rewrite->module;
    split_reductions(module, body, shard_group->of_cores);
    ir_resolve(body);
    if (!shard_group->of_cores)
        return;
    sum_own_rows(shard_group, body);
    ir_remove_dead_code(module, rewrite_main(shard_group->rewrite));
}
