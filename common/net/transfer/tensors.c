/* Tensors over an open tensor link.
 *
 * When a link fails, it matters whether anything was lost. An idle link that a firewall has dropped is just dialled
 * again when it is next needed. One that had a tensor under way must be reported, or its receiver would wait for ever.
 * TCP does not tell the sender what arrived, so the receiver sends receipts with its count of tensors, and the link was
 * idle if that count has reached the number sent. */
#include <assert.h>

#include "common/base/clock.h"
#include "common/net/transfer/private.h"

/* So that one busy link cannot hold up the others. */
enum { BATCHES_PER_TURN = 4 };

bool transfer_has_output(const transfer_connection_t *connection) {
    return link_has_unsent(connection->link) || connection->sending || connection->route->small.first ||
           connection->route->large.first || connection->receipted < connection->received;
}

static void emit_tensor(transfer_engine_t *self, transfer_connection_t *connection, transfer_event_t event) {
    event.work_ns = connection->work_ns;
    connection->work_ns = 0;
    transfer_emit(self, connection->route, event);
}

static void seal_receipt(transfer_connection_t *connection) {
    if (connection->receipted < connection->received && link_has_room(connection->link)) {
        connection->receipted = connection->received;
        link_seal_receipt(connection->link, connection->received);
    }
}

/* Small tensors and the current large one take turns. */
static void seal_batch(transfer_connection_t *connection) {
    assert(!link_has_unsent(connection->link));
    transfer_route_t *route = connection->route;
    seal_receipt(connection);
    while (link_has_room(connection->link)) {
        if (!connection->sending)
            connection->sending = link_message_take(&route->large, NULL);
        bool large = connection->sending && (connection->large_has_turn || !route->small.first);
        link_message_t *message = large ? connection->sending : link_message_take(&route->small, NULL);
        if (!message)
            return;
        connection->sent += !message->started;
        if (link_seal(connection->link, message)) {
            link_message_push(&connection->sealed, message);
            connection->sending = large ? NULL : connection->sending;
        }
        connection->large_has_turn = !large && !link_has_room(connection->link);
    }
}

static shoal_status_t send_some(transfer_engine_t *self, transfer_connection_t *connection) {
    for (int i = 0; i < BATCHES_PER_TURN && transfer_has_output(connection); i++) {
        if (!link_has_unsent(connection->link))
            seal_batch(connection);
        TRY(link_flush(connection->link));
        if (link_has_unsent(connection->link))
            break;
        for (link_message_t *message; (message = link_message_take(&connection->sealed, NULL));) {
            uint64_t key = message->label[0];
            link_message_free(message); /* first, so that the handler finds the blob released */
            emit_tensor(self, connection, (transfer_event_t){.kind = TRANSFER_SENT, .key = key});
        }
    }
    return NULL;
}

/* Takes `blob`, which is NULL if there was no memory for the tensor. */
static void arrived(transfer_engine_t *self, transfer_connection_t *connection, uint64_t key, blob_t *blob) {
    /* The receipt leaves before the handler can end the epoch. A failed write shows at the next. */
    connection->received++;
    seal_receipt(connection);
    shoal_status_free(link_flush(connection->link));
    if (blob)
        emit_tensor(self, connection, (transfer_event_t){.kind = TRANSFER_RECEIVED, .key = key, .blob = blob});
}

/* A record that begins a tensor. Without memory for it the tensor is dropped, and the link goes on. */
static shoal_status_t receive_first(transfer_engine_t *self, transfer_connection_t *connection,
                                    const link_record_t *record) {
    bool whole = record->kind == RECORD_WHOLE, is_probe = connection->route->epoch->job & TRANSFER_PROBE_BIT;
    /* Any user may probe a worker, whose memory is for the job that it runs. */
    if (!whole && is_probe)
        return status_errorf(SHOAL_UNAVAILABLE, "a probe's message was too long");
    if (!whole)
        TRY(link_open(connection->link, record, NULL));
    blob_t *blob = NULL;
    shoal_status_t no_memory = blob_new(is_probe ? NULL : self->config.pool, record->message_bytes, &blob);
    shoal_status_t status = whole ? link_open(connection->link, record, blob ? blob->data : NULL) : NULL;
    if (status) {
        blob_release(blob);
        return status_join(status, no_memory);
    }
    if (no_memory)
        transfer_emit(self, connection->route,
                      (transfer_event_t){.kind = TRANSFER_BROKEN, .key = record->label[0], .status = no_memory});
    if (whole)
        arrived(self, connection, record->label[0], blob);
    else
        connection->arriving = blob;
    return NULL;
}

/* A page's first use costs far more than its bytes, in some virtual machines ten times, and does not come again. So it
 * is kept out of the link's work. */
static uint8_t *touch_pages(transfer_connection_t *connection, uint8_t *data, size_t size) {
    assert(size > 0);
    enum { LEAST_PAGE_BYTES = 4096 };
    uint64_t start_ns = clock_thread_ns();
    for (size_t at = 0; at < size; at += LEAST_PAGE_BYTES)
        ((volatile uint8_t *)data)[at] = 0;
    ((volatile uint8_t *)data)[size - 1] = 0;
    connection->touching_ns += clock_thread_ns() - start_ns;
    return data;
}

static shoal_status_t receive_more(transfer_engine_t *self, transfer_connection_t *connection,
                                   const link_record_t *record) {
    blob_t *blob = connection->arriving;
    uint8_t *place = blob ? touch_pages(connection, (uint8_t *)blob->data + record->offset, record->size) : NULL;
    TRY(link_open(connection->link, record, place));
    if (record->offset + record->size == record->message_bytes) {
        connection->arriving = NULL;
        arrived(self, connection, record->label[0], blob);
    }
    return NULL;
}

static shoal_status_t receive_some(transfer_engine_t *self, transfer_connection_t *connection) {
    for (int records = 0;; records++) {
        link_record_t record;
        TRY(link_peek(connection->link, records < BATCHES_PER_TURN, &record));
        if (!record.kind)
            return NULL;
        if (record.kind == RECORD_RECEIPT) {
            TRY(link_open(connection->link, &record, NULL));
            connection->confirmed = record.label[0];
        } else {
            TRY((record.kind == RECORD_MORE ? receive_more : receive_first)(self, connection, &record));
        }
    }
}

void transfer_tensors(transfer_engine_t *self, transfer_connection_t *connection, bool readable) {
    assert(connection->state == CONNECTION_OPEN);
    uint64_t start_ns = clock_thread_ns();
    shoal_status_t status = readable ? receive_some(self, connection) : NULL;
    if (!status)
        status = send_some(self, connection);
    connection->work_ns += clock_thread_ns() - start_ns - connection->touching_ns;
    connection->touching_ns = 0;
    if (!status)
        return;
    transfer_route_t *route = connection->route;
    bool under_way =
        connection->sending || connection->confirmed < connection->sent || link_is_mid_message(connection->link);
    transfer_disconnect(connection);
    route->redial_ns = self->awake_ns + REDIAL_PAUSE_NS;
    if (under_way)
        transfer_emit(
            self, route,
            (transfer_event_t){.kind = TRANSFER_BROKEN, .status = status_context(status, "the tensor link failed")});
    else
        shoal_status_free(status);
}
