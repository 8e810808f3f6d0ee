/* The parser of MLIR text starts here, at ir_read_text, with a whole file: its aliases, the module, its functions and
 * its meshes.
 *
 * It is recursive descent, and most functions stand under the rule of the grammar that they read. There is no
 * tokenizer, because what a token is depends on where it stands: `2x3xf32` is two sizes and a type inside `tensor<..>`.
 * Each function takes the characters that it wants at `reader.at`, with the helpers of scan.c.
 *
 * MLIR has two spellings of every op. The generic form has one grammar for all (op.c), and each op's own form is a
 * shorthand with a grammar of its own (pretty.c, clause.c):
 *
 *   %1 = "stablehlo.transpose"(%0) {permutation = array<i64: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
 *   %1 = stablehlo.transpose %0, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
 *
 * Both fill in the same ir_draft_t, under the generic form's names, as the reader of bytecode does. So nothing after
 * the readers knows how a program was written. A region has one block, so a value is defined before it is used and one
 * pass is enough; only locations and resources may be defined further down.
 *
 * The parser checks form, and that operands have the types that they are said to have. Whether an op makes sense is for
 * the verifier. An error does not return: IR_REFUSE jumps to ir_reader_run, which frees everything. */
#include "common/base/bounds.h"
#include "common/base/encoding.h"
#include "common/stablehlo/read/read.h"
#include "common/stablehlo/read/text/parser.h"

static void set_name(mlir_t *self, ir_draft_t *draft) {
    ir_draft_set(&self->reader, draft, "sym_name", ir_attr_string(self->module, mlir_symbol(self)->text));
}

static void push_dict(mlir_t *self, ir_attr_list_t *dicts, ir_field_list_t fields) {
    IR_PUSH(&self->reader, dicts, ir_reader_dict_attr(&self->reader, ir_reader_dict(&self->reader, fields)));
}

/* results = type | "(" (type [dictionary]),* ")" */
static ir_type_list_t function_results(mlir_t *self, ir_draft_t *draft) {
    if (!mlir_accept(self, "("))
        return mlir_type_group(self);
    ir_type_list_t types = {0};
    ir_attr_list_t dicts = {0};
    while (mlir_more(self, types.count, ")")) {
        ir_field_list_t fields = {0};
        IR_PUSH(&self->reader, &types, mlir_type(self));
        mlir_optional_dict(self, &fields);
        push_dict(self, &dicts, fields);
    }
    ir_draft_set(&self->reader, draft, "res_attrs", ir_attr_array(self->module, dicts.items, dicts.count));
    return types;
}

/* function = [visibility] symbol "(" argument,* ")" ["->" results] ["attributes" dictionary] [region] */
static void function(mlir_t *self, ir_draft_t *draft) {
    bool is_private = mlir_accept(self, "private");
    if (is_private)
        ir_draft_set(&self->reader, draft, "sym_visibility", ir_attr_string(self->module, "private"));
    else if (!mlir_accept(self, "public"))
        (void)mlir_accept(self, "nested");
    set_name(self, draft);
    mlir_arguments_t arguments = {0};
    ir_type_list_t inputs = {0}, results = {0};
    ir_attr_list_t dicts = {0};
    mlir_expect(self, "(");
    bool is_named = mlir_peek(self) == '%';
    while (mlir_more(self, inputs.count, ")")) {
        ir_field_list_t fields = {0};
        mlir_argument_t argument = is_named ? mlir_argument(self, &fields) : (mlir_argument_t){.type = mlir_type(self)};
        if (is_named)
            IR_PUSH(&self->reader, &arguments, argument);
        else
            mlir_optional_dict(self, &fields);
        IR_PUSH(&self->reader, &inputs, argument.type);
        push_dict(self, &dicts, fields);
    }
    ir_draft_set(&self->reader, draft, "arg_attrs", ir_attr_array(self->module, dicts.items, dicts.count));
    if (mlir_accept(self, "->"))
        results = function_results(self, draft);
    ir_draft_set(&self->reader, draft, "function_type", ir_reader_function_type(&self->reader, inputs, results));
    if (mlir_accept(self, "attributes"))
        mlir_optional_dict(self, &draft->attrs);
    if (!is_private || is_named || mlir_peek(self) == '{')
        mlir_region(self, draft, arguments);
}

/* mesh = symbol "=" mesh [dictionary] */
static void mesh(mlir_t *self, ir_draft_t *draft) {
    set_name(self, draft);
    mlir_expect(self, "=");
    (void)mlir_accept(self, "#sdy.mesh");
    ir_draft_set(&self->reader, draft, "mesh", mlir_sdy_mesh(self));
    mlir_optional_dict(self, &draft->attrs);
}

static void declaration(mlir_t *self);

static void module_body(mlir_t *self, ir_draft_t *draft) {
    (void)draft;
    mlir_expect(self, "{");
    ir_reader_enter(&self->reader);
    if (mlir_peek(self) == '^') {
        (void)mlir_sigil_name(self, '^');
        mlir_expect(self, ":");
    }
    while (!mlir_accept(self, "}"))
        declaration(self);
    ir_reader_leave(&self->reader);
}

