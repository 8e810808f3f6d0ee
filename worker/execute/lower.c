/* From a scheduled function to instructions: slots, jumps for driven control flow, and the last use of every buffer.
 *
 * A fiber must be able to stop anywhere and go on later, so its program is flat, and its state is an instruction and
 * its slots. A loop with a collective inside becomes:
 *
 *            MOVE    operands -> the body's arguments
 *     again: the condition's instructions
 *            BRANCH  to body or to out
 *     body:  the body's instructions
 *            MOVE    its results -> the body's arguments
 *            BRANCH  to again
 *     out:   MOVE    the body's arguments -> results
 *
 * A backward pass over each region then marks the last use of each slot. That use takes the slot's reference, which is
 * what lets the device work in place. Only the region that owns a slot may take it, since an inner one may run again.
 */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/passes.h"
#include "worker/execute/piece.h"
#include "worker/execute/program.h"

/* Pairs of a collective_permute match in order, apart from every channel of send and recv. */
#define PERMUTE_CHANNEL INT64_MIN

typedef struct {
    const ir_region_t *owner; /* only its own instructions may take the slot's reference */
    bool is_used_later;
} slot_use_t;

/* A piece is compiled last, when it is known which of its inputs it may overwrite. */
typedef struct {
    piece_t *piece;
    ir_module_t *module;
    size_t instruction;
} uncompiled_t;

typedef struct {
    executor_program_t *program;
    routine_t *routine;
    schedule_t schedule;
    uint32_t *slot_after; /* by value id: 1 + its slot, or 0 */
    VEC(slot_use_t) slots;
    VEC(size_t) own_instructions; /* those of the regions being lowered, the innermost's last */
    VEC(uncompiled_t) uncompiled;
} lowering_t;

static bool is_token(const ir_value_t *value) {
    return value->type->kind == IR_TYPE_TOKEN;
}

static uint32_t slot_of(lowering_t *self, const ir_value_t *value) {
    if (!self->slot_after[value->id]) {
        VEC_PUSH(&self->slots, (slot_use_t){value->op ? value->op->parent : value->region, false});
        self->slot_after[value->id] = self->slots.count;
    }
    return self->slot_after[value->id] - 1;
}

/* Leaves out tokens. The instruction moves when the next is added. */
static instruction_t *emit(lowering_t *self, instruction_kind_t kind, const ir_op_t *op, ir_value_t *const *inputs,
                           size_t input_count, ir_value_t *const *outputs, size_t output_count) {
    arena_t *arena = &self->program->arena;
    instruction_t instruction = {.kind = kind,
                                 .op = op,
                                 .inputs = ARENA_ARRAY(arena, instruction_input_t, input_count),
                                 .outputs = ARENA_ARRAY(arena, uint32_t, MAX(input_count, output_count))};
    for (size_t i = 0; i < input_count; i++)
        if (!is_token(inputs[i]))
            instruction.inputs[instruction.input_count++].slot = slot_of(self, inputs[i]);
    for (size_t i = 0; i < output_count; i++)
        if (!is_token(outputs[i]))
            instruction.outputs[instruction.output_count++] = slot_of(self, outputs[i]);
    self->program->widest_instruction = MAX(self->program->widest_instruction, MAX(input_count, output_count));
    VEC_PUSH(&self->own_instructions, self->routine->instructions.count);
    VEC_PUSH(&self->routine->instructions, instruction);
    return &self->routine->instructions.items[self->routine->instructions.count - 1];
}

/* Returns its targets, to be filled in. */
static size_t *emit_branch(lowering_t *self, const ir_op_t *op, ir_value_t *selector, size_t target_count) {
    instruction_t *instruction = emit(self, INSTRUCTION_BRANCH, op, &selector, selector != NULL, NULL, 0);
    instruction->type = selector ? selector->type : NULL;
    instruction->target_count = target_count;
    return instruction->targets = ARENA_ARRAY(&self->program->arena, size_t, target_count);
}

