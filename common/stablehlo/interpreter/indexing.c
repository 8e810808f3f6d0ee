/* Gather and scatter. Both pair windows of an operand, placed by a tensor of indices, with the parts of a packed
 * tensor: gather's result, or scatter's updates. */
#include "common/stablehlo/interpreter/reducer.h"
#include "common/stablehlo/interpreter/sum.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/passes.h"

typedef struct {
    const ir_type_t *operand;
    strides_t operand_strides;
    int64_t window_sizes[SHOAL_MAX_RANK]; /* for each dimension of the operand */
    dim_list_t window_axes;               /* the operand's dimension for each of `window` */
    walk_t batch;                         /* over packed, operand and indices */
    walk_t window;                        /* over packed and operand */
    ir_ints_t index_map;
    shoal_dtype_t index_dtype;
    const void *indices;
    int64_t index_stride;
} eval_indexing_t;

static void plan_batch(eval_indexing_t *self, const ir_indexing_t *numbers, const ir_type_t *indices,
                       const ir_type_t *packed) {
    ir_ints_t operand_batch = numbers->operand_batching_dims, index_batch = numbers->index_batching_dims;
    int64_t vector = numbers->index_vector_dim;
    strides_t index_strides = strides_of(indices), packed_strides = strides_of(packed);
    self->index_stride = vector < indices->rank ? index_strides.of[vector] : 0;
    dim_list_t packed_axes = {0};
    axes_append_others(&packed_axes, packed->rank, numbers->window_dims, (ir_ints_t){0});
    for (int i = 0; i < packed_axes.count; i++) {
        int64_t d = i < vector ? i : i + 1, operand_stride = 0;
        for (size_t b = 0; b < index_batch.count; b++)
            if (index_batch.items[b] == d)
                operand_stride = self->operand_strides.of[operand_batch.items[b]];
        walk_add(&self->batch, indices->dims[d], packed_strides.of[packed_axes.items[i]], operand_stride,
                 index_strides.of[d]);
    }
}

static void plan(eval_indexing_t *self, const kernel_t *kernel, size_t indices, const ir_type_t *packed) {
    ir_indexing_t numbers = ir_indexing(kernel->op);
    *self = (eval_indexing_t){.operand = in_type(kernel, 0),
                              .operand_strides = strides_of(in_type(kernel, 0)),
                              .index_map = numbers.index_map,
                              .index_dtype = in_type(kernel, indices)->dtype,
                              .indices = in_data(kernel, indices)};
    plan_batch(self, &numbers, in_type(kernel, indices), packed);
    axes_append_others(&self->window_axes, self->operand->rank, numbers.collapsed_dims, numbers.operand_batching_dims);
    for (int d = 0; d < self->operand->rank; d++)
        self->window_sizes[d] = 1;
    ir_ints_t window = numbers.window_dims;
    strides_t packed_strides = strides_of(packed);
    for (size_t i = 0; i < window.count; i++) {
        int64_t p = window.items[i], d = self->window_axes.items[i];
        self->window_sizes[d] = packed->dims[p];
        walk_add(&self->window, packed->dims[p], packed_strides.of[p], self->operand_strides.of[d], 0);
    }
}

/* Component `i` of the current start index. */
static int64_t start_of(const eval_indexing_t *self, size_t i) {
    return kernel_index(self->index_dtype, self->indices, self->batch.at[2] + (int64_t)i * self->index_stride);
}

/* Where the current window begins in the operand, once moved so that it fits. */
static int64_t window_start(const eval_indexing_t *self, bool *out_moved) {
    int64_t first = self->batch.at[1];
    *out_moved = false;
    for (size_t i = 0; i < self->index_map.count; i++) {
        int64_t d = self->index_map.items[i], start = start_of(self, i);
        int64_t clamped = MIN(MAX(start, 0), self->operand->dims[d] - self->window_sizes[d]);
        *out_moved |= clamped != start;
        first += clamped * self->operand_strides.of[d];
    }
    return first;
}

shoal_status_t kernel_gather(kernel_t *kernel) {

    if (ir_type_elements(in_type(kernel, 0)) == 0) {
        memset(out_data(kernel, 0), 0, kernel->results[0]->size);
        return NULL;
    }
    eval_indexing_t self;
    plan(&self, kernel, 1, out_type(kernel, 0));
    for (int d = 0; d < self.operand->rank; d++) {
        bool differs = kernel->op->kind == OP_DYNAMIC_GATHER &&
                       MAX(kernel_index(in_type(kernel, 2)->dtype, in_data(kernel, 2), d), 1) != self.window_sizes[d];
        if (differs || self.window_sizes[d] > self.operand->dims[d])
            return kernel_error(kernel, "the slice size of dimension %d does not suit the result, %s", d,
                                ir_type_label(out_type(kernel, 0)).text);
    }
    int64_t size = item_size(self.operand);
    WALK_EACH (&self.batch) {
        bool moved;
        TRY(kernel_poll(kernel->context));
        walk_copy(&self.window, size, out_data(kernel, 0) + self.batch.at[0] * size,
                  in_data(kernel, 0) + window_start(&self, &moved) * size);
    }
    return NULL;
}

