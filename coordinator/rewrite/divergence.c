/* A variable has one value, but every replica computes its next value for itself. If they could come out different, one
 * replica's must be broadcast, at every step. This analysis proves, for the usual program, that they cannot:
 *
 *   g = gradient(w, batch)    differs, because the batch does
 *   s = all_reduce(g)         equal, if its group is all the replicas
 *   w = w - rate * s          equal, because its operands are and ops are deterministic
 *
 * It is a forward dataflow analysis with one bit for each value. Control flow counts too: what a branch gives differs
 * if its condition does, and so does what a loop changes if its number of turns does. Every value starts as equal and
 * can only become different, so a loop's fixed point is found by repeating it. */
#include "coordinator/rewrite/divergence.h"

#include <assert.h>

#include "coordinator/rewrite/ops.h"

typedef struct {
    const shard_group_t *shard_group;
    bool *differs;
} analysis_t;

static bool any_differs(const analysis_t *self, ir_value_t *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (self->differs[values[i]->id])
            return true;
    return false;
}

/* Says whether that is news. */
static bool mark(analysis_t *self, const ir_value_t *value, bool differs) {
    bool news = differs && !self->differs[value->id];
    self->differs[value->id] |= differs;
    return news;
}

static void visit_region(analysis_t *self, const ir_region_t *region);

static void visit_while(analysis_t *self, const ir_op_t *op) {
    assert(op->region_count == 2 && op->operand_count == op->result_count);
    const ir_region_t *condition = op->regions[0], *body = op->regions[1];
    for (size_t i = 0; i < op->operand_count; i++)
        mark(self, body->arguments[i], self->differs[op->operands[i]->id]);
    for (bool news = true; news;) {
        visit_region(self, body);
        news = false;
        for (size_t i = 0; i < op->operand_count; i++)
            news |= mark(self, body->arguments[i], self->differs[body->last->operands[i]->id]);
    }
    for (size_t i = 0; i < op->operand_count; i++)
        mark(self, condition->arguments[i], self->differs[body->arguments[i]->id]);
    visit_region(self, condition);
    bool trips_differ = any_differs(self, condition->last->operands, 1);
    for (size_t i = 0; i < op->result_count; i++) {
        bool invariant = body->last->operands[i] == body->arguments[i];
        mark(self, op->results[i], self->differs[body->arguments[i]->id] || (trips_differ && !invariant));
    }
}

/* Branches, and manual computations, whose arguments are their operands' shards. */
static void visit_nested(analysis_t *self, const ir_op_t *op) {
    bool choice_differs = rewrite_is_control(op) && any_differs(self, op->operands, 1);
    for (size_t r = 0; r < op->region_count; r++) {
        const ir_region_t *region = op->regions[r];
        for (size_t i = 0; i < region->argument_count; i++)
            mark(self, region->arguments[i], self->differs[op->operands[i]->id]);
        visit_region(self, region);
        for (size_t i = 0; i < op->result_count; i++)
            mark(self, op->results[i], choice_differs || self->differs[region->last->operands[i]->id]);
    }
}

static bool collective_differs(const analysis_t *self, const ir_op_t *op, bool operands_differ) {
    int64_t channel = rewrite_channel(op);
    if (channel && !self->shard_group->of_cores && !map_get(&self->shard_group->rewrite->own_channels, channel))
        return operands_differ; /* the partitioner's, within a replica */
    bool same_for_all = op->kind == OP_ALL_REDUCE || op->kind == OP_ALL_GATHER || op->kind == OP_COLLECTIVE_BROADCAST;
    return !same_for_all || !shard_group_spans(self->shard_group, op, false);
}

static bool op_differs(analysis_t *self, const ir_op_t *op) {
    bool differs = any_differs(self, op->operands, op->operand_count), inner_differs = false;
    for (size_t r = 0; r < op->region_count; r++) {
        visit_region(self, op->regions[r]);
        inner_differs |= any_differs(self, op->regions[r]->last->operands, op->regions[r]->last->operand_count);
    }
    if (ir_op_traits(op->kind) & IR_COLLECTIVE)
        return inner_differs || collective_differs(self, op, differs);
    if (op->kind == OP_PARTITION_ID || (op->kind == OP_RECV && ir_dict_int(op->attrs, REWRITE_EQUAL_ATTR, 0)))
        return self->shard_group->of_cores;
    return differs || inner_differs || (ir_op_traits(op->kind) & IR_PER_DEVICE) ||
           (op->kind == OP_CUSTOM_CALL && ir_dict_int(op->attrs, "has_side_effect", 0));
}

static void visit_region(analysis_t *self, const ir_region_t *region) {
    IR_EACH_OP (op, region) {
        if (op->kind == OP_WHILE) {
            visit_while(self, op);
        } else if (rewrite_is_control(op) || op->kind == OP_SDY_MANUAL_COMPUTATION) {
            visit_nested(self, op);
        } else {
            bool pairwise = op->kind == OP_OPTIMIZATION_BARRIER, differs = !pairwise && op_differs(self, op);
            for (size_t i = 0; i < op->result_count; i++)
                mark(self, op->results[i], pairwise ? self->differs[op->operands[i]->id] : differs);
        }
    }
}

static bool slot_differs(const shard_group_t *shard_group, const rewrite_slot_t *slot) {
    if (!shard_group->of_cores)
        return slot->per_replica;
    for (int64_t core = 0; core < shard_group->size; core++)
        if (slot->layout.tile_at[core] != 0)
            return true;
    return slot->term_at;
}

bool *rewrite_divergence_in(const shard_group_t *shard_group) {
    const rewrite_t *rewrite = shard_group->rewrite;
    analysis_t analysis = {shard_group, NEW_ARRAY(bool, rewrite->module->value_count + 1)};
    if (shard_group->size == 1)
        return analysis.differs;
    VEC_EACH (function, &rewrite->module->functions) {
        VEC_EACH (slot, &rewrite->arguments)
            mark(&analysis, (*function)->body->arguments[slot->index], slot_differs(shard_group, slot));
        visit_region(&analysis, (*function)->body);
    }
    return analysis.differs;
}

bool *rewrite_divergence(const rewrite_t *self) {
    return rewrite_divergence_in(&(shard_group_t){.rewrite = self, .size = (int64_t)self->replicas});
}
