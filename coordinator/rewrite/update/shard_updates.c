/* Weight-update sharding (ZeRO) across a shard group: the replicas, or the cores of a program that has one replica.
 *
 * After the gradients' all_reduce every member would repeat the same elementwise update on the same state. Here the
 * all_reduce becomes a reduce_scatter, each member updates its own shard, and the variables stay in shards between
 * steps. Those that the step reads whole, the weights, are gathered as it starts; the optimizer's state never is. That
 * moves the bytes of the all_reduce and no more, and a worker does the share of the update that its members have.
 *
 * This pass also cuts and gathers the slots whose fixed layout has a shard for each replica. */
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/update/columns.h"
#include "coordinator/rewrite/update/gradients.h"
#include "coordinator/rewrite/update/stationary.h"

typedef struct {
    rewrite_t *rewrite;
    ir_module_t *module;
    update_groups_t *update_groups;
    shard_group_t *shard_group;
    ir_region_t *body;
    stationary_t stationary;
    ir_value_t *member; /* its number, as an i64 */
} sharder_t;

static const ir_type_t *shard_type(const sharder_t *self, const ir_type_t *whole, int dimension) {
    shoal_shape_t shape = ir_type_shape(whole);
    shape.dims[dimension] = (shape.dims[dimension] + self->shard_group->size - 1) / self->shard_group->size;
    return ir_type_tensor(self->module, shape.dtype, shape.rank, shape.dims);
}

static ir_value_t *pad_to_shards(const sharder_t *self, ir_builder_t *builder, ir_value_t *whole, int dimension) {
    int64_t high[SHOAL_MAX_RANK] = {0}, size = shard_type(self, whole->type, dimension)->dims[dimension];
    high[dimension] = size * self->shard_group->size - whole->type->dims[dimension];
    if (high[dimension] == 0)
        return whole;
    return ir_build_pad(builder, whole, ir_build_scalar(builder, whole->type->dtype, 0), NULL, high, NULL);
}

/* Where this member's shard begins. */
static ir_value_t *offset_of(sharder_t *self, ir_builder_t *builder, const ir_type_t *shard, int dimension) {
    if (!self->member) {
        ir_builder_t start = rewrite_builder_at_start(self->module, self->body);
        self->member = shard_group_build_index(self->shard_group, &start);
    }
    return ir_build_binary(builder, OP_MULTIPLY, self->member,
                           ir_build_splat_int(builder, self->member->type, shard->dims[dimension]));
}

static ir_value_t *slice_shard(sharder_t *self, ir_builder_t *builder, ir_value_t *whole, int dimension) {
    const ir_type_t *type = shard_type(self, whole->type, dimension);
    const ir_attr_t *splat = rewrite_splat_of(whole);
    if (splat)
        return rewrite_build_splat(builder, type, splat);
    if (update_groups_is_uniform(whole))
        return ir_build_broadcast(builder, whole->op->operands[0], type->rank, type->dims, NULL);
    ir_value_t *starts[SHOAL_MAX_RANK], *zero = ir_build_scalar(builder, SHOAL_I64, 0);
    for (int d = 0; d < type->rank; d++)
        starts[d] = d == dimension ? offset_of(self, builder, type, d) : zero;
    return ir_build_dynamic_slice(builder, pad_to_shards(self, builder, whole, dimension), starts, type->dims);
}

/* This member's shard of `value`: the one that the update made, else one that is cut from the whole. */
static ir_value_t *shard_of(sharder_t *self, ir_builder_t *builder, ir_value_t *value, int dimension) {
    ir_value_t *shard = update_groups_node(self->update_groups, value)->shard;
    if (value->type->rank == 0)
        return value;
    return shard && shard->type == shard_type(self, value->type, dimension)
               ? shard
               : slice_shard(self, builder, value, dimension);
}

