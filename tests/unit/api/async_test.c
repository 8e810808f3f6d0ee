/* Events, host transfers, deadlines and cancels. */
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/api/support.h"

TestSuite(async, .timeout = 200);

/* One launch's side of the echo program. */
typedef struct {
    int32_t seen[2];
    int sends, receives;
    sem_t *entered, *gate;
    shoal_program_t *nested;
    shoal_code_t nested_code;
} host_t;

/* Its first receive posts `entered`, and waits for `gate`. */
static host_t gated_host(sem_t *entered, sem_t *gate) {
    sem_init(entered, 0, 0);
    sem_init(gate, 0, 0);
    return (host_t){.entered = entered, .gate = gate};
}

static shoal_status_t on_send(void *context, const shoal_transfer_t *transfer) {
    host_t *host = context;
    if (transfer->channel != 7 || transfer->size != sizeof(int32_t))
        return shoal_status_new(SHOAL_INTERNAL, "an unexpected transfer");
    memcpy(&host->seen[transfer->position], transfer->data, transfer->size);
    host->sends++;
    if (host->nested) {
        shoal_status_t status = shoal_execute(host->nested, LAUNCH(.step = 0), NULL);
        host->nested_code = shoal_status_code(status);
        return status;
    }
    return NULL;
}

static shoal_status_t on_receive(void *context, const shoal_transfer_t *transfer) {
    host_t *host = context;
    if (host->receives++ == 0 && host->gate) {
        sem_post(host->entered);
        sem_wait(host->gate);
    }
    *(int32_t *)transfer->data = host->seen[transfer->position] * 10 + transfer->position;
    return NULL;
}

static shoal_event_t *echo(shoal_program_t *program, shoal_job_t *job, int32_t value, host_t *host,
                           double timeout_seconds, shoal_buffer_t **out_result) {
    shoal_argument_t argument = {.buffer = put_int(job, value)};
    shoal_event_t *event = NULL;
    OK(shoal_execute(program,
                     LAUNCH(.arguments = &argument, .argument_count = 1, .out_results = out_result, .result_count = 1,
                            .timeout_seconds = timeout_seconds, .on_send = on_send, .on_receive = on_receive,
                            .context = host),
                     &event));
    shoal_buffer_release(argument.buffer);
    return event;
}

static void post_if_ok(void *context, shoal_status_t status) {
    OK(status);
    sem_post(context);
}

Test(async, a_launch_returns_at_once_and_is_awaited_polled_or_called_back) {
    harness_t harness = harness_start(2, 2);
    shoal_program_t *program = compile(harness.job, echo_text);
    sem_t entered, gate, called;
    host_t host = gated_host(&entered, &gate);
    sem_init(&called, 0, 0);
    shoal_buffer_t *result = NULL;
    shoal_event_t *event = echo(program, harness.job, 4, &host, 0, &result), *defined = shoal_buffer_event(result);
    shoal_event_on_done(defined, post_if_ok, &called);
    sem_wait(&entered);
    cr_assert_not(shoal_event_is_done(event));
    /* Transfers do not queue behind it. */
    shoal_buffer_t *unrelated = put_int(harness.job, 9);
    cr_assert_eq(read_int(unrelated, 0), 9);
    sem_post(&gate);
    sem_wait(&called);
    cr_assert(shoal_event_is_done(event));
    shoal_event_on_done(event, post_if_ok, &called);
    cr_assert_eq(sem_trywait(&called), 0);
    OK(finish(event));
    cr_assert_eq(read_int(result, 1), 41);
    shoal_event_release(defined);
    shoal_buffer_release(unrelated);
    shoal_buffer_release(result);
    shoal_program_release(program);
    harness_stop(&harness);
}

Test(async, launches_get_their_own_transfers_once_through_a_rollback) {
    shoal_local_t *local = cluster_of(2, 0);
    shoal_job_t *job = NULL;
    OK(open_job(local, (shoal_job_options_t){.devices = 2, .snapshot_seconds = 1e6}, &job));
    shoal_program_t *program = compile(job, echo_text), *counter = compile_counter(job);
    enum { LAUNCHES = 6 };
    host_t hosts[LAUNCHES] = {0};
    shoal_buffer_t *results[LAUNCHES];
    for (int i = 0; i < LAUNCHES; i++)
        shoal_event_release(echo(program, job, i, &hosts[i], 0, &results[i]));
    set_variable(job, "total", 0);
    FAILS(finish(count(counter, job, "total", -1, 0, NULL)), SHOAL_INVALID_ARGUMENT, "the amount is negative");
    for (int i = 0; i < LAUNCHES; i++) {
        cr_assert(read_int(results[i], 0) == i * 10 && read_int(results[i], 1) == i * 10 + 1);
        cr_assert(hosts[i].sends == 2 && hosts[i].receives == 2);
        shoal_buffer_release(results[i]);
    }
    shoal_program_release(program);
    shoal_program_release(counter);
    shoal_job_close(job);
    cr_assert(shoal_local_stop(local));
}

Test(async, a_callback_cannot_launch_and_its_error_fails_the_launch) {
    harness_t harness = harness_start(1, 2);
    shoal_program_t *program = compile(harness.job, echo_text);
    host_t host = {.nested = program};
    FAILS(finish(echo(program, harness.job, 1, &host, 0, NULL)), SHOAL_FAILED_PRECONDITION, "cannot launch");
    shoal_argument_t argument = {.buffer = put_int(harness.job, 1)};
    shoal_event_t *event = NULL;
    OK(shoal_execute(program, LAUNCH(.arguments = &argument, .argument_count = 1), &event));
    FAILS(finish(event), SHOAL_FAILED_PRECONDITION, "has no on_send");
    shoal_buffer_release(argument.buffer);
    shoal_program_release(program);
    harness_stop(&harness);
}

