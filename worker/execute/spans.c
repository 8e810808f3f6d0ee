/* What a traced launch records of itself. */
#include "worker/execute/run.h"

void run_trace_step(const run_t *self, const strand_t *strand, const step_t *step, uint64_t start_ns) {
    bool is_piece = step->kind == STEP_PIECE, is_collective = step->kind == STEP_COLLECTIVE;
    label_t line = ir_op_line(step->op), type = {{0}};
    msg_span_t span = {.kind = is_collective ? SPAN_COLLECTIVE : SPAN_TRANSFER,
                       .start_ns = start_ns,
                       .duration_ns = clock_now_ns() - start_ns,
                       .sequence = self->launch->id,
                       .step = self->launch->step + 1,
                       .position = strand ? strand->position + 1 : 0,
                       .source = line.text};
    if (is_piece) {
        span.kind = SPAN_PIECE;
        span.name = step->piece->device == self->program->device ? "piece" : "piece on the host";
    } else if (is_collective) {
        span.name = ir_op_short_name(step->spec->kind);
        span.bytes = shoal_shape_size(&step->spec->operand);
        type = shape_label(&step->spec->operand);
    } else {
        span.name = step->kind == STEP_SEND        ? "send"
                    : step->kind == STEP_RECEIVE   ? "receive"
                    : step->kind == STEP_HOST_SEND ? "send to the host"
                                                   : "receive from the host";
        span.bytes = ir_type_size(step->type);
        type = ir_type_label(step->type);
    }
    span.detail = type.text;
    trace_add(self->launch->trace, &span);
}

void run_trace_idle(run_t *self, bool is_idle) {
    bool has_more = false;
    VEC_EACH (strand, &self->strands)
        has_more |= strand->step || self->unsent;
    if (is_idle && has_more && !self->idle_ns) {
        self->idle_ns = clock_now_ns();
    } else if (!is_idle && self->idle_ns) {
        TRACE_SPAN(self->launch->trace, SPAN_WAIT, "wait", self->idle_ns, clock_now_ns());
        self->idle_ns = 0;
    }
}
