/* Regions over scalars, applied to whole arrays.
 *
 * A region of elementwise ops becomes a list of instructions over registers of LANE_COUNT elements. Any other region
 * is interpreted an element at a time. */
#include "common/stablehlo/interpreter/elementwise.h"
#include "common/stablehlo/interpreter/kernel.h"
#include "common/stablehlo/ir/op_attrs.h"

typedef struct {
    const void *data; /* an argument's moves along the caller's array */
} lane_register_t;

typedef struct {
    elementwise_t op;
    const lane_register_t *operands[3];
    void *out;
} scalar_instruction_t;

struct scalar_function {
    eval_context_t *context;
    const ir_region_t *region;
    arena_t arena;
    size_t result_count;
    size_t *argument_sizes, *result_sizes;

    map_t register_of; /* by value id */
    lane_register_t *arguments;
    const lane_register_t **results;
    VEC(scalar_instruction_t) instructions;
    bool writes_result; /* the last instruction computes the only result */

    const eval_program_t *program; /* set if the region is interpreted */
    eval_program_t *own_program;
    blob_t **blobs; /* its arguments, then its results */
};

/* The same bytes under another type or shape. */
static bool is_view(const ir_op_t *op) {
    if (op->kind != OP_RESHAPE && op->kind != OP_BROADCAST_IN_DIM && op->kind != OP_BITCAST_CONVERT)
        return false;
    int bits = dtype_info(op->operands[0]->type->dtype)->bits;
    return bits == dtype_info(op->results[0]->type->dtype)->bits && (bits >= 8 || op->kind != OP_BITCAST_CONVERT);
}

static bool runs_in_lanes(const ir_region_t *region) {
    IR_EACH_OP (op, region) {
        if (op->kind == OP_RETURN)
            break;
        if (op->kind != OP_CONSTANT && !is_view(op) && !elementwise_supports(op->kind))
            return false;
        if (ir_type_elements(op->results[0]->type) != 1)
            return false;
    }
    return true;
}

static void *add_register(scalar_function_t *self, const ir_value_t *value) {
    lane_register_t *added = ARENA_NEW(&self->arena, lane_register_t);
    void *data = arena_alloc(&self->arena, LANE_COUNT, item_size(value->type));
    added->data = data;
    map_put(&self->register_of, value->id, added);
    return data;
}

/* A constant or an outer value fills a register on its first use. */
static lane_register_t *find_register(scalar_function_t *self, const ir_value_t *value) {
    if (!map_get(&self->register_of, value->id)) {
        const void *element = value->op && value->op->kind == OP_CONSTANT
                                  ? ir_literal(value->op)->data
                                  : self->context->captured(self->context->user, value)->data;
        walk_copy_line(item_size(value->type), add_register(self, value), 1, element, 0, LANE_COUNT);
    }
    return map_get(&self->register_of, value->id);
}

static void add_instruction(scalar_function_t *self, elementwise_t op, ir_value_t *const *operands,
                            const ir_value_t *result) {
    scalar_instruction_t instruction = {.op = op};
    for (size_t i = 0; i < op.operand_count; i++) {
        instruction.operands[i] = find_register(self, operands[i]);
        instruction.op.repeats[i] = false;
    }
    instruction.out = add_register(self, result);
    VEC_PUSH(&self->instructions, instruction);
}

static void compile(scalar_function_t *self) {
    const ir_region_t *region = self->region;
    self->arguments = ARENA_ARRAY(&self->arena, lane_register_t, region->argument_count);
    self->results = ARENA_ARRAY(&self->arena, const lane_register_t *, self->result_count);
    for (size_t i = 0; i < region->argument_count; i++)
        map_put(&self->register_of, region->arguments[i]->id, &self->arguments[i]);
    IR_EACH_OP (op, region) {
        if (is_view(op))
            map_put(&self->register_of, op->results[0]->id, find_register(self, op->operands[0]));
        else if (op->kind != OP_CONSTANT && op->kind != OP_RETURN)
            add_instruction(self, elementwise_prepare(op), op->operands, op->results[0]);
    }
    for (size_t i = 0; i < self->result_count; i++) {
        ir_value_t *value = region->last->operands[i];
        const lane_register_t *source = find_register(self, value);
        /* An argument that is returned is copied first, since another result may overwrite it. */
        if (self->result_count > 1 && !source->data) {
            shoal_dtype_t dtype = value->type->dtype;
            elementwise_t copy = {.kind = OP_CONVERT, .operand_count = 1, .dtype = dtype, .result_dtype = dtype};
            add_instruction(self, copy, &value, value);
        }
        self->results[i] = find_register(self, value);
    }
    self->writes_result = self->result_count == 1 && self->instructions.count > 0 &&
                          self->instructions.items[self->instructions.count - 1].out == self->results[0]->data;
}

