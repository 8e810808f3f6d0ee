/* Shoal: many hosts as one reliable computer for StableHLO programs.
 *
 * A job is a stream of commands (compile, put, execute, copy, fetch, free) over logical devices. Only opening and
 * compiling wait for the cluster: the rest return at once, unless the job is so far ahead that it must be slowed down,
 * and report through events. An error flows to whatever depends on the failed command.
 *
 * Every call is thread-safe. The library never prints, exits or handles signals, and refuses use after fork.
 * In an options struct, set struct_size to its sizeof; a zero field has its default. */
#ifndef SHOAL_H
#define SHOAL_H

#include "shoal_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shoal_job shoal_job_t;
typedef struct shoal_program shoal_program_t;
typedef struct shoal_buffer shoal_buffer_t;
typedef struct shoal_event shoal_event_t;
typedef struct shoal_trace shoal_trace_t;

/* The version of the library in use. */
const char *shoal_version(void);

/* ---- Traces ---- */

/* Starts a timeline for Perfetto in the file `path`, which must be new, empty or an older trace. Past `most_bytes`
 * (0: 512 MiB) events are dropped. Any number of jobs may write to it, together or in turn. */
SHOAL_MUST_USE shoal_status_t shoal_trace_open(const char *path, uint64_t most_bytes, shoal_trace_t **out_trace);
/* After its jobs are closed. Accepts NULL. DATA_LOSS says which events the file lacks; it can be opened all the same.
 */
SHOAL_MUST_USE shoal_status_t shoal_trace_close(shoal_trace_t *trace);

/* ---- Jobs ---- */

/* Valid during the callback that gets it. */
typedef struct {
    size_t struct_size;
    const char *line;   /* names in it are as their owners chose them, and may hold any byte */
    uint64_t job;       /* as shoal_job_id gives it */
    int64_t step;       /* of the launch that committed last, or -1 */
    const char *worker; /* whose loss it is about, or NULL */
} shoal_notice_t;

typedef struct {
    size_t struct_size;
    const char *coordinator; /* HOST:PORT */
    const char *keys;        /* the folder that `shoal keygen` made, or the client's in it */
    const char *name;        /* shown by `shoal status` */
    int devices;             /* logical devices; default: as many as the topology has, or 1 */
    int topology[4];         /* x, y, z, core; default: devices, 1, 1, 1 */
    int min_workers;         /* default 1 */
    int max_workers;         /* default: one for each logical device */
    int copies;              /* of the state, in different failure domains; default 2 */
    const char *device_kind; /* run only on such devices; default: any one kind */
    bool mixed_numerics;     /* may use devices that give different bits */
    uint64_t seed;
    double wait_seconds;     /* how long to wait for a coordinator or for workers, now or later; default 300 */
    double snapshot_seconds; /* about the most work that a recovery repeats; default 0.5, or more if that is costly */
    double lease_seconds;    /* how long the state outlives a silent client; default 3600, at most a day */
    /* One line for each thing that the user should hear of: waiting, a loss, a recovery. Called on the job's callback
     * thread. */
    void (*on_notice)(void *context, const shoal_notice_t *notice);
    /* Asked a few times a second by a call that blocks, on its thread. True makes that call fail with CANCELLED. */
    bool (*interrupted)(void *context);
    void *context;
    double joules_per_byte; /* for the estimate of energy where workers have no counters; default 1e-9 */
    shoal_trace_t *trace;   /* default: a trace of its own in the file that SHOAL_TRACE names, or none */
    /* If set, `shoal cancel` does not end the job at once. It has this called, on the job's callback thread and perhaps
     * many times, and waits for the caller to save what it can and close the job. */
    void (*on_cancel)(void *context);
    /* A promise to call shoal_event_verify on every read and every launch that sends, in place of hearing of wrong
     * values as an error. */
    bool takes_corrections;
} shoal_job_options_t;

/* Connects, and waits until the job has its workers. An option that is left at zero is taken from its SHOAL_* variable,
 * if that is set. */
SHOAL_MUST_USE shoal_status_t shoal_job_open(const shoal_job_options_t *options, shoal_job_t **out_job);
/* Cancels what has not finished, and frees the job's memory in the cluster. Its programs, buffers and events must
 * still be released, before or after. Not from a callback. */
void shoal_job_close(shoal_job_t *job);

typedef struct {
    size_t struct_size;
    int coordinates[4];
    int worker_index; /* among the job's workers. All of these can change when the job moves */
    char worker[136], kind[64];
    uint64_t memory_limit_bytes, memory_used_bytes, memory_peak_bytes; /* of the physical device, as last heard */
} shoal_device_info_t;

