/* How plans are cut, shared and driven. */
#include "common/base/bounds.h"
#include "tests/unit/execute/harness.h"

TestSuite(executor, .timeout = 120);

/* Two weights with momentum. The work on old state comes first, as JAX may order it. */
static const char *const training_step = TYPES
    "func.func @main(%w: !f, %v: !f, %m: !f, %x: !f) -> (!f, !f, !f) {\n"
    "%half = stablehlo.constant dense<0.5> : !f\n"
    "%kept = stablehlo.multiply %m, %half : !f\n"
    "%turned = stablehlo.negate %w : !f\n"
    "%g = stablehlo.multiply %turned, %x : !f\n"
    "%all_g = " ALL_REDUCE("%g", "!f") "%new_m = stablehlo.add %kept, %all_g : !f\n"
                                       "%new_w = stablehlo.subtract %w, %new_m : !f\n"
                                       "%h = stablehlo.multiply %half, %x : !f\n"
                                       "%all_h = " ALL_REDUCE("%h",
                                                              "!f") "%new_v = stablehlo.subtract %v, %all_h : !f\n"
                                                                    "return %new_w, %new_v, %new_m : !f, !f, !f }\n";

static void train(harness_t *harness) {
    harness->argument_count = 4;
    harness->result_count = 3;
    harness->replicated = 7;
    for (size_t i = 0; i < 3; i++)
        harness_set_float(harness, 0, i, (float)(2 << i));
    for (size_t p = 0; p < harness->replicas; p++)
        harness_set_float(harness, p, 3, (float)p);
    harness_run(harness, training_step);
    float sum = (float)harness->replicas * (float)(harness->replicas - 1) / 2;
    for (size_t p = 0; p < harness->replicas; p++)
        cr_assert(harness_float(harness, p, 2) == 4 - 2 * sum && harness_float(harness, p, 0) == 2 * sum - 2 &&
                  harness_float(harness, p, 1) == 4 - sum / 2);
}

Test(executor, a_step_is_two_pieces_and_the_update_runs_once_in_place) {
    harness_t harness = {.replicas = 6, .worker_at = (uint32_t[]){0, 0, 0, 0, 1, 1}};
    train(&harness);
    cr_assert_eq(harness.device.compiles, 2);
    cr_assert(harness.stats.pieces_run == 4 + 1 && harness.stats.pieces_shared == 3);
    cr_assert_eq(harness.device.donated, 5, "the three variables and both gradients");
    cr_assert(harness.device.downloads == 2 * 4 && harness.device.uploads == 2);
    harness_free(&harness);
}

Test(executor, the_most_positions) {
    uint32_t *worker_at = NEW_ARRAY(uint32_t, MAX_LOGICAL_DEVICES);
    size_t workers = getenv("SHOAL_TEST_FULL") ? 128 : 16;
    for (size_t p = 0; p < MAX_LOGICAL_DEVICES; p++)
        worker_at[p] = p * workers / MAX_LOGICAL_DEVICES;
    harness_t harness = {.replicas = MAX_LOGICAL_DEVICES, .worker_at = worker_at};
    train(&harness);
    cr_assert_eq(harness.stats.pieces_run, MAX_LOGICAL_DEVICES / workers + 1);
    cr_assert_eq(harness.stats.sent_bytes, 2 * (2 * sizeof(float)), "each of two sums goes to two workers, not to all");
    harness_free(&harness);
    free(worker_at);
}

Test(executor, gradients_are_reduced_as_they_are_made) {
    harness_t harness = {.replicas = 32, .argument_count = 1, .result_count = 1};
    for (size_t p = 0; p < 32; p++)
        harness_set_float(&harness, p, 0, 1);
    harness_run(&harness,
                TYPES "func.func @main(%x: !f) -> tensor<262144xf32> {\n"
                      "%g = stablehlo.broadcast_in_dim %x, dims = [] : (!f) -> tensor<262144xf32>\n"
                      "%all = " ALL_REDUCE("%g", "tensor<262144xf32>") "return %all : tensor<262144xf32> }\n");
    cr_assert_eq(harness_float(&harness, 31, 0), 32);
    cr_assert_lt(harness.peak_bytes, 8 * MIB);
    harness_free(&harness);
}

