/* `shoal status --watch`. A terminal is redrawn in place; anything else gets one report after another. */
#pragma once

#include "client/cli/inquiry.h"

/* Until a signal to stop, or `q`. It outlasts the coordinator's restarts. */
SHOAL_MUST_USE shoal_status_t status_watch(inquiry_t *inquiry, uint64_t interval_ns, bool json);
