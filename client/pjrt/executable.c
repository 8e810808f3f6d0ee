/* What an executable says of itself. */
#include "client/pjrt/options.h"
#include "client/pjrt/plugin.h"
#include "common/pjrt/compile_options.h"
#include "common/tensor/layout.h"

static PJRT_Executable *unloaded(PJRT_LoadedExecutable *loaded) {
    return (PJRT_Executable *)loaded;
}

void plugin_executable_release(PJRT_Executable *self) {
    if (!self || --self->references)
        return;
    shoal_program_release(self->program);
    text_free(&self->serialized);
    arena_clear(&self->arena);
    free(self);
}

static PJRT_Error *outline(PJRT_Executable_OptimizedProgram_Args *args) {
    PJRT_Program *program = args->program;
    text_t text = {0};
    plugin_outline(args->executable, &text);
    shoal_status_t status = NULL;
    if (program->code && program->code_size < text.size)
        status = status_errorf(SHOAL_INVALID_ARGUMENT, "the program takes %zu bytes", text.size);
    else if (program->code)
        memcpy(program->code, text.data, text.size);
    program->code_size = text.size;
    PLUGIN_SET_TEXT(program->format, "mlir");
    text_free(&text);
    return plugin_error(status);
}

/* For one device, as XLA counts. */
static PJRT_Error *report_memory(PJRT_Executable_GetCompiledMemoryStats_Args *args) {
    const PJRT_Executable *self = args->executable;
    int64_t arguments = 0, donated = 0, outputs = 0;
    for (size_t a = 0; a < self->info->argument_count; a++) {
        const shoal_slot_t *slot = shoal_program_argument(self->program, a);
        shoal_shape_t shard = layout_shard_shape(&slot->layout, &slot->shape);
        arguments += (int64_t)shoal_shape_size(&shard);
        donated += self->donated[a] ? (int64_t)shoal_shape_size(&shard) : 0;
    }
    for (size_t r = 0; r < self->info->result_count; r++)
        outputs += (int64_t)shoal_shape_size(&self->shards[r]);
    int64_t beyond_arguments = MAX((int64_t)self->info->temporary_bytes, outputs);
    *args = (PJRT_Executable_GetCompiledMemoryStats_Args){.struct_size = args->struct_size,
                                                          .extension_start = args->extension_start,
                                                          .executable = args->executable,
                                                          .argument_size_in_bytes = arguments,
                                                          .output_size_in_bytes = outputs,
                                                          .alias_size_in_bytes = MIN(donated, outputs),
                                                          .temp_size_in_bytes = beyond_arguments - outputs,
                                                          .peak_memory_in_bytes = arguments + beyond_arguments};
    return NULL;
}

static void free_serialized(PJRT_SerializedExecutable *bytes) {
    free(bytes);
}

static PJRT_Error *serialize(PJRT_Executable_Serialize_Args *args) {
    const text_t *bytes = &args->executable->serialized;
    args->serialized_executable = mem_copy(bytes->data, bytes->size);
    args->serialized_executable_deleter = free_serialized;
    args->serialized_bytes = (const char *)args->serialized_executable;
    args->serialized_bytes_size = bytes->size;
    return NULL;
}

static void free_assignment(PJRT_DeviceAssignmentSerialized *bytes) {
    free(bytes);
}

static PJRT_Error *serialize_assignment(PJRT_LoadedExecutable_GetDeviceAssignment_Args *args) {
    text_t bytes = {0};
    device_assignment_write(unloaded(args->executable)->info->replicas, unloaded(args->executable)->info->cores,
                            unloaded(args->executable)->info->assignment, &bytes);
    args->serialized_bytes = bytes.data;
    args->serialized_bytes_size = bytes.size;
    args->serialized_device_assignment = (PJRT_DeviceAssignmentSerialized *)bytes.data;
    args->serialized_device_assignment_deleter = free_assignment;
    return NULL;
}

