/* Ops, functions and meshes from the parts that a reader found. */
#include "common/base/bounds.h"
#include "common/stablehlo/read/read.h"
#include "common/stablehlo/read/reader.h"
#include "common/stablehlo/read/sdy.h"

ir_op_kind_t ir_reader_op_kind(ir_reader_t *self, const char *name, size_t length) {
    ir_op_kind_t kind = ir_op_find(name, length);
    if (kind != OP_KIND_COUNT)
        return kind;
    label_t word = ir_reader_quote(name, length);
    if (!strcmp(word.text, "return") || !strcmp(word.text, "func.return") || !strcmp(word.text, "sdy.return"))
        return OP_RETURN;
    if (!strcmp(word.text, "call"))
        return OP_CALL;
    if (!strcmp(word.text, "unrealized_conversion_cast"))
        return OP_CAST;
    if (!strncmp(word.text, "vhlo.", 5))
        ir_reader_fail(self, SHOAL_UNIMPLEMENTED,
                       "unknown op \"%s\"\n  export for StableHLO " IR_STABLEHLO_VERSION " or older, as bytecode",
                       word.text);
    if (!strncmp(word.text, "mhlo.", 5))
        ir_reader_fail(self, SHOAL_UNIMPLEMENTED, "unknown op \"%s\"\n  this is MHLO; export the program as StableHLO",
                       word.text);
    const char *names[OP_KIND_COUNT];
    for (kind = 0; kind < OP_KIND_COUNT; kind++)
        names[kind] = ir_op_name(kind);
    const char *nearest = text_nearest(word.text, names, OP_KIND_COUNT);
    if (nearest)
        ir_reader_fail(self, SHOAL_UNIMPLEMENTED, "unknown op \"%s\"\n  did you mean \"%s\"?", word.text, nearest);
    ir_reader_fail(self, SHOAL_UNIMPLEMENTED, "unknown op \"%s\"", word.text);
}

void ir_draft_set(ir_reader_t *self, ir_draft_t *draft, const char *name, const ir_attr_t *value) {
    if (value)
        IR_PUSH(self, &draft->attrs, (ir_field_t){name, value});
}

const ir_attr_t *ir_draft_take(ir_draft_t *draft, const char *name) {
    for (size_t i = 0; i < draft->attrs.count; i++) {
        const ir_field_t field = draft->attrs.items[i];
        if (strcmp(field.name, name) == 0) {
            VEC_REMOVE(&draft->attrs, i, 1);
            return field.value;
        }
    }
    return NULL;
}

