/* The program as one replica of many: constants are folded in, and its collectives are put in the form that means
 * "across replicas" however many cores a replica comes to have. */
#include <math.h>

#include "coordinator/rewrite/ops.h"
#include "coordinator/rewrite/passes.h"

static void fold_constant(rewrite_t *self, const rewrite_slot_t *slot) {
    ir_function_t *function = rewrite_main(self);
    ir_value_t *argument = function->body->arguments[slot->index];
    ir_builder_t builder = rewrite_builder_at_start(self->module, function->body);
    ir_replace(argument, ir_build_dense(&builder, argument->type, slot->constant.size ? slot->constant.data : ""));
    argument->type = ir_type_token(self->module);
    function->argument_attrs[slot->index] = (ir_dict_t){0};
}

/* Replaces the sum of a small whole number over all replicas, which is how a program counts them. */
static bool fold_count(rewrite_t *self, ir_op_t *op) {
    const ir_type_t *type = op->results[0]->type;
    const ir_attr_t *each = rewrite_splat_of(ir_current(op->operands[0]));
    if (op->operand_count != 1 || !each || type != op->operands[0]->type || type->rank != 0 ||
        (type->dtype != SHOAL_F32 && type->dtype != SHOAL_I32) || rewrite_combiner(op->regions[0]) != OP_ADD)
        return false;
    double value = ir_dense_double(each, 0), total = value * (double)self->replicas;
    if (value != floor(value) || fabs(total) > 1 << 24)
        return false;
    ir_builder_t builder = ir_builder_before(self->module, op);
    ir_replace(op->results[0], ir_build_splat(&builder, type, total));
    return true;
}

static bool fold_alone(ir_op_t *op) {
    for (size_t i = 0; i < op->result_count; i++)
        if (op->results[i]->type != op->operands[i]->type)
            return false;
    for (size_t i = 0; i < op->result_count; i++)
        ir_replace(op->results[i], op->operands[i]);
    return true;
}

static shoal_status_t check_groups(const rewrite_t *self, const ir_op_t *op) {
    bool pairs = op->kind == OP_COLLECTIVE_PERMUTE;
    const ir_attr_t *groups = ir_dict_get(op->attrs, pairs ? "source_target_pairs" : "replica_groups");
    if (!groups || groups->kind != IR_ATTR_DENSE || groups->count == 0)
        return NULL;
    int64_t highest = -1;
    for (size_t i = 0; i < groups->count; i++)
        highest = MAX(highest, ir_dense_int(groups, i));
    bool needs_all = !pairs && op->kind != OP_COLLECTIVE_BROADCAST;
    if (highest < (int64_t)self->replicas && (!needs_all || highest + 1 == (int64_t)self->replicas))
        return NULL;
    return status_hint(ir_op_error(self->module, op, SHOAL_INVALID_ARGUMENT,
                                   "it is written for replicas 0 to %lld, and the job has %zu", (long long)highest,
                                   self->replicas),
                       "change the number of replicas, or leave replica_groups empty to mean all of them");
}

static shoal_status_t visit_collective(rewrite_t *self, ir_op_t *op, bool one_partition, bool *changed) {
    bool has_flag = op->kind == OP_ALL_REDUCE || op->kind == OP_ALL_GATHER || op->kind == OP_REDUCE_SCATTER;
    if (has_flag && one_partition && rewrite_channel(op)) {
        ir_dict_set(self->module, &op->attrs, "channel_handle", NULL);
        ir_dict_set(self->module, &op->attrs, "use_global_device_ids", NULL);
        *changed = true;
    }
    if (rewrite_channel(op)) {
        map_put(&self->own_channels, rewrite_channel(op), self);
        return NULL;
    }
    TRY(check_groups(self, op));
    if (op->kind == OP_ALL_REDUCE && rewrite_spans_replicas(op, self->replicas, false) &&
        (self->replicas == 1 ? fold_alone(op) : fold_count(self, op))) {
        ir_op_remove(op);
        *changed = true;
    }
    return NULL;
}

static shoal_status_t visit_region(rewrite_t *self, ir_region_t *region, bool one_partition, bool *changed) {
    IR_EACH_OP (op, region) {
        for (size_t r = 0; r < op->region_count; r++)
            TRY(visit_region(self, op->regions[r], one_partition && op->kind != OP_SDY_MANUAL_COMPUTATION, changed));
        if (ir_op_traits(op->kind) & IR_COLLECTIVE)
            TRY(visit_collective(self, op, one_partition, changed));
    }
    return NULL;
}

/* Whether the program's collectives can only be across replicas: it has one core, or says that it was made for one. */
static bool has_one_partition(const rewrite_t *self) {
    return self->cores == 1 || ir_dict_int(self->module->attrs, "mhlo.num_partitions", 0) == 1;
}

shoal_status_t rewrite_replicate(rewrite_t *self, bool *out_changed) {
    VEC_EACH (slot, &self->arguments) {
        if (slot->kind != SHOAL_KIND_CONSTANT)
            continue;
        fold_constant(self, slot);
        slot->sharding = NULL;
        *out_changed = true;
    }
    return visit_region(self, rewrite_main(self)->body, has_one_partition(self), out_changed);
}
