#include "client/cli/commands.h"
#include "client/cli/doctor/checkup.h"
#include "client/lib/settings.h"

static void checkup_free(checkup_t *self) {
    keys_destroy(&self->keys);
    shoal_status_free(self->session_error);
    map_free(&self->workers_by_node);
    VEC_FREE(&self->workers);
    VEC_FREE(&self->links);
    VEC_FREE(&self->under_way);
    VEC_FREE(&self->findings);
    arena_clear(&self->arena);
}

int doctor_command(invocation_t *call) {
    checkup_t checkup = {.options = {.wait_ns = 5 * NS_PER_S, .time_limit_ns = 60 * NS_PER_S, .max_links = 4096}};
    checkup_options_t *options = &checkup.options;
    bool json = false;
    const flag_t flags[] = {
        COORDINATOR_FLAG(options, true),
        {"keys", "DIR", "a client's keys; with a worker's, only the way to the coordinator is checked",
         .string = &options->key_folder, .required = true},
        {"data-dir", "DIR", "a folder that this host should share with the workers", .string = &options->data_folder},
        {"quick", NULL, "do not measure bandwidth", .on = &options->quick},
        {"max-links", "N", "check a sample if the workers have more; default 4096", .count = &options->max_links,
         .least = 1, .most = MAX_CHECKED_LINKS},
        {"time-limit", "TIME", "start on no more links after this; default 1m", .duration_ns = &options->time_limit_ns,
         .least = 1},
        {"wait", "TIME", "how long to wait for an answer; default 5s", .duration_ns = &options->wait_ns, .least = 1},
        {"json", NULL, "print JSON", .on = &json},
    };
    flags_parse(call, flags, COUNT_OF(flags));
    int exit_status = command_reject(checkup_visit(&checkup));
    if (!exit_status) {
        if (checkup.roster) {
            checkup_judge_workers(&checkup);
            checkup_judge_links(&checkup);
        }
        if (json)
            checkup_print_json(&checkup);
        else
            checkup_print_text(&checkup);
        exit_status = checkup_count(&checkup, FINDING_ERROR) ? EXIT_FAILED : EXIT_DONE;
    }
    checkup_free(&checkup);
    return exit_status;
}
