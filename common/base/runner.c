#include "common/base/runner.h"

#include <signal.h>

#include "common/base/vec.h"

typedef VEC(void *) runner_queue_t;

struct runner {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t posted;
    runner_queue_t tasks;
    bool stopping;
    void (*run)(void *context, void *task);
    void *context;
};

pthread_t thread_start(const char *name, void *(*main)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* a fault that is blocked ends the process without its handler */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, main, argument) != 0)
        abort(); /* as for any bookkeeping memory */
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_setname_np(thread, name);
    return thread;
}

static void *runner_main(void *argument) {
    runner_t *self = argument;
    runner_queue_t batch = {0};
    do {
        batch.count = 0;
        pthread_mutex_lock(&self->lock);
        while (!self->tasks.count && !self->stopping)
            pthread_cond_wait(&self->posted, &self->lock);
        runner_queue_t posted = self->tasks;
        self->tasks = batch;
        batch = posted;
        pthread_mutex_unlock(&self->lock);
        VEC_EACH (task, &batch)
            self->run(self->context, *task);
    } while (batch.count);
    VEC_FREE(&batch);
    return NULL;
}

runner_t *runner_new(const char *name, void (*run)(void *context, void *task), void *context) {
    runner_t *self = NEW(runner_t);
    self->run = run;
    self->context = context;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->posted, NULL);
    self->thread = thread_start(name, runner_main, self);
    return self;
}

void runner_stop(runner_t *self) {
    pthread_mutex_lock(&self->lock);
    bool running = !self->stopping;
    self->stopping = true;
    pthread_cond_signal(&self->posted);
    pthread_mutex_unlock(&self->lock);
    if (running)
        pthread_join(self->thread, NULL);
}

void runner_destroy(runner_t **self) {
    runner_t *runner = *self;
    if (!runner)
        return;
    runner_stop(runner);
    pthread_cond_destroy(&runner->posted);
    pthread_mutex_destroy(&runner->lock);
    VEC_FREE(&runner->tasks);
    free(runner);
    *self = NULL;
}

void runner_post(runner_t *self, void *task) {
    pthread_mutex_lock(&self->lock);
    VEC_PUSH(&self->tasks, task);
    pthread_cond_signal(&self->posted);
    pthread_mutex_unlock(&self->lock);
}

void runner_add(runner_t *self, void *task) {
    pthread_mutex_lock(&self->lock);
    VEC_PUSH(&self->tasks, task);
    pthread_mutex_unlock(&self->lock);
}

void runner_wake(runner_t *self) {
    pthread_mutex_lock(&self->lock);
    bool has_tasks = self->tasks.count;
    pthread_mutex_unlock(&self->lock);
    if (has_tasks)
        pthread_cond_signal(&self->posted);
}

bool runner_is_current(const runner_t *self) {
    return self && pthread_equal(pthread_self(), self->thread);
}
