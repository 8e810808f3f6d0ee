/* Runs regions: gives each value a slot, and frees it after its last use so that an op can work in place. */
#include <assert.h>

#include "common/stablehlo/interpreter/kernel.h"
#include "common/stablehlo/ir/op_attrs.h"

typedef struct eval_slot {
    const ir_value_t *value;
    size_t index;
    blob_t *constant;            /* over the module's bytes; the program's reference keeps it from being overwritten */
    struct eval_slot **released; /* the list that it joins: that of its last use */
    struct eval_slot *next_released;
} eval_slot_t;

typedef struct {
    const ir_op_t *op;
    eval_slot_t **operands, **results;
    eval_program_t **programs;
    eval_slot_t *released_before, *released_after;
} eval_instruction_t;

struct eval_program {
    arena_t arena;
    const ir_region_t *region;
    map_t slot_of;            /* by value id */
    VEC(eval_slot_t *) slots; /* the arguments come first */
    VEC(eval_slot_t *) captures;
    VEC(eval_instruction_t *) instructions; /* the last is the return */
    size_t most_operands, most_results;
};

typedef struct {
    const eval_program_t *program;
    blob_t **values;
} eval_frame_t;

/* Marks a blob that points into the module. */
static void leave_to_module(blob_t *blob) {
    (void)blob;
}

static eval_slot_t *add_slot(eval_program_t *self, const ir_value_t *value) {
    eval_slot_t *slot = ARENA_NEW(&self->arena, eval_slot_t);
    *slot = (eval_slot_t){.value = value, .index = self->slots.count};
    VEC_PUSH(&self->slots, slot);
    map_put(&self->slot_of, value->id, slot);
    return slot;
}

static void add_instruction(eval_program_t *self, const ir_op_t *op);

/* An outer constant becomes an instruction of this program; any other outer value, a capture. */
static eval_slot_t *use(eval_program_t *self, const ir_value_t *value, eval_slot_t **released) {
    eval_slot_t *slot = map_get(&self->slot_of, value->id);
    if (!slot && value->op && value->op->kind == OP_CONSTANT) {
        add_instruction(self, value->op);
        slot = map_get(&self->slot_of, value->id);
    } else if (!slot) {
        slot = add_slot(self, value);
        VEC_PUSH(&self->captures, slot);
    }
    slot->released = released;
    return slot;
}

static void add_instruction(eval_program_t *self, const ir_op_t *op) {
    const ir_attr_t *literal = op->kind == OP_CONSTANT ? ir_literal(op) : NULL;
    if (literal && (int64_t)literal->count == ir_type_elements(op->results[0]->type)) {
        add_slot(self, op->results[0])->constant =
            blob_wrap((void *)literal->data, ir_type_size(op->results[0]->type), leave_to_module, NULL);
        return;
    }
    eval_instruction_t *instruction = ARENA_NEW(&self->arena, eval_instruction_t);
    instruction->op = op;
    instruction->operands = ARENA_ARRAY(&self->arena, eval_slot_t *, op->operand_count);
    instruction->results = ARENA_ARRAY(&self->arena, eval_slot_t *, op->result_count);
    instruction->programs = ARENA_ARRAY(&self->arena, eval_program_t *, op->region_count);
    for (size_t i = 0; i < op->operand_count; i++)
        instruction->operands[i] = use(self, op->operands[i], &instruction->released_before);
    for (size_t i = 0; i < op->region_count; i++) {
        instruction->programs[i] = eval_program_new(op->regions[i]);
        VEC_EACH (capture, &instruction->programs[i]->captures)
            use(self, (*capture)->value, &instruction->released_after);
    }
    for (size_t i = 0; i < op->result_count; i++) {
        instruction->results[i] = add_slot(self, op->results[i]);
        instruction->results[i]->released = &instruction->released_after;
    }
    self->most_operands = MAX(self->most_operands, op->operand_count);
    self->most_results = MAX(self->most_results, op->result_count);
    VEC_PUSH(&self->instructions, instruction);
}

eval_program_t *eval_program_new(const ir_region_t *region) {
    assert(region->last && region->last->kind == OP_RETURN);
    eval_program_t *self = NEW(eval_program_t);
    self->region = region;
    for (size_t i = 0; i < region->argument_count; i++)
        add_slot(self, region->arguments[i]);
    IR_EACH_OP (op, region)
        add_instruction(self, op);
    VEC_EACH (each, &self->slots) {
        eval_slot_t *slot = *each;
        if (slot->released) {
            slot->next_released = *slot->released;
            *slot->released = slot;
        }
    }
    return self;
}

void eval_program_destroy(eval_program_t **self) {
    eval_program_t *program = *self;
    if (!program)
        return;
    VEC_EACH (instruction, &program->instructions)
        for (size_t i = 0; i < (*instruction)->op->region_count; i++)
            eval_program_destroy(&(*instruction)->programs[i]);
    VEC_EACH (slot, &program->slots)
        blob_release((*slot)->constant);
    VEC_FREE(&program->instructions);
    VEC_FREE(&program->captures);
    VEC_FREE(&program->slots);
    map_free(&program->slot_of);
    arena_clear(&program->arena);
    free(program);
    *self = NULL;
}

