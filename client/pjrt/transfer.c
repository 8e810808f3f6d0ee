/* Arrays to the workers, between them, and back.
 *
 * JAX replicates an array by sending it to each device in turn. The plugin remembers what has arrived since the last
 * launch and copies from there, so that the value crosses the client's link once and a worker stores it once. */
#include "client/pjrt/plugin.h"
#include "common/base/blob.h"
#include "common/base/bounds.h"

enum { REMEMBERED_ARRIVALS = 256 };

/* Adds a use to an earlier arrival of the value: on the worker of `device`, or else on any if `from_afar`. */
static fresh_value_t find_arrival(const PJRT_Device *device, digest_t key, bool from_afar) {
    PJRT_Client *client = device->client;
    fresh_value_t found = {0};
    pthread_mutex_lock(&client->lock);
    VEC_EACH (arrival, &client->arrivals)
        if (digest_equal(arrival->key, key) &&
            (arrival->device->worker_index == device->worker_index || (from_afar && !found.stored)))
            found = *arrival;
    if (found.stored)
        found.stored->uses++;
    pthread_mutex_unlock(&client->lock);
    return found;
}

static PJRT_Buffer *note_arrival(shoal_buffer_t *buffer, PJRT_Memory *memory, digest_t key) {
    PJRT_Client *client = memory->device->client;
    shared_buffer_t *stored = plugin_stored_new(client, buffer, NULL, 1);
    shoal_shape_t shape = shoal_buffer_shard_shape(buffer);
    pthread_mutex_lock(&client->lock);
    if (client->arrivals.count == REMEMBERED_ARRIVALS)
        VEC_REMOVE(&client->arrivals, 0, 1);
    if (client->device_count > 1)
        VEC_PUSH(&client->arrivals, (fresh_value_t){key, stored, memory->device});
    pthread_mutex_unlock(&client->lock);
    return plugin_buffer_new(stored, memory, &shape);
}

/* Ends the use of `source`. */
static shoal_status_t copy_from(fresh_value_t source, PJRT_Memory *memory, PJRT_Buffer **out_buffer) {
    shoal_buffer_t *whole = NULL, *copy = NULL;
    shoal_status_t status = plugin_stored_whole(source.stored, &whole);
    if (!status)
        status = shoal_copy(whole, source.device->description.id, &memory->device->description.id, 1, &copy);
    plugin_stored_release(memory->device->client, source.stored);
    if (!status)
        *out_buffer = note_arrival(copy, memory, source.key);
    return status;
}

static digest_t content_key(const shoal_shape_t *shape, const void *data, size_t size) {
    digest_t key = hash_checksum(data, size);
    key.low ^= hash_mix(hash_checksum(shape->dims, shape->rank * sizeof *shape->dims).low + shape->dtype);
    return key;
}

static shoal_status_t put_dense(const shoal_shape_t *shape, const void *data, PJRT_Memory *memory,
                                PJRT_Buffer **out_buffer) {
    PJRT_Device *device = memory->device;
    size_t size = shoal_shape_size(shape);
    digest_t key = device->client->device_count > 1 ? content_key(shape, data, size) : (digest_t){0};
    fresh_value_t earlier = find_arrival(device, key, size > MAX_INLINE_TENSOR_BYTES);
    if (earlier.stored)
        return copy_from(earlier, memory, out_buffer);
    shoal_buffer_t *buffer = NULL;
    TRY(shoal_put(device->client->job, shape, data, &device->description.id, 1, &buffer));
    *out_buffer = note_arrival(buffer, memory, key);
    return NULL;
}

static bool is_narrow(shoal_dtype_t dtype) {
    return dtype_info(dtype)->bits < 8 && dtype != SHOAL_BOOL;
}

