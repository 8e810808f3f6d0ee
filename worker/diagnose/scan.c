#include "worker/diagnose/scan.h"

#include <math.h>

#include "common/tensor/element.h"
#include "common/tensor/layout.h"

int64_t scan_find(const shoal_shape_t *shape, const void *data, bool infinite) {
    int64_t parts = dtype_is_complex(shape->dtype) ? 2 : 1;
    shoal_dtype_t dtype = parts == 2 ? dtype_info(shape->dtype)->component : shape->dtype;
    int64_t end = dtype_is_float(dtype) ? shape_elements(shape) * parts : 0;
    for (int64_t i = 0; i < end; i++) {
        double value = dtype == SHOAL_F32 ? ((const float *)data)[i] : element_get_double(dtype, data, i);
        if (infinite ? isinf(value) : isnan(value))
            return i / parts;
    }
    return -1;
}

/* Gives each bounded dimension its true size. */
static shoal_status_t shrink(device_t *device, const msg_signature_t *signature, const msg_slot_t *slot,
                             blob_t *const *results, shoal_shape_t *whole) {
    for (size_t d = 0; d < slot->sizes.count && d < (size_t)whole->rank; d++) {
        blob_t *size = NULL;
        if ((uint64_t)slot->sizes.items[d] >= signature->results.count || !results[slot->sizes.items[d]])
            continue;
        TRY(device->vtable->download(device, results[slot->sizes.items[d]], &size));
        if (size->size == sizeof(int32_t))
            whole->dims[d] = *(const int32_t *)size->data;
        blob_release(size);
    }
    return NULL;
}

/* `filled` is the value's true shape, or NULL if that is the slot's. */
static shoal_status_t scan_tile(const msg_signature_t *signature, const msg_slot_t *slot, size_t position,
                                const shoal_shape_t *filled, const void *data, finiteness_t *out_finiteness) {
    shoal_shape_t whole;
    shoal_layout_t layout;
    TRY(shape_from_message(&slot->shape, &whole));
    TRY(layout_from_message(&signature->layouts.items[slot->layout], whole.rank, &layout));
    int64_t tile = layout_tile_at(&signature->layouts.items[slot->layout], position), extent[SHOAL_MAX_RANK] = {0};
    shoal_shape_t shard = layout_shard_shape(&layout, &whole);
    *out_finiteness = ALL_FINITE;
    if (tile < 0)
        return NULL;
    layout_tile_extent(&layout, &whole, filled ? filled : &whole, tile, extent);
    *out_finiteness = finiteness_within(&shard, extent, data);
    return NULL;
}

shoal_status_t scan_argument(const msg_signature_t *signature, size_t position, size_t index, const void *data,
                             finiteness_t *out_finiteness) {
    return scan_tile(signature, &signature->arguments.items[index], position, NULL, data, out_finiteness);
}

shoal_status_t scan_result(device_t *device, const msg_signature_t *signature, const executor_fiber_t *fiber,
                           size_t index, finiteness_t *out_finiteness) {
    const msg_slot_t *slot = &signature->results.items[index];
    shoal_shape_t filled;
    *out_finiteness = ALL_FINITE;
    TRY(shape_from_message(&slot->shape, &filled));
    if (!dtype_has_floats(filled.dtype) || layout_tile_at(&signature->layouts.items[slot->layout], fiber->position) < 0)
        return NULL;
    blob_t *host = NULL;
    TRY(shrink(device, signature, slot, fiber->out_results, &filled));
    TRY(device->vtable->download(device, fiber->out_results[index], &host));
    shoal_status_t status = scan_tile(signature, slot, fiber->position, &filled, host->data, out_finiteness);
    blob_release(host);
    return status;
}

shoal_status_t scan_results(device_t *device, const msg_signature_t *signature, const executor_launch_t *launch,
                            bool *out_has_nan) {
    size_t count = signature->results.count;
    shoal_status_t status = NULL;
    for (size_t at = 0; at < launch->fiber_count * count && !status && !*out_has_nan; at++) {
        const executor_fiber_t *fiber = &launch->fibers[at / count];
        size_t r = at % count;
        bool is_seen = at >= count && fiber->out_results[r] == fiber[-1].out_results[r] && signature->cores == 1 &&
                       !signature->results.items[r].sizes.count;
        finiteness_t finiteness = ALL_FINITE;
        if (!is_seen)
            status = scan_result(device, signature, fiber, r, &finiteness);
        *out_has_nan = finiteness == HAS_NAN;
    }
    for (size_t at = 0; status && at < launch->fiber_count * count; at++)
        blob_release(launch->fibers[at / count].out_results[at % count]);
    return status;
}
