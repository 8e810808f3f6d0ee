/* Inexact ops and whole training steps stay within the bounds that docs/internals/cpu.md states. */
#include <math.h>
#include <stdio.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/stablehlo/ir/build.h"
#include "tests/unit/cpu/harness.h"

/* A third of them are of any size, subnormal ones aside; the first few are special. */
static void widen_range(blob_t *blob, uint64_t seed) {
    static const float special[] = {0.0F,  -0.0F, INFINITY, -INFINITY, NAN,   1,      -1,
                                    88.7F, 88.8F, -87.3F,   -104,      3e38F, -3e38F, 2e-38F};
    float *values = blob->data;
    for (size_t i = 0; i < blob->size / sizeof *values; i++) {
        if (i < COUNT_OF(special))
            values[i] = special[(i + seed) % COUNT_OF(special)];
        else if (i % 3 == 0)
            values[i] = ldexpf(values[i], (int)(hash_mix(seed + i) % 200) - 100);
    }
}

Test(cpu_accuracy, functions_are_within_four_ulps) {
    static const ir_op_kind_t kinds[] = {OP_POWER, OP_ATAN2,        OP_EXPONENTIAL, OP_EXPONENTIAL_MINUS_ONE,
                                         OP_LOG,   OP_LOG_PLUS_ONE, OP_TANH,        OP_LOGISTIC,
                                         OP_RSQRT, OP_CBRT,         OP_SINE,        OP_COSINE,
                                         OP_TAN};
    for (size_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
        ir_op_kind_t kind = kinds[i / 2];
        ir_module_t *module = ir_module_new();
        const ir_type_t *type = ir_type_tensor(module, SHOAL_F32, 1, (int64_t[]){i % 2 ? 40001 : 999});
        ir_function_t *function = ir_function_new(module, "main", (const ir_type_t *[]){type, type}, 2);
        ir_builder_t builder = {.module = module, .region = function->body};
        ir_value_t *result =
            ir_build(&builder, kind, function->body->arguments, kind == OP_POWER || kind == OP_ATAN2 ? 2 : 1, type);
        ir_build_return(&builder, &result, 1);
        ir_function_sync_results(module, function);
        tensors_t arguments = random_arguments(module, i, 12);
        widen_range(arguments.items[0], 0);
        widen_range(arguments.items[1], i);
        expect_like_reference(ir_op_name(kind), module, arguments, (tolerance_t){.ulps = 4});
        release_tensors(&arguments);
        ir_module_destroy(&module);
    }
}

/* The generated code has polynomials of its own for these two. */
Test(cpu_accuracy, exp_and_tanh_are_within_four_ulps_all_along_the_line) {
    ir_module_t *module =
        read_module("func.func @main(%x: tensor<262144xf32>) -> (tensor<262144xf32>, tensor<262144xf32>) {\n"
                    "  %0 = stablehlo.exponential %x : tensor<262144xf32>\n"
                    "  %1 = stablehlo.tanh %x : tensor<262144xf32>\n"
                    "  return %0, %1 : tensor<262144xf32>, tensor<262144xf32>\n}");
    tensors_t arguments = random_arguments(module, 5, 1);
    float *values = arguments.items[0]->data;
    for (int i = 0; i < 262144; i++)
        values[i] = ldexpf(values[i], i % 12 - 4);
    expect_like_reference("exp and tanh", module, arguments, (tolerance_t){.ulps = 4});
    release_tensors(&arguments);
    ir_module_destroy(&module);
}

/* The first rows have one NaN or infinity each, in every place. The rest are zeros of either sign. */
Test(cpu_accuracy, extremes_of_rows_keep_nan_and_the_sign_of_zero) {
    ir_module_t *module =
        read_module("func.func @main(%x: tensor<256x64xf32>) -> (tensor<256xf32>, tensor<256xf32>) {\n"
                    "  %least = stablehlo.constant dense<0xFF800000> : tensor<f32>\n"
                    "  %most = stablehlo.constant dense<0x7F800000> : tensor<f32>\n"
                    "  %0 = stablehlo.reduce(%x init: %least) applies stablehlo.maximum across dimensions = [1]"
                    " : (tensor<256x64xf32>, tensor<f32>) -> tensor<256xf32>\n"
                    "  %1 = stablehlo.reduce(%x init: %most) applies stablehlo.minimum across dimensions = [1]"
                    " : (tensor<256x64xf32>, tensor<f32>) -> tensor<256xf32>\n"
                    "  return %0, %1 : tensor<256xf32>, tensor<256xf32>\n}");
    tensors_t arguments = random_arguments(module, 9, 1);
    float(*rows)[64] = arguments.items[0]->data;
    for (int i = 0; i < 64; i++) {
        rows[i][i] = NAN;
        rows[64 + i][i] = i % 2 ? INFINITY : -INFINITY;
        for (int j = 0; j < 64; j++) {
            rows[128 + i][j] = i == j ? 0.0F : -0.0F;
            rows[192 + i][j] = -rows[128 + i][j];
        }
    }
    expect_like_reference("extremes", module, arguments, (tolerance_t){0});
    release_tensors(&arguments);
    ir_module_destroy(&module);
}

static void expect_text_like_reference(const char *label, const char *text, tolerance_t tolerance) {
    ir_module_t *module = read_module(text);
    tensors_t arguments = random_arguments(module, 1, 1);
    expect_like_reference(label, module, arguments, tolerance);
    release_tensors(&arguments);
    ir_module_destroy(&module);
}

