/* Copies of ops, regions and whole modules. */
#include <assert.h>

#include "common/stablehlo/ir/ir.h"

static const char *import_string(ir_module_t *module, const char *text) {
    return text ? ir_string(module, text, strlen(text)) : NULL;
}

const ir_loc_t *ir_loc_import(ir_module_t *module, const ir_loc_t *loc) {
    if (!loc)
        return NULL;
    ir_loc_t *copy = arena_copy(&module->arena, loc, sizeof *loc);
    copy->text.file = import_string(module, loc->text.file);
    copy->source.file = import_string(module, loc->source.file);
    copy->name = import_string(module, loc->name);
    return copy;
}

static ir_value_t *mapped(ir_value_t *value, const map_t *values, bool foreign) {
    ir_value_t *copy = map_get(values, value->id);
    while (!copy && value->replacement) {
        value = value->replacement;
        copy = map_get(values, value->id);
    }
    assert(copy || !foreign);
    return copy ? copy : value;
}

ir_op_t *ir_op_clone(ir_builder_t *builder, const ir_op_t *op, map_t *values, bool foreign) {
    ir_module_t *module = builder->module;
    const ir_type_t **types = NEW_ARRAY(const ir_type_t *, op->result_count);
    for (size_t i = 0; i < op->result_count; i++)
        types[i] = foreign ? ir_type_intern(module, op->results[i]->type) : op->results[i]->type;
    ir_op_t *copy = ir_op_new(builder, op->kind, op->operands, op->operand_count, types, op->result_count);
    free(types);
    copy->attrs = foreign ? ir_dict_import(module, op->attrs) : op->attrs;
    if (op->loc)
        copy->loc = foreign ? ir_loc_import(module, op->loc) : op->loc;
    for (size_t i = 0; i < op->operand_count; i++)
        copy->operands[i] = mapped(op->operands[i], values, foreign);
    for (size_t r = 0; r < op->region_count; r++)
        ir_op_add_region(module, copy, ir_region_clone(module, op->regions[r], values, foreign));
    for (size_t i = 0; i < op->result_count; i++)
        map_put(values, op->results[i]->id, copy->results[i]);
    return copy;
}

ir_region_t *ir_region_clone(ir_module_t *module, const ir_region_t *region, map_t *values, bool foreign) {
    ir_builder_t builder = {.module = module, .region = ir_region_new(module, NULL, 0)};
    for (size_t i = 0; i < region->argument_count; i++) {
        const ir_value_t *argument = region->arguments[i];
        const ir_type_t *type = foreign ? ir_type_intern(module, argument->type) : argument->type;
        map_put(values, argument->id, ir_region_add_argument(module, builder.region, type));
    }
    IR_EACH_OP (op, region)
        ir_op_clone(&builder, op, values, foreign);
    return builder.region;
}

static ir_dict_t *import_dicts(ir_module_t *module, const ir_dict_t *dicts, size_t count) {
    ir_dict_t *copies = ARENA_ARRAY(&module->arena, ir_dict_t, count);
    for (size_t i = 0; dicts && i < count; i++)
        copies[i] = ir_dict_import(module, dicts[i]);
    return copies;
}

static void import_function(ir_module_t *module, const ir_function_t *function) {
    size_t argument_count = function->body->argument_count;
    ir_function_t *copy = ir_function_new(module, function->name, NULL, 0);
    map_t values = {0};
    copy->body = ir_region_clone(module, function->body, &values, true);
    map_free(&values);
    copy->is_private = function->is_private;
    copy->loc = ir_loc_import(module, function->loc);
    copy->attrs = ir_dict_import(module, function->attrs);
    copy->argument_attrs = import_dicts(module, function->argument_attrs, argument_count);
    copy->argument_locs = ARENA_ARRAY(&module->arena, const ir_loc_t *, argument_count);
    for (size_t i = 0; function->argument_locs && i < argument_count; i++)
        copy->argument_locs[i] = ir_loc_import(module, function->argument_locs[i]);
    copy->result_count = function->result_count;
    copy->result_attrs = import_dicts(module, function->result_attrs, function->result_count);
    copy->result_types = ARENA_ARRAY(&module->arena, const ir_type_t *, function->result_count);
    for (size_t i = 0; i < function->result_count; i++)
        copy->result_types[i] = ir_type_intern(module, function->result_types[i]);
}

ir_module_t *ir_module_clone(const ir_module_t *self) {
    ir_module_t *module = ir_module_new();
    module->name = import_string(module, self->name);
    module->attrs = ir_dict_import(module, self->attrs);
    module->meshes = ir_dict_import(module, self->meshes);
    module->text = self->text ? arena_strndup(&module->arena, self->text, self->text_size) : NULL;
    module->text_size = self->text_size;
    module->lines_before = self->lines_before;
    VEC_EACH (function, &self->functions)
        import_function(module, *function);
    return module;
}
