/* Launches beside a transfer that a relay holds up. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/chaos/relay.h"
#include "client/cli/local/child.h"
#include "client/lib/local.h"
#include "common/base/bounds.h"
#include "tests/unit/api/support.h"

TestSuite(transfer, .timeout = 200);

#define SNAPSHOT_US 1000

/* A worker whose tensor links pass through a relay. Its control link does not. */
typedef struct {
    relay_t *relay;
    relay_impairment_t impairment;
    int reserved;
    pid_t process;
} far_worker_t;

static void far_worker_start(far_worker_t *self, shoal_local_t *local) {
    uint16_t own_port = 0, relay_port = 0;
    self->relay = relay_new();
    OK(relay_reserve_port(&self->reserved, &own_port));
    OK(relay_add(self->relay, own_port, &self->impairment, false, &relay_port));
    char *program = NULL;
    OK(local_find_program("shoal-worker", &program));
    arena_t arena = {0};
    const char *device = getenv("SHOAL_TEST_DEVICE");
    const char *line[] = {program,
                          "worker",
                          "--name=far",
                          "--threads=1",
                          arena_printf(&arena, "--device=%s", device ? device : "cpu"),
                          arena_printf(&arena, "--coordinator=%s", shoal_local_coordinator(local)),
                          arena_printf(&arena, "--keys=%s", shoal_local_keys(local)),
                          arena_printf(&arena, "--listen=127.0.0.1:%d", own_port),
                          arena_printf(&arena, "--advertise=127.0.0.1:%d", relay_port),
                          NULL};
    setenv("SHOAL_LOG", "error", false);
    OK(child_spawn(line, STDERR_FILENO, STDERR_FILENO, NULL, &self->process));
    relay_start(self->relay);
    arena_clear(&arena);
    free(program);
}

static void far_worker_stop(far_worker_t *self) {
    int outcome = 0;
    kill(self->process, SIGINT);
    cr_assert(waitpid(self->process, &outcome, 0) == self->process && outcome == 0);
    relay_destroy(&self->relay);
    close(self->reserved);
}

static int device_on(shoal_job_t *job, const char *worker) {
    shoal_device_info_t info = {.struct_size = sizeof info};
    for (int device = 0;; device++) {
        OK(shoal_job_device(job, device, &info));
        if (strcmp(info.worker, worker) == 0)
            return device;
    }
}

static void negate_on_each_device(shoal_program_t *program, shoal_job_t *job, int32_t value) {
    shoal_argument_t argument = {.buffer = put_int(job, value)};
    shoal_buffer_t *result = NULL;
    OK(shoal_execute(
        program, LAUNCH(.arguments = &argument, .argument_count = 1, .out_results = &result, .result_count = 1), NULL));
    cr_assert(read_int(result, 0) == -value && read_int(result, 1) == -value);
    shoal_buffer_release(argument.buffer);
    shoal_buffer_release(result);
}

static void launch_beside_a_held_put(int copies) {
    enum { BYTES = 8 * MIB };
    shoal_local_t *local = cluster_of(1, 0);
    far_worker_t far = {0};
    far_worker_start(&far, local);
    shoal_job_t *job = NULL;
    OK(open_job(
        local,
        (shoal_job_options_t){.devices = 2, .min_workers = 2, .copies = copies, .snapshot_seconds = SNAPSHOT_US / 1e6},
        &job));
    shoal_program_t *program = compile(job, "func.func @main(%x: tensor<i32>) -> tensor<i32> {\n"
                                            "  %y = stablehlo.negate %x : tensor<i32>\n"
                                            "  return %y : tensor<i32>\n"
                                            "}\n");
    int device = device_on(job, "far");
    uint8_t *sent = memset(malloc(BYTES), 7, BYTES), *back = calloc(1, BYTES);
    shoal_buffer_t *opener = NULL, *large = NULL;
    OK(shoal_put(job, &VECTOR(SHOAL_U8, MAX_INLINE_TENSOR_BYTES + 1), sent, &device, 1, &opener));
    OK(finish(shoal_buffer_event(opener)));

    far.impairment.deaf = true;
    OK(shoal_put(job, &VECTOR(SHOAL_U8, BYTES), sent, &device, 1, &large));
    shoal_event_t *arrived = shoal_buffer_event(large), *fetched = NULL;
    for (int32_t value = 1; value <= 5; value++) {
        usleep(SNAPSHOT_US); /* so that a snapshot is due */
        negate_on_each_device(program, job, value);
    }
    cr_assert_not(shoal_event_is_done(arrived), "the launches waited for the put");
    far.impairment.deaf = false;
    OK(finish(arrived));
    OK(shoal_fetch(large, device, back, BYTES, &fetched));
    OK(finish(fetched));
    cr_assert_eq(memcmp(sent, back, BYTES), 0);

    free(sent);
    free(back);
    shoal_buffer_release(opener);
    shoal_buffer_release(large);
    shoal_program_release(program);
    shoal_job_close(job);
    far_worker_stop(&far);
    cr_assert(shoal_local_stop(local));
}

Test(transfer, a_launch_does_not_wait_for_an_unrelated_put_to_its_worker) {
    launch_beside_a_held_put(2);
}

Test(transfer, nor_with_one_copy_where_a_snapshot_stops_the_stream) {
    launch_beside_a_held_put(1);
}
