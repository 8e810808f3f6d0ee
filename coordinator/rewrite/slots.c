/* Arguments and results: what the source says of them, checked against the program. */
#include <stdio.h>

#include "common/base/bounds.h"
#include "common/stablehlo/lower/normalize.h"
#include "common/stablehlo/lower/passes.h"
#include "common/tensor/layout.h"
#include "coordinator/rewrite/passes.h"

label_t rewrite_slot_label(const rewrite_slot_t *slot) {
    label_t label;
    const char *side = slot->is_result ? "result" : "argument";
    if (*slot->name)
        snprintf(label.text, sizeof label.text, "%s \"%.128s\"", side, label_printable(slot->name).text);
    else
        snprintf(label.text, sizeof label.text, "%s %zu", side, slot->index);
    return label;
}

shoal_status_t rewrite_slot_error(const rewrite_slot_t *slot, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    shoal_status_t cause = status_verrorf(SHOAL_INVALID_ARGUMENT, format, arguments);
    va_end(arguments);
    return status_context(cause, "%s", rewrite_slot_label(slot).text);
}

void rewrite_add_size_slot(rewrite_t *self, rewrite_slots_t *slots, size_t owner, int dimension) {
    rewrite_slot_t *slot = &slots->items[owner];
    if (!slot->sizes) {
        slot->sizes = ARENA_ARRAY(self->arena, int64_t, slot->shape.rank);
        for (int d = 0; d < slot->shape.rank; d++)
            slot->sizes[d] = REWRITE_NONE;
    }
    slot->sizes[dimension] = (int64_t)slots->count;
    rewrite_slot_t size = {.is_result = slot->is_result,
                           .index = slots->count,
                           .name = *slot->name ? arena_printf(self->arena, "%s.size%d", slot->name, dimension) : "",
                           .kind = SHOAL_KIND_SIZE,
                           .shape = {.dtype = SHOAL_I32},
                           .per_replica = slot->per_replica,
                           .fixed = true,
                           .replica_dimension = REWRITE_NONE};
    rewrite_place_whole(self, &size, REWRITE_NONE);
    VEC_PUSH(slots, size);
}

/* The first dimension that has neither a size nor a bound. */
static int open_dimension(const ir_type_t *type) {
    for (int d = 0; d < type->rank; d++)
        if (type->dims[d] == IR_DYNAMIC && (!type->bounds || type->bounds[d] == IR_DYNAMIC))
            return d;
    return REWRITE_NONE;
}

static rewrite_slot_t named_slot(const msg_slot_options_t *options, bool is_result, size_t index) {
    return (rewrite_slot_t){.is_result = is_result,
                            .index = index,
                            .name = options->name ? options->name : "",
                            .replica_dimension = REWRITE_NONE};
}

shoal_status_t rewrite_normalize(rewrite_t *self) {
    const ir_function_t *function = ir_module_find(self->module, "main");
    size_t count = self->source->arguments.count;
    shoal_shape_t *shapes = NULL;
    uint32_t *masks = ARENA_ARRAY(&self->module->arena, uint32_t, count + 1);
    size_t hidden = function && ir_takes_platform_index(function);
    for (size_t i = 0; function && hidden + count == function->body->argument_count && i < count; i++) {
        const msg_slot_options_t *options = &self->source->arguments.items[i];
        if (!options->shape.dtype || open_dimension(function->body->arguments[hidden + i]->type) == REWRITE_NONE)
            continue;
        shapes = shapes ? shapes : ARENA_ARRAY(&self->module->arena, shoal_shape_t, count);
        masks[i] = (uint32_t)options->bounded_mask;
        rewrite_slot_t slot = named_slot(options, false, i);
        TRY(status_context(shape_from_message(&options->shape, &shapes[i]), "%s", rewrite_slot_label(&slot).text));
    }
    return ir_normalize(self->module, &(ir_normalize_options_t){NULL, shapes, shapes ? count : 0, masks});
}