static void lower_piece(lowering_t *self, schedule_task_list_t tasks) {
    executor_program_t *program = self->program;
    piece_source_t source = piece_extract(&self->schedule, tasks);
    if (source.outputs.count || (source.traits & IR_SIDE_EFFECT)) {
        piece_t *piece = ARENA_NEW(&program->arena, piece_t);
        piece->device = tasks.items[0].category == CATEGORY_HOST ? program->host : program->device;
        piece->is_shareable = !(source.traits & (IR_SIDE_EFFECT | IR_PER_DEVICE));
        if (piece->device != program->device)
            piece->shapes = ARENA_ARRAY(&program->arena, shoal_shape_t, source.outputs.count);
        for (size_t i = 0; piece->shapes && i < source.outputs.count; i++)
            piece->shapes[i] = ir_type_shape(source.outputs.items[i]->type);
        emit(self, INSTRUCTION_PIECE, tasks.items[0].op, source.inputs.items, source.inputs.count, source.outputs.items,
             source.outputs.count)
            ->piece = piece;
        VEC_PUSH(&self->uncompiled, (uncompiled_t){piece, source.module, self->routine->instructions.count - 1});
    } else {
        ir_module_destroy(&source.module);
    }
    VEC_FREE(&source.inputs);
    VEC_FREE(&source.outputs);
}

/* Takes the module. */
static shoal_status_t compile_piece(const lowering_t *self, const uncompiled_t *source) {
    const instruction_t *instruction = &self->routine->instructions.items[source->instruction];
    ir_function_t *function = ir_module_find(source->module, "main");
    const ir_attr_t *yes = ir_attr_bool(source->module, true);
    for (size_t i = 0; i < instruction->input_count; i++)
        if (instruction->inputs[i].is_last)
            ir_dict_set(source->module, &function->argument_attrs[i], DEVICE_LAST_USE_ATTR, yes);
    piece_t *piece = source->piece;
    TRY(piece->device->vtable->compile(piece->device, source->module, &piece->executable));
    VEC_PUSH(&self->program->pieces, piece);
    return NULL;
}

static shoal_status_t lower_collective(lowering_t *self, const ir_op_t *op) {
    const groups_t *groups;
    TRY(grid_groups(&self->program->grid, self->routine->module, op, &groups));
    for (size_t i = 0; i < op->result_count; i++) {
        collective_spec_t *spec = ARENA_NEW(&self->program->arena, collective_spec_t);
        TRY(collective_spec_init(spec, self->routine->module, op, i, groups));
        ir_value_t *inputs[] = {op->operands[i], op->operands[op->operand_count - 1]};
        instruction_t *instruction = emit(self, INSTRUCTION_COLLECTIVE, op, inputs,
                                          1 + (op->operand_count > op->result_count), &op->results[i], 1);
        instruction->type = op->results[i]->type;
        instruction->spec = spec;
        instruction->groups = groups;
        instruction->operand_index = i;
    }
    return NULL;
}

static void emit_transfers(lowering_t *self, instruction_kind_t kind, const ir_op_t *op, int64_t channel,
                           const pairs_t *pairs) {
    bool sends = kind == INSTRUCTION_SEND || kind == INSTRUCTION_HOST_SEND;
    ir_value_t *const *values = sends ? op->operands : op->results;
    for (size_t i = 0; i < (sends ? op->operand_count : op->result_count); i++) {
        if (is_token(values[i]))
            continue;
        instruction_t *instruction = emit(self, kind, op, &values[i], sends, &values[i], !sends);
        instruction->type = values[i]->type;
        instruction->channel = channel;
        instruction->pairs = pairs;
    }
}

static shoal_status_t lower_transfer(lowering_t *self, const ir_op_t *op) {
    bool permutes = op->kind == OP_COLLECTIVE_PERMUTE, sends = op->kind == OP_SEND || op->kind == OP_OUTFEED;
    int64_t channel = permutes                 ? PERMUTE_CHANNEL
                      : op->kind == OP_INFEED  ? EXECUTOR_INFEED_CHANNEL
                      : op->kind == OP_OUTFEED ? EXECUTOR_OUTFEED_CHANNEL
                                               : ir_channel(op);
    if (!permutes && !schedule_is_device_transfer(op)) {
        emit_transfers(self, sends ? INSTRUCTION_HOST_SEND : INSTRUCTION_HOST_RECEIVE, op, channel, NULL);
        return NULL;
    }
    const pairs_t *pairs;
    TRY(grid_pairs(&self->program->grid, self->routine->module, op, &pairs));
    if (permutes || sends)
        emit_transfers(self, INSTRUCTION_SEND, op, channel, pairs);
    if (!sends)
        emit_transfers(self, INSTRUCTION_RECEIVE, op, channel, pairs);
    return NULL;
}

