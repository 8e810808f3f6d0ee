/* Finds a program's annotations, chooses the grid for them, and takes them out. */
#include "common/base/hash.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/spmd/canonical.h"
#include "coordinator/rewrite/spmd/graph.h"

static const spmd_slot_t *slot_at(const ir_function_t *main, const spmd_options_t *options, size_t index) {
    static const spmd_slot_t plain = {0};
    size_t arguments = main->body->argument_count;
    const spmd_slot_t *slots = index < arguments ? options->arguments : options->results;
    return slots ? &slots[index < arguments ? index : index - arguments] : &plain;
}

shoal_status_t spmd_slot_spec(const ir_module_t *module, const spmd_options_t *options, size_t index, arena_t *arena,
                              spec_t *out_spec) {
    const ir_function_t *main = ir_module_find(module, "main");
    const spmd_slot_t *slot = slot_at(main, options, index);
    size_t arguments = main->body->argument_count;
    const ir_type_t *type =
        index < arguments ? main->body->arguments[index]->type : main->result_types[index - arguments];
    *out_spec = (spec_t){0};
    if (type->kind != IR_TYPE_TENSOR)
        return NULL;
    if (slot->layout && slot->layout->position_count != options->cores)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the layout is over %zu cores, but a replica has %zu",
                             slot->layout->position_count, options->cores);
    if (slot->layout)
        return spec_from_layout(slot->layout, type->rank, arena, out_spec);
    if (slot->sharding && *slot->sharding)
        return spec_from_job(module, slot->sharding, options->mesh, (int64_t)options->cores, arena, out_spec);
    return spec_from_attrs(module,
                           index < arguments ? main->argument_attrs[index] : main->result_attrs[index - arguments], 0,
                           arena, out_spec);
}

shoal_status_t spmd_slot_context(shoal_status_t status, const ir_module_t *module, const spmd_options_t *options,
                                 size_t index) {
    if (!status)
        return NULL;
    const ir_function_t *main = ir_module_find(module, "main");
    const char *name = slot_at(main, options, index)->name;
    size_t arguments = main->body->argument_count;
    const char *side = index < arguments ? "argument" : "result";
    if (name && *name)
        return status_context(status, "%s \"%s\"", side, label_printable(name).text);
    return status_context(status, "%s %zu", side, index < arguments ? index : index - arguments);
}

shoal_status_t spmd_op_context(shoal_status_t status, const ir_module_t *module, const ir_op_t *op) {
    if (!status)
        return NULL;
    shoal_status_t placed = ir_op_error(module, op, shoal_status_code(status), "%s", shoal_status_message(status));
    shoal_status_free(status);
    return placed;
}

static bool calls(const ir_op_t *op, const char *target) {
    return op->kind == OP_CUSTOM_CALL && op->operand_count == 1 && op->result_count == 1 &&
           strcmp(ir_call_target(op), target) == 0;
}

spmd_edge_t spmd_edge_of(const ir_op_t *op) {
    return calls(op, "SPMDFullToShardShape") ? EDGE_ENTER : calls(op, "SPMDShardToFullShape") ? EDGE_EXIT : EDGE_NONE;
}

bool spmd_is_constraint_call(const ir_op_t *op) {
    return calls(op, "Sharding") && op->operands[0]->type == op->results[0]->type;
}

shoal_status_t spmd_manual_spec(const ir_module_t *module, const ir_op_t *op, int64_t cores, spec_t *out_spec) {
    const ir_attr_t *axes = ir_dict_get(op->attrs, "manual_axes");
    const ir_attr_t *sharding = spec_shardy_leaf(ir_dict_get(op->attrs, "in_shardings"), 0);
    sharding = sharding ? sharding : spec_shardy_leaf(ir_dict_get(op->attrs, "out_shardings"), 0);
    if (!axes || !sharding) { /* nothing names the mesh */
        const ir_attr_t *names = axes && axes->kind == IR_ATTR_STRUCT ? ir_dict_get(axes->fields, "axes") : NULL;
        *out_spec = spec_uniform(names && names->count ? SPEC_MANUAL : SPEC_UNUSED);
        return NULL;
    }
    TRY(spec_from_manual_axes(module, sharding, axes, out_spec));
    if (out_spec->kind != SPEC_TILED || !out_spec->digit_count)
        *out_spec = spec_uniform(SPEC_UNUSED);
    return spec_check(out_spec, cores, -1);
}

/* ---- Choosing the grid ---- */

typedef struct {
    const ir_module_t *module;
    arena_t *arena;
    int64_t cores;
    spec_cuts_t manual_cuts, cuts;
    const int64_t *devices; /* the first order of cores other than their own */
    bool own_order;         /* some sharding takes the cores in their own order */
    map_t seen;             /* XLA's shardings, by their text's hash */
} sharding_survey_t;

static void note(sharding_survey_t *survey, shoal_status_t status, const spec_t *spec, bool is_manual) {
    status = status ? status : spec_check(spec, survey->cores, -1);
    shoal_status_free(status);
    if (status || spec->kind != SPEC_TILED || spec->device_count <= 1)
        return;
    for (int i = 0; i < spec->cuts.count; i++)
        spec_add_cut(is_manual ? &survey->manual_cuts : &survey->cuts, spec->cuts.at[i]);
    survey->own_order |= !spec->devices && spec->digit_count && spec->digits[0].role != SPEC_UNUSED;
    survey->devices = survey->devices ? survey->devices : spec->devices;
}

