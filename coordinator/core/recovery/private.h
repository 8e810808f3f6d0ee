/* The state of recovery.h, and what its files share. Only this folder includes it. */
#pragma once

#include "coordinator/core/recovery/recovery.h"

/* The spare that was called for a quiet worker, and in which epoch of which job. */
typedef struct {
    uint64_t node, job, epoch;
} standby_t;

/* A snapshot's tensor, and where it is. */
typedef struct {
    digest_t digest;
    node_list_t held_by; /* both lists rise */
    node_list_t wanted;  /* where the newest snapshot needs it */
    bool is_committed;
} copy_set_t;

struct recovery_job {
    uint64_t missing_since_ns; /* when some of its state was first found on no worker */
    VEC(char *) absent;        /* the names of workers that we do not hear, and that may be alive with some of it */
    uint64_t absent_ns;        /* when the last was added */
    bool is_adopted;           /* from another coordinator, and not yet restored */
    bool awaits_copies;        /* its state is not all here, and no worker has joined since */
    uint64_t lost_bytes;       /* a lost member's peak, until the job is placed again */

    member_list_t fenced; /* all that know this epoch, until the state is restored */
    uint8_t link_secret[32];
    bool linked; /* workers take tensor links under that secret */

    size_t awaited;  /* answers, in a fence, a restore or a snapshot */
    map_t copy_sets; /* by digest.low */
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
        snapshot_phase_t phase;
        uint64_t sequence, cost_ns;
        arena_t arena;
        VEC(msg_shard_t) shards;
    } snapshot;
};

struct recovery_worker {
    standby_t standby;
    uint64_t peak_bytes; /* in its job's launches of this epoch, or those of a worker that was lost before it */
};

/* copies.c */
void copies_clear(cluster_job_t *job);
void copies_note(cluster_job_t *job, digest_t digest, uint64_t node);
void copies_note_all(cluster_job_t *job, const member_t *member, wire_INTS digests);
bool copies_exist(const cluster_job_t *job, const msg_shard_t *shards, size_t count);
/* Decides where each tensor must be. */
void copies_plan(const coordinator_t *self, cluster_job_t *job, const msg_shard_t *shards, size_t count);
/* Starts the copies that are lacking, and returns how many. */
size_t copies_make(coordinator_t *self, cluster_job_t *job);
/* Returns how many tensors `from` holds and `to`, which may be NULL, does not. With an `epoch`, has them sent. */
size_t copies_hand_over(coordinator_t *self, cluster_job_t *job, uint64_t epoch, const member_t *from,
                        const member_t *to);
/* Has others send `spare` what `quiet` holds of the committed snapshot. Those copies do not count as held. */
void copies_duplicate(coordinator_t *self, cluster_job_t *job, const member_t *quiet, const member_t *spare);
/* Before a restore's copies: has workers drop what it does not need, and what is already wherever it must be. */
void copies_drop_surplus(coordinator_t *self, cluster_job_t *job);
/* Has workers drop all but what copies_plan last decided. */
void copies_prune(coordinator_t *self, cluster_job_t *job);

/* handover.c */
/* A worker that is draining, and holds state of this job, which is not running and so cannot move; or NULL. */
member_t *handover_find_source(const coordinator_t *self, const cluster_job_t *job);
/* While the copy sets have the answers to an inventory. */
void handover_advance(coordinator_t *self, cluster_job_t *job);

/* inventory.c */
void inventory_forget_absent(cluster_job_t *job);
/* For state that is missing. Returns whether it has been so for so long that the job has been ended. */
bool inventory_give_up(coordinator_t *self, cluster_job_t *job);

/* recovery.c */
/* Lets a further worker into the epoch, to hold copies. */
void recovery_invite(coordinator_t *self, cluster_job_t *job, member_t *member);
/* Lets these two workers, and no others, exchange copies of a job that is not running. */
void recovery_link(coordinator_t *self, cluster_job_t *job, uint64_t epoch, const member_t *first, member_t *second);

/* snapshots.c */
void snapshots_clear(cluster_job_t *job);
void snapshots_on_replicated(coordinator_t *self, cluster_job_t *job);
