/* The cluster of a run of `shoal chaos`, as its coordinator last told it. */
#pragma once

#include "client/cli/chaos/harness.h"
#include "client/cli/inquiry.h"

typedef struct {
    inquiry_t inquiry;
    size_t joined; /* of the workers w0, w1.. */
    bool is_safe;  /* the job runs, with all its copies on live workers */
    uint64_t step, launches, newest_launch;
    uint64_t started_ns, progress_ns; /* when it was first seen to have launched, and last */
    uint64_t peak_bytes;              /* on any one worker */
} view_t;

void view_open(view_t *self, harness_t *harness);
/* Also sets each process's `presence`. A coordinator that does not answer is no error. */
SHOAL_MUST_USE shoal_status_t view_refresh(view_t *self, harness_t *harness, bool has_coordinator);
void view_close(view_t *self);
