/* Loads a plugin, agrees on versions with it, and makes its client. */
#include <dlfcn.h>
#include <stdio.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/resources.h"
#include "worker/device/pjrt/state.h"

shoal_status_t plugin_status(const plugin_t *self, PJRT_Error *error) {
    if (!error)
        return NULL;
    PJRT_Error_Message_Args message = PJRT_ARGS(PJRT_Error_Message_Args, .error = error);
    PJRT_Error_GetCode_Args code = PJRT_ARGS(PJRT_Error_GetCode_Args, .error = error);
    self->api->PJRT_Error_Message(&message);
    PJRT_Error *second = self->api->PJRT_Error_GetCode(&code);
    shoal_status_t status = status_errorf(second || code.code == SHOAL_OK ? SHOAL_UNKNOWN : code.code, "%.*s",
                                          (int)MIN(message.message_size, 4 * KIB), message.message);
    self->api->PJRT_Error_Destroy(&PJRT_ARGS(PJRT_Error_Destroy_Args, .error = error));
    self->api->PJRT_Error_Destroy(&PJRT_ARGS(PJRT_Error_Destroy_Args, .error = second));
    return status;
}

shoal_status_t plugin_await(const plugin_t *self, PJRT_Event *event) {
    shoal_status_t status = PLUGIN_CALL(self, Event_Await, &PJRT_ARGS(PJRT_Event_Await_Args, .event = event));
    PLUGIN_TELL(self, Event_Destroy, .event = event);
    return status;
}

bool plugin_is_ready(const plugin_t *self, PJRT_Event *event) {
    PJRT_Event_IsReady_Args args = PJRT_ARGS(PJRT_Event_IsReady_Args, .event = event);
    shoal_status_t status = PLUGIN_CALL(self, Event_IsReady, &args);
    shoal_status_free(status);
    return status || args.is_ready; /* awaiting it gives the error */
}

bool plugin_is_on(const plugin_t *self, const char *platform) {
    return strcmp(self->platform, platform) == 0;
}

bool plugin_is_on_gpu(const plugin_t *self) {
    return plugin_is_on(self, "cuda") || plugin_is_on(self, "rocm");
}

void plugin_identify(plugin_t *self, const void *data, size_t size) {
    self->identity = hash_mix(self->identity) + hash_checksum(data, size).low;
}

void plugin_identify_variable(plugin_t *self, const char *name) {
    const char *value = getenv(name);
    plugin_identify(self, value ? value : "", value ? strlen(value) : 0);
}

shoal_status_t plugin_identify_file(plugin_t *self, const char *path) {
    blob_t *file = NULL;
    TRY(file_read(path, MAX_TENSOR_BYTES, &file));
    plugin_identify(self, file->data, file->size);
    blob_release(file);
    return NULL;
}

/* The library stays loaded for good: its threads and destructors outlive the client. */
static shoal_status_t load(plugin_t *self, const char *path) {
    TRY(plugin_identify_file(self, path));
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s", dlerror());
    const PJRT_Api *(*get_api)(void) = (const PJRT_Api *(*)(void))dlsym(library, "GetPjrtApi");
    const PJRT_Api *api = get_api ? get_api() : NULL;
    if (!api)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s is not a PJRT plugin: it has no GetPjrtApi", path);
    /* Minor versions only add functions, so what counts is that the table reaches the last one that we need. */
    if (api->pjrt_api_version.major_version != PJRT_API_MAJOR || !PJRT_HAS(api, PJRT_Buffer_ToHostBuffer))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s has PJRT API %d.%d, which does not go with Shoal's %d.%d",
                             path, api->pjrt_api_version.major_version, api->pjrt_api_version.minor_version,
                             PJRT_API_MAJOR, PJRT_API_MINOR);
    self->api = api;
    return PLUGIN_CALL(self, Plugin_Initialize, &PJRT_ARGS(PJRT_Plugin_Initialize_Args, .extension_start = NULL));
}

