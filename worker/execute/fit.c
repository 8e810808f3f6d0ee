/* Fits a function to a device that cannot run all of it: what the device lacks goes to the host, and a loop that it
 * could not be stopped in goes to the executor. */
#include "common/base/bounds.h"
#include "common/ir/passes.h"
#include "worker/execute/program.h"
#include "worker/execute/schedule.h"

static bool read_constant(const ir_value_t *value, int64_t *out_number) {
    if (!value->op || value->op->kind != OP_CONSTANT || !dtype_is_integer(value->type->dtype))
        return false;
    *out_number = ir_dense_int(ir_dict_get(value->op->attrs, "value"), 0);
    return *out_number >= 0 && *out_number <= INT32_MAX;
}

/* The turns of `for (i = start; i < limit; i += 1)` with constants, which is what a scan is; else INT64_MAX. */
static int64_t count_turns(const ir_op_t *loop) {
    const ir_region_t *condition = loop->regions[0], *body = loop->regions[1];
    const ir_op_t *test = condition->last->operands[0]->op;
    if (!test || test->kind != OP_COMPARE || strcmp(ir_dict_text(test->attrs, "comparison_direction", ""), "LT") != 0)
        return INT64_MAX;
    const ir_value_t *counter = test->operands[0];
    if (counter->op || counter->region != condition)
        return INT64_MAX;
    const ir_op_t *next = body->last->operands[counter->index]->op;
    int64_t start, limit, stride;
    bool is_counted = next && next->kind == OP_ADD && next->operands[0] == body->arguments[counter->index] &&
                      read_constant(next->operands[1], &stride) && stride == 1 &&
                      read_constant(loop->operands[counter->index], &start) && read_constant(test->operands[1], &limit);
    return is_counted ? MAX(limit - start, 1) : INT64_MAX;
}

/* Returns the most turns that the loops left to the device take, through all their nesting. */
static int64_t fit_region(device_t *device, ir_module_t *module, ir_region_t *region) {
    int64_t most = 1;
    IR_EACH_OP (op, region) {
        bool is_control_flow = op->kind == OP_WHILE || op->kind == OP_IF || op->kind == OP_CASE;
        if (op->kind == OP_RETURN || schedule_is_for_host(op))
            continue;
        if (!is_control_flow) {
            if (!schedule_is_driven(op) && device_lacks(device, op))
                ir_dict_set(module, &op->attrs, IR_HOST_ATTR, ir_attr_bool(module, true));
            continue;
        }
        int64_t turns = op->kind == OP_WHILE && device->is_uninterruptible ? count_turns(op) : 1, inner = 1;
        for (size_t r = 0; r < op->region_count; r++) {
            int64_t own = fit_region(device, module, op->regions[r]);
            inner = MAX(inner, own);
        }
        if (turns > MAX_UNINTERRUPTED_TURNS / inner || device_lacks(device, op))
            ir_dict_set(module, &op->attrs, SCHEDULE_DRIVEN_ATTR, ir_attr_bool(module, true));
        else
            most = MAX(most, turns * inner);
    }
    return most;
}

void program_fit(device_t *device, program_entry_t entry) {
    if (device->lacks || device->is_uninterruptible)
        fit_region(device, entry.module, entry.function->body);
}
