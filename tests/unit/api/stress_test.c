/* Many launches, from many threads, with failures and cancels among them. */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>

#include "common/base/bounds.h"
#include "common/base/memory.h"
#include "tests/unit/api/support.h"

TestSuite(stress, .timeout = 3000);

enum { THREADS = 8, BATCH = 10 };

typedef struct {
    harness_t *harness;
    shoal_program_t *counter;
    uint64_t seed;
    int launches, failures, cancels;
    int32_t expected;
    char variable[24];
    pthread_t thread;
} trainer_t;

/* Whatever the timing, the variable ends as the sum of the launches that were reported to have committed. */
static void *train(void *argument) {
    trainer_t *self = argument;
    for (int done = 0; done < self->launches; done += BATCH) {
        shoal_event_t *events[BATCH];
        int32_t amounts[BATCH];
        for (int i = 0; i < BATCH; i++) {
            amounts[i] = random_next(&self->seed) % 200 ? (int32_t)(random_next(&self->seed) % 100) : -1;
            events[i] = count(self->counter, self->harness->job, self->variable, amounts[i], 0, NULL);
        }
        if (random_next(&self->seed) % 20 == 0)
            shoal_event_cancel(events[random_next(&self->seed) % BATCH]);
        for (int i = 0; i < BATCH; i++) {
            shoal_status_t status = finish(events[i]);
            shoal_code_t code = shoal_status_code(status);
            cr_assert(code == SHOAL_CANCELLED || code == SHOAL_ABORTED ||
                          code == (amounts[i] < 0 ? SHOAL_INVALID_ARGUMENT : SHOAL_OK),
                      "%s", shoal_status_message(status));
            self->expected += status ? 0 : amounts[i] * self->harness->devices;
            self->failures += code == SHOAL_INVALID_ARGUMENT;
            self->cancels += code == SHOAL_CANCELLED;
            shoal_status_free(status);
        }
    }
    cr_assert_eq(read_variable(self->harness->job, self->variable), self->expected);
    return NULL;
}

static void train_all(trainer_t *trainers) {
    for (int t = 0; t < THREADS; t++)
        pthread_create(&trainers[t].thread, NULL, train, &trainers[t]);
    for (int t = 0; t < THREADS; t++)
        pthread_join(trainers[t].thread, NULL);
}

static size_t heap_bytes(void) {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

static bool holds_only_variables(const msg_cluster_status_t *status) {
    for (size_t i = 0; i < status->workers.count; i++)
        if (status->workers.items[i].memory_used_bytes > sizeof(int32_t) * THREADS * 2 * 2)
            return false;
    return true;
}

Test(stress, launches_failures_and_cancels_from_eight_threads) {
    enum { ROUNDS = 5 };
    int total = getenv("SHOAL_TEST_FULL") ? 100000 : 4000, failures = 0, cancels = 0;
    harness_t harness = harness_start(2, 2);
    shoal_program_t *counter = compile_counter(harness.job);
    trainer_t trainers[THREADS];
    for (int t = 0; t < THREADS; t++) {
        trainers[t] = (trainer_t){&harness, counter, t, .launches = total / ROUNDS / THREADS};
        snprintf(trainers[t].variable, sizeof trainers[t].variable, "total%d", t);
        set_variable(harness.job, trainers[t].variable, 0);
    }
    size_t after_first = 0;
    for (int round = 0; round < ROUNDS; round++) {
        train_all(trainers);
        await_cluster(harness.local, holds_only_variables);
        after_first = round ? after_first : heap_bytes();
    }
    for (int t = 0; t < THREADS; t++) {
        failures += trainers[t].failures;
        cancels += trainers[t].cancels;
    }
    cr_assert(failures > 0 && cancels > 0);
    cr_assert_leq(heap_bytes(), after_first + 2 * MIB);
    shoal_program_release(counter);
    harness_stop(&harness);
}

typedef struct {
    int polls;
    bool armed;
} patience_t;

static bool has_waited_long_enough(void *context) {
    patience_t *patience = context;
    return patience->armed && ++patience->polls > 5;
}

/* The first launch never ends, so the workers make no progress at all. */
Test(stress, a_client_that_outruns_the_workers_is_made_to_wait) {
    shoal_local_t *local = cluster_of(1, 0);
    shoal_job_t *job = NULL;
    patience_t patience = {0};
    OK(open_job(local, (shoal_job_options_t){.devices = 2, .interrupted = has_waited_long_enough, .context = &patience},
                &job));
    shoal_program_t *counter = compile_counter(job);
    set_variable(job, "total", 0);
    shoal_event_t *stuck = count(counter, job, "total", SPIN, 0, NULL);
    static char data[4 * MIB];
    size_t accepted = 0;
    shoal_status_t status = NULL;
    for (patience.armed = true; !status && accepted < 1000 * MIB; accepted += sizeof data, patience.polls = 0) {
        shoal_buffer_t *buffer = NULL;
        status = shoal_put(job, &VECTOR(SHOAL_U8, sizeof data), data, (int[]){0}, 1, &buffer);
        shoal_buffer_release(buffer);
    }
    FAILS(status, SHOAL_CANCELLED, "interrupted");
    cr_assert(accepted >= MAX_BYTES_IN_FLIGHT && accepted <= 2 * (MAX_BYTES_IN_FLIGHT + sizeof data));
    patience.armed = false;
    shoal_event_cancel(stuck);
    FAILS(finish(stuck), SHOAL_CANCELLED, "cancelled");
    OK(finish(count(counter, job, "total", 1, 0, NULL)));
    shoal_program_release(counter);
    shoal_job_close(job);
    cr_assert(shoal_local_stop(local));
}
