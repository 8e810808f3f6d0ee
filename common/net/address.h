/* HOST:PORT as people write it, and the sockets behind it. */
#pragma once

#include <netdb.h>

#include "common/base/status.h"

enum { ADDRESS_HOST_BYTES = 256 };

typedef struct {
    char host[ADDRESS_HOST_BYTES]; /* without brackets; "*" is every address of both families */
    uint16_t port;
} address_t;

typedef struct {
    char text[ADDRESS_HOST_BYTES + 8];
} address_text_t;

/* "name:7000", "10.0.0.1:7000", "[::1]:7000", "*:7000" or ":7000". */
SHOAL_MUST_USE shoal_status_t address_parse(const char *text, address_t *out_address);
/* The same, or a host alone, whose port is then 0: "name", "[::1]" or "::1". */
SHOAL_MUST_USE shoal_status_t address_parse_host(const char *text, address_t *out_address);
/* Puts brackets around an IPv6 host. */
address_text_t address_format(const char *host, uint16_t port);
/* Whether it names no host in particular, and so cannot be advertised. */
bool address_is_wildcard(const address_t *self);
/* The numeric address of a socket's own end, or of its peer's. The host is empty if it has none. */
address_t address_of_socket(int fd, bool peer);
/* "::ffff:10.0.0.1" as "10.0.0.1"; anything else as it is. */
const char *address_unmapped(const char *host);

/* Every address of the name, for freeaddrinfo. Blocks, unless `numeric_only`. */
SHOAL_MUST_USE shoal_status_t address_resolve(const address_t *self, bool numeric_only, struct addrinfo **out_list);
/* A non-blocking socket that listens on this address alone. Port 0 picks one. */
SHOAL_MUST_USE shoal_status_t address_listen(const char *text, int *out_fd);
