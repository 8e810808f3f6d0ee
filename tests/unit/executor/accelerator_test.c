/* Collectives on a device whose bytes reach the host late, or that has a library of its own. */
#include "common/base/bounds.h"
#include "tests/unit/executor/rig.h"

TestSuite(accelerator, .timeout = 120);

enum { COUNT = 3 * DEVICE_CHUNK_BYTES / sizeof(float) };

/* Sums i + position over the positions. */
static void sum_iotas(rig_t *rig) {
    rig->argument_count = rig->result_count = 1;
    float *values = NEW_ARRAY(float, COUNT);
    for (size_t p = 0; p < rig->replicas; p++) {
        for (size_t i = 0; i < COUNT; i++)
            values[i] = (float)(i + p);
        rig_set(rig, p, 0, values, COUNT * sizeof *values);
    }
    free(values);
    _Static_assert(COUNT == 786432, "as in the program");
    rig_run(rig, "!v = tensor<786432xf32>\nfunc.func @main(%x: !v) -> !v {\n"
                 "%y = " ALL_REDUCE("%x", "!v") "return %y : !v }\n");
    size_t offset = rig->replicas * (rig->replicas - 1) / 2;
    for (size_t p = 0; p < rig->replicas; p++)
        for (size_t i = 0; i < COUNT; i++)
            if (((const float *)rig->results[p][0]->data)[i] != (float)(rig->replicas * i + offset))
                cr_assert_fail("position %zu, element %zu", p, i);
}

Test(accelerator, no_byte_is_used_before_it_has_left_the_device) {
    static const uint32_t placements[][3] = {{0, 1, 2}, {0, 0, 1}, {0, 1, 0}, {0, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(placements); i++) {
        rig_t rig = {.replicas = 3, .worker_at = placements[i], .downloads_in_chunks = true};
        sum_iotas(&rig);
        cr_assert_geq(rig.device.chunks, 3);
        rig_free(&rig);
    }
}

static bool accepts(device_t *device, const collective_spec_t *spec, const route_t *route) {
    (void)device;
    return spec->kind == OP_ALL_REDUCE && route->peers.count == 1;
}

static shoal_status_t add_up(device_t *device, const collective_spec_t *spec, const route_t *route,
                             const collective_context_t *context, blob_t *const *operands, blob_t **out_results) {
    blob_t *sum = NULL;
    TRY(blob_new(context->pool, operands[0]->size, &sum));
    float *values = memset(sum->data, 0, sum->size);
    for (size_t rank = 0; rank < route->group->count; rank++)
        for (size_t i = 0; i < COUNT; i++)
            values[i] += ((const float *)((const blob_t *)operands[rank]->owner)->data)[i];
    for (size_t rank = 0; rank < route->group->count; rank++)
        cr_assert_null(device->vtable->upload(device, &spec->result, sum, &out_results[rank]));
    blob_release(sum);
    return NULL;
}

Test(accelerator, a_native_library_takes_the_collectives_that_it_accepts) {
    static const struct collective_native library = {accepts, add_up};
    rig_t together = {.replicas = 2, .library = &library};
    rig_t apart = {.replicas = 2, .worker_at = (uint32_t[]){0, 1}, .library = &library};
    sum_iotas(&together);
    sum_iotas(&apart);
    cr_assert(together.device.downloads == 0 && apart.device.downloads == 1);
    rig_free(&together);
    rig_free(&apart);
}
