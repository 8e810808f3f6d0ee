/* A physical device: compiles and runs pieces of a plan, and holds buffers.
 *
 * A buffer is a blob_t. On `reference` and `cpu` any blob with host bytes will do; an accelerator's has no `data`.
 * `compile` and `launch` are called by one thread at a time; the rest by any thread. */
#pragma once

#include "common/base/blob.h"
#include "common/stablehlo/ir/ir.h"

typedef struct device device_t;
typedef struct device_executable device_executable_t;

/* A BOOL on an argument of a piece that no later piece needs, so that it is often the launch's alone. */
#define DEVICE_LAST_USE_ATTR "shoal.last_use"

typedef struct {
    const char *kind;           /* "cpu", "reference", or a PJRT plugin */
    int threads;                /* 0: one for each core that the process may use */
    blob_pool_t *pool;          /* host memory; outlives the device */
    const char *const *options; /* "key=value" for a plugin, ended by NULL; may be NULL */
    uint64_t most_bytes;        /* lowers the budget that a plugin states; 0: none */
} device_config_t;

/* Lets a launch's caller carry its collectives on between kernels. A call that fails ends the launch. */
typedef struct {
    const bool *is_early; /* by result: it may be given to `take_result` as soon as it is made */
    /* For an argument that was passed as NULL, when it is first needed. */
    shoal_status_t (*await_argument)(void *context, size_t index, blob_t **out_argument);
    /* Takes a reference. That result may then be NULL in `out_results`. */
    shoal_status_t (*take_result)(void *context, size_t index, blob_t *result);
    shoal_status_t (*between)(void *context);
    void *context;
} device_overlap_t;

typedef struct {
    /* Taken by the launch, whatever its outcome. It may overwrite an argument whose only reference it holds. */
    blob_t **arguments;
    blob_t **out_results;      /* set on success. A result may be an argument, or another result, retained */
    const atomic_bool *cancel; /* may be NULL; polled in loops and between ops, and gives CANCELLED */
    uint64_t seed;             /* for stablehlo.rng */
    /* May be NULL. A device that computes on other threads calls it meanwhile, until it returns false. */
    bool (*meanwhile)(void *context);
    void *context;
    struct trace *trace;             /* for the spans of kernels; may be NULL */
    const device_overlap_t *overlap; /* NULL unless the device `overlaps` */
} device_launch_t;

/* A buffer on its way to the host, front first. */
typedef struct device_download {
    blob_t *host;
    size_t ready_bytes;
    /* Raises `ready_bytes`. With `wait`, by a chunk at least. */
    shoal_status_t (*poll)(struct device_download *self, bool wait);
    void (*destroy)(struct device_download *self); /* waits for the copies under way */
} device_download_t;

typedef struct {
    char kind[64];
    char fingerprint[192]; /* devices with the same one give the same bits */
    blob_usage_t memory;
} device_report_t;

typedef struct {
    /* `module` is in the core form (normalize.h), fully static, and without collectives, transfers, replica or
     * partition ids, checks and Shardy's ops. It is taken, whatever the outcome. */
    shoal_status_t (*compile)(device_t *self, ir_module_t *module, device_executable_t **out_executable);
    shoal_status_t (*launch)(device_t *self, device_executable_t *executable, const device_launch_t *launch);
    void (*unload)(device_t *self, device_executable_t *executable);
    /* Host bytes to a buffer and back. Both leave their input to the caller, and may return it retained. */
    shoal_status_t (*upload)(device_t *self, const shoal_shape_t *shape, blob_t *host, blob_t **out_buffer);
    shoal_status_t (*download)(device_t *self, blob_t *buffer, blob_t **out_host);
    void (*report)(device_t *self, device_report_t *out_report);
    void (*destroy)(device_t *self);
} device_vtable_t;

/* The first member of every device. */
struct device {
    const device_vtable_t *vtable;
    blob_pool_t *pool;
    bool overlaps; /* a launch takes a device_overlap_t */
    /* Whether the op, with what is inside it, must run on the host's `cpu` device instead. NULL on a host device. */
    bool (*lacks)(device_t *self, const ir_op_t *op);
    /* The rest is zero on a host device too. */
    bool is_uninterruptible; /* a launch ignores `cancel`, so the executor drives the loops that may be long */
    bool is_accelerator;     /* it has memory of its own, and leaves the host's cores idle */
    blob_pool_t *budget;     /* counts the device's own memory; may be `pool` */
    shoal_status_t (*begin_download)(device_t *self, blob_t *buffer, device_download_t **out_download);
    const struct collective_library *collectives; /* may be NULL */
};

static inline bool device_lacks(device_t *self, const ir_op_t *op) {
    return self->lacks && self->lacks(self, op);
}

typedef VEC(device_t *) device_list_t;

/* Appends the devices of that kind: one, or each device of a plugin. */
SHOAL_MUST_USE shoal_status_t device_open(const device_config_t *config, device_list_t *out_devices);
void device_destroy(device_t **self);

/* The transfers of a device whose buffers are host bytes. */
shoal_status_t device_host_upload(device_t *self, const shoal_shape_t *shape, blob_t *host, blob_t **out_buffer);
shoal_status_t device_host_download(device_t *self, blob_t *buffer, blob_t **out_host);
