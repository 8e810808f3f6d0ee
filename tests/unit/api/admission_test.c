/* Memory budgets, the queue, and shares of the cluster. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/bounds.h"
#include "common/base/memory.h"
#include "tests/unit/api/support.h"

TestSuite(admission, .timeout = 200);

static shoal_status_t compile_negate(shoal_job_t *job, size_t mebibytes, shoal_program_t **out_program) {
    text_t text = {0};
    size_t length = mebibytes * MIB / sizeof(float);
    text_printf(
        &text,
        "func.func @main(%%x: tensor<%zuxf32>) -> tensor<%zuxf32> {\n  %%y = stablehlo.negate %%x : tensor<%zuxf32>\n"
        "  return %%y : tensor<%zuxf32>\n}",
        length, length, length, length);
    shoal_slot_options_t argument = SLOT(.name = "embedding");
    shoal_status_t status = try_compile(
        job, text.data, (shoal_compile_options_t){.arguments = &argument, .argument_count = 1}, out_program);
    text_free(&text);
    return status;
}

Test(admission, what_can_never_fit_is_refused_with_the_sizes) {
    shoal_local_t *local = cluster_of(2, 64 * MIB);
    shoal_job_t *job = NULL;
    shoal_program_t *program = NULL;
    OK(open_job(local, (shoal_job_options_t){.devices = 2}, &job));
    shoal_status_t status = compile_negate(job, 32, &program);
    cr_assert(strstr(shoal_status_message(status), "embedding"), "%s", shoal_status_message(status));
    cr_assert_not(shoal_status_retryable(status));
    FAILS(status, SHOAL_RESOURCE_EXHAUSTED,
          "on each of 2 workers, with its snapshots and `.copies = 2`, and the largest has 64.0 MiB free");
    OK(compile_negate(job, 4, &program));
    shoal_program_release(program);
    shoal_job_close(job);
    cr_assert(shoal_local_stop(local));
}

Test(admission, a_put_past_the_budget_fails_alone) {
    shoal_local_t *local = cluster_of(1, 8 * MIB);
    shoal_job_t *job = NULL;
    OK(open_job(local, (shoal_job_options_t){.devices = 1}, &job));
    static char data[16 * MIB];
    shoal_buffer_t *small = put_int(job, 5), *large = NULL;
    OK(shoal_put(job, &VECTOR(SHOAL_U8, sizeof data), data, (int[]){0}, 1, &large));
    FAILS(finish(shoal_buffer_event(large)), SHOAL_RESOURCE_EXHAUSTED, "16.0 MiB needed");
    cr_assert_eq(read_int(small, 0), 5);
    shoal_buffer_release(small);
    shoal_buffer_release(large);
    shoal_job_close(job);
    cr_assert(shoal_local_stop(local));
}

/* Whatever device is under test: on an accelerator a snapshot takes the host's memory, and the sizes would differ. */
static shoal_local_t *cpu_cluster_of(int workers, uint64_t memory_bytes) {
    unsetenv("SHOAL_TEST_DEVICE");
    unsetenv("SHOAL_DEVICE_OPTION");
    return cluster_of(workers, memory_bytes);
}

static shoal_status_t put_filled(shoal_job_t *job, int device, size_t size, int value, shoal_buffer_t **out_buffer) {
    char *data = memset(NEW_ARRAY(char, size), value, size);
    OK(shoal_put(job, &VECTOR(SHOAL_U8, (int64_t)size), data, &device, 1, out_buffer));
    shoal_status_t status = finish(shoal_buffer_event(*out_buffer));
    free(data);
    return status;
}

Test(admission, what_only_an_old_snapshot_holds_makes_way) {
    shoal_local_t *local = cpu_cluster_of(1, 64 * MIB);
    shoal_job_t *job = NULL;
    OK(open_job(local, (shoal_job_options_t){.devices = 1, .snapshot_seconds = 3600}, &job));
    shoal_program_t *program = compile(job, "func.func @main() -> tensor<4194304xi32> {\n"
                                            "  %x = stablehlo.iota dim = 0 : tensor<4194304xi32>\n"
                                            "  return %x : tensor<4194304xi32>\n}");
    shoal_buffer_t *small = put_int(job, 5), *large[7] = {0};
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < (round < 2 ? 7 : 1); i++) {
            if (round < 2) {
                OK(put_filled(job, 0, 7 * MIB, round * 7 + i, &large[i]));
                continue;
            }
            OK(shoal_execute(program, LAUNCH(.out_results = large, .result_count = 1), NULL));
            OK(finish(shoal_buffer_event(large[0])));
        }
        OK(shoal_job_snapshot(job));
        for (int i = 0; i < (round < 2 ? 7 : 1); i++)
            shoal_buffer_release(large[i]);
    }
    cr_assert_eq(read_int(small, 0), 5);
    shoal_buffer_release(small);
    shoal_program_release(program);
    shoal_job_close(job);
    cr_assert(shoal_local_stop(local));
}

