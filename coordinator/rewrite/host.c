/* Host compute under SPMD. The partitioner is told to keep the marked ops whole; each run of them then goes in a branch
 * that only the chosen core takes, and that core sends the results to the others. With one core, and under MPMD, the
 * marked ops are already on one core. */
#include "common/stablehlo/lower/passes.h"
#include "coordinator/rewrite/cluster.h"
#include "coordinator/rewrite/passes.h"

/* On a marked op that works on whole values, unlike one in a manual computation, which is each core's own. */
#define WHOLE_ATTR "shoal.host_whole"

typedef struct {
    rewrite_t *rewrite;
    int64_t channel;
    bool changed;
} host_pass_t;

static void keep_whole(ir_module_t *module, ir_region_t *region) {
    IR_EACH_OP (op, region) {
        if (ir_dict_int(op->attrs, IR_HOST_ATTR, 0) && op->kind != OP_SDY_MANUAL_COMPUTATION &&
            op->kind != OP_SDY_SHARDING_CONSTRAINT && !(ir_op_deep_traits(op) & (IR_COLLECTIVE | IR_SIDE_EFFECT))) {
            ir_dict_set(module, &op->attrs, "sdy.sharding", NULL);
            ir_dict_set(module, &op->attrs, "mhlo.sharding", ir_attr_string(module, "{replicated}"));
            ir_dict_set(module, &op->attrs, WHOLE_ATTR, ir_attr_bool(module, true));
        }
        for (size_t r = 0; rewrite_is_control(op) && r < op->region_count; r++)
            keep_whole(module, op->regions[r]);
    }
}

void rewrite_keep_host_compute_whole(rewrite_t *self) {
    keep_whole(self->module, rewrite_main(self)->body);
}

static bool is_whole_host_op(const ir_op_t *op) {
    for (size_t i = 0; i < op->result_count; i++)
        if (op->results[i]->type->kind != IR_TYPE_TENSOR)
            return false;
    return ir_dict_int(op->attrs, WHOLE_ATTR, 0) && !(ir_op_deep_traits(op) & (IR_COLLECTIVE | IR_SIDE_EFFECT));
}

/* The members' results that an op after them uses. */
static values_t outputs_of(const ops_t *members) {
    map_t made = {0};
    values_t outputs = {0}, inputs = {0};
    VEC_EACH (member, members)
        for (size_t i = 0; i < (*member)->result_count; i++)
            map_put(&made, (*member)->results[i]->id, *member);
    for (const ir_op_t *op = members->items[members->count - 1]->next; op; op = op->next) {
        rewrite_inputs(op, &inputs);
        VEC_EACH (input, &inputs)
            if (map_remove(&made, (*input)->id))
                VEC_PUSH(&outputs, *input);
    }
    map_free(&made);
    VEC_FREE(&inputs);
    return outputs;
}

static void confine(void *context, const ops_t *members) {
    host_pass_t *self = context;
    ir_module_t *module = self->rewrite->module;
    size_t core = self->rewrite->switches.host_core;
    values_t outputs = outputs_of(members);
    ir_builder_t builder = ir_builder_before(module, members->items[0]);
    ir_builder_t chosen = {.module = module, .region = ir_region_new(module, NULL, 0)};
    ir_builder_t others = {.module = module, .region = ir_region_new(module, NULL, 0)};
    map_t copies = {0};
    VEC_EACH (member, members)
        ir_op_clone(&chosen, *member, &copies, false);

    const ir_type_t **types = ARENA_ARRAY(&module->arena, const ir_type_t *, outputs.count);
    ir_value_t **computed = ARENA_ARRAY(&module->arena, ir_value_t *, 2 * outputs.count),
               **zeros = computed + outputs.count;
    for (size_t i = 0; i < outputs.count; i++) {
        types[i] = outputs.items[i]->type;
        computed[i] = map_get(&copies, outputs.items[i]->id);
        zeros[i] = ir_build_splat(&others, types[i], 0);
    }
    ir_build_return(&chosen, computed, outputs.count);
    ir_build_return(&others, zeros, outputs.count);

    ir_value_t *wanted = ir_build_scalar(&builder, SHOAL_U32, (double)core);
    ir_value_t *here =
        ir_build_compare(&builder, "EQ", ir_build(&builder, OP_PARTITION_ID, NULL, 0, wanted->type), wanted);
    ir_op_t *branch = ir_op_new(&builder, OP_IF, &here, 1, types, outputs.count);
    ir_op_add_region(module, branch, chosen.region);
    ir_op_add_region(module, branch, others.region);
    for (size_t i = 0; i < outputs.count; i++) {
        ir_value_t *spread = rewrite_broadcast_from(&builder, branch->results[i], core, self->rewrite->cores);
        rewrite_set_channel(module, spread->op, self->channel++);
        ir_replace(outputs.items[i], spread);
    }
    VEC_EACH (member, members)
        ir_op_remove(*member);
    map_free(&copies);
    VEC_FREE(&outputs);
    self->changed = true;
}

shoal_status_t rewrite_place_host_compute(rewrite_t *self, bool *out_changed) {
    if (self->cores == 1 || self->mpmd)
        return NULL;
    host_pass_t pass = {self, rewrite_free_channel(self->module), false};
    rewrite_cluster(self->module, &(cluster_rule_t){is_whole_host_op, true, 0, confine, &pass});
    *out_changed = pass.changed;
    return NULL;
}
