/* Collectives that run during a piece of the cpu device. */
#include "common/base/bounds.h"
#include "common/base/text.h"
#include "tests/unit/execute/harness.h"

TestSuite(overlap, .timeout = 120);

enum { LAYERS = 24, SIDE = 512, ROWS = 4, REPLICAS = 4 };

#define GROUPS "replica_groups = dense<> : tensor<0x0xi64>"
#define SHAPES "!w = tensor<512x512xf32>\n!p = tensor<128x512xf32>\n!x = tensor<4x512xf32>\n"

/* Layers forward and back. Their gradients are made from the last to the first, and scattered from the first on. The
 * weight is gathered for each layer, or once. */
static char *training_step(bool gathers_each) {
    text_t text = {0};
    text_puts(&text, SHAPES "func.func @main(%p0: !p, %x0: !x) -> (!p, !x) {\n");
    for (int i = 0; i < LAYERS; i++) {
        if (gathers_each || i == 0)
            text_printf(&text,
                        "%%w%d = \"stablehlo.all_gather\"(%%p0) {all_gather_dim = 0 : i64, " GROUPS "} : (!p) -> !w\n",
                        i);
        text_printf(&text,
                    "%%y%d = stablehlo.dot_general %%x%d, %%w%d, contracting_dims = [1] x [0] : (!x, !w) -> !x\n"
                    "%%x%d = stablehlo.sine %%y%d : !x\n",
                    i, i, gathers_each ? i : 0, i + 1, i);
    }
    text_printf(&text, "%%e%d = stablehlo.negate %%x%d : !x\n", LAYERS, LAYERS);
    for (int i = LAYERS; i-- > 0;)
        text_printf(&text,
                    "%%g%d = stablehlo.dot_general %%x%d, %%e%d, contracting_dims = [0] x [0] : (!x, !x) -> !w\n"
                    "%%e%d = stablehlo.dot_general %%e%d, %%w%d, contracting_dims = [1] x [1] : (!x, !w) -> !x\n",
                    i, i, i + 1, i, i + 1, gathers_each ? i : 0);
    for (int i = 0; i < LAYERS; i++)
        text_printf(&text,
                    "%%s%d = \"stablehlo.reduce_scatter\"(%%g%d) ({ ^bb0(%%a: tensor<f32>, %%b: tensor<f32>):\n"
                    "%%c = stablehlo.add %%a, %%b : tensor<f32>\nstablehlo.return %%c : tensor<f32> })\n"
                    "{scatter_dimension = 0 : i64, " GROUPS "} : (!w) -> !p\n"
                    "%%p%d = stablehlo.subtract %%s%d, %%p%d : !p\n",
                    i, i, i + 1, i, i);
    text_printf(&text, "return %%p%d, %%e0 : !p, !x }", LAYERS);
    return text_take(&text);
}

static void set_random(harness_t *harness, size_t position, size_t argument, size_t count) {
    uint64_t seed = 2 * position + argument;
    float *values = NEW_ARRAY(float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)((int)(random_next(&seed) % 2001) - 1000) / 13000;
    harness_set(harness, position, argument, values, count * sizeof *values);
    free(values);
}

static harness_t train(const char *program, const uint32_t *worker_at) {
    harness_t harness = {
        .replicas = REPLICAS, .argument_count = 2, .result_count = 2, .worker_at = worker_at, .on_cpu = true};
    for (size_t p = 0; p < REPLICAS; p++) {
        set_random(&harness, p, 0, SIDE * SIDE / REPLICAS);
        set_random(&harness, p, 1, (size_t)ROWS * SIDE);
    }
    harness_run(&harness, program);
    return harness;
}

Test(overlap, a_step_is_not_cut_and_gives_the_same_bits_on_any_workers) {
    static const uint32_t placements[][REPLICAS] = {{0, 1, 2, 3}, {0, 1, 1, 1}, {0, 1, 0, 1}};
    char *program = training_step(true);
    harness_t together = train(program, NULL);
    cr_assert_eq(together.stats.pieces_run, 2 * REPLICAS);
    for (size_t i = 0; i < COUNT_OF(placements); i++) {
        harness_t apart = train(program, placements[i]);
        for (size_t at = 0; at < 2 * (size_t)REPLICAS; at++) {
            const blob_t *ours = apart.results[at / 2][at % 2], *wanted = together.results[at / 2][at % 2];
            cr_assert_arr_eq(ours->data, wanted->data, wanted->size, "placement %zu", i);
        }
        harness_free(&apart);
    }
    harness_free(&together);
    free(program);
}

Test(overlap, a_gradient_is_reduced_before_the_next_is_made) {
    char *program = training_step(false);
    harness_t harness = train(program, NULL);
    /* The tree holds the sum of two replicas and the third's gradients, 24 MiB each. The fourth's would be as much. */
    cr_assert_lt(harness.peak_bytes, 60 * MIB);
    harness_free(&harness);
    free(program);
}

Test(overlap, a_reduction_during_a_piece_keeps_subnormal_sums) {
    harness_t harness = {.replicas = 2, .argument_count = 1, .result_count = 1, .on_cpu = true};
    harness_set_float(&harness, 0, 0, 0x1.8p-126F);
    harness_set_float(&harness, 1, 0, -0x1p-126F);
    harness_run(&harness, TYPES "!v = tensor<65536xf32>\nfunc.func @main(%x: !f) -> !v {\n"
                                "%g = stablehlo.broadcast_in_dim %x, dims = [] : (!f) -> !v\n"
                                "%all = " ALL_REDUCE("%g", "!v") "return %all : !v }\n");
    cr_assert_eq(harness_float(&harness, 1, 0), 0x1p-127F);
    harness_free(&harness);
}
