/* Random programs give the reference's bits. SHOAL_TEST_SEED replays one, and SHOAL_TEST_FULL runs many more. */
#include <stdio.h>

#include "tests/unit/cpu/generate.h"
#include "tests/unit/cpu/harness.h"

/* One program in ten is large enough for many tiles, tasks and blocks. */
static void check_programs(uint64_t count, int op_count, generate_fn *const *makers, size_t maker_count) {
    const char *replay = getenv("SHOAL_TEST_SEED");
    uint64_t first = replay ? strtoull(replay, NULL, 10) : 0;
    count = replay ? 1 : getenv("SHOAL_TEST_FULL") ? 20 * count : count;
    for (uint64_t seed = first; seed < first + count; seed++) {
        ir_module_t *module = generate_program(seed, seed % 10 ? 3000 : 150000, op_count, makers, maker_count);
        tensors_t arguments = random_arguments(module, seed, 8);
        char label[32];
        snprintf(label, sizeof label, "seed %llu", (unsigned long long)seed);

        expect_like_reference(label, module, arguments, (tolerance_t){0});
        release_tensors(&arguments);
        ir_module_destroy(&module);
    }
}

#define PROPERTY(name, count, op_count, ...) \
    Test(cpu_property, name) { \
        static generate_fn *const makers[] = {__VA_ARGS__}; \
        check_programs(count, op_count, makers, COUNT_OF(makers)); \
    }

PROPERTY(elementwise, 100, 24, generate_elementwise)
PROPERTY(movement, 100, 12, generate_movement, generate_movement, generate_elementwise)
PROPERTY(reductions, 100, 14, generate_reduce, generate_normalise, generate_elementwise, generate_elementwise,
         generate_movement)
PROPERTY(dots, 100, 3, generate_dot, generate_dot, generate_elementwise, generate_normalise, generate_reduce)
PROPERTY(convolutions, 100, 2, generate_convolution, generate_convolution, generate_elementwise, generate_reduce)
PROPERTY(windows, 50, 3, generate_window, generate_select_and_scatter, generate_movement)
PROPERTY(indexing, 100, 6, generate_dynamic_slice, generate_gather, generate_scatter, generate_movement)
PROPERTY(control, 50, 5, generate_loop, generate_branch, generate_elementwise, generate_dynamic_slice)
PROPERTY(everything, 30, 30, generate_elementwise, generate_elementwise, generate_elementwise, generate_movement,
         generate_reduce, generate_normalise, generate_dot, generate_convolution, generate_window,
         generate_dynamic_slice, generate_gather, generate_scatter, generate_loop)
