/* Walks main, and builds what one core runs. Control flow, ops that run on one core, and the arguments and results are
 * handled here. Any other op goes through three stages:
 *
 *   1. strategy.c chooses the axes that cut each of the op's factors. That fixes how its operands must be cut.
 *   2. forms.c gets each operand in that form, by the cheapest collectives from a form that exists (route.c).
 *   3. local_ops.c copies the op, with the types of the shards. Ops that move elements between tiles go to movement.c.
 *
 * The result stays as the op made it, even as an unfinished sum, until a use asks for another form. So for most
 * values the sharding from propagation only guides the choices. An op without a rule gets its operands
 * whole, which is slow but always right, and the user is told.
 *
 * The graph is only read, so search.c can partition it many times into scratch modules to compare the outcomes. */
#include "coordinator/rewrite/spmd/partitioner.h"

#include <assert.h>

#include "common/stablehlo/lower/passes.h"
#include "coordinator/rewrite/spmd/movement.h"

static void partition_op(partitioner_t *self, const ir_op_t *op);

static const ir_type_t *assigned_type(partitioner_t *self, const ir_value_t *value) {
    return sharding_shard_type(partitioner_assigned(self, value), &self->graph->grid, self->emitter.builder.module,
                               value->type);
}

/* Starts a region whose arguments have their assigned shardings, and builds there from now on. */
static ir_region_t *open_region(partitioner_t *self, const ir_region_t *source) {
    ir_builder_t *builder = &self->emitter.builder;
    const ir_type_t **types = ARENA_ARRAY(&self->arena, const ir_type_t *, source->argument_count);
    for (size_t i = 0; i < source->argument_count; i++)
        types[i] = assigned_type(self, source->arguments[i]);
    return builder->region = ir_region_new(builder->module, types, source->argument_count);
}

static void partition_ops(partitioner_t *self, const ir_region_t *source) {
    for (const ir_op_t *op = source->first; op != source->last; op = op->next)
        partition_op(self, op);
    self->emitter.builder.loc = source->last->loc;
}

/* The values, each sharded as its counterpart in `like`, or whole if that is NULL. */
static ir_value_t **shards_like(partitioner_t *self, ir_value_t *const *values, size_t count, ir_value_t *const *like) {
    ir_value_t **shards = ARENA_ARRAY(&self->arena, ir_value_t *, count);
    for (size_t i = 0; i < count; i++)
        shards[i] =
            like ? forms_get(self, values[i], partitioner_assigned(self, like[i])) : forms_get_whole(self, values[i]);
    return shards;
}

static ir_region_t *partition_region(partitioner_t *self, const ir_region_t *source, ir_value_t *const *results) {
    ir_builder_t *builder = &self->emitter.builder, saved = *builder;
    ir_region_t *region = open_region(self, source);
    for (size_t i = 0; i < source->argument_count; i++)
        forms_add(self, source->arguments[i], partitioner_assigned(self, source->arguments[i]), region->arguments[i]);
    partition_ops(self, source);
    size_t count = source->last->operand_count;
    ir_build_return(builder, shards_like(self, source->last->operands, count, results), count);
    *builder = saved;
    return region;
}

/* Loops, branches and barriers. The regions come first, so that what they need from outside is built before the op. */
static void partition_control_flow(partitioner_t *self, const ir_op_t *op) {
    ir_builder_t *builder = &self->emitter.builder;
    bool branches = op->kind == OP_IF || op->kind == OP_CASE;
    ir_value_t **operands = shards_like(self, op->operands, op->operand_count, branches ? NULL : op->results);
    ir_region_t **regions = ARENA_ARRAY(&self->arena, ir_region_t *, op->region_count);
    for (size_t r = 0; r < op->region_count; r++)
        regions[r] = partition_region(self, op->regions[r], op->kind == OP_WHILE && r == 0 ? NULL : op->results);
    const ir_type_t **types = ARENA_ARRAY(&self->arena, const ir_type_t *, op->result_count);
    for (size_t i = 0; i < op->result_count; i++)
        types[i] = assigned_type(self, op->results[i]);
    ir_op_t *copy = ir_op_new(builder, op->kind, operands, op->operand_count, types, op->result_count);
    copy->attrs = op->attrs;
    spmd_drop_annotations(builder->module, &copy->attrs);
    for (size_t r = 0; r < op->region_count; r++)
        ir_op_add_region(builder->module, copy, regions[r]);
    for (size_t i = 0; i < op->result_count; i++)
        forms_add(self, op->results[i], partitioner_assigned(self, op->results[i]), copy->results[i]);
}

/* ---- Ops that run on one core ---- */

