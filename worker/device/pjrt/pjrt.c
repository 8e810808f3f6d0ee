/* The devices of a plugin: their names, fingerprints and budgets. */
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>

#include "common/base/bounds.h"
#include "common/base/hash.h"
#include "worker/device/pjrt/state.h"

static void report(device_t *device, device_report_t *out_report) {
    *out_report = ((pjrt_device_t *)device)->report;
    out_report->memory = blob_pool_usage(device->budget);
}

static void destroy(device_t *device) {
    pjrt_device_t *self = (pjrt_device_t *)device;
    canary_destroy(self);
    if (self->owns_budget)
        blob_pool_destroy(&device->budget);
    plugin_release(self->plugin);
    free(self);
}

/* XLA generates code for the very processor that it runs on. */
static uint64_t processor_identity(void) {
    static const char *const keys[] = {"model", "cpu family", "flags", "Features", "CPU part"};
    uint64_t identity = 0;
    char *line = NULL;
    size_t capacity = 0;
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && getline(&line, &capacity, file) > 1)
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            if (strncmp(line, keys[i], strlen(keys[i])) == 0)
                identity = hash_mix(identity) + hash_checksum(line, strlen(line)).low;
    free(line);
    if (file)
        fclose(file);
    return identity;
}

static shoal_status_t describe(pjrt_device_t *self) {
    const plugin_t *plugin = self->plugin;
    PJRT_Device_GetDescription_Args get = PJRT_ARGS(PJRT_Device_GetDescription_Args, .device = self->handle);
    TRY(PLUGIN_CALL(plugin, Device_GetDescription, &get));
    PJRT_DeviceDescription_Id_Args id =
        PJRT_ARGS(PJRT_DeviceDescription_Id_Args, .device_description = get.device_description);
    PJRT_DeviceDescription_Kind_Args kind =
        PJRT_ARGS(PJRT_DeviceDescription_Kind_Args, .device_description = get.device_description);
    TRY(PLUGIN_CALL(plugin, DeviceDescription_Id, &id));
    TRY(PLUGIN_CALL(plugin, DeviceDescription_Kind, &kind));
    self->id = id.id;
    device_report_t *report = &self->report;
    bool on_cpu = plugin_is_on(plugin, "cpu");
    snprintf(report->kind, sizeof report->kind, "%s%s",
             on_cpu || plugin_is_on(plugin, "cuda") ? "" : "pjrt:", on_cpu ? "xla" : plugin->platform);
    uint64_t canary = 0;
    TRY(canary_start(self, &canary));
    label_t threads = {""};
    if (on_cpu)
        snprintf(threads.text, sizeof threads.text, " threads-%d", plugin->threads);
    snprintf(report->fingerprint, sizeof report->fingerprint, "%s %.*s build-%016" PRIx64 " canary-%08" PRIx32 "%.16s",
             report->kind, (int)MIN(kind.device_kind_size, 48), kind.device_kind,
             plugin->identity + (on_cpu ? processor_identity() : 0), (uint32_t)canary, threads.text);
    return NULL;
}

/* A plugin that states no limit computes in the host's memory, so its devices divide the worker's budget. */
static void set_budget(pjrt_device_t *self, const device_config_t *config, size_t device_count) {
    PJRT_Device_MemoryStats_Args stats = PJRT_ARGS(PJRT_Device_MemoryStats_Args, .device = self->handle);
    shoal_status_t status = PLUGIN_CALL(self->plugin, Device_MemoryStats, &stats);
    bool has_limit = !status && stats.bytes_limit_is_set && stats.bytes_limit > 0;
    shoal_status_free(status);
    uint64_t limit = config->pool ? blob_pool_usage(config->pool).limit_bytes / device_count : 0;
    if (has_limit)
        limit = MIN((uint64_t)stats.bytes_limit, config->most_bytes ? config->most_bytes : UINT64_MAX);
    self->device.is_accelerator = has_limit;
    self->owns_budget = has_limit || device_count > 1 || !config->pool;
    self->device.budget = self->owns_budget ? blob_pool_new(limit) : config->pool;
}

/* Every device adds the host's numerics, since what the plugin lacks runs there. */
static shoal_status_t add_host_identity(plugin_t *plugin) {
    device_list_t hosts = {0};
    TRY(device_open(&(device_config_t){.kind = "cpu", .threads = 1}, &hosts));
    device_report_t host;
    hosts.items[0]->vtable->report(hosts.items[0], &host);
    plugin_identify(plugin, host.fingerprint, strlen(host.fingerprint));
    device_destroy(&hosts.items[0]);
    VEC_FREE(&hosts);
    return NULL;
}

/* A CPU plugin's buffers come from malloc. Each snapshot makes it copy the state and free the old one, and without
 * this every page of that copy would be a fault. A worker trims its heap once it is idle. */
static void keep_freed_memory(void) {
    mallopt(M_MMAP_THRESHOLD, 32 * MIB); /* the most that glibc takes */
    mallopt(M_TRIM_THRESHOLD, 1024 * MIB);
    mallopt(M_TOP_PAD, 64 * MIB); /* a thread's heap */
}

static shoal_status_t add_devices(plugin_t *plugin, const device_config_t *config, device_list_t *out_devices) {
    static const device_vtable_t vtable = {pjrt_compile,  pjrt_launch, pjrt_unload, pjrt_upload,
                                           pjrt_download, report,      destroy};
    PJRT_Client_AddressableDevices_Args list = PJRT_ARGS(PJRT_Client_AddressableDevices_Args, .client = plugin->client);
    TRY(PLUGIN_CALL(plugin, Client_AddressableDevices, &list));
    size_t count = list.num_addressable_devices;
    if (!count)
        return status_errorf(SHOAL_FAILED_PRECONDITION, "the %s plugin finds no device", plugin->platform);
    /* XLA's CPU client makes up several devices over the same cores, unless it is told how many. */
    bool is_counted = false;
    for (const char *const *option = config->options; option && *option; option++)
        is_counted |= strncmp(*option, "cpu_device_count=", strlen("cpu_device_count=")) == 0;
    count = plugin_is_on(plugin, "cpu") && !is_counted ? 1 : count;
    if (plugin_is_on(plugin, "cpu"))
        keep_freed_memory();
    TRY(add_host_identity(plugin));
    for (size_t i = 0; i < count; i++) {
        pjrt_device_t *self = NEW(pjrt_device_t);
        *self = (pjrt_device_t){.device = {&vtable, config->pool, .lacks = pjrt_lacks, .is_uninterruptible = true,
                                           .begin_download = pjrt_begin_download},
                                .plugin = plugin_retain(plugin),
                                .handle = list.addressable_devices[i]};
        VEC_PUSH(out_devices, &self->device);
        set_budget(self, config, count);
        TRY(describe(self));
    }
    return NULL;
}

shoal_status_t pjrt_open(const device_config_t *config, device_list_t *out_devices) {
    plugin_t *plugin = NULL;
    TRY(plugin_open(config, &plugin));
    shoal_status_t status = add_devices(plugin, config, out_devices);
    plugin_release(plugin);
    return status;
}
