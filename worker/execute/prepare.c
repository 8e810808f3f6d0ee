/* Readies a function for scheduling, and predicts which of its values differ from fiber to fiber. */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/passes.h"
#include "worker/execute/schedule.h"

/* A loop's values settle in a pass or two. A wrong prediction costs sharing, never a wrong result. */
#define PREDICTION_PASSES 4

static bool is_made_by(const ir_value_t *value, ir_op_kind_t kind) {
    return value->op && value->op->kind == kind;
}

bool schedule_is_copied(const ir_value_t *value) {
    if (!is_made_by(value, OP_BROADCAST_IN_DIM))
        return is_made_by(value, OP_CONSTANT) || is_made_by(value, OP_IOTA);
    /* Chains are cut short, so that copying stays linear. */
    const ir_value_t *operand = value->op->operands[0];
    return !is_made_by(operand, OP_BROADCAST_IN_DIM) || !is_made_by(operand->op->operands[0], OP_BROADCAST_IN_DIM);
}

bool schedule_is_for_host(const ir_op_t *op) {
    return ir_dict_int(op->attrs, IR_HOST_ATTR, 0);
}

bool schedule_is_device_transfer(const ir_op_t *op) {
    return (op->kind == OP_SEND || op->kind == OP_RECV) && !ir_dict_int(op->attrs, "is_host_transfer", 0);
}

static bool is_transfer(const ir_op_t *op) {
    return op->kind == OP_SEND || op->kind == OP_RECV || op->kind == OP_INFEED || op->kind == OP_OUTFEED;
}

static bool is_control_flow(const ir_op_t *op) {
    return op->kind == OP_WHILE || op->kind == OP_IF || op->kind == OP_CASE;
}

static bool communicates(const ir_op_t *op) {
    return is_transfer(op) || (ir_op_traits(op->kind) & IR_COLLECTIVE);
}

static bool needs_driver(const ir_op_t *op, bool on_host) {
    if (communicates(op) || (op->kind == OP_WHILE && ir_dict_int(op->attrs, IR_STEP_MARKER_ATTR, 0)))
        return true;
    if (is_control_flow(op) && ir_dict_int(op->attrs, SCHEDULE_DRIVEN_ATTR, 0))
        return true;
    for (size_t r = 0; is_control_flow(op) && r < op->region_count; r++)
        IR_EACH_OP (inner, op->regions[r])
            if ((!on_host && schedule_is_for_host(inner)) || needs_driver(inner, on_host))
                return true;
    return false;
}

bool schedule_is_driven(const ir_op_t *op) {
    return needs_driver(op, schedule_is_for_host(op));
}

static bool is_inside(const ir_value_t *value, const ir_op_t *op) {
    const ir_op_t *owner = (value->op ? value->op->parent : value->region)->owner;
    while (owner && owner != op)
        owner = owner->parent->owner;
    return owner;
}

static void collect_from(const ir_op_t *op, const ir_op_t *outermost, value_list_t *out_uses) {
    for (size_t i = 0; i < op->operand_count; i++)
        if (op == outermost || !is_inside(op->operands[i], outermost))
            VEC_PUSH(out_uses, op->operands[i]);
    for (size_t r = 0; r < op->region_count; r++)
        IR_EACH_OP (inner, op->regions[r])
            collect_from(inner, outermost, out_uses);
}

void schedule_collect_uses(const ir_op_t *op, value_list_t *out_uses) {
    collect_from(op, op, out_uses);
}

typedef struct {
    ir_value_t *ids[2];
    bool *uses_ids;
} id_uses_t;

/* Whether every device is alone in its group, and so gets its own operands back. */
static bool is_solitary(schedule_t *self, const ir_op_t *op) {
    if (op->kind != OP_ALL_REDUCE && op->kind != OP_ALL_GATHER && op->kind != OP_REDUCE_SCATTER &&
        op->kind != OP_ALL_TO_ALL)
        return false;
    const groups_t *groups;
    shoal_status_t status = grid_groups(self->grid, self->module, op, &groups);
    bool solitary = !status && groups->largest == 1;
    shoal_status_free(status); /* lowering reports it */
    for (size_t position = 0; solitary && position < self->grid->replicas * self->grid->cores; position++)
        solitary = groups_at(groups, position);
    for (size_t i = 0; i < op->result_count; i++)
        solitary &= op->results[i]->type == op->operands[i]->type;
    return solitary;
}

/* Replaces the ids and the solitary collectives, and refuses communication where the executor cannot reach it. */
static shoal_status_t survey(schedule_t *self, id_uses_t *found, ir_region_t *region, const ir_op_t *closed_by) {
    IR_EACH_OP (op, region) {
        if (closed_by && communicates(op))
            return ir_op_error(self->module, op, SHOAL_UNIMPLEMENTED,
                               "cannot run inside %s, only in while, if and case", ir_op_name(closed_by->kind));
        self->keeps_order |= is_transfer(op);
        self->has_device_transfers |= schedule_is_device_transfer(op);
        if (op->kind == OP_REPLICA_ID || op->kind == OP_PARTITION_ID) {
            found->uses_ids[op->kind == OP_PARTITION_ID] = true;
            ir_replace(op->results[0], found->ids[op->kind == OP_PARTITION_ID]);
            ir_op_remove(op);
        } else if (is_solitary(self, op)) {
            for (size_t i = 0; i < op->result_count; i++)
                ir_replace(op->results[i], op->operands[i]);
            ir_op_remove(op);
        }
        for (size_t r = 0; r < op->region_count; r++)
            TRY(survey(self, found, op->regions[r], closed_by || is_control_flow(op) ? closed_by : op));
    }
    return NULL;
}

