/* Rules of dots and convolutions. As in XLA, the operands and the result may differ in precision. */
#include <ctype.h>

#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/verify/rule.h"

static void verify_product_types(verifier_t *self) {
    const ir_type_t *lhs = operand_type(self, 0), *rhs = operand_type(self, 1), *result = result_type(self, 0);
    const ir_attr_t *precisions = verify_optional(self, self->op->attrs, "precision_config", IR_ATTR_ARRAY);
    REQUIRE(self, !precisions || precisions->count <= 2, "precision_config must have at most 2 items");
    for (size_t i = 0; precisions && i < precisions->count; i++)
        REQUIRE(self, verify_is_choice(precisions->items[i], "DEFAULT HIGH HIGHEST"),
                "precision_config must hold DEFAULT, HIGH or HIGHEST");
    if (dtype_is_complex(lhs->dtype) || dtype_is_complex(rhs->dtype))
        verify_kind(self, result, KIND_COMPLEX, "with a complex operand, the result");
    if (!lhs->quant && !rhs->quant && !result->quant)
        return;
    REQUIRE(self, rhs->quant && !lhs->quant == !result->quant,
            "if anything is quantized, then rhs must be, and lhs and the result both or neither");
    shoal_dtype_t expressed = rhs->quant->expressed;
    REQUIRE(self,
            (lhs->quant ? lhs->quant->expressed : lhs->dtype) == expressed &&
                (result->quant ? result->quant->expressed : result->dtype) == expressed,
            "lhs and the result must be or express %s, as rhs does", shoal_dtype_name(expressed));
}

static void verify_algorithm(verifier_t *self) {
    static const char *const counts[] = {"lhs_component_count", "rhs_component_count", "num_primitive_operations"};
    const ir_attr_t *algorithm = verify_optional(self, self->op->attrs, "algorithm", IR_ATTR_STRUCT);
    const ir_attr_t *precisions = ir_dict_get(self->op->attrs, "precision_config");
    for (size_t i = 0; algorithm && i < COUNT_OF(counts); i++)
        REQUIRE(self, verify_int_or(self, algorithm->fields, counts[i], 1) > 0, "%s must be positive", counts[i]);
    for (size_t i = 0; algorithm && precisions && i < precisions->count; i++)
        REQUIRE(self, verify_is_choice(precisions->items[i], "DEFAULT"),
                "with an algorithm, precision_config must be DEFAULT");
}

/* Checks one pair of lists, adds them to `taken`, and appends their sizes to `extent`. */
static void pair_up(verifier_t *self, ir_dict_t fields, bool batching, dim_set_t taken[2], extent_t *extent) {
    static const char *const names[2][2] = {{"lhs_contracting_dimensions", "rhs_contracting_dimensions"},
                                            {"lhs_batching_dimensions", "rhs_batching_dimensions"}};
    ir_ints_t lists[2];
    extent_t sides[2];
    for (int side = 0; side < 2; side++) {
        sides[side] = verify_extent(operand_type(self, side));
        lists[side] = verify_list(self, fields, names[batching][side]);
        taken[side] = verify_axes(self, lists[side], sides[side].rank, taken[side], names[batching][side]);
    }
    REQUIRE(self, lists[0].count == lists[1].count, "%s and %s must be equally long", names[batching][0],
            names[batching][1]);
    for (size_t i = 0; i < lists[0].count; i++) {
        int64_t left = lists[0].items[i], right = lists[1].items[i];
        REQUIRE(self, verify_sizes_fit(sides[0].sizes[left], sides[1].sizes[right]),
                "%s dimensions differ in size: dimension %" PRId64 " of %s and dimension %" PRId64 " of %s",
                batching ? "batching" : "contracting", left, verify_extent_label(&sides[0]).text, right,
                verify_extent_label(&sides[1]).text);
        verify_append(self, extent, verify_better_size(sides[0].sizes[left], sides[1].sizes[right]));
    }
}

static void finish_product(verifier_t *self, const dim_set_t taken[2], extent_t *extent) {
    for (int side = 0; side < 2; side++) {
        extent_t own = verify_extent(operand_type(self, side));
        for (int d = 0; d < own.rank; d++)
            if (!has_axis(taken[side], d))
                verify_append(self, extent, own.sizes[d]);
    }
    verify_product_types(self);
    verify_result_extent(self, 0, extent);
}

void verify_rule_dot_general(verifier_t *self) {
    ir_dict_t fields = verify_required(self, "dot_dimension_numbers", IR_ATTR_STRUCT)->fields;
    dim_set_t taken[2] = {0};
    extent_t extent = {0};
    pair_up(self, fields, true, taken, &extent);
    pair_up(self, fields, false, taken, &(extent_t){0});
    finish_product(self, taken, &extent);
    verify_algorithm(self);
}

