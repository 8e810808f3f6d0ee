#include "worker/tools/replay/inspector.h"

#include <inttypes.h>

#include "common/stablehlo/ir/build.h"
#include "worker/diagnose/scan.h"
#include "worker/execute/schedule.h"

typedef struct {
    device_t device;
    device_t *sides[2];
    size_t side_count;
    findings_t *findings;
} inspector_device_t;

/* One op, or a whole piece, compiled on each side. */
typedef struct {
    device_executable_t *executables[2];
    value_list_t inputs, outputs;
} inspector_unit_t;

typedef struct {
    ir_module_t *module;
    inspector_unit_t *whole;
    map_t units; /* by op */
} inspected_piece_t;

typedef struct {
    const inspector_device_t *inspector;
    inspected_piece_t *piece;
    const device_launch_t *launch;
    blob_t **values; /* by id; NULL for a token */
} inspector_walk_t;

static bool is_token(const ir_value_t *value) {
    return value->type->kind == IR_TYPE_TOKEN;
}

static void unit_destroy(const inspector_device_t *self, inspector_unit_t *unit) {
    for (size_t side = 0; side < self->side_count; side++)
        if (unit->executables[side])
            self->sides[side]->vtable->unload(self->sides[side], unit->executables[side]);
    VEC_FREE(&unit->inputs);
    VEC_FREE(&unit->outputs);
    free(unit);
}

static shoal_status_t unit_compile(const inspector_device_t *self, const ir_module_t *module, inspector_unit_t *unit) {
    for (size_t side = 0; side < self->side_count; side++)
        TRY(self->sides[side]->vtable->compile(self->sides[side], ir_module_clone(module), &unit->executables[side]));
    return NULL;
}

static shoal_status_t compile_op(const inspector_device_t *self, const ir_op_t *op, inspector_unit_t *unit) {
    ir_module_t *module = ir_module_new();
    ir_function_t *function = ir_function_new(module, "main", NULL, 0);
    ir_builder_t builder = {.module = module, .region = function->body};
    value_list_t uses = {0}, results = {0};
    map_t values = {0};
    schedule_collect_uses(op, &uses);
    VEC_EACH (use, &uses) {
        const ir_type_t *type = ir_type_intern(module, (*use)->type);
        if (map_get(&values, (*use)->id))
            continue;
        map_put(&values, (*use)->id,
                is_token(*use) ? ir_build(&builder, OP_AFTER_ALL, NULL, 0, type)
                               : ir_function_add_argument(module, function, type));
        if (!is_token(*use))
            VEC_PUSH(&unit->inputs, *use);
    }
    const ir_op_t *copy = ir_op_clone(&builder, op, &values, true);
    for (size_t i = 0; i < op->result_count; i++) {
        if (!is_token(op->results[i])) {
            VEC_PUSH(&unit->outputs, op->results[i]);
            VEC_PUSH(&results, copy->results[i]);
        }
    }
    ir_build_return(&builder, results.items, results.count);
    ir_function_sync_results(module, function);
    shoal_status_t status = unit_compile(self, module, unit);
    ir_module_destroy(&module);
    map_free(&values);
    VEC_FREE(&uses);
    VEC_FREE(&results);
    return status;
}

static void release_all(blob_t **blobs, size_t count) {
    for (size_t i = 0; i < count; i++)
        blob_release(blobs[i]);
}

/* `out_hosts` is zeroed, and the caller releases it whatever the outcome. */
static shoal_status_t run_side(const inspector_walk_t *walk, const inspector_unit_t *unit, size_t side,
                               blob_t **out_hosts) {
    device_t *device = walk->inspector->sides[side];
    blob_t **arguments = NEW_ARRAY(blob_t *, unit->inputs.count), **results = NEW_ARRAY(blob_t *, unit->outputs.count);
    shoal_status_t status = NULL;
    for (size_t i = 0; i < unit->inputs.count && !status; i++) {
        shoal_shape_t shape = ir_type_shape(unit->inputs.items[i]->type);
        status = device->vtable->upload(device, &shape, walk->values[unit->inputs.items[i]->id], &arguments[i]);
    }
    if (status)
        release_all(arguments, unit->inputs.count);
    else
        status = device->vtable->launch(device, unit->executables[side],
                                        &(device_launch_t){arguments, results, .seed = walk->launch->seed});
    size_t count = status ? 0 : unit->outputs.count;
    for (size_t i = 0; i < count && !status; i++)
        status = device->vtable->download(device, results[i], &out_hosts[i]);
    release_all(results, count);
    free(arguments);
    free(results);
    return status;
}

