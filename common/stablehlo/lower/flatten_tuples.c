/* Tuples out: each stands for the list of its leaves, and every op and region takes those in its place. */
#include "common/stablehlo/lower/passes.h"

typedef VEC(ir_value_t *) leaf_values_t;
typedef VEC(const ir_type_t *) leaf_types_t;

typedef struct {
    ir_module_t *module;
    map_t leaves; /* a tuple's id to the array of its leaves */
} flattener_t;

static size_t leaf_count(const ir_type_t *type) {
    size_t count = type->kind != IR_TYPE_TUPLE;
    for (size_t i = 0; i < type->member_count; i++)
        count += leaf_count(type->members[i]);
    return count;
}

static void push_leaf_types(leaf_types_t *types, const ir_type_t *type) {
    if (type->kind != IR_TYPE_TUPLE)
        VEC_PUSH(types, type);
    for (size_t i = 0; i < type->member_count; i++)
        push_leaf_types(types, type->members[i]);
}

static bool has_tuple(ir_value_t *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i]->type->kind == IR_TYPE_TUPLE)
            return true;
    return false;
}

/* Makes `values` stand for `leaves`, in order. */
static void bind(flattener_t *self, ir_value_t *const *values, size_t count, ir_value_t **leaves) {
    for (size_t i = 0; i < count; leaves += leaf_count(values[i++]->type)) {
        if (values[i]->type->kind == IR_TYPE_TUPLE)
            map_put(&self->leaves, values[i]->id, leaves);
        else
            ir_replace(values[i], leaves[0]);
    }
}

static void flatten_operands(flattener_t *self, ir_op_t *op) {
    leaf_values_t flat = {0};
    for (size_t i = 0; i < op->operand_count; i++) {
        ir_value_t *operand = op->operands[i];
        ir_value_t **leaves = operand->type->kind == IR_TYPE_TUPLE ? map_get(&self->leaves, operand->id) : &operand;
        for (size_t leaf = 0, count = leaf_count(operand->type); leaf < count; leaf++)
            VEC_PUSH(&flat, leaves[leaf]);
    }
    op->operands = arena_copy(&self->module->arena, flat.items, flat.count * sizeof *flat.items);
    op->operand_count = flat.count;
    VEC_FREE(&flat);
}

/* Values with the leaf types of `values`, which they now stand for. Their caller gives them an owner. */
static ir_region_t *new_leaves(flattener_t *self, ir_value_t *const *values, size_t count) {
    leaf_types_t types = {0};
    for (size_t i = 0; i < count; i++)
        push_leaf_types(&types, values[i]->type);
    ir_region_t *holder = ir_region_new(self->module, types.items, types.count);
    VEC_FREE(&types);
    if (!holder->arguments)
        holder->arguments = ARENA_ARRAY(&self->module->arena, ir_value_t *, 1);
    bind(self, values, count, holder->arguments);
    return holder;
}

static void flatten_op(flattener_t *self, ir_op_t *op) {
    size_t first = 0;
    if (op->kind == OP_GET_TUPLE_ELEMENT)
        for (int64_t i = ir_dict_int(op->attrs, "index", 0); i-- > 0;)
            first += leaf_count(op->operands[0]->type->members[i]);
    if (op->kind == OP_TUPLE || has_tuple(op->operands, op->operand_count))
        flatten_operands(self, op);
    if (op->kind == OP_TUPLE || op->kind == OP_GET_TUPLE_ELEMENT) {
        bind(self, op->results, 1, op->operands + first);
        ir_op_remove(op);
    } else if (has_tuple(op->results, op->result_count)) {
        const ir_region_t *holder = new_leaves(self, op->results, op->result_count);
        op->results = holder->arguments;
        op->result_count = holder->argument_count;
        for (size_t i = 0; i < op->result_count; i++) {
            op->results[i]->op = op;
            op->results[i]->region = NULL;
        }
    }
}

static void flatten_region(flattener_t *self, ir_region_t *region) {
    if (has_tuple(region->arguments, region->argument_count)) {
        const ir_region_t *holder = new_leaves(self, region->arguments, region->argument_count);
        region->arguments = holder->arguments;
        region->argument_count = holder->argument_count;
        for (size_t i = 0; i < region->argument_count; i++)
            region->arguments[i]->region = region;
    }
    IR_EACH_OP (op, region) {
        for (size_t r = 0; r < op->region_count; r++)
            flatten_region(self, op->regions[r]);
        flatten_op(self, op);
    }
}

/* Gives each leaf its part of a tuple's sharding, which reads "{{replicated}, {maximal device=1}}". */
static void split_sharding(ir_module_t *module, ir_dict_t whole, ir_dict_t *out_leaves, size_t count) {
    const char *text = ir_dict_text(whole, "mhlo.sharding", ""), *start = NULL;
    size_t leaf = 0;
    for (int depth = 0; *text && leaf < count; text++) {
        if (*text == '{' && ++depth == 2)
            start = text;
        if (*text == '}' && depth-- == 2 && start)
            ir_dict_set(module, &out_leaves[leaf++], "mhlo.sharding",
                        ir_attr_text(module, IR_ATTR_STRING, start, text + 1 - start));
    }
}

static ir_dict_t *flatten_attrs(ir_module_t *module, ir_value_t *const *values, size_t count, const ir_dict_t *attrs) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += leaf_count(values[i]->type);
    ir_dict_t *flat = ARENA_ARRAY(&module->arena, ir_dict_t, total), *next = flat;
    for (size_t i = 0; attrs && i < count; next += leaf_count(values[i++]->type)) {
        if (values[i]->type->kind == IR_TYPE_TUPLE)
            split_sharding(module, attrs[i], next, leaf_count(values[i]->type));
        else
            *next = attrs[i];
    }
    return flat;
}

void ir_flatten_tuples(ir_module_t *module, ir_function_t *function) {
    ir_region_t *body = function->body;
    bool arguments_change = has_tuple(body->arguments, body->argument_count);
    bool results_change = has_tuple(body->last->operands, body->last->operand_count);
    if (arguments_change)
        function->argument_attrs =
            flatten_attrs(module, body->arguments, body->argument_count, function->argument_attrs);
    if (results_change)
        function->result_attrs =
            flatten_attrs(module, body->last->operands, body->last->operand_count, function->result_attrs);
    flattener_t flattener = {.module = module};
    flatten_region(&flattener, body);
    if (flattener.leaves.count)
        ir_resolve(body);
    map_free(&flattener.leaves);
    if (arguments_change)
        function->argument_locs = ARENA_ARRAY(&module->arena, const ir_loc_t *, body->argument_count);
    if (results_change) {
        function->result_count = body->last->operand_count;
        ir_function_sync_results(module, function);
    }
}