/* Logs and `shoal status` show it in hexadecimal. */
uint64_t shoal_job_id(const shoal_job_t *job);
int shoal_job_device_count(const shoal_job_t *job);
/* Describes a logical device, and the physical one that carries it now. */
SHOAL_MUST_USE shoal_status_t shoal_job_device(shoal_job_t *job, int device, shoal_device_info_t *out_info);

/* Times are those of the slowest worker, and bytes are summed over workers. */
typedef struct {
    size_t struct_size;
    uint64_t launches;
    uint64_t queue_ns, transfer_ns, compute_ns, collective_ns;
    uint64_t collective_bytes; /* between workers */
    uint64_t client_bytes;     /* put and fetched */
    uint64_t peak_memory_bytes, operations;
    uint64_t recoveries, snapshots;
    /* From the counters of the workers' processors, whatever else ran on them. Where a worker has none, it is estimated
     * from the bytes that the launch held and moved. */
    double energy_joules;
    bool energy_is_estimate;
} shoal_stats_t;

/* The sum over the commands that have committed. */
void shoal_job_stats(shoal_job_t *job, shoal_stats_t *out_stats);

typedef struct {
    size_t struct_size;
    uint64_t steps, total_steps; /* done, and planned (0: not known) */
    const char *loss_name;       /* NULL if there is no loss */
    double loss;
} shoal_progress_t;

/* For `shoal status`, the metrics and the status page. It never waits, and may be called at every step: the mean loss
 * is sent ten times a second at most, and after the last step. */
SHOAL_MUST_USE shoal_status_t shoal_job_report(shoal_job_t *job, const shoal_progress_t *progress);

/* A value is delivered before a snapshot has compared its replicas. If it then proves wrong, the next call that adds to
 * the stream, or one of these two, fails with DATA_LOSS. That happens once, and the job goes on.
 *
 * Waits until all that has been submitted is in a snapshot: its replicas compared, and its copies made. */
SHOAL_MUST_USE shoal_status_t shoal_job_snapshot(shoal_job_t *job);
/* Takes no snapshot, and waits only if replicas have already disagreed. */
SHOAL_MUST_USE shoal_status_t shoal_job_verify(shoal_job_t *job);

/* ---- Events ---- */

/* Waits for the command to commit or fail, and returns its outcome. */
SHOAL_MUST_USE shoal_status_t shoal_event_wait(shoal_event_t *event);
/* Whether shoal_event_wait would return at once. */
bool shoal_event_is_done(shoal_event_t *event);
/* Calls `callback` once, which takes the status: at once if the event is done, else on the job's callback thread,
 * where it must not wait for the job. It always comes after the launch's last on_send or on_receive has returned. */
void shoal_event_on_done(shoal_event_t *event, void (*callback)(void *context, shoal_status_t status), void *context);
/* Makes the command fail with CANCELLED on all its devices, unless it has already committed. */
void shoal_event_cancel(shoal_event_t *event);
/* The command's number in the stream; later commands have higher ones. */
uint64_t shoal_event_id(const shoal_event_t *event);
/* What a committed launch cost. */
void shoal_event_stats(shoal_event_t *event, shoal_stats_t *out_stats);

typedef enum { SHOAL_UNVERIFIED, SHOAL_VERIFIED, SHOAL_CORRECTED } shoal_verdict_t;

/* For a job that `takes_corrections`; it never waits. UNVERIFIED until a snapshot covers the command. If what it
 * delivered was wrong, this call then puts it right, on the caller's thread: a read's `out_data` is written again, or
 * a launch's on_send is called again for each wrong tensor. Both must still be valid. */
SHOAL_MUST_USE shoal_status_t shoal_event_verify(shoal_event_t *event, shoal_verdict_t *out_verdict);
/* Accepts NULL. The command goes on. */
void shoal_event_release(shoal_event_t *event);

/* ---- Programs ---- */

/* What the caller says of one argument or result. */
typedef struct {
    size_t struct_size;
    const char *name;
    shoal_kind_t kind;            /* of a result: PER_REPLICA, or BROADCAST for replica 0's value everywhere */
    shoal_shape_t shape;          /* to refine a shape-polymorphic argument */
    const char *sharding;         /* over a replica's cores, in place of the program's own annotation */
    const shoal_layout_t *layout; /* exactly this one, to share a value with another program; needs `shape` */
    const void *constant;         /* the value, for SHOAL_KIND_CONSTANT; needs `shape` */
    size_t updates;               /* of a result: 1 + the index of the variable argument that it replaces */
    bool mirrored;                /* of a variable: a promise that every replica computes the same update */
    bool fast_memory;
    uint32_t bounded_mask; /* of a shape-polymorphic argument. Bit d: `shape` gives the bound of dimension d */
    bool may_diverge;      /* of a result: replica 0's value is meant, so there is no notice if it `diverges` */
} shoal_slot_options_t;

