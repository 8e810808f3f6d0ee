/* `shoal run`. */
#include <inttypes.h>
#include <signal.h>

#include "client/cli/cluster.h"
#include "client/cli/commands.h"
#include "client/cli/run/accounting.h"
#include "client/cli/run/json.h"
#include "client/cli/run/lost_pages.h"
#include "client/cli/run/trainer.h"
#include "client/cli/run/variables.h"
#include "common/base/clock.h"

static void print_summary(const trainer_t *trainer, uint64_t training_ns) {
    text_t line = {0};
    text_printf(&line, "{\"steps\": %" PRId64 ", \"seconds\": %.3f, \"steps_per_second\": %.6g", trainer->steps_done,
                (double)training_ns / NS_PER_S, progress_rate(&trainer->progress));
    accounting_append_job(trainer->cluster, &line);
    if (trainer->results.last_evaluation.size)
        text_printf(&line, ", \"evaluation\": %s", trainer->results.last_evaluation.data);
    json_append_key(&line, "variables");
    quote_json(&line, trainer->output->folder.paths[OUTPUT_VARIABLES]);
    printf("%s}\n", line.data);
    text_free(&line);
}

static void print_placement(const trainer_t *trainer) {
    int workers = 0;
    shoal_device_info_t info = {.struct_size = sizeof info};
    for (int device = 0; device < shoal_job_device_count(trainer->cluster); device++) {
        shoal_status_free(shoal_job_device(trainer->cluster, device, &info));
        workers = MAX(workers, info.worker_index + 1);
    }
    const job_t *job = trainer->job;
    text_t line = {0};
    text_printf(&line, "%s: %" PRId64 " replica%s", job->name, job->replicas, job->replicas == 1 ? "" : "s");
    if (job->cores > 1)
        text_printf(&line, " of %" PRId64 " cores", job->cores);
    text_printf(&line, " on %d %s worker%s", workers, info.kind, workers == 1 ? "" : "s");
    progress_line(LOG_LEVEL_INFO, trainer_fields(trainer), line.data);
    text_free(&line);
}

static const char *variables_path(const trainer_t *trainer) {
    return trainer->output->folder.paths[OUTPUT_VARIABLES];
}

static shoal_status_t save_variables(trainer_t *trainer) {
    TRY(nan_guard_verdict(&trainer->guard));
    TRY(trainer_verify(trainer));
    TRY(output_begin(trainer->output));
    return variables_save(trainer->cluster, &trainer->guard, variables_path(trainer));
}

/* Takes `status`. */
static shoal_status_t name_checkpoint(const checkpointer_t *checkpointer, shoal_status_t status) {
    if (!checkpointer->whole_step)
        return status;
    return status_hint(status, "the same command goes on from the checkpoint of step %" PRId64 " in %s",
                       checkpointer->whole_step, checkpointer->folder);
}

/* Saves what a run that has failed still has. Takes `failure`. */
static shoal_status_t salvage(trainer_t *trainer, shoal_status_t failure) {
    checkpointer_t *checkpointer = &trainer->checkpointer;
    shoal_status_free(trainer->is_intact ? trainer_verify(trainer) : NULL);
    shoal_status_t nan = nan_guard_verdict(&trainer->guard);
    if (!nan) {
        shoal_status_free(trainer->is_intact ? checkpointer_finish(checkpointer, trainer_resume_point(trainer))
                                             : checkpointer_wait(checkpointer));
        return name_checkpoint(checkpointer, failure);
    }
    shoal_status_free(failure);
    shoal_status_free(checkpointer_wait(checkpointer));
    nan = name_checkpoint(checkpointer, status_context(nan, "after %" PRId64 " steps", trainer->steps_done));
    return status_hint(nan,
                       "`--set record=nan` saves the launch that makes the first NaN, for `shoal replay`; if it is "
                       "meant, add `allow_nan: true`");
}

static shoal_status_t train_and_save(trainer_t *trainer) {
    checkpointer_t *checkpointer = &trainer->checkpointer;
    if (!trainer->progress.quiet)
        print_placement(trainer);
    TRY(trainer_initialize(trainer));
    uint64_t start_ns = clock_now_ns();
    shoal_status_t status = trainer_train(trainer), unsaved = NULL;
    uint64_t training_ns = clock_now_ns() - start_ns;
    bool stopped = trainer->stop.is_asked;
    /* The checkpoint comes first: whoever sent the signal may not wait for both. */
    if (!status && (stopped || trainer->job->checkpoint.asked_for || checkpointer->step))
        unsaved = checkpointer_finish(checkpointer, trainer_resume_point(trainer));
    if (!status)
        status = save_variables(trainer);
    if (status) {
        shoal_status_free(unsaved);
        return salvage(trainer, status);
    }
    print_summary(trainer, training_ns);
    if (unsaved)
        status = status_hint(unsaved, "%s has the variables after %" PRId64 " steps", variables_path(trainer),
                             trainer->steps_done);
    else if (stopped)
        status = status_errorf(SHOAL_CANCELLED,
                               "stopped after %" PRId64 " of %" PRId64 " steps; %s has the variables from then",
                               trainer->steps_done, trainer->job->steps, variables_path(trainer));
    return name_checkpoint(checkpointer, status);
}

