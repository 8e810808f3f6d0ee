/* Lets a loop compute again what another loop made, where that moves fewer bytes than storing and loading it; then
 * finds what must still be stored. A gradient's many saved intermediates mostly vanish so. */
#include "worker/device/cpu/fuse/fuse.h"
#include "worker/device/cpu/lower/view.h"

#define RECOMPUTE_FROM 16384 /* elements; smaller values stay in the cache */
#define MAX_RECOMPUTED 24    /* nodes, for one value */

typedef struct {
    cpu_group_t *group;
    map_t at_hand; /* by id: the members, and what the loop loads in order */
    cpu_node_t *nodes[MAX_RECOMPUTED], *loads[3 * MAX_RECOMPUTED];
    int node_count, load_count;
    int64_t spare_bytes;
} attempt_t;

static bool is_cheap(const cpu_node_t *node) {
    bool is_plain = node->fn <= FN_SUB || (node->fn >= FN_SHL && node->fn <= FN_SELECT) || node->fn >= FN_MOVE;
    bool is_quick_float = node->fn == FN_DIV || node->fn == FN_EXP || node->fn == FN_TANH;
    return node->kind == NODE_MAP && node->lane <= LANE_U32 && (is_plain || (is_quick_float && node->lane == LANE_F32));
}

static bool is_among(cpu_node_t *const *nodes, int count, const cpu_node_t *node) {
    while (count > 0 && nodes[count - 1] != node)
        count--;
    return count > 0;
}

static bool can_recompute(attempt_t *self, cpu_node_t *node) {
    if (!is_cheap(node) || self->node_count == MAX_RECOMPUTED)
        return false;
    self->nodes[self->node_count++] = node;
    for (int i = 0; i < node->input_count; i++) {
        cpu_node_t *input = node->inputs[i].node;
        bool is_whole = cpu_view_is_whole(node->inputs[i]);
        if (8 * input->count <= node->count || is_among(self->loads, self->load_count, input) ||
            (is_whole && (map_get(&self->at_hand, input->id) || is_among(self->nodes, self->node_count, input))))
            continue;
        if (input->group && !input->is_stored && !input->is_result) {
            if (!is_whole || !can_recompute(self, input))
                return false;
            continue;
        }
        self->loads[self->load_count++] = input;
        self->spare_bytes -= is_whole ? (int64_t)cpu_node_bytes(input) : INT64_MAX / 128;
    }
    return self->spare_bytes >= 0;
}

static int compare_ids(const void *a, const void *b) {
    size_t left = (*(cpu_node_t *const *)a)->id, right = (*(cpu_node_t *const *)b)->id;
    return (left > right) - (left < right);
}

void cpu_group_recompute(cpu_group_t *group) {
    attempt_t self = {.group = group};
    VEC(cpu_node_t *) loaded = {0};
    VEC_EACH (member, &group->members)
        map_put(&self.at_hand, (*member)->id, *member);
    for (size_t i = 0; i < group->members.count && group->count >= RECOMPUTE_FROM; i++) {
        for (int j = 0; j < group->members.items[i]->input_count; j++) {
            cpu_view_t input = group->members.items[i]->inputs[j];
            if (cpu_view_is_whole(input) && input.node->count == group->count &&
                !map_put(&self.at_hand, input.node->id, input.node))
                VEC_PUSH(&loaded, input.node);
        }
    }
    if (loaded.count)
        qsort(loaded.items, loaded.count, sizeof *loaded.items, compare_ids);
    VEC_EACH (node, &loaded) {
        self.node_count = self.load_count = 0;
        self.spare_bytes = (*node)->is_stored || (*node)->is_result ? 0 : (int64_t)cpu_node_bytes(*node);
        if (group->members.count > 2 * CPU_MAX_MEMBERS || !can_recompute(&self, *node))
            continue;
        for (int i = 0; i < self.node_count; i++) {
            VEC_PUSH(&group->members, self.nodes[i]);
            map_put(&self.at_hand, self.nodes[i]->id, self.nodes[i]);
        }
        for (int i = 0; i < self.load_count; i++)
            map_put(&self.at_hand, self.loads[i]->id, self.loads[i]);
    }
    if (group->members.count)
        qsort(group->members.items, group->members.count, sizeof *group->members.items, compare_ids);
    VEC_FREE(&loaded);
    map_free(&self.at_hand);
}

int cpu_group_find(const cpu_group_t *group, cpu_view_t input) {
    cpu_node_t **found = bsearch(&input.node, group->members.items, group->members.count, sizeof *found, compare_ids);
    return found && (input.node->group == group || cpu_view_is_whole(input)) ? (int)(found - group->members.items) : -1;
}

void cpu_group_settle(cpu_group_t *group) {
    size_t count = group->members.count;
    bool *is_needed = NEW_ARRAY(bool, count);
    for (size_t i = count; i-- > 0;) {
        cpu_node_t *node = group->members.items[i];
        node->is_stored |= node->is_result;
        is_needed[i] |= node->group == group && node->is_stored;
        for (int j = 0; j < node->input_count && is_needed[i]; j++) {
            int member = cpu_group_find(group, node->inputs[j]);
            *(member < 0 ? &node->inputs[j].node->is_stored : &is_needed[member]) = true;
        }
    }
    group->members.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_needed[i])
            group->members.items[group->members.count++] = group->members.items[i];
    }
    free(is_needed);
}
