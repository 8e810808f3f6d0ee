/* A busy session moves to a TCP connection of its own, which the caller's thread reads and writes. Through libzmq, each
 * packet wakes an I/O thread at both ends, and that is most of what a small launch costs.
 *
 *     dialer                            listener
 *     ASK: the port that it dialled ->
 *                                    <- OFFER: a port that takes one connection, and a cipher
 *     connects, and seals a receipt ->
 *                                    <- SWITCH
 *     SWITCH                        ->
 *
 * All four packets travel under CURVE, which authenticates the ephemeral public keys that ASK and OFFER carry. CURVE's
 * own key lasts as long as its connection, so no secret of the shortcut is entrusted to it. A SWITCH is its sender's
 * last packet there, so the order of packets holds. Until the first, any failure just leaves the session where it
 * is. */
#include <linux/sockios.h>
#include <netdb.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/net/control/private.h"
#include "common/net/link/link.h"

enum { READY_AT_ONCE = 64, LONGEST_PACKET = PACKET_HEADER_BYTES + CONTROL_PACKET_BYTES };

typedef struct {
    uint8_t port[8], ciphers[8];
    uint8_t public_key[EXCHANGE_KEY_BYTES];
} terms_t;

struct control_shortcut {
    uint64_t id; /* its session's, which it outlives until its last packets have arrived */
    control_session_t *session;
    int door; /* a listener's port, until the connection comes */
    link_t *link;
    cipher_kind_t cipher;
    link_secrets_t secrets;     /* until there is a link */
    uint64_t deadline_awake_ns; /* for the dialer's receipt, or for the last packets; 0 for none */
    bool sends, receives;       /* which directions have switched */
    bool is_broken, is_readable;
    uint32_t watched; /* epoll's events */
    link_message_queue_t unsent;
};

static bool is_listener(const control_t *self) {
    return self->port != 0;
}

static bool has_unsent(const control_shortcut_t *shortcut) {
    return shortcut->link && !shortcut->is_broken && link_has_unsent(shortcut->link);
}

static void watch_for(control_t *self, control_shortcut_t *shortcut, uint32_t events) {
    int change = !events ? EPOLL_CTL_DEL : shortcut->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    if (events != shortcut->watched)
        epoll_ctl(self->shortcuts.epoll, change, shortcut->link ? link_fd(shortcut->link) : shortcut->door,
                  &(struct epoll_event){events, {.u64 = shortcut->id}});
    shortcut->watched = events;
}

static void watch(control_t *self, control_shortcut_t *shortcut) {
    bool reads = shortcut->session && (shortcut->receives || (is_listener(self) && !shortcut->sends));
    watch_for(self, shortcut, (reads ? EPOLLIN : 0) | (has_unsent(shortcut) ? EPOLLOUT : 0));
}

static void drop(control_t *self, control_shortcut_t *shortcut) {
    watch_for(self, shortcut, 0); /* a forked child may keep the socket open */
    if (shortcut->session)
        shortcut->session->shortcut = NULL;
    map_remove(&self->shortcuts.all, shortcut->id);
    os_close(&shortcut->door);
    link_destroy(&shortcut->link);
    link_message_clear(&shortcut->unsent);
    sodium_memzero(shortcut, sizeof *shortcut);
    free(shortcut);
}

/* True for success. Why a shortcut failed is of no use: the session stays where it is, or ends as a closed one. */
static bool succeeds(shoal_status_t status) {
    bool ok = !status;
    shoal_status_free(status);
    return ok;
}

static bool is_possible(control_t *self) {
    if (!self->shortcuts.ciphers.kinds && !succeeds(cipher_find_suite(&self->shortcuts.ciphers)))
        self->shortcuts.ciphers.kinds = 0;
    if (self->shortcuts.epoll < 0)
        self->shortcuts.epoll = epoll_create1(EPOLL_CLOEXEC);
    return self->shortcuts.ciphers.kinds && self->shortcuts.epoll >= 0;
}

