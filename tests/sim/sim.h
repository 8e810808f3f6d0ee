/* A cluster in one thread: the shipped state machines, with the network, the devices and the clock made of one seed.
 *
 * The faults that matter need several things to happen in one order, which real processes seldom do and never repeat.
 * But the cores do no I/O, so their shells can be replaced. Here a shell turns each effect into an action on an agenda,
 * some random time ahead, and the clock jumps from one action to the next. A wait of minutes costs next to nothing,
 * and a seed that fails does so again, with a trace: `shoal-sim 1 SEED`.
 *
 * Jobs train a toy model whose every result depends on every earlier step. Links delay, reorder across sessions, and
 * break; workers and coordinators crash, flap and freeze; bits flip; and jobs come and grow on workers of unequal
 * memory (faults.c).
 *
 * Each core checks its own invariants after every step. checks.c has those that look across processes, and compares
 * the results with an undisturbed run. test_sim.py plants bugs, to show that all these can fail. */
#pragma once

#include "client/core/client.h"
#include "common/base/clock.h"
#include "coordinator/core/coordinator.h"
#include "tests/sim/agenda.h"
#include "worker/core/worker.h"

enum { SIM_WORKERS = 4, SIM_USERS = 3, SIM_COORDINATORS = 2, SIM_DEVICES = 4, SIM_COMMANDS = 160 };

#define SIM_WAIT_NS (300 * NS_PER_S)

/* A step's number says what it does. */
enum { STEP_FAILS = 1, STEP_ASKS_HOST = 2, STEP_FLAG_BITS = 2 };

typedef struct sim sim_t;
typedef struct action action_t;

/* Something that will happen to a process, unless that has died by then. */
struct action {
    moment_t moment;
    void (*run)(sim_t *sim, action_t *action);
    struct process *process;
    uint64_t life;
    struct session *session;
    blob_t *blob;
    void *task;
    transfer_event_t transfer_event;
};

typedef struct process {
    enum { ROLE_COORDINATOR, ROLE_WORKER, ROLE_USER } role;
    bool alive;
    uint64_t life, frozen_until_ns;
    struct session *session; /* of one that dials */
    outbox_t outbox;
} process_t;

/* End 0 dialled, and end 1 is a coordinator. */
typedef struct session {
    uint64_t id;
    process_t *ends[2];
    uint64_t lives[2], last_arrival_ns[2];
    bool broken, closed[2];
    bool is_silent; /* it broke because heartbeats stopped */
} session_t;

typedef struct {
    process_t process;
    coordinator_t *core;
} sim_coordinator_t;

typedef struct {
    process_t process;
    worker_t *core;
    char name[8], domain[8];
    uint64_t node;
    blob_pool_t *pool;          /* of every life, with the worker's budget */
    bool is_roomy;              /* all jobs together fit in that */
    bool is_retired;            /* it is not started again */
    bool got_sigterm;           /* in this life */
    size_t flaps;               /* it dies in this many more launches, and is back at once */
    bool damaged;               /* one of its copies may be */
    bool flips;                 /* its next snapshot of a replicated value has other bits than its peers' */
    VEC(worker_task_t *) tasks; /* that are out */
    worker_task_t *running;
    enum { RUN_STARTING, RUN_ASKING, RUN_REDUCING, RUN_OVER } run_phase;
    uint64_t host_value;
    size_t answers;
    msg_stamp_t last_started;
} sim_worker_t;

typedef struct {
    enum { DID_OTHER, DID_STEP, DID_FETCH } kind;
    uint64_t step, input;
    int64_t id, device;
    bool batched; /* a step's input is one more on each device; a fetch is of all devices */
    bool finished, cancelled;
    shoal_code_t code;
    uint64_t root, fetched, host_calls;
} record_t;

typedef struct {
    process_t process;
    client_t *core;
    size_t devices, elements, steps_left;
    client_program_t *program;
    record_t records[SIM_COMMANDS]; /* by sequence number */
    int64_t last_id;
    size_t unfinished;
    bool started, closed, state_lost;
    bool hoards;        /* it releases no output */
    bool has_run_alone; /* on one worker */
    uint64_t checked_snapshots, disturbed_epoch;
} sim_user_t;

struct sim {
    uint64_t seed, random, now_ns, events, order;
    bool verbose;
    agenda_t agenda; /* of actions */
    VEC(session_t *) sessions;
    sim_coordinator_t coordinators[SIM_COORDINATORS];
    size_t serving; /* the coordinator that the address leads to */
    sim_worker_t workers[SIM_WORKERS];
    size_t worker_count;
    sim_user_t users[SIM_USERS];
    size_t user_count, users_due; /* that have come, and that will have */
    size_t elements;              /* of every tensor, if workers have budgets; else 0 */
    bool understates;             /* plans claim to need no memory, so only running out of it shows what they do */
    map_t reductions;
    blob_pool_t *pool;
    uint64_t kills, damages, flips, faults, shortages, crowded_out;
    uint64_t pruned_epoch; /* of the order to drop copies that a worker got in this event, or 0 */
};

