#include "tests/unit/api/support.h"

#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"

void expect_status(shoal_status_t status, shoal_code_t code, const char *words, const char *file, int line) {
    cr_assert(shoal_status_code(status) == code && strstr(shoal_status_message(status), words), "%s:%d: got %s: %s",
              file, line, shoal_code_name(shoal_status_code(status)), shoal_status_message(status));
    shoal_status_free(status);
}

shoal_local_t *cluster_of(int workers, uint64_t memory_bytes) {
    shoal_local_options_t options = {.struct_size = sizeof options,
                                     .workers = workers,
                                     .threads = 1,
                                     .device = getenv("SHOAL_TEST_DEVICE"),
                                     .memory_bytes = memory_bytes};
    shoal_local_t *local = NULL;
    OK(shoal_local_start(&options, &local));
    return local;
}

shoal_status_t open_job(shoal_local_t *local, shoal_job_options_t options, shoal_job_t **out_job) {
    options.struct_size = sizeof options;
    options.coordinator = shoal_local_coordinator(local);
    options.keys = shoal_local_keys(local);
    return shoal_job_open(&options, out_job);
}

harness_t harness_start(int workers, int devices) {
    harness_t harness = {.local = cluster_of(workers, 0), .devices = devices};
    OK(open_job(harness.local, (shoal_job_options_t){.devices = devices, .seed = 5}, &harness.job));
    return harness;
}

void harness_stop(harness_t *harness) {
    shoal_job_close(harness->job);
    cr_assert(shoal_local_stop(harness->local));
}

msg_cluster_status_t cluster_status(shoal_local_t *local, arena_t *arena) {
    inquiry_t inquiry = {0};
    msg_cluster_status_t status;
    OK(inquiry_open(&inquiry, shoal_local_coordinator(local), shoal_local_keys(local)));
    OK(inquiry_ask(&inquiry, 0, 60 * NS_PER_S, arena, &status));
    inquiry_close(&inquiry);
    return status;
}

void await_cluster(shoal_local_t *local, bool (*holds)(const msg_cluster_status_t *status)) {
    for (uint64_t deadline_ns = clock_now_ns() + 60 * NS_PER_S;; usleep(10000)) {
        arena_t arena = {0};
        msg_cluster_status_t status = cluster_status(local, &arena);
        bool held = holds(&status);
        arena_clear(&arena);
        if (held)
            return;
        cr_assert_lt(clock_now_ns(), deadline_ns, "the cluster never reached the state");
    }
}

shoal_status_t try_compile(shoal_job_t *job, const char *text, shoal_compile_options_t options,
                           shoal_program_t **out_program) {
    options.struct_size = sizeof options;
    options.program = text;
    options.program_size = strlen(text);
    options.replicas = options.replicas ? options.replicas : shoal_job_device_count(job);
    return shoal_compile(job, &options, out_program);
}

shoal_program_t *compile(shoal_job_t *job, const char *text) {
    shoal_program_t *program = NULL;
    OK(try_compile(job, text, (shoal_compile_options_t){0}, &program));
    return program;
}

shoal_buffer_t *put_int(shoal_job_t *job, int32_t value) {
    static const int devices[] = {0, 1, 2, 3, 4, 5, 6, 7};
    shoal_buffer_t *buffer = NULL;
    OK(shoal_put(job, &SCALAR(SHOAL_I32), &value, devices, shoal_job_device_count(job), &buffer));
    return buffer;
}

shoal_status_t finish(shoal_event_t *event) {
    shoal_status_t status = shoal_event_wait(event);
    shoal_event_release(event);
    return status;
}

shoal_status_t try_read_int(shoal_buffer_t *buffer, int replica, int32_t *out_value) {
    shoal_event_t *event = NULL;
    TRY(shoal_read(buffer, replica, out_value, sizeof *out_value, NULL, &event));
    return finish(event);
}

int32_t read_int(shoal_buffer_t *buffer, int replica) {
    int32_t value = 0;
    OK(try_read_int(buffer, replica, &value));
    return value;
}

void set_variable(shoal_job_t *job, const char *name, int32_t value) {
    shoal_buffer_t *buffer = put_int(job, value);
    OK(shoal_variable_set(job, name, buffer));
    shoal_buffer_release(buffer);
}

int32_t read_variable(shoal_job_t *job, const char *name) {
    shoal_buffer_t *buffer = NULL;
    OK(shoal_variable_get(job, name, &buffer));
    int32_t value = read_int(buffer, 0);
    shoal_buffer_release(buffer);
    return value;
}

