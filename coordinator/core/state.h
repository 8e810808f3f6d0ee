/* What the files of the coordinator's state machine share. */
#pragma once

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/lru.h"
#include "common/observe/trace/trace.h"
#include "coordinator/core/coordinator.h"
#include "coordinator/core/observe/history.h"

typedef struct cluster_job cluster_job_t;
typedef struct cached_plan cached_plan_t;

/* What probes have shown of a worker's address. */
typedef struct {
    enum { REACH_UNKNOWN, REACH_PROBING, REACH_NEARBY /* from its own domain */, REACH_PROVEN } state;
    uint64_t due_ns, accuser, quarantined_until_ns;
    size_t failures, witness_offset;
    char *problem; /* or NULL */
} reach_t;

typedef struct {
    uint64_t id, from, to;
    uint64_t sessions[2]; /* of those two */
    uint64_t asker;       /* a client's session, or 0 for the check at a join */
    uint64_t deadline_ns;
} link_probe_t;

typedef struct {
    char text[400];
    uint64_t made_ns;
} complaint_t;

/* The spare that was called for a quiet worker, and in which epoch of which job. */
typedef struct {
    uint64_t node, job, epoch;
} standby_t;

/* What a job's snapshots take of a worker's budget, as the worker last said. */
typedef struct {
    uint64_t job, bytes;
} stored_bytes_t;

/* The losses of workers in one failure domain, each soon after the last. */
typedef struct {
    char *domain;
    uint64_t count, last_ns;
} crash_history_t;

/* One physical device, and the worker actor that drives it. */
typedef struct {
    arena_t arena;
    const msg_join_t *identity;
    uint64_t node, session;
    cluster_job_t *job; /* that it computes for */
    size_t index;       /* among that job's members */
    map_t holds;        /* by id, the jobs that may have state here */
    VEC(stored_bytes_t) stored;
    bool draining;
    bool drain_is_revocable; /* an operator asked, and the worker has not been told */
    char *drain_refusal;     /* or NULL */
    bool is_quiet;           /* not heard for a part of the heartbeat timeout */
    standby_t standby;
    uint64_t joined_ns, suspected_ns, quarantined_until_ns, crash_loop_until_ns;
    reach_t reach;
    msg_usage_t usage;
    uint64_t launches, compute_ns, collective_ns;
    uint64_t peak_bytes; /* in its job's launches of this epoch, or those of a worker that was lost before it */
    member_watch_t watch;
    cluster_job_t *reserved_for; /* the scheduler's own */
} member_t;

typedef VEC(member_t *) member_list_t;
typedef VEC(uint64_t) node_list_t;

/* A snapshot's tensor, and where it is. */
typedef struct {
    digest_t digest;
    node_list_t replicas; /* both lists rise */
    node_list_t wanted;   /* where the newest snapshot needs it */
    bool is_committed;
} holding_t;

typedef enum {
    JOB_DETACHED,  /* no client; its lease runs */
    JOB_WAITING,   /* for workers */
    JOB_FENCING,   /* placed; workers say what they hold */
    JOB_RESTORING, /* tensors move to where they are needed */
    JOB_RUNNING,
    JOB_BROKEN, /* its client has been asked for a new epoch */
} job_phase_t;

/* The size of a snapshot. */
typedef struct {
    uint64_t shared_bytes; /* equal on all devices, so stored once on a worker */
    uint64_t total_bytes;
    VEC(uint64_t) fullest; /* at i, the other bytes on the i + 1 fullest devices */
} footprint_t;

/* What running out of memory has shown, and the estimate did not. */
typedef struct {
    uint64_t floor_bytes;     /* a worker needs this much for each device that it carries */
    node_list_t full_backups; /* workers that had no room for the job's copies */
    uint64_t state_bytes, learned_ns;
    uint64_t dropped_copies, drops, dropped_ns;
    double dropped_at_bytes; /* that were within its reach then */
    uint64_t retry_ns;       /* until then the job is not placed on less than its floor */
    uint64_t waits;          /* for room, since nothing else helped */
    struct {
        uint64_t node, sequence; /* no node: there is none, or it has been dealt with */
        uint64_t floor_bytes;    /* that it implies; 0 if memory was not the cause */
        uint64_t repeats;        /* failures in a row that have not raised the floor */
        uint64_t floor_before;   /* that command first failed */
    } failure;
} shortage_t;

