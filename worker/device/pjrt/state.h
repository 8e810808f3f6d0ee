/* What the files of the PJRT device share. */
#pragma once

#include "common/pjrt/abi.h"
#include "worker/device/pjrt/pjrt.h"
#include "worker/device/pjrt/watchdog.h"

typedef struct pinned pinned_t;

/* A loaded plugin and its client. Devices and buffers each hold a reference. */
typedef struct {
    atomic_size_t references;
    const PJRT_Api *api;
    PJRT_Client *client;
    watchdog_t *watchdog;
    pinned_t *pinned; /* may be NULL */
    arena_t arena;
    const char *path, *platform;
    const char *toolkit; /* CUDA's; NULL if this host has none */
    int threads;
    int64_t stablehlo_version; /* as STABLEHLO_VERSION gives it */
    uint64_t identity;         /* of the plugin's file and of all its settings */
    text_t compiler_options;   /* fields of a CompileOptionsProto */
    atomic_bool lacks_xnnpack; /* it has refused XNNPACK_SWITCH */
} plugin_t;

/* With XNNPACK, XLA packs a dot's right operand once for each address, and so misses an update in place. */
#define XNNPACK_SWITCH "xla_cpu_use_xnnpack"

#define STABLEHLO_VERSION(major, minor) ((major)*1000 + (minor))

typedef struct {
    device_t device;
    plugin_t *plugin;
    PJRT_Device *handle;
    int id;
    bool owns_budget;
    struct canary *canary;
    device_report_t report;
} pjrt_device_t;

/* Calls the plugin with `args`, a PJRT_<name>_Args, and gives a status. */
#define PLUGIN_CALL(plugin, name, args) plugin_status(plugin, (plugin)->api->PJRT_##name(args))
/* For a call whose failure changes nothing. */
#define PLUGIN_TELL(plugin, name, ...) \
    shoal_status_free(PLUGIN_CALL(plugin, name, &PJRT_ARGS(PJRT_##name##_Args, __VA_ARGS__)))

/* find.c */
/* The file that `kind` stands for, in `arena`. */
SHOAL_MUST_USE shoal_status_t plugin_find(const char *kind, arena_t *arena, const char **out_path);

/* plugin.c */
SHOAL_MUST_USE shoal_status_t plugin_open(const device_config_t *config, plugin_t **out_plugin);
plugin_t *plugin_retain(plugin_t *self);
void plugin_release(plugin_t *self);
/* Each adds something that decides the bits to `identity`. */
void plugin_identify(plugin_t *self, const void *data, size_t size);
void plugin_identify_variable(plugin_t *self, const char *name);
SHOAL_MUST_USE shoal_status_t plugin_identify_file(plugin_t *self, const char *path);
bool plugin_is_on(const plugin_t *self, const char *platform);
bool plugin_is_on_gpu(const plugin_t *self);
/* Takes `error`. */
SHOAL_MUST_USE shoal_status_t plugin_status(const plugin_t *self, PJRT_Error *error);
/* Takes `event`. */
SHOAL_MUST_USE shoal_status_t plugin_await(const plugin_t *self, PJRT_Event *event);
bool plugin_is_ready(const plugin_t *self, PJRT_Event *event);

/* options.c */
typedef struct {
    VEC(PJRT_NamedValue) client;
    uint64_t call_timeout_ns, cancel_timeout_ns;
    int64_t share_index, share_count; /* of the workers that divide this host's GPUs; the count is 0 if none do */
} plugin_options_t;

/* Sorts "key=value" into ours, the client's, and the compiler's, which go to `self`. */
SHOAL_MUST_USE shoal_status_t plugin_read_options(plugin_t *self, const char *const *options, plugin_options_t *out);
/* NULL if the client has no such option. */
PJRT_NamedValue *plugin_client_option(const plugin_options_t *options, const char *name);
/* `name` outlives the options. */
void plugin_set_client_option(plugin_options_t *options, const char *name, PJRT_NamedValue value);
/* Appends a CompileOptionsProto for one device. */
void plugin_compile_options(const plugin_t *self, int device_id, text_t *out_bytes);

/* cuda.c */
/* For any plugin, before it is loaded, since its platform is not known until XLA has read its flags. */
void cuda_choose_toolkit(plugin_t *self);
/* Narrows the client's options to this worker's GPUs, or to its part of one. */
void cuda_take_share(plugin_options_t *options, arena_t *arena);
SHOAL_MUST_USE shoal_status_t cuda_add_identity(plugin_t *self);

/* canary.c */
/* Compiles the canary and runs it. `out_digest` stands for the bits that it gave. */
SHOAL_MUST_USE shoal_status_t canary_start(pjrt_device_t *device, uint64_t *out_digest);
/* Returns `status`. If that is an error and the canary then fails too, the process ends instead. */
SHOAL_MUST_USE shoal_status_t canary_check(pjrt_device_t *device, shoal_status_t status);
void canary_destroy(pjrt_device_t *device);

/* buffer.c */
/* Takes `handle`, whose bytes are already charged to the device's budget. */
blob_t *pjrt_buffer_wrap(pjrt_device_t *device, PJRT_Buffer *handle, const shoal_shape_t *shape);
/* NULL if the blob's bytes are on the host. */
PJRT_Buffer *pjrt_buffer_handle(const blob_t *buffer);
int pjrt_buffer_rank(const blob_t *buffer);
/* Gives its bytes back to the budget, because a result takes them over. */
void pjrt_buffer_refund(blob_t *buffer);
SHOAL_MUST_USE shoal_status_t pjrt_upload(device_t *device, const shoal_shape_t *shape, blob_t *host,
                                          blob_t **out_buffer);

/* download.c */
SHOAL_MUST_USE shoal_status_t pjrt_begin_download(device_t *device, blob_t *buffer, device_download_t **out_download);
SHOAL_MUST_USE shoal_status_t pjrt_download(device_t *device, blob_t *buffer, blob_t **out_host);

/* pinned.c */
/* NULL where the plugin has no use for pinned memory. */
pinned_t *pinned_new(const plugin_t *plugin);
void pinned_destroy(plugin_t *plugin);
/* DEVICE_CHUNK_BYTES, or NULL if none is free. Both accept a NULL `self`, and `chunk`. */
void *pinned_take(pinned_t *self);
void pinned_give(pinned_t *self, void *chunk);

/* dialect.c */
/* Tensors of a type that the plugin lacks stay on the host. */
bool pjrt_lacks_type(const plugin_t *plugin, shoal_dtype_t dtype);
bool pjrt_lacks(device_t *device, const ir_op_t *op);
/* Drops the attributes that the plugin has no business with, and steers it clear of its faults. */
void pjrt_adapt(const plugin_t *plugin, ir_module_t *module, ir_region_t *region);
/* Lets results overwrite the arguments that they are updates of, and sets those arguments' flags. */
void pjrt_alias(ir_module_t *module, ir_function_t *function, bool *out_is_donor);

/* executable.c */
SHOAL_MUST_USE shoal_status_t pjrt_compile(device_t *device, ir_module_t *module, device_executable_t **out_executable);
SHOAL_MUST_USE shoal_status_t pjrt_launch(device_t *device, device_executable_t *handle, const device_launch_t *launch);
void pjrt_unload(device_t *device, device_executable_t *handle);
