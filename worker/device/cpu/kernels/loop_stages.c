/* Reorders a loop's instructions so that the maps which have machine code stand together, and cuts them into runs. */
#include "worker/device/cpu/jit/jit.h"
#include "worker/device/cpu/lower/view.h"

#define FETCH_FROM 65536 /* elements; a smaller array is likely in the cache */
#define NEAR_FETCH 384   /* elements */

/* Stages repeat in this order. */
enum { INTERPRETED, JIT_ROWS, INTERPRETED_AGAIN, JIT_ELEMENTS, STAGE_KINDS };

static bool can_jit(const cpu_instruction_t *at) {
    return at->action == DO_MAP && !at->is_invariant && cpu_jit_supports(at->fn, at->lane);
}

static bool suits(const cpu_instruction_t *at, int stage) {
    if (!can_jit(at))
        return stage % 2 == 0;
    return stage % STAGE_KINDS == (at->per_row ? JIT_ROWS : JIT_ELEMENTS);
}

static int earliest_stage(const cpu_instruction_t *at, const int *stages) {
    int stage = 0;
    for (int i = 0; i < at->input_count; i++)
        stage = MAX(stage, stages[at->inputs[i]]);
    while (!suits(at, stage))
        stage++;
    return stage;
}

/* Each goes as early as it can, and then as late as its users allow, so that few values wait in memory. */
static void assign_stages(const cpu_loop_t *loop, int *stages) {
    int count = loop->instruction_count, *limits = NEW_ARRAY(int, count);
    for (int i = 0; i < count; i++) {
        stages[i] = earliest_stage(&loop->instructions[i], stages);
        limits[i] = INT32_MAX;
    }
    for (int i = count; i-- > 0;) {
        const cpu_instruction_t *at = &loop->instructions[i];
        if (at->action == DO_STORE || (at->action == DO_MAP && at->element_size < 4))
            continue;
        for (stages[i] = limits[i] < INT32_MAX ? limits[i] : stages[i]; !suits(at, stages[i]);)
            stages[i]--;
        for (int j = 0; j < at->input_count; j++)
            limits[at->inputs[j]] = MIN(limits[at->inputs[j]], stages[i]);
    }
    for (int i = 0; i < count; i++) {
        if (limits[i] == INT32_MAX)
            stages[i] = earliest_stage(&loop->instructions[i], stages);
    }
    free(limits);
}

static void sort_by_stage(cpu_loop_t *loop, const int *stages) {
    int count = loop->instruction_count, *places = NEW_ARRAY(int, count), placed = 0;
    cpu_instruction_t *old = mem_copy(loop->instructions, count * sizeof *old);
    for (int stage = 0; placed < count; stage++) {
        for (int i = 0; i < count; i++) {
            if (stages[i] != stage)
                continue;
            cpu_instruction_t *at = &loop->instructions[placed];
            *at = old[i];
            at->last_use = places[i] = placed++;
            at->run_start = stage; /* until the runs are cut */
            for (int j = 0; j < 3; j++)
                at->inputs[j] = at->input_count ? places[at->inputs[j]] : 0;
            for (int j = 0; j < at->input_count; j++)
                loop->instructions[at->inputs[j]].last_use = places[i];
        }
    }
    free(old);
    free(places);
}

/* A run ends with its stage, or when it has all the folds that it can take. */
static int end_of_run(const cpu_loop_t *loop, int first) {
    const cpu_instruction_t *code = loop->instructions;
    int last = first, folds = code[first].is_partial_fold;
    while (last + 1 < loop->instruction_count && code[last + 1].run_start == code[first].run_start &&
           (folds += code[last + 1].is_partial_fold) <= CPU_JIT_FOLDS)
        last++;
    return last;
}

/* A row's value is read all along the row, so nothing in the run may take its place. */
static void keep_row_inputs(cpu_loop_t *loop, const cpu_instruction_t *at, int last) {
    for (int i = 0; i < at->input_count && !at->per_row; i++) {
        cpu_instruction_t *input = &loop->instructions[at->inputs[i]];
        if (input->per_row)
            input->last_use = MAX(input->last_use, last + 1);
    }
}

/* Deals the arrays that stream through memory out to the runs, by their lengths. Several runs fetch the next tile;
 * a lone one fetches what it is about to read, which takes less of the first cache. */
static void share_fetching(cpu_loop_t *loop) {
    cpu_instruction_t *code = loop->instructions;
    int *starts = NEW_ARRAY(int, loop->instruction_count), maps = 0, streams = 0;
    for (int i = 0; i < loop->instruction_count; i++) {
        bool is_load = code[i].action == DO_LOAD && cpu_view_is_whole(code[i].view);
        code[i].is_fetched_ahead = !code[i].per_row && (is_load || code[i].action == DO_STORE);
        streams += code[i].is_fetched_ahead;
        if (code[i].action == DO_JIT && !code[i].per_row)
            starts[maps++] = code[i].run_start;
    }
    for (int i = 0, dealt = 0; i < loop->instruction_count && streams; i++) {
        code[i].is_fetched_ahead &= maps > 0;
        if (code[i].is_fetched_ahead)
            code[i].fetched_by = starts[(2 * dealt++ + 1) * maps / (2 * streams)];
    }
    loop->fetch_distance = maps && starts[0] == starts[maps - 1] ? NEAR_FETCH : loop->tile_size;
    free(starts);
}

void cpu_loop_jit(cpu_unit_t *unit, cpu_loop_t *loop) {
    int *stages = NEW_ARRAY(int, loop->instruction_count);
    assign_stages(loop, stages);
    sort_by_stage(loop, stages);
    free(stages);
    for (int first = 0; first < loop->instruction_count; first++) {
        if (!can_jit(&loop->instructions[first]))
            continue;
        int last = end_of_run(loop, first);
        for (cpu_instruction_t *at = &loop->instructions[first]; at <= &loop->instructions[last]; at++) {
            at->action = DO_JIT;
            at->run_start = first;
            at->stays_in_register = at->last_use <= last && at->element_size == 4;
            keep_row_inputs(loop, at, last);
        }
        loop->instructions[last].ends_run = true;
        first = last;
    }
    if (loop->count >= FETCH_FROM)
        share_fetching(loop);
    for (int i = 0; i < loop->instruction_count; i++) {
        if (loop->instructions[i].ends_run)
            loop->instructions[i].code_offset = cpu_jit_generate(unit, loop, loop->instructions[i].run_start, i);
    }
}
