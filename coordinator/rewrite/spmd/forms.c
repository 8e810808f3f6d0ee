#include <assert.h>

#include "coordinator/rewrite/spmd/partitioner.h"

static const sharded_form_t *find_form(const held_t *held, const sharding_t *sharding) {
    const sharded_form_t *form = held->forms;
    while (form && !sharding_equal(&form->sharding, sharding))
        form = form->next;
    return form;
}

void forms_add(partitioner_t *self, const ir_value_t *value, const sharding_t *sharding, ir_value_t *shard) {
    assert(shard && sharding->rank == value->type->rank);
    held_t *held = &self->held[value->id];
    sharded_form_t **end = &held->forms;
    while (*end)
        end = &(*end)->next;
    *end = arena_copy(&self->arena, &(sharded_form_t){*sharding, shard, NULL}, sizeof(sharded_form_t));
    held->home = held->home ? held->home : self->emitter.builder.region;
}

/* Of equals, the latest, which lets the earlier ones die sooner. */
static const sharded_form_t *cheapest_form(const partitioner_t *self, const ir_value_t *value, const sharding_t *wanted,
                                           reshard_route_t *out_route) {
    assert(self->held[value->id].forms);
    const sharded_form_t *best = self->held[value->id].forms;
    route_find(&self->graph->grid, value->type, &best->sharding, wanted, out_route);
    for (const sharded_form_t *form = best->next; form; form = form->next) {
        reshard_route_t route;
        route_find(&self->graph->grid, value->type, &form->sharding, wanted, &route);
        if (route.bytes <= out_route->bytes) {
            best = form;
            *out_route = route;
        }
    }
    return best;
}

/* A sum with several uses is finished once, into the sharding that propagation gave it. */
static bool awaits_its_sum(const partitioner_t *self, const ir_value_t *value, const sharding_t *wanted) {
    const sharded_form_t *form = self->held[value->id].forms;
    const sharding_t *assigned = partitioner_assigned(self, value);
    return form && !form->next && (form->sharding.partial & ~wanted->partial & ~assigned->partial) &&
           self->graph->values.items[value->id].uses > 1;
}

static cut_op_t site_on_demand(const partitioner_t *self, const ir_value_t *value, const sharding_t *wanted) {
    cut_op_t site = {.op = value->op, .facts = graph_op(self->graph, value->op)};
    strategy_follow(self, &site, wanted);
    return site;
}

double forms_price(const partitioner_t *self, const ir_value_t *value, const sharding_t *wanted) {
    const held_t *held = &self->held[value->id];
    if (find_form(held, wanted) || self->graph->nodes.items[graph_node_of(self->graph, value)].inert)
        return 0;
    reshard_route_t route;
    if (held->on_demand) {
        cut_op_t site = site_on_demand(self, value, wanted);
        sharding_t operand = strategy_sharding(self, &site, 0);
        return forms_price(self, value->op->operands[0], &operand);
    }
    if (awaits_its_sum(self, value, wanted))
        route_find(&self->graph->grid, value->type, partitioner_assigned(self, value), wanted, &route);
    else
        cheapest_form(self, value, wanted, &route);
    return route.bytes;
}

static ir_value_t *reshard(partitioner_t *self, const ir_value_t *value, const sharding_t *wanted) {
    reshard_route_t route;
    const sharded_form_t *source = cheapest_form(self, value, wanted, &route);
    sharding_t sharding = source->sharding;
    ir_value_t *shard = source->shard;
    bool keeps = true;
    ir_builder_t *builder = &self->emitter.builder;
    if (sharding.partial && shard->op && shard->op->parent == builder->region)
        builder->before = shard->op->next; /* a sum is finished at once, so that its large terms do not pile up */
    for (int i = 0; i < route.count; i++) {
        if (route.moves[i].kind == MOVE_ALL_GATHER)
            builder->before = NULL;
        shard = emit_move(&self->emitter, shard, value->type, &sharding, &route, i);
        route_apply(&route, i, &sharding);
        keeps &= !self->regathers || route.moves[i].kind != MOVE_ALL_GATHER;
        if (keeps && !find_form(&self->held[value->id], &sharding))
            forms_add(self, value, &sharding, shard);
    }
    builder->before = NULL;
    return shard;
}

ir_value_t *forms_get(partitioner_t *self, const ir_value_t *value, const sharding_t *wanted) {
    assert(wanted->rank == value->type->rank);
    const held_t *held = &self->held[value->id];
    const sharded_form_t *form = find_form(held, wanted);
    if (form)
        return form->shard;
    ir_builder_t *builder = &self->emitter.builder;
    if (!ir_type_elements(value->type))
        return ir_build_splat(builder, sharding_shard_type(wanted, &self->graph->grid, builder->module, value->type),
                              0);
    ir_builder_t saved = *builder;
    builder->region = held->home;
    if (held->on_demand) {
        cut_op_t site = site_on_demand(self, value, wanted);
        sharding_t made = strategy_sharding(self, &site, site.op->operand_count);
        builder->loc = site.op->loc;
        if (!find_form(held, &made))
            local_build(self, &site);
    } else if (awaits_its_sum(self, value, wanted)) {
        reshard(self, value, partitioner_assigned(self, value));
    }
    form = find_form(held, wanted);
    ir_value_t *shard = form ? form->shard : reshard(self, value, wanted);
    *builder = saved;
    return shard;
}

ir_value_t *forms_get_whole(partitioner_t *self, const ir_value_t *value) {
    return forms_get(self, value, &(sharding_t){.rank = value->type->rank});
}
