/* A program with a bounded dimension gives, at each size, what the static program of that size gives. */
#include <stdlib.h>
#include <string.h>

#include "tests/unit/rewrite/trial.h"

enum { BOUND = 6 };

/* Reads "3", "n", "2n" or "n+1" at `*at`, and says whether it depends on n. */
static bool read_size(const char **at, int64_t n, int64_t *out_size) {
    char *end;
    *out_size = strtol(*at, &end, 10);
    bool varies = *end == 'n';
    if (varies)
        *out_size = (end == *at ? 1 : *out_size) * n, end++;
    if (*end == '+' || *end == '-')
        *out_size += strtol(end, &end, 10);
    *at = end + 1;
    return varies;
}

/* Turns each "$(n,3,f32)" into a tensor type: static, or with n as its bound. */
static char *expand(const char *pattern, int64_t n, bool bounded) {
    text_t text = {0};
    for (const char *at = pattern; *at; at++) {
        if (*at != '$') {
            text_append(&text, at, 1);
            continue;
        }
        text_t bounds = {0};
        bool any = false;
        text_puts(&text, "tensor<");
        for (at += 2; !strchr("fi!", *at);) {
            int64_t size;
            bool open = read_size(&at, n, &size) && bounded;
            text_printf(open ? &bounds : &text, "%lld", (long long)size);
            text_puts(open ? &text : &bounds, "?");
            text_puts(&text, "x");
            text_puts(&bounds, ",");
            any |= open;
        }
        text_append(&text, at, strcspn(at, ")"));
        at = strchr(at, ')');
        if (any)
            text_printf(&text, ", #stablehlo.bounds<%.*s>", (int)bounds.size - 1, bounds.data);
        text_puts(&text, ">");
        text_free(&bounds);
    }
    return text_take(&text);
}

static void check(const char *result_type, const char *body, int64_t least) {
    text_t pattern = {0};
    text_printf(&pattern,
                "func.func @main(%%x: $(n,3,f32), %%k: $(n,i32), %%w: $(3,2,f32), %%i: $(i32)) -> %s {\n"
                "%%zero = stablehlo.constant dense<0.0> : $(f32)\n %%low = stablehlo.constant dense<-9.0> : $(f32)\n"
                "%%n = stablehlo.get_dimension_size %%x, dim = 0 : ($(n,3,f32)) -> $(i32)\n"
                "%%t = stablehlo.transpose %%x, dims = [1, 0] : ($(n,3,f32)) -> $(3,n,f32)\n%s\n return %%y : %s }",
                result_type, body, result_type);
    for (int64_t n = least; n <= BOUND; n++) {
        trial_t exact = {.program = expand(pattern.data, n, false), .replicas = 2};
        trial_t padded = {.program = expand(pattern.data, BOUND, true), .replicas = 2};
        /* Of one core, or of three that cut the rows, or of two with a program each. */
        padded.cores = (size_t[]){1, 3, 2}[n % 3];
        padded.argument_count = 4;
        padded.arguments[0].sharding = (const char *[]){"", "[3, 1]", "core 1"}[n % 3];
        trial_fill(&exact, 5, n);
        trial_fill(&padded, 5, n);
        trial_run(&exact);
        trial_run(&padded);
        trial_assert_same(&padded, &exact, 1e-5);
        free((char *)exact.program);
        free((char *)padded.program);
        trial_free(&exact);
        trial_free(&padded);
    }
    text_free(&pattern);
}

Test(pad, reductions_and_dots) {
    check("$(3,f32)",
          "%e = stablehlo.exponential %x : $(n,3,f32)\n"
          "%y = stablehlo.reduce(%e init: %zero) applies stablehlo.add across dimensions = [0] : ($(n,3,f32), $(f32)) "
          "-> $(3,f32)",
          0);
    check("$(n,f32)",
          "%y = stablehlo.reduce(%t init: %low) applies stablehlo.maximum across dimensions = [0] : ($(3,n,f32), "
          "$(f32)) -> $(n,f32)",
          0);
    check("$(f32)",
          "%s = stablehlo.reduce(%x init: %low) applies stablehlo.maximum across dimensions = [0, 1] : ($(n,3,f32), "
          "$(f32)) -> $(f32)\n"
          "%c = stablehlo.convert %n : ($(i32)) -> $(f32)\n %y = stablehlo.multiply %s, %c : $(f32)",
          0);
    check("$(3,2,f32)",
          "%h = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : ($(n,3,f32), $(3,2,f32)) -> $(n,2,f32)\n"
          "%g = stablehlo.dot_general %t, %h, contracting_dims = [1] x [0] : ($(3,n,f32), $(n,2,f32)) -> $(3,2,f32)\n"
          "%y = " ALL_SUM("%g", "$(3,2,f32)"),
          0);
    check("$(n,n,f32)",
          "%y = stablehlo.dot_general %x, %t, contracting_dims = [1] x [0] : ($(n,3,f32), $(3,n,f32)) -> $(n,n,f32)",
          0);
    check("$(n,3,f32)", "%y = " ALL_SUM("%x", "$(n,3,f32)"), 1);
}

