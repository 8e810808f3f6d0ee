#include "client/cli/commands.h"
#include "client/cli/doctor/diagnosis.h"
#include "client/lib/settings.h"

static void diagnosis_free(diagnosis_t *self) {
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
    diagnosis_t diagnosis = {.options = {.wait_ns = 5 * NS_PER_S, .time_limit_ns = 60 * NS_PER_S, .max_links = 4096}};
    diagnosis_options_t *options = &diagnosis.options;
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
    int exit_status = command_reject(diagnosis_inspect(&diagnosis));
    if (!exit_status) {
        if (diagnosis.roster) {
            diagnosis_judge_workers(&diagnosis);
            diagnosis_judge_links(&diagnosis);
        }
        if (json)
            diagnosis_print_json(&diagnosis);
        else
            diagnosis_print_text(&diagnosis);
        exit_status = diagnosis_count(&diagnosis, FINDING_ERROR) ? EXIT_FAILED : EXIT_DONE;
    }
    diagnosis_free(&diagnosis);
    return exit_status;
}
