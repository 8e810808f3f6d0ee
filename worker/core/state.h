/* What the files of the worker's state machine share. */
#pragma once

#include "common/base/lru.h"
#include "common/net/transfer/prober.h"
#include "worker/core/store.h"
#include "worker/core/worker.h"

typedef struct loaded_plan loaded_plan_t;
typedef struct queued_launch queued_launch_t;
typedef struct worker_transfer worker_transfer_t;

/* A snapshot's tensor, on the host. */
typedef struct {
    digest_t digest;
    blob_t *host;
    uint64_t checked_ns;
} snapshot_tensor_t;

typedef struct {
    uint64_t id, epoch;
    bool has_step;
    uint64_t step;        /* of the launch that started last, for the log */
    bool active;          /* in this epoch: placed, and not failed */
    uint64_t activation;  /* the number of the one that made it so */
    map_t snapshot_store; /* by digest.low; the only part that outlives an epoch */
    uint64_t snapshot_bytes, reported_bytes;

    arena_t arena;
    const msg_placement_t *placement;
    store_t store;
    VEC(queued_launch_t *) launches;
    VEC(worker_transfer_t *) sends; /* waiting for their slots */
    map_t receives;                 /* worker_transfer_t, by key */
    map_t standbys;                 /* by node, the spares that are sent copies which the job can do without */
    size_t stream_receives;         /* those that are not a snapshot's copies */
    struct {
        bool under_way, hashing;
        uint64_t sequence;
        store_t pinned;
        size_t tasks;
        uint64_t cost_ns; /* since the last manifest */
    } snapshot;
    struct {
        enum { PAUSE_NONE, PAUSE_DUE, PAUSE_ON } phase;
        uint64_t since_ns;              /* by `awake_ns` */
        uint64_t work_ns, last_work_ns; /* processor time, of this snapshot so far and of the one before */
        int overruns;                   /* in a row */
    } pause;
    struct {
        size_t tasks;
        bool reports_held;  /* when they are done */
        uint64_t inventory; /* the number of one that is answered then; or 0 */
        uint64_t due_ns;
    } check;
} worker_job_t;

/* A file that the doctor has had made in the data folder. */
typedef struct {
    uint64_t token, deadline_ns;
} folder_mark_t;

struct worker {
    worker_options_t options;
    uint64_t session, disconnected_ns;
    const char *cipher;
    bool has_joined, draining, stopped;
    uint64_t drain_deadline_ns;
    map_t jobs;
    worker_job_t *computing;
    uint64_t placements;  /* counts those that it has computed in */
    uint64_t activations; /* counts the times that a job has become active */
    uint64_t communicator_job;
    worker_task_t *running;
    map_t plans; /* by key.low */
    lru_t idle_plans;
    msg_usage_t reported;
    uint64_t reported_ns;
    uint64_t awake_ns;    /* a clock that leaves out the times when the process was stopped */
    uint64_t trim_due_ns; /* 0, or when to give free memory back to the system */
    struct {
        size_t sends, bytes;
    } unanswered;                /* of host transfers */
    map_t traces;                /* by job */
    uint64_t watched_sends_from; /* as the shell was last told */
    prober_t *prober;
    VEC(folder_mark_t) marks;
    size_t mark_tasks;
    /* Of the current step. */
    uint64_t now_ns;
    worker_effects_t *effects;
};

#define WORKER_SEND(self, name, ...) SEND((self)->effects->outbox, (self)->session, name, __VA_ARGS__)
#define WORKER_DO(self, ...) VEC_PUSH(&(self)->effects->list, (worker_effect_t){.kind = __VA_ARGS__})

static inline msg_stamp_t worker_stamp(const worker_job_t *job, uint64_t sequence) {
    return (msg_stamp_t){.job = job->id, .epoch = job->epoch, .sequence = sequence};
}

static inline void worker_charge_snapshot(worker_job_t *job, uint64_t work_ns) {
    job->snapshot.cost_ns += work_ns;
    job->pause.work_ns += work_ns;
}

/* worker.c */
/* The job, if it is active in that epoch. */
worker_job_t *worker_active_job(worker_t *self, msg_stamp_t stamp);
/* The same, if it has been active ever since the task started. The epoch does not tell: for a handover, the coordinator
 * places a job again in the epoch that it has, while tasks from before that halt may still be out. */
worker_job_t *worker_job_of_task(worker_t *self, const worker_task_t *task);
/* Reports the failure and halts the job. Takes `status`. A link's failure is not the command's. */
void worker_fail(worker_t *self, worker_job_t *job, uint64_t sequence, shoal_status_t status);
void worker_fail_link(worker_t *self, worker_job_t *job, uint64_t node, shoal_status_t status);
/* For what only the client can have caused, and no other placement would mend. */
void worker_fail_job(worker_t *self, worker_job_t *job, shoal_status_t status);
worker_task_t *worker_start_task(worker_t *self, worker_task_kind_t kind, msg_stamp_t stamp, void *subject);
void worker_admit(worker_t *self, msg_stamp_t stamp, const uint8_t secret[LINK_SECRET_BYTES]);

