/* The state of membership.h, and what its files share. Only this folder includes it. */
#pragma once

#include "coordinator/core/membership/membership.h"

/* What probes have shown of a worker's address. */
typedef struct {
    enum { REACH_UNKNOWN, REACH_PROBING, REACH_NEARBY /* from its own domain */, REACH_PROVEN } state;
    uint64_t due_ns, quarantined_until_ns;
    uint64_t failed_for; /* the last prober that could not reach it, and can itself be reached */
    size_t failures, prober_offset;
    char *problem; /* or NULL */
} reach_t;

typedef struct {
    uint64_t id, from, to;
    uint64_t sessions[2]; /* of those two */
    uint64_t asker;       /* a client's session, or 0 for the check at a join */
    uint64_t deadline_ns;
} link_probe_t;

/* The losses of workers in one failure domain, each soon after the last. */
typedef struct {
    char *domain;
    uint64_t count, last_ns;
} crash_history_t;

struct membership {
    VEC(crash_history_t) crashes;
    node_list_t replaced; /* the last few nodes whose name another took */
    VEC(link_probe_t) probes;
};

struct membership_job {
    node_list_t denied; /* workers that its client has reported as faulty */
    uint64_t denied_until_ns;
};

struct membership_worker {
    bool draining;
    bool drain_is_revocable; /* an operator asked, and the worker has not been told */
    char *drain_refusal;     /* or NULL */
    bool is_quiet;           /* not heard for a part of the heartbeat timeout */
    uint64_t joined_ns, suspected_ns, quarantined_until_ns, crash_loop_until_ns;
    reach_t reach;
};

/* state.c */
membership_worker_t *membership_worker_new(void);
void membership_worker_destroy(membership_worker_t **state);

/* quarantine.c */
void quarantine_on_join(coordinator_t *self, member_t *member);
/* For a worker whose loss interrupts a job. Returns whether it keeps dying while a peer in its job does not. */
bool quarantine_on_loss(coordinator_t *self, const member_t *member);

/* reach.c */
void reach_on_join(coordinator_t *self, const member_t *joiner);
void reach_on_probed(coordinator_t *self, const msg_probed_t *result);