static void survey_op(sharding_survey_t *survey, const ir_op_t *op) {
    spec_t spec = {0};
    const ir_attr_t *shardy = spec_shardy_leaf(ir_dict_get(op->attrs, "sharding"), 0);
    const ir_attr_t *hlo = ir_dict_get(op->attrs, "mhlo.sharding");
    if (op->kind == OP_SDY_MANUAL_COMPUTATION) {
        note(survey, spmd_manual_spec(survey->module, op, survey->cores, &spec), &spec, true);
    } else if (spmd_edge_of(op)) {
        const ir_op_t *whole = spmd_edge_of(op) == EDGE_ENTER && op->operands[0]->op ? op->operands[0]->op : op;
        note(survey, spec_from_attrs(survey->module, whole->attrs, 0, survey->arena, &spec), &spec, true);
    } else if (shardy) {
        note(survey, spec_from_shardy(survey->module, shardy, &spec), &spec, false);
    } else if (!hlo || hlo->kind != IR_ATTR_STRING ||
               !map_put(&survey->seen, hash_checksum(hlo->text, hlo->count).low, survey)) {
        note(survey, spec_from_attrs(survey->module, op->attrs, 0, survey->arena, &spec), &spec, false);
    }
    for (size_t r = 0; r < op->region_count; r++)
        IR_EACH_OP (inner, op->regions[r])
            survey_op(survey, inner);
}

grid_t spmd_choose_grid(const ir_module_t *module, const spmd_options_t *options, arena_t *arena) {
    sharding_survey_t survey = {.module = module, .arena = arena, .cores = (int64_t)options->cores};
    const ir_function_t *main = ir_module_find(module, "main");
    for (size_t i = 0; i < main->body->argument_count + main->result_count; i++) {
        spec_t spec = {0};
        note(&survey, spmd_slot_spec(module, options, i, arena, &spec), &spec, false);
    }
    IR_EACH_OP (op, main->body)
        survey_op(&survey, op);
    map_free(&survey.seen);
    for (int i = 0; i < survey.cuts.count; i++)
        spec_add_cut(&survey.manual_cuts, survey.cuts.at[i]);
    return spec_grid(&survey.manual_cuts, survey.cores, survey.own_order ? NULL : survey.devices);
}

/* ---- Stripping ---- */

void spmd_drop_annotations(ir_module_t *module, ir_dict_t *attrs) {
    static const char *const names[] = {"sdy.sharding", "mhlo.sharding", "sdy.sharding_rule", SPMD_STARTS_ATTR};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (ir_dict_get(*attrs, names[i]))
            ir_dict_set(module, attrs, names[i], NULL);
}

static shoal_status_t pass_through(const ir_module_t *module, const ir_op_t *op, ir_value_t *value, ir_value_t *same) {
    if (value->type != same->type)
        return status_hint(ir_op_error(module, op, SHOAL_INVALID_ARGUMENT, "is written for several cores, but has one"),
                           "set `cores` to the size of its mesh");
    ir_replace(value, same);
    return NULL;
}

static shoal_status_t inline_body(ir_module_t *module, ir_op_t *op) {
    ir_region_t *body = op->regions[0];
    ir_builder_t builder = ir_builder_before(module, op);
    for (size_t i = 0; i < op->operand_count; i++)
        TRY(pass_through(module, op, body->arguments[i], op->operands[i]));
    for (size_t i = 0; i < op->result_count; i++)
        TRY(pass_through(module, op, op->results[i], body->last->operands[i]));
    while (body->first != body->last)
        ir_op_move(&builder, body->first);
    ir_op_remove(op);
    return NULL;
}

static shoal_status_t strip_region(ir_module_t *module, ir_region_t *region, int64_t replicas, bool is_manual) {
    const grid_t grid = {.cores = 1};
    IR_EACH_OP (op, region) {
        spec_t spec;
        if (op->kind == OP_SDY_MANUAL_COMPUTATION)
            TRY(spmd_op_context(spmd_manual_spec(module, op, 1, &spec), module, op));
        for (size_t r = 0; r < op->region_count; r++)
            TRY(strip_region(module, op->regions[r], replicas, is_manual || op->kind == OP_SDY_MANUAL_COMPUTATION));
        spmd_drop_annotations(module, &op->attrs);
        if (is_manual)
            spmd_adapt_op(module, op, &grid, replicas, true, NULL);
        if (op->kind == OP_SDY_MANUAL_COMPUTATION) {
            TRY(inline_body(module, op));
        } else if (op->kind == OP_SDY_CONSTANT) {
            op->kind = OP_CONSTANT;
        } else if (op->kind == OP_SDY_SHARDING_GROUP) {
            ir_op_remove(op);
        } else if (op->kind == OP_SDY_SHARDING_CONSTRAINT || op->kind == OP_SDY_RESHARD ||
                   op->kind == OP_SDY_PROPAGATION_BARRIER || spmd_is_constraint_call(op) || spmd_edge_of(op)) {
            TRY(pass_through(module, op, op->results[0], op->operands[0]));
            ir_op_remove(op);
        }
    }
    return NULL;
}

shoal_status_t spmd_strip(ir_module_t *module, int64_t replicas) {
    ir_region_t *body = ir_module_find(module, "main")->body;
    TRY(strip_region(module, body, replicas, false));
    ir_resolve(body);
    return NULL;
}
