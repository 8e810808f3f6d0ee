#include "client/cli/inquiry.h"

#include "common/base/clock.h"
#include "common/protocol/codec.h"

shoal_status_t inquiry_open(inquiry_t *self, const char *address, const char *key_folder) {
    self->address = address;
    TRY(keys_load(key_folder, KEY_ROLE_CLIENT, &self->keys));
    return control_dial(address, self->keys, &self->control);
}

static void send_query(inquiry_t *self, const msg_status_query_t *query) {
    text_t bytes = {0};
    message_encode(MSG_status_query, query, &bytes);
    control_send(self->control, self->session, bytes.data, bytes.size);
    text_free(&bytes);
}

static shoal_status_t find_answer(wire_BYTES frame, arena_t *arena, const msg_cluster_status_t **out_answer) {
    while (frame.size) {
        message_t *message = ARENA_NEW(arena, message_t);
        TRY(message_decode(&frame, arena, message));
        if (message->kind == MSG_cluster_status)
            *out_answer = &message->cluster_status;
    }
    return NULL;
}

shoal_status_t inquiry_request(inquiry_t *self, const msg_status_query_t *query, uint64_t timeout_ns, arena_t *arena,
                               msg_cluster_status_t *out_answer) {
    const msg_cluster_status_t *answer = NULL;
    const char *cause = "it says nothing";
    uint64_t deadline_ns = clock_now_ns() + timeout_ns;
    if (self->session)
        send_query(self, query);
    while (!answer) {
        control_event_t event;
        uint64_t now_ns = clock_now_ns();
        if (!control_next(self->control, &event)) {
            if (now_ns >= deadline_ns)
                return status_hint(
                    status_errorf(SHOAL_UNAVAILABLE, "no answer from a coordinator at %s: %s", self->address, cause),
                    "check the address, and that `shoal coordinator` is running there");
            control_wait(self->control, -1, deadline_ns - now_ns);
        } else if (event.kind == CONTROL_OPENED) {
            self->session = event.session;
            send_query(self, query);
        } else if (event.kind == CONTROL_FRAME) {
            TRY(find_answer(event.frame, arena, &answer));
        } else if (event.kind == CONTROL_REFUSED) {
            return status_clone(event.status);
        } else {
            cause = arena_strdup(arena, shoal_status_message(event.status));
        }
    }
    *out_answer = *answer;
    return answer->error_code ? status_errorf((shoal_code_t)answer->error_code, "%s", answer->error) : NULL;
}

shoal_status_t inquiry_ask(inquiry_t *self, uint64_t cancel_job, uint64_t timeout_ns, arena_t *arena,
                           msg_cluster_status_t *out_answer) {
    return inquiry_request(self, &(msg_status_query_t){.cancel_job = cancel_job}, timeout_ns, arena, out_answer);
}

shoal_status_t inquiry_tend(inquiry_t *self) {
    for (control_event_t event; control_next(self->control, &event);) {
        if (event.kind == CONTROL_REFUSED)
            return status_clone(event.status);
        if (event.kind == CONTROL_OPENED)
            self->session = event.session;
    }
    return NULL;
}

void inquiry_close(inquiry_t *self) {
    control_destroy(&self->control);
    keys_destroy(&self->keys);
}
