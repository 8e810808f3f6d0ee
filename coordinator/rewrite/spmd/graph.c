#include "coordinator/rewrite/spmd/graph.h"

#include "common/base/hash.h"
#include "common/stablehlo/ir/build.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "common/tensor/layout.h"
#include "coordinator/rewrite/spmd/canonical.h"
#include "coordinator/rewrite/spmd/scan.h"

/* A longer chain of ops on constants is computed once, like any other value. */
#define MAX_INERT_DEPTH 8

/* The manual computations around an op. */
typedef struct {
    axis_set_t manual;
    const int64_t *core_at;
} scope_t;

typedef struct {
    spmd_graph_t *graph;
    const spmd_options_t *options;
    map_t groups;                       /* the first member of each sharding group, as a value */
    map_t specs;                        /* XLA's shardings, by their text's hash */
    axis_set_t first_mesh, tied_by_all; /* the axes that the first mesh ties, and that no sharding parts */
} import_t;

static shoal_status_t import_op(import_t *import, ir_op_t *op, scope_t scope);

static value_facts_t *facts_of(spmd_graph_t *graph, const ir_value_t *value) {
    while (graph->values.count <= value->id)
        VEC_PUSH(&graph->values, (value_facts_t){0});
    return &graph->values.items[value->id];
}

static spmd_node_t *node_of(spmd_graph_t *graph, const ir_value_t *value) {
    return &graph->nodes.items[graph_node_of(graph, value)];
}

static uint32_t new_node(spmd_graph_t *graph, const ir_type_t *type, axis_set_t manual) {
    spmd_node_t node = {.type = type, .sharding.rank = type->rank, .banned = manual};
    node.open = ir_type_is_static(type) && ir_type_elements(type) ? UINT32_MAX : 0;
    VEC_PUSH(&graph->nodes, node);
    return graph->nodes.count - 1;
}

static void define(spmd_graph_t *graph, const ir_value_t *value, axis_set_t manual) {
    bool is_tensor = value->type->kind == IR_TYPE_TENSOR;
    *facts_of(graph, value) = (value_facts_t){new_node(graph, value->type, manual), .manual = is_tensor ? manual : 0};
}

/* Gives a node its own sharding, less the axes that are manual there. */
static shoal_status_t annotate(spmd_graph_t *graph, uint32_t index, const spec_t *spec, axis_set_t manual,
                               const int64_t **out_core_at) {
    spmd_node_t *node = &graph->nodes.items[index];
    TRY(spec_check(spec, graph->grid.cores, node->type->kind == IR_TYPE_TENSOR ? node->type->rank : -1));
    if (spec->kind != SPEC_TILED || node->type->kind != IR_TYPE_TENSOR)
        return NULL;
    spec_placed_t placed = spec_place(spec, &graph->grid, node->type->rank, &graph->arena);
    node->sharding = (sharding_t){.rank = node->type->rank, .partial = placed.sharding.partial & ~manual};
    for (int d = 0; d < node->type->rank; d++)
        AXES_EACH (axis, placed.sharding.dims[d])
            if (!(manual >> axis & 1))
                node->sharding.dims[d] = axes_append(node->sharding.dims[d], axis);
    node->open &= spec->open;
    node->banned = manual | placed.replicated;
    node->annotated = true;
    memcpy(node->priorities, spec->priorities, sizeof node->priorities);
    if (out_core_at)
        *out_core_at = placed.core_at;
    return NULL;
}

/* ---- Meshes ----
 *
 * JAX names a result's sharding on the mesh of the latest constraint before it, or else on that of the arguments that
 * it comes from. Where that gives none or two, it takes the first argument's mesh, as it does for an argument from the
 * host. If no argument has a mesh, it takes the program's first for every result. A mesh is known here by the axes that
 * it ties, among which is always the first. */

static axis_set_t common_mesh(spmd_graph_t *graph, ir_value_t *const *values, size_t count) {
    axis_set_t common = 0;
    for (size_t i = 0; i < count; i++) {
        axis_set_t tied = facts_of(graph, values[i])->tied;
        if (common && tied && tied != common)
            return 0;
        common |= tied;
    }
    return common;
}

