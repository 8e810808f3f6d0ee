#include <string.h>

#include "tests/unit/rewrite/trial.h"
#include "worker/execute/executor.h"

#define T "tensor<4xf32>"
#define STEP(body) \
    "func.func @main(%w: " T ", %x: " T ") -> (" T ", " T ") {\n" body "\n return %next, %x : " T ", " T " }"
#define LOCAL_STEP STEP("%next = stablehlo.add %w, %x : " T)
/* Carries (i, a, b), from (0, w, w), while i < `limit`. */
#define LOOP(limit, body) \
    "%zero = stablehlo.constant dense<0> : tensor<i32>\n %one = stablehlo.constant dense<1> : tensor<i32>\n" \
    "%limit = " limit "\n" \
    "%r:3 = stablehlo.while(%i = %zero, %a = %w, %b = %w) : tensor<i32>, " T ", " T "\n" \
    "cond { %c = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>\n stablehlo.return %c : " \
    "tensor<i1> }\n" \
    "do { %j = stablehlo.add %i, %one : tensor<i32>\n" body "\n stablehlo.return %j, %a2, %b2 : tensor<i32>, " T \
    ", " T " }\n" \
    "%next = stablehlo.negate %r#1 : " T
#define THREE "stablehlo.constant dense<3> : tensor<i32>"
#define ID "%id = stablehlo.replica_id : tensor<ui32>\n"

static trial_t training(const char *program) {
    return (trial_t){.program = program,
                     .replicas = 3,
                     .argument_count = 2,
                     .result_count = 2,
                     .arguments = {{.name = "w", .kind = SHOAL_KIND_VARIABLE}, {.name = "x"}},
                     .results = {{.updates = 1}}};
}

