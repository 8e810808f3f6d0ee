/* Inlining. The call graph is measured first, so that recursion and blow-up are refused before anything is copied. */
#include "common/base/bounds.h"
#include "common/stablehlo/ir/build.h"
#include "common/stablehlo/lower/passes.h"

/* Of a region, once everything in it is inlined. */
typedef struct {
    uint64_t ops;
    int nesting;
    bool measured;
} inlined_size_t;

typedef struct {
    const ir_module_t *module;
    arena_t arena;
    map_t extents; /* by function */
} call_graph_t;

static bool is_call(const ir_op_t *op) {
    return op->kind == OP_CALL || op->kind == OP_COMPOSITE;
}

static const char *callee_name(const ir_op_t *op) {
    return ir_dict_text(op->attrs, op->kind == OP_CALL ? "callee" : "decomposition", "");
}

static bool suits(const ir_op_t *call, const ir_region_t *body) {
    return body->last && body->last->kind == OP_RETURN && body->argument_count == call->operand_count &&
           body->last->operand_count == call->result_count;
}

static shoal_status_t measure_region(call_graph_t *survey, const ir_region_t *region, int depth,
                                     inlined_size_t *out_extent);

static shoal_status_t measure_call(call_graph_t *survey, const ir_op_t *op, int depth, inlined_size_t *out_extent) {
    label_t name = label_printable(callee_name(op));
    const ir_function_t *callee = ir_module_find(survey->module, callee_name(op));
    if (!callee)
        return ir_op_error(survey->module, op, SHOAL_INVALID_ARGUMENT, "there is no function @%s", name.text);
    if (!suits(op, callee->body))
        return ir_op_error(survey->module, op, SHOAL_INVALID_ARGUMENT, "the call does not match @%s", name.text);
    inlined_size_t *extent = map_get(&survey->extents, (uintptr_t)callee);
    if (extent && !extent->measured)
        return status_hint(ir_op_error(survey->module, op, SHOAL_INVALID_ARGUMENT, "@%s calls itself", name.text),
                           "write the recursion as a stablehlo.while");
    if (depth > MAX_CALL_DEPTH)
        return ir_op_error(survey->module, op, SHOAL_RESOURCE_EXHAUSTED, "calls nest deeper than %d", MAX_CALL_DEPTH);
    if (!extent) {
        extent = ARENA_NEW(&survey->arena, inlined_size_t);
        map_put(&survey->extents, (uintptr_t)callee, extent);
        TRY(measure_region(survey, callee->body, depth + 1, extent));
    }
    *out_extent = *extent;
    return NULL;
}

static shoal_status_t measure_region(call_graph_t *survey, const ir_region_t *region, int depth,
                                     inlined_size_t *out_extent) {
    IR_EACH_OP (op, region) {
        inlined_size_t own = {0};
        if (is_call(op))
            TRY(measure_call(survey, op, depth, &own));
        if (op->kind == OP_SDY_NAMED_COMPUTATION && (op->region_count != 1 || !suits(op, op->regions[0])))
            return ir_op_error(survey->module, op, SHOAL_INVALID_ARGUMENT, "the body does not match the op");
        for (size_t r = 0; r < op->region_count; r++) {
            inlined_size_t inner = {0};
            TRY(measure_region(survey, op->regions[r], depth + 1, &inner));
            own.ops += inner.ops;
            own.nesting = MAX(own.nesting, inner.nesting + 1);
        }
        out_extent->ops += own.ops + 1;
        out_extent->nesting = MAX(out_extent->nesting, own.nesting);
        if (out_extent->ops > MAX_PROGRAM_OPS || own.nesting > MAX_NESTING)
            return ir_op_error(survey->module, op, SHOAL_RESOURCE_EXHAUSTED,
                               "with its calls inlined, the program has more than %d ops or %d nested regions",
                               MAX_PROGRAM_OPS, MAX_NESTING);
    }
    out_extent->measured = true;
    return NULL;
}

static ir_value_t *constrain_sdy(ir_builder_t *builder, ir_value_t *value, const ir_attr_t *sharding) {
    if (!sharding)
        return value;
    return ir_with_attr(builder, ir_build(builder, OP_SDY_SHARDING_CONSTRAINT, &value, 1, value->type), "sharding",
                        sharding);
}

/* `value`, under the sharding that `attrs` has, if any. */
static ir_value_t *constrain(ir_builder_t *builder, ir_value_t *value, ir_dict_t attrs) {
    const ir_attr_t *text = ir_dict_get(attrs, "mhlo.sharding");
    if (value->type->kind != IR_TYPE_TENSOR)
        return value;
    if (!text)
        return constrain_sdy(builder, value, ir_dict_get(attrs, "sdy.sharding"));
    value = ir_build(builder, OP_CUSTOM_CALL, &value, 1, value->type);
    ir_with_attr(builder, value, "call_target_name", ir_attr_string(builder->module, "Sharding"));
    return ir_with_attr(builder, value, "mhlo.sharding", text);
}

