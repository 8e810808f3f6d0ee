/* Matching sends with receives, as MPI's point-to-point layer does. Each peer has four queues:
 *
 *     communicator_send     -> unsent -> sealed (encrypted, in the link's buffer) -> complete, once the socket has it
 *     communicator_receive  -> posted -> complete, once its bytes are in place
 *     from the link         -> into the posted receive with its tag; if there is none, into `early`
 *
 * An early message (MPI's "unexpected") costs a copy and bounded memory, so a link is read only while a receive is
 * posted for it. But that peer may be blocked on sending to us, so before this thread sleeps it reads from everyone.
 *
 * A wait spins briefly first, since a peer's answer often comes sooner than a sleeping thread wakes. */
#include "worker/collective/communicator.h"

#include <assert.h>
#include <sched.h>

#include "common/base/arena.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/net/os.h"
#include "common/net/transfer/accept_queue.h"

#define SPIN_NS (200 * 1000ULL)
#define ROUTE_CHECK_NS NS_PER_S

enum {
    BATCHES_PER_TURN =
        2,         /* sending and receiving alternate, so that neither end's socket fills while the other waits */
    FEW_PEERS = 3, /* up to here, reading each socket is cheaper than asking which has bytes */
    WAITS_WITHOUT_SPIN = 16,
    EARLY_OVERHEAD_BYTES = 256, /* counted with each early message, so that empty ones are bounded too */
};

typedef struct {
    communicator_peer_t about;
    link_t *link;
    shoal_status_t lost; /* why there is no link; an error only once the peer is needed */
    bool listed;         /* in `used`: its link has been asked for, or has come */
    link_message_queue_t unsent, sealed, posted, early;
    link_message_t *arriving; /* a long message: a posted receive, or an early one that has a blob */
} peer_t;

struct communicator {
    transfer_engine_t *transfer_engine;
    accept_queue_t *accept_queue;
    uint64_t job, epoch;
    arena_t arena;
    peer_t *peers, *local;
    size_t peer_count;
    VEC(peer_t *) used;
    struct pollfd *polls; /* one for each of `used`, then the accept queue's bell */
    blob_pool_t *early_pool;

    void (*on_complete)(void *context, communicator_tag_t tag);
    void *watcher;
    size_t outstanding;
    uint64_t completed, records;
    unsigned waits_without_spin;
    shoal_status_t failure;
    uint64_t lost_node;
};

communicator_t *communicator_new(transfer_engine_t *transfer_engine, uint64_t job, uint64_t epoch,
                                 const communicator_peer_t *peers, size_t peer_count, size_t self_index) {
    assert(self_index < peer_count);
    communicator_t *self = NEW(communicator_t);
    *self = (communicator_t){.transfer_engine = transfer_engine, .job = job, .epoch = epoch, .peer_count = peer_count};
    self->peers = ARENA_ARRAY(&self->arena, peer_t, peer_count);
    self->polls = ARENA_ARRAY(&self->arena, struct pollfd, peer_count + 1);
    for (size_t i = 0; i < peer_count; i++)
        self->peers[i].about =
            (communicator_peer_t){peers[i].node, arena_strdup(&self->arena, peers[i].name ? peers[i].name : ""),
                                  arena_strdup(&self->arena, peers[i].address ? peers[i].address : "")};
    self->local = &self->peers[self_index];
    self->early_pool = blob_pool_new(MAX_EARLY_BYTES);
    self->failure = accept_queue_new(&self->accept_queue);
    if (!self->failure && peer_count > 1)
        transfer_attach_accept_queue(transfer_engine, job, epoch, self->accept_queue);
    return self;
}

static void drop_messages(communicator_t *self) {
    for (peer_t *peer = self->peers; peer < self->peers + self->peer_count; peer++) {
        link_message_clear(&peer->unsent);
        link_message_clear(&peer->sealed);
        link_message_clear(&peer->posted);
        link_message_clear(&peer->early);
        link_message_free(peer->arriving);
        peer->arriving = NULL;
    }
    self->outstanding = 0;
}