static bool none_lacks_a_copy(const msg_cluster_status_t *status) {
    size_t whole = 0;
    for (size_t i = 0; i < status->jobs.count; i++)
        whole += strcmp(status->jobs.items[i].state, "running") == 0 && !strstr(status->jobs.items[i].reason, "1 of 2");
    return whole == status->jobs.count;
}

static bool first_lacks_a_copy(const msg_cluster_status_t *status) {
    return strstr(status->jobs.items[0].reason, "1 of 2 copies, for lack of workers with room");
}

Test(admission, a_job_goes_on_without_the_copies_that_do_not_fit_and_gets_them_back) {
    shoal_local_t *local = cpu_cluster_of(2, 16 * MIB);
    shoal_job_t *job = NULL;
    OK(open_job(local, (shoal_job_options_t){.devices = 2, .min_workers = 2, .snapshot_seconds = 3600}, &job));
    shoal_buffer_t *small = put_int(job, 5), *buffers[4] = {0};
    for (int i = 0; i < 4; i++)
        OK(put_filled(job, i % 2, 5 * MIB, i, &buffers[i]));
    OK(shoal_job_snapshot(job));
    await_cluster(local, first_lacks_a_copy);
    for (int i = 0; i < 4; i++)
        shoal_buffer_release(buffers[i]);
    OK(shoal_job_snapshot(job));
    await_cluster(local, none_lacks_a_copy);
    cr_assert_eq(read_int(small, 0), 5);
    shoal_buffer_release(small);
    shoal_job_close(job);
    cr_assert(shoal_local_stop(local));
}

/* Each job computes on one worker and has its copies on the other, until the second needs nearly all of its own. */
Test(admission, copies_make_way_for_the_job_that_a_worker_computes_for) {
    shoal_local_t *local = cpu_cluster_of(2, 64 * MIB);
    shoal_job_t *jobs[2] = {0};
    shoal_program_t *programs[2] = {0};
    shoal_buffer_t *kept = NULL, *large = NULL;
    OK(open_job(local, (shoal_job_options_t){.devices = 1, .snapshot_seconds = 3600}, &jobs[0]));
    OK(compile_negate(jobs[0], 8, &programs[0]));
    OK(put_filled(jobs[0], 0, 8 * MIB, 1, &kept));
    OK(shoal_job_snapshot(jobs[0]));
    OK(open_job(local, (shoal_job_options_t){.devices = 1, .snapshot_seconds = 3600}, &jobs[1]));
    await_cluster(local, none_lacks_a_copy);
    OK(compile_negate(jobs[1], 15, &programs[1]));
    await_cluster(local, first_lacks_a_copy);
    OK(put_filled(jobs[1], 0, 60 * MIB, 2, &large));
    shoal_buffer_release(large);
    shoal_program_release(programs[1]);
    shoal_job_close(jobs[1]);
    await_cluster(local, none_lacks_a_copy);
    shoal_buffer_release(kept);
    shoal_program_release(programs[0]);
    shoal_job_close(jobs[0]);
    cr_assert(shoal_local_stop(local));
}

typedef struct {
    shoal_local_t *local;
    shoal_job_options_t options;
    shoal_job_t *job;
    pthread_t thread;
} opener_t;

static void *open_in_turn(void *argument) {
    opener_t *opener = argument;
    OK(open_job(opener->local, opener->options, &opener->job));
    return NULL;
}

static bool job_waits(const msg_cluster_status_t *status, size_t index) {
    return status->jobs.count > index && strstr(status->jobs.items[index].reason, "other jobs are using them");
}

static bool second_waits(const msg_cluster_status_t *status) {
    return job_waits(status, 1);
}

static bool third_waits(const msg_cluster_status_t *status) {
    return job_waits(status, 2);
}