void verify_rule_dot(verifier_t *self) {
    const ir_type_t *lhs = operand_type(self, 0), *rhs = operand_type(self, 1);
    REQUIRE(self, lhs->rank >= 1 && lhs->rank <= 2 && rhs->rank >= 1 && rhs->rank <= 2,
            "the operands must be vectors or matrices");
    REQUIRE(self, verify_sizes_fit(lhs->dims[lhs->rank - 1], rhs->dims[0]),
            "the inner dimensions of %s and %s differ in size", TYPE_TEXT(lhs), TYPE_TEXT(rhs));
    finish_product(self, (dim_set_t[]){1U << (lhs->rank - 1), 1}, &(extent_t){0});
}

/* There are group sizes for each index of the batch, and of the dimensions of the ragged one's sort before it. */
static void verify_group_sizes(verifier_t *self, int ragged, dim_set_t batched, dim_set_t paired) {
    extent_t lhs = verify_extent(operand_type(self, 0)), extent = {0};
    ir_dot_dimensions_t dot = ir_dot_dimensions(self->op);
    ir_ints_t batching = dot.batching[IR_LHS], contracting = dot.contracting[IR_LHS];
    for (size_t i = 0; i < batching.count && batching.items[i] != ragged; i++)
        verify_append(self, &extent, lhs.sizes[batching.items[i]]);
    for (size_t i = 0; has_axis(paired & ~batched, ragged) && contracting.items[i] != ragged; i++)
        verify_append(self, &extent, lhs.sizes[contracting.items[i]]);
    for (int d = 0; !has_axis(paired, ragged) && d < ragged; d++)
        if (!has_axis(paired, d))
            verify_append(self, &extent, lhs.sizes[d]);
    verify_append(self, &extent, IR_DYNAMIC);
    if (operand_type(self, 2)->rank != 1)
        verify_join(self, &extent, operand_type(self, 2), "unless it is a vector, group_sizes");
}

void verify_rule_ragged_dot(verifier_t *self) {
    ir_dict_t fields = verify_required(self, "ragged_dot_dimension_numbers", IR_ATTR_STRUCT)->fields;
    extent_t lhs = verify_extent(operand_type(self, 0)), sizes = verify_extent(operand_type(self, 2)), batch = {0},
             extent = {0};
    dim_set_t taken[2] = {0};
    pair_up(self, fields, true, taken, &batch);
    dim_set_t batched = taken[0];
    pair_up(self, fields, false, taken, &(extent_t){0});
    ir_ints_t ragged = verify_list(self, fields, "lhs_ragged_dimensions"),
              group = verify_list(self, fields, "rhs_group_dimensions");
    verify_count(self, ragged.count, 1, "lhs_ragged_dimensions");
    int axis = verify_axis(self, ragged.items[0], lhs.rank, "lhs_ragged_dimensions");
    verify_count(self, group.count, !has_axis(taken[0], axis), "rhs_group_dimensions");
    taken[1] = verify_axes(self, group, operand_type(self, 1)->rank, taken[1], "rhs_group_dimensions");
    verify_kind(self, operand_type(self, 2), KIND_INTEGER, "group_sizes");
    verify_group_sizes(self, axis, batched, taken[0]);
    int64_t groups = sizes.sizes[sizes.rank - 1];
    REQUIRE(self, !group.count || verify_sizes_fit(groups, operand_type(self, 1)->dims[group.items[0]]),
            "rhs and group_sizes differ in their number of groups");
    if (has_axis(taken[0] & ~batched, axis))
        verify_append(self, &extent, groups);
    for (int d = 0; d < batch.rank; d++)
        verify_append(self, &extent, batch.sizes[d]);
    finish_product(self, taken, &extent);
}

/* "ab,bc->ac". */
void verify_rule_einsum(verifier_t *self) {
    const char *config = verify_required(self, "einsum_config", IR_ATTR_STRING)->text, *at = config;
    int64_t sizes[128] = {0};
    bool seen[128] = {0};
    for (size_t i = 0; i < self->op->operand_count; i++) {
        extent_t own = verify_extent(operand_type(self, i));
        for (int d = 0; d < own.rank; d++, at++) {
            int letter = (unsigned char)*at;
            REQUIRE(self, letter < 128 && isalpha(letter),
                    "einsum_config needs a letter for each dimension of operand %zu", i);
            REQUIRE(self, !seen[letter] || verify_sizes_fit(sizes[letter], own.sizes[d]),
                    "the dimensions named %c differ in size", letter);
            sizes[letter] = seen[letter] ? verify_better_size(sizes[letter], own.sizes[d]) : own.sizes[d];
            seen[letter] = true;
        }
        const char *separator = i + 1 < self->op->operand_count ? "," : "->";
        REQUIRE(self, strncmp(at, separator, strlen(separator)) == 0,
                "einsum_config needs '%s' after the letters of operand %zu", separator, i);
        at += strlen(separator);
    }
    extent_t extent = {0};
    for (; *at; at++) {
        int letter = (unsigned char)*at;
        REQUIRE(self, letter < 128 && seen[letter], "each letter of the result must be an operand's, and appear once");
        seen[letter] = false;
        verify_append(self, &extent, sizes[letter]);
    }
    verify_result_extent(self, 0, &extent);
}

