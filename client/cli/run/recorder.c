#include "client/cli/run/recorder.h"

#include <inttypes.h>

#include "client/cli/run/progress.h"

static bool is_listed(const job_t *job, const job_program_t *program, int64_t step) {
    for (size_t i = 0; program->role == JOB_ROLE_STEP && i < job->recorded_steps.count; i++)
        if (job->recorded_steps.items[i] == step)
            return true;
    return false;
}

bool recorder_wants(const job_t *job, const job_program_t *program, int64_t step) {
    return job->records_nan || is_listed(job, program, step);
}

static void append_name(const launch_t *launch, text_t *path) {
    const job_t *job = launch->stage->job;
    const job_program_t *program = launch->stage->source;
    if (program->role == JOB_ROLE_INIT) {
        text_puts(path, "init");
        return;
    }
    text_printf(path, "%s-%" PRId64, program->role == JOB_ROLE_STEP ? "step" : "evaluation", launch->step);
    for (size_t i = 1; program->role == JOB_ROLE_STEP && i < job->programs.count; i++)
        if (job->programs.items[i] == program)
            text_printf(path, "-%zu", i);
}

shoal_status_t recorder_save(const launch_t *launch, output_t *output, shoal_status_t outcome) {
    job_t *job = launch->stage->job;
    bool has_nan = job->records_nan && !outcome && shoal_event_has_nan(launch->event);
    if (shoal_status_code(outcome) == SHOAL_CANCELLED ||
        (!has_nan && !is_listed(job, launch->stage->source, launch->step)))
        return outcome;
    job->records_nan &= !has_nan;
    text_t path = {0}, line = {0};
    text_puts(&path, out_folder_path(&output->folder, ""));
    append_name(launch, &path);
    text_puts(&path, ".recording");
    shoal_status_t status = output_begin(output);
    if (!status)
        status = shoal_event_save(launch->event, path.data);
    text_printf(&line, "%s; see it again with `shoal replay %s`", has_nan ? "a result has a NaN" : "saved a launch",
                path.data);
    if (!status)
        progress_line(LOG_LEVEL_INFO, progress_fields(launch->stage->cluster, job->name, launch->step), line.data);
    text_free(&path);
    text_free(&line);
    return status_join(outcome, status);
}