/* Returns the spec's mesh, or `otherwise` if it names none. */
static axis_set_t note_mesh(import_t *import, const spec_t *spec, axis_set_t otherwise) {
    if (spec->kind != SPEC_TILED || spec->device_count <= 1)
        return otherwise;
    axis_set_t tied = spec_tied_axes(spec, &import->graph->grid);
    import->tied_by_all &= tied;
    if (spec->on_mesh && !import->first_mesh)
        import->first_mesh = tied;
    return spec->on_mesh ? tied : otherwise;
}

/* Without Shardy the mesh is unknown, but its axes end wherever those of some sharding do. */
static void tie_slots(const import_t *import, graph_slot_t *slots, size_t count, bool have_own_meshes) {
    axis_set_t first = import->first_mesh ? import->first_mesh : import->tied_by_all;
    for (size_t i = 0; i < count; i++)
        slots[i].tied = !import->options->whole_axes ? 0 : have_own_meshes && slots[i].tied ? slots[i].tied : first;
}

/* ---- Links ---- */

static void link_copies(spmd_graph_t *graph, uint32_t a, uint32_t b) {
    const ir_type_t *type = graph->nodes.items[a].type;
    if (a == b || !type->rank || type->rank != graph->nodes.items[b].type->rank)
        return;
    const uint32_t *nodes = arena_copy(&graph->arena, (uint32_t[]){a, b}, 2 * sizeof a);
    VEC_PUSH(&graph->links, (spmd_link_t){rule_for_copies(type, 2, &graph->arena), nodes, 2, 0, 2, STAGE_DIRECT});
}

static void link_values(spmd_graph_t *graph, const ir_value_t *a, const ir_value_t *b) {
    link_copies(graph, graph_node_of(graph, a), graph_node_of(graph, b));
}