typedef struct {
    size_t struct_size;
    const char *name;    /* for errors: the program's file */
    const void *program; /* StableHLO, as text or bytecode */
    size_t program_size;
    int replicas, cores;   /* default: what the program says, or 1 */
    const int *assignment; /* the logical device at each position, replica * cores + core; needs both counts */
    const shoal_slot_options_t *arguments, *results; /* NULL, or one for each */
    size_t argument_count, result_count;
    const char *const *options; /* the rewrite's switches, as "key=value", ended by NULL */
} shoal_compile_options_t;

/* Rewrites the program for the cluster and compiles it on the workers. A program that is cached costs neither. */
SHOAL_MUST_USE shoal_status_t shoal_compile(shoal_job_t *job, const shoal_compile_options_t *options,
                                            shoal_program_t **out_program);
/* Accepts NULL. Launches that are under way go on. */
void shoal_program_release(shoal_program_t *program);

/* One argument or result of a compiled program. */
typedef struct {
    const char *name;
    shoal_kind_t kind;
    shoal_shape_t shape;   /* one replica's whole value; a bounded dimension has its bound */
    uint32_t bounded_mask; /* bit d: dimension d may be smaller */
    shoal_layout_t layout;
    size_t updates;
    /* NULL, or for each core its term: the value is unreduced, so a tile is the sum of its different terms. */
    const int64_t *term_at;
    /* The program has it whole on every core, but `shard_updates` keeps it in the tiles of `layout`. */
    bool in_parts;
    /* A result that must be one value, and is not proved equal on all replicas: replica 0's is broadcast. */
    bool diverges;
} shoal_slot_t;

typedef struct {
    int replicas, cores;
    const int *assignment; /* the logical device at each position */
    size_t argument_count, result_count;
    uint64_t argument_bytes, temporary_bytes, operations; /* at the fullest or busiest position */
    char fingerprint[33];
    const char *const *collectives; /* of position 0, in order: "f32[8] all-gather(f32[2])" */
    size_t collective_count;
} shoal_program_info_t;

/* All three are valid while the program is. A slot is NULL for an index out of range. */
const shoal_program_info_t *shoal_program_info(const shoal_program_t *program);
const shoal_slot_t *shoal_program_argument(const shoal_program_t *program, size_t index);
const shoal_slot_t *shoal_program_result(const shoal_program_t *program, size_t index);

/* ---- Buffers: immutable tensors, with a shard on each of some logical devices ---- */

/* Puts one value on each of `devices`. It is copied before the call returns, and crosses the client's link once. */
SHOAL_MUST_USE shoal_status_t shoal_put(shoal_job_t *job, const shoal_shape_t *shape, const void *data,
                                        const int *devices, size_t device_count, shoal_buffer_t **out_buffer);

typedef struct {
    shoal_shape_t shape;
    const void *data;
} shoal_tensor_t;

/* Puts whole values, cut and placed as the program's argument `index` needs them: one for each replica if its layout is
 * per replica (or one for them all), else one. Each may be smaller than the argument in a bounded dimension. */
SHOAL_MUST_USE shoal_status_t shoal_put_argument(shoal_program_t *program, size_t index, const shoal_tensor_t *values,
                                                 size_t value_count, shoal_buffer_t **out_buffer);

/* Copies the shard on `device` to each of `devices`, from worker to worker. Within a worker no byte is copied. */
SHOAL_MUST_USE shoal_status_t shoal_copy(shoal_buffer_t *buffer, int device, const int *devices, size_t device_count,
                                         shoal_buffer_t **out_buffer);

/* Fetches the shard on `device` into `out_data`, which has `size` bytes and stays valid until the event is done. */
SHOAL_MUST_USE shoal_status_t shoal_fetch(shoal_buffer_t *buffer, int device, void *out_data, size_t size,
                                          shoal_event_t **out_event);
/* Likewise for a replica's whole value, put together from its tiles. Where a dimension is bounded, `size` is that of
 * the bound, and the value is packed at its true shape. `out_shape` may be NULL, and is set when the event is done. */
