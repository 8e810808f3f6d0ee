/* Programs, arguments and outputs. */
#include <pthread.h>
#include <string.h>

#include "tests/unit/api/support.h"

TestSuite(launch, .timeout = 200);

static const char add_text[] = "func.func @main(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {\n"
                               "  %c = stablehlo.add %a, %b : tensor<4xf32>\n"
                               "  return %c : tensor<4xf32>\n"
                               "}\n";

static shoal_program_t *compile_add(shoal_job_t *job) {
    shoal_slot_options_t arguments[] = {SLOT(.name = "images"), SLOT(.name = "bias")};
    shoal_program_t *program = NULL;
    OK(try_compile(job, add_text, (shoal_compile_options_t){.arguments = arguments, .argument_count = 2}, &program));
    return program;
}

static void *compile_and_release(void *job) {
    shoal_program_release(compile(job, add_text));
    return NULL;
}

Test(launch, compiles_of_one_key_happen_once) {
    shoal_local_t *local = cluster_of(2, 0);
    shoal_job_t *jobs[2];
    pthread_t threads[6];
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        OK(open_job(local, (shoal_job_options_t){.devices = 1}, &jobs[i]));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, compile_and_release, jobs[i % 2]);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    arena_t arena = {0};
    msg_cluster_status_t status = cluster_status(local, &arena);
    cr_assert_eq(status.compiles, 1);
    cr_assert_geq(status.cache_hits, 1);
    arena_clear(&arena);
    shoal_job_close(jobs[0]);
    shoal_job_close(jobs[1]);
    cr_assert(shoal_local_stop(local));
}

Test(launch, a_bad_program_fails_to_compile_and_the_job_goes_on) {
    harness_t harness = harness_start(1, 2);
    shoal_program_t *program = NULL;
    FAILS(try_compile(harness.job, "func.func @main() {\n  stablehlo.frobnicate\n}",
                      (shoal_compile_options_t){.name = "p.mlir"}, &program),
          SHOAL_UNIMPLEMENTED, "p.mlir:2:3");
    shoal_status_t status =
        try_compile(harness.job,
                    "func.func @main() -> tensor<i32> {\n"
                    "  %0 = stablehlo.custom_call @system() : () -> tensor<i32>\n  return %0 : tensor<i32>\n}",
                    (shoal_compile_options_t){0}, &program);
    cr_assert(strstr(shoal_status_message(status), "system"), "%s", shoal_status_message(status));
    shoal_status_free(status);
    shoal_slot_options_t arguments[] = {SLOT(.kind = SHOAL_KIND_VARIABLE)},
                         results[] = {SLOT(.updates = 1), SLOT(.updates = 1)};
    FAILS(try_compile(harness.job,
                      "func.func @main(%a: tensor<i32>) -> (tensor<i32>, tensor<i32>) { return %a, %a : tensor<i32>, "
                      "tensor<i32> }",
                      (shoal_compile_options_t){
                          .arguments = arguments, .argument_count = 1, .results = results, .result_count = 2},
                      &program),
          SHOAL_INVALID_ARGUMENT, "updat");
    shoal_program_release(compile(harness.job, add_text));
    harness_stop(&harness);
}