static const char counter_text[] =
    "func.func @main(%total: tensor<i32>, %amount: tensor<i32>) -> (tensor<i32>, tensor<i32>) {\n"
    "  %id = stablehlo.replica_id : tensor<ui32>\n"
    "  %one = stablehlo.constant dense<1> : tensor<ui32>\n"
    "  %zero = stablehlo.constant dense<0> : tensor<i32>\n"
    "  %spin = stablehlo.constant dense<1073741824> : tensor<i32>\n"
    "  %chosen = stablehlo.compare EQ, %id, %one : (tensor<ui32>, tensor<ui32>) -> tensor<i1>\n"
    "  %own = stablehlo.select %chosen, %amount, %zero : tensor<i1>, tensor<i32>\n"
    "  %valid = stablehlo.compare GE, %own, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
    "  stablehlo.custom_call @shape_assertion(%valid) {error_message = \"the amount is negative\",\n"
    "      has_side_effect = true} : (tensor<i1>) -> ()\n"
    "  %looped = stablehlo.while(%x = %own) : tensor<i32> cond {\n"
    "    %go = stablehlo.compare EQ, %x, %spin : (tensor<i32>, tensor<i32>) -> tensor<i1>\n"
    "    stablehlo.return %go : tensor<i1>\n"
    "  } do {\n"
    "    %same = stablehlo.abs %x : tensor<i32>\n"
    "    stablehlo.return %same : tensor<i32>\n"
    "  }\n"
    "  %part = stablehlo.select %chosen, %looped, %amount : tensor<i1>, tensor<i32>\n"
    "  %sum = \"stablehlo.all_reduce\"(%part) ({\n"
    "  ^bb0(%a: tensor<i32>, %b: tensor<i32>):\n"
    "    %c = stablehlo.add %a, %b : tensor<i32>\n"
    "    stablehlo.return %c : tensor<i32>\n"
    "  }) {replica_groups = dense<> : tensor<0x0xi64>} : (tensor<i32>) -> tensor<i32>\n"
    "  %next = stablehlo.add %total, %sum : tensor<i32>\n"
    "  return %next, %next : tensor<i32>, tensor<i32>\n"
    "}\n";

shoal_program_t *compile_counter(shoal_job_t *job) {
    shoal_slot_options_t arguments[] = {SLOT(.name = "total", .kind = SHOAL_KIND_VARIABLE), SLOT(.name = "amount")};
    shoal_slot_options_t results[] = {SLOT(.updates = 1), SLOT(.name = "sum")};
    shoal_program_t *program = NULL;
    OK(try_compile(
        job, counter_text,
        (shoal_compile_options_t){
            .name = "counter.mlir", .arguments = arguments, .argument_count = 2, .results = results, .result_count = 2},
        &program));
    return program;
}

shoal_event_t *count(shoal_program_t *counter, shoal_job_t *job, const char *variable, int32_t amount,
                     double timeout_seconds, shoal_buffer_t **out_sum) {
    shoal_argument_t arguments[] = {{.variable = variable}, {.buffer = put_int(job, amount), .donate = true}};
    shoal_buffer_t *results[2] = {0};
    shoal_event_t *event = NULL;
    OK(shoal_execute(counter,
                     LAUNCH(.arguments = arguments, .argument_count = 2, .out_results = results, .result_count = 2,
                            .timeout_seconds = timeout_seconds),
                     &event));
    cr_assert_null(results[0]);
    shoal_buffer_release(arguments[1].buffer);
    if (out_sum)
        *out_sum = results[1];
    else
        shoal_buffer_release(results[1]);
    return event;
}

const char *const echo_text =
    "func.func @main(%x: tensor<i32>) -> tensor<i32> {\n"
    "  %t = stablehlo.after_all : !stablehlo.token\n"
    "  %s = \"stablehlo.send\"(%x, %t) {channel_handle = #stablehlo.channel_handle<handle = 7, type = 2>,\n"
    "      is_host_transfer = true} : (tensor<i32>, !stablehlo.token) -> !stablehlo.token\n"
    "  %y, %u = \"stablehlo.recv\"(%s) {channel_handle = #stablehlo.channel_handle<handle = 8, type = 3>,\n"
    "      is_host_transfer = true} : (!stablehlo.token) -> (tensor<i32>, !stablehlo.token)\n"
    "  return %y : tensor<i32>\n"
    "}\n";
