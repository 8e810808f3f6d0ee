#include "coordinator/rewrite/update/update_groups.h"

#include "common/tensor/layout.h"
#include "coordinator/rewrite/divergence.h"
#include "coordinator/rewrite/layouts.h"

update_node_t *update_groups_root(const update_groups_t *self, const ir_value_t *value) {
    update_node_t *node = update_groups_node(self, value);
    for (; node->parent; node = node->parent)
        if (node->parent->parent)
            node->parent = node->parent->parent;
    return node;
}

static void join(update_groups_t *self, const ir_value_t *a, const ir_value_t *b) {
    update_node_t *root = update_groups_root(self, a), *other = update_groups_root(self, b);
    if (root != other)
        other->parent = root;
}

bool update_groups_is_uniform(const ir_value_t *value) {
    const ir_op_t *op = value->op;
    return value->type->rank == 0 || rewrite_splat_of(value) ||
           (op && op->kind == OP_BROADCAST_IN_DIM && op->operands[0]->type->rank == 0);
}

bool update_groups_is_gradient(const update_groups_t *self, const ir_op_t *op) {
    return op && op->kind == OP_ALL_REDUCE && op->operand_count == 1 && !self->differs[op->results[0]->id] &&
           shard_group_spans(&self->shard_group, op, true);
}

bool update_groups_is_update_op(const update_groups_t *self, const ir_op_t *op) {
    return (ir_op_traits(op->kind) & IR_ELEMENTWISE) && !self->differs[op->results[0]->id] &&
           update_groups_node(self, op->results[0])->in_shard;
}

bool update_groups_is_total(const update_groups_t *self, const ir_op_t *op) {
    if (op->kind != OP_REDUCE || op->operand_count != 2 || op->results[0]->type != op->operands[1]->type ||
        op->results[0]->type->dtype != op->operands[0]->type->dtype || self->differs[op->results[0]->id] ||
        update_groups_is_uniform(op->operands[0]))
        return false;
    ir_op_kind_t kind = rewrite_combiner(op->regions[0]);
    const ir_attr_t *initial = rewrite_splat_of(op->operands[1]);
    return kind == OP_MAXIMUM || kind == OP_MINIMUM ||
           (kind == OP_ADD && initial && !dtype_is_complex(initial->type->dtype) && ir_dense_double(initial, 0) == 0);
}

bool update_groups_may_shard(const update_groups_t *self, const rewrite_slot_t *result) {
    const ir_value_t *next = self->body->last->operands[result->index];
    size_t updates = self->updates[result->index];
    if (!updates || (result->per_replica && !self->shard_group.of_cores) || next->type->rank == 0 ||
        self->differs[next->id])
        return false;
    size_t holders = 0; /* under MPMD each decides alone, and they could disagree */
    for (size_t core = 0; self->rewrite->mpmd && !result->fixed && core < self->rewrite->cores; core++)
        holders += result->layout.tile_at[core] != REWRITE_NONE;
    if (holders > 1)
        return false;
    return result->fixed ? result->replica_dimension != REWRITE_NONE
                         : self->rewrite->switches.shard_updates && next != self->body->arguments[updates - 1] &&
                               ir_type_size(next->type) >= MAX(1, self->rewrite->switches.shard_updates_from);
}

static const ir_value_t *variable_of(const update_groups_t *self, const rewrite_slot_t *result) {
    return self->body->arguments[self->updates[result->index] - 1];
}

static void want_whole(update_groups_t *self, ir_op_t *op, values_t *inputs) {
    rewrite_inputs(op, inputs);
    VEC_EACH (input, inputs)
        VEC_PUSH(&update_groups_node(self, *input)->whole_users, op);
}

/* From the results back: how each value is wanted, and which belong together. */
static void find_update_groups(update_groups_t *self) {
    values_t inputs = {0};
    VEC_EACH (result, &self->rewrite->results) {
        const ir_value_t *next = self->body->last->operands[result->index];
        bool sharded = update_groups_may_shard(self, result);
        update_groups_node(self, next)->in_shard |= sharded;
        if (!sharded)
            VEC_PUSH(&update_groups_node(self, next)->whole_users, self->body->last);
        if (sharded && !update_groups_is_uniform(next))
            join(self, next, variable_of(self, result));
    }
    for (ir_op_t *op = self->body->last->previous; op; op = op->previous) {
        bool updates = update_groups_is_update_op(self, op);
        if (update_groups_is_total(self, op))
            update_groups_node(self, op->operands[0])->in_shard = true;
        else if (!updates || update_groups_node(self, op->results[0])->whole_users.count)
            want_whole(self, op, &inputs);
        for (size_t i = 0; updates && i < op->operand_count; i++) {
            if (update_groups_is_uniform(op->operands[i]))
                continue;
            update_groups_node(self, op->operands[i])->in_shard = true;
            join(self, op->results[0], op->operands[i]);
        }
    }
    VEC_FREE(&inputs);
}

