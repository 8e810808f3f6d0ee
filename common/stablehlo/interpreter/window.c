/* reduce_window and select_and_scatter. The operand is padded, and all windows then advance together. */
#include <assert.h>

#include "common/stablehlo/interpreter/fold.h"
#include "common/stablehlo/interpreter/scan.h"
#include "common/stablehlo/ir/op_attrs.h"

typedef struct {
    shoal_shape_t operand, padded;
    padding_t padding;
    walk_t origins;  /* over the windows and the padded operand */
    walk_t elements; /* of one window, over the padded operand */
} windows_t;

/* `grid` has an element for each window. */
static shoal_status_t plan_windows(const kernel_t *kernel, const ir_type_t *grid, windows_t *self) {
    assert(grid->rank == in_type(kernel, 0)->rank);
    ir_window_t windows[SHOAL_MAX_RANK];
    *self = (windows_t){.operand = ir_type_shape(in_type(kernel, 0))};
    self->padded = self->operand;
    for (int d = 0; d < grid->rank; d++) {
        ir_window_t window = windows[d] = ir_window(kernel->op, d);
        self->padding.low[d] = window.low;
        self->padding.interior[d] = window.base_dilation - 1;
        /* Only as far as the last window reaches. */
        self->padded.dims[d] = (grid->dims[d] - 1) * window.stride + (window.size - 1) * window.window_dilation + 1;
    }
    TRY(status_context(shape_check(&self->padded), "the padded operand of %s", ir_op_name(kernel->op->kind)));
    strides_t from = walk_strides(grid->rank, self->padded.dims), to = strides_of(grid);
    for (int d = 0; d < grid->rank; d++) {
        int64_t most = self->padded.dims[d];
        walk_add(&self->origins, grid->dims[d], to.of[d], from.of[d] * MIN(windows[d].stride, most), 0);
        walk_add(&self->elements, windows[d].size, from.of[d] * MIN(windows[d].window_dilation, most), 0, 0);
    }
    return NULL;
}

static shoal_status_t pad(kernel_t *kernel, const windows_t *self, shoal_dtype_t dtype, const void *in,
                          const void *value, char **out_padded) {
    shoal_shape_t shape = shape_make(dtype, self->operand.rank, self->operand.dims);
    TRY(kernel_scratch(kernel, shape_elements(&self->padded), shoal_dtype_size(dtype), out_padded));
    padding_apply(&self->padding, &shape, in, value, self->padded.dims, *out_padded);
    return NULL;
}

/* The current element of every window. */
static void take_elements(windows_t *self, int64_t size, const char *padded, void *out) {
    walk_copy(&self->origins, size, out, padded + self->elements.at[0] * size);
}

/* The dimension along which the windows are the prefixes or suffixes of the operand, or -1. JAX writes cumsum so. */
static int scan_axis(const windows_t *self, const ir_type_t *result) {
    strides_t strides = walk_strides(result->rank, self->padded.dims);
    int axis = -1;
    for (int d = 0; d < result->rank; d++) {
        int64_t length = result->dims[d], size = self->elements.dims[d], low = self->padding.low[d];
        if (length != self->operand.dims[d] || self->padding.interior[d] != 0 ||
            self->origins.strides[d][1] != strides.of[d] || self->elements.strides[d][0] != strides.of[d])
            return -1;
        if (axis < 0 && size == length && length > SUM_CHAIN && (low == 0 || low == length - 1))
            axis = d;
        else if (size != 1 || low != 0)
            return -1;
    }
    return axis;
}

/* Totals for all the windows, for each level of the tree in which their elements are combined. */
typedef struct {
    const fold_t *fold;
    windows_t *windows;
    int64_t count;               /* of windows */
    arrays_t padded, levels[64]; /* each level at least halves a count of 63 bits */
} window_tree_t;

/* Combines the next `length` elements of each window into the totals of `level`: after those that are there, if it
 * `continues`. */
static shoal_status_t fold_elements(window_tree_t *self, int level, int64_t length, bool continues) {
    if (length == 1 && !continues) {
        for (size_t i = 0; i < self->fold->count; i++)
            take_elements(self->windows, self->fold->sizes[i], self->padded[i], self->levels[level][i]);
        walk_next(&self->windows->elements);
        return NULL;
    }
    if (!self->levels[level + 1])
        TRY(fold_scratch(self->fold, self->count, &self->levels[level + 1]));
    int64_t part = continues && length <= SUM_SHORT ? 1 : (length - 1) / FOLD_FAN_IN + 1;
    for (int64_t done = 0; done < length; done += part) {
        bool starts = done == 0 && !continues;
        TRY(fold_elements(self, level + !starts, MIN(part, length - done), false));
        if (!starts)
            TRY(fold_step(self->fold, self->levels[level], 0, self->levels[level + 1], self->count));
    }
    return NULL;
}

static shoal_status_t multiply_elements(window_tree_t *self, int64_t length) {
    const fold_t *fold = self->fold;
    long double *products;
    arrays_t factors;
    TRY(fold_products(fold, &products));
    TRY(fold_scratch(fold, self->count, &factors));
    for (int64_t done = 0; done < length; done++) {
        take_elements(self->windows, *fold->sizes, *self->padded, *factors);
        walk_next(&self->windows->elements);
        sum_multiply_rows(reducer_dtype(&fold->reducer, 0), *factors, self->count, 1, products);
        TRY(kernel_poll(fold->kernel->context));
    }
    fold_end_products(fold, products);
    return NULL;
}