Test(executor, gathered_weights_are_not_all_alive_at_once) {
    enum { LAYERS = 16 };
    text_t text = {0};
    text_puts(&text,
              TYPES "!w = tensor<262144xf32>\n!all = tensor<2097152xf32>\nfunc.func @main(%w: !w, %x0: !f) -> !f {\n");
    for (int i = 0; i < LAYERS; i++)
        text_printf(&text,
                    "%%all%d = \"stablehlo.all_gather\"(%%w) {all_gather_dim = 0 : i64, replica_groups = dense<> : "
                    "tensor<0x0xi64>} : (!w) -> !all\n"
                    "%%one%d = stablehlo.slice %%all%d [5:6] : (!all) -> tensor<1xf32>\n"
                    "%%x%d = stablehlo.reduce(%%one%d init: %%x%d) applies stablehlo.add across dimensions = [0] : "
                    "(tensor<1xf32>, !f) -> !f\n",
                    i, i, i, i + 1, i, i);
    text_printf(&text, "return %%x%d : !f }", LAYERS);
    harness_t harness = {.replicas = 8, .argument_count = 2, .result_count = 1};
    float *shard = NEW_ARRAY(float, 262144);
    shard[5] = 2;
    for (size_t p = 0; p < 8; p++) {
        harness_set(&harness, p, 0, shard, MIB);
        harness_set_float(&harness, p, 1, (float)p);
    }
    harness_run(&harness, text_string(&text));
    cr_assert_eq(harness_float(&harness, 7, 0), 7 + 2 * LAYERS);
    cr_assert_lt(harness.peak_bytes, LAYERS * 8 * MIB / 2);
    free(shard);
    text_free(&text);
    harness_free(&harness);
}

Test(executor, loops_and_branches_hold_collectives) {
    harness_t harness = {.replicas = 3, .argument_count = 1, .result_count = 2, .worker_at = (uint32_t[]){0, 1, 0}};
    for (size_t p = 0; p < 3; p++)
        harness_set_float(&harness, p, 0, (float)p + 1);
    harness_run(&harness, TYPES "func.func @main(%x: !f) -> (!f, !f) {\n"
                                "%zero = stablehlo.constant dense<0> : !i\n"
                                "%one = stablehlo.constant dense<1> : !i\n"
                                "%outer = stablehlo.add %x, %x : !f\n"
                                "%r:3 = stablehlo.while(%n = %zero, %a = %x, %b = %outer) : !i, !f, !f cond {\n"
                                "%limit = stablehlo.constant dense<4> : !i\n"
                                "%more = stablehlo.compare LT, %n, %limit : (!i, !i) -> tensor<i1>\n"
                                "stablehlo.return %more : tensor<i1> } do {\n"
                                "%next = stablehlo.add %n, %one : !i\n"
                                "%index = stablehlo.subtract %n, %one : !i\n"
                                "%c = \"stablehlo.case\"(%index) ({ %all = " ALL_REDUCE(
                                    "%a", "!f") "stablehlo.return %all : !f }, { stablehlo.return %outer : !f }, {\n"
                                                "%more_a = stablehlo.add %a, %outer : !f\n"
                                                "stablehlo.return %more_a : !f }) : (!i) -> !f\n"
                                                "stablehlo.return %next, %b, %c : !i, !f, !f }\n"
                                                "return %r#1, %r#2 : !f, !f }\n");
    /* (x, 2x), then by the last branch (2x, 3x), the first (3x, 12), the second (12, 2x) and the last (2x, 12 + 2x). */
    for (size_t p = 0; p < 3; p++)
        cr_assert(harness_float(&harness, p, 0) == 2 * (p + 1) && harness_float(&harness, p, 1) == 12 + 2 * (p + 1));
    harness_free(&harness);
}