static bool can_cut(const update_groups_t *self, const rewrite_slot_t *slot, int dimension) {
    return self->shard_group.of_cores ? slot->shape.dims[dimension] % self->shard_group.size == 0
                                      : rewrite_can_cut(self->rewrite, slot, dimension);
}

static void judge_update_groups(update_groups_t *self) {
    IR_EACH_OP (op, self->body) {
        if (!update_groups_is_gradient(self, op))
            continue;
        update_groups_root(self, op->results[0])->gradient = op;
        /* Gathering the variables as well as reducing it whole would move more bytes than before. */
        update_groups_root(self, op->results[0])->refused |=
            update_groups_node(self, op->results[0])->whole_users.count > 0;
    }
    VEC_EACH (result, &self->rewrite->results) {
        if (!update_groups_may_shard(self, result))
            continue;
        update_node_t *update_group = update_groups_root(self, variable_of(self, result));
        update_group->has_variable = true;
        for (int d = 0; d < result->shape.rank; d++)
            if (result->fixed ? d != result->replica_dimension : !can_cut(self, result, d))
                update_group->bad_dimensions |= 1U << d;
    }
}

/* The first dimension that divides evenly, whose shards need no padding; else the longest. */
int update_groups_dimension(const update_groups_t *self, const ir_value_t *value) {
    const update_node_t *update_group = update_groups_root(self, value);
    int64_t longest = self->shard_group.size;
    int best = REWRITE_NONE;
    for (int d = 0;
         update_group->gradient && update_group->has_variable && !update_group->refused && d < value->type->rank; d++) {
        int64_t size = value->type->dims[d];
        if (update_group->bad_dimensions >> d & 1)
            continue;
        if (size % self->shard_group.size == 0)
            return d;
        if (size > longest)
            longest = size, best = d;
    }
    return best;
}

void update_groups_find(update_groups_t *self, ir_region_t *body) {
    self->body = body;
    find_update_groups(self);
    judge_update_groups(self);
}

/* Whether a slot is one whole value on every core, in a layout that only the program has asked for. */
static bool is_free_to_cut(const rewrite_slot_t *slot, const ir_value_t *value, const bool *differs) {
    return !slot->fixed && !slot->sharding && !slot->sizes && !slot->updates && !slot->term_at &&
           slot->kind <= SHOAL_KIND_BROADCAST && !differs[value->id] &&
           layout_tile_count(&slot->layout, slot->shape.rank) == 1;
}

static bool is_donated(ir_dict_t attrs) {
    return ir_dict_get(attrs, "tf.aliasing_output") || ir_dict_int(attrs, "jax.buffer_donor", 0);
}

bool update_groups_has_donors(const rewrite_t *rewrite) {
    VEC_EACH (slot, &rewrite->arguments)
        if (is_donated(rewrite_main(rewrite)->argument_attrs[slot->index]))
            return true;
    return false;
}

/* JAX has no variables, but donates the old state. Donors and results of one type are paired in order; a wrong pair
 * only joins two update groups. */
static void pair_donations(update_groups_t *self) {
    const rewrite_t *rewrite = self->rewrite;
    const ir_function_t *function = rewrite_main(rewrite);
    ir_value_t **donors = function->body->arguments, **next = NEW_ARRAY(ir_value_t *, rewrite->arguments.count + 1);
    map_t first = {0}; /* by type */
    for (size_t a = rewrite->arguments.count; a-- > 0;)
        if (is_donated(function->argument_attrs[a]) &&
            is_free_to_cut(&rewrite->arguments.items[a], donors[a], self->differs))
            next[a] = map_put(&first, (uintptr_t)donors[a]->type, donors[a]);
    VEC_EACH (result, &rewrite->results) {
        const ir_value_t *value = function->body->last->operands[result->index];
        const ir_value_t *donor =
            is_free_to_cut(result, value, self->differs) ? map_remove(&first, (uintptr_t)value->type) : NULL;
        if (donor && next[donor->index])
            map_put(&first, (uintptr_t)value->type, next[donor->index]);
        self->updates[result->index] = donor ? donor->index + 1 : 0;
    }
    map_free(&first);
    free(next);
}

update_groups_t update_groups_new(rewrite_t *rewrite) {
    update_groups_t self = {rewrite, shard_group_of(rewrite), .node_count = rewrite->module->value_count};
    self.differs = rewrite_divergence_in(&self.shard_group);
    self.updates = NEW_ARRAY(size_t, rewrite->results.count + 1);
    self.nodes = NEW_ARRAY(update_node_t, self.node_count + 1);
    VEC_EACH (result, &rewrite->results)
        self.updates[result->index] = result->updates;
    if (self.shard_group.of_cores)
        pair_donations(&self);
    return self;
}

void update_groups_free(update_groups_t *self) {
    for (size_t i = 0; i < self->node_count; i++)
        VEC_FREE(&self->nodes[i].whole_users);
    free(self->nodes);
    free(self->updates);
    free(self->differs);
}