SHOAL_MUST_USE shoal_status_t shoal_read(shoal_buffer_t *buffer, int replica, void *out_data, size_t size,
                                         shoal_shape_t *out_shape, shoal_event_t **out_event);
/* Likewise for `count` replicas from `first` on, in far fewer messages if their values are small. Each value starts at
 * a multiple of the whole shape's size, and `out_shapes` has one for each. */
SHOAL_MUST_USE shoal_status_t shoal_read_replicas(shoal_buffer_t *buffer, int first, size_t count, void *out_data,
                                                  size_t size, shoal_shape_t *out_shapes, shoal_event_t **out_event);

/* The whole value's shape, and a shard's. */
shoal_shape_t shoal_buffer_shape(const shoal_buffer_t *buffer);
shoal_shape_t shoal_buffer_shard_shape(const shoal_buffer_t *buffer);
/* The event of the command that defines the buffer, for the caller to release. */
shoal_event_t *shoal_buffer_event(shoal_buffer_t *buffer);
/* Adds an owner, and returns `buffer`. */
shoal_buffer_t *shoal_buffer_retain(shoal_buffer_t *buffer);
/* Accepts NULL. The memory is freed after the last owner, and after the commands that use it. */
void shoal_buffer_release(shoal_buffer_t *buffer);

/* ---- Variables: named slots on the workers. The stream orders every access ---- */

/* Makes the variable hold `buffer`'s value, without a copy. Release the buffer, so that updates can be in place. */
SHOAL_MUST_USE shoal_status_t shoal_variable_set(shoal_job_t *job, const char *name, shoal_buffer_t *buffer);
/* Gives the variable's value at this point of the stream, without a copy. */
SHOAL_MUST_USE shoal_status_t shoal_variable_get(shoal_job_t *job, const char *name, shoal_buffer_t **out_buffer);
SHOAL_MUST_USE shoal_status_t shoal_variable_delete(shoal_job_t *job, const char *name);

/* ---- Launches ---- */

/* Set one of the first three; none for a constant, a seed or a step. */
typedef struct {
    shoal_buffer_t *buffer;
    shoal_buffer_t *const *shards; /* for each position, a buffer with a shard on that position's device */
    const char *variable;
    bool donate; /* gives the buffers up, so that their memory can be reused. They must still be released */
} shoal_argument_t;

#define SHOAL_INFEED_CHANNEL (-1)
#define SHOAL_OUTFEED_CHANNEL (-2)

/* A tensor that a launch sends to the host, or asks of it. */
typedef struct {
    uint64_t launch;
    int position;
    int64_t channel;
    shoal_shape_t shape;
    void *data; /* to read, or to fill; valid during the call */
    size_t size;
    uint64_t occurrence; /* counts the launch's transfers of this position, channel and direction, from 0 */
} shoal_transfer_t;

typedef struct {
    size_t struct_size;
    const shoal_argument_t *arguments;
    size_t argument_count;
    /* NULL, or one for each result. A result that updates an argument passed as a variable goes there, and is NULL
     * here. */
    shoal_buffer_t **out_results;
    size_t result_count;
    uint64_t step;          /* for SHOAL_KIND_STEP; with the job's seed it gives the launch's seed */
    double timeout_seconds; /* from now; 0: none */
    /* Called once for each transfer, even through a recovery, in the program's order for each position, on the job's
     * callback thread. The launch commits only after them, but may fail while one runs: free `context` from
     * shoal_event_on_done. They cannot launch. An error fails the launch. */
    shoal_status_t (*on_send)(void *context, const shoal_transfer_t *transfer);
    shoal_status_t (*on_receive)(void *context, const shoal_transfer_t *transfer);
    void *context;
    /* Keeps the inputs and outputs on the workers until the event is released, for shoal_event_save, and looks for
     * NaNs. Nothing is then updated in place. */
    bool record;
    bool scan; /* only looks for NaNs, which costs a pass over the results */
} shoal_launch_t;

/* Checks the arguments and queues a launch. It commits on all of its devices or on none. If it fails, its results carry
 * the error and its variables keep their old values; launches that use those variables fail with ABORTED until the
 * failure has been waited for or called back, or its event released. `out_event` may be NULL. */
SHOAL_MUST_USE shoal_status_t shoal_execute(shoal_program_t *program, const shoal_launch_t *launch,
                                            shoal_event_t **out_event);