Test(executor, replicas_meet_from_different_branches) {
    harness_t harness = {.replicas = 2, .argument_count = 1, .result_count = 1, .worker_at = (uint32_t[]){0, 1}};
    harness_set_float(&harness, 0, 0, 3);
    harness_set_float(&harness, 1, 0, 4);
    harness_run(&harness, TYPES "func.func @main(%x: !f) -> !f {\n"
                                "%id = stablehlo.replica_id : tensor<ui32>\n"
                                "%p = stablehlo.convert %id : (tensor<ui32>) -> tensor<i1>\n"
                                "%y = \"stablehlo.if\"(%p) ({ %n = stablehlo.negate %x : !f\n"
                                "%all = " ALL_REDUCE("%n", "!f") "stablehlo.return %all : !f }, { %all = " ALL_REDUCE(
                                    "%x", "!f") "stablehlo.return %all : !f }) : (tensor<i1>) -> !f\n"
                                                "return %y : !f }\n");
    cr_assert(harness_float(&harness, 0, 0) == -1 && harness_float(&harness, 1, 0) == -1);
    harness_free(&harness);
}

Test(executor, ids_seeds_and_steps) {
    harness_t harness = {.replicas = 2,
                         .cores = 3,
                         .argument_count = 2,
                         .result_count = 4,
                         .replicated = 3,
                         .seed = 11,
                         .step = 70,
                         .kinds = {SHOAL_KIND_SEED, SHOAL_KIND_STEP},
                         .shapes = {{SHOAL_U32, 1, {2}}, {SHOAL_I32, 0, {0}}}};
    harness_run(
        &harness, TYPES
        "func.func @main(%seed: tensor<2xui32>, %step: !i) -> (tensor<2xui32>, !i, tensor<ui32>, tensor<ui32>) {\n"
        "%replica = stablehlo.replica_id : tensor<ui32>\n"
        "%core = stablehlo.partition_id : tensor<ui32>\n"
        "return %seed, %step, %replica, %core : tensor<2xui32>, !i, tensor<ui32>, tensor<ui32> }\n");
    uint64_t state = 11;
    uint32_t first = random_next(&state), second = random_next(&state);
    for (uint32_t p = 0; p < 6; p++) {
        const uint32_t expected[4][2] = {{first, second}, {70}, {p / 3}, {p % 3}};
        for (size_t i = 0; i < 4; i++)
            cr_assert_arr_eq(harness.results[p][i]->data, expected[i], i ? 4 : 8);
    }
    harness_free(&harness);
}

Test(executor, rng_depends_on_seed_position_and_occurrence_but_not_on_placement) {
    const char *module = TYPES
        "func.func @main() -> (!f, !f) {\n"
        "%low = stablehlo.constant dense<0.0> : !f\n"
        "%high = stablehlo.constant dense<1.0> : !f\n"
        "%shape = stablehlo.constant dense<> : tensor<0xi64>\n"
        "%a = stablehlo.rng %low, %high, %shape, distribution = UNIFORM : (!f, !f, tensor<0xi64>) -> !f\n"
        "%all = " ALL_REDUCE(
            "%low",
            "!f") "%b = stablehlo.rng %all, %high, %shape, distribution = UNIFORM : (!f, !f, tensor<0xi64>) -> !f\n"
                  "return %a, %b : !f, !f }\n";
    float drawn[3][4];
    for (size_t run = 0; run < 3; run++) {
        harness_t harness = {.replicas = 2, .result_count = 2, .seed = run / 2, .worker_at = (uint32_t[]){0, run % 2}};
        harness_run(&harness, module);
        for (size_t i = 0; i < 4; i++)
            drawn[run][i] = harness_float(&harness, i / 2, i % 2);
        harness_free(&harness);
    }
    for (size_t i = 0; i < 4; i++) {
        cr_assert(drawn[0][i] == drawn[1][i] && drawn[0][i] != drawn[2][i]);
        for (size_t j = 0; j < i; j++)
            cr_assert_neq(drawn[0][i], drawn[0][j]);
    }
}

Test(executor, marked_ops_run_on_the_host) {
    harness_t harness = {.argument_count = 1, .result_count = 1};
    harness_set_float(&harness, 0, 0, 3);
    harness_run(&harness, TYPES "func.func @main(%x: !f) -> !f {\n"
                                "%a = stablehlo.add %x, %x : !f\n"
                                "%b = stablehlo.multiply %a, %x {shoal.host = true} : !f\n"
                                "%c = stablehlo.negate %b {shoal.host = true} : !f\n"
                                "%d = stablehlo.add %c, %a : !f\n"
                                "return %d : !f }\n");
    cr_assert_eq(harness_float(&harness, 0, 0), -12);
    cr_assert(harness.device.launches == 2 && harness.host_device.launches == 1);
    cr_assert(harness.device.downloads == 2 && harness.device.uploads == 1);
    harness_free(&harness);
}