/* Effects must happen once, and random numbers be drawn once. Checks run on every core, since they change nothing. */
static bool runs_alone(const partitioner_t *self, const ir_op_t *op, const op_facts_t *facts) {
    bool is_check = op->kind >= OP_CHECK_EXPECT_ALMOST_EQ && op->kind <= OP_CHECK_EXPECT_EQ_CONST;
    if (facts->manual == grid_all(&self->graph->grid) || facts->edge || is_check || op->kind == OP_AFTER_ALL)
        return false;
    unsigned traits = ir_op_deep_traits(op);
    return !(traits & IR_COLLECTIVE) && (facts->core >= 0 || (traits & IR_SIDE_EFFECT) || op->kind == OP_RNG);
}

/* What the other cores run instead: zeros, and tokens that keep the order of those that came in. */
static ir_region_t *idle_region(partitioner_t *self, const ir_op_t *op) {
    ir_builder_t builder = self->emitter.builder;
    builder.region = ir_region_new(builder.module, NULL, 0);
    ir_value_t **tokens = ARENA_ARRAY(&self->arena, ir_value_t *, op->operand_count);
    ir_value_t **results = ARENA_ARRAY(&self->arena, ir_value_t *, op->result_count);
    size_t token_count = 0;
    for (size_t i = 0; i < op->operand_count; i++)
        if (op->operands[i]->type->kind == IR_TYPE_TOKEN)
            tokens[token_count++] = op->operands[i];
    for (size_t i = 0; i < op->result_count; i++) {
        const ir_type_t *type = op->results[i]->type;
        results[i] = type->kind == IR_TYPE_TOKEN ? ir_build(&builder, OP_AFTER_ALL, tokens, token_count, type)
                                                 : ir_build_splat(&builder, type, 0);
    }
    ir_build_return(&builder, results, op->result_count);
    return builder.region;
}

static void partition_alone(partitioner_t *self, const ir_op_t *op, const op_facts_t *facts) {
    emitter_t *emitter = &self->emitter;
    ir_builder_t *builder = &emitter->builder;
    axes_t axes = axes_of_set(grid_all(emitter->grid) & ~facts->manual);
    int64_t core = facts->manual ? -1 : MAX(facts->core, 0), root = 0;
    while (core >= 0 && grid_core(emitter->grid, root) != core)
        root++;
    cut_op_t site = {.op = op, .facts = facts, .operands = shards_like(self, op->operands, op->operand_count, NULL)};
    site.shardings = ARENA_ARRAY(&self->arena, sharding_t, op->operand_count + op->result_count);
    ir_value_t *chosen = core < 0 ? emit_is_first(emitter, axes) : emit_is_core(emitter, core);
    ir_region_t *outer = builder->region, *busy = builder->region = ir_region_new(builder->module, NULL, 0);
    ir_op_t *copy = local_copy(self, &site);
    ir_build_return(builder, copy->results, copy->result_count);
    builder->region = outer;
    const ir_type_t **types = ARENA_ARRAY(&self->arena, const ir_type_t *, op->result_count);
    for (size_t i = 0; i < op->result_count; i++)
        types[i] = copy->results[i]->type;
    ir_op_t *branch = ir_op_new(builder, OP_IF, &chosen, 1, types, op->result_count);
    ir_op_add_region(builder->module, branch, busy);
    ir_op_add_region(builder->module, branch, idle_region(self, copy));
    for (size_t i = 0; i < op->result_count; i++) {
        ir_value_t *result = branch->results[i];
        if (types[i]->kind == IR_TYPE_TENSOR && self->graph->values.items[op->results[i]->id].uses)
            result = emit_broadcast(emitter, result, axes, root);
        forms_add(self, op->results[i], &(sharding_t){.rank = types[i]->rank}, result);
    }
}

/* ---- Other ops ---- */

static bool has_cut_operand(const partitioner_t *self, const ir_op_t *op) {
    for (size_t i = 0; i < op->operand_count; i++) {
        const held_t *held = &self->held[op->operands[i]->id];
        if (held->forms && !held->on_demand && sharding_axes(&held->forms->sharding) &&
            ir_type_elements(op->operands[i]->type))
            return true;
    }
    return false;
}

/* Such an op needs none of its operands. */
static bool makes_nothing(const ir_op_t *op) {
    for (size_t i = 0; i < op->result_count; i++)
        if (op->results[i]->type->kind != IR_TYPE_TENSOR || ir_type_elements(op->results[i]->type))
            return false;
    return op->result_count && !(ir_op_deep_traits(op) & IR_SIDE_EFFECT);
}

