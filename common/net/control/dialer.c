/* A worker's or client's end of the control link.
 *
 * Each attempt starts with a plain TCP connection of our own, since libzmq blocks on lookups, tries one address, and
 * does not say why it failed. libzmq then gets the numeric address that answered, on a fresh socket. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "common/net/connector.h"
#include "common/net/control/private.h"
#include "common/protocol/versions.h"

#define FIRST_PAUSE_NS (10 * NS_PER_MS)
#define LONGEST_PAUSE_NS (250 * NS_PER_MS)

/* CURVE hangs up on a dialer that has the wrong server key. So does a server that dies, but not time after time. */
enum { HANG_UPS_FOR_WRONG_KEY = 3, ZMTP_FIRST_BYTE = 0xff };

typedef enum { PAUSED, CONNECTING, PROBING, GREETING, OPEN } dial_state_t;

typedef struct {
    control_t base;
    address_text_t address;
    dial_state_t state;
    connector_t *connector;
    int probe;
    address_t near;
    control_session_t *session;
    bool secured, hung_up;
    unsigned hang_ups;
    uint64_t pause_ns, redial_ns, deadline_awake_ns;
} dialer_t;

static void pause_dialling(dialer_t *self, bool flush) {
    connector_destroy(&self->connector);
    os_close(&self->probe);
    control_close_socket(&self->base, flush);
    self->state = PAUSED;
    self->session = NULL;
    self->secured = self->hung_up = false;
    self->base.extra.fd = -1;
    self->base.wake_ns = self->redial_ns = self->base.now_ns + self->pause_ns;
    self->pause_ns = MIN(self->pause_ns * 3 / 2, LONGEST_PAUSE_NS);
}

static void fail(dialer_t *self, control_event_kind_t kind, shoal_status_t status) {
    control_report(&self->base, kind, status);
    self->hang_ups = 0;
    pause_dialling(self, false);
}

static void fail_because(dialer_t *self, const char *problem) {
    fail(self, CONTROL_PROBLEM, status_errorf(SHOAL_UNAVAILABLE, "%s %s", self->address.text, problem));
}

static shoal_status_t greet(dialer_t *self) {
    control_t *base = &self->base;
    const address_t *far = &base->listener_address;
    TRY(control_open_socket(base, ZMQ_DEALER));
    /* Never in practice. Turning reconnection off would make libzmq drop the last frames of a closed connection. */
    control_set_option(base->socket, ZMQ_RECONNECT_IVL, INT_MAX / 4);
    control_set_option(base->socket, ZMQ_IPV6, strchr(far->host, ':') != NULL);
    char endpoint[sizeof(address_text_t) + 8];
    snprintf(endpoint, sizeof endpoint, "tcp://%s", address_format(far->host, far->port).text);
    packet_t hello = {PACKET_HELLO, protocol_own_range(), 0, {SHOAL_VERSION, strlen(SHOAL_VERSION)}};
    if (zmq_setsockopt(base->socket, ZMQ_CURVE_SERVERKEY, base->keys->coordinator_key, KEY_BYTES) != 0 ||
        zmq_setsockopt(base->socket, ZMQ_CURVE_PUBLICKEY, base->keys->public_key, KEY_BYTES) != 0 ||
        zmq_setsockopt(base->socket, ZMQ_CURVE_SECRETKEY, base->keys->secret_key, KEY_BYTES) != 0 ||
        zmq_connect(base->socket, endpoint) != 0 || !control_send_packet(base, NULL, hello))
        return status_errno(errno, "cannot connect to %s", self->address.text);
    self->state = GREETING;
    return NULL;
}

static void connect_probe(dialer_t *self) {
    shoal_status_t status = connector_step(self->connector, &self->probe);
    if (status) {
        fail(self, CONTROL_PROBLEM, status);
    } else if (self->probe < 0) {
        self->base.extra = connector_poll(self->connector);
    } else {
        connector_destroy(&self->connector);
        self->near = address_of_socket(self->probe, false);
        self->base.listener_address = address_of_socket(self->probe, true);
        self->base.extra = (struct pollfd){self->probe, POLLIN, 0};
        self->deadline_awake_ns = self->base.awake_ns + HANDSHAKE_TIMEOUT_NS;
        self->state = PROBING;
    }
}

