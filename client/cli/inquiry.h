/* Asking a coordinator about its cluster, without opening a job. */
#pragma once

#include "common/base/arena.h"
#include "common/net/control/control.h"

/* Zeroed before inquiry_open. */
typedef struct {
    const char *address;
    keys_t *keys;
    control_t *control;
    uint64_t session;
} inquiry_t;

SHOAL_MUST_USE shoal_status_t inquiry_open(inquiry_t *self, const char *address, const char *key_folder);
/* Cancels `cancel_job` too, unless that is 0. The answer is in `arena`. */
SHOAL_MUST_USE shoal_status_t inquiry_ask(inquiry_t *self, uint64_t cancel_job, uint64_t timeout_ns, arena_t *arena,
                                          msg_cluster_status_t *out_answer);
/* The same, with any query. */
SHOAL_MUST_USE shoal_status_t inquiry_request(inquiry_t *self, const msg_status_query_t *query, uint64_t timeout_ns,
                                              arena_t *arena, msg_cluster_status_t *out_answer);
/* Between questions: keeps the link alive, and never waits. Fails if the coordinator refuses us. */
SHOAL_MUST_USE shoal_status_t inquiry_tend(inquiry_t *self);
void inquiry_close(inquiry_t *self);
