/* Fits y = 3x - 1 by gradient descent on four replicas, with the installed library:
 *
 *     cc train.c $(pkg-config --cflags --libs shoal) -o train && ./train */
#include <shoal.h>
#include <stdio.h>
#include <stdlib.h>

enum { REPLICAS = 4, ROWS = 8, STEPS = 200 };

/* One replica's step. A row of %x is (x, 1), so that %w is (slope, offset). */
static const char step[] =
    "func.func @main(%w: tensor<2xf32>, %x: tensor<8x2xf32>, %y: tensor<8xf32>) -> tensor<2xf32> {\n"
    "  %guess = stablehlo.dot %x, %w : (tensor<8x2xf32>, tensor<2xf32>) -> tensor<8xf32>\n"
    "  %error = stablehlo.subtract %guess, %y : tensor<8xf32>\n"
    "  %own = stablehlo.dot %error, %x : (tensor<8xf32>, tensor<8x2xf32>) -> tensor<2xf32>\n"
    "  %gradient = \"stablehlo.all_reduce\"(%own) ({\n"
    "  ^bb0(%a: tensor<f32>, %b: tensor<f32>):\n"
    "    %sum = stablehlo.add %a, %b : tensor<f32>\n"
    "    stablehlo.return %sum : tensor<f32>\n"
    "  }) {replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>} : (tensor<2xf32>) -> tensor<2xf32>\n"
    "  %rate = stablehlo.constant dense<0.02> : tensor<2xf32>\n"
    "  %change = stablehlo.multiply %rate, %gradient : tensor<2xf32>\n"
    "  %next = stablehlo.subtract %w, %change : tensor<2xf32>\n"
    "  return %next : tensor<2xf32>\n"
    "}\n";

static void check(shoal_status_t status) {
    if (!status)
        return;
    fprintf(stderr, "%s\n", shoal_status_message(status));
    exit(1);
}

static shoal_program_t *compile(shoal_job_t *job) {
    const size_t size = sizeof(shoal_slot_options_t);
    shoal_slot_options_t arguments[] = {
        {size, "w", .kind = SHOAL_KIND_VARIABLE}, {size, .name = "x"}, {size, .name = "y"}};
    shoal_slot_options_t result = {size, .updates = 1};
    shoal_compile_options_t options = {sizeof options,
                                       "step",
                                       step,
                                       sizeof step - 1,
                                       .replicas = REPLICAS,
                                       .arguments = arguments,
                                       .argument_count = 3,
                                       .results = &result,
                                       .result_count = 1};
    shoal_program_t *program;
    check(shoal_compile(job, &options, &program));
    return program;
}

/* Each replica gets rows of its own, which stay on its worker. */
static void put_data(shoal_program_t *program, shoal_argument_t *arguments) {
    float x[REPLICAS][ROWS][2], y[REPLICAS][ROWS];
    shoal_tensor_t xs[REPLICAS], ys[REPLICAS];
    for (int replica = 0; replica < REPLICAS; replica++) {
        for (int row = 0; row < ROWS; row++) {
            x[replica][row][0] = (float)(replica * ROWS + row) / 16 - 1;
            x[replica][row][1] = 1;
            y[replica][row] = 3 * x[replica][row][0] - 1;
        }
        xs[replica] = (shoal_tensor_t){{SHOAL_F32, 2, {ROWS, 2}}, x[replica]};
        ys[replica] = (shoal_tensor_t){{SHOAL_F32, 1, {ROWS}}, y[replica]};
    }
    check(shoal_put_argument(program, 1, xs, REPLICAS, &arguments[1].buffer));
    check(shoal_put_argument(program, 2, ys, REPLICAS, &arguments[2].buffer));
}

static void train(shoal_job_t *job, shoal_program_t *program, float w[2]) {
    shoal_buffer_t *weights;
    check(shoal_put_argument(program, 0, &(shoal_tensor_t){{SHOAL_F32, 1, {2}}, w}, 1, &weights));
    check(shoal_variable_set(job, "w", weights));
    shoal_buffer_release(weights);

    shoal_argument_t arguments[3] = {{.variable = "w"}};
    put_data(program, arguments);
    shoal_event_t *steps[STEPS], *read;
    for (int i = 0; i < STEPS; i++) /* all are queued before the first is awaited */
        check(shoal_execute(program, &(shoal_launch_t){sizeof(shoal_launch_t), arguments, 3, .step = i}, &steps[i]));
    for (int i = 0; i < STEPS; i++) {
        check(shoal_event_wait(steps[i]));
        shoal_event_release(steps[i]);
    }

    check(shoal_variable_get(job, "w", &weights));
    check(shoal_read(weights, 0, w, 2 * sizeof *w, NULL, &read));
    check(shoal_event_wait(read));
    shoal_event_release(read);
    shoal_buffer_release(weights);
    shoal_buffer_release(arguments[1].buffer);
    shoal_buffer_release(arguments[2].buffer);
}

int main(void) {
    shoal_local_t *cluster;
    check(shoal_local_start(&(shoal_local_options_t){sizeof(shoal_local_options_t), .workers = 2}, &cluster));
    shoal_job_options_t options = {sizeof options, shoal_local_coordinator(cluster), shoal_local_keys(cluster),
                                   .devices = REPLICAS};
    shoal_job_t *job;
    check(shoal_job_open(&options, &job));
    shoal_program_t *program = compile(job);

    float w[2] = {0, 0};
    train(job, program, w);
    printf("y = %.3f x %+.3f\n", w[0], w[1]);

    shoal_program_release(program);
    shoal_job_close(job);
    shoal_local_stop(cluster);
    return 0;
}
