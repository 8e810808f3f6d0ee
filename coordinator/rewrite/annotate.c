/* What the plan tells its executor besides the ops: the grid, where steps begin, and which arguments want fast memory.
 */
#include "common/stablehlo/lower/passes.h"
#include "coordinator/rewrite/ops.h"
#include "coordinator/rewrite/passes.h"

/* Marks the loops that have `depth` loops around them, and counts them. */
static size_t mark_loops(ir_module_t *module, ir_region_t *region, int depth) {
    size_t count = 0;
    IR_EACH_OP (op, region) {
        if (op->kind == OP_WHILE && depth == 0) {
            ir_dict_set(module, &op->attrs, IR_STEP_MARKER_ATTR, ir_attr_bool(module, true));
            count++;
            continue;
        }
        for (size_t r = 0; rewrite_is_control(op) && r < op->region_count; r++)
            count += mark_loops(module, op->regions[r], depth - (op->kind == OP_WHILE));
    }
    return count;
}

static shoal_status_t mark_steps(rewrite_t *self) {
    int marker = self->switches.step_marker;
    size_t count = 0;
    for (size_t f = 0; marker == MARKER_ENTRY && f < self->module->functions.count; f++)
        ir_dict_set(self->module, &self->module->functions.items[f]->attrs, IR_STEP_MARKER_ATTR,
                    ir_attr_bool(self->module, true));
    if (marker == MARKER_ENTRY || marker == MARKER_NONE)
        return NULL;
    VEC_EACH (function, &self->module->functions)
        count += mark_loops(self->module, (*function)->body, marker == MARKER_SECOND_LOOP);
    if (count)
        return NULL;
    return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "step_marker asks for a loop%s, and the program has none",
                                     marker == MARKER_SECOND_LOOP ? " inside a loop" : ""),
                       "use ${option=step_marker=entry}");
}

shoal_status_t rewrite_annotate(rewrite_t *self, bool *out_changed) {
    (void)out_changed;
    ir_module_t *module = self->module;
    module->attrs = module->meshes = (ir_dict_t){0};
    ir_dict_set(module, &module->attrs, "mhlo.num_partitions", ir_attr_typed_int(module, SHOAL_I32, self->cores));
    ir_dict_set(module, &module->attrs, "mhlo.num_replicas", ir_attr_typed_int(module, SHOAL_I32, self->replicas));
    VEC_EACH (function, &module->functions) {
        ir_function_sync_results(module, *function);
        VEC_EACH (slot, &self->arguments)
            if (slot->fast_memory)
                ir_dict_set(module, &(*function)->argument_attrs[slot->index], "shoal.fast_memory",
                            ir_attr_bool(module, true));
    }
    return mark_steps(self);
}
