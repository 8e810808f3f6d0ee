/* Replica 0's value everywhere: for results that must be one value and are not proved to be, and for arguments that
 * only replica 0 is given. */
#include "coordinator/rewrite/divergence.h"
#include "coordinator/rewrite/ops.h"

shoal_status_t rewrite_find_divergence(rewrite_t *self, bool *out_changed) {
    (void)out_changed;
    if (self->replicas == 1)
        return NULL;
    bool *differs = rewrite_divergence(self);
    const ir_op_t *returned = rewrite_main(self)->body->last;
    const rewrite_slot_t *first = NULL;
    size_t count = 0;
    VEC_EACH (slot, &self->results) {
        slot->diverges = !slot->per_replica && !slot->mirrored && differs[returned->operands[slot->index]->id];
        if (slot->diverges && slot->updates && !slot->may_diverge && count++ == 0)
            first = slot;
    }
    free(differs);
    if (first)
        VEC_PUSH(&self->notices,
                 arena_printf(self->arena,
                              "replicas may compute different values for %zu of the variables, first for %s: each "
                              "step broadcasts replica 0's. If they do not, set the argument's `mirrored`",
                              count, rewrite_slot_label(first).text));
    return NULL;
}

static bool broadcast_arguments(rewrite_t *self, ir_region_t *body) {
    ir_builder_t builder = rewrite_builder_at_start(self->module, body);
    bool changed = false;
    VEC_EACH (slot, &self->arguments) {
        ir_value_t *argument = body->arguments[slot->index];
        if (!slot->first_replica_only || argument->type->kind != IR_TYPE_TENSOR)
            continue;
        ir_value_t *given = rewrite_renew_argument(self->module, argument, argument->type);
        ir_replace(argument, rewrite_broadcast_from(&builder, given, 0, self->replicas));
        changed = true;
    }
    return changed;
}

static bool broadcast_results(rewrite_t *self, ir_region_t *body) {
    ir_builder_t builder = ir_builder_before(self->module, body->last);
    bool changed = false;
    VEC_EACH (slot, &self->results) {
        ir_value_t **value = &body->last->operands[slot->index];
        if (!slot->diverges || (*value)->type->kind != IR_TYPE_TENSOR)
            continue;
        *value = rewrite_broadcast_from(&builder, *value, 0, self->replicas);
        changed = true;
    }
    return changed;
}

shoal_status_t rewrite_broadcast(rewrite_t *self, bool *out_changed) {
    if (self->replicas == 1)
        return NULL;
    VEC_EACH (slot, &self->arguments)
        if (self->switches.broadcast_by_collective && slot->kind == SHOAL_KIND_BROADCAST && !slot->fixed)
            slot->first_replica_only = true;
    VEC_EACH (function, &self->module->functions) {
        *out_changed |= broadcast_arguments(self, (*function)->body);
        *out_changed |= broadcast_results(self, (*function)->body);
    }
    return NULL;
}