static void link_op(spmd_graph_t *graph, const ir_op_t *op, const rule_t *rule) {
    uint32_t operands = op->operand_count, count = operands + op->result_count;
    uint32_t *nodes = ARENA_ARRAY(&graph->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = graph_node_of(graph, i < operands ? op->operands[i] : op->results[i - operands]);
    spmd_link_t link = {rule, nodes, count, 0, count, rule->stage};
    bool broadcasts = op->kind == OP_BROADCAST_IN_DIM;
    if (broadcasts && ir_type_elements(op->operands[0]->type) == ir_type_elements(op->results[0]->type)) {
        link.stage = STAGE_DIRECT;
    } else if (broadcasts) { /* a small operand has the least say in a large result */
        VEC_PUSH(&graph->links, (spmd_link_t){rule, nodes, count, operands, count, STAGE_WIDENING});
        link.end_target = operands;
    } else if (op->kind == OP_SDY_PROPAGATION_BARRIER) {
        const char *direction = ir_dict_text(op->attrs, "allowed_direction", "");
        int64_t number = ir_dict_int(op->attrs, "allowed_direction", 0);
        link.first_target = number & 2 || !strcasecmp(direction, "backward") ? 0 : 1;
        link.end_target = number & 1 || !strcasecmp(direction, "forward") ? 2 : 1;
    }
    if (op->kind != OP_SDY_RESHARD)
        VEC_PUSH(&graph->links, link);
}

static void join_group(import_t *import, uint64_t group, ir_value_t *value) {
    ir_value_t *first = map_get(&import->groups, group);
    node_of(import->graph, value)->inert = false;
    if (first)
        link_values(import->graph, first, value);
    else
        map_put(&import->groups, group, value);
}

/* ---- Ops ---- */

static void find_inert(spmd_graph_t *graph, const ir_op_t *op) {
    bool spreads_scalar = op->kind == OP_BROADCAST_IN_DIM && !op->operands[0]->type->rank;
    bool inert = op->kind == OP_CONSTANT || op->kind == OP_IOTA || op->kind == OP_BROADCAST_IN_DIM ||
                 op->kind == OP_RESHAPE || op->kind == OP_TRANSPOSE || (ir_op_traits(op->kind) & IR_ELEMENTWISE);
    uint8_t depth = 0;
    for (size_t i = 0; inert && i < op->operand_count; i++) {
        depth = MAX(depth, facts_of(graph, op->operands[i])->depth + 1);
        inert = spreads_scalar || (node_of(graph, op->operands[i])->inert && depth <= MAX_INERT_DEPTH);
    }
    if (inert && !node_of(graph, op->results[0])->annotated) {
        node_of(graph, op->results[0])->inert = true;
        facts_of(graph, op->results[0])->depth = depth;
    }
}

/* How many leading operands an op is linear in, all together. */
static size_t linear_operands(const ir_op_t *op) {
    switch (op->kind) {
    case OP_ADD:
    case OP_BROADCAST_IN_DIM:
    case OP_CONCATENATE:
    case OP_NEGATE:
    case OP_RESHAPE:
    case OP_REVERSE:
    case OP_SLICE:
    case OP_SUBTRACT:
    case OP_TRANSPOSE: return op->operand_count;
    case OP_CONVERT: return dtype_is_float(op->operands[0]->type->dtype) && dtype_is_float(op->results[0]->type->dtype);
    case OP_DYNAMIC_SLICE: return 1;
    case OP_DYNAMIC_UPDATE_SLICE: return 2;
    default: return 0;
    }
}

static void inherit_unreduced(spmd_graph_t *graph, const ir_value_t *result, axis_set_t unreduced) {
    spmd_node_t *node = node_of(graph, result);
    if (unreduced && !node->annotated) {
        node->sharding.partial = unreduced;
        node->inert = false;
    }
}

/* A product is linear in either operand alone. */
static void find_unreduced(spmd_graph_t *graph, const ir_op_t *op, op_facts_t *facts) {
    facts->end_term = linear_operands(op);
    if (op->kind == OP_MULTIPLY || op->kind == OP_DOT_GENERAL) {
        facts->first_term = !node_of(graph, op->operands[0])->sharding.partial;
        facts->end_term = facts->first_term + 1;
    }
    if (!facts->end_term)
        return;
    facts->unreduced = ~0U;
    for (size_t i = facts->first_term; i < facts->end_term; i++)
        facts->unreduced &= node_of(graph, op->operands[i])->sharding.partial;
    inherit_unreduced(graph, op->results[0], facts->unreduced);
}

/* The dimensions in a Sharding call's "unspecified_dims=[0,2]". */
static uint32_t unspecified_dimensions(const ir_op_t *op) {
    const char *at = ir_dict_text(op->attrs, "backend_config", "");
    uint32_t open = 0;
    int64_t d = 0;
    if (scan_take(&at, "unspecified_dims") && scan_take(&at, "=") && scan_take(&at, "["))
        for (; scan_number(&at, &d) && d < SHOAL_MAX_RANK; scan_take(&at, ","))
            open |= 1U << d;
    return open;
}

static shoal_status_t read_result_spec(import_t *import, const ir_op_t *op, size_t index, spec_t *out_spec) {
    spmd_graph_t *graph = import->graph;
    const ir_attr_t *own = spec_shardy_leaf(ir_dict_get(op->attrs, "sharding"), 0);
    const ir_attr_t *hlo = ir_dict_get(op->attrs, "mhlo.sharding");
    if (own)
        return spec_from_shardy(graph->module, own, out_spec);
    if (!hlo || hlo->kind != IR_ATTR_STRING || ir_dict_get(op->attrs, "sdy.sharding"))
        return spec_from_attrs(graph->module, op->attrs, index, &graph->arena, out_spec);
    uint64_t key = hash_content(hlo->text, hlo->count).low + index;
    const spec_t *known = map_get(&import->specs, key);
    if (!known) {
        TRY(spec_from_hlo(hlo->text, hlo->count, index, &graph->arena, out_spec));
        map_put(&import->specs, key, arena_copy(&graph->arena, out_spec, sizeof *out_spec));
    } else {
        *out_spec = *known;
    }
    out_spec->open = unspecified_dimensions(op);
    return NULL;
}

static axis_set_t manual_axes_of(spmd_graph_t *graph, const spec_t *spec) {
    bool any = spec->role_of_all == SPEC_MANUAL;
    for (int i = 0; i < spec->digit_count; i++)
        any |= spec->digits[i].role == SPEC_MANUAL;
    return any ? spec_place(spec, &graph->grid, spec->rank, &graph->arena).manual : 0;
}

/* Defines the results. Without Shardy, an op is manual where an operand is, or where its sharding says so. */
static shoal_status_t import_results(import_t *import, ir_op_t *op, scope_t scope, op_facts_t *facts) {
    spmd_graph_t *graph = import->graph;
    axis_set_t mesh = common_mesh(graph, op->operands, op->operand_count);
    for (size_t i = 0; i < MAX(op->result_count, 1); i++) {
        spec_t spec = {0};
        TRY(read_result_spec(import, op, i, &spec));
        TRY(spec_check(&spec, graph->grid.cores, -1));
        axis_set_t stated = manual_axes_of(graph, &spec);
        facts->manual |= stated;
        facts->core = spec.kind == SPEC_MAXIMAL && facts->core < 0 ? spec.core : facts->core;
        if (i == op->result_count)
            break;
        axis_set_t manual = facts->edge == EDGE_EXIT ? scope.manual | stated : facts->manual;
        define(graph, op->results[i], manual);
        TRY(annotate(graph, graph_node_of(graph, op->results[i]), &spec, manual, NULL));
        facts_of(graph, op->results[i])->tied = note_mesh(import, &spec, mesh);
        if (spec.group)
            join_group(import, ~(uint64_t)spec.group, op->results[i]);
    }
    return NULL;
}

/* The manual axes of each dimension are the first of the whole value's sharding, as many as its shape implies. */
static shoal_status_t import_edge(spmd_graph_t *graph, const ir_op_t *op, op_facts_t *facts) {
    bool entering = facts->edge == EDGE_ENTER;
    const ir_value_t *whole = entering ? op->operands[0] : op->results[0];
    const ir_type_t *local = (entering ? op->results[0] : op->operands[0])->type;
    sharding_t cut = node_of(graph, whole)->sharding;
    bool fits = local->rank == cut.rank && local->dtype == whole->type->dtype;
    for (int d = 0; fits && d < cut.rank; d++) {
        cut.dims[d] = axes_within(cut.dims[d], facts->manual);
        fits = local->dims[d] * grid_size(&graph->grid, cut.dims[d]) == whole->type->dims[d];
    }
    if (!fits)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s is not what the manual axes of its sharding leave of %s",
                             ir_type_label(local).text, ir_type_label(whole->type).text);
    facts->rule = rule_for_manual_edge(op, entering, &cut, &graph->grid, &graph->arena);
    return NULL;
}

