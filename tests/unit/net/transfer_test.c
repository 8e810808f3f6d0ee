#include <netinet/tcp.h>
#include <unistd.h>

#include "tests/unit/net/node.h"

static void send_pattern(node_t *from, uint64_t epoch, uint64_t node, const char *address, uint64_t key, size_t size) {
    blob_t *blob = pattern_new(key, size);
    transfer_send(from->transfer_engine, JOB, epoch, node, address, key, blob);
    blob_release(blob);
}

/* Keys are sizes here. */
static uint64_t receive_pattern(node_t *at, uint64_t from) {
    const transfer_event_t *event = node_expect(at, TRANSFER_RECEIVED);
    cr_assert(event->job == JOB && event->node == from && event->blob->size == event->key);
    cr_assert(pattern_matches(event->key, event->blob->data, event->blob->size));
    return event->key;
}

static void expect_error(node_t *at, transfer_event_kind_t kind, const char *words) {
    const transfer_event_t *event = node_expect(at, kind);
    SAYS(event->status, words);
}

Test(transfer, tensors_of_any_size_cross_in_both_directions) {
    node_t *a = node_new("127.0.0.1", 1, NULL), *b = node_new("127.0.0.1", 2, NULL);
    static const size_t sizes[] = {0, 1, 9000, TENSOR_RECORD_BYTES, TENSOR_RECORD_BYTES + 1, 5 * MIB + 3};
    address_text_t by_name = address_format("localhost", transfer_port(a->transfer_engine));
    uint64_t total = 0, at_a = 0, at_b = 0, sent = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        send_pattern(a, 1, 2, b->address.text, sizes[i], sizes[i]);
        send_pattern(b, 1, 1, by_name.text, sizes[i], sizes[i]);
        total += sizes[i];
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        at_a += receive_pattern(a, 2);
        at_b += receive_pattern(b, 1);
        sent += node_expect(a, TRANSFER_SENT)->key;
    }
    cr_assert(at_a == total && at_b == total && sent == total);
    send_pattern(a, 1, 1, NULL, 5, 5);
    cr_assert_eq(receive_pattern(a, 1), 5);
    transfer_forget(a->transfer_engine, JOB), transfer_forget(b->transfer_engine, JOB);
    transfer_engine_destroy(&a->transfer_engine), transfer_engine_destroy(&b->transfer_engine);
    node_destroy(a), node_destroy(b);
}

Test(transfer, a_worker_waits_for_the_client_to_connect_and_small_overtakes_large) {
    node_t *client = node_new(NULL, CLIENT_NODE, NULL), *worker = node_new("127.0.0.1", 1, NULL);
    send_pattern(worker, 1, CLIENT_NODE, NULL, 4 * MIB, 4 * MIB);
    send_pattern(worker, 1, CLIENT_NODE, NULL, 10, 10);
    transfer_connect(client->transfer_engine, JOB, 1, 1, worker->address.text);
    cr_assert_eq(receive_pattern(client, 1), 10);
    cr_assert_eq(receive_pattern(client, 1), 4 * MIB);
    node_destroy(client), node_destroy(worker);
}

Test(transfer, a_dialer_that_is_an_epoch_ahead_waits_and_one_behind_is_refused) {
    node_t *a = node_new("127.0.0.1", 1, NULL), *b = node_new("127.0.0.1", 2, NULL), *c = node_new(NULL, 3, NULL);
    transfer_admit(a->transfer_engine, JOB, 2, 1, SECRET);
    send_pattern(a, 2, 2, b->address.text, 20, 20);
    send_pattern(c, 1, 1, a->address.text, 30, 30);
    expect_error(c, TRANSFER_UNREACHABLE, "moved on to a later epoch");
    transfer_admit(b->transfer_engine, JOB, 2, 2, SECRET);
    cr_assert_eq(receive_pattern(b, 1), 20);
    node_destroy(a), node_destroy(b), node_destroy(c);
}

Test(transfer, hanging_up_lets_go_of_what_waits_and_a_later_tensor_arrives) {
    node_t *client = node_new(NULL, CLIENT_NODE, NULL), *worker = node_new("127.0.0.1", 1, NULL);
    blob_t *dropped = pattern_new(10, 10);
    transfer_send(worker->transfer_engine, JOB, 1, CLIENT_NODE, NULL, 10, dropped);
    transfer_hang_up(worker->transfer_engine, JOB, 1, CLIENT_NODE);
    send_pattern(worker, 1, CLIENT_NODE, NULL, 20, 20);
    transfer_connect(client->transfer_engine, JOB, 1, 1, worker->address.text);
    cr_assert_eq(receive_pattern(client, 1), 20);
    cr_assert(blob_is_unique(dropped));
    blob_release(dropped);
    node_destroy(client), node_destroy(worker);
}

Test(transfer, a_link_within_a_host_is_not_paced) {
    int listener = -1;
    OK(address_listen("127.0.0.1:0", &listener));
    int fd = connect_to(address_of_socket(listener, false).port);
    link_t *link = link_new(fd, NULL, CIPHER_CHACHA20_POLY1305, &(link_secrets_t){0});
    char name[32] = "";
    cr_assert_eq(getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, &(socklen_t){sizeof name - 1}), 0);
    cr_assert_str_eq(name, "reno");
    link_destroy(&link);
    close(listener);
}

