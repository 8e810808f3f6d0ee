/* Values, regions, and ops in the generic form.
 *
 * Names are scoped by region, and an inner one may hide an outer. Each name has one slot, which points to its innermost
 * binding, so a lookup does not depend on the depth. A binding remembers the one that it hides, and the end of a region
 * puts those back. */
#include <inttypes.h>

#include "common/stablehlo/read/text/parser.h"

struct mlir_binding {
    void **slot;
    mlir_binding_t *shadowed, *older;
    const ir_region_t *region;
    ir_value_t **values;
    size_t count;
};

static void bind(mlir_t *self, mlir_word_t name, ir_value_t **values, size_t count) {
    void **slot = ir_reader_slot(&self->reader, MLIR_VALUES, name.text, name.length);
    mlir_binding_t *shadowed = *slot;
    if (shadowed && shadowed->region == self->region) {
        self->reader.at = name.text - 1;
        IR_REFUSE(&self->reader, "%%%s is defined twice", ir_reader_quote(name.text, name.length).text);
    }
    mlir_binding_t *binding = ir_reader_alloc(&self->reader, 1, sizeof *binding);
    *binding = (mlir_binding_t){slot, shadowed, self->bindings, self->region, values, count};
    *slot = self->bindings = binding;
}

/* operand = "%" name ["#" index] */
void mlir_operand(mlir_t *self, ir_draft_t *draft) {
    if (mlir_peek(self) != '%')
        mlir_expected(self, "an operand");
    mlir_word_t name = mlir_sigil_name(self, '%');
    int64_t index = mlir_accept(self, "#") ? mlir_int(self) : 0;
    const mlir_binding_t *binding = *ir_reader_slot(&self->reader, MLIR_VALUES, name.text, name.length);
    if (binding && (uint64_t)index < binding->count) {
        IR_PUSH(&self->reader, &draft->operands, binding->values[index]);
        return;
    }
    self->reader.at = name.text - 1;
    label_t label = ir_reader_quote(name.text, name.length);
    if (binding)
        IR_REFUSE(&self->reader, "%%%s has %zu values, so none is number %" PRId64, label.text, binding->count, index);
    IR_REFUSE(&self->reader, "%%%s is not defined before this use", label.text);
}

void mlir_operand_group(mlir_t *self, ir_draft_t *draft) {
    mlir_expect(self, "(");
    for (size_t i = 0; mlir_more(self, i, ")"); i++)
        mlir_operand(self, draft);
}

void mlir_match_operands(mlir_t *self, const ir_draft_t *draft, ir_type_list_t types, const char *at) {
    const char *resume = self->reader.at;
    self->reader.at = at;
    (void)mlir_peek(self);
    if (types.count != draft->operands.count)
        IR_REFUSE(&self->reader, "%zu types are given for %zu operands", types.count, draft->operands.count);
    for (size_t i = 0; i < types.count; i++)
        if (types.items[i] != draft->operands.items[i]->type)
            IR_REFUSE(&self->reader, "operand %zu is %s, but is used as %s", i,
                      ir_type_label(draft->operands.items[i]->type).text, ir_type_label(types.items[i]).text);
    self->reader.at = resume;
}

void mlir_signature(mlir_t *self, ir_draft_t *draft) {
    mlir_expect(self, ":");
    if (mlir_peek(self) != '(')
        mlir_expected(self, "the operands' types in parentheses");
    const char *at = self->reader.at;
    mlir_match_operands(self, draft, mlir_type_group(self), at);
    mlir_expect(self, "->");
    draft->result_types = mlir_type_group(self);
}

mlir_argument_t mlir_argument(mlir_t *self, ir_field_list_t *attrs) {
    mlir_argument_t argument = {.loc = mlir_new_loc(self)};
    argument.name = mlir_sigil_name(self, '%');
    mlir_expect(self, ":");
    argument.type = mlir_type(self);
    if (attrs)
        mlir_optional_dict(self, attrs);
    mlir_optional_loc(self, argument.loc);
    return argument;
}

