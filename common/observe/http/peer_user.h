/* Whose is the other end of a TCP connection within this host. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* False if the kernel does not say, as when that end has been closed. */
bool peer_user_find(int fd, uid_t *out_user);
