/* Deprecated ops, as the general ones that replace them. */
#include "common/stablehlo/lower/lower.h"
#include "common/stablehlo/lower/rule.h"

static void set(ir_builder_t *b, ir_op_t *op, const char *name, const ir_attr_t *value) {
    ir_dict_set(b->module, &op->attrs, name, value);
}

/* first, first + 1, .. */
static const ir_attr_t *range(ir_builder_t *b, int64_t first, int64_t count) {
    int64_t items[SHOAL_MAX_RANK] = {0};
    for (int64_t i = 0; i < count; i++)
        items[i] = first + i;
    return ir_attr_ints(b->module, items, count);
}

static shoal_status_t broadcast(ir_builder_t *b, ir_op_t *op) {
    int rank = op->operands[0]->type->rank;
    op->kind = OP_BROADCAST_IN_DIM;
    set(b, op, "broadcast_sizes", NULL);
    set(b, op, "broadcast_dimensions", range(b, op->results[0]->type->rank - rank, rank));
    return NULL;
}

static shoal_status_t create_token(ir_builder_t *b, ir_op_t *op) {
    (void)b;
    op->kind = OP_AFTER_ALL;
    return NULL;
}

static shoal_status_t dot(ir_builder_t *b, ir_op_t *op) {
    const ir_field_t fields[] = {{"lhs_contracting_dimensions", range(b, op->operands[0]->type->rank - 1, 1)},
                                 {"rhs_contracting_dimensions", range(b, 0, 1)}};
    op->kind = OP_DOT_GENERAL;
    set(b, op, "dot_dimension_numbers", ir_attr_struct(b->module, "stablehlo.dot", fields, COUNT_OF(fields)));
    return NULL;
}

static shoal_status_t cross_replica_sum(ir_builder_t *b, ir_op_t *op) {
    op->kind = OP_ALL_REDUCE;
    ir_op_add_region(b->module, op, ir_build_binary_region(b, OP_ADD, op->operands[0]->type->dtype));
    return NULL;
}

/* [batch.., before.., dim, after..] at [batch.., indices..] -> [batch.., before.., indices.., after..] */
static shoal_status_t torch_index_select(ir_builder_t *b, ir_op_t *op) {
    TRY(lower_needs_static(b->module, op));
    shoal_shape_t sizes = ir_type_shape(op->operands[0]->type);
    int index_rank = op->operands[1]->type->rank;
    int64_t dim = ir_dict_int(op->attrs, "dim", 0), batch = ir_dict_int(op->attrs, "batch_dims", 0);
    dim += dim < 0 ? sizes.rank : 0;
    batch += batch < 0 ? index_rank : 0;
    if (batch < 0 || batch > MIN(dim, index_rank) || dim >= sizes.rank)
        return ir_op_error(b->module, op, SHOAL_INVALID_ARGUMENT, "needs 0 <= batch_dims <= dim < the operand's rank");
    int64_t offsets[SHOAL_MAX_RANK] = {0};
    size_t offset_count = 0;
    for (int64_t d = 0; d < sizes.rank; d++) {
        if (d < batch || d == dim)
            sizes.dims[d] = MIN(sizes.dims[d], 1);
        else
            offsets[offset_count++] = d < dim ? d : d - 1 + index_rank - batch;
    }
    const ir_field_t fields[] = {{"offset_dims", ir_attr_ints(b->module, offsets, offset_count)},
                                 {"collapsed_slice_dims", range(b, dim, 1)},
                                 {"operand_batching_dims", range(b, 0, batch)},
                                 {"start_indices_batching_dims", range(b, 0, batch)},
                                 {"start_index_map", range(b, dim, 1)},
                                 {"index_vector_dim", ir_attr_int(b->module, index_rank)}};
    op->kind = OP_GATHER;
    set(b, op, "dim", NULL);
    set(b, op, "batch_dims", NULL);
    set(b, op, "dimension_numbers", ir_attr_struct(b->module, "stablehlo.gather", fields, COUNT_OF(fields)));
    set(b, op, "slice_sizes", ir_attr_ints(b->module, sizes.dims, sizes.rank));
    return NULL;
}

/* A tensor of an einsum, with a letter for each dimension. */
typedef struct {
    ir_value_t *value;
    char labels[2 * SHOAL_MAX_RANK + 1];
} labelled_t;

/* Takes the value's letters from "ab,bc->ac", and the separator after them. */
static labelled_t read_labels(const char **text, ir_value_t *value) {
    labelled_t self = {value, ""};
    memcpy(self.labels, *text, value->type->rank);
    *text += value->type->rank;
    *text += **text == ',' ? 1 : **text == '-' ? 2 : 0;
    return self;
}

