/* A forked child has a copy of each open job, but none of its threads. It may not use the job. Nor may it keep the
 * job's connections: if the parent dies, their closing is how the coordinator knows that nobody will come back. */
#include "client/lib/handles.h"

static struct {
    pthread_once_t once;
    pthread_mutex_t lock;
    VEC(shoal_job_t *) jobs;
    unsigned forks; /* that led to this process. Every call checks it, and getpid would cost each a system call */
} process = {.once = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER};

static void before_fork(void) {
    pthread_mutex_lock(&process.lock);
    VEC_EACH (job, &process.jobs)
        shell_lock(&(*job)->shell);
}

static void after_fork_in_parent(void) {
    VEC_EACH (job, &process.jobs)
        pthread_mutex_unlock(&(*job)->shell.lock);
    pthread_mutex_unlock(&process.lock);
}

static void after_fork_in_child(void) {
    VEC_EACH (job, &process.jobs)
        control_disown((*job)->shell.control);
    process.jobs.count = 0;
    process.forks++;
    pthread_mutex_unlock(&process.lock);
}

static void watch_forks(void) {
    if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0)
        abort();
}

void fork_watch(shoal_job_t *job) {
    pthread_once(&process.once, watch_forks);
    pthread_mutex_lock(&process.lock);
    job->forks = process.forks;
    VEC_PUSH(&process.jobs, job);
    pthread_mutex_unlock(&process.lock);
}

void fork_forget(const shoal_job_t *job) {
    pthread_mutex_lock(&process.lock);
    for (size_t i = 0; i < process.jobs.count; i++)
        if (process.jobs.items[i] == job)
            VEC_REMOVE(&process.jobs, i, 1);
    if (!process.jobs.count)
        VEC_FREE(&process.jobs);
    pthread_mutex_unlock(&process.lock);
}

bool fork_has_inherited(const shoal_job_t *job) {
    return job->forks != process.forks;
}
