/* Weights that stay in parts give the results of gathered ones, up to rounding. */
#include <stdlib.h>

#include "tests/unit/rewrite/trial.h"

typedef struct {
    size_t replicas;
    int rows, inputs, outputs;
    bool is_weight_first;
    const char *extra; /* ops that define %used, of x's type, from %dx */
    bool takes_bytes;
} layer_t;

#define PLAIN "%used = stablehlo.negate %dx : !x"
#define WITH_CORNER \
    "%c = stablehlo.slice %w [0:1, 0:1] : (!w) -> tensor<1x1xf32>\n" \
    "%b = stablehlo.broadcast_in_dim %c, dims = [0, 1] : (tensor<1x1xf32>) -> !x\n %used = stablehlo.add %dx, %b : !x"

/* One layer forward and back, on rows in two dimensions. */
static char *layer_step(layer_t layer) {
    text_t text = {0};
    text_printf(&text, "!w = tensor<%dx%dxf32>\n!t = tensor<%dx%dxf32>\n!x = tensor<%dx2x%dxf32>\n", layer.inputs,
                layer.outputs, layer.outputs, layer.inputs, layer.rows, layer.inputs);
    text_printf(&text, "!y = tensor<%dx2x%dxf32>\n!z = tensor<%dx%dx2xf32>\n", layer.rows, layer.outputs, layer.outputs,
                layer.rows);
    text_printf(&text, "!b = tensor<%dx2x%dxui8>\n", layer.rows, layer.inputs);
    text_puts(&text, layer.takes_bytes
                         ? "func.func @main(%w: !w, %bytes: !b) -> (!w, !y, !x) {\n"
                           "%wide = stablehlo.convert %bytes : (!b) -> !x\n %k = stablehlo.constant dense<0.25> : !x\n"
                           "%x = stablehlo.multiply %wide, %k : !x\n"
                         : "func.func @main(%w: !w, %x: !x) -> (!w, !y, !x) {\n");
    text_puts(&text, layer.is_weight_first
                         ? "%z = stablehlo.dot_general %w, %x, contracting_dims = [0] x [2] : (!w, !x) -> !z\n"
                           "%y = stablehlo.transpose %z, dims = [1, 2, 0] : (!z) -> !y\n %dy = stablehlo.sine %y : !y\n"
                           "%dw = stablehlo.dot_general %x, %dy, contracting_dims = [0, 1] x [0, 1] : (!x, !y) -> !w\n"
                         : "%y = stablehlo.dot_general %x, %w, contracting_dims = [2] x [0] : (!x, !w) -> !y\n"
                           "%dy = stablehlo.sine %y : !y\n"
                           "%t = stablehlo.dot_general %dy, %x, contracting_dims = [0, 1] x [0, 1] : (!y, !x) -> !t\n"
                           "%dw = stablehlo.transpose %t, dims = [1, 0] : (!t) -> !w\n");
    text_printf(&text,
                "%%dx = stablehlo.dot_general %%dy, %%w, contracting_dims = [2] x [1] : (!y, !w) -> !x\n%s\n"
                "%%g = %s%%next = stablehlo.subtract %%w, %%g : !w\n return %%next, %%y, %%used : !w, !y, !x }",
                layer.extra, ALL_SUM("%dw", "!w"));
    return text_take(&text);
}

static trial_t training(const char *program, size_t replicas, const char *option) {
    return (trial_t){.program = program,
                     .replicas = replicas,
                     .argument_count = 2,
                     .result_count = 3,
                     .arguments = {{.kind = SHOAL_KIND_VARIABLE}},
                     .results = {{.updates = 1}},
                     .options = {"shard_updates=true", option}};
}

Test(stationary, rows_travel_and_the_longer_side_is_cut) {
    static const layer_t layers[] = {{2, 2, 192, 1152, false, PLAIN, false},
                                     {2, 1, 1152, 192, true, PLAIN, false},
                                     {3, 1, 1152, 144, false, PLAIN, false},
                                     {4, 1, 128, 1152, true, PLAIN, true}};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        char *program = layer_step(layers[i]);
        trial_t gathered = training(program, layers[i].replicas, "stationary_weights=false");
        trial_t staying = training(program, layers[i].replicas, NULL);
        trial_run(&gathered);
        trial_run(&staying);
        trial_assert_same(&gathered, &staying, 2e-3);
        cr_assert_eq(trial_count(&gathered, "stablehlo.all_to_all"), 0);
        /* The gradient needs no exchange of its own. In the first layer, the sine is taken of the product's columns. */
        cr_assert_eq(trial_count(&staying, "stablehlo.all_to_all"), i ? 2 : 1, "layer %zu", i);
        cr_assert_eq(trial_count(&staying, "stablehlo.all_gather"), 1);
        cr_assert_eq(trial_count(&staying, "stablehlo.reduce_scatter"), 1);
        cr_assert_eq(trial_count(&staying, "xui8>) -> tensor<4x2x128xui8>"), layers[i].takes_bytes);
        const msg_signature_t *signature = &staying.plan.signature;
        wire_INTS tiles = signature->layouts.items[signature->arguments.items[0].layout].tiles;
        cr_assert_eq(tiles.items[layers[i].outputs > layers[i].inputs], (int64_t)layers[i].replicas);
        trial_free(&gathered);
        trial_free(&staying);
        free(program);
    }
}

Test(stationary, a_weight_is_gathered_where_that_is_cheaper_or_needed) {
    static const layer_t layers[] = {{2, 256, 512, 512, false, PLAIN, false},
                                     {64, 4, 512, 512, false, PLAIN, false},
                                     {2, 1, 128, 256, false, PLAIN, false},
                                     {2, 1, 1025, 1025, false, PLAIN, false},
                                     {2, 1, 1024, 1024, false, WITH_CORNER, false}};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        char *program = layer_step(layers[i]);
        trial_t trial = training(program, layers[i].replicas, NULL);
        trial_plan(&trial);
        cr_assert_eq(trial_count(&trial, "stablehlo.all_to_all"), 0, "layer %zu", i);
        cr_assert_eq(trial_count(&trial, "stablehlo.all_gather"), 1, "layer %zu", i);
        trial_free(&trial);
        free(program);
    }
}
