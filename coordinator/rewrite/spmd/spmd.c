/* The SPMD partitioner starts here, at spmd_partition.
 *
 * A user says how a few values are cut over the cores, and writes the rest as if for one device. We must decide how
 * every other value is cut, and produce one program that each core runs on its own shards. With two cores:
 *
 *   y = dot(x, w)             x: [8, 6] cut by columns, w: [6, 4] cut by rows
 *
 *   terms = dot(x, w)         x: [8, 3], w: [3, 4], and each core has half of the terms of every sum
 *   y = all_reduce(terms)
 *
 * That takes four phases:
 *
 *   import      reads the annotations, in any notation, onto one grid (survey.c, spec*.c, grid.c), and builds a graph
 * of the values whose shardings bear on each other (graph.c) propagate   spreads shardings through the graph until each
 * value has one (propagate.c) search      where that left a choice, partitions each way and keeps the cheapest
 * (search.c, automatic.c) partition   rewrites op by op, with collectives where a value is not cut as its user needs
 * (partitioner.c)
 *
 * Few ops have code of their own in these phases. Most are described by a rule (rule.h), which says only which of their
 * dimensions go together. */
#include "coordinator/rewrite/spmd/spmd.h"

#include <inttypes.h>

#include "common/base/bounds.h"
#include "common/stablehlo/ir/print.h"
#include "coordinator/rewrite/spmd/partitioner.h"
#include "coordinator/rewrite/spmd/scan.h"
#include "coordinator/rewrite/spmd/search.h"

static int64_t maximal_core(const spec_t *spec) {
    return spec->kind == SPEC_MAXIMAL ? spec->core : SPMD_NOT_MAXIMAL;
}

shoal_status_t spmd_maximal_core(const ir_module_t *module, ir_dict_t attrs, size_t index, int64_t *out_core) {
    arena_t arena = {0};
    spec_t spec = {0};
    shoal_status_t status = spec_from_attrs(module, attrs, index, &arena, &spec);
    *out_core = maximal_core(&spec);
    arena_clear(&arena);
    return status;
}

shoal_status_t spmd_text_maximal_core(const char *sharding, int64_t *out_core) {
    *out_core = sharding ? spec_job_core(sharding) : SPMD_NOT_MAXIMAL;
    if (!sharding || scan_peek(&sharding) != '{')
        return NULL;
    arena_t arena = {0};
    spec_t spec = {0};
    shoal_status_t status = spec_from_hlo(sharding, strlen(sharding), 0, &arena, &spec);
    *out_core = maximal_core(&spec);
    arena_clear(&arena);
    return status;
}

/* ---- What the caller is told ---- */

/* In XLA's notation, over the grid's positions. */
static const ir_attr_t *describe(const spmd_graph_t *graph, const sharding_t *sharding) {
    const grid_t *grid = &graph->grid;
    if (!sharding_used(sharding))
        return ir_attr_string(graph->module, "{replicated}");
    axes_t partial = axes_of_set(sharding->partial), copies = axes_of_set(grid_all(grid) & ~sharding_used(sharding));
    text_t text = {0};
    text_puts(&text, "{devices=[");
    for (int d = 0; d < sharding->rank; d++)
        text_printf(&text, "%" PRId64 ",", grid_size(grid, sharding->dims[d]));
    text_printf(&text, "%" PRId64 ",%" PRId64 "]<=", grid_size(grid, partial), grid_size(grid, copies));
    for (int axis = 0; axis < grid->count; axis++)
        text_printf(&text, "%s%" PRId64, axis ? "," : "[", grid->sizes[axis]);
    const char *separator = "]T(";
    AXES_EACH (axis, axes_join(axes_join(sharding_axes(sharding), partial), copies)) {
        text_printf(&text, "%s%" PRId64, separator, axis);
        separator = ",";
    }
    text_puts(&text, ") last_tile_dims={unreduced, replicated}}");
    const ir_attr_t *attr = ir_attr_string(graph->module, text_string(&text));
    text_free(&text);
    return attr;
}

static void describe_region(const spmd_graph_t *graph, const sharding_t *shardings, ir_region_t *region) {
    IR_EACH_OP (op, region) {
        if (!graph_op(graph, op))
            return;
        if (op->result_count == 1) {
            spmd_drop_annotations(graph->module, &op->attrs);
            ir_dict_set(graph->module, &op->attrs, "mhlo.sharding",
                        describe(graph, &shardings[graph_node_of(graph, op->results[0])]));
        }
        for (size_t r = 0; r < op->region_count; r++)
            describe_region(graph, shardings, op->regions[r]);
    }
}

/* The annotations that this writes are dropped with the program's own. */
static void dump_shardings(const spmd_graph_t *graph, const sharding_t *shardings, const rewrite_observer_t *observer) {
    ir_function_t *main = graph->main;
    for (size_t i = 0; i < main->body->argument_count; i++) {
        spmd_drop_annotations(graph->module, &main->argument_attrs[i]);
        ir_dict_set(graph->module, &main->argument_attrs[i], "mhlo.sharding",
                    describe(graph, &shardings[graph->arguments[i].node]));
    }
    describe_region(graph, shardings, main->body);
    text_t text = {0};
    ir_print(graph->module, (ir_print_options_t){0}, &text);
    observer->dump(observer->context, "propagate", text_string(&text));
    text_free(&text);
}

