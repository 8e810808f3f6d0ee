#include "coordinator/rewrite/update/stationary.h"

#include <math.h>

#include "common/base/bounds.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/passes.h"

/* A step waits for each exchange of rows, where a gather of weights runs beside other work. So each counts as this many
 * bytes more, and together they must save a quarter. */
#define EXCHANGE_BYTES (128.0 * KIB)
#define WORTHWHILE_SHARE 0.75
#define MAX_DOTS 8

/* All members' rows of `value`, joined along `rows`: with every column, or this member's shard along `columns`. */
typedef struct {
    ir_value_t *value;
    int rows, columns;
} joined_rows_t;

/* dot(x, weight) or dot(weight, x), with the weight's shard. */
typedef struct {
    size_t side; /* of the weight */
    joined_rows_t x;
    int rows, columns; /* of the result; no columns where the shards' products are terms of a sum */
} product_t;

/* The dot that gives a shard of a gradient, with the operand for its first dimension first. */
typedef struct {
    const ir_op_t *dot;
    joined_rows_t factors[2];
    ir_ints_t contracted[2];
} outer_t;

void stationary_free(stationary_t *self) {
    map_free(&self->weights);
    map_free(&self->gradients);
    map_free(&self->forms);
}

/* Narrower terms would be rounded before they are added. */
static bool is_plain_dot(const ir_op_t *op) {
    return op->kind == OP_DOT_GENERAL && !ir_dict_get(op->attrs, "algorithm") &&
           !ir_dict_int(op->attrs, IR_HOST_ATTR, 0) && !ir_dot_dimensions(op).batching[IR_LHS].count &&
           (op->results[0]->type->dtype == SHOAL_F32 || op->results[0]->type->dtype == SHOAL_F64);
}

static bool read_product(const stationary_t *self, const ir_op_t *op, const ir_value_t *weight, int dimension,
                         product_t *out) {
    if (!is_plain_dot(op) || ir_dot_dimensions(op).contracting[IR_LHS].count != 1)
        return false;
    size_t side = op->operands[1] == weight;
    ir_value_t *x = op->operands[!side];
    if (x->type->rank < 2 || !self->update_groups->differs[x->id])
        return false;
    int inner = (int)ir_dot_dimensions(op).contracting[!side].items[0];
    bool sums = ir_dot_dimensions(op).contracting[side].items[0] == dimension;
    *out = (product_t){side, {x, inner == 0, sums ? inner : REWRITE_NONE}, !side, side ? x->type->rank - 1 : 0};
    out->columns = sums ? REWRITE_NONE : out->columns;
    return true;
}

static int free_dimension(ir_ints_t contracted) {
    int64_t sum = (int64_t)(contracted.count * (contracted.count + 1) / 2);
    for (size_t i = 0; i < contracted.count; i++)
        sum -= contracted.items[i];
    return (int)sum;
}

static bool read_outer(const ir_op_t *reduction, int dimension, outer_t *out) {
    const ir_op_t *dot = reduction->operands[0]->op;
    bool swapped = dot && dot->kind == OP_TRANSPOSE && ir_permutation(dot).items[0] == 1;
    dot = swapped ? dot->operands[0]->op : dot;
    if (rewrite_combiner(reduction->regions[0]) != OP_ADD || !dot || !is_plain_dot(dot) ||
        !ir_dot_dimensions(dot).contracting[IR_LHS].count ||
        dot->operands[0]->type->rank != dot->operands[1]->type->rank ||
        dot->results[0]->type->dtype != reduction->results[0]->type->dtype)
        return false;
    out->dot = dot;
    for (int d = 0; d < 2; d++) {
        size_t side = d ^ swapped;
        out->contracted[d] = ir_dot_dimensions(dot).contracting[side];
        out->factors[d] = (joined_rows_t){dot->operands[side], (int)out->contracted[d].items[0],
                                          d == dimension ? free_dimension(out->contracted[d]) : REWRITE_NONE};
    }
    return true;
}

static uint64_t key_of(joined_rows_t form) {
    return (uint64_t)form.value->id << 16 | (uint64_t)form.rows << 8 | (uint8_t)form.columns;
}

/* What one member sends to exchange a value whole, or only the columns that others keep. */
static double exchange_cost(const stationary_t *self, const ir_value_t *value, int columns) {
    double members = (double)self->update_groups->shard_group.size,
           bytes = (double)ir_type_size(value->type) * (members - 1);
    return EXCHANGE_BYTES + (columns == REWRITE_NONE ? bytes : bytes / members);
}

static double form_cost(const stationary_t *self, joined_rows_t form, map_t *made) {
    return map_put(made, key_of(form), form.value) ? 0 : exchange_cost(self, form.value, form.columns);
}

/* Infinite if the weight has another use than in such products. */
static double cost_of(const stationary_t *self, const ir_value_t *weight, int dimension) {
    const ops_t *users = &update_groups_node(self->update_groups, weight)->whole_users;
    outer_t outer;
    if (!users->count || users->count > MAX_DOTS ||
        weight->type->dims[dimension] % self->update_groups->shard_group.size ||
        !read_outer(update_groups_root(self->update_groups, weight)->gradient, dimension, &outer))
        return INFINITY;
    map_t made = {0};
    double cost = form_cost(self, outer.factors[0], &made) + form_cost(self, outer.factors[1], &made);
    VEC_EACH (user, users) {
        product_t product;
        if (read_product(self, *user, weight, dimension, &product))
            cost += form_cost(self, product.x, &made) + exchange_cost(self, (*user)->results[0], product.columns);
        else
            cost = INFINITY;
    }
    map_free(&made);
    return cost;
}

