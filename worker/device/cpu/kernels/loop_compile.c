/* From a group of nodes to a loop's instructions, slots and donors. */
#include "worker/device/cpu/jit/jit.h"
#include "worker/device/cpu/kernels/loop.h"
#include "worker/device/cpu/lower/view.h"

#define JIT_FROM 1024 /* elements; a smaller loop is not worth a page of code */

typedef struct {
    cpu_graph_t *graph;
    const cpu_group_t *group;
    cpu_loop_t *loop;
    VEC(cpu_instruction_t) code;
    int *member_values;
    bool has_jit_rows; /* whether machine code takes values per row, and folds rows */
} loop_emitter_t;

static const struct {
    cpu_fn_t widen, narrow;
} resizers[DTYPE_COUNT] = {
    [SHOAL_BOOL] = {FN_WIDEN_U8, FN_NARROW_8},   [SHOAL_I2] = {FN_WIDEN_I8, FN_NARROW_8},
    [SHOAL_I4] = {FN_WIDEN_I8, FN_NARROW_8},     [SHOAL_I8] = {FN_WIDEN_I8, FN_NARROW_8},
    [SHOAL_U2] = {FN_WIDEN_U8, FN_NARROW_8},     [SHOAL_U4] = {FN_WIDEN_U8, FN_NARROW_8},
    [SHOAL_U8] = {FN_WIDEN_U8, FN_NARROW_8},     [SHOAL_I16] = {FN_WIDEN_I16, FN_NARROW_16},
    [SHOAL_U16] = {FN_WIDEN_U16, FN_NARROW_16},  [SHOAL_BF16] = {FN_WIDEN_BF16, FN_NARROW_BF16},
    [SHOAL_F16] = {FN_WIDEN_F16, FN_NARROW_F16},
};

static int emit(loop_emitter_t *self, cpu_instruction_t instruction) {
    int index = (int)self->code.count;
    for (int i = 0; i < instruction.input_count; i++) {
        cpu_instruction_t *input = &self->code.items[instruction.inputs[i]];
        input->last_use = index;
        instruction.uniform_inputs |= (unsigned)input->is_uniform << i;
    }
    for (int i = instruction.input_count; i < 3; i++) {
        instruction.inputs[i] = instruction.inputs[0];
        instruction.uniform_inputs |= 1U << i;
    }
    instruction.last_use = index;
    VEC_PUSH(&self->code, instruction);
    return index;
}

static int emit_resize(loop_emitter_t *self, cpu_fn_t fn, int value, int element_size) {
    const cpu_instruction_t *from = &self->code.items[value];
    return emit(self, (cpu_instruction_t){DO_MAP, from->per_row, from->is_invariant, from->is_uniform,
                                          .element_size = element_size, .input_count = 1, .inputs = {value}, .fn = fn,
                                          .lane = LANE_U32, .map = self->graph->unit->isa->map[fn][LANE_U32]});
}

static int emit_load(loop_emitter_t *self, cpu_view_t view, bool may_be_uniform) {
    const cpu_loop_t *loop = self->loop;
    int size = (int)view.node->element_size;
    int64_t period = cpu_view_period(view);
    bool per_row = cpu_view_count(view) != loop->count, is_uniform = period == 1 && may_be_uniform;
    for (size_t i = 0; i < self->code.count; i++) {
        const cpu_instruction_t *load = &self->code.items[i];
        if (load->action == DO_LOAD && load->is_uniform == is_uniform && cpu_view_equal(load->view, view))
            return (int)i + (size < 4);
    }
    bool repeats = !per_row && period < loop->count && cpu_loop_keeps_thunk(loop, period);
    int value = emit(self, (cpu_instruction_t){DO_LOAD, per_row, is_uniform || repeats, is_uniform,
                                               .steady_period = per_row   ? 0
                                                                : repeats ? period
                                                                          : cpu_loop_steady_period(loop, view),
                                               .element_size = size, .view = view});
    return size < 4 ? emit_resize(self, resizers[view.node->dtype].widen, value, 4) : value;
}

/* The view with one element for each row, if it repeats that along the row. */
static cpu_view_t view_per_row(const loop_emitter_t *self, cpu_view_t view) {
    int64_t width = self->loop->width;
    if (view.rank < 2 || view.axes[view.rank - 1].stride != 0 || view.axes[view.rank - 1].size % width)
        return CPU_NO_VIEW;
    arena_t *arena = self->graph->arena;
    return cpu_view_merge(arena,
                          cpu_view_slice(arena, view, view.rank - 1, 0, view.axes[view.rank - 1].size / width, 1));
}

