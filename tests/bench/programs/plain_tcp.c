/* Preloaded into a peer, so that its sockets have the congestion control that Shoal's links choose within a host. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An accepted socket inherits the choice, and one that is not TCP's refuses it. */
int socket(int domain, int type, int protocol) {
    static const char plain[] = "reno";
    int fd = (int)syscall(SYS_socket, domain, type, protocol);
    if (fd >= 0 && (domain == AF_INET || domain == AF_INET6))
        setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, plain, sizeof plain - 1);
    return fd;
}