void plugin_widen_elements(shoal_dtype_t dtype, void *data, size_t size) {
    if (!is_narrow(dtype))
        return;
    unsigned mask = (1U << dtype_info(dtype)->bits) - 1;
    unsigned sign = dtype_info(dtype)->class == DTYPE_SIGNED ? mask / 2 + 1 : 0;
    for (uint8_t *byte = data; byte < (uint8_t *)data + size; byte++)
        *byte = (uint8_t)(((*byte & mask) ^ sign) - sign);
}

/* How many leading dimensions have to be walked; the rest lie in a row of `out_row_bytes`. */
static int count_strided(const shoal_shape_t *shape, const int64_t *strides, size_t *out_row_bytes) {
    int rank = shape->rank;
    *out_row_bytes = shoal_dtype_size(shape->dtype);
    while (rank > 0 && (!strides || shape->dims[rank - 1] == 1 || strides[rank - 1] == (int64_t)*out_row_bytes))
        *out_row_bytes *= shape->dims[--rank];
    return rank;
}

static uint8_t *gather(uint8_t *to, const uint8_t *from, const int64_t *dims, const int64_t *strides, int rank,
                       size_t row_bytes) {
    if (rank == 0)
        return mempcpy(to, from, row_bytes);
    for (int64_t i = 0; i < dims[0]; i++)
        to = gather(to, from + i * strides[0], dims + 1, strides + 1, rank - 1, row_bytes);
    return to;
}

static shoal_status_t put_strided(const shoal_shape_t *shape, const void *data, const int64_t *strides,
                                  PJRT_Memory *memory, PJRT_Buffer **out_buffer) {
    TRY(job_pace(memory->device->client->job));
    size_t size = shoal_shape_size(shape), row_bytes = 0;
    int strided = count_strided(shape, strides, &row_bytes);
    if (!size || (!strided && !is_narrow(shape->dtype)))
        return put_dense(shape, data, memory, out_buffer);
    blob_t *dense = NULL;
    TRY(blob_new(NULL, size, &dense));
    gather(dense->data, data, shape->dims, strides, strided, row_bytes);
    plugin_widen_elements(shape->dtype, dense->data, size);
    shoal_status_t status = put_dense(shape, dense->data, memory, out_buffer);
    blob_release(dense);
    return status;
}

static shoal_status_t read_shape(PJRT_Buffer_Type type, const int64_t *dims, size_t rank, shoal_shape_t *out_shape) {
    if (!pjrt_type_to_dtype(type))
        return status_errorf(SHOAL_UNIMPLEMENTED, "Shoal does not support PJRT's element type %d", (int)type);
    if (rank > SHOAL_MAX_RANK)
        return status_errorf(SHOAL_UNIMPLEMENTED, "the array has %zu dimensions, and the limit is %d", rank,
                             SHOAL_MAX_RANK);
    *out_shape = shape_make(pjrt_type_to_dtype(type), (int)rank, dims);
    return shape_check(out_shape);
}

static shoal_status_t check_layout(const PJRT_Buffer_MemoryLayout *layout, const shoal_shape_t *shape) {
    if (!layout)
        return NULL;
    size_t row_bytes = 0;
    bool tiled = layout->type == PJRT_Buffer_MemoryLayout_Type_Tiled;
    bool plain = tiled ? !layout->tiled.num_tiles : !count_strided(shape, layout->strides.byte_strides, &row_bytes);
    for (size_t i = 1; tiled && i < layout->tiled.minor_to_major_size; i++)
        plain &= layout->tiled.minor_to_major[i] < layout->tiled.minor_to_major[i - 1];
    return plain ? NULL : status_errorf(SHOAL_UNIMPLEMENTED, "Shoal supports only the row-major layout");
}

static PJRT_Error *from_host(PJRT_Client_BufferFromHostBuffer_Args *args) {
    shoal_shape_t shape;
    PLUGIN_TRY(read_shape(args->type, args->dims, args->num_dims, &shape));
    PLUGIN_TRY(check_layout(args->device_layout, &shape));
    PLUGIN_TRY(put_strided(&shape, args->data, args->num_byte_strides ? args->byte_strides : NULL,
                           args->memory ? args->memory : args->device->memories[MEMORY_DEVICE], &args->buffer));
    args->done_with_host_buffer = plugin_event_new(NULL, NULL, 1);
    return NULL;
}