/* A plugin that does not say is taken to read 1.0, and what came later then runs on the host. */
static shoal_status_t read_stablehlo_version(plugin_t *self) {
    static const char key[] = "stablehlo_current_version";
    PJRT_Plugin_Attributes_Args args = PJRT_ARGS(PJRT_Plugin_Attributes_Args, .attributes = NULL);
    shoal_status_free(PLUGIN_CALL(self, Plugin_Attributes, &args));
    self->stablehlo_version = STABLEHLO_VERSION(1, 0);
    for (size_t i = 0; args.attributes && i < args.num_attributes; i++) {
        const PJRT_NamedValue *value = &args.attributes[i];
        if (value->name_size != sizeof key - 1 || memcmp(value->name, key, value->name_size) != 0 ||
            value->type != PJRT_NamedValue_kInt64List || value->value_size < 2)
            continue;
        const int64_t *version = value->int64_array_value;
        if (version[0] != 1)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "the plugin reads StableHLO %d.%d, and Shoal writes 1.x",
                                 (int)version[0], (int)version[1]);
        self->stablehlo_version = STABLEHLO_VERSION(1, version[1]);
    }
    return NULL;
}

static shoal_status_t create_client(plugin_t *self, const PJRT_NamedValue *options, size_t count) {
    PJRT_Client_Create_Args create =
        PJRT_ARGS(PJRT_Client_Create_Args, .create_options = options, .num_options = count);
    TRY(PLUGIN_CALL(self, Client_Create, &create));
    self->client = create.client;
    PJRT_Client_PlatformName_Args name = PJRT_ARGS(PJRT_Client_PlatformName_Args, .client = self->client);
    TRY(PLUGIN_CALL(self, Client_PlatformName, &name));
    self->platform = arena_printf(&self->arena, "%.*s", (int)name.platform_name_size, name.platform_name);
    PJRT_Client_PlatformVersion_Args version = PJRT_ARGS(PJRT_Client_PlatformVersion_Args, .client = self->client);
    TRY(PLUGIN_CALL(self, Client_PlatformVersion, &version));
    plugin_identify(self, version.platform_version, version.platform_version_size);
    return NULL;
}

/* XLA sizes its thread pools from this variable, and has no option for it. */
static void set_threads(plugin_t *self, int threads) {
    self->threads = threads ? threads : resources_cores();
    setenv("PJRT_NPROC", arena_printf(&self->arena, "%d", self->threads), true);
    setenv("TF_CPP_MIN_LOG_LEVEL", "1", false);
}

static shoal_status_t start(plugin_t *self, const device_config_t *config, plugin_options_t *options) {
    TRY(plugin_read_options(self, config->options, options));
    TRY(plugin_find(config->kind, &self->arena, &self->path));
    set_threads(self, config->threads);
    plugin_identify_variable(self, "XLA_FLAGS");
    plugin_identify(self, text_string(&self->compiler_options), self->compiler_options.size);
    cuda_choose_toolkit(self);
    if (options->share_count)
        cuda_take_share(options, &self->arena);
    self->watchdog = watchdog_new(options->call_timeout_ns, options->cancel_timeout_ns);
    TRY(load(self, self->path));
    TRY(read_stablehlo_version(self));
    TRY(status_context(create_client(self, options->client.items, options->client.count), "%s", self->path));
    self->pinned = pinned_new(self);
    return plugin_is_on(self, "cuda") ? cuda_add_identity(self) : NULL;
}

shoal_status_t plugin_open(const device_config_t *config, plugin_t **out_plugin) {
    plugin_t *self = NEW(plugin_t);
    self->references = 1;
    plugin_options_t options = {0};
    shoal_status_t status = start(self, config, &options);
    VEC_FREE(&options.client);
    if (status)
        plugin_release(self);
    else
        *out_plugin = self;
    return status;
}

plugin_t *plugin_retain(plugin_t *self) {
    atomic_fetch_add(&self->references, 1);
    return self;
}

void plugin_release(plugin_t *self) {
    if (atomic_fetch_sub(&self->references, 1) != 1)
        return;
    if (self->client) {
        watched_call_t watch = {.what = "closing it"};
        watchdog_enter(self->watchdog, &watch);
        pinned_destroy(self);
        PLUGIN_TELL(self, Client_Destroy, .client = self->client);
        watchdog_leave(self->watchdog, &watch);
    }
    watchdog_destroy(&self->watchdog);
    text_free(&self->compiler_options);
    arena_clear(&self->arena);
    free(self);
}
