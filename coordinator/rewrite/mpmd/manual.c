/* A manual computation among programs that differ by core: the SPMD partitioner gets it as a program by itself. */
#include "coordinator/rewrite/mpmd/mpmd.h"
#include "coordinator/rewrite/spmd/spmd.h"

static void outline(const rewrite_t *self, const ir_op_t *op, ir_module_t *module) {
    map_t values = {0};
    ir_function_t *function = ir_function_new(module, "main", NULL, 0);
    module->attrs = ir_dict_import(module, self->module->attrs);
    module->meshes = ir_dict_import(module, self->module->meshes);
    for (size_t i = 0; i < op->operand_count; i++)
        map_put(&values, op->operands[i]->id,
                ir_function_add_argument(module, function, ir_type_intern(module, op->operands[i]->type)));
    ir_builder_t builder = {.module = module, .region = function->body};
    const ir_op_t *copy = ir_op_clone(&builder, op, &values, true);
    ir_build_return(&builder, copy->results, copy->result_count);
    ir_function_sync_results(module, function);
    map_free(&values);
}

static rewrite_slot_t *slots_of(rewrite_t *self, ir_value_t *const *values, const spmd_layout_t *layouts,
                                size_t count) {
    rewrite_slot_t *slots = ARENA_ARRAY(&self->module->arena, rewrite_slot_t, count);
    for (size_t i = 0; i < count; i++)
        slots[i] = (rewrite_slot_t){.shape = ir_type_shape(values[i]->type), .layout = layouts[i].layout};
    return slots;
}

static bool has_terms(const spmd_layout_t *layouts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (layouts[i].term_at)
            return true;
    return false;
}

shoal_status_t mpmd_partition_manual(rewrite_t *self, const ir_op_t *op, mpmd_manual_t *out_manual) {
    ir_module_t *module = ir_module_new();
    spmd_outcome_t outcome = {0};
    outline(self, op, module);
    shoal_status_t status = spmd_partition(module, &(spmd_options_t){.replicas = self->replicas, .cores = self->cores},
                                           &self->module->arena, &outcome);
    if (!status && (has_terms(outcome.arguments, op->operand_count) || has_terms(outcome.results, op->result_count)))
        status = status_hint(
            ir_op_error(self->module, op, SHOAL_UNIMPLEMENTED, "an unreduced value needs one program for all cores"),
            "give no argument or result a single core");
    if (!status) {
        map_t values = {0};
        out_manual->body = ir_region_clone(self->module, ir_module_find(module, "main")->body, &values, true);
        out_manual->operands = slots_of(self, op->operands, outcome.arguments, op->operand_count);
        out_manual->results = slots_of(self, op->results, outcome.results, op->result_count);
        for (size_t i = 0; i < outcome.notice_count; i++)
            VEC_PUSH(&self->notices, arena_strdup(self->arena, outcome.notices[i]));
        map_free(&values);
    }
    ir_module_destroy(&module);
    return status;
}

/* Dead code is found for each core alone, so a core whose results nobody takes would drop its part in the collectives.
 * An assertion that waits for them keeps it. */
static ir_value_t **keep_alive(ir_builder_t *builder, ir_value_t **results, size_t count) {
    results[count] = ir_build_scalar(builder, SHOAL_BOOL, 1);
    ir_op_t *barrier = rewrite_build_alike(builder, OP_OPTIMIZATION_BARRIER, results, count + 1);
    rewrite_build_assertion(builder, &barrier->results[count], 1, "a manual computation did not end");
    return barrier->results;
}

ir_value_t **mpmd_build_manual(const mpmd_manual_t *manual, ir_builder_t *builder, ir_value_t *const *tiles) {
    const ir_region_t *body = manual->body;
    size_t count = body->last->operand_count;
    map_t values = {0};
    for (size_t i = 0; i < body->argument_count; i++)
        map_put(&values, body->arguments[i]->id, tiles[i]);
    for (const ir_op_t *op = body->first; op != body->last; op = op->next)
        ir_op_clone(builder, op, &values, false);
    ir_value_t **results = ARENA_ARRAY(&builder->module->arena, ir_value_t *, count + 1);
    for (size_t i = 0; i < count; i++)
        results[i] = map_get(&values, body->last->operands[i]->id);
    map_free(&values);
    return keep_alive(builder, results, count);
}
