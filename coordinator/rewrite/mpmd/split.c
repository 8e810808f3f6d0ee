/* Copies each op to its core's function, in the program's order.
 *
 * A value is sent as soon as it is made and received just before its first use. A send does not wait, so a stage goes
 * on to its next micro-batch while the next stage works on the last. A value that a loop uses from outside crosses
 * once, before the loop. Each core that has a part in a loop or a branch gets its own copy, and is sent the condition.
 */
#include "common/base/bounds.h"
#include "common/stablehlo/lower/passes.h"
#include "common/tensor/layout.h"
#include "coordinator/rewrite/divergence.h"
#include "coordinator/rewrite/mpmd/mpmd.h"

typedef VEC(int32_t) cores_t;

typedef struct {
    rewrite_t *rewrite;
    ir_module_t *module;
    const int32_t *core_of;
    const bool *differs;
    map_t copies;  /* by value id and core */
    map_t regions; /* by region and core */
    map_t members; /* by control op: the cores that have a part in it */
    int64_t channel;
} splitter_t;

static uint64_t key_of(uint64_t id, int32_t core) {
    return id * MAX_LOGICAL_DEVICES + core;
}

static void bind(splitter_t *self, const ir_value_t *value, int32_t core, ir_value_t *copy) {
    map_put(&self->copies, key_of(value->id, core), copy);
}

static cores_t *members_of(splitter_t *self, const ir_op_t *op) {
    if (!map_get(&self->members, (uintptr_t)op))
        map_put(&self->members, (uintptr_t)op, NEW(cores_t));
    return map_get(&self->members, (uintptr_t)op);
}

/* Gives the core a part in a control op: a copy of each region, which takes the carried values that live there. */
static void join(splitter_t *self, const ir_op_t *op, int32_t core) {
    if (map_get(&self->regions, key_of((uintptr_t)op->regions[0], core)))
        return;
    cores_t *members = members_of(self, op);
    VEC_PUSH(members, core);
    for (size_t r = 0; r < op->region_count; r++) {
        ir_region_t *copy = ir_region_new(self->module, NULL, 0);
        map_put(&self->regions, key_of((uintptr_t)op->regions[r], core), copy);
        for (size_t i = 0; i < op->regions[r]->argument_count; i++) {
            const ir_value_t *argument = op->regions[r]->arguments[i];
            if (self->core_of[argument->id] == core)
                bind(self, argument, core, ir_region_add_argument(self->module, copy, argument->type));
        }
    }
}

/* Builds at the end of the core's copy of `region`. A control op is built after its regions, so this is before it. */
static ir_builder_t builder_on(splitter_t *self, const ir_region_t *region, int32_t core) {
    if (region->owner)
        join(self, region->owner, core);
    return (ir_builder_t){.module = self->module, .region = map_get(&self->regions, key_of((uintptr_t)region, core))};
}

static ir_value_t *new_token(ir_builder_t *builder) {
    return ir_build(builder, OP_AFTER_ALL, NULL, 0, ir_type_token(builder->module));
}

/* A token crosses as a bool, whose send waits for it. */
static ir_value_t *transfer(splitter_t *self, ir_value_t *value, int32_t from, ir_builder_t *target, int32_t to,
                            bool equal) {
    ir_module_t *module = self->module;
    ir_builder_t source = {module, rewrite_region_of(value), NULL, value->op ? value->op->loc : NULL};
    source.before = value->op ? value->op->next : source.region->first;
    bool is_token = value->type->kind == IR_TYPE_TOKEN;
    ir_value_t *operands[] = {is_token ? ir_build_scalar(&source, SHOAL_BOOL, 1) : value,
                              is_token ? value : new_token(&source)};
    ir_op_t *send = ir_build(&source, OP_SEND, operands, 2, operands[1]->type)->op;
    rewrite_set_channel(module, send, self->channel++);
    const ir_type_t *pair = ir_type_tensor(module, SHOAL_I64, 2, (int64_t[]){1, 2});
    ir_dict_set(module, &send->attrs, "source_target_pairs", ir_attr_dense(module, pair, (int64_t[]){from, to}, false));

    ir_value_t *token = new_token(target);
    ir_op_t *receive = ir_op_new(target, OP_RECV, &token, 1, (const ir_type_t *[]){operands[0]->type, token->type}, 2);
    receive->attrs = send->attrs;
    receive->loc = send->loc;
    if (equal && self->rewrite->replicas > 1)
        ir_dict_set(module, &receive->attrs, REWRITE_EQUAL_ATTR, ir_attr_bool(module, true));
    return receive->results[is_token];
}

