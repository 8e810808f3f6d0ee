/* The loop that both kinds of control link run: the socket and its monitor, timers, and events. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/base/clock.h"
#include "common/base/runner.h"
#include "common/net/control/private.h"

#define LONGEST_TICK_NS (250 * NS_PER_MS)
#define SERVICE_INTERVAL_NS (10 * NS_PER_MS) /* while frames keep the caller from waiting */

enum { LINGER_MS = 500, END_CONTEXT_S = 4, CURVE_OVERHEAD_BYTES = 64, PACKETS_PER_CALL = 64 };

shoal_status_t control_init(control_t *self, const control_side_t *side, const keys_t *keys) {
    self->side = side;
    self->keys = keys_clone(keys);
    self->timeout_ns = CONTROL_DEFAULT_TIMEOUT_NS;
    self->now_ns = clock_now_ns();
    self->extra.fd = self->shortcuts.epoll = -1;
    zmq_msg_init(&self->message);
    if (!zmq_has("curve"))
        return status_errorf(SHOAL_FAILED_PRECONDITION, "this libzmq was built without CURVE");
    self->context = zmq_ctx_new();
    return self->context ? NULL : status_errno(errno, "cannot start libzmq");
}

shoal_status_t control_open_socket(control_t *self, int type) {
    char endpoint[48];
    snprintf(endpoint, sizeof endpoint, "inproc://monitor-%" PRIu64, ++self->sockets_made);
    sigset_t saved = os_block_signals(); /* the first socket starts libzmq's threads */
    self->socket = zmq_socket(self->context, type);
    self->monitor = self->socket ? zmq_socket(self->context, ZMQ_PAIR) : NULL;
    os_restore_signals(&saved);
    if (self->monitor) {
        control_set_option(self->socket, ZMQ_SNDHWM, 0);
        control_set_option(self->socket, ZMQ_RCVHWM, PACKETS_QUEUED);
        zmq_setsockopt(self->socket, ZMQ_MAXMSGSIZE,
                       &(int64_t){CONTROL_PACKET_BYTES + PACKET_HEADER_BYTES + CURVE_OVERHEAD_BYTES}, sizeof(int64_t));
        control_set_option(self->monitor, ZMQ_RCVHWM, 0); /* a full monitor would block libzmq's I/O thread */
        /* When a secured message is refused, libzmq 4.3.4 reports it, and reporting can turn its errno into EAGAIN.
         * It then stops reading the connection and never closes it. A dialer can close its whole socket instead. */
        int events = type == ZMQ_ROUTER ? ZMQ_EVENT_ALL & ~ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL : ZMQ_EVENT_ALL;
        if (zmq_socket_monitor(self->socket, endpoint, events) == 0 && zmq_connect(self->monitor, endpoint) == 0)
            return NULL;
    }
    shoal_status_t status = status_errno(errno, "cannot make a control socket");
    control_close_socket(self, false);
    return status;
}

void control_close_socket(control_t *self, bool flush) {
    if (self->socket) {
        zmq_socket_monitor(self->socket, NULL, 0);
        control_set_option(self->socket, ZMQ_LINGER, flush ? LINGER_MS : 0);
        zmq_close(self->socket);
    }
    if (self->monitor)
        zmq_close(self->monitor);
    self->socket = self->monitor = NULL;
}

bool control_next_monitor_event(control_t *self, int *out_event, int *out_value) {
    struct __attribute__((packed)) {
        uint16_t event;
        int32_t value;
    } report;
    if (!self->monitor || zmq_recv(self->monitor, &report, sizeof report, ZMQ_DONTWAIT) < 0)
        return false;
    char endpoint[1];
    while (zmq_recv(self->monitor, endpoint, sizeof endpoint, ZMQ_DONTWAIT) < 0 && errno == EINTR)
        continue;
    *out_event = report.event;
    *out_value = report.value;
    return true;
}

void control_report(control_t *self, control_event_kind_t kind, shoal_status_t status) {
    if (!status)
        return;
    uint64_t cause = hash_checksum(shoal_status_message(status), strlen(shoal_status_message(status))).low;
    for (size_t i = 0; i < MIN(self->cause_count, CAUSES_REMEMBERED); i++) {
        if (self->causes[i] == cause) {
            shoal_status_free(status);
            return;
        }
    }
    self->causes[self->cause_count++ % CAUSES_REMEMBERED] = cause;
    VEC_PUSH(&self->events, (queued_event_t){.event = {.kind = kind, .status = status}});
}

static uint64_t tick_ns(const control_t *self) {
    return MIN(self->timeout_ns / 10, LONGEST_TICK_NS);
}

static void end_if_gone(control_t *self, control_session_t *session) {
    if (session->gone)
        control_session_end(self, session, status_errorf(SHOAL_UNAVAILABLE, "the connection was closed"), false);
}

static void run_timers(control_t *self) {
    uint64_t now_ns = clock_now_ns();
    self->awake_ns += MIN(now_ns - self->now_ns, 2 * tick_ns(self));
    self->now_ns = now_ns;
    if (now_ns >= self->wake_ns || now_ns - self->serviced_ns >= SERVICE_INTERVAL_NS) {
        self->serviced_ns = now_ns;
        self->wake_ns = UINT64_MAX;
        self->side->service(self);
        self->socket_is_dry = false;
        control_shortcuts_poll(self);
    }
    if (now_ns >= self->next_tick_ns) {
        self->next_tick_ns = now_ns + tick_ns(self);
        control_each_session(self, control_session_tick);
        control_shortcuts_sweep(self);
    }
}

