/* Seeded shapes that reach every path of the matrix kernel and of generated loops. The values are small integers, so
 * every sum is exact, and the bits must be the reference's. */
#include <stdio.h>

#include "common/base/hash.h"
#include "tests/unit/cpu/harness.h"

#define PICK(seed, ...) ((const int[]){__VA_ARGS__}[random_next(seed) % COUNT_OF(((const int[]){__VA_ARGS__}))])

typedef struct {
    char text[64];
} type_t;

static type_t tensor(int a, int b, int c, const char *element) {
    type_t type;
    snprintf(type.text, sizeof type.text, "tensor<%dx%dx%dx%s>", a, b, c, element);
    return type;
}

static void check_text(uint64_t seed, text_t *text) {
    ir_module_t *module = read_module(text_string(text));
    tensors_t arguments = random_arguments(module, seed, 4);
    for (size_t i = 0; i < arguments.count; i++) {
        float *values = arguments.items[i]->data;
        for (size_t j = 0; j < arguments.items[i]->size / sizeof *values; j++)
            values[j] = (float)(int)values[j];
    }
    char label[32];
    snprintf(label, sizeof label, "seed %llu", (unsigned long long)seed);
    expect_like_reference(label, module, arguments, (tolerance_t){0});
    release_tensors(&arguments);
    ir_module_destroy(&module);
    text_free(text);
}

static void for_each_seed(uint64_t count, void (*write)(uint64_t seed, text_t *out_text)) {
    const char *replay = getenv("SHOAL_TEST_SEED");
    uint64_t first = replay ? strtoull(replay, NULL, 10) : 0;
    count = replay ? 1 : getenv("SHOAL_TEST_FULL") ? 20 * count : count;
    for (uint64_t seed = first; seed < first + count; seed++) {
        text_t text = {0};
        write(seed, &text);
        check_text(seed, &text);
    }
}

/* The sizes lie around those of strips, groups, panels and blocks. */
static void write_dot(uint64_t seed, text_t *out_text) {
    int left_depth = 1 + (int)(seed % 2), right_depth = 1 + (int)(seed / 2 % 2), batch, rows, columns, depth;
    do {
        batch = PICK(&seed, 1, 1, 3);
        rows = PICK(&seed, 2, 5, 8, 13, 14, 26, 96, 98, 99, 104, 194, 403);
        columns = PICK(&seed, 3, 8, 16, 24, 41, 64, 80, 130, 272, 700, 1100);
        depth = PICK(&seed, 2, 7, 36, 129, 260, 301, 1030, 2100);
    } while ((int64_t)batch * rows * columns * depth > 8000000);
    type_t left = left_depth == 2 ? tensor(batch, rows, depth, "f32") : tensor(batch, depth, rows, "f32");
    type_t right = right_depth == 2 ? tensor(batch, columns, depth, "f32") : tensor(batch, depth, columns, "f32");
    type_t out = tensor(batch, rows, columns, "f32");
    text_printf(out_text,
                "func.func @main(%%a: %s, %%b: %s) -> %s {\n"
                "  %%c = stablehlo.dot_general %%a, %%b, batching_dims = [0] x [0], contracting_dims = [%d] x [%d]"
                " : (%s, %s) -> %s\n  return %%c : %s\n}",
                left.text, right.text, out.text, left_depth, right_depth, left.text, right.text, out.text, out.text);
}

Test(cpu_kernel, dots_of_every_layout_and_many_blocks) {
    for_each_seed(120, write_dot);
}

/* One spatial axis of a convolution. */
typedef struct {
    int inputs, taps, stride, low, high, input_dilation, kernel_dilation, outputs;
} window_t;

/* Few taps, or few outputs as in the gradient of a kernel. */
static window_t pick_window(uint64_t *seed, bool has_few_taps) {
    window_t self = {0};
    while (self.outputs < 1) {
        self.inputs = PICK(seed, 2, 4, 5, 7);
        self.taps = has_few_taps ? PICK(seed, 1, 2, 3, 3) : self.inputs;
        self.stride = PICK(seed, 1, 1, 2);
        self.low = PICK(seed, -1, 0, 1, 1, 3);
        self.high = PICK(seed, 0, 1, 1, 2);
        self.input_dilation = PICK(seed, 1, 1, 2);
        self.kernel_dilation = PICK(seed, 1, 1, 2);
        int slack =
            (self.inputs - 1) * self.input_dilation + self.low + self.high - (self.taps - 1) * self.kernel_dilation;
        self.outputs = slack < 0 ? 0 : slack / self.stride + 1;
    }
    return self;
}

static type_t images(int a, int b, int c, int d) {
    type_t type;
    snprintf(type.text, sizeof type.text, "tensor<%dx%dx%dx%dxf32>", a, b, c, d);
    return type;
}

/* Large enough in its batch and its features that the padding is mostly skipped. */
static void write_convolution(uint64_t seed, text_t *out_text) {
    bool has_few_taps = seed % 2;
    window_t y = pick_window(&seed, has_few_taps), x = pick_window(&seed, has_few_taps);
    type_t input = images(37, y.inputs, x.inputs, 20), kernel = images(y.taps, x.taps, 20, 24);
    type_t out = images(37, y.outputs, x.outputs, 24);
    text_printf(
        out_text,
        "func.func @main(%%x: %s, %%k: %s) -> %s {\n"
        "  %%y = stablehlo.convolution(%%x, %%k) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window ="
        " {stride = [%d, %d], pad = [[%d, %d], [%d, %d]], lhs_dilate = [%d, %d], rhs_dilate = [%d, %d]}"
        " {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (%s, %s) -> %s\n  return %%y : %s\n}",
        input.text, kernel.text, out.text, y.stride, x.stride, y.low, y.high, x.low, x.high, y.input_dilation,
        x.input_dilation, y.kernel_dilation, x.kernel_dilation, input.text, kernel.text, out.text, out.text);
}

