/* Collectives that run during a piece, on a device that can pause between its kernels.
 *
 * A piece starts before its inputs have arrived, and a collective starts once its operand is made. The piece itself is
 * the same as without this, so fusion is not broken and no bit depends on the timing. */
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "worker/execute/run.h"

#define EARLY_FROM_BYTES (32 * KIB) /* smaller operands wait for the piece's end, and leave in one batch */
#define NUDGE_EVERY_NS (100 * 1000ULL)

static bool can_overlap(const run_t *self, const instruction_t *instruction) {
    return instruction->kind == INSTRUCTION_PIECE && self->program->communicates &&
           instruction->piece->device->overlaps && instruction->piece->device == self->program->device;
}

bool run_may_start_without_inputs(const run_t *self, const instruction_t *instruction) {
    /* With more fibers, what one waits for may need another's work first. */
    return self->fibers.count == 1 && can_overlap(self, instruction);
}

/* The device is told only to stop: the failure has its own place and op already. */
static shoal_status_t resume(run_overlap_t *self, uint64_t start_ns, shoal_status_t status) {
    self->nudged_ns = clock_now_ns();
    self->paused_ns += self->nudged_ns - start_ns;
    if (!status)
        return NULL;
    self->run->deferred = status;
    return status_errorf(SHOAL_ABORTED, "a collective failed");
}

static shoal_status_t poll(run_t *run, size_t *finished) {
    TRY(run_poll_collectives(run, finished));
    return run_poll_transfers(run, finished);
}

static shoal_status_t nudge(run_t *run) {
    size_t finished = 0;
    TRY(poll(run, &finished));
    for (bool moved = true; moved && run_uses_communicator(run);) {
        TRY(run_locate_error_at_waiter(run, communicator_nudge(run->launch->communicator, &moved)));
        TRY(moved ? poll(run, &finished) : NULL);
    }
    return NULL;
}

static shoal_status_t between(void *context) {
    run_overlap_t *self = context;
    uint64_t now_ns = run_uses_communicator(self->run) ? clock_now_ns() : 0;
    return now_ns < self->nudged_ns + NUDGE_EVERY_NS ? NULL : resume(self, now_ns, nudge(self->run));
}

static shoal_status_t wait_for(run_t *run, const fiber_t *fiber, uint32_t slot) {
    for (size_t finished = 0; fiber->is_awaited[slot];) {
        TRY(poll(run, &finished));
        if (!fiber->is_awaited[slot])
            break;
        RUN_TRACE(run, idle, true);
        TRY(run_uses_communicator(run)
                ? run_locate_error_at_waiter(run, communicator_progress(run->launch->communicator, true))
                : run_report_deadlock(run));
    }
    return NULL;
}

static shoal_status_t await_argument(void *context, size_t index, blob_t **out_argument) {
    run_overlap_t *self = context;
    instruction_input_t input = self->fiber->instruction->inputs[index];
    uint64_t start_ns = clock_now_ns();
    shoal_status_t status = wait_for(self->run, self->fiber, input.slot);
    RUN_TRACE(self->run, idle, false); /* after a failure too, since the wait lies within the piece */
    TRY(resume(self, start_ns, status));
    *out_argument = run_take(self->fiber, input);
    return NULL;
}

static shoal_status_t take_result(void *context, size_t index, blob_t *result) {
    run_overlap_t *self = context;
    fiber_t *fiber = self->fiber;
    run_early_t *early = &self->run->early[index];
    uint64_t start_ns = clock_now_ns();
    run_store(fiber, fiber->instruction->outputs[index], result);
    early->is_taken = fiber->has_started[early->instruction->outputs[0]] = true;
    shoal_status_t status = run_start_collective(self->run, fiber, early->instruction, early->occurrence);
    status = run_locate_error(self->run, fiber, early->instruction->op, status);
    return resume(self, start_ns, status ? status : nudge(self->run));
}

/* The collectives that follow a piece keep the numbers of their order in the plan, whatever order they start in. */
static void find_early(run_t *self, const fiber_t *fiber) {
    const instruction_t *piece = fiber->instruction, *end = piece + 1;
    for (; end->kind == INSTRUCTION_COLLECTIVE; end++) {
        uint64_t occurrence = run_count_collective(self, fiber, end, 1);
        if (!end->made_as || end->input_count > 1 || shoal_shape_size(&end->spec->operand) < EARLY_FROM_BYTES ||
            fiber->is_awaited[end->outputs[0]])
            continue;
        self->early[end->made_as - 1] = (run_early_t){end, occurrence, false};
        self->is_early[end->made_as - 1] = true;
    }
    while (--end > piece)
        run_count_collective(self, fiber, end, -1);
}

const device_overlap_t *run_begin_overlap(run_t *self, fiber_t *fiber, run_overlap_t *out_overlap) {
    const instruction_t *instruction = fiber->instruction;
    memset(self->early, 0, instruction->output_count * sizeof *self->early);
    memset(self->is_early, 0, instruction->output_count * sizeof *self->is_early);
    *out_overlap =
        (run_overlap_t){{self->is_early, await_argument, take_result, between, out_overlap}, self, .fiber = fiber};
    if (!can_overlap(self, instruction))
        return NULL;
    if (!fiber->sharer)
        find_early(self, fiber);
    return &out_overlap->calls;
}
