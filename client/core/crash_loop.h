/* The crash-loop guard: it fails a launch that kills the workers which run it.
 *
 * Recovery would otherwise carry such a launch from worker to worker, until the cluster had none left. So a worker's
 * death counts against the suspect: the oldest launch that was under way, and had not committed, when the epoch ended.
 * At MAX_WORKER_DEATHS for the same launch, the guard trips. Two things keep it from failing an innocent one:
 *
 * - Several launches are in flight, and a crash takes the last completions with it, so the first suspect may be too
 *   early. Those launches are then sent one at a time, and the next death shows which it is.
 * - A worker that was frozen or cut off looks dead. So a tripped guard holds the stream for a moment before the launch
 *   fails, and a worker that is seen again takes its death back. */
#pragma once

#include "common/base/bounds.h"
#include "common/protocol/outbox.h"

/* Launches are named by their sequence numbers. */
typedef struct {
    uint64_t suspect, sent_end; /* of the epoch that was last left; no suspect once a death has been counted */
    uint64_t culprit;
    uint64_t deaths, nodes[MAX_WORKER_DEATHS]; /* during the culprit */
    uint64_t grace_end_ns;
    uint64_t serial_end; /* launches before this are sent one at a time */
} crash_loop_t;

/* An epoch ends while `launch`, or 0, is under way. The commands before `sent_end` had been sent. */
void crash_loop_suspect(crash_loop_t *self, uint64_t launch, uint64_t sent_end);
/* Deaths that are heard of from now on are not the suspect's doing. */
void crash_loop_clear_suspect(crash_loop_t *self);
void crash_loop_on_death(crash_loop_t *self, uint64_t node, uint64_t now_ns);
void crash_loop_on_placement(crash_loop_t *self, const msg_placement_t *placement);
/* Gives lost workers a moment from now to be seen again. */
void crash_loop_renew_grace(crash_loop_t *self, uint64_t now_ns);
/* The launch that must fail now, or 0. It is returned once. */
uint64_t crash_loop_take_culprit(crash_loop_t *self, uint64_t now_ns);

/* Then nothing is sent, until a worker is back or the launch has failed. */
static inline bool crash_loop_is_tripped(const crash_loop_t *self) {
    return self->deaths >= MAX_WORKER_DEATHS;
}

static inline bool crash_loop_isolates(const crash_loop_t *self, uint64_t launch) {
    return launch < self->serial_end;
}