static int emit_input(loop_emitter_t *self, const cpu_node_t *user, cpu_view_t view) {
    bool takes_rows = self->has_jit_rows && user->kind == NODE_MAP && user->count == self->loop->count &&
                      cpu_jit_supports(user->fn, user->lane);
    int member = cpu_group_find(self->group, view);
    if (member < 0) {
        cpu_view_t rows = takes_rows ? view_per_row(self, view) : CPU_NO_VIEW;
        return emit_load(self, rows.node ? rows : view, user->kind == NODE_MAP && user->count > 1);
    }
    int value = self->member_values[member];
    if (cpu_view_is_whole(view) || takes_rows)
        return value;
    for (size_t i = value; i < self->code.count; i++) {
        if (self->code.items[i].action == DO_SPREAD && self->code.items[i].inputs[0] == value)
            return (int)i;
    }
    return emit(self, (cpu_instruction_t){DO_SPREAD, .element_size = self->code.items[value].element_size,
                                          .input_count = 1, .inputs = {value}});
}

static void emit_store(loop_emitter_t *self, cpu_node_t *node, int value) {
    if (node->element_size < 4)
        value = emit_resize(self, resizers[node->dtype].narrow, value, (int)node->element_size);
    cpu_instruction_t *from = &self->code.items[value];
    if (from->action == DO_MAP && !from->is_invariant && !from->node)
        from->node = node;
    emit(self, (cpu_instruction_t){DO_STORE, from->per_row, .element_size = from->element_size, .input_count = 1,
                                   .inputs = {value}, .node = node});
}

static int emit_node(loop_emitter_t *self, cpu_node_t *node) {
    cpu_instruction_t made = {.per_row = node->count != self->loop->count,
                              .fn = node->fn,
                              .lane = node->lane,
                              .element_size = (int)MAX(node->element_size, 4),
                              .input_count = node->input_count};
    for (int i = 0; i < node->input_count; i++)
        made.inputs[i] = emit_input(self, node, node->inputs[i]);
    if (node->kind == NODE_MAP && node->fn == FN_MOVE)
        return made.inputs[0];
    if (node->kind == NODE_FOLD) {
        made.action = cpu_node_folds_rows(node) ? DO_FOLD_ROWS : DO_ACCUMULATE;
        made.node = node;
        made.per_row = made.action == DO_FOLD_ROWS;
        made.carry_period = made.per_row ? 0 : cpu_loop_carry_period(self->loop, node);
        if (made.per_row && self->has_jit_rows && cpu_jit_folds(node->fn, node->lane))
            made.inputs[0] =
                emit(self, (cpu_instruction_t){DO_MAP, .is_partial_fold = true, .element_size = 4, .input_count = 1,
                                               .inputs = {made.inputs[0]}, .fn = node->fn, .lane = node->lane});
    } else {
        made.action = node->kind == NODE_MAP ? DO_MAP : DO_IOTA;
        made.map = self->graph->unit->isa->map[node->fn][node->lane];
    }
    return emit(self, made);
}

static bool keeps_slot(const cpu_instruction_t *value) {
    return value->is_invariant || value->steady_period;
}

/* A value takes the slot of one that is no longer needed; that of its own input only if they match element by element.
 */
static size_t assign_slots(cpu_loop_t *loop) {
    int widest = 4, *occupants = NEW_ARRAY(int, loop->instruction_count), slots = 0;
    for (int i = 0; i < loop->instruction_count; i++)
        widest = MAX(widest, loop->instructions[i].element_size);
    /* The odd line keeps slots from falling on the same cache sets. */
    size_t slot_bytes = cpu_round_up(loop->tile_size, CPU_BLOCK) * widest + CPU_ALIGNMENT;
    size_t table_bytes = cpu_align(loop->instruction_count * sizeof(char *));
    for (int i = 0; i < loop->instruction_count; i++) {
        cpu_instruction_t *value = &loop->instructions[i];
        if (value->action == DO_STORE || value->action == DO_ACCUMULATE || value->stays_in_register)
            continue;
        int slot = keeps_slot(value) ? slots : 0;
        for (; slot < slots; slot++) {
            const cpu_instruction_t *old = &loop->instructions[occupants[slot]];
            bool in_place = (value->action == DO_MAP || value->action == DO_JIT) &&
                            old->element_size == value->element_size && !value->is_partial_fold;
            int free_from = in_place ? i + 1 : value->action == DO_JIT ? value->run_start : i;
            if (!keeps_slot(old) && old->last_use < free_from)
                break;
        }
        occupants[slot] = i;
        slots = MAX(slots, slot + 1);
        value->slot = table_bytes + slot * slot_bytes;
    }
    free(occupants);
    return table_bytes + slots * slot_bytes;
}