Test(replicate, broadcasts_a_variable_only_if_replicas_can_differ) {
    static const struct {
        const char *program;
        size_t broadcasts;
    } cases[] = {
        {LOCAL_STEP, 1},
        {STEP("%g = " ALL_SUM("%x", T) "%next = stablehlo.add %w, %g : " T), 0},
        {STEP("%g = \"stablehlo.all_reduce\"(%x) " SUM_REGION(
             "f32") " {replica_groups = dense<[[0, 1], [2, -1]]> : tensor<2x2xi64>}"
                    " : (" T ") -> " T "\n %next = stablehlo.add %w, %g : " T),
         1},
        {STEP(LOOP(THREE, "%a2 = " ALL_SUM("%b", T) "%b2 = stablehlo.add %b, %x : " T)), 0},
        {STEP(LOOP(THREE, "%a2 = stablehlo.add %a, %b : " T "\n %b2 = stablehlo.add %b, %x : " T)), 1},
        {STEP(ID LOOP("stablehlo.convert %id : (tensor<ui32>) -> tensor<i32>",
                      "%a2 = stablehlo.add %a, %b : " T "\n %b2 = stablehlo.abs %b : " T)),
         1},
        {STEP(ID "%k = stablehlo.convert %id : (tensor<ui32>) -> tensor<i32>\n"
                 "%next = \"stablehlo.case\"(%k) ({ stablehlo.return %w : " T " }, { %n = stablehlo.negate %w : " T
                 "\n stablehlo.return %n : " T " }) : (tensor<i32>) -> " T),
         1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        trial_t trial = training(cases[i].program);
        trial_run(&trial); /* which checks that the replicas agree */
        cr_assert_eq(trial_count(&trial, "collective_broadcast"), cases[i].broadcasts, "case %zu", i);
        cr_assert_eq(trial.plan.signature.notices.count, cases[i].broadcasts);
        trial_free(&trial);
    }
}

Test(replicate, a_variable_takes_the_value_of_replica_0_unless_it_is_distributed) {
    for (size_t distributed = 0; distributed < 2; distributed++) {
        trial_t trial = training(LOCAL_STEP);
        trial.arguments[0].kind = distributed ? SHOAL_KIND_PER_REPLICA : SHOAL_KIND_VARIABLE;
        trial_run(&trial);
        size_t from = distributed ? 2 : 0;
        cr_assert_eq(trial_output(&trial, 0, 2, 1),
                     (float)(trial_input(&trial, 0, from, 1) + trial_input(&trial, 1, from, 1)));
        cr_assert_eq(trial_output(&trial, 1, 2, 1), trial_input(&trial, 1, 2, 1));
        trial_free(&trial);
    }
}

Test(replicate, trusts_a_mirrored_variable_and_forwards_one_that_is_not_modified) {
    trial_t mirrored = training(LOCAL_STEP), same = training(STEP("%next = stablehlo.reshape %w : (" T ") -> " T));
    mirrored.arguments[0].mirrored = true;
    trial_plan(&mirrored);
    trial_plan(&same);
    cr_assert_eq(trial_count(&mirrored, "collective_broadcast"), 0);
    cr_assert_eq(trial_count(&same, "\"stablehlo."), 0);
    cr_assert_eq(same.plan.signature.temporary_bytes, 0);
    trial_free(&mirrored);
    trial_free(&same);
}

Test(replicate, folds_a_constant_in) {
    trial_t trial = training(LOCAL_STEP);
    trial.arguments[0] = (msg_slot_options_t){.kind = SHOAL_KIND_CONSTANT, .constant = {(float[]){1, 2, 3, 4}, 16}};
    trial.results[0].updates = 0;
    trial_run(&trial);
    cr_assert_eq(trial_output(&trial, 0, 1, 3), (float)(4 + trial_input(&trial, 1, 1, 3)));
    cr_assert_eq(trial.plan.signature.shared_bytes, 0);
    trial_free(&trial);
    trial.arguments[0].constant.size = 12;
    trial_refused(&trial, "argument 0: the constant has 12 bytes, and f32[4] needs 16");
}

Test(replicate, can_spread_an_argument_by_a_collective) {
    trial_t plain = training(LOCAL_STEP);
    plain.arguments[0].kind = SHOAL_KIND_BROADCAST;
    plain.results[0].updates = 0;
    trial_t spread = plain;
    spread.options[0] = "broadcast_by_collective=true";
    trial_run(&plain);
    trial_run(&spread);
    trial_assert_same(&plain, &spread, 0);
    const msg_signature_t *signature = &spread.plan.signature;
    cr_assert_arr_eq(signature->layouts.items[signature->arguments.items[0].layout].tile_at.items,
                     ((int64_t[]){0, -1, -1}), 24);
    trial_free(&plain);
    trial_free(&spread);
}

Test(replicate, counts_replicas_without_a_collective) {
    trial_t trial = {.program =
                         "func.func @main() -> tensor<f32> { %one = stablehlo.constant dense<1.0> : tensor<f32>\n"
                         "%n = " ALL_SUM("%one", "tensor<f32>") "return %n : tensor<f32> }",
                     .replicas = 5};
    trial_run(&trial);
    cr_assert_eq(trial_output(&trial, 0, 4, 0), 5);
    cr_assert_eq(trial_count(&trial, "all_reduce"), 0);
    trial_free(&trial);
}

Test(replicate, refuses_slots_that_do_not_suit_the_program) {
    trial_t trial = training(LOCAL_STEP);
    trial.results[1].updates = 1;
    trial_refused(&trial, "result 1: it updates argument \"w\", and so does result 0");
    trial.results[1].updates = 3;
    trial_refused(&trial, "updates argument 2, and the program has 2");
    trial = training(LOCAL_STEP);
    trial.arguments[0].kind = SHOAL_KIND_BROADCAST;
    trial_refused(&trial, "argument \"w\", which is not a variable");
    trial = training(LOCAL_STEP);
    trial.arguments[1].shape = (msg_shape_t){.dtype = SHOAL_F32, .dims = {(int64_t[]){200}, 1}};
    trial_refused(&trial, "test.mlir: argument \"x\": the program has f32[4], and the job f32[200]");
    trial = training(LOCAL_STEP);
    trial.argument_count = 3;
    trial_refused(&trial, "the program has 2 arguments, and the job lists 3");
    trial = training(LOCAL_STEP);
    trial.arguments[1].kind = SHOAL_KIND_SEED;
    trial_refused(&trial, "a seed is made of integers");
    trial = training("func.func @main(%w: " T ", %x: tensor<2xf32>) -> (tensor<2xf32>, " T
                     ") { return %x, %w : tensor<2xf32>, " T " }");
    trial_refused(&trial, "it is f32[2], and updates argument \"w\", which is f32[4]");
}

Test(replicate, refuses_a_program_for_another_number_of_replicas) {
    trial_t trial = training("module attributes {mhlo.num_replicas = 4 : i32} {" LOCAL_STEP "}");
    trial_refused(&trial, "made for 4 replicas, and the job has 3");
    trial = training(STEP("%next = \"stablehlo.all_reduce\"(%x) " SUM_REGION(
        "f32") " {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (" T ") -> " T));
    trial_refused(&trial, "written for replicas 0 to 1, and the job has 3");
}

Test(replicate, refuses_unknown_options) {
    trial_t trial = training(LOCAL_STEP);
    trial.options[0] = "shard_update=true";
    trial_refused(&trial, "there is no option \"shard_update\"\n  did you mean \"shard_updates\"?");
    trial.options[0] = "spmd=maybe";
    trial_refused(&trial, "option \"spmd\" takes true or false, not \"maybe\"");
    trial.options[0] = "step_marker";
    trial_refused(&trial, "one of entry, outer_loop, second_loop, none");
}

Test(replicate, marks_the_loop_that_is_a_step) {
    trial_t trial = training(STEP(LOOP(THREE, "%a2 = stablehlo.abs %a : " T "\n %b2 = stablehlo.abs %b : " T)));
    trial.options[0] = "step_marker=outer_loop";
    trial_plan(&trial);
    cr_assert_eq(trial_count(&trial, "shoal.step_marker"), 1);
    cr_assert_eq(trial.plan.signature.operations, 3 * (1 + 4 + 4) + 4);
    trial_free(&trial);
    trial.options[0] = "step_marker=second_loop";
    trial_refused(&trial, "a loop inside a loop, and the program has none");
}

static void count_step(void *context, size_t position) {
    ((int *)context)[position]++;
}

/* Runs a loop of three turns on one position, and counts the steps that the executor reports. */
static int run_marked(const char *option, blob_t *w) {
    trial_t trial = training(STEP(LOOP(THREE, "%a2 = stablehlo.abs %a : " T "\n %b2 = stablehlo.abs %b : " T)));
    trial.replicas = 1;
    trial.options[0] = option;
    trial.arguments[0].fast_memory = true;
    trial_plan(&trial);
    device_list_t devices = {0};
    executor_program_t *program;
    cr_assert_null(device_open(&(device_config_t){.kind = "reference"}, &devices));
    cr_assert_null(executor_load(devices.items[0], NULL, &trial.plan, &program));
    int steps = 0;
    blob_t *arguments[] = {blob_retain(w), NULL}, *results[2];
    cr_assert_null(blob_copy(NULL, w->data, w->size, &arguments[1]));
    executor_launch_t launch = {.fibers = &(executor_fiber_t){0, arguments, results},
                                .fiber_count = 1,
                                .on_step = count_step,
                                .step_context = &steps};
    cr_assert_null(executor_run(program, &launch, NULL));

    blob_release(results[0]);
    blob_release(results[1]);
    executor_unload(&program);
    device_destroy(&devices.items[0]);
    VEC_FREE(&devices);
    trial_free(&trial);
    return steps;
}

static const void *locked;
static int locks;

/* Stands in for the system's, which a limit may refuse. */
int mlock(const void *address, size_t size) { /* NOLINT(readability-inconsistent-declaration-parameter-name) */
    (void)size;
    locked = address;
    locks++;
    return 0;
}

Test(replicate, step_markers_and_fast_memory_reach_the_executor) {
    blob_t *w;
    cr_assert_null(blob_copy(NULL, (float[4]){0}, 16, &w));
    cr_assert_eq(locks, 0);
    cr_assert_eq(run_marked("step_marker=entry", w), 1);
    cr_assert_eq(run_marked("step_marker=outer_loop", w), 3);
    cr_assert_eq(run_marked("step_marker=none", w), 0);
    cr_assert_eq(locks, 1);
    cr_assert_eq(locked, w->data);
    blob_release(w);
}

Test(replicate, the_signature_counts_memory_and_work) {
    trial_t trial = training(
        "func.func @main(%w: tensor<8x16xf32>, %x: tensor<4x8xf32>) -> (tensor<8x16xf32>, tensor<4x16xf32>) {\n"
        "%y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]"
        " : (tensor<4x8xf32>, tensor<8x16xf32>) -> tensor<4x16xf32>\n"
        "%next = stablehlo.negate %w : tensor<8x16xf32>\n"
        "return %next, %y : tensor<8x16xf32>, tensor<4x16xf32> }");
    trial.arguments[0].fast_memory = true;
    trial_plan(&trial);
    const msg_signature_t *signature = &trial.plan.signature;
    cr_assert_eq(signature->shared_bytes, 8 * 16 * 4);
    cr_assert_eq(signature->device_bytes, 4 * 8 * 4);
    cr_assert_eq(signature->temporary_bytes, 4 * 16 * 4); /* the variable is updated in place */
    cr_assert_eq(signature->operations, 2 * 4 * 8 * 16 + 8 * 16);
    cr_assert_eq(signature->layouts.count, 2);
    cr_assert_eq(strcmp(signature->largest.items[1], "w f32[8,16] 512 B"), 0);
    cr_assert(signature->arguments.items[0].fast_memory && !signature->arguments.items[1].fast_memory);
    trial_free(&trial);
}
