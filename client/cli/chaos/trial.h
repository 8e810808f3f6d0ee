/* One run of the job on a fresh cluster, under a schedule of faults. It prints the timeline.
 *
 * A fair trial asks only what Shoal promises: that a job survives whatever leaves one copy of its state. So the
 * trial watches the cluster's status, and holds back a drawn fault that would destroy a copy until the job has
 * replaced the last one and gone on. A seed thus fixes the faults and their order, and not their times. A script is
 * followed as written. */
#pragma once

#include "client/cli/chaos/harness.h"

typedef struct {
    int outcome; /* the client's, as from waitpid */
    uint64_t duration_ns;
    uint64_t peak_bytes; /* that a worker was seen to use */
    size_t counts[FAULT_KIND_COUNT], total;
} trial_result_t;

/* An error is one of the cluster: a server that ended, or a job that has made no progress for `patience_ns` (0: any
 * time will do). SIGINT and SIGTERM must be blocked, and give CANCELLED. */
SHOAL_MUST_USE shoal_status_t trial_run(const harness_config_t *config, const char *folder,
                                        const fault_schedule_t *schedule, uint64_t patience_ns,
                                        trial_result_t *out_result);
