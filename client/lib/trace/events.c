#include "client/lib/trace/events.h"

#include <inttypes.h>

#include "common/base/hash.h"
#include "common/base/quote.h"

/* Perfetto wants the ids of processes and threads to differ across the whole file. */
#define IDS_PER_ROW 10
#define MOST_TRACKS 1024

typedef enum { THREAD_DEVICE = 1, THREAD_MOVER, THREAD_EVENTS, THREAD_CHECKER } thread_t;

/* Slices nest on a thread. Those that may overlap are asynchronous, and get a track for each name. */
typedef enum { SHAPE_SLICE, SHAPE_INSTANT, SHAPE_ASYNC } shape_t;

static const struct {
    const char *category;
    thread_t thread;
    shape_t shape;
    const char *flow; /* arrows follow a launch from the client to its workers */
} kinds[SPAN_KIND_COUNT] = {
    [SPAN_NOTICE] = {"notice", THREAD_EVENTS, SHAPE_INSTANT, NULL},
    [SPAN_SUBMIT] = {"submit", THREAD_EVENTS, SHAPE_SLICE, "\"flow_out\":true"},
    [SPAN_COMMAND] = {"command", THREAD_EVENTS, SHAPE_ASYNC, NULL},
    [SPAN_DISPATCH] = {"dispatch", THREAD_EVENTS, SHAPE_SLICE, "\"flow_in\":true,\"flow_out\":true"},
    [SPAN_DONE] = {"done", THREAD_EVENTS, SHAPE_INSTANT, NULL},
    [SPAN_COMPILE] = {"compile", THREAD_EVENTS, SHAPE_ASYNC, NULL},
    [SPAN_SNAPSHOT] = {"snapshot", THREAD_EVENTS, SHAPE_ASYNC, NULL},
    [SPAN_RECOVERY] = {"recovery", THREAD_EVENTS, SHAPE_ASYNC, NULL},
    [SPAN_INPUTS] = {"inputs", THREAD_DEVICE, SHAPE_ASYNC, NULL},
    [SPAN_LAUNCH] = {"launch", THREAD_DEVICE, SHAPE_SLICE, "\"flow_in\":true"},
    [SPAN_STEP] = {"step", THREAD_DEVICE, SHAPE_INSTANT, NULL},
    [SPAN_PIECE] = {"piece", THREAD_DEVICE, SHAPE_SLICE, NULL},
    [SPAN_KERNEL] = {"kernel", THREAD_DEVICE, SHAPE_SLICE, NULL},
    [SPAN_COLLECTIVE] = {"collective", THREAD_DEVICE, SHAPE_ASYNC, NULL},
    [SPAN_WAIT] = {"wait", THREAD_DEVICE, SHAPE_SLICE, NULL},
    [SPAN_TRANSFER] = {"transfer", THREAD_EVENTS, SHAPE_ASYNC, NULL},
    [SPAN_MOVE] = {"move", THREAD_MOVER, SHAPE_SLICE, NULL},
    [SPAN_CHECKSUM] = {"move", THREAD_CHECKER, SHAPE_SLICE, NULL},
    [SPAN_SAVE] = {"checkpoint", THREAD_EVENTS, SHAPE_ASYNC, NULL},
};

/* There is an event for each kernel, and printf would take most of the time. */
static void append_number(text_t *out, uint64_t value, int decimals) {
    char digits[24], *front = digits + sizeof digits;
    for (int place = 0; value || place <= decimals; place++, value /= 10) {
        if (place == decimals && decimals)
            *--front = '.';
        *--front = (char)('0' + value % 10);
    }
    text_append(out, front, digits + sizeof digits - front);
}

static void append_signed(text_t *out, const char *key, int64_t value, int decimals) {
    text_puts(out, key);
    if (value < 0)
        text_puts(out, "-");
    append_number(out, value < 0 ? -(uint64_t)value : (uint64_t)value, decimals);
}

static void append_key(text_t *out, const char *key) {
    text_puts(out, out->data[out->size - 1] == '{' ? "\"" : ",\"");
    text_puts(out, key);
    text_puts(out, "\":");
}

/* Leaves out a zero, and takes `bias` off the rest. */
static void append_count(text_t *out, const char *key, uint64_t value, uint64_t bias) {
    if (!value)
        return;
    append_key(out, key);
    append_number(out, value - bias, 0);
}

static void append_text(text_t *out, const char *key, const char *value) {
    if (!value || !*value)
        return;
    append_key(out, key);
    quote_printable(out, value);
}

static void open_event(text_t *out, const trace_row_t *row, thread_t thread, const char *phase, const char *name) {
    text_puts(out, ",\n{");
    append_text(out, "ph", phase);
    append_key(out, "name");
    quote_printable(out, name);
    append_count(out, "pid", row->number * IDS_PER_ROW, 0);
    append_count(out, "tid", row->number * IDS_PER_ROW + thread, 0);
}

