/* The threads that do a worker's tasks: they drive the device, move tensors, take checksums and write files. */
#pragma once

#include "worker/core/worker.h"
#include "worker/diagnose/faults.h"

typedef struct lane lane_t;

typedef struct {
    device_t *device, *host;
    transfer_engine_t *transfer_engine;
    uint64_t node;
    /* Steps the state machine. Called on the lane's threads. */
    void (*step)(void *context, worker_event_t *event);
    void *context;
    const char *data_folder; /* both may be NULL */
    faults_t *faults;
} lane_config_t;

lane_t *lane_new(const lane_config_t *config);
/* Waits for the tasks that are out, and for those that they lead to. */
void lane_destroy(lane_t **self);

/* These return at once. A task that is posted without `wakes` may wait until lane_wake. */
void lane_post(lane_t *self, worker_task_t *task, bool wakes);
void lane_wake(lane_t *self);
/* Ends the launch that was posted last. */
void lane_abort(lane_t *self);
/* Answers the running launch's host transfer. Takes `blob`. */
void lane_answer(lane_t *self, blob_t *blob);
