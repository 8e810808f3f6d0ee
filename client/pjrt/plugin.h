/* The PJRT plugin that JAX loads: PJRT's objects, made of libshoal's. A client is a job, and its devices are the job's
 * logical ones. Each file fills in its own rows of the function table. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "client/lib/pace.h"
#include "client/shoal.h"
#include "common/base/arena.h"
#include "common/base/hash.h"
#include "common/base/vec.h"
#include "common/pjrt/abi.h"
#include "common/tensor/shape.h"

#define PLUGIN_PLATFORM "shoal"

/* A PJRT_Error is a status. */
static inline PJRT_Error *plugin_error(shoal_status_t status) {
    return (PJRT_Error *)status;
}
#define PLUGIN_TRY(expression) \
    do { \
        shoal_status_t try_status_ = (expression); \
        if (try_status_) \
            return plugin_error(try_status_); \
    } while (0)

/* Defines get_NAME, for a function of the ABI that only sets fields of `args`. */
#define PLUGIN_GETTER(name, ...) \
    static PJRT_Error *get_##name(PJRT_##name##_Args *args) { \
        __VA_ARGS__; \
        return NULL; \
    }
/* Sets `field` and `field_size`. */
#define PLUGIN_SET_TEXT(field, text) ((field) = (text), field##_size = strlen(field))
#define PLUGIN_VALUE(key, kind, size, ...) \
    PJRT_ARGS(PJRT_NamedValue, .name = (key), .name_size = strlen(key), .type = PJRT_NamedValue_k##kind, \
              .value_size = (size), __VA_ARGS__)

/* All three are the worker's memory. Programs that offload to the host name the other two. */
enum { MEMORY_DEVICE, MEMORY_PINNED_HOST, MEMORY_UNPINNED_HOST, MEMORY_KIND_COUNT };

struct PJRT_Memory {
    PJRT_Device *device;
    int kind;
    const char *label;
};

struct PJRT_DeviceDescription {
    int id;
    const char *kind, *short_label, *label;
    int64_t coordinates[3];
    PJRT_NamedValue attributes[4];
};

struct PJRT_Device {
    PJRT_Client *client;
    PJRT_DeviceDescription description;
    int worker_index; /* when the job began */
    PJRT_Memory *memories[MEMORY_KIND_COUNT];
};

/* One way to keep a replicated array sharded. It lives as long as the client. */
typedef struct resharding resharding_t;

/* A shoal buffer, and the count of PJRT buffers and of calls under way that use it. */
typedef struct {
    shoal_buffer_t *_Atomic whole; /* NULL until the shards are joined */
    shoal_buffer_t *sharded;       /* NULL unless the value was made sharded */
    const resharding_t *resharding;
    size_t uses;
    uint64_t serial;
} shared_buffer_t;

/* A value that was put or copied since the last launch. It does not count as a use. */
typedef struct {
    digest_t key;
    shared_buffer_t *stored;
    const PJRT_Device *device;
} fresh_value_t;

struct PJRT_Client {
    shoal_local_t *local;
    shoal_job_t *job;
    const char *const *switches; /* for every compile */
    arena_t arena;
    int device_count;
    PJRT_Device **devices;
    PJRT_DeviceDescription **descriptions;
    PJRT_Memory **memories;
    shoal_buffer_t *token; /* on every device */
    const char *name;
    int process; /* that opened the job */
    atomic_bool closed;
    atomic_ullong verify_until_ns;  /* once it is closing */
    bool gave_wrong_values;         /* and the program was not told */
    atomic_uint_least64_t launches; /* numbers them, so that each has a seed of its own */

    /* Guards these, every shared_buffer_t and every buffer's `stored` and marks. Never held across a call that can
     * block. */
    pthread_mutex_t lock;
    uint64_t serial;
    VEC(fresh_value_t) arrivals;
    VEC(resharding_t *) reshardings;
};

/* One shard. */
struct PJRT_Buffer {
    shared_buffer_t *stored; /* NULL once it is deleted or donated */
    PJRT_Memory *memory;
    shoal_shape_t shape;
    int64_t minor_to_major[SHOAL_MAX_RANK];
    /* The launch that it was last passed to, and how. */
    uint64_t seen_in;
    size_t seen_as;
};

