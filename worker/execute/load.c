/* Loads a plan: reads its module, checks it against its signature, and lowers each function. */
#include <inttypes.h>

#include "common/base/bounds.h"
#include "common/stablehlo/ir/groups.h"
#include "common/stablehlo/read/read.h"
#include "common/tensor/layout.h"
#include "worker/execute/program.h"

void program_drop_routes(executor_program_t *self) {
    for (size_t i = 0; self->placed && i < self->grid.group_count; i++) {
        route_destroy(&self->placed[i].route);
        free(self->placed[i].occurrences);
        self->placed[i] = (placed_group_t){0};
    }
}

void executor_unload(executor_program_t **program) {
    executor_program_t *self = *program;
    if (!self)
        return;
    VEC_EACH (piece, &self->pieces)
        (*piece)->device->vtable->unload((*piece)->device, (*piece)->executable);
    VEC_EACH (routine, &self->routines)
        VEC_FREE(&(*routine)->instructions);
    VEC_EACH (module, &self->modules)
        ir_module_destroy(module);
    program_drop_routes(self);
    VEC_FREE(&self->pieces);
    VEC_FREE(&self->routines);
    VEC_FREE(&self->modules);
    VEC_FREE(&self->filled);
    VEC_FREE(&self->fast_arguments);
    grid_free(&self->grid);
    arena_clear(&self->arena);
    free(self);
    *program = NULL;
}

static shoal_status_t read_slot(const executor_program_t *self, const msg_signature_t *signature,
                                const msg_slot_t *slot, shoal_shape_t *out_shape, shoal_layout_t *out_layout) {
    TRY(shape_from_message(&slot->shape, out_shape));
    if (slot->layout >= signature->layouts.count)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the signature has no layout %" PRIu64, slot->layout);
    const msg_layout_t *layout = &signature->layouts.items[slot->layout];
    TRY(layout_from_message(layout, out_shape->rank, out_layout));
    size_t positions = self->grid.replicas * self->grid.cores;
    if (!cycle_is_within(layout->tile_at, layout->tile_rise, positions, -1,
                         layout_tile_count(out_layout, out_shape->rank) - 1))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "its layout does not suit the plan's %zu positions", positions);
    return NULL;
}

static shoal_status_t read_argument(executor_program_t *self, const msg_signature_t *signature, size_t index,
                                    bool *out_is_replicated) {
    const msg_slot_t *slot = &signature->arguments.items[index];
    filled_argument_t argument = {.index = index, .kind = slot->kind};
    shoal_layout_t *layout = &argument.layout;
    if (slot->kind == SHOAL_KIND_CONSTANT)
        return NULL;
    TRY(read_slot(self, signature, slot, &argument.shape, layout));
    const msg_layout_t *table = &signature->layouts.items[slot->layout];
    if (slot->fast_memory)
        VEC_PUSH(&self->fast_arguments, index);
    *out_is_replicated =
        self->grid.replicas > 1 ? !layout->per_replica : layout_tile_count(layout, argument.shape.rank) == 1;
    for (size_t core = 0; self->grid.replicas > 1 && core < self->grid.cores; core++)
        *out_is_replicated &= layout_tile_at(table, core) == layout_tile_at(table, self->grid.cores + core);
    bool generated = slot->kind == SHOAL_KIND_SEED || slot->kind == SHOAL_KIND_STEP;
    bool absent =
        !cycle_is_within(table->tile_at, table->tile_rise, self->grid.replicas * self->grid.cores, 0, INT32_MAX);
    if (!generated && !absent)
        return NULL;
    if (generated && !dtype_is_integer(argument.shape.dtype) &&
        !(slot->kind == SHOAL_KIND_STEP && dtype_is_float(argument.shape.dtype)))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a %s cannot fill %s; make it an integer tensor",
                             slot->kind == SHOAL_KIND_SEED ? "seed" : "step", shape_label(&argument.shape).text);
    layout->tile_at = arena_copy(&self->arena, layout->tile_at, layout->position_count * sizeof *layout->tile_at);
    argument.tile_rise = table->tile_rise;
    VEC_PUSH(&self->filled, argument);
    return NULL;
}

static shoal_status_t check_static(const ir_module_t *module, const ir_region_t *region) {
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->operand_count + op->result_count; i++) {
            const ir_type_t *type =
                (i < op->operand_count ? op->operands[i] : op->results[i - op->operand_count])->type;
            if (type->kind == IR_TYPE_TUPLE || !ir_type_is_static(type))
                return ir_op_error(module, op, SHOAL_UNIMPLEMENTED, "%s is not a static tensor",
                                   ir_type_label(type).text);
        }
        for (size_t r = 0; r < op->region_count; r++)
            TRY(check_static(module, op->regions[r]));
    }
    return NULL;
}

