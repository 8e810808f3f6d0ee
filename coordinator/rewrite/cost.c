/* Memory is counted as a device that fuses would use it: a view takes none and keeps its operand alive, and an
 * elementwise op or a loop works in the memory of an operand that dies there. */
#include "coordinator/rewrite/cost.h"

#include "common/stablehlo/ir/op_attrs.h"

typedef struct {
    uint32_t *uses; /* by id: those still to come */
    uint64_t *held; /* by id: the bytes that its death frees */
    uint64_t live, peak;
    const ir_value_t *largest;
} meter_t;

static bool is_view(const ir_op_t *op) {
    return op && (op->kind == OP_BROADCAST_IN_DIM || op->kind == OP_RESHAPE || op->kind == OP_TRANSPOSE);
}

static bool takes_no_memory(const ir_op_t *op) {
    const ir_attr_t *value = op->kind == OP_CONSTANT ? ir_literal(op) : NULL;
    return is_view(op) || op->kind == OP_IOTA || (value && value->count == 1);
}

static void count_uses(meter_t *self, const ir_region_t *region) {
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->operand_count; i++)
            self->uses[op->operands[i]->id]++;
        for (size_t r = 0; r < op->region_count; r++)
            count_uses(self, op->regions[r]);
    }
}

static void hold(meter_t *self, const ir_value_t *value) {
    self->held[value->id] = ir_type_size(value->type);
    self->live += self->held[value->id];
    self->peak = MAX(self->peak, self->live);
    if (value->op && (!self->largest || ir_type_size(value->type) > ir_type_size(self->largest->type)))
        self->largest = value;
}

static void drop_use(meter_t *self, const ir_value_t *value) {
    for (; --self->uses[value->id] == 0; value = value->op->operands[0]) {
        self->live -= self->held[value->id];
        if (!is_view(value->op))
            return;
    }
}

static void drop_operands(meter_t *self, const ir_op_t *op) {
    for (size_t i = 0; i < op->operand_count; i++)
        drop_use(self, op->operands[i]);
}

static void meter_region(meter_t *self, const ir_region_t *region);

static void meter_op(meter_t *self, const ir_op_t *op) {
    bool in_place = (ir_op_traits(op->kind) & IR_ELEMENTWISE) || op->kind == OP_WHILE ||
                    op->kind == OP_DYNAMIC_UPDATE_SLICE || op->kind == OP_OPTIMIZATION_BARRIER ||
                    op->kind == OP_ALL_REDUCE;
    if (takes_no_memory(op))
        return;
    if (in_place)
        drop_operands(self, op);
    for (size_t r = 0; r < op->region_count; r++) {
        for (size_t i = 0; i < op->regions[r]->argument_count; i++) {
            hold(self, op->regions[r]->arguments[i]);
            self->uses[op->regions[r]->arguments[i]->id]++;
        }
        for (size_t i = 0; i < op->regions[r]->argument_count; i++)
            drop_use(self, op->regions[r]->arguments[i]);
        meter_region(self, op->regions[r]);
        drop_operands(self, op->regions[r]->last);
    }
    for (size_t i = 0; i < op->result_count; i++)
        if (self->uses[op->results[i]->id])
            hold(self, op->results[i]);
    if (!in_place)
        drop_operands(self, op);
}

static void meter_region(meter_t *self, const ir_region_t *region) {
    for (const ir_op_t *op = region->first; op != region->last; op = op->next)
        meter_op(self, op);
}

static const ir_attr_t *scalar_constant(const ir_value_t *value) {
    bool known = value->op && value->op->kind == OP_CONSTANT && value->type->rank == 0;
    return known && dtype_is_integer(value->type->dtype) ? ir_literal(value->op) : NULL;
}

uint64_t cost_trip_count(const ir_op_t *loop) {
    const ir_region_t *condition = loop->regions[0], *body = loop->regions[1];
    const ir_op_t *test = condition->last->operands[0]->op;
    if (!test || test->kind != OP_COMPARE || test->operands[0]->op || test->operands[0]->region != condition ||
        strcmp(ir_dict_text(test->attrs, "comparison_direction", ""), "LT") != 0)
        return 1;
    size_t counter = test->operands[0]->index;
    const ir_op_t *next = body->last->operands[counter]->op;
    if (!next || next->kind != OP_ADD || next->operands[0] != body->arguments[counter])
        return 1;
    const ir_attr_t *start = scalar_constant(loop->operands[counter]), *limit = scalar_constant(test->operands[1]);
    const ir_attr_t *increment = scalar_constant(next->operands[1]);
    if (!start || !limit || !increment || ir_dense_int(increment, 0) < 1)
        return 1;
    if (ir_dense_int(limit, 0) <= ir_dense_int(start, 0))
        return 0;
    return ((uint64_t)ir_dense_int(limit, 0) - (uint64_t)ir_dense_int(start, 0) - 1) / ir_dense_int(increment, 0) + 1;
}

static uint64_t region_operations(const ir_region_t *region);

static uint64_t op_operations(const ir_op_t *op) {
    uint64_t outputs = op->result_count ? ir_type_elements(op->results[0]->type) : 0, most = 0;
    switch (op->kind) {
    case OP_DOT_GENERAL: {
        ir_ints_t contracted = ir_dot_dimensions(op).contracting[IR_LHS];
        for (size_t i = 0; i < contracted.count; i++)
            outputs = cost_multiply(outputs, op->operands[0]->type->dims[contracted.items[i]]);
        return cost_multiply(2, outputs);
    }
    case OP_CONVOLUTION: {
        const ir_type_t *kernel = op->operands[1]->type;
        int64_t features = ir_convolution(op).kernel_output_feature;
        return cost_multiply(2 * outputs, ir_type_elements(kernel) / MAX(1, kernel->dims[features]));
    }
    case OP_REDUCE_WINDOW:
        for (int d = 0; d < op->operands[0]->type->rank; d++)
            outputs = cost_multiply(outputs, ir_window(op, d).size);
        return outputs;
    case OP_REDUCE:
    case OP_SELECT_AND_SCATTER:
    case OP_SORT: return ir_type_elements(op->operands[0]->type);
    case OP_SCATTER: return ir_type_elements(op->operands[op->operand_count - 1]->type);
    case OP_WHILE: return cost_multiply(cost_trip_count(op), region_operations(op->regions[1]));
    case OP_CASE:
    case OP_IF:
        for (size_t r = 0; r < op->region_count; r++) {
            uint64_t branch = region_operations(op->regions[r]);
            most = MAX(most, branch);
        }
        return most;
    default: return ir_op_traits(op->kind) & IR_ELEMENTWISE ? outputs : 0;
    }
}

static uint64_t region_operations(const ir_region_t *region) {
    uint64_t total = 0;
    IR_EACH_OP (op, region)
        total = cost_add(total, op_operations(op));
    return total;
}

cost_t cost_of(const ir_module_t *module, const ir_function_t *function, const bool *reusable) {
    /* Ids are the module's, and a module may have thousands of functions: only the pages in use are touched. */
    meter_t meter = {.uses = NEW_ARRAY(uint32_t, module->value_count + 1),
                     .held = NEW_ARRAY(uint64_t, module->value_count + 1)};
    const ir_region_t *body = function->body;
    count_uses(&meter, body);
    for (size_t i = 0; i < body->argument_count; i++) {
        hold(&meter, body->arguments[i]);
        meter.uses[body->arguments[i]->id] += !reusable[i];
    }
    meter_region(&meter, body);
    free(meter.uses);
    free(meter.held);
    return (cost_t){meter.peak, region_operations(body), meter.largest};
}
