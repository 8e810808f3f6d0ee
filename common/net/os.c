#include "common/net/os.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/clock.h"

sigset_t os_block_signals(void) {
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    return saved;
}

void os_restore_signals(const sigset_t *saved) {
    pthread_sigmask(SIG_SETMASK, saved, NULL);
}

shoal_status_t os_start_thread(pthread_t *out_thread, const char *name, void *(*run)(void *), void *argument) {
    sigset_t saved = os_block_signals();
    int error = pthread_create(out_thread, NULL, run, argument);
    os_restore_signals(&saved);
    if (error)
        return status_errno(error, "cannot start the %s thread", name);
    pthread_setname_np(*out_thread, name);
    return NULL;
}

shoal_status_t os_bell_new(int *out_bell) {
    *out_bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    return *out_bell < 0 ? status_errno(errno, "cannot make an event descriptor") : NULL;
}

void os_bell_ring(int bell) {
    eventfd_write(bell, 1);
}

void os_bell_clear(int bell) {
    eventfd_t rings;
    eventfd_read(bell, &rings);
}

void os_close(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void os_poll(struct pollfd *fds, size_t count, uint64_t timeout_ns) {
    struct timespec timeout = {(time_t)(timeout_ns / NS_PER_S), (long)(timeout_ns % NS_PER_S)};
    if (ppoll(fds, count, timeout_ns == UINT64_MAX ? NULL : &timeout, NULL) < 0)
        for (size_t i = 0; i < count; i++)
            fds[i].revents = 0;
}

void os_raise_file_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
