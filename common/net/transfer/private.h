/* The transfer engine's state. Only its thread touches it, apart from the orders. */
#pragma once

#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/net/connector.h"
#include "common/net/link/handshake.h"
#include "common/net/os.h"
#include "common/net/transfer/accept_queue.h"

#define REDIAL_PAUSE_NS (20 * NS_PER_MS)

typedef struct {
    uint64_t job, number, self_node;
    uint8_t secret[LINK_SECRET_BYTES], client_secret[LINK_SECRET_BYTES]; /* the same on the client */
    map_t routes[LINK_PURPOSES];                                         /* by node */
    accept_queue_t *accept_queue;
} transfer_epoch_t;

/* Our dealings with one node, for one purpose. A communicator's route yields one link. A transfer engine's may have two
 * connections, when both ends dial at once, and gets a new one after a failure. */
typedef struct {
    transfer_epoch_t *epoch;
    uint64_t node;
    link_purpose_t purpose;
    char *address;
    bool wanted; /* even with nothing to send */
    bool dialling, delivered;
    size_t connections;
    uint64_t redial_ns, give_up_ns;
    link_t *unqueued; /* accepted before its communicator was made */
    link_message_queue_t small, large;
} transfer_route_t;

typedef enum {
    CONNECTION_CLOSED,
    CONNECTION_CONNECTING,
    CONNECTION_AWAITING_ANSWER,
    CONNECTION_AWAITING_HELLO, /* this state and the next two are an unauthenticated peer's */
    CONNECTION_AWAITING_EPOCH, /* the dialer heard of the epoch before we did */
    CONNECTION_AWAITING_PROOF,
    CONNECTION_OPEN,
} connection_state_t;

typedef struct {
    connection_state_t state;
    transfer_route_t *route;
    bool counted; /* among its route's connections */
    uint64_t deadline_ns;
    connector_t *connector;
    int fd; /* until there is a link */
    greeting_t hello, answer;
    size_t greeting_bytes;
    key_exchange_t exchange; /* from our greeting until the link is made */

    link_t *link;
    link_message_t *sending;     /* a large tensor */
    link_message_queue_t sealed; /* in the link's buffer */
    blob_t *arriving;            /* a large tensor; NULL if there was no memory for it */
    bool large_has_turn;
    uint64_t sent, confirmed, received, receipted; /* counts of tensors */
    uint64_t work_ns;                              /* not yet reported in an event */
    uint64_t touching_ns;                          /* in the current turn */
} transfer_connection_t;

typedef struct {
    enum { ORDER_ADMIT, ORDER_FORGET, ORDER_ATTACH, ORDER_REACH, ORDER_HANG_UP, ORDER_STOP } kind;
    uint64_t job, epoch, node;
    uint8_t secret[LINK_SECRET_BYTES];
    link_purpose_t purpose;
    char *address;
    link_message_t *message;
    accept_queue_t *accept_queue;
} transfer_order_t;

typedef VEC(transfer_order_t) transfer_orders_t;

struct transfer_engine {
    transfer_engine_config_t config;
    cipher_suite_t ciphers;
    int listener, bell;
    uint16_t port;
    pthread_t thread;
    pthread_mutex_t lock; /* of `orders` */
    transfer_orders_t orders;

    bool stopping;
    uint64_t awake_ns; /* every time here is on this clock, which stands still while the process does */
    uint64_t accept_again_ns;
    map_t epochs;                             /* by job */
    VEC(transfer_connection_t *) connections; /* oldest first */
};

/* route.c */
transfer_route_t *transfer_route(transfer_epoch_t *epoch, link_purpose_t purpose, uint64_t node);
/* Dials, or gives up, if the route needs a connection and has none. True if it must be looked at again soon. */
bool transfer_route_tend(transfer_engine_t *self, transfer_route_t *route);
/* Reports that there is no link to be had, unless another connection may yet give one. Takes `status`. */
void transfer_route_fail(transfer_engine_t *self, transfer_route_t *route, shoal_status_t status);
void transfer_route_deliver(transfer_route_t *route, link_t *link);
void transfer_emit(transfer_engine_t *self, const transfer_route_t *route, transfer_event_t event);
void transfer_obey(transfer_engine_t *self, transfer_order_t *order);
void transfer_end_epoch(transfer_engine_t *self, uint64_t job);

/* connection.c */
void transfer_dial(transfer_engine_t *self, transfer_route_t *route);
void transfer_accept(transfer_engine_t *self);
void transfer_shake_hands(transfer_engine_t *self, transfer_connection_t *connection, bool ready);
/* Without events. The loop frees the struct. */
void transfer_disconnect(transfer_connection_t *connection);

/* tensors.c */
bool transfer_has_output(const transfer_connection_t *connection);
void transfer_tensors(transfer_engine_t *self, transfer_connection_t *connection, bool readable);
