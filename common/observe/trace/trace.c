#include "common/observe/trace/trace.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "common/base/bounds.h"
#include "common/base/memory.h"
#include "common/protocol/codec.h"

struct trace {
    atomic_size_t references;
    pthread_mutex_t lock;
    text_t spans;
    uint64_t first, end;
};

trace_t *trace_new(void) {
    trace_t *self = NEW(trace_t);
    self->references = 1;
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

trace_t *trace_retain(trace_t *self) {
    if (self)
        self->references++;
    return self;
}

void trace_release(trace_t *self) {
    if (!self || --self->references)
        return;
    pthread_mutex_destroy(&self->lock);
    text_free(&self->spans);
    free(self);
}

void trace_add(trace_t *self, const msg_span_t *span) {
    if (!self)
        return;
    msg_span_t cut = *span;
    const char **texts[] = {&cut.name, &cut.source, &cut.detail, &cut.error};
    char fronts[COUNT_OF(texts)][MAX_SPAN_TEXT_BYTES + 1];
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (*texts[i] && strnlen(*texts[i], MAX_SPAN_TEXT_BYTES + 1) > MAX_SPAN_TEXT_BYTES) {
            *texts[i] = memcpy(fronts[i], *texts[i], MAX_SPAN_TEXT_BYTES);
            fronts[i][MAX_SPAN_TEXT_BYTES] = 0;
        }
    }
    size_t room = span_is_fine(span->kind) ? MAX_TRACE_BUFFER_BYTES / 4 * 3 : MAX_TRACE_BUFFER_BYTES;
    pthread_mutex_lock(&self->lock);
    if (self->spans.size + 2 * sizeof fronts <= room)
        message_encode(MSG_span, &cut, &self->spans);
    self->end++;
    pthread_mutex_unlock(&self->lock);
}

void trace_take(trace_t *self, msg_trace_batch_t *out_batch, text_t *out_spans) {
    pthread_mutex_lock(&self->lock);
    *out_spans = self->spans;
    self->spans = (text_t){0};
    out_batch->first = self->first;
    out_batch->end = self->first = self->end;
    pthread_mutex_unlock(&self->lock);
    out_batch->spans = (wire_BYTES){out_spans->data, out_spans->size};
}
