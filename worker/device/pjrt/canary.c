/* A small program that tells a broken device from a job's own error.
 *
 * A GPU's faults come back as ordinary errors, and stay until the process exits. So after any error the canary runs. If
 * it fails too, the process ends and the job recovers elsewhere; if not, the error was the job's. It also runs when the
 * device is opened, so that one which cannot compile and multiply never joins, and its bits go into the fingerprint. */
#include <pthread.h>
#include <unistd.h>

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/stablehlo/lower/normalize.h"
#include "common/stablehlo/read/read.h"
#include "worker/device/pjrt/state.h"

#define SIDE 64

/* The first result is exact in any float type from bf16 up. The second rounds in as many libraries as it can. */
static const char program[] = "func.func @main(%x: tensor<64x64xf32>) -> (tensor<64x64xf32>, tensor<64x64xf32>) {\n"
                              "%exact = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1]\n"
                              "    : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32> loc(\"canary\")\n"
                              "%sine = stablehlo.sine %exact : tensor<64x64xf32>\n"
                              "%power = stablehlo.exponential %sine : tensor<64x64xf32>\n"
                              "%wide = stablehlo.dot_general %sine, %power, contracting_dims = [1] x [0]\n"
                              "    : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>\n"
                              "%narrow = stablehlo.convert %wide : (tensor<64x64xf32>) -> tensor<64x64xbf16>\n"
                              "%square = stablehlo.dot_general %narrow, %narrow, contracting_dims = [1] x [0]\n"
                              "    : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x64xf32>\n"
                              "%rounded = stablehlo.add %square, %wide : tensor<64x64xf32>\n"
                              "return %exact, %rounded : tensor<64x64xf32>, tensor<64x64xf32>\n"
                              "}\n";

struct canary {
    pthread_mutex_t lock;
    /* The device without its budgets, so that a job which has used those up is not taken for a fault. */
    pjrt_device_t device;
    device_executable_t *executable;
    uint64_t digest;
};

static float element(int row, int column) {
    return (float)(hash_mix(row * SIDE + column) % 7) - 3;
}

static shoal_status_t check_product(const float *product) {
    for (int at = 0; at < SIDE * SIDE; at++) {
        float wanted = 0;
        for (int k = 0; k < SIDE; k++)
            wanted += element(at / SIDE, k) * element(at % SIDE, k);
        if (product[at] != wanted)
            return status_errorf(SHOAL_DATA_LOSS, "a product has %g where %g is right", product[at], wanted);
    }
    return NULL;
}

static shoal_status_t run(struct canary *self, uint64_t *out_digest) {
    device_t *device = &self->device.device;
    blob_t *host = NULL, *argument = NULL, *results[2] = {0}, *fetched[2] = {0};
    TRY(blob_new(NULL, sizeof(float[SIDE][SIDE]), &host));
    for (int at = 0; at < SIDE * SIDE; at++)
        ((float *)host->data)[at] = element(at / SIDE, at % SIDE);
    shoal_status_t status =
        pjrt_upload(device, &(shoal_shape_t){.dtype = SHOAL_F32, .rank = 2, .dims = {SIDE, SIDE}}, host, &argument);
    blob_release(host);
    if (!status)
        status =
            pjrt_launch(device, self->executable, &(device_launch_t){.arguments = &argument, .out_results = results});
    for (size_t i = 0; !status && i < COUNT_OF(results); i++)
        status = pjrt_download(device, results[i], &fetched[i]);
    if (!status) {
        *out_digest = hash_checksum(fetched[1]->data, fetched[1]->size).low;
        status = check_product(fetched[0]->data);
    }
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        blob_release(results[i]);
        blob_release(fetched[i]);
    }
    return status;
}

static shoal_status_t compile(struct canary *self) {
    ir_module_t *module = NULL;
    TRY(ir_read("", program, sizeof program - 1, &module));
    shoal_status_t status = ir_normalize(module, &(ir_normalize_options_t){0});
    if (!status)
        return pjrt_compile(&self->device.device, module, &self->executable);
    ir_module_destroy(&module);
    return status;
}

shoal_status_t canary_start(pjrt_device_t *device, uint64_t *out_digest) {
    struct canary *self = NEW(struct canary);
    self->device = *device; /* it has no canary, so the canary's own errors start no other run */
    self->device.device.pool = NULL;
    self->device.device.budget = blob_pool_new(0);
    pthread_mutex_init(&self->lock, NULL);
    device->canary = self;
    shoal_status_t status = compile(self);
    if (!status)
        status = run(self, &self->digest);
    *out_digest = self->digest;
    return status_context(status, "%s device %d cannot run a small test program", device->plugin->platform, device->id);
}

shoal_status_t canary_check(pjrt_device_t *device, shoal_status_t status) {
    struct canary *self = device->canary;
    if (!status || !self)
        return status;
    uint64_t digest = 0;
    pthread_mutex_lock(&self->lock);
    shoal_status_t fault = run(self, &digest);
    pthread_mutex_unlock(&self->lock);
    if (!fault && digest != self->digest)
        fault = status_errorf(SHOAL_DATA_LOSS, "it gives other bits than it did at first");
    /* A device that is full works again once the job has let go of something. */
    if (!fault || shoal_status_code(fault) == SHOAL_RESOURCE_EXHAUSTED) {
        shoal_status_free(fault);
        return status;
    }
    log_line(LOG_LEVEL_ERROR, "pjrt",
             "device %d is broken; exiting. It failed with \"%s\", and then a test program did: %s", device->id,
             shoal_status_message(status), shoal_status_message(fault));
    _exit(EXIT_FAILURE);
}

void canary_destroy(pjrt_device_t *device) {
    struct canary *self = device->canary;
    if (!self)
        return;
    if (self->executable)
        pjrt_unload(&self->device.device, self->executable);
    blob_pool_destroy(&self->device.device.budget);
    pthread_mutex_destroy(&self->lock);
    free(self);
}
