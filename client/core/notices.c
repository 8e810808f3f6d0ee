#include "client/core/notices.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/clock.h"

#define QUIET_WAIT_NS (500 * NS_PER_MS) /* a shorter wait is not worth a line */
#define LONGEST_CAUSE_BYTES 600

void notices_free(notices_t *self) {
    text_free(&self->cause.text);
    text_free(&self->wait.reason);
}

void notices_add_cause(notices_t *self, const char *cause, bool is_root, uint64_t now_ns) {
    text_t *text = &self->cause.text;
    if (!text->size)
        self->cause.since_ns = now_ns;
    if (is_root && !self->cause.is_root)
        text_free(text);
    if ((is_root || !self->cause.is_root) && text->size < LONGEST_CAUSE_BYTES && !strstr(text_string(text), cause))
        text_printf(text, "%s%s", text->size ? "; " : "", cause);
    self->cause.is_root |= is_root;
}

const char *notices_cause(const notices_t *self) {
    return self->cause.text.size ? self->cause.text.data : NULL;
}

char *notices_take_recovery(notices_t *self, recovery_summary_t summary, uint64_t now_ns) {
    assert(self->cause.text.size);
    text_t line = {0};
    text_printf(&line, "%s; going on with %" PRIu64 " worker%s after %.2f s", self->cause.text.data, summary.workers,
                summary.workers == 1 ? "" : "s", (double)(now_ns - self->cause.since_ns) / NS_PER_S);
    if (summary.replayed)
        text_printf(&line, ", with %" PRIu64 " commands replayed", summary.replayed);
    if (summary.copies < summary.wanted_copies)
        text_printf(&line, "; its state has %" PRIu64 " of %" PRIu64 " copies until the workers have room",
                    summary.copies, summary.wanted_copies);
    if (summary.is_relayed)
        text_puts(&line, "; tensors are relayed by the coordinator");
    text_free(&self->cause.text);
    self->cause.is_root = false;
    return text_take(&line);
}

void notices_set_wait(notices_t *self, const char *reason, uint64_t now_ns) {
    if (!self->wait.reason.size)
        self->wait.since_ns = now_ns;
    text_free(&self->wait.reason);
    text_puts(&self->wait.reason, reason);
    self->wait.is_told = false;
}

void notices_clear_wait(notices_t *self) {
    text_free(&self->wait.reason);
}

char *notices_take_wait(notices_t *self, uint64_t now_ns) {
    if (!self->wait.reason.size || self->wait.is_told || now_ns - self->wait.since_ns < QUIET_WAIT_NS)
        return NULL;
    self->wait.is_told = true;
    return notices_describe_wait(self, "waiting", "");
}

char *notices_describe_wait(const notices_t *self, const char *verb, const char *silence) {
    text_t line = {0};
    if (self->cause.text.size)
        text_printf(&line, "%s; ", self->cause.text.data);
    text_printf(&line, "%s: %s", verb, self->wait.reason.size ? self->wait.reason.data : silence);
    return text_take(&line);
}