Test(transfer, a_failed_dial_names_its_cause) {
    node_t *a = node_new(NULL, 1, NULL), *b = node_new("127.0.0.1", 2, NULL);
    transfer_connect(a->transfer_engine, JOB, 1, 3, b->address.text);
    expect_error(a, TRANSFER_UNREACHABLE, "another worker answers");
    transfer_connect(a->transfer_engine, JOB, 1, 2,
                     address_format("127.0.0.2", transfer_port(b->transfer_engine)).text);
    expect_error(a, TRANSFER_UNREACHABLE, "Connection refused");
    transfer_connect(a->transfer_engine, JOB, 1, 2, "nonsense");
    expect_error(a, TRANSFER_UNREACHABLE, "no port");
    transfer_admit(a->transfer_engine, JOB, 1, 1, (uint8_t[LINK_SECRET_BYTES]){9});
    transfer_connect(a->transfer_engine, JOB, 1, 2, b->address.text);
    expect_error(a, TRANSFER_UNREACHABLE, "another secret");
    node_destroy(a), node_destroy(b);
}

Test(transfer, a_tensor_past_the_budget_is_reported_and_the_next_arrives) {
    blob_pool_t *pool = blob_pool_new(MIB);
    node_t *a = node_new(NULL, 1, NULL), *b = node_new("127.0.0.1", 2, pool);
    send_pattern(a, 1, 2, b->address.text, 2 * MIB, 2 * MIB);
    send_pattern(a, 1, 2, b->address.text, MIB, MIB);
    expect_error(b, TRANSFER_BROKEN, "out of memory");
    cr_assert_eq(b->taken.key, 2 * MIB);
    cr_assert_eq(receive_pattern(b, 1), MIB);
    node_destroy(a), node_destroy(b);
    blob_pool_destroy(&pool);
}

/* The dialer's half of a handshake by hand, as node 1 to node 2. What the link seals comes out of `tap`. */
typedef struct {
    int fd, tap;
    greeting_t hello;
    link_t *link;
} manual_t;

