/* stablehlo.reduce. A short row is folded from left to right. A longer one is cut into blocks whose totals form a
 * shorter row, which keeps the order of the elements and bounds the rounding error of a long sum. */
#include "common/stablehlo/interpreter/fold.h"
#include "common/stablehlo/interpreter/lanes.h"
#include "common/stablehlo/ir/op_attrs.h"

shoal_status_t fold_begin(fold_t *self, reducer_t reducer) {
    kernel_t *kernel = reducer.kernel;
    size_t count = kernel->op->result_count;
    *self = (fold_t){.kernel = kernel,
                     .reducer = reducer,
                     .count = count,
                     .sizes = ARENA_ARRAY(&kernel->arena, int64_t, count),
                     .initial = ARENA_ARRAY(&kernel->arena, char *, count),
                     .arguments = ARENA_ARRAY(&kernel->arena, const void *, 2 * count),
                     .totals = ARENA_ARRAY(&kernel->arena, void *, count)};
    for (size_t i = 0; i < count; i++) {
        self->sizes[i] = (int64_t)shoal_dtype_size(reducer_dtype(&reducer, i));
        TRY(kernel_operand_as(kernel, count + i, reducer_dtype(&reducer, i), NULL, (const char **)&self->initial[i]));
    }
    return NULL;
}

shoal_status_t fold_inputs(const fold_t *self, const dim_list_t *order, arrays_t *out_arrays) {
    *out_arrays = ARENA_ARRAY(&self->kernel->arena, char *, self->count);
    for (size_t i = 0; i < self->count; i++)
        TRY(kernel_operand_as(self->kernel, i, out_type(self->kernel, i)->dtype, order,
                              (const char **)&(*out_arrays)[i]));
    return NULL;
}

shoal_status_t fold_results(const fold_t *self, arrays_t *out_arrays) {
    *out_arrays = ARENA_ARRAY(&self->kernel->arena, char *, self->count);
    for (size_t i = 0; i < self->count; i++)
        TRY(reducer_totals(&self->reducer, i, &(*out_arrays)[i]));
    return NULL;
}

void fold_end(const fold_t *self, arrays_t results) {
    for (size_t i = 0; i < self->count; i++)
        reducer_store(&self->reducer, i, results[i]);
}

shoal_status_t fold_products(const fold_t *self, long double **out_products) {
    int64_t parts = *self->sizes / (int64_t)sizeof(double), count = parts * ir_type_elements(out_type(self->kernel, 0));
    TRY(kernel_scratch(self->kernel, count, sizeof(long double), (char **)out_products));
    for (int64_t i = 0; i < count; i++)
        (*out_products)[i] = ((const double *)*self->initial)[i % parts];
    return NULL;
}

void fold_end_products(const fold_t *self, const long double *products) {
    int64_t count = *self->sizes / (int64_t)sizeof(double) * ir_type_elements(out_type(self->kernel, 0));
    for (int64_t i = 0; i < count; i++)
        ((double *)out_data(self->kernel, 0))[i] = (double)products[i];
}

shoal_status_t fold_scratch(const fold_t *self, int64_t length, arrays_t *out_arrays) {
    *out_arrays = ARENA_ARRAY(&self->kernel->arena, char *, self->count);
    for (size_t i = 0; i < self->count; i++)
        TRY(kernel_scratch(self->kernel, length, self->sizes[i], &(*out_arrays)[i]));
    return NULL;
}

void fold_reset(const fold_t *self, arrays_t totals, int64_t length) {
    for (size_t i = 0; i < self->count; i++)
        walk_copy_line(self->sizes[i], totals[i], 1, self->initial[i], 0, length);
}

shoal_status_t fold_step(const fold_t *self, arrays_t totals, int64_t first, arrays_t values, int64_t length) {
    for (size_t i = 0; i < self->count; i++) {
        self->arguments[i] = self->totals[i] = totals[i] + first * self->sizes[i];
        self->arguments[self->count + i] = values[i];
    }
    return reducer_apply(&self->reducer, self->arguments, self->totals, length);
}

/* `lanes` runs of `length` elements. Run i begins at element starts[i] of `in`. */
typedef struct {
    arrays_t in;
    bool is_narrow; /* `in` does not have the reducer's wider type yet */
    int64_t lanes, length;
    int64_t starts[LANE_COUNT];
} runs_t;

/* Element `k` of each run of input `index`. */
static void take_column(const fold_t *self, const runs_t *runs, size_t index, int64_t k, char *out) {
    const ir_type_t *type = out_type(self->kernel, index);
    int64_t size = runs->is_narrow ? item_size(type) : self->sizes[index];
    lanes_t narrow;
    walk_pick(size, runs->is_narrow ? (char *)&narrow : out, runs->in[index] + k * size, runs->starts, runs->lanes);
    if (runs->is_narrow)
        eval_convert(type->dtype, &narrow, reducer_dtype(&self->reducer, index), out, runs->lanes);
}

