/* A core for each value. An own sharding comes first, then the lowest core among annotated neighbours, then the nearest
 * annotation. A minimum cut then moves each border between two cores to where the fewest bytes cross, which for a
 * pipeline is the activation between its stages. */
#include "common/stablehlo/ir/op_attrs.h"
#include "common/stablehlo/lower/passes.h"
#include "common/tensor/layout.h"
#include "coordinator/rewrite/mpmd/graph.h"
#include "coordinator/rewrite/mpmd/mpmd.h"

/* The longest chain of ops that is made again on each core, and not sent. */
enum { MAX_REMADE_DEPTH = 16 };

/* By value id. Indices count from 1, so that 0 is none. */
typedef struct {
    uint32_t node; /* none for a value that is made anywhere */
    uint32_t net;
    uint32_t depth;
    const ir_value_t *source; /* of a broadcast: the placed value that is sent in its stead */
} value_info_t;

typedef struct {
    rewrite_t *rewrite;
    mpmd_graph_t graph;
    value_info_t *values;
    uint32_t *result_nodes;
    values_t inputs;
} placer_t;

static graph_node_t *node_at(const placer_t *self, uint32_t node) {
    return &self->graph.nodes.items[node - 1];
}

static uint32_t add_node(placer_t *self, int64_t core) {
    bool own = core != REWRITE_NONE;
    VEC_PUSH(&self->graph.nodes, (graph_node_t){.core = (int32_t)core, .annotated = own, .settled = own});
    return self->graph.nodes.count;
}

static void add_pin(placer_t *self, uint32_t net, uint32_t node) {
    VEC_PUSH(&self->graph.nets.items[net - 1].pins, node - 1);
    VEC_PUSH(&node_at(self, node)->nets, net - 1);
}

static void add_use(placer_t *self, const ir_value_t *value, uint32_t user) {
    value = self->values[value->id].source ? self->values[value->id].source : value;
    value_info_t *info = &self->values[value->id];
    if (!info->node)
        return;
    if (!info->net) {
        VEC_PUSH(&self->graph.nets, (graph_net_t){ir_type_size(value->type), value->type->rank == 0, {0}});
        info->net = self->graph.nets.count;
        add_pin(self, info->net, info->node);
    }
    add_pin(self, info->net, user);
}

/* The core that `value` has by an annotation, or REWRITE_NONE. */
static int64_t own_core(const placer_t *self, const ir_value_t *value) {
    uint32_t node = self->values[value->id].node;
    return node && node_at(self, node)->annotated ? node_at(self, node)->core : REWRITE_NONE;
}

static bool is_cast(const ir_op_t *op) {
    return op->kind == OP_CONVERT || op->kind == OP_BITCAST_CONVERT || op->kind == OP_RESHAPE ||
           op->kind == OP_TRANSPOSE || mpmd_is_constraint(op);
}

/* Marks an op that is cheaper to repeat than to send, and says whether it is one. */
static bool make_anywhere(placer_t *self, const ir_op_t *op) {
    bool cheap = (ir_op_traits(op->kind) & IR_ELEMENTWISE) || is_cast(op) || op->kind == OP_BROADCAST_IN_DIM ||
                 op->kind == OP_CONSTANT || op->kind == OP_SDY_CONSTANT || op->kind == OP_IOTA ||
                 op->kind == OP_AFTER_ALL || op->kind == OP_REPLICA_ID || op->kind == OP_PARTITION_ID;
    value_info_t info = {0};
    for (size_t i = 0; cheap && i < op->operand_count; i++) {
        const value_info_t *operand = &self->values[op->operands[i]->id];
        info.depth = MAX(info.depth, operand->depth + 1);
        info.source = operand->node ? op->operands[i] : operand->source;
        cheap = !info.source || op->kind == OP_BROADCAST_IN_DIM;
    }
    if (cheap && info.depth <= MAX_REMADE_DEPTH)
        self->values[op->results[0]->id] = info;
    return cheap && info.depth <= MAX_REMADE_DEPTH;
}

static shoal_status_t add_region(placer_t *self, const ir_region_t *region);

