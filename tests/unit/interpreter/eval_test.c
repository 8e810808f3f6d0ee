/* What the interpreter promises its callers: ownership, memory, cancelling and errors. tests/ops has the values. */
#include <criterion/criterion.h>
#include <math.h>
#include <pthread.h>

#include "common/stablehlo/interpreter/eval.h"
#include "common/stablehlo/read/read.h"
#include "worker/device/device.h"

static ir_module_t *parse(const char *text) {
    ir_module_t *module = NULL;
    shoal_status_t status = ir_read("test.mlir", text, strlen(text), &module);
    cr_assert_null(status, "%s", shoal_status_message(status));
    return module;
}

static const ir_region_t *body_of(const ir_module_t *module) {
    return ir_module_find(module, "main")->body;
}

static blob_t *integers(blob_pool_t *pool, const int32_t *values, size_t count) {
    blob_t *blob = NULL;
    cr_assert_null(blob_copy(pool, values, count * sizeof *values, &blob));
    return blob;
}

static void expect_error(shoal_status_t status, shoal_code_t code, const char *words) {
    cr_expect_eq(shoal_status_code(status), code, "%s", shoal_status_message(status));
    cr_expect_not_null(strstr(shoal_status_message(status), words), "%s", shoal_status_message(status));
    shoal_status_free(status);
}

/* Counts in twos until it meets the limit, and writes each count at its own index. */
static const char loop[] =
    "!x = tensor<4xi32>\n"
    "func.func @main(%x: !x, %limit: tensor<i32>) -> !x {\n"
    "  %zero = stablehlo.constant dense<0> : tensor<i32>\n"
    "  %r:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, !x cond {\n"
    "    %more = stablehlo.compare NE, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
    "    stablehlo.return %more : tensor<i1>\n"
    "  } do {\n"
    "    %item = stablehlo.broadcast_in_dim %i, dims = [] : (tensor<i32>) -> tensor<1xi32>\n"
    "    %z = stablehlo.dynamic_update_slice %y, %item, %i : (!x, tensor<1xi32>, tensor<i32>) -> !x\n"
    "    %two = stablehlo.constant dense<2> : tensor<i32>\n"
    "    %next = stablehlo.add %i, %two : tensor<i32>\n"
    "    stablehlo.return %next, %z : tensor<i32>, !x\n"
    "  }\n"
    "  return %r#1 : !x\n"
    "}";

Test(eval, a_loop_works_in_place_only_on_an_argument_that_nobody_else_holds) {
    ir_module_t *module = parse(loop);
    const int32_t before[] = {9, 9, 9, 9}, after[] = {0, 9, 2, 9};
    for (int shared = 0; shared < 2; shared++) {
        blob_t *x = integers(NULL, before, 4), *held = shared ? blob_retain(x) : NULL, *result;
        blob_t *arguments[] = {x, integers(NULL, (int32_t[]){4}, 1)};
        cr_assert_null(eval_region(&(eval_context_t){.module = module}, body_of(module), arguments, &result));
        cr_expect_arr_eq(result->data, after, sizeof after);
        cr_expect_eq(result == x, !shared);
        if (held)
            cr_expect_arr_eq(held->data, before, sizeof before);
        blob_release(held);
        blob_release(result);
    }
    ir_module_destroy(&module);
}

static blob_t *give_user(void *user, const ir_value_t *value) {
    cr_expect_null(value->op);
    return user;
}

Test(eval, one_op_borrows_its_operands_and_asks_for_outer_values) {
    ir_module_t *module = parse(loop);
    const int32_t before[] = {9, 9, 9, 9}, after[] = {0, 9, 9, 9};
    blob_t *operands[] = {integers(NULL, (int32_t[]){0}, 1), integers(NULL, before, 4)}, *results[2];
    eval_context_t context = {.module = module, .captured = give_user, .user = integers(NULL, (int32_t[]){2}, 1)};
    cr_assert_null(eval_op(&context, body_of(module)->first->next, operands, results));
    cr_expect_arr_eq(results[1]->data, after, sizeof after);
    cr_expect_arr_eq(operands[1]->data, before, sizeof before);
    blob_t *all[] = {operands[0], operands[1], results[0], results[1], context.user};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        cr_expect(blob_is_unique(all[i]));
        blob_release(all[i]);
    }
    ir_module_destroy(&module);
}

typedef struct {
    blob_pool_t *pool;
    uint64_t idle_bytes;
    atomic_bool cancel;
} watch_t;