static shoal_status_t add_routine(executor_program_t *self, program_entry_t entry, const msg_signature_t *signature,
                                  const bool *is_replicated, bool is_only_function, routine_t **out_routine) {
    const ir_function_t *function = entry.function;
    size_t argument_count = function->body->argument_count;
    if (signature &&
        (signature->arguments.count != argument_count || signature->results.count != function->result_count))
        return status_errorf(SHOAL_INVALID_ARGUMENT,
                             "the plan's @%s has %zu arguments and %zu results, and its signature %zu and %zu",
                             function->name, argument_count, function->result_count, signature->arguments.count,
                             signature->results.count);
    TRY(check_static(entry.module, function->body));
    *out_routine = ARENA_NEW(&self->arena, routine_t);
    VEC_PUSH(&self->routines, *out_routine);
    return program_lower(self, entry, is_replicated ? is_replicated : ARENA_ARRAY(&self->arena, bool, argument_count),
                         is_only_function, *out_routine);
}

static shoal_status_t add_routines(executor_program_t *self, const program_entry_t *entries,
                                   const msg_signature_t *signature) {
    bool *is_replicated = signature ? ARENA_ARRAY(&self->arena, bool, signature->arguments.count) : NULL;
    for (size_t i = 0; signature && i < signature->arguments.count; i++)
        TRY(status_context(read_argument(self, signature, i, &is_replicated[i]), "argument %zu", i));
    bool is_only_function = true;
    for (size_t i = 0; i < self->entry_count; i++)
        is_only_function &= entries[i].function == entries[0].function;
    map_t lowered = {0};
    shoal_status_t status = NULL;
    for (size_t i = 0; i < self->entry_count && !status; i++) {
        routine_t *routine = map_get(&lowered, (uintptr_t)entries[i].function);
        if (!routine && !(status = add_routine(self, entries[i], signature, is_replicated, is_only_function, &routine)))
            map_put(&lowered, (uintptr_t)entries[i].function, routine);
        self->entry_routines[i] = routine;
    }
    map_free(&lowered);
    return status;
}

shoal_status_t program_load(device_t *device, device_t *host, size_t replicas, size_t cores,
                            const program_entry_t *entries, size_t entry_count, const msg_signature_t *signature,
                            executor_program_t **out_program) {
    executor_program_t *self = NEW(executor_program_t);
    *self = (executor_program_t){device, host ? host : device, .grid = {.replicas = replicas, .cores = cores}};
    self->entry_routines = ARENA_ARRAY(&self->arena, const routine_t *, entry_count);
    self->entry_count = entry_count;
    map_t owned = {0};
    for (size_t i = 0; i < entry_count; i++)
        if (!map_put(&owned, (uintptr_t)entries[i].module, self))
            VEC_PUSH(&self->modules, entries[i].module);
    map_free(&owned);
    shoal_status_t status = add_routines(self, entries, signature);
    self->placed = ARENA_ARRAY(&self->arena, placed_group_t, self->grid.group_count);
    if (status)
        executor_unload(&self);
    *out_program = self;
    return status;
}

static shoal_status_t find_entries(ir_module_t *module, size_t cores, program_entry_t *out_entries) {
    for (size_t core = 0; core < cores; core++) {
        text_t name = {0};
        text_printf(&name, "core_%zu", core);
        ir_function_t *function = ir_module_find(module, "main");
        function = function ? function : ir_module_find(module, text_string(&name));
        text_free(&name);
        if (!function)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "the plan has neither @main nor @core_%zu", core);
        out_entries[core] = (program_entry_t){module, function};
    }
    return NULL;
}

shoal_status_t executor_load(device_t *device, device_t *host, const msg_plan_t *plan,
                             executor_program_t **out_program) {
    uint64_t replicas = plan->signature.replicas, cores = plan->signature.cores;
    if (!replicas || !cores || replicas > MAX_LOGICAL_DEVICES || cores > MAX_LOGICAL_DEVICES / replicas)
        return status_errorf(SHOAL_INVALID_ARGUMENT,
                             "the plan has %" PRIu64 " replicas of %" PRIu64 " cores; a job has 1 to %d devices",
                             replicas, cores, MAX_LOGICAL_DEVICES);
    ir_module_t *module;
    TRY(ir_read("", plan->module.data, plan->module.size, &module));
    ir_groups_expand(module);
    program_entry_t *entries = NEW_ARRAY(program_entry_t, cores);
    shoal_status_t status = find_entries(module, cores, entries);
    if (status)
        ir_module_destroy(&module);
    else
        status = program_load(device, host, replicas, cores, entries, cores, &plan->signature, out_program);
    free(entries);
    return status;
}
