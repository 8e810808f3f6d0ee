/* Bounds for a shape-polymorphic function: a copy is refined at the largest sizes, and each open dimension is bounded
 * by the size that it has there. A size that is larger for smaller arguments fails the check that padding adds. */
#include "common/stablehlo/lower/refine.h"

/* `type`, with the open dimensions whose bit is set bounded by `limits`. */
static const ir_type_t *bounded(ir_module_t *module, const ir_type_t *type, const int64_t *limits, uint32_t mask) {
    int64_t bounds[SHOAL_MAX_RANK];
    if (ir_type_is_static(type))
        return type;
    for (int d = 0; d < type->rank; d++) {
        bounds[d] = type->bounds ? type->bounds[d] : IR_DYNAMIC;
        if (type->dims[d] == IR_DYNAMIC && bounds[d] == IR_DYNAMIC && mask >> d & 1)
            bounds[d] = limits[d];
    }
    ir_type_t prototype = *type;
    prototype.bounds = bounds;
    return ir_type_intern(module, &prototype);
}

static void bound_values(ir_module_t *module, ir_value_t *const *values, size_t count, const map_t *largest) {
    for (size_t i = 0; i < count; i++) {
        const ir_value_t *at_largest = map_get(largest, values[i]->id);
        if (at_largest && at_largest->type->rank == values[i]->type->rank)
            values[i]->type = bounded(module, values[i]->type, at_largest->type->dims, ~0U);
    }
}

/* JAX asserts that each symbolic size is at least 1, and a short batch can leave a replica without rows. */
static bool asserts_not_empty(const ir_op_t *op) {
    return op->kind == OP_CUSTOM_CALL && op->result_count == 0 &&
           strstr(ir_dict_text(op->attrs, "error_message", ""), "Expected value >= 1 for dimension variable");
}

static void bound_region(ir_module_t *module, ir_region_t *region, const map_t *largest) {
    bound_values(module, region->arguments, region->argument_count, largest);
    IR_EACH_OP (op, region) {
        bound_values(module, op->results, op->result_count, largest);
        for (size_t r = 0; r < op->region_count; r++)
            bound_region(module, op->regions[r], largest);
        if (asserts_not_empty(op))
            ir_op_remove(op);
    }
}

shoal_status_t ir_refine_to_bounds(ir_module_t *module, ir_function_t *function, const shoal_shape_t *shapes,
                                   const uint32_t *bounded_masks, size_t count) {
    map_t largest = {0};
    ir_function_t copy = {.body = ir_region_clone(module, function->body, &largest, false)};
    shoal_status_t status = ir_refine(module, &copy, shapes, count);
    for (size_t i = 0; !status && i < count; i++) {
        ir_value_t *argument = function->body->arguments[i];
        if (shapes[i].dtype != SHOAL_DTYPE_NONE)
            argument->type = bounded(module, argument->type, shapes[i].dims, bounded_masks[i]);
    }
    if (!status)
        status = ir_refine(module, function, shapes, count);
    if (!status) {
        bound_region(module, function->body, &largest);
        ir_function_sync_results(module, function);
    }
    map_free(&largest);
    return status;
}
