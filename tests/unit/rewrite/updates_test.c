/* Update sharding, fixed layouts and buckets change no result. */
#include <stdlib.h>
#include <string.h>

#include "tests/unit/rewrite/trial.h"

/* A step with momentum on (w, m), whose gradient needs all of w. `scale` may use %g, and defines %factor. */
static char *momentum_step(int rows, int columns, const char *scale) {
    text_t text = {0};
    text_printf(&text, "!t = tensor<%dx%dxf32>\n", rows, columns);
    text_printf(&text,
                "func.func @main(%%w: !t, %%m: !t, %%rate: tensor<f32>, %%x: !t, %%mask: !t) -> (!t, !t, !t) {\n"
                "%%v = stablehlo.reverse %%w, dims = [0, 1] : !t\n %%local = stablehlo.multiply %%v, %%x : !t\n"
                "%%g = %s%s\n"
                "%%f = stablehlo.broadcast_in_dim %%factor, dims = [] : (tensor<f32>) -> !t\n"
                "%%keep = stablehlo.constant dense<0.9> : !t\n %%old = stablehlo.multiply %%m, %%keep : !t\n"
                "%%masked = stablehlo.multiply %%g, %%mask : !t\n %%m2 = stablehlo.add %%old, %%masked : !t\n"
                "%%soft = stablehlo.tanh %%m2 : !t\n %%change = stablehlo.multiply %%soft, %%f : !t\n"
                "%%w2 = stablehlo.subtract %%w, %%change : !t\n return %%w2, %%m2, %%local : !t, !t, !t }",
                ALL_SUM("%local", "!t"), scale);
    return text_take(&text);
}

#define PLAIN "%factor = stablehlo.abs %rate : tensor<f32>"
#define BY_NORM \
    "%zero = stablehlo.constant dense<0.0> : tensor<f32>\n %e = stablehlo.exponential %g : !t\n" \
    "%norm = stablehlo.reduce(%e init: %zero) applies stablehlo.add across dimensions = [0, 1] : (!t, tensor<f32>) " \
    "-> tensor<f32>\n" \
    "%factor = stablehlo.divide %rate, %norm : tensor<f32>"
#define BY_CORNER \
    "%c = stablehlo.slice %g [0:1, 0:1] : (!t) -> tensor<1x1xf32>\n %factor = stablehlo.reshape %c : " \
    "(tensor<1x1xf32>) -> tensor<f32>"

static trial_t training(const char *program, size_t replicas, bool sharded) {
    return (trial_t){.program = program,
                     .replicas = replicas,
                     .argument_count = 5,
                     .result_count = 3,
                     .arguments = {{.kind = SHOAL_KIND_VARIABLE},
                                   {.kind = SHOAL_KIND_VARIABLE},
                                   {.kind = SHOAL_KIND_BROADCAST},
                                   {.kind = SHOAL_KIND_PER_REPLICA},
                                   {.kind = SHOAL_KIND_BROADCAST}},
                     .results = {{.updates = 1}, {.updates = 2}},
                     .options = {sharded ? "shard_updates=true" : "shard_updates=false", "shard_updates_from=0"}};
}

static const msg_layout_t *layout_of(const trial_t *trial, size_t argument) {
    return &trial->plan.signature.layouts.items[trial->plan.signature.arguments.items[argument].layout];
}

static void compare(const char *scale, double tolerance, size_t scatters, size_t reductions) {
    uint64_t seed = 3;
    for (int round = 0; round < 12; round++) {
        size_t replicas = 2 + random_next(&seed) % 4;
        int rows = 1 + (int)(random_next(&seed) % 9), columns = 6 + (int)(random_next(&seed) % 6);
        char *program = momentum_step(rows, columns, scale);
        trial_t whole = training(program, replicas, false), sharded = training(program, replicas, true);
        trial_run(&whole);
        trial_run(&sharded);
        trial_assert_same(&whole, &sharded, tolerance);
        cr_assert_eq(trial_count(&sharded, "stablehlo.reduce_scatter"), scatters);
        cr_assert_eq(trial_count(&sharded, "stablehlo.all_gather"), scatters); /* of the weights, never the momentum */
        cr_assert_eq(trial_count(&sharded, "stablehlo.all_reduce"), reductions);
        cr_assert_eq(layout_of(&sharded, 1)->tiles.items[0] * layout_of(&sharded, 1)->tiles.items[1],
                     scatters ? (int64_t)replicas : 1);
        trial_free(&whole);
        trial_free(&sharded);
        free(program);
    }
}

Test(updates, an_elementwise_update_keeps_every_bit) {
    compare(PLAIN, 0, 1, 0);
}

Test(updates, a_norm_of_the_gradient_is_summed_from_its_parts) {
    compare(BY_NORM, 1e-6, 1, 1);
}

