#include "common/stablehlo/lower/rule.h"

#include "common/stablehlo/lower/passes.h"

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

shoal_status_t lower_needs_bounds(const ir_module_t *module, const ir_op_t *op) {
    for (size_t i = 0; i < op->operand_count + op->result_count; i++) {
        const ir_type_t *type = (i < op->operand_count ? op->operands[i] : op->results[i - op->operand_count])->type;
        for (int d = 0; d < type->rank; d++)
            if (type->dims[d] == IR_DYNAMIC && (!type->bounds || type->bounds[d] == IR_DYNAMIC))
                return lower_needs_static(module, op);
    }
    return NULL;
}

/* The dimension becomes static if `size` is NULL, and else bounded by its static size. */
static ir_value_t *resize(ir_builder_t *builder, ir_value_t *x, int dimension, ir_value_t *size) {
    ir_type_t type = *x->type;
    int64_t dims[SHOAL_MAX_RANK] = {0}, bounds[SHOAL_MAX_RANK] = {0};
    bool has_bound = false;
    for (int d = 0; d < type.rank; d++) {
        int64_t most = type.dims[d] == IR_DYNAMIC ? type.bounds[d] : type.dims[d];
        bool is_open = d == dimension ? size != NULL : type.dims[d] == IR_DYNAMIC;
        dims[d] = is_open ? IR_DYNAMIC : most;
        bounds[d] = is_open ? most : IR_DYNAMIC;
        has_bound |= is_open;
    }
    type.dims = dims;
    type.bounds = has_bound ? bounds : NULL;
    ir_value_t *operands[] = {x, size ? size : ir_build_scalar(builder, SHOAL_I32, (double)dims[dimension])};
    x = ir_build(builder, OP_SET_DIMENSION_SIZE, operands, 2, ir_type_intern(builder->module, &type));
    return ir_with_attr(builder, x, "dimension", ir_attr_int(builder->module, dimension));
}

ir_value_t *lower_size(ir_builder_t *builder, ir_value_t *x, int dimension) {
    x = ir_build(builder, OP_GET_DIMENSION_SIZE, &x, 1, ir_type_tensor(builder->module, SHOAL_I32, 0, NULL));
    return ir_with_attr(builder, x, "dimension", ir_attr_int(builder->module, dimension));
}

ir_value_t *lower_padded(ir_builder_t *builder, ir_value_t *x) {
    for (int d = 0; d < x->type->rank; d++)
        x = x->type->dims[d] == IR_DYNAMIC ? resize(builder, x, d, NULL) : x;
    return x;
}

static ir_value_t *trimmed_but(ir_builder_t *builder, ir_value_t *x, ir_value_t *like, int64_t spared) {
    for (int d = 0; d < x->type->rank; d++)
        if (like->type->dims[d] == IR_DYNAMIC && d != spared)
            x = resize(builder, x, d, lower_size(builder, like, d));
    return x;
}

ir_value_t *lower_trimmed(ir_builder_t *builder, ir_value_t *x, ir_value_t *like) {
    return trimmed_but(builder, x, like, -1);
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
    ir_dict_set(module, &sort->attrs, IR_SORTED_PREFIX_ATTR, ir_attr_int(module, count));
    int64_t starts[SHOAL_MAX_RANK] = {0};
    for (size_t i = 0; i < op->result_count; i++) {
        ir_value_t *sorted = lower_padded(builder, sort->results[i]);
        shoal_shape_t limits = ir_type_shape(sorted->type);
        limits.dims[axis] = count;
        ir_value_t *prefix = ir_build_slice(builder, sorted, starts, limits.dims, NULL);
        ir_replace(op->results[i], trimmed_but(builder, prefix, inputs[0], axis));
    }
}
