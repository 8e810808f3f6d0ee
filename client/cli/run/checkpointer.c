#include "client/cli/run/checkpointer.h"

#include <inttypes.h>

#include "client/cli/run/progress.h"
#include "common/base/clock.h"
#include "common/base/map.h"

/* A checkpoint is worth more than the checksums of a huge data set, so it waits for them only once, and this long. */
#define CHECKSUMS_PATIENCE_NS (10 * NS_PER_S)
#define CHECKSUMS_POLL_NS (50 * NS_PER_MS)
#define QUIET_WAIT_NS (2 * NS_PER_S)

/* The keys of a checkpoint's notes, as schemas/checkpoint.schema.json lists them. */
#define NOTE_DATA "data"
#define NOTE_BATCH "batch"
#define NOTE_OPTIONS "options"
#define NOTE_NEXT_PROGRAM "next_program"
#define NOTE_LINE "line"

/* A job's name may be any text. */
static const char *folder_name(job_t *job) {
    char *name = arena_strdup(&job->arena, *job->name ? job->name : "job");
    for (char *c = name; *c; c++)
        if (*c == '/' || (*c == '.' && c == name))
            *c = '_';
    return name;
}

static void tell(const checkpointer_t *self, log_level_t level, const char *line) {
    progress_line(level, progress_fields(NULL, self->job->name, -1), line);
}

static shoal_status_t refuse(const checkpointer_t *self, const char *problem, const char *remedy) {
    return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "%s", problem),
                       "%s; choose another %s, or remove %s, or go on from it with --adopt", remedy,
                       self->options.data_folder ? "name" : "--out", self->folder);
}

static shoal_status_t explain_refusal(const checkpointer_t *self, shoal_status_t status) {
    bool needs_remedy = self->options.data_folder && !strchr(shoal_status_message(status), '\n');
    if (needs_remedy && shoal_status_code(status) == SHOAL_PERMISSION_DENIED)
        return status_hint(
            status, "you must be able to write in --data-dir; if that folder is another user's, choose another `name`");
    if (needs_remedy && shoal_status_code(status) == SHOAL_FAILED_PRECONDITION)
        return status_hint(status, "give every worker that folder as its --data-dir, or leave --data-dir out here");
    if (shoal_status_code(status) != SHOAL_ALREADY_EXISTS)
        return status;
    bool is_data = !self->options.data_folder && out_folder_owner(&self->output->folder) == OWNER_OTHER_DATA;
    shoal_status_t refusal =
        refuse(self, shoal_status_message(status),
               is_data ? "the data differs" : "the name, a program, the data, a value or the seed differs");
    shoal_status_free(status);
    return refusal;
}

static shoal_status_t on_nan(void *context, const char *name) {
    const checkpointer_t *self = context;
    VEC_EACH (variable, &self->job->variables)
        if (strcmp((*variable)->name, name) == 0)
            return nan_guard_judge(self->options.guard, *variable);
    return NULL;
}

static shoal_status_t find_newest(checkpointer_t *self, shoal_job_t *cluster) {
    job_t *job = self->job;
    shoal_checkpoints_options_t settings = {
        .struct_size = sizeof settings,
        .folder = self->folder,
        .by_workers = self->options.data_folder,
        .identity = arena_printf(&job->arena, "%s %016" PRIx64, job->name, self->output->folder.digests.whole),
        .adopt = self->options.adopt,
        .keep = (int)job->checkpoint.keep,
        .on_nan = on_nan,
        .context = self};
    self->found = (resume_point_t){0};
    TRY(shoal_checkpoints_open(cluster, &settings, &self->checkpoints));
    uint64_t step = 0;
    shoal_status_t status = shoal_checkpoints_find(self->checkpoints, &step);
    if (shoal_status_code(status) == SHOAL_NOT_FOUND) {
        shoal_status_free(status);
        return NULL;
    }
    TRY(status);
    const char *next = shoal_checkpoints_note(self->checkpoints, NOTE_NEXT_PROGRAM);
    const char *line = shoal_checkpoints_note(self->checkpoints, NOTE_LINE);
    self->found = (resume_point_t){(int64_t)step, next && line ? strtoull(next, NULL, 10) : 0, line};
    return NULL;
}

static bool is_past_the_end(const checkpointer_t *self) {
    return self->found.steps > self->job->steps - (self->found.next_program > 0);
}

/* A job that does not ask for checkpoints gets them all the same, and they must not stand in the way of the next job.
 * But where only the data differs, a file may have been damaged, and starting again would hide that. */
