#include "client/cli/chaos/relay.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/runner.h"
#include "common/base/vec.h"

#define DELAY_NS (20 * NS_PER_MS)
#define POLL_MS 5

typedef struct {
    int listener;
    uint16_t to_port;
    relay_impairment_t *impairment;
    bool host_dials;
} gate_t;

/* One direction: read while it is empty, written once its time has come. */
typedef struct {
    char bytes[64 * KIB];
    size_t size, sent;
    uint64_t due_ns;
    bool ended;
} flow_t;

/* End 0 dialled. flows[i] comes from end i. */
typedef struct {
    const gate_t *gate;
    int ends[2];
    flow_t flows[2];
} relay_connection_t;

struct relay {
    VEC(gate_t) gates;
    VEC(relay_connection_t *) connections;
    pthread_t thread;
    bool started;
    atomic_bool stopping;
};

static struct sockaddr_in loopback(uint16_t port) {
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

shoal_status_t relay_reserve_port(int *out_fd, uint16_t *out_port) {
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int fd = *out_fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        return status_errno(errno, "reserving a port on loopback");
    *out_port = ntohs(address.sin_port);
    return NULL;
}

relay_t *relay_new(void) {
    return NEW(relay_t);
}

shoal_status_t relay_add(relay_t *self, uint16_t to_port, relay_impairment_t *impairment, bool host_dials,
                         uint16_t *out_port) {
    VEC_PUSH(&self->gates, (gate_t){-1, to_port, impairment, host_dials});
    int *listener = &self->gates.items[self->gates.count - 1].listener;
    TRY(relay_reserve_port(listener, out_port));
    return listen(*listener, SOMAXCONN) == 0 ? NULL : status_errno(errno, "listening on loopback");
}

static void connection_free(relay_connection_t *connection) {
    close(connection->ends[0]);
    close(connection->ends[1]);
    free(connection);
}

/* If the far end refuses, the first read says so. */
static void accept_one(relay_t *self, const gate_t *gate) {
    int near = accept4(gate->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (near < 0)
        return;
    relay_connection_t *connection = NEW(relay_connection_t);
    struct sockaddr_in address = loopback(gate->to_port);
    connection->gate = gate;
    connection->ends[0] = near;
    connection->ends[1] = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    for (int end = 0; end < 2; end++)
        setsockopt(connection->ends[end], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(connection->ends[1], (struct sockaddr *)&address, sizeof address) == 0 || errno == EINPROGRESS)
        VEC_PUSH(&self->connections, connection);
    else
        connection_free(connection);
}

static bool is_held(const relay_connection_t *connection, int from, uint64_t now_ns) {
    const relay_impairment_t *impairment = connection->gate->impairment;
    bool from_host = (from == 0) == connection->gate->host_dials;
    return (from_host ? impairment->mute : impairment->deaf) || now_ns < connection->flows[from].due_ns;
}

/* False once the connection's end has been passed on. */
static bool pump(relay_connection_t *connection, int from, bool readable, uint64_t now_ns) {
    flow_t *flow = &connection->flows[from];
    relay_impairment_t *impairment = connection->gate->impairment;
    if (readable && !flow->size && !flow->ended) {
        ssize_t got = recv(connection->ends[from], flow->bytes, sizeof flow->bytes, 0);
        flow->ended = got == 0 || (got < 0 && errno != EAGAIN);
        flow->size = MAX(got, 0);
        flow->sent = 0;
        flow->due_ns = impairment->delayed ? now_ns + DELAY_NS : 0;
        if (got > 0 && atomic_exchange(&impairment->garble, false))
            flow->bytes[got - 1] ^= 1;
    }
    if (is_held(connection, from, now_ns))
        return true;
    if (flow->size) {
        ssize_t sent = send(connection->ends[!from], flow->bytes + flow->sent, flow->size - flow->sent, MSG_NOSIGNAL);
        flow->sent += MAX(sent, 0);
        if (flow->sent == flow->size || (sent < 0 && errno != EAGAIN))
            flow->size = 0;
    }
    return !flow->ended;
}

static struct pollfd interest(const relay_connection_t *connection, int end, uint64_t now_ns) {
    const flow_t *flows = connection->flows;
    short events = (flows[end].size || flows[end].ended ? 0 : POLLIN) |
                   (flows[!end].size && !is_held(connection, !end, now_ns) ? POLLOUT : 0);
    return (struct pollfd){events ? connection->ends[end] : -1, events, 0};
}

static void *relay_main(void *argument) {
    relay_t *self = argument;
    VEC(struct pollfd) polled = {0};
    for (uint64_t now_ns = clock_now_ns(); !self->stopping; polled.count = 0) {
        VEC_EACH (connection, &self->connections)
            for (int end = 0; end < 2; end++)
                VEC_PUSH(&polled, interest(*connection, end, now_ns));
        size_t first_gate = polled.count;
        VEC_EACH (gate, &self->gates)
            VEC_PUSH(&polled, (struct pollfd){gate->listener, POLLIN, 0});
        poll(polled.items, polled.count, POLL_MS);
        now_ns = clock_now_ns();
        for (size_t i = first_gate / 2; polled.items && i-- > 0;) {
            relay_connection_t *connection = self->connections.items[i];
            if (pump(connection, 0, polled.items[2 * i].revents, now_ns) &&
                pump(connection, 1, polled.items[2 * i + 1].revents, now_ns))
                continue;
            connection_free(connection);
            VEC_REMOVE(&self->connections, i, 1);
        }
        for (size_t i = first_gate; polled.items && i < polled.count; i++)
            if (polled.items[i].revents)
                accept_one(self, &self->gates.items[i - first_gate]);
    }
    VEC_FREE(&polled);
    return NULL;
}

void relay_start(relay_t *self) {
    self->thread = thread_start("shoal-relay", relay_main, self);
    self->started = true;
}

void relay_destroy(relay_t **self) {
    relay_t *relay = *self;
    if (!relay)
        return;
    relay->stopping = true;
    if (relay->started)
        pthread_join(relay->thread, NULL);
    VEC_EACH (connection, &relay->connections)
        connection_free(*connection);
    VEC_EACH (gate, &relay->gates)
        close(gate->listener);
    VEC_FREE(&relay->connections);
    VEC_FREE(&relay->gates);
    free(relay);
    *self = NULL;
}