static void open_timed(text_t *out, trace_row_t *row, thread_t thread, const char *phase, const char *category,
                       const char *name, int64_t at_ns) {
    static const char *const names[] = {
        [THREAD_DEVICE] = "device", [THREAD_MOVER] = "mover", [THREAD_EVENTS] = "events", [THREAD_CHECKER] = "checker"};
    if (!(row->named_threads & 1U << thread)) {
        row->named_threads |= 1U << thread;
        open_event(out, row, thread, "M", "thread_name");
        text_printf(out, ",\"args\":{\"name\":\"%s\"}}", names[thread]);
    }
    open_event(out, row, thread, phase, name);
    append_text(out, "cat", category);
    append_signed(out, ",\"ts\":", at_ns, 3);
}

void events_head(text_t *out) {
    text_printf(out, TRACE_FILE_HEAD ",\"pid\":%d,\"tid\":%d,\"args\":{\"version\":%d,\"shoal\":\"%s\"", IDS_PER_ROW,
                IDS_PER_ROW, TRACE_FORMAT_VERSION, SHOAL_VERSION);
    append_signed(out, ",\"unix_seconds\":", (int64_t)(clock_wall_ns() / 1000), 6);
    text_puts(out, "}}");
}

void events_row(text_t *out, const trace_row_t *row, const char *name) {
    open_event(out, row, 0, "M", "process_name");
    text_puts(out, ",\"args\":{");
    append_text(out, "name", name);
    text_printf(out, ",\"job\":\"%016" PRIx64 "\"}}", row->job);
}

static void close_with_arguments(text_t *out, const msg_span_t *span) {
    text_puts(out, ",\"args\":{");
    append_count(out, "epoch", span->epoch, 0);
    append_count(out, "sequence", span->sequence, 0);
    append_count(out, "step", span->step, 1);
    append_count(out, "position", span->position, 1);
    append_count(out, "bytes", span->bytes, 0);
    append_count(out, "operations", span->operations, 0);
    append_text(out, "source", span->source);
    append_text(out, "detail", span->detail);
    append_text(out, "error", span->error);
    text_puts(out, "}}");
}

static uint64_t choose_track(trace_row_t *row, const msg_span_t *span, int64_t start_ns, int64_t end_ns) {
    uint64_t name = hash_checksum(span->name, strlen(span->name)).low + span->kind;
    size_t at = 0;
    while (at < row->tracks.count && (row->tracks.items[at].name != name || row->tracks.items[at].end_ns >= start_ns))
        at++;
    if (at == MOST_TRACKS)
        return MOST_TRACKS + ++row->spans_past_tracks;
    if (at == row->tracks.count)
        VEC_PUSH(&row->tracks, (span_track_t){.name = name});
    row->tracks.items[at].end_ns = end_ns;
    return at + 1;
}

void events_span(text_t *out, trace_row_t *row, const msg_span_t *span, int64_t start_ns, int64_t end_ns) {
    if (span->kind >= SPAN_KIND_COUNT || !kinds[span->kind].category)
        return;
    const char *category = kinds[span->kind].category, *flow = kinds[span->kind].flow;
    thread_t thread = kinds[span->kind].thread;
    shape_t shape = kinds[span->kind].shape;
    uint64_t track = shape == SHAPE_ASYNC ? choose_track(row, span, start_ns, end_ns) : 0;
    open_timed(out, row, thread,
               shape == SHAPE_SLICE     ? "X"
               : shape == SHAPE_INSTANT ? "i"
                                        : "b",
               category, span->name, start_ns);
    if (shape == SHAPE_SLICE)
        append_signed(out, ",\"dur\":", (int64_t)((uint64_t)end_ns - (uint64_t)start_ns), 3);
    else if (shape == SHAPE_INSTANT)
        text_puts(out, ",\"s\":\"t\"");
    else
        text_printf(out, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", track);
    if (flow)
        text_printf(out, ",\"bind_id\":\"0x%" PRIx64 "\",%s", (row->job >> 16) + span->sequence, flow);
    close_with_arguments(out, span);
    if (shape != SHAPE_ASYNC)
        return;
    open_timed(out, row, thread, "e", category, span->name, end_ns);
    text_printf(out, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}}", track);
}

void events_clock(text_t *out, const trace_row_t *row, int64_t at_ns, int64_t offset_ns, uint64_t error_ns) {
    open_event(out, row, 0, "C", "clock");
    append_signed(out, ",\"cat\":\"clock\",\"ts\":", at_ns, 3);
    append_signed(out, ",\"args\":{\"offset_seconds\":", offset_ns, 9);
    append_signed(out, ",\"error_seconds\":", (int64_t)error_ns, 9);
    text_puts(out, "}}");
}

void events_dropped(text_t *out, trace_row_t *row, int64_t at_ns, uint64_t count, const char *why) {
    open_timed(out, row, THREAD_EVENTS, "i", "dropped", "events dropped", at_ns);
    text_puts(out, ",\"s\":\"p\",\"args\":{");
    append_count(out, "count", count, 0);
    append_text(out, "why", why);
    text_puts(out, "}}");
}
