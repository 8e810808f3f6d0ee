/* Rules of the ops that apply a region to scalars. */
#include "common/stablehlo/verify/rule.h"

void verify_region_counts(verifier_t *self, const ir_region_t *region, size_t arguments, size_t results,
                          const char *name) {
    REQUIRE(self, region->argument_count == arguments, "%s must take %zu arguments, not %zu", name, arguments,
            region->argument_count);
    REQUIRE(self, region->last->operand_count == results, "%s must return %zu values, not %zu", name, results,
            region->last->operand_count);
}

static void scalar_like(verifier_t *self, const ir_value_t *value, const ir_type_t *model, const char *what) {
    verify_scalar(self, value->type, what);
    verify_like_element(self, value->type, model, what);
}

static bool is_promotable(const ir_type_t *from, const ir_type_t *to) {
    const dtype_info_t *a = dtype_info(from->dtype), *b = dtype_info(to->dtype);
    bool same_class = a->class == b->class || (dtype_is_integer(from->dtype) && dtype_is_integer(to->dtype));
    return same_class && a->bits <= b->bits && !from->quant == !to->quant &&
           (!from->quant || from->quant->expressed == to->quant->expressed);
}

void verify_reducer(verifier_t *self, const ir_region_t *region, ir_value_t *const *inputs, size_t count) {
    verify_region_counts(self, region, 2 * count, count, "the reducer");
    for (size_t i = 0; i < count; i++) {
        const ir_type_t *type = region->arguments[i]->type;
        verify_scalar(self, type, "an argument of the reducer");
        scalar_like(self, region->arguments[count + i], type, "an argument of the reducer");
        scalar_like(self, region->last->operands[i], type, "a result of the reducer");
        REQUIRE(self, is_promotable(inputs[i]->type, type), "the elements of %s cannot be promoted to the reducer's %s",
                TYPE_TEXT(inputs[i]->type), TYPE_TEXT(type));
    }
}

/* Takes two scalars for each of the first `count` operands, and returns a bool. */
static void verify_comparator(verifier_t *self, const ir_region_t *region, size_t count) {
    verify_region_counts(self, region, 2 * count, 1, "the comparator");
    for (size_t i = 0; i < 2 * count; i++)
        scalar_like(self, region->arguments[i], operand_type(self, i / 2), "an argument of the comparator");
    verify_scalar(self, region->last->operands[0]->type, "the comparator's result");
    verify_dtype(self, region->last->operands[0]->type, SHOAL_BOOL, "the comparator's result");
}

void verify_rule_map(verifier_t *self) {
    const ir_region_t *region = self->op->regions[0];
    size_t count = self->op->operand_count;
    REQUIRE(self, count, "needs at least one operand");
    extent_t extent = verify_common_extent(self, 0, count);
    ir_ints_t dimensions = verify_list_of(self, "dimensions", extent.rank);
    for (int d = 0; d < extent.rank; d++)
        REQUIRE(self, dimensions.items[d] == d, "dimensions must list every dimension, in order");
    verify_region_counts(self, region, count, 1, "the computation");
    for (size_t i = 0; i < count; i++)
        scalar_like(self, region->arguments[i], operand_type(self, i), "an argument of the computation");
    scalar_like(self, region->last->operands[0], result_type(self, 0), "the computation's result");
    verify_result_extent(self, 0, &extent);
}

/* Returns the inputs' shape. */
static extent_t verify_reduction(verifier_t *self) {
    size_t count = self->op->result_count;
    REQUIRE(self, count && self->op->operand_count == 2 * count,
            "needs an input and an initial value for each of its results");
    for (size_t i = 0; i < count; i++)
        scalar_like(self, self->op->operands[count + i], operand_type(self, i), "an initial value");
    verify_reducer(self, self->op->regions[0], self->op->operands, count);
    return verify_common_extent(self, 0, count);
}

static void give_reduced(verifier_t *self, const ir_region_t *reducer, const extent_t *extent) {
    for (size_t i = 0; i < self->op->result_count; i++) {
        verify_like_element(self, result_type(self, i), reducer->arguments[i]->type, "a result");
        verify_result_extent(self, i, extent);
    }
}

void verify_rule_reduce(verifier_t *self) {
    extent_t inputs = verify_reduction(self), extent = {0};
    dim_set_t reduced =
        verify_axes(self, verify_list(self, self->op->attrs, "dimensions"), inputs.rank, 0, "dimensions");
    for (int d = 0; d < inputs.rank; d++)
        if (!has_axis(reduced, d))
            verify_append(self, &extent, inputs.sizes[d]);
    give_reduced(self, self->op->regions[0], &extent);
}

static extent_t count_windows(verifier_t *self, extent_t extent, const char *base_dilations,
                              const char *window_dilations) {
    window_dim_t windows[SHOAL_MAX_RANK];
    ir_ints_t sizes = verify_list_of(self, "window_dimensions", extent.rank);
    verify_windows(self, extent.rank, base_dilations, window_dilations, windows);
    for (int d = 0; d < extent.rank; d++) {
        REQUIRE(self, sizes.items[d] > 0, "window_dimensions must be positive, not %" PRId64, sizes.items[d]);
        windows[d].size = verify_size(self, sizes.items[d]);
        extent.sizes[d] = verify_window_count(self, &windows[d], extent.sizes[d]);
    }
    return extent;
}

void verify_rule_reduce_window(verifier_t *self) {
    extent_t extent = count_windows(self, verify_reduction(self), "base_dilations", "window_dilations");
    give_reduced(self, self->op->regions[0], &extent);
}

void verify_rule_select_and_scatter(verifier_t *self) {
    extent_t extent = verify_extent(operand_type(self, 0)), windows = count_windows(self, extent, NULL, NULL);
    verify_join(self, &windows, operand_type(self, 1), "with an element for each window, the source");
    verify_like_element(self, operand_type(self, 1), operand_type(self, 0), "the source");
    scalar_like(self, self->op->operands[2], operand_type(self, 0), "the initial value");
    verify_comparator(self, self->op->regions[0], 1);
    verify_reducer(self, self->op->regions[1], self->op->operands, 1);
    give_reduced(self, self->op->regions[1], &extent);
}

void verify_rule_sort(verifier_t *self) {
    size_t count = self->op->operand_count;
    REQUIRE(self, count, "needs at least one operand");
    verify_count(self, self->op->result_count, count, "results");
    extent_t extent = verify_common_extent(self, 0, count);
    int64_t dimension = verify_int_or(self, self->op->attrs, "dimension", -1);
    REQUIRE(self, dimension >= -extent.rank && dimension < extent.rank, "dimension %" PRId64 " is outside a rank of %d",
            dimension, extent.rank);
    (void)verify_flag(self, "is_stable");
    verify_comparator(self, self->op->regions[0], count);
    for (size_t i = 0; i < count; i++)
        verify_result(self, i, &extent, operand_type(self, i));
}
