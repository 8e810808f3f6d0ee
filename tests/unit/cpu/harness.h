/* Runs a module on the reference device and on cpu devices, and compares the results. */
#pragma once

#include <criterion/criterion.h>

#include "worker/device/cpu/cpu.h"
#include "worker/device/cpu/executable.h"

#define MAX_TENSORS 128

typedef struct {
    size_t count;
    blob_t *items[MAX_TENSORS];
} tensors_t;

void expect_ok(shoal_status_t status);
/* NULL if the processor lacks `isa`. A NULL `isa` is the best one. */
device_t *open_cpu(const char *isa, int threads, blob_pool_t *pool);
ir_module_t *read_module(const char *text);
/* Compiles a copy. */
device_executable_t *compile_on(device_t *device, const ir_module_t *module);
/* With `donate` the launch gets copies that nobody else holds; else the caller's own, retained. */
tensors_t launch_on(device_t *device, device_executable_t *executable, const ir_module_t *module, tensors_t arguments,
                    bool donate);
/* Floats are spread over [-scale, scale]; integers are mostly small, and sometimes of any size. */
tensors_t random_arguments(const ir_module_t *module, uint64_t seed, double scale);
void release_tensors(tensors_t *tensors);

typedef struct {
    double ulps;     /* of each element */
    double of_range; /* a share of the largest magnitude in the tensor */

} tolerance_t;

/* On each instruction set: the results are the reference's within the tolerance (integers exactly), and they are the
 * same bits on 1, 2 and 3 threads, donated or not. No argument is changed, no memory is left, and nothing is left to
 * the interpreter but conversions from 64 bits. */
void expect_like_reference(const char *label, const ir_module_t *module, tensors_t arguments, tolerance_t tolerance);
