/* Modules, functions and ops. Values are numbered in the order that they are printed, so equal modules give equal
 * text. */
#include "common/stablehlo/ir/print.h"

typedef struct {
    text_t *out;
    ir_print_options_t options;
    uint32_t *numbers; /* by value id; an op's results share one */
    uint32_t next_number;
    int depth;
} printer_t;

static void put(printer_t *self, const char *text) {
    text_puts(self->out, text);
}

static void new_line(printer_t *self) {
    put(self, "\n");
    for (int i = 0; i < self->depth; i++)
        put(self, "  ");
}

static void print_number(printer_t *self, char sigil, size_t number) {
    char digits[24], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    *--first = sigil;
    text_append(self->out, first, digits + sizeof digits - first);
}

static void print_value(printer_t *self, const ir_value_t *value) {
    print_number(self, '%', self->numbers[value->id]);
    if (value->op && value->op->result_count > 1)
        print_number(self, '#', value->index);
}

static const ir_value_t *operand(const ir_op_t *op, size_t index) {
    const ir_value_t *value = op->operands[index];
    while (value->replacement)
        value = value->replacement;
    return value;
}

/* Where the user's code is not known, the place in the program that was read stands in for it. */
static void print_loc(printer_t *self, const ir_loc_t *loc) {
    if (!self->options.locations || !loc)
        return;
    ir_place_t place = loc->source.file ? loc->source : loc->text.line ? loc->text : (ir_place_t){0};
    if (!place.file && !loc->name)
        return;
    put(self, " loc(");
    if (loc->name)
        ir_print_string(loc->name, strlen(loc->name), self->out);
    if (place.file) {
        put(self, loc->name ? "(" : "");
        ir_print_string(place.file, strlen(place.file), self->out);
        print_number(self, ':', place.line);
        print_number(self, ':', place.column);
        put(self, loc->name ? ")" : "");
    }
    put(self, ")");
}

static void print_attrs(printer_t *self, const char *before, ir_dict_t attrs) {
    if (attrs.count == 0)
        return;
    put(self, before);
    ir_print_dict(attrs, self->out);
}

/* `function` is NULL for a region of an op. */
static void print_arguments(printer_t *self, const ir_region_t *region, const ir_function_t *function) {
    put(self, "(");
    for (size_t i = 0; i < region->argument_count; i++) {
        put(self, i ? ", " : "");
        self->numbers[region->arguments[i]->id] = self->next_number;
        print_number(self, '%', self->next_number++);
        put(self, ": ");
        ir_print_type(region->arguments[i]->type, self->out);
        if (function && function->argument_attrs)
            print_attrs(self, " ", function->argument_attrs[i]);
        if (function && function->argument_locs)
            print_loc(self, function->argument_locs[i]);
    }
    put(self, ")");
}

static void print_op(printer_t *self, const ir_op_t *op, const ir_op_t *owner);

static void print_ops(printer_t *self, const ir_region_t *region, const ir_op_t *owner) {
    self->depth++;
    IR_EACH_OP (op, region)
        print_op(self, op, owner);
    self->depth--;
    new_line(self);
    put(self, "}");
}

static void print_regions(printer_t *self, const ir_op_t *op) {
    for (size_t r = 0; r < op->region_count; r++) {
        put(self, r ? ", {" : " ({");
        if (op->regions[r]->argument_count) {
            new_line(self);
            put(self, "^bb0");
            print_arguments(self, op->regions[r], NULL);
            put(self, ":");
        }
        print_ops(self, op->regions[r], op);
    }
    put(self, op->region_count ? ")" : "");
}

static const char *name_within(const ir_op_t *op, const ir_op_t *owner) {
    if (op->kind == OP_RETURN && !owner)
        return "func.return";
    if (op->kind == OP_RETURN && (owner->kind == OP_SDY_MANUAL_COMPUTATION || owner->kind == OP_SDY_NAMED_COMPUTATION))
        return "sdy.return";
    return ir_op_name(op->kind);
}

static void print_op(printer_t *self, const ir_op_t *op, const ir_op_t *owner) {
    new_line(self);
    if (op->result_count) {
        for (size_t i = 0; i < op->result_count; i++)
            self->numbers[op->results[i]->id] = self->next_number;
        print_number(self, '%', self->next_number++);
        if (op->result_count > 1)
            print_number(self, ':', op->result_count);
        put(self, " = ");
    }
    put(self, "\"");
    put(self, name_within(op, owner));
    put(self, "\"(");
    for (size_t i = 0; i < op->operand_count; i++) {
        put(self, i ? ", " : "");
        print_value(self, operand(op, i));
    }
    put(self, ")");
    print_regions(self, op);
    print_attrs(self, " ", op->attrs);
    put(self, " : (");
    for (size_t i = 0; i < op->operand_count; i++) {
        put(self, i ? ", " : "");
        ir_print_type(operand(op, i)->type, self->out);
    }
    put(self, op->result_count == 1 ? ") -> " : ") -> (");
    for (size_t i = 0; i < op->result_count; i++) {
        put(self, i ? ", " : "");
        ir_print_type(op->results[i]->type, self->out);
    }
    put(self, op->result_count == 1 ? "" : ")");
    print_loc(self, op->loc);
}

static void print_function(printer_t *self, const ir_function_t *function) {
    self->next_number = 0;
    new_line(self);
    put(self, function->is_private ? "func.func private @" : "func.func @");
    ir_print_name(function->name, self->out);
    print_arguments(self, function->body, function);
    for (size_t i = 0; i < function->result_count; i++) {
        put(self, i ? ", " : " -> (");
        ir_print_type(function->result_types[i], self->out);
        if (function->result_attrs)
            print_attrs(self, " ", function->result_attrs[i]);
    }
    put(self, function->result_count ? ")" : "");
    print_attrs(self, " attributes ", function->attrs);
    put(self, " {");
    print_ops(self, function->body, NULL);
    print_loc(self, function->loc);
}

void ir_print(const ir_module_t *module, ir_print_options_t options, text_t *out_text) {
    printer_t self = {
        .out = out_text, .options = options, .numbers = NEW_ARRAY(uint32_t, module->value_count), .depth = 1};
    put(&self, module->name ? "module @" : "module");
    if (module->name)
        ir_print_name(module->name, out_text);
    print_attrs(&self, " attributes ", module->attrs);
    put(&self, " {");
    for (size_t i = 0; i < module->meshes.count; i++) {
        new_line(&self);
        put(&self, "\"sdy.mesh\"() {mesh = ");
        ir_print_attr(module->meshes.items[i].value, out_text);
        put(&self, ", sym_name = ");
        ir_print_string(module->meshes.items[i].name, strlen(module->meshes.items[i].name), out_text);
        put(&self, "} : () -> ()");
    }
    VEC_EACH (function, &module->functions)
        print_function(&self, *function);
    put(&self, "\n}\n");
    free(self.numbers);
}
