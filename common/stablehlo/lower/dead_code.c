/* Dead code out, in one sweep from the last op to the first. */
#include "common/stablehlo/lower/passes.h"

static bool is_needed(const ir_op_t *op, const bool *used) {
    for (size_t i = 0; i < op->result_count; i++)
        if (used[op->results[i]->id])
            return true;
    return (op->kind == OP_CUSTOM_CALL && op->result_count == 0) || (ir_op_traits(op->kind) & IR_TERMINATOR) ||
           (ir_op_deep_traits(op) & IR_SIDE_EFFECT);
}

static void sweep(ir_region_t *region, bool *used) {
    for (ir_op_t *op = region->last, *previous; op; op = previous) {
        previous = op->previous;
        if (!is_needed(op, used)) {
            ir_op_remove(op);
            continue;
        }
        for (size_t i = 0; i < op->operand_count; i++) {
            op->operands[i] = ir_current(op->operands[i]);
            used[op->operands[i]->id] = true;
        }
        for (size_t r = 0; r < op->region_count; r++)
            sweep(op->regions[r], used);
    }
}

void ir_remove_dead_code(ir_module_t *module, ir_function_t *function) {
    bool *used = NEW_ARRAY(bool, module->value_count + 1);
    sweep(function->body, used);
    free(used);
}
