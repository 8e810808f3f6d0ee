/* One session of a control link: frames cut into numbered packets, and heartbeats.
 *
 * The state machines assume that a peer hears all that they say, in order, or else that both learn that the session is
 * over. ZeroMQ promises less: it may reconnect or drop a message without a word, and a frozen host looks like an idle
 * one. So every packet carries two counters:
 *
 *   kind (1 byte) | packets sent before this one (8) | bytes received so far (8) | body
 *
 * A gap in the first ends the session. Nothing is ever sent again, since the layers above must recover from a lost peer
 * anyway. The second tells the sender how much its peer has not read, and so bounds what a stalled peer can make it
 * queue.
 *
 * A long frame travels as PART, PART, .. FRAME. Small packets keep the peer's timeout at bay while it arrives, and
 * libzmq never allocates much for one. An end with nothing to say sends heartbeats. Silence is measured on a clock that
 * runs only while this process does, so one that was suspended does not wake to find all its peers dead. */
#include <assert.h>
#include <errno.h>

#include "common/net/control/private.h"

#define SILENCE "no heartbeat"

static bool parse(const uint8_t *bytes, size_t size, packet_t *out_packet) {
    if (size < PACKET_HEADER_BYTES)
        return false;
    *out_packet = (packet_t){bytes[0],
                             os_load64(bytes + 1),
                             os_load64(bytes + 9),
                             {bytes + PACKET_HEADER_BYTES, size - PACKET_HEADER_BYTES}};
    return true;
}

wire_BYTES control_message_bytes(zmq_msg_t *message) {
    return (wire_BYTES){zmq_msg_data(message), zmq_msg_more(message) ? 0 : zmq_msg_size(message)};
}

bool control_parse_packet(zmq_msg_t *message, packet_t *out_packet) {
    wire_BYTES bytes = control_message_bytes(message);
    return parse(bytes.data, bytes.size, out_packet);
}

void control_write_packet(packet_t packet, uint8_t *out_bytes) {
    out_bytes[0] = packet.kind;
    os_store64(out_bytes + 1, packet.first);
    os_store64(out_bytes + 9, packet.second);
    if (packet.body.size)
        memcpy(out_bytes + PACKET_HEADER_BYTES, packet.body.data, packet.body.size);
}

