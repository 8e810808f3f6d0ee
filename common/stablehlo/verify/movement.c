/* Rules of the ops that make or rearrange a tensor's shape. */
#include "common/stablehlo/verify/rule.h"

/* The shape is the result's own, and an operand may repeat it at run time. */
static void take_declared_shape(verifier_t *self, bool is_dynamic) {
    const ir_type_t *type = result_type(self, 0);
    if (is_dynamic) {
        verify_index_vector(self, self->op->operand_count - 1, type->rank, "the shape operand");
        return;
    }
    extent_t extent = verify_extent(type);
    for (int d = 0; d < extent.rank; d++)
        REQUIRE(self, extent.sizes[d] != IR_DYNAMIC, "the result must have a static or bounded shape, not %s",
                TYPE_TEXT(type));
}

void verify_rule_iota(verifier_t *self) {
    verify_kind(self, result_type(self, 0), KIND_ANY & ~KIND_BOOL, "the result");
    (void)verify_axis(self, verify_int(self, "iota_dimension"), result_type(self, 0)->rank, "iota_dimension");
    take_declared_shape(self, self->op->kind == OP_DYNAMIC_IOTA);
}

void verify_rule_broadcast(verifier_t *self) {
    ir_ints_t sizes = verify_list(self, self->op->attrs, "broadcast_sizes");
    extent_t operand = verify_extent(operand_type(self, 0)), extent = {0};
    for (size_t i = 0; i < sizes.count; i++) {
        REQUIRE(self, sizes.items[i] >= 0, "broadcast_sizes must not be negative");
        verify_append(self, &extent, sizes.items[i]);
    }
    for (int d = 0; d < operand.rank; d++)
        verify_append(self, &extent, operand.sizes[d]);
    verify_result(self, 0, &extent, operand_type(self, 0));
}

void verify_rule_broadcast_in_dim(verifier_t *self) {
    extent_t from = verify_extent(operand_type(self, 0)), to = verify_extent(result_type(self, 0));
    ir_ints_t dimensions = verify_list_of(self, "broadcast_dimensions", from.rank);
    (void)verify_axes(self, dimensions, to.rank, 0, "broadcast_dimensions");
    for (int d = 0; d < from.rank; d++)
        REQUIRE(self, from.sizes[d] == 1 || verify_sizes_fit(from.sizes[d], to.sizes[dimensions.items[d]]),
                "dimension %d of %s must have size 1 or that of dimension %" PRId64 " of %s", d,
                verify_extent_label(&from).text, dimensions.items[d], verify_extent_label(&to).text);
    dim_set_t known = 0;
    for (int expands = 0; expands < 2; expands++) {
        const char *name = expands ? "known_expanding_dimensions" : "known_nonexpanding_dimensions";
        known = verify_axes(self, verify_list(self, self->op->attrs, name), from.rank, known, name);
    }
    verify_same_element(self, result_type(self, 0), operand_type(self, 0), "the result");
    take_declared_shape(self, self->op->kind == OP_DYNAMIC_BROADCAST_IN_DIM);
}

void verify_rule_concatenate(verifier_t *self) {
    REQUIRE(self, self->op->operand_count, "needs at least one operand");
    extent_t extent = verify_extent(operand_type(self, 0));
    int axis = verify_axis(self, verify_int(self, "dimension"), extent.rank, "dimension");
    int64_t total = 0;
    for (size_t i = 0; i < self->op->operand_count; i++) {
        const ir_type_t *type = operand_type(self, i);
        verify_same_element(self, type, operand_type(self, 0), "an operand");
        extent.sizes[axis] = IR_DYNAMIC;
        verify_join(self, &extent, type, "like the operand before it, each operand");
        total = total < 0 || type->dims[axis] < 0 ? IR_DYNAMIC : verify_size(self, (__int128)total + type->dims[axis]);
    }
    extent.sizes[axis] = total;
    verify_result(self, 0, &extent, operand_type(self, 0));
}

static void verify_starts(verifier_t *self, size_t first) {
    REQUIRE(self, self->op->operand_count >= first, "needs at least %zu operands", first);
    verify_count(self, self->op->operand_count - first, operand_type(self, 0)->rank, "start indices");
    for (size_t i = first; i < self->op->operand_count; i++) {
        verify_scalar(self, operand_type(self, i), "a start index");
        verify_kind(self, operand_type(self, i), KIND_INTEGER, "a start index");
        verify_same_element(self, operand_type(self, i), operand_type(self, first), "a start index");
    }
}

void verify_rule_dynamic_slice(verifier_t *self) {
    verify_starts(self, 1);
    const ir_type_t *type = operand_type(self, 0);
    ir_ints_t sizes = verify_list_of(self, "slice_sizes", type->rank);
    extent_t extent = {0};
    for (int d = 0; d < type->rank; d++) {
        REQUIRE(self, sizes.items[d] >= 0 && (type->dims[d] < 0 || sizes.items[d] <= type->dims[d]),
                "slice size %" PRId64 " does not fit dimension %d of %s", sizes.items[d], d, TYPE_TEXT(type));
        verify_append(self, &extent, sizes.items[d]);
    }
    verify_result(self, 0, &extent, type);
}

