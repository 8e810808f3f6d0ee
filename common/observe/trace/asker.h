/* Asks another process for its spans, one question at a time, and learns its clock from the answers. It does no I/O.
 *
 * The peer read its clock after the question left and before the answer came, which bounds the offset on both sides.
 * Spans make an answer slow, so questions for the time alone go first. A zeroed asker_t is ready. */
#pragma once

#include "schemas/messages.h"

typedef struct {
    uint64_t wanted; /* the round to catch up with; raise it, then call asker_next */
    uint64_t answered, answers;
    uint64_t asked_ns, heard_ns; /* the first is 0 unless a question is out */
    bool is_timed;               /* the last answer gave only the time */
    int64_t least_ns, most_ns;   /* the peer's clock minus ours */
} asker_t;

/* True if a `trace_pull` of that round is to be sent now. */
bool asker_next(asker_t *self, uint64_t now_ns, uint64_t *out_round);
/* False if no question was out. */
bool asker_on_answer(asker_t *self, const msg_trace_batch_t *answer, uint64_t now_ns);

/* After the first answer: the peer's clock minus ours, and the most that this can be off. */
int64_t asker_offset_ns(const asker_t *self);
uint64_t asker_error_ns(const asker_t *self);
