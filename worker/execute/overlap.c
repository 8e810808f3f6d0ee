/* Collectives that run during a piece, on a device that can pause between its kernels.
 *
 * A piece starts before its inputs have arrived, and a collective starts once its operand is made. The piece itself is
 * the same as without this, so fusion is not broken and no bit depends on the timing. */
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "worker/execute/run.h"

#define EARLY_FROM_BYTES (32 * KIB) /* smaller operands wait for the piece's end, and leave in one batch */
#define NUDGE_EVERY_NS (100 * 1000ULL)

static bool can_overlap(const run_t *self, const step_t *step) {
    return step->kind == STEP_PIECE && self->program->communicates && step->piece->device->overlaps &&
           step->piece->device == self->program->device;
}

bool run_may_start_without_inputs(const run_t *self, const step_t *step) {
    /* With more strands, what one waits for may need another's work first. */
    return self->strands.count == 1 && can_overlap(self, step);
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
        TRY(run_blame_waiter(run, communicator_nudge(run->launch->communicator, &moved)));
        TRY(moved ? poll(run, &finished) : NULL);
    }
    return NULL;
}

static shoal_status_t between(void *context) {
    run_overlap_t *self = context;
    uint64_t now_ns = run_uses_communicator(self->run) ? clock_now_ns() : 0;
    return now_ns < self->nudged_ns + NUDGE_EVERY_NS ? NULL : resume(self, now_ns, nudge(self->run));
}

static shoal_status_t wait_for(run_t *run, const strand_t *strand, uint32_t slot) {
    for (size_t finished = 0; strand->is_awaited[slot];) {
        TRY(poll(run, &finished));
        if (!strand->is_awaited[slot])
            break;
        RUN_TRACE(run, idle, true);
        TRY(run_uses_communicator(run) ? run_blame_waiter(run, communicator_progress(run->launch->communicator, true))
                                       : run_report_deadlock(run));
    }
    return NULL;
}

static shoal_status_t await_argument(void *context, size_t index, blob_t **out_argument) {
    run_overlap_t *self = context;
    step_input_t input = self->strand->step->inputs[index];
    uint64_t start_ns = clock_now_ns();
    shoal_status_t status = wait_for(self->run, self->strand, input.slot);
    RUN_TRACE(self->run, idle, false); /* after a failure too, since the wait lies within the piece */
    TRY(resume(self, start_ns, status));
    *out_argument = run_take(self->strand, input);
    return NULL;
}

static shoal_status_t take_result(void *context, size_t index, blob_t *result) {
    run_overlap_t *self = context;
    strand_t *strand = self->strand;
    run_early_t *early = &self->run->early[index];
    uint64_t start_ns = clock_now_ns();
    run_store(strand, strand->step->outputs[index], result);
    early->is_taken = strand->has_started[early->step->outputs[0]] = true;
    shoal_status_t status = run_start_collective(self->run, strand, early->step, early->occurrence);
    status = run_blame(self->run, strand, early->step->op, status);
    return resume(self, start_ns, status ? status : nudge(self->run));
}

/* The collectives that follow a piece keep the numbers of their order in the plan, whatever order they start in. */
static void find_early(run_t *self, const strand_t *strand) {
    const step_t *piece = strand->step, *end = piece + 1;
    for (; end->kind == STEP_COLLECTIVE; end++) {
        uint64_t occurrence = run_count_collective(self, strand, end, 1);
        if (!end->made_as || end->input_count > 1 || shoal_shape_size(&end->spec->operand) < EARLY_FROM_BYTES ||
            strand->is_awaited[end->outputs[0]])
            continue;
        self->early[end->made_as - 1] = (run_early_t){end, occurrence, false};
        self->is_early[end->made_as - 1] = true;
    }
    while (--end > piece)
        run_count_collective(self, strand, end, -1);
}

const device_overlap_t *run_begin_overlap(run_t *self, strand_t *strand, run_overlap_t *out_overlap) {
    const step_t *step = strand->step;
    memset(self->early, 0, step->output_count * sizeof *self->early);
    memset(self->is_early, 0, step->output_count * sizeof *self->is_early);
    *out_overlap =
        (run_overlap_t){{self->is_early, await_argument, take_result, between, out_overlap}, self, .strand = strand};
    if (!can_overlap(self, step))
        return NULL;
    if (!strand->sharer)
        find_early(self, strand);
    return &out_overlap->calls;
}
