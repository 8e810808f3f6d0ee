/* Buckets: reductions that do not depend on each other start together, so a step waits for the network once for each
 * bucket and not once for each gradient. Nothing is concatenated: all_reduces become one with several operands, and
 * reduce_scatters, which take only one, become neighbours. Each element is still summed by the same tree. */
#include "coordinator/rewrite/cluster.h"
#include "coordinator/rewrite/passes.h"

typedef struct {
    ir_module_t *module;
    bool changed;
} bucketer_t;

static bool is_reduction(const ir_op_t *op) {
    return op->kind == OP_ALL_REDUCE || op->kind == OP_REDUCE_SCATTER;
}

static bool same_but_for_channel(ir_module_t *module, const ir_op_t *a, const ir_op_t *b) {
    ir_dict_t attrs[2] = {a->attrs, b->attrs};
    for (size_t i = 0; i < 2; i++)
        ir_dict_set(module, &attrs[i], "channel_handle", NULL);
    return !rewrite_channel(a) == !rewrite_channel(b) && ir_dict_equal(attrs[0], attrs[1]);
}

static bool can_merge(const ir_op_t *op) {
    return op->kind == OP_ALL_REDUCE && op->operand_count == 1 && op->operands[0]->type == op->results[0]->type &&
           rewrite_combiner(op->regions[0]) != OP_KIND_COUNT;
}

static bool merges_with(ir_module_t *module, const ir_op_t *first, const ir_op_t *op) {
    return can_merge(op) && op->results[0]->type->dtype == first->results[0]->type->dtype &&
           rewrite_combiner(op->regions[0]) == rewrite_combiner(first->regions[0]) &&
           same_but_for_channel(module, first, op);
}

/* Merges the run of members that starts at `members[0]`, and returns its length. */
static size_t merge_run(ir_module_t *module, ir_op_t *const *members, size_t available) {
    ir_op_t *first = members[0];
    size_t count = 1;
    while (count < available && can_merge(first) && merges_with(module, first, members[count]))
        count++;
    if (count == 1)
        return 1;
    ir_value_t **operands = ARENA_ARRAY(&module->arena, ir_value_t *, count);
    for (size_t i = 0; i < count; i++)
        operands[i] = members[i]->operands[0];
    ir_builder_t builder = ir_builder_before(module, first);
    ir_op_t *merged = rewrite_build_alike(&builder, OP_ALL_REDUCE, operands, count);
    merged->attrs = first->attrs;
    ir_op_add_region(module, merged, first->regions[0]);
    for (size_t i = 0; i < count; i++) {
        ir_replace(members[i]->results[0], merged->results[i]);
        ir_op_remove(members[i]);
    }
    return count;
}

static void merge_bucket(void *context, const ops_t *members) {
    bucketer_t *self = context;
    for (size_t i = 0; i < members->count;)
        i += merge_run(self->module, members->items + i, members->count - i);
    self->changed |= members->count > 1;
}

shoal_status_t rewrite_bucket(rewrite_t *self, bool *out_changed) {
    bucketer_t bucketer = {.module = self->module};
    cluster_rule_t rule = {is_reduction, false, self->switches.bucket_bytes, merge_bucket, &bucketer};
    if (rule.max_bytes && self->replicas * self->cores > 1)
        rewrite_cluster(self->module, &rule);
    *out_changed = bucketer.changed;
    return NULL;
}