Test(launch, arguments_are_checked_before_anything_runs) {
    harness_t harness = harness_start(2, 4);
    shoal_program_t *add = compile_add(harness.job);
    float data[4] = {1, 2, 3, 4};
    shoal_tensor_t values[4] = {{VECTOR(SHOAL_F32, 4), data},
                                {VECTOR(SHOAL_F32, 4), data},
                                {VECTOR(SHOAL_F32, 4), data},
                                {VECTOR(SHOAL_F32, 2), data}};
    shoal_buffer_t *good = NULL, *lonely = NULL, *wrong = put_int(harness.job, 1);
    FAILS(shoal_put_argument(add, 0, values, 4, &good), SHOAL_INVALID_ARGUMENT,
          "argument \"images\": replica 3 has f32[2], the others f32[4]\n  every replica needs the same shape; if the "
          "last batch");
    OK(shoal_put_argument(add, 0, values, 1, &good));
    OK(shoal_put(harness.job, &values[0].shape, data, (int[]){0}, 1, &lonely));

    shoal_argument_t arguments[] = {{.buffer = good}, {.buffer = wrong}};
    FAILS(shoal_execute(add, LAUNCH(.arguments = arguments, .argument_count = 1), NULL), SHOAL_INVALID_ARGUMENT,
          "takes 2 arguments, and 1");
    FAILS(shoal_execute(add, LAUNCH(.arguments = arguments, .argument_count = 2), NULL), SHOAL_INVALID_ARGUMENT,
          "argument \"bias\": replica 0 has i32[], the program takes f32[4]");
    arguments[1] = (shoal_argument_t){.shards = (shoal_buffer_t *[]){good, good, wrong, good}};
    FAILS(shoal_execute(add, LAUNCH(.arguments = arguments, .argument_count = 2), NULL), SHOAL_INVALID_ARGUMENT,
          "replica 2 has i32[]");
    arguments[1] = (shoal_argument_t){.buffer = lonely};
    FAILS(shoal_execute(add, LAUNCH(.arguments = arguments, .argument_count = 2), NULL), SHOAL_INVALID_ARGUMENT,
          "replica 1 runs on device 1");
    arguments[1] = (shoal_argument_t){.variable = "nobody"};
    FAILS(shoal_execute(add, LAUNCH(.arguments = arguments, .argument_count = 2), NULL), SHOAL_NOT_FOUND, "\"nobody\"");
    shoal_stats_t stats = {.struct_size = sizeof stats};
    shoal_job_stats(harness.job, &stats);
    cr_assert_eq(stats.launches, 0);
    shoal_buffer_release(good);
    shoal_buffer_release(lonely);
    shoal_buffer_release(wrong);
    shoal_program_release(add);
    harness_stop(&harness);
}

Test(launch, a_donated_buffer_is_passed_once_and_never_again) {
    harness_t harness = harness_start(1, 2);
    shoal_program_t *add = compile_add(harness.job);
    float data[4] = {1, 2, 3, 4};
    shoal_buffer_t *x = NULL, *y = NULL, *sum = NULL;
    OK(shoal_put_argument(add, 0, &(shoal_tensor_t){VECTOR(SHOAL_F32, 4), data}, 1, &x));
    OK(shoal_put_argument(add, 1, &(shoal_tensor_t){VECTOR(SHOAL_F32, 4), data}, 1, &y));
    shoal_argument_t arguments[] = {{.buffer = x, .donate = true}, {.buffer = x}};
    const shoal_launch_t *launch =
        LAUNCH(.arguments = arguments, .argument_count = 2, .out_results = &sum, .result_count = 1);
    FAILS(shoal_execute(add, launch, NULL), SHOAL_INVALID_ARGUMENT,
          "argument \"bias\": it is also passed as argument \"images\", and is donated");
    arguments[1].buffer = y;
    OK(shoal_execute(add, launch, NULL));
    FAILS(shoal_execute(add, launch, NULL), SHOAL_FAILED_PRECONDITION, "argument \"images\": the buffer was donated");
    shoal_event_t *event = NULL;
    FAILS(shoal_fetch(x, 0, data, sizeof data, &event), SHOAL_FAILED_PRECONDITION, "donated");
    OK(shoal_fetch(sum, 1, data, sizeof data, &event));
    OK(finish(event));
    cr_assert_arr_eq(data, ((float[]){2, 4, 6, 8}), sizeof data);
    shoal_buffer_release(x);
    shoal_buffer_release(y);
    shoal_buffer_release(sum);
    shoal_program_release(add);
    harness_stop(&harness);
}

