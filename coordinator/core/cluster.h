/* The three records that every part of the core works on: the cluster, a job, and a worker.
 *
 * A record holds the few facts that all parts read, and a pointer for each part that knows more. What such a pointer
 * leads to is defined in that part's private.h, which only its own folder includes, so the others can but call the
 * verbs in its public header. The shared facts have one writer too, which is named above them. */
#pragma once

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/map.h"
#include "coordinator/core/coordinator.h"

typedef struct cluster_job cluster_job_t;

typedef struct membership membership_t;
typedef struct membership_job membership_job_t;
typedef struct membership_worker membership_worker_t;
typedef struct schedule schedule_t;
typedef struct schedule_job schedule_job_t;
typedef struct schedule_worker schedule_worker_t;
typedef struct recovery_job recovery_job_t;
typedef struct recovery_worker recovery_worker_t;
typedef struct dispatch dispatch_t;
typedef struct dispatch_job dispatch_job_t;
typedef struct observe observe_t;
typedef struct observe_job observe_job_t;
typedef struct observe_worker observe_worker_t;

/* One physical device, and the worker actor that drives it. */
typedef struct {
    /* Written by membership. */
    arena_t arena;
    const msg_join_t *identity;
    uint64_t node, session;
    map_t holds; /* by id, the jobs that may have state here */
    /* Written by schedule. */
    cluster_job_t *job; /* that it computes for */
    size_t index;       /* its rank among that job's members */

    membership_worker_t *membership;
    schedule_worker_t *schedule;
    recovery_worker_t *recovery;
    observe_worker_t *observe;
} member_t;

typedef VEC(member_t *) member_list_t;
typedef VEC(uint64_t) node_list_t;

/* schedule/jobs.c draws how one leads to another. */
typedef enum {
    JOB_DETACHED,  /* no client; its lease runs */
    JOB_WAITING,   /* for workers */
    JOB_FENCING,   /* placed; workers say what they hold */
    JOB_RESTORING, /* tensors move to where they are needed */
    JOB_RUNNING,
    JOB_BROKEN, /* its client has been asked for a new epoch */
} job_phase_t;

struct cluster_job {
    /* Written by schedule. */
    uint64_t id, epoch, session;
    job_phase_t phase;
    arena_t arena;
    const msg_open_t *open; /* NULL while only workers have spoken of the job */
    char *user;
    member_list_t members; /* compute, in the order of their ranks */
    member_list_t backups; /* only hold copies */
    int64_t *member_of;    /* a rank for each logical device; NULL until this coordinator has placed the job */

    membership_job_t *membership;
    schedule_job_t *schedule;
    recovery_job_t *recovery;
    dispatch_job_t *dispatch;
    observe_job_t *observe;
};

/* A control connection: a worker's, a client's, or one that has yet to say. */
typedef struct {
    /* Written by coordinator.c. */
    key_role_t role;
    bool is_operator;
    char *user;
    uint64_t asked_turn, asked_weight;
    /* Written by membership. */
    member_t *member;
    /* Written by schedule. */
    cluster_job_t *job;
    /* Written by observe. */
    bool is_doctor;
} session_t;

struct coordinator {
    /* Written by coordinator.c. */
    coordinator_options_t options;
    map_t sessions;
    uint64_t secret_count;
    uint64_t turn;            /* counts ticks, one of which follows each batch of messages */
    uint64_t now_ns, wall_ns; /* of the event that is being handled */
    coordinator_effects_t *effects;
    /* Written by membership. */
    member_list_t members; /* in the order that they joined */
    map_t members_by_node;
    /* Written by schedule. */
    VEC(cluster_job_t *) jobs; /* in the order that they came */
    map_t jobs_by_id;

    membership_t *membership;
    schedule_t *schedule;
    dispatch_t *dispatch;
    observe_t *observe;
};

/* `to` is a member or a job. */
#define TELL(self, to, name, ...) SEND((self)->effects->outbox, (to)->session, name, __VA_ARGS__)
#define FORWARD(self, to, name, body) \
    message_encode(MSG_##name, body, outbox_to((self)->effects->outbox, (to)->session))

static inline msg_stamp_t job_stamp(const cluster_job_t *job, uint64_t sequence) {
    return (msg_stamp_t){.job = job->id, .epoch = job->epoch, .sequence = sequence};
}

/* Where the run of devices that are on the same worker as devices[first] ends. */
static inline size_t job_run_end(const cluster_job_t *job, wire_INTS devices, size_t first) {
    size_t end = first + 1;
    while (end < devices.count && job->member_of[devices.items[end]] == job->member_of[devices.items[first]])
        end++;
    return end;
}

static inline bool share_domain(const member_t *a, const member_t *b) {
    return strcmp(a->identity->domain, b->identity->domain) == 0;
}

/* The devices of one process are NAME/0, NAME/1 and so on. */
static inline bool share_process(const member_t *a, const member_t *b) {
    const char *name = a->identity->name, *slash = strrchr(name, '/');
    return a == b || (slash && strncmp(name, b->identity->name, slash + 1 - name) == 0 && share_domain(a, b));
}

/* Whether it has been placed, by any coordinator. From then on it has state to lose. */
static inline bool job_has_started(const cluster_job_t *job) {
    return job->member_of || job->open->previous.count;
}

/* Whether its workers are in its epoch. */
static inline bool job_is_under_way(const cluster_job_t *job) {
    return job->phase >= JOB_FENCING && job->phase <= JOB_RUNNING;
}

static inline bool members_contain(const member_list_t *list, const member_t *member) {
    VEC_EACH (item, list)
        if (*item == member)
            return true;
    return false;
}

static inline void members_drop(member_list_t *list, const member_t *member) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == member)
            VEC_REMOVE(list, i, 1);
}

/* A new list. */
static inline member_list_t members_concatenate(const member_list_t *first, const member_list_t *second) {
    member_list_t both = {0};
    VEC_EACH (member, first)
        VEC_PUSH(&both, *member);
    VEC_EACH (member, second)
        VEC_PUSH(&both, *member);
    return both;
}

static inline bool nodes_contain(const node_list_t *nodes, uint64_t node) {
    VEC_EACH (item, nodes)
        if (*item == node)
            return true;
    return false;
}

/* Ends the session at once for the core, and for the shell after it has sent the outbox. */
void coordinator_close(coordinator_t *self, uint64_t session, const char *reason);
/* A new secret at each call. */
digest_t coordinator_mint(coordinator_t *self);