static shoal_status_t import_region(import_t *import, ir_region_t *region, scope_t scope) {
    for (ir_op_t *op = region->first, *next = NULL; op; op = next) {
        next = op->next;
        TRY(import_op(import, op, scope));
    }
    return NULL;
}

static shoal_status_t import_control_flow(import_t *import, ir_op_t *op, scope_t scope) {
    spmd_graph_t *graph = import->graph;
    bool branches = op->kind == OP_IF || op->kind == OP_CASE;
    for (size_t i = 0; !branches && i < op->operand_count; i++) {
        link_values(graph, op->operands[i], op->results[i]);
        facts_of(graph, op->results[i])->tied = facts_of(graph, op->operands[i])->tied;
        inherit_unreduced(graph, op->results[i], node_of(graph, op->operands[i])->sharding.partial);
    }
    for (size_t r = 0; r < op->region_count; r++) {
        ir_region_t *region = op->regions[r];
        for (size_t i = 0; i < region->argument_count; i++) {
            value_facts_t carried = *facts_of(graph, op->results[i]);
            *facts_of(graph, region->arguments[i]) = carried;
        }
        TRY(import_region(import, region, scope));
        for (size_t i = 0; (branches || r == 1) && i < op->result_count; i++) {
            link_values(graph, region->last->operands[i], op->results[i]);
            facts_of(graph, op->results[i])->tied = facts_of(graph, region->last->operands[i])->tied;
            if (branches)
                inherit_unreduced(graph, op->results[i], node_of(graph, region->last->operands[i])->sharding.partial);
        }
    }
    return NULL;
}