/* A job's reservation of workers, during one look of the scheduler. */
typedef struct {
    member_list_t reservations;
    const char *fingerprint; /* NULL for any */
    size_t least, cursor;    /* the first `least` reservations are enough */
    uint64_t bytes;          /* that a further worker must have room for */
    bool is_settled, is_full;
    bool goes_back; /* to its proven workers */
    bool is_pinned; /* it may be left without workers, and its copies could then not make way for others */
} share_t;

/* How long a job without a client keeps its state. */
typedef struct {
    uint64_t since_ns, length_ns;
    uint64_t abandoned_ns; /* from when its client is taken to have ended */
    uint64_t session;      /* that it last had */
} lease_t;

/* Why a job was ended while its client was away. */
typedef struct {
    uint64_t job;
    shoal_status_t status;
} ending_t;

struct cluster_job {
    uint64_t id, epoch, session;
    job_phase_t phase;
    lease_t lease;
    arena_t arena;
    const msg_open_t *open; /* NULL while only workers have spoken of the job */
    msg_requirement_t requirement;
    char *fingerprint, *user;
    char *reason; /* why it waits */
    uint64_t opened_ns;
    uint64_t missing_since_ns; /* when some of its state was first found on no worker */
    VEC(char *) absent;        /* the names of workers that we do not hear, and that may be alive with some of it */
    uint64_t absent_ns;        /* when the last was added */
    bool is_adopted;           /* from another coordinator, and not yet restored */
    bool awaits_replicas;      /* its state is not all here, and no worker has joined since */
    uint64_t lost_bytes;       /* a lost member's peak, until the job is placed again */
    bool moving;               /* a planned restart has been asked for */

    member_list_t members; /* compute, in order */
    member_list_t backups; /* only hold copies */
    member_list_t fenced;  /* all that know this epoch, until the state is restored */
    int64_t *member_of;    /* for each logical device; NULL until this coordinator has placed the job */
    uint8_t link_secret[32];
    bool linked;        /* workers take tensor links under that secret */
    node_list_t denied; /* workers that its client has reported as faulty */
    uint64_t denied_until_ns;
    bool takes_any; /* worker, even one that is quarantined, since it has no other way to go on */
    bool has_had_last_call;
    bool is_stuck;   /* it waits for more than other jobs to move */
    bool is_untimed; /* as its client was last told */
    share_t share;
    footprint_t footprint, recent_peak; /* of its newest snapshot, and of the largest since `peak_ns` */
    uint64_t peak_ns;
    shortage_t shortage;
    struct {
        node_list_t nodes; /* in the order of their ranks */
        uint64_t epoch, sequence;
    } proven; /* the placement on which its newest command completed, so that all of its log fits there */
    double placed_bytes, best_bytes; /* within its reach when it was last placed, and at the most */
    uint64_t reduced_ns;             /* since when it has had less, or 0 */

    size_t awaited; /* answers, in a fence, a restore or a snapshot */
    map_t holdings; /* by digest.low */
    uint64_t replication_count;
    struct {
        uint64_t number, due_ns;
        size_t awaited;
    } inventory;
    struct {
        uint64_t from, to; /* nodes; 0 for none */
        uint64_t epoch, due_ns;
        size_t lacking;  /* SIZE_MAX until the copies have been ordered */
        bool has_linked; /* in this epoch */
    } handover;
    struct {
        enum { SNAPSHOT_NONE, SNAPSHOT_PINNING, SNAPSHOT_COPYING, SNAPSHOT_OFFERED } phase;
        uint64_t sequence, cost_ns;
        arena_t arena;
        VEC(msg_shard_t) shards;
    } snapshot;

    trace_t *trace; /* both are NULL unless it is traced */
    struct job_tracing *tracing;

    uint64_t compiling_bytes; /* its part of the coordinator's */
    uint64_t last_sequence;
    map_t pending;  /* by sequence */
    text_t stalled; /* commands behind one whose plan is not here */
    cached_plan_t *stalled_on;
    struct {
        digest_t key, cache_key;
    } last_plan;
    uint64_t launches, newest_launch, step;
    job_history_t history;
};

