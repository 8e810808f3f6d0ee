/* Each case is a valid op, and small changes that each break one constraint. */
#include <criterion/criterion.h>

#include "common/stablehlo/lower/normalize.h"
#include "common/stablehlo/read/read.h"
#include "common/stablehlo/verify/verify.h"

#define ADD "({^bb0(%a: !f, %b: !f): %c = stablehlo.add %a, %b : !f stablehlo.return %c : !f}) "

typedef struct {
    const char *from, *to, *message;
} change_t;

typedef struct {
    const char *op;
    const char *types; /* operands, "->" and results, without "tensor<>" */
    const char *rest;  /* regions and attributes */
    change_t changes[6];
} case_t;

static const case_t cases[] = {
    {"add",
     "2xf32 2xf32 -> 2xf32",
     "",
     {{"-> 2xf32", "-> 3xf32", "result 0 must have shape [2], not [3]"},
      {"2xf32 ->", "2xi32 ->", "must have the element type"},
      {"2xf32 2xf32 ->", "2xf32 ->", "number of operands must be 2, not 1"},
      {"2xf32 ->", "!stablehlo.token ->", "must be a tensor"}}},
    {"sine", "f32 -> f32", "", {{"f32 -> f32", "i32 -> i32", "of float, complex or quantized elements"}}},
    {"abs", "complex<f32> -> f32", "", {{"-> f32", "-> f64", "must be a tensor of f32"}}},
    {"compare",
     "2xi32 2xi32 -> 2xi1",
     "{comparison_direction = #stablehlo<comparison_direction LT>, compare_type = #stablehlo<comparison_type "
     "SIGNED>}",
     {{"SIGNED", "FLOAT", "for this compare_type"},
      {"#stablehlo<comparison_direction LT>", "3", "must be one of: EQ NE"}}},
    {"select", "i1 2xf32 2xf32 -> 2xf32", "", {{"i1", "3xi1", "predicate that is not a scalar"}}},
    {"clamp",
     "f32 2xf32 2xf32 -> 2xf32",
     "",
     {{"f32 2xf32 2xf32 ->", "3xf32 2xf32 2xf32 ->", "a limit that is not a scalar"}}},
    {"bitcast_convert",
     "2xf32 -> 2x4xi8",
     "",
     {{"2x4xi8", "2x3xi8", "shape [2,4]"}, {"2x4xi8", "f64 f64", "number of results"}}},
    {"reduce_precision",
     "f32 -> f32",
     "{exponent_bits = 5 : i32, mantissa_bits = 2 : i32}",
     {{"= 5", "= 0", "exponent_bits must be"}}},
    {"constant",
     "-> 2xf32",
     "{value = dense<1.0> : tensor<2xf32>}",
     {{"-> 2xf32", "-> 4xf32", "shape [2]"}, {"value", "other", "needs the attribute value"}}},
    {"iota",
     "-> 2x3xi32",
     "{iota_dimension = 1}",
     {{"= 1", "= 2", "names dimension 2, but the rank is 2"},
      {"= 1", "= 1.0", "must be an integer"},
      {"2x3", "?x3", "static or bounded"}}},
    {"broadcast_in_dim",
     "1x3xf32 -> 2x3x4xf32",
     "{broadcast_dimensions = array<i64: 0, 1>}",
     {{"0, 1", "0, 2", "must have size 1 or"},
      {"0, 1", "1, 1", "already named"},
      {"0, 1", "0", "must have 2 items, not 1"}}},
    {"concatenate",
     "1x3xf32 2x3xf32 -> 3x3xf32",
     "{dimension = 0}",
     {{"2x3xf32", "2x4xf32", "must have shape [?,3]"}, {"1x3xf32 2x3xf32", "", "at least one operand"}}},
    {"slice",
     "8xf32 -> 3xf32",
     "{start_indices = array<i64: 1>, limit_indices = array<i64: 6>, strides = array<i64: 2>}",
     {{": 6", ": 9", "range 1:9"},
      {": 2", ": 0", "strides must be positive"},
      {": 2", ": 9223372036854775807", "too large"}}},
    {"dynamic_slice",
     "8xf32 i32 -> 3xf32",
     "{slice_sizes = array<i64: 3>}",
     {{"8x", "2x", "does not fit"}, {"8xf32 i32", "", "at least 1 operands"}, {" i32", " f32", "a start index"}}},
    {"dynamic_update_slice", "8xf32 3xf32 i32 -> 8xf32", "", {{"3x", "9x", "does not fit into"}}},
    {"pad",
     "3xf32 f32 -> 6xf32",
     "{edge_padding_low = array<i64: -1>, edge_padding_high = array<i64: 2>, interior_padding = array<i64: 1>}",
     {{"-1", "-9", "negative size"},
      {": 1>", ": -1>", "must not be negative"},
      {": 1>", ": 1152921504606846976>", "too large"}}},
    {"reshape", "2x3xf32 -> 6xf32", "", {{"6x", "7x", "has 6 elements"}}},
    {"transpose", "2x3xf32 -> 3x2xf32", "{permutation = array<i64: 1, 0>}", {{"1, 0", "1, -1", "names dimension -1"}}},
    {"gather",
     "5x4xf32 3x1xi32 -> 3x4xf32",
     "{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = "
     "[0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 4>}",
     {{"1, 4", "2, 4", "at most 1"},
      {"1, 4", "1, 5", "slice size 5"},
      {"3x1x", "3x2x", "size of an index vector"},
      {"dim = 1", "dim = 3", "index_vector_dim must be 0 to 2"},
      {"dims = [1]", "dims = [2]", "offset_dims names dimension 2"}}},
    {"scatter",
     "5x4xf32 3x1xi32 3x4xf32 -> 5x4xf32",
     ADD "{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], "
         "scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}",
     {{"3x4x", "3x5x", "be no larger"},
      {"3x4x", "2x4x", "the size of the indices"},
      {"3x1xi32", "3x1xf32", "the indices must be"}}},
    {"dot_general",
     "2x3xbf16 3x4xbf16 -> 2x4xf32",
     "{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = "
     "[0]>}",
     {{"3x4x", "5x4x", "contracting dimensions differ"}, {"[0]", "[]", "equally long"}}},
    {"convolution",
     "1x8x4xf32 3x2x6xf32 -> 1x3x6xf32",
     "{dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, window_strides = array<i64: 2>, "
     "feature_group_count = 2, batch_group_count = 1}",
     {{"count = 2", "count = 3", "multiple of feature_group_count"},
      {"count = 2", "count = 0", "must be positive"},
      {"3x2x6", "3x4x6", "2 input features"},
      {": 2>", ": 1>", "shape [1,6,6]"}}},
    {"fft",
     "2x8xf32 -> 2x5xcomplex<f32>",
     "{fft_type = #stablehlo<fft_type RFFT>, fft_length = array<i64: 8>}",
     {{": 8", ": 6", "for this fft_length"}, {"2x5", "2x8", "shape [2,5]"}}},
    {"cholesky", "3x3xf32 -> 3x3xf32", "", {{"3x3xf32 ->", "3x2xf32 ->", "square matrices"}}},
    {"triangular_solve",
     "3x3xf32 3x2xf32 -> 3x2xf32",
     "{left_side = true, transpose_a = #stablehlo<transpose NO_TRANSPOSE>}",
     {{"true", "false", "b must have shape [?,3]"}}},
    {"batch_norm_training",
     "2x3xf32 3xf32 3xf32 -> 2x3xf32 3xf32 3xf32",
     "{epsilon = 0.1 : f32, feature_index = 1}",
     {{"index = 1", "index = 0", "per-feature operand"}}},
    {"rng_bit_generator",
     "2xui64 -> 2xui64 5xui32",
     "{rng_algorithm = #stablehlo<rng_algorithm PHILOX>}",
     {{"-> 2x", "-> 3x", "result 0 must be"}}},
    {"reduce",
     "2x3xf16 f16 -> 2xf32",
     ADD "{dimensions = array<i64: 1>}",
     {{"f16 f16", "f64 f64", "cannot be promoted"},
      {"f16 f16", "f16 2xf16", "rank 0"},
      {"%b: !f", "%b: !f, %d: !f", "must take 2 arguments"}}},
    {"reduce_window",
     "7xf32 f32 -> 3xf32",
     ADD "{window_dimensions = array<i64: 3>, window_strides = array<i64: 2>, padding = dense<0> : tensor<1x2xi64>}",
     {{": 3", ": 0", "must be positive"}, {"1x2x", "2x2x", "padding must have shape [1,2]"}}},
    {"sort",
     "4xf32 -> 4xf32",
     "({^bb0(%a: !f, %b: !f): %c = stablehlo.compare LT, %a, %b : (!f, !f) -> tensor<i1> stablehlo.return %c : "
     "tensor<i1>}) {dimension = -1}",
     {{"-1", "-2", "outside a rank of 1"}, {"%c : tensor<i1>", "%a : !f", "comparator's result"}}},
    {"if",
     "i1 ->",
     "({stablehlo.return}, {stablehlo.return})",
     {{"i1", "i32", "the predicate"},
      {", {stablehlo.return}", "", "number of regions"},
      {"->", "-> f32", "must return 1 values"}}},
    {"while",
     "f32 -> f32",
     "({^bb0(%a: !f): %c = stablehlo.constant dense<false> : tensor<i1> stablehlo.return %c : tensor<i1>}, "
     "{^bb0(%a: !f): stablehlo.return %a : !f})",
     {{"f32 ->", "f64 ->", "the condition's argument 0 must be tensor<f64>"}}},
    {"get_tuple_element", "tuple<!f,!f> -> f32", "{index = 1 : i32}", {{"= 1", "= 2", "has no member 2"}}},
    {"composite",
     "->",
     "{name = \"my.op\", decomposition = @main}",
     {{"@main", "@other", "no function @other"}, {"->", "f32 -> f32", "number of results must be 0"}}},
    {"all_reduce",
     "2xf32 -> 2xf32",
     ADD "{replica_groups = dense<[[0, 2], [1, -1]]> : tensor<2x2xi64>}",
     {{"-1", "2", "names 2 twice"},
      {"-1", "4", "lacks 3"},
      {"replica_groups", "use_global_device_ids, replica_groups", "needs a channel_handle"}}},
    {"all_gather",
     "2xf32 -> 4xf32",
     "{all_gather_dim = 0, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>}",
     {{"4x", "6x", "shape [4]"}}},
    {"all_to_all",
     "4x1xf32 -> 2x2xf32",
     "{split_dimension = 0, concat_dimension = 1, split_count = 2, replica_groups = dense<[[0, 1]]> : "
     "tensor<1x2xi64>}",
     {{"4x1", "3x1", "does not split into 2"}, {"count = 2", "count = 4", "size of each group"}}},
    {"collective_permute",
     "f32 -> f32",
     "{source_target_pairs = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}",
     {{"[1, 0]", "[2, 1]", "as a target, source_target_pairs names 1 twice"}}},
    {"send",
     "f32 !stablehlo.token -> !stablehlo.token",
     "{is_host_transfer = true, channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>}",
     {{"true", "false", "type must be 1"}, {"f32 !stablehlo.token", "f32", "must be a token"}}},
    {"uniform_quantize",
     "2xf32 -> 2x!quant.uniform<i8:f32:0,{0.5:1,2.0:3}>",
     "",
     {{"2xf32", "2xf16", "must express f16"}, {"0.5:1", "0.5:300", "storage range"}}},
    {"reverse",
     "2x!quant.uniform<i8:f32,0.5> -> 2x!quant.uniform<i8:f32,0.5>",
     "{dimensions = array<i64: 0>}",
     {{"0.5> ->", "0.25> ->", "result 0 must be"}}},
    {"set_dimension_size",
     "4xf32 i32 -> ?xf32,#stablehlo.bounds<4>",
     "{dimension = 0}",
     {{" i32", " i64", "a tensor of i32"}}},
};

