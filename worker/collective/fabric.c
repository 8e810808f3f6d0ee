#include "worker/collective/fabric.h"

#include <assert.h>
#include <sched.h>

#include "common/base/arena.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/net/os.h"
#include "common/net/transfer/dock.h"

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
    fabric_peer_t about;
    link_t *link;
    shoal_status_t lost; /* why there is no link; an error only once the peer is needed */
    bool listed;         /* in `used`: its link has been asked for, or has come */
    parcel_queue_t unsent, sealed, posted, early;
    parcel_t *arriving; /* a long message: a posted receive, or an early one that has a blob */
} peer_t;

struct fabric {
    courier_t *courier;
    dock_t *dock;
    uint64_t job, epoch;
    arena_t arena;
    peer_t *peers, *local;
    size_t peer_count;
    VEC(peer_t *) used;
    struct pollfd *polls; /* one for each of `used`, then the dock's bell */
    blob_pool_t *early_pool;

    void (*on_complete)(void *context, fabric_tag_t tag);
    void *watcher;
    size_t outstanding;
    uint64_t completed, records;
    unsigned waits_without_spin;
    shoal_status_t failure;
    uint64_t lost_node;
};

fabric_t *fabric_new(courier_t *courier, uint64_t job, uint64_t epoch, const fabric_peer_t *peers, size_t peer_count,
                     size_t self_index) {
    fabric_t *self = NEW(fabric_t);
    *self = (fabric_t){.courier = courier, .job = job, .epoch = epoch, .peer_count = peer_count};
    self->peers = ARENA_ARRAY(&self->arena, peer_t, peer_count);
    self->polls = ARENA_ARRAY(&self->arena, struct pollfd, peer_count + 1);
    for (size_t i = 0; i < peer_count; i++)
        self->peers[i].about =
            (fabric_peer_t){peers[i].node, arena_strdup(&self->arena, peers[i].name ? peers[i].name : ""),
                            arena_strdup(&self->arena, peers[i].address ? peers[i].address : "")};
    self->local = &self->peers[self_index];
    self->early_pool = blob_pool_new(MAX_EARLY_BYTES);
    self->failure = dock_new(&self->dock);
    if (!self->failure && peer_count > 1)
        courier_attach_dock(courier, job, epoch, self->dock);
    return self;
}

static void drop_messages(fabric_t *self) {
    for (peer_t *peer = self->peers; peer < self->peers + self->peer_count; peer++) {
        parcel_clear(&peer->unsent);
        parcel_clear(&peer->sealed);
        parcel_clear(&peer->posted);
        parcel_clear(&peer->early);
        parcel_free(peer->arriving);
        peer->arriving = NULL;
    }
    self->outstanding = 0;
}

void fabric_destroy(fabric_t **self) {
    fabric_t *fabric = *self;
    if (!fabric)
        return;
    drop_messages(fabric);
    VEC_EACH (peer, &fabric->used) {
        link_destroy(&(*peer)->link);
        shoal_status_free((*peer)->lost);
    }
    VEC_FREE(&fabric->used);
    dock_leave(fabric->dock);
    blob_pool_destroy(&fabric->early_pool);
    shoal_status_free(fabric->failure);
    arena_clear(&fabric->arena);
    free(fabric);
    *self = NULL;
}

/* The links stay open: closing them would make the other workers blame this one. */
static void fail(fabric_t *self, shoal_status_t status) {
    self->failure = status_join(self->failure, status);
}

void fabric_watch(fabric_t *self, void (*on_complete)(void *context, fabric_tag_t tag), void *context) {
    self->on_complete = on_complete;
    self->watcher = context;
}

static void complete(fabric_t *self, parcel_t *parcel) {
    if (self->on_complete)
        self->on_complete(self->watcher, (fabric_tag_t){parcel->label[0], parcel->label[1]});
    --*parcel->pending;
    self->outstanding--;
    self->completed++;
    parcel_free(parcel);
}

