#include "client/cli/run/stop.h"

#include <pthread.h>
#include <signal.h>

#include "common/base/clock.h"

/* `timeout` and init systems send SIGTERM to a process and then to its group, and mean it once. */
#define ECHO_NS NS_PER_S

static sigset_t stop_signals;

void stop_block_signals(void) {
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    /* Under nohup the run is meant to outlive its terminal, and a blocked signal arrives even if it is ignored. */
    struct sigaction inherited;
    if (sigaction(SIGHUP, NULL, &inherited) != 0 || inherited.sa_handler != SIG_IGN)
        sigaddset(&stop_signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
}

static void ask(stop_t *self) {
    self->asked_ns = self->is_asked ? self->asked_ns : clock_now_ns();
    self->is_asked = true;
}

bool stop_poll(stop_t *self) {
    bool was_asked = self->is_asked;
    /* A closing terminal sends SIGHUP and so does its shell, so that signal never counts as asking again. */
    for (int number; (number = sigtimedwait(&stop_signals, NULL, &(struct timespec){0})) > 0; ask(self))
        self->at_once |=
            self->is_asked && (number == SIGINT || (number == SIGTERM && clock_now_ns() - self->asked_ns > ECHO_NS));
    if (atomic_load(&self->is_cancelled))
        ask(self);
    return self->is_asked && !was_asked;
}
