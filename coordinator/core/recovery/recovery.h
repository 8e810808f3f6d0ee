/* Recovery: where a job's state is, and how an epoch starts from it.
 *
 * The state is a snapshot: tensors, known by their digests, with copies on several workers. This part takes
 * snapshots, restores them, and tells a state that is lost from one that is only out of reach. */
#pragma once

#include "coordinator/core/cluster.h"

typedef enum { SNAPSHOT_NONE, SNAPSHOT_PINNING, SNAPSHOT_COPYING, SNAPSHOT_OFFERED } snapshot_phase_t;

/* state.c */
recovery_job_t *recovery_job_new(void);
void recovery_job_destroy(recovery_job_t **state);
recovery_worker_t *recovery_worker_new(void);
void recovery_worker_destroy(recovery_worker_t **state);
void recovery_check_invariants(const coordinator_t *self);

/* handover.c */
/* The worker that would take what `source` holds of a job that is not running; or NULL. */
member_t *handover_find_target(const coordinator_t *self, const cluster_job_t *job, const member_t *source);
void handover_on_failed(const member_t *member, const msg_failed_t *failed);
/* Whether a handover has begun in this epoch. */
bool handover_has_linked(const cluster_job_t *job);

/* inventory.c */
void recovery_on_join(cluster_job_t *job, const member_t *member);
/* After the job has been restarted, if it had to be. */
void recovery_on_leave(const coordinator_t *self, cluster_job_t *job, const member_t *member, bool is_silent);
/* `is_new` if this coordinator had not heard from its client before. */
void recovery_on_open(const coordinator_t *self, cluster_job_t *job, bool is_new);
/* Whether its state is not all here, and no worker has joined since. */
bool recovery_awaits_copies(const cluster_job_t *job);
/* For a job that is not running: finds out whether it waits in vain, since its state is gone, and what a draining
 * worker has yet to hand over. May end the job. */
void inventory_take(coordinator_t *self, cluster_job_t *job);
void inventory_on_answer(coordinator_t *self, const member_t *member, const msg_inventory_t *inventory);

/* recovery.c */
/* Forgets the epoch's fence, inventory, snapshot and copies. */
void recovery_reset(cluster_job_t *job);
/* Starts the epoch on job->members and job->backups. */
void recovery_start(coordinator_t *self, cluster_job_t *job);
void recovery_on_held(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_held_t *held);
void recovery_on_replicated(coordinator_t *self, cluster_job_t *job);
/* Has the workers stop taking tensor links under the job's secret. */
void recovery_close_links(coordinator_t *self, cluster_job_t *job);
/* Ends every epoch, and so every link secret that a worker has been told. */
void recovery_change_secrets(coordinator_t *self);
/* Whether the restore that is under way counts on the worker. */
bool recovery_has_fenced(const cluster_job_t *job, const member_t *member);
/* Notes how much memory a worker that took its place would need. */
void recovery_on_done(member_t *member, const msg_cost_t *cost);

/* snapshots.c */
void snapshots_start(coordinator_t *self, cluster_job_t *job, const msg_snapshot_t *snapshot);
void snapshots_on_manifest(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_manifest_t *manifest);
void snapshots_commit(coordinator_t *self, cluster_job_t *job);
snapshot_phase_t snapshots_phase(const cluster_job_t *job);
uint64_t snapshots_sequence(const cluster_job_t *job);

/* standby.c */
/* Gives each quiet worker of a running job a spare, if there is one, and dismisses those that are of no more use. */
void standby_review(coordinator_t *self);
