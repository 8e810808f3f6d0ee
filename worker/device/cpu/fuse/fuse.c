/* Loop fusion. An elementwise op alone spends its time on memory, so ops that walk the same elements should share a
 * loop and pass their values on in the cache. With momentum, for example, four maps become one pass over three arrays:
 *
 *     m = b * m + g;  w = w - r * m        for each tile: load m, g and w; compute all four; store m and w
 *
 * A row's fold and the broadcast of its result can share a loop too, which then has a `width`: that is how a softmax or
 * a layer norm reads its input once.
 *
 * Two passes, both linear. Going backwards, a node joins the earliest loop that uses it, if that loop reads it in
 * order. Going forwards, a loop joins an earlier one that makes or reads the same data, if it need not wait. */
#include "worker/device/cpu/fuse/fuse.h"

#include "worker/device/cpu/kernels/loop.h"
#include "worker/device/cpu/lower/view.h"

#define BLOCKED (-1)

/* The earliest use of a node. */
typedef struct {
    bool is_set;
    size_t order;
    cpu_group_t *group; /* NULL for a thunk of another kind */
    int64_t width;      /* 0: read in order. BLOCKED. Else each element is repeated in a row of this length */
} use_t;

typedef struct {
    cpu_graph_t *graph;
    use_t *uses;           /* by node */
    cpu_group_t **roots;   /* by order */
    cpu_group_t **readers; /* by node: the latest loop that reads it in order */
} fuser_t;

static bool is_fusable(const cpu_node_t *node) {
    return node->kind == NODE_MAP || node->kind == NODE_IOTA || node->kind == NODE_FOLD;
}

static bool is_accumulator(const cpu_node_t *node) {
    return node->kind == NODE_FOLD && !cpu_node_folds_rows(node);
}

static int64_t edge_width(cpu_view_t input) {
    if (is_accumulator(input.node))
        return BLOCKED;
    if (cpu_view_is_whole(input))
        return 0;
    int64_t width = cpu_view_row_width(input);
    return width ? width : BLOCKED;
}

static int64_t common_width(int64_t a, int64_t b) {
    return a == 0 || a == b ? b : b == 0 ? a : BLOCKED;
}

static void note_use(fuser_t *self, cpu_node_t *node, use_t use) {
    use_t *earliest = &self->uses[node->id];
    node->is_live = use.is_set = true;
    if (!earliest->is_set || use.order < earliest->order)
        *earliest = use;
    else if (use.order == earliest->order)
        earliest->width = common_width(earliest->width, use.width);
}

static bool try_join(cpu_node_t *node, use_t use) {
    cpu_group_t *group = use.group;
    if (!group || use.width == BLOCKED || group->members.count >= CPU_MAX_MEMBERS)
        return false;
    int64_t width = common_width(use.width, node->kind == NODE_FOLD ? node->folded : 0);
    if (width == BLOCKED || common_width(width, group->width) == BLOCKED)
        return false;
    /* A fold can widen a loop: what it has so far is then done once for each row. */
    if (node->kind == NODE_FOLD && !use.width && !group->width && !group->accumulates)
        group->count *= width;
    if (width && node->count * width != group->count)
        return false;
    group->width = MAX(group->width, width);
    node->group = group;
    return true;
}

static void place_node(fuser_t *self, cpu_node_t *node) {
    if (!try_join(node, self->uses[node->id])) {
        node->group = self->roots[node->id] = NEW(cpu_group_t);
        *node->group = (cpu_group_t){node->id, node->kind == NODE_FOLD ? node->count * node->folded : node->count,
                                     cpu_node_folds_rows(node) ? node->folded : 0, .accumulates = is_accumulator(node)};
    }
    VEC_PUSH(&node->group->members, node);
    for (int i = 0; i < node->input_count; i++)
        note_use(self, node->inputs[i].node,
                 (use_t){.order = node->group->order, node->group, edge_width(node->inputs[i])});
}

/* The thunk that runs at this node's place in the order, if any. */
static cpu_thunk_t *live_thunk_at(const cpu_node_t *node) {
    cpu_thunk_t *thunk = node->kind == NODE_OUTPUT ? node->thunk : NULL;
    for (size_t i = 0; thunk && thunk->outputs[0].node == node && i < thunk->output_count; i++) {
        if (thunk->outputs[i].node->is_live)
            return thunk;
    }
    return NULL;
}

