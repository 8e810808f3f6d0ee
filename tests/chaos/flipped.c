/* Counts on two replicas, the first of which is to have a bit flipped. It reads the counter of the replica that its
 * argument names, asks for a snapshot, and prints what it is told. The cluster comes from the SHOAL_* variables. */
#include <shoal.h>
#include <stdio.h>
#include <stdlib.h>

static const char text[] = "func.func @main(%w: tensor<ui32>) -> tensor<ui32> {\n"
                           "  %one = stablehlo.constant dense<1> : tensor<ui32>\n"
                           "  %next = stablehlo.add %w, %one : tensor<ui32>\n"
                           "  return %next : tensor<ui32>\n"
                           "}\n";

static void must(shoal_status_t status) {
    if (!status)
        return;
    fprintf(stderr, "%s\n", shoal_status_message(status));
    exit(1);
}

static void print_counter(shoal_buffer_t *buffer, int device) {
    uint32_t value = 0;
    shoal_event_t *event = NULL;
    must(shoal_fetch(buffer, device, &value, sizeof value, &event));
    must(shoal_event_wait(event));
    shoal_event_release(event);
    printf("%s\n", value == 1 ? "right" : "wrong");
}

int main(int count, char **words) {
    shoal_job_t *job = NULL;
    shoal_program_t *program = NULL;
    shoal_buffer_t *zero = NULL, *next = NULL;
    int device = count > 1 && *words[1] == '1';
    must(shoal_job_open(&(shoal_job_options_t){sizeof(shoal_job_options_t), .devices = 2}, &job));
    shoal_slot_options_t slot = {sizeof slot, .kind = SHOAL_KIND_BROADCAST};
    must(shoal_compile(job,
                       &(shoal_compile_options_t){sizeof(shoal_compile_options_t), "count", text, sizeof text - 1,
                                                  .replicas = 2, .arguments = &slot, .results = &slot,
                                                  .argument_count = 1, .result_count = 1},
                       &program));
    must(shoal_put(job, &(shoal_shape_t){.dtype = SHOAL_U32}, &(uint32_t){0}, (int[]){0, 1}, 2, &zero));
    must(shoal_execute(
        program,
        &(shoal_launch_t){sizeof(shoal_launch_t), &(shoal_argument_t){.buffer = zero}, 1, &next, .result_count = 1},
        NULL));
    print_counter(next, device);
    for (int i = 0; i < 2; i++) {
        shoal_status_t status = shoal_job_snapshot(job);
        printf("%s\n", shoal_code_name(shoal_status_code(status)));
        shoal_status_free(status);
    }
    print_counter(next, device);
    shoal_buffer_release(zero);
    shoal_buffer_release(next);
    shoal_program_release(program);
    shoal_job_close(job);
    return 0;
}