static shoal_status_t lower_tasks(lowering_t *self, const ir_region_t *region);

/* Marks the last uses among the region's own instructions, which begin at own_instructions[first]. */
static void close_region(lowering_t *self, const ir_region_t *region, size_t first) {
    while (self->own_instructions.count > first) {
        instruction_t *instruction =
            &self->routine->instructions.items[self->own_instructions.items[--self->own_instructions.count]];
        for (size_t i = instruction->input_count; i-- > 0;) {
            slot_use_t *slot = &self->slots.items[instruction->inputs[i].slot];
            instruction->inputs[i].is_last = slot->owner == region && !slot->is_used_later;
            slot->is_used_later |= slot->owner == region;
        }
        if (instruction->kind != INSTRUCTION_RELEASE)
            continue;
        size_t kept = 0;
        for (size_t i = 0; i < instruction->input_count; i++)
            if (instruction->inputs[i].is_last)
                instruction->inputs[kept++] = instruction->inputs[i];
        instruction->input_count = kept;
    }
}

/* A region whose results go to `destinations`, followed by a jump, whose target is returned. */
static shoal_status_t lower_arm(lowering_t *self, const ir_region_t *region, ir_value_t *const *destinations,
                                size_t **out_jump) {
    size_t first = self->own_instructions.count, count = region->last->operand_count;
    TRY(lower_tasks(self, region));
    emit(self, INSTRUCTION_MOVE, region->owner, region->last->operands, count, destinations, count);
    *out_jump = emit_branch(self, region->owner, NULL, 1);
    close_region(self, region, first);
    return NULL;
}

/* The loop's values live in the slots of the body's arguments, which the condition borrows. */
static shoal_status_t lower_while(lowering_t *self, const ir_op_t *op) {
    const ir_region_t *condition = op->regions[0], *body = op->regions[1];
    size_t count = op->operand_count, *again;
    for (size_t i = 0; i < count; i++)
        self->slot_after[condition->arguments[i]->id] = slot_of(self, body->arguments[i]) + 1;
    emit(self, INSTRUCTION_MOVE, op, op->operands, count, body->arguments, count);
    size_t start = self->routine->instructions.count, first = self->own_instructions.count;
    TRY(lower_tasks(self, condition));
    size_t *targets = emit_branch(self, op, condition->last->operands[0], 2);
    close_region(self, condition, first);
    targets[0] = self->routine->instructions.count;
    if (ir_dict_int(op->attrs, IR_STEP_MARKER_ATTR, 0))
        emit(self, INSTRUCTION_MARK, op, NULL, 0, NULL, 0);
    TRY(lower_arm(self, body, body->arguments, &again));
    *again = start;
    targets[1] = self->routine->instructions.count;
    instruction_t *leave = emit(self, INSTRUCTION_MOVE, op, body->arguments, count, op->results, count);
    for (size_t i = 0; i < leave->input_count; i++)
        leave->inputs[i].is_last = true;
    self->own_instructions.count--;
    return NULL;
}

static shoal_status_t lower_branches(lowering_t *self, const ir_op_t *op) {
    size_t *targets = emit_branch(self, op, op->operands[0], op->region_count);
    size_t **exits = ARENA_ARRAY(&self->schedule.arena, size_t *, op->region_count);
    for (size_t r = 0; r < op->region_count; r++) {
        targets[r] = self->routine->instructions.count;
        TRY(lower_arm(self, op->regions[r], op->results, &exits[r]));
    }
    for (size_t r = 0; r < op->region_count; r++)
        *exits[r] = self->routine->instructions.count;
    return NULL;
}

/* What the regions use from outside lives until the op is over. */
static shoal_status_t lower_control_flow(lowering_t *self, const schedule_task_t *task) {
    const ir_op_t *op = task->op;
    TRY(op->kind == OP_WHILE ? lower_while(self, op) : lower_branches(self, op));
    value_list_t held = {0};
    for (size_t i = op->operand_count; i < task->use_count; i++) {
        ir_value_t *source = schedule_source(task->uses[i]);
        if (source)
            VEC_PUSH(&held, source);
    }
    for (size_t i = 0; i < op->result_count; i++)
        VEC_PUSH(&held, op->results[i]);
    emit(self, INSTRUCTION_RELEASE, op, held.items, held.count, NULL, 0);
    VEC_FREE(&held);
    return NULL;
}

