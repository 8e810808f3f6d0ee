#include "common/stablehlo/interpreter/scan.h"

#include "common/stablehlo/interpreter/fold.h"
#include "common/stablehlo/interpreter/sum.h"

typedef struct {
    fold_t fold;
    scan_shape_t shape;
    arrays_t results, earlier, later; /* the last two have room for one place in each SCAN_FAN_IN */
} scan_run_t;

/* `count` places along the axis, `stride` apart, counted in the scan's direction. */
typedef struct {
    int64_t first, stride, count;
} places_t;

/* A scan uses the initial values once, not once for each element of padding, so they must absorb themselves. */
static shoal_status_t initial_is_idempotent(const fold_t *fold, bool *out_idempotent) {
    arrays_t twice;
    TRY(fold_scratch(fold, 1, &twice));
    fold_reset(fold, twice, 1);
    TRY(fold_step(fold, twice, 0, fold->initial, 1));
    *out_idempotent = true;
    for (size_t i = 0; i < fold->count; i++)
        *out_idempotent &= memcmp(twice[i], fold->initial[i], fold->sizes[i]) == 0;
    return NULL;
}

static bool is_plain_from_identity(const fold_t *fold) {
    double complex initial;
    if (fold->reducer.plain == OP_KIND_COUNT)
        return false;
    eval_convert(reducer_dtype(&fold->reducer, 0), fold->initial[0], SHOAL_C128, &initial, 1);
    return initial == (fold->reducer.plain == OP_MULTIPLY) && !__builtin_signbit(creal(initial));
}

/* Between the results at those places and the dense arrays. */
static void move_places(const scan_run_t *self, places_t places, arrays_t dense, bool stores) {
    scan_shape_t shape = self->shape;
    int64_t first = shape.is_reversed ? shape.length - 1 - places.first : places.first;
    int64_t dims[] = {shape.outer, places.count, shape.inner}, packed[] = {places.count * shape.inner, shape.inner, 1};
    int64_t spread[] = {shape.length * shape.inner, (shape.is_reversed ? -1 : 1) * places.stride * shape.inner, 1};
    walk_t walk = {0};
    for (size_t d = 0; d < COUNT_OF(dims); d++)
        walk_add(&walk, dims[d], stores ? spread[d] : packed[d], stores ? packed[d] : spread[d], 0);
    for (size_t i = 0; i < self->fold.count; i++) {
        char *results = self->results[i] + first * shape.inner * self->fold.sizes[i];
        walk_copy(&walk, self->fold.sizes[i], stores ? results : dense[i], stores ? dense[i] : results);
    }
}

/* Each of the places takes in what `earlier` holds for it. The body sees the two in the order of the axis. */
static shoal_status_t absorb_earlier(const scan_run_t *self, places_t places) {
    arrays_t left = self->shape.is_reversed ? self->later : self->earlier;
    move_places(self, places, self->later, false);
    TRY(fold_step(&self->fold, left, 0, self->shape.is_reversed ? self->earlier : self->later,
                  self->shape.outer * places.count * self->shape.inner));
    move_places(self, places, left, true);
    return NULL;
}

/* Place `first`, and each `stride` after it, takes in the place that is `distance` before it. */
static shoal_status_t absorb_at(const scan_run_t *self, int64_t first, int64_t stride, int64_t distance) {
    if (first >= self->shape.length)
        return NULL;
    places_t places = {first, stride, (self->shape.length - 1 - first) / stride + 1};
    move_places(self, (places_t){first - distance, stride, places.count}, self->earlier, false);
    return absorb_earlier(self, places);
}

/* Scans the last place of each `spacing`: first within blocks of SCAN_FAN_IN, then the blocks' totals, and then each
 * block takes in the total before it. So a result is few roundings away from its terms, whatever the body. */
static shoal_status_t scan_blocks(const scan_run_t *self, int64_t spacing) {
    int64_t block = SCAN_FAN_IN * spacing;
    for (int64_t end = 2 * spacing; end <= block; end += spacing)
        TRY(absorb_at(self, end - 1, block, spacing));
    if (block < self->shape.length)
        TRY(scan_blocks(self, block));
    for (int64_t end = spacing; end < block; end += spacing)
        TRY(absorb_at(self, block + end - 1, block, end));
    return NULL;
}

static shoal_status_t scan_by_tree(scan_run_t *self) {
    int64_t lanes = self->shape.outer * self->shape.inner, blocks = self->shape.length / SCAN_FAN_IN + 1;
    TRY(fold_scratch(&self->fold, lanes * blocks, &self->earlier));
    TRY(fold_scratch(&self->fold, lanes * blocks, &self->later));
    fold_reset(&self->fold, self->earlier, lanes);
    TRY(absorb_earlier(self, (places_t){0, 1, 1}));
    return scan_blocks(self, 1);
}

shoal_status_t scan_try(kernel_t *kernel, int axis, bool is_reversed, bool *out_done) {
    const ir_type_t *type = out_type(kernel, 0);
    int64_t count = ir_type_elements(type), length = type->dims[axis], inner = strides_of(type).of[axis];
    scan_run_t self = {.shape = {count / (length * inner), length, inner, is_reversed}};
    reducer_t reducer = reducer_make(kernel, 0);
    reducer_widen(&reducer, SHOAL_F32);
    TRY(fold_begin(&self.fold, reducer));
    TRY(initial_is_idempotent(&self.fold, out_done));
    if (!*out_done)
        return NULL;
    arrays_t inputs;
    TRY(fold_inputs(&self.fold, NULL, &inputs));
    TRY(fold_results(&self.fold, &self.results));
    for (size_t i = 0; i < self.fold.count; i++)
        eval_convert(out_type(kernel, i)->dtype, inputs[i], reducer_dtype(&reducer, i), self.results[i], count);
    if (is_plain_from_identity(&self.fold))
        sum_scan(reducer_dtype(&reducer, 0), reducer.plain == OP_MULTIPLY, self.shape, *self.results, *self.results);
    else
        TRY(scan_by_tree(&self));
    fold_end(&self.fold, self.results);
    return NULL;
}
