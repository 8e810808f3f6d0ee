/* Connections, from dial or accept until their tensor link is open.
 *
 * The coordinator gives the nodes of a job one secret for each epoch. With it they open links to each other directly:
 *
 *   dialer                                            acceptor
 *   hello: job, epoch, from, to, ciphers, key, MAC ->
 *                                                     waits, if it has not been told of that epoch yet
 *                                                  <- answer: verdict, cipher, key, MAC over both greetings
 *   an empty receipt, under the new keys           ->
 *                                                     the link is open
 *
 * The keys are ephemeral (link/handshake.h). Anyone can replay a hello, so only the third message proves that the
 * dialer is who it says. Until then the peer is unauthenticated: it costs one small struct for a bounded time, and when
 * there are too many, those that have shown the least are closed first.
 *
 * The acceptor waits instead of refusing because nodes hear of an epoch at different times, and the dialer may simply
 * have been told first. */
#include <assert.h>
#include <errno.h>
#include <sys/socket.h>

#include "common/net/transfer/private.h"
#include "common/protocol/versions.h"

/* The acceptor's is shorter, so that the dialer hears why. */
#define ACCEPTOR_TIMEOUT_NS (8 * NS_PER_S)
#define DIALER_TIMEOUT_NS (10 * NS_PER_S)

enum { ACCEPTS_PER_TURN = 64 };

static transfer_connection_t *add_connection(transfer_engine_t *self, connection_state_t state, int fd) {
    transfer_connection_t *connection = NEW(transfer_connection_t);
    *connection =
        (transfer_connection_t){.state = state, .fd = fd, .deadline_ns = self->awake_ns + ACCEPTOR_TIMEOUT_NS};
    VEC_PUSH(&self->connections, connection);
    return connection;
}

static void count_in(transfer_connection_t *connection) {
    connection->route->connections += !connection->counted;
    connection->counted = true;
}

static bool is_dialling(const transfer_connection_t *connection) {
    return connection->state == CONNECTION_CONNECTING || connection->state == CONNECTION_AWAITING_ANSWER;
}

static bool is_unauthenticated(const transfer_connection_t *connection) {
    return connection->state >= CONNECTION_AWAITING_HELLO && connection->state < CONNECTION_OPEN;
}

void transfer_disconnect(transfer_connection_t *connection) {
    assert(!connection->counted || connection->route->connections > 0);
    if (connection->counted)
        connection->route->connections--;
    if (is_dialling(connection))
        connection->route->dialling = false;
    connector_destroy(&connection->connector);
    os_close(&connection->fd);
    link_destroy(&connection->link);
    link_message_free(connection->sending);
    link_message_clear(&connection->sealed);
    blob_release(connection->arriving);
    sodium_memzero(&connection->exchange, sizeof connection->exchange);
    *connection = (transfer_connection_t){.state = CONNECTION_CLOSED, .fd = -1};
}

static const uint8_t *secret_for(const transfer_epoch_t *epoch, uint64_t peer) {
    return peer == CLIENT_NODE ? epoch->client_secret : epoch->secret;
}

/* A new socket's buffer always has room for a greeting. */
static bool send_greeting(const transfer_connection_t *connection, const greeting_t *greeting) {
    return send(connection->fd, greeting->bytes, GREETING_BYTES, MSG_NOSIGNAL) == GREETING_BYTES;
}