#define BATCH "$(n,3,f32)"
#define VECTOR "$(3,f32)"
#define FEATURES "%f = stablehlo.constant dense<[0.5, 1.0, 2.0]> : " VECTOR "\n"
#define NORM_ATTRS " {epsilon = 0.01 : f32, feature_index = 1} : "

Test(pad, ops_that_are_rewritten) {
    check(BATCH,
          "%e = chlo.erf %x : " BATCH " -> " BATCH "\n"
          "%c = \"chlo.constant_like\"(%x) {value = 2.5 : f32} : (" BATCH ") -> " BATCH "\n"
          "%y = chlo.next_after %e, %c : " BATCH ", " BATCH " -> " BATCH,
          0);
    check("$(n,2,i32)", "%v, %y = chlo.top_k(%x, k = 2) : " BATCH " -> ($(n,2,f32), $(n,2,i32))", 0);
    check("$(3,2,f32)", "%y, %v = chlo.top_k(%t, k = 2) : $(3,n,f32) -> ($(3,2,f32), $(3,2,i32))", 2);
    check(BATCH,
          FEATURES "%y, %m, %v = \"stablehlo.batch_norm_training\"(%x, %f, %f)" NORM_ATTRS "(" BATCH ", " VECTOR
                   ", " VECTOR ") -> (" BATCH ", " VECTOR ", " VECTOR ")",
          1);
    check(BATCH,
          FEATURES "%y, %s, %o = \"stablehlo.batch_norm_grad\"(%x, %f, %f, %f, %x)" NORM_ATTRS "(" BATCH ", " VECTOR
                   ", " VECTOR ", " VECTOR ", " BATCH ") -> (" BATCH ", " VECTOR ", " VECTOR ")",
          1);
}

#define STEPS "$(n,3,!quant.uniform<i8:f32, 0.25:3>)"

Test(pad, quantized_types) {
    check(BATCH,
          "%q = stablehlo.uniform_quantize %x : (" BATCH ") -> " STEPS "\n"
          "%s = stablehlo.multiply %q, %q : " STEPS "\n"
          "%y = stablehlo.uniform_dequantize %s : (" STEPS ") -> " BATCH,
          0);
}

Test(pad, shapes_and_movement) {
    check("$(3n,f32)", "%y = stablehlo.reshape %x : ($(n,3,f32)) -> $(3n,f32)", 0);
    check("$(3n,f32)", "%y = stablehlo.reshape %t : ($(3,n,f32)) -> $(3n,f32)", 0);
    check("$(3,n,f32)", "%y = stablehlo.reshape %x : ($(n,3,f32)) -> $(3,n,f32)", 0);
    check("$(3,2n+2,f32)",
          "%y = stablehlo.concatenate %t, %w, %t, dim = 1 : ($(3,n,f32), $(3,2,f32), $(3,n,f32)) -> $(3,2n+2,f32)", 0);
    check("$(n,3,f32)", "%y = stablehlo.reverse %x, dims = [0, 1] : $(n,3,f32)", 0);
    check("$(2n+2,4,f32)",
          "%y = stablehlo.pad %x, %low, low = [1, 0], high = [2, 1], interior = [1, 0] : ($(n,3,f32), $(f32)) -> "
          "$(2n+2,4,f32)",
          1);
    check("$(2,3,f32)",
          "%y = stablehlo.dynamic_slice %x, %i, %i, sizes = [2, 3] : ($(n,3,f32), $(i32), $(i32)) -> $(2,3,f32)", 2);
    check("$(n,3,f32)",
          "%y = stablehlo.dynamic_update_slice %x, %w, %i, %i : ($(n,3,f32), $(3,2,f32), $(i32), $(i32)) -> $(n,3,f32)",
          3);
    check("$(n,3,f32)",
          "%a = stablehlo.reshape %n : ($(i32)) -> $(1,i32)\n %b = stablehlo.constant dense<3> : $(1,i32)\n"
          "%s = stablehlo.concatenate %a, %b, dim = 0 : ($(1,i32), $(1,i32)) -> $(2,i32)\n"
          "%l = stablehlo.dynamic_broadcast_in_dim %low, %s, dims = [] : ($(f32), $(2,i32)) -> $(n,3,f32)\n"
          "%r = stablehlo.dynamic_iota %s, dim = 0 : ($(2,i32)) -> $(n,3,f32)\n %y = stablehlo.add %l, %r : $(n,3,f32)",
          0);
}

#define ROWS \
    "#stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>"