static void forget_events(control_t *self) {
    VEC_EACH (queued, &self->events) {
        shoal_status_free(queued->event.status);
        free(queued->user);
        free(queued->peer_host);
        free(queued->local_host);
    }
    self->events.count = self->next_event = 0;
}

/* To ask libzmq costs system calls. */
static bool receive_from_libzmq(control_t *self) {
    if (!self->socket || self->socket_is_dry)
        return false;
    self->socket_is_dry = !self->side->receive(self);
    return !self->socket_is_dry;
}

static bool receive_packet(control_t *self) {
    self->libzmq_goes_first = !self->libzmq_goes_first;
    return (self->libzmq_goes_first && receive_from_libzmq(self)) || control_shortcuts_receive(self) ||
           receive_from_libzmq(self);
}

static void gather_events(control_t *self) {
    forget_events(self);
    text_free(&self->assembled);
    run_timers(self);
    for (int i = 0; i < PACKETS_PER_CALL && !self->events.count && !self->frame.session; i++) {
        if (receive_packet(self))
            continue;
        if (self->some_gone) {
            self->some_gone = false;
            control_each_session(self, end_if_gone);
        }
        break;
    }
}

bool control_next(control_t *self, control_event_t *out_event) {
    if (self->next_event == self->events.count && !self->frame.session)
        gather_events(self);
    if (self->frame.session) {
        *out_event = self->frame;
        self->frame.session = 0;
        return true;
    }
    if (self->next_event == self->events.count)
        return false;
    const queued_event_t *queued = &self->events.items[self->next_event++];
    *out_event = queued->event;
    out_event->user = queued->user;
    out_event->peer_host = queued->peer_host;
    out_event->local_host = queued->local_host;
    return true;
}

/* libzmq's descriptors signal changes only, so a socket must be asked before they are slept on. */
static bool has_input(void *socket) {
    int events = 0;
    return socket && (zmq_getsockopt(socket, ZMQ_EVENTS, &events, &(size_t){sizeof events}) || events & ZMQ_POLLIN);
}

bool control_wait_unlocked(control_t *self, int fd, int other_fd, uint64_t timeout_ns, pthread_mutex_t *lock) {
    run_timers(self);
    if (self->next_event < self->events.count || self->some_gone || self->shortcuts.ready.count ||
        (!self->socket_is_dry && has_input(self->socket)))
        timeout_ns = 0;
    else
        self->socket_is_dry = true;
    uint64_t due_ns = MIN(self->wake_ns, self->next_tick_ns);
    struct pollfd fds[] = {{control_socket_fd(self->monitor), POLLIN, 0},
                           self->extra,
                           {control_socket_fd(self->socket), POLLIN, 0},
                           {self->shortcuts.epoll, POLLIN, 0},
                           {fd, POLLIN, 0},
                           {other_fd, POLLIN, 0}};
    timeout_ns = MIN(timeout_ns, due_ns > self->now_ns ? due_ns - self->now_ns : 0);
    if (lock)
        pthread_mutex_unlock(lock);
    os_poll(fds, COUNT_OF(fds), timeout_ns);
    if (lock)
        pthread_mutex_lock(lock);
    if (fds[0].revents || fds[1].revents)
        self->wake_ns = 0;
    if (fds[2].revents)
        self->socket_is_dry = false;
    if (fds[3].revents)
        control_shortcuts_poll(self);
    return fds[5].revents;
}

void control_wait(control_t *self, int fd, uint64_t timeout_ns) {
    control_wait_unlocked(self, fd, -1, timeout_ns, NULL);
}

uint16_t control_port(const control_t *self) {
    return self->port;
}

static void say_goodbye(control_t *self, control_session_t *session) {
    control_close(self, session->id, self->port ? "the coordinator stopped" : "it left");
}

static void *terminate(void *context) {
    while (zmq_ctx_term(context) != 0 && errno == EINTR)
        continue;
    return NULL;
}

/* After a crowd of connections, libzmq 4.3.4 now and then never ends a context whose sockets are all closed. It is
 * then left to its thread, since closing must not hang. */
static void end_context(void *context) {
    pthread_t thread = thread_start("shoal-zmq-end", terminate, context);
    struct timespec until = {(time_t)(clock_wall_ns() / NS_PER_S) + END_CONTEXT_S, 0};
    if (pthread_timedjoin_np(thread, NULL, &until) != 0)
        pthread_detach(thread);
}

void control_destroy(control_t **self) {
    control_t *control = *self;
    if (!control)
        return;
    control_each_session(control, say_goodbye);
    control_shortcuts_free(control, LINGER_MS * NS_PER_MS);
    control->side->destroy(control);
    zmq_msg_close(&control->message);
    control_close_socket(control, control->port != 0);
    if (control->context)
        end_context(control->context);
    forget_events(control);
    VEC_FREE(&control->events);
    text_free(&control->assembled);
    map_free(&control->sessions);
    keys_destroy(&control->keys);
    free(control);
    *self = NULL;
}

#ifdef __SANITIZE_THREAD__
/* libzmq hands messages between threads with atomics that TSan cannot see, since the library is not built for it.
 * It has libsodium decrypt into those messages. */
const char *__tsan_default_suppressions(void) { /* NOLINT(bugprone-reserved-identifier) */
    return "called_from_lib:libzmq.so\ncalled_from_lib:libsodium.so.23\n";
}
#endif