static void read_probe(dialer_t *self) {
    uint8_t signature[16];
    ssize_t got = recv(self->probe, signature, sizeof signature, 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    os_close(&self->probe);
    self->base.extra.fd = -1;
    if (got <= 0 || signature[0] != ZMTP_FIRST_BYTE) {
        fail_because(self, got <= 0 ? "closed the connection without a word" : "is not a Shoal coordinator");
        return;
    }
    shoal_status_t status = greet(self);
    if (status)
        fail(self, CONTROL_PROBLEM, status);
}

static void on_hang_up(dialer_t *self) {
    if (self->secured) {
        self->hung_up = self->base.some_gone = true; /* a refusal or a session's last frames may be waiting */
        if (self->session && !control_shortcut_receives(self->session))
            self->session->gone = true;
    } else if (++self->hang_ups < HANG_UPS_FOR_WRONG_KEY) {
        pause_dialling(self, false);
    } else {
        fail(self, CONTROL_REFUSED,
             status_hint(status_errorf(SHOAL_UNAUTHENTICATED,
                                       "the coordinator at %s is not the one that the keys in %s name",
                                       self->address.text, self->base.keys->folder),
                         "use keys from the same `shoal keygen` as the coordinator's"));
    }
}

static void watch_monitor(dialer_t *self) {
    const keys_t *keys = self->base.keys;
    for (int event, value; control_next_monitor_event(&self->base, &event, &value);) {
        if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED)
            self->secured = true;
        else if (event == ZMQ_EVENT_DISCONNECTED || (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL && self->secured))
            on_hang_up(self);
        else if (event == ZMQ_EVENT_CONNECT_RETRIED && !self->secured)
            fail_because(self, "stopped listening");
        else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL)
            fail_because(self, "is not a Shoal coordinator");
        else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)
            fail(self, CONTROL_REFUSED,
                 status_hint(status_errorf(SHOAL_UNAUTHENTICATED, "the coordinator at %s refused the %s key in %s",
                                           self->address.text, keys_role_name(keys->role), keys->folder),
                             "the key was revoked, or never added to the coordinator's folder"));
    }
}

static void service(control_t *base) {
    dialer_t *self = (dialer_t *)base;
    if (self->state == PAUSED && base->now_ns >= self->redial_ns) {
        self->connector = connector_new(self->address.text);
        self->state = CONNECTING;
    }
    if (self->state == CONNECTING)
        connect_probe(self);
    if (self->state == PROBING)
        read_probe(self);
    watch_monitor(self);
    if ((self->state == PROBING || self->state == GREETING) && base->awake_ns > self->deadline_awake_ns)
        fail_because(self, "accepts connections but does not answer: it is stopped, or is not a Shoal coordinator");
    if (self->state == PAUSED)
        base->wake_ns = self->redial_ns;
}

static void on_answer(dialer_t *self) {
    control_t *base = &self->base;
    packet_t packet = {0};
    if (control_parse_packet(&base->message, &packet) && packet.kind == PACKET_WELCOME &&
        protocol_agree(protocol_own_range(), packet.first)) {
        base->timeout_ns = MAX(packet.second, CONTROL_LEAST_TIMEOUT_NS);
        base->cause_count = base->next_tick_ns = 0;
        self->session = control_session_open(base, &(key_holder_t){.role = KEY_ROLE_COORDINATOR},
                                             base->listener_address.host, self->near.host);
        self->session->gone = self->hung_up;
        self->session->fd = zmq_msg_get(&base->message, ZMQ_SRCFD);
        self->state = OPEN;
        self->hang_ups = 0;
        self->pause_ns = FIRST_PAUSE_NS;
    } else if (packet.kind == PACKET_REFUSAL) {
        fail(self, CONTROL_REFUSED,
             status_errorf(SHOAL_FAILED_PRECONDITION, "the coordinator at %s refused: %s", self->address.text,
                           control_packet_text(&packet).text));
    } else {
        fail_because(self, "is not a Shoal coordinator");
    }
}

static bool receive(control_t *base) {
    dialer_t *self = (dialer_t *)base;
    if (zmq_msg_recv(&base->message, base->socket, ZMQ_DONTWAIT) < 0) {
        if (errno == EINTR)
            return true;
        if (self->hung_up && !self->session)
            fail_because(self, "closed the connection without a word");
        return false;
    }
    self->secured = true;
    if (self->session)
        control_session_hear(base, self->session, control_message_bytes(&base->message));
    else
        on_answer(self);
    return true;
}

static void ended(control_t *base, const control_session_t *session) {
    pause_dialling((dialer_t *)base, !session->gone);
}

static void destroy(control_t *base) {
    pause_dialling((dialer_t *)base, false);
}

void control_disown(const control_t *self) {
    const control_session_t *session = ((const dialer_t *)self)->session;
    if (!session)
        return;
    control_shortcut_disown(session);
    /* libzmq may just have closed it, and the number been reused. */
    address_t peer = address_of_socket(session->fd, true);
    if (peer.port == self->listener_address.port && strcmp(peer.host, self->listener_address.host) == 0)
        close(session->fd);
}

shoal_status_t control_dial(const char *address, const keys_t *keys, control_t **out_control) {
    static const control_side_t side = {service, receive, ended, destroy};
    address_t parsed = {0};
    TRY(address_parse(address, &parsed));
    if (parsed.port == 0 || strcmp(parsed.host, "*") == 0)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "address \"%s\": the coordinator's host and port are both needed",
                             label_printable(address).text);
    dialer_t *self = NEW(dialer_t);
    self->address = address_format(parsed.host, parsed.port);
    self->probe = -1;
    self->pause_ns = FIRST_PAUSE_NS;
    *out_control = &self->base;
    shoal_status_t status = control_init(&self->base, &side, keys);
    if (status)
        control_destroy(out_control);
    return status;
}