static control_shortcut_t *attach(control_t *self, control_session_t *session) {
    control_shortcut_t *shortcut = session->shortcut = NEW(control_shortcut_t);
    *shortcut = (control_shortcut_t){.id = session->id, .session = session, .door = -1};
    map_put(&self->shortcuts.all, shortcut->id, shortcut);
    return shortcut;
}

/* Takes `fd`. */
static void make_link(control_t *self, control_shortcut_t *shortcut, int fd) {
    shortcut->link = link_new(fd, &self->shortcuts.ciphers, shortcut->cipher, &shortcut->secrets);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){0}, sizeof(int)); /* the heartbeat timeout may be longer */
}

/* A broken link is still read to its end, which is what ends the session. */
static void flush(control_t *self, control_shortcut_t *shortcut) {
    do {
        while (shortcut->unsent.first && link_has_room(shortcut->link))
            if (link_seal(shortcut->link, shortcut->unsent.first))
                link_message_free(link_message_take(&shortcut->unsent, NULL));
        shortcut->is_broken = shortcut->is_broken || !succeeds(link_flush(shortcut->link));
    } while (shortcut->unsent.first && !link_has_unsent(shortcut->link));
    if (shortcut->is_broken)
        link_message_clear(&shortcut->unsent);
    if (!shortcut->session && !has_unsent(shortcut))
        shutdown(link_fd(shortcut->link), SHUT_WR);
    watch(self, shortcut);
}

static void switch_over(control_t *self, control_shortcut_t *shortcut) {
    control_session_speak(self, shortcut->session, PACKET_SWITCH, (wire_BYTES){0});
    shortcut->sends = true;
    shortcut->deadline_awake_ns = 0;
}

static void send_terms(control_t *self, control_session_t *session, packet_kind_t kind, uint16_t port,
                       unsigned ciphers) {
    terms_t terms;
    os_store64(terms.port, port);
    os_store64(terms.ciphers, ciphers);
    key_exchange_start(&session->exchange);
    memcpy(terms.public_key, session->exchange.public_key, sizeof terms.public_key);
    control_session_speak(self, session, kind, (wire_BYTES){&terms, sizeof terms});
    session->sent_terms = true;
}

/* NULL if the peer's key is unfit. */
static control_shortcut_t *agree(control_t *self, control_session_t *session, const terms_t *terms,
                                 cipher_kind_t cipher) {
    control_shortcut_t *shortcut = attach(self, session);
    shortcut->cipher = cipher;
    if (key_exchange_finish(&session->exchange, terms->public_key, !is_listener(self), &shortcut->secrets))
        return shortcut;
    drop(self, shortcut);
    return NULL;
}

void control_shortcut_ask(control_t *self, control_session_t *session) {
    if (is_possible(self))
        send_terms(self, session, PACKET_ASK, self->listener_address.port, self->shortcuts.ciphers.kinds);
}

void control_offer_shortcuts(control_t *self) {
    self->shortcuts.offered = true;
}

/* A dialer that came by another port came through a tunnel or a proxy, and all its traffic is meant to. */
static void on_ask(control_t *self, control_session_t *session, const terms_t *asked) {
    int door = -1;
    if (!self->shortcuts.offered || os_load64(asked->port) != self->port || !is_possible(self))
        return;
    cipher_kind_t cipher = cipher_best(os_load64(asked->ciphers) & self->shortcuts.ciphers.kinds);
    if (!cipher || !succeeds(address_listen(address_format(self->listener_address.host, 0).text, &door)))
        return;
    send_terms(self, session, PACKET_OFFER, address_of_socket(door, false).port, cipher);
    control_shortcut_t *shortcut = agree(self, session, asked, cipher);
    if (!shortcut) {
        os_close(&door);
        return;
    }
    shortcut->door = door;
    shortcut->deadline_awake_ns = self->awake_ns + HANDSHAKE_TIMEOUT_NS;
    watch(self, shortcut);
}

/* The receipt waits in the link until the socket has connected. The dialer sets no deadline, since it cannot know that
 * the listener has not just switched. */