/* generic = "(" operand,* ")" ["<" dictionary ">"] ["(" region,* ")"] [dictionary] ":" function-type */
void mlir_generic(mlir_t *self, ir_draft_t *draft, void (*region)(mlir_t *, ir_draft_t *)) {
    mlir_operand_group(self, draft);
    if (mlir_accept(self, "<")) {
        mlir_optional_dict(self, &draft->attrs);
        mlir_expect(self, ">");
    }
    if (mlir_accept(self, "("))
        for (size_t i = 0; mlir_more(self, i, ")"); i++)
            region(self, draft);
    mlir_optional_dict(self, &draft->attrs);
    mlir_signature(self, draft);
}

typedef struct {
    mlir_word_t name;
    size_t count;
} result_name_t;

typedef VEC(result_name_t) result_names_t;

/* results = ("%" name [":" count]),+ "=" */
static result_names_t result_names(mlir_t *self) {
    result_names_t names = {0};
    if (mlir_peek(self) != '%')
        return names;
    while (mlir_more(self, names.count, "=")) {
        result_name_t result = {.name = mlir_sigil_name(self, '%')};
        int64_t count = mlir_accept(self, ":") ? mlir_int(self) : 1;
        if (count < 1 || count > UINT32_MAX)
            IR_REFUSE(&self->reader, "%" PRId64 " is not a number of results", count);
        result.count = count;
        IR_PUSH(&self->reader, &names, result);
    }
    return names;
}

static void bind_results(mlir_t *self, const ir_draft_t *draft, ir_value_t **values, result_names_t names) {
    size_t named = 0;
    VEC_EACH (result, &names)
        named += result->count;
    if (named && named != draft->result_types.count) {
        self->reader.at = draft->at;
        IR_REFUSE(&self->reader, "%s has %zu results, but %zu are named", ir_op_name(draft->kind),
                  draft->result_types.count, named);
    }
    named = 0;
    VEC_EACH (result, &names) {
        bind(self, result->name, values + named, result->count);
        named += result->count;
    }
}

/* op = [results] (string generic | name own-form) [location] */
static void operation(mlir_t *self) {
    result_names_t names = result_names(self);
    ir_draft_t draft = {.loc = mlir_new_loc(self)};
    draft.at = self->reader.at;
    mlir_word_t name = mlir_word_or_string(self, names.count ? "an op" : "an op or '}'");
    const char *resume = self->reader.at;
    self->reader.at = draft.at;
    draft.kind = ir_reader_op_kind(&self->reader, name.text, name.length);
    self->reader.at = resume;
    if (*draft.at == '"')
        mlir_generic(self, &draft, mlir_labelled_region);
    else
        mlir_pretty(self, &draft);
    mlir_optional_loc(self, draft.loc);
    bind_results(self, &draft, ir_reader_add_op(&self->reader, self->region, &draft), names);
}

/* region = "{" ["^" name ["(" argument,* ")"] ":"] op* "}" */
void mlir_region(mlir_t *self, ir_draft_t *draft, mlir_arguments_t arguments) {
    mlir_expect(self, "{");
    ir_reader_enter(&self->reader);
    if (arguments.count == 0 && mlir_peek(self) == '^') {
        (void)mlir_sigil_name(self, '^');
        if (mlir_accept(self, "("))
            while (mlir_more(self, arguments.count, ")"))
                IR_PUSH(&self->reader, &arguments, mlir_argument(self, NULL));
        mlir_expect(self, ":");
    }
    ir_type_list_t types = {0};
    VEC_EACH (argument, &arguments) {
        IR_PUSH(&self->reader, &types, argument->type);
        IR_PUSH(&self->reader, &draft->argument_locs, argument->loc);
    }
    ir_region_t *outer = self->region, *region = ir_region_new(self->module, types.items, types.count);
    const mlir_binding_t *outer_bindings = self->bindings;
    self->region = region;
    for (size_t i = 0; i < arguments.count; i++)
        bind(self, arguments.items[i].name, &region->arguments[i], 1);
    while (!mlir_accept(self, "}")) {
        if (mlir_peek(self) == '^')
            IR_REFUSE(&self->reader, "a region of StableHLO has one block");
        operation(self);
    }
    for (; self->bindings != outer_bindings; self->bindings = self->bindings->older)
        *self->bindings->slot = self->bindings->shadowed;
    self->region = outer;
    IR_PUSH(&self->reader, &draft->regions, region);
    ir_reader_leave(&self->reader);
}

void mlir_labelled_region(mlir_t *self, ir_draft_t *draft) {
    mlir_region(self, draft, (mlir_arguments_t){0});
}