Test(executor, a_deadlock_among_local_fibers_is_reported) {
    harness_t harness = {.cores = 2, .argument_count = 1, .result_count = 1};
    harness_set_float(&harness, 0, 0, 1);
    harness_set_float(&harness, 1, 0, 1);
    const char *module =
        TYPES "func.func @core_0(%x: !f) -> !f { return %x : !f }\n"
              "func.func @core_1(%x: !f) -> !f {\n"
              "%all = " ALL_REDUCE_IN(
                  "dense<0> : tensor<1x1xi64>, channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>", "%x",
                  "!f") "return %all : !f }\n";
    harness_expect_error(&harness, module, SHOAL_FAILED_PRECONDITION,
                         "replica 0, core 1: stablehlo.all_reduce: deadlock");
    harness_expect_error(&harness, module, SHOAL_FAILED_PRECONDITION, "replica 0, core 0 has finished");
    harness_free(&harness);
}

Test(executor, bad_plans_and_arguments_are_named) {
    harness_t harness = {.replicas = 2, .argument_count = 1, .result_count = 1, .worker_at = (uint32_t[]){0, 1}};
    harness_set_float(&harness, 0, 0, 1);
#define PLAN(groups) TYPES "func.func @main(%x: !f) -> !f { %y = " ALL_REDUCE_IN(groups, "%x", "!f") "return %y : !f }"
    harness_expect_error(&harness, PLAN("dense<[[0, 1]]> : tensor<1x2xi64>"), SHOAL_INVALID_ARGUMENT,
                         "replica 1: argument 0, tensor<f32>, is missing");
    harness_set_float(&harness, 1, 0, 1);
    harness_expect_error(&harness, PLAN("dense<[[0, 2]]> : tensor<1x2xi64>"), SHOAL_INVALID_ARGUMENT,
                         "names replica 2, but the job has 2");
    harness_expect_error(&harness, PLAN("dense<[[1, 1]]> : tensor<1x2xi64>"), SHOAL_INVALID_ARGUMENT, "names 1 twice");
    harness_expect_error(&harness, PLAN("dense<[[0]]> : tensor<1x1xi64>"), SHOAL_INVALID_ARGUMENT,
                         "is in none of the replica_groups");
    harness_expect_error(&harness, "func.func @other() { return }", SHOAL_INVALID_ARGUMENT,
                         "neither @main nor @core_0");
    harness_expect_error(&harness, "func.func @main() { return }", SHOAL_INVALID_ARGUMENT,
                         "has 0 arguments and 0 results");
    harness_free(&harness);
}

static shoal_status_t cancel_on_third(void *context, const executor_transfer_t *transfer, blob_t *host) {
    (void)host;
    if (transfer->occurrence == 2 && transfer->position == 1)
        atomic_store((atomic_bool *)context, true);
    return NULL;
}

Test(executor, an_endless_loop_is_cancelled) {
    atomic_bool cancel = false;
    harness_t harness = {
        .replicas = 2, .worker_at = (uint32_t[]){0, 1}, .cancel = &cancel, .host = {cancel_on_third, NULL, &cancel}};
    harness_expect_error(&harness,
                         TYPES
                         "func.func @main() {\n"
                         "%start = stablehlo.constant dense<1.0> : !f\n"
                         "%r = stablehlo.while(%x = %start) : !f cond {\n"
                         "%always = stablehlo.constant dense<true> : tensor<i1>\n"
                         "stablehlo.return %always : tensor<i1> } do {\n"
                         "%all = " ALL_REDUCE("%x", "!f") "%k = stablehlo.after_all : !k\n"
                                                          "%sent = \"stablehlo.outfeed\"(%all, %k) : (!f, !k) -> !k\n"
                                                          "stablehlo.return %all : !f }\n"
                                                          "return }\n",
                         SHOAL_CANCELLED, "");
    harness_free(&harness);
}