/* Older programs write a list of integers as dense<..>. */
static bool is_list_name(const char *name) {
    static const char *const endings[] = {"dimensions", "sizes",       "indices",      "strides",
                                          "dilation",   "dilations",   "reversal",     "permutation",
                                          "fft_length", "padding_low", "padding_high", "interior_padding"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (length >= strlen(endings[i]) && strcmp(name + length - strlen(endings[i]), endings[i]) == 0)
            return !strchr(name, '.');
    return false;
}

static void settle_attrs(ir_reader_t *self, ir_draft_t *draft) {
    VEC_EACH (field, &draft->attrs) {
        if (field->value->kind == IR_ATTR_DENSE && draft->kind != OP_CUSTOM_CALL && is_list_name(field->name))
            field->value = ir_reader_dense_to_ints(self, field->value);
        if (field->value->kind == IR_ATTR_STRUCT && strcmp(field->value->name, IR_MESH_GROUPS) == 0)
            field->value = ir_reader_mesh_groups(self, field->value);
        if (ir_attr_is_elided(field->value) && !strchr(field->name, '.'))
            IR_REFUSE(self,
                      "%s: its %s was elided when the program was written\n"
                      "  write the program again without a limit on large elements or resources",
                      ir_op_name(draft->kind), label_printable(field->name).text);
    }
}

static void check_terminated(ir_reader_t *self, const ir_draft_t *draft, const char *owner) {
    VEC_EACH (region, &draft->regions)
        if (!(*region)->last || (*region)->last->kind != OP_RETURN)
            IR_REFUSE(self, "%s: a region must end with a return", owner);
}

void ir_reader_expect_ops(ir_reader_t *self, uint64_t count) {
    if (self->op_count + count > MAX_PROGRAM_OPS)
        ir_reader_fail(self, SHOAL_RESOURCE_EXHAUSTED,
                       "the program is past the limit of %d ops\n  keep loops rolled, as with jax.lax.scan",
                       MAX_PROGRAM_OPS);
}

static ir_value_t **build_op(ir_reader_t *self, ir_builder_t *builder, const ir_draft_t *draft) {
    ir_op_t *op = ir_op_new(builder, draft->kind, draft->operands.items, draft->operands.count,
                            draft->result_types.items, draft->result_types.count);
    op->attrs = ir_reader_dict(self, draft->attrs);
    VEC_EACH (inner, &draft->regions)
        ir_op_add_region(self->module, op, *inner);
    return op->results;
}

ir_value_t **ir_reader_add_op(ir_reader_t *self, ir_region_t *region, ir_draft_t *draft) {
    const char *resume = self->at;
    self->at = draft->at;
    ir_reader_expect_ops(self, 1);
    self->op_count++;
    if (region->last && region->last->kind == OP_RETURN)
        IR_REFUSE(self, "%s comes after its region's return", ir_op_name(draft->kind));
    check_terminated(self, draft, ir_op_name(draft->kind));
    settle_attrs(self, draft);
    ir_builder_t builder = {.module = self->module, .region = region, .loc = draft->loc};
    ir_value_t **results = ir_reader_expand(self, &builder, draft);
    results = results ? results : build_op(self, &builder, draft);
    self->at = resume;
    return results;
}

static const char *take_name(ir_reader_t *self, ir_draft_t *draft, const char *what) {
    const ir_attr_t *name = ir_draft_take(draft, "sym_name");
    if (!name || name->kind != IR_ATTR_STRING)
        IR_REFUSE(self, "a %s needs a name", what);
    return name->text;
}

/* arg_attrs or res_attrs. */
static ir_dict_t *take_dicts(ir_reader_t *self, ir_draft_t *draft, const char *name, size_t count) {
    const ir_attr_t *array = ir_draft_take(draft, name);
    ir_dict_t *dicts = ARENA_ARRAY(&self->module->arena, ir_dict_t, count);
    if (array && (array->kind != IR_ATTR_ARRAY || (array->count != count && array->count != 0)))
        IR_REFUSE(self, "%s must be a list of %zu dictionaries", name, count);
    for (size_t i = 0; array && i < array->count; i++) {
        if (array->items[i]->kind != IR_ATTR_DICT)
            IR_REFUSE(self, "%s must hold dictionaries", name);
        dicts[i] = array->items[i]->fields;
    }
    return dicts;
}

static void set_signature(ir_reader_t *self, ir_draft_t *draft, ir_function_t *function) {
    const ir_attr_t *type = ir_draft_take(draft, "function_type");
    label_t name = label_printable(function->name);
    if (!type || type->kind != IR_ATTR_STRUCT || strcmp(type->name, "function") != 0)
        IR_REFUSE(self, "function @%s needs a function_type", name.text);
    const ir_attr_t *inputs = ir_dict_get(type->fields, "inputs"), *results = ir_dict_get(type->fields, "results");
    bool fits = inputs->count == function->body->argument_count;
    for (size_t i = 0; fits && i < inputs->count; i++)
        fits = inputs->items[i]->type == function->body->arguments[i]->type;
    if (!fits)
        IR_REFUSE(self, "the arguments of function @%s are not those of its function_type", name.text);
    function->result_count = results->count;
    function->result_types = ARENA_ARRAY(&self->module->arena, const ir_type_t *, results->count);
    for (size_t i = 0; i < results->count; i++)
        function->result_types[i] = results->items[i]->type;
    function->argument_attrs = take_dicts(self, draft, "arg_attrs", inputs->count);
    function->result_attrs = take_dicts(self, draft, "res_attrs", results->count);
    function->argument_locs = ARENA_ARRAY(&self->module->arena, const ir_loc_t *, inputs->count);
    for (size_t i = 0; i < MIN(inputs->count, draft->argument_locs.count); i++)
        function->argument_locs[i] = draft->argument_locs.items[i];
}

void ir_reader_add_function(ir_reader_t *self, ir_draft_t *draft) {
    const char *resume = self->at;
    self->at = draft->at;
    (void)ir_reader_dict(self, draft->attrs);
    const char *name = take_name(self, draft, "function");
    if (ir_module_find(self->module, name))
        IR_REFUSE(self, "function @%s is defined twice", label_printable(name).text);
    const ir_attr_t *visibility = ir_draft_take(draft, "sym_visibility");
    bool is_private = visibility && visibility->kind == IR_ATTR_STRING && !strcmp(visibility->text, "private");
    if (draft->regions.count > 1)
        IR_REFUSE(self, "function @%s has more than one body", label_printable(name).text);
    if (draft->regions.count == 0 ||
        (!draft->regions.items[0]->first && is_private && !draft->regions.items[0]->argument_count)) {
        self->at = resume; /* a declaration: only a call to it is an error */
        return;
    }
    check_terminated(self, draft, "func.func");
    ir_function_t *function = ir_function_new(self->module, name, NULL, 0);
    function->body = draft->regions.items[0];
    function->loc = draft->loc;
    set_signature(self, draft, function);
    function->is_private = is_private;
    function->attrs = ir_reader_dict(self, draft->attrs);
    self->at = resume;
}

void ir_reader_add_mesh(ir_reader_t *self, ir_draft_t *draft) {
    const char *resume = self->at;
    self->at = draft->at;
    const char *name = take_name(self, draft, "mesh");
    const ir_attr_t *mesh = ir_draft_take(draft, "mesh");
    if (!mesh || mesh->kind != IR_ATTR_STRUCT || strcmp(mesh->name, "sdy.mesh") != 0)
        IR_REFUSE(self, "mesh @%s needs a #sdy.mesh", label_printable(name).text);
    void **slot = ir_reader_slot(self, IR_MESH_NAMES, name, strlen(name));
    if (*slot)
        IR_REFUSE(self, "mesh @%s is defined twice", label_printable(name).text);
    *slot = (void *)mesh;
    IR_PUSH(self, &self->meshes, (ir_field_t){name, mesh});
    self->at = resume;
}

void ir_reader_name_module(ir_reader_t *self, ir_draft_t *draft) {
    (void)ir_reader_dict(self, draft->attrs);
    const ir_attr_t *name = ir_draft_take(draft, "sym_name");
    if (name && name->kind == IR_ATTR_STRING)
        self->module->name = name->text;
    if (draft->attrs.count)
        self->module->attrs = ir_reader_dict(self, draft->attrs);
}