static size_t *sizes_of(arena_t *arena, ir_value_t *const *values, size_t count) {
    size_t *sizes = ARENA_ARRAY(arena, size_t, count);
    for (size_t i = 0; i < count; i++)
        sizes[i] = item_size(values[i]->type);
    return sizes;
}

scalar_function_t *scalar_function_new(eval_context_t *context, const ir_region_t *region,
                                       const eval_program_t *program) {
    scalar_function_t *self = NEW(scalar_function_t);
    self->context = context;
    self->region = region;
    self->result_count = region->last->operand_count;
    self->argument_sizes = sizes_of(&self->arena, region->arguments, region->argument_count);
    self->result_sizes = sizes_of(&self->arena, region->last->operands, self->result_count);
    if (runs_in_lanes(region)) {
        compile(self);
        return self;
    }
    self->own_program = program ? NULL : eval_program_new(region);
    self->program = program ? program : self->own_program;
    self->blobs = ARENA_ARRAY(&self->arena, blob_t *, region->argument_count + self->result_count);
    return self;
}

void scalar_function_destroy(scalar_function_t **self) {
    if (!*self)
        return;
    eval_program_destroy(&(*self)->own_program);
    VEC_FREE(&(*self)->instructions);
    map_free(&(*self)->register_of);
    arena_clear(&(*self)->arena);
    free(*self);
    *self = NULL;
}

static shoal_status_t interpret(scalar_function_t *self, const void *const *arguments, void *const *results,
                                size_t index) {
    size_t argument_count = self->region->argument_count;
    for (size_t i = 0; i < argument_count; i++) {
        size_t size = self->argument_sizes[i];
        shoal_status_t status = blob_copy(NULL, (const char *)arguments[i] + index * size, size, &self->blobs[i]);
        if (status) {
            while (i-- > 0)
                blob_release(self->blobs[i]);
            return status;
        }
    }
    blob_t **computed = self->blobs + argument_count;
    TRY(eval_program_call(self->program, self->context, self->blobs, computed));
    for (size_t i = 0; i < self->result_count; i++) {
        memcpy((char *)results[i] + index * self->result_sizes[i], computed[i]->data, self->result_sizes[i]);
        blob_release(computed[i]);
    }
    return NULL;
}

static void run_lanes(scalar_function_t *self, const void *const *arguments, void *const *results, size_t first,
                      size_t count) {
    for (size_t i = 0; i < self->region->argument_count; i++)
        self->arguments[i].data = (const char *)arguments[i] + first * self->argument_sizes[i];
    if (self->writes_result)
        self->instructions.items[self->instructions.count - 1].out = (char *)results[0] + first * self->result_sizes[0];
    VEC_EACH (instruction, &self->instructions) {
        const void *operands[3] = {0};
        for (size_t i = 0; i < instruction->op.operand_count; i++)
            operands[i] = instruction->operands[i]->data;
        elementwise_apply(&instruction->op, operands, instruction->out, count);
    }
    for (size_t i = 0; i < self->result_count && !self->writes_result; i++)
        memmove((char *)results[i] + first * self->result_sizes[i], self->results[i]->data,
                count * self->result_sizes[i]);
}

shoal_status_t scalar_function_apply(scalar_function_t *self, const void *const *arguments, void *const *results,
                                     size_t count) {
    for (size_t done = 0; done < count; done += self->program ? 1 : LANE_COUNT) {
        TRY(kernel_poll(self->context));
        if (self->program)
            TRY(interpret(self, arguments, results, done));
        else
            run_lanes(self, arguments, results, done, MIN(count - done, LANE_COUNT));
    }
    return NULL;
}

shoal_status_t eval_combine(eval_context_t *context, const ir_region_t *region, const void *left, const void *right,
                            void *out, size_t count) {
    scalar_function_t *function = scalar_function_new(context, region, NULL);
    shoal_status_t status = scalar_function_apply(function, (const void *[]){left, right}, &out, count);
    scalar_function_destroy(&function);
    return status;
}

shoal_status_t kernel_map(kernel_t *kernel) {
    const void **arguments = ARENA_ARRAY(&kernel->arena, const void *, kernel->op->operand_count);
    for (size_t i = 0; i < kernel->op->operand_count; i++)
        arguments[i] = in_data(kernel, i);
    return scalar_function_apply(kernel_function(kernel, 0), arguments, &kernel->results[0]->data,
                                 ir_type_elements(out_type(kernel, 0)));
}
