/* Runs a fused loop. */
#include "common/stablehlo/interpreter/sum.h"
#include "worker/device/cpu/jit/jit.h"
#include "worker/device/cpu/kernels/copy.h"
#include "worker/device/cpu/kernels/fold.h"
#include "worker/device/cpu/kernels/loop.h"
#include "worker/device/cpu/lower/view.h"

typedef struct {
    const cpu_loop_t *loop;
    const cpu_frame_t *frame;
    char *sums;
} loop_run_t;

typedef struct {
    int64_t start, count;
} element_span_t;

typedef struct {
    const loop_run_t *run;
    const cpu_isa_t *isa;
    int64_t index;
    char *scratch, **values;
    const char *code;
} loop_task_t;

/* Lanes past the end are computed too, and some vector functions choose their method by all the lanes. */
static void clear_padding(char *values, int64_t count, int size) {
    if (count % CPU_BLOCK)
        memset(values + count * size, 0, (CPU_BLOCK - count % CPU_BLOCK) * size);
}

/* Where the span is, if it is contiguous in memory. */
static char *find_in_memory(cpu_view_t view, element_span_t span) {
    if (span.count % CPU_BLOCK || view.axes[view.rank - 1].stride != 1)
        return NULL;
    int64_t offset = 0;
    for (int axis = view.rank - 1; axis > 0; span.start /= view.axes[axis--].size) {
        int64_t index = span.start % view.axes[axis].size;
        if (axis == view.rank - 1 && index + span.count > view.axes[axis].size)
            return NULL;
        offset += index * view.axes[axis].stride;
    }
    return cpu_view_data(view) + (offset + span.start * view.axes[0].stride) * (int64_t)view.node->element_size;
}

static char *load(const loop_task_t *task, const cpu_instruction_t *at, element_span_t span, char *slot) {
    char *found = find_in_memory(at->view, span);
    if (found)
        return found;
    int64_t done = at->steady_period > 1 ? MIN(at->steady_period, span.count) : span.count;
    cpu_copy_range(task->isa, slot, at->view, span.start, done);
    for (; done < span.count; done *= 2)
        memcpy(slot + done * at->element_size, slot, MIN(done, span.count - done) * at->element_size);
    clear_padding(slot, span.count, at->element_size);
    return slot;
}

static void count_up(char *out, element_span_t span, int size) {
    for (int64_t at = 0; at < span.count; at += CPU_BLOCK) {
        for (uint32_t i = 0; size == 4 && i < CPU_BLOCK; i++)
            ((uint32_t *)out + at)[i] = (uint32_t)(span.start + at) + i;
        for (int64_t i = 0; size == 8 && i < CPU_BLOCK; i++)
            ((int64_t *)out + at)[i] = span.start + at + i;
    }
}

/* The first task sums into the output. So do the others if the fold has an outer index, since they share none. */
static char *task_sums(const loop_task_t *task, const cpu_instruction_t *at) {
    if (task->index == 0 || at->node->count > at->node->inner)
        return at->node->data;
    return task->run->sums + at->sums_offset + (task->index - 1) * cpu_node_bytes(at->node);
}

static void clear_sums(const loop_task_t *task, const cpu_instruction_t *at, element_span_t span) {
    const cpu_node_t *fold = at->node;
    uint64_t identity = cpu_fold_identity(fold->fn, fold->lane);
    span = fold->count > fold->inner ? (element_span_t){span.start / fold->folded, span.count / fold->folded}
                                     : (element_span_t){0, fold->count};
    cpu_copy_spread(task->isa, at->element_size, task_sums(task, at) + span.start * at->element_size,
                    (const char *)&identity, 1, span.count);
}

/* After the elements of `added`, which are all of one outer index, have gone into its sums. */
static void carry_sums(const loop_task_t *task, const cpu_instruction_t *at, element_span_t added) {
    const cpu_node_t *fold = at->node;
    int64_t period = fold->folded * fold->inner, outer = added.start / period, task_size = task->run->loop->task_size;
    int64_t first = MAX(outer * period, task->index * task_size), done = added.start + added.count;
    char *totals = task->scratch + at->slot, *sums = task_sums(task, at) + outer * fold->inner * at->element_size;
    if (added.start == first)
        sum_clear(fold->dtype, totals, fold->inner);
    if (done == MIN((outer + 1) * period, (task->index + 1) * task_size))
        sum_finish(fold->dtype, totals, sums, fold->inner);
    else if ((done - first) % at->carry_period < added.count)
        sum_carry(fold->dtype, totals, sums, fold->inner);
}

static void accumulate(const loop_task_t *task, const cpu_instruction_t *at, const char *in, element_span_t span) {
    const cpu_node_t *fold = at->node;
    cpu_fold_fn *fold_columns = task->isa->fold_columns[fold->fn][fold->lane];
    int64_t inner = fold->inner, period = fold->folded * inner;
    while (span.count > 0) {
        int64_t column = span.start % inner, taken = MIN(span.count, period - span.start % period);
        char *sums = task_sums(task, at) + (span.start / period * inner + column) * at->element_size;
        if (inner == 1) {
            uint64_t sum;
            cpu_fold_rows(task->isa, fold->fn, fold->lane, (char *)&sum, in, 1, taken);
            fold_columns(sums, &sum, 1, 1);
        } else if (column || taken < inner) {
            taken = MIN(taken, inner - column);
            fold_columns(sums, in, 1, taken);
        } else {
            taken -= taken % inner;
            cpu_fold_columns(task->isa, fold->fn, fold->lane, sums, in, taken / inner, inner);
        }
        if (at->carry_period)
            carry_sums(task, at, (element_span_t){span.start, taken});
        in += taken * at->element_size;
        span = (element_span_t){span.start + taken, span.count - taken};
    }
}

