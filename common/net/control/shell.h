/* The loop around a state machine: one thread serves its control link, and any thread may step it under the lock. */
#pragma once

#include <pthread.h>

#include "common/net/control/control.h"
#include "common/protocol/outbox.h"

/* All are called with the lock held. */
typedef struct {
    void (*on_link)(void *context, const control_event_t *event); /* every event but a frame */
    void (*on_message)(void *context, uint64_t session, const message_t *message);
    void (*on_tick)(void *context); /* after each batch of events, and when the wait is over */
} shell_handlers_t;

typedef struct {
    pthread_mutex_t lock;
    control_t *control;
    outbox_t outbox;
    int alarm;         /* a timer that makes the loop take a turn */
    uint64_t alarm_ns; /* when it rings, or UINT64_MAX */
    int pipe_fd;       /* of the czmq pipe, where the loop is an actor; else -1 */
    bool is_turning;   /* the loop has the lock. Its handlers leave the waking of other threads until after the turn */
    uint64_t sent_ns;  /* when the outbox last left */
} shell_t;

/* Takes `control`, whatever the outcome. */
SHOAL_MUST_USE shoal_status_t shell_init(shell_t *self, control_t *control);
/* Sends what is left, and closes the link. The lock stays usable. */
void shell_close(shell_t *self);
void shell_free(shell_t *self);

/* Waits for up to `timeout_ns`, handles what came, and sends the outbox. True if the actor's pipe may have a command.
 *
 * This wait is not a zpoller's. That counts whole milliseconds, asks each socket for its events with a system call on
 * every turn, and would bring czmq into libshoal, which lives in other people's processes. Nor do other threads send
 * the loop their events down a pipe: they step the state machine themselves, under the lock, so a launch that ends
 * starts the next with no hand-over. */
bool shell_turn(shell_t *self, uint64_t timeout_ns, const shell_handlers_t *handlers, void *context);

void shell_lock(shell_t *self);
/* With the lock held: sends the outbox, or has the loop do so. */
void shell_send(shell_t *self);
/* Sends it too. */
void shell_unlock(shell_t *self);
/* For when more will follow soon and nobody is idle meanwhile: the outbox may wait for that, up to 2 ms. */
void shell_unlock_batching(shell_t *self);
/* With the lock held: makes the loop take a turn. */
void shell_wake(shell_t *self);
