/* The plugin's buffers as blobs, and their way to and from the host. */
#include "common/base/bounds.h"
#include "worker/device/pjrt/state.h"

typedef struct {
    plugin_t *plugin;
    PJRT_Buffer *handle;
    blob_pool_t *budget; /* NULL once refunded */
    int rank;
} buffer_t;

void pjrt_buffer_refund(blob_t *buffer) {
    buffer_t *self = buffer->owner;
    if (self->budget)
        blob_pool_refund(self->budget, buffer->size);
    self->budget = NULL;
}

static void destroy_buffer(blob_t *buffer) {
    buffer_t *self = buffer->owner;
    PLUGIN_TELL(self->plugin, Buffer_Destroy, .buffer = self->handle);
    pjrt_buffer_refund(buffer);
    plugin_release(self->plugin);
    free(self);
}

blob_t *pjrt_buffer_wrap(pjrt_device_t *device, PJRT_Buffer *handle, const shoal_shape_t *shape) {
    buffer_t self = {plugin_retain(device->plugin), handle, device->device.budget, shape->rank};
    return blob_wrap(NULL, shoal_shape_size(shape), destroy_buffer, mem_copy(&self, sizeof self));
}

PJRT_Buffer *pjrt_buffer_handle(const blob_t *buffer) {
    return buffer->destroy == destroy_buffer ? ((const buffer_t *)buffer->owner)->handle : NULL;
}

typedef struct {
    const PJRT_Api *api;
    blob_t *host;
} loan_t;

/* On the plugin's thread. A failed upload also fails whatever uses the buffer, and is reported there. */
static void end_loan(PJRT_Error *error, void *context) {
    loan_t *loan = context;
    loan->api->PJRT_Error_Destroy(&PJRT_ARGS(PJRT_Error_Destroy_Args, .error = error));
    blob_release(loan->host);
    free(loan);
}

/* Keeps `host` until the plugin has read it. Takes `event`. */
static void lend(const plugin_t *plugin, blob_t *host, PJRT_Event *event) {
    loan_t *loan = mem_copy(&(loan_t){plugin->api, blob_retain(host)}, sizeof *loan);
    shoal_status_t refusal =
        PLUGIN_CALL(plugin, Event_OnReady,
                    &PJRT_ARGS(PJRT_Event_OnReady_Args, .event = event, .callback = end_loan, .user_arg = loan));
    if (!refusal) {
        PLUGIN_TELL(plugin, Event_Destroy, .event = event);
        return;
    }
    shoal_status_free(status_join(refusal, plugin_await(plugin, event)));
    end_loan(NULL, loan);
}

shoal_status_t pjrt_upload(device_t *device, const shoal_shape_t *shape, blob_t *host, blob_t **out_buffer) {
    pjrt_device_t *self = (pjrt_device_t *)device;
    if (shape->dtype == SHOAL_TOKEN || pjrt_lacks_type(self->plugin, shape->dtype)) {
        *out_buffer = blob_retain(host);
        return NULL;
    }
    if (host->size != shoal_shape_size(shape))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%zu bytes are not %s", host->size, shape_label(shape).text);
    TRY(blob_pool_charge(device->budget, host->size));
    PJRT_Client_BufferFromHostBuffer_Args args = PJRT_ARGS(
        PJRT_Client_BufferFromHostBuffer_Args, .client = self->plugin->client, .data = host->data,
        .type = pjrt_type_from_dtype(shape->dtype), .dims = shape->dims, .num_dims = shape->rank,
        .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes, .device = self->handle);
    watch_t watch = {.what = "an upload"};
    watchdog_enter(self->plugin->watchdog, &watch);
    shoal_status_t status = PLUGIN_CALL(self->plugin, Client_BufferFromHostBuffer, &args);
    if (status) {
        blob_pool_refund(device->budget, host->size);
    } else {
        if (self->owns_budget)
            lend(self->plugin, host, args.done_with_host_buffer);
        else /* the host's bytes count against the same budget, so they must not linger */
            shoal_status_free(plugin_await(self->plugin, args.done_with_host_buffer));
        *out_buffer = pjrt_buffer_wrap(self, args.buffer, shape);
    }
    watchdog_leave(self->plugin->watchdog, &watch);
    return status_context(status, "moving %s to the device", shape_label(shape).text);
}

typedef struct {
    device_download_t download;
    const plugin_t *plugin;
    blob_t *buffer; /* held, so that it is not donated meanwhile */
    size_t chunk_bytes, finished;
    VEC(PJRT_Event *) chunks;
} download_t;