static void copy_op(splitter_t *self, const ir_op_t *op, int32_t core);

/* The value as `core` has it. */
static ir_value_t *fetch(splitter_t *self, const ir_value_t *value, int32_t core) {
    int32_t home = self->core_of[value->id];
    if (!map_get(&self->copies, key_of(value->id, core))) {
        ir_builder_t builder = builder_on(self, rewrite_region_of(value), core);
        if (home == MPMD_ANYWHERE)
            copy_op(self, value->op, core);
        else
            bind(self, value, core,
                 transfer(self, map_get(&self->copies, key_of(value->id, home)), home, &builder, core,
                          !self->differs[value->id]));
    }
    return map_get(&self->copies, key_of(value->id, core));
}

static void strip_shardings(ir_module_t *module, ir_op_t *op) {
    ir_dict_set(module, &op->attrs, "mhlo.sharding", NULL);
    ir_dict_set(module, &op->attrs, "sdy.sharding", NULL);
}

static void copy_op(splitter_t *self, const ir_op_t *op, int32_t core) {
    values_t inputs = {0};
    map_t values = {0};
    rewrite_inputs(op, &inputs);
    VEC_EACH (input, &inputs)
        map_put(&values, (*input)->id, fetch(self, *input, core));
    ir_builder_t builder = builder_on(self, op->parent, core);
    if (mpmd_is_constraint(op)) {
        bind(self, op->results[0], core, fetch(self, op->operands[0], core));
    } else if (op->kind == OP_PARTITION_ID) {
        bind(self, op->results[0], core, ir_build_splat(&builder, op->results[0]->type, 0)); /* written for one core */
    } else {
        ir_op_t *copy = ir_op_clone(&builder, op, &values, false);
        copy->kind = op->kind == OP_SDY_CONSTANT ? OP_CONSTANT : op->kind;
        strip_shardings(self->module, copy);
        for (size_t i = 0; i < op->result_count; i++)
            bind(self, op->results[i], core, copy->results[i]);
    }
    map_free(&values);
    VEC_FREE(&inputs);
}

/* Of `values`, one for each result of `op`: those whose result lives on `core`, as that core has them. */
static values_t fetch_own(splitter_t *self, const ir_op_t *op, ir_value_t *const *values, int32_t core) {
    values_t own = {0};
    for (size_t i = 0; i < op->result_count; i++) {
        ir_value_t *value = self->core_of[op->results[i]->id] == core ? fetch(self, values[i], core) : NULL;
        if (value)
            VEC_PUSH(&own, value);
    }
    return own;
}

static void bind_own(splitter_t *self, const ir_op_t *op, int32_t core, const ir_op_t *copy) {
    for (size_t i = 0, next = 0; i < op->result_count; i++)
        if (self->core_of[op->results[i]->id] == core)
            bind(self, op->results[i], core, copy->results[next++]);
}

static void copy_barrier(splitter_t *self, const ir_op_t *op) {
    for (size_t i = 0; i < op->result_count; i++) {
        int32_t core = self->core_of[op->results[i]->id];
        if (map_get(&self->copies, key_of(op->results[i]->id, core)))
            continue;
        values_t operands = fetch_own(self, op, op->operands, core);
        ir_builder_t builder = builder_on(self, op->parent, core);
        bind_own(self, op, core, rewrite_build_alike(&builder, op->kind, operands.items, operands.count));
        VEC_FREE(&operands);
    }
}