/* Returns where the value is. */
static inline char *execute(const loop_task_t *task, const cpu_instruction_t *at, element_span_t span) {
    char *out = task->scratch + at->slot, **values = task->values;
    int64_t width = task->run->loop->width;
    bool is_partial = task->run->loop->instructions[at->inputs[0]].is_partial_fold;
    switch (at->action) {
    case DO_LOAD: return load(task, at, span, out);
    case DO_IOTA: count_up(out, span, at->element_size); break;
    case DO_MAP:
        if (at->node && span.count % CPU_BLOCK == 0)
            out = at->node->data + span.start * at->element_size;
        at->map(out, values[at->inputs[0]], values[at->inputs[1]], values[at->inputs[2]],
                (size_t)(span.count + CPU_BLOCK - 1) / CPU_BLOCK, at->uniform_inputs);
        break;
    case DO_JIT:
        if (at->node && span.count % CPU_BLOCK == 0)
            out = at->node->data + span.start * at->element_size;
        if (at->ends_run) {
            values[at - task->run->loop->instructions] = out;
            ((cpu_jit_fn *)(task->code + at->code_offset))(values, cpu_round_up(span.count, CPU_BLOCK),
                                                           cpu_jit_constants());
        }
        break;
    case DO_SPREAD:
        cpu_copy_spread(task->isa, at->element_size, out, values[at->inputs[0]], span.count / width, width);
        clear_padding(out, span.count, at->element_size);
        break;
    case DO_FOLD_ROWS:
        width = is_partial ? cpu_divide_up(width, task->run->loop->chunk) * task->isa->vector_floats : width;
        cpu_fold_rows(task->isa, at->fn, at->lane, out, values[at->inputs[0]], span.count, width);
        clear_padding(out, span.count, at->element_size);
        break;
    case DO_ACCUMULATE: accumulate(task, at, values[at->inputs[0]], span); break;
    case DO_STORE:
        out = at->node->data + span.start * at->element_size;
        if (out != values[at->inputs[0]])
            memcpy(out, values[at->inputs[0]], span.count * at->element_size);
        break;
    }
    return out;
}

static void run_task(const void *context, int64_t index, int thread) {
    const loop_run_t *run = context;
    const cpu_loop_t *loop = run->loop;
    char *scratch = cpu_frame_scratch(run->frame, thread);
    const cpu_unit_t *unit = run->frame->unit;
    loop_task_t task = {run,     unit->isa,        index,
                        scratch, (char **)scratch, unit->mapped_code ? unit->mapped_code->data : NULL};
    int64_t start = index * loop->task_size, end = MIN(start + loop->task_size, loop->count);
    for (int i = 0; i < loop->instruction_count; i++) {
        const cpu_instruction_t *at = &loop->instructions[i];
        if (at->is_invariant)
            task.values[i] = execute(&task, at, (element_span_t){0, at->is_uniform ? CPU_BLOCK : loop->tile_size});
        else if (at->action == DO_ACCUMULATE)
            clear_sums(&task, at, (element_span_t){start, end - start});
    }
    for (int64_t first = start, count; start < end && !cpu_frame_is_cancelled(run->frame); start += count) {
        int64_t in_stretch = start % loop->stretch;
        count = MIN(MIN(loop->tile_size, end - start), loop->stretch - in_stretch);
        element_span_t spans[2] = {{start, count}, {start / loop->width, count / loop->width}};
        for (int i = 0; i < loop->instruction_count; i++) {
            const cpu_instruction_t *at = &loop->instructions[i];
            bool is_at_hand = at->is_invariant || (at->steady_period && start != first && in_stretch);
            if (!is_at_hand && !at->stays_in_register)
                task.values[i] = execute(&task, at, spans[at->per_row]);
        }
    }
}

shoal_status_t cpu_loop_run(const cpu_thunk_t *thunk, cpu_frame_t *frame, char *scratch) {
    const cpu_loop_t *loop = (const cpu_loop_t *)thunk;
    int64_t task_count = cpu_divide_up(loop->count, loop->task_size);
    cpu_threads_run(frame->unit->threads, task_count, run_task, &(loop_run_t){loop, frame, scratch});
    for (int i = 0; i < loop->instruction_count && thunk->scratch_bytes; i++) {
        const cpu_instruction_t *at = &loop->instructions[i];
        if (at->action == DO_ACCUMULATE && at->node->count == at->node->inner)
            cpu_fold_columns_in_place(frame->unit->isa, at->fn, at->lane, at->node->data, scratch + at->sums_offset,
                                      task_count - 1, at->node->count);
    }
    return NULL;
}
