/* Every collective against plain loops, for random groups, sizes and placements. */
#include <math.h>

#include "common/base/bounds.h"
#include "common/stablehlo/read/read.h"
#include "common/tensor/element.h"
#include "tests/unit/execute/harness.h"
#include "worker/collective/combine.h"

enum { MOST = 24 };

TestSuite(collective, .timeout = 240);

typedef enum { CROSS_REPLICA, CROSS_PARTITION, BOTH, FLATTENED } id_mode_t;

/* Operands are f32[rows, size * width], where `size` is that of a group. */
typedef struct {
    uint64_t seed, state;
    harness_t harness;
    uint32_t worker_at[MOST], groups[MOST][MOST];
    size_t group_count, size, rows, width;
    text_t attributes, module;
    bool subtracts;
} case_t;

static size_t pick(case_t *self, size_t count) {
    return random_next(&self->state) % MAX(count, 1);
}

static void choose_groups(case_t *self, id_mode_t mode) {
    size_t replicas = self->harness.replicas, cores = self->harness.cores;
    size_t id_count = mode == FLATTENED ? replicas * cores : mode == CROSS_PARTITION ? cores : replicas;
    size_t ids[MOST] = {0}, columns = pick(self, 2) ? id_count : 1 + pick(self, id_count);
    while (id_count % columns)
        columns++;
    bool shuffles = pick(self, 2);
    for (size_t i = 0; i < id_count; i++) {
        size_t j = shuffles ? pick(self, i + 1) : i;
        ids[i] = ids[j];
        ids[j] = i;
    }
    text_puts(&self->attributes, "replica_groups = dense<[");
    for (size_t i = 0; i < id_count; i++)
        text_printf(&self->attributes, "%s%s%zu%s", i ? ", " : "", i % columns ? "" : "[", ids[i],
                    (i + 1) % columns ? "" : "]");
    text_printf(&self->attributes, "]> : tensor<%zux%zuxi64>%s%s", id_count / columns, columns,
                mode == CROSS_REPLICA ? "" : ", channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>",
                mode == FLATTENED ? ", use_global_device_ids" : "");
    size_t copies = mode == FLATTENED ? 1 : mode == CROSS_PARTITION ? replicas : cores, placed = 0;
    self->size = mode == BOTH ? columns * cores : columns;
    self->group_count = id_count / columns * (mode == BOTH ? 1 : copies);
    for (size_t row = 0; row < id_count; row += columns)
        for (size_t copy = 0; copy < copies; copy++)
            for (size_t i = row; i < row + columns; i++, placed++)
                self->groups[placed / self->size][placed % self->size] = mode == FLATTENED ? ids[i]
                                                                         : mode == CROSS_PARTITION
                                                                             ? copy * cores + ids[i]
                                                                             : ids[i] * cores + copy;
}

/* Gives every position random operands of about `total` elements. */
static void fill(case_t *self, size_t total) {
    size_t positions = self->harness.replicas * self->harness.cores;
    self->rows = 1 + pick(self, 3);
    self->width = total ? total / self->rows / self->size + 1 + pick(self, 5) : 0;
    size_t count = self->rows * self->size * self->width;
    float *values = NEW_ARRAY(float, count);
    for (size_t p = 0; p < positions; p++) {
        for (size_t i = 0; i < count; i++) {
            uint64_t bits = random_next(&self->state);
            values[i] = (float)(int32_t)bits / (float)(1 << (bits >> 60));
        }
        harness_set(&self->harness, p, 0, values, count * sizeof *values);
    }
    free(values);
    self->subtracts = pick(self, 3) == 0;
}

static void begin(case_t *self, uint64_t seed, bool spans_cores) {
    *self = (case_t){.seed = seed, .state = seed};
    size_t cores = 1 + pick(self, 3), replicas = 1 + pick(self, MOST / cores / 2), positions = replicas * cores;
    self->harness = (harness_t){replicas, cores, 1, 1, .worker_at = self->worker_at};
    size_t workers = 1 + pick(self, MIN(positions, seed % 8 ? 4 : 10));
    bool in_blocks = pick(self, 2);
    for (size_t p = 0; p < positions; p++)
        self->worker_at[p] = in_blocks ? p * workers / positions : p < workers ? workers - 1 - p : pick(self, workers);
    choose_groups(self, pick(self, 3) == 0 ? CROSS_REPLICA
                        : !spans_cores     ? CROSS_PARTITION
                        : pick(self, 2)    ? BOTH
                                           : FLATTENED);
    static const size_t totals[] = {0, 1, 40, 3000, 20000, 70000};
    size_t total = seed % 16 == 5 ? 700000 : totals[pick(self, COUNT_OF(totals))];
    fill(self, total);
}