/* Whether a recorded or scanned launch has committed with a NaN in a result. */
bool shoal_event_has_nan(shoal_event_t *event);
/* Waits for a recorded launch, and writes a file for `shoal replay`: the program, the inputs, what came from the host,
 * and the outputs or the launch's error. Not from a callback. */
SHOAL_MUST_USE shoal_status_t shoal_event_save(shoal_event_t *event, const char *path);

/* ---- Checkpoints: variables on disk, which outlive the job and its topology ---- */

/* A folder of them. One thread uses it at a time. */
typedef struct shoal_checkpoints shoal_checkpoints_t;

typedef struct {
    size_t struct_size;
    const char *folder; /* it is made when there is something to put in it */
    bool by_workers;    /* `folder` lies directly in the --data-dir that the workers share, and they write the files */
    const char *identity; /* what makes this job the same job */
    bool adopt;           /* accept checkpoints of another identity */
    int keep;             /* how many; default 3. Beyond these, the last in which a variable is finite is kept */
    /* Called for each variable with a NaN that is saved (on the saving thread) or restored. An error fails that. */
    shoal_status_t (*on_nan)(void *context, const char *variable);
    void *context;
} shoal_checkpoints_options_t;

/* Refuses a folder that holds another job's checkpoints, or that another run is using. With `by_workers`, checks that
 * each of the job's workers can write there. */
SHOAL_MUST_USE shoal_status_t shoal_checkpoints_open(shoal_job_t *job, const shoal_checkpoints_options_t *options,
                                                     shoal_checkpoints_t **out_checkpoints);
/* Accepts NULL. Waits for a save that is under way, unless the job has been closed. */
void shoal_checkpoints_close(shoal_checkpoints_t *self);

/* Saves these variables as they are at this point of the stream. It waits only for the save before; the rest happens in
 * the background, and a failure there is a notice. */
SHOAL_MUST_USE shoal_status_t shoal_checkpoints_save(shoal_checkpoints_t *self, uint64_t step,
                                                     const char *const *variables, size_t count);
/* Gives the checkpoints from now on a text of the caller's, in UTF-8. NULL removes it. */
SHOAL_MUST_USE shoal_status_t shoal_checkpoints_set_note(shoal_checkpoints_t *self, const char *key, const char *text);
/* Waits for the last save, and returns its outcome. */
SHOAL_MUST_USE shoal_status_t shoal_checkpoints_wait(shoal_checkpoints_t *self);

/* Chooses the newest checkpoint whose files all match their checksums, with a notice for each that it skips.
 * NOT_FOUND if there is none. */
SHOAL_MUST_USE shoal_status_t shoal_checkpoints_find(shoal_checkpoints_t *self, uint64_t *out_step);
/* That checkpoint's note, or NULL. Valid until the next find. */
const char *shoal_checkpoints_note(const shoal_checkpoints_t *self, const char *key);
/* Sets a variable from that checkpoint, cut and placed as the program's argument `index` needs it. The first call gives
 * a notice if the replicas, the cores or the devices' numerics differ from those that saved it. */
SHOAL_MUST_USE shoal_status_t shoal_checkpoints_restore(shoal_checkpoints_t *self, const char *variable,
                                                        shoal_program_t *program, size_t index);

/* ---- A cluster on this machine ---- */

typedef struct shoal_local shoal_local_t;

typedef struct {
    size_t struct_size;
    int workers;        /* default 1. Each is a failure domain of its own */
    const char *device; /* "cpu" (the default), "reference", "xla", "cuda", or the path of a PJRT plugin */
    const char *const *device_options; /* "key=value", ended by NULL */
    int threads;                       /* for each worker; default: its share of the cores */
    uint64_t memory_bytes;             /* each worker's budget */
    bool pin;                          /* keeps each worker on its own cores */
} shoal_local_options_t;

/* Starts a coordinator and workers on loopback, with throw-away keys, and waits until all have joined. The programs are
 * looked for beside this library, in ../bin from there, then on the PATH; they log to standard error. They and the
 * keys go away with the calling process, however it ends. Options at zero are taken from their SHOAL_* variables. */
SHOAL_MUST_USE shoal_status_t shoal_local_start(const shoal_local_options_t *options, shoal_local_t **out_local);
/* For shoal_job_options_t. Valid until the cluster is stopped. */
const char *shoal_local_coordinator(const shoal_local_t *local);
const char *shoal_local_keys(const shoal_local_t *local);
/* Accepts NULL. Returns when the processes have ended, and whether all did so cleanly. Close the jobs first. */
bool shoal_local_stop(shoal_local_t *local);

#ifdef __cplusplus
}
#endif
#endif
