/* Probes of tensor links, from the order to both ends until the result.
 *
 * A worker takes a link only from a peer that knows a secret. So a probe mints one and tells both ends; one dials the
 * other, and reports. Both are then told to forget the secret, also if an end leaves or no report comes. The result
 * goes to the doctor that asked, or else to reach.c. */
#include <assert.h>

#include "common/net/transfer/prober.h"
#include "coordinator/core/membership/private.h"

/* The end that dials gives up first, and says why. */
#define PATIENCE_NS (PROBE_TIMEOUT_NS + 5 * NS_PER_S)

static size_t count_at(const coordinator_t *self, uint64_t node) {
    size_t count = 0;
    VEC_EACH (probe, &self->membership->probes)
        count += probe->from == node || probe->to == node;
    return count;
}

/* Node 0 is the asker. The session is 0 for an end that has left. */
static uint64_t session_of(const coordinator_t *self, uint64_t node, uint64_t asker) {
    const member_t *member = map_get(&self->members_by_node, node);
    return member ? member->session : !node && map_get(&self->sessions, asker) ? asker : 0;
}

const char *probes_start(coordinator_t *self, uint64_t asker, uint64_t from, uint64_t to, bool loads) {
    const member_t *dialer = map_get(&self->members_by_node, from), *target = map_get(&self->members_by_node, to);
    link_probe_t probe = {.from = from, .to = to, .asker = asker, .deadline_ns = self->now_ns + PATIENCE_NS};
    probe.sessions[0] = session_of(self, from, asker);
    if (!target || !probe.sessions[0] || from == to)
        return "a worker has left";
    if (self->membership->probes.count >= MAX_PROBES || count_at(self, to) >= MAX_PROBES_PER_WORKER ||
        (dialer && count_at(self, from) >= MAX_PROBES_PER_WORKER))
        return "too many probes are under way";
    probe.sessions[1] = target->session;
    const digest_t minted[] = {coordinator_mint(self), coordinator_mint(self)};
    _Static_assert(sizeof minted == LINK_SECRET_BYTES, "");
    uint8_t secrets[2][LINK_SECRET_BYTES];
    for (size_t end = 0; end < 2; end++)
        memcpy(secrets[end], minted, sizeof minted);
    if (!dialer)
        transfer_client_secret(secrets[1], secrets[0]);
    probe.id = coordinator_mint(self).low | TRANSFER_PROBE_BIT;
    loads = loads && dialer && !dialer->job && !target->job;
    for (size_t end = 0; end < 2; end++)
        SEND(self->effects->outbox, probe.sessions[end], probe, .from = from, .to = to, .loads = loads, .id = probe.id,
             .secret = {secrets[end], LINK_SECRET_BYTES}, .address = target->identity->address);
    VEC_PUSH(&self->membership->probes, probe);
    return NULL;
}

static void finish(coordinator_t *self, size_t index, msg_probed_t result) {
    assert(index < self->membership->probes.count);
    link_probe_t probe = self->membership->probes.items[index];
    VEC_REMOVE(&self->membership->probes, index, 1);
    result.from = probe.from;
    result.to = probe.to;
    for (size_t end = 0; end < 2; end++)
        if (map_get(&self->sessions, probe.sessions[end]))
            SEND(self->effects->outbox, probe.sessions[end], probe, .id = probe.id);
    if (!probe.asker)
        reach_on_probed(self, &result);
    else if (map_get(&self->sessions, probe.asker))
        message_encode(MSG_probed, &result, outbox_to(self->effects->outbox, probe.asker));
}

static bool has_both_ends(const coordinator_t *self, const link_probe_t *probe) {
    return map_get(&self->sessions, probe->sessions[0]) && map_get(&self->sessions, probe->sessions[1]);
}

void probes_on_result(coordinator_t *self, uint64_t session, const msg_probed_t *result) {
    for (size_t i = self->membership->probes.count; i-- > 0;) {
        const link_probe_t *probe = &self->membership->probes.items[i];
        if (probe->id == result->id && probe->sessions[0] == session && has_both_ends(self, probe))
            finish(self, i, *result);
    }
}

void probes_expire(coordinator_t *self) {
    for (size_t i = self->membership->probes.count; i-- > 0;) {
        const link_probe_t *probe = &self->membership->probes.items[i];
        const char *why = !has_both_ends(self, probe)          ? "a worker has left"
                          : self->now_ns >= probe->deadline_ns ? "the end that dials gave no result"
                                                               : NULL;
        if (why)
            finish(self, i, (msg_probed_t){.error_code = SHOAL_ABORTED, .error = why});
    }
}
