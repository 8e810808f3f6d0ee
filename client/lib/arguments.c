/* Whether what a launch passes is what its program takes. Nothing runs until it is. */
#include "client/lib/handles.h"

shoal_status_t argument_mismatch(const char *who, const shoal_shape_t *given, const char *other,
                                 const shoal_shape_t *wanted) {
    shoal_status_t status = status_errorf(SHOAL_INVALID_ARGUMENT, "%s has %s, %s %s", who, shape_label(given).text,
                                          other, shape_label(wanted).text);
    shoal_shape_t resized = *given;
    resized.dims[0] = wanted->dims[0];
    if (given->rank && shape_equal(&resized, wanted))
        return status_hint(status, "every replica needs the same shape; if the last batch is short, pad it or drop it");
    return status;
}

static shoal_status_t mismatch_at(const shoal_program_t *program, size_t position, const shoal_shape_t *given,
                                  const shoal_shape_t *wanted) {
    text_t who = {0};
    text_printf(&who, "replica %zu", position / program->info.cores);
    if (program->info.cores > 1)
        text_printf(&who, ", core %zu", position % program->info.cores);
    shoal_status_t status = argument_mismatch(who.data, given, "the program takes", wanted);
    text_free(&who);
    return status;
}

static shoal_status_t absent_at(const shoal_program_t *program, size_t position) {
    return status_errorf(SHOAL_INVALID_ARGUMENT, "replica %zu runs on device %d, which does not hold its shard",
                         position / program->info.cores, program->info.assignment[position]);
}

shoal_status_t argument_check_whole(const shoal_program_t *program, const shoal_slot_t *slot,
                                    const shoal_buffer_t *buffer) {
    if (buffer->slot == slot)
        return NULL;
    if (!shape_equal(&buffer->shape, &slot->shape))
        return mismatch_at(program, 0, &buffer->shape, &slot->shape);
    const shoal_layout_t *given = buffer->slot ? &buffer->slot->layout : NULL;
    if (given && given->per_replica && buffer->program->info.replicas > 1 && !slot->layout.per_replica)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "the value differs between replicas, and must not"),
                           "compile the result that it comes from with SHOAL_KIND_BROADCAST");
    bool tiled_alike = true;
    for (int d = 0; d < slot->shape.rank; d++)
        tiled_alike &= (given ? given->tiles[d] : 1) == slot->layout.tiles[d];
    for (size_t position = 0; position < program->position_count; position++) {
        int64_t wanted = slot->layout.tile_at[position],
                held = buffer_tile_on(buffer, program->info.assignment[position]);
        if (wanted >= 0 && held < 0)
            return absent_at(program, position);
        if (wanted >= 0 && (!tiled_alike || held != wanted))
            return status_hint(
                status_errorf(SHOAL_INVALID_ARGUMENT, "the value is sharded otherwise than the program takes it"),
                "put it with shoal_put_argument, or compile with its layout");
    }
    return NULL;
}

shoal_status_t argument_check_shard(const shoal_program_t *program, const shoal_slot_t *slot, size_t position,
                                    const shoal_buffer_t *buffer) {
    shoal_shape_t given = shoal_buffer_shard_shape(buffer), wanted = layout_shard_shape(&slot->layout, &slot->shape);
    if (!shape_equal(&given, &wanted))
        return mismatch_at(program, position, &given, &wanted);
    return buffer_tile_on(buffer, program->info.assignment[position]) < 0 ? absent_at(program, position) : NULL;
}