static shoal_status_t read_shape(rewrite_slot_t *slot, const ir_type_t *type, const msg_shape_t *given) {
    int open = open_dimension(type);
    if (open != REWRITE_NONE)
        return status_hint(
            rewrite_slot_error(slot, "dimension %d of %s has no size and no bound", open, ir_type_label(type).text),
            "give each argument's shape, or bound the dimension with #stablehlo.bounds");
    slot->shape = (shoal_shape_t){.dtype = type->dtype, .rank = type->rank};
    for (int d = 0; d < type->rank; d++)
        slot->shape.dims[d] = type->dims[d] == IR_DYNAMIC ? type->bounds[d] : type->dims[d];
    shoal_shape_t shape = slot->shape;
    shoal_status_t status = given->dtype ? shape_from_message(given, &shape) : shape_check(&shape);
    if (status)
        return status_context(status, "%s", rewrite_slot_label(slot).text);
    if (!shape_equal(&shape, &slot->shape))
        return rewrite_slot_error(slot, "the program has %s, and the job %s", shape_label(&slot->shape).text,
                                  shape_label(&shape).text);
    return NULL;
}

static shoal_status_t check_argument(rewrite_slot_t *slot, const ir_type_t *type) {
    bool integers = dtype_is_integer(slot->shape.dtype);
    if (slot->updates)
        return rewrite_slot_error(slot, "only a result can update a variable");
    if (slot->kind != SHOAL_KIND_PER_REPLICA && slot->kind != SHOAL_KIND_BROADCAST && !ir_type_is_static(type))
        return rewrite_slot_error(slot, "only a per-replica or broadcast argument can have a bounded dimension");
    if (slot->kind == SHOAL_KIND_CONSTANT && type->kind == IR_TYPE_TOKEN)
        return rewrite_slot_error(slot, "a token cannot be a constant");
    if (slot->kind == SHOAL_KIND_CONSTANT && slot->constant.size != shoal_shape_size(&slot->shape))
        return rewrite_slot_error(slot, "the constant has %zu bytes, and %s needs %zu", slot->constant.size,
                                  shape_label(&slot->shape).text, shoal_shape_size(&slot->shape));
    if (slot->kind == SHOAL_KIND_SEED && !integers)
        return rewrite_slot_error(slot, "a seed is made of integers, such as u32[2], and the program takes %s",
                                  shape_label(&slot->shape).text);
    if (slot->kind == SHOAL_KIND_STEP &&
        (shape_elements(&slot->shape) != 1 || !(integers || dtype_is_float(type->dtype))))
        return rewrite_slot_error(slot, "the step is one number, and the program takes %s",
                                  shape_label(&slot->shape).text);
    slot->per_replica = slot->kind == SHOAL_KIND_PER_REPLICA;
    return NULL;
}

/* `updater` has, for each argument, 1 + the result that updates it. */
static shoal_status_t check_update(rewrite_t *self, rewrite_slot_t *slot, size_t *updater) {
    if (slot->updates > self->arguments.count)
        return rewrite_slot_error(slot, "it updates argument %zu, and the program has %zu", slot->updates - 1,
                                  self->arguments.count);
    size_t index = slot->updates - 1;
    const rewrite_slot_t *variable = &self->arguments.items[index];
    const ir_function_t *function = rewrite_main(self);
    label_t target = rewrite_slot_label(variable);
    if (variable->kind != SHOAL_KIND_VARIABLE && variable->kind != SHOAL_KIND_PER_REPLICA)
        return rewrite_slot_error(slot, "it updates %s, which is not a variable", target.text);
    if (updater[index])
        return status_hint(
            rewrite_slot_error(slot, "it updates %s, and so does result %zu", target.text, updater[index] - 1),
            "a variable takes its next value from one result");
    if (!shape_equal(&slot->shape, &variable->shape))
        return rewrite_slot_error(slot, "it is %s, and updates %s, which is %s", shape_label(&slot->shape).text,
                                  target.text, shape_label(&variable->shape).text);
    if (!ir_type_is_static(function->body->last->operands[slot->index]->type) ||
        !ir_type_is_static(function->body->arguments[index]->type))
        return rewrite_slot_error(slot, "it updates %s, and a variable cannot have a bounded dimension", target.text);
    updater[index] = slot->index + 1;
    slot->kind = variable->kind;
    slot->mirrored |= variable->mirrored;
    if (!*slot->name)
        slot->name = variable->name;
    return NULL;
}

