#include "client/lib/trace/collector.h"

#include "client/lib/trace/file.h"
#include "common/observe/trace/asker.h"

#define ROUND_NS (40 * NS_PER_MS) /* a little less than the job's tick */
#define PATIENCE_NS (2 * NS_PER_S)
/* Keeps the sums of a coordinator's numbers from overflowing. */
#define LARGEST_OFFSET_NS (INT64_MAX / 8)

typedef struct {
    trace_source_t *source;
    bool is_whole;
} process_t;

struct collector {
    shoal_trace_t *file;
    uint64_t job, session;
    outbox_t *outbox;
    trace_t *own;
    trace_source_t *own_source;
    map_t processes; /* process_t, by node */
    asker_t asker;   /* of the coordinator */
    uint64_t round, round_ns, heard_ns;
    bool is_last_round;
    int64_t awaited; /* workers, in the last round */
};

collector_t *collector_new(shoal_trace_t *file, uint64_t job, trace_t *own, outbox_t *outbox) {
    collector_t *self = NEW(collector_t);
    *self = (collector_t){file, job, .outbox = outbox, .own = own,
                          .own_source = trace_file_add_source(file, job, "client")};
    return self;
}

static void post_own(collector_t *self) {
    msg_trace_batch_t batch = {};
    text_t spans;
    trace_take(self->own, &batch, &spans);
    batch.now_ns = clock_now_ns();
    trace_file_post(self->file, self->own_source, &batch);
    text_free(&spans);
}

void collector_destroy(collector_t **self) {
    collector_t *collector = *self;
    post_own(collector);
    trace_file_end_source(collector->file, collector->own_source, true);
    MAP_EACH (entry, &collector->processes) {
        process_t *process = entry->value;
        trace_file_end_source(collector->file, process->source, process->is_whole);
        free(process);
    }
    map_free(&collector->processes);
    free(collector);
    *self = NULL;
}

/* `worker` is empty for a coordinator. */
static process_t *find_process(collector_t *self, uint64_t node, const char *worker) {
    process_t *process = map_get(&self->processes, node);
    if (process)
        return process;
    text_t name = {0};
    text_printf(&name, "%s%s", *worker ? "worker " : "coordinator", worker);
    map_put(&self->processes, node, process = NEW(process_t));
    process->source = trace_file_add_source(self->file, self->job, name.data);
    text_free(&name);
    return process;
}

static void ask(collector_t *self) {
    uint64_t round;
    self->asker.wanted = self->round;
    if (self->session && asker_next(&self->asker, clock_now_ns(), &round))
        SEND(self->outbox, self->session, trace_pull, .job = self->job, .round = round);
}

void collector_on_session(collector_t *self, uint64_t session) {
    self->session = session;
    self->asker = (asker_t){0};
    self->awaited = 0;
    ask(self);
}

static void on_batch(collector_t *self, const msg_trace_batch_t *batch) {
    bool is_worker = *batch->worker, is_last = self->is_last_round && batch->round == self->round;
    self->heard_ns = clock_now_ns();
    if (!is_worker && !batch->unasked && asker_on_answer(&self->asker, batch, self->heard_ns))
        ask(self);
    process_t *process = find_process(self, batch->node, batch->worker);
    if (!self->asker.answers || (!batch->round && !batch->unasked))
        return;
    process->is_whole = is_last || batch->unasked;
    if (is_last)
        self->awaited += is_worker ? -1 : (int64_t)(uint32_t)batch->workers;
    msg_trace_batch_t ours = *batch;
    ours.offset_ns = batch->offset_ns % LARGEST_OFFSET_NS + asker_offset_ns(&self->asker);
    ours.error_ns += asker_error_ns(&self->asker);
    trace_file_post(self->file, process->source, &ours);
}

void collector_on_message(collector_t *self, const message_t *message) {
    if (message->kind == MSG_trace_batch)
        on_batch(self, &message->trace_batch);
    if (message->kind == MSG_placement)
        VEC_EACH (peer, &message->placement.peers)
            find_process(self, peer->node, peer->name)->is_whole = false;
}

void collector_on_tick(collector_t *self) {
    uint64_t now_ns = clock_now_ns();
    if (self->is_last_round || now_ns - self->round_ns < ROUND_NS || trace_file_is_behind(self->file))
        return;
    self->round_ns = now_ns;
    self->round++;
    post_own(self);
    ask(self);
}

void collector_finish(collector_t *self) {
    self->is_last_round = true;
    self->heard_ns = clock_now_ns();
    self->round++;
    ask(self);
}

bool collector_is_finished(const collector_t *self) {
    return !self->session || (self->asker.answered == self->round && self->awaited <= 0) ||
           clock_now_ns() - self->heard_ns >= PATIENCE_NS;
}
