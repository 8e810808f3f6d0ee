/* What the two kinds of control link share: sessions, the queue of events, and the clock. */
#pragma once

#include <zmq.h>

#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/wire/address.h"
#include "common/wire/control.h"
#include "common/wire/keys_private.h"
#include "common/wire/os.h"

/* One ZeroMQ message is a piece: a kind, two numbers, and a body. The first three kinds are the same in every version
 * of the protocol, so that any two versions can tell each other apart. */
typedef enum {
    PIECE_HELLO = 1, /* version, 0; the release */
    PIECE_WELCOME,   /* version, heartbeat timeout */
    PIECE_REFUSAL,   /* version, 0; the reason */
    PIECE_PART,      /* from here on: sequence number, bytes received; some of a frame */
    PIECE_FRAME,     /* a frame, or its last part */
    PIECE_HEARTBEAT,
    PIECE_GOODBYE, /* the reason */
} piece_kind_t;

typedef struct {
    piece_kind_t kind;
    uint64_t first, second;
    wire_BYTES body;
} piece_t;

enum { PIECE_HEADER_BYTES = 17, ROUTE_BYTES = 5, PIECES_QUEUED = 256, CAUSES_REMEMBERED = 32 };

#define HANDSHAKE_TIMEOUT_NS (5 * NS_PER_S)

typedef struct {
    uint64_t id;
    uint64_t sent_pieces, received_pieces;
    uint64_t sent_bytes, received_bytes, acknowledged_bytes;
    uint64_t spoke_ns, heard_ns; /* the first on the system's clock, the second on control_t's awake_ns */
    bool gone;                   /* its socket has closed: it ends once what had arrived is delivered */
    text_t parts;

    /* On a listener: */
    uint8_t route[ROUTE_BYTES];
    int fd;
    key_holder_t holder;
    char identity[2 * KEY_BYTES + 1];
} control_session_t;

typedef struct {
    control_event_t event;
    char *user, *peer_host, *local_host;
} queued_event_t;

typedef struct {
    /* Attends to all but the data socket. */
    void (*service)(control_t *self);
    /* Takes one message from the data socket, without blocking. False if there was none. */
    bool (*receive)(control_t *self);
    /* The session is about to be freed. */
    void (*ended)(control_t *self, const control_session_t *session);
    void (*destroy)(control_t *self);
} control_side_t;

struct control {
    const control_side_t *side;
    keys_t *keys;
    void *context, *socket, *monitor;
    uint16_t port; /* a listener's, else 0 */
    uint64_t timeout_ns;

    /* `awake_ns` leaves out the time for which this process was not running: that silence is not the peers'. */
    uint64_t now_ns, awake_ns, serviced_ns, next_tick_ns;
    uint64_t wake_ns;    /* when the side wants its next service */
    struct pollfd extra; /* and what else should bring one about */

    map_t sessions;
    uint64_t last_session, sockets_made;
    bool some_gone;

    VEC(queued_event_t) events;
    size_t next_event;
    uint64_t causes[CAUSES_REMEMBERED];
    size_t cause_count;

    zmq_msg_t message; /* the newest piece */
    text_t assembled;
    control_event_t frame; /* to be delivered, if it has a session */
};

/* control.c */
SHOAL_MUST_USE shoal_status_t control_init(control_t *self, const control_side_t *side, const keys_t *keys);
SHOAL_MUST_USE shoal_status_t control_open_socket(control_t *self, int type);
void control_close_socket(control_t *self, bool flush);
bool control_next_monitor_event(control_t *self, int *out_event, int *out_value);
/* Queues a PROBLEM or REFUSED event, unless this cause was reported lately. Takes `status`. */
void control_report(control_t *self, control_event_kind_t kind, shoal_status_t status);

static inline void control_set_option(void *socket, int option, int value) {
    zmq_setsockopt(socket, option, &value, sizeof value);
}

static inline int control_socket_fd(void *socket) {
    int fd = -1;
    if (socket)
        zmq_getsockopt(socket, ZMQ_FD, &fd, &(size_t){sizeof fd});
    return fd;
}

/* control_session.c */
bool control_parse_piece(zmq_msg_t *message, piece_t *out_piece);
/* False if the connection has closed. `route` matters only on a listener. */
bool control_send_piece(control_t *self, const uint8_t *route, piece_t piece);
/* A piece's body as text that is safe to show. */
address_text_t control_piece_text(const piece_t *piece);

control_session_t *control_session_open(control_t *self, const key_holder_t *holder, const char *peer_host,
                                        const char *local_host);
void control_session_speak(control_t *self, control_session_t *session, piece_kind_t kind, wire_BYTES body);
/* Acts on `self->message`. The session may end. */
void control_session_hear(control_t *self, control_session_t *session);
/* Sends a heartbeat if one is due. The session may end. */
void control_session_tick(control_t *self, control_session_t *session);
/* Frees the session and queues its CLOSED event. Takes `why`. */
void control_session_end(control_t *self, control_session_t *session, shoal_status_t why, bool tell_peer);
/* `visit` may end the session that it is given. */
void control_each_session(control_t *self, void (*visit)(control_t *, control_session_t *));
