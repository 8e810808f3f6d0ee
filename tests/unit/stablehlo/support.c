#include "tests/unit/stablehlo/support.h"

ir_module_t *must_read(const char *text) {
    ir_module_t *module;
    shoal_status_t status = ir_read("p.mlir", text, strlen(text), &module);
    cr_assert_null(status, "%s", shoal_status_message(status));
    return module;
}

static text_t around(const char *body) {
    text_t text = {0};
    text_printf(&text, "func.func @main(%%x: tensor<2xf32>, %%i: tensor<i32>) {\n%s\nreturn\n}\n", body);
    return text;
}

ir_module_t *must_read_body(const char *body) {
    text_t text = around(body);
    ir_module_t *module = must_read(text.data);
    text_free(&text);
    return module;
}

ir_op_t *first_op(const ir_module_t *module) {
    return module->functions.items[0]->body->first;
}

void must_refuse(const char *text, size_t size, shoal_code_t code, const char *words) {
    ir_module_t *module;
    shoal_status_t status = ir_read("p.mlir", text, size, &module);
    const char *message = shoal_status_message(status);
    cr_expect_not_null(strstr(message, words), "wanted \"%s\", got \"%s\"", words, message);
    cr_expect_eq(shoal_status_code(status), code, "%s", message);
    cr_expect_null(module);
    shoal_status_free(status);
}

void must_refuse_body(const char *body, shoal_code_t code, const char *words) {
    text_t text = around(body);
    must_refuse(text.data, text.size, code, words);
    text_free(&text);
}

/* `twins` maps the ids of a's values to b's values. */
static bool values_equal(ir_value_t **a, ir_value_t **b, size_t count, map_t *twins) {
    bool equal = true;
    for (size_t i = 0; i < count; i++) {
        equal &= ir_type_equal(a[i]->type, b[i]->type);
        map_put(twins, a[i]->id, b[i]);
    }
    return equal;
}

static bool regions_equal(const ir_region_t *a, const ir_region_t *b, map_t *twins) {
    bool equal =
        a->argument_count == b->argument_count && values_equal(a->arguments, b->arguments, a->argument_count, twins);
    const ir_op_t *x = a->first, *y = b->first;
    for (; equal && x && y; x = x->next, y = y->next) {
        equal = x->kind == y->kind && x->operand_count == y->operand_count && x->result_count == y->result_count &&
                x->region_count == y->region_count && ir_dict_equal(x->attrs, y->attrs) &&
                values_equal(x->results, y->results, x->result_count, twins);
        for (size_t i = 0; equal && i < x->operand_count; i++)
            equal = map_get(twins, x->operands[i]->id) == y->operands[i];
        for (size_t r = 0; equal && r < x->region_count; r++)
            equal = regions_equal(x->regions[r], y->regions[r], twins);
    }
    return equal && !x && !y;
}

static bool functions_equal(const ir_function_t *a, const ir_function_t *b) {
    map_t twins = {0};
    bool equal = b && a->is_private == b->is_private && a->result_count == b->result_count &&
                 ir_dict_equal(a->attrs, b->attrs) && regions_equal(a->body, b->body, &twins);
    map_free(&twins);
    for (size_t i = 0; equal && i < a->body->argument_count; i++)
        equal = ir_dict_equal(a->argument_attrs[i], b->argument_attrs[i]);
    for (size_t i = 0; equal && i < a->result_count; i++)
        equal = ir_dict_equal(a->result_attrs[i], b->result_attrs[i]) &&
                ir_type_equal(a->result_types[i], b->result_types[i]);
    return equal;
}

void must_be_equal(const ir_module_t *a, const ir_module_t *b, const char *what) {
    bool equal = a->functions.count == b->functions.count && ir_dict_equal(a->attrs, b->attrs) &&
                 ir_dict_equal(a->meshes, b->meshes);
    for (size_t i = 0; equal && i < a->functions.count; i++)
        equal = functions_equal(a->functions.items[i], ir_module_find(b, a->functions.items[i]->name));
    cr_expect(equal, "%s", what);
}

void must_survive_printing(ir_module_t *module, const char *what) {
    text_t text = {0};
    ir_print(module, (ir_print_options_t){.locations = true}, &text);
    ir_module_t *again = must_read(text.data);
    must_be_equal(module, again, what);
    text_free(&text);
    ir_module_destroy(&again);
    ir_module_destroy(&module);
}
