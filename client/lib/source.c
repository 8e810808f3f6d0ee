#include "client/lib/source.h"

#include "client/lib/handles.h"
#include "common/base/bounds.h"

static wire_INTS widen(const int *values, size_t count, arena_t *arena) {
    int64_t *items = ARENA_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        items[i] = values[i];
    return (wire_INTS){items, count};
}

static shoal_status_t convert_slot(const void *asked, arena_t *arena, msg_slot_options_t *out_slot) {
    shoal_slot_options_t *slot = ARENA_NEW(arena, shoal_slot_options_t);
    TRY(sized_read(slot, sizeof *slot, asked, "shoal_slot_options_t"));
    *out_slot = (msg_slot_options_t){.name = slot->name,
                                     .kind = slot->kind,
                                     .sharding = slot->sharding,
                                     .updates = slot->updates,
                                     .mirrored = slot->mirrored,
                                     .may_diverge = slot->may_diverge,
                                     .fast_memory = slot->fast_memory,
                                     .bounded_mask = slot->bounded_mask};
    if (!slot->shape.dtype)
        return slot->constant || slot->layout
                   ? status_errorf(SHOAL_INVALID_ARGUMENT, "a constant or a layout needs a shape")
                   : NULL;
    TRY(shape_check(&slot->shape));
    out_slot->shape = shape_to_message(&slot->shape);
    if (slot->constant)
        out_slot->constant = (wire_BYTES){slot->constant, shoal_shape_size(&slot->shape)};
    if (slot->layout)
        out_slot->layout = layout_to_message(slot->layout, slot->shape.rank);
    return NULL;
}

/* The caller's structs are as far apart as the first says it is long. */
static shoal_status_t convert_slots(const shoal_slot_options_t *slots, size_t count, const char *what, arena_t *arena,
                                    const msg_slot_options_t **out_slots) {
    msg_slot_options_t *converted = ARENA_ARRAY(arena, msg_slot_options_t, count);
    *out_slots = converted;
    for (size_t i = 0; i < count; i++)
        TRY(status_context(convert_slot((const char *)slots + i * slots->struct_size, arena, &converted[i]), "%s %zu",
                           what, i));
    return NULL;
}

shoal_status_t source_from_options(const shoal_compile_options_t *asked, const int topology[4], arena_t *arena,
                                   msg_source_t *out_source) {
    shoal_compile_options_t options;
    TRY(sized_read(&options, sizeof options, asked, "shoal_compile_options_t"));
    const char *name = options.name ? options.name : "program";
    if (!options.program)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s: there is no program", name);
    if (options.replicas < 0 || options.cores < 0 || options.replicas > MAX_LOGICAL_DEVICES ||
        options.cores > MAX_LOGICAL_DEVICES)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s: replicas and cores go from 1 to %d", name,
                             MAX_LOGICAL_DEVICES);
    if (options.assignment && (!options.replicas || !options.cores))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s: an assignment needs the counts of replicas and cores", name);
    *out_source = (msg_source_t){.name = name,
                                 .program = {options.program, options.program_size},
                                 .topology = widen(topology, 4, arena),
                                 .replicas = options.replicas,
                                 .cores = options.cores,
                                 .arguments.count = options.arguments ? options.argument_count : 0,
                                 .results.count = options.results ? options.result_count : 0,
                                 .options.items = options.options};
    if (options.assignment)
        out_source->assignment = widen(options.assignment, (size_t)options.replicas * options.cores, arena);
    while (options.options && options.options[out_source->options.count])
        out_source->options.count++;
    TRY(convert_slots(options.arguments, out_source->arguments.count, "argument", arena, &out_source->arguments.items));
    return convert_slots(options.results, out_source->results.count, "result", arena, &out_source->results.items);
}