static void end_region(splitter_t *self, const ir_op_t *op, size_t r, int32_t core) {
    const ir_op_t *last = op->regions[r]->last;
    values_t returned = {0};
    if (op->kind == OP_WHILE && r == 0) {
        ir_value_t *goes_on = fetch(self, last->operands[0], core);
        VEC_PUSH(&returned, goes_on);
    } else {
        returned = fetch_own(self, op, last->operands, core);
    }
    ir_builder_t builder = builder_on(self, op->regions[r], core);
    ir_build_return(&builder, returned.items, returned.count);
    VEC_FREE(&returned);
}

static void build_control(splitter_t *self, const ir_op_t *op, int32_t core, bool alone) {
    bool loop = op->kind == OP_WHILE;
    values_t operands = loop ? fetch_own(self, op, op->operands, core) : (values_t){0};
    ir_value_t *choice = loop ? NULL : fetch(self, op->operands[0], core);
    const ir_region_t *last = map_get(&self->regions, key_of((uintptr_t)op->regions[op->region_count - 1], core));
    size_t count = last->last->operand_count;
    const ir_type_t **types = ARENA_ARRAY(&self->module->arena, const ir_type_t *, count);
    for (size_t i = 0; i < count; i++)
        types[i] = last->last->operands[i]->type;
    ir_builder_t builder = builder_on(self, op->parent, core);
    builder.loc = op->loc;
    ir_op_t *copy = ir_op_new(&builder, op->kind, loop ? operands.items : &choice, loop ? count : 1, types, count);
    copy->attrs = op->attrs;
    strip_shardings(self->module, copy);
    if (!alone)
        ir_dict_set(self->module, &copy->attrs, IR_HOST_ATTR, NULL);
    for (size_t r = 0; r < op->region_count; r++)
        ir_op_add_region(self->module, copy, map_get(&self->regions, key_of((uintptr_t)op->regions[r], core)));
    bind_own(self, op, core, copy);
    VEC_FREE(&operands);
}

static shoal_status_t copy_region(splitter_t *self, const ir_region_t *region);
static shoal_status_t copy_manual(splitter_t *self, const ir_op_t *op);

static shoal_status_t copy_control(splitter_t *self, const ir_op_t *op) {
    for (size_t i = 0; i < op->result_count; i++)
        join(self, op, self->core_of[op->results[i]->id]);
    for (size_t r = 0; r < op->region_count; r++)
        TRY(copy_region(self, op->regions[r]));
    const cores_t *members = members_of(self, op);
    for (size_t m = 0; m < members->count; m++)
        for (size_t r = 0; r < op->region_count; r++)
            end_region(self, op, r, members->items[m]);
    for (size_t m = 0; m < members->count; m++)
        build_control(self, op, members->items[m], members->count == 1);
    return NULL;
}

/* An op without results goes where it says, or else where its first operand is. */
static shoal_status_t copy_sink(splitter_t *self, const ir_op_t *op) {
    int64_t core;
    TRY(mpmd_op_core(self->rewrite, op, &core));
    if (core == REWRITE_NONE && op->operand_count)
        core = self->core_of[op->operands[0]->id];
    if (op->kind != OP_SDY_SHARDING_GROUP)
        copy_op(self, op, (int32_t)MAX(core, 0));
    return NULL;
}

static shoal_status_t copy_region(splitter_t *self, const ir_region_t *region) {
    for (const ir_op_t *op = region->first; op != region->last; op = op->next) {
        if (rewrite_is_control(op))
            TRY(copy_control(self, op));
        else if (op->kind == OP_SDY_MANUAL_COMPUTATION)
            TRY(copy_manual(self, op));
        else if (op->kind == OP_OPTIMIZATION_BARRIER)
            copy_barrier(self, op);
        else if (op->result_count == 0)
            TRY(copy_sink(self, op));
        else if (self->core_of[op->results[0]->id] != MPMD_ANYWHERE)
            copy_op(self, op, self->core_of[op->results[0]->id]);
    }
    return NULL;
}

