/* What a traced launch records of itself. */
#include "worker/execute/run.h"

void run_trace_instruction(const run_t *self, const fiber_t *fiber, const instruction_t *instruction,
                           uint64_t start_ns) {
    bool is_piece = instruction->kind == INSTRUCTION_PIECE, is_collective = instruction->kind == INSTRUCTION_COLLECTIVE;
    label_t line = ir_op_line(instruction->op), type = {{0}};
    msg_span_t span = {.kind = is_collective ? SPAN_COLLECTIVE : SPAN_TRANSFER,
                       .start_ns = start_ns,
                       .duration_ns = clock_now_ns() - start_ns,
                       .sequence = self->launch->id,
                       .step = self->launch->step + 1,
                       .position = fiber ? fiber->position + 1 : 0,
                       .source = line.text};
    if (is_piece) {
        span.kind = SPAN_PIECE;
        span.name = instruction->piece->device == self->program->device ? "piece" : "piece on the host";
    } else if (is_collective) {
        span.name = ir_op_short_name(instruction->spec->kind);
        span.bytes = shoal_shape_size(&instruction->spec->operand);
        type = shape_label(&instruction->spec->operand);
    } else {
        span.name = instruction->kind == INSTRUCTION_SEND        ? "send"
                    : instruction->kind == INSTRUCTION_RECEIVE   ? "receive"
                    : instruction->kind == INSTRUCTION_HOST_SEND ? "send to the host"
                                                                 : "receive from the host";
        span.bytes = ir_type_size(instruction->type);
        type = ir_type_label(instruction->type);
    }
    span.detail = type.text;
    trace_add(self->launch->trace, &span);
}

void run_trace_idle(run_t *self, bool is_idle) {
    bool has_more = false;
    VEC_EACH (fiber, &self->fibers)
        has_more |= fiber->instruction || self->unsent;
    if (is_idle && has_more && !self->idle_ns) {
        self->idle_ns = clock_now_ns();
    } else if (!is_idle && self->idle_ns) {
        TRACE_SPAN(self->launch->trace, SPAN_WAIT, "wait", self->idle_ns, clock_now_ns());
        self->idle_ns = 0;
    }
}
