#include "worker/device/pjrt/watchdog.h"

#include <assert.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/base/runner.h"

#define TICK_NS (250 * NS_PER_MS)

struct watchdog {
    uint64_t call_timeout_ns, cancel_timeout_ns;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool stops;
    watched_call_t *watches;
    uint64_t now_ns; /* counts ticks, so the time that the process spends stopped is not held against the plugin */
};

static void inspect(const watchdog_t *self, watched_call_t *watch) {
    if (!watch->cancelled_ns && watch->cancel && atomic_load(watch->cancel))
        watch->cancelled_ns = self->now_ns;
    bool ignores_cancel = watch->cancelled_ns && self->now_ns - watch->cancelled_ns > self->cancel_timeout_ns;
    if (!ignores_cancel && self->now_ns - watch->started_ns <= self->call_timeout_ns)
        return;
    log_line(LOG_LEVEL_ERROR, "pjrt", "the plugin hangs: %s is past the device option %s of %g s; exiting", watch->what,
             ignores_cancel ? "cancel_timeout" : "call_timeout",
             (double)(ignores_cancel ? self->cancel_timeout_ns : self->call_timeout_ns) / NS_PER_S);
    _exit(EXIT_FAILURE);
}

static void *keep_watch(void *argument) {
    watchdog_t *self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->stops) {
        uint64_t until_ns = clock_now_ns() + TICK_NS;
        struct timespec until = {(time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S)};
        if (pthread_cond_timedwait(&self->stopped, &self->lock, &until) != 0)
            self->now_ns += TICK_NS;
        for (watched_call_t *watch = self->watches; watch; watch = watch->next)
            inspect(self, watch);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

watchdog_t *watchdog_new(uint64_t call_timeout_ns, uint64_t cancel_timeout_ns) {
    watchdog_t *self = NEW(watchdog_t);
    *self = (watchdog_t){.call_timeout_ns = call_timeout_ns, .cancel_timeout_ns = cancel_timeout_ns, .now_ns = 1};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&self->stopped, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&self->lock, NULL);
    self->thread = thread_start("shoal-watchdog", keep_watch, self);
    return self;
}

void watchdog_destroy(watchdog_t **self) {
    watchdog_t *watchdog = *self;
    if (!watchdog)
        return;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->stops = true;
    pthread_cond_signal(&watchdog->stopped);
    pthread_mutex_unlock(&watchdog->lock);
    pthread_join(watchdog->thread, NULL);
    pthread_cond_destroy(&watchdog->stopped);
    pthread_mutex_destroy(&watchdog->lock);
    free(watchdog);
    *self = NULL;
}

void watchdog_enter(watchdog_t *self, watched_call_t *watch) {
    pthread_mutex_lock(&self->lock);
    watch->started_ns = self->now_ns;
    watch->next = self->watches;
    self->watches = watch;
    pthread_mutex_unlock(&self->lock);
}

void watchdog_leave(watchdog_t *self, const watched_call_t *watch) {
    pthread_mutex_lock(&self->lock);
    watched_call_t **link = &self->watches;
    for (; *link != watch; link = &(*link)->next)
        assert(*link);
    *link = watch->next;
    pthread_mutex_unlock(&self->lock);
}
