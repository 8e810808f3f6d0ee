#include "client/lib/trace/file.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <unistd.h>

#include "client/lib/trace/clock_map.h"
#include "client/lib/trace/events.h"
#include "client/lib/trace/sink.h"
#include "common/base/bounds.h"
#include "common/base/runner.h"
#include "common/protocol/codec.h"

#define WRITE_BYTES (256 * KIB)

struct shoal_trace {
    char *path;
    pid_t process;
    uint64_t start_ns, most_bytes;
    runner_t *writer;
    atomic_size_t waiting_bytes;

    /* The writer's own. */
    sink_t sink;
    uint64_t row_count;
    uint64_t undelivered, unwritten, cut_short; /* events; events; sources */
};

/* The writer's own. */
struct trace_source {
    trace_row_t row;
    clock_map_t clock;
    uint64_t end;    /* of its last batch */
    int64_t last_ns; /* of the trace: when that was sent */
    uint64_t unwritten;
    int64_t first_unwritten_ns;
};

typedef struct {
    enum { TASK_ADD, TASK_BATCH, TASK_END } kind;
    trace_source_t *source;
    char *name;
    msg_trace_batch_t batch; /* owns its spans */
    bool is_whole;
} trace_task_t;

static int64_t trace_time(const shoal_trace_t *self, const trace_source_t *source, uint64_t theirs_ns) {
    return (int64_t)(clock_map_apply(&source->clock, theirs_ns) - self->start_ns);
}

/* The last eighth is kept for launches and faults, which then go on for much longer. */
static bool has_room(const shoal_trace_t *self, bool is_fine) {
    return self->sink.size + self->sink.pending.size < self->most_bytes - (is_fine ? self->most_bytes / 8 : 0);
}

static void write_span(shoal_trace_t *self, trace_source_t *source, const msg_span_t *span) {
    int64_t start_ns = trace_time(self, source, span->start_ns);
    if (has_room(self, span_is_fine(span->kind)))
        events_span(&self->sink.pending, &source->row, span, start_ns,
                    trace_time(self, source, span->start_ns + span->duration_ns));
    else if (!source->unwritten++)
        source->first_unwritten_ns = start_ns;
    if (self->sink.pending.size >= WRITE_BYTES)
        sink_flush(&self->sink);
}

/* Returns how many there were, up to any that cannot be read. */
static uint64_t write_spans(shoal_trace_t *self, trace_source_t *source, wire_BYTES spans) {
    uint64_t count = 0;
    arena_t arena = {0};
    for (message_t message; spans.size;) {
        shoal_status_t status = message_decode(&spans, &arena, &message);
        bool is_span = !status && message.kind == MSG_span;
        shoal_status_free(status);
        if (!is_span)
            break;
        write_span(self, source, &message.span);
        if (++count % 256 == 0)
            arena_clear(&arena);
    }
    arena_clear(&arena);
    return count;
}

static void note_undelivered(shoal_trace_t *self, trace_source_t *source, uint64_t expected, uint64_t got,
                             const char *why) {
    if (expected <= got)
        return;
    self->undelivered += expected - got;
    if (has_room(self, false))
        events_dropped(&self->sink.pending, &source->row, source->last_ns, expected - got, why);
}

static void write_batch(shoal_trace_t *self, trace_source_t *source, const msg_trace_batch_t *batch) {
    note_undelivered(self, source, batch->first, source->end, "they were on their way when a link closed");
    int64_t offset_ns = clock_map_extend(&source->clock, batch->now_ns, batch->offset_ns);
    uint64_t count = write_spans(self, source, batch->spans);
    source->last_ns = trace_time(self, source, batch->now_ns);
    source->end = batch->end;
    if (count && batch->error_ns && has_room(self, false))
        events_clock(&self->sink.pending, &source->row, source->last_ns, offset_ns,
                     batch->error_ns + (uint64_t)llabs(batch->offset_ns - offset_ns));
    note_undelivered(self, source, batch->end - batch->first, count, "they came faster than they were fetched");
}

