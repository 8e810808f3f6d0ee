/* The coordinator's end of the control links: it checks keys, opens sessions, and cuts off connections without one. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/tcp.h>
#include <sodium.h>
#include <stdio.h>

#include "common/net/control/private.h"
#include "common/protocol/versions.h"

#define SWEEP_INTERVAL_NS (100 * NS_PER_MS)
#define GOODBYE_NS (250 * NS_PER_MS)
#define REREAD_INTERVAL_NS (500 * NS_PER_MS)
#define EARLY_REREAD_NS (5 * NS_PER_MS) /* for an unknown key, which may be brand new */

enum { CLOSE_CHECKS = 200, WIRE_OVERHEAD_BYTES = 42 };

/* A TCP connection that libzmq has accepted. */
typedef struct {
    int fd;
    bool cut, greeted;
    uint64_t useful_ns; /* when it was accepted, or last had a session, on the awake clock */
    uint64_t delivered_bytes;
    uint64_t doomed_ns;      /* if its key was revoked: when its goodbye has had time to leave */
    uint64_t silent_session; /* a client's, which silence ended. We stay, to hear if its process ends */
} control_connection_t;

typedef struct {
    control_t base;
    void *zap;
    map_t routes, connections;
    map_t suspects; /* sessions by id whose descriptor has closed, with the checks that each has left */
    int last_event; /* of the monitor */
    size_t denials; /* of keys, on connections that have yet to close */
    uint64_t swept_ns, reread_ns;
} control_listener_t;

static uint64_t route_key(const uint8_t route[ROUTE_BYTES]) {
    uint64_t key = 0;
    memcpy(&key, route, ROUTE_BYTES);
    return key;
}

static void end_if_revoked(control_t *base, control_session_t *session) {
    const key_holder_t *holder = keys_find_holder(base->keys, session->holder.public_key);
    bool revoked = !holder || holder->role != session->holder.role;
    const control_listener_t *self = (control_listener_t *)base;
    control_connection_t *connection = map_get(&self->connections, session->fd);
    if (revoked && connection && !map_get(&self->suspects, session->id))
        connection->doomed_ns = base->awake_ns + GOODBYE_NS;
    if (revoked)
        control_session_end(base, session,
                            status_errorf(SHOAL_UNAUTHENTICATED, "the %s key \"%s\" was revoked",
                                          keys_role_name(session->holder.role),
                                          label_printable(session->holder.name).text),
                            true);
    else if (holder->is_operator != session->holder.is_operator || strcmp(holder->name, session->holder.name) != 0)
        control_close(base, session->id, "the key's name or rights have changed");
}

static void reread_keys(control_listener_t *self) {
    uint64_t revoked_workers = self->base.keys->revoked_workers;
    self->reread_ns = self->base.now_ns;
    control_report(&self->base, CONTROL_PROBLEM, keys_reread(self->base.keys, self->base.now_ns));
    control_each_session(&self->base, end_if_revoked);
    if (self->base.keys->revoked_workers != revoked_workers)
        VEC_PUSH(&self->base.events, (queued_event_t){.event = {.kind = CONTROL_WORKER_REVOKED}});
}

static void refuse(control_listener_t *self, const char *host, const char *why) {
    control_report(&self->base, CONTROL_PROBLEM,
                   status_errorf(SHOAL_UNAUTHENTICATED, "refused a peer%s%s: %s", *host ? " at " : "",
                                 address_unmapped(host), why));
}

/* Answers one request of ZeroMQ's authentication protocol. The user id, which libzmq attaches to every message of the
 * connection, is the public key. */
static bool answer_zap(control_listener_t *self) {
    enum { VERSION, REQUEST, DOMAIN, HOST, ROUTE, MECHANISM, KEY, FIELDS };
    char fields[FIELDS + 1][ADDRESS_HOST_BYTES] = {{0}}, identity[2 * KEY_BYTES + 1];
    int sizes[FIELDS + 1] = {0};
    for (int i = 0, more = 1; more; i = MIN(i + 1, FIELDS)) {
        while ((sizes[i] = zmq_recv(self->zap, fields[i], sizeof fields[i] - 1, ZMQ_DONTWAIT)) < 0)
            if (errno != EINTR)
                return false;
        zmq_getsockopt(self->zap, ZMQ_RCVMORE, &more, &(size_t){sizeof more});
    }
    const uint8_t *key = (const uint8_t *)fields[KEY];
    if (!keys_find_holder(self->base.keys, key) && self->base.now_ns - self->reread_ns >= EARLY_REREAD_NS)
        reread_keys(self);
    bool known = sizes[KEY] == KEY_BYTES && keys_find_holder(self->base.keys, key);
    if (!known)
        refuse(self, fields[HOST], "its key is not in the coordinator's folder");
    sodium_bin2hex(identity, sizeof identity, key, KEY_BYTES);
    const char *reply[] = {"1.0", fields[REQUEST], known ? "200" : "400", "", known ? identity : "", ""};
    for (size_t i = 0; i < COUNT_OF(reply); i++)
        while (zmq_send(self->zap, reply[i], strlen(reply[i]), i + 1 < COUNT_OF(reply) ? ZMQ_SNDMORE : 0) < 0 &&
               errno == EINTR)
            continue;
    return true;
}