static manual_t dial_by_hand(node_t *to, unsigned ciphers, const greeting_t *recorded_hello) {
    manual_t manual = {.fd = connect_to(transfer_port(to->transfer_engine))};
    greeting_fields_t fields = {.ciphers = ciphers, .job = JOB, .epoch = 1, .from_node = 1, .to_node = 2};
    key_exchange_t exchange;
    key_exchange_start(&exchange);
    manual.hello = recorded_hello ? *recorded_hello : handshake_write(fields, exchange.public_key, SECRET, NULL);
    greeting_t answer;
    cr_assert_eq(write(manual.fd, &manual.hello, GREETING_BYTES), GREETING_BYTES);
    cr_assert_eq(recv(manual.fd, &answer, GREETING_BYTES, MSG_WAITALL), GREETING_BYTES);
    cr_assert(handshake_read(&answer, &fields) && handshake_verify(&answer, SECRET, &manual.hello));
    cr_assert_eq(fields.ciphers, cipher_best(ciphers));
    int pair[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    link_secrets_t secrets;
    cr_assert(handshake_finish(&exchange, SECRET, &manual.hello, &answer, true, &secrets));
    manual.link = link_new(pair[0], &to->transfer_engine->ciphers, fields.ciphers, &secrets);
    manual.tap = pair[1];
    return manual;
}

typedef struct {
    uint8_t bytes[512];
    size_t size;
} sealed_t;

static sealed_t tap(manual_t *manual) {
    sealed_t sealed;
    OK(link_flush(manual->link));
    sealed.size = read(manual->tap, sealed.bytes, sizeof sealed.bytes);
    return sealed;
}

static sealed_t seal_proof(manual_t *manual) {
    link_seal_receipt(manual->link, 0);
    return tap(manual);
}

static sealed_t seal_tensor(manual_t *manual, size_t size) {
    blob_t *blob = pattern_new(size, MIN(size, 100));
    link_seal(manual->link, &(link_message_t){.label = {size}, .data = blob->data, .size = size});
    blob_release(blob);
    return tap(manual);
}

static void put(const manual_t *manual, sealed_t sealed) {
    cr_assert_eq(send(manual->fd, sealed.bytes, sealed.size, MSG_NOSIGNAL), (ssize_t)sealed.size);
}

static void await_hang_up(int fd) {
    while (!has_hung_up(fd))
        cr_assert_eq(poll(&(struct pollfd){fd, POLLIN, 0}, 1, PATIENCE_NS / NS_PER_MS), 1);
    close(fd);
}

static void finish(manual_t *manual) {
    shutdown(manual->fd, SHUT_WR);
    await_hang_up(manual->fd);
    close(manual->tap);
    link_destroy(&manual->link);
}

Test(transfer, each_cipher_carries_a_tensor_unreadably_and_refuses_it_twice) {
    node_t *b = node_new("127.0.0.1", 2, NULL);
    for (unsigned cipher = 1; cipher & b->transfer_engine->ciphers.kinds; cipher *= 2) {
        manual_t manual = dial_by_hand(b, 2 * cipher - 1, NULL);
        sealed_t proof = seal_proof(&manual), tensor = seal_tensor(&manual, 40);
        put(&manual, proof), put(&manual, tensor);
        cr_assert_eq(receive_pattern(b, 1), 40);
        cr_assert_null(memmem(tensor.bytes, tensor.size, b->taken.blob->data, 8));
        put(&manual, tensor);
        expect_error(b, TRANSFER_BROKEN, "altered, repeated or lost");
        finish(&manual);

        manual_t replay = dial_by_hand(b, 2 * cipher - 1, &manual.hello);
        put(&replay, proof);
        await_hang_up(dup(replay.fd));
        finish(&replay);
    }
    transfer_engine_destroy(&b->transfer_engine);
    cr_assert_eq(b->events.count, 0);
    node_destroy(b);
}

Test(transfer, any_altered_or_cut_record_ends_that_link_only) {
    node_t *b = node_new("127.0.0.1", 2, NULL), *c = node_new(NULL, 3, NULL);
    send_pattern(c, 1, 2, b->address.text, 1, 1);
    cr_assert_eq(receive_pattern(b, 3), 1);
    for (size_t round = 2, size = SIZE_MAX; round / 2 <= size; round++) {
        manual_t manual = dial_by_hand(b, b->transfer_engine->ciphers.kinds, NULL);
        put(&manual, seal_proof(&manual));
        sealed_t tensor = seal_tensor(&manual, 4);
        size = tensor.size;
        if (round % 2)
            tensor.bytes[round / 2 - 1] ^= 0x10;
        else
            tensor.size = MIN(round / 2, size - 1);
        put(&manual, tensor);
        finish(&manual);
        cr_assert_eq(node_expect(b, TRANSFER_BROKEN)->node, 1);
    }
    send_pattern(c, 1, 2, b->address.text, 2, 2);
    cr_assert_eq(receive_pattern(b, 3), 2);
    node_destroy(c), node_destroy(b);
}

Test(transfer, a_forged_size_takes_no_memory) {
    blob_pool_t *pool = blob_pool_new(GIB);
    node_t *b = node_new("127.0.0.1", 2, pool);
    manual_t manual = dial_by_hand(b, CIPHER_CHACHA20_POLY1305, NULL);
    put(&manual, seal_proof(&manual));
    sealed_t start = seal_tensor(&manual, MIB);
    os_store64(start.bytes + 24, 100 * MIB);
    put(&manual, start);
    expect_error(b, TRANSFER_BROKEN, "altered");
    cr_assert_eq(blob_pool_usage(pool).peak_bytes, 0);
    finish(&manual);
    node_destroy(b);
    blob_pool_destroy(&pool);
}

Test(transfer, a_tensor_that_left_but_was_never_confirmed_is_reported) {
    node_t *b = node_new("127.0.0.1", 2, NULL);
    manual_t manual = dial_by_hand(b, CIPHER_CHACHA20_POLY1305, NULL);
    put(&manual, seal_proof(&manual));
    send_pattern(b, 1, 1, NULL, 8, 8);
    node_expect(b, TRANSFER_SENT);
    finish(&manual);
    expect_error(b, TRANSFER_BROKEN, "the connection was closed");
    node_destroy(b);
}

Test(transfer, noise_other_versions_and_a_crowd_are_turned_away) {
    node_t *a = node_new(NULL, 1, NULL), *b = node_new("127.0.0.1", 2, NULL);
    uint16_t port = transfer_port(b->transfer_engine);
    int fd = connect_to(port);
    cr_assert_gt(write(fd, "GET /metrics HTTP/1.1\r\nHost: b\r\n\r\n", 34), 0);
    await_hang_up(fd);

    greeting_t greeting = handshake_write((greeting_fields_t){0}, SECRET, SECRET, NULL);
    greeting_fields_t answer;
    os_store64(greeting.bytes + 8, 99);
    fd = connect_to(port);
    cr_assert_eq(write(fd, &greeting, GREETING_BYTES), GREETING_BYTES);
    cr_assert_eq(recv(fd, &greeting, GREETING_BYTES, MSG_WAITALL), GREETING_BYTES);
    cr_assert(handshake_read(&greeting, &answer));
    FAILS(handshake_refusal(&answer), "it speaks protocol");
    await_hang_up(fd);

    int crowd[MAX_UNAUTHENTICATED_PEERS + 20];
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        crowd[i] = connect_to(port);
    for (size_t i = 0; i < 20; i++)
        await_hang_up(crowd[i]);
    send_pattern(a, 1, 2, b->address.text, 3, 3);
    cr_assert_eq(receive_pattern(b, 1), 3);
    for (size_t i = 20; i < COUNT_OF(crowd); i++)
        getenv("SHOAL_TEST_FULL") ? await_hang_up(crowd[i]) : (void)close(crowd[i]);
    node_destroy(a), node_destroy(b);
}
