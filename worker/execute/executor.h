/* Runs a plan for all the positions that one physical device carries.
 *
 * A plan is written for a grid of logical devices, its positions, and a worker may have any number of them. They wait
 * for each other in collectives, so they cannot run one after another, and a device knows nothing of collectives. The
 * executor therefore sits above the device. It cuts the plan into pieces of pure compute, which the device compiles,
 * and does the collectives, the transfers, and the control flow that contains them itself:
 *
 *     piece (forward, backward)  ->  all_reduce  ->  piece (optimizer)
 *
 * Each position is a fiber that runs until it must wait for another. A piece whose inputs are the same blobs on several
 * fibers runs once, and they share its results, as they do a collective's: above, one worker with eight replicas runs
 * the first piece eight times and the optimizer once. Blobs are released at their last use, so that the device can
 * reuse them in place.
 *
 * Loading goes through load.c, fit.c, prepare.c, schedule.c and lower.c, in that order. Running starts in run.c. */
#pragma once

#include "common/observe/trace/trace.h"
#include "schemas/messages.h"
#include "worker/collective/communicator.h"
#include "worker/device/device.h"

/* The channels of infeed and outfeed, among those of a host's sends and receives. */
#define EXECUTOR_INFEED_CHANNEL (-1)
#define EXECUTOR_OUTFEED_CHANNEL (-2)

typedef struct executor_program executor_program_t;

typedef struct {
    size_t position;
    /* One for each argument of the signature, already on the device; NULL where the launch passes nothing. The run
     * takes them, whatever its outcome. */
    blob_t **arguments;
    blob_t **out_results; /* one for each result, set on success */
} executor_fiber_t;

typedef struct {
    size_t position;
    int64_t channel;
    uint64_t occurrence; /* counts this launch's tensors at this position, on this channel, in this direction */
    shoal_shape_t shape;
} executor_transfer_t;

/* Host bytes to and from the client. `send` leaves the blob to its caller; `receive` blocks. */
typedef struct {
    shoal_status_t (*send)(void *context, const executor_transfer_t *transfer, blob_t *host);
    shoal_status_t (*receive)(void *context, const executor_transfer_t *transfer, blob_t **out_host);
    void *context;
} executor_host_t;

typedef struct {
    uint64_t id;              /* the same on every worker, and different for each launch on a communicator */
    uint64_t seed, step;      /* for rng, and the arguments of SHOAL_KIND_SEED and SHOAL_KIND_STEP */
    executor_fiber_t *fibers; /* by rising position */
    size_t fiber_count;
    communicator_t *communicator; /* may be NULL if every position is here */
    const uint32_t *peer_at;      /* the communicator's peer for each position; may be NULL like the communicator */
    uint64_t placement;           /* a number that changes whenever `peer_at` does */
    executor_host_t host;
    const atomic_bool *cancel;
    /* For traces: called where the plan's step marker says that a step begins. May be NULL. */
    void (*on_step)(void *context, size_t position);
    void *step_context;
    trace_t *trace; /* may be NULL */
} executor_launch_t;

typedef struct {
    uint64_t compute_ns, collective_ns, sent_bytes;
    uint64_t pieces_run, pieces_shared;
} executor_stats_t;

/* Compiles every piece. `host` is the `cpu` device that runs the parts marked for the host, and may be `device`.
 * `plan` is not kept. */
SHOAL_MUST_USE shoal_status_t executor_load(device_t *device, device_t *host, const msg_plan_t *plan,
                                            executor_program_t **out_program);
void executor_unload(executor_program_t **program);

/* An error names the replica and the op. After one, the communicator has nothing posted and is not used again. */
SHOAL_MUST_USE shoal_status_t executor_run(executor_program_t *program, const executor_launch_t *launch,
                                           executor_stats_t *out_stats);
