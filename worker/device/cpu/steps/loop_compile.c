/* From a group of nodes to a loop's instructions, tiles, slots and donors. */
#include "worker/device/cpu/graph/view.h"
#include "worker/device/cpu/steps/loop.h"

#define TILE_ELEMENTS 1024
#define TASK_ELEMENTS 32768
#define MAX_TASKS 64
#define NATIVE_FROM 1024 /* elements; a smaller loop is not worth a page of code */

typedef struct {
    cpu_graph_t *graph;
    const cpu_group_t *group;
    cpu_loop_t *loop;
    VEC(cpu_instruction_t) code;
    int *member_values;
} emitter_t;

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

/* The number of elements after which a view repeats itself. */
static int64_t view_period(cpu_view_t view) {
    return cpu_view_count(view) / (view.rank && view.axes[0].stride == 0 ? view.axes[0].size : 1);
}

/* A length that tiles should be multiples of: the row, or else what the folds and the loads repeat. */
static int64_t natural_row(const cpu_group_t *group) {
    int64_t row = MAX(group->width, 1);
    VEC_EACH (member, &group->members) {
        for (int i = 0; i < (*member)->input_count; i++) {
            int64_t period = (*member)->kind == NODE_FOLD ? (*member)->inner : view_period((*member)->inputs[i]);
            int64_t common = period <= TILE_ELEMENTS ? row / cpu_gcd(row, period) * period : INT64_MAX;
            row = common <= TILE_ELEMENTS && period < group->count ? common : row;
        }
    }
    return row;
}

static void choose_tiles(cpu_loop_t *loop, const cpu_group_t *group) {
    int64_t row = natural_row(group), blocks = row / cpu_gcd(row, CPU_BLOCK) * CPU_BLOCK;
    int64_t unit = blocks <= 2 * TILE_ELEMENTS ? blocks : row;
    loop->tile_size = MIN(MAX(TILE_ELEMENTS / unit, 1) * unit, loop->count);
    /* A fold with several outer indices gives each task whole ones. A fold with one costs each task a set of sums. */
    int64_t multiple = MAX(group->width, 1), least = MAX(TASK_ELEMENTS, loop->count / MAX_TASKS);
    bool has_outer = false;
    VEC_EACH (member, &group->members) {
        const cpu_node_t *fold = *member;
        if (fold->kind != NODE_FOLD || cpu_node_folds_rows(fold))
            continue;
        int64_t span = fold->folded * fold->inner;
        has_outer |= span < loop->count;
        if (span < loop->count)
            multiple = multiple / cpu_gcd(multiple, span) * span;
        else
            least = MAX(least, 32 * fold->inner);
    }
    loop->task_size = MIN(cpu_round_up(least, has_outer ? multiple : loop->tile_size), loop->count);
}

static int emit(emitter_t *self, cpu_instruction_t instruction) {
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

static int emit_resize(emitter_t *self, cpu_fn_t fn, int value, int element_size) {
    const cpu_instruction_t *from = &self->code.items[value];
    return emit(self, (cpu_instruction_t){DO_MAP, from->per_row, from->is_invariant, from->is_uniform,
                                          .element_size = element_size, .input_count = 1, .inputs = {value}, .fn = fn,
                                          .lane = LANE_U32, .map = self->graph->unit->isa->map[fn][LANE_U32]});
}

static int emit_load(emitter_t *self, cpu_view_t view, bool may_be_uniform) {
    const cpu_loop_t *loop = self->loop;
    int size = (int)view.node->element_size;
    int64_t period = view_period(view);
    bool per_row = cpu_view_count(view) != loop->count, is_uniform = period == 1 && may_be_uniform;
    for (size_t i = 0; i < self->code.count; i++) {
        const cpu_instruction_t *load = &self->code.items[i];
        if (load->action == DO_LOAD && load->is_uniform == is_uniform && cpu_view_equal(load->view, view))
            return (int)i + (size < 4);
    }
    bool repeats = !per_row && period < loop->count && loop->tile_size % period == 0 && loop->task_size % period == 0;
    int value = emit(self, (cpu_instruction_t){DO_LOAD, per_row, is_uniform || repeats, is_uniform,
                                               .element_size = size, .view = view});
    return size < 4 ? emit_resize(self, resizers[view.node->dtype].widen, value, 4) : value;
}

static int emit_input(emitter_t *self, const cpu_node_t *user, cpu_view_t view) {
    int member = cpu_group_find(self->group, view);
    if (member < 0)
        return emit_load(self, view, user->kind == NODE_MAP && user->count > 1);
    int value = self->member_values[member];
    if (cpu_view_is_whole(view))
        return value;
    for (size_t i = value; i < self->code.count; i++) {
        if (self->code.items[i].action == DO_SPREAD && self->code.items[i].inputs[0] == value)
            return (int)i;
    }
    return emit(self, (cpu_instruction_t){DO_SPREAD, .element_size = self->code.items[value].element_size,
                                          .input_count = 1, .inputs = {value}});
}

static void emit_store(emitter_t *self, cpu_node_t *node, int value) {
    if (node->element_size < 4)
        value = emit_resize(self, resizers[node->dtype].narrow, value, (int)node->element_size);
    cpu_instruction_t *from = &self->code.items[value];
    if (from->action == DO_MAP && !from->is_invariant && !from->node)
        from->node = node;
    emit(self, (cpu_instruction_t){DO_STORE, from->per_row, .element_size = from->element_size, .input_count = 1,
                                   .inputs = {value}, .node = node});
}

static int emit_node(emitter_t *self, cpu_node_t *node) {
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
    } else {
        made.action = node->kind == NODE_MAP ? DO_MAP : DO_IOTA;
        made.map = self->graph->unit->isa->map[node->fn][node->lane];
    }
    return emit(self, made);
}

