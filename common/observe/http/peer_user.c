/* TCP has no SO_PEERCRED, but sock_diag(7) looks a socket up by its two addresses, and gives its owner. */
#include "common/observe/http/peer_user.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

#include "common/net/os.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} name_t;

static void describe(const name_t *name, __be32 out_host[4], __be16 *out_port) {
    if (name->any.sa_family == AF_INET)
        out_host[0] = name->v4.sin_addr.s_addr;
    else
        memcpy(out_host, &name->v6.sin6_addr, sizeof name->v6.sin6_addr);
    *out_port = name->v4.sin_port; /* at the same place in both */
}

bool peer_user_find(int fd, uid_t *out_user) {
    name_t own = {.v6 = {0}}, peer = {.v6 = {0}};
    if (getsockname(fd, &own.any, &(socklen_t){sizeof own}) != 0 ||
        getpeername(fd, &peer.any, &(socklen_t){sizeof peer}) != 0)
        return false;
    struct {
        struct nlmsghdr head;
        struct inet_diag_req_v2 body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
                 {own.any.sa_family, IPPROTO_TCP, .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    describe(&peer, request.body.id.idiag_src, &request.body.id.idiag_sport);
    describe(&own, request.body.id.idiag_dst, &request.body.id.idiag_dport);
    struct {
        struct nlmsghdr head;
        struct inet_diag_msg body;
    } answer = {0};
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    bool answered = kernel >= 0 && send(kernel, &request, sizeof request, 0) == sizeof request &&
                    recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer;
    os_close(&kernel);
    *out_user = answer.body.idiag_uid;
    /* A closed socket has no inode, and is said to be root's. If it has gone, a listener on its port may answer for it.
     */
    return answered && answer.head.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.body.idiag_inode &&
           answer.body.id.idiag_dport == request.body.id.idiag_dport;
}
