/* The device's contract: fusion, updates in place, fallbacks, failures and the fingerprint. */
#include <pthread.h>
#include <sched.h>

#include "tests/unit/cpu/harness.h"

#define BIG "tensor<256x1024xf32>"
#define BIG_BYTES (256 * 1024 * sizeof(float))

typedef struct {
    blob_pool_t *pool;
    device_t *device;
    ir_module_t *module;
    device_executable_t *executable;
    tensors_t arguments, results;
} trial_t;

/* The arguments come from the pool, and nobody else holds them. */
static trial_t start_trial(const char *text, uint64_t limit_bytes) {
    trial_t trial = {.pool = blob_pool_new(limit_bytes), .module = read_module(text)};
    trial.device = open_cpu(NULL, 2, trial.pool);
    trial.executable = compile_on(trial.device, trial.module);
    tensors_t random = random_arguments(trial.module, 3, 1);
    for (; trial.arguments.count < random.count; trial.arguments.count++) {
        blob_t *from = random.items[trial.arguments.count];
        expect_ok(blob_copy(trial.pool, from->data, from->size, &trial.arguments.items[trial.arguments.count]));
    }
    release_tensors(&random);
    return trial;
}

static shoal_status_t launch_trial(trial_t *trial, const atomic_bool *cancel) {
    device_launch_t launch = {trial->arguments.items, trial->results.items, .cancel = cancel};
    TRY(trial->device->vtable->launch(trial->device, trial->executable, &launch));
    trial->results.count = ir_module_find(trial->module, "main")->result_count;
    return NULL;
}

static void end_trial(trial_t *trial) {
    release_tensors(&trial->results);
    trial->device->vtable->unload(trial->device, trial->executable);
    device_destroy(&trial->device);
    cr_assert_eq(blob_pool_usage(trial->pool).used_bytes, 0);
    blob_pool_destroy(&trial->pool);
    ir_module_destroy(&trial->module);
}

static void expect_error(shoal_status_t status, shoal_code_t code, const char *words) {
    cr_assert_eq(shoal_status_code(status), code, "%s", shoal_status_message(status));
    cr_assert_not_null(strstr(shoal_status_message(status), words), "%s", shoal_status_message(status));
    shoal_status_free(status);
}

static const char momentum[] = "func.func @main(%w: " BIG ", %m: " BIG ", %g: " BIG ") -> (" BIG ", " BIG ") {\n"
                               "  %decay = stablehlo.constant dense<0.9> : " BIG "\n"
                               "  %0 = stablehlo.multiply %m, %decay : " BIG "\n"
                               "  %1 = stablehlo.add %0, %g : " BIG "\n"
                               "  %2 = stablehlo.subtract %w, %1 : " BIG "\n"
                               "  return %2, %1 : " BIG ", " BIG "\n}";

Test(cpu_device, an_update_is_one_pass_in_place) {
    trial_t trial = start_trial(momentum, 3 * BIG_BYTES + BIG_BYTES / 4);
    cr_assert_eq(trial.executable->program->thunk_count, 1);
    blob_t *gradient = blob_retain(trial.arguments.items[2]);
    const void *weights = trial.arguments.items[0]->data, *moments = trial.arguments.items[1]->data;
    expect_ok(launch_trial(&trial, NULL));
    cr_assert_eq(trial.results.items[0]->data, weights);
    cr_assert_eq(trial.results.items[1]->data, moments);
    blob_release(gradient);
    end_trial(&trial);
}

Test(cpu_device, running_out_of_memory_frees_the_arguments) {
    trial_t trial = start_trial(momentum, 3 * BIG_BYTES + BIG_BYTES / 4);
    blob_t *held[] = {blob_retain(trial.arguments.items[0]), blob_retain(trial.arguments.items[1])};
    expect_error(launch_trial(&trial, NULL), SHOAL_RESOURCE_EXHAUSTED, "out of memory");
    blob_release(held[0]);
    blob_release(held[1]);
    end_trial(&trial);
}

Test(cpu_device, an_argument_of_the_wrong_size_is_named) {
    trial_t trial = start_trial(momentum, 0);
    blob_release(trial.arguments.items[1]);
    expect_ok(blob_new(trial.pool, 12, &trial.arguments.items[1]));
    expect_error(launch_trial(&trial, NULL), SHOAL_INVALID_ARGUMENT, "argument 1 has 12 bytes");
    end_trial(&trial);
}

