/* The state of schedule.h, and what its files share. Only this folder includes it. */
#pragma once

#include "coordinator/core/schedule/schedule.h"

/* What a job's snapshots take of a worker's budget, as the worker last said. */
typedef struct {
    uint64_t job, bytes;
} stored_bytes_t;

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
    double dropped_at_bytes; /* that were available to it then */
    uint64_t retry_ns;       /* until then the job is not placed on less than its floor */
    uint64_t waits;          /* for room, since nothing else helped */
    struct {
        uint64_t node, sequence; /* no node: there is none, or it has been dealt with */
        uint64_t floor_bytes;    /* that it implies; 0 if memory was not the cause */
        uint64_t repeats;        /* failures in a row that have not raised the floor */
        uint64_t floor_before;   /* that command first failed */
    } failure;
} shortage_t;

/* A job's reservation of workers, during one pass of the scheduler. */
typedef struct {
    member_list_t reservations;
    const char *fingerprint; /* NULL for any */
    size_t least, cursor;    /* the first `least` reservations are enough */
    uint64_t bytes;          /* that a further worker must have room for */
    bool is_settled, is_full;
    bool goes_back;    /* to its proven workers */
    bool is_immovable; /* it may be left without workers, and its copies could then not make way for others */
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
} tombstone_t;

struct schedule {
    VEC(tombstone_t) tombstones;
    bool changed; /* the scheduler must look again */
    uint64_t scheduled_ns;
};

struct schedule_job {
    lease_t lease;
    msg_requirement_t requirement;
    char *fingerprint;
    char *reason;   /* why it waits */
    bool moving;    /* a planned restart has been asked for */
    bool takes_any; /* worker, even one that is quarantined, since it has no other way to go on */
    bool has_sent_last_call;
    bool is_stuck;     /* it waits for more than other jobs to move */
    bool is_untimed;   /* as its client was last told */
    bool is_cancelled; /* its client has been asked to end it */
    share_t share;
    footprint_t footprint, recent_peak; /* of its newest snapshot, and of the largest since `peak_ns` */
    uint64_t peak_ns;
    shortage_t shortage;
    struct {
        node_list_t nodes; /* in the order of their ranks */
        uint64_t epoch, sequence;
    } proven; /* the placement on which its newest command completed, so that all of its log fits there */
    double placed_bytes, best_bytes; /* available to it when it was last placed, and at the most */
    uint64_t reduced_ns;             /* since when it has had less, or 0 */
};

struct schedule_worker {
    VEC(stored_bytes_t) stored;
    cluster_job_t *reserved_for; /* NULL but between shares_reserve and shares_clear */
};

/* state.c */
schedule_job_t *schedule_job_new(void);
void schedule_job_destroy(schedule_job_t **state);

/* budget.c */
/* The least requirement that covers both. */
msg_requirement_t budget_cover(msg_requirement_t a, msg_requirement_t b);
/* Each is for the fullest of `workers` workers. The last covers the first two, and the state that no program takes. */
uint64_t budget_required_for_programs(const cluster_job_t *job, msg_requirement_t requirement, size_t workers);
uint64_t budget_required_for_floor(const cluster_job_t *job, size_t workers);
uint64_t budget_required_to_compute(const cluster_job_t *job, size_t workers);
/* UINT64_MAX if it has no limit. */
uint64_t budget_of(const member_t *member);
/* Its budget, less the copies of other jobs that cannot make way. */
uint64_t budget_offered(const coordinator_t *self, const member_t *member, const cluster_job_t *job);
/* The floor that rules out the job's present placement on this worker. */
uint64_t budget_floor_above(const member_t *member, const cluster_job_t *job);
bool budget_can_back_up(const coordinator_t *self, const member_t *member, const cluster_job_t *job);
/* Whether the job need not wait for other jobs' copies to leave a worker that it has reserved. */
bool budget_is_clear(const coordinator_t *self, const member_t *member, const cluster_job_t *job);

/* domains.c */
/* Higher if copies on these workers are further apart. */
size_t domains_protection(const member_list_t *workers, size_t copies);

/* footprint.c */
void bytes_sort_falling(uint64_t *bytes, size_t count);
/* Lets the recent peak fall back to the newest snapshot's size. */
void footprint_review(const coordinator_t *self, cluster_job_t *job);

/* jobs.c */
/* Stops its workers, which are then free for others. */
void jobs_release(coordinator_t *self, cluster_job_t *job);
void jobs_move(coordinator_t *self, cluster_job_t *job, const char *reason);

/* leases.c */
lease_t leases_for_orphan(const coordinator_t *self);
void leases_start(const coordinator_t *self, cluster_job_t *job, bool is_silent);
/* Whether the worker holds state whose client has yet to come to this coordinator, and may never. */
bool leases_may_yield_later(const member_t *member);
/* Borrows `status`, for leases_check_return to give to the client if it comes back. */
void leases_add_tombstone(coordinator_t *self, const cluster_job_t *job, shoal_status_t status);
SHOAL_MUST_USE shoal_status_t leases_check_return(const coordinator_t *self, const msg_open_t *open);

/* shares.c */
size_t shares_fewest_workers(const cluster_job_t *job);
/* `fingerprint` may be NULL, for any. */
bool shares_suits(const coordinator_t *self, const cluster_job_t *job, const member_t *member, const char *fingerprint);
size_t shares_count_suited(const coordinator_t *self, const cluster_job_t *job, const char *fingerprint);
/* Gives every job that has a client its reservations, until shares_clear. */
void shares_reserve(coordinator_t *self);
void shares_clear(coordinator_t *self);
/* Whether the job would get what its floor asks for: now, or if it had the workers to itself. */
bool shares_would_meet_floor(coordinator_t *self, cluster_job_t *job);
bool shares_could_meet_floor(const coordinator_t *self, const cluster_job_t *job);
/* Once every job has its reservations: the memory of the best workers that the others have left it. */
double shares_available_bytes(const coordinator_t *self, const cluster_job_t *job);

/* shortage.c */
/* Whether the job has lately lost room that it may well get back. */
bool shortage_may_pass(const coordinator_t *self, const cluster_job_t *job);
/* For a job that is about to be placed on its reservations. */
void shortage_on_placed(const coordinator_t *self, cluster_job_t *job);
/* Forgets what is out of date. */
void shortage_review(coordinator_t *self, cluster_job_t *job);
