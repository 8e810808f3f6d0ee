/* Whether peers can reach a worker. Once it has joined, another worker, the witness, dials its tensor port. */
#include "coordinator/core/state.h"

#define RETRY_NS (250 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_S)
#define UNREACHABLE_QUARANTINE_NS (30 * NS_PER_S) /* outlasts the pause and the probe that may renew it */

/* One failure may be that of a worker that is just leaving. */
enum { FAILURES_FOR_VERDICT = 2, MOST_CHECKS_AT_ONCE = MAX_PROBES / 4 };

/* An address that works on its own host proves little, so the first worker from elsewhere has it checked again. */
void reach_on_join(coordinator_t *self, const member_t *joiner) {
    VEC_EACH (member, &self->members)
        if ((*member)->reach.state == REACH_NEARBY && !share_domain(*member, joiner))
            (*member)->reach.state = REACH_UNKNOWN;
}

/* The next worker in another domain, or else in the same. Each attempt starts after the last one's witness. */
static const member_t *choose_witness(const coordinator_t *self, size_t index) {
    member_t *member = self->members.items[index];
    size_t count = self->members.count, chosen = 0;
    for (size_t i = 1; i <= count; i++) {
        size_t offset = (member->reach.witness_offset + i) % count;
        const member_t *other = self->members.items[(index + offset) % count];
        if (!offset || other->draining)
            continue;
        if (!chosen || !share_domain(member, other))
            chosen = offset;
        if (!share_domain(member, other))
            break;
    }
    member->reach.witness_offset = chosen;
    return chosen ? self->members.items[(index + chosen) % count] : NULL;
}

void reach_check_due(coordinator_t *self) {
    for (size_t i = 0; i < self->members.count && self->probes.count < MOST_CHECKS_AT_ONCE; i++) {
        member_t *member = self->members.items[i];
        if (member->reach.state != REACH_UNKNOWN || member->draining || self->now_ns < member->reach.due_ns)
            continue;
        const member_t *witness = choose_witness(self, i);
        if (witness && !probes_start(self, 0, witness->node, member->node, false))
            member->reach.state = REACH_PROBING;
    }
}

static void report(coordinator_t *self, member_t *member, const member_t *witness, const msg_probed_t *result) {
    const char *name = member->identity->name;
    text_t line = {0};
    text_printf(&line, "worker %s cannot reach worker %s at %s (%.*s)", witness->identity->name, name,
                member->identity->address, (int)MIN(strcspn(result->error, "\n"), 400), result->error);
    if (result->error_code != SHOAL_FAILED_PRECONDITION)
        text_printf(&line, "; set --advertise on %s to an address that its peers reach, or open that port to them",
                    name);
    coordinator_log(self, LOG_LEVEL_WARNING, NULL, member, "%s", line.data);
    TELL(self, member, advice, .text = line.data);
    free(member->reach.problem);
    member->reach.problem = text_take(&line);
}

/* The fault may be the witness's. So it takes two that are themselves within reach, or a job's own bad experience, to
 * keep a worker from jobs. */
static void on_failure(coordinator_t *self, member_t *member, const member_t *witness, const msg_probed_t *result) {
    if (++member->reach.failures == FAILURES_FOR_VERDICT)
        report(self, member, witness, result);
    member->reach.due_ns = self->now_ns + MIN(RETRY_NS * member->reach.failures, LONGEST_PAUSE_NS);
    bool credible = witness->reach.state == REACH_NEARBY || witness->reach.state == REACH_PROVEN;
    bool seconded = credible && member->reach.accuser && member->reach.accuser != witness->node;
    bool is_quarantined = self->now_ns < member->quarantined_until_ns;
    member->reach.accuser = credible ? witness->node : member->reach.accuser;
    if (seconded && !is_quarantined) {
        coordinator_log(self, LOG_LEVEL_WARNING, NULL, member, "worker %s is quarantined until its peers can reach it",
                        member->identity->name);
        timeline_add(self, TIMELINE_worker_set_aside, NULL, member, "worker %s is quarantined: peers cannot reach it",
                     member->identity->name);
    }
    if (seconded || is_quarantined) {
        member->reach.quarantined_until_ns = self->now_ns + UNREACHABLE_QUARANTINE_NS;
        member->quarantined_until_ns = MAX(member->quarantined_until_ns, member->reach.quarantined_until_ns);
        self->changed = true;
    }
}

static void on_success(coordinator_t *self, member_t *member, const member_t *witness) {
    if (member->reach.problem)
        coordinator_log(self, LOG_LEVEL_INFO, NULL, member, "worker %s can now reach worker %s",
                        witness->identity->name, member->identity->name);
    if (member->reach.quarantined_until_ns && member->reach.quarantined_until_ns == member->quarantined_until_ns) {
        member->quarantined_until_ns = 0;
        self->changed = true;
    }
    free(member->reach.problem);
    member->reach = (reach_t){.state = share_domain(member, witness) ? REACH_NEARBY : REACH_PROVEN};
    VEC_EACH (other, &self->members) /* one from elsewhere may have joined since the probe began */
        if (member->reach.state == REACH_NEARBY && !(*other)->draining && !share_domain(member, *other))
            member->reach.state = REACH_UNKNOWN;
}

void reach_on_probed(coordinator_t *self, const msg_probed_t *result) {
    member_t *member = map_get(&self->members_by_node, result->to);
    const member_t *witness = map_get(&self->members_by_node, result->from);
    if (!member || member->reach.state != REACH_PROBING)
        return;
    member->reach.state = REACH_UNKNOWN;
    member->reach.due_ns = self->now_ns + RETRY_NS;
    if (!witness || result->error_code == SHOAL_ABORTED)
        return;
    if (result->error_code)
        on_failure(self, member, witness, result);
    else
        on_success(self, member, witness);
}