static bool all_busy(const msg_cluster_status_t *status) {
    for (size_t i = 0; i < status->workers.count; i++)
        if (strcmp(status->workers.items[i].state, "busy") != 0)
            return false;
    return true;
}

/* Replica 1 is in a loop, and the others wait for it in the collective. */
Test(async, deadlines_and_cancels_reach_into_loops_and_collectives) {
    harness_t harness = harness_start(3, 3);
    shoal_program_t *counter = compile_counter(harness.job);
    set_variable(harness.job, "total", 0);
    OK(finish(count(counter, harness.job, "total", 1, 600, NULL)));
    shoal_status_t status = finish(count(counter, harness.job, "total", SPIN, 0.2, NULL));
    cr_assert(shoal_status_retryable(status));
    FAILS(status, SHOAL_DEADLINE_EXCEEDED, "deadline");
    OK(finish(count(counter, harness.job, "total", 1, 0, NULL)));
    shoal_event_t *event = count(counter, harness.job, "total", SPIN, 0, NULL);
    await_cluster(harness.local, all_busy);
    shoal_event_cancel(event);
    FAILS(finish(event), SHOAL_CANCELLED, "cancelled");
    event = count(counter, harness.job, "total", 1, 0, NULL);
    OK(shoal_event_wait(event));
    shoal_event_cancel(event); /* too late to matter */
    OK(finish(event));
    cr_assert_eq(read_variable(harness.job, "total"), 9);
    shoal_program_release(counter);
    harness_stop(&harness);
}

static void post_if_cancelled(void *context, shoal_status_t status) {
    FAILS(status, SHOAL_CANCELLED, "cancelled");
    sem_post(context);
}

Test(async, on_done_comes_after_a_host_callback_that_outlasts_its_launch) {
    harness_t harness = harness_start(1, 1);
    shoal_program_t *program = compile(harness.job, echo_text);
    sem_t entered, gate, called;
    host_t host = gated_host(&entered, &gate);
    sem_init(&called, 0, 0);
    shoal_event_t *event = echo(program, harness.job, 1, &host, 0, NULL);
    sem_wait(&entered);
    shoal_event_cancel(event);
    cr_assert(shoal_event_is_done(event));
    shoal_event_on_done(event, post_if_cancelled, &called);
    cr_assert_neq(sem_trywait(&called), 0, "the context was given up while a callback used it");
    sem_post(&gate);
    sem_wait(&called);
    shoal_event_release(event);
    shoal_program_release(program);
    harness_stop(&harness);
}

Test(async, a_cancel_reaches_into_a_host_transfer) {
    harness_t harness = harness_start(2, 2);
    shoal_program_t *program = compile(harness.job, echo_text), *counter = compile_counter(harness.job);
    sem_t entered, gate;
    host_t host = gated_host(&entered, &gate);
    shoal_event_t *event = echo(program, harness.job, 1, &host, 0, NULL);
    sem_wait(&entered);
    shoal_event_cancel(event);
    FAILS(finish(event), SHOAL_CANCELLED, "cancelled");
    set_variable(harness.job, "total", 0);
    OK(finish(
        count(counter, harness.job, "total", 1, 0, NULL))); /* the devices are free, though the callback is not over */
    sem_post(&gate);
    shoal_program_release(program);
    shoal_program_release(counter);
    harness_stop(&harness);
}

static bool is_set(void *flag) {
    return *(atomic_bool *)flag;
}

Test(async, a_wait_can_be_interrupted_and_handles_outlive_their_job) {
    shoal_local_t *local = cluster_of(1, 0);
    shoal_job_t *job = NULL;
    atomic_bool interrupt = false;
    OK(open_job(local, (shoal_job_options_t){.devices = 2, .interrupted = is_set, .context = &interrupt}, &job));
    shoal_program_t *counter = compile_counter(job);
    set_variable(job, "total", 0);
    shoal_buffer_t *sum = NULL;
    shoal_event_t *event = count(counter, job, "total", SPIN, 0, &sum);
    interrupt = true;
    FAILS(shoal_event_wait(event), SHOAL_CANCELLED, "interrupted");
    shoal_job_close(job);
    int32_t value;
    FAILS(finish(event), SHOAL_CANCELLED, "closed");
    FAILS(try_read_int(sum, 0, &value), SHOAL_CANCELLED, "closed");
    shoal_buffer_release(sum);
    shoal_program_release(counter);
    cr_assert(shoal_local_stop(local));
}

Test(async, use_after_fork_is_refused) {
    harness_t harness = harness_start(1, 1);
    shoal_buffer_t *buffer = put_int(harness.job, 3);
    cr_assert_eq(read_int(buffer, 0), 3);
    pid_t child = fork();
    if (child == 0) {
        int32_t value;
        _exit(shoal_status_code(try_read_int(buffer, 0, &value)));
    }
    int status = 0;
    waitpid(child, &status, 0);
    cr_assert_eq(WEXITSTATUS(status), SHOAL_FAILED_PRECONDITION);
    cr_assert_eq(read_int(buffer, 0), 3);
    shoal_buffer_release(buffer);
    harness_stop(&harness);
}