void stationary_consider(stationary_t *self, ir_value_t *weight) {
    update_node_t *update_group = update_groups_root(self->update_groups, weight);
    if (weight->type->rank != 2 || self->update_groups->rewrite->mpmd ||
        update_groups_dimension(self->update_groups, weight) == REWRITE_NONE)
        return;
    double members = (double)self->update_groups->shard_group.size;
    double least = WORTHWHILE_SHARE * 2 * (double)ir_type_size(weight->type) * (members - 1) / members;
    int best = REWRITE_NONE;
    for (int d = 0; d < 2; d++) {
        double cost = update_group->bad_dimensions >> d & 1 ? INFINITY : cost_of(self, weight, d);
        if (cost < least)
            least = cost, best = d;
    }
    if (best == REWRITE_NONE)
        return;
    update_group->bad_dimensions = ~(1U << best);
    map_put(&self->gradients, update_group->gradient->results[0]->id, weight);
    VEC_EACH (user, &update_groups_node(self->update_groups, weight)->whole_users)
        map_put(&self->weights, (*user)->results[0]->id, weight);
}

/* What a value is converted from, if that is narrower: bytes of an image travel in the place of their floats. */
static ir_value_t *narrower_source(const ir_value_t *value) {
    ir_value_t *source = value->op && value->op->kind == OP_CONVERT ? value->op->operands[0] : NULL;
    return source && ir_type_size(source->type) < ir_type_size(value->type) ? source : NULL;
}

static ir_value_t *get_form(stationary_t *self, ir_builder_t *builder, joined_rows_t form);

/* The form of such a value, which may be scaled by a constant, made from the form of its source; else NULL. */
static ir_value_t *widen_form(stationary_t *self, ir_builder_t *builder, joined_rows_t form) {
    const ir_op_t *op = form.value->op;
    bool is_scaled = op && (op->kind == OP_MULTIPLY || op->kind == OP_DIVIDE) && rewrite_splat_of(op->operands[1]);
    ir_value_t *source = narrower_source(is_scaled ? op->operands[0] : form.value);
    if (!source)
        return NULL;
    ir_value_t *wide = ir_build_convert(
        builder, get_form(self, builder, (joined_rows_t){source, form.rows, form.columns}), form.value->type->dtype);
    return is_scaled ? ir_build_binary(builder, op->kind, wide,
                                       rewrite_build_splat(builder, wide->type, rewrite_splat_of(op->operands[1])))
                     : wide;
}

static ir_value_t *get_form(stationary_t *self, ir_builder_t *builder, joined_rows_t form) {
    shard_group_t *shard_group = &self->update_groups->shard_group;
    ir_value_t *made = map_get(&self->forms, key_of(form));
    made = made ? made : widen_form(self, builder, form);
    if (!made)
        made = form.columns == REWRITE_NONE
                   ? shard_group_all_gather(shard_group, builder, form.value, form.rows)
                   : shard_group_all_to_all(shard_group, builder, form.value, form.columns, form.rows);
    map_put(&self->forms, key_of(form), made);
    return made;
}

static ir_value_t *build_dot(ir_builder_t *builder, const ir_op_t *model, ir_value_t *const operands[2],
                             const ir_ints_t inner[2]) {
    ir_dot_dimensions_t dimensions = {.contracting[IR_LHS] = inner[0], .contracting[IR_RHS] = inner[1]};
    ir_value_t *dot =
        ir_build_dot_general(builder, operands[0], operands[1], dimensions, model->results[0]->type->dtype);
    return ir_with_attr(builder, dot, "precision_config", ir_dict_get(model->attrs, "precision_config"));
}

void stationary_multiply(stationary_t *self, ir_op_t *op) {
    const ir_value_t *weight = op->kind == OP_DOT_GENERAL ? map_get(&self->weights, op->results[0]->id) : NULL;
    product_t product;
    if (!weight || !read_product(self, op, weight, update_groups_dimension(self->update_groups, weight), &product))
        return;
    shard_group_t *shard_group = &self->update_groups->shard_group;
    ir_builder_t builder = ir_builder_before(self->update_groups->rewrite->module, op);
    ir_value_t *operands[2];
    operands[product.side] = update_groups_node(self->update_groups, weight)->shard;
    operands[!product.side] = get_form(self, &builder, product.x);
    ir_value_t *all =
        build_dot(&builder, op, operands,
                  (ir_ints_t[]){ir_dot_dimensions(op).contracting[IR_LHS], ir_dot_dimensions(op).contracting[IR_RHS]});
    ir_replace(op->results[0],
               product.columns == REWRITE_NONE
                   ? shard_group_reduce_scatter(shard_group, &builder, all, product.rows,
                                                ir_build_binary_region(&builder, OP_ADD, all->type->dtype))
                   : shard_group_all_to_all(shard_group, &builder, all, product.rows, product.columns));
}

ir_value_t *stationary_gradient(stationary_t *self, ir_op_t *reduction, int dimension) {
    outer_t outer;
    if (!map_get(&self->gradients, reduction->results[0]->id) || !read_outer(reduction, dimension, &outer))
        return NULL;
    ir_builder_t builder = ir_builder_before(self->update_groups->rewrite->module, reduction);
    ir_value_t *operands[2];
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        operands[i] = get_form(self, &builder, outer.factors[i]);
    return build_dot(&builder, outer.dot, operands, outer.contracted);
}
