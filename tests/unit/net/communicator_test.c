#include "common/base/hash.h"
#include "tests/unit/net/node.h"
#include "worker/collective/communicator.h"

enum { MOST = 6, MESSAGES = 6 };

static node_t *nodes[MOST];
static communicator_t *communicators[MOST];
static communicator_peer_t peers[MOST];
static size_t count;

static void start_nodes(size_t how_many) {
    static const char *const names[MOST] = {"a", "b", "c", "d", "e", "f"};
    count = how_many;
    for (size_t i = 0; i < count; i++) {
        nodes[i] = node_new("127.0.0.1", 10 + i, NULL);
        peers[i] = (communicator_peer_t){10 + i, names[i], nodes[i]->address.text};
    }
}

static void join(size_t i, uint64_t epoch) {
    communicator_destroy(&communicators[i]);
    transfer_admit(nodes[i]->transfer_engine, JOB, epoch, peers[i].node, SECRET);
    communicators[i] = communicator_new(nodes[i]->transfer_engine, JOB, epoch, peers, count, i);
}

static void stop_nodes(void) {
    for (size_t i = 0; i < count; i++) {
        communicator_destroy(&communicators[i]);
        node_destroy(nodes[i]);
    }
}

TestSuite(communicator, .fini = stop_nodes, .timeout = 120);

static shoal_status_t finish(communicator_t *communicator, const size_t *pending) {
    while (*pending)
        TRY(communicator_progress(communicator, true));
    return NULL;
}

typedef struct {
    size_t index, wrong;
    uint64_t epoch;
    shoal_status_t status;
} player_t;

static uint64_t seed_of(uint64_t epoch, size_t from, size_t to, size_t message) {
    return hash_mix(((epoch * MOST + from) * MOST + to) * MESSAGES + message);
}

static size_t size_of(uint64_t seed) {
    return seed % 16 == 0 ? (seed >> 8) % MIB : seed % 16 == 1 ? 0 : (seed >> 8) % 3000;
}

/* Everyone sends to everyone, itself included. Tags repeat, and receives are posted late and tags backwards. */
static void *play(void *argument) {
    player_t *self = argument;
    join(self->index, self->epoch);
    communicator_t *communicator = communicators[self->index];
    blob_t *out[MOST][MESSAGES] = {{0}}, *in[MOST][MESSAGES] = {{0}};
    size_t pending = 0, total = count * MESSAGES;
    for (size_t i = 0; i < total; i++) {
        size_t peer = i % count, message = i / count;
        uint64_t seed = seed_of(self->epoch, self->index, peer, message);
        blob_t *blob = out[peer][message] = pattern_new(seed, size_of(seed));
        communicator_send(communicator, peer, (communicator_tag_t){1, message / 2}, blob->data, blob->size, &pending);
    }
    if ((self->index + self->epoch) % 3 == 0)
        self->status = finish(communicator, &pending);
    for (size_t i = 0; i < total; i++) {
        size_t peer = i % count, message = (MESSAGES - 1 - i / count) ^ 1;
        blob_t *blob = in[peer][message] = pattern_new(0, size_of(seed_of(self->epoch, peer, self->index, message)));
        communicator_receive(communicator, peer, (communicator_tag_t){1, message / 2}, blob->data, blob->size,
                             &pending);
        self->status = status_join(self->status, communicator_progress(communicator, false));
    }
    self->status = status_join(self->status, finish(communicator, &pending));
    for (size_t i = 0; i < total; i++) {
        blob_t *blob = in[i % count][i / count];
        self->wrong +=
            !blob || !pattern_matches(seed_of(self->epoch, i % count, self->index, i / count), blob->data, blob->size);
        blob_release(blob);
        blob_release(out[i % count][i / count]);
    }
    return NULL;
}

static void play_epochs(size_t workers, uint64_t epochs) {
    start_nodes(workers);
    for (uint64_t epoch = 1; epoch <= epochs * (getenv("SHOAL_TEST_FULL") ? 20 : 1); epoch++) {
        player_t players[MOST] = {{0}};
        pthread_t threads[MOST] = {0};
        for (size_t i = 0; i < workers; i++) {
            players[i] = (player_t){.index = i, .epoch = epoch};
            cr_assert_eq(pthread_create(&threads[i], NULL, play, &players[i]), 0);
        }
        for (size_t i = 0; i < workers; i++)
            pthread_join(threads[i], NULL);
        for (size_t i = 0; i < workers; i++) {
            OK(players[i].status);
            cr_assert_eq(players[i].wrong, 0, "epoch %d", (int)epoch);
        }
    }
}

