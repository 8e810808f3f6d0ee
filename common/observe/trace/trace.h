/* What one process records for one job's trace, until it is asked for it.
 *
 * Any thread may record. Memory is bounded: when nobody takes the spans, new ones are counted and dropped, the fine
 * ones first. Where a job is not traced its trace_t is NULL, and these calls neither read a clock nor do anything else.
 */
#pragma once

#include "common/base/clock.h"
#include "common/base/text.h"
#include "schemas/messages.h"

/* On the wire: add only at the end. client/lib/trace/events.c says how each is drawn. */
typedef enum {
    SPAN_NOTICE = 1,
    SPAN_SUBMIT,   /* the client has a launch */
    SPAN_COMMAND,  /* from submitted to committed */
    SPAN_DISPATCH, /* the coordinator sends a launch on */
    SPAN_DONE,     /* it hears that a worker has finished one */
    SPAN_COMPILE,
    SPAN_SNAPSHOT,
    SPAN_RECOVERY,
    SPAN_INPUTS, /* a launch waits only for its arguments */
    SPAN_LAUNCH,
    SPAN_STEP,
    SPAN_PIECE,
    SPAN_KERNEL,
    SPAN_COLLECTIVE,
    SPAN_WAIT, /* the device has nothing to compute */
    SPAN_TRANSFER,
    SPAN_MOVE,     /* to or from the device */
    SPAN_CHECKSUM, /* with the way from the device */
    SPAN_SAVE,
    SPAN_GAP, /* what a lost process took with it */
    SPAN_KIND_COUNT
} span_kind_t;

/* Those that there are many of in each launch. */
static inline bool span_is_fine(uint64_t kind) {
    return kind >= SPAN_STEP && kind <= SPAN_WAIT;
}

typedef struct trace trace_t;

trace_t *trace_new(void);
/* Both accept NULL. */
trace_t *trace_retain(trace_t *self);
void trace_release(trace_t *self);

/* Copies the span, with its texts cut to MAX_SPAN_TEXT_BYTES. */
void trace_add(trace_t *self, const msg_span_t *span);
/* Fills in the spans since the last call and their numbers. `out_spans` holds their bytes, for the caller to free. */
void trace_take(trace_t *self, msg_trace_batch_t *out_batch, text_t *out_spans);

static inline uint64_t trace_now_ns(const trace_t *self) {
    return self ? clock_now_ns() : 0;
}

/* TRACE_SPAN(trace, SPAN_WAIT, "wait", start_ns, end_ns, .bytes = 4). Without a trace nothing is evaluated. */
#define TRACE_SPAN(trace, span_kind, span_name, from_ns, to_ns, ...) \
    do { \
        if (trace) \
            trace_add(trace, &(msg_span_t){.kind = (span_kind), \
                                           .name = (span_name), \
                                           .start_ns = (from_ns), \
                                           .duration_ns = (to_ns) - (from_ns), \
                                           __VA_ARGS__}); \
    } while (0)
