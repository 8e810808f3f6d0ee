#include "client/cli/keeper.h"

#include <inttypes.h>

#include "client/cli/progress.h"
#include "common/base/clock.h"
#include "common/base/map.h"

/* A job's name may be any text. */
static const char *folder_name(job_t *job) {
    char *name = arena_strdup(&job->arena, *job->name ? job->name : "job");
    for (char *c = name; *c; c++)
        if (*c == '/' || (*c == '.' && c == name))
            *c = '_';
    return name;
}

static shoal_status_t explain_refusal(const keeper_t *self, shoal_status_t status, bool by_workers) {
    if (shoal_status_code(status) == SHOAL_FAILED_PRECONDITION && by_workers &&
        !strchr(shoal_status_message(status), '\n'))
        return status_hint(status, "give every worker that folder as its --data-dir, or leave --data-dir out here");
    if (shoal_status_code(status) != SHOAL_ALREADY_EXISTS)
        return status;
    shoal_status_t refusal = shoal_status_new(SHOAL_INVALID_ARGUMENT, shoal_status_message(status));
    shoal_status_free(status);
    return status_hint(refusal,
                       "the name, a program, the data, a value or the seed differs; choose another %s, or remove %s, "
                       "or go on from it with --adopt",
                       by_workers ? "name" : "--out", self->folder);
}

shoal_status_t keeper_open(keeper_t *self, job_t *job, output_t *output, shoal_job_t *cluster,
                           keeper_options_t options) {
    *self = (keeper_t){job, output, .since_ns = clock_now_ns()};
    if (!job->checkpoint.steps && !job->checkpoint.period_ns)
        return NULL;
    self->folder = options.data_folder ? arena_printf(&job->arena, "%s/%s", options.data_folder, folder_name(job))
                                       : arena_printf(&job->arena, "%s/checkpoints", output->folder);
    shoal_checkpoints_options_t settings = {
        sizeof settings,     self->folder,
        options.data_folder, arena_printf(&job->arena, "%s %016" PRIx64, job->name, job_fingerprint(job).low),
        options.adopt,       (int)job->checkpoint.keep};
    TRY(explain_refusal(self, shoal_checkpoints_open(cluster, &settings, &self->checkpoints), options.data_folder));
    uint64_t step = 0;
    shoal_status_t status = shoal_checkpoints_find(self->checkpoints, &step);
    if (shoal_status_code(status) == SHOAL_NOT_FOUND) {
        shoal_status_free(status);
        return NULL;
    }
    TRY(status);
    if (step > (uint64_t)job->steps)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT,
                                         "%s has a checkpoint of step %" PRIu64 ", but the job has only %" PRId64
                                         " steps",
                                         self->folder, step, job->steps),
                           "give the job more steps, or remove that folder");
    self->step = (int64_t)step;
    return NULL;
}

void keeper_close(keeper_t *self) {
    shoal_checkpoints_close(self->checkpoints);
    self->checkpoints = NULL;
}

shoal_status_t keeper_restore(keeper_t *self, const stage_t *stages) {
    job_t *job = self->job;
    map_t restored = {0};
    shoal_status_t status = NULL;
    for (const stage_t *stage = stages; stage < stages + job->programs.count; stage++) {
        for (size_t i = 0; i < stage->source->args.count && !status; i++) {
            job_variable_t *variable = stage->source->args.items[i].variable;
            if (variable && !map_put(&restored, (uintptr_t)variable, variable))
                status = shoal_checkpoints_restore(self->checkpoints, variable->name, stage->program, i);
        }
    }
    map_free(&restored);
    TRY(status);
    int64_t lines_end = 0;
    TRY(output_resume(self->output, self->step, &lines_end));
    progress_line(LOG_LEVEL_INFO, progress_fields(stages->cluster, job->name, self->step),
                  arena_printf(&job->arena, "going on from the checkpoint of step %" PRId64 " in %s%s", self->step,
                               self->folder, lines_end ? "" : "; the output has no results of the steps before"));
    return NULL;
}

bool keeper_is_due(const keeper_t *self, int64_t steps_done) {
    const job_t *job = self->job;
    if (!self->checkpoints || steps_done == self->step)
        return false;
    return job->checkpoint.steps ? steps_done % job->checkpoint.steps == 0
                                 : clock_now_ns() - self->since_ns >= job->checkpoint.period_ns;
}

shoal_status_t keeper_save(keeper_t *self, int64_t steps_done) {
    const job_t *job = self->job;
    TRY(output_sync(self->output));
    const char **names = NEW_ARRAY(const char *, job->variables.count);
    for (size_t i = 0; i < job->variables.count; i++)
        names[i] = job->variables.items[i]->name;
    shoal_status_t status = shoal_checkpoints_save(self->checkpoints, steps_done, names, job->variables.count);
    free(names);
    self->step = status ? self->step : steps_done;
    self->since_ns = clock_now_ns();
    return status;
}

shoal_status_t keeper_finish(keeper_t *self, int64_t steps_done) {
    if (!self->checkpoints)
        return NULL;
    if ((self->job->checkpoint.asked_for || self->step) && steps_done != self->step)
        TRY(keeper_save(self, steps_done));
    shoal_status_free(shoal_checkpoints_wait(self->checkpoints)); /* a failure has had its notice */
    return NULL;
}