/* False if the peer has hung up, or says more than a greeting before it has an answer. */
static bool read_greeting(transfer_connection_t *connection, greeting_t *greeting) {
    size_t held = connection->greeting_bytes;
    ssize_t got = held < GREETING_BYTES ? recv(connection->fd, greeting->bytes + held, GREETING_BYTES - held, 0) : 0;
    connection->greeting_bytes += MAX(got, 0);
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

static void open_link(transfer_connection_t *connection) {
    assert(connection->link && connection->route);
    transfer_route_t *route = connection->route;
    if (is_dialling(connection))
        route->dialling = false;
    connection->state = CONNECTION_OPEN;
    route->give_up_ns = 0;
    if (route->purpose == LINK_FOR_TRANSFER) {
        count_in(connection);
        link_expect_prompt_reader(connection->link);
        return;
    }
    transfer_route_deliver(route, connection->link);
    connection->link = NULL;
    transfer_disconnect(connection);
}

static greeting_t write_greeting(transfer_connection_t *connection, greeting_fields_t fields, const uint8_t *secret,
                                 const greeting_t *hello) {
    key_exchange_start(&connection->exchange);
    return handshake_write(fields, connection->exchange.public_key, secret, hello);
}

/* False if the peer's key is unfit. */
static bool make_link(transfer_engine_t *self, transfer_connection_t *connection, cipher_kind_t cipher) {
    assert(connection->fd >= 0 && !connection->link);
    const transfer_route_t *route = connection->route;
    link_secrets_t secrets;
    if (!handshake_finish(&connection->exchange, secret_for(route->epoch, route->node), &connection->hello,
                          &connection->answer, is_dialling(connection), &secrets))
        return false;
    connection->link = link_new(connection->fd, &self->ciphers, cipher, &secrets);
    connection->fd = -1;
    return true;
}

static shoal_status_t send_hello(transfer_engine_t *self, transfer_connection_t *connection) {
    TRY(connector_step(connection->connector, &connection->fd));
    if (connection->fd < 0)
        return NULL;
    const transfer_route_t *route = connection->route;
    connector_destroy(&connection->connector);
    connection->hello = write_greeting(connection,
                                       (greeting_fields_t){.purpose = route->purpose,
                                                           .ciphers = self->ciphers.kinds,
                                                           .job = route->epoch->job,
                                                           .epoch = route->epoch->number,
                                                           .from_node = route->epoch->self_node,
                                                           .to_node = route->node},
                                       secret_for(route->epoch, route->node), NULL);
    connection->state = CONNECTION_AWAITING_ANSWER;
    connection->deadline_ns = self->awake_ns + DIALER_TIMEOUT_NS;
    return send_greeting(connection, &connection->hello)
               ? NULL
               : status_errorf(SHOAL_UNAVAILABLE, "%s: it closed the connection", route->address);
}

static shoal_status_t read_answer(transfer_engine_t *self, transfer_connection_t *connection) {
    transfer_route_t *route = connection->route;
    greeting_fields_t answer;
    if (!read_greeting(connection, &connection->answer))
        return status_errorf(SHOAL_UNAVAILABLE, "it closed the connection");
    if (connection->greeting_bytes < GREETING_STABLE_BYTES && connection->answer.bytes[0] == connection->hello.bytes[0])
        return NULL;
    if (!handshake_read(&connection->answer, &answer))
        return status_errorf(SHOAL_UNAVAILABLE, "it is not a Shoal worker");
    if (answer.verdict == VERDICT_RETRY) {
        route->redial_ns = self->awake_ns + REDIAL_PAUSE_NS;
        transfer_disconnect(connection);
        return NULL;
    }
    if (answer.verdict == VERDICT_ACCEPTED && connection->greeting_bytes < GREETING_BYTES)
        return NULL;
    if (answer.verdict != VERDICT_ACCEPTED || !(cipher_best(answer.ciphers) & self->ciphers.kinds) ||
        !handshake_verify(&connection->answer, secret_for(route->epoch, route->node), &connection->hello) ||
        !make_link(self, connection, cipher_best(answer.ciphers)))
        return handshake_refusal(&answer);
    link_seal_receipt(connection->link, 0);
    TRY(link_flush(connection->link));
    open_link(connection);
    return NULL;
}

static void advance_dialer(transfer_engine_t *self, transfer_connection_t *connection, bool ready) {
    transfer_route_t *route = connection->route;
    shoal_status_t status = NULL;
    if (connection->state == CONNECTION_CONNECTING)
        status = send_hello(self, connection);
    else if (ready)
        status = status_context(read_answer(self, connection), "%s", route->address);
    else if (self->awake_ns > connection->deadline_ns)
        status = status_errorf(SHOAL_UNAVAILABLE, "%s: it accepts connections but does not answer", route->address);
    if (status) {
        transfer_disconnect(connection);
        transfer_route_fail(self, route, status);
    }
}

void transfer_dial(transfer_engine_t *self, transfer_route_t *route) {
    assert(route->address);
    transfer_connection_t *connection = add_connection(self, CONNECTION_CONNECTING, -1);
    connection->route = route;
    connection->connector = connector_new(route->address);
    route->dialling = true;
    count_in(connection);
    advance_dialer(self, connection, false);
}

static void refuse(transfer_connection_t *connection, handshake_verdict_t verdict) {
    greeting_t refusal = handshake_write((greeting_fields_t){.verdict = verdict}, NULL, NULL, NULL);
    if (!connection->link)
        send_greeting(connection, &refusal);
    transfer_disconnect(connection);
}

static handshake_verdict_t judge(const transfer_engine_t *self, const transfer_connection_t *connection,
                                 const greeting_fields_t *hello) {
    const transfer_epoch_t *epoch = map_get(&self->epochs, hello->job);
    if (!epoch || epoch->number < hello->epoch)
        return VERDICT_UNKNOWN_EPOCH;
    if (epoch->number > hello->epoch)
        return VERDICT_OLD_EPOCH;
    if (!handshake_verify(&connection->hello, secret_for(epoch, hello->from_node), NULL) ||
        (hello->from_node == CLIENT_NODE && hello->purpose != LINK_FOR_TRANSFER))
        return VERDICT_WRONG_SECRET;
    if (hello->to_node != epoch->self_node)
        return VERDICT_WRONG_NODE;
    if (hello->purpose >= LINK_PURPOSES || !(hello->ciphers & self->ciphers.kinds))
        return VERDICT_VERSION;
    /* Two communicators share one link. When both dial at once, the lower node's connection is kept. */
    const transfer_route_t *route = map_get(&epoch->routes[hello->purpose], hello->from_node);
    bool crossed = route && route->purpose == LINK_FOR_COMMUNICATOR &&
                   (route->delivered || (route->dialling && epoch->self_node < route->node));
    return crossed ? VERDICT_RETRY : VERDICT_ACCEPTED;
}

static void answer_hello(transfer_engine_t *self, transfer_connection_t *connection, const greeting_fields_t *hello) {
    handshake_verdict_t verdict = judge(self, connection, hello);
    if (verdict == VERDICT_UNKNOWN_EPOCH) {
        connection->state = CONNECTION_AWAITING_EPOCH;
        return;
    }
    if (verdict != VERDICT_ACCEPTED) {
        refuse(connection, verdict);
        return;
    }
    transfer_epoch_t *epoch = map_get(&self->epochs, hello->job);
    greeting_fields_t answer = {.verdict = verdict, .ciphers = cipher_best(hello->ciphers & self->ciphers.kinds)};
    connection->answer = write_greeting(connection, answer, secret_for(epoch, hello->from_node), &connection->hello);
    connection->route = transfer_route(epoch, hello->purpose, hello->from_node);
    /* The answer leaves first, so that both ends do their arithmetic at once. */
    if (!send_greeting(connection, &connection->answer) || !make_link(self, connection, answer.ciphers)) {
        transfer_disconnect(connection);
        return;
    }
    connection->state = CONNECTION_AWAITING_PROOF;
    connection->deadline_ns = self->awake_ns + ACCEPTOR_TIMEOUT_NS;
    if (hello->purpose == LINK_FOR_COMMUNICATOR) /* the dialer may already be using it, so we must not dial as well */
        count_in(connection);
}

static void read_hello(transfer_engine_t *self, transfer_connection_t *connection, bool ready) {
    greeting_fields_t hello;
    bool alive = !ready || read_greeting(connection, &connection->hello);
    bool has_version = connection->greeting_bytes >= GREETING_STABLE_BYTES;
    if (!alive || (!handshake_read(&connection->hello, &hello) && has_version))
        transfer_disconnect(connection);
    else if (has_version && !protocol_agree(protocol_own_range(), hello.version))
        refuse(connection, VERDICT_VERSION);
    else if (connection->greeting_bytes == GREETING_BYTES)
        answer_hello(self, connection, &hello);
}

/* A client needs a second link only when its first has failed, so the oldest go. */
static void thin_client_links(transfer_engine_t *self, const transfer_route_t *route) {
    VEC_EACH (connection, &self->connections)
        if (route->node == CLIENT_NODE && route->connections > MAX_CLIENT_LINKS && (*connection)->route == route &&
            (*connection)->state == CONNECTION_OPEN)
            transfer_disconnect(*connection);
}

static void read_proof(transfer_engine_t *self, transfer_connection_t *connection) {
    const transfer_route_t *route = connection->route;
    link_record_t record;
    shoal_status_t status = link_peek(connection->link, true, &record);
    if (!status && !record.kind)
        return;
    if (!status)
        status = link_open(connection->link, &record, NULL);
    if (status || record.kind != RECORD_RECEIPT)
        transfer_disconnect(connection);
    else
        open_link(connection);
    thin_client_links(self, route);
    shoal_status_free(status);
}

void transfer_shake_hands(transfer_engine_t *self, transfer_connection_t *connection, bool ready) {
    if (is_dialling(connection)) {
        advance_dialer(self, connection, ready);
        return;
    }
    if (connection->state != CONNECTION_AWAITING_PROOF)
        read_hello(self, connection, ready);
    else if (ready)
        read_proof(self, connection);
    if (is_unauthenticated(connection) && self->awake_ns > connection->deadline_ns)
        refuse(connection, VERDICT_UNKNOWN_EPOCH);
}

/* Closes the oldest, and first those that have shown no sign of knowing a secret. */
static void thin_unauthenticated(transfer_engine_t *self, size_t most) {
    size_t unauthenticated = 0;
    VEC_EACH (connection, &self->connections)
        unauthenticated += is_unauthenticated(*connection);
    for (connection_state_t state = CONNECTION_AWAITING_HELLO; state < CONNECTION_OPEN; state++) {
        VEC_EACH (connection, &self->connections) {
            if (unauthenticated > most && (*connection)->state == state) {
                refuse(*connection, VERDICT_RETRY);
                unauthenticated--;
            }
        }
    }
}

void transfer_accept(transfer_engine_t *self) {
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(self->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno != EAGAIN) /* out of descriptors, most likely: the listener would stay readable */
                self->accept_again_ns = self->awake_ns + REDIAL_PAUSE_NS;
            break;
        }
        read_hello(self, add_connection(self, CONNECTION_AWAITING_HELLO, fd), true);
    }
    thin_unauthenticated(self, MAX_UNAUTHENTICATED_PEERS);
}