/* module = [symbol] ["attributes" dictionary] "{" declaration* "}" */
static void module(mlir_t *self, ir_draft_t *draft) {
    if (mlir_peek(self) == '@')
        set_name(self, draft);
    if (mlir_accept(self, "attributes"))
        mlir_optional_dict(self, &draft->attrs);
    module_body(self, draft);
}

static void declaration(mlir_t *self) {
    static const struct {
        const char *name;
        void (*own_form)(mlir_t *, ir_draft_t *), (*region)(mlir_t *, ir_draft_t *);
        void (*add)(ir_reader_t *, ir_draft_t *);
    } kinds[] = {
        {"func.func", function, mlir_labelled_region, ir_reader_add_function},
        {"sdy.mesh", mesh, mlir_labelled_region, ir_reader_add_mesh},
        {"module", module, module_body, ir_reader_name_module},
        {"builtin.module", module, module_body, ir_reader_name_module},
    };
    ir_draft_t draft = {.loc = mlir_new_loc(self)};
    draft.at = self->reader.at;
    mlir_word_t name = *draft.at == '"' ? mlir_string(self) : mlir_word(self);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!mlir_is(name, kinds[i].name))
            continue;
        if (*draft.at == '"')
            mlir_generic(self, &draft, kinds[i].region);
        else
            kinds[i].own_form(self, &draft);
        mlir_optional_loc(self, draft.loc);
        kinds[i].add(&self->reader, &draft);
        return;
    }
    self->reader.at = draft.at;
    mlir_expected(self, self->reader.depth ? "'func.func' or '}'" : "'module' or 'func.func'");
}

/* alias = "#" name "=" (attribute | location) | "!" name "=" type */
static void alias(mlir_t *self, char sigil) {
    mlir_word_t name = mlir_sigil_name(self, sigil);
    mlir_expect(self, "=");
    if (sigil == MLIR_ATTRS && mlir_accept(self, "loc")) {
        mlir_define_loc(self, name);
        return;
    }
    mlir_alias_t *defined = ir_reader_alloc(&self->reader, 1, sizeof *defined);
    ir_cost_t begun = ir_reader_measure_begin(&self->reader);
    defined->value = sigil == MLIR_ATTRS ? mlir_attr(self) : mlir_type_attr(self);
    defined->cost = ir_reader_measure_end(&self->reader, begun, self->reader.at - name.text);
    *ir_reader_slot(&self->reader, sigil, name.text, name.length) = defined;
}

/* Keeps the text in the module as UTF-8, without a byte-order mark. PowerShell's `>` saves UTF-16. */
static void adopt_text(mlir_t *self) {
    ir_reader_t *reader = &self->reader;
    const char *text = NULL;
    size_t size = 0;
    shoal_status_t status =
        encoding_decode(ENCODING_UNICODE, reader->start, reader->end - reader->start, &reader->scratch, &text, &size);
    if (status) {
        reader->status = status_context(status, "%s", reader->file);
        longjmp(reader->escape, 1);
    }
    self->module->text_size = size;
    self->module->text = arena_strndup(&self->module->arena, text, size);
    reader->start = reader->at = self->module->text;
    reader->end = reader->start + self->module->text_size;
}

/* Each line that begins `%name = op` is an op, so most programs that are too long show it before any op is built. */
static void count_ops_by_lines(mlir_t *self) {
    uint64_t count = 0;
    for (const char *line = self->reader.start; line; line = strchr(line, '\n')) {
        line += strspn(line, "\n \t");
        const char *after = line + strcspn(line, "=, \n");
        after += *after == ' ';
        if (*line == '%' && *after == '=' && after[1 + strspn(after + 1, " \t\r\n")] != '%') {
            self->reader.at = line;
            ir_reader_expect_ops(&self->reader, ++count);
        }
    }
    self->reader.at = self->reader.start;
}

typedef struct {
    mlir_t parser;
    uint32_t first_line;
} parse_task_t;

static void read_file(void *context) {
    parse_task_t *job = context;
    mlir_t *self = &job->parser;
    self->module = self->reader.module;
    self->module->lines_before = job->first_line ? job->first_line - 1 : 0;
    adopt_text(self);
    if (self->module->text_size > MAX_PROGRAM_OPS)
        count_ops_by_lines(self);
    for (char next; (next = mlir_peek(self)) || self->reader.at < self->reader.end;) {
        if (next == MLIR_ATTRS || next == MLIR_TYPES)
            alias(self, next);
        else if (next == '{')
            mlir_metadata(self);
        else
            declaration(self);
    }
    mlir_resolve_locs(self);
}

shoal_status_t ir_read_text(const char *name, const char *text, size_t size, uint32_t first_line,
                            ir_module_t **out_module) {
    text = size ? text : "";
    parse_task_t job = {.parser.reader = {.file = name, .start = text, .end = text + size}, .first_line = first_line};
    return ir_reader_run(&job.parser.reader, read_file, &job, out_module);
}