/* plans.c */
struct loaded_plan {
    digest_t key;
    enum { PLAN_ASKED, PLAN_LOADING, PLAN_READY, PLAN_FAILED } state;
    arena_t arena;
    const msg_signature_t *signature;
    executor_program_t *program;
    uint32_t *peer_at; /* by position, under the placement of that number */
    uint64_t placement;
    shoal_status_t failure;
    size_t users;
    lru_link_t idle;
};
/* Finds the plan or asks for it. It is not evicted until released. */
loaded_plan_t *worker_plan_acquire(worker_t *self, digest_t key);
void worker_plan_release(worker_t *self, loaded_plan_t *plan);
void worker_on_load(worker_t *self, const msg_load_t *load);
void worker_on_loaded(worker_t *self, worker_task_t *task);
void worker_plans_evict(worker_t *self, size_t keep);

/* launches.c */
void worker_on_prepare(worker_t *self, worker_job_t *job, const msg_prepare_t *prepare);
void worker_on_launch(worker_t *self, worker_job_t *job, const msg_launch_t *message);
void worker_on_ran(worker_t *self, worker_task_t *task);
void worker_launches_advance(worker_t *self, worker_job_t *job);
void worker_launches_clear(worker_t *self, worker_job_t *job);
void worker_launches_check(const worker_t *self, const worker_job_t *job);

/* host_transfers.c */
void worker_on_host_transfer(worker_t *self, const msg_host_transfer_t *transfer);
void worker_on_host_answer(worker_t *self, worker_job_t *job, const msg_host_transfer_t *answer);

/* transfers.c */
void worker_on_put(worker_t *self, worker_job_t *job, const msg_put_t *put);
void worker_on_copy(worker_t *self, worker_job_t *job, const msg_copy_t *copy);
void worker_on_fetch(worker_t *self, worker_job_t *job, const msg_fetch_t *fetch);
void worker_on_chunk(worker_t *self, worker_job_t *job, const msg_chunk_t *chunk);
void worker_on_replicate(worker_t *self, worker_job_t *job, const msg_replicate_t *order);
void worker_on_restore(worker_t *self, worker_job_t *job, const msg_restore_t *restore);
void worker_on_transfer_event(worker_t *self, const transfer_event_t *event);
void worker_on_moved(worker_t *self, worker_task_t *task);
void worker_sends_advance(worker_t *self, worker_job_t *job);
void worker_transfers_clear(worker_job_t *job);
void worker_transfers_check(const worker_job_t *job);
/* Retains `tensor`. With a NULL `address` it waits for `node` to connect. */
void worker_send_tensor(worker_t *self, msg_stamp_t stamp, uint64_t node, const char *address, uint64_t key,
                        blob_t *tensor);
/* Tells the shell, if that has changed, which sends the core must hear the end of. */
void worker_watch_sends(worker_t *self);

/* snapshots.c */
void worker_on_snapshot(worker_t *self, worker_job_t *job, const msg_snapshot_t *snapshot);
void worker_on_hashed(worker_t *self, worker_task_t *task);
void worker_snapshot_advance(worker_t *self, worker_job_t *job);

/* pause.c */
void worker_pause_plan(const worker_t *self, worker_job_t *job, const msg_snapshot_t *snapshot);
/* Whether the launch, which is next, must wait for a snapshot. */
bool worker_pause_holds(const worker_t *self, worker_job_t *job, uint64_t sequence);
/* When the snapshot has committed. */
void worker_pause_end(const worker_t *self, worker_job_t *job);

/* snapshot_store.c */
blob_t *snapshot_store_find(const worker_job_t *job, digest_t digest);
void snapshot_store_add(const worker_t *self, worker_job_t *job, digest_t digest, blob_t *host);
/* `digests` are [high, low] pairs. */
void worker_keep_only(worker_job_t *job, wire_INTS digests);
void worker_report_stored(worker_t *self, worker_job_t *job);
/* Checks every tensor of the snapshot store, then tells the coordinator which are here. */
void worker_report_held(worker_t *self, worker_job_t *job);
void worker_on_inventory(worker_t *self, const msg_inventory_t *inventory);
void worker_scrub(worker_t *self, worker_job_t *job);
void worker_on_checked(worker_t *self, worker_task_t *task);
void snapshot_store_corrupt(worker_t *self, worker_job_t *job);
void worker_on_save(worker_t *self, worker_job_t *job, const msg_save_t *save);
void worker_on_saved(worker_t *self, worker_task_t *task);

/* traces.c */
/* Borrowed; NULL unless the job is traced. */
trace_t *worker_trace_of(const worker_t *self, uint64_t id);
void worker_trace_begin(worker_t *self, msg_stamp_t stamp);
void worker_trace_end(worker_t *self, msg_stamp_t stamp);
void worker_on_trace_pull(worker_t *self, const msg_trace_pull_t *pull);
void worker_trace_send(worker_t *self, msg_stamp_t stamp, uint64_t node, uint64_t key, const blob_t *tensor);
void worker_trace_transfer_event(worker_t *self, const transfer_event_t *event);
/* Drops the traces that nobody has asked for in a long time. */
void worker_traces_expire(worker_t *self);
void worker_traces_clear(worker_t *self);

/* diagnostics.c */
void worker_on_examine(worker_t *self, const msg_examine_t *question, uint64_t wall_ns);
void worker_on_marked(worker_t *self, worker_task_t *task);
prober_step_t worker_prober_step(worker_t *self);
/* Ends the probes and removes the marks that are overdue. */
void worker_diagnostics_tick(worker_t *self);
void worker_marks_clear(worker_t *self);
