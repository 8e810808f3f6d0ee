#include "tests/unit/rewrite/trial.h"

#define T "tensor<3xf32>"

Test(normalize, inlines_calls_and_composites_and_flattens_tuples) {
    trial_t trial = {.program =
                         "func.func private @twice(%x: " T ") -> " T " { %y = stablehlo.add %x, %x : " T
                         "\n return %y : " T " }\n"
                         "func.func private @pair(%x: " T ") -> tuple<" T ", tuple<" T ">> {\n"
                         "  %y = call @twice(%x) : (" T ") -> " T "\n"
                         "  %inner = stablehlo.tuple %y : tuple<" T ">\n"
                         "  %t = stablehlo.tuple %x, %inner : tuple<" T ", tuple<" T ">>\n"
                         "  return %t : tuple<" T ", tuple<" T ">> }\n"
                         "func.func @main(%in: tuple<tensor<i32>, " T ">) -> tuple<" T ", tuple<" T ">> {\n"
                         "  %x = stablehlo.get_tuple_element %in[1] : (tuple<tensor<i32>, " T ">) -> " T "\n"
                         "  %y = stablehlo.composite \"my.twice\" %x {decomposition = @twice} : (" T ") -> " T "\n"
                         "  %t = call @pair(%y) : (" T ") -> tuple<" T ", tuple<" T ">>\n"
                         "  return %t : tuple<" T ", tuple<" T ">> }"};
    trial_run(&trial);
    cr_assert_eq(trial.plan.signature.arguments.count, 2);
    cr_assert_eq(trial.plan.signature.results.count, 2);
    cr_assert_eq(trial_count(&trial, "tuple") + trial_count(&trial, "func.call") + trial_count(&trial, "composite"), 0);
    cr_assert_eq(trial_output(&trial, 0, 0, 2), 2 * trial_input(&trial, 1, 0, 2));
    cr_assert_eq(trial_output(&trial, 1, 0, 2), 4 * trial_input(&trial, 1, 0, 2));
    trial_free(&trial);
}

#define OPEN "tensor<?xf32>"

Test(normalize, supplies_the_index_of_a_platform_that_needs_no_library) {
    trial_t trial = {.program = "func.func @main(%p: tensor<i32> {jax.global_constant = \"_platform_index\"}, %x: " OPEN
                                ") -> " OPEN " {\n"
                                "%y = \"stablehlo.case\"(%p) ({\n"
                                "  %a = stablehlo.custom_call @lapack_sneg_ffi(%x) : (" OPEN ") -> " OPEN "\n"
                                "  stablehlo.return %a : " OPEN " }, {\n"
                                "  %b = stablehlo.negate %x : " OPEN "\n"
                                "  stablehlo.return %b : " OPEN " }) : (tensor<i32>) -> " OPEN "\n"
                                "return %y : " OPEN " }",
                     .argument_count = 1};
    trial.arguments[0].shape = (msg_shape_t){.dtype = SHOAL_F32, .dims = {(int64_t[]){3}, 1}};
    trial_run(&trial);
    cr_assert_eq(trial.plan.signature.arguments.count, 1);
    cr_assert_eq(trial_output(&trial, 0, 0, 2), -trial_input(&trial, 0, 0, 2));
    trial_free(&trial);
}

Test(normalize, refuses_recursion) {
    trial_t trial = {.program = "func.func private @a() { call @b() : () -> ()\n return }\n"
                                "func.func private @b() { call @a() : () -> ()\n return }\n"
                                "func.func @main() { call @a() : () -> ()\n return }"};
    trial_refused(&trial, "@a calls itself");
}

static void refuse_chain(int length, int calls, const char *expected) {
    text_t text = {0};
    text_puts(&text, "func.func private @f0() { return }\n");
    for (int i = 1; i <= length; i++) {
        text_printf(&text, "func.func private @f%d() {\n", i);
        for (int call = 0; call < calls; call++)
            text_printf(&text, "call @f%d() : () -> ()\n", i - 1);
        text_puts(&text, "return }\n");
    }
    text_printf(&text, "func.func @main() { call @f%d() : () -> ()\n return }", length);
    trial_refused(&(trial_t){.program = text.data}, expected);
    text_free(&text);
}

Test(normalize, refuses_calls_that_multiply_or_nest_past_the_limits) {
    refuse_chain(80, 2, "more than 16000000 ops");
    refuse_chain(5000, 1, "calls nest deeper than 1024");
}

Test(normalize, drops_repeats_identities_and_dead_code_but_not_random_numbers) {
    trial_t trial = {
        .program =
            "func.func @main(%x: tensor<2x2xf32>, %a: tensor<f32>, %b: tensor<f32>) -> (tensor<2x2xf32>, " T ") {\n"
            "  %t = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>\n"
            "  %u = stablehlo.transpose %t, dims = [1, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>\n"
            "  %e = stablehlo.exponential %x : tensor<2x2xf32>\n"
            "  %f = stablehlo.exponential %u : tensor<2x2xf32>\n"
            "  %dead = stablehlo.sine %f : tensor<2x2xf32>\n"
            "  %y = stablehlo.add %e, %f : tensor<2x2xf32>\n"
            "  %s = stablehlo.constant dense<3> : tensor<1xi64>\n"
            "  %p = stablehlo.rng %a, %b, %s, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> " T
            "\n"
            "  %q = stablehlo.rng %a, %b, %s, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> " T
            "\n"
            "  %z = stablehlo.subtract %p, %q : " T "\n"
            "  return %y, %z : tensor<2x2xf32>, " T " }"};
    trial_plan(&trial);
    cr_assert_eq(trial_count(&trial, "stablehlo.transpose") + trial_count(&trial, "stablehlo.sine"), 0);
    cr_assert_eq(trial_count(&trial, "stablehlo.exponential"), 1);
    cr_assert_eq(trial_count(&trial, "\"stablehlo.rng\""), 2);
    trial_free(&trial);
}
