/* A PJRT client: a job, on the cluster that the environment names or on a local one. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "client/lib/settings.h"
#include "client/pjrt/plugin.h"
#include "common/base/clock.h"
#include "common/base/log.h"

enum { CLOSE_AT_EXIT_SECONDS = 3, VERIFY_AT_EXIT_SECONDS = 60 };

static void print_notice(void *context, const shoal_notice_t *notice) {
    const PJRT_Client *self = context;
    log_fields_t fields = {notice->job, self->name, notice->step >= 0, (uint64_t)notice->step, notice->worker};
    log_to_user(LOG_LEVEL_WARNING, fields, "%s%s", log_is_json() ? "" : "shoal: ", notice->line);
}

static bool is_interrupted(void *context) {
    const PJRT_Client *self = context;
    return self->verify_until_ns ? clock_now_ns() > self->verify_until_ns : plugin_python_interrupted(!self->token);
}

/* A program that has been given a wrong value, and makes no further call, must not end as if all were well. */
static void verify_at_end(PJRT_Client *self) {
    if (!self->job || self->process != getpid())
        return;
    self->verify_until_ns = clock_now_ns() + VERIFY_AT_EXIT_SECONDS * NS_PER_S;
    shoal_status_t status = shoal_job_verify(self->job);
    if (status)
        log_to_user(LOG_LEVEL_ERROR, (log_fields_t){shoal_job_id(self->job), self->name, .has_step = false}, "%s%s",
                    log_is_json() ? "" : "shoal: ", shoal_status_message(status));
    self->gave_wrong_values = status != NULL;
    shoal_status_free(status);
}

static void *close_job(void *context) {
    PJRT_Client *self = context;
    shoal_job_close(self->job);
    return NULL;
}

static void close_client(PJRT_Client *self) {
    if (atomic_exchange(&self->closed, true))
        return;
    verify_at_end(self);
    close_job(self);
    shoal_local_stop(self->local);
}

/* Python need not destroy its objects, and the workers should not have to wait for the lease to run out. The job's
 * callback thread may be stuck for good in an interpreter that has ended, so the wait for it is bounded. */
static void close_late(PJRT_Client *self) {
    if (atomic_exchange(&self->closed, true))
        return;
    verify_at_end(self);
    pthread_t thread;
    if (pthread_create(&thread, NULL, close_job, self) != 0)
        return;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += CLOSE_AT_EXIT_SECONDS;
    pthread_timedjoin_np(thread, NULL, &deadline);
    shoal_local_stop(self->local);
}

static void close_at_exit(int exit_status, void *context) {
    PJRT_Client *self = context;
    close_late(self);
    if (self->gave_wrong_values && exit_status == EXIT_SUCCESS) {
        fflush(NULL);
        _exit(EXIT_FAILURE);
    }
}

static shoal_status_t put_token(PJRT_Client *self) {
    int *devices = ARENA_ARRAY(&self->arena, int, self->device_count);
    for (int i = 0; i < self->device_count; i++)
        devices[i] = i;
    return shoal_put(self->job, &(shoal_shape_t){.dtype = SHOAL_TOKEN}, NULL, devices, self->device_count,
                     &self->token);
}

static shoal_status_t open_client(PJRT_Client *self) {
    settings_t settings;
    TRY(settings_read(&self->arena, &settings));
    self->switches = settings.switches;
    TRY(settings_start_local(&settings, &self->local));
    settings.job.on_notice = print_notice;
    settings.job.interrupted = is_interrupted;
    settings.job.context = self;
    self->name = arena_strdup(&self->arena, settings.job.name);
    self->process = getpid();
    TRY(shoal_job_open(&settings.job, &self->job));
    job_pace_by_caller(self->job);
    TRY(plugin_devices_describe(self));
    return put_token(self);
}

static PJRT_Error *create(PJRT_Client_Create_Args *args) {
    PJRT_Client *self = NEW(PJRT_Client);
    pthread_mutex_init(&self->lock, NULL);
    shoal_status_t status = open_client(self);
    if (status) {
        close_client(self);
        arena_clear(&self->arena);
        free(self);
        return plugin_error(status);
    }
    on_exit(close_at_exit, self);
    args->client = self;
    return NULL;
}

