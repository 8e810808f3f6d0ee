/* One pass in program order. Each op gets the result types that the verifier infers for it, and small values are
 * computed on the side, so that shape operands are known by the time they are needed. */
#include "common/stablehlo/lower/refine.h"

#include "common/stablehlo/interpreter/eval.h"
#include "common/stablehlo/lower/passes.h"
#include "common/stablehlo/verify/verify.h"

#define MAX_FOLDED_DEPTH 32

typedef struct {
    bool has_dynamic_op, has_bounds;
    const ir_op_t *unsized_op; /* the first with a dynamic size that has no bound */
    const ir_type_t *unsized_type;
} module_facts_t;

static bool lacks_size(const ir_type_t *type, int dimension) {
    return type->dims[dimension] == IR_DYNAMIC && (!type->bounds || type->bounds[dimension] == IR_DYNAMIC);
}

static void count_type(module_facts_t *facts, const ir_op_t *op, const ir_type_t *type) {
    facts->has_bounds |= type->bounds != NULL;
    for (int d = 0; d < type->rank && !facts->unsized_op; d++)
        if (lacks_size(type, d))
            *facts = (module_facts_t){facts->has_dynamic_op, facts->has_bounds, op, type};
}

static void gather_facts(module_facts_t *facts, const ir_region_t *region) {
    for (size_t i = 0; i < region->argument_count; i++)
        count_type(facts, region->owner ? region->owner : region->last, region->arguments[i]->type);
    IR_EACH_OP (op, region) {
        facts->has_dynamic_op |= ir_refine_applies(op);
        for (size_t i = 0; i < op->result_count; i++)
            count_type(facts, op, op->results[i]->type);
        for (size_t r = 0; r < op->region_count; r++)
            gather_facts(facts, op->regions[r]);
    }
}

static void remember(ir_refiner_t *self, const ir_value_t *value, blob_t *blob) {
    if (blob)
        blob_release(map_put(&self->known, value->id, blob));
}

static bool is_small(const ir_type_t *type) {
    return type->kind == IR_TYPE_TENSOR && !type->quant && ir_type_is_static(type) &&
           ir_type_elements(type) <= IR_REFINE_MAX_ELEMENTS;
}

/* What cannot be computed here stays unknown; if a shape needs it, that is the error. */
static void fold(ir_refiner_t *self, const ir_op_t *op) {
    blob_t *operands[IR_REFINE_MAX_ELEMENTS], *result;
    if (op->result_count != 1 || op->region_count || op->operand_count > COUNT_OF(operands) ||
        op->kind == OP_CUSTOM_CALL || (ir_op_traits(op->kind) & ~IR_ELEMENTWISE) || !is_small(op->results[0]->type))
        return;
    for (size_t i = 0; i < op->operand_count; i++)
        if (!(operands[i] = map_get(&self->known, op->operands[i]->id)))
            return;
    shoal_status_t status = eval_check_op(self->module, op);
    if (!status)
        status = eval_op(&(eval_context_t){.module = self->module}, op, operands, &result);
    if (!status)
        remember(self, op->results[0], result);
    shoal_status_free(status);
}

static const blob_t *fold_within(ir_refiner_t *self, const ir_value_t *value, int depth) {
    const blob_t *known = map_get(&self->known, value->id);
    if (known || !value->op || !depth || !is_small(value->type))
        return known;
    for (size_t i = 0; i < value->op->operand_count; i++)
        if (!fold_within(self, value->op->operands[i], depth - 1))
            return NULL;
    if (value->op->kind == OP_SDY_SHARDING_CONSTRAINT)
        remember(self, value, blob_retain(map_get(&self->known, value->op->operands[0]->id)));
    else
        fold(self, value->op);
    return map_get(&self->known, value->id);
}

const blob_t *ir_refine_constant(ir_refiner_t *self, const ir_value_t *value) {
    return fold_within(self, value, MAX_FOLDED_DEPTH);
}

void ir_refiner_free(ir_refiner_t *self) {
    MAP_EACH (entry, &self->known)
        blob_release(entry->value);
    map_free(&self->known);
}

static shoal_status_t refine_region(ir_refiner_t *self, ir_region_t *region);

/* A loop's values keep the shapes that they enter with. One that the body only passes on keeps its value too. */
static void enter_loop(ir_refiner_t *self, const ir_op_t *op) {
    const ir_region_t *body = op->regions[1];
    for (size_t i = 0; i < op->operand_count; i++) {
        blob_t *constant =
            body->last->operands[i] == body->arguments[i] ? map_get(&self->known, op->operands[i]->id) : NULL;
        ir_value_t *views[] = {op->regions[0]->arguments[i], body->arguments[i], op->results[i]};
        for (size_t v = 0; v < COUNT_OF(views); v++) {
            if (views[v]->type->rank == op->operands[i]->type->rank)
                views[v]->type = ir_type_narrow(self->module, views[v]->type, op->operands[i]->type);
            remember(self, views[v], blob_retain(constant));
        }
    }
}