static void on_disconnected(control_listener_t *self, int fd) {
    control_connection_t *connection = map_remove(&self->connections, fd);
    if (connection && connection->silent_session && !connection->cut)
        VEC_PUSH(&self->base.events,
                 (queued_event_t){.event = {.kind = CONTROL_HUNG_UP, .session = connection->silent_session}});
    free(connection);
    MAP_EACH (entry, &self->base.sessions) {
        control_session_t *session = entry->value;
        if (session->fd == fd && control_shortcut_receives(session))
            session->fd = -1;
        else if (session->fd == fd)
            free(map_put(&self->suspects, entry->key, mem_copy(&(int){CLOSE_CHECKS}, sizeof(int))));
    }
}

/* We cannot hear of broken handshakes (see control_open_socket), so they are the ends that nothing else explains. */
static void explain_disconnection(control_listener_t *self, const control_connection_t *connection) {
    if (!connection || connection->greeted || self->last_event == ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL)
        return;
    if (self->denials)
        self->denials--;
    else
        refuse(self, "", "it has no key, its keys are for another coordinator, or it does not speak this protocol");
}

static void watch_monitor(control_listener_t *self) {
    for (int event, value; control_next_monitor_event(&self->base, &event, &value);) {
        if (event == ZMQ_EVENT_ACCEPTED) {
            control_connection_t connection = {.fd = value, .useful_ns = self->base.awake_ns};
            free(map_put(&self->connections, value, mem_copy(&connection, sizeof connection)));
        } else if (event == ZMQ_EVENT_DISCONNECTED) {
            explain_disconnection(self, map_get(&self->connections, value));
            on_disconnected(self, value);
        }
        self->denials += event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;
        self->last_event = event;
    }
}

/* The monitor names only a descriptor, and those are reused. A session has closed when its route refuses a packet. */
static void check_suspect(control_t *base, control_session_t *session) {
    control_listener_t *self = (control_listener_t *)base;
    int *checks_left = map_get(&self->suspects, session->id);
    if (!checks_left)
        return;
    zmq_getsockopt(base->socket, ZMQ_EVENTS, &(int){0}, &(size_t){sizeof(int)}); /* takes in the I/O thread's news */
    control_session_speak(base, session, PACKET_HEARTBEAT, (wire_BYTES){0});
    if (session->gone || --*checks_left == 0)
        free(map_remove(&self->suspects, session->id));
}

/* libzmq has no call for this. It reports a disconnection before it closes the descriptor, so if the entry is the
 * same after a look at the monitor, the copy made before that look is of the right socket. */
static void cut_off(control_listener_t *self, int fd) {
    control_connection_t *connection = map_get(&self->connections, fd);
    if (!connection)
        return;
    connection->cut = true;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    watch_monitor(self);
    connection = map_get(&self->connections, fd);
    if (connection && connection->cut)
        shutdown(copy >= 0 ? copy : fd, SHUT_RDWR); /* with no descriptor to spare, cutting matters most */
    os_close(&copy);
}

/* libzmq gathers a multipart message without limit, and shows none of it until the last part. The kernel's count does.
 */
