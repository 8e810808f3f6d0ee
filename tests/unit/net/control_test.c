#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "common/net/control/private.h"
#include "common/net/link/link.h"
#include "tests/unit/net/node.h"

static control_t *listener, *dialer;

static void set_up(void) {
    enter_folder();
    OK(keys_generate("keys"));
}

static void tear_down(void) {
    control_destroy(&dialer);
    control_destroy(&listener);
    leave_folder();
}

TestSuite(control, .init = set_up, .fini = tear_down, .timeout = 120);

static uint16_t start_listener(const char *host, uint16_t port, uint64_t timeout_ns) {
    keys_t *keys = NULL;
    OK(keys_load("keys", KEY_ROLE_COORDINATOR, &keys));
    OK(control_listen(address_format(host, port).text, keys, timeout_ns, &listener));
    control_offer_shortcuts(listener);
    keys_destroy(&keys);
    return control_port(listener);
}

static void start_dialer(const char *host, uint16_t port, const char *folder, key_role_t role) {
    keys_t *keys = NULL;
    OK(keys_load(folder, role, &keys));
    OK(control_dial(address_format(host, port).text, keys, &dialer));
    keys_destroy(&keys);
}

/* The next event of `control`, which must be of this kind. The other end, if any, runs meanwhile and keeps its events.
 */
static control_event_t expect(control_t *control, control_t *other, control_event_kind_t kind) {
    control_event_t event;
    for (uint64_t start_ns = clock_now_ns(); !control_next(control, &event);) {
        cr_assert_lt(clock_now_ns() - start_ns, PATIENCE_NS, "no event of kind %d", kind);
        control_wait(control, -1, other ? NS_PER_MS : PATIENCE_NS);
        if (other)
            control_wait(other, -1, 0);
    }
    cr_assert_eq(event.kind, kind, "got kind %d: %s", event.kind, shoal_status_message(event.status));
    return event;
}

static void expect_words(control_t *control, control_t *other, control_event_kind_t kind, const char *words) {
    control_event_t event = expect(control, other, kind);
    SAYS(event.status, words);
}

static void open_session(const char *listen_host, const char *dial_host, uint64_t timeout_ns) {
    start_dialer(dial_host, start_listener(listen_host, 0, timeout_ns), "keys", KEY_ROLE_WORKER);
    control_event_t event = expect(listener, dialer, CONTROL_OPENED);
    cr_assert(event.session == 1 && event.role == KEY_ROLE_WORKER);
    cr_assert_str_eq(event.user, "default");
    cr_assert_str_eq(event.peer_host, listen_host);
    event = expect(dialer, listener, CONTROL_OPENED);
    cr_assert_str_eq(event.local_host, listen_host);
}

Test(control, frames_of_any_size_arrive_in_order_and_before_the_goodbye) {
    open_session("127.0.0.1", "localhost", 0);
    static const size_t sizes[] = {1, 0, CONTROL_PACKET_BYTES, CONTROL_PACKET_BYTES + 1, 20 * MIB, 7};
    static uint64_t words[21 * MIB / 8];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = hash_mix(i);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        control_send(dialer, 1, words + i, sizes[i]);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        wire_BYTES frame = expect(listener, dialer, CONTROL_FRAME).frame;
        control_send(listener, 1, frame.data, frame.size);
    }
    control_close(listener, 1, "enough\x1b");
    expect(listener, NULL, CONTROL_CLOSED);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        wire_BYTES frame = expect(dialer, listener, CONTROL_FRAME).frame;
        cr_assert(frame.size == sizes[i] && memcmp(frame.data, words + i, sizes[i]) == 0);
    }
    expect_words(dialer, listener, CONTROL_CLOSED, "enough?");
    cr_assert_eq(expect(listener, dialer, CONTROL_OPENED).session, 2);
}

Test(control, works_over_ipv6) {
    int fd = -1;
    shoal_status_t status = address_listen("[::1]:0", &fd);
    os_close(&fd);
    if (status) {
        shoal_status_free(status);
        cr_skip_test("loopback has no IPv6 address");
    }
    open_session("::1", "::1", 0);
}

