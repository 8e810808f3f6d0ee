/* The coordinator's state machine. It does no I/O: events carry the time, and effects come back. So the simulator runs
 * the very code that serves a cluster, and a seed replays a failure.
 *
 * It holds nothing that cannot be rebuilt. Workers say what they hold when they join, and a client says all there is
 * to know of its job each time that it opens an epoch. A coordinator that restarts thus needs no disk and no consensus.
 *
 * The core has five parts, each a folder with a header of its name:
 *
 *   membership   which workers there are, and whether a job may use them
 *   schedule     which jobs there are, and which workers each gets
 *   recovery     where a job's state is, and how an epoch starts from it
 *   dispatch     a running job's commands, and the plans that they launch
 *   observe      what is only shown
 *
 * To read it, start with cluster.h, which has what they share, and then follow a job: schedule/jobs.c,
 * recovery/recovery.c, dispatch/stream.c. */
#pragma once

#include "common/base/log.h"
#include "common/net/keys/keys.h"
#include "common/protocol/outbox.h"

typedef struct coordinator coordinator_t;

/* The shell rewrites or unseals `source` on another thread, fills in the rest, and gives the task back in an event. */
typedef struct {
    digest_t key;
    digest_t cache_key; /* of the source and its user together */
    blob_t *source;
    uint64_t job;   /* that sent it */
    bool wrong_key; /* `key` is not the content hash of `source` */
    shoal_status_t status;
    arena_t arena;
    msg_plan_t plan;
    wire_BYTES sealed; /* the plan as clients keep it, in `arena` */
    digest_t plan_key; /* the content hash of that */
    uint64_t start_ns; /* of the rewrite */
} compile_task_t;

typedef enum {
    COORDINATOR_TICK,
    COORDINATOR_OPENED,  /* session, role, is_operator, text: the key's name */
    COORDINATOR_CLOSED,  /* session, text: the reason; silent, revoked */
    COORDINATOR_HUNG_UP, /* session: it was closed for silence, and now its connection has closed too */
    /* A worker's key was revoked, whether or not it had a session. */
    COORDINATOR_WORKER_REVOKED,
    COORDINATOR_QUIET,     /* session, silent: its heartbeats are overdue, or have come again */
    COORDINATOR_MESSAGE,   /* session, message */
    COORDINATOR_COMPILED,  /* task */
    COORDINATOR_COMPLAINT, /* text: why a peer was turned away */
} coordinator_event_kind_t;

typedef struct {
    coordinator_event_kind_t kind;
    uint64_t now_ns;
    uint64_t session;
    key_role_t role;
    bool is_operator, revoked;
    bool silent; /* heartbeats stopped, so the peer may be alive and out of reach */
    const char *text;
    const message_t *message;
    compile_task_t *task;
    uint64_t wall_ns; /* only for the doctor */
} coordinator_event_t;

typedef enum {
    COORDINATOR_DO_COMPILE, /* task */
    COORDINATOR_DO_CLOSE,   /* session, text: after the outbox has been sent */
    COORDINATOR_DO_LOG,     /* level, text, fields */
} coordinator_effect_kind_t;

/* The shell takes `text`, in whose memory the strings of `fields` are. */
typedef struct {
    coordinator_effect_kind_t kind;
    compile_task_t *task;
    uint64_t session;
    log_level_t level;
    char *text;
    log_fields_t fields;
} coordinator_effect_t;

typedef struct {
    outbox_t *outbox;
    VEC(coordinator_effect_t) list;
} coordinator_effects_t;

typedef struct {
    uint64_t started_ns;
    uint64_t cache_bytes;
    digest_t entropy;         /* secret and random: the secrets of tensor links derive from it */
    uint64_t started_wall_ns; /* only to be shown */
    bool checks_addresses;    /* of the workers that join */
} coordinator_options_t;

coordinator_t *coordinator_new(const coordinator_options_t *options);
/* After every task has come back. */
void coordinator_destroy(coordinator_t **self);
void coordinator_step(coordinator_t *self, const coordinator_event_t *event, coordinator_effects_t *out_effects);
/* Asserts how its structures must agree between steps. It walks them all, so it is for tests and the simulator. */
void coordinator_check_invariants(const coordinator_t *self);
/* What `shoal status` is told, all in `arena`. */
const msg_cluster_status_t *coordinator_describe(const coordinator_t *self, bool history, arena_t *arena);
