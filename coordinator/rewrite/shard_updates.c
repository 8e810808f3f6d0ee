/* Shards the weight update across replicas.
 *
 * After the gradients' all_reduce every replica would repeat the same elementwise update on the same state. Here the
 * all_reduce becomes a reduce_scatter, each replica updates its own part, and the variables stay in parts between
 * steps. Those that the step reads whole, the weights, are gathered as it starts; the optimizer's state never is. That
 * moves the bytes of the all_reduce and no more, and a worker does the share of the update that its replicas have.
 *
 * The values that one update ties together form a family, which is cut along one dimension or not at all. This pass
 * also cuts and gathers the slots whose fixed layout has a part for each replica. */
#include "coordinator/rewrite/divergence.h"
#include "coordinator/rewrite/layouts.h"
#include "coordinator/rewrite/ops.h"

typedef struct node {
    struct node *parent; /* towards the family's root; NULL at the root */
    bool in_part, whole; /* how its users want it */
    ir_value_t *part;
    /* At a root. */
    bool has_gradient, has_variable, refused;
    unsigned bad_dimensions; /* a bit for each that some variable of the family cannot be cut along */
} node_t;

typedef struct {
    rewrite_t *rewrite;
    ir_module_t *module;
    const bool *differs;
    node_t *nodes; /* by id, for the values that were there before the pass */
    ir_region_t *body;
    ir_value_t *replica; /* its number, as an i64 */
} sharder_t;

static node_t *node_of(const sharder_t *self, const ir_value_t *value) {
    return &self->nodes[value->id];
}

static node_t *family_of(const sharder_t *self, const ir_value_t *value) {
    node_t *node = node_of(self, value);
    for (; node->parent; node = node->parent)
        if (node->parent->parent)
            node->parent = node->parent->parent;
    return node;
}

static void join(sharder_t *self, const ir_value_t *a, const ir_value_t *b) {
    node_t *root = family_of(self, a), *other = family_of(self, b);
    if (root != other)
        other->parent = root;
}

/* The same at every element, so any part of it is made where it is needed. */
static bool is_uniform(const ir_value_t *value) {
    const ir_op_t *op = value->op;
    return value->type->rank == 0 || rewrite_splat_of(value) ||
           (op && op->kind == OP_BROADCAST_IN_DIM && op->operands[0]->type->rank == 0);
}

static bool is_gradient(const sharder_t *self, const ir_op_t *op) {
    return op && op->kind == OP_ALL_REDUCE && op->operand_count == 1 && !self->differs[op->results[0]->id] &&
           rewrite_spans_replicas(op, self->rewrite->replicas, true);
}

static bool is_update_step(const sharder_t *self, const ir_op_t *op) {
    return (ir_op_traits(op->kind) & IR_ELEMENTWISE) && !self->differs[op->results[0]->id] &&
           node_of(self, op->results[0])->in_part;
}

/* A sum, maximum or minimum of all elements, as in clipping by the gradients' norm. */
static bool is_total(const sharder_t *self, const ir_op_t *op) {
    if (op->kind != OP_REDUCE || op->operand_count != 2 || op->results[0]->type != op->operands[1]->type ||
        op->results[0]->type->dtype != op->operands[0]->type->dtype || self->differs[op->results[0]->id] ||
        is_uniform(op->operands[0]))
        return false;
    ir_op_kind_t kind = rewrite_combiner(op->regions[0]);
    const ir_attr_t *initial = rewrite_splat_of(op->operands[1]);
    return kind == OP_MAXIMUM || kind == OP_MINIMUM ||
           (kind == OP_ADD && initial && !dtype_is_complex(initial->type->dtype) && ir_dense_double(initial, 0) == 0);
}

static bool may_shard(const sharder_t *self, const rewrite_slot_t *result) {
    const ir_value_t *next = self->body->last->operands[result->index];
    if (!result->updates || result->per_replica || next->type->rank == 0 || self->differs[next->id])
        return false;
    size_t holders = 0; /* under MPMD each decides alone, and they could disagree */
    for (size_t core = 0; self->rewrite->mpmd && !result->fixed && core < self->rewrite->cores; core++)
        holders += result->layout.tile_at[core] != REWRITE_NONE;
    if (holders > 1)
        return false;
    return result->fixed
               ? result->replica_dimension != REWRITE_NONE
               : self->rewrite->switches.shard_updates && next != self->body->arguments[result->updates - 1] &&
                     ir_type_size(next->type) >= MAX(1, self->rewrite->switches.shard_updates_from);
}