/* `value`, under item `index` of the op's "sdy.sharding_per_value" called `name`, if any. */
static ir_value_t *constrain_item(ir_builder_t *builder, ir_value_t *value, const ir_op_t *op, const char *name,
                                  size_t index) {
    const ir_attr_t *list = ir_dict_get(ir_dict_fields(op->attrs, name), "shardings");
    bool listed = list && list->kind == IR_ATTR_ARRAY && index < list->count && value->type->kind == IR_TYPE_TENSOR;
    return constrain_sdy(builder, value, listed ? list->items[index] : NULL);
}

static bool marked_for_host(const ir_op_t *op) {
    ir_dict_t frontend = ir_dict_fields(op->attrs, "mhlo.frontend_attributes");
    return ir_dict_int(op->attrs, IR_HOST_ATTR, 0) ||
           strcmp(ir_dict_text(frontend, "_xla_compute_type", ""), "host") == 0;
}

static void mark_for_host(ir_module_t *module, ir_op_t *op) {
    if (op->kind == OP_RETURN || ir_dict_int(op->attrs, IR_HOST_ATTR, 0))
        return;
    ir_dict_set(module, &op->attrs, IR_HOST_ATTR, ir_attr_bool(module, true));
}

/* Puts a copy of the body of `call` before it. `callee` is NULL for a named computation. */
static void expand(ir_module_t *module, ir_op_t *call, const ir_function_t *callee) {
    const ir_region_t *body = callee ? callee->body : call->regions[0];
    ir_builder_t builder = ir_builder_before(module, call);
    bool host = marked_for_host(call);
    map_t values = {0};
    for (size_t i = 0; i < body->argument_count; i++) {
        ir_value_t *value = constrain_item(&builder, ir_current(call->operands[i]), call, "in_shardings", i);
        if (callee && callee->argument_attrs)
            value = constrain(&builder, value, callee->argument_attrs[i]);
        map_put(&values, body->arguments[i]->id, value);
    }
    IR_EACH_OP (op, body) {
        ir_op_t *copy = ir_op_clone(&builder, op, &values, false);
        if (host)
            mark_for_host(module, copy);
    }
    ir_op_t *returned = call->previous;
    for (size_t i = 0; i < call->result_count; i++) {
        ir_value_t *value = returned->operands[i];
        if (callee && callee->result_attrs && i < callee->result_count)
            value = constrain(&builder, value, callee->result_attrs[i]);
        if (call->result_count == 1 && ir_dict_get(call->attrs, "mhlo.sharding"))
            value = constrain(&builder, value, call->attrs);
        ir_replace(call->results[i],
                   constrain_item(&builder, value, call, callee ? "sdy.sharding" : "out_shardings", i));
    }
    ir_op_remove(returned);
    map_free(&values);
}

/* Replaces the results of a cast that only renames its operands, and says whether it is one. */
static bool forward_cast(const ir_op_t *op) {
    if (op->operand_count != op->result_count)
        return false;
    for (size_t i = 0; i < op->result_count; i++) {
        const ir_value_t *value = ir_current(op->operands[i]);
        if (value->type->kind != op->results[i]->type->kind || value->type->dtype != op->results[i]->type->dtype ||
            value->type->rank != op->results[i]->type->rank)
            return false;
        for (int d = 0; d < value->type->rank; d++) {
            int64_t from = value->type->dims[d], to = op->results[i]->type->dims[d];
            if (from != to && from != IR_DYNAMIC && to != IR_DYNAMIC)
                return false;
        }
    }
    for (size_t i = 0; i < op->result_count; i++)
        ir_replace(op->results[i], op->operands[i]);
    return true;
}

static shoal_status_t inline_region(ir_module_t *module, ir_region_t *region, bool host) {
    for (ir_op_t *op = region->first; op;) {
        ir_op_t *previous = op->previous;
        if (host || marked_for_host(op))
            mark_for_host(module, op);
        if (is_call(op) || op->kind == OP_SDY_NAMED_COMPUTATION) {
            expand(module, op, is_call(op) ? ir_module_find(module, callee_name(op)) : NULL);
        } else if (op->kind != OP_CAST) {
            bool control = op->kind == OP_WHILE || op->kind == OP_CASE || op->kind == OP_IF;
            for (size_t r = 0; r < op->region_count; r++)
                TRY(inline_region(module, op->regions[r], control && marked_for_host(op)));
            op = op->next;
            continue;
        } else if (!forward_cast(op)) {
            return ir_op_error(module, op, SHOAL_INVALID_ARGUMENT, "a cast cannot change a value's type");
        }
        ir_op_remove(op);
        op = previous ? previous->next : region->first; /* the copy may hold calls too */
    }
    return NULL;
}

shoal_status_t ir_inline(ir_module_t *module, const char *entry) {
    ir_function_t *function = ir_module_find(module, entry);
    if (!function)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the program has no function @%s", label_printable(entry).text);
    call_graph_t survey = {.module = module};
    inlined_size_t extent = {0};
    map_put(&survey.extents, (uintptr_t)function, &extent);
    shoal_status_t status = measure_region(&survey, function->body, 0, &extent);
    map_free(&survey.extents);
    arena_clear(&survey.arena);
    TRY(status);

    TRY(inline_region(module, function->body, false));
    ir_resolve(function->body);
    for (size_t i = module->functions.count; i-- > 0;)
        if (module->functions.items[i] != function)
            ir_function_remove(module, module->functions.items[i]);
    ir_function_rename(module, function, "main");
    function->is_private = false;
    return NULL;
}