static void group_backwards(fuser_t *self) {
    for (size_t id = self->graph->nodes.count; id-- > 0;) {
        cpu_node_t *node = self->graph->nodes.items[id];
        cpu_thunk_t *thunk = live_thunk_at(node);
        if (node->is_live && is_fusable(node))
            place_node(self, node);
        for (size_t i = 0; thunk && i < thunk->inputs.count; i++) {
            thunk->inputs.items[i]->is_stored = true;
            note_use(self, thunk->inputs.items[i], (use_t){.order = id});
        }
    }
}

/* Moves `late` into `early` if all that it reads is ready there. */
static bool try_merge(cpu_group_t *early, cpu_group_t *late) {
    if (early->count != late->count || early->members.count + late->members.count > CPU_MAX_MEMBERS)
        return false;
    int64_t width = common_width(early->width, late->width);
    VEC_EACH (member, &late->members) {
        for (int i = 0; i < (*member)->input_count && width != BLOCKED; i++) {
            cpu_view_t input = (*member)->inputs[i];
            const cpu_group_t *source = input.node->group;
            size_t made = source ? source->order : input.node->thunk ? input.node->thunk->outputs[0].node->id : 0;
            int64_t edge = source == early ? edge_width(input) : 0;
            if ((source != late && made > early->order) || (edge > 0 && input.node->count * edge != late->count))
                return false;
            width = common_width(width, edge);
        }
    }
    if (width == BLOCKED)
        return false;
    early->width = width;
    early->accumulates |= late->accumulates;
    VEC_EACH (member, &late->members) {
        (*member)->group = early;
        VEC_PUSH(&early->members, *member);
    }
    late->members.count = 0;
    return true;
}

static cpu_group_t *later_group(cpu_group_t *best, cpu_group_t *other, const cpu_group_t *reader) {
    bool suits = other && other != reader && other->count == reader->count;
    return suits && (!best || other->order > best->order) ? other : best;
}

static void merge_forwards(fuser_t *self, cpu_group_t *group) {
    cpu_group_t *neighbour = NULL;
    VEC_EACH (member, &group->members) {
        for (int i = 0; i < (*member)->input_count; i++) {
            const cpu_node_t *input = (*member)->inputs[i].node;
            neighbour = later_group(neighbour, input->group, group);
            neighbour = later_group(neighbour, input->count == group->count ? self->readers[input->id] : NULL, group);
        }
    }
    group = neighbour && try_merge(neighbour, group) ? neighbour : group;
    VEC_EACH (member, &group->members) {
        for (int i = 0; i < (*member)->input_count; i++) {
            cpu_group_t **reader = &self->readers[(*member)->inputs[i].node->id];
            if (cpu_view_is_whole((*member)->inputs[i]) && (!*reader || (*reader)->order < group->order))
                *reader = group;
        }
    }
}

cpu_thunks_t cpu_fuse(cpu_graph_t *graph) {
    size_t count = graph->nodes.count;
    fuser_t self = {graph, NEW_ARRAY(use_t, count), NEW_ARRAY(cpu_group_t *, count), NEW_ARRAY(cpu_group_t *, count)};
    group_backwards(&self);
    for (size_t id = 0; id < count; id++) {
        if (self.roots[id])
            merge_forwards(&self, self.roots[id]);
    }
    for (size_t id = 0; id < count; id++) {
        if (self.roots[id])
            cpu_group_recompute(self.roots[id]);
    }
    for (size_t id = count; id-- > 0;) {
        if (self.roots[id])
            cpu_group_settle(self.roots[id]);
    }
    cpu_thunks_t thunks = {0};
    for (size_t id = 0; id < count; id++) {
        cpu_group_t *group = self.roots[id];
        cpu_thunk_t *thunk =
            group && group->members.count ? cpu_loop_thunk(graph, group) : live_thunk_at(graph->nodes.items[id]);
        if (thunk)
            VEC_PUSH(&thunks, thunk);
    }
    for (size_t id = 0; id < count; id++) {
        graph->nodes.items[id]->group = NULL;
        if (self.roots[id])
            VEC_FREE(&self.roots[id]->members);
        free(self.roots[id]);
    }
    free(self.uses);
    free(self.roots);
    free(self.readers);
    return thunks;
}