typedef struct {
    job_t *job;
    cluster_t *cluster;
    output_t *output;
    checkpointer_options_t checkpointer;
    bool quiet;
    shoal_trace_t *trace; /* or NULL. It spans all attempts */
    /* Once the last copy of the state has been lost: why, and how often the job has gone back to one checkpoint. */
    shoal_status_t loss;
    int64_t resumed_step, resumes;
} run_command_t;

enum { RUN_AGAIN = -1 };

/* Takes `status`. */
static int finish(const trainer_t *trainer, shoal_status_t status) {
    if (!status)
        return EXIT_DONE;
    progress_line(LOG_LEVEL_ERROR, trainer_fields(trainer), shoal_status_message(status));
    shoal_status_free(status);
    return EXIT_FAILED;
}

/* Takes `status`. */
static int judge_training(run_command_t *self, const trainer_t *trainer, shoal_status_t status) {
    if (shoal_status_code(status) != SHOAL_DATA_LOSS || !trainer->checkpointer.step || trainer->stop.is_asked)
        return finish(trainer, status);
    const char *message = shoal_status_message(status);
    progress_notice(LOG_LEVEL_WARNING, trainer_fields(trainer),
                    arena_printf(&self->job->arena, "%.*s", (int)strcspn(message, "\n"), message));
    shoal_status_free(self->loss);
    self->loss = status;
    return RUN_AGAIN;
}

/* Until the programs are compiled, an error can still be one of the input. */
static int attempt(run_command_t *self, trainer_t *trainer) {
    shoal_job_options_t options = cluster_job_options(self->cluster);
    options.trace = self->trace;
    shoal_status_t status = trainer_open(trainer, options, self->checkpointer);
    if (status)
        return command_judge(status);
    self->resumes = trainer->checkpointer.step == self->resumed_step ? self->resumes + 1 : 1;
    self->resumed_step = trainer->checkpointer.step;
    if (self->loss && (!trainer->checkpointer.step || self->resumes > MAX_RESUMES))
        return finish(trainer, status_clone(self->loss));
    return judge_training(self, trainer, output_close(self->output, train_and_save(trainer)));
}

/* Events that are missing do not fail the run, but a file that could not be written does. */
static int close_trace(run_command_t *self, int exit_status) {
    shoal_status_t status = shoal_trace_close(self->trace);
    bool is_fatal = status && shoal_status_code(status) != SHOAL_DATA_LOSS;
    if (status)
        progress_line(is_fatal ? LOG_LEVEL_ERROR : LOG_LEVEL_WARNING, progress_fields(NULL, self->job->name, -1),
                      shoal_status_message(status));
    shoal_status_free(status);
    return is_fatal && exit_status == EXIT_DONE ? EXIT_FAILED : exit_status;
}

static int run_job(run_command_t *self) {
    const settings_t *settings = &self->cluster->settings;
    if (settings->trace && command_reject(shoal_trace_open(settings->trace, settings->trace_bytes, &self->trace)))
        return EXIT_BAD_INPUT;
    int exit_status = RUN_AGAIN;
    while (exit_status == RUN_AGAIN) {
        trainer_t trainer;
        trainer_init(&trainer, self->job, self->output, self->quiet);
        shoal_status_t status = self->loss ? NULL : cluster_start(self->cluster);
        exit_status = status ? command_judge(status) : attempt(self, &trainer);
        trainer_close(&trainer);
    }
    shoal_status_free(self->loss);
    cluster_stop(self->cluster);
    return close_trace(self, exit_status);
}

int run_command(invocation_t *call) {
    cluster_t cluster = {0};
    job_load_options_t options = {0};
    const char *folder = NULL;
    checkpointer_options_t checkpointer = {0};
    bool quiet = false;
    const flag_t flags[] = {
        CLUSTER_FLAGS(&cluster.settings),
        LOG_FORMAT_FLAG(&cluster.log_format),
        {"out", "DIR", "for variables.safetensors and results.jsonl; default: the job's name, then -out",
         .string = &folder},
        {"set", "KEY=VALUE", "in place of a key of the job file, as in steps=10; may be repeated",
         .list = &options.settings},
        {"data-dir", "DIR", "the workers' --data-dir, as seen from here: they write the checkpoints; default: in --out",
         .string = &checkpointer.data_folder},
        {"adopt", NULL, "go on from checkpoints that another job wrote", .on = &checkpointer.adopt},
        {"quiet", NULL, "show no progress", .on = &quiet},
    };
    flags_parse(call, flags, COUNT_OF(flags));
    cluster_check(&cluster, call);
    if (checkpointer.data_folder) /* for the workers of --local */
        setenv("SHOAL_DATA_DIR", checkpointer.data_folder, true);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes is then an error, after which the run can save */
    job_t *job = NULL;
    output_t output = {0};
    shoal_status_t status = job_load(call->operands[0], &options, &job);
    lost_pages_catch(job);
    if (!status && !folder) {
        char *name = arena_printf(&call->arena, "%s-out", job->name);
        for (char *slash = strchr(name, '/'); slash; slash = strchr(slash, '/'))
            *slash = '-';
        folder = name;
    }
    if (!status)
        status = out_folder_lock(&output.folder, job, folder);
    bool is_in_use = job && shoal_status_code(status) == SHOAL_FAILED_PRECONDITION;
    int exit_status = is_in_use ? command_finish(status)
                      : status  ? command_reject(status)
                                : run_job(&(run_command_t){job, &cluster, &output, checkpointer, .quiet = quiet});
    out_folder_release(&output.folder);
    lost_pages_catch(NULL);
    job_destroy(&job);
    return exit_status;
}
