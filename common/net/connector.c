#include "common/net/connector.h"

#include <errno.h>
#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/net/address.h"
#include "common/net/os.h"

/* An address with others behind it gets one retransmission of its SYN; the last gets two. */
#define NEXT_ADDRESS_AFTER_NS (1500 * NS_PER_MS)
#define CONNECT_TIMEOUT_NS (4 * NS_PER_S)

struct connector {
    atomic_int owners; /* a lookup cannot be cancelled, so its thread may outlive the caller's interest */
    atomic_bool resolved;
    address_t address;
    struct addrinfo *list;
    shoal_status_t status;
    int bell;

    const struct addrinfo *trying;
    int fd, error;
    uint64_t deadline_ns;
};

static void release(connector_t *self) {
    if (atomic_fetch_sub(&self->owners, 1) > 1)
        return;
    if (self->list)
        freeaddrinfo(self->list);
    shoal_status_free(self->status);
    os_close(&self->bell);
    free(self);
}

static void *look_up(void *argument) {
    connector_t *self = argument;
    self->status = address_resolve(&self->address, false, &self->list);
    self->resolved = true;
    os_bell_ring(self->bell);
    release(self);
    return NULL;
}

static shoal_status_t start(connector_t *self, const char *address) {
    TRY(address_parse(address, &self->address));
    shoal_status_t not_numeric = address_resolve(&self->address, true, &self->list);
    if (!not_numeric) {
        self->resolved = true;
        return NULL;
    }
    shoal_status_free(not_numeric);
    TRY(os_bell_new(&self->bell));
    pthread_t thread;
    self->owners++;
    shoal_status_t status = os_start_thread(&thread, "shoal-lookup", look_up, self);
    if (status)
        self->owners--;
    else
        pthread_detach(thread);
    return status;
}

connector_t *connector_new(const char *address) {
    connector_t *self = NEW(connector_t);
    self->owners = 1;
    self->bell = self->fd = -1;
    shoal_status_t status = start(self, address);
    if (status) {
        self->status = status;
        self->resolved = true;
    }
    return self;
}

void connector_destroy(connector_t **self) {
    if (!*self)
        return;
    os_close(&(*self)->fd);
    release(*self);
    *self = NULL;
}

/* Returns 0, EINPROGRESS, or why this address failed. */
static int try_address(connector_t *self) {
    const struct addrinfo *entry = self->trying;
    if (self->fd < 0) {
        self->deadline_ns = clock_now_ns() + (entry->ai_next ? NEXT_ADDRESS_AFTER_NS : CONNECT_TIMEOUT_NS);
        self->fd = socket(entry->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (self->fd < 0 || (connect(self->fd, entry->ai_addr, entry->ai_addrlen) != 0 && errno != EINPROGRESS))
            return errno;
    }
    bool late = clock_now_ns() > self->deadline_ns;
    if (poll(&(struct pollfd){self->fd, POLLOUT, 0}, 1, 0) <= 0)
        return late ? ETIMEDOUT : EINPROGRESS;
    int error = 0;
    getsockopt(self->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error)
        return error;
    /* Dialling a free local port often enough connects a socket to itself, and takes the port from its server. */
    address_t near = address_of_socket(self->fd, false), far = address_of_socket(self->fd, true);
    if (near.port != far.port || strcmp(near.host, far.host) != 0)
        return 0;
    setsockopt(self->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    return ECONNREFUSED;
}

shoal_status_t connector_step(connector_t *self, int *out_fd) {
    *out_fd = -1;
    if (!self->resolved)
        return NULL;
    if (self->status)
        return status_clone(self->status);
    for (self->trying = self->trying ? self->trying : self->list; self->trying; self->trying = self->trying->ai_next) {
        int error = try_address(self);
        if (error == EINPROGRESS)
            return NULL;
        if (!error) {
            *out_fd = self->fd;
            self->fd = -1;
            return NULL;
        }
        os_close(&self->fd);
        if (self->error != ECONNREFUSED) /* a host that answered says more than a family that is not configured */
            self->error = error;
    }
    char buffer[128];
    return status_errorf(SHOAL_UNAVAILABLE, "cannot connect to %s: %s",
                         address_format(self->address.host, self->address.port).text,
                         strerror_r(self->error, buffer, sizeof buffer));
}

struct pollfd connector_poll(const connector_t *self) {
    return self->fd >= 0 ? (struct pollfd){self->fd, POLLOUT, 0} : (struct pollfd){self->bell, POLLIN, 0};
}
