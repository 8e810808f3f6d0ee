/* The worker's core: the state machine of one physical device. It makes every decision and does no I/O. Events carry
 * the time, and effects say what the shell is to do, so the simulator can run the very code that a cluster does.
 *
 *                messages, ticks, tensors that came              messages, tensors to send
 *     shell  -------------------------------------->  core  -------------------------------->  shell
 *                       tasks that are done                    tasks: run, load, hash, save
 *
 * Commands arrive in stream order, often before they can run. Each takes its slots (store.h) at once, which fixes what
 * it will read and write, and then waits only for those. So a fetch or a snapshot never holds up a launch.
 *
 * A worker computes for one job at a time, and may store snapshots for many. It never repairs anything. On any failure
 * it halts the job, which drops all but the snapshot store, and says so; the client then starts a new epoch from its
 * snapshot and its log. Every command and task is stamped with its epoch, and what comes late for an old one is
 * dropped.
 */
#pragma once

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/transfer/engine.h"
#include "common/protocol/outbox.h"
#include "worker/execute/executor.h"

#define WORKER_TICK_NS (100 * NS_PER_MS) /* the longest time between two ticks */

typedef struct worker worker_t;

typedef enum {
    /* For the device's own thread, one at a time and in order. */
    TASK_CONNECT, /* placement: the communicator that later runs use; with no peers, none */
    TASK_LOAD,    /* plan -> program */
    TASK_UNLOAD,  /* program */
    TASK_RUN,     /* program, launch -> the fibers' results, cost, lost_node */
    /* For another thread. */
    TASK_UPLOAD,   /* blob, shape -> blob */
    TASK_DOWNLOAD, /* blob -> blob, and its digest if `checksum` */
    /* For a third, since a disk may be slow. */
    TASK_SAVE, /* save, tensors -> digest, size, finiteness, account */
    /* For a fourth, so that the doctor can ask about a data folder that hangs. */
    TASK_MARK,   /* token -> first_node */
    TASK_UNMARK, /* token */
} worker_task_kind_t;

/* Work that takes time. The shell does it, and gives the task back in an event. */
typedef struct {
    worker_task_kind_t kind;
    msg_stamp_t stamp;
    shoal_status_t status;
    arena_t arena;

    const msg_placement_t *placement;
    size_t self_index;
    msg_plan_t plan;
    executor_program_t *program;
    executor_launch_t launch;       /* without its communicator, host and cancel flag */
    const msg_signature_t *scanned; /* the program's, if its results are to be scanned for NaNs */
    size_t result_count;
    msg_cost_t cost;
    uint64_t lost_node;
    trace_t *trace; /* for the task's spans; NULL unless its job is traced */

    blob_t *blob;
    shoal_shape_t shape;
    bool checksum;
    digest_t digest;

    const msg_save_t *save;
    blob_t **tensors;
    uint64_t size, account;
    wire_INTS finiteness;

    uint64_t token, first_node;

    /* The state machine's own. */
    void *subject;
    uint64_t activations; /* the worker's, when it started */
    bool pins, checks;
} worker_task_t;

typedef enum {
    WORKER_TICK,      /* usage. Launches start here and when a task ends, so all of a frame is seen first */
    WORKER_CONNECTED, /* session, address, cipher */
    WORKER_DISCONNECTED,
    WORKER_REFUSED,        /* status, for_version: the coordinator will not have us */
    WORKER_MESSAGE,        /* message; wall_ns with an `examine` */
    WORKER_TRANSFER_EVENT, /* transfer_event, whose blob and status the core takes */
    WORKER_TASK_DONE,      /* task */
    WORKER_HOST_TRANSFER,  /* message, from the running launch, whose thread this is */
    WORKER_DRAIN,
    WORKER_CORRUPT, /* a fault point: flips a bit in one of a snapshot's tensors */
} worker_event_kind_t;

typedef struct {
    worker_event_kind_t kind;
    uint64_t now_ns;
    uint64_t session;
    const char *address, *cipher; /* of our tensor port; the second outlives the worker */
    const message_t *message;
    const transfer_event_t *transfer_event;
    worker_task_t *task;
    blob_usage_t usage;
    uint64_t wall_ns;
    shoal_status_t status; /* borrowed */
    bool for_version;
} worker_event_t;

typedef enum {
    WORKER_DO_TASK,        /* task */
    WORKER_DO_ABORT,       /* ends the running launch */
    WORKER_DO_HOLD,        /* the running launch waits for the answer to its host transfer */
    WORKER_DO_ANSWER,      /* blob: for the running launch's host transfer */
    WORKER_DO_ADMIT,       /* stamp, secret */
    WORKER_DO_FORGET,      /* stamp */
    WORKER_DO_SEND,        /* stamp, node, text (its address, or NULL), key, blob */
    WORKER_DO_UNSEND,      /* stamp, node: drops what has not yet left for it */
    WORKER_DO_WATCH_SENDS, /* key: the core needs TRANSFER_SENT only for keys from this one up */
    WORKER_DO_SEND_SPANS,  /* session, stamp, round, unasked, trace (or NULL): a trace_batch, with the time */
    WORKER_DO_TRIM_POOL,   /* gives its free pages back to the system */
    WORKER_DO_TRIM_HEAP,   /* likewise */
    WORKER_DO_WARM,        /* bytes: of the pool, which will soon be in use */
    WORKER_DO_LOG,         /* level, text, fields (without strings) */
    WORKER_DO_EXIT,        /* code, text: the error, or NULL once drained */
} worker_effect_kind_t;

/* The shell takes `blob`, `trace` and `text`. */
typedef struct {
    worker_effect_kind_t kind;
    worker_task_t *task;
    msg_stamp_t stamp;
    uint64_t node, key, bytes, session, round;
    trace_t *trace;
    bool unasked;
    shoal_code_t code;
    uint8_t secret[LINK_SECRET_BYTES];
    blob_t *blob;
    log_level_t level;
    char *text;
    log_fields_t fields;
} worker_effect_t;

typedef struct {
    outbox_t *outbox;
    VEC(worker_effect_t) list;
    bool may_batch; /* set by each step: more messages will follow soon, and the outbox may wait for them */
} worker_effects_t;

typedef struct {
    msg_join_t identity; /* its strings outlive the worker */
    bool accelerator;    /* what the host's cores do takes nothing from a launch */
    bool host_memory;    /* buffers need no upload */
    blob_pool_t *pool;
    const char *data_folder; /* or NULL; it outlives the worker */
    uint64_t keep_ns, grace_ns;
    uint64_t scrub_ns; /* how often the snapshot store is checked; 0: only when an epoch starts */
    /* Once a job's snapshot store is this large, its launches wait while a snapshot replaces what is there. */
    uint64_t pause_from_bytes;
    size_t max_programs;
} worker_options_t;

worker_t *worker_new(const worker_options_t *options);
/* Stops all work and asks for every program to be unloaded. Tasks that are out must still come back. */
void worker_stop(worker_t *self, worker_effects_t *out_effects);
void worker_destroy(worker_t **self);
void worker_step(worker_t *self, const worker_event_t *event, worker_effects_t *out_effects);
/* Asserts that its structures agree. It takes time in proportion to their size. */
void worker_check_invariants(const worker_t *self);
bool worker_is_connected(const worker_t *self);
bool worker_is_draining(const worker_t *self);