Test(control, binds_one_address_and_the_dialer_says_so) {
    start_dialer("127.0.0.2", start_listener("127.0.0.1", 0, 0), "keys", KEY_ROLE_CLIENT);
    expect_words(dialer, listener, CONTROL_PROBLEM, "Connection refused");
    int fd = -1;
    FAILS(address_listen(address_format("127.0.0.1", control_port(listener)).text, &fd), "already in use");
}

Test(control, follows_a_restarted_listener_and_keeps_its_last_frames) {
    open_session("127.0.0.1", "127.0.0.1", 0);
    uint16_t port = control_port(listener);
    control_send(listener, 1, "last", 4);
    control_destroy(&listener);
    cr_assert_eq(expect(dialer, NULL, CONTROL_FRAME).frame.size, 4);
    expect_words(dialer, NULL, CONTROL_CLOSED, "the coordinator stopped");
    expect_words(dialer, NULL, CONTROL_PROBLEM, "Connection refused");
    start_listener("127.0.0.1", port, 0);
    expect(listener, dialer, CONTROL_OPENED);
    cr_assert_eq(expect(dialer, listener, CONTROL_OPENED).session, 2);
}

Test(control, keys_of_another_cluster_are_refused_and_both_ends_say_why) {
    OK(keys_generate("other"));
    start_dialer("127.0.0.1", start_listener("127.0.0.1", 0, 0), "other", KEY_ROLE_WORKER);
    expect_words(dialer, listener, CONTROL_REFUSED, "is not the one that the keys in other/worker name");
    expect_words(listener, dialer, CONTROL_PROBLEM, "keys are for another coordinator");
}

Test(control, keys_are_added_and_revoked_while_it_runs) {
    uint16_t port = start_listener("127.0.0.1", 0, 0);
    OK(keys_add("keys", KEY_ROLE_CLIENT, false, "nightly", "nightly"));
    start_dialer("127.0.0.1", port, "nightly", KEY_ROLE_CLIENT);
    control_event_t event = expect(listener, dialer, CONTROL_OPENED);
    cr_assert_eq(event.role, KEY_ROLE_CLIENT);
    cr_assert_str_eq(event.user, "nightly");
    expect(dialer, listener, CONTROL_OPENED);
    cr_assert_eq(link("keys/coordinator/client.nightly.pub", "saved"), 0);
    OK(keys_revoke("keys", KEY_ROLE_CLIENT, "nightly"));
    expect_words(listener, dialer, CONTROL_CLOSED, "revoked");
    expect_words(dialer, listener, CONTROL_CLOSED, "the client key \"nightly\" was revoked");
    expect_words(dialer, listener, CONTROL_REFUSED, "refused the client key in nightly");
    expect_words(listener, dialer, CONTROL_PROBLEM, "at 127.0.0.1: its key is not in");
    cr_assert_eq(rename("saved", "keys/coordinator/client.nightly.pub"), 0);
    expect(listener, dialer, CONTROL_OPENED);
}

Test(control, silence_closes_a_session) {
    open_session("127.0.0.1", "127.0.0.1", 500 * NS_PER_MS);
    expect_words(listener, NULL, CONTROL_CLOSED, "no heartbeat for 0.5 s");
}

Test(control, overdue_heartbeats_are_reported_before_a_session_closes) {
    open_session("127.0.0.1", "127.0.0.1", 1500 * NS_PER_MS);
    control_report_quiet(listener);
    uint64_t session = expect(listener, NULL, CONTROL_QUIET).session;
    control_send(dialer, session, "x", 1);
    expect(listener, NULL, CONTROL_FRAME);
    cr_assert_eq(expect(listener, NULL, CONTROL_HEARD).session, session);
    expect(listener, NULL, CONTROL_QUIET);
    expect_words(listener, NULL, CONTROL_CLOSED, "no heartbeat for 1.5 s");
}

