/* What the links need of the system: quiet threads, wake-ups, sleeping, and numbers as they are on the wire. */
#pragma once

#include <endian.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "common/base/status.h"

/* Threads started between these two calls inherit a mask that leaves every signal to the host program. */
sigset_t os_block_signals(void);
void os_restore_signals(const sigset_t *saved);
SHOAL_MUST_USE shoal_status_t os_start_thread(pthread_t *out_thread, const char *name, void *(*run)(void *),
                                              void *argument);

/* A bell is a descriptor that is readable from when it is rung until it is cleared. */
SHOAL_MUST_USE shoal_status_t os_bell_new(int *out_bell);
void os_bell_ring(int bell);
void os_bell_clear(int bell);

/* Closes `*fd` unless it is -1, and makes it so. */
void os_close(int *fd);
/* UINT64_MAX waits without limit. A signal ends the wait early. */
void os_poll(struct pollfd *fds, size_t count, uint64_t timeout_ns);

static inline void os_store64(void *bytes, uint64_t value) {
    value = htole64(value);
    memcpy(bytes, &value, sizeof value);
}

static inline uint64_t os_load64(const void *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return le64toh(value);
}

/* For servers: under the usual soft limit, a crowd of unauthenticated peers would leave no descriptor for a peer. */
void os_raise_file_limit(void);
