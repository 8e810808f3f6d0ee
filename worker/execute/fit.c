/* Fits a function to a device that cannot run all of it: what the device lacks goes to the host, and a loop that it
 * could not be stopped in goes to the executor.
 *
 * A turn that the executor drives costs two launches and a fetch. So such a loop becomes two, where it can: the
 * executor drives the outer one, and each of its turns is a stretch of the inner one, which stays on the device.
 *
 *     while (more(x)) x = next(x)    becomes    while (more(x)) for (n = 0; n < LIMIT && more(x); n++) x = next(x)
 */
#include <math.h>

#include "common/base/bounds.h"
#include "common/stablehlo/ir/build.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/passes.h"
#include "worker/execute/program.h"
#include "worker/execute/schedule.h"

#define STRETCH_ATTR "shoal.stretch"
/* Work is counted in elements and multiplications. A stretch takes about a second at most, on a CPU or a GPU. */
#define STRETCH_WORK 0x1p30
/* What any op costs. An accelerator starts a kernel for it, and waits for the host at each turn. */
#define LEAST_OP_WORK 0x1p11
#define LEAST_ACCELERATOR_OP_WORK 0x1p16

static bool read_constant(const ir_value_t *value, int64_t *out_number) {
    if (!value->op || value->op->kind != OP_CONSTANT || !dtype_is_integer(value->type->dtype))
        return false;
    *out_number = ir_dense_int(ir_literal(value->op), 0);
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

static double estimate_work(const device_t *device, const ir_op_t *op) {
    double elements = device->is_accelerator ? LEAST_ACCELERATOR_OP_WORK : LEAST_OP_WORK, product = 1, inner = 0;
    for (size_t i = 0; i < op->operand_count + op->result_count; i++) {
        const ir_type_t *type = (i < op->operand_count ? op->operands[i] : op->results[i - op->operand_count])->type;
        double count = type->kind == IR_TYPE_TENSOR ? (double)ir_type_elements(type) : 0;
        elements += count;
        product *= count;
    }
    if (op->kind == OP_DOT_GENERAL || op->kind == OP_CONVOLUTION)
        return elements + sqrt(product); /* m * n * k, for two matrices */
    if (op->kind != OP_WHILE && op->kind != OP_IF && op->kind != OP_CASE)
        return elements;
    for (size_t r = 0; r < op->region_count; r++)
        IR_EACH_OP (each, op->regions[r])
            inner += estimate_work(device, each);
    return inner * (op->kind == OP_WHILE && count_turns(op) != INT64_MAX ? (double)count_turns(op) : 1);
}

/* A copy of the region, with one more argument, and without its return, whose values go to `out_values`. */
static ir_builder_t reopen(ir_module_t *module, const ir_region_t *region, const ir_type_t *type,
                           value_list_t *out_values) {
    map_t values = {0};
    ir_region_t *copy = ir_region_clone(module, region, &values, false);
    map_free(&values);
    ir_region_add_argument(module, copy, type);
    for (size_t i = 0; i < copy->last->operand_count; i++)
        VEC_PUSH(out_values, copy->last->operands[i]);
    ir_op_remove(copy->last);
    return (ir_builder_t){.module = module, .region = copy, .loc = region->owner->loc};
}

static void run_in_stretches(ir_module_t *module, ir_op_t *loop, int64_t limit) {
    const ir_type_t *counter = ir_type_tensor(module, SHOAL_I32, 0, NULL);
    size_t count = loop->operand_count;
    value_list_t more = {0}, next = {0}, first = {0};
    ir_builder_t test = reopen(module, loop->regions[0], counter, &more);
    ir_value_t *is_within =
        ir_build_compare(&test, "LT", test.region->arguments[count], ir_build_splat_int(&test, counter, limit));
    ir_build_return(&test, &(ir_value_t *){ir_build_binary(&test, OP_AND, more.items[0], is_within)}, 1);
    ir_builder_t turn = reopen(module, loop->regions[1], counter, &next);
    VEC_PUSH(&next,
             ir_build_binary(&turn, OP_ADD, turn.region->arguments[count], ir_build_splat_int(&turn, counter, 1)));
    ir_build_return(&turn, next.items, next.count);

    ir_builder_t outer = {.module = module, .region = loop->regions[1], .loc = loop->loc};
    while (outer.region->first)
        ir_op_remove(outer.region->first);
    const ir_type_t **types = ARENA_ARRAY(&module->arena, const ir_type_t *, count + 1);
    for (size_t i = 0; i <= count; i++) {
        VEC_PUSH(&first, i < count ? outer.region->arguments[i] : ir_build_splat_int(&outer, counter, 0));
        types[i] = first.items[i]->type;
    }
    ir_op_t *stretch = ir_op_new(&outer, OP_WHILE, first.items, count + 1, types, count + 1);
    ir_op_add_region(module, stretch, test.region);
    ir_op_add_region(module, stretch, turn.region);
    ir_dict_set(module, &stretch->attrs, STRETCH_ATTR, ir_attr_bool(module, true));
    ir_build_return(&outer, stretch->results, count);
    VEC_FREE(&more);
    VEC_FREE(&next);
    VEC_FREE(&first);
}

/* How many turns of a long loop the device may take by itself: one, if the executor has a part in each. */
static int64_t stretch_turns(device_t *device, const ir_op_t *loop) {
    if (schedule_is_driven(loop) || device_lacks(device, loop) || ir_dict_int(loop->attrs, IR_STEP_MARKER_ATTR, 0) ||
        (ir_op_deep_traits(loop) & IR_SIDE_EFFECT))
        return 1;
    double all_turns = count_turns(loop) == INT64_MAX ? 1 : (double)count_turns(loop);
    return (int64_t)(STRETCH_WORK / (estimate_work(device, loop) / all_turns));
}

/* Returns the most turns that the loops left to the device take, through all their nesting. */
static int64_t fit_region(device_t *device, ir_module_t *module, ir_region_t *region) {
    int64_t most = 1;
    IR_EACH_OP (op, region) {
        bool is_control_flow = op->kind == OP_WHILE || op->kind == OP_IF || op->kind == OP_CASE;
        if (op->kind == OP_RETURN || schedule_is_for_host(op) || ir_dict_int(op->attrs, STRETCH_ATTR, 0))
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
        if (turns <= MAX_UNINTERRUPTED_TURNS / inner && !device_lacks(device, op)) {
            most = MAX(most, turns * inner);
            continue;
        }
        int64_t limit = op->kind == OP_WHILE ? stretch_turns(device, op) : 1;
        if (limit > 1)
            run_in_stretches(module, op, limit);
        ir_dict_set(module, &op->attrs, SCHEDULE_DRIVEN_ATTR, ir_attr_bool(module, true));
    }
    return most;
}

void program_fit(device_t *device, program_entry_t entry) {
    if (device->lacks || device->is_uninterruptible)
        fit_region(device, entry.module, entry.function->body);
}
