/* Fetches a job's spans from the cluster, round after round, and hands them to the file on the client's clock.
 *
 * A round starts only when the last has been answered and the disk keeps up. So spans wait where they were recorded, in
 * bounded memory, and they outlive a coordinator there. Called under the job's lock. */
#pragma once

#include "common/observe/trace/trace.h"
#include "common/protocol/outbox.h"
#include "shoal.h"

typedef struct collector collector_t;

/* `own` has the client's spans. It, `file` and `outbox` outlive the collector. */
collector_t *collector_new(shoal_trace_t *file, uint64_t job, trace_t *own, outbox_t *outbox);
/* Marks the processes whose last spans have not come. */
void collector_destroy(collector_t **self);

/* After the job has been opened on `session`; 0 when there is none. */
void collector_on_session(collector_t *self, uint64_t session);
void collector_on_message(collector_t *self, const message_t *message);
void collector_on_tick(collector_t *self);

/* Starts the last round. It is over when all have answered, or none has for a while. */
void collector_finish(collector_t *self);
bool collector_is_finished(const collector_t *self);