static void *cancel_once_running(void *argument) {
    watch_t *watch = argument;
    while (blob_pool_usage(watch->pool).peak_bytes <= watch->idle_bytes)
        sched_yield();
    watch->cancel = true;
    return NULL;
}

Test(eval, an_endless_loop_is_cancelled_and_frees_everything) {
    ir_module_t *module = parse(loop);
    watch_t watch = {.pool = blob_pool_new(0)};
    blob_t *arguments[] = {integers(watch.pool, (int32_t[4]){0}, 4), integers(watch.pool, (int32_t[]){1}, 1)}, *result;
    watch.idle_bytes = blob_pool_usage(watch.pool).peak_bytes;
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, cancel_once_running, &watch), 0);
    eval_context_t context = {.module = module, .pool = watch.pool, .cancel = &watch.cancel};
    expect_error(eval_region(&context, body_of(module), arguments, &result), SHOAL_CANCELLED, "cancelled");
    pthread_join(thread, NULL);
    cr_expect_eq(blob_pool_usage(watch.pool).used_bytes, 0);
    blob_pool_destroy(&watch.pool);
    ir_module_destroy(&module);
}

Test(eval, running_out_of_memory_at_any_point_frees_everything) {
    ir_module_t *module = parse("func.func @main() -> tensor<40xi32> {\n"
                                "  %x = stablehlo.iota dim = 1 : tensor<70x40xi32>\n"
                                "  %zero = stablehlo.constant dense<0> : tensor<i32>\n"
                                "  %y = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]"
                                "    : (tensor<70x40xi32>, tensor<i32>) -> tensor<40xi32>\n"
                                "  return %y : tensor<40xi32>\n"
                                "}");
    blob_t *result = NULL;
    size_t failures = 0;
    for (uint64_t limit = 64; !result; limit += 64) {
        eval_context_t context = {.module = module, .pool = blob_pool_new(limit)};
        shoal_status_t status = eval_region(&context, body_of(module), NULL, &result);
        if (status) {
            cr_assert_eq(shoal_status_code(status), SHOAL_RESOURCE_EXHAUSTED);
            cr_assert_eq(blob_pool_usage(context.pool).used_bytes, 0);
            shoal_status_free(status);
            failures++;
        }
        blob_pool_destroy(&context.pool);
    }
    cr_expect_gt(failures, 100);
    cr_expect_eq(((const int32_t *)result->data)[39], 39 * 70);
    blob_release(result);
    ir_module_destroy(&module);
}

Test(eval, combine_applies_a_region_in_place) {
    ir_module_t *module = parse("func.func @main(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {\n"
                                "  %ten = stablehlo.constant dense<10> : tensor<i32>\n"
                                "  %c = stablehlo.multiply %a, %ten : tensor<i32>\n"
                                "  %d = stablehlo.subtract %c, %b : tensor<i32>\n"
                                "  return %d : tensor<i32>\n"
                                "}");
    enum { COUNT = 1000 };
    int32_t left[COUNT], right[COUNT];
    for (int i = 0; i < COUNT; i++)
        left[i] = right[i] = i;
    cr_assert_null(eval_combine(&(eval_context_t){.module = module}, body_of(module), left, right, right, COUNT));
    for (int i = 0; i < COUNT; i++)
        cr_assert_eq(right[i], 9 * i);
    ir_module_destroy(&module);
}

Test(eval, a_dynamic_op_checks_its_operands_against_its_type) {
    ir_module_t *module = parse("func.func @main(%start: tensor<1xi32>, %limit: tensor<1xi32>) -> tensor<2xi32> {\n"
                                "  %x = stablehlo.iota dim = 0 : tensor<9xi32>\n"
                                "  %step = stablehlo.constant dense<3> : tensor<1xi32>\n"
                                "  %y = \"stablehlo.real_dynamic_slice\"(%x, %start, %limit, %step)"
                                "    : (tensor<9xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>\n"
                                "  return %y : tensor<2xi32>\n"
                                "}");
    eval_context_t context = {.module = module};
    blob_t *good[] = {integers(NULL, (int32_t[]){2}, 1), integers(NULL, (int32_t[]){7}, 1)}, *result;
    cr_assert_null(eval_region(&context, body_of(module), good, &result));
    cr_expect_arr_eq(result->data, ((int32_t[]){2, 5}), 2 * sizeof(int32_t));
    blob_release(result);
    blob_t *bad[] = {integers(NULL, (int32_t[]){2}, 1), integers(NULL, (int32_t[]){9}, 1)};
    expect_error(eval_region(&context, body_of(module), bad, &result), SHOAL_INVALID_ARGUMENT, "a size of 3");
    ir_module_destroy(&module);
}