/* Where a tile begins, with tiles in row-major order. */
static void tile_origin(const rewrite_slot_t *slot, int64_t tile, int64_t *out_starts) {
    shoal_shape_t shard = layout_shard_shape(&slot->layout, &slot->shape);
    for (int d = shard.rank; d-- > 0; tile /= slot->layout.tiles[d])
        out_starts[d] = tile % slot->layout.tiles[d] * shard.dims[d];
}

/* Joins the cores' `shards` on the core of `whole`, from the last dimension to the first, and slices the padding off.
 */
static void join_tiles(splitter_t *self, const ir_value_t *whole, const rewrite_slot_t *slot,
                       ir_value_t *const *shards) {
    int32_t home = self->core_of[whole->id];
    ir_builder_t at_home = builder_on(self, rewrite_region_of(whole), home), *builder = &at_home;
    int64_t count = layout_tile_count(&slot->layout, slot->shape.rank);
    ir_value_t **tiles = ARENA_ARRAY(&self->module->arena, ir_value_t *, count);
    for (size_t offset = 0; offset < self->rewrite->cores; offset++) {
        int32_t core = (int32_t)((home + offset) % self->rewrite->cores);
        int64_t tile = slot->layout.tile_at[core];
        if (tile != REWRITE_NONE && !tiles[tile])
            tiles[tile] = core == home ? shards[core]
                                       : transfer(self, shards[core], core, builder, home, !self->differs[whole->id]);
    }
    for (int d = slot->shape.rank; d-- > 0;) {
        int64_t cuts = slot->layout.tiles[d];
        count /= cuts;
        for (int64_t i = 0; cuts > 1 && i < count; i++)
            tiles[i] = ir_build_concatenate(builder, tiles + i * cuts, cuts, d);
    }
    bind(self, whole, home,
         slot->shape.rank ? ir_build_slice(builder, tiles[0], (int64_t[SHOAL_MAX_RANK]){0}, slot->shape.dims, NULL)
                          : tiles[0]);
}

static ir_value_t *cut_tile(const rewrite_slot_t *slot, ir_builder_t *builder, ir_value_t *whole, int64_t tile) {
    shoal_shape_t shard = layout_shard_shape(&slot->layout, &slot->shape);
    int64_t starts[SHOAL_MAX_RANK], limits[SHOAL_MAX_RANK], high[SHOAL_MAX_RANK];
    bool short_tile = false;
    tile_origin(slot, tile, starts);
    for (int d = 0; d < shard.rank; d++) {
        starts[d] = MIN(starts[d], slot->shape.dims[d]);
        limits[d] = MIN(starts[d] + shard.dims[d], slot->shape.dims[d]);
        high[d] = shard.dims[d] - (limits[d] - starts[d]);
        short_tile |= high[d] > 0;
    }
    ir_value_t *part = ir_build_slice(builder, whole, starts, limits, NULL);
    return short_tile ? ir_build_pad(builder, part, ir_build_scalar(builder, shard.dtype, 0), NULL, high, NULL) : part;
}

static void begin_function(splitter_t *self, const ir_region_t *logical, int32_t core) {
    ir_module_t *module = self->module;
    ir_function_t *function = ir_function_new(module, arena_printf(&module->arena, "core_%d", core), NULL, 0);
    map_put(&self->regions, key_of((uintptr_t)logical, core), function->body);
    VEC_EACH (slot, &self->rewrite->arguments) {
        const ir_value_t *whole = logical->arguments[slot->index];
        shoal_shape_t shard = layout_shard_shape(&slot->layout, &slot->shape);
        bool token = whole->type->kind == IR_TYPE_TOKEN, held = slot->layout.tile_at[core] != REWRITE_NONE;
        ir_value_t *argument = ir_function_add_argument(
            module, function,
            held && !token ? ir_type_tensor(module, shard.dtype, shard.rank, shard.dims) : ir_type_token(module));
        if (held && layout_tile_count(&slot->layout, shard.rank) == 1)
            bind(self, whole, core, argument);
    }
}