static int64_t place_of(const labelled_t *self, char label) {
    const char *found = strchr(self->labels, label);
    return found ? found - self->labels : -1;
}

/* Sums away the repeats of a label, off whose diagonal all is made zero, and the labels that the others lack. */
static void sum_unshared(ir_builder_t *b, labelled_t *self, const labelled_t *other, const labelled_t *result) {
    labelled_t kept = {self->value, ""};
    const ir_type_t *indices = ir_type_with_dtype(b->module, self->value->type, SHOAL_I64);
    int64_t summed[SHOAL_MAX_RANK];
    size_t count = 0;
    for (int d = 0; self->labels[d]; d++) {
        char label = self->labels[d];
        int64_t first = place_of(self, label);
        if (first < d) {
            ir_value_t *on = ir_build_compare(b, "EQ", ir_build_iota(b, indices, first), ir_build_iota(b, indices, d));
            kept.value = ir_build_select(b, on, kept.value, ir_build_splat(b, kept.value->type, 0));
        }
        if (first < d || (place_of(other, label) < 0 && place_of(result, label) < 0))
            summed[count++] = d;
        else
            kept.labels[d - count] = label;
    }
    if (count > 0)
        kept.value =
            ir_build_reduce(b, OP_ADD, kept.value, ir_build_scalar(b, kept.value->type->dtype, 0), summed, count);
    *self = kept;
}

static void append_unshared(labelled_t *self, const labelled_t *from, const labelled_t *other) {
    for (const char *label = from->labels; *label; label++)
        if (place_of(other, *label) < 0)
            self->labels[strlen(self->labels)] = *label;
}

static labelled_t contract(ir_builder_t *b, const labelled_t *lhs, const labelled_t *rhs, const labelled_t *result) {
    int64_t lists[2][2][SHOAL_MAX_RANK]; /* [contracting or batching][lhs or rhs] */
    size_t counts[2] = {0};
    labelled_t product = {0};
    for (int d = 0; lhs->labels[d]; d++) {
        char label = lhs->labels[d];
        if (place_of(rhs, label) < 0)
            continue;
        bool is_batch = place_of(result, label) >= 0;
        if (is_batch)
            product.labels[counts[1]] = label;
        lists[is_batch][0][counts[is_batch]] = d;
        lists[is_batch][1][counts[is_batch]++] = place_of(rhs, label);
    }
    append_unshared(&product, lhs, rhs);
    append_unshared(&product, rhs, lhs);
    ir_dot_dimensions_t dimensions = {.batching = {{lists[1][0], counts[1]}, {lists[1][1], counts[1]}},
                                      .contracting = {{lists[0][0], counts[0]}, {lists[0][1], counts[0]}}};
    product.value = ir_build_dot_general(b, lhs->value, rhs->value, dimensions, result->value->type->dtype);
    return product;
}

static shoal_status_t einsum(ir_builder_t *b, ir_op_t *op) {
    TRY(lower_needs_static(b->module, op));
    const char *config = ir_dict_text(op->attrs, "einsum_config", "");
    bool binary = op->operand_count == 2;
    labelled_t tensors[3] = {0}, *lhs = &tensors[0], *rhs = &tensors[1], *result = &tensors[2];
    for (size_t i = 0; i < op->operand_count; i++)
        tensors[i] = read_labels(&config, op->operands[i]);
    *result = read_labels(&config, op->results[0]);
    sum_unshared(b, lhs, rhs, result);
    if (binary) {
        sum_unshared(b, rhs, lhs, result);
        *lhs = contract(b, lhs, rhs, result);
    }
    int64_t order[SHOAL_MAX_RANK] = {0};
    for (int d = 0; result->labels[d]; d++)
        order[d] = place_of(lhs, result->labels[d]);
    ir_replace(op->results[0],
               ir_build_convert(b, ir_build_transpose(b, lhs->value, order), result->value->type->dtype));
    return NULL;
}

static shoal_status_t rule(ir_builder_t *b, ir_op_t *op) {
    static lower_rule_t *const rules[OP_KIND_COUNT] = {
        [OP_BROADCAST] = broadcast,
        [OP_CREATE_TOKEN] = create_token,
        [OP_CROSS_REPLICA_SUM] = cross_replica_sum,
        [OP_DOT] = dot,
        [OP_EINSUM] = einsum,
        [OP_TORCH_INDEX_SELECT] = torch_index_select,
        [OP_UNARY_EINSUM] = einsum,
    };
    return rules[op->kind] ? rules[op->kind](b, op) : NULL;
}

shoal_status_t ir_lower_deprecated(ir_module_t *module) {
    return lower_apply(module, rule);
}