/* These sums are inexact, so their bits show any change in the order of the additions. */
Test(cpu_accuracy, long_sums_keep_their_order) {
    expect_text_like_reference(
        "sums",
        "func.func @main(%a: tensor<300x1100xf32>, %b: tensor<1100x70xf32>, %c: tensor<300x70xf32>)"
        " -> (tensor<300x70xf32>, tensor<1100x70xf32>, tensor<1100xf32>, tensor<300xf32>, tensor<f32>) {\n"
        "  %zero = stablehlo.constant dense<0.0> : tensor<f32>\n"
        "  %size = stablehlo.abs %a : tensor<300x1100xf32>\n"
        "  %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0] : (tensor<300x1100xf32>, "
        "tensor<1100x70xf32>) -> tensor<300x70xf32>\n"
        "  %1 = stablehlo.dot_general %a, %c, contracting_dims = [0] x [0] : (tensor<300x1100xf32>, "
        "tensor<300x70xf32>) -> tensor<1100x70xf32>\n"
        "  %2 = stablehlo.reduce(%a init: %zero) applies stablehlo.add across dimensions = [0] : "
        "(tensor<300x1100xf32>, tensor<f32>) -> tensor<1100xf32>\n"
        "  %3 = stablehlo.reduce(%a init: %zero) applies stablehlo.add across dimensions = [1] : "
        "(tensor<300x1100xf32>, tensor<f32>) -> tensor<300xf32>\n"
        "  %4 = stablehlo.reduce(%size init: %zero) applies stablehlo.add across dimensions = [0, 1] : "
        "(tensor<300x1100xf32>, tensor<f32>) -> tensor<f32>\n"
        "  return %0, %1, %2, %3, %4 : tensor<300x70xf32>, tensor<1100x70xf32>, tensor<1100xf32>, tensor<300xf32>, "
        "tensor<f32>\n"
        "}",
        (tolerance_t){.of_range = 1e-5});
}

/* As one replica runs it. With `as_bf16`, every f32 tensor becomes bf16. */
static ir_module_t *read_example(const char *model, const char *program, bool as_bf16) {
    char path[64];
    snprintf(path, sizeof path, "examples/%s/%s.mlir", model, program);
    blob_t *file = NULL;
    expect_ok(file_read(path, MAX_PROGRAM_BYTES, &file));
    text_t text = {0};
    for (const char *at = file->data, *end = at + file->size; at < end;) {
        bool is_f32 = as_bf16 && end - at >= 4 && memcmp(at, "f32>", 4) == 0;
        bool is_bits = as_bf16 && end - at >= 12 && memcmp(at, "<0x", 3) == 0 && at[11] == '>';
        text_append(&text, is_f32 ? "bf16" : at, is_f32 ? 4 : is_bits ? 7 : 1);
        at += is_f32 ? 3 : is_bits ? 11 : 1;
    }
    ir_module_t *module = read_module(text_string(&text));
    ir_region_t *body = ir_module_find(module, "main")->body;
    IR_EACH_OP (op, body) {
        for (size_t i = 0; op->kind == OP_ALL_REDUCE && i < op->result_count; i++)
            ir_replace(op->results[i], op->operands[i]);
        if (op->kind == OP_ALL_REDUCE)
            ir_op_remove(op);
    }
    ir_resolve(body);
    text_free(&text);
    blob_release(file);
    return module;
}

static const char *const models[] = {"mlp", "conv", "resnet", "transformer"};

Test(cpu_accuracy, examples_have_no_fallbacks) {
    static const char *const programs[] = {"step", "evaluate", "init"};
    device_t *device = open_cpu(NULL, 1, NULL);
    for (size_t i = 0; i < 5 * COUNT_OF(models); i++) {
        bool as_bf16 = i % 5 >= 3;
        ir_module_t *module = read_example(models[i / 5], programs[i % 5 % 3], as_bf16);
        device_executable_t *executable = compile_on(device, module);
        const ir_op_t *const *ops = executable->compiler.fallbacks.items;
        if (executable->compiler.fallbacks.count)
            cr_assert_fail("%s/%s in %s: %s", models[i / 5], programs[i % 5 % 3], as_bf16 ? "bf16" : "f32",
                           ir_op_name(ops[0]->kind));
        device->vtable->unload(device, executable);
        ir_module_destroy(&module);
    }
    device_destroy(&device);
}

/* The state is the weights, their first and second moments, and the count of steps. */
static void check_training_step(const char *model) {
    ir_module_t *module = read_example(model, "step", false);
    const ir_function_t *entry = ir_module_find(module, "main");
    tensors_t arguments = random_arguments(module, 7, 0.1);
    size_t weights = 0;
    while (entry->body->arguments[3 * weights]->type->rank > 0)
        weights++;
    for (size_t i = weights; i < arguments.count; i++) {
        const ir_type_t *type = entry->body->arguments[i]->type;
        for (int64_t j = 0, count = ir_type_elements(type); j < count && type->dtype == SHOAL_F32; j++)
            ((float *)arguments.items[i]->data)[j] = i < 2 * weights ? 0 : type->rank ? 1e-4F : 1;
        for (int64_t j = 0, count = ir_type_elements(type); j < count && type->dtype == SHOAL_I32; j++)
            ((int32_t *)arguments.items[i]->data)[j] = (int32_t)(j % 9 + 1);
    }
    expect_like_reference(model, module, arguments, (tolerance_t){.of_range = 1e-4});
    release_tensors(&arguments);
    ir_module_destroy(&module);
}

Test(cpu_accuracy, training_steps_match_the_reference) {
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        if (getenv("SHOAL_TEST_FULL") || strcmp(models[i], "resnet") != 0)
            check_training_step(models[i]);
    }
}