Test(updates, a_gradient_that_is_needed_whole_stays_whole) {
    compare(BY_CORNER, 0, 0, 1);
}

Test(updates, cut_the_tiles_of_cores_again) {
    static const char *const shardings[] = {"[2, 1]", "[1, 2]", "[2, 2]", "[1, 4]", "core 3"};
    for (size_t round = 0; round < 4 * COUNT_OF(shardings); round++) {
        char *program = momentum_step(round % 2 ? 11 : 12, round / 2 % 2 ? 7 : 24, round % 3 ? PLAIN : BY_NORM);
        trial_t whole = training(program, 3, false), sharded = training(program, 3, true);
        sharded.cores = 4;
        sharded.arguments[0].sharding = sharded.arguments[1].sharding = shardings[round / 4];
        trial_run(&whole);
        trial_run(&sharded);
        trial_assert_same(&whole, &sharded, round % 3 ? 0 : 1e-6);
        cr_assert_eq(trial_count(&sharded, "stablehlo.reduce_scatter"), 1, "round %zu", round);

        trial_t follower = training(program, 3, false);
        follower.cores = 4;
        follower.arguments[0].layout = *layout_of(&sharded, 0);
        trial_run(&follower);
        trial_assert_same(&whole, &follower, round % 3 ? 0 : 1e-6);
        cr_assert_arr_eq(layout_of(&follower, 0)->tile_at.items, layout_of(&sharded, 0)->tile_at.items,
                         12 * sizeof(int64_t));
        trial_free(&whole);
        trial_free(&sharded);
        trial_free(&follower);
        free(program);
    }
}

Test(updates, other_programs_share_a_sharded_variable) {
    char *program = momentum_step(7, 5, PLAIN);
    trial_t step = training(program, 3, true), again = training(program, 3, false);
    trial_run(&step);
    msg_slot_options_t shared = {.kind = SHOAL_KIND_VARIABLE, .layout = *layout_of(&step, 0)};
    trial_t other = {.program = "!t = tensor<7x5xf32>\n func.func @main(%w: !t) -> !t {\n"
                                "%v = stablehlo.reverse %w, dims = [0] : !t\n return %v : !t }",
                     .replicas = 3,
                     .argument_count = 1,
                     .result_count = 1,
                     .arguments = {shared},
                     .results = {shared}};
    trial_run(&other);
    cr_assert_eq(other.plan.signature.layouts.count, 1);
    cr_assert_arr_eq(layout_of(&other, 0)->tile_at.items, ((int64_t[]){0, 1, 2}), 24);
    for (size_t i = 0; i < 35; i++)
        cr_assert_eq(trial_output(&other, 0, 0, i), trial_input(&other, 0, 0, (6 - i / 5) * 5 + i % 5));
    trial_free(&other);
    other.replicas = 2;
    trial_refused(&other, "its layout has 3 positions, and the program 2 replicas of 1 cores");

    again.arguments[0] = again.arguments[1] = shared;
    trial_run(&again);
    trial_assert_same(&step, &again, 0);
    cr_assert_eq(trial_count(&again, "stablehlo.reduce_scatter"), 1);
    trial_free(&step);
    trial_free(&again);
    free(program);
}

#define T "tensor<4xf32>"

Test(buckets, join_independent_reductions_up_to_their_size) {
    static const struct {
        const char *option;
        size_t reductions;
    } cases[] = {{"bucket_bytes=0", 4}, {"bucket_bytes=32", 2}, {"bucket_bytes=31", 4}, {"bucket_bytes=1MiB", 2}};
    trial_t plain = {.program = "func.func @main(%x: " T ") -> (" T ", " T ") {\n %a = " ALL_SUM(
                         "%x", T) "%a2 = stablehlo.negate %a : " T "\n %y = stablehlo.sine %x : " T
                                  "\n %b = " ALL_SUM("%y", T) "%z = stablehlo.cosine %x : " T "\n %c = " ALL_SUM(
                                      "%z", T) "%both2 = stablehlo.multiply %a2, %x : " T
                                               "\n %d = " ALL_SUM("%both2", T) "%e = stablehlo.add %b, %c : " T
                                                                               "\n return %d, %e : " T ", " T " }",
                     .replicas = 3,
                     .options = {"bucket_bytes=0"}};
    trial_t bucketed = plain;
    trial_run(&plain);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bucketed.options[0] = cases[i].option;
        trial_run(&bucketed);
        trial_assert_same(&plain, &bucketed, 0);
        cr_assert_eq(trial_count(&bucketed, "stablehlo.all_reduce"), cases[i].reductions, "%s", cases[i].option);
        trial_free(&bucketed);
    }
    trial_free(&plain);
}
