/* Host callbacks. A program sends a callback's operands and receives its results, each on a channel of its own, and JAX
 * gives each launch a function for every channel and device. */
#include "client/pjrt/plugin.h"

typedef struct {
    const PJRT_Client *client;
    size_t send_count, receive_count;
    PJRT_SendCallbackInfo *sends; /* [position][send_count] */
    PJRT_RecvCallbackInfo *receives;
    shoal_status_t failure; /* after one, JAX has no results to give */
} routes_t;

/* On the stack of the callback thread, which waits until JAX has destroyed it. */
struct PJRT_CopyToDeviceStream {
    const shoal_transfer_t *transfer;
    size_t filled;
    bool destroyed;
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

static _Thread_local bool is_calling;

bool plugin_host_is_calling(void) {
    return is_calling;
}

static PJRT_Error *make_error(PJRT_Error_Code code, const char *message, size_t size) {
    return plugin_error(status_errorf(code ? code : SHOAL_UNKNOWN, "%.*s", (int)size, message));
}

static void free_chunk(void *data, void *argument) {
    (void)argument;
    free(data);
}

static shoal_status_t check_open(const routes_t *routes) {
    return routes->client->closed ? status_errorf(SHOAL_CANCELLED, "the job was closed")
                                  : status_clone(routes->failure);
}

static shoal_status_t no_route(const shoal_transfer_t *transfer) {
    return status_errorf(SHOAL_NOT_FOUND, "no host callback serves channel %lld", (long long)transfer->channel);
}

static shoal_status_t on_send(void *context, const shoal_transfer_t *transfer) {
    routes_t *routes = context;
    TRY(check_open(routes));
    const PJRT_SendCallbackInfo *route = &routes->sends[transfer->position * routes->send_count];
    const PJRT_SendCallbackInfo *end = route + routes->send_count;
    while (route < end && route->channel_id != transfer->channel)
        route++;
    if (route == end)
        return no_route(transfer);
    PJRT_Chunk chunk = {mem_copy(transfer->data, transfer->size), transfer->size, free_chunk, NULL};
    PJRT_CallbackError maker = make_error;
    is_calling = true;
    routes->failure = (shoal_status_t)route->send_callback(&chunk, &maker, transfer->size, true, route->user_arg);
    is_calling = false;
    return status_clone(routes->failure);
}

static shoal_status_t on_receive(void *context, const shoal_transfer_t *transfer) {
    const routes_t *routes = context;
    TRY(check_open(routes));
    const PJRT_RecvCallbackInfo *route = &routes->receives[transfer->position * routes->receive_count];
    const PJRT_RecvCallbackInfo *end = route + routes->receive_count;
    while (route < end && route->channel_id != transfer->channel)
        route++;
    if (route == end)
        return no_route(transfer);
    PJRT_CopyToDeviceStream stream = {transfer, 0, false, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    route->recv_callback(&stream, route->user_arg);
    pthread_mutex_lock(&stream.lock);
    while (!stream.destroyed)
        pthread_cond_wait(&stream.changed, &stream.lock);
    pthread_mutex_unlock(&stream.lock);
    if (stream.filled != transfer->size)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a host callback gave %zu bytes for %s", stream.filled,
                             shape_label(&transfer->shape).text);
    plugin_widen_elements(transfer->shape.dtype, transfer->data, transfer->size);
    return NULL;
}

void plugin_host_attach(const PJRT_Executable *executable, const PJRT_ExecuteOptions *options, shoal_launch_t *launch) {
    if (!options || (!options->num_send_ops && !options->num_recv_ops))
        return;
    size_t positions = executable->position_count, sends = options->num_send_ops, receives = options->num_recv_ops;
    routes_t routes = {executable->client,
                       sends,
                       receives,
                       NEW_ARRAY(PJRT_SendCallbackInfo, positions * sends),
                       NEW_ARRAY(PJRT_RecvCallbackInfo, positions * receives),
                       NULL};
    for (size_t i = 0; i < positions * sends; i++)
        routes.sends[i] = options->send_callbacks[i / sends][i % sends];
    for (size_t i = 0; i < positions * receives; i++)
        routes.receives[i] = options->recv_callbacks[i / receives][i % receives];
    launch->on_send = on_send;
    launch->on_receive = on_receive;
    launch->context = mem_copy(&routes, sizeof routes);
}

static void free_routes(void *context, shoal_status_t status) {
    routes_t *routes = context;
    shoal_status_free(status);
    shoal_status_free(routes->failure);
    free(routes->sends);
    free(routes->receives);
    free(routes);
}

void plugin_host_detach(const shoal_launch_t *launch, shoal_event_t *event) {
    if (launch->context && event)
        shoal_event_on_done(event, free_routes, launch->context);
    else if (launch->context)
        free_routes(launch->context, NULL);
}

static PJRT_Error *add_chunk(PJRT_CopyToDeviceStream_AddChunk_Args *args) {
    PJRT_CopyToDeviceStream *stream = args->stream;
    const PJRT_Chunk *chunk = args->chunk;
    shoal_status_t status = NULL;
    if (chunk->size > stream->transfer->size - stream->filled) {
        status =
            status_errorf(SHOAL_INVALID_ARGUMENT, "too many bytes for %s", shape_label(&stream->transfer->shape).text);
    } else if (chunk->size) {
        memcpy((char *)stream->transfer->data + stream->filled, chunk->data, chunk->size);
        stream->filled += chunk->size;
    }
    if (chunk->deleter)
        chunk->deleter(chunk->data, chunk->deleter_arg);
    args->transfer_complete = plugin_event_new(NULL, status, 1);
    return NULL;
}

static PJRT_Error *destroy_stream(PJRT_CopyToDeviceStream_Destroy_Args *args) {
    PJRT_CopyToDeviceStream *stream = args->stream;
    pthread_mutex_lock(&stream->lock);
    stream->destroyed = true;
    pthread_cond_signal(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

PLUGIN_GETTER(CopyToDeviceStream_TotalBytes, args->total_bytes = (int64_t)args->stream->transfer->size)
PLUGIN_GETTER(CopyToDeviceStream_GranuleSize, args->granule_size_in_bytes = 1)
PLUGIN_GETTER(CopyToDeviceStream_CurrentBytes, args->current_bytes = (int64_t)args->stream->filled)

void plugin_install_streams(PJRT_Api *api) {
    api->PJRT_CopyToDeviceStream_AddChunk = add_chunk;
    api->PJRT_CopyToDeviceStream_Destroy = destroy_stream;
    api->PJRT_CopyToDeviceStream_TotalBytes = get_CopyToDeviceStream_TotalBytes;
    api->PJRT_CopyToDeviceStream_GranuleSize = get_CopyToDeviceStream_GranuleSize;
    api->PJRT_CopyToDeviceStream_CurrentBytes = get_CopyToDeviceStream_CurrentBytes;
}