static shoal_status_t add_control(placer_t *self, const ir_op_t *op, int64_t core) {
    bool loop = op->kind == OP_WHILE;
    for (size_t i = 0; i < op->result_count; i++) {
        bool invariant = loop && op->regions[1]->last->operands[i] == op->regions[1]->arguments[i];
        uint32_t node = add_node(self, invariant && core == REWRITE_NONE ? own_core(self, op->operands[i]) : core);
        self->values[op->results[i]->id].node = node;
        for (size_t r = 0; loop && r < op->region_count; r++)
            self->values[op->regions[r]->arguments[i]->id].node = node;
        if (loop)
            add_use(self, op->operands[i], node);
    }
    for (size_t r = 0; r < op->region_count; r++) {
        TRY(add_region(self, op->regions[r]));
        for (size_t i = 0; (!loop || r == 1) && i < op->result_count; i++)
            add_use(self, op->regions[r]->last->operands[i], self->values[op->results[i]->id].node);
    }
    return NULL;
}

static shoal_status_t add_op(placer_t *self, const ir_op_t *op) {
    int64_t core;
    if (strcmp(ir_call_target(op), "SPMDFullToShardShape") == 0)
        return status_hint(ir_op_error(self->rewrite->module, op, SHOAL_UNIMPLEMENTED,
                                       "a manual computation in this form needs one program for all cores"),
                           "export the program with Shardy, or give no argument or result a single core");
    TRY(mpmd_op_core(self->rewrite, op, &core));
    if (rewrite_is_control(op))
        return add_control(self, op, core);
    bool host = core == REWRITE_NONE && op->operand_count && ir_dict_int(op->attrs, IR_HOST_ATTR, 0);
    if (op->result_count == 0 || (core == REWRITE_NONE && !host && make_anywhere(self, op)))
        return NULL;
    if (op->kind == OP_OPTIMIZATION_BARRIER && core == REWRITE_NONE) {
        for (size_t i = 0; i < op->result_count; i++) {
            self->values[op->results[i]->id].node = add_node(self, own_core(self, op->operands[i]));
            add_use(self, op->operands[i], self->values[op->results[i]->id].node);
        }
        return NULL;
    }
    uint32_t node =
        add_node(self, core == REWRITE_NONE && !host && is_cast(op) ? own_core(self, op->operands[0]) : core);
    if (host)
        *node_at(self, node) = (graph_node_t){.core = (int32_t)self->rewrite->switches.host_core, .settled = true};
    for (size_t i = 0; i < op->result_count; i++)
        self->values[op->results[i]->id].node = node;
    rewrite_inputs(op, &self->inputs);
    VEC_EACH (input, &self->inputs)
        add_use(self, *input, node);
    return NULL;
}

static shoal_status_t add_region(placer_t *self, const ir_region_t *region) {
    for (const ir_op_t *op = region->first; op != region->last; op = op->next)
        TRY(add_op(self, op));
    return NULL;
}

/* The lowest core that holds the whole slot, MPMD_ANYWHERE if all do, or REWRITE_NONE if it is tiled or unplaced. */
static int64_t core_of_slot(const rewrite_slot_t *slot) {
    int64_t lowest = REWRITE_NONE;
    size_t holders = 0;
    if (slot->layout.position_count == 0 || layout_tile_count(&slot->layout, slot->shape.rank) > 1)
        return REWRITE_NONE;
    for (size_t core = slot->layout.position_count; core-- > 0;)
        if (slot->layout.tile_at[core] == 0)
            lowest = (int64_t)core, holders++;
    return holders == slot->layout.position_count ? MPMD_ANYWHERE : lowest;
}

static shoal_status_t build_graph(placer_t *self) {
    const ir_region_t *body = rewrite_main(self->rewrite)->body;
    VEC_EACH (slot, &self->rewrite->arguments)
        if (core_of_slot(slot) != MPMD_ANYWHERE)
            self->values[body->arguments[slot->index]->id].node = add_node(self, core_of_slot(slot));
    TRY(add_region(self, body));
    VEC_EACH (slot, &self->rewrite->results) {
        int64_t core = core_of_slot(slot);
        if (core == MPMD_ANYWHERE || (core == REWRITE_NONE && slot->layout.position_count))
            continue;
        uint32_t node =
            slot->updates ? self->values[body->arguments[slot->updates - 1]->id].node : add_node(self, core);
        self->result_nodes[slot->index] = node;
        add_use(self, body->last->operands[slot->index], node);
    }
    return NULL;
}