static shoal_status_t check_result(rewrite_t *self, rewrite_slot_t *slot, const msg_layout_t *layout, size_t *updater) {
    if (slot->kind > SHOAL_KIND_VARIABLE)
        return rewrite_slot_error(slot, "a result is per replica, broadcast or a variable");
    if (slot->updates)
        TRY(check_update(self, slot, updater));
    else if (slot->kind == SHOAL_KIND_PER_REPLICA && layout->tile_at.count && !layout->per_replica)
        slot->kind = SHOAL_KIND_BROADCAST;
    slot->per_replica = slot->kind == SHOAL_KIND_PER_REPLICA;
    return NULL;
}

/* A variable lies the same way before and after a step. */
static shoal_status_t share_layout(rewrite_slot_t *result, rewrite_slot_t *variable) {
    if (variable->first_replica_only)
        return rewrite_slot_error(variable, "it is updated, so every replica must hold it");
    if (result->fixed && variable->fixed &&
        (result->replica_dimension != variable->replica_dimension ||
         !layout_equal(&result->layout, &variable->layout, result->shape.rank)))
        return rewrite_slot_error(result, "its layout is not that of %s, which it updates",
                                  rewrite_slot_label(variable).text);
    const rewrite_slot_t *from = result->fixed ? result : variable;
    rewrite_slot_t *to = result->fixed ? variable : result;
    if (from->fixed) {
        to->fixed = true;
        to->sharding = NULL;
        to->layout = from->layout;
        to->replica_dimension = from->replica_dimension;
    }
    return NULL;
}

/* `updater` is NULL for an argument. */
static shoal_status_t read_slot(rewrite_t *self, const msg_slot_options_t *options, const ir_type_t *type,
                                rewrite_slot_t *slot, size_t *updater) {
    if (options->kind >= SHOAL_KIND_SIZE)
        return rewrite_slot_error(slot, "kind %llu is not one that a job can give", (unsigned long long)options->kind);
    slot->name = arena_strndup(self->arena, slot->name, strnlen(slot->name, MAX_NAME_BYTES));
    slot->kind = (shoal_kind_t)options->kind;
    slot->updates = options->updates;
    slot->mirrored = options->mirrored;
    slot->may_diverge = options->may_diverge;
    slot->fast_memory = options->fast_memory;
    slot->constant = options->constant;
    slot->sharding = options->sharding && *options->sharding ? options->sharding : NULL;
    TRY(read_shape(slot, type, &options->shape));
    TRY(updater ? check_result(self, slot, &options->layout, updater) : check_argument(slot, type));
    if (options->layout.tile_at.count && slot->kind != SHOAL_KIND_CONSTANT)
        TRY(rewrite_fix_layout(self, slot, &options->layout));
    return slot->updates ? share_layout(slot, &self->arguments.items[slot->updates - 1]) : NULL;
}

static shoal_status_t check_count(const char *what, size_t given, size_t declared) {
    if (given == 0 || given == declared)
        return NULL;
    return status_hint(
        status_errorf(SHOAL_INVALID_ARGUMENT, "the program has %zu %s, and the job lists %zu", declared, what, given),
        "list them all, in the program's order");
}

shoal_status_t rewrite_read_slots(rewrite_t *self) {
    static const msg_slot_options_t defaults;
    const msg_source_t *source = self->source;
    const ir_function_t *function = rewrite_main(self);
    const ir_region_t *body = function->body;
    TRY(check_count("arguments", source->arguments.count, body->argument_count));
    TRY(check_count("results", source->results.count, body->last->operand_count));
    for (size_t i = 0; i < body->argument_count; i++) {
        const msg_slot_options_t *options = source->arguments.count ? &source->arguments.items[i] : &defaults;
        const ir_loc_t *loc = function->argument_locs ? function->argument_locs[i] : NULL;
        rewrite_slot_t slot = named_slot(options, false, i);
        if (!*slot.name && loc && loc->name)
            slot.name = loc->name;
        TRY(read_slot(self, options, body->arguments[i]->type, &slot, NULL));
        VEC_PUSH(&self->arguments, slot);
    }
    size_t *updater = ARENA_ARRAY(&self->module->arena, size_t, body->argument_count + 1);
    for (size_t i = 0; i < body->last->operand_count; i++) {
        const msg_slot_options_t *options = source->results.count ? &source->results.items[i] : &defaults;
        rewrite_slot_t slot = named_slot(options, true, i);
        TRY(read_slot(self, options, body->last->operands[i]->type, &slot, updater));
        VEC_PUSH(&self->results, slot);
    }
    return NULL;
}
