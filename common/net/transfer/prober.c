#include "common/net/transfer/prober.h"

#include "common/base/bounds.h"

#define LOAD_NS (100 * NS_PER_MS)
#define BLOCK_BYTES TENSOR_RECORD_BYTES

enum { PINGS = 8, MOST_BLOCKS_IN_FLIGHT = 64 };

typedef struct {
    msg_probed_t result;
    uint64_t session, deadline_ns;
    bool dials, loads;
    uint64_t sent, answered; /* pings, then blocks */
    uint64_t started_ns;     /* the newest ping, or the first block */
    blob_t *block;
} probe_end_t;

struct prober {
    uint64_t node;
    blob_t *nothing;
    VEC(probe_end_t) probes;
    prober_step_t step; /* of the current call */
};

prober_t *prober_new(uint64_t node) {
    prober_t *self = NEW(prober_t);
    *self = (prober_t){.node = node, .nothing = blob_wrap((void *)"", 0, NULL, NULL)};
    return self;
}

void prober_destroy(prober_t **self) {
    if (!*self)
        return;
    VEC_EACH (probe, &(*self)->probes)
        blob_release(probe->block);
    VEC_FREE(&(*self)->probes);
    blob_release((*self)->nothing);
    free(*self);
    *self = NULL;
}

static probe_end_t *find(const prober_t *self, uint64_t id) {
    VEC_EACH (probe, &self->probes)
        if (probe->result.id == id)
            return probe;
    return NULL;
}

static uint64_t most_messages(const probe_end_t *probe) {
    return PINGS + (probe->loads ? MAX_PROBE_BYTES / BLOCK_BYTES : 0);
}

static void emit(const prober_t *self, prober_effect_t effect) {
    self->step.emit(self->step.context, &effect);
}

static void drop(prober_t *self, probe_end_t *probe) {
    emit(self, (prober_effect_t){PROBER_DO_FORGET, .id = probe->result.id});
    blob_release(probe->block);
    size_t index = probe - self->probes.items;
    VEC_REMOVE(&self->probes, index, 1);
}

/* Takes `status`. */
static void finish(prober_t *self, probe_end_t *probe, shoal_status_t status) {
    probe->result.error_code = shoal_status_code(status);
    probe->result.error = shoal_status_message(status);
    if (probe->dials)
        message_encode(MSG_probed, &probe->result, outbox_to(self->step.outbox, probe->session));
    shoal_status_free(status);
    drop(self, probe);
}

static void send_next(prober_t *self, probe_end_t *probe, const char *address, blob_t *blob) {
    emit(self, (prober_effect_t){PROBER_DO_SEND, .id = probe->result.id,
                                 .node = probe->dials ? probe->result.to : probe->result.from, .key = probe->sent++,
                                 .address = address, .blob = blob});
}

static void ping(prober_t *self, probe_end_t *probe, const char *address) {
    probe->started_ns = self->step.now_ns;
    send_next(self, probe, address, self->nothing);
}

void prober_on_order(prober_t *self, prober_step_t step, uint64_t session, const msg_probe_t *order) {
    self->step = step;
    probe_end_t *known = find(self, order->id);
    if (known)
        drop(self, known);
    if (order->secret.size != LINK_SECRET_BYTES || !(order->id & TRANSFER_PROBE_BIT) ||
        self->probes.count >= MAX_PROBES)
        return;
    VEC_PUSH(&self->probes, (probe_end_t){{.from = order->from, .to = order->to, .id = order->id},
                                          session,
                                          self->step.now_ns + PROBE_TIMEOUT_NS,
                                          .dials = order->from == self->node,
                                          .loads = order->loads});
    emit(self, (prober_effect_t){PROBER_DO_ADMIT, .id = order->id, .secret = order->secret.data});
    if (order->from == self->node)
        ping(self, &self->probes.items[self->probes.count - 1], order->address);
}

static void start_load(prober_t *self, probe_end_t *probe) {
    shoal_status_t status = blob_new(NULL, BLOCK_BYTES, &probe->block);
    if (status) {
        finish(self, probe, status_join(shoal_status_new(SHOAL_ABORTED, "there was no memory for the probe"), status));
        return;
    }
    memset(probe->block->data, 0, BLOCK_BYTES);
    probe->started_ns = self->step.now_ns;
    send_next(self, probe, NULL, probe->block);
}

/* The first ping waits for the connection too, and the least time leaves that out. */
static void on_pong(prober_t *self, probe_end_t *probe, uint64_t elapsed_ns) {
    uint64_t *least_ns = &probe->result.round_trip_ns;
    *least_ns = *least_ns ? MIN(*least_ns, elapsed_ns) : elapsed_ns;
    if (probe->answered < PINGS)
        ping(self, probe, NULL);
    else if (probe->loads)
        start_load(self, probe);
    else
        finish(self, probe, NULL);
}

/* Each answer lets two blocks go, so a slow link is never given more than it has shown that it can carry. */
static void on_block_answered(prober_t *self, probe_end_t *probe, uint64_t elapsed_ns) {
    for (int i = 0; i < 2 && elapsed_ns < LOAD_NS && probe->sent - probe->answered < MOST_BLOCKS_IN_FLIGHT &&
                    probe->sent < most_messages(probe);
         i++)
        send_next(self, probe, NULL, probe->block);
    if (probe->answered < probe->sent)
        return;
    probe->result.bytes_per_second = (probe->sent - PINGS) * BLOCK_BYTES * NS_PER_S / elapsed_ns;
    finish(self, probe, NULL);
}

static void on_arrival(prober_t *self, probe_end_t *probe) {
    uint64_t elapsed_ns = MAX(self->step.now_ns - probe->started_ns, 1);
    if (!probe->dials && probe->sent == most_messages(probe))
        drop(self, probe);
    else if (!probe->dials)
        send_next(self, probe, NULL, self->nothing);
    else if (++probe->answered <= PINGS)
        on_pong(self, probe, elapsed_ns);
    else if (probe->block)
        on_block_answered(self, probe, elapsed_ns);
}

void prober_on_transfer_event(prober_t *self, prober_step_t step, const transfer_event_t *event) {
    self->step = step;
    probe_end_t *probe = find(self, event->job);
    if (probe && event->kind == TRANSFER_RECEIVED)
        on_arrival(self, probe);
    else if (probe && event->status)
        finish(self, probe, status_clone(event->status));
    blob_release(event->blob);
    shoal_status_free(event->status);
}

void prober_on_tick(prober_t *self, prober_step_t step) {
    self->step = step;
    for (size_t i = self->probes.count; i-- > 0;) {
        probe_end_t *probe = &self->probes.items[i];
        if (self->step.now_ns < probe->deadline_ns)
            continue;
        const char *symptom = probe->block      ? "small messages cross, and large ones stall; check the MTU"
                              : probe->answered ? "it stopped answering"
                                                : "there was no answer; looking its name up may hang";
        finish(self, probe, shoal_status_new(SHOAL_DEADLINE_EXCEEDED, symptom));
    }
}
