#include "worker/device/cpu/kernels/control.h"

typedef struct {
    cpu_thunk_t thunk;
    cpu_callee_t *callees;
    size_t callee_count;
    blob_t **arguments;
} control_thunk_t;

typedef struct {
    cpu_thunk_t thunk;
    const ir_op_t *op;
    ir_value_t **captured;
} fallback_thunk_t;

static void release_blobs(blob_t **blobs, size_t start, size_t end) {
    for (size_t i = start; i < end; i++)
        blob_release(blobs[i]);
}

/* The callee's own arguments are in place; this adds those that it captures. */
static blob_t **add_captured(const control_thunk_t *self, cpu_callee_t callee) {
    blob_t **out = self->arguments + callee.program->parameters.count - callee.captured_count;
    for (size_t i = 0; i < callee.captured_count; i++)
        out[i] = blob_retain(self->thunk.input_blobs[callee.first_captured + i]);
    return self->arguments;
}

static shoal_status_t test_condition(const control_thunk_t *self, cpu_frame_t *frame, char *arena, bool *out_holds) {
    const cpu_program_t *condition = self->callees[0].program;
    for (size_t i = 0; i < self->thunk.output_count; i++)
        self->arguments[i] = condition->parameters.items[i]->is_live ? blob_retain(self->thunk.input_blobs[i]) : NULL;
    blob_t *result;
    TRY(cpu_program_run(condition, frame, arena, add_captured(self, self->callees[0]), &result));
    *out_holds = *(const uint8_t *)result->data;
    blob_release(result);
    return NULL;
}

/* The body gets the only references to the carried values, so it can update them in place. */
static shoal_status_t run_while(const cpu_thunk_t *thunk, cpu_frame_t *frame, char *scratch) {
    const control_thunk_t *self = (const control_thunk_t *)thunk;
    size_t carried_bytes = thunk->output_count * sizeof(blob_t *);
    shoal_status_t status = NULL;
    for (bool holds = false; !status && !(status = test_condition(self, frame, scratch, &holds)) && holds;) {
        memcpy(self->arguments, thunk->input_blobs, carried_bytes);
        memset(thunk->input_blobs, 0, carried_bytes);
        status = cpu_program_run(self->callees[1].program, frame, scratch, add_captured(self, self->callees[1]),
                                 thunk->input_blobs);
    }
    memcpy(thunk->output_blobs, thunk->input_blobs, carried_bytes);
    release_blobs(thunk->input_blobs, status ? 0 : thunk->output_count, thunk->inputs.count);
    return status;
}

static shoal_status_t run_branch(const cpu_thunk_t *thunk, cpu_frame_t *frame, char *scratch) {
    const control_thunk_t *self = (const control_thunk_t *)thunk;
    const void *choice = thunk->input_blobs[0]->data;
    size_t index = thunk->inputs.items[0]->dtype == SHOAL_BOOL ? !*(const uint8_t *)choice : *(const uint32_t *)choice;
    cpu_callee_t branch = self->callees[MIN(index, self->callee_count - 1)];
    blob_t **arguments = add_captured(self, branch);
    release_blobs(thunk->input_blobs, 0, thunk->inputs.count);
    return cpu_program_run(branch.program, frame, scratch, arguments, thunk->output_blobs);
}

static cpu_thunk_t *control_thunk(cpu_graph_t *graph, cpu_thunk_t thunk, const cpu_callee_t *callees, size_t count) {
    size_t most_arguments = 0;
    for (size_t i = 0; i < count; i++) {
        thunk.scratch_bytes = MAX(thunk.scratch_bytes, callees[i].program->arena_bytes);
        most_arguments = MAX(most_arguments, callees[i].program->parameters.count);
    }
    control_thunk_t *self = ARENA_NEW(graph->arena, control_thunk_t);
    *self = (control_thunk_t){thunk, arena_copy(graph->arena, callees, count * sizeof *callees), count,
                              ARENA_ARRAY(graph->arena, blob_t *, most_arguments)};
    return &self->thunk;
}

cpu_thunk_t *cpu_while_thunk(cpu_graph_t *graph, cpu_callee_t condition, cpu_callee_t body) {
    return control_thunk(graph, (cpu_thunk_t){.name = "while", .run = run_while}, (cpu_callee_t[]){condition, body}, 2);
}

cpu_thunk_t *cpu_branch_thunk(cpu_graph_t *graph, const cpu_callee_t *branches, size_t count) {
    return control_thunk(graph, (cpu_thunk_t){.name = "branch", .run = run_branch}, branches, count);
}

static blob_t *find_captured(void *user, const ir_value_t *value) {
    const fallback_thunk_t *self = user;
    size_t index = 0;
    while (self->captured[index] != value)
        index++;
    return self->thunk.input_blobs[self->op->operand_count + index];
}

static shoal_status_t run_fallback(const cpu_thunk_t *thunk, cpu_frame_t *frame, char *scratch) {
    (void)scratch;
    const fallback_thunk_t *self = (const fallback_thunk_t *)thunk;
    frame->eval.captured = find_captured;
    frame->eval.user = (void *)self;
    cpu_float_mode_restore(frame->float_mode);
    shoal_status_t status = eval_op(&frame->eval, self->op, thunk->input_blobs, thunk->output_blobs);
    cpu_float_mode_flush();
    release_blobs(thunk->input_blobs, 0, thunk->inputs.count);
    return status;
}

cpu_thunk_t *cpu_fallback_thunk(cpu_graph_t *graph, const ir_op_t *op, ir_value_t *const *captured,
                                size_t captured_count) {
    fallback_thunk_t *self = ARENA_NEW(graph->arena, fallback_thunk_t);
    *self = (fallback_thunk_t){{.name = ir_op_name(op->kind), .run = run_fallback},
                               op,
                               arena_copy(graph->arena, captured, captured_count * sizeof *captured)};
    return &self->thunk;
}
