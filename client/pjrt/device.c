/* The job's logical devices, and their memories. */
#include "client/pjrt/plugin.h"

const char *plugin_memory_kind_name(int kind) {
    static const char *const names[MEMORY_KIND_COUNT] = {"device", "pinned_host", "unpinned_host"};
    return names[kind];
}

static void describe(PJRT_DeviceDescription *self, int id, const shoal_device_info_t *info, arena_t *arena) {
    const int *at = info->coordinates;
    const char *host = arena_strdup(arena, info->worker);
    *self = (PJRT_DeviceDescription){
        .id = id,
        .kind = arena_printf(arena, "Shoal %s", info->kind),
        .short_label = arena_printf(arena, PLUGIN_PLATFORM ":%d", id),
        .label = arena_printf(arena, "ShoalDevice(id=%d)", id),
        .coordinates = {at[0], at[1], at[2]},
        .attributes = {PLUGIN_VALUE("coords", Int64List, 3, .int64_array_value = self->coordinates),
                       PLUGIN_VALUE("core_on_chip", Int64, 1, .int64_value = at[3]),
                       PLUGIN_VALUE("host", String, strlen(host), .string_value = host),
                       PLUGIN_VALUE("host_index", Int64, 1, .int64_value = info->worker_index)}};
}

shoal_status_t plugin_devices_describe(PJRT_Client *client) {
    arena_t *arena = &client->arena;
    int count = client->device_count = shoal_job_device_count(client->job);
    client->devices = ARENA_ARRAY(arena, PJRT_Device *, count);
    client->descriptions = ARENA_ARRAY(arena, PJRT_DeviceDescription *, count);
    client->memories = ARENA_ARRAY(arena, PJRT_Memory *, (size_t)count * MEMORY_KIND_COUNT);
    for (int id = 0; id < count; id++) {
        shoal_device_info_t info = {.struct_size = sizeof info};
        TRY(shoal_job_device(client->job, id, &info));
        PJRT_Device *device = client->devices[id] = ARENA_NEW(arena, PJRT_Device);
        *device = (PJRT_Device){.client = client, .worker_index = info.worker_index};
        describe(client->descriptions[id] = &device->description, id, &info, arena);
        for (int kind = 0; kind < MEMORY_KIND_COUNT; kind++) {
            PJRT_Memory memory = {
                device, kind, arena_printf(arena, "ShoalMemory(id=%d, kind=%s)", id, plugin_memory_kind_name(kind))};
            device->memories[kind] = arena_copy(arena, &memory, sizeof memory);
            client->memories[id * MEMORY_KIND_COUNT + kind] = device->memories[kind];
        }
    }
    return NULL;
}

static PJRT_Error *report_memory(PJRT_Device_MemoryStats_Args *args) {
    shoal_device_info_t info = {.struct_size = sizeof info};
    PLUGIN_TRY(shoal_job_device(args->device->client->job, args->device->description.id, &info));
    *args = (PJRT_Device_MemoryStats_Args){.struct_size = args->struct_size,
                                           .extension_start = args->extension_start,
                                           .device = args->device,
                                           .bytes_in_use = (int64_t)info.memory_used_bytes,
                                           .peak_bytes_in_use = (int64_t)info.memory_peak_bytes,
                                           .peak_bytes_in_use_is_set = true,
                                           .bytes_limit = (int64_t)info.memory_limit_bytes,
                                           .bytes_limit_is_set = true};
    return NULL;
}

PLUGIN_GETTER(DeviceDescription_Id, args->id = args->device_description->id)
PLUGIN_GETTER(DeviceDescription_ProcessIndex, args->process_index = 0)
PLUGIN_GETTER(DeviceDescription_Attributes, args->attributes = args->device_description->attributes,
              args->num_attributes = COUNT_OF(args->device_description->attributes))
PLUGIN_GETTER(DeviceDescription_Kind, PLUGIN_SET_TEXT(args->device_kind, args->device_description->kind))
PLUGIN_GETTER(DeviceDescription_DebugString, PLUGIN_SET_TEXT(args->debug_string, args->device_description->short_label))
PLUGIN_GETTER(DeviceDescription_ToString, PLUGIN_SET_TEXT(args->to_string, args->device_description->label))
PLUGIN_GETTER(Device_GetDescription, args->device_description = &args->device->description)
PLUGIN_GETTER(Device_IsAddressable, args->is_addressable = true)
PLUGIN_GETTER(Device_LocalHardwareId, args->local_hardware_id = args->device->description.id)
PLUGIN_GETTER(Device_AddressableMemories, args->memories = args->device->memories,
              args->num_memories = MEMORY_KIND_COUNT)
PLUGIN_GETTER(Device_DefaultMemory, args->memory = args->device->memories[MEMORY_DEVICE])
PLUGIN_GETTER(Memory_Id, args->id = args->memory->device->description.id * MEMORY_KIND_COUNT + args->memory->kind)
PLUGIN_GETTER(Memory_Kind, PLUGIN_SET_TEXT(args->kind, plugin_memory_kind_name(args->memory->kind)))
PLUGIN_GETTER(Memory_Kind_Id, args->kind_id = args->memory->kind)
PLUGIN_GETTER(Memory_DebugString, PLUGIN_SET_TEXT(args->debug_string, args->memory->label))
PLUGIN_GETTER(Memory_ToString, PLUGIN_SET_TEXT(args->to_string, args->memory->label))
PLUGIN_GETTER(Memory_AddressableByDevices, args->devices = &args->memory->device, args->num_devices = 1)

void plugin_install_devices(PJRT_Api *api) {
    api->PJRT_Device_MemoryStats = report_memory;
    api->PJRT_DeviceDescription_Id = get_DeviceDescription_Id;
    api->PJRT_DeviceDescription_ProcessIndex = get_DeviceDescription_ProcessIndex;
    api->PJRT_DeviceDescription_Attributes = get_DeviceDescription_Attributes;
    api->PJRT_DeviceDescription_Kind = get_DeviceDescription_Kind;
    api->PJRT_DeviceDescription_DebugString = get_DeviceDescription_DebugString;
    api->PJRT_DeviceDescription_ToString = get_DeviceDescription_ToString;
    api->PJRT_Device_GetDescription = get_Device_GetDescription;
    api->PJRT_Device_IsAddressable = get_Device_IsAddressable;
    api->PJRT_Device_LocalHardwareId = get_Device_LocalHardwareId;
    api->PJRT_Device_AddressableMemories = get_Device_AddressableMemories;
    api->PJRT_Device_DefaultMemory = get_Device_DefaultMemory;
    api->PJRT_Memory_Id = get_Memory_Id;
    api->PJRT_Memory_Kind = get_Memory_Kind;
    api->PJRT_Memory_Kind_Id = get_Memory_Kind_Id;
    api->PJRT_Memory_DebugString = get_Memory_DebugString;
    api->PJRT_Memory_ToString = get_Memory_ToString;
    api->PJRT_Memory_AddressableByDevices = get_Memory_AddressableByDevices;
}