Test(control, heartbeats_keep_a_session_and_a_frozen_process_blames_nobody) {
    open_session("127.0.0.1", "127.0.0.1", 500 * NS_PER_MS);
    usleep(700000); /* neither end runs */
    control_event_t event;
    for (uint64_t start_ns = clock_now_ns(); clock_now_ns() - start_ns < NS_PER_S;) {
        cr_assert_not(control_next(listener, &event) || control_next(dialer, &event));
        control_wait(listener, -1, 5 * NS_PER_MS);
    }
}

Test(control, a_closed_socket_is_seen_without_waiting_for_the_timeout) {
    open_session("127.0.0.1", "127.0.0.1", 1000 * PATIENCE_NS);
    shutdown(((control_session_t *)map_get(&listener->sessions, 1))->fd, SHUT_RDWR);
    expect_words(listener, NULL, CONTROL_CLOSED, "the connection was closed");
    expect_words(dialer, NULL, CONTROL_CLOSED, "the connection was closed");
}

Test(control, a_repeated_packet_closes_the_session) {
    open_session("127.0.0.1", "127.0.0.1", 1000 * PATIENCE_NS);
    for (int i = 0; i < 2; i++)
        cr_assert(control_send_packet(dialer, NULL, (packet_t){PACKET_FRAME, 0, 0, {"x", 1}}));
    expect(listener, NULL, CONTROL_FRAME);
    expect_words(listener, NULL, CONTROL_CLOSED, "lost or repeated");
}

Test(control, an_oversized_packet_closes_the_session) {
    open_session("127.0.0.1", "127.0.0.1", 1000 * PATIENCE_NS);
    static char body[2 * CONTROL_PACKET_BYTES];
    cr_assert(control_send_packet(dialer, NULL, (packet_t){PACKET_FRAME, 0, 0, {body, sizeof body}}));
    expect_words(listener, NULL, CONTROL_CLOSED, "the connection was closed");
}

Test(control, a_huge_multipart_message_is_cut_off) {
    open_session("127.0.0.1", "127.0.0.1", 1000 * PATIENCE_NS);
    static char part[CONTROL_PACKET_BYTES];
    enum { PARTS = 4 * MAX_UNDELIVERED_BYTES / sizeof part };
    for (int i = 0; i <= PARTS; i++)
        cr_assert_geq(zmq_send_const(dialer->socket, part, sizeof part, i < PARTS ? ZMQ_SNDMORE : 0), 0);
    expect_words(listener, NULL, CONTROL_CLOSED, "the connection was closed");
}

Test(control, another_protocol_version_is_refused_with_both_versions) {
    open_session("127.0.0.1", "127.0.0.1", 1000 * PATIENCE_NS);
    control_close(listener, 1, "again");
    expect(listener, NULL, CONTROL_CLOSED);
    cr_assert(control_send_packet(dialer, NULL, (packet_t){PACKET_HELLO, 99, 0, {"9.0.0", 5}}));
    expect_words(listener, NULL, CONTROL_PROBLEM, "Shoal 9.0.0 (protocol 99) and the coordinator is " SHOAL_VERSION);
    packet_t packet = {0};
    while (packet.kind != PACKET_REFUSAL) {
        cr_assert_geq(zmq_msg_recv(&dialer->message, dialer->socket, 0), 0);
        cr_assert(control_parse_packet(&dialer->message, &packet));
    }
    cr_assert_not_null(strstr(control_packet_text(&packet).text, "upgrade the older one"));
}

Test(control, a_peer_without_a_key_is_refused) {
    static const char greeting[64] = "\xff\0\0\0\0\0\0\0\x01\x7f\x03\x01NULL"; /* ZMTP 3.1 without security */
    int fd = connect_to(start_listener("127.0.0.1", 0, 0));
    cr_assert_eq(write(fd, greeting, sizeof greeting), sizeof greeting);
    expect_words(listener, NULL, CONTROL_PROBLEM, "it has no key");
    while (!has_hung_up(fd))
        control_wait(listener, fd, NS_PER_MS);
    close(fd);
}

