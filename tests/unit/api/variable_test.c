/* Variables, donation, and what a failed launch leaves behind. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "tests/unit/api/support.h"

TestSuite(variable, .timeout = 200);

Test(variable, is_passed_by_name_or_by_value) {
    harness_t harness = harness_start(3, 4);
    shoal_program_t *counter = compile_counter(harness.job);
    set_variable(harness.job, "total", 100);
    shoal_buffer_t *before = NULL, *results[2];
    OK(shoal_variable_get(harness.job, "total", &before));
    OK(finish(count(counter, harness.job, "total", 2, 0, NULL)));
    cr_assert_eq(read_variable(harness.job, "total"), 108);
    cr_assert_eq(read_int(before, 0), 100, "a buffer that something holds is not overwritten");

    shoal_argument_t arguments[] = {{.buffer = before}, {.buffer = before}};
    OK(shoal_execute(
        counter, LAUNCH(.arguments = arguments, .argument_count = 2, .out_results = results, .result_count = 2), NULL));
    cr_assert_eq(read_int(results[0], 3), 500);
    cr_assert_eq(read_variable(harness.job, "total"), 108);
    OK(shoal_variable_delete(harness.job, "total"));
    FAILS(shoal_variable_get(harness.job, "total", &before), SHOAL_NOT_FOUND, "\"total\"");
    shoal_buffer_release(before);
    shoal_buffer_release(results[0]);
    shoal_buffer_release(results[1]);
    shoal_program_release(counter);
    harness_stop(&harness);
}

enum { LENGTH = 1 << 20 };

static uint64_t peak_of_step(shoal_program_t *program) {
    shoal_argument_t arguments[] = {{.variable = "moved"}, {.variable = "kept"}};
    shoal_event_t *event = NULL;
    shoal_stats_t stats = {.struct_size = sizeof stats};
    OK(shoal_execute(program, LAUNCH(.arguments = arguments, .argument_count = 2), &event));
    OK(shoal_event_wait(event));
    shoal_event_stats(event, &stats);
    shoal_event_release(event);
    return stats.peak_memory_bytes / (LENGTH * sizeof(float));
}

Test(variable, is_stored_once_updated_in_place_and_forwarded_without_a_copy) {
    shoal_local_t *local = cluster_of(1, 0);
    shoal_job_t *job = NULL;
    shoal_program_t *program = NULL;
    OK(open_job(local, (shoal_job_options_t){.devices = 4, .snapshot_seconds = 1e6}, &job));
    shoal_slot_options_t arguments[] = {SLOT(.kind = SHOAL_KIND_VARIABLE), SLOT(.kind = SHOAL_KIND_VARIABLE)};
    shoal_slot_options_t results[] = {SLOT(.updates = 1), SLOT(.updates = 2)};
    OK(try_compile(
        job,
        "func.func @main(%a: tensor<1048576xf32>, %b: tensor<1048576xf32>) -> (tensor<1048576xf32>, "
        "tensor<1048576xf32>) {\n"
        "  %c = stablehlo.add %a, %b : tensor<1048576xf32>\n"
        "  return %c, %b : tensor<1048576xf32>, tensor<1048576xf32>\n}",
        (shoal_compile_options_t){.arguments = arguments, .argument_count = 2, .results = results, .result_count = 2},
        &program));
    static float ones[LENGTH];
    for (size_t i = 0; i < LENGTH; i++)
        ones[i] = 1;
    shoal_buffer_t *buffer = NULL;
    for (size_t i = 0; i < 2; i++) {
        OK(shoal_put_argument(program, i, &(shoal_tensor_t){VECTOR(SHOAL_F32, LENGTH), ones}, 1, &buffer));
        OK(shoal_variable_set(job, i ? "kept" : "moved", buffer));
        shoal_buffer_release(buffer);
    }
    cr_assert_eq(peak_of_step(program), 2);
    OK(shoal_variable_get(job, "moved", &buffer));
    cr_assert_eq(peak_of_step(program), 3, "it is copied while something else holds it");
    shoal_event_t *event = NULL;
    OK(shoal_read(buffer, 0, ones, sizeof ones, NULL, &event));
    OK(finish(event));
    cr_assert(ones[0] == 2 && ones[LENGTH - 1] == 2);

    shoal_argument_t twice[] = {{.variable = "moved"}, {.variable = "moved"}};
    FAILS(shoal_execute(program, LAUNCH(.arguments = twice, .argument_count = 2), NULL), SHOAL_INVALID_ARGUMENT,
          "both are updated");
    shoal_buffer_release(buffer);
    shoal_program_release(program);
    shoal_job_close(job);
    cr_assert(shoal_local_stop(local));
}

Test(variable, keeps_its_value_when_one_replica_fails) {
    harness_t harness = harness_start(3, 3);
    shoal_program_t *counter = compile_counter(harness.job);
    set_variable(harness.job, "total", 0);
    set_variable(harness.job, "other", 0);
    shoal_buffer_t *sum = NULL;
    shoal_event_t *good = count(counter, harness.job, "total", 1, 0, NULL),
                  *bad = count(counter, harness.job, "total", -1, 0, &sum);
    shoal_event_t *queued = count(counter, harness.job, "total", 1, 0, NULL),
                  *unrelated = count(counter, harness.job, "other", 5, 0, NULL);
    OK(finish(good));
    OK(finish(unrelated));
    int32_t value;
    FAILS(try_read_int(sum, 0, &value), SHOAL_INVALID_ARGUMENT, "the amount is negative");
    FAILS(shoal_event_wait(bad), SHOAL_INVALID_ARGUMENT, "replica 1");
    shoal_status_t status = shoal_event_wait(bad);
    cr_assert_not(shoal_status_retryable(status));
    FAILS(status, SHOAL_INVALID_ARGUMENT, "stablehlo.custom_call: the amount is negative\n  from counter.mlir:9:3");
    status = finish(queued);
    cr_assert(shoal_status_retryable(status));
    FAILS(status, SHOAL_ABORTED, "depends on launch");
    cr_assert_eq(read_variable(harness.job, "total"), 3);
    cr_assert_eq(read_variable(harness.job, "other"), 15);
    OK(finish(count(counter, harness.job, "total", 10, 0, NULL)));
    cr_assert_eq(read_variable(harness.job, "total"), 33);
    shoal_event_release(bad);
    shoal_buffer_release(sum);
    shoal_program_release(counter);
    harness_stop(&harness);
}

Test(variable, is_not_used_past_a_failure_that_nobody_has_seen) {
    harness_t harness = harness_start(1, 2);
    shoal_program_t *counter = compile_counter(harness.job);
    set_variable(harness.job, "total", 0);
    shoal_event_t *bad = count(counter, harness.job, "total", -1, 0, NULL);
    cr_assert_eq(read_variable(harness.job, "total"), 0);
    cr_assert(shoal_event_is_done(bad));
    FAILS(finish(count(counter, harness.job, "total", 1, 0, NULL)), SHOAL_ABORTED, "the amount is negative");
    shoal_event_release(bad);
    OK(finish(count(counter, harness.job, "total", 1, 0, NULL)));
    shoal_program_release(counter);
    harness_stop(&harness);
}

typedef struct {
    shoal_job_t *job;
    atomic_bool stop;
    atomic_int reads;
} reader_t;

static void *read_all_replicas(void *argument) {
    reader_t *reader = argument;
    for (int32_t last = 0; !reader->stop; reader->reads++) {
        shoal_buffer_t *buffer = NULL;
        OK(shoal_variable_get(reader->job, "total", &buffer));
        int32_t value = read_int(buffer, 0);
        cr_assert(value % 4 == 0 && value >= last && read_int(buffer, 3) == value);
        last = value;
        shoal_buffer_release(buffer);
    }
    return NULL;
}

Test(variable, is_read_before_or_after_a_step_and_never_between) {
    harness_t harness = harness_start(2, 4);
    shoal_program_t *counter = compile_counter(harness.job);
    set_variable(harness.job, "total", 0);
    reader_t reader = {.job = harness.job};
    pthread_t thread;
    pthread_create(&thread, NULL, read_all_replicas, &reader);
    int steps = 0;
    for (; reader.reads < 20; steps++)
        OK(finish(count(counter, harness.job, "total", 1, 0, NULL)));
    reader.stop = true;
    pthread_join(thread, NULL);
    cr_assert_eq(read_variable(harness.job, "total"), 4 * steps);
    shoal_program_release(counter);
    harness_stop(&harness);
}
