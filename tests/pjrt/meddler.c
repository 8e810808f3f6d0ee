/* A PJRT plugin that passes every call on to the one at MEDDLER_PLUGIN. It logs what it sees to MEDDLER_LOG, and
 * misbehaves as the other MEDDLER_ variables say. What a worker's canary does is neither logged nor counted. */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/pjrt/abi.h"

static const PJRT_Api *real;
static PJRT_Api own;
static long launches;
static char out_of_memory, ecc_error; /* their addresses are the errors of our own */
static const PJRT_LoadedExecutable *canary;
static const char *pinned;
static size_t pinned_size;
static _Atomic long chunks_in_flight;
static PJRT_Event *_Atomic chunk_events[4096];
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

static void note_text(const char *what, const char *text, size_t size) {
    const char *path = getenv("MEDDLER_TEXTS");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "%s %.*s\n", what, (int)size, text);
        fclose(file);
    }
}

static bool is_own(const PJRT_Error *error) {
    return (const void *)error == &out_of_memory || (const void *)error == &ecc_error;
}

/* From that launch on, every call that needs the device fails. */
static bool is_broken(void) {
    return getenv("MEDDLER_BREAK") && launches >= number("MEDDLER_BREAK");
}

static void error_destroy(PJRT_Error_Destroy_Args *args) {
    if (!is_own(args->error))
        real->PJRT_Error_Destroy(args);
}

static void error_message(PJRT_Error_Message_Args *args) {
    args->message = (const void *)args->error == &ecc_error ? "uncorrectable ECC error encountered" : complaint;
    args->message_size = strlen(args->message);
    if (!is_own(args->error))
        real->PJRT_Error_Message(args);
}

