/* The client's state machine. It does no I/O: events carry the time, and effects come back.
 *
 * Workers and coordinators come and go, so the client is what remembers a job. All that the user asks for becomes a
 * command with a sequence number, and the job's state is the newest snapshot plus the commands since then. The
 * workers hold the snapshot's tensors; its manifest and the log are here. Whatever goes wrong, the cure is the same:
 * open a new epoch from the snapshot, and send the log again without the commands that failed.
 *
 *     in the snapshot | done       | in flight  | queued |
 *              ... 17 | 18  19  20 | 21  22  23 | 24  25 |
 *              base ^                ^oldest      ^cursor
 *
 * Read log.c first, for when a command commits, then window.c for how it is sent, snapshots.c for how the log is cut
 * short, and recovery.h for what a fault does. client/lib/job.c is the shell that feeds this machine. */
#pragma once

#include "common/net/transfer/engine.h"
#include "common/protocol/outbox.h"

typedef struct client client_t;

/* Buffers have even ids, which are written once. Variables have odd ones. */
static inline bool id_is_variable(int64_t id) {
    return id & 1;
}

/* A program, kept for as long as a command in the log may need it on a coordinator that lacks it. */
typedef struct {
    digest_t key;      /* of its source */
    digest_t plan_key; /* what commands call it */
    blob_t *source;    /* once it has a signature, its sealed plan */
    size_t references;
    const msg_signature_t *signature; /* one of these two is set when the coordinator has answered */
    shoal_status_t failure;
    arena_t arena;
    uint64_t launch_ns;    /* how long it takes: the median of the last three times */
    uint64_t recent_ns[2]; /* the last two, newest first */
    const char *name;      /* for traces; may be NULL */
} client_program_t;

/* What is kept of a tensor that the user was given, to compare with a replay's. */
typedef struct {
    digest_t checksum;
    uint64_t time_ns;
    bool is_noted;
} delivery_note_t;

typedef struct {
    /* Set by whoever submits it. */
    message_t message; /* prepare, put, copy, fetch, launch or release, without its stamp */
    arena_t arena;     /* for the message */
    blob_t *tensor;    /* of a put */
    size_t fetch_bytes;
    client_program_t *program; /* a reference */
    uint64_t deadline_ns;      /* 0: none */
    void *ticket;              /* comes back in effects */
    bool is_in_order;          /* a launch that depends on the last that was */
    bool overwrites;           /* a copy to a variable that has a value */

    /* The state machine's own. */
    uint64_t sequence;
    enum { COMMAND_PENDING, COMMAND_COMMITTED, COMMAND_FAILED } outcome;
    bool settled; /* it has an outcome, and so has all that it depends on */
    VEC(uint64_t) after;
    bool done;      /* in this epoch */
    bool made_room; /* it ran out of memory, and has had its fresh snapshot */
    uint64_t sent_ns, estimate_ns;
    msg_cost_t cost;
    partial_tensor_t partial;
    map_t transfers; /* with the host */
    size_t transfers_running, logged_bytes;
    uint64_t source;           /* of a fetch: the command that wrote what it reads */
    delivery_note_t delivered; /* of a fetch */
    bool in_doubt;             /* what it delivered is to be compared with a replay's */
} command_entry_t;

/* A file for a worker to write, from the newest snapshot. It is asked for again in each epoch, until it is answered. */
typedef struct {
    msg_save_t request; /* without its stamp */
    bool answered;      /* then the state machine has let go of it */
    shoal_status_t status;
    digest_t checksum;
    uint64_t size, account;
    int64_t *finiteness; /* the asker's, with room for each shard's */
} client_save_t;

typedef enum {
    CLIENT_TICK,
    CLIENT_RESUMED,        /* stopped_ns: for so long the process has not run */
    CLIENT_CONNECTED,      /* session */
    CLIENT_DISCONNECTED,   /* text */
    CLIENT_DIAL_FAILED,    /* text */
    CLIENT_MESSAGE,        /* message */
    CLIENT_TRANSFER_EVENT, /* transfer_event */
    CLIENT_COMPILE,        /* program */
    CLIENT_SUBMIT,         /* command, which gets the next sequence number */
    CLIENT_CANCEL,         /* sequence */
    CLIENT_ACKNOWLEDGE,    /* sequence: the user knows that it failed, so its variables can be used again */
    CLIENT_HOST_RETURNED,  /* sequence, key, and status or (for a receive) blob, which are taken */
    CLIENT_SNAPSHOT,       /* asks for one that holds all that has been submitted */
    CLIENT_SAVE,           /* save */
    CLIENT_REPORT,         /* message: a `progress`, which is dropped if there is no coordinator */
    CLIENT_END,            /* status, which is taken */
} client_event_kind_t;