void communicator_destroy(communicator_t **self) {
    communicator_t *communicator = *self;
    if (!communicator)
        return;
    drop_messages(communicator);
    VEC_EACH (peer, &communicator->used) {
        link_destroy(&(*peer)->link);
        shoal_status_free((*peer)->lost);
    }
    VEC_FREE(&communicator->used);
    accept_queue_release(communicator->accept_queue);
    blob_pool_destroy(&communicator->early_pool);
    shoal_status_free(communicator->failure);
    arena_clear(&communicator->arena);
    free(communicator);
    *self = NULL;
}

/* The links stay open: closing them would make the other workers report this one as lost. */
static void fail(communicator_t *self, shoal_status_t status) {
    self->failure = status_join(self->failure, status);
}

void communicator_watch(communicator_t *self, void (*on_complete)(void *context, communicator_tag_t tag),
                        void *context) {
    self->on_complete = on_complete;
    self->watcher = context;
}

static void complete(communicator_t *self, link_message_t *message) {
    assert(*message->pending && self->outstanding);
    if (self->on_complete)
        self->on_complete(self->watcher, (communicator_tag_t){message->label[0], message->label[1]});
    --*message->pending;
    self->outstanding--;
    self->completed++;
    link_message_free(message);
}

static bool sizes_agree(communicator_t *self, const peer_t *peer, size_t sent, size_t expected) {
    if (sent != expected)
        fail(self, status_errorf(SHOAL_INTERNAL, "worker \"%s\" sent %zu bytes to a collective that expects %zu",
                                 label_printable(peer->about.name).text, sent, expected));
    return sent == expected;
}

/* NULL, and the communicator has failed, if there is no memory. */
static link_message_t *new_early(communicator_t *self, const uint64_t label[2], size_t size) {
    blob_t *blob = NULL;
    fail(self, status_context(blob_new(self->early_pool, size + EARLY_OVERHEAD_BYTES, &blob),
                              "keeping a collective's message that came early"));
    return blob ? link_message_new(
                      (link_message_t){.label = {label[0], label[1]}, .data = blob->data, .size = size, .blob = blob})
                : NULL;
}

/* Moves what has arrived of `early` to where `receive` wants it, and frees `early`. */
static void adopt(communicator_t *self, const peer_t *peer, link_message_t *early, link_message_t *receive) {
    if (sizes_agree(self, peer, early->size, receive->size) && early->done_bytes) {
        memcpy(receive->data, early->data, early->done_bytes);
        receive->done_bytes = early->done_bytes;
    }
    link_message_free(early);
}

/* Gives a message that has fully arrived to its receive, or keeps it. */
static void arrived(communicator_t *self, peer_t *peer, link_message_t *message) {
    if (message->pending) {
        complete(self, message);
        return;
    }
    link_message_t *receive = link_message_take(&peer->posted, message->label);
    if (!receive) {
        link_message_push(&peer->early, message);
        return;
    }
    adopt(self, peer, message, receive);
    if (self->failure)
        link_message_free(receive);
    else
        complete(self, receive);
}

static void enlist(communicator_t *self, peer_t *peer) {
    if (!peer->listed)
        VEC_PUSH(&self->used, peer);
    peer->listed = true;
}

/* NULL once the communicator has failed. */
static link_message_t *post(communicator_t *self, peer_t *peer, communicator_tag_t tag, void *data, size_t size,
                            size_t *pending) {
    assert(peer < self->peers + self->peer_count);
    ++*pending;
    if (self->failure || accept_queue_is_closed(self->accept_queue))
        return NULL;
    /* A receive asks for the link too, so that a dead peer is noticed. */
    if (peer != self->local && !peer->listed) {
        transfer_order_link(self->transfer_engine, self->job, self->epoch, peer->about.node, peer->about.address);
        enlist(self, peer);
    }
    self->outstanding++;
    return link_message_new(
        (link_message_t){.label = {tag.launch, tag.operation}, .data = data, .size = size, .pending = pending});
}

void communicator_send(communicator_t *self, size_t peer, communicator_tag_t tag, const void *data, size_t size,
                       size_t *pending) {
    peer_t *to = &self->peers[peer];
    link_message_t *send = post(self, to, tag, (void *)data, size, pending);
    if (!send)
        return;
    link_message_t *copy = to == self->local ? new_early(self, send->label, size) : NULL;
    if (!copy) {
        link_message_push(&to->unsent, send);
        return;
    }
    if (size)
        memcpy(copy->data, data, size);
    copy->done_bytes = size;
    arrived(self, to, copy);
    complete(self, send);
}