Test(launch, outputs_may_be_none_empty_or_tuples) {
    harness_t harness = harness_start(2, 2);
    shoal_program_t *nothing = compile(harness.job, "func.func @main() { return }");
    shoal_program_t *pair =
        compile(harness.job, "func.func @main() -> tuple<tensor<0x3xf32>, tuple<tensor<i32>>> {\n"
                             "  %e = stablehlo.constant dense<> : tensor<0x3xf32>\n"
                             "  %n = stablehlo.constant dense<42> : tensor<i32>\n"
                             "  %i = stablehlo.tuple %n : tuple<tensor<i32>>\n"
                             "  %t = stablehlo.tuple %e, %i : tuple<tensor<0x3xf32>, tuple<tensor<i32>>>\n"
                             "  return %t : tuple<tensor<0x3xf32>, tuple<tensor<i32>>>\n}");
    shoal_event_t *first = NULL, *second = NULL, *read = NULL;
    shoal_buffer_t *results[2];
    OK(shoal_execute(nothing, LAUNCH(.step = 0), &first));
    OK(shoal_execute(pair, LAUNCH(.out_results = results, .result_count = 2), &second));
    cr_assert_lt(shoal_event_id(first), shoal_event_id(second));
    OK(finish(first));
    OK(finish(second));
    shoal_shape_t shape;
    OK(shoal_read(results[0], 1, NULL, 0, &shape, &read));
    OK(finish(read));
    cr_assert(shape.rank == 2 && shape.dims[0] == 0 && shape.dims[1] == 3);
    cr_assert_eq(read_int(results[1], 1), 42);
    shoal_buffer_release(results[0]);
    shoal_buffer_release(results[1]);
    shoal_program_release(nothing);
    shoal_program_release(pair);
    harness_stop(&harness);
}

static shoal_status_t first_of_five(harness_t *harness, shoal_program_t *program, int32_t length, int32_t out[5],
                                    shoal_shape_t *out_shape) {
    shoal_argument_t argument = {.buffer = put_int(harness->job, length)};
    shoal_buffer_t *result = NULL;
    shoal_event_t *event = NULL;
    OK(shoal_execute(
        program, LAUNCH(.arguments = &argument, .argument_count = 1, .out_results = &result, .result_count = 1), NULL));
    OK(shoal_read(result, 1, out, 5 * sizeof *out, out_shape, &event));
    shoal_buffer_release(argument.buffer);
    shoal_buffer_release(result);
    return finish(event);
}

Test(launch, an_output_size_is_known_at_run_time_within_its_bound) {
    harness_t harness = harness_start(2, 2);
    shoal_program_t *program =
        compile(harness.job, "func.func @main(%n: tensor<i32>) -> tensor<?xi32, #stablehlo.bounds<5>> {\n"
                             "  %all = stablehlo.iota dim = 0 : tensor<5xi32>\n"
                             "  %some = stablehlo.set_dimension_size %all, %n, dim = 0\n"
                             "      : (tensor<5xi32>, tensor<i32>) -> tensor<?xi32, #stablehlo.bounds<5>>\n"
                             "  return %some : tensor<?xi32, #stablehlo.bounds<5>>\n}");
    int32_t values[5] = {-1, -1, -1, -1, -1};
    shoal_shape_t shape;
    OK(first_of_five(&harness, program, 3, values, &shape));
    cr_assert_eq(shape.dims[0], 3);
    cr_assert_arr_eq(values, ((int32_t[]){0, 1, 2, -1, -1}), sizeof values);
    shoal_status_t status = first_of_five(&harness, program, 6, values, &shape);
    cr_assert(strstr(shoal_status_message(status), "bound"), "%s", shoal_status_message(status));
    shoal_status_free(status);
    shoal_program_release(program);
    harness_stop(&harness);
}

