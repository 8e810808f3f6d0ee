/* A thread that runs tasks one at a time, in order. It receives no signals.
 *
 * It is not a czmq actor. libshoal uses it, and czmq would take over its host's SIGINT and exit handlers. Any thread
 * may post to it, while a pipe belongs to one. And a launch goes through one, where a pipe would add system calls and
 * could not put off the wake-up (runner_add). */
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct runner runner_t;

/* `run` is called with `context` and each task. */
runner_t *runner_new(const char *name, void (*run)(void *context, void *task), void *context);
/* Runs what is queued, then ends the thread. Not from that thread. */
void runner_stop(runner_t *self);
/* Stops it first, if need be. */
void runner_destroy(runner_t **self);
void runner_post(runner_t *self, void *task);
/* The same in two halves, so that the caller can first let go of a lock that the task needs. A thread that is woken
 * often takes the caller's core at once. */
void runner_add(runner_t *self, void *task);
void runner_wake(runner_t *self);
/* False for NULL. */
bool runner_is_current(const runner_t *self);

/* Starts a named thread with every signal blocked. */
pthread_t thread_start(const char *name, void *(*main)(void *), void *argument);