static bool makes_room(const checkpointer_t *self, shoal_status_t found) {
    if (self->job->checkpoint.asked_for || self->options.data_folder || self->options.adopt)
        return false;
    if (shoal_status_code(found) == SHOAL_ALREADY_EXISTS)
        return out_folder_owner(&self->output->folder) == OWNER_OTHER;
    return !found && is_past_the_end(self);
}

static shoal_status_t check_data(const checkpointer_t *self) {
    const char *earlier = shoal_checkpoints_note(self->checkpoints, NOTE_DATA);
    if (self->options.adopt)
        return NULL;
    if (!earlier) {
        if (self->output->folder.digests.is_sampled)
            tell(self, LOG_LEVEL_WARNING, "the checkpoint has no checksums of the data, which is compared by samples");
        return NULL;
    }
    bool has_stamp = data_checksums_has_stamp(earlier);
    for (uint64_t polls = 1; !has_stamp && !data_checksums_await(self->options.checksums, CHECKSUMS_POLL_NS); polls++) {
        if (polls == QUIET_WAIT_NS / CHECKSUMS_POLL_NS)
            tell(self, LOG_LEVEL_INFO, "reading the data, to check that it is the checkpoint's");
        if (self->options.interrupted(self->options.context))
            return status_errorf(SHOAL_CANCELLED, "stopped before the first step");
    }
    const char *changed = data_checksums_find_changed(self->options.checksums, earlier);
    if (!changed)
        return NULL;
    if (has_stamp)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT,
                                         "%s was written, touched or copied since the checkpoint in %s, which was "
                                         "saved before all the data had been read for its checksums",
                                         changed, self->folder),
                           "if the data is the same, go on with --adopt; to start again, remove that folder");
    return refuse(self,
                  arena_printf(&self->job->arena, "%s holds a checkpoint of another job: %s has changed since",
                               self->folder, changed),
                  "put the data back as it was");
}

shoal_status_t checkpointer_open(checkpointer_t *self, job_t *job, output_t *output, shoal_job_t *cluster,
                                 checkpointer_options_t options) {
    *self = (checkpointer_t){job, output, options, .since_ns = clock_now_ns()};
    if (!job_keeps_checkpoints(job))
        return NULL;
    self->folder = options.data_folder ? arena_printf(&job->arena, "%s/%s", options.data_folder, folder_name(job))
                                       : out_folder_path(&output->folder, CHECKPOINTS_NAME);
    shoal_status_t status = find_newest(self, cluster);
    if (makes_room(self, status)) {
        shoal_status_free(status);
        checkpointer_close(self);
        TRY(out_folder_move_aside(&output->folder, ASIDE_WITH_CHECKPOINTS));
        status = find_newest(self, cluster);
    }
    TRY(explain_refusal(self, status));
    if (is_past_the_end(self))
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT,
                                         "%s has a checkpoint of step %" PRId64 ", but the job has only %" PRId64
                                         " steps",
                                         self->folder, self->found.steps, job->steps),
                           "give the job more steps, or remove that folder");
    self->step = self->whole_step = self->found.steps;
    return self->step ? check_data(self) : NULL;
}

void checkpointer_close(checkpointer_t *self) {
    shoal_checkpoints_close(self->checkpoints);
    self->checkpoints = NULL;
}

/* The rows that a replica takes from each data set. A program may leave that open, for the job file to say. */
static const char *describe_batch(job_t *job) {
    text_t text = {0};
    VEC_EACH (program, &job->programs)
        for (int side = 0; side < 2 && (*program)->role == JOB_ROLE_STEP; side++)
            VEC_EACH (slot, side ? &(*program)->infeed : &(*program)->args)
                if (slot->dataset && slot->dataset->first == slot)
                    text_printf(&text, "%s%" PRId64, text.size ? " and " : "",
                                slot->dataset->batch_rows * slot->per_step);
    const char *batch = arena_strdup(&job->arena, text_string(&text));
    text_free(&text);
    return batch;
}

static const char *describe_options(const checkpointer_t *self) {
    return arena_printf(&self->job->arena, "%016" PRIx64, self->output->folder.digests.options);
}

/* The library speaks of replicas, cores and numerics. */
static void tell_differences(const checkpointer_t *self) {
    const char *batch = shoal_checkpoints_note(self->checkpoints, NOTE_BATCH), *now = describe_batch(self->job);
    const char *options = shoal_checkpoints_note(self->checkpoints, NOTE_OPTIONS);
    if (batch && strcmp(batch, now) != 0)
        tell(self, LOG_LEVEL_WARNING,
             arena_printf(
                 &self->job->arena,
                 "a replica took %s rows a step when the checkpoint was saved, and now takes %s: some rows will "
                 "be skipped or repeated",
                 label_printable(batch).text, now));
    if (options && strcmp(options, describe_options(self)) != 0)
        tell(self, LOG_LEVEL_WARNING,
             "the checkpoint was saved with other `options` or shardings: sums may round differently from here on");
}

