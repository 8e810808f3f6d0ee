/* Types, attributes, modules and the builders. */
#include "common/stablehlo/ir/build.h"
#include "tests/unit/stablehlo/support.h"

Test(module, equal_types_are_one_pointer_whatever_module_they_come_from) {
    const char *text = "func.func @f(%a: tuple<tensor<?x!quant.uniform<i8:f32, 0.5:1>, #stablehlo.bounds<4>>>,"
                       " %b: tuple<tensor<?x!quant.uniform<i8:f32, 0.5:2>, #stablehlo.bounds<4>>>) { return }";
    ir_module_t *one = must_read(text), *other = must_read(text);
    ir_value_t **ours = one->functions.items[0]->body->arguments, **theirs = other->functions.items[0]->body->arguments;
    cr_expect_neq(ours[0]->type, ours[1]->type);
    cr_expect_eq(ir_type_intern(one, theirs[1]->type), ours[1]->type);
    cr_expect(!ir_type_is_static(ours[0]->type));
    ir_module_destroy(&one);
    ir_module_destroy(&other);
}

Test(module, setting_a_field_leaves_other_copies_alone) {
    ir_module_t *module = ir_module_new();
    ir_dict_t dict = {0};
    ir_dict_set(module, &dict, "a", ir_attr_int(module, 1));
    ir_dict_t before = dict;
    ir_dict_set(module, &dict, "a", ir_attr_int(module, 2));
    cr_expect_eq(ir_dict_int(before, "a", 0), 1);
    cr_expect_eq(ir_dict_int(dict, "a", 0), 2);
    cr_expect_str_eq(ir_dict_text(dict, "a", "another kind"), "another kind");
    ir_dict_set(module, &dict, "a", NULL);
    cr_expect_eq(dict.count, 0);
    ir_module_destroy(&module);
}

Test(module, a_splat_equals_its_elements_and_expands_to_them) {
    ir_module_t *module = ir_module_new();
    const ir_type_t *type = ir_type_tensor(module, SHOAL_I16, 1, (int64_t[]){5});
    int16_t sevens[] = {7, 7, 7, 7, 7}, expanded[6] = {0};
    const ir_attr_t *splat = ir_attr_dense(module, type, sevens, true);
    cr_expect(ir_attr_equal(splat, ir_attr_dense(module, type, sevens, false)));
    cr_expect(!ir_attr_equal(splat, ir_attr_dense(module, type, (int16_t[]){7, 7, 7, 7, 8}, false)));
    ir_dense_expand(splat, expanded);
    cr_expect_arr_eq(expanded, ((int16_t[]){7, 7, 7, 7, 7, 0}), sizeof expanded);
    ir_module_destroy(&module);
}

Test(module, adding_arguments_takes_linear_memory) {
    enum { COUNT = 20000 };
    ir_module_t *module = ir_module_new();
    ir_function_t *function = ir_function_new(module, "f", NULL, 0);
    for (size_t i = 0; i < COUNT; i++)
        ir_function_add_argument(module, function, ir_type_token(module));
    cr_expect_eq(function->body->arguments[COUNT - 1]->index, COUNT - 1);
    cr_expect_eq(function->body->arguments[9]->index, 9);
    cr_expect_lt(module->arena.reserved_bytes, COUNT * 400);
    ir_module_destroy(&module);
}

Test(module, replacements_chain_and_removed_ops_are_gone) {
    ir_module_t *module =
        must_read_body("%a = stablehlo.abs %x : tensor<2xf32>\n%b = stablehlo.abs %a : tensor<2xf32>\n"
                       "%c = stablehlo.negate %b : tensor<2xf32>");
    ir_region_t *body = module->functions.items[0]->body;
    IR_EACH_OP (op, body) {
        if (op->kind == OP_ABS) {
            ir_replace(op->results[0], op->operands[0]);
            ir_op_remove(op);
        }
    }
    ir_resolve(body);
    ir_module_t *expected = must_read_body("%c = stablehlo.negate %x : tensor<2xf32>");
    must_be_equal(module, expected, "only the negation is left");
    ir_module_destroy(&module);
    ir_module_destroy(&expected);
}

