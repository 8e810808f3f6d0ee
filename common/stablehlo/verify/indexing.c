/* Rules of gather and scatter, which mirror each other under different names. */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/verify/rule.h"

typedef struct {
    int rank;            /* of what is gathered, or of the updates */
    dim_set_t window;    /* of those: the dimensions that run over a slice */
    dim_set_t collapsed; /* of the operand: the dimensions that a slice lacks */
    extent_t batch;      /* the indices' shape without the index vector */
} verify_indexing_t;

static ir_ints_t sorted_list(verifier_t *self, ir_dict_t fields, const char *name) {
    ir_ints_t list = verify_list(self, fields, name);
    for (size_t i = 1; i < list.count; i++)
        REQUIRE(self, list.items[i - 1] < list.items[i], "%s must be sorted, without repeats", name);
    return list;
}

static verify_indexing_t verify_indexing(verifier_t *self, const ir_type_t *operand, const ir_type_t *indices) {
    const ir_indexing_names_t *names = ir_indexing_names(self->op);
    ir_dict_t fields = verify_required(self, names->attribute, IR_ATTR_STRUCT)->fields;
    verify_kind(self, indices, KIND_INTEGER, "the indices");
    (void)verify_flag(self, "indices_are_sorted");
    extent_t all = verify_extent(indices);
    int64_t vector = verify_int_or(self, fields, "index_vector_dim", 0);
    REQUIRE(self, vector >= 0 && vector <= all.rank, "index_vector_dim must be 0 to %d, not %" PRId64, all.rank,
            vector);
    ir_ints_t window = sorted_list(self, fields, names->window_dims),
              collapsed = sorted_list(self, fields, names->collapsed_dims);
    ir_ints_t batching = sorted_list(self, fields, names->operand_batching_dims);
    ir_ints_t paired = verify_list(self, fields, names->index_batching_dims),
              map = verify_list(self, fields, names->index_map);
    REQUIRE(self, window.count + collapsed.count + batching.count == (size_t)operand->rank,
            "%s, %s and %s must have %d items together, the operand's rank", names->window_dims, names->collapsed_dims,
            names->operand_batching_dims, operand->rank);
    REQUIRE(self, verify_sizes_fit(map.count, vector < all.rank ? all.sizes[vector] : 1),
            "%s has %zu items, which is not the size of an index vector of %s", names->index_map, map.count,
            TYPE_TEXT(indices));

    verify_indexing_t indexing = {0};
    dim_set_t batched = verify_axes(self, batching, operand->rank, 0, names->operand_batching_dims);
    indexing.collapsed = verify_axes(self, collapsed, operand->rank, batched, names->collapsed_dims);
    (void)verify_axes(self, map, operand->rank, batched, names->index_map);
    (void)verify_axes(self, paired, all.rank, 1U << vector, names->index_batching_dims);
    REQUIRE(self, paired.count == batching.count, "%s and %s must be equally long", names->operand_batching_dims,
            names->index_batching_dims);
    for (size_t i = 0; i < paired.count; i++)
        REQUIRE(self, verify_sizes_fit(operand->dims[batching.items[i]], all.sizes[paired.items[i]]),
                "batching dimension %zu differs in size between %s and %s", i, TYPE_TEXT(operand), TYPE_TEXT(indices));
    for (int d = 0; d < all.rank; d++)
        if (d != vector)
            verify_append(self, &indexing.batch, all.sizes[d]);
    indexing.rank = indexing.batch.rank + (int)window.count;
    REQUIRE(self, indexing.rank <= SHOAL_MAX_RANK, "a rank of %d is past the limit of %d", indexing.rank,
            SHOAL_MAX_RANK);
    indexing.window = verify_axes(self, window, indexing.rank, 0, names->window_dims);
    return indexing;
}

/* The batch dimensions, with a slice's own among them. `slice` has an item for each dimension of the operand. */
static extent_t interleave(const verify_indexing_t *indexing, const extent_t *slice) {
    extent_t extent = {.rank = indexing->rank};
    for (int d = 0, batch = 0, inner = 0; d < extent.rank; d++) {
        while (has_axis(indexing->collapsed, inner))
            inner++;
        extent.sizes[d] = has_axis(indexing->window, d) ? slice->sizes[inner++] : indexing->batch.sizes[batch++];
    }
    return extent;
}