/* A step at which no program is due has no line. */
static bool has_results_between(const job_t *job, int64_t first, int64_t end) {
    VEC_EACH (program, &job->programs)
        if ((*program)->role == JOB_ROLE_STEP && end / (*program)->every > first / (*program)->every)
            return true;
    return false;
}

shoal_status_t checkpointer_restore(checkpointer_t *self, const stage_t *stages) {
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
    if (self->options.guard->turned)
        return status_hint(
            status, "add `allow_nan: true` to go on with it, or remove the folders after the last finite step from %s",
            self->folder);
    if (shoal_status_code(status) == SHOAL_INVALID_ARGUMENT)
        return status_hint(status, "run the job as it was when it was saved, or remove %s to start again",
                           self->folder);
    TRY(status);
    int64_t reported = 0;
    TRY(output_resume(self->output, self->step, self->found.next_program > 0, self->options.adopt, &reported));
    progress_line(LOG_LEVEL_INFO, progress_fields(stages->cluster, job->name, self->step),
                  arena_printf(&job->arena, "going on from the checkpoint of step %" PRId64 " in %s%s", self->step,
                               self->folder, reported ? "" : "; the output has no results of the steps before"));
    if (reported && has_results_between(job, reported, self->step))
        tell(self, LOG_LEVEL_WARNING,
             arena_printf(&job->arena, "the output lacks the results of steps %" PRId64 " to %" PRId64, reported,
                          self->step - 1));
    tell_differences(self);
    return NULL;
}

bool checkpointer_is_due(const checkpointer_t *self, int64_t steps_done) {
    const job_t *job = self->job;
    if (!self->checkpoints || steps_done == self->step)
        return false;
    return job->checkpoint.steps ? steps_done % job->checkpoint.steps == 0
                                 : clock_now_ns() - self->since_ns >= job->checkpoint.period_ns;
}

static shoal_status_t take_notes(checkpointer_t *self, resume_point_t point) {
    shoal_checkpoints_t *checkpoints = self->checkpoints;
    if (!self->has_awaited_checksums) {
        self->has_awaited_checksums = true;
        data_checksums_await(self->options.checksums, CHECKSUMS_PATIENCE_NS);
        TRY(shoal_checkpoints_set_note(checkpoints, NOTE_BATCH, describe_batch(self->job)));
        TRY(shoal_checkpoints_set_note(checkpoints, NOTE_OPTIONS, describe_options(self)));
    }
    char next[24];
    snprintf(next, sizeof next, "%zu", point.next_program);
    TRY(shoal_checkpoints_set_note(checkpoints, NOTE_NEXT_PROGRAM, point.next_program ? next : NULL));
    TRY(shoal_checkpoints_set_note(checkpoints, NOTE_LINE, point.next_program ? point.line : NULL));
    text_t data = {0};
    data_checksums_describe(self->options.checksums, &data);
    shoal_status_t status = shoal_checkpoints_set_note(checkpoints, NOTE_DATA, text_string(&data));
    text_free(&data);
    return status;
}

shoal_status_t checkpointer_wait(checkpointer_t *self) {
    TRY(self->checkpoints ? shoal_checkpoints_wait(self->checkpoints) : NULL);
    self->whole_step = self->step;
    return NULL;
}

shoal_status_t checkpointer_save(checkpointer_t *self, resume_point_t point) {
    const job_t *job = self->job;
    shoal_status_free(checkpointer_wait(self)); /* a failure has had its notice */
    TRY(nan_guard_verdict(self->options.guard));
    TRY(output_sync(self->output));
    TRY(take_notes(self, point));
    const char **names = NEW_ARRAY(const char *, job->variables.count);
    for (size_t i = 0; i < job->variables.count; i++)
        names[i] = job->variables.items[i]->name;
    shoal_status_t status = shoal_checkpoints_save(self->checkpoints, point.steps, names, job->variables.count);
    free(names);
    self->step = status ? self->step : point.steps;
    self->since_ns = clock_now_ns();
    return status;
}

shoal_status_t checkpointer_finish(checkpointer_t *self, resume_point_t point) {
    shoal_status_free(checkpointer_wait(self));
    if (!self->checkpoints || point.steps <= self->whole_step)
        return NULL;
    TRY(checkpointer_save(self, point));
    return checkpointer_wait(self);
}
