/* Runs a job file as `shoal run` does, one phase at a time, so that the cost of each can be read from outside.
 *
 * phases JOB OUT COORDINATOR KEYS WORKERS
 * Each line of input is "compile", "initialize", "step" or "snapshot", and is echoed when that is done. */
#include <stdio.h>

#include "client/cli/run/trainer.h"

static void must(shoal_status_t status) {
    if (!status)
        return;
    fprintf(stderr, "phases: %s\n", shoal_status_message(status));
    exit(1);
}

static shoal_status_t perform(trainer_t *trainer, const char *phase, shoal_job_options_t options) {
    if (strcmp(phase, "compile\n") == 0)
        return trainer_open(trainer, options, (checkpointer_options_t){0});
    if (strcmp(phase, "initialize\n") == 0)
        return trainer_initialize(trainer);
    if (strcmp(phase, "snapshot\n") == 0)
        return shoal_job_snapshot(trainer->cluster);
    if (strcmp(phase, "step\n") != 0)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "there is no phase %s", phase);
    trainer->job->steps = trainer->steps_done + 1;
    return trainer_train(trainer);
}

int main(int count, char **words) {
    if (count != 6) {
        fputs("usage: phases JOB OUT COORDINATOR KEYS WORKERS\n", stderr);
        return 2;
    }
    int workers = (int)strtol(words[5], NULL, 10);
    shoal_job_options_t options = {.struct_size = sizeof options,
                                   .coordinator = words[3],
                                   .keys = words[4],
                                   .min_workers = workers,
                                   .max_workers = workers,
                                   .snapshot_seconds = 3600,
                                   .lease_seconds = 3600};
    job_t *job = NULL;
    output_t output = {0};
    trainer_t trainer;
    must(job_load(words[1], &(job_load_options_t){0}, &job));
    must(out_folder_lock(&output.folder, job, words[2]));
    trainer_init(&trainer, job, &output, true);
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        must(perform(&trainer, line, options));
        fputs(line, stdout);
        fflush(stdout);
    }
    trainer_close(&trainer);
    must(output_close(&output, NULL));
    out_folder_release(&output.folder);
    job_destroy(&job);
    return 0;
}