/* Without Shardy nothing says which devices a manual computation's ids mean, so its cores must be the grid's. */
static shoal_status_t check_edge_order(import_t *import, const ir_op_t *op, bool entering) {
    spmd_graph_t *graph = import->graph;
    const ir_op_t *whole = entering ? op->operands[0]->op : op;
    spec_t spec = {0};
    if (whole && ir_dict_get(whole->attrs, "mhlo.sharding"))
        TRY(read_result_spec(import, whole, 0, &spec));
    if (spec.kind != SPEC_TILED || spec.rank < 0)
        return NULL;
    spec_placed_t placed = spec_place(&spec, &graph->grid, spec.rank, &graph->arena);
    const int64_t *tile_at = placed.core_at ? sharding_tiles_at(&placed.sharding, &graph->grid, &graph->arena) : NULL;
    for (int64_t position = 0; tile_at && position < graph->grid.cores; position++)
        if (tile_at[placed.core_at[position]] != tile_at[grid_core(&graph->grid, position)])
            return status_hint(status_errorf(SHOAL_UNIMPLEMENTED, "its order of cores is not that of the program's "
                                                                  "other shardings"),
                               "use one mesh, or write it with Shardy");
    return NULL;
}

static shoal_status_t describe_op(import_t *import, ir_op_t *op, scope_t scope, op_facts_t *facts) {
    spmd_graph_t *graph = import->graph;
    for (size_t i = 0; i < op->result_count; i++)
        if (!ir_type_is_static(op->results[i]->type))
            return status_errorf(SHOAL_UNIMPLEMENTED, "%s has no static shape, so it cannot be cut over cores",
                                 ir_type_label(op->results[i]->type).text);
    TRY(import_results(import, op, scope, facts));
    if (facts->edge) {
        TRY(check_edge_order(import, op, facts->edge == EDGE_ENTER));
        return import_edge(graph, op, facts);
    }
    facts->rule = rule_for_op(op, &graph->arena);
    find_inert(graph, op);
    find_unreduced(graph, op, facts);
    return NULL;
}

/* `scope` is what lies outside the op: for an edge, `inner` adds the axes that are manual on its other side. */
static shoal_status_t import_plain_op(import_t *import, ir_op_t *op, scope_t scope, axis_set_t inner) {
    spmd_graph_t *graph = import->graph;
    op_facts_t *facts = ARENA_NEW(&graph->arena, op_facts_t);
    *facts = (op_facts_t){.manual = scope.manual | inner, .edge = spmd_edge_of(op), .core = SPMD_NOT_MAXIMAL};
    map_put(&graph->ops, (uintptr_t)op, facts);
    for (size_t i = 0; i < op->operand_count; i++) {
        value_facts_t *operand = facts_of(graph, op->operands[i]);
        operand->uses++;
        facts->manual |= operand->manual;
    }
    TRY(spmd_op_context(describe_op(import, op, scope, facts), graph->module, op));
    if (facts->rule && facts->rule->factor_count)
        link_op(graph, op, facts->rule);
    graph->last_channel = MAX(graph->last_channel, MIN(ir_channel(op), INT32_MAX));
    if (op->kind == OP_WHILE || op->kind == OP_IF || op->kind == OP_CASE || op->kind == OP_OPTIMIZATION_BARRIER)
        return import_control_flow(import, op, (scope_t){facts->manual, scope.core_at});
    for (size_t r = 0; r < op->region_count; r++)
        ir_resolve(op->regions[r]);
    return NULL;
}

/* ---- Shardy's manual computations, inlined between the edges that programs without Shardy have ---- */

static shoal_status_t add_marker(import_t *import, ir_op_t *site, const char *edge, const ir_type_t *type,
                                 const ir_attr_t *sharding, scope_t scope, axis_set_t inner, ir_value_t **value) {
    ir_module_t *module = import->graph->module;
    if (type->kind != IR_TYPE_TENSOR || (!edge && !sharding))
        return NULL;
    ir_builder_t builder = ir_builder_before(module, site);
    *value = ir_build(&builder, edge ? OP_CUSTOM_CALL : OP_SDY_SHARDING_CONSTRAINT, value, 1, type);
    ir_with_attr(&builder, *value, "sharding", sharding);
    if (edge)
        ir_with_attr(&builder, *value, "call_target_name", ir_attr_string(module, edge));
    TRY(import_plain_op(import, (*value)->op, scope, edge ? inner : 0));
    node_of(import->graph, *value)->banned |= inner;
    return NULL;
}

