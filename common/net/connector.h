/* Makes one TCP connection without ever blocking: looks a name up on a thread, then tries each of its addresses. */
#pragma once

#include <poll.h>

#include "common/base/status.h"

typedef struct connector connector_t;

connector_t *connector_new(const char *address);
void connector_destroy(connector_t **self);

/* Call it at once, whenever connector_poll's descriptor is ready, and now and then for timeouts. `*out_fd` is -1
 * until there is a connection, which is non-blocking and the caller's. After that or an error, only destroy is left. */
SHOAL_MUST_USE shoal_status_t connector_step(connector_t *self, int *out_fd);
struct pollfd connector_poll(const connector_t *self);