shoal_status_t kernel_reduce_window(kernel_t *kernel) {
    windows_t windows;
    TRY(plan_windows(kernel, out_type(kernel, 0), &windows));
    int axis = scan_axis(&windows, out_type(kernel, 0));
    bool is_done = false;
    if (axis >= 0)
        TRY(scan_try(kernel, axis, windows.padding.low[axis] == 0, &is_done));
    if (is_done)
        return NULL;

    fold_t fold;
    reducer_t reducer = reducer_make(kernel, 0);
    reducer_widen_for(&reducer, walk_count(&windows.elements));
    TRY(fold_begin(&fold, reducer));
    window_tree_t tree = {&fold, &windows, ir_type_elements(out_type(kernel, 0)),
                          .padded = ARENA_ARRAY(&kernel->arena, char *, fold.count)};
    for (size_t i = 0; i < fold.count; i++) {
        const char *input;
        TRY(kernel_operand_as(kernel, i, reducer_dtype(&reducer, i), NULL, &input));
        TRY(pad(kernel, &windows, reducer_dtype(&reducer, i), input, fold.initial[i], &tree.padded[i]));
    }
    if (reducer_needs_long_double(&reducer, walk_count(&windows.elements)))
        return multiply_elements(&tree, walk_count(&windows.elements));
    TRY(fold_results(&fold, &tree.levels[0]));
    fold_reset(&fold, tree.levels[0], tree.count);
    TRY(fold_elements(&tree, 0, walk_count(&windows.elements), true));
    fold_end(&fold, tree.levels[0]);
    return NULL;
}

/* For each window, the offset in the operand of the element that `select` prefers; -1 if it holds only padding. */
static shoal_status_t select_in_windows(kernel_t *kernel, int64_t count, int64_t *chosen) {
    static const int64_t none[2] = {-1, -1};
    const ir_type_t *type = in_type(kernel, 0);
    int64_t size = item_size(type), *offsets;
    char *padded, *padded_offsets, *best, *next;
    bool *stays;
    windows_t windows;
    TRY(plan_windows(kernel, in_type(kernel, 1), &windows));
    TRY(kernel_scratch(kernel, MAX(ir_type_elements(type), count), sizeof *offsets, &offsets));
    for (int64_t i = 0, end = ir_type_elements(type); i < end; i++)
        offsets[i] = i;
    TRY(pad(kernel, &windows, SHOAL_I64, offsets, none, &padded_offsets));
    TRY(pad(kernel, &windows, type->dtype, in_data(kernel, 0), (const int64_t[2]){0}, &padded));
    TRY(kernel_scratch(kernel, count, size, &best));
    TRY(kernel_scratch(kernel, count, size, &next));
    TRY(kernel_scratch(kernel, count, sizeof *stays, &stays));
    take_elements(&windows, size, padded, best);
    take_elements(&windows, sizeof *chosen, padded_offsets, chosen);
    for (int64_t left = walk_count(&windows.elements); left > 1; left--) {
        walk_next(&windows.elements);
        take_elements(&windows, size, padded, next);
        take_elements(&windows, sizeof *offsets, padded_offsets, offsets);
        TRY(scalar_function_apply(kernel_function(kernel, 0), (const void *[]){best, next}, (void *[]){stays}, count));
        for (int64_t i = 0; i < count; i++) {
            if (offsets[i] >= 0 && (chosen[i] < 0 || !stays[i])) {
                chosen[i] = offsets[i];
                memcpy(best + i * size, next + i * size, size);
            }
        }
    }
    return NULL;
}

shoal_status_t kernel_select_and_scatter(kernel_t *kernel) {
    int64_t count = ir_type_elements(in_type(kernel, 1)), *chosen = NULL;
    reducer_t reducer = reducer_make(kernel, 1);
    reducer_widen_for(&reducer, count);
    shoal_dtype_t dtype = reducer_dtype(&reducer, 0);
    int64_t size = (int64_t)shoal_dtype_size(dtype);
    const char *source, *initial;
    char *totals;
    TRY(kernel_operand_as(kernel, 1, dtype, NULL, &source));
    TRY(kernel_operand_as(kernel, 2, dtype, NULL, &initial));
    TRY(reducer_totals(&reducer, 0, &totals));
    walk_copy_line(size, totals, 1, initial, 0, ir_type_elements(out_type(kernel, 0)));
    if (count > 0) {
        TRY(kernel_scratch(kernel, count, sizeof *chosen, &chosen));
        TRY(select_in_windows(kernel, count, chosen));
    }
    for (int64_t i = 0; i < count; i++) {
        if (chosen[i] < 0)
            continue;
        void *target = totals + chosen[i] * size;
        TRY(reducer_apply(&reducer, (const void *[]){target, source + i * size}, &target, 1));
    }
    reducer_store(&reducer, 0, totals);
    return NULL;
}