static void run_seeded(shoal_local_t *local, uint64_t seed, uint64_t step, int32_t out[2]) {
    shoal_job_t *job = NULL;
    shoal_program_t *program = NULL;
    shoal_slot_options_t slots[] = {SLOT(.kind = SHOAL_KIND_SEED), SLOT(.kind = SHOAL_KIND_STEP)};
    OK(open_job(local, (shoal_job_options_t){.devices = 2, .seed = seed}, &job));
    OK(try_compile(job,
                   "func.func @main(%a: tensor<i32>, %b: tensor<i32>) -> (tensor<i32>, tensor<i32>) { return %a, %b : "
                   "tensor<i32>, tensor<i32> }",
                   (shoal_compile_options_t){.arguments = slots, .argument_count = 2}, &program));
    shoal_argument_t none[2] = {0};
    shoal_buffer_t *results[2];
    OK(shoal_execute(
        program,
        LAUNCH(.arguments = none, .argument_count = 2, .out_results = results, .result_count = 2, .step = step), NULL));
    for (int i = 0; i < 2; i++) {
        out[i] = read_int(results[i], 1);
        shoal_buffer_release(results[i]);
    }
    shoal_program_release(program);
    shoal_job_close(job);
}

Test(launch, the_seed_comes_from_the_job_and_the_step) {
    shoal_local_t *local = cluster_of(2, 0);
    int32_t first[2], again[2], later[2], other[2];
    run_seeded(local, 1, 7, first);
    run_seeded(local, 1, 7, again);
    run_seeded(local, 1, 8, later);
    run_seeded(local, 2, 7, other);
    cr_assert(first[1] == 7 && later[1] == 8);
    cr_assert(first[0] == again[0] && first[0] != later[0] && first[0] != other[0]);
    cr_assert(shoal_local_stop(local));
}

Test(launch, a_large_value_crosses_the_link_once_and_spreads) {
    harness_t harness = harness_start(4, 8);
    enum { LENGTH = 300000 };
    static int32_t sent[LENGTH], back[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        sent[i] = i * 7;
    shoal_buffer_t *put = NULL, *copy = NULL;
    OK(shoal_put(harness.job, &VECTOR(SHOAL_I32, LENGTH), sent, (int[]){5, 0, 1, 3, 7}, 5, &put));
    OK(finish(shoal_buffer_event(put)));
    shoal_stats_t stats = {.struct_size = sizeof stats};
    shoal_job_stats(harness.job, &stats);
    cr_assert_eq(stats.client_bytes, sizeof sent);
    OK(shoal_copy(put, 7, (int[]){6, 2, 4, 0}, 4, &copy));
    for (int device = 0; device < 8; device += 2) {
        shoal_event_t *event = NULL;
        memset(back, 0, sizeof back);
        OK(shoal_fetch(copy, device, back, sizeof back, &event));
        OK(finish(event));
        cr_assert_arr_eq(back, sent, sizeof sent);
    }
    shoal_buffer_release(put);
    shoal_buffer_release(copy);
    harness_stop(&harness);
}

Test(launch, options_without_their_size_are_refused_and_not_ignored) {
    shoal_local_t *local = NULL;
    FAILS(shoal_local_start(&(shoal_local_options_t){.workers = 2}, &local), SHOAL_INVALID_ARGUMENT, "struct_size");
}

Test(launch, is_accounted_for) {
    harness_t harness = harness_start(2, 2);
    shoal_program_t *counter = compile_counter(harness.job);
    set_variable(harness.job, "total", 0);
    shoal_stats_t each[2] = {{.struct_size = sizeof *each}, {.struct_size = sizeof *each}},
                  all = {.struct_size = sizeof all};
    for (int i = 0; i < 2; i++) {
        shoal_event_t *event = count(counter, harness.job, "total", 1, 0, NULL);
        OK(shoal_event_wait(event));
        shoal_event_stats(event, &each[i]);
        shoal_event_release(event);
        cr_assert(each[i].launches == 1 && each[i].compute_ns && each[i].collective_ns && each[i].operations &&
                  each[i].peak_memory_bytes);
        cr_assert_eq(each[i].collective_bytes, 2 * sizeof(int32_t));
    }
    shoal_job_stats(harness.job, &all);
    cr_assert_eq(all.launches, 2);
    cr_assert_eq(all.compute_ns, each[0].compute_ns + each[1].compute_ns);
    shoal_program_release(counter);
    harness_stop(&harness);
}
