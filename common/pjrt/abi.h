/* The PJRT C ABI at version 0.81, for both of its sides: the plugin that JAX loads, and the worker that loads plugins.
 * The names are the ABI's own. tests/jax/test_abi.py checks every size, offset and number against OpenXLA's header.
 *
 * A function takes one struct of arguments, whose struct_size says how many of its fields the caller knows:
 *
 *     PJRT_Buffer_Delete_Args args = PJRT_ARGS(PJRT_Buffer_Delete_Args, .buffer = buffer);
 *     PJRT_Error *error = api->PJRT_Buffer_Delete(&args);
 */
#pragma once

#include "shoal_types.h"

#define PJRT_API_MAJOR 0
#define PJRT_API_MINOR 81

/* How every versioned struct starts. */
#define PJRT_HEAD \
    size_t struct_size; \
    PJRT_Extension_Base *extension_start
#define PJRT_ARGS(type, ...) ((type){.struct_size = sizeof(type), __VA_ARGS__})
/* Whether the other side's version of a struct, or of PJRT_Api, reaches as far as `field`. */
#define PJRT_HAS(pointer, field) \
    ((pointer)->struct_size >= offsetof(__typeof__(*(pointer)), field) + sizeof((pointer)->field))

/* The plugin defines these. */
typedef struct PJRT_Buffer PJRT_Buffer;
typedef struct PJRT_Client PJRT_Client;
typedef struct PJRT_CopyToDeviceStream PJRT_CopyToDeviceStream;
typedef struct PJRT_Device PJRT_Device;
typedef struct PJRT_DeviceAssignmentSerialized PJRT_DeviceAssignmentSerialized;
typedef struct PJRT_DeviceDescription PJRT_DeviceDescription;
typedef struct PJRT_Error PJRT_Error;
typedef struct PJRT_Event PJRT_Event;
typedef struct PJRT_Executable PJRT_Executable;
typedef struct PJRT_ExecuteContext PJRT_ExecuteContext;
typedef struct PJRT_LoadedExecutable PJRT_LoadedExecutable;
typedef struct PJRT_Memory PJRT_Memory;
typedef struct PJRT_SerializedExecutable PJRT_SerializedExecutable;
typedef struct PJRT_SerializedTopology PJRT_SerializedTopology;
typedef struct PJRT_TopologyDescription PJRT_TopologyDescription;

typedef shoal_code_t PJRT_Error_Code;

typedef enum { PJRT_Extension_Type_Layouts = 4 } PJRT_Extension_Type;

typedef struct PJRT_Extension_Base {
    size_t struct_size;
    PJRT_Extension_Type type;
    struct PJRT_Extension_Base *next;
} PJRT_Extension_Base;

typedef struct {
    PJRT_HEAD;
    int major_version, minor_version;
} PJRT_Api_Version;

typedef enum {
    PJRT_Buffer_Type_INVALID,
#define PJRT_TYPE(name, dtype) PJRT_Buffer_Type_##name,
#include "common/pjrt/types.def"
#undef PJRT_TYPE
} PJRT_Buffer_Type;

/* SHOAL_DTYPE_NONE and PJRT_Buffer_Type_INVALID where the other side has no such type. */
shoal_dtype_t pjrt_type_to_dtype(PJRT_Buffer_Type type);
PJRT_Buffer_Type pjrt_type_from_dtype(shoal_dtype_t dtype);

typedef enum {
    PJRT_NamedValue_kString,
    PJRT_NamedValue_kInt64,
    PJRT_NamedValue_kInt64List,
    PJRT_NamedValue_kFloat,
    PJRT_NamedValue_kBool,
} PJRT_NamedValue_Type;

typedef struct {
    PJRT_HEAD;
    const char *name;
    size_t name_size;
    PJRT_NamedValue_Type type;
    union {
        const char *string_value;
        int64_t int64_value;
        const int64_t *int64_array_value;
        float float_value;
        bool bool_value;
    };
    size_t value_size; /* characters or items; 1 for a scalar */
} PJRT_NamedValue;