Test(module, builders_give_what_text_gives) {
    ir_module_t *module = must_read_body("");
    ir_builder_t builder = ir_builder_before(module, first_op(module)), *b = &builder;
    ir_value_t *x = builder.region->arguments[0], *i = builder.region->arguments[1];
    const int64_t zero = 0, one = 1;
    ir_value_t *half = ir_build_scalar(b, SHOAL_F32, 0.5);
    ir_value_t *wide = ir_build_broadcast(b, x, 2, (int64_t[]){3, 2}, &one);
    ir_value_t *turned = ir_build_transpose(b, wide, (int64_t[]){1, 0});
    ir_value_t *padded = ir_build_pad(b, x, half, &one, NULL, (int64_t[]){2});
    ir_build_slice(b, padded, &zero, (int64_t[]){5}, (int64_t[]){2});
    ir_build_concatenate(b, (ir_value_t *[]){x, padded}, 2, 0);
    ir_build_reduce(b, OP_MAXIMUM, turned, half, &zero, 1);
    ir_build_dot_general(b, wide, turned,
                         (ir_dot_dimensions_t){.contracting[IR_LHS] = {&one, 1}, .contracting[IR_RHS] = {&zero, 1}},
                         SHOAL_F32);
    ir_build_select(b, ir_build_compare(b, "LT", x, x), x, x);
    ir_build_dynamic_update_slice(b, x, ir_build_dynamic_slice(b, x, &i, &one), &i);
    ir_module_t *expected = must_read_body(
        "%h = stablehlo.constant dense<0.5> : tensor<f32>\n"
        "%w = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<2xf32>) -> tensor<3x2xf32>\n"
        "%t = stablehlo.transpose %w, dims = [1, 0] : (tensor<3x2xf32>) -> tensor<2x3xf32>\n"
        "%p = stablehlo.pad %x, %h, low = [1], high = [0], interior = [2] : (tensor<2xf32>, tensor<f32>) -> "
        "tensor<5xf32>\n"
        "%0 = stablehlo.slice %p [0:5:2] : (tensor<5xf32>) -> tensor<3xf32>\n"
        "%1 = stablehlo.concatenate %x, %p, dim = 0 : (tensor<2xf32>, tensor<5xf32>) -> tensor<7xf32>\n"
        "%2 = stablehlo.reduce(%t init: %h) applies stablehlo.maximum across dimensions = [0]\n"
        "  : (tensor<2x3xf32>, tensor<f32>) -> tensor<3xf32>\n"
        "%3 = stablehlo.dot_general %w, %t, contracting_dims = [1] x [0]\n"
        "  : (tensor<3x2xf32>, tensor<2x3xf32>) -> tensor<3x3xf32>\n"
        "%4 = stablehlo.compare LT, %x, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>\n"
        "%5 = stablehlo.select %4, %x, %x : tensor<2xi1>, tensor<2xf32>\n"
        "%6 = stablehlo.dynamic_slice %x, %i, sizes = [1] : (tensor<2xf32>, tensor<i32>) -> tensor<1xf32>\n"
        "%7 = stablehlo.dynamic_update_slice %x, %6, %i : (tensor<2xf32>, tensor<1xf32>, tensor<i32>) -> "
        "tensor<2xf32>");
    must_be_equal(module, expected, "built and read");
    ir_module_destroy(&module);
    ir_module_destroy(&expected);
}

Test(module, an_error_names_the_programs_line_and_the_users) {
    const char *text = "func.func @f(%x: tensor<f32>) {\n\t%0 = stablehlo.abs %x : tensor<f32> loc(#a)\r\nreturn }\n"
                       "#a = loc(\"abs\"(callsite(\"f\"(\"model.py\":7:3 to :9) at \"main.py\":1:1)))";
    ir_module_t *module;
    cr_assert_null(ir_read_text("p.mlir", text, strlen(text), 40, &module));
    ir_module_t *copy = ir_module_clone(module);
    ir_module_destroy(&module);
    shoal_status_t status = ir_op_error(copy, first_op(copy), SHOAL_INVALID_ARGUMENT, "is %s", "wrong");
    cr_expect_str_eq(shoal_status_message(status), "p.mlir:41:7: stablehlo.abs: is wrong\n"
                                                   "   %0 = stablehlo.abs %x : tensor<f32> loc(#a)\n"
                                                   "        ^\n"
                                                   "  from model.py:7:3 (abs)");
    shoal_status_free(status);
    ir_module_destroy(&copy);
}
