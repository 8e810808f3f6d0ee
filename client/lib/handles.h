/* What the handles of shoal.h are. The job's lock guards all of them, and each keeps its job alive. */
#pragma once

#include "client/core/client.h"
#include "client/lib/trace/tracing.h"
#include "common/base/bounds.h"
#include "common/base/runner.h"
#include "common/net/control/shell.h"
#include "common/tensor/layout.h"
#include "shoal.h"

/* What a command should have delivered. Of a fetch, `transfer` has only the command's number. */
typedef struct {
    blob_t *blob;
    shoal_transfer_t transfer;
} correction_t;

struct shoal_job {
    shoal_job_options_t options; /* with defaults filled in; its strings are not kept */
    uint64_t id;
    unsigned forks; /* that led to the process which opened it */
    pthread_t thread;
    runner_t *callbacks;
    runner_t *saver; /* for checkpoints; NULL until the first */
    keys_t *keys;
    transfer_engine_t *transfer_engine;
    blob_pool_t *pool;
    atomic_bool closing;
    bool in_transfer; /* the callback thread's own */

    shell_t shell;
    pthread_cond_t changed;
    size_t references;
    client_t *client;
    client_effects_t effects;
    bool stepping;
    bool checks_invariants;     /* after every step */
    VEC(uint64_t) acknowledged; /* during a step, for after it */
    uint64_t sleeps_until_ns;
    uint64_t awake_ns; /* when the job's thread last ran, by clock_boot_ns */
    uint64_t unsent;   /* the first command that was submitted since the outbox was last empty */
    int64_t last_id;
    uint64_t launch_serial;
    VEC(int64_t) released; /* ids to free with the next command */
    uint64_t flushed_ns;   /* when the last were */
    map_t variables;       /* by the hash of the name: a shoal_buffer_t with an odd id */
    map_t usage;           /* by node: msg_usage_t */
    shoal_stats_t stats;
    struct {
        char name[MAX_NAME_BYTES + 1];
        double sum;
        uint64_t count, due_ns;
    } losses; /* reported, and not yet sent */
    struct {
        uint64_t steps, total_steps;
        uint64_t checkpoint_wall_ns; /* when the last good one was saved, or its folder opened; 0 without one */
        uint64_t checkpoint_failures;
    } progress;
    tracing_t *tracing; /* or NULL */
    bool is_paced_by_caller, commits_in_order;
    atomic_bool has_last_call;
    struct {
        shoal_status_t status; /* the newest */
        bool is_untold;
        uint64_t count;
    } alert; /* wrong values were delivered */
    VEC(correction_t) corrections;
    /* For notices. */
    int64_t step;
    text_t lost_worker;
};

struct shoal_program {
    shoal_job_t *job;
    size_t references;
    client_program_t *source;
    arena_t arena;
    shoal_program_info_t info;
    /* With those of SHOAL_KIND_SIZE, which `info` does not count. */
    shoal_slot_t *arguments, *results;
    const msg_signature_t *signature;
    size_t position_count;
    int *position_of; /* for each logical device, or -1 */
};

struct shoal_buffer {
    shoal_job_t *job;
    size_t references;
    int64_t id;
    bool donated;
    shoal_event_t *defined; /* NULL for a variable */
    shoal_shape_t shape;
    /* It lies as a program's slot says, or else whole on each of `devices`, which rise. */
    shoal_program_t *program;
    const shoal_slot_t *slot;
    int64_t *devices;
    size_t device_count;
    shoal_buffer_t **sizes; /* NULL, or for each dimension NULL or its true size */
    /* While a launch is checked: the argument that it was last seen as, and whether it is donated or updated. */
    uint64_t seen_in;
    size_t seen_as;
    bool seen_donated;
};

typedef struct {
    void (*function)(void *context, shoal_status_t status);
    void *context;
} event_callback_t;

typedef struct recorded_launch recorded_launch_t;

/* Stands for one or more commands that follow each other in the stream. */
struct shoal_event {
    shoal_job_t *job;
    size_t references;
    size_t watchers; /* the references that the user holds */
    uint64_t first, count, remaining;
    shoal_status_t status;
    uint64_t root;
    shoal_stats_t stats;
    VEC(event_callback_t) callbacks;
    shoal_launch_t launch;     /* its callbacks */
    size_t transfers;          /* calls of them that are queued or running */
    uint64_t held_bytes;       /* a launch's arguments and temporaries, at all its positions */
    recorded_launch_t *record; /* of a recorded launch, while it has watchers */
    bool has_nan;
    /* Of fetches: `deliver` gets each one's tensor, once all have committed. `delivery` is for free(). */
    blob_t **tensors;
    shoal_status_t (*deliver)(void *delivery, blob_t *const *tensors);
    void *delivery;
};

