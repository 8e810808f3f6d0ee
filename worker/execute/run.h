/* The state of one launch, for the files that run it. */
#pragma once

#include "worker/execute/program.h"

typedef struct strand {
    size_t position;
    const routine_t *routine;
    const step_t *step; /* the next; NULL once it has returned */
    blob_t **slots, **results;
    bool *is_awaited;  /* by slot: a collective or a receive will fill it */
    bool *has_started; /* by slot: the collective that fills it started during the piece before it */
    size_t awaited_count;
    size_t ready_count;    /* of the step's inputs and outputs, how many are known not to be awaited */
    bool has_work;         /* its step is a piece or a host receive, and is ready */
    uint64_t pieces_run;   /* varies the seed of rng */
    map_t host_counts;     /* by channel and direction: the next occurrence */
    struct strand *sharer; /* the next strand that shares its piece */
    bool leads;            /* it runs its piece in this round */
} strand_t;

typedef struct meeting meeting_t;
typedef struct run_transfer run_transfer_t;

typedef struct {
    device_download_t *download;
    meeting_t *meeting;
    uint32_t rank;
    bool is_streamed; /* the collective already has it, and is told how much has come */
} arrival_t;

/* A result of the running piece, and the collective that may start once it is made. */
typedef struct {
    const step_t *step;
    uint64_t occurrence;
    bool is_taken;
} run_early_t;

typedef struct {
    executor_program_t *program;
    const executor_launch_t *launch;
    executor_stats_t stats;
    arena_t arena;
    struct {
        strand_t *items;
        size_t count;
    } strands;
    blob_t **inputs, **outputs; /* room for the widest step */
    run_early_t *early;         /* likewise */
    bool *is_early;

    map_t gathering;                 /* by tag: collectives that some local ranks have not reached */
    map_t started;                   /* likewise: the others that are not done */
    VEC(uint64_t) stirred;           /* the keys of those that may be able to go on */
    VEC(arrival_t) arrivals;         /* their operands that are on the way from the device, oldest first */
    shoal_status_t deferred;         /* a failure that came up while the device computed */
    map_t mailboxes;                 /* by tag: transfers between local strands */
    VEC(run_transfer_t *) transfers; /* transfers on the communicator */
    size_t unsent;                   /* of those, the sends */
    size_t departures;               /* and of those, the ones that are still leaving the device */
    uint64_t idle_ns;                /* if traced: since when there has been nothing to compute, or 0 */
} run_t;

typedef struct {
    device_overlap_t calls;
    run_t *run;
    strand_t *strand;
    uint64_t paused_ns, nudged_ns;
} run_overlap_t;

/* A new reference to the step's input. */
blob_t *run_take(strand_t *strand, step_input_t input);
/* Takes `buffer`. */
void run_store(strand_t *strand, uint32_t slot, blob_t *buffer);
void run_await(strand_t *strand, uint32_t slot);
/* Both take their input. NULL host bytes stand for zeros. */
SHOAL_MUST_USE shoal_status_t run_download(run_t *self, blob_t *buffer, blob_t **out_host);
SHOAL_MUST_USE shoal_status_t run_upload(run_t *self, const ir_type_t *type, blob_t *host, blob_t **out_buffer);
/* "replica 3" or "replica 3, core 1". */
label_t run_label(const run_t *self, size_t position);
/* Puts the strand, and the op if there is one, before the message. Success passes through. */
SHOAL_MUST_USE shoal_status_t run_blame(const run_t *self, const strand_t *strand, const ir_op_t *op,
                                        shoal_status_t status);

/* Only for a traced launch. A piece, a collective or a transfer has ended; `strand` may be NULL. */
void run_trace_step(const run_t *self, const strand_t *strand, const step_t *step, uint64_t start_ns);
void run_trace_idle(run_t *self, bool is_idle);
/* RUN_TRACE(self, idle, true) */
#define RUN_TRACE(self, what, ...) ((self)->launch->trace ? run_trace_##what(self, __VA_ARGS__) : (void)0)

/* The same for the first strand that waits for a collective or a receive. */
SHOAL_MUST_USE shoal_status_t run_blame_waiter(const run_t *self, shoal_status_t status);
SHOAL_MUST_USE shoal_status_t run_report_deadlock(const run_t *self);
bool run_uses_communicator(const run_t *self);

bool run_may_start_without_inputs(const run_t *self, const step_t *step);
/* For the strand's piece; NULL where the device cannot overlap it. A failure in its calls is left in `deferred`. */
const device_overlap_t *run_begin_overlap(run_t *self, strand_t *strand, run_overlap_t *out_overlap);

/* Takes the launch's arguments into the slots, and fills the rest. */
SHOAL_MUST_USE shoal_status_t run_bind_arguments(run_t *self);

/* How many collectives the strand has reached in the step's group. Then adds `change` to that. */
uint64_t run_count_collective(run_t *self, const strand_t *strand, const step_t *step, int change);
SHOAL_MUST_USE shoal_status_t run_start_collective(run_t *self, strand_t *strand, const step_t *step,
                                                   uint64_t occurrence);
/* Hands out the results of those that are done, and counts them in `*finished`. */
SHOAL_MUST_USE shoal_status_t run_poll_collectives(run_t *self, size_t *finished);
/* Passes on what has come from the device. With `wait`, a chunk of the oldest operand at least. */
SHOAL_MUST_USE shoal_status_t run_poll_arrivals(run_t *self, bool wait);
void run_free_collectives(run_t *self);

SHOAL_MUST_USE shoal_status_t run_send(run_t *self, strand_t *strand, const step_t *step);
SHOAL_MUST_USE shoal_status_t run_start_receive(run_t *self, strand_t *strand, const step_t *step);
SHOAL_MUST_USE shoal_status_t run_host_send(run_t *self, strand_t *strand, const step_t *step);
SHOAL_MUST_USE shoal_status_t run_host_receive(run_t *self, strand_t *strand, const step_t *step);
/* Sends what has come from the device. With `wait`, a chunk of the oldest tensor at least. */
SHOAL_MUST_USE shoal_status_t run_poll_departures(run_t *self, bool wait);
SHOAL_MUST_USE shoal_status_t run_poll_transfers(run_t *self, size_t *finished);
void run_free_transfers(run_t *self);
