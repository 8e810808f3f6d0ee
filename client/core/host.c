/* A launch's transfers with the host: its sends and receives, which call the user's code.
 *
 * That code may print, or draw a random number, so a replay must neither call it again nor get another answer. Each
 * transfer is known by its position, channel, occurrence and direction, which are the same in every epoch. The first
 * request calls the user, and what that returns stays with the command in the log. Later requests are answered from
 * there. A launch does not commit while one of its calls is running, since the call may yet fail it. */
#include "client/core/state.h"

typedef struct {
    msg_host_transfer_t request; /* as last asked, without its shape and data */
    bool returned;
    blob_t *answer;
    delivery_note_t sent;
} logged_transfer_t;

void host_forget(command_entry_t *command) {
    MAP_EACH (entry, &command->transfers) {
        blob_release(((logged_transfer_t *)entry->value)->answer);
        free(entry->value);
    }
    map_free(&command->transfers);
}

static uint64_t key_of(const msg_host_transfer_t *transfer) {
    uint64_t parts[] = {transfer->position, (uint64_t)transfer->channel, transfer->occurrence, transfer->is_receive};
    return hash_checksum(parts, sizeof parts).low;
}

static void answer(client_t *self, const logged_transfer_t *logged) {
    msg_host_transfer_t message = logged->request;
    if (!message.wants_answer || !logged->returned || !window_find(self, message.stamp))
        return;
    if (logged->answer)
        message.data = (wire_BYTES){logged->answer->data, logged->answer->size};
    message_encode(MSG_host_transfer, &message, outbox_to(self->effects->outbox, self->session));
}

static void call_host(client_t *self, command_entry_t *command, const msg_host_transfer_t *transfer) {
    blob_t *sent = NULL;
    shoal_status_t status =
        transfer->is_receive ? NULL : blob_copy(NULL, transfer->data.data, transfer->data.size, &sent);
    if (status) {
        log_fail(self, command, status);
        return;
    }
    command->transfers_running++;
    log_charge(self, command, sizeof(logged_transfer_t));
    CLIENT_DO(self, CLIENT_DO_CALL_HOST, .ticket = command->ticket, .sequence = command->sequence,
              .key = key_of(transfer), .transfer = *transfer, .blob = sent);
}

void host_on_transfer(client_t *self, const msg_host_transfer_t *transfer) {
    command_entry_t *command = window_find(self, transfer->stamp);
    if (!command || command->message.kind != MSG_launch)
        return;
    logged_transfer_t *logged = map_get(&command->transfers, key_of(transfer));
    bool is_new = !logged;
    if (is_new && command->outcome != COMMAND_PENDING) {
        client_end(self, status_errorf(SHOAL_INTERNAL,
                                       "a launch that had committed took another course when it was replayed"));
        return;
    }
    if (is_new)
        map_put(&command->transfers, key_of(transfer), logged = NEW(logged_transfer_t));
    logged->request = *transfer;
    logged->request.shape = (msg_shape_t){};
    logged->request.data = (wire_BYTES){0};
    if (is_new && !transfer->is_receive)
        logged->sent = deliveries_note(self, command, transfer->data.data, transfer->data.size);
    else
        deliveries_compare(self, command, &logged->sent, transfer->data, transfer);
    if (is_new)
        call_host(self, command, transfer);
    else
        answer(self, logged);
}

void host_on_returned(client_t *self, const client_event_t *event) {
    command_entry_t *command = log_at(self, event->sequence);
    logged_transfer_t *logged = command ? map_get(&command->transfers, event->key) : NULL;
    if (!logged || event->status) {
        blob_release(event->blob);
        log_fail(self, command, event->status);
        return;
    }
    assert(command->transfers_running && !logged->returned);
    command->transfers_running--;
    self->may_settle = true;
    logged->returned = true;
    logged->answer = event->blob;
    log_charge(self, command, event->blob ? event->blob->size : 0);
    answer(self, logged);
}

void host_count_unrepeated(client_t *self, const command_entry_t *command) {
    MAP_EACH (entry, &command->transfers) {
        const logged_transfer_t *logged = entry->value;
        if (logged->sent.is_noted && logged->request.stamp.epoch != self->epoch)
            deliveries_count_wrong(self, &logged->sent);
    }
}