/* One group on more workers than a direct exchange is used for. Its ranks lie in blocks, or anywhere. */
static void begin_wide(case_t *self, uint64_t seed, size_t total) {
    *self = (case_t){.seed = seed, .state = seed, .group_count = 1};
    size_t workers = 9 + pick(self, 5);
    self->size = workers + pick(self, MOST - workers + 1);
    self->harness = (harness_t){self->size, 1, 1, 1, .worker_at = self->worker_at};
    for (size_t p = 0; p < self->size; p++) {
        self->groups[0][p] = p;
        self->worker_at[p] = seed % 3 ? p * workers / self->size : p < workers ? workers - 1 - p : pick(self, workers);
    }
    text_puts(&self->attributes, "replica_groups = dense<> : tensor<0x0xi64>");
    fill(self, total);
}

static void run(case_t *self, const char *op, const char *attributes, bool reduces, size_t rows, size_t columns) {
    size_t in_columns = self->size * self->width;
    text_printf(&self->module,
                "func.func @main(%%x: tensor<%zux%zuxf32>) -> tensor<%zux%zuxf32> {\n%%y = \"stablehlo.%s\"(%%x) ",
                self->rows, in_columns, rows, columns, op);
    if (reduces)
        text_printf(&self->module,
                    "({ ^bb0(%%a: tensor<f32>, %%b: tensor<f32>):\n%%c = stablehlo.%s %%a, %%b : tensor<f32>\n"
                    "stablehlo.return %%c : tensor<f32> }) ",
                    self->subtracts ? "subtract" : "add");
    text_printf(&self->module,
                "{%s%s} : (tensor<%zux%zuxf32>) -> tensor<%zux%zuxf32>\nreturn %%y : tensor<%zux%zuxf32>\n}",
                attributes, text_string(&self->attributes), self->rows, in_columns, rows, columns, rows, columns);
    harness_run(&self->harness, text_string(&self->module));
}

static float operand(const case_t *self, size_t position, size_t row, size_t column) {
    return ((const float *)self->harness.arguments[position][0]->data)[row * self->size * self->width + column];
}

static float tree(const case_t *self, const uint32_t *members, size_t count, size_t row, size_t column) {
    size_t left = 1;
    if (count == 1)
        return operand(self, members[0], row, column);
    while (left * 2 < count)
        left *= 2;
    float a = tree(self, members, left, row, column), b = tree(self, members + left, count - left, row, column);
    return self->subtracts ? a - b : a + b;
}

typedef float expected_t(const case_t *self, const uint32_t *group, size_t rank, size_t row, size_t column);

/* Compares a sample of a large result, and all of a small one. */
static void finish(case_t *self, expected_t *expected, size_t rows, size_t columns) {
    size_t count = rows * columns, stride = count > 10000 ? 13 : 1;
    for (size_t g = 0; g < self->group_count; g++) {
        for (size_t rank = 0; rank < self->size; rank++) {
            const blob_t *result = self->harness.results[self->groups[g][rank]][0];
            cr_assert_eq(result->size, count * sizeof(float));
            for (size_t left = count; left; left -= MIN(left, stride))
                if (((const float *)result->data)[left - 1] !=
                    expected(self, self->groups[g], rank, (left - 1) / columns, (left - 1) % columns))
                    cr_assert_fail("seed %lu, rank %zu, element %zu\n%s", self->seed, rank, left - 1,
                                   text_string(&self->module));
        }
    }
    harness_free(&self->harness);
    text_free(&self->attributes);
    text_free(&self->module);
}

static uint64_t case_count(uint64_t usual) {
    return getenv("SHOAL_TEST_FULL") ? 20 * usual : usual;
}

static float reduced(const case_t *self, const uint32_t *group, size_t rank, size_t row, size_t column) {
    (void)rank;
    return tree(self, group, self->size, row, column);
}

Test(collective, all_reduce_follows_the_tree) {
    case_t c;
    for (uint64_t seed = 0; seed < case_count(48); seed++) {
        begin(&c, seed, true);
        run(&c, "all_reduce", "", true, c.rows, c.size * c.width);
        finish(&c, reduced, c.rows, c.size * c.width);
    }
}

