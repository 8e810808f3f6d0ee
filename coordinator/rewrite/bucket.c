/* Buckets: reductions that do not depend on each other start together, so a step waits for the network once for each
 * bucket and not once for each gradient. Nothing is concatenated: all_reduces become one with several operands, and
 * reduce_scatters, which take only one, become neighbours. Each element is still summed by the same tree. */
#include "coordinator/rewrite/cluster.h"
#include "coordinator/rewrite/passes.h"

/* In one bucket, of different groups, types or combiners. Others still start with it. */
enum { KINDS_MERGED = 8 };

typedef struct {
    ir_module_t *module;
    bool changed;
} bucketer_t;

static bool is_reduction(const ir_op_t *op) {
    return op->kind == OP_ALL_REDUCE || op->kind == OP_REDUCE_SCATTER;
}

/* Under MPMD each core would fill its buckets differently, so what joins cores stays as it is. */
static bool is_reduction_across_replicas(const ir_op_t *op) {
    return is_reduction(op) && !rewrite_channel(op);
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

static bool are_alike(ir_module_t *module, const ir_op_t *first, const ir_op_t *op) {
    return op->results[0]->type->dtype == first->results[0]->type->dtype &&
           rewrite_combiner(op->regions[0]) == rewrite_combiner(first->regions[0]) &&
           same_but_for_channel(module, first, op);
}

static void merge(ir_module_t *module, const ops_t *alike) {
    ir_op_t *first = alike->items[0];
    ir_value_t **operands = ARENA_ARRAY(&module->arena, ir_value_t *, alike->count);
    for (size_t i = 0; i < alike->count; i++)
        operands[i] = alike->items[i]->operands[0];
    ir_builder_t builder = ir_builder_before(module, first);
    ir_op_t *merged = rewrite_build_alike(&builder, OP_ALL_REDUCE, operands, alike->count);
    merged->attrs = first->attrs;
    ir_op_add_region(module, merged, first->regions[0]);
    for (size_t i = 0; i < alike->count; i++) {
        ir_replace(alike->items[i]->results[0], merged->results[i]);
        ir_op_remove(alike->items[i]);
    }
}

static void merge_bucket(void *context, const ops_t *members) {
    bucketer_t *self = context;
    ops_t kinds[KINDS_MERGED] = {0};
    VEC_EACH (member, members) {
        ops_t *kind = can_merge(*member) ? kinds : kinds + KINDS_MERGED;
        while (kind < kinds + KINDS_MERGED && kind->count && !are_alike(self->module, kind->items[0], *member))
            kind++;
        if (kind < kinds + KINDS_MERGED)
            VEC_PUSH(kind, *member);
    }
    for (ops_t *kind = kinds; kind < kinds + KINDS_MERGED; kind++) {
        if (kind->count > 1)
            merge(self->module, kind);
        VEC_FREE(kind);
    }
    self->changed |= members->count > 1;
}

shoal_status_t rewrite_bucket(rewrite_t *self, bool *out_changed) {
    bucketer_t bucketer = {.module = self->module};
    cluster_rule_t rule = {self->mpmd ? is_reduction_across_replicas : is_reduction, false, self->switches.bucket_bytes,
                           merge_bucket, &bucketer};
    if (rule.max_bytes && self->replicas * self->cores > 1)
        rewrite_cluster(self->module, &rule);
    *out_changed = bucketer.changed;
    return NULL;
}
