/* Control links: ZeroMQ ROUTER and DEALER under CURVE, as sessions.
 *
 * A session delivers frames in order and once, until it closes; it never resumes. This layer authenticates both ends,
 * agrees the protocol version, numbers frames, and sends heartbeats. A closed socket, a gap or silence closes the
 * session. It uses plain libzmq with a private context, and never logs. One thread uses a control_t, and calls
 * control_wait often enough for heartbeats. Sending never blocks: the protocol's credits bound what is queued.
 * A busy session moves to a shortcut, a connection that spares it libzmq's threads. */
#pragma once

#include <pthread.h>

#include "common/base/clock.h"
#include "common/net/keys/keys.h"
#include "schemas/messages.h"

#define CONTROL_DEFAULT_TIMEOUT_NS (5 * NS_PER_S)
#define CONTROL_LEAST_TIMEOUT_NS (10 * NS_PER_MS)

typedef struct control control_t;

typedef enum {
    CONTROL_OPENED,
    CONTROL_FRAME,
    CONTROL_CLOSED,  /* with the reason, which is DEADLINE_EXCEEDED if either end stopped hearing the other,
                      * and on a listener UNAUTHENTICATED if the key was revoked */
    CONTROL_PROBLEM, /* a dial failed and will be tried again, or a listener refused a peer; once for each new cause */
    CONTROL_REFUSED, /* the coordinator refused our key or version, or is not the one that our keys name */
    CONTROL_QUIET,   /* only after control_report_quiet: heartbeats are overdue, and the session may soon close */
    CONTROL_HEARD,   /* after that, they have come again */
    CONTROL_HUNG_UP, /* on a listener: a client's session was closed for silence, and now its connection has closed */
    CONTROL_WORKER_REVOKED, /* on a listener: a worker's key is gone. It follows the CLOSED of its sessions, if any */
} control_event_kind_t;

/* Its pointers, the status among them, are borrowed, and valid until the next call of control_next. */
typedef struct {
    control_event_kind_t kind;
    uint64_t session;       /* from 1, never reused */
    key_role_t role;        /* OPENED, on a listener: what the peer's key is for */
    const char *user;       /* likewise: that key's name */
    bool is_operator;       /* and whether it has an operator's rights */
    const char *peer_host;  /* OPENED: the peer's numeric address */
    const char *local_host; /* OPENED, on a dialer: our numeric address on this connection */
    wire_BYTES frame;       /* FRAME */
    shoal_status_t status;  /* CLOSED, PROBLEM, REFUSED */
} control_event_t;

/* Whether a refusal was for the protocol's version, which an operator can mend by replacing the coordinator. */
static inline bool control_refused_version(const control_event_t *event) {
    return event->kind == CONTROL_REFUSED && shoal_status_code(event->status) == SHOAL_FAILED_PRECONDITION;
}

/* Binds only `address` (HOST:PORT; port 0 picks one). Dialers learn `timeout_ns` from the listener; 0 is
 * the default. Both this and control_dial copy `keys`. */
SHOAL_MUST_USE shoal_status_t control_listen(const char *address, const keys_t *keys, uint64_t timeout_ns,
                                             control_t **out_control);
/* Lets a listener bind a further port, for a moment, for each session that asks for a shortcut. */
void control_offer_shortcuts(control_t *self);
void control_report_quiet(control_t *self);
uint16_t control_port(const control_t *self);
/* Keeps one session open: after any close it looks the name up again and dials with a fresh socket. It goes
 * on after a refusal too, since a key may yet be added. */
SHOAL_MUST_USE shoal_status_t control_dial(const char *address, const keys_t *keys, control_t **out_control);
/* For a dialer, in a forked child that will never use it: closes the child's copies of its session's sockets. */
void control_disown(const control_t *self);
/* Gives queued frames a moment to leave. */
void control_destroy(control_t **self);

/* Sleeps until there may be an event, or `fd` (-1: none) is readable, or the time is up. */
void control_wait(control_t *self, int fd, uint64_t timeout_ns);
/* The same, with `lock` let go during the sleep, which `other_fd` (-1: none) ends too. True if that is readable. */
bool control_wait_unlocked(control_t *self, int fd, int other_fd, uint64_t timeout_ns, pthread_mutex_t *lock);
/* Whether another thread that has that lock may send such a frame during the sleep. */
bool control_can_send_aside(const control_t *self, uint64_t session, size_t size);
/* Never blocks. False when there is no event. */
bool control_next(control_t *self, control_event_t *out_event);
/* Does nothing on a session that has closed. */
void control_send(control_t *self, uint64_t session, const void *data, size_t size);
/* Tells the peer why, after the frames already sent. A CLOSED event follows. */
void control_close(control_t *self, uint64_t session, const char *reason);
