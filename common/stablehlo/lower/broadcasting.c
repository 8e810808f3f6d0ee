/* chlo.broadcast_X becomes broadcasts and X. */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/lower.h"
#include "common/stablehlo/lower/rule.h"
#include "common/stablehlo/verify/verify.h"

#define PREFIX "chlo.broadcast_"

static ir_op_kind_t plain_kind(ir_module_t *module, ir_op_kind_t kind) {
    const char *suffix = ir_op_name(kind) + strlen(PREFIX), *name = arena_printf(&module->arena, "chlo.%s", suffix);
    if (ir_op_find(name, strlen(name)) == OP_KIND_COUNT)
        name = arena_printf(&module->arena, "stablehlo.%s", suffix);
    return ir_op_find(name, strlen(name));
}

/* Without broadcast_dimensions, the last dimensions are aligned, as in NumPy. */
static ir_value_t *spread(ir_builder_t *b, const ir_op_t *op, ir_value_t *x) {
    const ir_type_t *result = op->results[0]->type;
    ir_ints_t given = ir_broadcast_dimensions(op);
    int64_t dimensions[SHOAL_MAX_RANK] = {0};
    for (int d = 0; d < x->type->rank; d++)
        dimensions[d] = given.count && x->type->rank < result->rank ? given.items[d] : result->rank - x->type->rank + d;
    return ir_build_broadcast(b, x, result->rank, result->dims, dimensions);
}

static void copy_enum(ir_module_t *module, const ir_op_t *from, ir_op_t *to, const char *name, const char *kind) {
    const char *text = ir_dict_text(from->attrs, name, NULL);
    if (text)
        ir_dict_set(module, &to->attrs, name, ir_attr_enum(module, kind, text));
}

static shoal_status_t rule(ir_builder_t *b, ir_op_t *op) {
    if (op->kind < OP_CHLO_BROADCAST_ADD || op->kind > OP_CHLO_BROADCAST_ZETA)
        return NULL;
    TRY(lower_needs_static(b->module, op));
    ir_value_t *operands[3];
    for (size_t i = 0; i < op->operand_count; i++)
        operands[i] = spread(b, op, op->operands[i]);
    ir_value_t *result =
        ir_build(b, plain_kind(b->module, op->kind), operands, op->operand_count, op->results[0]->type);
    copy_enum(b->module, op, result->op, "comparison_direction", "stablehlo.comparison_direction");
    copy_enum(b->module, op, result->op, "compare_type", "stablehlo.comparison_type");
    ir_replace(op->results[0], result);
    return ir_verify_and_narrow(b->module, result->op);
}

shoal_status_t ir_lower_broadcasting(ir_module_t *module) {
    return lower_apply(module, rule);
}
