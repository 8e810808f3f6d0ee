/* A pool of threads that share the tasks of one thunk. They start when first needed, and sleep when idle.
 *
 * There is no queue: a thunk is a count of tasks, and each thread, the caller too, takes the next by lowering one
 * atomic counter. So a pool serves one caller at a time. */
#pragma once

#include <stdint.h>

typedef struct cpu_threads cpu_threads_t;
/* `thread` is below the pool's count, and 0 for the caller. */
typedef void cpu_task_fn(const void *context, int64_t task, int thread);

/* `count` includes the caller; 0 means one for each core that the process may use. */
cpu_threads_t *cpu_threads_new(int count);
void cpu_threads_destroy(cpu_threads_t **self);
int cpu_threads_count(const cpu_threads_t *self);
/* Returns when every task is done. Which thread runs a task must not matter. */
void cpu_threads_run(cpu_threads_t *self, int64_t task_count, cpu_task_fn *run, const void *context);