/* Takes `cause`. */
static void note(const inspector_walk_t *walk, const ir_value_t *value, shoal_status_t cause, shoal_status_t *finding) {
    if (cause && !*finding && value->op)
        *finding = ir_op_error(walk->piece->module, value->op, SHOAL_OUT_OF_RANGE, "%s", shoal_status_message(cause));
    shoal_status_free(cause);
}

/* Gives the first side's results, as run_side does. */
static shoal_status_t run_unit(const inspector_walk_t *walk, const inspector_unit_t *unit, blob_t **out_hosts,
                               shoal_status_t *difference) {
    TRY(run_side(walk, unit, 0, out_hosts));
    if (walk->inspector->side_count == 1 || *difference)
        return NULL;
    blob_t **others = NEW_ARRAY(blob_t *, unit->outputs.count);
    shoal_status_t status = run_side(walk, unit, 1, others);
    for (size_t i = 0; i < unit->outputs.count && !status; i++) {
        shoal_shape_t shape = ir_type_shape(unit->outputs.items[i]->type);
        note(walk, unit->outputs.items[i],
             check_compare(&walk->inspector->findings->rule, &shape, out_hosts[i]->data, others[i]->data), difference);
    }
    release_all(others, unit->outputs.count);
    free(others);
    return status;
}

static int64_t find(const inspector_walk_t *walk, const ir_value_t *value, bool infinite) {
    shoal_shape_t shape = ir_type_shape(value->type);
    return scan_find(&shape, walk->values[value->id]->data, infinite);
}

/* Only an op that brings such a value about is named. A constant infinity is there on purpose. */
static void look_at(const inspector_walk_t *walk, const inspector_unit_t *unit, bool infinite,
                    shoal_status_t *finding) {
    if (*finding || (infinite && !unit->inputs.count))
        return;
    VEC_EACH (output, &unit->outputs) {
        int64_t element = find(walk, *output, infinite);
        for (size_t i = 0; element >= 0 && i < unit->inputs.count; i++)
            if (find(walk, unit->inputs.items[i], infinite) >= 0)
                return;
        shoal_shape_t shape = ir_type_shape((*output)->type);
        if (element >= 0)
            note(walk, *output,
                 status_errorf(SHOAL_OUT_OF_RANGE, "element %" PRId64 " of %s is %s", element, shape_label(&shape).text,
                               infinite ? "infinite" : "NaN"),
                 finding);
    }
}

/* Takes `blobs`, and the references in it. */
static void bind(const inspector_walk_t *walk, ir_value_t *const *values, blob_t **blobs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        blob_release(walk->values[values[i]->id]);
        walk->values[values[i]->id] = blobs[i];
    }
    free(blobs);
}

static void assign(const inspector_walk_t *walk, ir_value_t *const *to, ir_value_t *const *from, size_t count) {
    blob_t **blobs = NEW_ARRAY(blob_t *, count);
    for (size_t i = 0; i < count; i++)
        blobs[i] = blob_retain(walk->values[from[i]->id]);
    bind(walk, to, blobs, count);
}

static shoal_status_t walk_op(const inspector_walk_t *walk, const ir_op_t *op) {
    findings_t *findings = walk->inspector->findings;
    inspector_unit_t *unit = map_get(&walk->piece->units, (uintptr_t)op);
    if (!unit) {
        map_put(&walk->piece->units, (uintptr_t)op, unit = NEW(inspector_unit_t));
        TRY(compile_op(walk->inspector, op, unit));
    }
    blob_t **results = NEW_ARRAY(blob_t *, unit->outputs.count);
    shoal_status_t status = run_unit(walk, unit, results, &findings->difference);
    bind(walk, unit->outputs.items, results, unit->outputs.count);
    TRY(status);
    look_at(walk, unit, false, &findings->nan);
    if (!findings->nan)
        look_at(walk, unit, true, &findings->infinity);
    return NULL;
}

static shoal_status_t walk_region(const inspector_walk_t *walk, const ir_region_t *region);

static shoal_status_t walk_while(const inspector_walk_t *walk, const ir_op_t *op) {
    const ir_region_t *condition = op->regions[0], *body = op->regions[1];
    assign(walk, op->results, op->operands, op->operand_count);
    for (;;) {
        assign(walk, condition->arguments, op->results, op->operand_count);
        TRY(walk_region(walk, condition));
        if (!*(const bool *)walk->values[condition->last->operands[0]->id]->data)
            return NULL;
        assign(walk, body->arguments, op->results, op->operand_count);
        TRY(walk_region(walk, body));
        assign(walk, op->results, body->last->operands, op->operand_count);
    }
}

