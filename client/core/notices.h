/* What the user hears of a recovery: one line when it is over, and one for each long wait on the way.
 *
 * One fault has many symptoms. A worker that dies breaks its links first, and may end several epochs. So causes are
 * gathered until the job has caught up, and a root cause replaces the symptoms that came before it:
 *
 *     worker w1 was lost; going on with 2 workers after 0.31 s, with 40 commands replayed
 *
 * The lines that these functions return are the caller's to free. */
#pragma once

#include "common/protocol/outbox.h"

typedef struct {
    struct {
        text_t text; /* empty while the job runs undisturbed */
        bool is_root;
        uint64_t since_ns;
    } cause;
    struct {
        text_t reason;
        bool is_told;
        uint64_t since_ns;
    } wait;
} notices_t;

/* How a recovery has ended. */
typedef struct {
    uint64_t workers, replayed, copies, wanted_copies;
    bool is_relayed;
} recovery_summary_t;

void notices_free(notices_t *self);

void notices_add_cause(notices_t *self, const char *cause, bool is_root, uint64_t now_ns);
/* What the job is recovering from, or NULL. */
const char *notices_cause(const notices_t *self);
/* There must be a cause, which is then forgotten. */
char *notices_take_recovery(notices_t *self, recovery_summary_t summary, uint64_t now_ns);

void notices_set_wait(notices_t *self, const char *reason, uint64_t now_ns);
void notices_clear_wait(notices_t *self);
/* NULL unless the wait is long enough, and its reason is news. */
char *notices_take_wait(notices_t *self, uint64_t now_ns);
/* "CAUSE; VERB: REASON", with `silence` for a wait that has been given no reason. */
char *notices_describe_wait(const notices_t *self, const char *verb, const char *silence);