static void want_whole(sharder_t *self, const ir_op_t *op, values_t *inputs) {
    rewrite_inputs(op, inputs);
    VEC_EACH (input, inputs)
        node_of(self, *input)->whole = true;
}

/* From the results back: how each value is wanted, and which belong together. */
static void find_families(sharder_t *self) {
    values_t inputs = {0};
    VEC_EACH (result, &self->rewrite->results) {
        const ir_value_t *next = self->body->last->operands[result->index];
        bool sharded = may_shard(self, result);
        *(sharded ? &node_of(self, next)->in_part : &node_of(self, next)->whole) = true;
        if (sharded && !is_uniform(next))
            join(self, next, self->body->arguments[result->updates - 1]);
    }
    for (const ir_op_t *op = self->body->last->previous; op; op = op->previous) {
        bool step = is_update_step(self, op);
        if (is_total(self, op))
            node_of(self, op->operands[0])->in_part = true;
        else if (!step || node_of(self, op->results[0])->whole)
            want_whole(self, op, &inputs);
        for (size_t i = 0; step && i < op->operand_count; i++) {
            if (is_uniform(op->operands[i]))
                continue;
            node_of(self, op->operands[i])->in_part = true;
            join(self, op->results[0], op->operands[i]);
        }
    }
    VEC_FREE(&inputs);
}

static void judge_families(sharder_t *self) {
    IR_EACH_OP (op, self->body) {
        if (!is_gradient(self, op))
            continue;
        family_of(self, op->results[0])->has_gradient = true;
        /* Gathering the variables as well as reducing it whole would move more bytes than before. */
        family_of(self, op->results[0])->refused |= node_of(self, op->results[0])->whole;
    }
    VEC_EACH (result, &self->rewrite->results) {
        if (!may_shard(self, result))
            continue;
        node_t *family = family_of(self, self->body->arguments[result->updates - 1]);
        family->has_variable = true;
        for (int d = 0; d < result->shape.rank; d++)
            if (result->fixed ? d != result->replica_dimension : !rewrite_can_cut(self->rewrite, result, d))
                family->bad_dimensions |= 1U << d;
    }
}

/* The first dimension that divides evenly, whose parts need no padding; else the longest. */
static int dimension_of(const sharder_t *self, const ir_value_t *value) {
    const node_t *family = family_of(self, value);
    int64_t replicas = (int64_t)self->rewrite->replicas, longest = replicas;
    int best = REWRITE_NONE;
    for (int d = 0; family->has_gradient && family->has_variable && !family->refused && d < value->type->rank; d++) {
        int64_t size = value->type->dims[d];
        if (family->bad_dimensions >> d & 1)
            continue;
        if (size % replicas == 0)
            return d;
        if (size > longest)
            longest = size, best = d;
    }
    return best;
}

static const ir_type_t *part_type(const sharder_t *self, const ir_type_t *whole, int dimension) {
    shoal_shape_t shape = ir_type_shape(whole);
    int64_t replicas = (int64_t)self->rewrite->replicas;
    shape.dims[dimension] = (shape.dims[dimension] + replicas - 1) / replicas;
    return ir_type_tensor(self->module, shape.dtype, shape.rank, shape.dims);
}

static ir_value_t *pad_to_parts(const sharder_t *self, ir_builder_t *builder, ir_value_t *whole, int dimension) {
    int64_t high[SHOAL_MAX_RANK] = {0}, size = part_type(self, whole->type, dimension)->dims[dimension];
    high[dimension] = size * (int64_t)self->rewrite->replicas - whole->type->dims[dimension];
    if (high[dimension] == 0)
        return whole;
    return ir_build_pad(builder, whole, ir_build_scalar(builder, whole->type->dtype, 0), NULL, high, NULL);
}

/* Where this replica's part begins. */
static ir_value_t *offset_of(sharder_t *self, ir_builder_t *builder, const ir_type_t *part, int dimension) {
    if (!self->replica) {
        ir_builder_t start = rewrite_builder_at_start(self->module, self->body);
        ir_value_t *id = ir_build(&start, OP_REPLICA_ID, NULL, 0, ir_type_tensor(self->module, SHOAL_U32, 0, NULL));
        self->replica = ir_build_convert(&start, id, SHOAL_I64);
    }
    return ir_build_binary(builder, OP_MULTIPLY, self->replica,
                           ir_build_splat_int(builder, self->replica->type, part->dims[dimension]));
}

