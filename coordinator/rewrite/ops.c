#include "coordinator/rewrite/ops.h"

#include "common/stablehlo/ir/op_attrs.h"

bool rewrite_is_control(const ir_op_t *op) {
    return op->kind == OP_WHILE || op->kind == OP_CASE || op->kind == OP_IF;
}

ir_region_t *rewrite_region_of(const ir_value_t *value) {
    return value->op ? value->op->parent : value->region;
}

static bool is_inside(const ir_value_t *value, const ir_op_t *op) {
    const ir_op_t *owner = rewrite_region_of(value)->owner;
    while (owner && owner != op)
        owner = owner->parent->owner;
    return owner != NULL;
}

static void push_captured(const ir_op_t *outer, const ir_op_t *op, values_t *inputs) {
    for (size_t i = 0; i < op->operand_count; i++) {
        ir_value_t *operand = ir_current(op->operands[i]);
        if (op == outer || !is_inside(operand, outer))
            VEC_PUSH(inputs, operand);
    }
    for (size_t r = 0; r < op->region_count; r++)
        IR_EACH_OP (inner, op->regions[r])
            push_captured(outer, inner, inputs);
}

void rewrite_inputs(const ir_op_t *op, values_t *out_inputs) {
    out_inputs->count = 0;
    push_captured(op, op, out_inputs);
}

ir_op_kind_t rewrite_combiner(const ir_region_t *region) {
    const ir_op_t *op = region->first;
    if (region->argument_count != 2 || op->next != region->last || op->operand_count != 2 || op->result_count != 1 ||
        region->last->operands[0] != op->results[0])
        return OP_KIND_COUNT;
    bool direct = op->operands[0] == region->arguments[0] && op->operands[1] == region->arguments[1];
    return direct ? op->kind : OP_KIND_COUNT;
}

const ir_attr_t *rewrite_splat_of(const ir_value_t *value) {
    while (value->op && value->op->kind == OP_BROADCAST_IN_DIM)
        value = ir_current(value->op->operands[0]);
    const ir_attr_t *dense = value->op && value->op->kind == OP_CONSTANT ? ir_literal(value->op) : NULL;
    return dense && dense->count == 1 ? dense : NULL;
}

ir_value_t *rewrite_build_splat(ir_builder_t *builder, const ir_type_t *type, const ir_attr_t *splat) {
    return ir_with_attr(builder, ir_build(builder, OP_CONSTANT, NULL, 0, type), "value",
                        ir_attr_dense(builder->module, type, splat->data, true));
}

ir_op_t *rewrite_build_alike(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *const *operands, size_t count) {
    const ir_type_t **types = ARENA_ARRAY(&builder->module->arena, const ir_type_t *, count);
    for (size_t i = 0; i < count; i++)
        types[i] = operands[i]->type;
    return ir_op_new(builder, kind, operands, count, types, count);
}

void rewrite_build_assertion(ir_builder_t *builder, ir_value_t *const *operands, size_t count, const char *message) {
    ir_module_t *module = builder->module;
    ir_op_t *check = ir_op_new(builder, OP_CUSTOM_CALL, operands, count, NULL, 0);
    ir_dict_set(module, &check->attrs, "call_target_name", ir_attr_string(module, "shape_assertion"));
    ir_dict_set(module, &check->attrs, "has_side_effect", ir_attr_bool(module, true));
    ir_dict_set(module, &check->attrs, "error_message", ir_attr_string(module, message));
}

ir_builder_t rewrite_builder_at_start(ir_module_t *module, ir_region_t *region) {
    return (ir_builder_t){.module = module, .region = region, .before = region->first};
}

ir_value_t *rewrite_renew_argument(ir_module_t *module, ir_value_t *argument, const ir_type_t *type) {
    ir_value_t *renewed = ir_region_new(module, &type, 1)->arguments[0];
    renewed->region = argument->region;
    renewed->index = argument->index;
    return argument->region->arguments[argument->index] = renewed;
}

int64_t rewrite_channel(const ir_op_t *op) {
    return MAX(0, ir_channel(op));
}

static int64_t last_channel(const ir_region_t *region, int64_t last) {
    IR_EACH_OP (op, region) {
        int64_t channel = ir_op_traits(op->kind) & (IR_COLLECTIVE | IR_SIDE_EFFECT) ? rewrite_channel(op) : 0;
        if (channel > last && channel < INT64_MAX / 2)
            last = channel;
        for (size_t r = 0; r < op->region_count; r++)
            last = last_channel(op->regions[r], last);
    }
    return last;
}

int64_t rewrite_free_channel(const ir_module_t *module) {
    int64_t last = 0;
    VEC_EACH (function, &module->functions)
        last = last_channel((*function)->body, last);
    return last + 1;
}

void rewrite_set_channel(ir_module_t *module, ir_op_t *op, int64_t channel) {
    enum { DEVICE_TO_DEVICE = 1 };
    ir_field_t fields[] = {{"handle", ir_attr_int(module, channel)}, {"type", ir_attr_int(module, DEVICE_TO_DEVICE)}};
    ir_dict_set(module, &op->attrs, "channel_handle",
                ir_attr_struct(module, "stablehlo.channel_handle", fields, COUNT_OF(fields)));
}

bool rewrite_spans_replicas(const ir_op_t *op, size_t replicas, bool in_order) {
    const ir_attr_t *groups = ir_dict_get(op->attrs, "replica_groups");
    if (!groups || groups->kind != IR_ATTR_DENSE || rewrite_channel(op))
        return false;
    if (ir_type_elements(groups->type) == 0)
        return true;
    if (groups->type->rank != 2 || groups->type->dims[0] != 1 || groups->type->dims[1] != (int64_t)replicas)
        return false;
    for (size_t i = 0; i < replicas; i++)
        if (in_order ? ir_dense_int(groups, i) != (int64_t)i : ir_dense_int(groups, i) < 0)
            return false;
    return true;
}

static ir_value_t *with_group(ir_builder_t *builder, ir_value_t *value, const int64_t *members, size_t count) {
    const ir_type_t *type = ir_type_tensor(builder->module, SHOAL_I64, 2, (int64_t[]){count > 0, (int64_t)count});
    return ir_with_attr(builder, value, "replica_groups", ir_attr_dense(builder->module, type, members, false));
}

ir_value_t *rewrite_across_replicas(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *x, const ir_type_t *type) {
    return with_group(builder, ir_build(builder, kind, &x, 1, type), (int64_t[]){0}, 0);
}

ir_value_t *rewrite_broadcast_from(ir_builder_t *builder, ir_value_t *x, size_t root, size_t count) {
    if (root == 0)
        return rewrite_across_replicas(builder, OP_COLLECTIVE_BROADCAST, x, x->type);
    int64_t *members = ARENA_ARRAY(&builder->module->arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        members[i] = (int64_t)((root + i) % count);
    return with_group(builder, ir_build(builder, OP_COLLECTIVE_BROADCAST, &x, 1, x->type), members, count);
}
