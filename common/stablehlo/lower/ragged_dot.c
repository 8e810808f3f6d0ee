/* chlo.ragged_dot, as one dot_general: the left operand gains a leading dimension of groups, and each group keeps only
 * its own stretch of the ragged dimension. */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/formula.h"
#include "common/stablehlo/lower/rule.h"

typedef struct {
    int64_t items[SHOAL_MAX_RANK + 1];
    size_t count;
} list_t;

static ir_ints_t ints_of(const list_t *list) {
    return (ir_ints_t){list->items, list->count};
}

static list_t shifted(ir_ints_t ints, int64_t offset) {
    list_t list = {.count = ints.count};
    for (size_t i = 0; i < ints.count; i++)
        list.items[i] = ints.items[i] + offset;
    return list;
}

static bool contains(ir_ints_t ints, int64_t value) {
    for (size_t i = 0; i < ints.count; i++)
        if (ints.items[i] == value)
            return true;
    return false;
}

/* Where the dimensions of group_sizes lie in the grouped operand. Before the groups it has none, or the batch
 * dimensions and then those of the ragged one's kind that precede it. */
static list_t size_dimensions(ir_dot_dimensions_t dot, int64_t ragged, int sizes_rank) {
    list_t list = {0};
    if (sizes_rank > 1) {
        list = shifted(dot.batching[IR_LHS], 1);
        if (contains(dot.contracting[IR_LHS], ragged))
            for (size_t i = 0; dot.contracting[IR_LHS].items[i] != ragged; i++)
                list.items[list.count++] = dot.contracting[IR_LHS].items[i] + 1;
        else
            for (int64_t d = 0; d < ragged; d++)
                if (!contains(dot.batching[IR_LHS], d) && !contains(dot.contracting[IR_LHS], d))
                    list.items[list.count++] = d + 1;
    }
    list.items[list.count++] = 0;
    return list;
}

/* Each group's first index: the sizes times a strictly upper triangle of ones. */
static term_t group_starts(ir_builder_t *b, term_t sizes) {
    int64_t last = sizes->type->rank - 1, groups = sizes->type->dims[last], first = 0;
    const ir_type_t *square = ir_type_tensor(b->module, SHOAL_I64, 2, (int64_t[]){groups, groups});
    term_t triangle =
        ir_build_convert(b, COMPARE(ir_build_iota(b, square, 0), LT, ir_build_iota(b, square, 1)), SHOAL_I64);
    return ir_build_dot_general(
        b, sizes, triangle,
        (ir_dot_dimensions_t){.contracting[IR_LHS] = {&last, 1}, .contracting[IR_RHS] = {&first, 1}}, SHOAL_I64);
}

static shoal_status_t group(ir_builder_t *b, const ir_op_t *op, ir_dot_dimensions_t dot, int64_t ragged,
                            term_t *out_grouped) {
    term_t lhs = op->operands[0], sizes = ir_build_convert(b, op->operands[2], SHOAL_I64);
    int rank = lhs->type->rank + 1;
    list_t dims = {.items = {sizes->type->dims[sizes->type->rank - 1]}}, places = {0};
    for (int d = 1; d < rank; d++) {
        dims.items[d] = lhs->type->dims[d - 1];
        places.items[d - 1] = d;
    }
    list_t along = size_dimensions(dot, ragged, sizes->type->rank);
    bool fits = (int)along.count == sizes->type->rank;
    for (size_t i = 0; i < along.count && fits; i++)
        fits = sizes->type->dims[i] == dims.items[along.items[i]];
    if (!fits)
        return ir_op_error(b->module, op, SHOAL_INVALID_ARGUMENT, "group sizes of %s do not suit %s",
                           ir_type_label(op->operands[2]->type).text, ir_type_label(lhs->type).text);
    term_t starts = ir_build_broadcast(b, group_starts(b, sizes), rank, dims.items, along.items);
    term_t offset = SUB(ir_build_iota(b, starts->type, ragged + 1), starts);
    term_t inside = BINARY(AND, IS(offset, GE, 0),
                           COMPARE(offset, LT, ir_build_broadcast(b, sizes, rank, dims.items, along.items)));
    term_t copies = ir_build_broadcast(b, lhs, rank, dims.items, places.items);
    *out_grouped = SELECT(inside, copies, LIKE(copies, 0));
    return NULL;
}

/* By the op's right operand, at the op's precision. */
static term_t multiply(ir_builder_t *b, const ir_op_t *op, term_t left, ir_dot_dimensions_t dot) {
    term_t product = ir_build_dot_general(b, left, op->operands[1], dot, op->results[0]->type->dtype);
    return ir_with_attr(b, product, "precision_config", ir_dict_get(op->attrs, "precision_config"));
}

/* The groups meet the right operand's or, if it has none, lead the result. */
static term_t multiply_groups(ir_builder_t *b, const ir_op_t *op, term_t grouped, ir_dot_dimensions_t dot,
                              ir_ints_t groups) {
    list_t batching = shifted(dot.batching[IR_LHS], 1), lhs = shifted(dot.contracting[IR_LHS], 1);
    list_t rhs = shifted(dot.contracting[IR_RHS], 0), order = {0};
    if (groups.count > 0) {
        lhs.items[lhs.count++] = 0;
        rhs.items[rhs.count++] = groups.items[0];
    }
    dot = (ir_dot_dimensions_t){.batching = {ints_of(&batching), dot.batching[IR_RHS]},
                                .contracting = {ints_of(&lhs), ints_of(&rhs)}};
    term_t product = multiply(b, op, grouped, dot);
    if (groups.count > 0 || batching.count == 0)
        return product;
    for (int64_t d = 0, place = (int64_t)batching.count; d < product->type->rank; d++)
        order.items[d] = d == 0 ? place : d <= place ? d - 1 : d;
    return ir_build_transpose(b, product, order.items);
}

shoal_status_t lower_ragged_dot(ir_builder_t *builder, ir_op_t *op) {
    ir_dict_t numbers = ir_dict_fields(op->attrs, "ragged_dot_dimension_numbers");
    ir_dot_dimensions_t dot = ir_dot_dimensions(op);
    ir_ints_t ragged = ir_dict_ints(numbers, "lhs_ragged_dimensions"),
              groups = ir_dict_ints(numbers, "rhs_group_dimensions");
    if (op->operands[0]->type->rank == SHOAL_MAX_RANK)
        return ir_op_error(builder->module, op, SHOAL_UNIMPLEMENTED, "takes a left operand of rank up to %d",
                           SHOAL_MAX_RANK - 1);
    term_t result = NULL;
    if (contains(dot.batching[IR_LHS], ragged.items[0])) {
        result = multiply(builder, op, op->operands[0], dot);
    } else {
        TRY(group(builder, op, dot, ragged.items[0], &result));
        result = multiply_groups(builder, op, result, dot, groups);
    }
    ir_replace(op->results[0], result);
    return NULL;
}
