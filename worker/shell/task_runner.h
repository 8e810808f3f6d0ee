/* The threads that do a worker's tasks. Each does its own in order, and there are several so that one kind of slow work
 * does not hold up another: the driver has the device, the mover uploads and downloads, the checker takes checksums,
 * and the saver writes checkpoints. The thread that has done a task steps the core with it. */
#pragma once

#include "worker/core/worker.h"
#include "worker/diagnose/faults.h"

typedef struct task_runner task_runner_t;

typedef struct {
    device_t *device, *host;
    transfer_engine_t *transfer_engine;
    uint64_t node;
    /* Steps the state machine. Called on the task runner's threads. */
    void (*step)(void *context, worker_event_t *event);
    void *context;
    const char *data_folder; /* both may be NULL */
    faults_t *faults;
} task_runner_config_t;

task_runner_t *task_runner_new(const task_runner_config_t *config);
/* Waits for the tasks that are out, and for those that they lead to. */
void task_runner_destroy(task_runner_t **self);

/* These return at once. A task that is posted without `wakes` may wait until task_runner_wake. */
void task_runner_post(task_runner_t *self, worker_task_t *task, bool wakes);
void task_runner_wake(task_runner_t *self);
/* Ends the launch that was posted last. */
void task_runner_abort(task_runner_t *self);
/* On the running launch's own thread, while it makes a host transfer: it is to wait for the answer. */
void task_runner_hold(task_runner_t *self);
/* Answers the running launch's host transfer. Takes `blob`. */
void task_runner_answer(task_runner_t *self, blob_t *blob);