static float scattered(const case_t *self, const uint32_t *group, size_t rank, size_t row, size_t column) {
    return tree(self, group, self->size, row, rank * self->width + column);
}

Test(collective, reduce_scatter_follows_the_tree) {
    case_t c;
    for (uint64_t seed = 1000; seed < 1000 + case_count(32); seed++) {
        begin(&c, seed, true);
        run(&c, "reduce_scatter", "scatter_dimension = 1 : i64, ", true, c.rows, c.width);
        finish(&c, scattered, c.rows, c.width);
    }
}

static float reduced_at_root(const case_t *self, const uint32_t *group, size_t rank, size_t row, size_t column) {
    return rank ? 0 : tree(self, group, self->size, row, column);
}

static float from_root(const case_t *self, const uint32_t *group, size_t rank, size_t row, size_t column) {
    (void)rank;
    return operand(self, group[0], row, column);
}

Test(collective, to_and_from_a_root) {
    case_t c;
    for (uint64_t seed = 2000; seed < 2000 + case_count(24); seed++) {
        begin(&c, seed, false);
        run(&c, seed % 2 ? "collective_reduce" : "collective_broadcast", "", seed % 2, c.rows, c.size * c.width);
        finish(&c, seed % 2 ? reduced_at_root : from_root, c.rows, c.size * c.width);
    }
}

static float gathered(const case_t *self, const uint32_t *group, size_t rank, size_t row, size_t column) {
    (void)rank;
    size_t columns = self->size * self->width;
    return operand(self, group[column / columns], row, column % columns);
}

Test(collective, all_gather) {
    case_t c;
    for (uint64_t seed = 3000; seed < 3000 + case_count(12); seed++) {
        begin(&c, seed, true);
        run(&c, "all_gather", "all_gather_dim = 1 : i64, ", false, c.rows, c.size * c.size * c.width);
        finish(&c, gathered, c.rows, c.size * c.size * c.width);
    }
}

Test(collective, relayed_schedules_on_many_workers) {
    case_t c;
    for (uint64_t seed = 5000; seed < 5000 + case_count(6); seed++) {
        begin_wide(&c, seed, seed % 6 ? 50 : 0);
        run(&c, "all_reduce", "", true, c.rows, c.size * c.width);
        finish(&c, reduced, c.rows, c.size * c.width);
        begin_wide(&c, seed, 50);
        run(&c, "all_gather", "all_gather_dim = 1 : i64, ", false, c.rows, c.size * c.size * c.width);
        finish(&c, gathered, c.rows, c.size * c.size * c.width);
        begin_wide(&c, seed, seed % 2 ? 50 : 150000);
        run(&c, "collective_broadcast", "", false, c.rows, c.size * c.width);
        cr_assert_eq(c.harness.stats.sent_bytes, 2 * c.harness.arguments[0][0]->size, "the root sends to two workers");
        finish(&c, from_root, c.rows, c.size * c.width);
    }
}

/* More rounds than a window holds. Of five ranks, the three workers have two apart, two together, and one. */
Test(collective, long_reductions_take_little_memory) {
    case_t c;
    for (uint64_t seed = 0; seed < 2; seed++) {
        c = (case_t){.seed = seed,
                     .state = seed,
                     .worker_at = {0, 2, 1, 1, 0},
                     .groups = {{0, 1, 2, 3, 4}},
                     .group_count = 1,
                     .size = 5};
        c.harness = (harness_t){c.size, 1, 1, 1, .worker_at = c.worker_at};
        text_puts(&c.attributes, "replica_groups = dense<> : tensor<0x0xi64>");
        fill(&c, 5 * MIB);
        c.subtracts = false;
        size_t columns = seed ? c.width : c.size * c.width;
        run(&c, seed ? "reduce_scatter" : "all_reduce", seed ? "scatter_dimension = 1 : i64, " : "", true, c.rows,
            columns);
        if (!seed)
            cr_assert_leq(c.harness.peak_bytes, 2 * c.harness.arguments[0][0]->size + 5 * MIB);
        finish(&c, seed ? scattered : reduced, c.rows, columns);
    }
}

static float traded_into_rows(const case_t *self, const uint32_t *group, size_t rank, size_t row, size_t column) {
    return operand(self, group[row / self->rows], row % self->rows, rank * self->width + column);
}

static float traded_in_place(const case_t *self, const uint32_t *group, size_t rank, size_t row, size_t column) {
    return operand(self, group[column / self->width], row, rank * self->width + column % self->width);
}