static void cut_argument(sharder_t *self, ir_builder_t *builder, ir_value_t *whole, int dimension) {
    ir_value_t *shard = rewrite_renew_argument(self->module, whole, shard_type(self, whole->type, dimension));
    ir_value_t *gathered = shard_group_all_gather(self->shard_group, builder, shard, dimension);
    if (gathered->type != whole->type) {
        /* After all the gathers, so that they start together. */
        ir_builder_t later = *builder;
        gathered = ir_build_slice(&later, gathered, (int64_t[SHOAL_MAX_RANK]){0}, whole->type->dims, NULL);
        builder->before = gathered->op;
    }
    ir_replace(whole, gathered);
    update_groups_node(self->update_groups, whole)->shard = shard;
}

static void scatter_gradient(sharder_t *self, ir_op_t *op, int dimension) {
    ir_builder_t builder = ir_builder_before(self->module, op);
    ir_value_t *shard = stationary_gradient(&self->stationary, op, dimension);
    if (!shard) {
        map_t values = {0};
        shard = shard_group_reduce_scatter(self->shard_group, &builder,
                                           pad_to_shards(self, &builder, op->operands[0], dimension), dimension,
                                           ir_region_clone(self->module, op->regions[0], &values, false));
        map_free(&values);
    }
    update_groups_node(self->update_groups, op->results[0])->shard = shard;
}

static void repeat_on_shards(sharder_t *self, ir_op_t *op, int dimension) {
    ir_builder_t builder = ir_builder_before(self->module, op);
    ir_value_t *operands[3];
    for (size_t i = 0; i < op->operand_count; i++)
        operands[i] = shard_of(self, &builder, op->operands[i], dimension);
    ir_value_t *shard =
        ir_build(&builder, op->kind, operands, op->operand_count, shard_type(self, op->results[0]->type, dimension));
    shard->op->attrs = op->attrs;
    update_groups_node(self->update_groups, op->results[0])->shard = shard;
}

static void total_of_shards(sharder_t *self, ir_op_t *op, int dimension) {
    ir_builder_t builder = ir_builder_before(self->module, op);
    ir_value_t *shard = shard_of(self, &builder, op->operands[0], dimension), *initial = op->operands[1];
    int64_t size = op->operands[0]->type->dims[dimension], rank = shard->type->rank;
    if (size % self->shard_group->size) {
        const ir_type_t *indices = ir_type_with_dtype(self->module, shard->type, SHOAL_I64);
        ir_value_t *left = ir_build_binary(&builder, OP_SUBTRACT, ir_build_scalar(&builder, SHOAL_I64, (double)size),
                                           offset_of(self, &builder, shard->type, dimension));
        ir_value_t *real = ir_build_compare(&builder, "LT", ir_build_iota(&builder, indices, dimension),
                                            ir_build_broadcast(&builder, left, rank, indices->dims, NULL));
        shard =
            ir_build_select(&builder, real, shard, ir_build_broadcast(&builder, initial, rank, indices->dims, NULL));
    }
    ir_op_kind_t kind = rewrite_combiner(op->regions[0]);
    ir_ints_t all = ir_dimensions(op);
    ir_value_t *own = ir_build_reduce(&builder, kind, shard, initial, all.items, all.count);
    ir_value_t *total = shard_group_all_reduce(self->shard_group, &builder, own,
                                               ir_build_binary_region(&builder, kind, own->type->dtype));
    ir_replace(op->results[0], total);
}

static void choose_dimensions(sharder_t *self) {
    const size_t *updates = self->update_groups->updates;
    VEC_EACH (result, &self->rewrite->results)
        if (self->rewrite->switches.stationary_weights && update_groups_may_shard(self->update_groups, result))
            stationary_consider(&self->stationary, self->body->arguments[updates[result->index] - 1]);
    VEC_EACH (result, &self->rewrite->results) {
        if (result->fixed || !update_groups_may_shard(self->update_groups, result))
            continue;
        size_t variable = updates[result->index] - 1;
        result->replica_dimension = update_groups_dimension(self->update_groups, self->body->arguments[variable]);
        self->rewrite->arguments.items[variable].replica_dimension = result->replica_dimension;
    }
}