/* The struct itself stays, for close_at_exit and for buffers that outlive the client. */
static PJRT_Error *destroy(PJRT_Client_Destroy_Args *args) {
    if (args->client)
        close_client(args->client);
    return NULL;
}

static PJRT_Error *find_device(const PJRT_Client *self, int id, PJRT_Device **out_device) {
    if (id < 0 || id >= self->device_count)
        return plugin_error(status_errorf(SHOAL_INVALID_ARGUMENT, "the job has no device %d", id));
    *out_device = self->devices[id];
    return NULL;
}

static PJRT_Error *lookup(PJRT_Client_LookupDevice_Args *args) {
    return find_device(args->client, args->id, &args->device);
}

static PJRT_Error *lookup_addressable(PJRT_Client_LookupAddressableDevice_Args *args) {
    return find_device(args->client, args->local_hardware_id, &args->addressable_device);
}

static PJRT_Error *assign_by_default(PJRT_Client_DefaultDeviceAssignment_Args *args) {
    int64_t count = (int64_t)args->num_replicas * args->num_partitions;
    if (count > args->client->device_count || (size_t)count > args->default_assignment_size)
        return plugin_error(
            status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "%lld devices are asked for, and the job has %d",
                                      (long long)count, args->client->device_count),
                        "raise ${devices}"));
    for (int i = 0; i < count; i++)
        args->default_assignment[i] = i;
    return NULL;
}

PLUGIN_GETTER(Client_PlatformName, PLUGIN_SET_TEXT(args->platform_name, PLUGIN_PLATFORM))
PLUGIN_GETTER(Client_PlatformVersion, PLUGIN_SET_TEXT(args->platform_version, "Shoal " SHOAL_VERSION))
PLUGIN_GETTER(Client_ProcessIndex, args->process_index = 0)
PLUGIN_GETTER(Client_Devices, args->devices = args->client->devices, args->num_devices = args->client->device_count)
PLUGIN_GETTER(Client_AddressableDevices, args->addressable_devices = args->client->devices,
              args->num_addressable_devices = args->client->device_count)
PLUGIN_GETTER(Client_AddressableMemories, args->addressable_memories = args->client->memories,
              args->num_addressable_memories = (size_t)args->client->device_count * MEMORY_KIND_COUNT)

/* A client is its own topology. */
PLUGIN_GETTER(Client_TopologyDescription, args->topology = (PJRT_TopologyDescription *)args->client)
PLUGIN_GETTER(TopologyDescription_PlatformName, PLUGIN_SET_TEXT(args->platform_name, PLUGIN_PLATFORM))
PLUGIN_GETTER(TopologyDescription_PlatformVersion, PLUGIN_SET_TEXT(args->platform_version, "Shoal " SHOAL_VERSION))
PLUGIN_GETTER(TopologyDescription_Attributes, args->attributes = NULL, args->num_attributes = 0)
PLUGIN_GETTER(TopologyDescription_GetDeviceDescriptions, const PJRT_Client *self = (const PJRT_Client *)args->topology;
              args->descriptions = self->descriptions, args->num_descriptions = self->device_count)

void plugin_install_clients(PJRT_Api *api) {
    api->PJRT_Client_Create = create;
    api->PJRT_Client_Destroy = destroy;
    api->PJRT_Client_LookupDevice = lookup;
    api->PJRT_Client_LookupAddressableDevice = lookup_addressable;
    api->PJRT_Client_DefaultDeviceAssignment = assign_by_default;
    api->PJRT_Client_PlatformName = get_Client_PlatformName;
    api->PJRT_Client_PlatformVersion = get_Client_PlatformVersion;
    api->PJRT_Client_ProcessIndex = get_Client_ProcessIndex;
    api->PJRT_Client_Devices = get_Client_Devices;
    api->PJRT_Client_AddressableDevices = get_Client_AddressableDevices;
    api->PJRT_Client_AddressableMemories = get_Client_AddressableMemories;
    api->PJRT_Client_TopologyDescription = get_Client_TopologyDescription;
    api->PJRT_TopologyDescription_PlatformName = get_TopologyDescription_PlatformName;
    api->PJRT_TopologyDescription_PlatformVersion = get_TopologyDescription_PlatformVersion;
    api->PJRT_TopologyDescription_Attributes = get_TopologyDescription_Attributes;
    api->PJRT_TopologyDescription_GetDeviceDescriptions = get_TopologyDescription_GetDeviceDescriptions;
}