Test(cpu_device, softmax_and_a_transposed_dot_are_a_kernel_each) {
    trial_t trial =
        start_trial("func.func @main(%x: " BIG ", %w: tensor<256x64xf32>) -> tensor<64x1024xf32> {\n"
                    "  %zero = stablehlo.constant dense<0.0> : tensor<f32>\n"
                    "  %0 = stablehlo.exponential %x : " BIG "\n"
                    "  %1 = stablehlo.reduce(%0 init: %zero) applies stablehlo.add across dimensions = [1] : (" BIG
                    ", tensor<f32>) -> tensor<256xf32>\n"
                    "  %2 = stablehlo.broadcast_in_dim %1, dims = [0] : (tensor<256xf32>) -> " BIG "\n"
                    "  %3 = stablehlo.divide %0, %2 : " BIG "\n"
                    "  %4 = stablehlo.transpose %3, dims = [1, 0] : (" BIG ") -> tensor<1024x256xf32>\n"
                    "  %5 = stablehlo.dot_general %4, %w, contracting_dims = [1] x [0] : (tensor<1024x256xf32>, "
                    "tensor<256x64xf32>) -> tensor<1024x64xf32>\n"
                    "  %6 = stablehlo.transpose %5, dims = [1, 0] : (tensor<1024x64xf32>) -> tensor<64x1024xf32>\n"
                    "  return %6 : tensor<64x1024xf32>\n}",
                    0);
    cr_assert_eq(trial.executable->program->thunk_count, 2);
    expect_ok(launch_trial(&trial, NULL));
    end_trial(&trial);
}

Test(cpu_device, a_convolution_and_its_kernel_gradient_need_no_padded_copy) {
    trial_t trial =
        start_trial("func.func @main(%x: tensor<32x7x7x32xf32>, %k: tensor<3x3x32x32xf32>) -> tensor<3x3x32x32xf32> {\n"
                    "  %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],"
                    " window = {pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}"
                    " : (tensor<32x7x7x32xf32>, tensor<3x3x32x32xf32>) -> tensor<32x7x7x32xf32>\n"
                    "  %1 = stablehlo.convolution(%x, %0) dim_numbers = [f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f],"
                    " window = {pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}"
                    " : (tensor<32x7x7x32xf32>, tensor<32x7x7x32xf32>) -> tensor<3x3x32x32xf32>\n"
                    "  return %1 : tensor<3x3x32x32xf32>\n}",
                    0);
    cr_assert_eq(trial.executable->program->thunk_count, 2);
    expect_ok(launch_trial(&trial, NULL));
    end_trial(&trial);
}

/* Writes the turn's number into row `turn`, while it is below the first argument. */
static const char row_loop[] =
    "func.func @main(%turns: tensor<i32>, %x: " BIG ") -> " BIG " {\n"
    "  %zero = stablehlo.constant dense<0> : tensor<i32>\n"
    "  %one = stablehlo.constant dense<1> : tensor<i32>\n"
    "  %r:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, " BIG " cond {\n"
    "    %0 = stablehlo.compare NE, %i, %turns : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
    "    stablehlo.return %0 : tensor<i1>\n"
    "  } do {\n"
    "    %0 = stablehlo.convert %i : (tensor<i32>) -> tensor<f32>\n"
    "    %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f32>) -> tensor<1x1024xf32>\n"
    "    %2 = stablehlo.dynamic_update_slice %y, %1, %i, %zero : (" BIG
    ", tensor<1x1024xf32>, tensor<i32>, tensor<i32>) -> " BIG "\n"
    "    %3 = stablehlo.add %i, %one : tensor<i32>\n"
    "    stablehlo.return %3, %2 : tensor<i32>, " BIG "\n"
    "  }\n"
    "  return %r#1 : " BIG "\n}";

Test(cpu_device, a_loop_updates_its_state_without_a_copy) {
    trial_t trial = start_trial(row_loop, BIG_BYTES + BIG_BYTES / 4);
    *(int32_t *)trial.arguments.items[0]->data = 256;
    expect_ok(launch_trial(&trial, NULL));
    for (int i = 0; i < 256 * 1024; i += 512)
        cr_assert_eq((int)((const float *)trial.results.items[0]->data)[i], i / 1024);
    end_trial(&trial);
}

typedef struct {
    blob_pool_t *pool;
    uint64_t idle_bytes;
    atomic_bool cancel;
} canceller_t;

static void *cancel_once_running(void *argument) {
    canceller_t *canceller = argument;
    while (blob_pool_usage(canceller->pool).peak_bytes == canceller->idle_bytes)
        sched_yield();
    canceller->cancel = true;
    return NULL;
}

static void expect_cancellable(const char *text) {
    trial_t trial = start_trial(text, 0);
    *(int32_t *)trial.arguments.items[0]->data = -1;
    canceller_t canceller = {trial.pool, blob_pool_usage(trial.pool).peak_bytes, false};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, cancel_once_running, &canceller), 0);
    expect_error(launch_trial(&trial, &canceller.cancel), SHOAL_CANCELLED, "cancelled");
    pthread_join(thread, NULL);
    end_trial(&trial);
}

Test(cpu_device, a_while_loop_can_be_cancelled) {
    expect_cancellable(row_loop);
}