/* Also the PJRT_LoadedExecutable: a program is loaded as it is compiled. */
struct PJRT_Executable {
    atomic_size_t references;
    atomic_bool deleted;
    PJRT_Client *client;
    shoal_program_t *program;
    const shoal_program_info_t *info;
    arena_t arena;
    const char *name;
    text_t serialized; /* the options and the program as they came */
    size_t position_count;
    PJRT_Device **devices;                                           /* at each position */
    bool *donated;                                                   /* for each argument */
    const resharding_t **argument_reshardings, **result_reshardings; /* NULL for a slot that is not `in_parts` */
    /* For each result. */
    shoal_shape_t *shards;
    int *memory_kinds;
    /* The same, and the cost, in the forms that the ABI lends out. */
    PJRT_Buffer_Type *output_types;
    int64_t *output_dims;
    size_t *output_ranks, *output_kind_sizes;
    const char **output_kinds;
    PJRT_NamedValue costs[2];
};

/* event.c */
void plugin_install_events(PJRT_Api *api);
/* Takes `event`, which is NULL for one that is done, and `status`. Each of `owners` destroys it once. */
PJRT_Event *plugin_event_new(shoal_event_t *event, shoal_status_t status, size_t owners);

/* client.c */
void plugin_install_clients(PJRT_Api *api);

/* device.c */
void plugin_install_devices(PJRT_Api *api);
SHOAL_MUST_USE shoal_status_t plugin_devices_describe(PJRT_Client *client);
const char *plugin_memory_kind_name(int kind);

/* buffer.c */
void plugin_install_buffers(PJRT_Api *api);
/* Takes `buffer`, which is sharded unless `resharding` is NULL. It starts with `uses`. */
shared_buffer_t *plugin_stored_new(PJRT_Client *client, shoal_buffer_t *buffer, const resharding_t *resharding,
                                   size_t uses);
/* Ends one use. Accepts NULL. */
void plugin_stored_release(PJRT_Client *client, shared_buffer_t *stored);
/* Takes one use of `stored`. */
PJRT_Buffer *plugin_buffer_new(shared_buffer_t *stored, PJRT_Memory *memory, const shoal_shape_t *shape);
/* Adds a use. Refuses a buffer that was deleted or donated. */
SHOAL_MUST_USE shoal_status_t plugin_buffer_use(PJRT_Buffer *buffer, shared_buffer_t **out_stored);
void plugin_buffer_delete(PJRT_Buffer *buffer);

/* resharding.c */
/* A shard's shape, as JAX knows it. */
shoal_shape_t plugin_shard_shape(const shoal_slot_t *slot);
SHOAL_MUST_USE shoal_status_t plugin_resharding_of(const PJRT_Executable *executable, const shoal_slot_t *slot,
                                                   const resharding_t **out_resharding);
SHOAL_MUST_USE shoal_status_t plugin_split(const resharding_t *resharding, shoal_argument_t whole,
                                           shoal_buffer_t **out_sharded);
/* Lends the value as JAX knows it, to a caller that has a use. */
SHOAL_MUST_USE shoal_status_t plugin_stored_whole(shared_buffer_t *stored, shoal_buffer_t **out_whole);

/* transfer.c */
void plugin_install_transfers(PJRT_Api *api);
/* Brings the types under 8 bits from NumPy's form to Shoal's, in place. */
void plugin_widen_elements(shoal_dtype_t dtype, void *data, size_t size);

/* compile.c, executable.c, execute.c */
void plugin_install_compiler(PJRT_Api *api);
void plugin_install_executables(PJRT_Api *api);
void plugin_install_execution(PJRT_Api *api);
void plugin_executable_release(PJRT_Executable *self);

/* outline.c */
void plugin_write_type(const shoal_shape_t *shape, text_t *text);
/* A module with the program's signature and the shardings that were chosen, which is where JAX looks for them. */
void plugin_outline(const PJRT_Executable *executable, text_t *out_text);

/* host.c */
void plugin_install_streams(PJRT_Api *api);
/* Routes the launch's transfers to the callbacks in `options`, if it has any. */
void plugin_host_attach(const PJRT_Executable *executable, const PJRT_ExecuteOptions *options, shoal_launch_t *launch);
/* Frees what plugin_host_attach made, after `event`, or at once if that is NULL. */
void plugin_host_detach(const shoal_launch_t *launch, shoal_event_t *event);
/* Whether this thread is inside one of those callbacks. */
bool plugin_host_is_calling(void);

/* python.c */
/* Runs the handlers of pending signals, if the process is a Python interpreter. Returns whether one has raised an
 * exception, which then takes the place of the error that the call returns. */
bool plugin_python_interrupted(bool is_opening);