Test(control, a_crowd_of_idle_connections_is_thinned_while_a_session_goes_on) {
    open_session("127.0.0.1", "127.0.0.1", 1000 * PATIENCE_NS);
    int fds[MAX_UNAUTHENTICATED_PEERS + 20];
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fds[i] = connect_to(control_port(listener));
    size_t closed = 0;
    for (uint64_t start_ns = clock_now_ns(); closed < 20;) {
        cr_assert_lt(clock_now_ns() - start_ns, PATIENCE_NS);
        control_wait(listener, -1, 20 * NS_PER_MS);
        closed = 0;
        for (size_t i = 0; i < COUNT_OF(fds); i++)
            closed += has_hung_up(fds[i]);
    }
    cr_assert_eq(closed, 20);
    listener->awake_ns += HANDSHAKE_TIMEOUT_NS - 1; /* the rest grow old */
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        while (!has_hung_up(fds[i]))
            control_wait(listener, -1, NS_PER_MS);
        close(fds[i]);
    }
    control_send(dialer, 1, "still", 5);
    cr_assert_eq(expect(listener, dialer, CONTROL_FRAME).frame.size, 5);
}

static control_session_t *session_of(const control_t *control) {
    return map_next(&control->sessions, NULL)->value;
}

/* Numbered frames go both ways, several at a time, so that some are under way at each step of a switch. */
static void converse(void) {
    enum { BURST = 3 };
    control_t *ends[] = {listener, dialer};
    for (uint64_t first = 0; first < 2 * (uint64_t)BUSY_FRAMES; first += BURST) {
        for (int from = 0; from < 2; from++)
            for (uint64_t number = first; number < first + BURST; number++)
                control_send(ends[from], 1, &number, sizeof number);
        for (int to = 0; to < 2; to++)
            for (uint64_t number = first; number < first + BURST; number++)
                cr_assert_eq(os_load64(expect(ends[to], ends[!to], CONTROL_FRAME).frame.data), number);
    }
}

static void open_shortcut(uint64_t timeout_ns) {
    open_session("127.0.0.1", "127.0.0.1", timeout_ns);
    for (uint64_t start_ns = clock_now_ns();
         !control_can_send_aside(listener, 1, 0) || !control_can_send_aside(dialer, 1, 0); converse())
        cr_assert_lt(clock_now_ns() - start_ns, PATIENCE_NS);
}

Test(control, a_busy_session_leaves_libzmq_and_keeps_its_order_to_the_goodbye) {
    open_shortcut(1000 * PATIENCE_NS);
    shutdown(session_of(listener)->fd, SHUT_RDWR);
    converse();
    blob_t *large = pattern_new(1, 20 * MIB);
    control_send(listener, 1, large->data, large->size);
    control_send(dialer, 1, "unread", 6);
    control_close(listener, 1, "enough");
    wire_BYTES frame = expect(dialer, listener, CONTROL_FRAME).frame;
    cr_assert(frame.size == large->size && pattern_matches(1, frame.data, frame.size));
    expect_words(dialer, listener, CONTROL_CLOSED, "enough");
    expect(listener, dialer, CONTROL_CLOSED);
    cr_assert_eq(expect(listener, dialer, CONTROL_OPENED).session, 2);
    blob_release(large);
}

Test(control, a_shortcut_delivers_the_last_frames_of_a_listener_that_stops) {
    open_shortcut(1000 * PATIENCE_NS);
    control_send(dialer, 1, "unread", 6);
    control_send(listener, 1, "last", 4);
    control_destroy(&listener);
    control_send(dialer, 1, "too late", 8);
    cr_assert_eq(expect(dialer, NULL, CONTROL_FRAME).frame.size, 4);
    expect_words(dialer, NULL, CONTROL_CLOSED, "the coordinator stopped");
}

