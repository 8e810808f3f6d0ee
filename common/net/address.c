#include "common/net/address.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

static shoal_status_t malformed(const char *text, const char *problem) {
    return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "address \"%s\": %s", label_printable(text).text, problem),
                       "write HOST:PORT, as in node1:7000, 10.0.0.1:7000 or [::1]:7000");
}

static const char *host_start(const char *text) {
    const char *host = text + strspn(text, " \t");
    return strncmp(host, "tcp://", 6) == 0 ? host + 6 : host;
}

/* `text` is the whole address, for errors. */
static shoal_status_t read_host(const char *text, const char *host, size_t length, address_t *out_address) {
    if (length >= 2 && host[0] == '[' && host[length - 1] == ']') {
        host++;
        length -= 2;
    }
    if (length >= ADDRESS_HOST_BYTES)
        return malformed(text, "the host is too long");
    for (size_t i = 0; i < length; i++)
        if (host[i] <= ' ' || host[i] > '~' || strchr("[]/", host[i]))
            return malformed(text, "the host is neither a name nor a number");
    *out_address = (address_t){.host = "*"};
    memcpy(out_address->host, host, length);
    return NULL;
}

shoal_status_t address_parse(const char *text, address_t *out_address) {
    const char *host = host_start(text), *colon = strrchr(host, ':');
    if (!colon || strchr(colon, ']'))
        return malformed(text, "it has no port");
    size_t length = colon - host, digits = strspn(colon + 1, "0123456789");
    const char *rest = colon + 1 + digits;
    unsigned long port = strtoul(colon + 1, NULL, 10);
    if (digits == 0 || rest[strspn(rest, " \t\r\n")] || port > UINT16_MAX)
        return malformed(text, "the port is not a number from 0 to 65535");
    if (memchr(host, ':', length) && (host[0] != '[' || colon[-1] != ']'))
        return malformed(text, "an IPv6 address needs brackets");
    TRY(read_host(text, host, length, out_address));
    out_address->port = port;
    return NULL;
}

shoal_status_t address_parse_host(const char *text, address_t *out_address) {
    const char *start = host_start(text), *colon = strrchr(start, ':');
    bool bare_ipv6 = *start != '[' && colon != strchr(start, ':');
    if (colon && !bare_ipv6 && !strchr(colon, ']'))
        return address_parse(text, out_address);
    size_t length = strlen(start);
    while (length && strchr(" \t\r\n", start[length - 1]))
        length--;
    TRY(read_host(text, start, length, out_address));
    if (!bare_ipv6)
        return NULL;
    struct addrinfo *list = NULL;
    shoal_status_t status = address_resolve(out_address, true, &list);
    if (!status) {
        freeaddrinfo(list);
        return NULL;
    }
    shoal_status_free(status);
    return malformed(text, "an IPv6 address needs brackets");
}

address_text_t address_format(const char *host, uint16_t port) {
    address_text_t result;
    snprintf(result.text, sizeof result.text, strchr(host, ':') ? "[%.255s]:%u" : "%.255s:%u", host, port);
    return result;
}

bool address_is_wildcard(const address_t *self) {
    return strcmp(self->host, "*") == 0 || self->host[strspn(self->host, "0.:")] == 0;
}

const char *address_unmapped(const char *host) {
    return strncmp(host, "::ffff:", 7) == 0 && strchr(host, '.') ? host + 7 : host;
}

address_t address_of_socket(int fd, bool peer) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } name = {.v6 = {0}};
    socklen_t size = sizeof name;
    address_t address = {0};
    char host[ADDRESS_HOST_BYTES];
    if ((peer ? getpeername(fd, &name.any, &size) : getsockname(fd, &name.any, &size)) != 0 ||
        getnameinfo(&name.any, size, host, sizeof host, NULL, 0, NI_NUMERICHOST) != 0)
        return address;
    snprintf(address.host, sizeof address.host, "%s", address_unmapped(host));
    address.port = ntohs(name.any.sa_family == AF_INET ? name.v4.sin_port : name.v6.sin6_port);
    return address;
}

shoal_status_t address_resolve(const address_t *self, bool numeric_only, struct addrinfo **out_list) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM,
                             .ai_flags = AI_NUMERICSERV | (numeric_only ? AI_NUMERICHOST : 0)};
    char port[8];
    snprintf(port, sizeof port, "%u", self->port);
    int error = getaddrinfo(self->host, port, &hints, out_list);
    if (error == EAI_SYSTEM)
        return status_errno(errno, "cannot look up \"%s\"", self->host);
    return error ? status_errorf(SHOAL_UNAVAILABLE, "cannot look up \"%s\": %s", self->host, gai_strerror(error))
                 : NULL;
}

/* Returns 0 or an errno. */
static int listen_on(const struct addrinfo *entry, int *out_fd) {
    int fd = socket(entry->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (entry->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, entry->ai_addr, entry->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
        int error = errno;
        close(fd);
        return error;
    }
    *out_fd = fd;
    return 0;
}

shoal_status_t address_listen(const char *text, int *out_fd) {
    address_t address = {0};
    TRY(address_parse(text, &address));
    if (strcmp(address.host, "*") == 0) {
        int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
        snprintf(address.host, sizeof address.host, "%s", probe >= 0 ? "::" : "0.0.0.0");
        if (probe >= 0)
            close(probe);
    }
    struct addrinfo *list = NULL;
    TRY(address_resolve(&address, false, &list));
    /* A port in use ends the search: on the name's next address, two servers would answer to one name. */
    int error = EADDRNOTAVAIL;
    for (struct addrinfo *entry = list; entry && error && error != EADDRINUSE; entry = entry->ai_next)
        error = listen_on(entry, out_fd);
    freeaddrinfo(list);
    if (!error)
        return NULL;
    shoal_status_t status = status_errno(error, "cannot listen on %s", address_format(address.host, address.port).text);
    if (error == EADDRINUSE)
        return status_hint(status, "stop the process that has this port, or choose another");
    return error == EADDRNOTAVAIL ? status_hint(status, "give one of this host's own addresses") : status;
}
