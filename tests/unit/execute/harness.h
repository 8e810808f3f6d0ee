/* Runs a plan on several workers, each a thread with a device and a real communicator on loopback.
 *
 * The device is `reference` behind buffers that have no host bytes, as an accelerator's have none. */
#pragma once

#include <criterion/criterion.h>

#include "common/base/hash.h"
#include "worker/collective/library.h"
#include "worker/execute/executor.h"

#define HARNESS_SLOTS 8

typedef struct {
    device_t base;
    device_t *inner;
    bool is_host; /* then its buffers are host bytes */
    size_t compiles, launches, uploads, downloads, chunks;
    size_t launches_before_chunks;
    bool loses_last_chunk;
    size_t donated; /* arguments of the latest launch that had no other reference */
} opaque_device_t;

/* Zero gives one replica of one core, on one worker. */
typedef struct {
    size_t replicas, cores, argument_count, result_count;
    const uint32_t *worker_at;
    uint32_t replicated; /* a bit for each argument that is one value, which a worker stores once */
    shoal_kind_t kinds[HARNESS_SLOTS];
    shoal_shape_t shapes[HARNESS_SLOTS]; /* of the arguments that the executor fills */
    uint64_t seed, step;
    executor_host_t host;
    const atomic_bool *cancel;
    bool on_cpu;              /* the `cpu` device itself takes the place of the usual one */
    bool downloads_in_chunks; /* each only when it is waited for; until then its bytes are NaNs */
    bool loses_last_chunk;    /* on worker 0 */
    const struct collective_library *library;

    blob_t *(*arguments)[HARNESS_SLOTS], *(*results)[HARNESS_SLOTS]; /* host bytes, by position */
    /* Of the latest run, on the worker that has position 0. */
    executor_stats_t stats;
    uint64_t peak_bytes;
    opaque_device_t device, host_device;
} harness_t;

void harness_set(harness_t *self, size_t position, size_t argument, const void *data, size_t size);
void harness_set_float(harness_t *self, size_t position, size_t argument, float value);
/* Returns the first error that is not the mere consequence of another. */
shoal_status_t harness_try(harness_t *self, const char *module);
void harness_run(harness_t *self, const char *module);
void harness_expect_error(harness_t *self, const char *module, shoal_code_t code, const char *part);
float harness_float(const harness_t *self, size_t position, size_t result);
void harness_free(harness_t *self);

/* Pieces of programs. */
#define TYPES "!f = tensor<f32>\n!i = tensor<i32>\n!k = !stablehlo.token\n"
#define ALL_REDUCE_IN(groups, value, type) \
    "\"stablehlo.all_reduce\"(" value ") ({ ^bb0(%left: tensor<f32>, %right: tensor<f32>):\n" \
    "%sum = stablehlo.add %left, %right : tensor<f32>\nstablehlo.return %sum : tensor<f32> })\n" \
    "{replica_groups = " groups "} : (" type ") -> " type "\n"
#define ALL_REDUCE(value, type) ALL_REDUCE_IN("dense<> : tensor<0x0xi64>", value, type)
