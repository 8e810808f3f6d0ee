#include "worker/device/cpu/threads.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/resources.h"
#include "worker/device/cpu/simd/isa.h"

/* The next thunk usually comes sooner than a sleeping thread can wake. */
#define SPIN_NS 100000

typedef struct {
    cpu_threads_t *pool;
    pthread_t thread;
    int index;
} helper_t;

struct cpu_threads {
    int count, started;
    helper_t *helpers;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_int sleepers;
    atomic_bool stopping;
    /* A task is taken by lowering `untaken`. The fields below it change only while none is taken or left. */
    atomic_int_fast64_t unfinished, untaken;
    int64_t task_count;
    cpu_task_fn *run;
    const void *context;
};

cpu_threads_t *cpu_threads_new(int count) {
    cpu_threads_t *self = NEW(cpu_threads_t);
    self->count = count > 0 ? count : resources_cores();
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->wake, NULL);
    return self;
}

static void wake_all(cpu_threads_t *self) {
    pthread_mutex_lock(&self->lock);
    pthread_cond_broadcast(&self->wake);
    pthread_mutex_unlock(&self->lock);
}

void cpu_threads_destroy(cpu_threads_t **self) {
    if (!*self)
        return;
    (*self)->stopping = true;
    wake_all(*self);
    for (int i = 0; i < (*self)->started; i++)
        pthread_join((*self)->helpers[i].thread, NULL);
    pthread_cond_destroy(&(*self)->wake);
    pthread_mutex_destroy(&(*self)->lock);
    free((*self)->helpers);
    free(*self);
    *self = NULL;
}

int cpu_threads_count(const cpu_threads_t *self) {
    return self->count;
}

static void take_tasks(cpu_threads_t *self, int thread) {
    for (int_fast64_t left = self->untaken; left > 0;) {
        if (!atomic_compare_exchange_weak(&self->untaken, &left, left - 1))
            continue;
        self->run(self->context, self->task_count - left, thread);
        self->unfinished--;
        left = self->untaken;
    }
}

static void await_tasks(cpu_threads_t *self) {
    for (uint64_t start = clock_now_ns(); clock_now_ns() - start < SPIN_NS; sched_yield()) {
        if (self->untaken > 0)
            return;
    }
    pthread_mutex_lock(&self->lock);
    self->sleepers++;
    while (self->untaken <= 0 && !self->stopping)
        pthread_cond_wait(&self->wake, &self->lock);
    self->sleepers--;
    pthread_mutex_unlock(&self->lock);
}

static void *help(void *argument) {
    helper_t *helper = argument;
    cpu_float_mode_flush();
    while (!helper->pool->stopping) {
        take_tasks(helper->pool, helper->index);
        await_tasks(helper->pool);
    }
    return NULL;
}

/* If the system refuses a thread, the others do its share. */
static void start_helpers(cpu_threads_t *self) {
    self->helpers = NEW_ARRAY(helper_t, self->count - 1);
    for (; self->started < self->count - 1; self->started++) {
        helper_t *helper = &self->helpers[self->started];
        *helper = (helper_t){.pool = self, .index = self->started + 1};
        if (pthread_create(&helper->thread, NULL, help, helper) != 0)
            break;
    }
}

void cpu_threads_run(cpu_threads_t *self, int64_t task_count, cpu_task_fn *run, const void *context) {
    if (task_count <= 1 || self->count == 1) {
        for (int64_t task = 0; task < task_count; task++)
            run(context, task, 0);
        return;
    }
    assert(!self->unfinished); /* no other caller's thunk is under way */
    if (!self->helpers)
        start_helpers(self);
    self->task_count = task_count;
    self->run = run;
    self->context = context;
    self->unfinished = task_count;
    self->untaken = task_count;
    if (self->sleepers)
        wake_all(self);
    take_tasks(self, 0);
    while (self->unfinished)
        sched_yield();
}