typedef struct {
    reducer_t reducer;
    size_t count;
    int64_t *sizes;
    const char **updates;
    char **sums; /* the results, in the reducer's types */
    const void **arguments;
    void **targets;
} scatter_t;

/* Combines `length` consecutive updates into as many consecutive elements. */
static shoal_status_t update_run(const scatter_t *self, int64_t update, int64_t target, int64_t length) {
    for (size_t i = 0; i < self->count; i++) {
        self->arguments[i] = self->targets[i] = self->sums[i] + target * self->sizes[i];
        self->arguments[self->count + i] = self->updates[i] + update * self->sizes[i];
    }
    return reducer_apply(&self->reducer, self->arguments, self->targets, length);
}

/* Takes the innermost dimension as one run, where it is contiguous on both sides. */
static shoal_status_t update_window(const scatter_t *self, walk_t *window, int64_t update, int64_t target) {
    int rank = window->rank;
    int64_t length = 1;
    if (rank > 0 && window->strides[rank - 1][0] == 1 && window->strides[rank - 1][1] == 1)
        length = window->dims[--window->rank];
    WALK_EACH (window)
        TRY(update_run(self, update + window->at[0], target + window->at[1], length));
    window->rank = rank;
    return NULL;
}

/* For a window that does not fit: only the elements that fall inside the operand are updated. */
static shoal_status_t update_clipped(const scatter_t *scatter, const eval_indexing_t *self) {
    walk_t window = self->window;
    int64_t update = self->batch.at[0], target = self->batch.at[1];
    for (size_t i = 0; i < self->index_map.count; i++) {
        int64_t d = self->index_map.items[i], start = start_of(self, i), size = self->window_sizes[d];
        if (start <= -size || start >= self->operand->dims[d])
            return NULL;
        int64_t skipped = MAX(-start, 0);
        target += (start + skipped) * self->operand_strides.of[d];
        for (int w = 0; w < window.rank; w++) {
            if (self->window_axes.items[w] != d)
                continue;
            window.dims[w] = MIN(size, self->operand->dims[d] - start) - skipped;
            update += skipped * window.strides[w][0];
        }
    }
    return update_window(scatter, &window, update, target);
}

static shoal_status_t update_all(const scatter_t *scatter, eval_indexing_t *self) {
    kernel_t *kernel = scatter->reducer.kernel;
    walk_t merged = self->window;
    walk_merge(&merged);
    bool clips = !ir_dict_int(kernel->op->attrs, IR_WHOLE_WINDOWS_ATTR, false);
    shoal_dtype_t dtype = reducer_dtype(&scatter->reducer, 0);
    int64_t count = ir_type_elements(self->operand), period = sum_scatter_period(count, walk_count(&merged)), done = 0;
    char *totals = NULL;
    if (scatter->reducer.plain == OP_ADD && walk_count(&self->batch) > period) {
        TRY(kernel_scratch(kernel, count, scatter->sizes[0], &totals));
        sum_clear(dtype, totals, count);
    }
    WALK_EACH (&self->batch) {
        bool moved;
        int64_t first = window_start(self, &moved);
        if (!moved)
            TRY(update_window(scatter, &merged, self->batch.at[0], first));
        else if (clips)
            TRY(update_clipped(scatter, self));
        if (totals && ++done % period == 0)
            sum_carry(dtype, totals, scatter->sums[0], count);
    }
    if (totals)
        sum_finish(dtype, totals, scatter->sums[0], count);
    return NULL;
}

shoal_status_t kernel_scatter(kernel_t *kernel) {

    size_t count = kernel->op->result_count;
    for (size_t i = 0; i < count; i++)
        TRY(kernel_result_from_operand(kernel, i));
    if (ir_type_elements(in_type(kernel, count + 1)) == 0)
        return NULL;
    eval_indexing_t self;
    plan(&self, kernel, count, in_type(kernel, count + 1));
    scatter_t scatter = {.reducer = reducer_make(kernel, 0),
                         .count = count,
                         .sizes = ARENA_ARRAY(&kernel->arena, int64_t, count),
                         .updates = ARENA_ARRAY(&kernel->arena, const char *, count),
                         .sums = ARENA_ARRAY(&kernel->arena, char *, count),
                         .arguments = ARENA_ARRAY(&kernel->arena, const void *, 2 * count),
                         .targets = ARENA_ARRAY(&kernel->arena, void *, count)};
    if (walk_count(&self.batch) > SUM_SHORT)
        reducer_widen(&scatter.reducer, SHOAL_F32);
    for (size_t i = 0; i < count; i++) {
        shoal_dtype_t dtype = reducer_dtype(&scatter.reducer, i);
        scatter.sizes[i] = (int64_t)shoal_dtype_size(dtype);
        TRY(kernel_operand_as(kernel, count + 1 + i, dtype, NULL, &scatter.updates[i]));
        TRY(reducer_totals(&scatter.reducer, i, &scatter.sums[i]));
    }
    if (scatter.reducer.is_widened)
        eval_convert(out_type(kernel, 0)->dtype, out_data(kernel, 0), SHOAL_F32, scatter.sums[0],
                     ir_type_elements(self.operand));
    TRY(update_all(&scatter, &self));
    reducer_store(&scatter.reducer, 0, scatter.sums[0]);
    return NULL;
}
