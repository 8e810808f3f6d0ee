/* Recorded launches, through `shoal replay`. */
#include <stdio.h>
#include <unistd.h>

#include "tests/unit/api/support.h"

/* Saves the launch, releases its event, and checks what a replay prints. */
static void expect_replay(shoal_event_t *event, const char *words) {
    char path[] = "/tmp/shoal-recording-XXXXXX", line[1024], output[4096] = "";
    close(mkstemp(path));
    OK(shoal_event_save(event, path));
    shoal_event_release(event);
    const char *build = getenv("SHOAL_BUILD"), *device = getenv("SHOAL_TEST_DEVICE");
    snprintf(line, sizeof line, "'%s/bin/shoal' replay %s --device '%s' 2>&1", build ? build : "build", path,
             device ? device : "cpu");
    FILE *pipe = popen(line, "r"); /* NOLINT(cert-env33-c) */
    cr_assert_gt(fread(output, 1, sizeof output - 1, pipe), 0);
    pclose(pipe);
    unlink(path);
    cr_assert(strstr(output, words), "%s", output);
}

static shoal_status_t ignore(void *context, const shoal_transfer_t *transfer) {
    (void)context, (void)transfer;
    return NULL;
}

static shoal_status_t give_position(void *context, const shoal_transfer_t *transfer) {
    (void)context;
    *(int32_t *)transfer->data = 40 + transfer->position;
    return NULL;
}

Test(record, keeps_what_came_from_the_host_and_a_donated_argument) {
    harness_t harness = harness_start(2, 2);
    shoal_program_t *echo = compile(harness.job, echo_text);
    shoal_argument_t argument = {.buffer = put_int(harness.job, 3), .donate = true};
    shoal_event_t *event = NULL;
    OK(shoal_execute(echo,
                     LAUNCH(.arguments = &argument, .argument_count = 1, .on_send = ignore, .on_receive = give_position,
                            .record = true),
                     &event));
    shoal_buffer_release(argument.buffer);
    shoal_program_release(echo);
    expect_replay(event, "2 results, 0 differ, 0 not finite");
    harness_stop(&harness);
}

Test(record, a_failed_launch_fails_again) {
    harness_t harness = harness_start(1, 2);
    shoal_program_t *counter = compile_counter(harness.job);
    set_variable(harness.job, "n", 0);
    shoal_event_t *event = count(counter, harness.job, "n", 1, 0, NULL);
    FAILS(shoal_event_save(event, "unrecorded"), SHOAL_FAILED_PRECONDITION, "`record`");
    cr_assert_neq(access("unrecorded", F_OK), 0);
    shoal_event_release(event);
    shoal_argument_t arguments[] = {{.variable = "n"}, {.buffer = put_int(harness.job, -1)}};
    OK(shoal_execute(counter, LAUNCH(.arguments = arguments, .argument_count = 2, .record = true), &event));
    expect_replay(event, "the recorded launch failed: replica 1");
    shoal_buffer_release(arguments[1].buffer);
    shoal_program_release(counter);
    harness_stop(&harness);
}

Test(record, a_nan_in_padding_does_not_count) {
    harness_t harness = harness_start(1, 2);
    const char *text = "func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {\n"
                       "  %y = stablehlo.divide %x, %x : tensor<3xf32>\n"
                       "  return %y : tensor<3xf32>\n}";
    shoal_slot_options_t slot = SLOT(.sharding = "{devices=[2]0,1}");
    shoal_program_t *program = NULL;
    OK(try_compile(
        harness.job, text,
        (shoal_compile_options_t){
            .replicas = 1, .cores = 2, .arguments = &slot, .argument_count = 1, .results = &slot, .result_count = 1},
        &program));
    cr_assert_eq(shoal_program_result(program, 0)->layout.tiles[0], 2);
    for (int last = 0; last < 2; last++) {
        shoal_argument_t argument = {0};
        shoal_event_t *event = NULL;
        OK(shoal_put_argument(program, 0, &(shoal_tensor_t){VECTOR(SHOAL_F32, 3), (float[]){1, 2, (float)last}}, 1,
                              &argument.buffer));
        OK(shoal_execute(program, LAUNCH(.arguments = &argument, .argument_count = 1, .record = true), &event));
        OK(shoal_event_wait(event));
        cr_assert_eq(shoal_event_has_nan(event), last == 0);
        shoal_event_release(event);
        shoal_buffer_release(argument.buffer);
    }
    shoal_program_release(program);
    harness_stop(&harness);
}