static bool apply(const char *text, const change_t *change, text_t *out) {
    const char *at = change ? strstr(text, change->from) : NULL;
    text_printf(out, "%.*s%s%s", (int)(at ? (size_t)(at - text) : strlen(text)), text, at ? change->to : "",
                at ? at + strlen(change->from) : "");
    return at;
}

/* The op is on line 3. */
static void write_program(const case_t *test, const change_t *change, text_t *out) {
    text_t types = {0}, rest = {0}, arguments = {0}, names = {0}, lists[2] = {0};
    bool changed = apply(test->types, change, &types);
    changed |= apply(test->rest, changed ? NULL : change, &rest);
    cr_assert_eq(changed, change != NULL, "%s", test->op);
    size_t counts[2] = {0}, side = 0;
    char *state = NULL;
    for (char *word = strtok_r(types.data, " ", &state); word; word = strtok_r(NULL, " ", &state)) {
        if (strcmp(word, "->") == 0) {
            side = 1;
            continue;
        }
        bool is_tensor = word[0] != '!' && strncmp(word, "tuple", 5) != 0;
        const char *comma = counts[side] ? ", " : "", *open = is_tensor ? "tensor<" : "", *close = is_tensor ? ">" : "";
        text_printf(&lists[side], "%s%s%s%s", comma, open, word, close);
        if (!side) {
            text_printf(&arguments, "%s%%x%zu: %s%s%s", comma, counts[0], open, word, close);
            text_printf(&names, "%s%%x%zu", comma, counts[0]);
        }
        counts[side]++;
    }
    text_printf(out, "!f = tensor<f32>\nfunc.func @main(%s) {\n", text_string(&arguments));
    if (counts[1])
        text_printf(out, "%%r:%zu = ", counts[1]);
    text_printf(out, "\"stablehlo.%s\"(%s) %s : (%s) -> (%s)\nreturn }", test->op, text_string(&names),
                text_string(&rest), text_string(&lists[0]), text_string(&lists[1]));
    text_t *used[] = {&types, &rest, &arguments, &names, &lists[0], &lists[1]};
    for (size_t i = 0; i < COUNT_OF(used); i++)
        text_free(used[i]);
}

