/* Whether peers can reach a worker.
 *
 * A worker dials the coordinator, so it can join with an address that is of no use to anyone else, and the first sign
 * would be a job that fails. So once it has joined, another worker, the prober, dials its tensor port.
 *
 *   UNKNOWN --> PROBING --> PROVEN    reached from another failure domain
 *      ^           |    +-> NEARBY    reached from its own; checked again when a worker from elsewhere joins
 *      +-----------+                  not reached; the next worker tries after a pause
 *
 * Jobs do not wait for this. A worker is used until it has been shown to be out of reach. */
#include <assert.h>

#include "coordinator/core/membership/private.h"
#include "coordinator/core/observe/observe.h"
#include "coordinator/core/schedule/schedule.h"

#define RETRY_NS (250 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_S)
#define UNREACHABLE_QUARANTINE_NS (30 * NS_PER_S) /* outlasts the pause and the probe that may renew it */

/* One failure may be that of a worker that is just leaving. */
enum { FAILURES_FOR_VERDICT = 2, MOST_CHECKS_AT_ONCE = MAX_PROBES / 4 };

/* An address that works on its own host proves little, so the first worker from elsewhere has it checked again. */
void reach_on_join(coordinator_t *self, const member_t *joiner) {
    VEC_EACH (member, &self->members)
        if ((*member)->membership->reach.state == REACH_NEARBY && !share_domain(*member, joiner))
            (*member)->membership->reach.state = REACH_UNKNOWN;
}

/* The next worker in another domain, or else in the same. Each attempt starts after the last one's prober. */
static const member_t *choose_prober(const coordinator_t *self, size_t index) {
    member_t *member = self->members.items[index];
    size_t count = self->members.count, chosen = 0;
    for (size_t i = 1; i <= count; i++) {
        size_t offset = (member->membership->reach.prober_offset + i) % count;
        const member_t *other = self->members.items[(index + offset) % count];
        if (!offset || other->membership->draining)
            continue;
        if (!chosen || !share_domain(member, other))
            chosen = offset;
        if (!share_domain(member, other))
            break;
    }
    member->membership->reach.prober_offset = chosen;
    return chosen ? self->members.items[(index + chosen) % count] : NULL;
}

void reach_check_due(coordinator_t *self) {
    for (size_t i = 0; i < self->members.count && self->membership->probes.count < MOST_CHECKS_AT_ONCE; i++) {
        member_t *member = self->members.items[i];
        if (member->membership->reach.state != REACH_UNKNOWN || member->membership->draining ||
            self->now_ns < member->membership->reach.due_ns)
            continue;
        const member_t *prober = choose_prober(self, i);
        if (prober && !probes_start(self, 0, prober->node, member->node, false))
            member->membership->reach.state = REACH_PROBING;
    }
}

static void report(coordinator_t *self, member_t *member, const member_t *prober, const msg_probed_t *result) {
    const char *name = member->identity->name;
    text_t line = {0};
    text_printf(&line, "worker %s cannot reach worker %s at %s (%.*s)", prober->identity->name, name,
                member->identity->address, (int)MIN(strcspn(result->error, "\n"), 400), result->error);
    if (result->error_code != SHOAL_FAILED_PRECONDITION)
        text_printf(&line, "; set --advertise on %s to an address that its peers reach, or open that port to them",
                    name);
    observe_log(self, LOG_LEVEL_WARNING, NULL, member, "%s", line.data);
    TELL(self, member, advice, .text = line.data);
    free(member->membership->reach.problem);
    member->membership->reach.problem = text_take(&line);
}

/* The fault may be the prober's. So it takes two that are themselves within reach, or a job's own bad experience, to
 * keep a worker from jobs. */
static void on_failure(coordinator_t *self, member_t *member, const member_t *prober, const msg_probed_t *result) {
    assert(prober != member && result->error_code);
    if (++member->membership->reach.failures == FAILURES_FOR_VERDICT)
        report(self, member, prober, result);
    member->membership->reach.due_ns =
        self->now_ns + MIN(RETRY_NS * member->membership->reach.failures, LONGEST_PAUSE_NS);
    bool credible = prober->membership->reach.state == REACH_NEARBY || prober->membership->reach.state == REACH_PROVEN;
    bool seconded =
        credible && member->membership->reach.failed_for && member->membership->reach.failed_for != prober->node;
    bool is_quarantined = self->now_ns < member->membership->quarantined_until_ns;
    member->membership->reach.failed_for = credible ? prober->node : member->membership->reach.failed_for;
    if (seconded && !is_quarantined) {
        observe_log(self, LOG_LEVEL_WARNING, NULL, member, "worker %s is quarantined until its peers can reach it",
                    member->identity->name);
        timeline_add(self, TIMELINE_worker_set_aside, NULL, member, "worker %s is quarantined: peers cannot reach it",
                     member->identity->name);
    }
    if (seconded || is_quarantined) {
        member->membership->reach.quarantined_until_ns = self->now_ns + UNREACHABLE_QUARANTINE_NS;
        member->membership->quarantined_until_ns =
            MAX(member->membership->quarantined_until_ns, member->membership->reach.quarantined_until_ns);
        schedule_request(self);
    }
}

static void on_success(coordinator_t *self, member_t *member, const member_t *prober) {
    if (member->membership->reach.problem)
        observe_log(self, LOG_LEVEL_INFO, NULL, member, "worker %s can now reach worker %s", prober->identity->name,
                    member->identity->name);
    if (member->membership->reach.quarantined_until_ns &&
        member->membership->reach.quarantined_until_ns == member->membership->quarantined_until_ns) {
        member->membership->quarantined_until_ns = 0;
        schedule_request(self);
    }
    free(member->membership->reach.problem);
    member->membership->reach = (reach_t){.state = share_domain(member, prober) ? REACH_NEARBY : REACH_PROVEN};
    VEC_EACH (other, &self->members) /* one from elsewhere may have joined since the probe began */
        if (member->membership->reach.state == REACH_NEARBY && !(*other)->membership->draining &&
            !share_domain(member, *other))
            member->membership->reach.state = REACH_UNKNOWN;
}

void reach_on_probed(coordinator_t *self, const msg_probed_t *result) {
    member_t *member = map_get(&self->members_by_node, result->to);
    const member_t *prober = map_get(&self->members_by_node, result->from);
    if (!member || member->membership->reach.state != REACH_PROBING)
        return;
    member->membership->reach.state = REACH_UNKNOWN;
    member->membership->reach.due_ns = self->now_ns + RETRY_NS;
    if (!prober || result->error_code == SHOAL_ABORTED)
        return;
    if (result->error_code)
        on_failure(self, member, prober, result);
    else
        on_success(self, member, prober);
}

const char *reach_problem(const member_t *member) {
    return member->membership->reach.problem;
}