static PJRT_Error *error_code(PJRT_Error_GetCode_Args *args) {
    args->code = (const void *)args->error == &ecc_error ? SHOAL_INTERNAL : SHOAL_RESOURCE_EXHAUSTED;
    return is_own(args->error) ? NULL : real->PJRT_Error_GetCode(args);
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

/* A GPU's options are noted, and kept from the CPU's client. */
static PJRT_Error *create_client(PJRT_Client_Create_Args *args) {
    for (const char *const *name = (const char *const[]){"XLA_FLAGS", "PATH", NULL}; *name; name++)
        note_text(*name, getenv(*name), getenv(*name) ? strlen(getenv(*name)) : 0);
    if (!getenv("MEDDLER_PLATFORM") || strcmp(getenv("MEDDLER_PLATFORM"), "cuda") != 0)
        return real->PJRT_Client_Create(args);
    for (size_t i = 0; i < args->num_options; i++) {
        const PJRT_NamedValue *option = &args->create_options[i];
        char text[256];
        int size = snprintf(text, sizeof text, "%.*s", (int)option->name_size, option->name);
        if (option->type == PJRT_NamedValue_kFloat)
            size += snprintf(text + size, sizeof text - size, " float %g", option->float_value);
        for (size_t at = 0; option->type == PJRT_NamedValue_kInt64List && at < option->value_size; at++)
            size += snprintf(text + size, sizeof text - size, " item %d", (int)option->int64_array_value[at]);
        note_text("option", text, size);
    }
    PJRT_NamedValue one =
        PJRT_ARGS(PJRT_NamedValue, .name = "cpu_device_count", .name_size = strlen("cpu_device_count"),
                  .type = PJRT_NamedValue_kInt64, .int64_value = 1, .value_size = 1);
    PJRT_Client_Create_Args plain = PJRT_ARGS(PJRT_Client_Create_Args, .create_options = &one, .num_options = 1);
    PJRT_Error *error = real->PJRT_Client_Create(&plain);
    args->client = plain.client;
    return error;
}

static PJRT_Error *pin(PJRT_Client_DmaMap_Args *args) {
    pinned = args->data;
    pinned_size = args->size;
    return NULL;
}

static PJRT_Error *unpin(PJRT_Client_DmaUnmap_Args *args) {
    note("unpinned", args->data == pinned);
    return NULL;
}

/* Turns the canary's product into another of the same type. */
static void miscompile(PJRT_Program const *program) {
    char *dimension = memmem(program->code, program->code_size, "rhs_contracting_dimensions = [1]", 32);
    if (dimension)
        dimension[30] = '0';
}

static PJRT_Error *compile(PJRT_Client_Compile_Args *args) {
    bool is_canary = holds(args->program->code, args->program->code_size, "\"canary\"");
    if (is_canary && number("MEDDLER_MISCOMPILE"))
        miscompile(args->program);
    if (!is_canary) {
        note("compile", 1);
        note_text("program", args->program->code, args->program->code_size);
    }
    note("triton", holds(args->compile_options, args->compile_options_size, "xla_gpu_enable_triton_gemm"));
    note("deterministic", holds(args->compile_options, args->compile_options_size, "xla_gpu_deterministic_ops"));
    if (holds(args->compile_options, args->compile_options_size, getenv("MEDDLER_UNKNOWN"))) {
        snprintf(complaint, sizeof complaint, "No such compile option: '%s'", getenv("MEDDLER_UNKNOWN"));
        return (PJRT_Error *)&out_of_memory;
    }
    if (holds(args->program->code, args->program->code_size,
              getenv(is_canary ? "MEDDLER_REFUSE_CANARY" : "MEDDLER_REFUSE")))
        return (PJRT_Error *)&out_of_memory;
    PJRT_Error *error = real->PJRT_Client_Compile(args);
    canary = is_canary && !error ? args->executable : canary;
    return error;
}

static PJRT_Error *execute(PJRT_LoadedExecutable_Execute_Args *args) {
    launches += args->executable != canary;
    if (is_broken())
        return (PJRT_Error *)&ecc_error;
    if (args->executable == canary)
        return real->PJRT_LoadedExecutable_Execute(args);
    if (launches == number("MEDDLER_STUMBLE"))
        return (PJRT_Error *)&ecc_error;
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
    return is_broken() ? (PJRT_Error *)&ecc_error : real->PJRT_Client_BufferFromHostBuffer(args);
}

static PJRT_Error *download(PJRT_Buffer_ToHostBuffer_Args *args) {
    note("whole", args->dst_size);
    return is_broken() ? (PJRT_Error *)&ecc_error : real->PJRT_Buffer_ToHostBuffer(args);
}

static PJRT_Error *download_chunk(PJRT_Buffer_CopyRawToHost_Args *args) {
    const char *gate = getenv("MEDDLER_GATE");
    if (gate && access(gate, F_OK) != 0)
        note("held", 1);
    while (gate && access(gate, F_OK) != 0)
        usleep(1000);
    PJRT_Error *error = real->PJRT_Buffer_CopyRawToHost(args);
    if (error)
        return error;
    note("chunk", args->transfer_size);
    note("pinned",
         (const char *)args->dst >= pinned && (const char *)args->dst + args->transfer_size <= pinned + pinned_size);
    note("in_flight", ++chunks_in_flight);
    for (size_t i = 0; !atomic_compare_exchange_strong(&chunk_events[i], &(PJRT_Event *){NULL}, args->event);)
        i++;
    return NULL;
}

static PJRT_Error *destroy_event(PJRT_Event_Destroy_Args *args) {
    for (size_t i = 0; args->event && chunks_in_flight && i < sizeof chunk_events / sizeof *chunk_events; i++)
        chunks_in_flight -= atomic_compare_exchange_strong(&chunk_events[i], &(PJRT_Event *){args->event}, NULL);
    return real->PJRT_Event_Destroy(args);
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
    own.PJRT_Event_Destroy = destroy_event;
    own.PJRT_Client_Create = create_client;
    own.PJRT_Client_DmaMap = pin;
    own.PJRT_Client_DmaUnmap = unpin;
    own.PJRT_Client_Compile = compile;
    own.PJRT_LoadedExecutable_Execute = execute;
    own.PJRT_Client_BufferFromHostBuffer = upload;
    own.PJRT_Buffer_ToHostBuffer = download;
    own.PJRT_Buffer_CopyRawToHost = download_chunk;
    if (number("MEDDLER_OLD_TABLE"))
        own.struct_size = offsetof(PJRT_Api, PJRT_Executable_OutputElementTypes);
    return &own;
}
