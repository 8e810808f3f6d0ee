/* PJRT's events: one of libshoal's, or an outcome that is known already. */
#include "client/pjrt/plugin.h"

struct PJRT_Event {
    atomic_size_t owners;
    shoal_event_t *event;
    shoal_status_t status;
};

typedef struct {
    PJRT_Event_OnReadyCallback callback;
    void *argument;
} ready_callback_t;

PJRT_Event *plugin_event_new(shoal_event_t *event, shoal_status_t status, size_t owners) {
    return mem_copy(&(PJRT_Event){owners, event, status}, sizeof(PJRT_Event));
}

static PJRT_Error *destroy(PJRT_Event_Destroy_Args *args) {
    PJRT_Event *self = args->event;
    if (self && --self->owners == 0) {
        shoal_event_release(self->event);
        shoal_status_free(self->status);
        free(self);
    }
    return NULL;
}

static PJRT_Error *outcome(const PJRT_Event *self) {
    return plugin_error(self->event ? shoal_event_wait(self->event) : status_clone(self->status));
}

static PJRT_Error *await(PJRT_Event_Await_Args *args) {
    return outcome(args->event);
}

static PJRT_Error *get_error(PJRT_Event_Error_Args *args) {
    return outcome(args->event);
}

PLUGIN_GETTER(Event_IsReady, args->is_ready = !args->event->event || shoal_event_is_done(args->event->event))

static void tell(void *context, shoal_status_t status) {
    ready_callback_t *listener = context;
    listener->callback(plugin_error(status), listener->argument);
    free(listener);
}

static PJRT_Error *on_ready(PJRT_Event_OnReady_Args *args) {
    /* A host callback holds up the thread that would tell it, so it gets an answer now: the outcome, or a refusal. */
    if (!args->event->event || plugin_host_is_calling())
        args->callback(outcome(args->event), args->user_arg);
    else
        shoal_event_on_done(args->event->event, tell,
                            mem_copy(&(ready_callback_t){args->callback, args->user_arg}, sizeof(ready_callback_t)));
    return NULL;
}

void plugin_install_events(PJRT_Api *api) {
    api->PJRT_Event_Destroy = destroy;
    api->PJRT_Event_IsReady = get_Event_IsReady;
    api->PJRT_Event_Error = get_error;
    api->PJRT_Event_Await = await;
    api->PJRT_Event_OnReady = on_ready;
}