/* Folds the runs into totals[first..]. A run's first element is its first total, unless `initialised`. */
static shoal_status_t fold_runs(const fold_t *self, const runs_t *runs, bool initialised, arrays_t column,
                                arrays_t totals, int64_t first) {
    for (int64_t k = 0; k < runs->length; k++) {
        bool starts = k == 0 && !initialised;
        for (size_t i = 0; i < self->count; i++)
            take_column(self, runs, i, k, starts ? totals[i] + first * self->sizes[i] : column[i]);
        if (!starts)
            TRY(fold_step(self, totals, first, column, runs->lanes));
    }
    return NULL;
}

/* [rows, length] to [rows, blocks]. The whole blocks are done first, then each row's short last one. */
static shoal_status_t shorten(const fold_t *self, arrays_t column, int64_t rows, runs_t *row) {
    int64_t length = row->length, whole = length / FOLD_FAN_IN, rest = length % FOLD_FAN_IN,
            blocks = whole + (rest > 0);
    arrays_t totals, shorter;
    TRY(fold_scratch(self, rows * blocks, &totals));
    runs_t runs = {.in = row->in, .is_narrow = row->is_narrow, .length = FOLD_FAN_IN};
    for (int64_t first = 0; first < rows * whole; first += LANE_COUNT) {
        runs.lanes = MIN(rows * whole - first, LANE_COUNT);
        for (int64_t i = 0; i < runs.lanes; i++)
            runs.starts[i] = (first + i) * FOLD_FAN_IN + (first + i) / whole * rest;
        TRY(fold_runs(self, &runs, false, column, totals, first));
    }
    runs.length = rest;
    for (int64_t first = 0; first < rows && rest > 0; first += LANE_COUNT) {
        runs.lanes = MIN(rows - first, LANE_COUNT);
        for (int64_t i = 0; i < runs.lanes; i++)
            runs.starts[i] = (first + i + 1) * length - rest;
        TRY(fold_runs(self, &runs, false, column, totals, rows * whole + first));
    }
    *row = (runs_t){.in = totals, .length = blocks};
    if (rest == 0)
        return NULL;
    TRY(fold_scratch(self, rows * blocks, &shorter));
    for (size_t i = 0; i < self->count; i++) {
        int64_t size = self->sizes[i];
        for (int64_t row = 0; row < rows; row++)
            memcpy(shorter[i] + row * blocks * size, totals[i] + row * whole * size, whole * size);
        walk_copy_line(size, shorter[i] + whole * size, blocks, totals[i] + rows * whole * size, 1, rows);
    }
    row->in = shorter;
    return NULL;
}

shoal_status_t kernel_reduce(kernel_t *kernel) {
    const ir_type_t *type = in_type(kernel, 0);
    ir_ints_t reduced = ir_dimensions(kernel->op);
    dim_list_t kept = {0};
    axes_append_others(&kept, type->rank, reduced, (ir_ints_t){0});
    dim_list_t order = kept;
    axes_append_others(&order, type->rank, (ir_ints_t){kept.items, kept.count}, (ir_ints_t){0});

    fold_t fold;
    arrays_t column, results;
    int64_t rows = ir_type_elements(out_type(kernel, 0));
    reducer_t reducer = reducer_make(kernel, 0);
    reducer_widen_for(&reducer, axes_size(type, reduced));
    runs_t runs = {.is_narrow = reducer.is_widened, .length = axes_size(type, reduced)};
    TRY(fold_begin(&fold, reducer));
    TRY(fold_inputs(&fold, &order, &runs.in)); /* [rows, length] */
    if (reducer_needs_long_double(&reducer, runs.length)) {
        long double *products;
        TRY(fold_products(&fold, &products));
        sum_multiply_rows(reducer_dtype(&reducer, 0), *runs.in, rows, runs.length, products);
        fold_end_products(&fold, products);
        return NULL;
    }
    TRY(fold_scratch(&fold, LANE_COUNT, &column));
    for (int64_t longest = SUM_SHORT; runs.length > longest; longest = FOLD_FAN_IN)
        TRY(shorten(&fold, column, rows, &runs));
    TRY(fold_results(&fold, &results));
    fold_reset(&fold, results, rows);
    for (int64_t first = 0; first < rows; first += LANE_COUNT) {
        runs.lanes = MIN(rows - first, LANE_COUNT);
        for (int64_t i = 0; i < runs.lanes; i++)
            runs.starts[i] = (first + i) * runs.length;
        TRY(fold_runs(&fold, &runs, true, column, results, first));
    }
    fold_end(&fold, results);
    return NULL;
}
