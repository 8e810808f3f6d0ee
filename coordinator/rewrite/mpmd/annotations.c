/* What the program and the job say of where slots and ops go. */
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/mpmd/mpmd.h"
#include "coordinator/rewrite/spmd/spmd.h"

static ir_dict_t attrs_of(const rewrite_t *self, const rewrite_slot_t *slot) {
    const ir_function_t *function = rewrite_main(self);
    const ir_dict_t *all = slot->is_result ? function->result_attrs : function->argument_attrs;
    return all ? all[slot->index] : (ir_dict_t){0};
}

bool mpmd_slot_is_annotated(const rewrite_t *self, const rewrite_slot_t *slot) {
    ir_dict_t attrs = attrs_of(self, slot);
    return slot->sharding || ir_dict_get(attrs, "mhlo.sharding") || ir_dict_get(attrs, "sdy.sharding");
}

shoal_status_t mpmd_slot_core(const rewrite_t *self, const rewrite_slot_t *slot, int64_t *out_core) {
    *out_core = REWRITE_NONE;
    if (slot->fixed || !mpmd_slot_is_annotated(self, slot))
        return NULL;
    shoal_status_t status = slot->sharding ? spmd_text_maximal_core(slot->sharding, out_core)
                                           : spmd_maximal_core(self->module, attrs_of(self, slot), 0, out_core);
    if (status)
        return status_context(status, "%s", rewrite_slot_label(slot).text);
    if (*out_core >= (int64_t)self->cores)
        return status_hint(rewrite_slot_error(slot, "it is on core %lld, and a replica has cores 0 to %zu",
                                              (long long)*out_core, self->cores - 1),
                           "give each replica more cores, or choose one of these");
    return NULL;
}

bool mpmd_is_constraint(const ir_op_t *op) {
    return op->kind == OP_SDY_SHARDING_CONSTRAINT || op->kind == OP_SDY_RESHARD ||
           op->kind == OP_SDY_PROPAGATION_BARRIER ||
           (op->kind == OP_CUSTOM_CALL && op->operand_count == 1 && op->result_count == 1 &&
            op->operands[0]->type == op->results[0]->type && strcmp(ir_call_target(op), "Sharding") == 0);
}

shoal_status_t mpmd_op_core(const rewrite_t *self, const ir_op_t *op, int64_t *out_core) {
    ir_dict_t attrs = op->attrs;
    ir_field_t constraint = {"sdy.sharding", ir_dict_get(attrs, "sharding")};
    if (constraint.value && mpmd_is_constraint(op))
        attrs = (ir_dict_t){&constraint, 1};
    shoal_status_t status = spmd_maximal_core(self->module, attrs, 0, out_core);
    if (status) {
        shoal_status_t placed =
            ir_op_error(self->module, op, shoal_status_code(status), "%s", shoal_status_message(status));
        shoal_status_free(status);
        return placed;
    }
    if (*out_core >= (int64_t)self->cores)
        return ir_op_error(self->module, op, SHOAL_INVALID_ARGUMENT,
                           "it is on core %lld, and a replica has cores 0 to %zu", (long long)*out_core,
                           self->cores - 1);
    return NULL;
}

/* The layout that the SPMD partitioner gives an argument with this slot's sharding. */
static shoal_status_t read_tiled(rewrite_t *self, rewrite_slot_t *slot) {
    ir_module_t *module = ir_module_new();
    const ir_type_t *type = ir_type_tensor(module, slot->shape.dtype, slot->shape.rank, slot->shape.dims);
    ir_function_t *function = ir_function_new(module, "main", &type, 1);
    module->meshes = ir_dict_import(module, self->module->meshes);
    function->argument_attrs[0] = ir_dict_import(module, attrs_of(self, slot));
    ir_build_return(&(ir_builder_t){.module = module, .region = function->body}, function->body->arguments, 1);
    ir_function_sync_results(module, function);
    spmd_slot_t argument = {.name = *slot->name ? slot->name : NULL, .sharding = slot->sharding};
    spmd_options_t options = {.replicas = 1, .cores = self->cores, .arguments = &argument, .mesh = self->switches.mesh};
    spmd_outcome_t outcome = {0};
    shoal_status_t status = spmd_partition(module, &options, self->arena, &outcome);
    if (!status)
        slot->layout = outcome.arguments[0].layout;
    ir_module_destroy(&module);
    return status;
}

/* What costs nothing to give to every core, such as the step or a learning rate, so that no stage waits for it. */
static bool is_given_to_all(const rewrite_t *self, const rewrite_slot_t *slot) {
    bool free_to_give = slot->kind == SHOAL_KIND_STEP || slot->kind == SHOAL_KIND_SEED ||
                        (slot->kind == SHOAL_KIND_BROADCAST && slot->shape.rank == 0 && !slot->is_result);
    return slot->kind == SHOAL_KIND_CONSTANT ||
           (!slot->fixed &&
            (slot->shape.dtype == SHOAL_TOKEN || (free_to_give && !mpmd_slot_is_annotated(self, slot))));
}

static shoal_status_t read_layouts(rewrite_t *self, rewrite_slots_t *slots) {
    VEC_EACH (slot, slots) {
        int64_t core;
        TRY(mpmd_slot_core(self, slot, &core));
        if (core != REWRITE_NONE || is_given_to_all(self, slot))
            rewrite_place_whole(self, slot, core);
        else if (!slot->fixed && mpmd_slot_is_annotated(self, slot))
            TRY(read_tiled(self, slot));
    }
    return NULL;
}

shoal_status_t mpmd_read_layouts(rewrite_t *self) {
    TRY(read_layouts(self, &self->arguments));
    TRY(read_layouts(self, &self->results));
    VEC_EACH (result, &self->results) {
        rewrite_slot_t *variable = result->updates ? &self->arguments.items[result->updates - 1] : NULL;
        if (variable && variable->layout.position_count)
            result->layout = variable->layout;
        else if (variable)
            variable->layout = result->layout;
    }
    return NULL;
}
