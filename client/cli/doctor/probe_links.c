/* Which links are probed, and when: first all for their round trip, many at once, then each for its bandwidth while
 * its two workers do nothing else. */
#include "client/cli/doctor/diagnosis.h"

/* Dead addresses take seconds each, so they are waited for side by side. */
enum { PINGS_PER_WORKER = 8, OWN_PINGS = 32, MOST_UNDER_WAY = MAX_PROBES / 4, LOOKAHEAD = 4 * MOST_UNDER_WAY };

typedef VEC(checked_link_t *) link_queue_t;

static void add_link(diagnosis_t *self, checked_worker_t *from, checked_worker_t *to) {
    VEC_PUSH(&self->links, (checked_link_t){.from = from, .to = to});
}

/* Workers stand in a ring, and links come by their length along it, in both directions. So any first part of the list
 * is spread over all workers. */
static void choose_links(diagnosis_t *self) {
    VEC(checked_worker_t *) ring = {0};
    VEC_EACH (worker, &self->workers)
        if (worker->process)
            VEC_PUSH(&ring, worker);
    size_t count = ring.count, most = MAX((size_t)self->options.max_links, 2 * count);
    for (size_t length = 1; 2 * length <= count; length++) {
        size_t pairs = 2 * length == count ? length : count;
        for (size_t i = 0; i < pairs && self->links.count + 2 <= most; i++) {
            add_link(self, ring.items[i], ring.items[(i + length) % count]);
            add_link(self, ring.items[(i + length) % count], ring.items[i]);
        }
    }
    for (size_t i = 0; self->prober && i < count; i++)
        add_link(self, NULL, ring.items[i]);
    VEC_FREE(&ring);
}

static uint64_t node_of(const checked_worker_t *worker) {
    return worker ? worker->identity->node : CLIENT_NODE;
}

void diagnosis_on_probed(diagnosis_t *self, const msg_probed_t *result) {
    for (size_t i = 0; i < self->under_way.count; i++) {
        checked_link_t *link = self->under_way.items[i];
        if (node_of(link->from) != result->from || node_of(link->to) != result->to)
            continue;
        VEC_REMOVE(&self->under_way, i, 1);
        link->to->probes--;
        if (link->from)
            link->from->probes--;
        if (link->answered && result->error_code == SHOAL_ABORTED)
            return;
        bool faster = result->round_trip_ns && (!link->round_trip_ns || result->round_trip_ns < link->round_trip_ns);
        link->round_trip_ns = faster ? result->round_trip_ns : link->round_trip_ns;
        link->bytes_per_second = result->bytes_per_second;
        link->code = (shoal_code_t)result->error_code;
        link->error = arena_strndup(&self->arena, result->error, strcspn(result->error, "\n"));
        link->answered = true;
        return;
    }
}

static bool has_room(const diagnosis_t *self, const checked_link_t *link, bool loads) {
    size_t most = loads ? 1 : PINGS_PER_WORKER;
    if (link->from)
        return link->from->probes < most && link->to->probes < most;
    return link->to->probes < most && self->under_way.count < OWN_PINGS;
}

/* Starts those near the head of the queue whose workers are free. Returns the new head. */
static size_t start_some(diagnosis_t *self, link_queue_t *queue, size_t head, bool loads) {
    shell_lock(&self->shell);
    for (size_t i = head; i < MIN(queue->count, head + LOOKAHEAD) && self->under_way.count < MOST_UNDER_WAY; i++) {
        checked_link_t *link = queue->items[i];
        if (!has_room(self, link, loads))
            continue;
        queue->items[i] = queue->items[head++];
        VEC_PUSH(&self->under_way, link);
        link->to->probes++;
        if (link->from)
            link->from->probes++;
        SEND(&self->shell.outbox, self->session, probe, .from = node_of(link->from), .to = node_of(link->to),
             .loads = loads);
    }
    shell_unlock(&self->shell);
    return head;
}

/* The coordinator answers every order in bounded time, so this ends. */
static void probe_all(diagnosis_t *self, bool loads, uint64_t deadline_ns) {
    link_queue_t queue = {0};
    VEC_EACH (link, &self->links)
        if (!loads || (link->from && link_works(link)))
            VEC_PUSH(&queue, link);
    for (size_t head = 0; !self->lost; diagnosis_turn(self, UINT64_MAX)) {
        if (clock_now_ns() < deadline_ns)
            head = start_some(self, &queue, head, loads);
        if (!self->under_way.count)
            break;
    }
    VEC_FREE(&queue);
}

static void perform(void *context, const prober_effect_t *effect) {
    transfer_engine_t *engine = ((diagnosis_t *)context)->transfer_engine;
    if (effect->kind == PROBER_DO_ADMIT)
        transfer_admit(engine, effect->id, PROBE_EPOCH, CLIENT_NODE, effect->secret);
    else if (effect->kind == PROBER_DO_SEND)
        transfer_send(engine, effect->id, PROBE_EPOCH, effect->node, effect->address, effect->key, effect->blob);
    else
        transfer_forget(engine, effect->id);
}

prober_step_t diagnosis_prober_step(diagnosis_t *self) {
    return (prober_step_t){clock_now_ns(), &self->shell.outbox, perform, self};
}

static void on_transfer_event(void *context, const transfer_event_t *event) {
    diagnosis_t *self = context;
    shell_lock(&self->shell);
    prober_on_transfer_event(self->prober, diagnosis_prober_step(self), event);
    shell_unlock(&self->shell);
}

void diagnosis_probe_links(diagnosis_t *self) {
    shoal_status_t status = transfer_engine_new(
        &(transfer_engine_config_t){.handler = on_transfer_event, .context = self}, &self->transfer_engine);
    if (status)
        diagnosis_find_status(self, "links", "mend that on this host", status);
    else
        self->prober = prober_new(CLIENT_NODE);
    choose_links(self);
    uint64_t deadline_ns = clock_now_ns() + self->options.time_limit_ns;
    probe_all(self, false, deadline_ns);
    if (!self->options.quick)
        probe_all(self, true, deadline_ns);
    transfer_engine_destroy(&self->transfer_engine);
    prober_destroy(&self->prober);
}
