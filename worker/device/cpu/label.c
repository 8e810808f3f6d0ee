#include "worker/device/cpu/label.h"

enum { KINDS_SHOWN = 4 };

typedef VEC(const cpu_node_t *) members_t;

static int compare_ids(const void *a, const void *b) {
    size_t left = (*(const cpu_node_t *const *)a)->id, right = (*(const cpu_node_t *const *)b)->id;
    return (left > right) - (left < right);
}

/* The thunk's outputs, and the nodes that are fused between them and its inputs, in the program's order. */
static members_t find_members(const cpu_thunk_t *thunk) {
    members_t members = {0};
    map_t seen = {0};
    for (size_t i = 0; i < thunk->inputs.count; i++)
        map_put(&seen, thunk->inputs.items[i]->id, &seen);
    for (size_t i = 0; i < thunk->output_count; i++)
        if (!map_put(&seen, thunk->outputs[i].node->id, &seen))
            VEC_PUSH(&members, thunk->outputs[i].node);
    for (size_t i = 0; i < members.count; i++) {
        const cpu_node_t *node = members.items[i];
        for (int j = 0; node->kind != NODE_OUTPUT && j < node->input_count; j++) {
            const cpu_node_t *input = node->inputs[j].node;
            if ((input->kind == NODE_MAP || input->kind == NODE_FOLD) && !map_put(&seen, input->id, &seen))
                VEC_PUSH(&members, input);
        }
    }
    if (members.count)
        qsort(members.items, members.count, sizeof *members.items, compare_ids);
    map_free(&seen);
    return members;
}

static void label_thunk(cpu_thunk_t *thunk, arena_t *arena) {
    members_t members = find_members(thunk);
    bool is_shown[OP_KIND_COUNT] = {false};
    size_t kinds = 0;
    const ir_op_t *last = NULL;
    text_t name = {0};
    VEC_EACH (member, &members) {
        const ir_op_t *op = (*member)->origin;
        if (!op)
            continue;
        last = op->loc || !last ? op : last;
        if (!is_shown[op->kind] && ++kinds <= KINDS_SHOWN + 1)
            text_printf(&name, "%s%s", kinds > 1 ? "+" : "", kinds > KINDS_SHOWN ? ".." : ir_op_short_name(op->kind));
        is_shown[op->kind] = true;
    }
    if (!last)
        text_puts(&name, thunk->name);
    label_t line = ir_op_line(last);
    thunk->label = arena_printf(arena, "%s%s%s", name.data, *line.text ? " " : "", line.text);
    thunk->source = ir_op_source(last, arena);
    text_free(&name);
    VEC_FREE(&members);
}

void cpu_label_thunks(const cpu_program_t *program, arena_t *arena) {
    for (size_t i = 0; i < program->thunk_count; i++)
        label_thunk(program->thunks[i], arena);
}