typedef struct {
    client_event_kind_t kind;
    uint64_t now_ns;
    uint64_t session, sequence, key, stopped_ns;
    const char *text;
    const message_t *message;
    const transfer_event_t *transfer_event;
    client_program_t *program;
    command_entry_t *command;
    client_save_t *save;
    blob_t *blob;
    shoal_status_t status;
} client_event_t;

typedef enum {
    /* ticket, sequence; then cost and a fetch's blob, or status and root: the command whose failure caused this one */
    CLIENT_DO_FINISH,
    CLIENT_DO_CALL_HOST, /* ticket, sequence, key, transfer (without its data), a send's blob */
    CLIENT_DO_ADMIT,     /* the epoch of client_placement */
    CLIENT_DO_CONNECT,   /* peer */
    CLIENT_DO_SEND,      /* peer, sequence, blob */
    CLIENT_DO_NOTICE,    /* text */
    CLIENT_DO_CORRECT,   /* sequence, blob: what a fetch should have given, or a launch sent as `transfer` */
    CLIENT_DO_ALERT,     /* status: the user was given wrong values, which were not corrected */
} client_effect_kind_t;

/* The shell takes `status`, `blob` and `text`, and performs effects before the next step. */
typedef struct {
    client_effect_kind_t kind;
    void *ticket;
    uint64_t sequence, root, key;
    shoal_status_t status;
    msg_cost_t cost;
    blob_t *blob;
    msg_host_transfer_t transfer;
    size_t peer;
    char *text;
} client_effect_t;

typedef struct {
    outbox_t *outbox;
    VEC(client_effect_t) list;
} client_effects_t;

typedef struct {
    digest_t secret;
    msg_job_spec_t spec; /* copied */
    uint64_t started_ns, wait_ns, snapshot_interval_ns;
    bool paces_snapshots; /* puts off those that would cost more than their share of the job's time */
    blob_pool_t *pool;
    bool takes_corrections;
} client_options_t;

client_t *client_new(const client_options_t *options);
/* After CLIENT_END, and after every program has been released. */
void client_destroy(client_t **self);
void client_step(client_t *self, const client_event_t *event, client_effects_t *out_effects);
/* Between steps. It walks the whole log, so it is for tests. */
void client_check_invariants(const client_t *self);

/* A reference to the program with this source (an encoded `source` message, which is taken) and its content hash. */
client_program_t *client_program_acquire(client_t *self, digest_t key, blob_t *source);
void client_program_release(client_t *self, client_program_t *program);

/* Lets go of a save, if it has not been answered. */
void client_withdraw_save(client_t *self, const client_save_t *save);

/* Why the job is over, or NULL. */
shoal_status_t client_failure(const client_t *self);
/* The newest; NULL until the job has first been placed. */
const msg_placement_t *client_placement(const client_t *self);
uint64_t client_next_sequence(const client_t *self);
/* The newest snapshot, whose replicas have been compared; NULL until there is one. */
const msg_manifest_t *client_manifest(const client_t *self);
/* Whether replicas have disagreed, and the replay has yet to show which deliveries were wrong. */
bool client_is_in_doubt(const client_t *self);
/* Whether a caller should wait before it submits more. */
bool client_is_full(const client_t *self);
/* Whether the workers have launches queued, so that they lose nothing if the next are sent a moment later. The commands
 * from `unsent` on have yet to leave. */
bool client_is_ahead(const client_t *self, uint64_t unsent);
/* When a tick is next needed for a deadline; UINT64_MAX if none is. */
uint64_t client_next_deadline_ns(const client_t *self);

typedef struct {
    uint64_t recoveries, snapshots;
} client_counts_t;

client_counts_t client_counts(const client_t *self);

typedef struct {
    uint64_t job, epoch;
    uint64_t snapshot;          /* the sequence number of the one under way, or 0 */
    const char *recovery_cause; /* what the job is recovering from, or NULL */
} client_activity_t;

client_activity_t client_activity(const client_t *self);