/* A value takes the slot of one that is no longer needed; that of its own input only if they match element by element.
 */
static size_t assign_slots(cpu_loop_t *loop) {
    int widest = 4, *holders = NEW_ARRAY(int, loop->instruction_count), slots = 0;
    for (int i = 0; i < loop->instruction_count; i++)
        widest = MAX(widest, loop->instructions[i].element_size);
    /* The odd line keeps slots from falling on the same cache sets. */
    size_t slot_bytes = cpu_round_up(loop->tile_size, CPU_BLOCK) * widest + CPU_ALIGNMENT;
    size_t table_bytes = cpu_align(loop->instruction_count * sizeof(char *));
    for (int i = 0; i < loop->instruction_count; i++) {
        cpu_instruction_t *value = &loop->instructions[i];
        if (value->action == DO_STORE || value->action == DO_ACCUMULATE || value->stays_in_register)
            continue;
        int slot = value->is_invariant ? slots : 0;
        for (; slot < slots; slot++) {
            const cpu_instruction_t *old = &loop->instructions[holders[slot]];
            bool in_place =
                (value->action == DO_MAP || value->action == DO_NATIVE) && old->element_size == value->element_size;
            int free_from = in_place ? i + 1 : value->action == DO_NATIVE ? value->run_start : i;
            if (!old->is_invariant && old->last_use < free_from)
                break;
        }
        holders[slot] = i;
        slots = MAX(slots, slot + 1);
        value->slot = table_bytes + slot * slot_bytes;
    }
    free(holders);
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
    cpu_nodes_t inputs = loop->step.inputs;
    int *last_reads = NEW_ARRAY(int, inputs.count);
    for (size_t i = 0; i < inputs.count; i++)
        last_reads[i] = last_read(loop, inputs.items[i]);
    for (cpu_output_t *output = loop->step.outputs; output < loop->step.outputs + loop->step.output_count; output++) {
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
    for (cpu_instruction_t *at = loop->instructions; at < loop->instructions + loop->instruction_count; at++) {
        if (at->action == DO_LOAD)
            VEC_PUSH(&inputs, at->view.node);
        if (at->action == DO_STORE || at->action == DO_ACCUMULATE)
            VEC_PUSH(&outputs, at->node);
        if (at->action == DO_ACCUMULATE && at->node->count == at->node->inner) {
            at->sums_offset = loop->step.scratch_bytes;
            loop->step.scratch_bytes += cpu_align((task_count - 1) * cpu_node_bytes(at->node));
        }
    }
    cpu_step_connect(graph, &loop->step, (cpu_nodes_t){inputs.items, inputs.count},
                     (cpu_nodes_t){outputs.items, outputs.count});
    cpu_step_needs_threads(graph, task_count, assign_slots(loop));
    VEC_FREE(&inputs);
    VEC_FREE(&outputs);
}

cpu_step_t *cpu_loop_step(cpu_graph_t *graph, const cpu_group_t *group) {
    cpu_loop_t *loop = ARENA_NEW(graph->arena, cpu_loop_t);
    *loop = (cpu_loop_t){{.name = "loop", .run = cpu_loop_run}, group->count, .width = MAX(group->width, 1)};
    choose_tiles(loop, group);
    emitter_t self = {graph, group, loop, .member_values = NEW_ARRAY(int, group->members.count)};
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
    if (graph->unit->isa->is_native && loop->count >= NATIVE_FROM)
        cpu_loop_make_native(graph->unit, loop);
    connect(graph, loop);
    find_donors(graph->arena, loop);
    return &loop->step;
}
