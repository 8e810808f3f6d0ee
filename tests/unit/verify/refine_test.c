/* Refinement from argument shapes. tests/jax/test_polymorphic.py compares the values with JAX's. */
#include <criterion/criterion.h>

#include "common/stablehlo/ir/print.h"
#include "common/stablehlo/lower/normalize.h"
#include "common/stablehlo/read/read.h"

/* Of one f32 vector with `size` elements, or as declared if that is negative. The outcome is the program or the error.
 */
static void expect(const char *program, int64_t size, shoal_code_t code, const char *wanted, const char *unwanted) {
    ir_module_t *module = NULL;
    shoal_status_t status = ir_read("p.mlir", program, strlen(program), &module);
    cr_assert_null(status, "%s", shoal_status_message(status));
    shoal_shape_t shape = {size < 0 ? SHOAL_DTYPE_NONE : SHOAL_F32, 1, {size}};
    status = ir_normalize(module, &(ir_normalize_options_t){.argument_shapes = &shape, .argument_count = 1});
    text_t outcome = {0};
    if (status)
        text_puts(&outcome, shoal_status_message(status));
    else
        ir_print(module, (ir_print_options_t){0}, &outcome);
    cr_expect(shoal_status_code(status) == code && strstr(outcome.data, wanted) &&
                  !(unwanted && strstr(outcome.data, unwanted)),
              "wanted \"%s\" in\n%s", wanted, outcome.data);
    text_free(&outcome);
    shoal_status_free(status);
    ir_module_destroy(&module);
}

#define TYPES "!v = tensor<?xf32>\n!i = tensor<i32>\n!s = tensor<1xi32>\n"

Test(refine, sizes_flow_through_arithmetic_calls_and_loops) {
    const char *program = TYPES
        "func.func @count(%n: !i) -> !v {\n"
        "  %shape = stablehlo.reshape %n : (!i) -> !s\n"
        "  %y = stablehlo.dynamic_iota %shape, dim = 0 : (!s) -> !v\n"
        "  return %y : !v }\n"
        "func.func @main(%x: !v) -> !v {\n"
        "  %n = stablehlo.get_dimension_size %x, dim = 0 : (!v) -> !i\n"
        "  %two = stablehlo.constant dense<2> : !i\n"
        "  %enough = stablehlo.compare GE, %n, %two : (!i, !i) -> tensor<i1>\n"
        "  stablehlo.custom_call @shape_assertion(%enough, %n, %two)\n"
        "      {error_message = \"b is {0}, below {1} {2} {\", has_side_effect = true} : (tensor<i1>, !i, !i) -> ()\n"
        "  %twice = stablehlo.multiply %n, %two : !i\n"
        "  %both = stablehlo.concatenate %x, %x, dim = 0 : (!v, !v) -> !v\n"
        "  %r:2 = stablehlo.while(%m = %twice, %sum = %both) : !i, !v cond {\n"
        "    stablehlo.return %enough : tensor<i1> } do {\n"
        "    %y = func.call @count(%m) : (!i) -> !v\n"
        "    %next = stablehlo.add %sum, %y : !v\n"
        "    stablehlo.return %m, %next : !i, !v }\n"
        "  return %r#1 : !v }";
    expect(program, 3, SHOAL_OK, "tensor<3xf32>) -> (tensor<6xf32>)", "?");
    expect(program, 3, SHOAL_OK, "stablehlo.iota", "shape_assertion");
    expect(program, 1, SHOAL_INVALID_ARGUMENT, "b is 1, below 2 {2} {", NULL);
    expect(program, -1, SHOAL_INVALID_ARGUMENT, "argument 0 is tensor<?xf32>, and nothing gives the size", NULL);
}

Test(refine, constraints_hold_for_the_actual_shapes) {
    expect(TYPES "func.func @main(%x: !v) -> tensor<4xf32> {\n"
                 "  %y = stablehlo.slice %x [0:4] : (!v) -> tensor<4xf32>\n  return %y : tensor<4xf32> }",
           3, SHOAL_INVALID_ARGUMENT, "the range 0:4 does not lie in dimension 0 of tensor<3xf32>", NULL);
    expect("func.func @main(%x: tensor<4xf32>) { return }", 3, SHOAL_INVALID_ARGUMENT,
           "argument 0: the program takes tensor<4xf32>, but is given f32[3]", NULL);
    expect(TYPES "func.func @main(%x: !v) -> !v {\n"
                 "  %r = stablehlo.while(%y = %x) : !v cond { %p = stablehlo.constant dense<true> : tensor<i1>\n"
                 "    stablehlo.return %p : tensor<i1> } do {\n"
                 "    %z = stablehlo.concatenate %y, %y, dim = 0 : (!v, !v) -> !v\n    stablehlo.return %z : !v }\n"
                 "  return %r : !v }",
           3, SHOAL_INVALID_ARGUMENT, "the body's result 0 must be tensor<3xf32>, not tensor<6xf32>", NULL);
}

Test(refine, a_size_from_data_needs_a_static_result_or_a_bound) {
#define FROM_DATA(type) \
    TYPES "func.func @main(%x: !v) -> " type " {\n  %shape = stablehlo.convert %x : (!v) -> !s\n" \
          "  %y = stablehlo.dynamic_iota %shape, dim = 0 : (!s) -> " type "\n  return %y : " type " }"
    expect(FROM_DATA("!v"), 1, SHOAL_UNIMPLEMENTED, "does not follow from the arguments' shapes", NULL);
    expect(FROM_DATA("tensor<5xf32>"), 1, SHOAL_OK, "dynamic_iota", "?");
    expect(FROM_DATA("tensor<?xf32, #stablehlo.bounds<5>>"), 1, SHOAL_OK, "bounds<5>", NULL);
}

Test(refine, bounds_stay_and_spread) {
    const char *program = TYPES "!b = tensor<?xf32, #stablehlo.bounds<8>>\nfunc.func @main(%x: !b) -> !v {\n"
                                "  %y = stablehlo.negate %x : (!b) -> !v\n  return %y : !v }";
    expect(program, -1, SHOAL_OK, "bounds<8>", "<?xf32>");
    expect(program, 9, SHOAL_INVALID_ARGUMENT, "but is given f32[9]", NULL);
}