/* The core's tile of `whole`, at the end of its copy of `logical`. */
static ir_value_t *tile_on(splitter_t *self, const ir_region_t *logical, const ir_value_t *whole,
                           const rewrite_slot_t *slot, int32_t core) {
    ir_builder_t builder = builder_on(self, logical, core);
    int64_t tile = slot->layout.tile_at[core];
    if (tile == REWRITE_NONE)
        return new_token(&builder);
    if (layout_tile_count(&slot->layout, slot->shape.rank) == 1)
        return fetch(self, whole, core);
    int32_t home = self->core_of[whole->id] == MPMD_ANYWHERE ? core : self->core_of[whole->id];
    ir_builder_t at_home = builder_on(self, logical, home);
    ir_value_t *part = cut_tile(slot, &at_home, fetch(self, whole, home), tile);
    return home == core ? part : transfer(self, part, home, &builder, core, !self->differs[whole->id]);
}

/* Every core has a part. The operands are cut where they are, and the results joined where the op was placed. */
static shoal_status_t copy_manual(splitter_t *self, const ir_op_t *op) {
    size_t cores = self->rewrite->cores, count = op->operand_count;
    mpmd_manual_t manual = {0};
    TRY(mpmd_partition_manual(self->rewrite, op, &manual));
    ir_value_t **tiles = ARENA_ARRAY(&self->module->arena, ir_value_t *, cores * count);
    ir_value_t **shards = ARENA_ARRAY(&self->module->arena, ir_value_t *, op->result_count * cores);
    for (size_t at = 0; at < cores * count; at++)
        tiles[at] =
            tile_on(self, op->parent, op->operands[at % count], &manual.operands[at % count], (int32_t)(at / count));
    for (size_t core = 0; core < cores; core++) {
        ir_builder_t builder = builder_on(self, op->parent, (int32_t)core);
        ir_value_t **results = mpmd_build_manual(&manual, &builder, tiles + core * count);
        for (size_t i = 0; i < op->result_count; i++)
            shards[i * cores + core] = results[i];
    }
    for (size_t i = 0; i < op->result_count; i++)
        join_tiles(self, op->results[i], &manual.results[i], shards + i * cores);
    return NULL;
}

static shoal_status_t split_main(splitter_t *self, const ir_region_t *logical) {
    rewrite_t *rewrite = self->rewrite;
    size_t count = rewrite->results.count;
    ir_value_t **shards = ARENA_ARRAY(&self->module->arena, ir_value_t *, rewrite->cores);
    for (size_t core = 0; core < rewrite->cores; core++)
        begin_function(self, logical, (int32_t)core);
    VEC_EACH (slot, &rewrite->arguments) {
        if (layout_tile_count(&slot->layout, slot->shape.rank) == 1)
            continue;
        for (size_t core = 0; core < rewrite->cores; core++)
            shards[core] = self->module->functions.items[1 + core]->body->arguments[slot->index];
        join_tiles(self, logical->arguments[slot->index], slot, shards);
    }
    TRY(copy_region(self, logical));
    ir_value_t **results = ARENA_ARRAY(&self->module->arena, ir_value_t *, rewrite->cores * count);
    for (size_t at = 0; at < rewrite->cores * count; at++)
        results[at] = tile_on(self, logical, logical->last->operands[at % count], &rewrite->results.items[at % count],
                              (int32_t)(at / count));
    for (size_t core = 0; core < rewrite->cores; core++) {
        ir_builder_t builder = builder_on(self, logical, (int32_t)core);
        ir_build_return(&builder, results + core * count, count);
    }
    return NULL;
}

shoal_status_t mpmd_split(rewrite_t *self, const mpmd_placement_t *placement) {
    ir_function_t *logical = rewrite_main(self);
    bool *differs = rewrite_divergence(self);
    splitter_t splitter = {self, self->module, placement->core_of, differs,
                           .channel = rewrite_free_channel(self->module)};
    shoal_status_t status = split_main(&splitter, logical->body);
    ir_function_remove(self->module, logical);
    MAP_EACH (entry, &splitter.members) {
        VEC_FREE((cores_t *)entry->value);
        free(entry->value);
    }
    map_free(&splitter.members);
    map_free(&splitter.regions);
    map_free(&splitter.copies);
    free(differs);
    return status;
}