void verify_rule_gather(verifier_t *self) {

    const ir_type_t *type = operand_type(self, 0);
    verify_indexing_t indexing = verify_indexing(self, type, operand_type(self, 1));
    bool is_dynamic = self->op->kind == OP_DYNAMIC_GATHER;
    extent_t slice = {0};
    if (is_dynamic)
        verify_index_vector(self, 2, type->rank, "slice_sizes");
    for (int d = 0; d < type->rank; d++) {
        int64_t size = is_dynamic ? IR_DYNAMIC : verify_list_of(self, "slice_sizes", type->rank).items[d];
        REQUIRE(self, is_dynamic || (size >= 0 && (type->dims[d] < 0 || size <= type->dims[d])),
                "slice size %" PRId64 " does not fit dimension %d of %s", size, d, TYPE_TEXT(type));
        REQUIRE(self, size <= 1 || !has_axis(indexing.collapsed, d),
                "dimension %d is collapsed or batched, so its slice size must be at most 1, not %" PRId64, d, size);
        verify_append(self, &slice, size);
    }
    if (!is_dynamic)
        (void)verify_list_of(self, "slice_sizes", type->rank);
    extent_t extent = interleave(&indexing, &slice);
    verify_result(self, 0, &extent, type);
}

void verify_rule_scatter(verifier_t *self) {

    size_t count = self->op->result_count;
    REQUIRE(self, count && self->op->operand_count == 2 * count + 1,
            "needs an input and an update for each of its results, and the indices between them");
    extent_t inputs = verify_common_extent(self, 0, count), updates = verify_common_extent(self, count + 1, count);
    verify_indexing_t indexing = verify_indexing(self, operand_type(self, 0), operand_type(self, count));
    (void)verify_flag(self, "unique_indices");
    REQUIRE(self, updates.rank == indexing.rank, "the updates must have rank %d, not %d", indexing.rank, updates.rank);
    extent_t largest = interleave(&indexing, &inputs);
    for (int d = 0; d < updates.rank; d++) {
        bool is_window = has_axis(indexing.window, d);
        int64_t size = updates.sizes[d], limit = largest.sizes[d];
        REQUIRE(self, is_window ? limit < 0 || size <= limit : verify_sizes_fit(size, limit),
                "dimension %d of the updates, %s, must %s %" PRId64, d, verify_extent_label(&updates).text,
                is_window ? "be no larger than the input's" : "have the size of the indices'", limit);
    }
    verify_reducer(self, self->op->regions[0], self->op->operands, count);
    for (size_t i = 0; i < count; i++) {
        verify_same_element(self, operand_type(self, count + 1 + i), operand_type(self, i), "an update");
        verify_result(self, i, &inputs, self->op->regions[0]->arguments[i]->type);
    }
}

void verify_rule_index_select(verifier_t *self) {
    extent_t operand = verify_extent(operand_type(self, 0)), index = verify_extent(operand_type(self, 1)), extent = {0};
    verify_kind(self, operand_type(self, 1), KIND_INTEGER, "the index");
    int64_t dimension = verify_int(self, "dim"), batch = verify_int(self, "batch_dims");
    int axis = verify_axis(self, dimension < 0 ? dimension + operand.rank : dimension, operand.rank, "dim");
    batch += batch < 0 ? index.rank : 0;
    REQUIRE(self, batch >= 0 && batch <= MIN(axis, index.rank), "batch_dims must be 0 to %d", MIN(axis, index.rank));
    for (int d = 0; d < operand.rank; d++) {
        REQUIRE(self, d >= batch || verify_sizes_fit(operand.sizes[d], index.sizes[d]),
                "batch dimension %d differs in size", d);
        for (int64_t i = batch; d == axis && i < index.rank; i++)
            verify_append(self, &extent, index.sizes[i]);
        if (d != axis)
            verify_append(self, &extent, operand.sizes[d]);
    }
    verify_result(self, 0, &extent, operand_type(self, 0));
}