static PJRT_Error *create_zeros(PJRT_Client_CreateUninitializedBuffer_Args *args) {
    static const uint8_t zero[16];
    static const int64_t strides[SHOAL_MAX_RANK];
    shoal_shape_t shape;
    PLUGIN_TRY(read_shape(args->shape_element_type, args->shape_dims, args->shape_num_dims, &shape));
    PLUGIN_TRY(check_layout(args->shape_layout, &shape));
    return plugin_error(put_strided(
        &shape, zero, strides, args->memory ? args->memory : args->device->memories[MEMORY_DEVICE], &args->buffer));
}

static shoal_status_t copy(PJRT_Buffer *buffer, PJRT_Memory *memory, PJRT_Buffer **out_buffer) {
    fresh_value_t source = {.device = buffer->memory->device};
    TRY(job_pace(memory->device->client->job));
    TRY(plugin_buffer_use(buffer, &source.stored));
    source.key = (digest_t){source.stored->serial, (uint64_t)source.device->description.id};
    fresh_value_t earlier = find_arrival(memory->device, source.key, false);
    if (earlier.stored)
        plugin_stored_release(source.device->client, source.stored);
    return copy_from(earlier.stored ? earlier : source, memory, out_buffer);
}

static PJRT_Error *copy_to_device(PJRT_Buffer_CopyToDevice_Args *args) {
    return plugin_error(copy(args->buffer, args->dst_device->memories[MEMORY_DEVICE], &args->dst_buffer));
}

static PJRT_Error *copy_to_memory(PJRT_Buffer_CopyToMemory_Args *args) {
    return plugin_error(copy(args->buffer, args->dst_memory, &args->dst_buffer));
}

static PJRT_Error *to_host(PJRT_Buffer_ToHostBuffer_Args *args) {
    PJRT_Device *device = args->src->memory->device;
    args->event = NULL;
    PLUGIN_TRY(check_layout(args->host_layout, &args->src->shape));
    if (!args->dst) {
        args->dst_size = shoal_shape_size(&args->src->shape);
        args->event = args->dst_size ? NULL : plugin_event_new(NULL, NULL, 1);
        return NULL;
    }
    /* The fetch would queue behind the launch that waits for the callback. */
    if (plugin_host_is_calling())
        return plugin_error(status_hint(
            status_errorf(SHOAL_FAILED_PRECONDITION, "a host callback cannot read an array that is on the workers"),
            "pass the array to the callback as an argument"));
    /* No wait for room: JAX keeps the outcome of a read for good, so an interrupted one would lose the array. It reads
     * each shard once, so reads cannot outgrow the commands that do wait. */
    PLUGIN_TRY(job_check_values(device->client->job));
    shared_buffer_t *stored = NULL;
    PLUGIN_TRY(plugin_buffer_use(args->src, &stored));
    shoal_event_t *event = NULL;
    shoal_buffer_t *whole = NULL;
    shoal_status_t status = plugin_stored_whole(stored, &whole);
    if (!status)
        status = shoal_fetch(whole, device->description.id, args->dst, args->dst_size, &event);
    plugin_stored_release(device->client, stored);
    if (!status)
        args->event = plugin_event_new(event, NULL, 1);
    return plugin_error(status);
}

void plugin_install_transfers(PJRT_Api *api) {
    api->PJRT_Client_BufferFromHostBuffer = from_host;
    api->PJRT_Client_CreateUninitializedBuffer = create_zeros;
    api->PJRT_Buffer_CopyToDevice = copy_to_device;
    api->PJRT_Buffer_CopyToMemory = copy_to_memory;
    api->PJRT_Buffer_ToHostBuffer = to_host;
}