/* world.c */
_Noreturn void sim_fail(const sim_t *sim, const char *format, ...) PRINTF_LIKE(2);
void sim_trace(const sim_t *sim, const char *format, ...) PRINTF_LIKE(2);
uint64_t sim_below(sim_t *sim, uint64_t bound);
/* Mostly short, and now and then long. */
uint64_t sim_latency_ns(sim_t *sim);
action_t *sim_after(sim_t *sim, uint64_t delay_ns, process_t *process, void (*run)(sim_t *, action_t *));
/* False when nothing is left to happen. */
bool sim_run_next(sim_t *sim);
void sim_clear_agenda(sim_t *sim);

/* faults.c */
void sim_on_fault(sim_t *sim, action_t *action);

/* network.c */
void network_dial(sim_t *sim, process_t *process, uint64_t delay_ns);
void network_flush(sim_t *sim, process_t *process);
/* What is in flight may still arrive, and each end notices in its own time. */
void network_break(sim_t *sim, session_t *session);
void network_break_all(sim_t *sim, const process_t *process);
/* Takes `blob`. It may fail, or arrive in a later epoch. */
void network_send_tensor(sim_t *sim, process_t *from, uint64_t from_node, msg_stamp_t stamp, uint64_t to_node,
                         blob_t *blob);

/* Each role takes a message, the opening or closing of a session (`message` is NULL), or a tick (`session` is too). */
void coordinator_handle(sim_t *sim, sim_coordinator_t *self, const session_t *session, const message_t *message);
void worker_handle(sim_t *sim, sim_worker_t *self, const session_t *session, const message_t *message);
void user_handle(sim_t *sim, sim_user_t *self, const session_t *session, const message_t *message);
void process_handle(sim_t *sim, process_t *process, const session_t *session, const message_t *message);
/* Starts a new life, with its ticks. */
void process_start(sim_t *sim, process_t *process);

/* coordinators.c */
void sim_coordinator_start(sim_t *sim, sim_coordinator_t *self);
/* Tells the coordinator at its other end that the worker is quiet, or is heard again. */
void sim_coordinator_notice(sim_t *sim, const session_t *session, bool is_quiet);
/* As an operator would, over a session of theirs. */
void sim_coordinator_drain(sim_t *sim, const session_t *session, const char *name);
void sim_coordinator_kill(sim_t *sim, sim_coordinator_t *self);
void sim_compile_finish(sim_t *sim, action_t *action);

/* workers.c */
void sim_worker_start(sim_t *sim, sim_worker_t *self);
void sim_worker_kill(sim_t *sim, sim_worker_t *self);
void sim_worker_step(sim_t *sim, sim_worker_t *self, worker_event_t event);
/* Has the tensor drawn from the worker's budget, or turns the event into the failure to do so. */
void sim_worker_receive(sim_t *sim, sim_worker_t *self, transfer_event_t event);
bool sim_worker_has_copy(const sim_worker_t *self, uint64_t job, digest_t digest);

/* users.c */
/* Of a tensor that travels inline, or of one that does not. */
size_t sim_draw_elements(sim_t *sim);
void sim_user_start(sim_t *sim, sim_user_t *self);
void sim_user_step(sim_t *sim, sim_user_t *self, client_event_t event);
void sim_user_stop(sim_user_t *self);

/* checks.c */
/* After every event. `killed`: it was a worker's death or damage to a copy, the things that may lose state. */
void check_snapshots(sim_t *sim, bool killed);
/* When a command has failed for it: no share that the job could have had would have done better. */
void check_lack_of_memory(const sim_t *sim, const sim_user_t *user);
/* Whether a job that failed so has waited out its time on a cluster that is too small. */
bool check_is_crowded_out(const sim_t *sim, shoal_status_t failure);
/* When a job is over: its outcomes and results are those of an undisturbed run of the steps that committed. */
void check_results(const sim_t *sim, const sim_user_t *user);

/* The model. A step takes the weight (replicated), a state for each device, and a batch, and all-reduces. */
static inline uint64_t model_contribution(uint64_t weight, uint64_t state, uint64_t batch, uint64_t host_value) {
    return hash_mix(weight ^ hash_mix(state + hash_mix(batch + host_value)));
}

static inline uint64_t model_host_value(uint64_t step) {
    return step & STEP_ASKS_HOST ? hash_mix(step) : 0;
}

static inline uint64_t tensor_value(const blob_t *tensor) {
    return *(const uint64_t *)tensor->data;
}

blob_t *tensor_new(sim_t *sim, size_t elements, uint64_t value);