static void on_offer(control_t *self, control_session_t *session, const terms_t *terms) {
    address_t address = self->listener_address;
    address.port = (uint16_t)os_load64(terms->port);
    struct addrinfo *target = NULL;
    cipher_kind_t cipher = cipher_best(os_load64(terms->ciphers));
    if (!(cipher & self->shortcuts.ciphers.kinds) || !succeeds(address_resolve(&address, true, &target)))
        return;
    int fd = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    control_shortcut_t *shortcut = fd >= 0 ? agree(self, session, terms, cipher) : NULL;
    if (shortcut) {
        make_link(self, shortcut, fd);
        (void)connect(fd, target->ai_addr, target->ai_addrlen); /* a failure shows in the flush */
        link_seal_receipt(shortcut->link, 0);
        flush(self, shortcut);
    } else {
        os_close(&fd);
    }
    freeaddrinfo(target);
}

static bool on_switch(control_t *self, control_shortcut_t *shortcut) {
    if (!shortcut || shortcut->receives || (is_listener(self) && !shortcut->sends))
        return false;
    if (!shortcut->sends)
        switch_over(self, shortcut);
    shortcut->receives = shortcut->is_readable = true;
    VEC_PUSH(&self->shortcuts.ready, shortcut->id);
    watch(self, shortcut);
    return true;
}

bool control_shortcut_hear(control_t *self, control_session_t *session, const packet_t *packet) {
    if (packet->kind == PACKET_SWITCH)
        return on_switch(self, session->shortcut);
    terms_t terms;
    bool is_due = is_listener(self) ? packet->kind == PACKET_ASK : packet->kind == PACKET_OFFER && session->sent_terms;
    if (!is_due || packet->body.size < sizeof terms || session->had_terms)
        return false;
    session->had_terms = true;
    memcpy(&terms, packet->body.data, sizeof terms);
    (is_listener(self) ? on_ask : on_offer)(self, session, &terms);
    return true;
}

bool control_shortcut_sends(const control_session_t *session) {
    return session->shortcut && session->shortcut->sends;
}

bool control_shortcut_receives(const control_session_t *session) {
    return session->shortcut && session->shortcut->receives;
}

bool control_shortcut_send(control_t *self, control_shortcut_t *shortcut, packet_t packet) {
    blob_t *blob = NULL;
    if (!succeeds(blob_new(NULL, PACKET_HEADER_BYTES + packet.body.size, &blob)))
        return false;
    control_write_packet(packet, blob->data);
    link_message_push(&shortcut->unsent,
                      link_message_new((link_message_t){.data = blob->data, .size = blob->size, .blob = blob}));
    if (!has_unsent(shortcut))
        flush(self, shortcut);
    return !shortcut->is_broken || shortcut->receives;
}

/* Only the first connection is looked at, so an unauthenticated peer can at most keep the session on libzmq. */
static void admit(control_t *self, control_shortcut_t *shortcut) {
    int fd = shortcut->link ? -1 : accept4(shortcut->door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        watch_for(self, shortcut, 0);
        os_close(&shortcut->door);
        make_link(self, shortcut, fd);
    }
    link_record_t record = {0};
    bool is_good = shortcut->link && succeeds(link_peek(shortcut->link, true, &record));
    if (is_good && record.kind)
        is_good = record.kind == RECORD_RECEIPT && succeeds(link_open(shortcut->link, &record, NULL));
    if (!is_good) {
        drop(self, shortcut);
        return;
    }
    if (record.kind)
        switch_over(self, shortcut);
    watch(self, shortcut);
}

void control_shortcuts_poll(control_t *self) {
    struct epoll_event events[READY_AT_ONCE];
    int count = self->shortcuts.all.count ? epoll_wait(self->shortcuts.epoll, events, READY_AT_ONCE, 0) : 0;
    for (int i = 0; i < count; i++) {
        control_shortcut_t *shortcut = map_get(&self->shortcuts.all, events[i].data.u64);
        if (is_listener(self) && !shortcut->sends) {
            admit(self, shortcut);
            continue;
        }
        if (has_unsent(shortcut))
            flush(self, shortcut);
        if (shortcut->receives && !shortcut->is_readable && events[i].events & ~EPOLLOUT) {
            shortcut->is_readable = true;
            VEC_PUSH(&self->shortcuts.ready, shortcut->id);
        }
    }
}