static shoal_status_t walk_branch(const inspector_walk_t *walk, const ir_op_t *op) {
    const void *selector = walk->values[op->operands[0]->id]->data;
    size_t choice = op->kind == OP_IF ? !*(const bool *)selector : *(const uint32_t *)selector;
    const ir_region_t *region = op->regions[MIN(choice, op->region_count - 1)];
    TRY(walk_region(walk, region));
    assign(walk, op->results, region->last->operands, op->result_count);
    return NULL;
}

static shoal_status_t walk_region(const inspector_walk_t *walk, const ir_region_t *region) {
    IR_EACH_OP (op, region) {
        if (op->kind == OP_WHILE)
            TRY(walk_while(walk, op));
        else if (op->kind == OP_IF || op->kind == OP_CASE)
            TRY(walk_branch(walk, op));
        else if (op->kind != OP_RETURN)
            TRY(walk_op(walk, op));
    }
    return NULL;
}

/* The results are those of the piece as a whole, so that the launch takes the course that it takes unobserved. */
static shoal_status_t launch(device_t *device, device_executable_t *executable, const device_launch_t *request) {
    const inspector_device_t *self = (inspector_device_t *)device;
    inspected_piece_t *piece = (inspected_piece_t *)executable;
    const inspector_unit_t *whole = piece->whole;
    inspector_walk_t walk = {self, piece, request, NEW_ARRAY(blob_t *, piece->module->value_count)};
    for (size_t i = 0; i < whole->inputs.count; i++)
        walk.values[whole->inputs.items[i]->id] = request->arguments[i];
    memset(request->out_results, 0, whole->outputs.count * sizeof(blob_t *));
    shoal_status_t status = run_unit(&walk, whole, request->out_results, &self->findings->fused);
    if (!status && !(self->findings->nan && (self->findings->difference || self->side_count == 1)))
        status = walk_region(&walk, ir_module_find(piece->module, "main")->body);
    if (status)
        release_all(request->out_results, whole->outputs.count);
    release_all(walk.values, piece->module->value_count);
    free(walk.values);
    return status;
}

static void unload(device_t *device, device_executable_t *executable) {
    inspected_piece_t *piece = (inspected_piece_t *)executable;
    MAP_EACH (entry, &piece->units)
        unit_destroy((inspector_device_t *)device, entry->value);
    unit_destroy((inspector_device_t *)device, piece->whole);
    map_free(&piece->units);
    ir_module_destroy(&piece->module);
    free(piece);
}

static shoal_status_t compile(device_t *device, ir_module_t *module, device_executable_t **out_executable) {
    inspected_piece_t *piece = NEW(inspected_piece_t);
    *piece = (inspected_piece_t){.module = module, .whole = NEW(inspector_unit_t)};
    const ir_region_t *body = ir_module_find(module, "main")->body;
    for (size_t i = 0; i < body->argument_count; i++)
        VEC_PUSH(&piece->whole->inputs, body->arguments[i]);
    for (size_t i = 0; i < body->last->operand_count; i++)
        VEC_PUSH(&piece->whole->outputs, body->last->operands[i]);
    shoal_status_t status = unit_compile((inspector_device_t *)device, module, piece->whole);
    if (status)
        unload(device, (device_executable_t *)piece);
    else
        *out_executable = (device_executable_t *)piece;
    return status;
}

static void report(device_t *device, device_report_t *out_report) {
    device_t *first = ((inspector_device_t *)device)->sides[0];
    first->vtable->report(first, out_report);
}

static void destroy(device_t *device) {
    free(device);
}

static bool lacks(device_t *device, const ir_op_t *op) {
    const inspector_device_t *self = (inspector_device_t *)device;
    return device_lacks(self->sides[0], op) || (self->side_count > 1 && device_lacks(self->sides[1], op));
}

device_t *inspector_new(device_t *device, device_t *other, findings_t *findings) {
    static const device_vtable_t vtable = {compile, launch, unload, device_host_upload, device_host_download,
                                           report,  destroy};
    inspector_device_t *self = NEW(inspector_device_t);
    *self =
        (inspector_device_t){{&vtable, device->pool, .lacks = lacks, .is_uninterruptible = device->is_uninterruptible},
                             {device, other},
                             other ? 2 : 1,
                             findings};
    return &self->device;
}
