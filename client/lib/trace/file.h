/* A trace's file, and the thread that writes it. It is whole JSON after every write. Any thread may make these calls,
 * and they return at once. */
#pragma once

#include "schemas/messages.h"
#include "shoal.h"

/* One process of one job. */
typedef struct trace_source trace_source_t;

trace_source_t *trace_file_add_source(shoal_trace_t *self, uint64_t job, const char *name);
/* Copies the batch. Its offset and error are of the source's clock against ours. */
void trace_file_post(shoal_trace_t *self, trace_source_t *source, const msg_trace_batch_t *batch);
/* Takes `source`. Unless it is whole, the file says that its last events are missing. */
void trace_file_end_source(shoal_trace_t *self, trace_source_t *source, bool is_whole);
/* Whether so much waits for the disk that no more should be fetched. */
bool trace_file_is_behind(const shoal_trace_t *self);
