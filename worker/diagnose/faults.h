/* Fault points, for `shoal chaos` and for tests. They exist only if the worker was started with --fault-file, and take
 * their orders only from the lines of that file, as it grows. docs/reference/chaos.md lists the orders. */
#pragma once

#include <stdatomic.h>

#include "common/base/text.h"

typedef struct {
    int fd;
    text_t unread;
    bool corrupt;
    /* For the threads that do tasks. */
    atomic_ullong slow_ns;
    atomic_llong crash_step; /* -1: none */
    atomic_bool flip, disk_full, crash_in_save;
} faults_t;

/* A NULL `path` gives NULL. */
SHOAL_MUST_USE shoal_status_t faults_open(const char *path, faults_t **out_faults);
void faults_close(faults_t **self);
/* Obeys the lines that have been added. Never blocks. */
void faults_read(faults_t *self, const char *worker_name);