static shoal_status_t fold_dimension_size(ir_refiner_t *self, ir_op_t *op) {
    int64_t size = op->operands[0]->type->dims[ir_dict_int(op->attrs, "dimension", 0)];
    if (size == IR_DYNAMIC)
        return NULL;
    if (size > INT32_MAX)
        return ir_op_error(self->module, op, SHOAL_OUT_OF_RANGE, "a size of %s does not fit an i32",
                           ir_type_label(op->operands[0]->type).text);
    op->kind = OP_CONSTANT;
    op->operand_count = 0;
    ir_dict_set(self->module, &op->attrs, "dimension", NULL);
    ir_dict_set(self->module, &op->attrs, "value",
                ir_attr_dense(self->module, op->results[0]->type, &(int32_t){size}, true));
    return NULL;
}

static shoal_status_t refine_region(ir_refiner_t *self, ir_region_t *region) {
    IR_EACH_OP (op, region) {
        if (op->kind == OP_WHILE)
            enter_loop(self, op);
        for (size_t r = 0; r < op->region_count; r++)
            TRY(refine_region(self, op->regions[r]));
        if (ir_refine_applies(op))
            TRY(ir_refine_dynamic_op(self, op));
        if (!op->parent)
            continue;
        TRY(ir_verify_and_narrow(self->module, op));
        if (op->kind == OP_GET_DIMENSION_SIZE)
            TRY(fold_dimension_size(self, op));
        fold(self, op);
    }
    return NULL;
}

static bool suits(const ir_type_t *type, const shoal_shape_t *shape) {
    for (int d = 0; type->rank == shape->rank && d < type->rank; d++)
        if (type->dims[d] == IR_DYNAMIC ? !lacks_size(type, d) && shape->dims[d] > type->bounds[d]
                                        : shape->dims[d] != type->dims[d])
            return false;
    return type->rank == shape->rank && type->dtype == shape->dtype;
}

static shoal_status_t refine_argument(ir_module_t *module, ir_value_t *argument, const shoal_shape_t *shape) {
    if (shape->dtype == SHOAL_DTYPE_NONE || argument->type->kind != IR_TYPE_TENSOR)
        return NULL;
    TRY(shape_check(shape));
    if (!suits(argument->type, shape))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the program takes %s, but is given %s",
                             ir_type_label(argument->type).text, shape_label(shape).text);
    argument->type =
        ir_type_narrow(module, argument->type, ir_type_tensor(module, shape->dtype, shape->rank, shape->dims));
    return NULL;
}

static shoal_status_t refine_arguments(ir_module_t *module, ir_region_t *body, const shoal_shape_t *shapes,
                                       size_t count) {
    if (shapes && count != body->argument_count)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the program takes %zu arguments, but is given %zu",
                             body->argument_count, count);
    for (size_t i = 0; i < body->argument_count; i++) {
        if (shapes)
            TRY(status_context(refine_argument(module, body->arguments[i], &shapes[i]), "argument %zu", i));
        const ir_type_t *type = body->arguments[i]->type;
        for (int d = 0; d < type->rank; d++)
            if (lacks_size(type, d))
                return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT,
                                                 "argument %zu is %s, and nothing gives the size of dimension %d", i,
                                                 ir_type_label(type).text, d),
                                   "a shape-polymorphic program needs the shapes of its arguments");
    }
    return NULL;
}

shoal_status_t ir_refine(ir_module_t *module, ir_function_t *function, const shoal_shape_t *shapes,
                         size_t shape_count) {
    module_facts_t before = {0}, after = {0};
    gather_facts(&before, function->body);
    TRY(refine_arguments(module, function->body, shapes, shape_count));
    if (before.has_dynamic_op || before.unsized_op) {
        ir_refiner_t self = {.module = module};
        shoal_status_t status = refine_region(&self, function->body);
        ir_refiner_free(&self);
        TRY(status);
        ir_remove_dead_code(module, function);
        gather_facts(&after, function->body);
    }
    if (after.unsized_op && !after.has_bounds)
        return status_hint(ir_op_error(module, after.unsized_op, SHOAL_UNIMPLEMENTED,
                                       "the shape of %s does not follow from the arguments' shapes",
                                       ir_type_label(after.unsized_type).text),
                           "give a size that depends on data a bound, or pad to a fixed size");
    for (size_t i = 0; i < function->result_count; i++) {
        const ir_type_t *declared = function->result_types[i], *type = function->body->last->operands[i]->type;
        for (int d = 0; d < type->rank; d++)
            if (declared->dims[d] != IR_DYNAMIC && type->dims[d] != IR_DYNAMIC && declared->dims[d] != type->dims[d])
                return ir_op_error(module, function->body->last, SHOAL_INVALID_ARGUMENT,
                                   "the function's result %zu must be %s, not %s", i, ir_type_label(declared).text,
                                   ir_type_label(type).text);
    }
    ir_function_sync_results(module, function);
    return NULL;
}