static bool waits_for_demand(const partitioner_t *self, const ir_op_t *op, const op_facts_t *facts) {
    if (!facts->rule || facts->edge || facts->unreduced)
        return false;
    const spmd_node_t *node = &self->graph->nodes.items[graph_node_of(self->graph, op->results[0])];
    if (node->inert || op->kind != OP_BROADCAST_IN_DIM)
        return node->inert;
    const ir_op_t *source = op->operands[0]->op; /* no long chains, which would be followed by recursion */
    return !node->annotated && !(source && source->kind == OP_BROADCAST_IN_DIM && source->operands[0]->op &&
                                 source->operands[0]->op->kind == OP_BROADCAST_IN_DIM);
}

static void partition_op(partitioner_t *self, const ir_op_t *op) {
    const op_facts_t *facts = graph_op(self->graph, op);
    ir_builder_t *builder = &self->emitter.builder;
    builder->loc = op->loc;
    if (op->kind == OP_WHILE || op->kind == OP_IF || op->kind == OP_CASE || op->kind == OP_OPTIMIZATION_BARRIER) {
        partition_control_flow(self, op);
    } else if (op->kind == OP_SDY_SHARDING_CONSTRAINT || op->kind == OP_SDY_RESHARD ||
               op->kind == OP_SDY_PROPAGATION_BARRIER) {
        const sharding_t *sharding = partitioner_assigned(self, op->results[0]);
        forms_add(self, op->results[0], sharding, forms_get(self, op->operands[0], sharding));
    } else if (!facts->rule && makes_nothing(op)) {
        for (size_t i = 0; i < op->result_count; i++)
            forms_add(self, op->results[i], partitioner_assigned(self, op->results[i]),
                      ir_build_splat(builder, assigned_type(self, op->results[i]), 0));
    } else if (waits_for_demand(self, op, facts)) {
        self->held[op->results[0]->id] = (held_t){.home = builder->region, .on_demand = true};
    } else if (op->kind != OP_CONSTANT && runs_alone(self, op, facts)) {
        partition_alone(self, op, facts);
    } else {
        cut_op_t site = {.op = op, .facts = facts};
        bool is_for_host = !facts->manual && ir_dict_int(op->attrs, IR_HOST_ATTR, 0); /* one host computes it all */
        if (facts->rule && !is_for_host)
            strategy_choose(self, &site);
        else if (!is_for_host && has_cut_operand(self, op))
            VEC_PUSH(&self->gathered, op);
        if (movement_applies(self, &site))
            movement_build(self, &site);
        else
            local_build(self, &site);
    }
}

/* Moves a slot's shard between its own order of cores and the grid's, unless both give each core the same tile. */
static ir_value_t *reorder_slot(partitioner_t *self, const graph_slot_t *slot, ir_value_t *shard, bool to_grid) {
    const grid_t *grid = &self->graph->grid;
    if (!slot->core_at)
        return shard;
    const sharding_t *sharding = &self->shardings[slot->node];
    const int64_t *tile_at = sharding_tiles_at(sharding, grid, &self->arena);
    bool same = !sharding->partial;
    for (int64_t position = 0; same && position < grid->cores; position++)
        same = tile_at[slot->core_at[position]] == tile_at[grid_core(grid, position)];
    return same ? shard : emit_reorder(&self->emitter, shard, slot->core_at, to_grid);
}

ir_region_t *partitioner_run(partitioner_t *self, ir_module_t *target) {
    assert(!self->held);
    const spmd_graph_t *graph = self->graph;
    const ir_region_t *source = graph->main->body;
    self->held = ARENA_ARRAY(&self->arena, held_t, graph->module->value_count);
    self->emitter = (emitter_t){.builder = {.module = target, .loc = graph->main->loc},
                                .grid = &graph->grid,
                                .replicas = graph->replicas,
                                .last_channel = graph->last_channel};
    ir_region_t *body = self->emitter.top = open_region(self, source);
    for (size_t i = 0; i < source->argument_count; i++)
        forms_add(self, source->arguments[i], &self->shardings[graph->arguments[i].node],
                  reorder_slot(self, &graph->arguments[i], body->arguments[i], true));
    partition_ops(self, source);
    size_t count = source->last->operand_count;
    ir_value_t **results = ARENA_ARRAY(&self->arena, ir_value_t *, count);
    for (size_t i = 0; i < count; i++) {
        ir_value_t *shard = forms_get(self, source->last->operands[i], &self->shardings[graph->results[i].node]);
        results[i] = reorder_slot(self, &graph->results[i], shard, false);
    }
    ir_build_return(&self->emitter.builder, results, count);
    return body;
}

void partitioner_free(partitioner_t *self) {
    arena_clear(&self->arena);
    map_free(&self->emitter.indices);
    VEC_FREE(&self->gathered);
}