typedef struct {
    PJRT_HEAD;
    char *code;
    size_t code_size;
    const char *format; /* "mlir" or "hlo" */
    size_t format_size;
} PJRT_Program;

typedef enum {
    PJRT_HostBufferSemantics_kImmutableOnlyDuringCall,
    PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes,
    PJRT_HostBufferSemantics_kImmutableZeroCopy,
    PJRT_HostBufferSemantics_kMutableZeroCopy,
} PJRT_HostBufferSemantics;

typedef enum {
    PJRT_Buffer_MemoryLayout_Type_Tiled,
    PJRT_Buffer_MemoryLayout_Type_Strides,
} PJRT_Buffer_MemoryLayout_Type;

typedef struct {
    PJRT_HEAD;
    const int64_t *minor_to_major;
    size_t minor_to_major_size;
    const int64_t *tile_dims;
    const size_t *tile_dim_sizes;
    size_t num_tiles;
} PJRT_Buffer_MemoryLayout_Tiled;

typedef struct {
    PJRT_HEAD;
    const int64_t *byte_strides;
    size_t num_byte_strides;
} PJRT_Buffer_MemoryLayout_Strides;

typedef struct {
    PJRT_HEAD;
    union {
        PJRT_Buffer_MemoryLayout_Tiled tiled;
        PJRT_Buffer_MemoryLayout_Strides strides;
    };
    PJRT_Buffer_MemoryLayout_Type type;
} PJRT_Buffer_MemoryLayout;

/* Bytes that change hands; the receiver calls the deleter. */
typedef struct {
    void *data;
    size_t size;
    void (*deleter)(void *data, void *deleter_arg);
    void *deleter_arg;
} PJRT_Chunk;

/* Makes one of the plugin's errors, for a host callback to return. */
typedef PJRT_Error *(*PJRT_CallbackError)(PJRT_Error_Code code, const char *message, size_t message_size);
/* Takes the error, which is NULL for success. */
typedef void (*PJRT_Event_OnReadyCallback)(PJRT_Error *error, void *user_arg);
typedef PJRT_Error *(*PJRT_SendCallback)(PJRT_Chunk *chunk, PJRT_CallbackError *callback_error,
                                         size_t total_size_in_bytes, bool done, void *user_arg);
/* Takes the stream. */
typedef void (*PJRT_RecvCallback)(PJRT_CopyToDeviceStream *stream, void *user_arg);

typedef struct {
    int64_t channel_id;
    void *user_arg;
    PJRT_SendCallback send_callback;
} PJRT_SendCallbackInfo;

typedef struct {
    int64_t channel_id;
    void *user_arg;
    PJRT_RecvCallback recv_callback;
} PJRT_RecvCallbackInfo;

typedef struct {
    PJRT_HEAD;
    PJRT_SendCallbackInfo **send_callbacks; /* [device][op] */
    PJRT_RecvCallbackInfo **recv_callbacks;
    size_t num_send_ops, num_recv_ops;
    int launch_id;
    const int64_t *non_donatable_input_indices;
    size_t num_non_donatable_input_indices;
    PJRT_ExecuteContext *context;
    const char *call_location;
    size_t num_tasks;
    int *task_ids;
    int64_t *incarnation_ids;
} PJRT_ExecuteOptions;

#define PJRT_CALL(name, ...) \
    typedef struct { \
        PJRT_HEAD; \
        __VA_ARGS__ \
    } PJRT_##name##_Args;
#define PJRT_VOID_CALL PJRT_CALL
#define PJRT_OTHER_CALL(name) typedef struct PJRT_##name##_Args PJRT_##name##_Args;
#include "common/pjrt/calls.def"

/* What a plugin's `const PJRT_Api *GetPjrtApi(void)` returns. */
typedef struct {
    PJRT_HEAD;
    PJRT_Api_Version pjrt_api_version;
#define PJRT_CALL(name, ...) PJRT_Error *(*PJRT_##name)(PJRT_##name##_Args *);
#define PJRT_VOID_CALL(name, ...) void (*PJRT_##name)(PJRT_##name##_Args *);
#define PJRT_OTHER_CALL PJRT_CALL
#include "common/pjrt/calls.def"
} PJRT_Api;
