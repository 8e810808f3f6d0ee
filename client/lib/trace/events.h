/* Spans as the JSON trace events that Perfetto reads. Each event is appended as ",\n{..}", so it has a line to itself.
 */
#pragma once

#include "common/base/vec.h"
#include "common/observe/trace/trace.h"

#define TRACE_FORMAT_VERSION 1
/* How a file starts and ends. */
#define TRACE_FILE_HEAD "[\n{\"ph\":\"M\",\"name\":\"shoal_trace\""
#define TRACE_FILE_TAIL "\n]\n"

/* Asynchronous spans of one name that follow each other share an id, since Perfetto keeps a track for each id. */
typedef struct {
    uint64_t name; /* its hash */
    int64_t end_ns;
} span_track_t;

/* One process of one job, as it is drawn. */
typedef struct {
    uint64_t number; /* from 1, in the file */
    uint64_t job;
    VEC(span_track_t) tracks; /* for the row's owner to free */
    uint64_t spans_past_tracks;
    unsigned named_threads;
} trace_row_t;

void events_head(text_t *out);
void events_row(text_t *out, const trace_row_t *row, const char *name);
/* The times are from the start of the trace. A kind from a newer version gives nothing. */
void events_span(text_t *out, trace_row_t *row, const msg_span_t *span, int64_t start_ns, int64_t end_ns);
/* The process's clock minus the client's, and the most that this is off. */
void events_clock(text_t *out, const trace_row_t *row, int64_t at_ns, int64_t offset_ns, uint64_t error_ns);
/* `count` is 0 if it is not known. */
void events_dropped(text_t *out, trace_row_t *row, int64_t at_ns, uint64_t count, const char *why);