static void end_source(shoal_trace_t *self, trace_source_t *source, bool is_whole) {
    text_t *out = &self->sink.pending;
    if (source->unwritten)
        events_dropped(out, &source->row, source->first_unwritten_ns, source->unwritten, "the file was full");
    if (!is_whole)
        events_dropped(out, &source->row, source->last_ns, 0, "the process was not heard from after this");
    self->unwritten += source->unwritten;
    self->cut_short += !is_whole;
    clock_map_free(&source->clock);
    VEC_FREE(&source->row.tracks);
    free(source);
}

static void run_task(void *context, void *argument) {
    shoal_trace_t *self = context;
    trace_task_t *task = argument;
    if (task->kind == TASK_ADD) {
        task->source->row.number = ++self->row_count;
        events_row(&self->sink.pending, &task->source->row, task->name);
    } else if (task->kind == TASK_BATCH) {
        write_batch(self, task->source, &task->batch);
    } else {
        end_source(self, task->source, task->is_whole);
    }
    sink_flush(&self->sink);
    self->waiting_bytes -= sizeof *task + task->batch.spans.size;
    free((void *)task->batch.spans.data);
    free(task->name);
    free(task);
}

static void post(shoal_trace_t *self, trace_task_t task) {
    self->waiting_bytes += sizeof task + task.batch.spans.size;
    runner_post(self->writer, mem_copy(&task, sizeof task));
}

trace_source_t *trace_file_add_source(shoal_trace_t *self, uint64_t job, const char *name) {
    trace_source_t *source = NEW(trace_source_t);
    *source = (trace_source_t){.row.job = job, .last_ns = (int64_t)(clock_now_ns() - self->start_ns)};
    post(self, (trace_task_t){TASK_ADD, source, .name = mem_strdup(name)});
    return source;
}

void trace_file_post(shoal_trace_t *self, trace_source_t *source, const msg_trace_batch_t *batch) {
    trace_task_t task = {TASK_BATCH, source, .batch = *batch};
    task.batch.spans.data = batch->spans.size ? mem_copy(batch->spans.data, batch->spans.size) : NULL;
    task.batch.worker = NULL;
    post(self, task);
}

void trace_file_end_source(shoal_trace_t *self, trace_source_t *source, bool is_whole) {
    post(self, (trace_task_t){TASK_END, source, .is_whole = is_whole});
}

bool trace_file_is_behind(const shoal_trace_t *self) {
    return self->waiting_bytes >= MAX_TRACE_BUFFER_BYTES;
}

shoal_status_t shoal_trace_open(const char *path, uint64_t most_bytes, shoal_trace_t **out_trace) {
    if (!path || !*path || !out_trace)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a trace needs the path of its file, and a place for its handle");
    sink_t sink;
    TRY(sink_open(&sink, path));
    shoal_trace_t *self = *out_trace = NEW(shoal_trace_t);
    *self = (shoal_trace_t){mem_strdup(path), getpid(), clock_now_ns(),
                            most_bytes ? most_bytes : DEFAULT_TRACE_FILE_BYTES, .sink = sink};
    self->writer = runner_new("shoal-trace", run_task, self);
    return NULL;
}

static shoal_status_t judge(const shoal_trace_t *self) {
    if (self->sink.error)
        return status_errno(self->sink.error, "the trace %s stops after %s", self->path,
                            label_bytes(self->sink.size).text);
    text_t lacks = {0};
    if (self->unwritten)
        text_printf(&lacks, "; %" PRIu64 " events that did not fit in its size of %s", self->unwritten,
                    label_bytes(self->most_bytes).text);
    if (self->undelivered)
        text_printf(&lacks, "; %" PRIu64 " events that could not be fetched in time", self->undelivered);
    if (self->cut_short)
        text_printf(&lacks, "; the last events of %" PRIu64 " process%s that stopped answering", self->cut_short,
                    self->cut_short == 1 ? "" : "es");
    shoal_status_t status =
        lacks.size ? status_errorf(SHOAL_DATA_LOSS, "the trace %s lacks%s", self->path, lacks.data + 1) : NULL;
    text_free(&lacks);
    return status;
}

shoal_status_t shoal_trace_close(shoal_trace_t *trace) {
    if (!trace || trace->process != getpid())
        return NULL;
    runner_destroy(&trace->writer);
    sink_close(&trace->sink);
    shoal_status_t status = judge(trace);
    free(trace->path);
    free(trace);
    return status;
}
