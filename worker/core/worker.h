/* The worker's state machine, for one physical device. It does no I/O: events carry the time, and effects come back.
 *
 * It computes for one job at a time, and may keep snapshots for many. On any failure it stops working for that job's
 * epoch and says so; the client then starts a new epoch from its snapshot and its log. */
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
    trace_t *trace; /* the shell's own; may be NULL */

    blob_t *blob;
    shoal_shape_t shape;
    bool checksum;
    digest_t digest;

    const msg_save_t *save;
    blob_t **tensors;
    uint64_t size, account;
    wire_INTS finiteness;

    /* The state machine's own. */
    void *subject;
    bool pins, checks;
} worker_task_t;

typedef enum {
    WORKER_TICK,      /* usage. Launches start here and when a task ends, so all of a frame is seen first */
    WORKER_CONNECTED, /* session, address */
    WORKER_DISCONNECTED,
    WORKER_MESSAGE,        /* message */
    WORKER_TRANSFER_EVENT, /* transfer_event */
    WORKER_TASK_DONE,      /* task */
    WORKER_HOST_TRANSFER,  /* message, from the running launch */
    WORKER_DRAIN,
    WORKER_CORRUPT, /* a fault point: flips a bit in one of a snapshot's tensors */
} worker_event_kind_t;

typedef struct {
    worker_event_kind_t kind;
    uint64_t now_ns;
    uint64_t session;
    const char *address; /* of our tensor port */
    const message_t *message;
    const transfer_event_t *transfer_event;
    worker_task_t *task;
    blob_usage_t usage;
} worker_event_t;

typedef enum {
    WORKER_DO_TASK,   /* task */
    WORKER_DO_ABORT,  /* ends the running launch */
    WORKER_DO_ANSWER, /* blob: for the running launch's host transfer */
    WORKER_DO_ADMIT,  /* stamp, secret */
    WORKER_DO_FORGET, /* stamp */
    WORKER_DO_SEND,   /* stamp, node, text (its address, or NULL), key, blob */
    WORKER_DO_UNSEND, /* stamp, node: drops what has not yet left for it */
    WORKER_DO_WARM,   /* bytes: of the pool, which will soon be in use */
    WORKER_DO_LOG,    /* level, text, fields (without strings) */
    WORKER_DO_EXIT,   /* text: the error, or NULL once drained */
} worker_effect_kind_t;

/* The shell takes `blob` and `text`. */
typedef struct {
    worker_effect_kind_t kind;
    worker_task_t *task;
    msg_stamp_t stamp;
    uint64_t node, key, bytes;
    uint8_t secret[LINK_SECRET_BYTES];
    blob_t *blob;
    log_level_t level;
    char *text;
    log_fields_t fields;
} worker_effect_t;

typedef struct {
    outbox_t *outbox;
    VEC(worker_effect_t) list;
} worker_effects_t;

typedef struct {
    msg_join_t identity; /* its strings outlive the worker */
    bool accelerator;    /* what the host's cores do takes nothing from a launch */
    bool host_memory;    /* buffers need no upload */
    blob_pool_t *pool;
    uint64_t keep_ns, grace_ns;
    uint64_t scrub_ns; /* how often the snapshot store is checked; 0: only when an epoch starts */
    uint64_t
        pause_from_bytes; /* in a job's snapshot store: from here on its launches wait while a snapshot replaces them */
    size_t max_programs;
} worker_options_t;

worker_t *worker_new(const worker_options_t *options);
/* Stops all work and asks for every program to be unloaded. Tasks that are out must still come back. */
void worker_stop(worker_t *self, worker_effects_t *out_effects);
void worker_destroy(worker_t **self);
void worker_step(worker_t *self, const worker_event_t *event, worker_effects_t *out_effects);
bool worker_is_connected(const worker_t *self);
bool worker_is_draining(const worker_t *self);