static ir_value_t *slice_part(sharder_t *self, ir_builder_t *builder, ir_value_t *whole, int dimension) {
    const ir_type_t *type = part_type(self, whole->type, dimension);
    const ir_attr_t *splat = rewrite_splat_of(whole);
    if (splat)
        return ir_with_attr(builder, ir_build(builder, OP_CONSTANT, NULL, 0, type), "value",
                            ir_attr_dense(self->module, type, splat->data, true));
    if (is_uniform(whole))
        return ir_build_broadcast(builder, whole->op->operands[0], type->rank, type->dims, NULL);
    ir_value_t *starts[SHOAL_MAX_RANK], *zero = ir_build_scalar(builder, SHOAL_I64, 0);
    for (int d = 0; d < type->rank; d++)
        starts[d] = d == dimension ? offset_of(self, builder, type, d) : zero;
    return ir_build_dynamic_slice(builder, pad_to_parts(self, builder, whole, dimension), starts, type->dims);
}

/* This replica's part of `value`: the one that the update made, else one that is cut from the whole. */
static ir_value_t *part_of(sharder_t *self, ir_builder_t *builder, ir_value_t *value, int dimension) {
    ir_value_t *part = node_of(self, value)->part;
    if (value->type->rank == 0)
        return value;
    return part && part->type == part_type(self, value->type, dimension) ? part
                                                                         : slice_part(self, builder, value, dimension);
}

static void cut_argument(sharder_t *self, ir_builder_t *builder, ir_value_t *whole, int dimension) {
    ir_value_t *part = rewrite_renew_argument(self->module, whole, part_type(self, whole->type, dimension));
    shoal_shape_t shape = ir_type_shape(part->type);
    shape.dims[dimension] *= (int64_t)self->rewrite->replicas;
    ir_value_t *gathered = rewrite_across_replicas(builder, OP_ALL_GATHER, part,
                                                   ir_type_tensor(self->module, shape.dtype, shape.rank, shape.dims));
    ir_with_attr(builder, gathered, "all_gather_dim", ir_attr_int(self->module, dimension));
    if (gathered->type != whole->type) {
        /* After all the gathers, so that they start together. */
        ir_builder_t later = *builder;
        gathered = ir_build_slice(&later, gathered, (int64_t[SHOAL_MAX_RANK]){0}, whole->type->dims, NULL);
        builder->before = gathered->op;
    }
    ir_replace(whole, gathered);
    node_of(self, whole)->part = part;
}

static void scatter_gradient(sharder_t *self, ir_op_t *op, int dimension) {
    ir_builder_t builder = ir_builder_before(self->module, op);
    map_t values = {0};
    ir_value_t *part =
        rewrite_across_replicas(&builder, OP_REDUCE_SCATTER, pad_to_parts(self, &builder, op->operands[0], dimension),
                                part_type(self, op->results[0]->type, dimension));
    ir_with_attr(&builder, part, "scatter_dimension", ir_attr_int(self->module, dimension));
    ir_op_add_region(self->module, part->op, ir_region_clone(self->module, op->regions[0], &values, false));
    map_free(&values);
    node_of(self, op->results[0])->part = part;
}

static void repeat_on_parts(sharder_t *self, ir_op_t *op, int dimension) {
    ir_builder_t builder = ir_builder_before(self->module, op);
    ir_value_t *operands[3];
    for (size_t i = 0; i < op->operand_count; i++)
        operands[i] = part_of(self, &builder, op->operands[i], dimension);
    ir_value_t *part =
        ir_build(&builder, op->kind, operands, op->operand_count, part_type(self, op->results[0]->type, dimension));
    part->op->attrs = op->attrs;
    node_of(self, op->results[0])->part = part;
}