Test(pad, indexing_and_sorting) {
    check("$(n,2,f32)",
          "%y = \"stablehlo.gather\"(%w, %k) {dimension_numbers = " ROWS
          ", slice_sizes = array<i64: 1, 2>} : ($(3,2,f32), $(n,i32)) -> $(n,2,f32)",
          0);
    check("$(n,3,f32)",
          "%y = \"stablehlo.gather\"(%x, %k) {dimension_numbers = " ROWS
          ", slice_sizes = array<i64: 1, 3>} : ($(n,3,f32), $(n,i32)) -> $(n,3,f32)",
          1);
    check("$(2,3,f32)",
          "%v = stablehlo.transpose %w, dims = [1, 0] : ($(3,2,f32)) -> $(2,3,f32)\n %m = stablehlo.abs %k : $(n,i32)\n"
          "%y = \"stablehlo.scatter\"(%v, %m, %x) " SUM_REGION(
              "f32") " {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1],"
                     " inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : "
                     "($(2,3,f32), $(n,i32), $(n,3,f32)) -> $(2,3,f32)",
          0);
    check("$(n,i32)",
          "%y = \"stablehlo.sort\"(%k) ({ ^bb0(%a: $(i32), %b: $(i32)):\n %c = stablehlo.compare LT, %a, %b : ($(i32), "
          "$(i32)) -> $(i1)\n"
          "stablehlo.return %c : $(i1) }) {dimension = 0 : i64} : ($(n,i32)) -> $(n,i32)",
          0);
}

Test(pad, windows) {
    check("$(n,3,f32)",
          "%y = \"stablehlo.reduce_window\"(%x, %zero) " SUM_REGION(
              "f32") " {window_dimensions = array<i64: 3, 1>, padding = dense<[[1, 1], [0, 0]]> : tensor<2x2xi64>} : "
                     "($(n,3,f32), $(f32)) -> $(n,3,f32)",
          1);
    check("$(1,n+1,1,f32)",
          "%a = stablehlo.reshape %x : ($(n,3,f32)) -> $(1,n,3,f32)\n %f = stablehlo.reshape %w : ($(3,2,f32)) -> "
          "$(2,3,1,f32)\n"
          "%y = stablehlo.convolution(%a, %f) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {pad = [[1, 1]]}"
          " {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : ($(1,n,3,f32), $(2,3,1,f32)) -> "
          "$(1,n+1,1,f32)",
          1);
}

Test(pad, loops_and_branches) {
    check(
        "$(n,3,f32)",
        "%one = stablehlo.constant dense<1> : $(i32)\n %r:2 = stablehlo.while(%j = %i, %a = %x) : $(i32), $(n,3,f32)\n"
        "cond { %c = stablehlo.compare LT, %j, %n : ($(i32), $(i32)) -> $(i1)\n stablehlo.return %c : $(i1) }\n"
        "do { %l = stablehlo.add %j, %one : $(i32)\n %b = stablehlo.reverse %a, dims = [0] : $(n,3,f32)\n"
        "  %s = stablehlo.subtract %b, %x : $(n,3,f32)\n stablehlo.return %l, %s : $(i32), $(n,3,f32) }\n"
        "%y = \"stablehlo.case\"(%i) ({ stablehlo.return %x : $(n,3,f32) }, { stablehlo.return %r#1 : $(n,3,f32) }) : "
        "($(i32)) -> $(n,3,f32)",
        0);
}

#define OPEN "tensor<?xf32, #stablehlo.bounds<4>>"

Test(pad, a_result_has_its_size_checked_against_the_bound) {
    trial_t trial = {
        .program = "func.func @main(%x: tensor<4xf32>, %n: tensor<i32>) -> " OPEN " {\n"
                   "%y = stablehlo.set_dimension_size %x, %n, dim = 0 : (tensor<4xf32>, tensor<i32>) -> " OPEN "\n"
                   "return %y : " OPEN " }"};
    trial_fill(&trial, 1, 0);
    cr_assert_eq(trial.plan.signature.results.items[0].sizes.items[0], 1);
    cr_assert_eq(trial.plan.signature.results.items[1].kind, SHOAL_KIND_SIZE);
    *(int32_t *)trial.inputs[1].data = 3;
    trial_run(&trial);
    cr_assert_eq(trial.outputs[0].shape.dims[0], 3);
    *(int32_t *)trial.inputs[1].data = 5;
    shoal_status_t status = plan_run(&trial.plan, trial.inputs, &trial.arena, &trial.outputs);
    cr_assert_not_null(strstr(shoal_status_message(status), "dimension 0 has size 5, and its bound is 4"), "%s",
                       shoal_status_message(status));
    shoal_status_free(status);
    trial_free(&trial);
}

Test(pad, refuses_what_it_cannot_mask) {
    trial_refused(&(trial_t){.program = "func.func @main(%x: " OPEN ") -> " OPEN " {\n"
                                        "%y = stablehlo.custom_call @mystery(%x) : (" OPEN ") -> " OPEN
                                        "\n return %y : " OPEN " }"},
                  "cannot take or give a tensor with a bounded dimension");
}