/* job.c */
/* Locks the job, unless this process is a fork of the one that opened it. */
SHOAL_MUST_USE shoal_status_t job_lock(shoal_job_t *job);
/* The same where there is no status to return. */
bool job_try_lock(shoal_job_t *job);
/* Frees the job if its last reference has gone. */
void job_unlock(shoal_job_t *job);
/* The rest of this file is called with the lock held. */
void job_step(shoal_job_t *job, client_event_t event);
/* Until `is_ready`, the job's end, or an interrupt. */
SHOAL_MUST_USE shoal_status_t job_wait(shoal_job_t *job, bool (*is_ready)(const void *), const void *subject);
/* Until the stream has room; it also reports wrong values. What is submitted before the lock is next released is
 * contiguous. */
SHOAL_MUST_USE shoal_status_t job_wait_for_room(shoal_job_t *job);
/* Copies a struct that starts with its size, as the caller's version of shoal.h has it. */
SHOAL_MUST_USE shoal_status_t sized_read(void *to, size_t size, const void *from, const char *type);
void sized_write(void *to, const void *from, size_t size);

/* progress.c */
/* Tells the coordinator of job->progress and the losses. */
void progress_send(shoal_job_t *job);

/* fork.c. Not with the job's lock. */
/* From when the job has its connection, until it begins to close. */
void fork_watch(shoal_job_t *job);
void fork_forget(const shoal_job_t *job);
bool fork_has_inherited(const shoal_job_t *job);

/* callbacks.c */
/* `context` is the job. */
void callbacks_run(void *context, void *task);
/* All take what their pointers own. */
void callbacks_post_notice(shoal_job_t *job, char *untranslated);
void callbacks_post_done(shoal_job_t *job, event_callback_t callback, shoal_status_t status);
void callbacks_post_transfer(shoal_job_t *job, client_effect_t *effect);

/* event.c */
shoal_event_t *event_new(shoal_job_t *job);
/* Takes `command`, as the event's next. The event is not done before event_seal. */
void event_submit(shoal_event_t *event, command_entry_t *command);
/* Gives the event to the user if `out_event` is not NULL, and drops the reference from event_new. */
void event_seal(shoal_event_t *event, shoal_event_t **out_event);
void event_on_finish(client_effect_t *effect);
SHOAL_MUST_USE shoal_status_t event_wait(shoal_event_t *event);
void event_unref(shoal_event_t *event);

/* verify.c */
/* Both take what their arguments own. */
void verify_on_alert(shoal_job_t *job, shoal_status_t status);
void verify_on_correction(shoal_job_t *job, const client_effect_t *effect);
/* The error about wrong values, once. */
SHOAL_MUST_USE shoal_status_t verify_take_alert(shoal_job_t *job);
void verify_clear(shoal_job_t *job);

/* program.c */
void program_unref(shoal_program_t *program);
/* `argument "name"`, or `argument 3`. */
label_t program_argument_label(const shoal_program_t *program, size_t index);

/* buffer.c */
/* With a fresh id. `defined` is retained; NULL makes it a variable's. */
shoal_buffer_t *buffer_new(shoal_job_t *job, const shoal_shape_t *shape, shoal_event_t *defined);
void buffer_set_slot(shoal_buffer_t *buffer, shoal_program_t *program, const shoal_slot_t *slot);
void buffer_set_devices(shoal_buffer_t *buffer, const int64_t *devices, size_t count);
void buffer_unref(shoal_buffer_t *buffer);
/* The tile that `device` holds, or -1. */
int64_t buffer_tile_on(const shoal_buffer_t *buffer, int64_t device);
/* Refuses NULL, another job's buffer, and one that was donated. */
SHOAL_MUST_USE shoal_status_t buffer_check_usable(const shoal_job_t *job, const shoal_buffer_t *buffer);

/* arguments.c */
/* "<who> has <given>, <other> <wanted>", with a hint about the last batch where only the leading size differs. */
SHOAL_MUST_USE shoal_status_t argument_mismatch(const char *who, const shoal_shape_t *given, const char *other,
                                                const shoal_shape_t *wanted);
SHOAL_MUST_USE shoal_status_t argument_check_whole(const shoal_program_t *program, const shoal_slot_t *slot,
                                                   const shoal_buffer_t *buffer);
SHOAL_MUST_USE shoal_status_t argument_check_shard(const shoal_program_t *program, const shoal_slot_t *slot,
                                                   size_t position, const shoal_buffer_t *buffer);

/* put.c */
/* How many tensors of this size one put or fetch takes. */
size_t batch_capacity(size_t tensor_bytes);
/* The true size of a bounded dimension for each replica, as the program's argument `index` needs it. */
SHOAL_MUST_USE shoal_status_t put_sizes(shoal_program_t *program, size_t index, const int32_t *sizes, size_t count,
                                        shoal_buffer_t **out_buffer);

/* record.c */
/* Like event_submit, for a launch that is recorded. */
void record_submit(shoal_event_t *event, shoal_program_t *program, command_entry_t *command);
/* Keeps what the launch received from the host. */
void record_receipt(recorded_launch_t *self, const shoal_transfer_t *transfer, blob_t *tensor);
void record_destroy(recorded_launch_t **self);

/* variable.c */
shoal_buffer_t *variable_find(const shoal_job_t *job, const char *name);
void variables_clear(shoal_job_t *job);
