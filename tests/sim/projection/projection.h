/* A cluster that is larger than the machine: the shipped state machines, each on a simulated host of its own.
 *
 * A host is busy for the processor time that its state machine and the codec really take here, plus the given costs of
 * what is left out: sockets, ciphers and the device. Nothing is random, and the only fault is one that is asked for. */
#pragma once

#include "client/core/client.h"
#include "common/base/clock.h"
#include "coordinator/core/coordinator.h"
#include "tests/sim/agenda.h"
#include "worker/core/worker.h"

enum { ELEMENTS = 64 }; /* u32, in the weight and in each device's state */

typedef struct {
    double message_ns, byte_ns;      /* processor time, at each end of a link */
    double launch_ns;                /* of a worker, for each of its devices */
    double row_ns;                   /* of the client, for each replica and step */
    double latency_ns, wire_byte_ns; /* one way; and through a host's port, in each direction */
} costs_t;

typedef enum { HOST_CLIENT, HOST_COORDINATOR, HOST_WORKERS } host_role_t;

typedef struct host host_t;

typedef struct {
    moment_t moment;
    enum {
        INPUT_TURN,
        INPUT_TICK,
        INPUT_OPENED,
        INPUT_CLOSED,
        INPUT_FRAME,
        INPUT_TENSOR,
        INPUT_TASK_DONE,
        INPUT_REDUCED,
        INPUT_STEP,
        INPUT_SNAPSHOT,
    } kind;
    host_t *host;
    uint64_t session;
    bool on_wire; /* it has yet to pass the host's port */
    text_t frame;
    transfer_event_t tensor;
    void *task;
} host_input_t;

/* Its number, from 1, is both its session and its node. */
struct host {
    host_role_t role;
    uint64_t number;
    bool dead, has_turn;
    VEC(host_input_t *) inbox;
    outbox_t outbox;
    VEC(host_input_t *) outgoing; /* of this turn */
    double extra_ns;              /* likewise */
    uint64_t busy_until_ns, sends_until_ns, receives_until_ns;
    /* Of a worker. */
    worker_t *worker;
    char name[16];
    worker_task_t *running;
    uint64_t runs;
};

typedef struct {
    double cpu_ns, messages, bytes;
} spent_t;

typedef struct {
    costs_t costs;
    size_t workers, devices;
    uint64_t now_ns, order;
    agenda_t agenda;
    host_t *hosts; /* the client, the coordinator, the workers, and a spare */
    spent_t spent[HOST_WORKERS + 1];
    coordinator_t *coordinator;
    struct {
        msg_stamp_t stamp;
        VEC(host_t *) hosts;
    } reduction;
    client_t *client;
    client_program_t *program;
    int64_t last_id;
    uint64_t steps_submitted, steps_done;
} world_t;

/* hosts.c */
_Noreturn void world_fail(const char *what);
host_input_t *world_plan(world_t *self, uint64_t delay_ns, host_input_t input);
/* Gives the host its ticks, and a session with the coordinator. */
void world_start(world_t *self, host_t *host);
void world_run_next(world_t *self);

/* Each role takes an input, a message in it, or (with neither) the tick that ends a turn. */
/* roles.c */
void coordinator_take(world_t *self, const host_input_t *input, const message_t *message);
void worker_take(world_t *self, host_t *host, const host_input_t *input, const message_t *message);
void worker_create(host_t *host);
/* A tensor of u32 that starts with `value`. */
blob_t *tensor_of(size_t elements, uint32_t value);

/* trainer.c */
void client_create(world_t *self, uint64_t snapshot_interval_ns);
void client_take(world_t *self, const host_input_t *input, const message_t *message);