static bool sizes_agree(fabric_t *self, const peer_t *peer, size_t sent, size_t expected) {
    if (sent != expected)
        fail(self, status_errorf(SHOAL_INTERNAL, "worker \"%s\" sent %zu bytes to a collective that expects %zu",
                                 label_printable(peer->about.name).text, sent, expected));
    return sent == expected;
}

/* NULL, and the fabric has failed, if there is no memory. */
static parcel_t *new_early(fabric_t *self, const uint64_t label[2], size_t size) {
    blob_t *blob = NULL;
    fail(self, status_context(blob_new(self->early_pool, size + EARLY_OVERHEAD_BYTES, &blob),
                              "keeping a collective's message that came early"));
    return blob ? parcel_new((parcel_t){.label = {label[0], label[1]}, .data = blob->data, .size = size, .blob = blob})
                : NULL;
}

/* Moves what has arrived of `early` to where `receive` wants it, and frees `early`. */
static void adopt(fabric_t *self, const peer_t *peer, parcel_t *early, parcel_t *receive) {
    if (sizes_agree(self, peer, early->size, receive->size) && early->done_bytes) {
        memcpy(receive->data, early->data, early->done_bytes);
        receive->done_bytes = early->done_bytes;
    }
    parcel_free(early);
}

/* Gives a message that has fully arrived to its receive, or keeps it. */
static void arrived(fabric_t *self, peer_t *peer, parcel_t *message) {
    if (message->pending) {
        complete(self, message);
        return;
    }
    parcel_t *receive = parcel_take(&peer->posted, message->label);
    if (!receive) {
        parcel_push(&peer->early, message);
        return;
    }
    adopt(self, peer, message, receive);
    if (self->failure)
        parcel_free(receive);
    else
        complete(self, receive);
}

static void enlist(fabric_t *self, peer_t *peer) {
    if (!peer->listed)
        VEC_PUSH(&self->used, peer);
    peer->listed = true;
}

/* NULL once the fabric has failed. */
static parcel_t *post(fabric_t *self, peer_t *peer, fabric_tag_t tag, void *data, size_t size, size_t *pending) {
    assert(peer < self->peers + self->peer_count);
    ++*pending;
    if (self->failure || dock_is_closed(self->dock))
        return NULL;
    /* A receive asks for the link too, so that a dead peer is noticed. */
    if (peer != self->local && !peer->listed) {
        courier_order_link(self->courier, self->job, self->epoch, peer->about.node, peer->about.address);
        enlist(self, peer);
    }
    self->outstanding++;
    return parcel_new((parcel_t){.label = {tag.launch, tag.operation}, .data = data, .size = size, .pending = pending});
}

void fabric_send(fabric_t *self, size_t peer, fabric_tag_t tag, const void *data, size_t size, size_t *pending) {
    peer_t *to = &self->peers[peer];
    parcel_t *send = post(self, to, tag, (void *)data, size, pending);
    if (!send)
        return;
    parcel_t *copy = to == self->local ? new_early(self, send->label, size) : NULL;
    if (!copy) {
        parcel_push(&to->unsent, send);
        return;
    }
    if (size)
        memcpy(copy->data, data, size);
    copy->done_bytes = size;
    arrived(self, to, copy);
    complete(self, send);
}

void fabric_receive(fabric_t *self, size_t peer, fabric_tag_t tag, void *data, size_t size, size_t *pending) {
    peer_t *from = &self->peers[peer];
    parcel_t *receive = post(self, from, tag, data, size, pending);
    if (!receive)
        return;
    parcel_t *early = parcel_take(&from->early, receive->label), *partial = from->arriving;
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
        parcel_push(&from->posted, receive);
}

static bool is_awaited(const peer_t *peer) {
    return peer->posted.first || (peer->arriving && peer->arriving->pending);
}

static bool has_output(const peer_t *peer) {
    return peer->unsent.first || peer->sealed.first;
}

