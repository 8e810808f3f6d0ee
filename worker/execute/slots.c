/* A fiber's slots: buffers in and out of them, to and from the host, and the arguments that a launch begins with. */
#include <assert.h>

#include "common/tensor/element.h"
#include "common/tensor/layout.h"
#include "worker/execute/run.h"

blob_t *run_take(fiber_t *fiber, instruction_input_t input) {
    blob_t *buffer = fiber->slots[input.slot];
    if (!input.is_last)
        return blob_retain(buffer);
    fiber->slots[input.slot] = NULL;
    return buffer;
}

void run_store(fiber_t *fiber, uint32_t slot, blob_t *buffer) {
    blob_release(fiber->slots[slot]);
    fiber->slots[slot] = buffer;
    fiber->awaited_count -= fiber->is_awaited[slot];
    fiber->is_awaited[slot] = false;
}

void run_await(fiber_t *fiber, uint32_t slot) {
    assert(!fiber->is_awaited[slot]);
    fiber->is_awaited[slot] = true;
    fiber->awaited_count++;
}

shoal_status_t run_download(run_t *self, blob_t *buffer, blob_t **out_host) {
    device_t *device = self->program->device;
    shoal_status_t status = device->vtable->download(device, buffer, out_host);
    blob_release(buffer);
    return status;
}

shoal_status_t run_upload(run_t *self, const ir_type_t *type, blob_t *host, blob_t **out_buffer) {
    device_t *device = self->program->device;
    shoal_shape_t shape = ir_type_shape(type);
    if (!host) {
        TRY(blob_new(device->pool, shoal_shape_size(&shape), &host));
        memset(host->data, 0, host->size);
    }
    shoal_status_t status = device->vtable->upload(device, &shape, host, out_buffer);
    blob_release(host);
    return status;
}

static const ir_type_t *argument_type(const fiber_t *fiber, size_t index) {
    return fiber->routine->function->body->arguments[index]->type;
}

/* A seed that is one for each replica starts a stream of its own; replica 0's is the launch's. */
static shoal_status_t fill_shard(run_t *self, const filled_argument_t *argument, size_t replica, int64_t tile,
                                 blob_t **out_host) {
    blob_pool_t *pool = self->program->device->pool;
    const shoal_shape_t *shape = &argument->shape;
    blob_t *whole;
    TRY(blob_new(pool, shoal_shape_size(shape), &whole));
    uint64_t state = self->launch->seed ^ hash_mix(replica);
    for (int64_t i = 0, count = shape_elements(shape); i < count; i++)
        element_set_int(shape->dtype, whole->data, i,
                        argument->kind == SHOAL_KIND_SEED ? random_next(&state) : self->launch->step);
    *out_host = whole;
    if (layout_tile_count(&argument->layout, shape->rank) == 1)
        return NULL;
    shoal_shape_t shard = layout_shard_shape(&argument->layout, shape);
    shoal_status_t status = blob_new(pool, shoal_shape_size(&shard), out_host);
    if (!status)
        layout_extract(&argument->layout, shape, shape, tile, whole->data, (*out_host)->data);
    blob_release(whole);
    return status;
}

static shoal_status_t fill_argument(run_t *self, const filled_argument_t *argument) {
    bool per_replica = argument->kind == SHOAL_KIND_SEED && argument->layout.per_replica;
    blob_t *buffer = NULL; /* borrowed from the fiber before */
    size_t last_replica = 0;
    int64_t last_tile = -1;
    wire_INTS tiles = {argument->layout.tile_at, argument->layout.position_count};
    VEC_EACH (fiber, &self->fibers) {
        size_t replica = per_replica ? fiber->position / self->program->grid.cores : 0;
        int64_t tile = cycle_at(tiles, argument->tile_rise, fiber->position);
        bool generated = argument->kind == SHOAL_KIND_SEED || argument->kind == SHOAL_KIND_STEP;
        if ((tile >= 0 && !generated) || argument_type(fiber, argument->index)->kind == IR_TYPE_TOKEN)
            continue;
        if (buffer && tile == last_tile && replica == last_replica) {
            blob_retain(buffer);
        } else {
            blob_t *host = NULL;
            TRY(tile < 0 ? NULL : fill_shard(self, argument, replica, tile, &host));
            TRY(run_upload(self, argument_type(fiber, argument->index), host, &buffer));
        }
        run_store(fiber, argument->index, buffer);
        last_tile = tile;
        last_replica = replica;
    }
    return NULL;
}

static shoal_status_t complete_arguments(run_t *self, fiber_t *fiber) {
    const routine_t *routine = fiber->routine;
    for (size_t i = 0; i < routine->argument_count; i++) {
        const ir_type_t *type = argument_type(fiber, i);
        const blob_t *buffer = fiber->slots[i];
        if (type->kind == IR_TYPE_TOKEN)
            continue;
        if (!buffer)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "argument %zu, %s, is missing", i, ir_type_label(type).text);
        if (buffer->data && buffer->size != ir_type_size(type))
            return status_errorf(SHOAL_INVALID_ARGUMENT, "argument %zu has %zu bytes, and %s needs %zu", i,
                                 buffer->size, ir_type_label(type).text, ir_type_size(type));
    }
    VEC_EACH (index, &self->program->fast_arguments)
        if (fiber->slots[*index])
            blob_keep_fast(fiber->slots[*index]);
    size_t cores = self->program->grid.cores;
    uint32_t ids[] = {fiber->position / cores, fiber->position % cores};
    for (size_t i = 0, slot = routine->argument_count; i < COUNT_OF(ids); i++, slot++) {
        blob_t *host;
        if (!routine->uses_ids[i])
            continue;
        TRY(blob_copy(self->program->device->pool, &ids[i], sizeof ids[i], &host));
        TRY(run_upload(self, argument_type(fiber, slot), host, &fiber->slots[slot]));
    }
    return NULL;
}

shoal_status_t run_bind_arguments(run_t *self) {
    for (size_t s = 0; s < self->fibers.count; s++) {
        fiber_t *fiber = &self->fibers.items[s];
        for (size_t i = 0; i < fiber->routine->argument_count; i++)
            fiber->slots[i] = self->launch->fibers[s].arguments[i];
    }
    VEC_EACH (argument, &self->program->filled)
        TRY(status_context(fill_argument(self, argument), "argument %zu", argument->index));
    VEC_EACH (fiber, &self->fibers)
        TRY(run_locate_error(self, fiber, NULL, complete_arguments(self, fiber)));
    return NULL;
}
