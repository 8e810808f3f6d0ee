/* Buffers back to the host: one shard, or whole values from their tiles.
 *
 * Each tile is fetched from one device that holds it, small ones in batches. A bounded dimension's true size is a
 * buffer of its own, and is fetched too. Only when all have committed are the tiles put together in the caller's
 * memory. */
#include "client/lib/handles.h"

/* Shards of one buffer, which are fetched in batches. */
typedef struct {
    size_t first; /* among the event's tensors */
    size_t batch, shard_bytes;
} series_t;

typedef struct {
    shoal_shape_t whole;
    shoal_layout_t layout; /* only its tiles */
    size_t count;          /* of values */
    series_t tiles;        /* [value][tile] */
    uint32_t bounded_mask;
    series_t sizes[SHOAL_MAX_RANK]; /* of the dimensions in that mask: [value] */
    void *out_data;
    shoal_shape_t *out_shapes;
} delivery_t;

typedef VEC(int64_t) fetch_devices_t;

static const void *shard_at(const series_t *series, blob_t *const *tensors, size_t index) {
    const blob_t *batch = tensors[series->first + index / series->batch];
    return (const char *)batch->data + index % series->batch * series->shard_bytes;
}

static shoal_status_t deliver_value(const delivery_t *delivery, blob_t *const *tensors, size_t value) {
    shoal_shape_t extent = delivery->whole;
    for (int d = 0; d < extent.rank; d++) {
        int32_t size = 0;
        if (!(delivery->bounded_mask >> d & 1))
            continue;
        memcpy(&size, shard_at(&delivery->sizes[d], tensors, value), sizeof size);
        if (size < 0 || size > extent.dims[d])
            return status_errorf(SHOAL_OUT_OF_RANGE, "dimension %d has size %d, outside its bound of %lld", d, size,
                                 (long long)extent.dims[d]);
        extent.dims[d] = size;
    }
    int64_t tiles = layout_tile_count(&delivery->layout, delivery->whole.rank);
    size_t bytes = shoal_shape_size(&delivery->whole);
    for (int64_t tile = 0; bytes && tile < tiles; tile++)
        layout_insert(&delivery->layout, &delivery->whole, &extent, tile,
                      shard_at(&delivery->tiles, tensors, value * tiles + tile),
                      (char *)delivery->out_data + value * bytes);
    if (delivery->out_shapes)
        delivery->out_shapes[value] = extent;
    return NULL;
}

static shoal_status_t deliver(void *context, blob_t *const *tensors) {
    const delivery_t *delivery = context;
    for (size_t value = 0; value < delivery->count; value++)
        TRY(deliver_value(delivery, tensors, value));
    return NULL;
}

static delivery_t untiled(shoal_shape_t shape, size_t count, void *out_data) {
    delivery_t delivery = {.whole = shape, .count = count, .out_data = out_data};
    for (int d = 0; d < shape.rank; d++)
        delivery.layout.tiles[d] = 1;
    return delivery;
}

static series_t submit_series(shoal_event_t *event, const shoal_buffer_t *buffer, const fetch_devices_t *devices) {
    shoal_shape_t shard = shoal_buffer_shard_shape(buffer);
    size_t bytes = shoal_shape_size(&shard);
    series_t series = {event->count, MIN(batch_capacity(bytes), (size_t)buffer->job->options.devices), bytes};
    for (size_t at = 0; at < devices->count; at += series.batch) {
        size_t count = MIN(series.batch, devices->count - at);
        command_entry_t *command = NEW(command_entry_t);
        command->message = (message_t){.kind = MSG_fetch, .fetch = {.id = buffer->id, .device = devices->items[at]}};
        if (count > 1)
            command->message.fetch.devices =
                (wire_INTS){arena_copy(&command->arena, devices->items + at, count * sizeof(int64_t)), count};
        command->fetch_bytes = count * bytes;
        event_submit(event, command);
    }
    return series;
}

/* `sources` has the devices of the tiles, then those of the sizes of each dimension. */
static shoal_status_t submit_fetches(const shoal_buffer_t *buffer, const fetch_devices_t *sources, delivery_t delivery,
                                     size_t size, shoal_event_t **out_event) {
    size_t needed = delivery.count * shoal_shape_size(&delivery.whole);
    if (size < needed || (needed && !delivery.out_data) || !out_event)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "fetching %s takes an event and %zu bytes; there is room for %zu",
                             shape_label(&delivery.whole).text, needed, delivery.out_data ? size : 0);
    shoal_event_t *event = event_new(buffer->job);
    event->tensors = NEW_ARRAY(blob_t *, sources->count + delivery.count * __builtin_popcount(delivery.bounded_mask));
    delivery.tiles = submit_series(event, buffer, sources);
    for (int d = 0; d < delivery.whole.rank; d++)
        if (delivery.bounded_mask >> d & 1)
            delivery.sizes[d] = submit_series(event, buffer->sizes[d], &sources[1 + d]);
    event->deliver = deliver;
    event->delivery = mem_copy(&delivery, sizeof delivery);
    event_seal(event, out_event);
    return NULL;
}