static shoal_status_t send_some(fabric_t *self, peer_t *peer) {
    for (int i = 0; i < BATCHES_PER_TURN && has_output(peer); i++) {
        for (; peer->unsent.first && link_has_room(peer->link); self->records++)
            if (link_seal(peer->link, peer->unsent.first))
                parcel_push(&peer->sealed, parcel_take(&peer->unsent, NULL));
        TRY(link_flush(peer->link));
        if (link_has_unsent(peer->link))
            break;
        while (peer->sealed.first)
            complete(self, parcel_take(&peer->sealed, NULL));
    }
    return NULL;
}

/* Finds the place for a message that begins. A size that is wrong gets a place of its own, and is judged once it is
 * known to be authentic. */
static parcel_t *place_for(fabric_t *self, peer_t *peer, const record_t *record) {
    const parcel_t *receive = peer->posted.first;
    while (receive && memcmp(receive->label, record->label, sizeof record->label) != 0)
        receive = receive->next;
    return receive && receive->size == record->message_bytes ? parcel_take(&peer->posted, record->label)
                                                             : new_early(self, record->label, record->message_bytes);
}

static shoal_status_t receive_record(fabric_t *self, peer_t *peer, const record_t *record) {
    if (record->kind == RECORD_RECEIPT || (record->kind == RECORD_WHOLE && peer->arriving))
        return status_errorf(SHOAL_UNAVAILABLE, "a record is out of place");
    if (record->kind == RECORD_START)
        TRY(link_open(peer->link, record, NULL));
    if (record->kind != RECORD_MORE)
        peer->arriving = place_for(self, peer, record);
    parcel_t *message = peer->arriving;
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
static shoal_status_t receive_some(fabric_t *self, peer_t *peer, bool readable) {
    bool awaited = is_awaited(peer);
    for (int records = 0; !self->failure && awaited == is_awaited(peer); records++, self->records++) {
        record_t record;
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

static void take_arrivals(fabric_t *self) {
    for (dock_arrival_t arrival; dock_take(self->dock, &arrival);) {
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
static void poll_links(fabric_t *self, bool eager, uint64_t timeout_ns) {
    size_t count = self->used.count;
    for (size_t i = 0; i < count; i++) {
        const peer_t *peer = self->used.items[i];
        short events = (eager || is_awaited(peer) ? POLLIN : 0) | (has_output(peer) ? POLLOUT : 0);
        self->polls[i] = (struct pollfd){peer->link && events ? link_fd(peer->link) : -1, events, 0};
    }
    self->polls[count] = (struct pollfd){dock_bell(self->dock), POLLIN, 0};
    os_poll(self->polls, count + 1, timeout_ns);
}

/* One pass over the links. True if any record moved. */
static bool move_bytes(fabric_t *self, bool eager) {
    if (dock_is_closed(self->dock)) {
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

static void sleep_on_links(fabric_t *self) {
    uint64_t start_ns = clock_now_ns();
    poll_links(self, true, ROUTE_CHECK_NS);
    if (self->polls[self->used.count].revents)
        os_bell_clear(dock_bell(self->dock));
    if (clock_now_ns() - start_ns < ROUTE_CHECK_NS)
        return;
    VEC_EACH (peer, &self->used)
        if ((*peer)->link)
            lose(*peer, link_check_route((*peer)->link));
}

static void wait_for_completion(fabric_t *self) {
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

shoal_status_t fabric_progress(fabric_t *self, bool wait) {
    if (!self->failure && wait && self->outstanding > 0)
        wait_for_completion(self);
    else if (!self->failure)
        move_bytes(self, true);
    if (self->failure)
        drop_messages(self);
    return status_clone(self->failure);
}

shoal_status_t fabric_nudge(fabric_t *self, bool *out_moved) {
    *out_moved = !self->failure && move_bytes(self, false);
    return self->failure ? fabric_progress(self, false) : NULL;
}

uint64_t fabric_lost_node(const fabric_t *self) {
    return self->lost_node;
}

void fabric_abort(fabric_t *self) {
    if (self->dock)
        dock_close(self->dock);
}
