/* A real cluster for each test, and short ways to use libshoal on it.
 *
 * These tests are the conformance suite: SHOAL_TEST_DEVICE names the device that the workers use. */
#pragma once

#include <criterion/criterion.h>
#include <semaphore.h>

#include "client/cli/inquiry.h"
#include "common/base/text.h"
#include "shoal.h"

#define OK(call) expect_status(call, SHOAL_OK, "", __FILE__, __LINE__)
/* Fails with that code, and with a message that holds `words`. */
#define FAILS(call, code, words) expect_status(call, code, words, __FILE__, __LINE__)
void expect_status(shoal_status_t status, shoal_code_t code, const char *words, const char *file, int line);

#define SLOT(...) ((shoal_slot_options_t){.struct_size = sizeof(shoal_slot_options_t), __VA_ARGS__})
#define LAUNCH(...) (&(shoal_launch_t){.struct_size = sizeof(shoal_launch_t), __VA_ARGS__})
#define SCALAR(type) ((shoal_shape_t){.dtype = (type)})
#define VECTOR(type, length) ((shoal_shape_t){type, 1, {length}})

typedef struct {
    shoal_local_t *local;
    shoal_job_t *job;
    int devices;
} harness_t;

shoal_local_t *cluster_of(int workers, uint64_t memory_bytes);
/* Fills in the cluster and struct_size. */
shoal_status_t open_job(shoal_local_t *local, shoal_job_options_t options, shoal_job_t **out_job);
harness_t harness_start(int workers, int devices);
void harness_stop(harness_t *harness);
/* The answer is in `arena`. */
msg_cluster_status_t cluster_status(shoal_local_t *local, arena_t *arena);
/* Asks until `holds`. */
void await_cluster(shoal_local_t *local, bool (*holds)(const msg_cluster_status_t *status));

/* Fills in the text and struct_size. */
shoal_status_t try_compile(shoal_job_t *job, const char *text, shoal_compile_options_t options,
                           shoal_program_t **out_program);
/* For every device of the job, with no slot options. */
shoal_program_t *compile(shoal_job_t *job, const char *text);

/* The same i32 scalar on every device. */
shoal_buffer_t *put_int(shoal_job_t *job, int32_t value);
/* Waits for the event and releases it. */
shoal_status_t finish(shoal_event_t *event);
shoal_status_t try_read_int(shoal_buffer_t *buffer, int replica, int32_t *out_value);
int32_t read_int(shoal_buffer_t *buffer, int replica);
void set_variable(shoal_job_t *job, const char *name, int32_t value);
int32_t read_variable(shoal_job_t *job, const char *name);

/* The counter: adds `amount` from each replica to a variable, by all-reduce, and returns the new value too. A negative
 * amount makes replica 1 fail before the collective; an amount of SPIN makes replica 1 loop for ever. */
enum { SPIN = 1 << 30 };
shoal_program_t *compile_counter(shoal_job_t *job);
/* `out_sum` may be NULL. */
shoal_event_t *count(shoal_program_t *counter, shoal_job_t *job, const char *variable, int32_t amount,
                     double timeout_seconds, shoal_buffer_t **out_sum);

/* Sends its i32 argument to the host on channel 7, and returns what it then receives on channel 8. */
extern const char *const echo_text;
