/* PJRT's buffers. Each is one shard of a shoal buffer, which lives until the last of them is deleted. */
#include "client/pjrt/plugin.h"

shared_buffer_t *plugin_stored_new(PJRT_Client *client, shoal_buffer_t *buffer, const resharding_t *resharding,
                                   size_t uses) {
    pthread_mutex_lock(&client->lock);
    shared_buffer_t stored = {resharding ? NULL : buffer, resharding ? buffer : NULL, resharding, uses,
                              ++client->serial};
    pthread_mutex_unlock(&client->lock);
    return mem_copy(&stored, sizeof stored);
}

void plugin_stored_release(PJRT_Client *client, shared_buffer_t *stored) {
    if (!stored)
        return;
    pthread_mutex_lock(&client->lock);
    bool is_last = --stored->uses == 0;
    for (size_t i = client->arrivals.count; is_last && i-- > 0;)
        if (client->arrivals.items[i].stored == stored)
            VEC_REMOVE(&client->arrivals, i, 1);
    pthread_mutex_unlock(&client->lock);
    if (is_last) {
        shoal_buffer_release(stored->whole);
        shoal_buffer_release(stored->sharded);
        free(stored);
    }
}

PJRT_Buffer *plugin_buffer_new(shared_buffer_t *stored, PJRT_Memory *memory, const shoal_shape_t *shape) {
    PJRT_Buffer *self = NEW(PJRT_Buffer);
    *self = (PJRT_Buffer){.stored = stored, .memory = memory, .shape = *shape};
    for (int d = 0; d < shape->rank; d++)
        self->minor_to_major[d] = shape->rank - 1 - d;
    return self;
}

shoal_status_t plugin_buffer_use(PJRT_Buffer *buffer, shared_buffer_t **out_stored) {
    PJRT_Client *client = buffer->memory->device->client;
    pthread_mutex_lock(&client->lock);
    if ((*out_stored = buffer->stored))
        buffer->stored->uses++;
    pthread_mutex_unlock(&client->lock);
    return *out_stored ? NULL : status_errorf(SHOAL_INVALID_ARGUMENT, "the buffer has been deleted or donated");
}

void plugin_buffer_delete(PJRT_Buffer *buffer) {
    PJRT_Client *client = buffer->memory->device->client;
    pthread_mutex_lock(&client->lock);
    shared_buffer_t *stored = buffer->stored;
    buffer->stored = NULL;
    pthread_mutex_unlock(&client->lock);
    plugin_stored_release(client, stored);
}

static PJRT_Error *delete_buffer(PJRT_Buffer_Delete_Args *args) {
    plugin_buffer_delete(args->buffer);
    return NULL;
}

static PJRT_Error *destroy(PJRT_Buffer_Destroy_Args *args) {
    if (args->buffer)
        plugin_buffer_delete(args->buffer);
    free(args->buffer);
    return NULL;
}

static PJRT_Error *is_deleted(PJRT_Buffer_IsDeleted_Args *args) {
    PJRT_Client *client = args->buffer->memory->device->client;
    pthread_mutex_lock(&client->lock);
    args->is_deleted = !args->buffer->stored;
    pthread_mutex_unlock(&client->lock);
    return NULL;
}

static PJRT_Error *ready_event(PJRT_Buffer_ReadyEvent_Args *args) {
    shared_buffer_t *stored = NULL;
    shoal_status_t status = plugin_buffer_use(args->buffer, &stored);
    args->event = plugin_event_new(
        stored ? shoal_buffer_event(stored->resharding ? stored->sharded : stored->whole) : NULL, status, 1);
    plugin_stored_release(args->buffer->memory->device->client, stored);
    return NULL;
}

static PJRT_Error *describe_layout(PJRT_Buffer_GetMemoryLayout_Args *args) {
    args->layout =
        PJRT_ARGS(PJRT_Buffer_MemoryLayout, .type = PJRT_Buffer_MemoryLayout_Type_Tiled,
                  .tiled = PJRT_ARGS(PJRT_Buffer_MemoryLayout_Tiled, .minor_to_major = args->buffer->minor_to_major,
                                     .minor_to_major_size = args->buffer->shape.rank));
    return NULL;
}

/* Like an accelerator's address, it tells buffers apart and cannot be read here: its top bit is set. */
static PJRT_Error *identify(PJRT_Buffer_UnsafePointer_Args *args) {
    const PJRT_Device *device = args->buffer->memory->device;
    shared_buffer_t *stored = NULL;
    PLUGIN_TRY(plugin_buffer_use(args->buffer, &stored));
    args->buffer_pointer =
        ~(UINTPTR_MAX >> 1) | (stored->serial * device->client->device_count + device->description.id);
    plugin_stored_release(device->client, stored);
    return NULL;
}

static PJRT_Error *refuse_reference(PJRT_Buffer_IncreaseExternalReferenceCount_Args *args) {
    (void)args;
    return plugin_error(
        status_hint(status_errorf(SHOAL_UNIMPLEMENTED, "an array on a Shoal worker has no address here"),
                    "read it with numpy.asarray"));
}

PLUGIN_GETTER(Buffer_ElementType, args->type = pjrt_type_from_dtype(args->buffer->shape.dtype))
PLUGIN_GETTER(Buffer_Dimensions, args->dims = args->buffer->shape.dims, args->num_dims = args->buffer->shape.rank)
PLUGIN_GETTER(Buffer_UnpaddedDimensions, args->unpadded_dims = args->buffer->shape.dims,
              args->num_dims = args->buffer->shape.rank)
PLUGIN_GETTER(Buffer_DynamicDimensionIndices, args->dynamic_dim_indices = NULL, args->num_dynamic_dims = 0)
PLUGIN_GETTER(Buffer_OnDeviceSizeInBytes, args->on_device_size_in_bytes = shoal_shape_size(&args->buffer->shape))
PLUGIN_GETTER(Buffer_Device, args->device = args->buffer->memory->device)
PLUGIN_GETTER(Buffer_Memory, args->memory = args->buffer->memory)
PLUGIN_GETTER(Buffer_IsOnCpu, args->is_on_cpu = false)

void plugin_install_buffers(PJRT_Api *api) {
    api->PJRT_Buffer_Destroy = destroy;
    api->PJRT_Buffer_Delete = delete_buffer;
    api->PJRT_Buffer_IsDeleted = is_deleted;
    api->PJRT_Buffer_ReadyEvent = ready_event;
    api->PJRT_Buffer_GetMemoryLayout = describe_layout;
    api->PJRT_Buffer_UnsafePointer = identify;
    api->PJRT_Buffer_IncreaseExternalReferenceCount = refuse_reference;
    api->PJRT_Buffer_ElementType = get_Buffer_ElementType;
    api->PJRT_Buffer_Dimensions = get_Buffer_Dimensions;
    api->PJRT_Buffer_UnpaddedDimensions = get_Buffer_UnpaddedDimensions;
    api->PJRT_Buffer_DynamicDimensionIndices = get_Buffer_DynamicDimensionIndices;
    api->PJRT_Buffer_OnDeviceSizeInBytes = get_Buffer_OnDeviceSizeInBytes;
    api->PJRT_Buffer_Device = get_Buffer_Device;
    api->PJRT_Buffer_Memory = get_Buffer_Memory;
    api->PJRT_Buffer_IsOnCpu = get_Buffer_IsOnCpu;
}