Test(control, a_closed_shortcut_is_seen_without_waiting_for_the_timeout) {
    open_shortcut(1000 * PATIENCE_NS);
    control_session_end(dialer, session_of(dialer), shoal_status_new(SHOAL_ABORTED, "without a word"), false);
    expect_words(listener, dialer, CONTROL_CLOSED, "the connection was closed");
}

Test(control, silence_closes_a_session_on_a_shortcut) {
    open_shortcut(1000 * PATIENCE_NS);
    listener->timeout_ns = 200 * NS_PER_MS;
    expect_words(listener, NULL, CONTROL_CLOSED, "no heartbeat for 0.2 s");
    expect_words(dialer, listener, CONTROL_CLOSED, "no heartbeat for 0.2 s");
}

Test(control, a_dialer_that_came_by_another_port_stays_on_libzmq) {
    open_session("127.0.0.1", "127.0.0.1", 1000 * PATIENCE_NS);
    dialer->listener_address.port++;
    converse();
    cr_assert(session_of(listener)->had_terms);
    cr_assert_eq(listener->shortcuts.all.count + dialer->shortcuts.all.count, 0);
}

Test(control, an_unauthenticated_peer_at_the_offered_port_is_dropped_and_the_session_goes_on) {
    open_session("127.0.0.1", "127.0.0.1", 1000 * PATIENCE_NS);
    control_shortcut_ask(dialer, session_of(dialer));
    session_of(dialer)->received_frames = BUSY_FRAMES;
    control_event_t event;
    while (zmq_msg_recv(&dialer->message, dialer->socket, ZMQ_DONTWAIT) < 0) {
        cr_assert_not(control_next(listener, &event));
        control_wait(listener, -1, NS_PER_MS);
    }
    packet_t offer = {0};
    cr_assert(control_parse_packet(&dialer->message, &offer) && offer.kind == PACKET_OFFER);
    int fd = connect_to(os_load64(offer.body.data));
    uint8_t forged[64] = {[4] = RECORD_RECEIPT};
    cr_assert_eq(write(fd, forged, sizeof forged), sizeof forged);
    while (!has_hung_up(fd))
        control_wait(listener, fd, NS_PER_MS);
    close(fd);
    control_session_hear(dialer, session_of(dialer), control_message_bytes(&dialer->message));
    converse();
    cr_assert_eq(listener->shortcuts.all.count, 0);
    cr_assert_not(control_can_send_aside(dialer, 1, 0));
}

Test(control, a_packet_of_a_shortcut_out_of_place_closes_the_session) {
    static const uint8_t terms[128];
    static const struct {
        packet_kind_t kind;
        size_t size, count;
    } cases[] = {{PACKET_SWITCH, 0, 1}, {PACKET_OFFER, sizeof terms, 1}, {PACKET_ASK, 47, 1}, {PACKET_ASK, 48, 2}};
    start_dialer("127.0.0.1", start_listener("127.0.0.1", 0, 1000 * PATIENCE_NS), "keys", KEY_ROLE_WORKER);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect(listener, dialer, CONTROL_OPENED);
        expect(dialer, listener, CONTROL_OPENED);
        for (size_t sent = 0; sent < cases[i].count; sent++)
            control_session_speak(dialer, session_of(dialer), cases[i].kind, (wire_BYTES){terms, cases[i].size});
        expect_words(listener, dialer, CONTROL_CLOSED, "malformed");
        expect_words(dialer, listener, CONTROL_CLOSED, "malformed");
    }
}

/* An open socket holds zmq_ctx_term up for good, as libzmq itself sometimes does after a crowd. */
Test(control, closing_returns_even_if_libzmq_never_ends_its_context) {
    uint16_t port = start_listener("127.0.0.1", 0, 0);
    void *stuck = zmq_socket(listener->context, ZMQ_PAIR);
    control_destroy(&listener);
    cr_assert(zmq_recv(stuck, NULL, 0, 0) < 0 && errno == ETERM);
    cr_assert_eq(start_listener("127.0.0.1", port, 0), port);
    zmq_close(stuck);
}