static bool is_hoarding(const control_connection_t *connection) {
    struct tcp_info info = {0};
    getsockopt(connection->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_bytes_received > connection->delivered_bytes + MAX_UNDELIVERED_BYTES;
}

static int compare_by_age(const void *left, const void *right) {
    const control_connection_t *a = left, *b = right;
    return (a->useful_ns > b->useful_ns) - (a->useful_ns < b->useful_ns);
}

static void sweep(control_listener_t *self) {
    uint64_t awake_ns = self->base.awake_ns;
    self->swept_ns = self->base.now_ns;
    MAP_EACH (entry, &self->base.sessions) {
        control_connection_t *connection = map_get(&self->connections, ((control_session_t *)entry->value)->fd);
        if (connection)
            connection->useful_ns = UINT64_MAX;
    }
    VEC(control_connection_t) all = {0};
    size_t unauthenticated = 0;
    MAP_EACH (entry, &self->connections) {
        control_connection_t *connection = entry->value;
        VEC_PUSH(&all, *connection);
        unauthenticated += connection->useful_ns != UINT64_MAX;
        connection->useful_ns = MIN(connection->useful_ns, awake_ns);
    }
    if (unauthenticated > MAX_UNAUTHENTICATED_PEERS)
        qsort(all.items, all.count, sizeof *all.items, compare_by_age);
    for (size_t i = 0; i < all.count; i++) {
        const control_connection_t *seen = &all.items[i], *current = map_get(&self->connections, seen->fd);
        uint64_t patience_ns = seen->silent_session ? MAX_LEASE_SECONDS * NS_PER_S : HANDSHAKE_TIMEOUT_NS;
        if (current && current->useful_ns <= seen->useful_ns &&
            (i + MAX_UNAUTHENTICATED_PEERS < unauthenticated || awake_ns - current->useful_ns > patience_ns ||
             (current->doomed_ns && awake_ns > current->doomed_ns) || is_hoarding(current)))
            cut_off(self, seen->fd);
    }
    VEC_FREE(&all);
}

static void service(control_t *base) {
    control_listener_t *self = (control_listener_t *)base;
    while (answer_zap(self))
        continue;
    watch_monitor(self);
    uint64_t doubt_until_ns = base->keys->doubt_until_ns;
    if (base->now_ns - self->reread_ns >= REREAD_INTERVAL_NS ||
        (self->reread_ns < doubt_until_ns && base->now_ns >= doubt_until_ns))
        reread_keys(self);
    if (base->now_ns - self->swept_ns >= SWEEP_INTERVAL_NS ||
        self->connections.count > base->sessions.count + 2 * (size_t)MAX_UNAUTHENTICATED_PEERS)
        sweep(self);
    if (self->suspects.count) {
        control_each_session(base, check_suspect);
        base->wake_ns = base->now_ns + NS_PER_MS / 2;
    }
}

static void on_hello(control_listener_t *self, const uint8_t route[ROUTE_BYTES], const char *identity,
                     const packet_t *hello) {
    control_t *base = &self->base;
    watch_monitor(self);
    control_connection_t *connection = map_get(&self->connections, zmq_msg_get(&base->message, ZMQ_SRCFD));
    if (connection)
        connection->greeted = true;
    uint8_t key[KEY_BYTES] = {0};
    sodium_hex2bin(key, sizeof key, identity, strlen(identity), NULL, NULL, NULL);
    const key_holder_t *holder = keys_find_holder(base->keys, key);
    const char *host = zmq_msg_gets(&base->message, "Peer-Address");
    host = host ? address_unmapped(host) : "";
    uint64_t protocols = protocol_own_range();
    if (!holder || !protocol_agree(protocols, hello->first)) {
        char why[256] = "the key was revoked";
        if (holder)
            snprintf(why, sizeof why,
                     "the %s is Shoal %.32s (%.36s) and the coordinator is " SHOAL_VERSION
                     " (%.36s); upgrade the older one",
                     keys_role_name(holder->role), control_packet_text(hello).text, protocol_label(hello->first).text,
                     protocol_label(protocols).text);
        control_send_packet(base, route, (packet_t){PACKET_REFUSAL, protocols, 0, {why, strlen(why)}});
        refuse(self, host, why);
        return;
    }
    if (!control_send_packet(base, route, (packet_t){PACKET_WELCOME, protocols, base->timeout_ns, {0}}))
        return;
    control_session_t *session = control_session_open(base, holder, host, "");
    memcpy(session->route, route, ROUTE_BYTES);
    snprintf(session->identity, sizeof session->identity, "%s", identity);
    session->fd = zmq_msg_get(&base->message, ZMQ_SRCFD);
    map_put(&self->routes, route_key(route), session);
    watch_monitor(self);
    if (!map_get(&self->connections, session->fd))
        on_disconnected(self, session->fd);
    base->wake_ns = 0;
}

static bool receive(control_t *base) {
    control_listener_t *self = (control_listener_t *)base;
    uint8_t route[ROUTE_BYTES];
    int route_size = zmq_recv(base->socket, route, sizeof route, ZMQ_DONTWAIT), parts = 0;
    if (route_size < 0)
        return errno == EINTR;
    for (bool more = true; more;) {
        if (zmq_msg_recv(&base->message, base->socket, ZMQ_DONTWAIT) >= 0) {
            more = zmq_msg_more(&base->message);
            parts++;
        } else if (errno != EINTR) {
            return false;
        }
    }
    const char *identity = zmq_msg_gets(&base->message, "User-Id");
    if (route_size != ROUTE_BYTES || !identity)
        return true;
    control_session_t *session = map_get(&self->routes, route_key(route));
    packet_t packet;
    if (!session) {
        if (parts == 1 && control_parse_packet(&base->message, &packet) && packet.kind == PACKET_HELLO)
            on_hello(self, route, identity, &packet);
    } else if (parts != 1 || strcmp(identity, session->identity) != 0) {
        control_close(base, session->id, "a control message was malformed, or came under another key");
    } else {
        control_connection_t *connection = map_get(&self->connections, session->fd);
        if (connection)
            connection->delivered_bytes += zmq_msg_size(&base->message) + WIRE_OVERHEAD_BYTES;
        control_session_hear(base, session, control_message_bytes(&base->message));
    }
    return true;
}

static void ended(control_t *base, const control_session_t *session) {
    control_listener_t *self = (control_listener_t *)base;
    control_connection_t *connection = map_get(&self->connections, session->fd);
    if (connection && session->holder.role == KEY_ROLE_CLIENT && base->awake_ns - session->heard_ns > base->timeout_ns)
        connection->silent_session = session->id;
    map_remove(&self->routes, route_key(session->route));
    free(map_remove(&self->suspects, session->id));
}

static void destroy(control_t *base) {
    control_listener_t *self = (control_listener_t *)base;
    control_close_socket(base, true);
    if (self->zap)
        zmq_close(self->zap);
    MAP_EACH (entry, &self->connections)
        free(entry->value);
    map_free(&self->connections);
    map_free(&self->suspects);
    map_free(&self->routes);
}

/* A ROUTER lets each peer choose its routing id. One that takes the id that libzmq will hand out next aborts the
 * process, and one that takes the id of a closed connection speaks in that session's place. A ROUTER that has once been
 * raw numbers all connections itself. The endpoint keeps the options that it was bound with, and so still speaks CURVE;
 * if it did not, its messages would have no User-Id, and be dropped. */
static shoal_status_t ignore_chosen_routes(void *socket) {
    if (zmq_setsockopt(socket, ZMQ_ROUTER_RAW, &(int){1}, sizeof(int)) != 0 ||
        zmq_setsockopt(socket, ZMQ_ROUTER_RAW, &(int){0}, sizeof(int)) != 0)
        return status_errno(errno, "this libzmq cannot be kept from trusting its peers' routing ids");
    return NULL;
}

static shoal_status_t start(control_listener_t *self, const char *address) {
    control_t *base = &self->base;
    TRY(control_open_socket(base, ZMQ_ROUTER));
    self->zap = zmq_socket(base->context, ZMQ_REP);
    if (self->zap) {
        control_set_option(self->zap, ZMQ_LINGER, 0);
        control_set_option(self->zap, ZMQ_RCVHWM, 0);
    }
    if (!self->zap || zmq_bind(self->zap, "inproc://zeromq.zap.01") != 0 ||
        zmq_setsockopt(base->socket, ZMQ_CURVE_SERVER, &(int){1}, sizeof(int)) != 0 ||
        zmq_setsockopt(base->socket, ZMQ_CURVE_SECRETKEY, base->keys->secret_key, KEY_BYTES) != 0 ||
        zmq_setsockopt(base->socket, ZMQ_ZAP_DOMAIN, "shoal", 5) != 0)
        return status_errno(errno, "cannot set up authentication");
    base->extra = (struct pollfd){control_socket_fd(self->zap), POLLIN, 0};
    control_set_option(base->socket, ZMQ_ROUTER_MANDATORY, 1);
    int fd = -1;
    TRY(address_listen(address, &fd));
    address_t bound = address_of_socket(fd, false);
    base->listener_address = bound;
    base->port = bound.port;
    char endpoint[sizeof(address_text_t) + 8];
    snprintf(endpoint, sizeof endpoint, "tcp://%s", address_format(bound.host, bound.port).text);
    control_set_option(base->socket, ZMQ_IPV6, 1);
    control_set_option(base->socket, ZMQ_USE_FD, fd);
    if (zmq_bind(base->socket, endpoint) == 0)
        return ignore_chosen_routes(base->socket);
    shoal_status_t status = status_errno(errno, "cannot listen on %s", endpoint);
    os_close(&fd);
    return status;
}

shoal_status_t control_listen(const char *address, const keys_t *keys, uint64_t timeout_ns, control_t **out_control) {
    static const control_side_t side = {service, receive, ended, destroy};
    if (keys->role != KEY_ROLE_COORDINATOR)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "listening needs the coordinator's keys");
    control_listener_t *self = NEW(control_listener_t);
    *out_control = &self->base;
    shoal_status_t status = control_init(&self->base, &side, keys);
    if (timeout_ns)
        self->base.timeout_ns = MAX(timeout_ns, CONTROL_LEAST_TIMEOUT_NS);
    if (!status)
        status = start(self, address);
    if (status)
        control_destroy(out_control);
    return status;
}