typedef struct {
    int64_t first, second; /* batch and feature; of a kernel, input and output feature */
    const int64_t *spatial;
} conv_layout_t;

static conv_layout_t read_layout(verifier_t *self, int rank, const char *first, const char *second,
                                 const char *spatial) {
    ir_dict_t fields = verify_required(self, "dimension_numbers", IR_ATTR_STRUCT)->fields;
    ir_ints_t list = verify_list(self, fields, spatial);
    conv_layout_t layout = {verify_int_or(self, fields, first, 0), verify_int_or(self, fields, second, 0), list.items};
    verify_count(self, list.count, rank - 2, spatial);
    dim_set_t taken = verify_axes(self, list, rank, 0, spatial);
    taken = verify_axes(self, (ir_ints_t){&layout.first, 1}, rank, taken, first);
    (void)verify_axes(self, (ir_ints_t){&layout.second, 1}, rank, taken, second);
    return layout;
}

static int64_t divide(verifier_t *self, int64_t size, int64_t groups, const char *what, const char *count_name) {
    REQUIRE(self, size < 0 || size % groups == 0, "%s, %" PRId64 ", must be a multiple of %s, %" PRId64, what, size,
            count_name, groups);
    return groups == 1 ? size : size < 0 ? IR_DYNAMIC : size / groups;
}

void verify_rule_convolution(verifier_t *self) {
    extent_t lhs = verify_extent(operand_type(self, 0)), rhs = verify_extent(operand_type(self, 1));
    int rank = lhs.rank;
    REQUIRE(self, rank >= 2 && rhs.rank == rank, "the operands must have one rank of at least 2, not %d and %d", rank,
            rhs.rank);
    conv_layout_t in =
        read_layout(self, rank, "input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions");
    conv_layout_t kernel = read_layout(self, rank, "kernel_input_feature_dimension", "kernel_output_feature_dimension",
                                       "kernel_spatial_dimensions");
    conv_layout_t out =
        read_layout(self, rank, "output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions");
    int64_t features = verify_int(self, "feature_group_count"), batches = verify_int(self, "batch_group_count");
    REQUIRE(self, features > 0 && batches > 0 && (features == 1 || batches == 1),
            "feature_group_count and batch_group_count must be positive, and one of them 1");
    int64_t in_features =
        divide(self, lhs.sizes[in.second], features, "the input's feature size", "feature_group_count");
    REQUIRE(self, verify_sizes_fit(in_features, rhs.sizes[kernel.first]),
            "the kernel must have %" PRId64 " input features, not %" PRId64, in_features, rhs.sizes[kernel.first]);
    (void)divide(self, rhs.sizes[kernel.second], features * batches, "the kernel's output feature size",
                 "the group count");

    extent_t extent = {.rank = rank};
    extent.sizes[out.first] = divide(self, lhs.sizes[in.first], batches, "the input's batch size", "batch_group_count");
    extent.sizes[out.second] = rhs.sizes[kernel.second];
    window_dim_t windows[SHOAL_MAX_RANK];
    verify_windows(self, rank - 2, "lhs_dilation", "rhs_dilation", windows);
    if (verify_list(self, self->op->attrs, "window_reversal").count)
        (void)verify_list_of(self, "window_reversal", rank - 2);
    bool is_dynamic = self->op->kind == OP_DYNAMIC_CONV;
    for (int i = 0; i < rank - 2; i++) {
        windows[i].size = is_dynamic ? IR_DYNAMIC : rhs.sizes[kernel.spatial[i]];
        extent.sizes[out.spatial[i]] = verify_window_count(self, &windows[i], lhs.sizes[in.spatial[i]]);
    }
    if (is_dynamic) {
        verify_kind(self, operand_type(self, 2), KIND_INTEGER, "padding");
        verify_join(self, &(extent_t){2, {rank - 2, 2}}, operand_type(self, 2), "padding");
    }
    verify_product_types(self);
    verify_result_extent(self, 0, &extent);
}