void communicator_receive(communicator_t *self, size_t peer, communicator_tag_t tag, void *data, size_t size,
                          size_t *pending) {
    peer_t *from = &self->peers[peer];
    link_message_t *receive = post(self, from, tag, data, size, pending);
    if (!receive)
        return;
    link_message_t *early = link_message_take(&from->early, receive->label), *partial = from->arriving;
    if (!early && partial && !partial->pending && memcmp(partial->label, receive->label, sizeof receive->label) == 0) {
        from->arriving = receive;
        adopt(self, from, partial, receive);
        return;
    }
    if (early)
        adopt(self, from, early, receive);
    if (early && !self->failure)
        complete(self, receive);
    else
        link_message_push(&from->posted, receive);
}

static bool is_awaited(const peer_t *peer) {
    return peer->posted.first || (peer->arriving && peer->arriving->pending);
}

static bool has_output(const peer_t *peer) {
    return peer->unsent.first || peer->sealed.first;
}

static shoal_status_t send_some(communicator_t *self, peer_t *peer) {
    for (int i = 0; i < BATCHES_PER_TURN && has_output(peer); i++) {
        for (; peer->unsent.first && link_has_room(peer->link); self->records++)
            if (link_seal(peer->link, peer->unsent.first))
                link_message_push(&peer->sealed, link_message_take(&peer->unsent, NULL));
        TRY(link_flush(peer->link));
        if (link_has_unsent(peer->link))
            break;
        while (peer->sealed.first)
            complete(self, link_message_take(&peer->sealed, NULL));
    }
    return NULL;
}

/* Finds the place for a message that begins. A size that is wrong gets a place of its own, and is judged once it is
 * known to be authentic. */
static link_message_t *place_for(communicator_t *self, peer_t *peer, const link_record_t *record) {
    const link_message_t *receive = peer->posted.first;
    while (receive && memcmp(receive->label, record->label, sizeof record->label) != 0)
        receive = receive->next;
    return receive && receive->size == record->message_bytes ? link_message_take(&peer->posted, record->label)
                                                             : new_early(self, record->label, record->message_bytes);
}

static shoal_status_t receive_record(communicator_t *self, peer_t *peer, const link_record_t *record) {
    if (record->kind == RECORD_RECEIPT || (record->kind == RECORD_WHOLE && peer->arriving))
        return status_errorf(SHOAL_UNAVAILABLE, "a record is out of place");
    if (record->kind == RECORD_START)
        TRY(link_open(peer->link, record, NULL));
    if (record->kind != RECORD_MORE)
        peer->arriving = place_for(self, peer, record);
    link_message_t *message = peer->arriving;
    if (!message || record->kind == RECORD_START)
        return NULL;
    TRY(link_open(peer->link, record, record->size ? message->data + record->offset : NULL));
    message->done_bytes += record->size;
    if (message->done_bytes == message->size) {
        peer->arriving = NULL;
        arrived(self, peer, message);
    }
    return NULL;
}

/* Stops when the posted receives are done: what follows them is best left until its own receive is posted. */
static shoal_status_t receive_some(communicator_t *self, peer_t *peer, bool readable) {
    bool awaited = is_awaited(peer);
    for (int records = 0; !self->failure && awaited == is_awaited(peer); records++, self->records++) {
        link_record_t record;
        TRY(link_peek(peer->link, readable && records < BATCHES_PER_TURN, &record));
        if (!record.kind)
            break;
        TRY(receive_record(self, peer, &record));
    }
    return NULL;
}

static void lose(peer_t *peer, shoal_status_t status) {
    if (!status)
        return;
    link_destroy(&peer->link);
    peer->lost = status_join(peer->lost, status);
}

static void take_arrivals(communicator_t *self) {
    for (accepted_link_t arrival; accept_queue_take(self->accept_queue, &arrival);) {
        peer_t *peer = self->peers, *end = self->peers + self->peer_count;
        while (peer < end && peer->about.node != arrival.node)
            peer++;
        if (peer == end || peer == self->local || peer->link || peer->lost) {
            link_destroy(&arrival.link);
            shoal_status_free(arrival.status);
            continue;
        }
        peer->link = arrival.link;
        peer->lost = arrival.status;
        enlist(self, peer);
    }
}