Test(admission, jobs_wait_their_turn_and_say_why) {
    shoal_local_t *local = cluster_of(2, 0);
    shoal_job_t *first = NULL;
    OK(open_job(local, (shoal_job_options_t){.devices = 1}, &first));
    opener_t large = {local, .options = {.devices = 2, .min_workers = 2}}, small = {local, .options = {.devices = 1}};
    pthread_create(&large.thread, NULL, open_in_turn, &large);
    await_cluster(local, second_waits);
    pthread_create(&small.thread, NULL, open_in_turn, &small);
    await_cluster(local, third_waits); /* though a worker is idle: it would starve the job ahead of it */
    shoal_job_close(first);
    pthread_join(large.thread, NULL);
    await_cluster(local, second_waits);
    shoal_job_close(large.job);
    pthread_join(small.thread, NULL);
    shoal_job_close(small.job);
    cr_assert(shoal_local_stop(local));
}

static bool one_job_has_four(const msg_cluster_status_t *status) {
    return status->jobs.count == 1 && status->jobs.items[0].workers.count == 4;
}

static bool two_jobs_have_two(const msg_cluster_status_t *status) {
    return status->jobs.count == 2 && status->jobs.items[0].workers.count == 2 &&
           status->jobs.items[1].workers.count == 2;
}

Test(admission, a_running_job_shrinks_to_a_fair_share_and_grows_back) {
    harness_t harness = harness_start(4, 4);
    shoal_program_t *counter = compile_counter(harness.job);
    set_variable(harness.job, "total", 0);
    OK(finish(count(counter, harness.job, "total", 1, 0, NULL)));
    await_cluster(harness.local, one_job_has_four);
    shoal_job_t *second = NULL;
    OK(open_job(harness.local, (shoal_job_options_t){.devices = 4}, &second));
    await_cluster(harness.local, two_jobs_have_two);
    set_variable(second, "total", 1000);
    OK(finish(count(counter, harness.job, "total", 1, 0, NULL)));
    cr_assert_eq(read_variable(second, "total"), 1000);
    shoal_job_close(second);
    await_cluster(harness.local, one_job_has_four);
    OK(finish(count(counter, harness.job, "total", 1, 0, NULL)));
    cr_assert_eq(read_variable(harness.job, "total"), 12);
    shoal_program_release(counter);
    harness_stop(&harness);
}

Test(admission, too_few_workers_are_named_at_the_deadline) {
    shoal_local_t *local = cluster_of(3, 0);
    shoal_job_t *job = NULL;
    FAILS(open_job(local, (shoal_job_options_t){.devices = 4, .min_workers = 4, .wait_seconds = 2}, &job),
          SHOAL_DEADLINE_EXCEEDED, "3 of 4 workers have joined: ");
    FAILS(open_job(local, (shoal_job_options_t){.devices = 4, .min_workers = 4, .wait_seconds = 1}, &job),
          SHOAL_DEADLINE_EXCEEDED, "to wait longer, raise `wait_seconds`");
    cr_assert(shoal_local_stop(local));
}

static bool state_is_held(const msg_cluster_status_t *status) {
    return status->jobs.count == 1 && strcmp(status->jobs.items[0].state, "detached") == 0 &&
           status->workers.items[0].memory_used_bytes >= MIB;
}

static bool nothing_is_held(const msg_cluster_status_t *status) {
    return status->jobs.count == 0 && status->workers.items[0].memory_used_bytes == 0;
}

static _Noreturn void put_and_die(shoal_local_t *local) {
    shoal_job_t *job = NULL;
    shoal_buffer_t *buffer = NULL;
    static char data[MIB];
    if (open_job(local, (shoal_job_options_t){.lease_seconds = 4, .snapshot_seconds = 0.01}, &job) ||
        shoal_put(job, &VECTOR(SHOAL_U8, sizeof data), data, (int[]){0}, 1, &buffer))
        _exit(1);
    for (shoal_stats_t stats = {.struct_size = sizeof stats}; !stats.snapshots; usleep(1000))
        shoal_job_stats(job, &stats);
    _exit(0);
}

Test(admission, a_dead_clients_memory_is_freed_when_its_lease_ends) {
    shoal_local_t *local = cluster_of(1, 0);
    pid_t child = fork();
    if (child == 0)
        put_and_die(local);
    int status = 1;
    waitpid(child, &status, 0);
    cr_assert_eq(status, 0);
    await_cluster(local, state_is_held);
    await_cluster(local, nothing_is_held);
    cr_assert(shoal_local_stop(local));
}