static shoal_status_t import_manual(import_t *import, ir_op_t *op, scope_t scope) {
    spmd_graph_t *graph = import->graph;
    ir_region_t *body = op->regions[0];
    spec_t spec = {0};
    TRY(spmd_op_context(spmd_manual_spec(graph->module, op, graph->grid.cores, &spec), graph->module, op));
    spec_placed_t placed = spec_place(&spec, &graph->grid, 0, &graph->arena);
    scope_t inner = {scope.manual | placed.manual, placed.manual ? placed.core_at : scope.core_at};
    for (size_t i = 0; i < op->operand_count; i++) {
        ir_value_t *value = op->operands[i];
        const ir_attr_t *sharding = spec_shardy_leaf(ir_dict_get(op->attrs, "in_shardings"), i);
        TRY(add_marker(import, op, NULL, value->type, sharding, scope, inner.manual, &value));
        TRY(add_marker(import, op, "SPMDFullToShardShape", body->arguments[i]->type, NULL, scope, inner.manual,
                       &value));
        ir_replace(body->arguments[i], value);
    }
    ir_builder_t builder = ir_builder_before(graph->module, op);
    while (body->first != body->last) {
        ir_op_t *moved = body->first;
        ir_op_move(&builder, moved);
        TRY(import_op(import, moved, inner));
    }
    for (size_t i = 0; i < op->result_count; i++) {
        ir_value_t *value = ir_current(body->last->operands[i]);
        TRY(add_marker(import, op, "SPMDShardToFullShape", op->results[i]->type,
                       spec_shardy_leaf(ir_dict_get(op->attrs, "out_shardings"), i), scope, inner.manual, &value));
        ir_replace(op->results[i], value);
    }
    ir_op_remove(op);
    return NULL;
}

static shoal_status_t import_op(import_t *import, ir_op_t *op, scope_t scope) {
    spmd_graph_t *graph = import->graph;
    for (size_t i = 0; i < op->operand_count; i++)
        op->operands[i] = ir_current(op->operands[i]);
    if (op->kind == OP_SDY_MANUAL_COMPUTATION)
        return import_manual(import, op, scope);
    if (op->kind == OP_SDY_SHARDING_GROUP) {
        join_group(import, ir_dict_int(op->attrs, "group_id", 0), op->operands[0]);
        ir_op_remove(op);
        return NULL;
    }
    op->kind = op->kind == OP_SDY_CONSTANT ? OP_CONSTANT : op->kind;
    op->kind = spmd_is_constraint_call(op) ? OP_SDY_SHARDING_CONSTRAINT : op->kind;
    bool is_manual = scope.manual || (op->operand_count && facts_of(graph, op->operands[0])->manual);
    ir_op_t *previous = op->previous;
    spmd_adapt_op(graph->module, op, &graph->grid, graph->replicas, is_manual, scope.core_at);
    for (ir_op_t *added = previous ? previous->next : op->parent->first; added != op; added = added->next)
        TRY(import_plain_op(import, added, scope, 0));
    return import_plain_op(import, op, scope, 0);
}

/* ---- Arguments and results ---- */

static shoal_status_t annotate_slot(import_t *import, size_t index, graph_slot_t *slot, ir_value_t *value) {
    spmd_graph_t *graph = import->graph;
    spec_t spec;
    TRY(spmd_slot_spec(graph->module, import->options, index, &graph->arena, &spec));
    TRY(annotate(graph, slot->node, &spec, 0, &slot->core_at));
    slot->tied = note_mesh(import, &spec, facts_of(graph, value)->tied);
    if (spec.kind == SPEC_MAXIMAL)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "lies on one core, which takes one program for each core (MPMD)");
    if (spec.group)
        join_group(import, ~(uint64_t)spec.group, value);
    return NULL;
}