Test(cpu_device, a_long_kernel_can_be_cancelled) {
    expect_cancellable("func.func @main(%x: tensor<i32>) -> tensor<i32> {\n"
                       "  %0 = stablehlo.broadcast_in_dim %x, dims = [] : (tensor<i32>) -> tensor<200000000000xi32>\n"
                       "  %1 = stablehlo.reduce(%0 init: %x) applies stablehlo.add across dimensions = [0]"
                       " : (tensor<200000000000xi32>, tensor<i32>) -> tensor<i32>\n"
                       "  return %1 : tensor<i32>\n}");
}

Test(cpu_device, a_huge_padding_is_never_stored) {
    trial_t trial = start_trial(
        "func.func @main(%x: tensor<1x1x1x1xf32>) -> tensor<1x3x3x1xf32> {\n"
        "  %0 = stablehlo.convolution(%x, %x) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],"
        " window = {stride = [1000000000, 1000000000], pad = [[1000000000, 1000000000], [1000000000, 1000000000]]}"
        " {batch_group_count = 1 : i64, feature_group_count = 1 : i64}"
        " : (tensor<1x1x1x1xf32>, tensor<1x1x1x1xf32>) -> tensor<1x3x3x1xf32>\n"
        "  return %0 : tensor<1x3x3x1xf32>\n}",
        BIG_BYTES);
    *(float *)trial.arguments.items[0]->data = 3;
    expect_ok(launch_trial(&trial, NULL));
    cr_assert_arr_eq(trial.results.items[0]->data, ((float[]){0, 0, 0, 0, 9, 0, 0, 0, 0}), 9 * sizeof(float));
    end_trial(&trial);
}

Test(cpu_device, a_fallback_is_listed_and_sees_outer_values) {
    trial_t trial = start_trial("func.func @main(%x: tensor<50xf32>, %s: tensor<f32>) -> tensor<50xf32> {\n"
                                "  %size = stablehlo.abs %s : tensor<f32>\n"
                                "  %sign = stablehlo.negate %size : tensor<f32>\n"
                                "  %0 = \"stablehlo.sort\"(%x) ({ ^bb0(%a: tensor<f32>, %b: tensor<f32>):\n"
                                "    %1 = stablehlo.multiply %a, %sign : tensor<f32>\n"
                                "    %2 = stablehlo.multiply %b, %sign : tensor<f32>\n"
                                "    %3 = stablehlo.compare LT, %1, %2 : (tensor<f32>, tensor<f32>) -> tensor<i1>\n"
                                "    stablehlo.return %3 : tensor<i1>\n"
                                "  }) {dimension = 0 : i64} : (tensor<50xf32>) -> tensor<50xf32>\n"
                                "  %4 = stablehlo.negate %0 : tensor<50xf32>\n"
                                "  return %4 : tensor<50xf32>\n}",
                                0);
    cr_assert_eq(trial.executable->compiler.fallbacks.count, 1);
    cr_assert_eq(trial.executable->compiler.fallbacks.items[0]->kind, OP_SORT);
    expect_ok(launch_trial(&trial, NULL));
    const float *sorted = trial.results.items[0]->data;
    for (int i = 1; i < 50; i++)
        cr_assert_lt(sorted[i - 1], sorted[i]);
    end_trial(&trial);
}

Test(cpu_device, an_unknown_custom_call_is_named_when_compiling) {
    device_t *device = open_cpu(NULL, 1, NULL);
    device_executable_t *executable = NULL;
    ir_module_t *module = read_module("func.func @main(%x: tensor<f32>) -> tensor<f32> {\n"
                                      "  %0 = stablehlo.custom_call @frobnicate(%x) : (tensor<f32>) -> tensor<f32>\n"
                                      "  return %0 : tensor<f32>\n}");
    expect_error(device->vtable->compile(device, module, &executable), SHOAL_UNIMPLEMENTED, "frobnicate");
    device_destroy(&device);
}

static device_report_t report_of(const char *isa, int threads) {
    device_report_t report;
    device_t *device = open_cpu(isa, threads, NULL);
    device->vtable->report(device, &report);
    device_destroy(&device);
    return report;
}

Test(cpu_device, the_fingerprint_names_the_set_but_not_the_threads) {
    device_report_t one = report_of("portable", 1), three = report_of("portable", 3);
    cr_assert_str_eq(one.fingerprint, three.fingerprint);
    cr_assert_not_null(strstr(one.fingerprint, "portable"));
    cr_assert_not_null(strstr(one.fingerprint, "sleef-"));
}

Test(cpu_device, an_unknown_instruction_set_is_refused) {
    setenv("SHOAL_CPU_ISA", "mmx", 1);
    device_list_t devices = {0};
    shoal_status_t status = device_open(&(device_config_t){.kind = "cpu"}, &devices);
    cr_assert_not_null(strstr(shoal_status_message(status), "portable"));
    expect_error(status, SHOAL_INVALID_ARGUMENT, "\"mmx\"");
}
