#include "worker/tools/check/site.h"

#include "common/stablehlo/ir/build.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "worker/tools/check/compare.h"

static ir_op_t *build_transfer(ir_builder_t *builder, ir_op_kind_t kind, int64_t channel, ir_value_t *sent,
                               const ir_type_t *received) {
    ir_module_t *module = builder->module;
    const ir_type_t *token = ir_type_token(module), *results[] = {received, token};
    ir_value_t *operands[] = {sent, ir_build(builder, OP_AFTER_ALL, NULL, 0, token)};
    ir_op_t *op = ir_op_new(builder, kind, operands + !sent, 2 - !sent, results + !received, 2 - !received);
    ir_field_t handle = {"handle", ir_attr_int(module, channel)};
    ir_dict_set(module, &op->attrs, "channel_handle", ir_attr_struct(module, "stablehlo.channel_handle", &handle, 1));
    ir_dict_set(module, &op->attrs, "is_host_transfer", ir_attr_bool(module, true));
    return op;
}

static shoal_status_t check_operands(const ir_module_t *module, const ir_op_t *op) {
    bool is_constant = op->kind == OP_CHECK_EXPECT_EQ_CONST || op->kind == OP_CHECK_EXPECT_ALMOST_EQ_CONST;
    const ir_attr_t *value = ir_literal(op);
    bool gives_flag =
        op->result_count == 1 && op->results[0]->type->rank == 0 && op->results[0]->type->dtype == SHOAL_BOOL;
    if (op->operand_count != 2U - is_constant || op->result_count != gives_flag ||
        (is_constant && (!value || value->kind != IR_ATTR_DENSE)))
        return ir_op_error(module, op, SHOAL_INVALID_ARGUMENT, "a check takes two tensors and gives nothing or an i1");
    const ir_type_t *actual = ir_current(op->operands[0])->type;
    const ir_type_t *expected = is_constant ? value->type : ir_current(op->operands[1])->type;
    shoal_shape_t a = ir_type_shape(actual), b = ir_type_shape(expected);
    if (actual->kind != IR_TYPE_TENSOR || !shape_equal(&a, &b))
        return ir_op_error(module, op, SHOAL_FAILED_PRECONDITION, "the value is %s, expected %s",
                           ir_type_label(actual).text, ir_type_label(expected).text);
    return NULL;
}

static void replace_site(ir_module_t *module, ir_op_t *op, int64_t channel) {
    ir_builder_t builder = ir_builder_before(module, op);
    for (size_t i = 0; i < op->operand_count; i++)
        if (op->operands[i]->type->kind != IR_TYPE_TOKEN)
            build_transfer(&builder, OP_SEND, channel, op->operands[i], NULL);
    if (op->kind == OP_RUN_PARALLEL)
        build_transfer(&builder, OP_RECV, channel, NULL, ir_type_tensor(module, SHOAL_BOOL, 0, NULL));
    for (size_t i = 0; i < op->result_count; i++) {
        const ir_type_t *type = op->results[i]->type;
        if (op->kind != OP_RUN_PARALLEL) /* a check that does not hold fails the file, whatever its flag says */
            ir_replace(op->results[i], ir_build_splat_int(&builder, type, 1));
        else
            ir_replace(op->results[i], type->kind == IR_TYPE_TOKEN
                                           ? ir_build(&builder, OP_AFTER_ALL, NULL, 0, type)
                                           : build_transfer(&builder, OP_RECV, channel, NULL, type)->results[0]);
    }
    ir_op_remove(op);
}

static bool is_annotation(const ir_op_t *op) {
    if (op->kind == OP_CUSTOM_CALL)
        return strcmp(ir_call_target(op), "Sharding") == 0 && op->operand_count == 1 && op->result_count == 1 &&
               op->operands[0]->type == op->results[0]->type;
    return op->kind == OP_SDY_SHARDING_CONSTRAINT || op->kind == OP_SDY_RESHARD ||
           op->kind == OP_SDY_PROPAGATION_BARRIER || op->kind == OP_SDY_SHARDING_GROUP;
}

/* A site talks to the host, which only control flow lets it do. */
static shoal_status_t check_place(const ir_module_t *module, const ir_op_t *op) {
    for (const ir_op_t *owner = op->parent->owner; owner; owner = owner->parent->owner)
        if (owner->kind != OP_WHILE && owner->kind != OP_IF && owner->kind != OP_CASE)
            return ir_op_error(module, op, SHOAL_UNIMPLEMENTED, "cannot run inside %s, only in while, if and case",
                               ir_op_name(owner->kind));
    return NULL;
}

static shoal_status_t check_static(const ir_module_t *module, const ir_op_t *op) {
    for (size_t i = 0; i < op->result_count; i++)
        if (!ir_type_is_static(op->results[i]->type))
            return status_hint(ir_op_error(module, op, SHOAL_UNIMPLEMENTED, "the shape of %s is not static",
                                           ir_type_label(op->results[i]->type).text),
                               "the coordinator pads bounded dimensions, so run this program as a job");
    return NULL;
}

static shoal_status_t rewrite_ops(ir_module_t *module, ir_region_t *region, site_list_t *sites) {
    IR_EACH_OP (op, region) {
        check_rule_t rule;
        for (size_t r = 0; r < op->region_count; r++)
            TRY(rewrite_ops(module, op->regions[r], sites));
        TRY(check_static(module, op));
        if (is_annotation(op)) {
            if (op->result_count)
                ir_replace(op->results[0], op->operands[0]);
            ir_op_remove(op);
        } else if (op->kind == OP_SDY_CONSTANT) {
            op->kind = OP_CONSTANT;
        } else if (op->kind == OP_RUN_PARALLEL || check_rule_of(op, &rule)) {
            TRY(check_place(module, op));
            if (op->kind != OP_RUN_PARALLEL)
                TRY(check_operands(module, op));
            replace_site(module, op, SITE_FIRST_CHANNEL + sites->count);
            VEC_PUSH(sites, (check_site_t){module, op});
        }
    }
    return NULL;
}

void site_protect(ir_module_t *module, ir_region_t *region) {
    IR_EACH_OP (op, region) {
        for (size_t r = 0; r < op->region_count; r++)
            site_protect(module, op->regions[r]);
        const char *target = op->kind == OP_CUSTOM_CALL ? ir_call_target(op) : "";
        if (strncmp(target, "check.", strlen("check.")) == 0) /* a misspelt one too, so that it is refused */
            ir_dict_set(module, &op->attrs, "has_side_effect", ir_attr_bool(module, true));
    }
}

shoal_status_t site_rewrite(ir_module_t *module, ir_region_t *region, site_list_t *sites) {
    TRY(rewrite_ops(module, region, sites));
    ir_resolve(region);
    return NULL;
}