static void total_of_parts(sharder_t *self, ir_op_t *op, int dimension) {
    ir_builder_t builder = ir_builder_before(self->module, op);
    ir_value_t *part = part_of(self, &builder, op->operands[0], dimension), *initial = op->operands[1];
    int64_t size = op->operands[0]->type->dims[dimension], rank = part->type->rank;
    if (size % (int64_t)self->rewrite->replicas) {
        const ir_type_t *indices = ir_type_with_dtype(self->module, part->type, SHOAL_I64);
        ir_value_t *left = ir_build_binary(&builder, OP_SUBTRACT, ir_build_scalar(&builder, SHOAL_I64, (double)size),
                                           offset_of(self, &builder, part->type, dimension));
        ir_value_t *real = ir_build_compare(&builder, "LT", ir_build_iota(&builder, indices, dimension),
                                            ir_build_broadcast(&builder, left, rank, indices->dims, NULL));
        part = ir_build_select(&builder, real, part, ir_build_broadcast(&builder, initial, rank, indices->dims, NULL));
    }
    ir_op_kind_t kind = rewrite_combiner(op->regions[0]);
    ir_ints_t all = ir_dict_ints(op->attrs, "dimensions");
    ir_value_t *own = ir_build_reduce(&builder, kind, part, initial, all.items, all.count);
    ir_value_t *total = rewrite_across_replicas(&builder, OP_ALL_REDUCE, own, own->type);
    ir_op_add_region(self->module, total->op, ir_build_binary_region(&builder, kind, own->type->dtype));
    ir_replace(op->results[0], total);
}

/* Adds the work on parts beside the work on wholes, which is dead afterwards unless something wants it. */
static bool shard_function(sharder_t *self) {
    bool changed = false;
    VEC_EACH (result, &self->rewrite->results) {
        if (result->fixed || !may_shard(self, result))
            continue;
        result->replica_dimension = dimension_of(self, self->body->arguments[result->updates - 1]);
        self->rewrite->arguments.items[result->updates - 1].replica_dimension = result->replica_dimension;
    }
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
        bool total = is_total(self, op), gradient = is_gradient(self, op);
        if (!total && !gradient && !is_update_step(self, op))
            continue;
        int dimension = dimension_of(self, total ? op->operands[0] : op->results[0]);
        if (dimension != REWRITE_NONE)
            (total ? total_of_parts : gradient ? scatter_gradient : repeat_on_parts)(self, op, dimension);
    }
    builder = ir_builder_before(self->module, self->body->last);
    VEC_EACH (slot, &self->rewrite->results) {
        ir_value_t **value = &self->body->last->operands[slot->index];
        if (slot->replica_dimension != REWRITE_NONE && (*value)->type->kind == IR_TYPE_TENSOR) {
            *value = part_of(self, &builder, *value, slot->replica_dimension);
            changed = true;
        }
    }
    return changed;
}

/* Gives each operand of an all_reduce its own, so that some can be scattered. Bucketing joins the others again. */
static void split_reductions(ir_module_t *module, ir_region_t *body) {
    IR_EACH_OP (op, body) {
        if (op->kind != OP_ALL_REDUCE || op->operand_count == 1 || rewrite_channel(op))
            continue;
        ir_builder_t builder = ir_builder_before(module, op);
        for (size_t i = 0; i < op->operand_count; i++) {
            map_t values = {0};
            ir_value_t *single = ir_build(&builder, OP_ALL_REDUCE, &op->operands[i], 1, op->results[i]->type);
            single->op->attrs = op->attrs;
            ir_op_add_region(module, single->op, ir_region_clone(module, op->regions[0], &values, false));
            ir_replace(op->results[i], single);
            map_free(&values);
        }
        ir_op_remove(op);
    }
    ir_resolve(body);
}

static bool has_cut_slot(const rewrite_slots_t *slots) {
    VEC_EACH (slot, slots)
        if (slot->replica_dimension != REWRITE_NONE)
            return true;
    return false;
}

shoal_status_t rewrite_shard_updates(rewrite_t *self, bool *out_changed) {
    if (self->replicas == 1 ||
        !(self->switches.shard_updates || has_cut_slot(&self->arguments) || has_cut_slot(&self->results)))
        return NULL;
    VEC_EACH (function, &self->module->functions)
        split_reductions(self->module, (*function)->body);
    bool *differs = rewrite_divergence(self);
    sharder_t sharder = {self, self->module, differs, NEW_ARRAY(node_t, self->module->value_count + 1), NULL, NULL};
    VEC_EACH (function, &self->module->functions) {
        sharder.body = (*function)->body;
        sharder.replica = NULL;
        find_families(&sharder);
        judge_families(&sharder);
        *out_changed |= shard_function(&sharder);
    }
    free(sharder.nodes);
    free(differs);
    return NULL;
}
