/* Small tensors for many devices travel in batches. */
#include "common/base/bounds.h"
#include "common/base/memory.h"
#include "tests/unit/api/support.h"

enum { REPLICAS = 70 };

/* Replica r gets `elements` numbers from r * elements on, and returns them doubled. Returns the commands that it took.
 */
static uint64_t double_on_each(shoal_job_t *job, int elements, const int *assignment) {
    text_t text = {0};
    text_printf(&text,
                "func.func @main(%%x: tensor<%dxi32>) -> tensor<%dxi32> {\n"
                "  %%y = stablehlo.add %%x, %%x : tensor<%dxi32>\n  return %%y : tensor<%dxi32>\n}",
                elements, elements, elements, elements);
    shoal_program_t *program = NULL;
    OK(try_compile(job, text.data,
                   (shoal_compile_options_t){.replicas = REPLICAS,
                                             .cores = 1,
                                             .assignment = assignment,
                                             .arguments = &SLOT(.kind = SHOAL_KIND_PER_REPLICA),
                                             .argument_count = 1},
                   &program));
    size_t total = (size_t)REPLICAS * elements;
    int32_t *numbers = NEW_ARRAY(int32_t, total);
    for (size_t i = 0; i < total; i++)
        numbers[i] = (int32_t)i;
    shoal_tensor_t values[REPLICAS];
    for (size_t r = 0; r < REPLICAS; r++)
        values[r] = (shoal_tensor_t){VECTOR(SHOAL_I32, elements), numbers + r * elements};
    shoal_argument_t argument = {0};
    shoal_buffer_t *result = NULL;
    shoal_event_t *before = NULL, *read = NULL, *after = NULL;
    shoal_buffer_t *mark = NULL;
    OK(shoal_put(job, &SCALAR(SHOAL_I32), numbers, &(int){0}, 1, &mark));
    OK(shoal_read(mark, 0, &(int32_t){0}, sizeof(int32_t), NULL, &before));
    OK(shoal_put_argument(program, 0, values, REPLICAS, &argument.buffer));
    OK(shoal_execute(
        program, LAUNCH(.arguments = &argument, .argument_count = 1, .out_results = &result, .result_count = 1), NULL));
    size_t size = total * sizeof *numbers;
    FAILS(shoal_read_replicas(result, 0, 0, numbers, size, NULL, &read), SHOAL_OUT_OF_RANGE, "0 replicas");
    FAILS(shoal_read_replicas(result, 1, REPLICAS, numbers, size, NULL, &read), SHOAL_OUT_OF_RANGE, "no replica 70");
    FAILS(shoal_read_replicas(result, 0, REPLICAS, numbers, size - 1, NULL, &read), SHOAL_INVALID_ARGUMENT, "room");
    shoal_shape_t shapes[REPLICAS - 1];
    OK(shoal_read_replicas(result, 1, REPLICAS - 1, numbers, size, shapes, &read));
    OK(shoal_read(mark, 0, &(int32_t){0}, sizeof(int32_t), NULL, &after));
    uint64_t commands = shoal_event_id(after) - shoal_event_id(before);
    OK(finish(before));
    OK(finish(read));
    OK(finish(after));
    size_t wrong = 0;
    for (size_t i = 0; i < total - elements; i++)
        wrong += numbers[i] != 2 * (int32_t)(i + elements);
    cr_assert_eq(wrong, 0);
    cr_assert_eq(shapes[REPLICAS - 2].dims[0], elements);
    shoal_buffer_release(mark);
    shoal_buffer_release(argument.buffer);
    shoal_buffer_release(result);
    shoal_program_release(program);
    free(numbers);
    text_free(&text);
    return commands;
}

Test(batch, each_replica_gets_and_gives_its_own_value_in_few_commands) {
    enum { LARGEST = MAX_INLINE_TENSOR_BYTES / sizeof(int32_t) };
    harness_t harness = harness_start(3, REPLICAS);
    int scattered[REPLICAS];
    for (int r = 0; r < REPLICAS; r++)
        scattered[r] = r * 27 % REPLICAS;
    cr_assert_lt(double_on_each(harness.job, 1, NULL), 8);
    cr_assert_lt(double_on_each(harness.job, 3, scattered), 8);
    cr_assert_lt(double_on_each(harness.job, LARGEST, scattered), 12);
    cr_assert_gt(double_on_each(harness.job, LARGEST + 1, NULL), REPLICAS);
    harness_stop(&harness);
}
