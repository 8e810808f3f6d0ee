/* The plugin's buffers as blobs, and their way from the host. */
#include "worker/device/pjrt/state.h"

typedef struct {
    plugin_t *plugin;
    PJRT_Buffer *handle;
    blob_pool_t *budget; /* NULL once refunded */
    int rank;
} pjrt_buffer_t;

void pjrt_buffer_refund(blob_t *buffer) {
    pjrt_buffer_t *self = buffer->owner;
    if (self->budget)
        blob_pool_refund(self->budget, buffer->size);
    self->budget = NULL;
}

static void destroy_buffer(blob_t *buffer) {
    pjrt_buffer_t *self = buffer->owner;
    PLUGIN_TELL(self->plugin, Buffer_Destroy, .buffer = self->handle);
    pjrt_buffer_refund(buffer);
    plugin_release(self->plugin);
    free(self);
}

blob_t *pjrt_buffer_wrap(pjrt_device_t *device, PJRT_Buffer *handle, const shoal_shape_t *shape) {
    pjrt_buffer_t self = {plugin_retain(device->plugin), handle, device->device.budget, shape->rank};
    return blob_wrap(NULL, shoal_shape_size(shape), destroy_buffer, mem_copy(&self, sizeof self));
}

PJRT_Buffer *pjrt_buffer_handle(const blob_t *buffer) {
    return buffer->destroy == destroy_buffer ? ((const pjrt_buffer_t *)buffer->owner)->handle : NULL;
}

int pjrt_buffer_rank(const blob_t *buffer) {
    return ((const pjrt_buffer_t *)buffer->owner)->rank;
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
    watched_call_t watch = {.what = "an upload"};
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
    return status_context(canary_check(self, status), "moving %s to the device", shape_label(shape).text);
}