/* `eager` also reads from peers for which no receive is posted, which may be waiting for us to. */
static void poll_links(communicator_t *self, bool eager, uint64_t timeout_ns) {
    size_t count = self->used.count;
    for (size_t i = 0; i < count; i++) {
        const peer_t *peer = self->used.items[i];
        short events = (eager || is_awaited(peer) ? POLLIN : 0) | (has_output(peer) ? POLLOUT : 0);
        self->polls[i] = (struct pollfd){peer->link && events ? link_fd(peer->link) : -1, events, 0};
    }
    self->polls[count] = (struct pollfd){accept_queue_bell(self->accept_queue), POLLIN, 0};
    os_poll(self->polls, count + 1, timeout_ns);
}

/* One pass over the links. True if any record moved. */
static bool move_bytes(communicator_t *self, bool eager) {
    if (accept_queue_is_closed(self->accept_queue)) {
        fail(self, status_errorf(SHOAL_CANCELLED, "the collective was aborted"));
        return false;
    }
    take_arrivals(self);
    uint64_t records = self->records;
    VEC_EACH (peer, &self->used)
        if ((*peer)->link)
            lose(*peer, send_some(self, *peer));
    bool few = self->used.count <= FEW_PEERS;
    if (!few)
        poll_links(self, eager, 0);
    for (size_t i = 0; i < self->used.count && !self->failure; i++) {
        peer_t *peer = self->used.items[i];
        if (peer->link && (eager || is_awaited(peer)))
            lose(peer, receive_some(self, peer, few || self->polls[i].revents & ~POLLOUT));
        if (peer->lost && !self->failure && (is_awaited(peer) || has_output(peer))) {
            self->lost_node = peer->about.node;
            fail(self, status_errorf(SHOAL_UNAVAILABLE, "no tensor link to worker \"%s\": %s",
                                     label_printable(peer->about.name).text, shoal_status_message(peer->lost)));
        }
    }
    return self->records != records;
}

static void sleep_on_links(communicator_t *self) {
    uint64_t start_ns = clock_now_ns();
    poll_links(self, true, ROUTE_CHECK_NS);
    if (self->polls[self->used.count].revents)
        os_bell_clear(accept_queue_bell(self->accept_queue));
    if (clock_now_ns() - start_ns < ROUTE_CHECK_NS)
        return;
    VEC_EACH (peer, &self->used)
        if ((*peer)->link)
            lose(*peer, link_check_route((*peer)->link));
}

static void wait_for_completion(communicator_t *self) {
    uint64_t completed = self->completed, spin_until_ns = 0;
    bool may_spin = self->waits_without_spin == 0, eager = !may_spin;
    self->waits_without_spin -= !may_spin;
    for (;;) {
        bool moved = move_bytes(self, eager);
        if (self->failure || self->completed != completed)
            return;
        uint64_t now_ns = clock_now_ns();
        if (moved || !spin_until_ns)
            spin_until_ns = now_ns + SPIN_NS;
        if (moved)
            continue;
        if (eager) {
            sleep_on_links(self);
        } else if (now_ns > spin_until_ns) {
            eager = true;
        } else {
            sched_yield();
            /* Another thread wants this core. A sleeper is woken sooner than a yielder gets its turn again. */
            if (clock_now_ns() - now_ns > 5 * SPIN_NS)
                self->waits_without_spin = WAITS_WITHOUT_SPIN;
        }
    }
}

shoal_status_t communicator_progress(communicator_t *self, bool wait) {
    if (!self->failure && wait && self->outstanding > 0)
        wait_for_completion(self);
    else if (!self->failure)
        move_bytes(self, true);
    if (self->failure)
        drop_messages(self);
    return status_clone(self->failure);
}

shoal_status_t communicator_nudge(communicator_t *self, bool *out_moved) {
    *out_moved = !self->failure && move_bytes(self, false);
    return self->failure ? communicator_progress(self, false) : NULL;
}

uint64_t communicator_lost_node(const communicator_t *self) {
    return self->lost_node;
}

void communicator_abort(communicator_t *self) {
    if (self->accept_queue)
        accept_queue_close(self->accept_queue);
}