Test(cpu_kernel, convolutions_at_their_edges) {
    for_each_seed(80, write_convolution);
}

typedef struct {
    text_t *text;
    uint64_t seed;
    int sizes[3], count;
    type_t whole, flags;
} writer_t;

static int any_value(writer_t *self) {
    return (int)(random_next(&self->seed) % self->count);
}

/* Folds away two axes, or one, and repeats the result along them. */
static void write_fold(writer_t *self) {
    static const struct {
        const char *name, *start;
    } folds[] = {{"add", "zero"}, {"maximum", "least"}, {"minimum", "most"}};
    static const struct {
        const char *folded, *kept;
        int first, second;
    } forms[] = {{"2", "0, 1", 0, 1}, {"1", "0, 2", 0, 2}, {"0, 2", "1", 1, -1}};
    int fold = PICK(&self->seed, 0, 1, 2), form = PICK(&self->seed, 0, 0, 0, 1, 2), value = any_value(self);
    char kept[64];
    int length = snprintf(kept, sizeof kept, "tensor<%dx", self->sizes[forms[form].first]);
    if (forms[form].second >= 0)
        length += snprintf(kept + length, sizeof kept - length, "%dx", self->sizes[forms[form].second]);
    snprintf(kept + length, sizeof kept - length, "f32>");
    text_printf(self->text,
                "  %%f%d = stablehlo.reduce(%%v%d init: %%%s) applies stablehlo.%s across dimensions = [%s]"
                " : (%s, tensor<f32>) -> %s\n"
                "  %%r%d = stablehlo.broadcast_in_dim %%f%d, dims = [%s] : (%s) -> %s\n",
                self->count, value, folds[fold].start, folds[fold].name, forms[form].folded, self->whole.text, kept,
                self->count, self->count, forms[form].kept, kept, self->whole.text);
}

static void write_choice(writer_t *self) {
    int left = any_value(self), right = any_value(self), yes = any_value(self), no = any_value(self);
    const char *whole = self->whole.text;
    text_printf(self->text,
                "  %%c%d = stablehlo.compare LT, %%v%d, %%v%d : (%s, %s) -> %s\n"
                "  %%r%d = stablehlo.select %%c%d, %%v%d, %%v%d : %s, %s\n",
                self->count, left, right, whole, whole, self->flags.text, self->count, self->count, yes, no,
                self->flags.text, whole);
}

/* Any earlier value may be used, and all are summed at the end, so far more are alive than there are registers. */
static void write_loop(uint64_t seed, text_t *out_text) {
    static const char *const maps[] = {"add", "subtract", "multiply", "maximum", "minimum"};
    writer_t self = {out_text, seed, .count = 2};
    self.sizes[0] = PICK(&self.seed, 2, 3);
    self.sizes[1] = PICK(&self.seed, 7, 33, 67);
    self.sizes[2] = PICK(&self.seed, 8, 32, 40, 96, 128, 288);
    self.whole = tensor(self.sizes[0], self.sizes[1], self.sizes[2], "f32");
    self.flags = tensor(self.sizes[0], self.sizes[1], self.sizes[2], "i1");
    const char *whole = self.whole.text;
    text_printf(out_text,
                "func.func @main(%%v0: %s, %%v1: %s) -> (%s, %s) {\n"
                "  %%zero = stablehlo.constant dense<0.0> : tensor<f32>\n"
                "  %%least = stablehlo.constant dense<-99.0> : tensor<f32>\n"
                "  %%most = stablehlo.constant dense<99.0> : tensor<f32>\n"
                "  %%s1 = stablehlo.add %%v0, %%v1 : %s\n",
                whole, whole, whole, whole, whole);
    for (int folds_in_ten = PICK(&self.seed, 0, 2, 5); self.count < 24; self.count++) {
        int kind = (int)(random_next(&self.seed) % 10), left = any_value(&self), right = any_value(&self);
        if (kind < folds_in_ten)
            write_fold(&self);
        else if (kind == 9)
            write_choice(&self);
        else
            text_printf(out_text, "  %%r%d = stablehlo.%s %%v%d, %%v%d : %s\n", self.count, maps[kind % COUNT_OF(maps)],
                        left, right, whole);
        text_printf(out_text,
                    "  %%v%d = stablehlo.clamp %%least, %%r%d, %%most : (tensor<f32>, %s, tensor<f32>) -> %s\n",
                    self.count, self.count, whole, whole);
    }
    for (int i = 2; i < self.count; i++)
        text_printf(out_text, "  %%s%d = stablehlo.add %%s%d, %%v%d : %s\n", i, i - 1, i, whole);
    text_printf(out_text, "  return %%s%d, %%v%d : %s, %s\n}", self.count - 1, any_value(&self), whole, whole);
}

Test(cpu_kernel, loops_with_rows_repeats_and_too_many_values) {
    for_each_seed(40, write_loop);
}
