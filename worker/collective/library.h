/* Where a device's own collective library, such as NCCL, takes the place of the host's collectives. */
#pragma once

#include "worker/collective/collective.h"
#include "worker/device/device.h"

struct collective_library {
    /* Every worker of the group must answer alike. A library that reduces in another order than the fixed tree makes
     * results depend on the placement, so it should accept only the collectives that move bytes. */
    bool (*accepts)(device_t *device, const collective_spec_t *spec, const collective_route_t *route);
    /* Called once all local ranks have arrived. Both arrays are by rank and hold the device's buffers; it borrows the
     * local operands, and sets the local results on success. It queues the work and does not wait for peers, which
     * may reach two collectives in the other order; `context->tag` tells them apart. */
    shoal_status_t (*start)(device_t *device, const collective_spec_t *spec, const collective_route_t *route,
                            const collective_context_t *context, blob_t *const *operands, blob_t **out_results);
};