enum { SAMPLES = 20000 };

static void expect_moments(const blob_t *blob, double mean, double deviation) {
    const float *values = blob->data;
    double sum = 0, squares = 0;
    for (int i = 0; i < SAMPLES; i++) {
        sum += values[i];
        squares += (values[i] - mean) * (values[i] - mean);
    }
    cr_expect_float_eq(sum / SAMPLES, mean, 0.03 * deviation);
    cr_expect_float_eq(sqrt(squares / SAMPLES), deviation, 0.03 * deviation);
}

Test(eval, rng_has_its_distribution_and_follows_the_seed) {
    ir_module_t *module =
        parse("!all = tensor<20000xf32>\n!f = tensor<f32>\n!i = tensor<i8>\n!n = tensor<1xi64>\n"
              "func.func @main() -> (!all, !all, !all) {\n"
              "  %a = stablehlo.constant dense<2.0> : !f\n"
              "  %b = stablehlo.constant dense<5.0> : !f\n"
              "  %i = stablehlo.constant dense<-1> : !i\n"
              "  %j = stablehlo.constant dense<3> : !i\n"
              "  %n = stablehlo.constant dense<20000> : !n\n"
              "  %u = stablehlo.rng %a, %b, %n, distribution = UNIFORM : (!f, !f, !n) -> !all\n"
              "  %g = stablehlo.rng %a, %b, %n, distribution = NORMAL : (!f, !f, !n) -> !all\n"
              "  %k = stablehlo.rng %i, %j, %n, distribution = UNIFORM : (!i, !i, !n) -> tensor<20000xi8>\n"
              "  %w = stablehlo.convert %k : (tensor<20000xi8>) -> !all\n"
              "  return %u, %g, %w : !all, !all, !all\n"
              "}");
    const uint64_t seeds[] = {7, 7, 8};
    blob_t *runs[3][3];
    for (int run = 0; run < 3; run++)
        cr_assert_null(
            eval_region(&(eval_context_t){.module = module, .seed = seeds[run]}, body_of(module), NULL, runs[run]));
    expect_moments(runs[0][0], 3.5, sqrt(0.75));
    expect_moments(runs[0][1], 2, 5);
    expect_moments(runs[0][2], 0.5, sqrt(1.25));
    for (int r = 0; r < 3; r++) {
        cr_expect_arr_eq(runs[0][r]->data, runs[1][r]->data, runs[0][r]->size);
        cr_expect_arr_neq(runs[0][r]->data, runs[2][r]->data, runs[0][r]->size);
        for (int run = 0; run < 3; run++)
            blob_release(runs[run][r]);
    }
    ir_module_destroy(&module);
}

Test(reference, a_result_outlives_its_executable_and_an_unknown_op_is_named) {
    device_list_t devices = {0};
    expect_error(device_open(&(device_config_t){.kind = "referee"}, &devices), SHOAL_INVALID_ARGUMENT, "reference");
    cr_assert_null(device_open(&(device_config_t){.kind = "reference"}, &devices));
    device_t *device = devices.items[0];
    device_executable_t *executable;
    ir_module_t *module = parse("func.func @main() -> tensor<2xi32> {\n"
                                "  %x = stablehlo.constant dense<[3, 4]> : tensor<2xi32>\n"
                                "  return %x : tensor<2xi32>\n"
                                "}");
    const void *literal = ir_dict_get(body_of(module)->first->attrs, "value")->data;
    cr_assert_null(device->vtable->compile(device, module, &executable));
    blob_t *result;
    cr_assert_null(device->vtable->launch(device, executable, &(device_launch_t){.out_results = &result}));
    cr_expect_neq(result->data, literal);
    device->vtable->unload(device, executable);
    cr_expect_arr_eq(result->data, ((int32_t[]){3, 4}), 2 * sizeof(int32_t));
    blob_release(result);

    module = parse("func.func @main() {\n %id = stablehlo.replica_id : tensor<ui32>\n return\n}");
    expect_error(device->vtable->compile(device, module, &executable), SHOAL_UNIMPLEMENTED, "stablehlo.replica_id");
    device_destroy(&device);
    VEC_FREE(&devices);
}