PLUGIN_GETTER(Executable_Destroy, plugin_executable_release(args->executable))
PLUGIN_GETTER(Executable_Name, PLUGIN_SET_TEXT(args->executable_name, args->executable->name))
PLUGIN_GETTER(Executable_NumReplicas, args->num_replicas = args->executable->info->replicas)
PLUGIN_GETTER(Executable_NumPartitions, args->num_partitions = args->executable->info->cores)
PLUGIN_GETTER(Executable_NumOutputs, args->num_outputs = args->executable->info->result_count)
PLUGIN_GETTER(Executable_SizeOfGeneratedCodeInBytes, args->size_in_bytes = (int64_t)args->executable->serialized.size)
PLUGIN_GETTER(Executable_Fingerprint,
              PLUGIN_SET_TEXT(args->executable_fingerprint, args->executable->info->fingerprint))
PLUGIN_GETTER(Executable_GetCostAnalysis, args->properties = args->executable->costs,
              args->num_properties = COUNT_OF(args->executable->costs))
PLUGIN_GETTER(Executable_OutputElementTypes, args->output_types = args->executable->output_types,
              args->num_output_types = args->executable->info->result_count)
PLUGIN_GETTER(Executable_OutputDimensions, args->dims = args->executable->output_dims,
              args->dim_sizes = args->executable->output_ranks,
              args->num_outputs = args->executable->info->result_count)
PLUGIN_GETTER(Executable_OutputMemoryKinds, args->memory_kinds = args->executable->output_kinds,
              args->memory_kind_sizes = args->executable->output_kind_sizes,
              args->num_outputs = args->executable->info->result_count)
PLUGIN_GETTER(LoadedExecutable_Destroy, plugin_executable_release(unloaded(args->executable)))
PLUGIN_GETTER(LoadedExecutable_GetExecutable, args->executable = unloaded(args->loaded_executable),
              args->executable->references++)
PLUGIN_GETTER(LoadedExecutable_AddressableDevices, args->addressable_devices = unloaded(args->executable)->devices,
              args->num_addressable_devices = unloaded(args->executable)->position_count)
PLUGIN_GETTER(LoadedExecutable_Delete, unloaded(args->executable)->deleted = true)
PLUGIN_GETTER(LoadedExecutable_IsDeleted, args->is_deleted = unloaded(args->executable)->deleted)
PLUGIN_GETTER(LoadedExecutable_Fingerprint,
              PLUGIN_SET_TEXT(args->executable_fingerprint, unloaded(args->executable)->info->fingerprint))

void plugin_install_executables(PJRT_Api *api) {
    api->PJRT_Executable_OptimizedProgram = outline;
    api->PJRT_Executable_GetCompiledMemoryStats = report_memory;
    api->PJRT_Executable_Serialize = serialize;
    api->PJRT_LoadedExecutable_GetDeviceAssignment = serialize_assignment;
    api->PJRT_Executable_Destroy = get_Executable_Destroy;
    api->PJRT_Executable_Name = get_Executable_Name;
    api->PJRT_Executable_NumReplicas = get_Executable_NumReplicas;
    api->PJRT_Executable_NumPartitions = get_Executable_NumPartitions;
    api->PJRT_Executable_NumOutputs = get_Executable_NumOutputs;
    api->PJRT_Executable_SizeOfGeneratedCodeInBytes = get_Executable_SizeOfGeneratedCodeInBytes;
    api->PJRT_Executable_Fingerprint = get_Executable_Fingerprint;
    api->PJRT_Executable_GetCostAnalysis = get_Executable_GetCostAnalysis;
    api->PJRT_Executable_OutputElementTypes = get_Executable_OutputElementTypes;
    api->PJRT_Executable_OutputDimensions = get_Executable_OutputDimensions;
    api->PJRT_Executable_OutputMemoryKinds = get_Executable_OutputMemoryKinds;
    api->PJRT_LoadedExecutable_Destroy = get_LoadedExecutable_Destroy;
    api->PJRT_LoadedExecutable_GetExecutable = get_LoadedExecutable_GetExecutable;
    api->PJRT_LoadedExecutable_AddressableDevices = get_LoadedExecutable_AddressableDevices;
    api->PJRT_LoadedExecutable_Delete = get_LoadedExecutable_Delete;
    api->PJRT_LoadedExecutable_IsDeleted = get_LoadedExecutable_IsDeleted;
    api->PJRT_LoadedExecutable_Fingerprint = get_LoadedExecutable_Fingerprint;
}
