/* For servers, whose work is done by czmq actors while the main thread waits. */
#pragma once

#include <czmq.h>

/* Blocks SIGINT and SIGTERM, here and in threads started later, and returns a descriptor that delivers them.
 * SIGTERM stays ignored if the parent left it so: Slurm sends it to all of a job, and the client needs time to save. */
int signals_capture(void);

/* Waits for a signal and returns it, or for an actor to signal its pipe, and returns 0. */
int signals_wait(int fd, zactor_t *const *actors, size_t count);