Test(communicator, two_workers_exchange_over_many_epochs) {
    play_epochs(2, 100);
}

Test(communicator, six_workers_exchange_over_many_epochs) {
    play_epochs(6, 10);
}

/* Moves both communicators from this one thread. */
static shoal_status_t finish_both(const size_t *pending) {
    while (*pending) {
        OK(communicator_progress(communicators[1], false));
        TRY(communicator_progress(communicators[0], false));
        os_poll(NULL, 0, NS_PER_MS / 10);
    }
    return NULL;
}

static void start_pair(void) {
    start_nodes(2);
    join(0, 1), join(1, 1);
}

Test(communicator, a_receive_posted_in_mid_message_gets_all_of_it) {
    start_pair();
    blob_t *out = pattern_new(1, 8 * MIB), *in = pattern_new(2, 8 * MIB);
    size_t first = 0, rest = 0;
    communicator_send(communicators[1], 0, (communicator_tag_t){1, 1}, NULL, 0, &rest);
    communicator_send(communicators[1], 0, (communicator_tag_t){1, 2}, out->data, out->size, &rest);
    communicator_receive(communicators[0], 1, (communicator_tag_t){1, 1}, NULL, 0, &first);
    OK(finish_both(&first));
    OK(communicator_progress(communicators[0], false));
    communicator_receive(communicators[0], 1, (communicator_tag_t){1, 2}, in->data, in->size, &rest);
    OK(finish_both(&rest));
    cr_assert(pattern_matches(1, in->data, in->size));
    blob_release(out), blob_release(in);
}

Test(communicator, a_lost_peer_is_named_once_it_is_needed) {
    start_pair();
    size_t pending = 0;
    int value = 0;
    communicator_send(communicators[1], 0, (communicator_tag_t){1, 1}, &(int){42}, sizeof value, &pending);
    OK(finish(communicators[1], &pending));
    communicator_destroy(&communicators[1]);
    OK(communicator_progress(communicators[0], false));
    communicator_receive(communicators[0], 1, (communicator_tag_t){1, 1}, &value, sizeof value, &pending);
    OK(finish(communicators[0], &pending));
    cr_assert_eq(value, 42);
    communicator_receive(communicators[0], 1, (communicator_tag_t){1, 2}, &value, sizeof value, &pending);
    FAILS(finish(communicators[0], &pending), "worker \"b\": the connection was closed");
    cr_assert_eq(communicator_lost_node(communicators[0]), 11);
    FAILS(communicator_progress(communicators[0], false), "worker \"b\"");
}

Test(communicator, a_receive_from_a_dead_peer_fails) {
    start_pair();
    transfer_engine_destroy(&nodes[0]->transfer_engine);
    size_t pending = 0;
    communicator_receive(communicators[1], 0, (communicator_tag_t){1, 1}, NULL, 0, &pending);
    FAILS(finish(communicators[1], &pending), "worker \"a\": cannot connect to 127.0.0.1");
}

Test(communicator, a_wrong_size_is_an_error_and_writes_nothing) {
    start_pair();
    size_t sends = 0, receives = 0;
    char in[8] = "intact";
    communicator_receive(communicators[0], 1, (communicator_tag_t){1, 1}, in, 4, &receives);
    communicator_send(communicators[1], 0, (communicator_tag_t){1, 1}, "1234567", 8, &sends);
    FAILS(finish_both(&receives), "sent 8 bytes to a collective that expects 4");
    cr_assert_str_eq(in, "intact");
}

static void *abort_soon(void *communicator) {
    os_poll(NULL, 0, 20 * NS_PER_MS); /* either order must work; this makes the harder one likely */
    communicator_abort(communicator);
    return NULL;
}

Test(communicator, an_abort_or_a_new_epoch_ends_a_wait) {
    start_pair();
    size_t pending = 0;
    pthread_t thread;
    communicator_receive(communicators[0], 1, (communicator_tag_t){1, 1}, NULL, 0, &pending);
    cr_assert_eq(pthread_create(&thread, NULL, abort_soon, communicators[0]), 0);
    FAILS(finish(communicators[0], &pending), "aborted");
    pthread_join(thread, NULL);
    cr_assert_eq(communicator_lost_node(communicators[0]), 0);
    communicator_receive(communicators[1], 0, (communicator_tag_t){1, 1}, NULL, 0, &pending);
    transfer_admit(nodes[1]->transfer_engine, JOB, 2, 11, SECRET);
    FAILS(finish(communicators[1], &pending), "aborted");
}