/* Slots with the same axes share their list of tiles. */
static spmd_layout_t *make_layouts(const spmd_graph_t *graph, const sharding_t *shardings, const graph_slot_t *slots,
                                   size_t count, arena_t *arena) {
    spmd_layout_t *layouts = ARENA_ARRAY(arena, spmd_layout_t, count);
    map_t tables = {0};
    for (size_t i = 0; i < count; i++) {
        const sharding_t *sharding = &shardings[slots[i].node];
        grid_t grid = graph->grid;
        grid.core_at = slots[i].core_at ? slots[i].core_at : grid.core_at;
        int64_t *tile_at = slots[i].core_at ? NULL : map_get(&tables, sharding_axes(sharding));
        tile_at = tile_at ? tile_at : sharding_tiles_at(sharding, &grid, arena);
        if (!slots[i].core_at)
            map_put(&tables, sharding_axes(sharding), tile_at);
        layouts[i].layout = (shoal_layout_t){.position_count = grid.cores, .tile_at = tile_at};
        for (int d = 0; d < SHOAL_MAX_RANK; d++)
            layouts[i].layout.tiles[d] = d < sharding->rank ? grid_size(&grid, sharding->dims[d]) : 1;
        sharding_t terms = {.rank = 1, .dims = {axes_of_set(sharding->partial)}};
        layouts[i].term_at = sharding->partial ? sharding_tiles_at(&terms, &grid, arena) : NULL;
    }
    map_free(&tables);
    return layouts;
}

static const char *op_label(const ir_op_t *op) {
    return ir_dict_text(op->attrs, "call_target_name", ir_op_name(op->kind));
}

/* One line for each kind of op that had no rule. */
static void add_notices(const partitioner_t *partitioner, arena_t *arena, spmd_outcome_t *outcome) {
    const ir_op_t **firsts = ARENA_ARRAY(arena, const ir_op_t *, MAX_SPMD_NOTICES);
    size_t counts[MAX_SPMD_NOTICES] = {0}, kinds = 0;
    VEC_EACH (op, &partitioner->gathered) {
        size_t kind = 0;
        while (kind < kinds && strcmp(op_label(firsts[kind]), op_label(*op)) != 0)
            kind++;
        if (kind == kinds && kinds < MAX_SPMD_NOTICES)
            firsts[kinds++] = *op;
        if (kind < kinds)
            counts[kind]++;
    }
    for (size_t kind = 0; kind < kinds; kind++) {
        const ir_loc_t *loc = firsts[kind]->loc;
        const ir_place_t *place = !loc ? NULL : loc->source.file ? &loc->source : loc->text.file ? &loc->text : NULL;
        outcome->notices[outcome->notice_count++] = arena_printf(
            arena, "%s%s%s has no partitioning rule: its operands are gathered, and every core computes all of it",
            place ? arena_printf(arena, "%s:%u: ", label_printable(place->file).text, place->line) : "",
            label_printable(op_label(firsts[kind])).text,
            counts[kind] > 1 ? arena_printf(arena, " (%zu times)", counts[kind]) : "");
    }
}

/* ---- Partitioning ---- */

static shoal_status_t partition_graph(spmd_graph_t *graph, const spmd_options_t *options, arena_t *arena,
                                      spmd_outcome_t *outcome) {
    ir_function_t *main = graph->main;
    search_result_t found = {0};
    if (options->automatic)
        TRY(search_automatic(graph, options->memory_bytes, &found));
    else
        found = search_annotated(graph, options->memory_bytes);
    if (options->observer && options->observer->dump)
        dump_shardings(graph, found.shardings, options->observer);
    outcome->arguments = make_layouts(graph, found.shardings, graph->arguments, main->body->argument_count, arena);
    outcome->results = make_layouts(graph, found.shardings, graph->results, main->result_count, arena);
    partitioner_t partitioner = {.graph = graph, .shardings = found.shardings, .regathers = found.regathers};
    main->body = partitioner_run(&partitioner, graph->module);
    ir_function_sync_results(graph->module, main);
    add_notices(&partitioner, arena, outcome);
    partitioner_free(&partitioner);
    free(found.shardings);
    return NULL;
}

static spmd_layout_t *whole_layouts(size_t count, arena_t *arena) {
    spmd_layout_t *layouts = ARENA_ARRAY(arena, spmd_layout_t, count);
    shoal_layout_t whole = {.position_count = 1, .tile_at = ARENA_NEW(arena, int64_t)};
    for (int d = 0; d < SHOAL_MAX_RANK; d++)
        whole.tiles[d] = 1;
    for (size_t i = 0; i < count; i++)
        layouts[i].layout = whole;
    return layouts;
}

shoal_status_t spmd_partition(ir_module_t *module, const spmd_options_t *options, arena_t *arena,
                              spmd_outcome_t *out_outcome) {
    ir_function_t *main = ir_module_find(module, "main");
    size_t replicas = MAX(options->replicas, 1);
    if (!options->cores || options->cores > MAX_LOGICAL_DEVICES / replicas)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%zu replicas of %zu cores: a program runs on 1 to %d devices",
                             replicas, options->cores, MAX_LOGICAL_DEVICES);
    *out_outcome = (spmd_outcome_t){.notices = ARENA_ARRAY(arena, const char *, MAX_SPMD_NOTICES)};
    if (options->cores == 1) {
        TRY(spmd_strip(module, (int64_t)replicas));
        out_outcome->arguments = whole_layouts(main->body->argument_count, arena);
        out_outcome->results = whole_layouts(main->result_count, arena);
    } else {
        spmd_graph_t graph;
        shoal_status_t status = spmd_import(&graph, module, options);
        status = status ? status : partition_graph(&graph, options, arena, out_outcome);
        spmd_graph_free(&graph);
        TRY(status);
    }
    for (size_t i = 0; i < main->body->argument_count; i++)
        spmd_drop_annotations(module, &main->argument_attrs[i]);
    for (size_t i = 0; i < main->result_count; i++)
        spmd_drop_annotations(module, &main->result_attrs[i]);
    module->meshes = (ir_dict_t){0};
    return NULL;
}