/* Adds the work on shards beside the work on wholes, which is dead afterwards unless something wants it. */
static bool shard_function(sharder_t *self) {
    bool changed = false;
    choose_dimensions(self);
    ir_op_t *first = self->body->first;
    ir_builder_t builder = rewrite_builder_at_start(self->module, self->body);
    VEC_EACH (slot, &self->rewrite->arguments) {
        ir_value_t *whole = self->body->arguments[slot->index];
        if (slot->replica_dimension != REWRITE_NONE && whole->type->kind == IR_TYPE_TENSOR) {
            cut_argument(self, &builder, whole, slot->replica_dimension);
            changed = true;
        }
    }
    for (ir_op_t *op = first; op != self->body->last; op = op->next) {
        stationary_multiply(&self->stationary, op);
        bool total = update_groups_is_total(self->update_groups, op),
             gradient = update_groups_is_gradient(self->update_groups, op);
        if (!total && !gradient && !update_groups_is_update_op(self->update_groups, op))
            continue;
        int dimension = update_groups_dimension(self->update_groups, total ? op->operands[0] : op->results[0]);
        if (dimension != REWRITE_NONE)
            (total ? total_of_shards : gradient ? scatter_gradient : repeat_on_shards)(self, op, dimension);
    }
    builder = ir_builder_before(self->module, self->body->last);
    VEC_EACH (slot, &self->rewrite->results) {
        ir_value_t **value = &self->body->last->operands[slot->index];
        if (slot->replica_dimension != REWRITE_NONE && (*value)->type->kind == IR_TYPE_TENSOR) {
            *value = shard_of(self, &builder, *value, slot->replica_dimension);
            changed = true;
        }
    }
    return changed;
}

static bool has_cut_slot(const rewrite_slots_t *slots) {
    VEC_EACH (slot, slots)
        if (slot->replica_dimension != REWRITE_NONE)
            return true;
    return false;
}

/* Across cores, shards are tiles like any others. */
static void turn_shards_into_tiles(rewrite_t *self, rewrite_slots_t *slots) {
    int64_t *tile_at = ARENA_ARRAY(self->arena, int64_t, self->cores);
    for (size_t core = 0; core < self->cores; core++)
        tile_at[core] = (int64_t)core;
    VEC_EACH (slot, slots) {
        if (slot->replica_dimension == REWRITE_NONE)
            continue;
        slot->layout.tiles[slot->replica_dimension] = (int64_t)self->cores;
        slot->layout.tile_at = tile_at;
        slot->replica_dimension = REWRITE_NONE;
        slot->in_parts = true;
    }
}

shoal_status_t rewrite_shard_updates(rewrite_t *self, bool *out_changed) {
    shard_group_t shard_group = shard_group_of(self);
    if (shard_group.size == 1 || (shard_group.of_cores && (self->mpmd || !update_groups_has_donors(self))) ||
        !(self->switches.shard_updates || has_cut_slot(&self->arguments) || has_cut_slot(&self->results)))
        return NULL;
    VEC_EACH (function, &self->module->functions)
        gradients_expose(&shard_group, (*function)->body);
    update_groups_t update_groups = update_groups_new(self);
    VEC_EACH (function, &self->module->functions) {
        update_groups_find(&update_groups, (*function)->body);
        sharder_t sharder = {self,
                             self->module,
                             &update_groups,
                             &update_groups.shard_group,
                             (*function)->body,
                             {.update_groups = &update_groups},
                             NULL};
        *out_changed |= shard_function(&sharder);
        if (sharder.stationary.forms.count) {
            ir_resolve(sharder.body);
            columns_keep(&update_groups);
        }
        stationary_free(&sharder.stationary);
    }
    update_groups_free(&update_groups);
    if (shard_group.of_cores) {
        turn_shards_into_tiles(self, &self->arguments);
        turn_shards_into_tiles(self, &self->results);
    }
    return NULL;
}