/* False if no whole packet is there. The session may end. */
static bool take_packet(control_t *self, control_shortcut_t *shortcut) {
    link_record_t record = {0};
    shoal_status_t fault = link_peek(shortcut->link, shortcut->is_readable, &record);
    shortcut->is_readable = false;
    if (!fault && !record.kind)
        return false;
    if (!self->shortcuts.packet)
        self->shortcuts.packet = mem_alloc(1, LONGEST_PACKET);
    if (!fault && (record.kind != RECORD_WHOLE || record.size > LONGEST_PACKET))
        fault = status_errorf(SHOAL_UNAVAILABLE, "a control message was malformed");
    if (!fault)
        fault = link_open(shortcut->link, &record, self->shortcuts.packet);
    if (fault) {
        shortcut->is_broken = true;
        control_session_end(self, shortcut->session, fault, false);
    } else {
        control_session_hear(self, shortcut->session, (wire_BYTES){self->shortcuts.packet, record.size});
    }
    return true;
}

bool control_shortcuts_receive(control_t *self) {
    for (; self->shortcuts.ready.count; VEC_REMOVE(&self->shortcuts.ready, 0, 1)) {
        control_shortcut_t *shortcut = map_get(&self->shortcuts.all, self->shortcuts.ready.items[0]);
        if (shortcut && shortcut->session && take_packet(self, shortcut))
            return true;
    }
    return false;
}

void control_shortcut_disown(const control_session_t *session) {
    if (session->shortcut && session->shortcut->link)
        close(link_fd(session->shortcut->link));
}

void control_shortcut_leave(control_t *self, control_session_t *session) {
    control_shortcut_t *shortcut = session->shortcut;
    sodium_memzero(&session->exchange, sizeof session->exchange);
    if (!shortcut)
        return;
    if (!shortcut->sends || shortcut->is_broken) {
        drop(self, shortcut);
        return;
    }
    shortcut->session = NULL;
    shortcut->deadline_awake_ns = self->awake_ns + HANDSHAKE_TIMEOUT_NS;
    flush(self, shortcut);
}

/* To close with input unread resets the connection, which would lose what the peer's host has not yet taken. */
static bool has_delivered_all(const control_shortcut_t *shortcut) {
    int unacknowledged = 0;
    if (!shortcut->is_broken && poll(&(struct pollfd){link_fd(shortcut->link), 0, 0}, 1, 0) == 0)
        ioctl(link_fd(shortcut->link), SIOCOUTQ, &unacknowledged);
    return !unacknowledged && !has_unsent(shortcut);
}

void control_shortcuts_sweep(control_t *self) {
    VEC(control_shortcut_t *) over = {0};
    MAP_EACH (entry, &self->shortcuts.all) {
        control_shortcut_t *shortcut = entry->value;
        if (shortcut->deadline_awake_ns &&
            (self->awake_ns > shortcut->deadline_awake_ns || (!shortcut->session && has_delivered_all(shortcut))))
            VEC_PUSH(&over, shortcut);
    }
    VEC_EACH (shortcut, &over)
        drop(self, *shortcut);
    VEC_FREE(&over);
}

void control_shortcuts_free(control_t *self, uint64_t linger_ns) {
    uint64_t until_ns = clock_now_ns() + linger_ns;
    for (control_shortcuts_sweep(self); self->shortcuts.all.count && clock_now_ns() < until_ns;) {
        os_poll(&(struct pollfd){self->shortcuts.epoll, POLLIN, 0}, 1, NS_PER_MS);
        control_shortcuts_poll(self);
        control_shortcuts_sweep(self);
    }
    while (self->shortcuts.all.count)
        drop(self, map_next(&self->shortcuts.all, NULL)->value);
    map_free(&self->shortcuts.all);
    VEC_FREE(&self->shortcuts.ready);
    free(self->shortcuts.packet);
    os_close(&self->shortcuts.epoll);
}
