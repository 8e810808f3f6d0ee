/* The vocabulary of shoal.h: statuses, element types, shapes and layouts. Numbers here never change. */
#ifndef SHOAL_TYPES_H
#define SHOAL_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SHOAL_VERSION "0.1.0"
#define SHOAL_MAX_RANK 16
#define SHOAL_MUST_USE __attribute__((warn_unused_result))

/* The codes are PJRT's. */
typedef enum {
    SHOAL_OK = 0,
    SHOAL_CANCELLED = 1,
    SHOAL_UNKNOWN = 2,
    SHOAL_INVALID_ARGUMENT = 3,
    SHOAL_DEADLINE_EXCEEDED = 4,
    SHOAL_NOT_FOUND = 5,
    SHOAL_ALREADY_EXISTS = 6,
    SHOAL_PERMISSION_DENIED = 7,
    SHOAL_RESOURCE_EXHAUSTED = 8,
    SHOAL_FAILED_PRECONDITION = 9,
    SHOAL_ABORTED = 10,
    SHOAL_OUT_OF_RANGE = 11,
    SHOAL_UNIMPLEMENTED = 12,
    SHOAL_INTERNAL = 13,
    SHOAL_UNAVAILABLE = 14,
    SHOAL_DATA_LOSS = 15,
    SHOAL_UNAUTHENTICATED = 16,
} shoal_code_t;

/* NULL is success. Anything else is an error, which the receiver frees with shoal_status_free. */
typedef struct shoal_status *shoal_status_t;

/* Makes an error, as a host callback must. `code` is not SHOAL_OK. */
shoal_status_t shoal_status_new(shoal_code_t code, const char *message);
shoal_code_t shoal_status_code(shoal_status_t status);
/* Valid until the status is freed. "" for success. */
const char *shoal_status_message(shoal_status_t status);
/* Whether the same call may succeed if it is made again. */
bool shoal_status_retryable(shoal_status_t status);
void shoal_status_free(shoal_status_t status);
/* "INVALID_ARGUMENT" and so on. */
const char *shoal_code_name(shoal_code_t code);

/* Elements are little-endian. Types under 8 bits take a byte each: signed integers sign-extended, the rest in the
 * low bits. A bool is 0 or 1. A complex number is its real part, then its imaginary part. */
typedef enum {
    SHOAL_DTYPE_NONE = 0,
    SHOAL_BOOL = 1,
    SHOAL_I2 = 2,
    SHOAL_I4 = 3,
    SHOAL_I8 = 4,
    SHOAL_I16 = 5,
    SHOAL_I32 = 6,
    SHOAL_I64 = 7,
    SHOAL_U2 = 8,
    SHOAL_U4 = 9,
    SHOAL_U8 = 10,
    SHOAL_U16 = 11,
    SHOAL_U32 = 12,
    SHOAL_U64 = 13,
    SHOAL_F16 = 14,
    SHOAL_BF16 = 15,
    SHOAL_F32 = 16,
    SHOAL_F64 = 17,
    SHOAL_C64 = 18,
    SHOAL_C128 = 19,
    SHOAL_F4E2M1FN = 20,
    SHOAL_F6E2M3FN = 21,
    SHOAL_F6E3M2FN = 22,
    SHOAL_F8E3M4 = 23,
    SHOAL_F8E4M3 = 24,
    SHOAL_F8E4M3FN = 25,
    SHOAL_F8E4M3FNUZ = 26,
    SHOAL_F8E4M3B11FNUZ = 27,
    SHOAL_F8E5M2 = 28,
    SHOAL_F8E5M2FNUZ = 29,
    SHOAL_F8E8M0FNU = 30,
    SHOAL_TOKEN = 31, /* orders side effects; rank 0 and no bytes */
} shoal_dtype_t;

/* A dense, row-major tensor's type. */
typedef struct {
    shoal_dtype_t dtype;
    int rank;
    int64_t dims[SHOAL_MAX_RANK];
} shoal_shape_t;

/* "f32", "bf16", "u8" and so on. */
const char *shoal_dtype_name(shoal_dtype_t dtype);
/* Bytes in memory for one element. */
size_t shoal_dtype_size(shoal_dtype_t dtype);
/* Bytes in memory for a whole tensor; SIZE_MAX if the shape is not valid or the count overflows. */
size_t shoal_shape_size(const shoal_shape_t *shape);

/* How an argument or result of a program lies on the devices of a launch.
 *
 * Dimension d is cut into tiles[d] parts of ceil(dims[d] / tiles[d]) elements; the last ones are padded. Tiles are
 * numbered in row-major order. A launch's positions are numbered replica * cores + core. */
typedef struct {
    bool per_replica; /* each replica has a value of its own, else the whole launch holds one value */
    int64_t tiles[SHOAL_MAX_RANK];
    size_t position_count;
    const int64_t *tile_at; /* [position_count]: the tile held there, or -1 for none */
} shoal_layout_t;

/* What an argument or result means to a replicated program. */
typedef enum {
    SHOAL_KIND_PER_REPLICA = 0, /* a value for each replica, fresh each step or resident */
    SHOAL_KIND_BROADCAST = 1,   /* one value for all replicas */
    SHOAL_KIND_VARIABLE = 2,    /* one value for all replicas, which a result may update */
    SHOAL_KIND_CONSTANT = 3,    /* given at compile time and folded in; a launch passes nothing */
    SHOAL_KIND_SEED = 4,        /* filled from the job's seed and the launch's step; a launch passes nothing */
    SHOAL_KIND_STEP = 5,        /* filled with the launch's step; a launch passes nothing */
    SHOAL_KIND_SIZE = 6,        /* added by the rewrite: the true size of a bounded dimension, an i32 scalar */
} shoal_kind_t;

#ifdef __cplusplus
}
#endif
#endif
