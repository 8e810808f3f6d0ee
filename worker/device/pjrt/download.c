/* A buffer's way to the host, in chunks.
 *
 * Only a few chunks of a download are asked for at a time. A device copies in order, so a whole snapshot in its queue
 * would keep a step's loss waiting for seconds. Where the host has pinned memory free, a chunk lands there, and the
 * thread that polls copies it on. Otherwise the plugin stages it, on the thread that also reports the end of each
 * launch. */
#include "common/base/bounds.h"
#include "worker/device/pjrt/state.h"

#define CHUNKS_IN_FLIGHT 8

typedef struct {
    PJRT_Event *event;
    void *pinned; /* NULL if the bytes go straight to their place */
} chunk_t;

typedef struct {
    device_download_t download;
    pjrt_device_t *device;
    plugin_t *plugin;
    blob_t *buffer; /* held, so that it is not donated meanwhile */
    size_t chunk_bytes, requested, finished;
    chunk_t chunks[CHUNKS_IN_FLIGHT]; /* a ring */
} download_t;

static size_t chunk_size(const download_t *self, size_t index) {
    return MIN(self->chunk_bytes, self->buffer->size - index * self->chunk_bytes);
}

static char *chunk_place(const download_t *self, size_t index) {
    return (char *)self->download.host->data + index * self->chunk_bytes;
}

static shoal_status_t request_chunks(download_t *self) {
    for (; self->requested - self->finished < CHUNKS_IN_FLIGHT &&
           self->requested * self->chunk_bytes < self->buffer->size;
         self->requested++) {
        void *pinned = pinned_take(self->plugin->pinned);
        PJRT_Buffer_CopyRawToHost_Args args =
            PJRT_ARGS(PJRT_Buffer_CopyRawToHost_Args, .buffer = pjrt_buffer_handle(self->buffer),
                      .dst = pinned ? pinned : chunk_place(self, self->requested),
                      .offset = (int64_t)(self->requested * self->chunk_bytes),
                      .transfer_size = (int64_t)chunk_size(self, self->requested));
        shoal_status_t status = PLUGIN_CALL(self->plugin, Buffer_CopyRawToHost, &args);
        if (status) {
            pinned_give(self->plugin->pinned, pinned);
            return status;
        }
        self->chunks[self->requested % CHUNKS_IN_FLIGHT] = (chunk_t){args.event, pinned};
    }
    return NULL;
}

static shoal_status_t finish_chunk(download_t *self) {
    size_t index = self->finished++;
    chunk_t chunk = self->chunks[index % CHUNKS_IN_FLIGHT];
    shoal_status_t status = plugin_await(self->plugin, chunk.event);
    if (!status && chunk.pinned)
        memcpy(chunk_place(self, index), chunk.pinned, chunk_size(self, index));
    pinned_give(self->plugin->pinned, chunk.pinned);
    if (!status)
        self->download.ready_bytes += chunk_size(self, index);
    return status;
}

static shoal_status_t poll_download(device_download_t *download, bool wait) {
    download_t *self = (download_t *)download;
    shoal_status_t status = NULL;
    watched_call_t watch = {.what = "a download"};
    watchdog_enter(self->plugin->watchdog, &watch);
    /* No further than what was asked for before, so that the caller can pass that on. */
    for (size_t end = self->requested; !status && self->finished < end; wait = false) {
        if (!wait && !plugin_is_ready(self->plugin, self->chunks[self->finished % CHUNKS_IN_FLIGHT].event))
            break;
        status = finish_chunk(self);
        if (!status)
            status = request_chunks(self);
    }
    watchdog_leave(self->plugin->watchdog, &watch);
    return canary_check(self->device, status);
}

static void destroy_download(device_download_t *download) {
    download_t *self = (download_t *)download;
    watched_call_t watch = {.what = "a download"};
    watchdog_enter(self->plugin->watchdog, &watch);
    while (self->finished < self->requested)
        shoal_status_free(finish_chunk(self));
    watchdog_leave(self->plugin->watchdog, &watch);
    blob_release(download->host);
    blob_release(self->buffer);
    free(self);
}

/* Raw bytes are row-major only where the platform does not tile. */
static bool has_raw_copies(const plugin_t *plugin) {
    return PJRT_HAS(plugin->api, PJRT_Buffer_CopyRawToHost) && plugin->api->PJRT_Buffer_CopyRawToHost &&
           (plugin_is_on(plugin, "cpu") || plugin_is_on_gpu(plugin));
}

/* Without a layout, the bytes would come in the device's own order. */
static shoal_status_t request_whole(download_t *self) {
    int rank = pjrt_buffer_rank(self->buffer);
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
    self->chunks[self->requested++] = (chunk_t){args.event, NULL};
    return NULL;
}

static shoal_status_t request(download_t *self) {
    if (self->buffer->size <= DEVICE_CHUNK_BYTES || !has_raw_copies(self->plugin))
        return request_whole(self);
    shoal_status_t status = request_chunks(self);
    if (shoal_status_code(status) != SHOAL_UNIMPLEMENTED || self->requested)
        return status;
    shoal_status_free(status);
    return request_whole(self);
}

shoal_status_t pjrt_begin_download(device_t *device, blob_t *buffer, device_download_t **out_download) {
    download_t *self = NEW(download_t);
    *self = (download_t){.download = {.poll = poll_download, .destroy = destroy_download},
                         .device = (pjrt_device_t *)device,
                         .plugin = ((pjrt_device_t *)device)->plugin,
                         .buffer = blob_retain(buffer),
                         .chunk_bytes = DEVICE_CHUNK_BYTES};
    shoal_status_t status = NULL;
    if (!pjrt_buffer_handle(buffer)) {
        self->download.host = blob_retain(buffer);
        self->download.ready_bytes = buffer->size;
    } else if (!(status = blob_new(device->pool, buffer->size, &self->download.host)) && buffer->size) {
        watched_call_t watch = {.what = "a download"};
        watchdog_enter(self->plugin->watchdog, &watch);
        status = request(self);
        watchdog_leave(self->plugin->watchdog, &watch);
        status = canary_check(self->device, status);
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
