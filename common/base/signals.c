#include "common/base/signals.h"

#include <sys/signalfd.h>

#include "common/base/memory.h"

int signals_capture(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    struct sigaction inherited;
    if (sigaction(SIGTERM, NULL, &inherited) != 0 || inherited.sa_handler != SIG_IGN)
        sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    /* A shell starts background processes with SIGINT ignored, and an ignored signal is never delivered. */
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    zsys_handler_set(NULL);
    zsys_set_logstream(stderr);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

int signals_wait(int fd, zactor_t *const *actors, size_t count) {
    zmq_pollitem_t *items = NEW_ARRAY(zmq_pollitem_t, count + 1);
    for (size_t i = 0; i < count; i++)
        items[i] = (zmq_pollitem_t){.socket = zactor_resolve(actors[i]), .events = ZMQ_POLLIN};
    items[count] = (zmq_pollitem_t){.fd = fd, .events = ZMQ_POLLIN};
    while (zmq_poll(items, (int)count + 1, -1) < 0 && errno == EINTR)
        ;
    struct signalfd_siginfo info = {0};
    if ((items[count].revents & ZMQ_POLLIN) && read(fd, &info, sizeof info) != sizeof info)
        info.ssi_signo = SIGINT;
    for (size_t i = 0; i < count && !info.ssi_signo; i++) {
        if (items[i].revents & ZMQ_POLLIN) {
            zsock_wait(actors[i]);
            break;
        }
    }
    free(items);
    return (int)info.ssi_signo;
}