void verify_rule_dynamic_update_slice(verifier_t *self) {
    verify_starts(self, 2);
    const ir_type_t *type = operand_type(self, 0), *update = operand_type(self, 1);
    verify_same_element(self, update, type, "the update");
    bool fits = update->rank == type->rank;
    for (int d = 0; fits && d < type->rank; d++)
        fits = type->dims[d] < 0 || update->dims[d] <= type->dims[d];
    REQUIRE(self, fits, "the update, %s, does not fit into %s", TYPE_TEXT(update), TYPE_TEXT(type));
    verify_result_type(self, 0, type);
}

static void verify_padding_value(verifier_t *self) {
    verify_scalar(self, operand_type(self, 1), "the padding value");
    verify_same_element(self, operand_type(self, 1), operand_type(self, 0), "the padding value");
}

void verify_rule_pad(verifier_t *self) {
    verify_padding_value(self);
    extent_t extent = verify_extent(operand_type(self, 0));
    ir_ints_t low = verify_list_of(self, "edge_padding_low", extent.rank);
    ir_ints_t high = verify_list_of(self, "edge_padding_high", extent.rank);
    ir_ints_t interior = verify_list_of(self, "interior_padding", extent.rank);
    for (int d = 0; d < extent.rank; d++) {
        int64_t size = extent.sizes[d], gap = verify_size(self, interior.items[d]);
        int64_t edges = verify_size(self, low.items[d]) + verify_size(self, high.items[d]);
        REQUIRE(self, gap >= 0, "interior_padding must not be negative");
        if (size < 0) {
            extent.sizes[d] = edges || gap ? IR_DYNAMIC : size;
            continue;
        }
        extent.sizes[d] = verify_size(self, size + (__int128)MAX(size - 1, 0) * gap) + edges;
        REQUIRE(self, extent.sizes[d] >= 0, "the padding gives dimension %d a negative size", d);
    }
    verify_result(self, 0, &extent, operand_type(self, 0));
}

void verify_rule_reshape(verifier_t *self) {
    const ir_type_t *from = operand_type(self, 0), *to = result_type(self, 0);
    verify_same_element(self, to, from, "the result");
    take_declared_shape(self, self->op->kind == OP_DYNAMIC_RESHAPE);
    if (ir_type_is_static(from) && ir_type_is_static(to))
        REQUIRE(self, ir_type_elements(from) == ir_type_elements(to),
                "%s has %" PRId64 " elements, but %s has %" PRId64, TYPE_TEXT(from), ir_type_elements(from),
                TYPE_TEXT(to), ir_type_elements(to));
}

void verify_rule_reverse(verifier_t *self) {
    (void)verify_axes(self, verify_list(self, self->op->attrs, "dimensions"), operand_type(self, 0)->rank, 0,
                      "dimensions");
    verify_result_type(self, 0, operand_type(self, 0));
}

void verify_rule_slice(verifier_t *self) {
    const ir_type_t *type = operand_type(self, 0);
    ir_ints_t starts = verify_list_of(self, "start_indices", type->rank);
    ir_ints_t limits = verify_list_of(self, "limit_indices", type->rank),
              strides = verify_list_of(self, "strides", type->rank);
    extent_t extent = {0};
    for (int d = 0; d < type->rank; d++) {
        int64_t start = starts.items[d], limit = limits.items[d], stride = verify_size(self, strides.items[d]);
        REQUIRE(self, start >= 0 && start <= limit && (type->dims[d] < 0 || limit <= type->dims[d]),
                "the range %" PRId64 ":%" PRId64 " does not lie in dimension %d of %s", start, limit, d,
                TYPE_TEXT(type));
        REQUIRE(self, stride > 0, "strides must be positive, not %" PRId64, stride);
        int64_t size = (verify_size(self, limit - start) + stride - 1) / stride;
        verify_append(self, &extent, size);
    }
    verify_result(self, 0, &extent, type);
}

void verify_rule_transpose(verifier_t *self) {
    extent_t from = verify_extent(operand_type(self, 0)), extent = {0};
    ir_ints_t permutation = verify_list_of(self, "permutation", from.rank);
    (void)verify_axes(self, permutation, from.rank, 0, "permutation");
    for (int d = 0; d < from.rank; d++)
        verify_append(self, &extent, from.sizes[permutation.items[d]]);
    verify_result(self, 0, &extent, operand_type(self, 0));
}

/* dynamic_pad and real_dynamic_slice: the last three operands have an item for each dimension. */
void verify_rule_dynamic_window(verifier_t *self) {
    const ir_type_t *type = operand_type(self, 0);
    if (self->op->kind == OP_DYNAMIC_PAD)
        verify_padding_value(self);
    for (size_t i = self->op->operand_count - 3; i < self->op->operand_count; i++)
        verify_index_vector(self, i, type->rank, "each of the last three operands");
    extent_t extent = {0};
    while (extent.rank < type->rank)
        verify_append(self, &extent, IR_DYNAMIC);
    verify_result(self, 0, &extent, type);
}

void verify_rule_dimension_size(verifier_t *self) {
    extent_t extent = verify_extent(operand_type(self, 0));
    int axis = verify_axis(self, verify_int(self, "dimension"), extent.rank, "dimension");
    bool sets = self->op->kind == OP_SET_DIMENSION_SIZE;
    const ir_type_t *size = sets ? operand_type(self, 1) : result_type(self, 0);
    verify_scalar(self, size, "the size");
    verify_dtype(self, size, SHOAL_I32, "the size");
    if (!sets)
        return;
    if (extent.sizes[axis] >= 0)
        extent.sizes[axis] = verify_flip_bound(extent.sizes[axis]);
    verify_result(self, 0, &extent, operand_type(self, 0));
}
