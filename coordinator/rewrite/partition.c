/* Gives every slot its layout. */
#include "coordinator/rewrite/passes.h"

shoal_status_t rewrite_partition(rewrite_t *self, bool *out_changed) {
    (void)out_changed;
    if (self->cores > 1)
        return status_errorf(SHOAL_UNIMPLEMENTED, "a replica cannot have more than one core");
    VEC_EACH (slot, &self->arguments)
        rewrite_place_whole(self, slot, REWRITE_NONE);
    VEC_EACH (slot, &self->results)
        rewrite_place_whole(self, slot, REWRITE_NONE);
    return NULL;
}
