/* Buffers back to the host: one shard, or a whole value from its tiles. */
#include "client/handles.h"

/* The event's tensors are the tiles, in order, then the true size of each dimension in `bounded_mask`. */
typedef struct {
    shoal_shape_t whole;
    shoal_layout_t layout; /* only its tiles */
    uint32_t bounded_mask;
    void *out_data;
    shoal_shape_t *out_shape;
} delivery_t;

typedef struct {
    const shoal_buffer_t *buffer;
    int device;
} source_t;

static shoal_status_t deliver(void *context, blob_t *const *tensors) {
    const delivery_t *delivery = context;
    int64_t tiles = layout_tile_count(&delivery->layout, delivery->whole.rank), next = tiles;
    shoal_shape_t extent = delivery->whole;
    for (int d = 0; d < extent.rank; d++) {
        int32_t size = 0;
        if (!(delivery->bounded_mask >> d & 1))
            continue;
        memcpy(&size, tensors[next++]->data, sizeof size);
        if (size < 0 || size > extent.dims[d])
            return status_errorf(SHOAL_OUT_OF_RANGE, "dimension %d has size %d, outside its bound of %lld", d, size,
                                 (long long)extent.dims[d]);
        extent.dims[d] = size;
    }
    for (int64_t tile = 0; tile < tiles; tile++)
        layout_insert(&delivery->layout, &delivery->whole, &extent, tile, tensors[tile]->data, delivery->out_data);
    if (delivery->out_shape)
        *delivery->out_shape = extent;
    return NULL;
}

static delivery_t untiled(shoal_shape_t shape, void *out_data) {
    delivery_t delivery = {.whole = shape, .out_data = out_data};
    for (int d = 0; d < shape.rank; d++)
        delivery.layout.tiles[d] = 1;
    return delivery;
}

static shoal_status_t submit_fetches(const source_t *sources, size_t count, const delivery_t *delivery, size_t size,
                                     shoal_event_t **out_event) {
    size_t needed = shoal_shape_size(&delivery->whole);
    if (size < needed || (needed && !delivery->out_data) || !out_event)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "fetching %s takes an event and %zu bytes; there is room for %zu",
                             shape_label(&delivery->whole).text, needed, delivery->out_data ? size : 0);
    shoal_event_t *event = event_new(sources[0].buffer->job);
    event->tensors = NEW_ARRAY(blob_t *, count);
    event->deliver = deliver;
    event->delivery = mem_copy(delivery, sizeof *delivery);
    for (size_t i = 0; i < count; i++) {
        shoal_shape_t shard = shoal_buffer_shard_shape(sources[i].buffer);
        command_entry_t *command = NEW(command_entry_t);
        command->message = (message_t){MSG_fetch, .fetch = {.id = sources[i].buffer->id, .device = sources[i].device}};
        command->fetch_bytes = shoal_shape_size(&shard);
        event_submit(event, command);
    }
    event_seal(event, out_event);
    return NULL;
}

static shoal_status_t fetch(shoal_buffer_t *buffer, int device, void *out_data, size_t size,
                            shoal_event_t **out_event) {
    TRY(job_wait_for_room(buffer->job));
    TRY(buffer_check_usable(buffer->job, buffer));
    if (buffer_tile_on(buffer, device) < 0)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the buffer has no shard on device %d", device);
    delivery_t delivery = untiled(shoal_buffer_shard_shape(buffer), out_data);
    return submit_fetches(&(source_t){buffer, device}, 1, &delivery, size, out_event);
}

shoal_status_t shoal_fetch(shoal_buffer_t *buffer, int device, void *out_data, size_t size, shoal_event_t **out_event) {
    TRY(job_lock(buffer ? buffer->job : NULL));
    shoal_status_t status = fetch(buffer, device, out_data, size, out_event);
    job_unlock(buffer->job);
    return status;
}

/* Sets a source for each tile of the replica's value, from that replica's own cores where they hold it. */
static shoal_status_t find_tiles(const shoal_buffer_t *buffer, int replica, source_t *out_sources) {
    const shoal_program_t *program = buffer->program;
    if (!buffer->slot) {
        *out_sources = (source_t){buffer, (int)buffer->devices[0]};
        return NULL;
    }
    if (replica < 0 || replica >= program->info.replicas)
        return status_errorf(SHOAL_OUT_OF_RANGE, "the buffer has no replica %d", replica);
    const shoal_layout_t *layout = &buffer->slot->layout;
    size_t span = layout->per_replica ? (size_t)program->info.cores : program->position_count;
    int64_t found = 0;
    for (size_t i = 0; i < span; i++) {
        size_t position = ((size_t)replica * program->info.cores + i) % program->position_count;
        int64_t tile = layout->tile_at[position];
        if (tile >= 0 && !out_sources[tile].buffer) {
            out_sources[tile] = (source_t){buffer, program->info.assignment[position]};
            found++;
        }
    }
    if (found != layout_tile_count(layout, buffer->shape.rank))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "replica %d does not hold the buffer", replica);
    return NULL;
}

static shoal_status_t read_whole(shoal_buffer_t *buffer, int replica, delivery_t delivery, size_t size,
                                 shoal_event_t **out_event) {
    TRY(job_wait_for_room(buffer->job));
    TRY(buffer_check_usable(buffer->job, buffer));
    if (buffer->slot)
        memcpy(delivery.layout.tiles, buffer->slot->layout.tiles, sizeof delivery.layout.tiles);
    size_t count = layout_tile_count(&delivery.layout, buffer->shape.rank);
    source_t *sources = NEW_ARRAY(source_t, count + SHOAL_MAX_RANK);
    shoal_status_t status = find_tiles(buffer, replica, sources);
    for (int d = 0; buffer->sizes && d < buffer->shape.rank && !status; d++) {
        if (buffer->sizes[d]) {
            delivery.bounded_mask |= 1U << d;
            status = find_tiles(buffer->sizes[d], replica, &sources[count++]);
        }
    }
    if (!status)
        status = submit_fetches(sources, count, &delivery, size, out_event);
    free(sources);
    return status;
}

shoal_status_t shoal_read(shoal_buffer_t *buffer, int replica, void *out_data, size_t size, shoal_shape_t *out_shape,
                          shoal_event_t **out_event) {
    TRY(job_lock(buffer ? buffer->job : NULL));
    delivery_t delivery = untiled(buffer->shape, out_data);
    delivery.out_shape = out_shape;
    shoal_status_t status = read_whole(buffer, replica, delivery, size, out_event);
    job_unlock(buffer->job);
    return status;
}