/* The executor's own ops need buffers, so a value that is otherwise only copied gets an op that makes one. */
static void materialize(schedule_t *self, ir_region_t *region) {
    IR_EACH_OP (op, region) {
        if (op->kind != OP_RETURN && !schedule_is_driven(op))
            continue;
        ir_builder_t builder = ir_builder_before(self->module, op);
        for (size_t i = 0; i < op->operand_count; i++)
            if (schedule_is_copied(op->operands[i]))
                op->operands[i] =
                    ir_op_new(&builder, OP_RESHAPE, &op->operands[i], 1, &op->operands[i]->type, 1)->results[0];
        for (size_t r = 0; is_control_flow(op) && r < op->region_count; r++)
            materialize(self, op->regions[r]);
    }
}

/* Work is shared between replicas, or where there is only one, between cores. */
static bool collective_varies(schedule_t *self, const ir_op_t *op, bool operands_vary) {
    const launch_grid_t *grid = self->grid;
    const groups_t *groups;
    if (op->kind == OP_COLLECTIVE_PERMUTE)
        return operands_vary || grid->replicas == 1 || ir_channel(op) <= 0;
    shoal_status_t status = grid_groups(self->grid, self->module, op, &groups);
    const group_t *group = NULL;
    for (size_t position = 0; !status && !group && position < grid->replicas * grid->cores; position++)
        group = groups_at(groups, position);
    shoal_status_free(status); /* lowering reports it */
    if (!group)
        return true;
    bool same_in_group = op->kind == OP_ALL_REDUCE || op->kind == OP_ALL_GATHER || op->kind == OP_COLLECTIVE_BROADCAST;
    if (grid->replicas == 1)
        return !same_in_group || (operands_vary && group->count < grid->cores);
    if (group->members[0] / grid->cores == group->members[group->count - 1] / grid->cores)
        return operands_vary;
    return !same_in_group || (operands_vary && group->count < grid->replicas);
}

static bool mark(schedule_t *self, const ir_value_t *value, bool varies) {
    bool changes = varies && !self->varies[value->id] && value->type->kind != IR_TYPE_TOKEN;
    self->varies[value->id] |= changes;
    return changes;
}

static bool predict(schedule_t *self, const ir_region_t *region, value_list_t *uses);

static bool predict_control_flow(schedule_t *self, const ir_op_t *op, value_list_t *uses) {
    bool changed = false, is_loop = op->kind == OP_WHILE;
    for (size_t r = 0; r < op->region_count; r++) {
        for (size_t i = 0; is_loop && i < op->operand_count; i++)
            mark(self, op->regions[r]->arguments[i],
                 self->varies[op->operands[i]->id] || self->varies[op->results[i]->id]);
        changed |= predict(self, op->regions[r], uses);
        for (size_t i = 0; (!is_loop || r == 1) && i < op->result_count; i++) {
            bool varies =
                self->varies[op->regions[r]->last->operands[i]->id] || self->varies[op->operands[is_loop ? i : 0]->id];
            changed |= mark(self, op->results[i], varies) && is_loop;
        }
    }
    return changed;
}

/* Returns whether another pass may find more. */
static bool predict(schedule_t *self, const ir_region_t *region, value_list_t *uses) {
    bool changed = false;
    IR_EACH_OP (op, region) {
        if (is_control_flow(op) && schedule_is_driven(op)) {
            changed |= predict_control_flow(self, op, uses);
            continue;
        }
        bool varies = ir_op_deep_traits(op) & (IR_PER_DEVICE | IR_SIDE_EFFECT);
        uses->count = 0;
        schedule_collect_uses(op, uses);
        VEC_EACH (use, uses)
            varies |= self->varies[(*use)->id];
        if (ir_op_traits(op->kind) & IR_COLLECTIVE)
            varies = collective_varies(self, op, varies);
        for (size_t i = 0; i < op->result_count; i++)
            mark(self, op->results[i], varies);
    }
    return changed;
}

shoal_status_t schedule_prepare(schedule_t *self, ir_function_t *function, const bool *is_replicated,
                                bool is_only_function, bool out_uses_ids[2]) {
    ir_module_t *module = self->module;
    ir_region_t *body = function->body;
    size_t argument_count = body->argument_count;
    id_uses_t found = {.uses_ids = out_uses_ids};
    for (size_t i = 0; i < COUNT_OF(found.ids); i++)
        found.ids[i] = ir_function_add_argument(module, function, ir_type_tensor(module, SHOAL_U32, 0, NULL));
    self->keeps_order = !is_only_function;
    TRY(survey(self, &found, body, NULL));
    ir_resolve(body);
    materialize(self, body);

    self->varies = ARENA_ARRAY(&self->arena, bool, module->value_count);
    self->escapes = ARENA_ARRAY(&self->arena, bool, module->value_count);
    self->maker = ARENA_ARRAY(&self->arena, schedule_task_t *, module->value_count);
    for (size_t i = 0; i < body->argument_count; i++)
        mark(self, body->arguments[i], i >= argument_count || !is_replicated[i]);
    value_list_t uses = {0};
    for (int pass = 1; predict(self, body, &uses) && pass < PREDICTION_PASSES; pass++)
        continue;
    VEC_FREE(&uses);
    return NULL;
}

void schedule_free(schedule_t *self) {
    arena_clear(&self->arena);
}
