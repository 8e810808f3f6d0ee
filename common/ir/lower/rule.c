#include "common/ir/lower/rule.h"

#include "common/ir/passes.h"

static void copy_attr(ir_module_t *module, const ir_op_t *from, ir_op_t *to, const char *name) {
    const ir_attr_t *attr = ir_dict_get(from->attrs, name);
    if (attr)
        ir_dict_set(module, &to->attrs, name, attr);
}

/* The ops built for `op` lie between `before` and it. */
static void pass_on_placement(ir_module_t *module, const ir_op_t *before, const ir_op_t *op) {
    for (ir_op_t *built = op->previous; built != before; built = built->previous) {
        copy_attr(module, op, built, IR_HOST_ATTR);
        if (op->result_count == 1 && built->result_count == 1 && built->results[0] == op->results[0]->replacement) {
            copy_attr(module, op, built, "mhlo.sharding");
            copy_attr(module, op, built, "sdy.sharding");
        }
    }
}

static shoal_status_t apply_to_region(ir_module_t *module, ir_region_t *region, lower_rule_t *rule) {
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->region_count; i++)
            TRY(apply_to_region(module, op->regions[i], rule));
        ir_builder_t builder = ir_builder_before(module, op);
        const ir_op_t *before = op->previous;
        TRY(rule(&builder, op));
        pass_on_placement(module, before, op);
        if (op->result_count > 0 && op->results[0]->replacement)
            ir_op_remove(op);
    }
    return NULL;
}

shoal_status_t lower_apply(ir_module_t *module, lower_rule_t *rule) {
    VEC_EACH (function, &module->functions) {
        TRY(apply_to_region(module, (*function)->body, rule));
        ir_resolve((*function)->body);
    }
    return NULL;
}

shoal_status_t lower_needs_static(const ir_module_t *module, const ir_op_t *op) {
    for (size_t i = 0; i < op->operand_count + op->result_count; i++) {
        const ir_type_t *type = (i < op->operand_count ? op->operands[i] : op->results[i - op->operand_count])->type;
        if (!ir_type_is_static(type))
            return ir_op_error(module, op, SHOAL_UNIMPLEMENTED, "needs sizes that are known at compile time, not %s",
                               ir_type_label(type).text);
    }
    return NULL;
}

ir_value_t *lower_along(ir_builder_t *builder, ir_value_t *x, int64_t axis, const ir_type_t *like) {
    return ir_build_broadcast(builder, x, like->rank, like->dims, &axis);
}

void lower_sorted_prefix(ir_builder_t *builder, ir_op_t *op, ir_value_t *const *inputs, ir_region_t *comparator,
                         int64_t axis, int64_t count) {
    ir_module_t *module = builder->module;
    const ir_type_t **types = ARENA_ARRAY(&module->arena, const ir_type_t *, op->result_count);
    for (size_t i = 0; i < op->result_count; i++)
        types[i] = inputs[i]->type;
    ir_op_t *sort = ir_op_new(builder, OP_SORT, inputs, op->result_count, types, op->result_count);
    ir_op_add_region(module, sort, comparator);
    ir_dict_set(module, &sort->attrs, "dimension", ir_attr_int(module, axis));
    ir_dict_set(module, &sort->attrs, "is_stable", ir_attr_bool(module, true));
    int64_t starts[SHOAL_MAX_RANK] = {0};
    shoal_shape_t limits = ir_type_shape(inputs[0]->type);
    limits.dims[axis] = count;
    for (size_t i = 0; i < op->result_count; i++)
        ir_replace(op->results[i], ir_build_slice(builder, sort->results[i], starts, limits.dims, NULL));
}
