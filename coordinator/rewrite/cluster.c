/* One sweep over a region gathers members into the open cluster. An op that uses a member's result is in the way, so it
 * is delayed until after the last member, along with all that depends on it. Other ops stay where they are:
 *
 *   a = member          x = free
 *   u = use(a)    ->    a = member
 *   x = free            b = member(x)
 *   b = member(x)       u = use(a)
 *
 * The cluster closes when the next member depends on a delayed op, or would take it past its size; at a side effect,
 * which nothing may pass; and at a collective that would have to be delayed. */
#include "coordinator/rewrite/cluster.h"

#include <assert.h>

typedef enum { FREE, FROM_MEMBER, FROM_DELAYED } dependence_t;

typedef struct {
    ir_module_t *module;
    const cluster_rule_t *rule;
    ops_t members, delayed;
    size_t delayed_before_last; /* how many of `delayed` come before the last member */
    uint64_t bytes;
    map_t makers; /* by id, for the results of both lists: that list */
    values_t inputs;
} cluster_search_t;

static dependence_t dependence_of(cluster_search_t *self, const ir_op_t *op) {
    dependence_t dependence = FREE;
    if (self->members.count == 0)
        return FREE;
    rewrite_inputs(op, &self->inputs);
    VEC_EACH (input, &self->inputs) {
        const ops_t *list = map_get(&self->makers, (*input)->id);
        if (list == &self->delayed)
            return FROM_DELAYED;
        dependence = list ? FROM_MEMBER : dependence;
    }
    return dependence;
}

static void add(cluster_search_t *self, ops_t *list, ir_op_t *op) {
    VEC_PUSH(list, op);
    for (size_t i = 0; i < op->result_count; i++)
        map_put(&self->makers, op->results[i]->id, list);
}

static void close_cluster(cluster_search_t *self) {
    if (self->members.count == 0)
        return;
    ir_op_t *last = self->members.items[self->members.count - 1];
    ir_builder_t before = ir_builder_before(self->module, last), after = ir_builder_before(self->module, last->next);
    VEC_EACH (member, &self->members)
        ir_op_move(&before, *member);
    for (size_t i = 0; i < self->delayed_before_last; i++)
        ir_op_move(&after, self->delayed.items[i]);
    self->rule->on_cluster(self->rule->context, &self->members);
    self->members.count = self->delayed.count = self->delayed_before_last = self->bytes = 0;
    map_free(&self->makers);
}

static void add_member(cluster_search_t *self, ir_op_t *op, dependence_t dependence) {
    assert(op->parent && op->next);
    uint64_t limit = self->rule->max_bytes, bytes = limit ? ir_type_size(op->operands[0]->type) : 0;
    if (dependence == FROM_DELAYED || (dependence == FROM_MEMBER && !self->rule->chained) ||
        self->bytes + bytes > limit)
        close_cluster(self);
    add(self, &self->members, op);
    self->bytes += bytes;
    self->delayed_before_last = self->delayed.count;
}

static void scan_region(ir_module_t *module, ir_region_t *region, const cluster_rule_t *rule) {
    cluster_search_t scan = {.module = module, .rule = rule};
    IR_EACH_OP (op, region) {
        bool member = rule->is_member(op);
        for (size_t r = 0; !member && rewrite_is_control(op) && r < op->region_count; r++)
            scan_region(module, op->regions[r], rule);
        dependence_t dependence = dependence_of(&scan, op);
        unsigned traits = scan.members.count ? ir_op_deep_traits(op) : 0;
        if (member)
            add_member(&scan, op, dependence);
        else if (op == region->last || (traits & IR_SIDE_EFFECT) || (dependence && (traits & IR_COLLECTIVE)))
            close_cluster(&scan);
        else if (dependence)
            add(&scan, &scan.delayed, op);
    }
    VEC_FREE(&scan.members);
    VEC_FREE(&scan.delayed);
    VEC_FREE(&scan.inputs);
}

void rewrite_cluster(ir_module_t *module, const cluster_rule_t *rule) {
    VEC_EACH (function, &module->functions)
        scan_region(module, (*function)->body, rule);
}
