/* Traces for C programs: through a handle, and through SHOAL_TRACE. */
#include <inttypes.h>
#include <jansson.h>
#include <unistd.h>

#include "tests/unit/api/support.h"

static void add_once(shoal_job_t *job) {
    shoal_program_t *counter = compile_counter(job);
    set_variable(job, "total", 0);
    OK(finish(count(counter, job, "total", 1, 0, NULL)));
    shoal_program_release(counter);
}

/* Removes the file, and returns how many launches on workers it had. */
static int take_launches(const char *path) {
    json_t *events = json_load_file(path, 0, NULL), *event;
    cr_assert_not_null(events, "%s", path);
    int launches = 0;
    size_t index;
    json_array_foreach(events, index, event) {
        const char *category = json_string_value(json_object_get(event, "cat"));
        launches += category && strcmp(category, "launch") == 0;
    }
    json_decref(events);
    unlink(path);
    return launches;
}

Test(trace, jobs_share_a_handle_and_each_gets_a_file_from_the_variable) {
    char path[] = "/tmp/shoal-trace-XXXXXX", beside[64];
    close(mkstemp(path));
    setenv("SHOAL_TRACE", path, true);
    shoal_local_t *local = cluster_of(1, 0);
    shoal_trace_t *trace = NULL;
    shoal_job_t *job = NULL;
    OK(shoal_trace_open(path, 0, &trace));
    for (int turn = 0; turn < 3; turn++) {
        OK(open_job(local, (shoal_job_options_t){.devices = 2, .trace = turn < 2 ? trace : NULL}, &job));
        snprintf(beside, sizeof beside, "%s.%016" PRIx64, path, shoal_job_id(job));
        add_once(job);
        shoal_job_close(job);
    }
    OK(shoal_trace_close(trace));
    cr_assert_eq(take_launches(path), 2);
    cr_assert_eq(take_launches(beside), 1);

    OK(open_job(local, (shoal_job_options_t){.devices = 2}, &job));
    add_once(job);
    shoal_job_close(job);
    cr_assert_eq(take_launches(path), 1);
    shoal_local_stop(local);
}
