/* Either end of a tensor link's handshake, without the transfer engine's thread. An input is a byte of choices, a byte
 * that says where to cut the greeting, and what the peer says. A peer that has a secret signs its greeting, and if it
 * dials, it then proves that it has the keys. */
#include <sys/socket.h>
#include <unistd.h>

#include "common/net/transfer/private.h"
#include "tests/fuzz/fuzz.h"

enum { PEER_ACCEPTS = 1, HAS_SECRET = 2, HAS_CLIENTS_SECRET = 4, HAS_OWN_KEY = 8 };
enum { JOB = 7, EPOCH = 2, OWN_NODE = 2, PEER_NODE = 1, KEY_AT = 72 };

static const uint8_t epoch_secret[LINK_SECRET_BYTES] = {1};

typedef struct {
    transfer_engine_t engine;
    transfer_connection_t *connection;
    int fd; /* the peer's */
    uint8_t secret[LINK_SECRET_BYTES];
    key_exchange_t exchange;
    greeting_t hello;
} trial_t;

static void advance(trial_t *self) {
    if (self->connection->state != CONNECTION_CLOSED && self->connection->state != CONNECTION_OPEN)
        transfer_shake_hands(&self->engine, self->connection, true);
}

static void say(trial_t *self, const uint8_t *bytes, size_t size) {
    if (size && send(self->fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
        advance(self);
}

static void start(trial_t *self, bool we_dial) {
    int ends[2];
    fuzz_require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "there are sockets");
    transfer_order_t admit = {ORDER_ADMIT, JOB, EPOCH, .node = OWN_NODE};
    memcpy(admit.secret, epoch_secret, sizeof admit.secret);
    transfer_obey(&self->engine, &admit);
    transfer_connection_t *connection = self->connection = NEW(transfer_connection_t);
    *connection = (transfer_connection_t){CONNECTION_AWAITING_HELLO, .fd = ends[0], .deadline_ns = UINT64_MAX};
    VEC_PUSH(&self->engine.connections, connection);
    self->fd = ends[1];
    if (!we_dial)
        return;
    connection->state = CONNECTION_AWAITING_ANSWER;
    connection->route = transfer_route(map_get(&self->engine.epochs, JOB), LINK_FOR_TRANSFER, PEER_NODE);
    connection->route->address = mem_strdup("peer");
    key_exchange_start(&connection->exchange);
    connection->hello = self->hello =
        handshake_write((greeting_fields_t){0}, connection->exchange.public_key, epoch_secret, NULL);
}

static void prove(trial_t *self) {
    greeting_t answer;
    greeting_fields_t fields;
    link_secrets_t secrets;
    if (recv(self->fd, &answer, sizeof answer, 0) != sizeof answer || !handshake_read(&answer, &fields) ||
        fields.verdict != VERDICT_ACCEPTED)
        return;
    fuzz_require(handshake_verify(&answer, self->secret, &self->hello), "an answer is authentic");
    fuzz_require(handshake_finish(&self->exchange, self->secret, &self->hello, &answer, true, &secrets), "a fit key");
    link_t *link = link_new(dup(self->fd), &self->engine.ciphers, fields.ciphers, &secrets);
    link_seal_receipt(link, 0);
    fuzz_require(fuzz_accepted(link_flush(link)), "the proof is sent");
    link_destroy(&link);
    advance(self);
}

static bool has_link(const trial_t *self) {
    const transfer_epoch_t *epoch = map_get(&self->engine.epochs, JOB);
    MAP_EACH (entry, &epoch->routes[LINK_FOR_COMMUNICATOR])
        if (((transfer_route_t *)entry->value)->delivered)
            return true;
    return self->connection->state == CONNECTION_OPEN;
}

static bool is_entitled(unsigned choices, const greeting_fields_t *said) {
    bool has_all = choices & HAS_SECRET && !(choices & HAS_CLIENTS_SECRET);
    if (choices & PEER_ACCEPTS)
        return has_all && said->verdict == VERDICT_ACCEPTED;
    bool is_client = said->from_node == CLIENT_NODE && said->purpose == LINK_FOR_TRANSFER;
    return choices & HAS_SECRET && choices & HAS_OWN_KEY && (has_all || is_client) && said->job == JOB &&
           said->epoch == EPOCH && said->to_node == OWN_NODE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static cipher_suite_t suite;
    fuzz_require(suite.kinds || fuzz_accepted(cipher_find_suite(&suite)), "there are ciphers");
    if (size < 2)
        return 0;
    unsigned choices = data[0];
    size_t length = MIN(size - 2, GREETING_BYTES), cut = MIN(data[1], length);
    trial_t trial = {.engine.ciphers = suite};
    start(&trial, choices & PEER_ACCEPTS);
    greeting_t greeting = {{0}};
    greeting_fields_t said;
    memcpy(greeting.bytes, data + 2, length);
    handshake_read(&greeting, &said);
    memcpy(trial.secret, epoch_secret, sizeof trial.secret);
    if (choices & HAS_CLIENTS_SECRET)
        transfer_client_secret(epoch_secret, trial.secret);
    if (choices & HAS_OWN_KEY)
        key_exchange_start(&trial.exchange);
    if (choices & HAS_SECRET)
        greeting = handshake_write(said, choices & HAS_OWN_KEY ? trial.exchange.public_key : greeting.bytes + KEY_AT,
                                   trial.secret, choices & PEER_ACCEPTS ? &trial.hello : NULL);
    say(&trial, greeting.bytes, cut);
    say(&trial, greeting.bytes + cut, length - cut);
    trial.hello = greeting;
    if (choices & HAS_SECRET && choices & HAS_OWN_KEY && !(choices & PEER_ACCEPTS))
        prove(&trial);
    say(&trial, data + 2 + length, size - 2 - length);

    fuzz_require(!has_link(&trial) || is_entitled(choices, &said), "only a holder of the secret gets a link");
    fuzz_require(trial.connection->state == CONNECTION_AWAITING_ANSWER ||
                     sodium_is_zero((const uint8_t *)&trial.connection->exchange, sizeof trial.exchange),
                 "the ephemeral key is wiped");
    transfer_disconnect(trial.connection);
    transfer_end_epoch(&trial.engine, JOB);
    free(trial.connection);
    VEC_FREE(&trial.engine.connections);
    map_free(&trial.engine.epochs);
    close(trial.fd);
    return 0;
}