static int by_falling_size(const void *left, const void *right) {
    const rewrite_slot_t *a = *(const rewrite_slot_t *const *)left, *b = *(const rewrite_slot_t *const *)right;
    size_t a_size = shoal_shape_size(&a->shape), b_size = shoal_shape_size(&b->shape);
    return a_size != b_size ? (a_size < b_size ? 1 : -1) : a->index < b->index ? -1 : 1;
}

static void settle(graph_node_t *node, int32_t core) {
    node->core = core;
    node->annotated = node->settled = true;
}

/* Places the arguments that no annotation reaches. */
static void place_leftovers(placer_t *self) {
    rewrite_t *rewrite = self->rewrite;
    ir_value_t *const *arguments = rewrite_main(rewrite)->body->arguments;
    uint64_t *loads = NEW_ARRAY(uint64_t, rewrite->cores);
    VEC(const rewrite_slot_t *) loose = {0};
    VEC_EACH (slot, &rewrite->arguments) {
        uint32_t index = self->values[arguments[slot->index]->id].node;
        graph_node_t *node = index ? node_at(self, index) : NULL;
        bool spreads = slot->kind == SHOAL_KIND_PER_REPLICA ||
                       (slot->kind == SHOAL_KIND_VARIABLE && rewrite->switches.distribute_variables);
        if (node && node->core == GRAPH_NO_CORE && !spreads)
            settle(node, 0);
        if (node && node->core == GRAPH_NO_CORE)
            VEC_PUSH(&loose, slot);
        else if (node)
            loads[node->core] += shoal_shape_size(&slot->shape);
    }
    if (loose.count)
        qsort(loose.items, loose.count, sizeof *loose.items, by_falling_size);
    VEC_EACH (slot, &loose) {
        size_t lightest = 0;
        for (size_t core = 1; core < rewrite->cores; core++)
            lightest = loads[core] < loads[lightest] ? core : lightest;
        loads[lightest] += shoal_shape_size(&(*slot)->shape);
        settle(node_at(self, self->values[arguments[(*slot)->index]->id].node), (int32_t)lightest);
    }
    for (size_t i = 0; !rewrite->switches.distribute_variables && i < rewrite->results.count; i++) {
        graph_node_t *node = self->result_nodes[i] ? node_at(self, self->result_nodes[i]) : NULL;
        if (node && node->core == GRAPH_NO_CORE)
            node->core = 0, node->settled = true;
    }
    VEC_FREE(&loose);
    free(loads);
}

static void write_placement(placer_t *self, size_t value_count, mpmd_placement_t *out_placement) {
    rewrite_t *rewrite = self->rewrite;
    int32_t *core_of = ARENA_ARRAY(&rewrite->module->arena, int32_t, value_count);
    for (size_t id = 0; id < value_count; id++)
        core_of[id] = self->values[id].node ? node_at(self, self->values[id].node)->core : MPMD_ANYWHERE;
    VEC_EACH (slot, &rewrite->arguments)
        if (slot->layout.position_count == 0)
            rewrite_place_whole(rewrite, slot, core_of[rewrite_main(rewrite)->body->arguments[slot->index]->id]);
    VEC_EACH (slot, &rewrite->results)
        if (slot->layout.position_count == 0)
            rewrite_place_whole(rewrite, slot, node_at(self, self->result_nodes[slot->index])->core);
    out_placement->core_of = core_of;
}

shoal_status_t mpmd_place(rewrite_t *self, mpmd_placement_t *out_placement) {
    TRY(mpmd_read_layouts(self));
    size_t value_count = self->module->value_count;
    placer_t placer = {.rewrite = self,
                       .values = NEW_ARRAY(value_info_t, value_count + 1),
                       .result_nodes = NEW_ARRAY(uint32_t, self->results.count + 1)};
    shoal_status_t status = build_graph(&placer);
    if (!status) {
        graph_spread(&placer.graph);
        place_leftovers(&placer);
        graph_spread(&placer.graph);
        VEC_EACH (node, &placer.graph.nodes)
            node->core = MAX(node->core, 0);
        graph_cut(&placer.graph);
        write_placement(&placer, value_count, out_placement);
    }
    graph_free(&placer.graph);
    VEC_FREE(&placer.inputs);
    free(placer.values);
    free(placer.result_nodes);
    return status;
}
