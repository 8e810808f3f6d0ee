/* What the two kinds of control link share: sessions, the queue of events, and the clock. */
#pragma once

#include <zmq.h>

#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/net/address.h"
#include "common/net/control/control.h"
#include "common/net/keys/private.h"
#include "common/net/link/key_exchange.h"
#include "common/net/os.h"

/* One ZeroMQ message is a packet: a kind, two numbers, and a body. The first three kinds are the same in every version
 * of the protocol, so that any two versions can tell each other apart. */
typedef enum {
    PACKET_HELLO = 1, /* protocols, 0; the release */
    PACKET_WELCOME,   /* protocols, heartbeat timeout */
    PACKET_REFUSAL,   /* protocols, 0; the reason */
    PACKET_PART,      /* from here on: sequence number, bytes received; some of a frame */
    PACKET_FRAME,     /* a frame, or its last part */
    PACKET_HEARTBEAT,
    PACKET_GOODBYE, /* the reason */
    PACKET_ASK,     /* these three: see shortcut.c */
    PACKET_OFFER,
    PACKET_SWITCH,
} packet_kind_t;

typedef struct {
    packet_kind_t kind;
    uint64_t first, second;
    wire_BYTES body;
} packet_t;

enum { PACKET_HEADER_BYTES = 17, ROUTE_BYTES = 5, PACKETS_QUEUED = 256, CAUSES_REMEMBERED = 32 };

enum { BUSY_FRAMES = 32 }; /* a dialer that has received as many asks for a shortcut */

#define HANDSHAKE_TIMEOUT_NS (5 * NS_PER_S)

typedef struct control_shortcut control_shortcut_t;

typedef struct {
    uint64_t id;
    uint64_t sent_packets, received_packets, received_frames;
    uint64_t sent_bytes, received_bytes, acknowledged_bytes;
    uint64_t spoke_ns, heard_ns; /* the first on the system's clock, the second on control_t's awake_ns */
    bool gone;                   /* its socket has closed: it ends once what had arrived is delivered */
    bool is_quiet;
    text_t parts;
    control_shortcut_t *shortcut; /* or NULL */
    bool sent_terms, had_terms;   /* an ASK or an OFFER, of which there is only one */
    key_exchange_t exchange;      /* from the first until the second */

    int fd; /* libzmq's */

    /* On a listener: */
    uint8_t route[ROUTE_BYTES];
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
    bool socket_is_dry;         /* it had no message, has not been used since, and its descriptor has been quiet */
    uint16_t port;              /* a listener's, else 0 */
    address_t listener_address; /* numeric: as it is bound, or as it was dialled */
    uint64_t timeout_ns;
    bool reports_quiet;

    /* `awake_ns` leaves out the time for which this process was not running: that silence is not the peers'. */
    uint64_t now_ns, awake_ns, serviced_ns, next_tick_ns;
    uint64_t wake_ns;    /* when the side wants its next service */
    struct pollfd extra; /* and what else should bring one about */

    map_t sessions;
    uint64_t last_session, sockets_made;
    bool some_gone;

    struct {
        bool offered;
        map_t all; /* by session */
        int epoll;
        VEC(uint64_t) ready; /* sessions that may have a packet to take */
        cipher_suite_t ciphers;
        uint8_t *packet; /* the newest */
    } shortcuts;
    bool libzmq_goes_first; /* it and the shortcuts take turns */

    VEC(queued_event_t) events;
    size_t next_event;
    uint64_t causes[CAUSES_REMEMBERED];
    size_t cause_count;

    zmq_msg_t message; /* the newest packet */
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

/* session.c */
/* No bytes if it has several parts. */
wire_BYTES control_message_bytes(zmq_msg_t *message);
bool control_parse_packet(zmq_msg_t *message, packet_t *out_packet);
void control_write_packet(packet_t packet, uint8_t *out_bytes);
/* False if the connection has closed. `route` matters only on a listener. */
bool control_send_packet(control_t *self, const uint8_t *route, packet_t packet);
/* A packet's body as text that is safe to show. */
address_text_t control_packet_text(const packet_t *packet);

control_session_t *control_session_open(control_t *self, const key_holder_t *holder, const char *peer_host,
                                        const char *local_host);
void control_session_speak(control_t *self, control_session_t *session, packet_kind_t kind, wire_BYTES body);
/* Acts on a packet. The session may end. */
void control_session_hear(control_t *self, control_session_t *session, wire_BYTES bytes);
/* Sends a heartbeat if one is due. The session may end. */
void control_session_tick(control_t *self, control_session_t *session);
/* Frees the session and queues its CLOSED event. Takes `why`. */
void control_session_end(control_t *self, control_session_t *session, shoal_status_t why, bool tell_peer);
/* `visit` may end the session that it is given. */
void control_each_session(control_t *self, void (*visit)(control_t *, control_session_t *));

/* shortcut.c */
void control_shortcut_ask(control_t *self, control_session_t *session);
/* Acts on an ASK, an OFFER or a SWITCH. False if it is out of place. */
bool control_shortcut_hear(control_t *self, control_session_t *session, const packet_t *packet);
/* Whether that direction has left libzmq. Once the incoming one has, libzmq's connection no longer matters. */
bool control_shortcut_sends(const control_session_t *session);
bool control_shortcut_receives(const control_session_t *session);
/* False if the session is to count as gone. */
bool control_shortcut_send(control_t *self, control_shortcut_t *shortcut, packet_t packet);
/* The session is about to be freed. */
void control_shortcut_disown(const control_session_t *session);
void control_shortcut_leave(control_t *self, control_session_t *session);
/* Asks the system which have news, and sends what was waiting. */
void control_shortcuts_poll(control_t *self);
/* Takes one packet from those, without blocking. False if there was none. */
bool control_shortcuts_receive(control_t *self);
/* Drops those that have had their time. */
void control_shortcuts_sweep(control_t *self);
void control_shortcuts_free(control_t *self, uint64_t linger_ns);
