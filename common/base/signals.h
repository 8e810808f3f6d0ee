/* For servers, whose work is done by czmq actors while the main thread waits. */
#pragma once

#include <czmq.h>

/* Blocks SIGINT and SIGTERM, here and in threads started later, and returns a descriptor that delivers them.
 * SIGTERM stays ignored if the parent left it so: Slurm sends it to all of a job, and the client needs time to save. */
int signals_capture(void);

/* Waits for a signal and returns it, or for one actor to signal its pipe, and returns 0.
 *
 * czmq's own handler cannot tell SIGTERM, which drains, from SIGINT. And a zpoller cannot take the descriptor: czmq
 * 4.2.1 first tries its address as a libzmq socket, and so reads about a kilobyte past it. */
int signals_wait(int fd, zactor_t *const *actors, size_t count);