static shoal_status_t lower_driven(lowering_t *self, const schedule_task_t *task) {
    const ir_op_t *op = task->op;
    if (op->kind == OP_WHILE || op->kind == OP_IF || op->kind == OP_CASE)
        return lower_control_flow(self, task);
    self->program->communicates |= (ir_op_traits(op->kind) & IR_COLLECTIVE) || schedule_is_device_transfer(op);
    bool has_groups = (ir_op_traits(op->kind) & IR_COLLECTIVE) && op->kind != OP_COLLECTIVE_PERMUTE;
    return has_groups ? lower_collective(self, op) : lower_transfer(self, op);
}

/* All but the region's return. */
static shoal_status_t lower_tasks(lowering_t *self, const ir_region_t *region) {
    emit(self, INSTRUCTION_RELEASE, region->last, region->arguments, region->argument_count, NULL, 0);
    schedule_task_list_t tasks = schedule_region(&self->schedule, region);
    for (schedule_task_t *task = tasks.items, *end; task->category != CATEGORY_RETURN; task = end) {
        end = task + 1;
        while (task->category != CATEGORY_DRIVEN && end->category == task->category && end->level == task->level)
            end++;
        if (task->category == CATEGORY_DRIVEN)
            TRY(lower_driven(self, task));
        else
            lower_piece(self, (schedule_task_list_t){task, end - task});
    }
    return NULL;
}

static void link_collectives(routine_t *routine) {
    size_t *made_as = NEW_ARRAY(size_t, routine->slot_count + 1);
    VEC_EACH (piece, &routine->instructions) {
        if (piece->kind != INSTRUCTION_PIECE)
            continue;
        for (size_t i = 0; i < piece->output_count; i++)
            made_as[piece->outputs[i]] = i + 1;
        for (instruction_t *instruction = piece + 1; instruction->kind == INSTRUCTION_COLLECTIVE; instruction++) {
            instruction->made_as = made_as[instruction->inputs[0].slot];
            for (size_t i = 0; i < instruction->input_count; i++)
                made_as[instruction->inputs[i].slot] = 0;
        }
        for (size_t i = 0; i < piece->output_count; i++)
            made_as[piece->outputs[i]] = 0;
    }
    free(made_as);
}

static shoal_status_t lower_function(lowering_t *self, const ir_region_t *body) {
    self->slot_after = ARENA_ARRAY(&self->schedule.arena, uint32_t, self->routine->module->value_count);
    for (size_t i = 0; i < body->argument_count; i++)
        slot_of(self, body->arguments[i]);
    if (ir_dict_int(self->routine->function->attrs, IR_STEP_MARKER_ATTR, 0))
        emit(self, INSTRUCTION_MARK, NULL, NULL, 0, NULL, 0);
    TRY(lower_tasks(self, body));
    const ir_op_t *last = body->last;
    instruction_t *instruction = emit(self, INSTRUCTION_RETURN, last, last->operands, last->operand_count, NULL, 0);
    for (size_t i = 0, count = 0; i < last->operand_count; i++)
        if (!is_token(last->operands[i]))
            instruction->outputs[count++] = i;
    close_region(self, body, 0);
    self->routine->slot_count = self->slots.count;
    link_collectives(self->routine);
    return NULL;
}

shoal_status_t program_lower(executor_program_t *self, program_entry_t entry, const bool *is_replicated,
                             bool is_only_function, routine_t *routine) {
    *routine = (routine_t){entry.module, entry.function, .argument_count = entry.function->body->argument_count};
    lowering_t lowering = {
        self, routine, .schedule = {.module = entry.module, .grid = &self->grid, .overlaps = self->device->overlaps}};
    program_fit(self->device, entry);
    shoal_status_t status =
        schedule_prepare(&lowering.schedule, entry.function, is_replicated, is_only_function, routine->uses_ids);
    program_fit(self->device, entry); /* for the ops that preparing has added */
    if (!status)
        status = lower_function(&lowering, entry.function->body);
    VEC_EACH (source, &lowering.uncompiled) {
        if (status)
            ir_module_destroy(&source->module);
        else
            status = compile_piece(&lowering, source);
    }
    VEC_FREE(&lowering.uncompiled);
    schedule_free(&lowering.schedule);
    VEC_FREE(&lowering.slots);
    VEC_FREE(&lowering.own_instructions);
    return status;
}
