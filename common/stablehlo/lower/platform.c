/* A program that JAX exports for several platforms takes the index of one, and branches on it. It does not name the
 * platforms, so the one taken is the first whose branches call the fewest kernels that only its own runtime has. */
#include "common/stablehlo/ir/build.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/passes.h"

/* More than JAX knows. A larger index takes the last branch. */
#define PLATFORM_COUNT 8

typedef struct {
    ir_module_t *module;
    arena_t arena;
    map_t known; /* by value id: an int64_t, for an i32 or i64 scalar that does not depend on data */
    size_t library_calls;
    bool commits; /* whether to put each taken branch in its op's place */
} platform_finder_t;

bool ir_takes_platform_index(const ir_function_t *function) {
    if (function->body->argument_count == 0)
        return false;
    const ir_type_t *type = function->body->arguments[0]->type;
    return type->rank == 0 && !type->quant && dtype_is_integer(type->dtype) &&
           strcmp(ir_dict_text(function->argument_attrs[0], "jax.global_constant", ""), "_platform_index") == 0;
}

bool ir_is_multi_platform(const ir_module_t *module) {
    VEC_EACH (function, &module->functions)
        if (ir_takes_platform_index(*function))
            return true;
    return false;
}

static bool calls_library(const ir_op_t *op) {
    const char *target = op->kind == OP_CUSTOM_CALL ? ir_call_target(op) : "";
    return strstr(target, "_ffi") || strstr(target, "lapack_") || strstr(target, "gpu") || strstr(target, "tpu_");
}

static const int64_t *known(const platform_finder_t *self, const ir_value_t *value) {
    return map_get(&self->known, value->id);
}

static void learn(platform_finder_t *self, const ir_value_t *value, int64_t number) {
    shoal_dtype_t dtype = value->type->dtype;
    if (value->type->rank == 0 && (dtype == SHOAL_I32 || dtype == SHOAL_I64) && number == (int32_t)number)
        map_put(&self->known, value->id, arena_copy(&self->arena, &number, sizeof number));
}

/* The ops that lie between the platform's index and a branch's. */
static void follow(platform_finder_t *self, const ir_op_t *op) {
    const int64_t *in[3] = {0};
    for (size_t i = 0; i < op->operand_count && i < COUNT_OF(in); i++)
        in[i] = known(self, op->operands[i]);
    if (op->kind == OP_CONSTANT && op->results[0]->type->rank == 0 && dtype_is_integer(op->results[0]->type->dtype))
        learn(self, op->results[0], ir_dense_int(ir_literal(op), 0));
    else if (op->kind == OP_CONVERT && in[0] && !op->operands[0]->type->quant && !op->results[0]->type->quant)
        learn(self, op->results[0], *in[0]);
    else if (op->kind == OP_CLAMP && in[0] && in[1] && in[2] && !op->results[0]->type->quant)
        learn(self, op->results[0], MIN(MAX(*in[1], *in[0]), *in[2]));
}

static void trace(platform_finder_t *self, ir_region_t *region);

static void take_branch(platform_finder_t *self, ir_op_t *op, int64_t index) {
    ir_region_t *branch = op->regions[MIN((uint64_t)index, op->region_count - 1)];
    trace(self, branch);
    for (size_t i = 0; i < op->result_count; i++) {
        const int64_t *number = known(self, branch->last->operands[i]);
        if (number)
            learn(self, op->results[i], *number);
        if (self->commits)
            ir_replace(op->results[i], branch->last->operands[i]);
    }
    if (!self->commits)
        return;
    ir_builder_t builder = ir_builder_before(self->module, op);
    while (branch->first != branch->last)
        ir_op_move(&builder, branch->first);
    ir_op_remove(op);
}

static void trace(platform_finder_t *self, ir_region_t *region) {
    IR_EACH_OP (op, region) {
        self->library_calls += calls_library(op);
        follow(self, op);
        const int64_t *index = op->kind == OP_CASE ? known(self, op->operands[0]) : NULL;
        if (index)
            take_branch(self, op, *index);
        for (size_t r = 0; !index && r < op->region_count; r++)
            trace(self, op->regions[r]);
    }
}

/* Gives the count of library calls. */
static size_t trace_platform(ir_module_t *module, ir_function_t *function, int64_t platform, bool commits) {
    platform_finder_t self = {.module = module, .commits = commits};
    if (ir_takes_platform_index(function))
        learn(&self, function->body->arguments[0], platform);
    trace(&self, function->body);
    map_free(&self.known);
    arena_clear(&self.arena);
    return self.library_calls;
}

static void bind_first_argument(ir_module_t *module, ir_function_t *function, int64_t number) {
    ir_region_t *body = function->body;
    ir_builder_t builder = ir_builder_before(module, body->first);
    ir_replace(body->arguments[0], ir_build_splat_int(&builder, body->arguments[0]->type, number));
    body->argument_count--;
    for (size_t i = 0; i < body->argument_count; i++) {
        body->arguments[i] = body->arguments[i + 1];
        body->arguments[i]->index = i;
        function->argument_attrs[i] = function->argument_attrs[i + 1];
        function->argument_locs[i] = function->argument_locs[i + 1];
    }
}

void ir_choose_platform(ir_module_t *module, ir_function_t *function) {
    int64_t chosen = 0;
    size_t fewest = SIZE_MAX;
    for (int64_t platform = 0; platform < PLATFORM_COUNT && fewest; platform++) {
        size_t calls = trace_platform(module, function, platform, false);
        chosen = calls < fewest ? platform : chosen;
        fewest = MIN(fewest, calls);
    }
    trace_platform(module, function, chosen, true);
    if (ir_takes_platform_index(function))
        bind_first_argument(module, function, chosen);
    ir_resolve(function->body);
}