static blob_t *frame_find(void *user, const ir_value_t *value) {
    const eval_frame_t *frame = user;
    const eval_slot_t *slot = map_get(&frame->program->slot_of, value->id);
    return frame->values[slot->index];
}

static void frame_release(const eval_frame_t *frame, const eval_slot_t *slot) {
    for (; slot; slot = slot->next_released) {
        blob_release(frame->values[slot->index]);
        frame->values[slot->index] = NULL;
    }
}

static void take_operands(const eval_frame_t *frame, const eval_instruction_t *instruction, blob_t **out_operands) {
    for (size_t i = 0; i < instruction->op->operand_count; i++) {
        const eval_slot_t *slot = instruction->operands[i];
        out_operands[i] = blob_retain(slot->constant ? slot->constant : frame->values[slot->index]);
    }
    frame_release(frame, instruction->released_before);
}

static shoal_status_t run_instructions(const eval_frame_t *frame, eval_context_t *context, blob_t **out_results) {
    const eval_program_t *self = frame->program;
    blob_t **operands = frame->values + self->slots.count, **results = operands + self->most_operands;
    for (size_t s = 0; s + 1 < self->instructions.count; s++) {
        const eval_instruction_t *instruction = self->instructions.items[s];
        take_operands(frame, instruction, operands);
        TRY(kernel_run(&(kernel_t){.context = context,
                                   .op = instruction->op,
                                   .operands = operands,
                                   .results = results,
                                   .programs = instruction->programs}));
        for (size_t i = 0; i < instruction->op->result_count; i++)
            frame->values[instruction->results[i]->index] = results[i];
        frame_release(frame, instruction->released_after);
    }
    take_operands(frame, self->instructions.items[self->instructions.count - 1], out_results);
    return NULL;
}

shoal_status_t eval_program_call(const eval_program_t *self, eval_context_t *context, blob_t **arguments,
                                 blob_t **out_results) {
    eval_frame_t frame = {self, NEW_ARRAY(blob_t *, self->slots.count + self->most_operands + self->most_results)};
    for (size_t i = 0; i < self->region->argument_count; i++)
        frame.values[i] = arguments[i];
    assert(self->captures.count == 0 || context->captured);
    VEC_EACH (capture, &self->captures)
        frame.values[(*capture)->index] = blob_retain(context->captured(context->user, (*capture)->value));
    eval_context_t inner = *context;
    inner.captured = frame_find;
    inner.user = &frame;
    shoal_status_t status = run_instructions(&frame, &inner, out_results);
    context->seed = inner.seed;
    for (size_t i = 0; i < self->slots.count; i++)
        blob_release(frame.values[i]);
    free(frame.values);
    return status;
}

/* Copies the results that point into the module. On failure, releases them all. */
static shoal_status_t detach(const eval_context_t *context, blob_t **results, size_t count) {
    shoal_status_t status = NULL;
    for (size_t i = 0; i < count && !status; i++) {
        blob_t *borrowed = results[i];
        if (!borrowed || borrowed->destroy != leave_to_module)
            continue;
        results[i] = NULL;
        status = blob_copy(context->pool, borrowed->data, borrowed->size, &results[i]);
        blob_release(borrowed);
    }
    for (size_t i = 0; i < count && status; i++) {
        blob_release(results[i]);
        results[i] = NULL;
    }
    return status;
}

shoal_status_t eval_program_run(const eval_program_t *self, eval_context_t *context, blob_t **arguments,
                                blob_t **out_results) {
    TRY(eval_program_call(self, context, arguments, out_results));
    return detach(context, out_results, self->region->last->operand_count);
}

shoal_status_t eval_region(eval_context_t *context, const ir_region_t *region, blob_t **arguments,
                           blob_t **out_results) {
    eval_program_t *program = eval_program_new(region);
    shoal_status_t status = eval_program_run(program, context, arguments, out_results);
    eval_program_destroy(&program);
    return status;
}

shoal_status_t eval_op(eval_context_t *context, const ir_op_t *op, blob_t *const *operands, blob_t **out_results) {
    blob_t **held = NEW_ARRAY(blob_t *, op->operand_count);
    eval_program_t **programs = NEW_ARRAY(eval_program_t *, op->region_count);
    bool is_control = op->kind == OP_WHILE || op->kind == OP_CASE || op->kind == OP_IF;
    for (size_t i = 0; i < op->operand_count; i++)
        held[i] = blob_retain(operands[i]);
    for (size_t i = 0; i < op->region_count && is_control; i++)
        programs[i] = eval_program_new(op->regions[i]);
    shoal_status_t status = kernel_run(
        &(kernel_t){.context = context, .op = op, .operands = held, .results = out_results, .programs = programs});
    if (!status)
        status = detach(context, out_results, op->result_count);
    for (size_t i = 0; i < op->region_count; i++)
        eval_program_destroy(&programs[i]);
    free(programs);
    free(held);
    return status;
}
