/* Decides where each value lives. Arguments, results and whatever is handed on have blobs; the rest share an arena.
 *
 * The thunks run in a fixed order, so each value's lifetime is known. The planner walks through them as an allocator
 * would, with a list of holes, and notes the offsets; a launch then allocates once for all of those values. An output
 * may take the place of a donor, an input that dies at its thunk and that the kernel reads no later than it overwrites
 * it.
 */
#include <assert.h>

#include "worker/device/cpu/fuse/fuse.h"
#include "worker/device/cpu/program.h"

#define MAX_HOLES 256 /* keeps planning linear; past it the smallest hole is given up */

typedef struct {
    size_t offset, size;
} hole_t;

typedef struct {
    cpu_graph_t *graph;
    VEC(hole_t) holes; /* by offset */
    size_t end;
    bool *holds_memory; /* by node */
} planner_t;

/* The best fit; else the end of the arena, with the hole that touches it. */
static size_t take_bytes(planner_t *self, size_t size) {
    size = cpu_align(size);
    hole_t *best = NULL;
    VEC_EACH (hole, &self->holes) {
        bool is_last = !best && hole->offset + hole->size == self->end;
        if (is_last || (hole->size >= size && (!best || hole->size < best->size)))
            best = hole;
    }
    size_t offset = best ? best->offset : self->end;
    self->end = MAX(self->end, offset + size);
    if (best && best->size > size)
        *best = (hole_t){offset + size, best->size - size};
    else if (best)
        VEC_REMOVE(&self->holes, best - self->holes.items, 1);
    return offset;
}

static void give_bytes(planner_t *self, size_t offset, size_t size) {
    hole_t freed = {offset, cpu_align(size)};
    assert(freed.offset + freed.size <= self->end);
    size_t at = 0, smallest = 0;
    VEC_PUSH(&self->holes, freed);
    hole_t *holes = self->holes.items;
    for (at = self->holes.count - 1; at > 0 && holes[at - 1].offset > offset; at--)
        holes[at] = holes[at - 1];
    holes[at] = freed;
    for (size_t i = MIN(at + 1, self->holes.count - 1); i >= MAX(at, 1); i--) {
        if (holes[i - 1].offset + holes[i - 1].size == holes[i].offset) {
            holes[i - 1].size += holes[i].size;
            VEC_REMOVE(&self->holes, i, 1);
        }
    }
    if (self->holes.count <= MAX_HOLES)
        return;
    for (size_t i = 0; i < self->holes.count; i++)
        smallest = holes[i].size < holes[smallest].size ? i : smallest;
    VEC_REMOVE(&self->holes, smallest, 1);
}

static void note_uses(cpu_thunk_t *thunk, size_t number) {
    for (size_t i = 0; i < thunk->inputs.count; i++) {
        thunk->inputs.items[i]->last_use = number;
        thunk->inputs.items[i]->has_blob |= thunk->input_blobs != NULL;
    }
    for (cpu_output_t *output = thunk->outputs; output < thunk->outputs + thunk->output_count; output++) {
        output->node->last_use = number;
        output->node->has_blob |= thunk->input_blobs || thunk->updates_donor;
        for (size_t i = 0; thunk->updates_donor && i < output->donors.count; i++)
            output->donors.items[i]->has_blob = true;
    }
}

static bool dies_at(const cpu_node_t *node, size_t number) {
    return node->last_use == number && !node->is_result && node->kind != NODE_CONSTANT;
}

/* Blobs choose among their donors at run time, when it is known who else holds them. */
static void place_output(planner_t *self, cpu_output_t *output, size_t number) {
    cpu_node_t *node = output->node;
    size_t kept = 0;
    self->holds_memory[node->id] = true;
    for (size_t i = 0; i < output->donors.count; i++) {
        cpu_node_t *donor = output->donors.items[i];
        if (!dies_at(donor, number) || donor->has_blob != node->has_blob || !self->holds_memory[donor->id])
            continue;
        output->donors.items[kept++] = donor;
        if (!node->has_blob) {
            self->holds_memory[donor->id] = false;
            node->arena_offset = donor->arena_offset;
            return;
        }
    }
    output->donors.count = kept;
    if (!node->has_blob)
        node->arena_offset = take_bytes(self, cpu_node_bytes(node));
}

static void release_if_dead(planner_t *self, cpu_thunk_t *thunk, cpu_node_t *node, size_t number) {
    if (!dies_at(node, number) || !self->holds_memory[node->id])
        return;
    self->holds_memory[node->id] = false;
    if (node->has_blob)
        thunk->released.items[thunk->released.count++] = node;
    else
        give_bytes(self, node->arena_offset, cpu_node_bytes(node));
}

static void place_thunk(planner_t *self, cpu_thunk_t *thunk, size_t number) {
    thunk->released.items = ARENA_ARRAY(self->graph->arena, cpu_node_t *, thunk->inputs.count + thunk->output_count);
    for (size_t i = 0; i < thunk->output_count; i++)
        place_output(self, &thunk->outputs[i], number);
    if (thunk->scratch_bytes) {
        thunk->scratch_offset = take_bytes(self, thunk->scratch_bytes);
        give_bytes(self, thunk->scratch_offset, thunk->scratch_bytes);
    }
    for (size_t i = 0; i < thunk->inputs.count; i++)
        release_if_dead(self, thunk, thunk->inputs.items[i], number);
    for (size_t i = 0; i < thunk->output_count; i++)
        release_if_dead(self, thunk, thunk->outputs[i].node, number);
}

static cpu_nodes_t keep_nodes(arena_t *arena, cpu_nodes_t nodes) {
    for (size_t i = 0; i < nodes.count; i++)
        nodes.items[i]->has_blob = true;
    return (cpu_nodes_t){arena_copy(arena, nodes.items, nodes.count * sizeof *nodes.items), nodes.count};
}

cpu_program_t *cpu_program_plan(cpu_graph_t *graph, cpu_nodes_t parameters, cpu_nodes_t results) {
    for (size_t i = 0; i < results.count; i++)
        results.items[i]->is_result = results.items[i]->is_live = true;
    cpu_thunks_t thunks = cpu_fuse(graph);
    cpu_program_t *program = ARENA_NEW(graph->arena, cpu_program_t);
    *program =
        (cpu_program_t){arena_copy(graph->arena, thunks.items, thunks.count * sizeof *thunks.items), thunks.count,
                        keep_nodes(graph->arena, parameters), .results = keep_nodes(graph->arena, results)};
    planner_t self = {graph, .holds_memory = NEW_ARRAY(bool, graph->nodes.count)};
    for (size_t i = 0; i < parameters.count; i++)
        self.holds_memory[parameters.items[i]->id] = true;
    for (size_t i = 0; i < thunks.count; i++)
        note_uses(thunks.items[i], i + 1);
    for (size_t i = 0; i < thunks.count; i++)
        place_thunk(&self, thunks.items[i], i + 1);
    program->arena_bytes = self.end;
    VEC_FREE(&thunks);
    VEC_FREE(&self.holes);
    free(self.holds_memory);
    return program;
}