static shoal_status_t poll_download(device_download_t *download, bool wait) {
    download_t *self = (download_t *)download;
    shoal_status_t status = NULL;
    watch_t watch = {.what = "a download"};
    watchdog_enter(self->plugin->watchdog, &watch);
    for (; !status && self->finished < self->chunks.count; wait = false) {
        if (!wait && !plugin_is_ready(self->plugin, self->chunks.items[self->finished]))
            break;
        if (!(status = plugin_await(self->plugin, self->chunks.items[self->finished++])))
            download->ready_bytes = MIN(self->finished * self->chunk_bytes, self->buffer->size);
    }
    watchdog_leave(self->plugin->watchdog, &watch);
    return status;
}

static void destroy_download(device_download_t *download) {
    download_t *self = (download_t *)download;
    while (self->finished < self->chunks.count)
        shoal_status_free(poll_download(download, true));
    blob_release(download->host);
    blob_release(self->buffer);
    VEC_FREE(&self->chunks);
    free(self);
}

/* Raw bytes are row-major only where the platform does not tile. */
static bool has_raw_copies(const plugin_t *plugin) {
    return PJRT_HAS(plugin->api, PJRT_Buffer_CopyRawToHost) && plugin->api->PJRT_Buffer_CopyRawToHost &&
           (plugin_is_on(plugin, "cpu") || plugin_is_on(plugin, "cuda") || plugin_is_on(plugin, "rocm"));
}

static shoal_status_t request_chunks(download_t *self) {
    const blob_t *host = self->download.host;
    self->chunk_bytes = DEVICE_CHUNK_BYTES;
    for (size_t at = 0; at < host->size; at += self->chunk_bytes) {
        PJRT_Buffer_CopyRawToHost_Args args = PJRT_ARGS(
            PJRT_Buffer_CopyRawToHost_Args, .buffer = pjrt_buffer_handle(self->buffer), .dst = (char *)host->data + at,
            .offset = (int64_t)at, .transfer_size = (int64_t)MIN(self->chunk_bytes, host->size - at));
        TRY(PLUGIN_CALL(self->plugin, Buffer_CopyRawToHost, &args));
        VEC_PUSH(&self->chunks, args.event);
    }
    return NULL;
}

/* Without a layout, the bytes would come in the device's own order. */
static shoal_status_t request_whole(download_t *self) {
    int rank = ((const buffer_t *)self->buffer->owner)->rank;
    int64_t order[SHOAL_MAX_RANK];
    for (int d = 0; d < rank; d++)
        order[d] = rank - 1 - d;
    PJRT_Buffer_MemoryLayout layout = PJRT_ARGS(
        PJRT_Buffer_MemoryLayout, .type = PJRT_Buffer_MemoryLayout_Type_Tiled,
        .tiled = PJRT_ARGS(PJRT_Buffer_MemoryLayout_Tiled, .minor_to_major = order, .minor_to_major_size = rank));
    PJRT_Buffer_ToHostBuffer_Args args =
        PJRT_ARGS(PJRT_Buffer_ToHostBuffer_Args, .src = pjrt_buffer_handle(self->buffer), .host_layout = &layout,
                  .dst = self->download.host->data, .dst_size = self->buffer->size);
    TRY(PLUGIN_CALL(self->plugin, Buffer_ToHostBuffer, &args));
    self->chunk_bytes = self->buffer->size;
    VEC_PUSH(&self->chunks, args.event);
    return NULL;
}

static shoal_status_t request(download_t *self) {
    if (self->buffer->size <= DEVICE_CHUNK_BYTES || !has_raw_copies(self->plugin))
        return request_whole(self);
    shoal_status_t status = request_chunks(self);
    if (shoal_status_code(status) != SHOAL_UNIMPLEMENTED || self->chunks.count)
        return status;
    shoal_status_free(status);
    return request_whole(self);
}

shoal_status_t pjrt_begin_download(device_t *device, blob_t *buffer, device_download_t **out_download) {
    download_t *self = NEW(download_t);
    *self = (download_t){.download = {.poll = poll_download, .destroy = destroy_download},
                         .plugin = ((pjrt_device_t *)device)->plugin,
                         .buffer = blob_retain(buffer)};
    shoal_status_t status = NULL;
    if (!pjrt_buffer_handle(buffer)) {
        self->download.host = blob_retain(buffer);
        self->download.ready_bytes = buffer->size;
    } else if (!(status = blob_new(device->pool, buffer->size, &self->download.host)) && buffer->size) {
        watch_t watch = {.what = "a download"};
        watchdog_enter(self->plugin->watchdog, &watch);
        status = request(self);
        watchdog_leave(self->plugin->watchdog, &watch);
    }
    if (status)
        destroy_download(&self->download);
    else
        *out_download = &self->download;
    return status;
}

shoal_status_t pjrt_download(device_t *device, blob_t *buffer, blob_t **out_host) {
    device_download_t *download = NULL;
    shoal_status_t status = pjrt_begin_download(device, buffer, &download);
    if (!download)
        return status;
    while (!status && download->ready_bytes < buffer->size)
        status = poll_download(download, true);
    if (!status)
        *out_host = blob_retain(download->host);
    destroy_download(download);
    return status;
}
