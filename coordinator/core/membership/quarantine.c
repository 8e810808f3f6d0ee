/* The crash-loop guard. A worker that keeps dying interrupts its job at each death, and makes it move at each return.
 * So it has to stay up for a while before it is used again, and twice as long after each further loss.
 *
 * The record is of its failure domain, since a new process often has a new name. Only workers that join are held back,
 * so the others in that domain go on. */
#include "coordinator/core/membership/private.h"
#include "coordinator/core/observe/observe.h"

#define FIRST_QUARANTINE_NS NS_PER_S
#define LONGEST_QUARANTINE_NS (600 * NS_PER_S)
/* A domain that has lost no worker for this long after its quarantine starts afresh. */
#define PROBATION_NS (600 * NS_PER_S)

static uint64_t quarantine_ns(const crash_history_t *history) {
    return history->count < 2 ? 0 : MIN(FIRST_QUARANTINE_NS << MIN(history->count - 2, 20), LONGEST_QUARANTINE_NS);
}

static void forget(coordinator_t *self, size_t index) {
    free(self->membership->crashes.items[index].domain);
    VEC_REMOVE(&self->membership->crashes, index, 1);
}

static crash_history_t *find_history(coordinator_t *self, const member_t *member) {
    for (size_t i = self->membership->crashes.count; i-- > 0;)
        if (self->now_ns - self->membership->crashes.items[i].last_ns >=
            quarantine_ns(&self->membership->crashes.items[i]) + PROBATION_NS)
            forget(self, i);
    VEC_EACH (history, &self->membership->crashes)
        if (strcmp(history->domain, member->identity->domain) == 0)
            return history;
    return NULL;
}

void quarantine_on_join(coordinator_t *self, member_t *member) {
    const crash_history_t *history = find_history(self, member);
    if (!history || !quarantine_ns(history))
        return;
    member->membership->crash_loop_until_ns = self->now_ns + quarantine_ns(history);
    const char *line =
        arena_printf(&member->arena, "worker %s is quarantined for %s: its failure domain has lost a worker %zu times",
                     member->identity->name, label_duration(quarantine_ns(history)).text, (size_t)history->count);
    observe_log(self, LOG_LEVEL_WARNING, NULL, member, "%s", line);
    timeline_add(self, TIMELINE_worker_set_aside, NULL, member, "%s", line);
}

bool quarantine_on_loss(coordinator_t *self, const member_t *member) {
    crash_history_t *history = find_history(self, member);
    if (!history) {
        if (self->membership->crashes.count == MAX_WORKERS)
            forget(self, 0);
        VEC_PUSH(&self->membership->crashes, (crash_history_t){mem_strdup(member->identity->domain), 1, self->now_ns});
        return false;
    }
    /* The devices of one host die together, which is one loss. */
    if (member->membership->joined_ns < history->last_ns)
        return false;
    bool has_steady_peer = false;
    for (size_t i = 0; member->job && i < member->job->members.count; i++)
        has_steady_peer |= member->job->members.items[i]->membership->joined_ns < history->last_ns;
    history->count++;
    history->last_ns = self->now_ns;
    return has_steady_peer;
}

void quarantine_lift(member_t *member) {
    member->membership->crash_loop_until_ns = 0;
}
