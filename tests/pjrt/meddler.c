/* A PJRT plugin that passes every call on to the one at MEDDLER_PLUGIN. It logs what it sees to MEDDLER_LOG, and
 * misbehaves as the other MEDDLER_ variables say. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/pjrt/abi.h"

static const PJRT_Api *real;
static PJRT_Api own;
static long launches;
static char out_of_memory; /* its address is the one error of our own */
static char complaint[128] = "the meddler has no room";

static long number(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static void note(const char *what, size_t amount) {
    const char *path = getenv("MEDDLER_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s %zu\n", what, amount);
        fclose(log);
    }
}

static void error_destroy(PJRT_Error_Destroy_Args *args) {
    if ((void *)args->error != &out_of_memory)
        real->PJRT_Error_Destroy(args);
}

static void error_message(PJRT_Error_Message_Args *args) {
    args->message = complaint;
    args->message_size = strlen(args->message);
    if ((const void *)args->error != &out_of_memory)
        real->PJRT_Error_Message(args);
}

static PJRT_Error *error_code(PJRT_Error_GetCode_Args *args) {
    args->code = SHOAL_RESOURCE_EXHAUSTED;
    return (const void *)args->error == &out_of_memory ? NULL : real->PJRT_Error_GetCode(args);
}

static PJRT_Error *attributes(PJRT_Plugin_Attributes_Args *args) {
    args->num_attributes = 0;
    return number("MEDDLER_NO_ATTRIBUTES") ? NULL : real->PJRT_Plugin_Attributes(args);
}

static PJRT_Error *platform_name(PJRT_Client_PlatformName_Args *args) {
    args->platform_name = getenv("MEDDLER_PLATFORM");
    args->platform_name_size = args->platform_name ? strlen(args->platform_name) : 0;
    return args->platform_name ? NULL : real->PJRT_Client_PlatformName(args);
}

static PJRT_Error *memory_stats(PJRT_Device_MemoryStats_Args *args) {
    args->bytes_limit = number("MEDDLER_MEMORY");
    args->bytes_limit_is_set = args->bytes_limit;
    return args->bytes_limit ? NULL : real->PJRT_Device_MemoryStats(args);
}

static bool holds(const char *bytes, size_t size, const char *words) {
    return words && memmem(bytes, size, words, strlen(words));
}

static PJRT_Error *compile(PJRT_Client_Compile_Args *args) {
    note("compile", 1);
    note("deterministic", holds(args->compile_options, args->compile_options_size, "xla_gpu_deterministic_ops"));
    if (holds(args->compile_options, args->compile_options_size, getenv("MEDDLER_UNKNOWN"))) {
        snprintf(complaint, sizeof complaint, "No such compile option: '%s'", getenv("MEDDLER_UNKNOWN"));
        return (PJRT_Error *)&out_of_memory;
    }
    if (holds(args->program->code, args->program->code_size, getenv("MEDDLER_REFUSE")))
        return (PJRT_Error *)&out_of_memory;
    return real->PJRT_Client_Compile(args);
}

static PJRT_Error *execute(PJRT_LoadedExecutable_Execute_Args *args) {
    launches++;
    if (launches == number("MEDDLER_CRASH"))
        raise(SIGKILL);
    while (launches == number("MEDDLER_HANG"))
        pause();
    if (launches == number("MEDDLER_FAIL"))
        return (PJRT_Error *)&out_of_memory;
    PJRT_Error *error = real->PJRT_LoadedExecutable_Execute(args);
    for (size_t i = 0; !error && i < args->num_args; i++) {
        PJRT_Buffer_IsDeleted_Args asked = PJRT_ARGS(PJRT_Buffer_IsDeleted_Args, .buffer = args->argument_lists[0][i]);
        if (!real->PJRT_Buffer_IsDeleted(&asked) && asked.is_deleted)
            note("donated", 1);
    }
    return error;
}

static PJRT_Error *upload(PJRT_Client_BufferFromHostBuffer_Args *args) {
    size_t elements = 1;
    for (size_t d = 0; d < args->num_dims; d++)
        elements *= args->dims[d];
    note("uploaded_elements", elements);
    return real->PJRT_Client_BufferFromHostBuffer(args);
}

static PJRT_Error *download(PJRT_Buffer_ToHostBuffer_Args *args) {
    note("whole", args->dst_size);
    return real->PJRT_Buffer_ToHostBuffer(args);
}

static PJRT_Error *download_chunk(PJRT_Buffer_CopyRawToHost_Args *args) {
    PJRT_Error *error = real->PJRT_Buffer_CopyRawToHost(args);
    if (!error)
        note("chunk", args->transfer_size);
    return error;
}

const PJRT_Api *GetPjrtApi(void) {
    const char *path = getenv("MEDDLER_PLUGIN");
    real = ((const PJRT_Api *(*)(void))dlsym(dlopen(path, RTLD_NOW), "GetPjrtApi"))();
    memcpy(&own, real, real->struct_size < sizeof own ? real->struct_size : sizeof own);
    own.pjrt_api_version.major_version += (int)number("MEDDLER_MAJOR");
    own.PJRT_Error_Destroy = error_destroy;
    own.PJRT_Error_Message = error_message;
    own.PJRT_Error_GetCode = error_code;
    own.PJRT_Plugin_Attributes = attributes;
    own.PJRT_Client_PlatformName = platform_name;
    own.PJRT_Device_MemoryStats = memory_stats;
    own.PJRT_Client_Compile = compile;
    own.PJRT_LoadedExecutable_Execute = execute;
    own.PJRT_Client_BufferFromHostBuffer = upload;
    own.PJRT_Buffer_ToHostBuffer = download;
    own.PJRT_Buffer_CopyRawToHost = download_chunk;
    if (number("MEDDLER_OLD_TABLE"))
        own.struct_size = offsetof(PJRT_Api, PJRT_Executable_OutputElementTypes);
    return &own;
}
