/* The state of one launch, for the files that run it. */
#pragma once

#include "worker/execute/program.h"

typedef struct fiber {
    size_t position;
    const routine_t *routine;
    const instruction_t *instruction; /* the next; NULL once it has returned */
    blob_t **slots, **results;
    bool *is_awaited;  /* by slot: a collective or a receive will fill it */
    bool *has_started; /* by slot: the collective that fills it started during the piece before it */
    size_t awaited_count;
    size_t ready_count;   /* of the instruction's inputs and outputs, how many are known not to be awaited */
    bool has_work;        /* its instruction is a piece or a host receive, and is ready */
    uint64_t pieces_run;  /* varies the seed of rng */
    map_t host_counts;    /* by channel and direction: the next occurrence */
    struct fiber *sharer; /* the next fiber that shares its piece */
    bool leads;           /* it runs its piece in this round */
} fiber_t;

typedef struct rendezvous rendezvous_t;
typedef struct run_transfer run_transfer_t;

typedef struct {
    device_download_t *download;
    rendezvous_t *rendezvous;
    uint32_t rank;
    bool is_streamed; /* the collective already has it, and is told how much has come */
} operand_arrival_t;

/* A result of the running piece, and the collective that may start once it is made. */
typedef struct {
    const instruction_t *instruction;
    uint64_t occurrence;
    bool is_taken;
} run_early_t;

typedef struct {
    executor_program_t *program;
    const executor_launch_t *launch;
    executor_stats_t stats;
    arena_t arena;
    struct {
        fiber_t *items;
        size_t count;
    } fibers;
    blob_t **inputs, **outputs; /* room for the widest instruction */
    run_early_t *early;         /* likewise */
    bool *is_early;

    map_t gathering;                 /* by tag: collectives that some local ranks have not reached */
    map_t started;                   /* likewise: the others that are not done */
    VEC(uint64_t) woken;             /* the keys of those that may be able to go on */
    VEC(operand_arrival_t) arrivals; /* their operands that are on the way from the device, oldest first */
    shoal_status_t deferred;         /* a failure that came up while the device computed */
    map_t mailboxes;                 /* by tag: transfers between local fibers */
    VEC(run_transfer_t *) transfers; /* transfers on the communicator */
    size_t unsent;                   /* of those, the sends */
    size_t departures;               /* and of those, the ones that are still leaving the device */
    uint64_t idle_ns;                /* if traced: since when there has been nothing to compute, or 0 */
} run_t;

typedef struct {
    device_overlap_t calls;
    run_t *run;
    fiber_t *fiber;
    uint64_t paused_ns, nudged_ns;
} run_overlap_t;

/* A new reference to the instruction's input. */
blob_t *run_take(fiber_t *fiber, instruction_input_t input);
/* Takes `buffer`. */
void run_store(fiber_t *fiber, uint32_t slot, blob_t *buffer);
void run_await(fiber_t *fiber, uint32_t slot);
/* Both take their input. NULL host bytes stand for zeros. */
SHOAL_MUST_USE shoal_status_t run_download(run_t *self, blob_t *buffer, blob_t **out_host);
SHOAL_MUST_USE shoal_status_t run_upload(run_t *self, const ir_type_t *type, blob_t *host, blob_t **out_buffer);
/* "replica 3" or "replica 3, core 1". */
label_t run_label(const run_t *self, size_t position);
/* Puts the fiber, and the op if there is one, before the message. Success passes through. */
SHOAL_MUST_USE shoal_status_t run_locate_error(const run_t *self, const fiber_t *fiber, const ir_op_t *op,
                                               shoal_status_t status);

/* Only for a traced launch. A piece, a collective or a transfer has ended; `fiber` may be NULL. */
void run_trace_instruction(const run_t *self, const fiber_t *fiber, const instruction_t *instruction,
                           uint64_t start_ns);
void run_trace_idle(run_t *self, bool is_idle);
/* RUN_TRACE(self, idle, true) */
#define RUN_TRACE(self, what, ...) ((self)->launch->trace ? run_trace_##what(self, __VA_ARGS__) : (void)0)

/* The same for the first fiber that waits for a collective or a receive. */
SHOAL_MUST_USE shoal_status_t run_locate_error_at_waiter(const run_t *self, shoal_status_t status);
SHOAL_MUST_USE shoal_status_t run_report_deadlock(const run_t *self);
bool run_uses_communicator(const run_t *self);

bool run_may_start_without_inputs(const run_t *self, const instruction_t *instruction);
/* For the fiber's piece; NULL where the device cannot overlap it. A failure in its calls is left in `deferred`. */
const device_overlap_t *run_begin_overlap(run_t *self, fiber_t *fiber, run_overlap_t *out_overlap);

/* Takes the launch's arguments into the slots, and fills the rest. */
SHOAL_MUST_USE shoal_status_t run_bind_arguments(run_t *self);

/* How many collectives the fiber has reached in the instruction's group. Then adds `change` to that. */
uint64_t run_count_collective(run_t *self, const fiber_t *fiber, const instruction_t *instruction, int change);
SHOAL_MUST_USE shoal_status_t run_start_collective(run_t *self, fiber_t *fiber, const instruction_t *instruction,
                                                   uint64_t occurrence);
/* Hands out the results of those that are done, and counts them in `*finished`. */
SHOAL_MUST_USE shoal_status_t run_poll_collectives(run_t *self, size_t *finished);
/* Passes on what has come from the device. With `wait`, a chunk of the oldest operand at least. */
SHOAL_MUST_USE shoal_status_t run_poll_arrivals(run_t *self, bool wait);
void run_free_collectives(run_t *self);

SHOAL_MUST_USE shoal_status_t run_send(run_t *self, fiber_t *fiber, const instruction_t *instruction);
SHOAL_MUST_USE shoal_status_t run_start_receive(run_t *self, fiber_t *fiber, const instruction_t *instruction);
SHOAL_MUST_USE shoal_status_t run_host_send(run_t *self, fiber_t *fiber, const instruction_t *instruction);
SHOAL_MUST_USE shoal_status_t run_host_receive(run_t *self, fiber_t *fiber, const instruction_t *instruction);
/* Sends what has come from the device. With `wait`, a chunk of the oldest tensor at least. */
SHOAL_MUST_USE shoal_status_t run_poll_departures(run_t *self, bool wait);
SHOAL_MUST_USE shoal_status_t run_poll_transfers(run_t *self, size_t *finished);
void run_free_transfers(run_t *self);
