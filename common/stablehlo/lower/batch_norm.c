/* The batch_norm ops, by the formulas of the specification. Floats narrower than f32 are worked on as f32. */
#include <assert.h>

#include "common/stablehlo/lower/formula.h"
#include "common/stablehlo/lower/lower.h"
#include "common/stablehlo/lower/rule.h"

typedef struct {
    ir_builder_t *b;
    term_t operand;
    const ir_type_t *type; /* of the operand, at its bounds */
    int64_t feature;
    double epsilon;
    term_t operands[5], results[3];
} norm_t;

static term_t spread(const norm_t *self, term_t per_feature) {
    return lower_along(self->b, per_feature, self->feature, self->type);
}

static term_t sum(const norm_t *self, term_t x) {
    int64_t others[SHOAL_MAX_RANK] = {0};
    for (int d = 0; d + 1 < self->type->rank; d++)
        others[d] = d < self->feature ? d : d + 1;
    x = lower_trimmed(self->b, x, self->operand);
    return ir_build_reduce(self->b, OP_ADD, x, ir_build_scalar(self->b, x->type->dtype, 0), others,
                           self->type->rank - 1);
}

static term_t mean_of(const norm_t *self, term_t total) {
    ir_builder_t *b = self->b;
    double count = 1;
    for (int d = 0; d < self->type->rank; d++) {
        if (self->operand->type->dims[d] == IR_DYNAMIC) {
            term_t size = ir_build_convert(b, lower_size(b, self->operand, d), total->type->dtype);
            total = DIV(total, ir_build_broadcast(b, size, 1, total->type->dims, NULL));
        } else if (d != self->feature) {
            count *= (double)self->type->dims[d];
        }
    }
    return formula_with(self->b, OP_DIVIDE, total, count);
}

static term_t deviation(const norm_t *self, term_t variance) {
    ir_builder_t *b = self->b;
    return SQRT(PLUS(variance, self->epsilon));
}

static term_t normalise(const norm_t *self, term_t centred, term_t variance) {
    ir_builder_t *b = self->b;
    term_t scaled = MUL(spread(self, self->operands[1]), DIV(centred, spread(self, deviation(self, variance))));
    return ADD(scaled, spread(self, self->operands[2]));
}

/* operand, scale, offset, mean, variance -> output */
static void inference(norm_t *self) {
    ir_builder_t *b = self->b;
    self->results[0] = normalise(self, SUB(self->operands[0], spread(self, self->operands[3])), self->operands[4]);
}

/* operand, scale, offset -> output, mean, variance */
static void training(norm_t *self) {
    ir_builder_t *b = self->b;
    self->results[1] = mean_of(self, sum(self, self->operands[0]));
    term_t centred = SUB(self->operands[0], spread(self, self->results[1]));
    self->results[2] = mean_of(self, sum(self, MUL(centred, centred)));
    self->results[0] = normalise(self, centred, self->results[2]);
}

/* operand, scale, mean, variance, the output's gradient -> the gradients of operand, scale and offset */
static void gradient(norm_t *self) {
    ir_builder_t *b = self->b;
    term_t width = deviation(self, self->operands[3]), incoming = self->operands[4];
    term_t normal = DIV(SUB(self->operands[0], spread(self, self->operands[2])), spread(self, width));
    self->results[1] = sum(self, MUL(incoming, normal));
    self->results[2] = sum(self, incoming);
    term_t explained =
        ADD(spread(self, mean_of(self, self->results[2])), MUL(normal, spread(self, mean_of(self, self->results[1]))));
    self->results[0] = MUL(spread(self, DIV(self->operands[1], width)), SUB(incoming, explained));
}

/* Whether the features are of a static count, and the tensors that have more dimensions are of one type. */
static bool has_one_bounded_shape(const ir_op_t *op) {
    const ir_type_t *first = op->operands[0]->type;
    for (size_t i = 1; i < op->operand_count; i++)
        if (op->operands[i]->type != first &&
            (op->operands[i]->type->rank > 1 || !ir_type_is_static(op->operands[i]->type)))
            return false;
    return first->dims[ir_dict_int(op->attrs, "feature_index", 0)] != IR_DYNAMIC;
}

static shoal_status_t rule(ir_builder_t *b, ir_op_t *op) {
    void (*formula)(norm_t *) = op->kind == OP_BATCH_NORM_INFERENCE  ? inference
                                : op->kind == OP_BATCH_NORM_TRAINING ? training
                                : op->kind == OP_BATCH_NORM_GRAD     ? gradient
                                                                     : NULL;
    if (!formula)
        return NULL;
    TRY(has_one_bounded_shape(op) ? lower_needs_bounds(b->module, op) : lower_needs_static(b->module, op));
    assert(op->operand_count == (formula == training ? 3 : 5));
    norm_t self = {.b = b,
                   .operand = op->operands[0],
                   .type = lower_padded(b, op->operands[0])->type,
                   .feature = ir_dict_int(op->attrs, "feature_index", 0),
                   .epsilon = ir_dict_float(op->attrs, "epsilon", 0)};
    for (size_t i = 0; i < op->operand_count; i++)
        self.operands[i] = ir_build_convert(b, lower_padded(b, op->operands[i]),
                                            self.type->dtype == SHOAL_F64 ? SHOAL_F64 : SHOAL_F32);
    formula(&self);
    self.results[0] = lower_trimmed(b, self.results[0], self.operand);
    for (size_t i = 0; i < op->result_count; i++)
        ir_replace(op->results[i], ir_build_convert(b, self.results[i], op->results[i]->type->dtype));
    return NULL;
}

shoal_status_t ir_lower_batch_norm(ir_module_t *module) {
    return lower_apply(module, rule);
}