static bool send_message(void *socket, zmq_msg_t *message, int flags) {
    while (zmq_msg_send(message, socket, flags | ZMQ_DONTWAIT) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

bool control_send_packet(control_t *self, const uint8_t *route, packet_t packet) {
    zmq_msg_t envelope, message;
    if (zmq_msg_init_size(&message, PACKET_HEADER_BYTES + packet.body.size) != 0)
        return false;
    control_write_packet(packet, zmq_msg_data(&message));
    self->socket_is_dry = false;
    bool sent = true;
    if (self->port) {
        zmq_msg_init_size(&envelope, ROUTE_BYTES); /* so small that it allocates nothing */
        memcpy(zmq_msg_data(&envelope), route, ROUTE_BYTES);
        sent = send_message(self->socket, &envelope, ZMQ_SNDMORE);
    }
    sent = sent && send_message(self->socket, &message, 0);
    zmq_msg_close(&message);
    return sent;
}

address_text_t control_packet_text(const packet_t *packet) {
    address_text_t result = {{0}};
    const char *body = packet->body.data;
    for (size_t i = 0; i < MIN(packet->body.size, sizeof result.text - 1); i++)
        result.text[i] = body[i] < ' ' || body[i] > '~' ? '?' : body[i];
    return result;
}

control_session_t *control_session_open(control_t *self, const key_holder_t *holder, const char *peer_host,
                                        const char *local_host) {
    control_session_t *session = NEW(control_session_t);
    session->id = ++self->last_session;
    session->spoke_ns = self->now_ns;
    session->heard_ns = self->awake_ns;
    session->holder = *holder;
    map_put(&self->sessions, session->id, session);
    VEC_PUSH(
        &self->events,
        (queued_event_t){
            {.kind = CONTROL_OPENED, .session = session->id, .role = holder->role, .is_operator = holder->is_operator},
            mem_strdup(holder->name),
            mem_strdup(peer_host),
            mem_strdup(local_host)});
    return session;
}

void control_session_speak(control_t *self, control_session_t *session, packet_kind_t kind, wire_BYTES body) {
    assert(kind >= PACKET_PART && body.size <= CONTROL_PACKET_BYTES);
    if (session->gone)
        return;
    session->sent_bytes += PACKET_HEADER_BYTES + body.size;
    session->spoke_ns = self->now_ns;
    packet_t packet = {kind, session->sent_packets++, session->received_bytes, body};
    if (!(control_shortcut_sends(session) ? control_shortcut_send(self, session->shortcut, packet)
                                          : control_send_packet(self, session->route, packet)))
        session->gone = self->some_gone = true;
}

void control_session_end(control_t *self, control_session_t *session, shoal_status_t why, bool tell_peer) {
    assert(why && map_get(&self->sessions, session->id) == session);
    const char *reason = shoal_status_message(why);
    if (tell_peer)
        control_session_speak(self, session, PACKET_GOODBYE, (wire_BYTES){reason, strnlen(reason, KIB)});
    VEC_PUSH(&self->events, (queued_event_t){.event = {.kind = CONTROL_CLOSED, .session = session->id, .status = why}});
    map_remove(&self->sessions, session->id);
    self->side->ended(self, session);
    control_shortcut_leave(self, session);
    text_free(&session->parts);
    free(session);
}

static shoal_status_t frame_too_large(void) {
    return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "a control message is past the limit of %s",
                         label_bytes(MAX_FRAME_BYTES).text);
}

static shoal_status_t take_part(control_t *self, control_session_t *session, const packet_t *packet) {
    assert(packet->kind == PACKET_PART || packet->kind == PACKET_FRAME);
    wire_BYTES frame = packet->body;
    if (packet->kind == PACKET_PART || session->parts.size) {
        if (session->parts.size + frame.size > MAX_FRAME_BYTES)
            return frame_too_large();
        text_append(&session->parts, frame.data, frame.size);
        if (packet->kind == PACKET_PART)
            return NULL;
        self->assembled = session->parts;
        session->parts = (text_t){0};
        frame = (wire_BYTES){self->assembled.data, self->assembled.size};
    }
    self->frame = (control_event_t){.kind = CONTROL_FRAME, .session = session->id, .frame = frame};
    if (++session->received_frames == BUSY_FRAMES && !self->port)
        control_shortcut_ask(self, session);
    return NULL;
}

/* A peer that does not hear us is as much out of reach as one that we do not hear. */
static shoal_status_t goodbye_status(const char *reason) {
    bool silence = strncmp(reason, SILENCE, strlen(SILENCE)) == 0;
    return shoal_status_new(silence ? SHOAL_DEADLINE_EXCEEDED : SHOAL_UNAVAILABLE, reason);
}

static shoal_status_t malformed(void) {
    return status_errorf(SHOAL_UNAVAILABLE, "a control message was malformed");
}

void control_session_hear(control_t *self, control_session_t *session, wire_BYTES bytes) {
    packet_t packet;
    shoal_status_t fault = NULL;
    if (!parse(bytes.data, bytes.size, &packet) || packet.kind < PACKET_PART || packet.kind > PACKET_SWITCH ||
        packet.second > session->sent_bytes) {
        fault = malformed();
    } else if (packet.first != session->received_packets++) {
        fault = status_errorf(SHOAL_UNAVAILABLE, "a control message was lost or repeated");
    } else if (packet.kind == PACKET_GOODBYE) {
        control_session_end(self, session, goodbye_status(control_packet_text(&packet).text), false);
    } else {
        session->heard_ns = self->awake_ns;
        session->received_bytes += PACKET_HEADER_BYTES + packet.body.size;
        session->acknowledged_bytes = packet.second;
        if (packet.kind >= PACKET_ASK)
            fault = control_shortcut_hear(self, session, &packet) ? NULL : malformed();
        else if (packet.kind != PACKET_HEARTBEAT)
            fault = take_part(self, session, &packet);
    }
    if (fault)
        control_session_end(self, session, fault, true);
}

void control_report_quiet(control_t *self) {
    self->reports_quiet = true;
}

/* A peer in good health speaks within an eighth of the timeout and a tick. */
static void note_quiet(control_t *self, control_session_t *session, uint64_t silent_ns) {
    bool is_quiet = self->reports_quiet && silent_ns > self->timeout_ns / 3;
    if (is_quiet == session->is_quiet)
        return;
    session->is_quiet = is_quiet;
    VEC_PUSH(&self->events,
             (queued_event_t){.event = {.kind = is_quiet ? CONTROL_QUIET : CONTROL_HEARD, .session = session->id}});
}

void control_session_tick(control_t *self, control_session_t *session) {
    uint64_t silent_ns = self->awake_ns - session->heard_ns;
    if (silent_ns > self->timeout_ns) {
        control_session_end(
            self, session,
            status_errorf(SHOAL_DEADLINE_EXCEEDED, SILENCE " for %g s", (double)self->timeout_ns / NS_PER_S), true);
        return;
    }
    self->next_tick_ns = MIN(self->next_tick_ns, self->now_ns + self->timeout_ns - silent_ns + NS_PER_MS);
    note_quiet(self, session, silent_ns);
    if (self->now_ns - session->spoke_ns >= self->timeout_ns / 8)
        control_session_speak(self, session, PACKET_HEARTBEAT, (wire_BYTES){0});
}

void control_each_session(control_t *self, void (*visit)(control_t *, control_session_t *)) {
    VEC(control_session_t *) sessions = {0};
    MAP_EACH (entry, &self->sessions)
        VEC_PUSH(&sessions, entry->value);
    VEC_EACH (session, &sessions)
        visit(self, *session);
    VEC_FREE(&sessions);
}

static bool is_past_unread_limit(const control_session_t *session, size_t size) {
    assert(session->acknowledged_bytes <= session->sent_bytes);
    return session->sent_bytes - session->acknowledged_bytes + size > MAX_UNREAD_BYTES;
}

bool control_can_send_aside(const control_t *self, uint64_t session, size_t size) {
    const control_session_t *open = map_get(&self->sessions, session);
    return open && control_shortcut_receives(open) && size <= CONTROL_PACKET_BYTES && !is_past_unread_limit(open, size);
}

void control_send(control_t *self, uint64_t session, const void *data, size_t size) {
    control_session_t *open = map_get(&self->sessions, session);
    if (!open)
        return;
    if (size > MAX_FRAME_BYTES) {
        control_session_end(self, open, frame_too_large(), true);
    } else if (is_past_unread_limit(open, size)) {
        control_session_end(self, open,
                            status_errorf(SHOAL_RESOURCE_EXHAUSTED, "unread control messages are past the limit of %s",
                                          label_bytes(MAX_UNREAD_BYTES).text),
                            true);
    } else {
        const char *rest = data;
        for (; size > CONTROL_PACKET_BYTES; rest += CONTROL_PACKET_BYTES, size -= CONTROL_PACKET_BYTES)
            control_session_speak(self, open, PACKET_PART, (wire_BYTES){rest, CONTROL_PACKET_BYTES});
        control_session_speak(self, open, PACKET_FRAME, (wire_BYTES){rest, size});
    }
}

void control_close(control_t *self, uint64_t session, const char *reason) {
    control_session_t *open = map_get(&self->sessions, session);
    if (open)
        control_session_end(self, open, shoal_status_new(SHOAL_UNAVAILABLE, reason), true);
}