Test(collective, all_to_all) {
    case_t c;
    for (uint64_t seed = 4000; seed < 4000 + case_count(24); seed++) {
        begin(&c, seed, false);
        bool in_place = seed % 2;
        size_t rows = in_place ? c.rows : c.rows * c.size, columns = in_place ? c.width * c.size : c.width;
        text_printf(&c.attributes, ", split_count = %zu : i64, concat_dimension = %d : i64", c.size, in_place);
        run(&c, "all_to_all", "split_dimension = 1 : i64, ", false, rows, columns);
        finish(&c, in_place ? traded_in_place : traded_into_rows, rows, columns);
    }
}

Test(collective, a_large_all_reduce_sends_each_byte_less_than_twice) {
    enum { COUNT = 1 << 18 };
    harness_t harness = {8, 1, 1, 1, .worker_at = (uint32_t[]){0, 0, 1, 1, 2, 2, 3, 3}};
    float *zeros = NEW_ARRAY(float, COUNT);
    for (size_t p = 0; p < 8; p++)
        harness_set(&harness, p, 0, zeros, COUNT * sizeof(float));
    harness_run(&harness, "func.func @main(%x: tensor<262144xf32>) -> tensor<262144xf32> {\n"
                          "%y = " ALL_REDUCE("%x", "tensor<262144xf32>") "return %y : tensor<262144xf32> }");
    cr_assert_eq(harness.stats.sent_bytes, 2 * MIB * 3 / 4);
    free(zeros);
    harness_free(&harness);
}

static void compare_kernel(shoal_dtype_t dtype, const char *op, uint64_t *state) {
    enum { COUNT = 203 };
    static const double special[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, 1, -1, 3e38, 1e-40};
    text_t text = {0};
    const char *name = dtype_info(dtype)->mlir_name;
    text_printf(
        &text,
        "!t = tensor<%s>\nfunc.func @main(%%x: !t) { %%y = \"stablehlo.all_reduce\"(%%x) ({ ^bb0(%%a: !t, %%b: !t):\n"
        "%%c = stablehlo.%s %%a, %%b : !t\nstablehlo.return %%c : !t }) : (!t) -> !t\nreturn }",
        name, op);
    ir_module_t *module;
    cr_assert_null(ir_read("test", text.data, text.size, &module));
    combine_t fast;
    cr_assert_null(combine_init(&fast, module, ir_module_find(module, "main")->body->first));
    combine_t plain = fast;
    plain.kernel = NULL;
    uint64_t sides[2][COUNT], results[2][COUNT];
    for (size_t i = 0; i < COUNT; i++)
        for (size_t side = 0; side < 2; side++)
            sides[side][i] = random_next(state);
    for (size_t i = 0; dtype_is_float(dtype) && i < COUNT_OF(special) * COUNT_OF(special); i++) {
        element_set_double(dtype, sides[0], i, special[i % COUNT_OF(special)]);
        element_set_double(dtype, sides[1], i, special[i / COUNT_OF(special)]);
    }
    cr_assert_null(combine_apply(&fast, NULL, sides[0], sides[1], results[0], COUNT * shoal_dtype_size(dtype)));
    cr_assert_null(combine_apply(&plain, NULL, sides[0], sides[1], results[1], COUNT * shoal_dtype_size(dtype)));
    for (size_t i = 0, size = shoal_dtype_size(dtype); i < COUNT; i++)
        cr_assert(
            !memcmp((char *)results[0] + i * size, (char *)results[1] + i * size, size) ||
                (isnan(element_get_double(dtype, results[0], i)) && isnan(element_get_double(dtype, results[1], i))),
            "%s of %s, element %zu", op, name, i);
    ir_module_destroy(&module);
    text_free(&text);
}

Test(collective, vector_reducers_match_the_interpreter) {
    static const shoal_dtype_t dtypes[] = {SHOAL_F32, SHOAL_F64, SHOAL_BF16, SHOAL_I32,
                                           SHOAL_U32, SHOAL_I64, SHOAL_U64};
    static const char *const ops[] = {"add", "maximum", "minimum"};
    uint64_t state = 1;
    for (size_t i = 0; i < COUNT_OF(dtypes) * COUNT_OF(ops); i++)
        compare_kernel(dtypes[i / COUNT_OF(ops)], ops[i % COUNT_OF(ops)], &state);
}