typedef struct {
    key_role_t role;
    bool is_operator;
    char *user;
    uint64_t asked_turn, asked_weight;
    member_t *member;
    cluster_job_t *job;
    bool is_doctor;
} session_t;

struct coordinator {
    coordinator_options_t options;
    map_t sessions;
    member_list_t members; /* in the order that they joined */
    map_t members_by_node;
    VEC(crash_history_t) crashes;
    node_list_t replaced;      /* the last few nodes whose name another took */
    VEC(cluster_job_t *) jobs; /* in the order that they came */
    map_t jobs_by_id;
    VEC(ending_t) endings;
    size_t traced_jobs;
    map_t plans;        /* by cache_key.low */
    map_t plan_aliases; /* those that were rewritten here, by alias_key.low */
    lru_t idle_plans;
    uint64_t plan_bytes, compiles, cache_hits, secret_count;
    uint64_t compiling_bytes;
    uint64_t turn; /* counts ticks, one of which follows each batch of messages */
    bool changed;  /* the scheduler must look again */
    uint64_t scheduled_ns;
    timeline_t timeline;
    VEC(link_probe_t) probes;
    complaint_t complaints[8]; /* a ring */
    size_t complaint_count;
    /* Of the current step. */
    uint64_t now_ns, wall_ns;
    coordinator_effects_t *effects;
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

static inline uint64_t coordinator_wall_ms(const coordinator_t *self) {
    return (self->options.started_wall_ns + self->now_ns - self->options.started_ns) / NS_PER_MS;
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

/* Of its state, that it is to have now. */
static inline size_t job_copies(const cluster_job_t *job) {
    return job->open->spec.copies - MIN(job->shortage.dropped_copies, job->open->spec.copies - 1);
}

static inline bool members_contain(const member_list_t *list, const member_t *member) {
    VEC_EACH (item, list)
        if (*item == member)
            return true;
    return false;
}

static inline bool nodes_contain(const node_list_t *nodes, uint64_t node) {
    VEC_EACH (item, nodes)
        if (*item == node)
            return true;
    return false;
}

/* coordinator.c */
/* The line is about `job` and `member`; either may be NULL. A member stands for its job too. */
void coordinator_log(coordinator_t *self, log_level_t level, const cluster_job_t *job, const member_t *member,
                     const char *format, ...) PRINTF_LIKE(5);
void coordinator_close(coordinator_t *self, uint64_t session, const char *reason);
/* A new secret at each call. */
digest_t coordinator_mint(coordinator_t *self);

/* observe/doctor.c */
/* False if the message is for another part. */
bool doctor_on_message(coordinator_t *self, uint64_t id, session_t *session, const message_t *message);
void doctor_on_complaint(coordinator_t *self, const char *text);

/* membership/probes.c */
/* Returns why it did not start, or NULL. */
const char *probes_start(coordinator_t *self, uint64_t asker, uint64_t from, uint64_t to, bool loads);
void probes_on_result(coordinator_t *self, uint64_t session, const msg_probed_t *result);
void probes_expire(coordinator_t *self);

/* membership/reach.c */
void reach_on_join(coordinator_t *self, const member_t *joiner);
void reach_check_due(coordinator_t *self);
void reach_on_probed(coordinator_t *self, const msg_probed_t *result);

/* membership/members.c */
/* A new list. */
member_list_t members_concatenate(const member_list_t *first, const member_list_t *second);
bool members_available(const coordinator_t *self, const member_t *member, const cluster_job_t *job);
void members_on_join(coordinator_t *self, uint64_t session, const msg_join_t *join);
/* Closes the session, and has the worker exit rather than try again. */
void members_dismiss(coordinator_t *self, uint64_t session, const char *reason);
void members_remove(coordinator_t *self, member_t *member, const char *reason, bool is_silent);
void members_on_link_failure(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_failed_t *failed);
void members_on_damage(coordinator_t *self, const member_t *member, cluster_job_t *job);
void members_on_fault_report(coordinator_t *self, cluster_job_t *job, uint64_t node);
/* Keeps the job off that worker for a while, unless it has no other. */
void members_deny(coordinator_t *self, cluster_job_t *job, uint64_t node);
void members_on_stored(member_t *member, const msg_stored_t *stored);
/* Has the worker drop all that it has of the job. */
void members_release(coordinator_t *self, member_t *member, cluster_job_t *job, uint64_t epoch);

/* membership/quarantine.c */
void quarantine_on_join(coordinator_t *self, member_t *member);
/* For a worker whose loss interrupts a job. Returns whether it keeps dying while a peer in its job does not. */
bool quarantine_on_loss(coordinator_t *self, const member_t *member);
void quarantine_clear(coordinator_t *self);

/* membership/drain.c */
/* Starts to empty the worker of that name, or each of its devices. */
SHOAL_MUST_USE shoal_status_t drain_start(coordinator_t *self, const char *name);
/* Once every job has its reservations: calls off the drains that a job could not bear. Returns whether there were
 * any. */
bool drain_review(coordinator_t *self);
/* Whether a drain that can be called off keeps a worker from the job. */
bool drain_is_in_the_way(const coordinator_t *self, const cluster_job_t *job);
void drain_call_off_for(coordinator_t *self, const cluster_job_t *job);
/* Tells the workers that have been emptied to leave. */
void drain_finish(coordinator_t *self);

/* recovery/handover.c */
/* The worker that would take what `leaver` holds of a job that is not running; or NULL. */
member_t *handover_find_heir(const coordinator_t *self, const cluster_job_t *job, const member_t *leaver);
/* A worker that is draining, and holds state of this job, which is not running and so cannot move; or NULL. */
member_t *handover_find_leaver(const coordinator_t *self, const cluster_job_t *job);
/* While job->holdings has the answers to an inventory. */
void handover_advance(coordinator_t *self, cluster_job_t *job);
void handover_on_failed(const member_t *member, const msg_failed_t *failed);

/* schedule/shortage.c */
/* A worker has failed the job, and not through a link. Returns whether it lacked memory that the job could be given. */
bool shortage_note_failure(coordinator_t *self, cluster_job_t *job, const member_t *member, const msg_failed_t *failed);
/* Before the next epoch. If what failed is to be tried again, changes what the job asks for so that it may succeed. */
void shortage_resolve(coordinator_t *self, cluster_job_t *job, bool retries);
void shortage_on_done(cluster_job_t *job, uint64_t sequence);
/* For a job that is about to be placed on its reservations. */
void shortage_on_placed(const coordinator_t *self, cluster_job_t *job);
/* Whether the job has lately lost room that it may well get back. */
bool shortage_may_pass(const coordinator_t *self, const cluster_job_t *job);
/* Forgets what is out of date. */
void shortage_review(coordinator_t *self, cluster_job_t *job);

/* recovery/standby.c */
/* Gives each quiet worker of a running job a spare, if there is one, and dismisses those that are of no more use. */
void standby_review(coordinator_t *self);

/* schedule/jobs.c */
cluster_job_t *jobs_find_or_add(coordinator_t *self, uint64_t id);
void jobs_on_open(coordinator_t *self, uint64_t session, const msg_open_t *open);
void jobs_detach(coordinator_t *self, cluster_job_t *job, bool is_silent);
/* Frees the job everywhere, and tells its client of an error. Takes `status`. */
void jobs_end(coordinator_t *self, cluster_job_t *job, shoal_status_t status);
void jobs_free(coordinator_t *self, cluster_job_t *job);
/* Forgets the epoch's work. */
void jobs_reset(coordinator_t *self, cluster_job_t *job);
/* Stops its workers, which are then free for others. */
void jobs_release(coordinator_t *self, cluster_job_t *job);
/* Asks the client for a new epoch. */
void jobs_restart(coordinator_t *self, cluster_job_t *job, const char *reason);
/* Likewise, for a worker that computed for it. */
void jobs_restart_without(coordinator_t *self, cluster_job_t *job, const member_t *lost, const char *reason,
                          bool is_unrelated);
void jobs_move(coordinator_t *self, cluster_job_t *job, const char *reason);
/* Tells the client why it waits, if that has changed. */
void jobs_wait(coordinator_t *self, cluster_job_t *job, msg_waiting_t waiting);
/* Ends every epoch, and so every link secret that a worker has been told. */
void jobs_change_secrets(coordinator_t *self);

/* schedule/leases.c */
lease_t leases_unclaimed(const coordinator_t *self);
void leases_start(const coordinator_t *self, cluster_job_t *job, bool is_silent);
void leases_on_hang_up(coordinator_t *self, uint64_t session);
/* Whether its client has ended, so that its state yields to any other need. */
bool leases_is_abandoned(const coordinator_t *self, const cluster_job_t *job);
/* Whether it is abandoned, or will be unless its client dials again at once. */
bool leases_will_yield(const coordinator_t *self, const cluster_job_t *job);
/* Whether the worker holds state whose client has yet to come to this coordinator, and may never. */
bool leases_may_yield_later(const member_t *member);
/* For a worker that is out of memory: ends the abandoned jobs there. Returns whether another try may find more. */
bool leases_yield_memory(coordinator_t *self, const member_t *member);
/* Ends the jobs whose lease has run out, and abandoned ones that are in the way. */
void leases_review(coordinator_t *self);
/* Borrows `status`, for leases_check_return to give to the client if it comes back. */
void leases_remember_end(coordinator_t *self, const cluster_job_t *job, shoal_status_t status);
SHOAL_MUST_USE shoal_status_t leases_check_return(const coordinator_t *self, const msg_open_t *open);
void leases_clear(coordinator_t *self);

/* schedule/schedule.c */
void schedule_jobs(coordinator_t *self);

/* schedule/shares.c */
/* Gives every job that has a client its reservations, until shares_clear. */
void shares_reserve(coordinator_t *self);
void shares_clear(coordinator_t *self);
size_t shares_fewest_workers(const cluster_job_t *job);
/* `fingerprint` may be NULL, for any. */
bool shares_suits(const coordinator_t *self, const cluster_job_t *job, const member_t *member, const char *fingerprint);
size_t shares_count_suited(const coordinator_t *self, const cluster_job_t *job, const char *fingerprint);
/* The numerics that the job has run with, or would start with. */
const char *shares_fingerprint(const coordinator_t *self, const cluster_job_t *job);
/* Whether the job would get what its floor asks for: now, or if it had the workers to itself. */
bool shares_would_meet_floor(coordinator_t *self, cluster_job_t *job);
bool shares_could_meet_floor(const coordinator_t *self, const cluster_job_t *job);
/* Once every job has its reservations: the memory of the best workers that the others have left it. */
double shares_bytes_within_reach(const coordinator_t *self, const cluster_job_t *job);
/* Whether the job would fit, by the estimate, without that worker. */
bool shares_can_spare(const coordinator_t *self, const cluster_job_t *job, const member_t *member);
/* A worker that holds nothing and could take this one's place in its job, in another domain if possible; or NULL. */
member_t *shares_find_spare(const coordinator_t *self, const member_t *member);
/* Refuses a requirement that no share of the workers here could meet. */
SHOAL_MUST_USE shoal_status_t shares_check_requirement(const coordinator_t *self, const cluster_job_t *job,
                                                       msg_requirement_t requirement);

/* schedule/footprint.c */
void bytes_sort_falling(uint64_t *bytes, size_t count);
void footprint_measure(const coordinator_t *self, cluster_job_t *job, const msg_shard_t *shards, size_t count);
/* Lets the recent peak fall back to the newest snapshot's size. */
void footprint_review(const coordinator_t *self, cluster_job_t *job);

/* schedule/budget.c */
/* Each is for the fullest of `workers` workers. The last covers the first two, and the state that no program takes. */
uint64_t budget_required_for_programs(const cluster_job_t *job, msg_requirement_t requirement, size_t workers);
uint64_t budget_required_for_floor(const cluster_job_t *job, size_t workers);
uint64_t budget_required_to_compute(const cluster_job_t *job, size_t workers);
/* The floor that rules out the job's present placement on this worker. */
uint64_t budget_floor_above(const member_t *member, const cluster_job_t *job);
/* UINT64_MAX if it has no limit. */
uint64_t budget_of(const member_t *member);
uint64_t budget_stored(const member_t *member, const cluster_job_t *job);
/* Its budget, less the copies of other jobs that cannot make way. */
uint64_t budget_offered(const coordinator_t *self, const member_t *member, const cluster_job_t *job);
/* The least that any of these workers offers, as a part of what the job needs of each; at most 1. */
double budget_fit(const coordinator_t *self, const cluster_job_t *job, const member_list_t *workers);
/* What is left of its budget beside other jobs, counting those that have reserved it. */
uint64_t budget_to_spare(const coordinator_t *self, const member_t *member, const cluster_job_t *job);
bool budget_can_back_up(const coordinator_t *self, const member_t *member, const cluster_job_t *job);
/* Whether the job need not wait for other jobs' copies to leave a worker that it has reserved. */
bool budget_is_clear(const coordinator_t *self, const member_t *member, const cluster_job_t *job);

/* recovery/recovery.c */
/* Starts the epoch on job->members and job->backups. */
void recovery_start(coordinator_t *self, cluster_job_t *job);
/* Lets a further worker into the epoch, to hold copies. */
void recovery_invite(coordinator_t *self, cluster_job_t *job, member_t *member);
void recovery_on_held(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_held_t *held);
/* Lets these two workers, and no others, exchange copies of a job that is not running. */
void recovery_link(coordinator_t *self, cluster_job_t *job, uint64_t epoch, const member_t *first, member_t *second);
/* The job waits for a worker of this name before it takes any state for lost, until one joins. */
void recovery_note_absent(const coordinator_t *self, cluster_job_t *job, const char *name);
void recovery_on_join(cluster_job_t *job, const char *name);
void recovery_forget_absent(cluster_job_t *job);
/* For a job that is not running: finds out whether it waits in vain, since its state is gone, and what a draining
 * worker has yet to hand over. May end the job. */
void recovery_take_inventory(coordinator_t *self, cluster_job_t *job);
void recovery_on_inventory(coordinator_t *self, const member_t *member, const msg_inventory_t *inventory);
void recovery_on_replicated(coordinator_t *self, cluster_job_t *job);
void recovery_on_snapshot(coordinator_t *self, cluster_job_t *job, const msg_snapshot_t *snapshot);
void recovery_on_manifest(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_manifest_t *manifest);
void recovery_on_keep(coordinator_t *self, cluster_job_t *job);
void recovery_reset(cluster_job_t *job);

/* recovery/copies.c */
void copies_note(cluster_job_t *job, digest_t digest, uint64_t node);
bool copies_exist(const cluster_job_t *job, const msg_shard_t *shards, size_t count);
/* Decides where each tensor must be. */
void copies_plan(const coordinator_t *self, cluster_job_t *job, const msg_shard_t *shards, size_t count);
/* Starts the copies that are lacking, and returns how many. */
size_t copies_make(coordinator_t *self, cluster_job_t *job);
/* Before a restore's copies: has workers drop what it does not need, and what is already wherever it must be. */
void copies_drop_surplus(coordinator_t *self, cluster_job_t *job);
/* Has others send `spare` what `quiet` holds of the committed snapshot. Those copies do not count as held. */
void copies_duplicate(coordinator_t *self, cluster_job_t *job, const member_t *quiet, const member_t *spare);
/* Returns how many tensors `from` holds and `to`, which may be NULL, does not. With an `epoch`, has them sent. */
size_t copies_hand_over(coordinator_t *self, cluster_job_t *job, uint64_t epoch, const member_t *from,
                        const member_t *to);
/* Has workers drop all but what copies_plan last decided. */
void copies_prune(coordinator_t *self, cluster_job_t *job);
void copies_clear(cluster_job_t *job);

/* schedule/domains.c */
/* How far apart copies can be, the safest first. */
typedef enum { APART_DOMAINS, APART_PROCESSES, APART_DEVICES, SEPARATIONS } separation_t;

/* Workers that may be given copies. */
typedef struct {
    member_list_t workers;
    size_t apart[SEPARATIONS]; /* how many of each they span, up to the job's copies */
    size_t stride;             /* the most neighbours that share a domain */
} candidates_t;

/* How many failure domains these workers span, up to `most`. */
size_t domains_count(const member_list_t *workers, size_t most);
/* Higher if copies on these workers are further apart. */
size_t domains_protection(const member_list_t *workers, size_t copies);
/* Takes `workers`. */
candidates_t domains_survey(member_list_t workers, size_t copies);
/* Adds candidates to `chosen` until it has its copies, as far apart as can be. Those in `replicas` are preferred,
 * and then those from index `start` on. */
void domains_spread(const candidates_t *candidates, const member_list_t *replicas, size_t start, member_list_t *chosen);

/* dispatch/stream.c */
void stream_on_command(coordinator_t *self, cluster_job_t *job, const message_t *message);
void stream_on_done(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_done_t *done);
/* Goes on after job->stalled_on has been compiled. */
void stream_resume(coordinator_t *self, cluster_job_t *job);
void stream_reset(coordinator_t *self, cluster_job_t *job);

/* observe/tracing.c. All do nothing for a job that is not traced. */
void tracing_on_open(coordinator_t *self, cluster_job_t *job);
void tracing_on_end(coordinator_t *self, cluster_job_t *job);
void tracing_free(coordinator_t *self, cluster_job_t *job);
/* Starts to learn the worker's clock. */
void tracing_on_placed(coordinator_t *self, cluster_job_t *job, const member_t *member);
void tracing_forget(cluster_job_t *job, const member_t *member);
void tracing_on_pull(coordinator_t *self, cluster_job_t *job, const msg_trace_pull_t *pull);
void tracing_on_batch(coordinator_t *self, const member_t *member, const msg_trace_batch_t *batch);
/* After each event: records the phases that have ended. */
void tracing_watch(coordinator_t *self);

/* dispatch/plans.c */
struct cached_plan {
    digest_t key;
    digest_t cache_key, alias_key; /* `key` and `plan_key`, each joined with the user. Workers know the second */
    enum { PLAN_NO_SOURCE, PLAN_COMPILING, PLAN_COMPILED } state;
    arena_t arena;
    msg_plan_t plan, workers_plan;
    wire_BYTES sealed;
    digest_t plan_key;
    digest_t user;
    uint64_t asked_session, asked_turn; /* when it was last found compiled */
    node_list_t askers;                 /* jobs */
    size_t users;
    lru_link_t idle;
};
/* Finds the plan, or asks the job's client for its source. It is not evicted until released. */
cached_plan_t *plans_acquire(coordinator_t *self, cluster_job_t *job, digest_t key);
void plans_release(coordinator_t *self, cached_plan_t *plan);
void plans_on_compile(coordinator_t *self, cluster_job_t *job, const msg_compile_t *compile);
void plans_on_compiled(coordinator_t *self, compile_task_t *task);
void plans_on_missing(coordinator_t *self, member_t *member, const msg_missing_t *missing);
void plans_clear(coordinator_t *self);

/* observe/status.c */
void status_on_query(coordinator_t *self, uint64_t session, const msg_status_query_t *query);
/* It points into the job. */
msg_job_status_t status_of_job(const coordinator_t *self, const cluster_job_t *job, bool curves, arena_t *arena);

/* observe/pace.c */
/* For a job that has been placed anew. */
void pace_restart(cluster_job_t *job);
/* A worker has completed its part of a launch, which may be `on_all` of the job's workers. */
void pace_on_done(member_t *member, const msg_cost_t *cost, bool on_all);
/* All have. */
void pace_on_launch(coordinator_t *self, cluster_job_t *job, uint64_t step);
void pace_on_progress(const coordinator_t *self, cluster_job_t *job, const msg_progress_t *progress);

/* observe/timeline.c */
/* `job` and `member` may be NULL. */
void timeline_add(coordinator_t *self, timeline_kind_t kind, const cluster_job_t *job, const member_t *member,
                  const char *format, ...) PRINTF_LIKE(5);
void timeline_on_open(coordinator_t *self, cluster_job_t *job, bool is_new);
void timeline_on_running(coordinator_t *self, cluster_job_t *job);
void timeline_on_interrupted(coordinator_t *self, cluster_job_t *job, const char *reason);
/* If the job ends now, it has failed of this. NULL takes that back. */
void timeline_note_failure(cluster_job_t *job, const char *error);
/* Borrows `status`. */
void timeline_on_end(coordinator_t *self, cluster_job_t *job, shoal_status_t status);
/* One for each kind. */
const msg_event_count_t *timeline_counts(const timeline_t *self, arena_t *arena);
void timeline_clear(timeline_t *self);
void job_history_free(job_history_t *self);