static void expect(const case_t *test, const change_t *change) {
    text_t text = {0};
    ir_module_t *module = NULL;
    write_program(test, change, &text);
    shoal_status_t status = ir_read("case.mlir", text.data, text.size, &module);
    cr_assert_null(status, "%s", shoal_status_message(status));
    status = change ? ir_normalize(module, NULL) : ir_verify(module);
    const char *message = shoal_status_message(status);
    if (change)
        cr_expect(shoal_status_code(status) == SHOAL_INVALID_ARGUMENT && strstr(message, "case.mlir:3:") == message &&
                      strstr(message, change->message) && strstr(message, "^"),
                  "wanted \"%s\", got \"%s\" for\n%s", change->message, message, text.data);
    else
        cr_expect_null(status, "%s", message);
    shoal_status_free(status);
    ir_module_destroy(&module);
    text_free(&text);
}

Test(verify, each_broken_constraint_is_named) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect(&cases[i], NULL);
        for (const change_t *change = cases[i].changes; change->from; change++)
            expect(&cases[i], change);
    }
}

/* An op without a row would accept anything. */
Test(verify, every_op_has_a_rule) {
    for (ir_op_kind_t kind = 0; kind < OP_KIND_COUNT; kind++) {
        if (kind == OP_RETURN || kind == OP_CAST || kind == OP_OPTIMIZATION_BARRIER || kind == OP_ASYNC_START ||
            kind == OP_ASYNC_DONE)
            continue;
        ir_module_t *module = ir_module_new();
        ir_builder_t builder = {.module = module, .region = ir_function_new(module, "main", NULL, 0)->body};
        ir_op_new(&builder, kind, NULL, 0, NULL, 0);
        ir_op_new(&builder, OP_RETURN, NULL, 0, NULL, 0);
        shoal_status_t status = ir_verify(module);
        cr_expect_not_null(status, "%s is valid with no operands, results or attributes", ir_op_name(kind));
        shoal_status_free(status);
        ir_module_destroy(&module);
    }
}