/* A result that updates an argument shares its node. A fixed layout beats a sharding, and then the argument wins. */
static shoal_status_t tie_update(import_t *import, size_t result, size_t argument) {
    spmd_graph_t *graph = import->graph;
    const spmd_options_t *options = import->options;
    if (argument >= graph->main->body->argument_count ||
        graph->main->body->arguments[argument]->type != graph->main->result_types[result])
        return status_errorf(SHOAL_INVALID_ARGUMENT, "updates argument %zu, which is not of its type", argument);
    graph_slot_t *old = &graph->arguments[argument], *new = &graph->results[result];
    spmd_node_t *kept = &graph->nodes.items[old->node], *other = &graph->nodes.items[new->node];
    const shoal_layout_t *old_layout = options->arguments ? options->arguments[argument].layout : NULL;
    const shoal_layout_t *new_layout = options->results[result].layout;
    if (old_layout && new_layout && !layout_equal(old_layout, new_layout, kept->type->rank))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "has another layout than argument %zu, which it updates",
                             argument);
    if (other->annotated && !old_layout && (new_layout || !kept->annotated)) {
        *kept = *other;
        old->core_at = new->core_at;
    }
    *new = *old;
    return NULL;
}

static shoal_status_t import_main(import_t *import) {
    spmd_graph_t *graph = import->graph;
    const spmd_options_t *options = import->options;
    ir_region_t *body = graph->main->body;
    for (size_t i = 0; i < body->argument_count; i++) {
        define(graph, body->arguments[i], 0);
        graph->arguments[i].node = graph_node_of(graph, body->arguments[i]);
        shoal_status_t status = ir_type_is_static(body->arguments[i]->type)
                                    ? annotate_slot(import, i, &graph->arguments[i], body->arguments[i])
                                    : status_errorf(SHOAL_UNIMPLEMENTED, "has no static shape to cut over cores");
        TRY(spmd_slot_context(status, graph->module, options, i));
        facts_of(graph, body->arguments[i])->tied = graph->arguments[i].tied;
    }
    bool arguments_have_mesh = import->first_mesh;
    TRY(import_region(import, body, (scope_t){0}));
    for (size_t i = 0; i < graph->main->result_count; i++) {
        size_t index = body->argument_count + i, updates = options->results ? options->results[i].updates : 0;
        graph->results[i].node = new_node(graph, graph->main->result_types[i], 0);
        shoal_status_t status = annotate_slot(import, index, &graph->results[i], body->last->operands[i]);
        if (!status && updates)
            status = tie_update(import, i, updates - 1);
        TRY(spmd_slot_context(status, graph->module, options, index));
        link_copies(graph, graph_node_of(graph, body->last->operands[i]), graph->results[i].node);
    }
    tie_slots(import, graph->arguments, body->argument_count, true);
    tie_slots(import, graph->results, graph->main->result_count, arguments_have_mesh);
    return NULL;
}

shoal_status_t spmd_import(spmd_graph_t *out_graph, ir_module_t *module, const spmd_options_t *options) {
    spmd_graph_t *graph = out_graph;
    *graph =
        (spmd_graph_t){.module = module, .main = ir_module_find(module, "main"), .replicas = MAX(options->replicas, 1)};
    spmd_canonicalize(module, graph->main->body);
    graph->grid = spmd_choose_grid(module, options, &graph->arena);
    graph->arguments = ARENA_ARRAY(&graph->arena, graph_slot_t, graph->main->body->argument_count);
    graph->results = ARENA_ARRAY(&graph->arena, graph_slot_t, graph->main->result_count);
    import_t import = {.graph = graph, .options = options, .tied_by_all = ~0U};
    shoal_status_t status = import_main(&import);
    map_free(&import.groups);
    map_free(&import.specs);
    return status;
}

void spmd_graph_free(spmd_graph_t *self) {
    arena_clear(&self->arena);
    VEC_FREE(&self->nodes);
    VEC_FREE(&self->values);
    VEC_FREE(&self->links);
    map_free(&self->ops);
}