/* The last instruction that reads the node's memory; past the end if one reads it out of order. */
static int last_read(const cpu_loop_t *loop, const cpu_node_t *node) {
    int last = 0;
    for (int i = 0; i < loop->instruction_count; i++) {
        const cpu_instruction_t *load = &loop->instructions[i];
        if (load->action == DO_LOAD && load->view.node == node)
            last = cpu_view_is_whole(load->view) ? MAX(last, load->last_use) : loop->instruction_count;
    }
    return last;
}

static void find_donors(arena_t *arena, cpu_loop_t *loop) {
    cpu_nodes_t inputs = loop->thunk.inputs;
    int *last_reads = NEW_ARRAY(int, inputs.count);
    for (size_t i = 0; i < inputs.count; i++)
        last_reads[i] = last_read(loop, inputs.items[i]);
    for (cpu_output_t *output = loop->thunk.outputs; output < loop->thunk.outputs + loop->thunk.output_count;
         output++) {
        int written = 0;
        while (loop->instructions[written].node != output->node || loop->instructions[written].action == DO_FOLD_ROWS)
            written++;
        output->donors.items = ARENA_ARRAY(arena, cpu_node_t *, inputs.count);
        for (size_t i = inputs.count; i-- > 0 && loop->instructions[written].action != DO_ACCUMULATE;) {
            if (last_reads[i] <= written && inputs.items[i]->count == output->node->count &&
                inputs.items[i]->element_size == output->node->element_size)
                output->donors.items[output->donors.count++] = inputs.items[i];
        }
    }
    free(last_reads);
}

static void connect(cpu_graph_t *graph, cpu_loop_t *loop) {
    VEC(cpu_node_t *) inputs = {0}, outputs = {0};
    int64_t task_count = cpu_divide_up(loop->count, loop->task_size);
    size_t thread_bytes = cpu_align(assign_slots(loop));
    for (cpu_instruction_t *at = loop->instructions; at < loop->instructions + loop->instruction_count; at++) {
        if (at->action == DO_LOAD)
            VEC_PUSH(&inputs, at->view.node);
        if (at->action == DO_STORE || at->action == DO_ACCUMULATE)
            VEC_PUSH(&outputs, at->node);
        if (at->action == DO_ACCUMULATE && at->node->count == at->node->inner) {
            at->sums_offset = loop->thunk.scratch_bytes;
            loop->thunk.scratch_bytes += cpu_align((task_count - 1) * cpu_node_bytes(at->node));
        }
        if (at->carry_period) {
            at->slot = thread_bytes;
            thread_bytes += cpu_align(at->node->inner * at->element_size);
        }
    }
    cpu_thunk_connect(graph, &loop->thunk, (cpu_nodes_t){inputs.items, inputs.count},
                      (cpu_nodes_t){outputs.items, outputs.count});
    cpu_thunk_needs_threads(graph, task_count, thread_bytes);
    VEC_FREE(&inputs);
    VEC_FREE(&outputs);
}

cpu_thunk_t *cpu_loop_thunk(cpu_graph_t *graph, const cpu_group_t *group) {
    cpu_loop_t *loop = ARENA_NEW(graph->arena, cpu_loop_t);
    *loop = (cpu_loop_t){{.name = "loop", .run = cpu_loop_run}, .count = group->count};
    cpu_loop_choose_tiles(loop, group);
    bool uses_jit = graph->unit->isa->uses_jit && loop->count >= JIT_FROM;
    loop_emitter_t self = {graph, group, loop, .member_values = NEW_ARRAY(int, group->members.count),
                           .has_jit_rows = uses_jit && loop->width % CPU_BLOCK == 0};
    for (size_t i = 0; i < group->members.count; i++) {
        cpu_node_t *node = group->members.items[i];
        int value = self.member_values[i] = emit_node(&self, node);
        if (node->is_stored && node->group == group && self.code.items[value].action != DO_ACCUMULATE)
            emit_store(&self, node, value);
    }
    loop->instruction_count = (int)self.code.count;
    loop->instructions = arena_copy(graph->arena, self.code.items, self.code.count * sizeof *self.code.items);
    VEC_FREE(&self.code);
    free(self.member_values);
    if (uses_jit)
        cpu_loop_jit(graph->unit, loop);
    connect(graph, loop);
    find_donors(graph->arena, loop);
    return &loop->thunk;
}