static shoal_status_t fetch(shoal_buffer_t *buffer, int64_t device, void *out_data, size_t size,
                            shoal_event_t **out_event) {
    TRY(job_wait_for_room(buffer->job));
    TRY(buffer_check_usable(buffer->job, buffer));
    if (buffer_tile_on(buffer, device) < 0)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the buffer has no shard on device %d", (int)device);
    return submit_fetches(buffer, &(fetch_devices_t){.items = &device, .count = 1},
                          untiled(shoal_buffer_shard_shape(buffer), 1, out_data), size, out_event);
}

shoal_status_t shoal_fetch(shoal_buffer_t *buffer, int device, void *out_data, size_t size, shoal_event_t **out_event) {
    TRY(job_lock(buffer ? buffer->job : NULL));
    shoal_status_t status = fetch(buffer, device, out_data, size, out_event);
    job_unlock(buffer->job);
    return status;
}

/* Adds a device for each tile of the replica's value, from that replica's own cores where they hold it. */
static shoal_status_t find_tiles(const shoal_buffer_t *buffer, int64_t replica, fetch_devices_t *devices) {
    const shoal_program_t *program = buffer->program;
    if (!buffer->slot) {
        VEC_PUSH(devices, buffer->devices[0]);
        return NULL;
    }
    if (replica < 0 || replica >= program->info.replicas)
        return status_errorf(SHOAL_OUT_OF_RANGE, "the buffer has no replica %d", (int)replica);
    const shoal_layout_t *layout = &buffer->slot->layout;
    size_t span = layout->per_replica ? (size_t)program->info.cores : program->position_count;
    size_t first = devices->count, lacking = layout_tile_count(layout, buffer->shape.rank);
    while (devices->count < first + lacking)
        VEC_PUSH(devices, -1);
    for (size_t i = 0; i < span && lacking; i++) {
        size_t position = ((size_t)replica * program->info.cores + i) % program->position_count;
        int64_t tile = layout->tile_at[position];
        if (tile >= 0 && devices->items[first + tile] < 0) {
            devices->items[first + tile] = program->info.assignment[position];
            lacking--;
        }
    }
    return lacking ? status_errorf(SHOAL_INVALID_ARGUMENT, "replica %d does not hold the buffer", (int)replica) : NULL;
}

static shoal_status_t find_values(const shoal_buffer_t *buffer, int first, size_t count, fetch_devices_t *devices) {
    for (size_t i = 0; i < count; i++)
        TRY(find_tiles(buffer, first + (int64_t)i, devices));
    return NULL;
}

static shoal_status_t read_values(shoal_buffer_t *buffer, int first, delivery_t delivery, size_t size,
                                  shoal_event_t **out_event) {
    TRY(job_wait_for_room(buffer->job));
    TRY(buffer_check_usable(buffer->job, buffer));
    if (!delivery.count || delivery.count > (size_t)buffer->job->options.devices)
        return status_errorf(SHOAL_OUT_OF_RANGE, "%zu replicas were asked for, and the job has %d devices",
                             delivery.count, buffer->job->options.devices);
    if (buffer->slot)
        memcpy(delivery.layout.tiles, buffer->slot->layout.tiles, sizeof delivery.layout.tiles);
    fetch_devices_t sources[1 + SHOAL_MAX_RANK] = {0};
    shoal_status_t status = find_values(buffer, first, delivery.count, sources);
    for (int d = 0; buffer->sizes && d < buffer->shape.rank && !status; d++) {
        if (buffer->sizes[d]) {
            delivery.bounded_mask |= 1U << d;
            status = find_values(buffer->sizes[d], first, delivery.count, &sources[1 + d]);
        }
    }
    if (!status)
        status = submit_fetches(buffer, sources, delivery, size, out_event);
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        VEC_FREE(&sources[i]);
    return status;
}

shoal_status_t shoal_read_replicas(shoal_buffer_t *buffer, int first, size_t count, void *out_data, size_t size,
                                   shoal_shape_t *out_shapes, shoal_event_t **out_event) {
    TRY(job_lock(buffer ? buffer->job : NULL));
    delivery_t delivery = untiled(buffer->shape, count, out_data);
    delivery.out_shapes = out_shapes;
    shoal_status_t status = read_values(buffer, first, delivery, size, out_event);
    job_unlock(buffer->job);
    return status;
}

shoal_status_t shoal_read(shoal_buffer_t *buffer, int replica, void *out_data, size_t size, shoal_shape_t *out_shape,
                          shoal_event_t **out_event) {
    return shoal_read_replicas(buffer, replica, 1, out_data, size, out_shape, out_event);
}
