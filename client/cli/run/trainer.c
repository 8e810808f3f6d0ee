#include "client/cli/run/trainer.h"

#include <assert.h>
#include <inttypes.h>

#include "client/cli/run/accounting.h"
#include "client/cli/run/recorder.h"
#include "client/cli/run/variables.h"
#include "client/lib/run_support.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/formats/job/order.h"
#include "common/tensor/element.h"
#include "common/tensor/shape.h"

/* The queue holds about this much work, within these bounds, so that the cluster never waits and Ctrl-C is prompt. */
#define AHEAD_NS (NS_PER_S / 4)
#define LEAST_AHEAD 3
#define MOST_AHEAD 64
#define MOST_RESULT_BYTES (256 * MIB)
#define STOP_GRACE_NS (2 * NS_PER_S)
#define STOPPED_NS NS_PER_S /* between polls: the wait is new, or this process was not running */
#define INIT_STEP (-1)

log_fields_t trainer_fields(const trainer_t *self) {
    return progress_fields(self->cluster, self->job->name, self->steps_done - 1);
}

resume_point_t trainer_resume_point(const trainer_t *self) {
    return (resume_point_t){self->steps_done, self->next_program, results_open_line(&self->results)};
}

static bool is_asked_to_stop(trainer_t *self) {
    if (stop_poll(&self->stop) && self->phase != STARTING) {
        self->give_up_ns = self->queue.count ? clock_now_ns() + STOP_GRACE_NS : 0;
        progress_line(LOG_LEVEL_INFO, trainer_fields(self),
                      self->stop.is_cancelled ? "the job was cancelled; stopping, and saving the variables"
                                              : "stopping, and saving the variables; Ctrl-C again quits at once");
    }
    return self->stop.is_asked;
}

/* Times the first launch that is not done. That is not the oldest while the library slows the queueing down. */
static bool has_timed_out(trainer_t *self) {
    uint64_t last_ns = self->polled_ns;
    self->polled_ns = clock_now_ns();
    if (self->polled_ns - last_ns > STOPPED_NS)
        atomic_store(&self->notice_ns, self->polled_ns);
    for (size_t i = 0; self->job->timeout_ns && i < self->queue.count; i++) {
        const launch_t *launch = self->queue.items[i].launch;
        if (!launch->event || shoal_event_is_done(launch->event))
            continue;
        if (self->timed_event != shoal_event_id(launch->event)) {
            self->timed_event = shoal_event_id(launch->event);
            self->timed_since_ns = i ? clock_now_ns() : self->oldest_since_ns;
        }
        if (clock_now_ns() > MAX(self->timed_since_ns, atomic_load(&self->notice_ns)) + self->job->timeout_ns)
            self->overdue = launch;
        break;
    }
    return self->overdue;
}

static bool interrupted(void *context) {
    trainer_t *self = context;
    /* A checkpoint may be completed during a long step, and the lines before it must be right by then. */
    if (!self->unverified)
        self->unverified = results_verify(&self->results);
    if (!is_asked_to_stop(self))
        return self->phase != SAVING && has_timed_out(self);
    return self->stop.at_once || self->phase == STARTING ||
           (self->phase == TRAINING && self->give_up_ns && clock_now_ns() > self->give_up_ns);
}

static void on_cancel(void *context) {
    ((trainer_t *)context)->stop.is_cancelled = true;
}

static void on_notice(void *context, const shoal_notice_t *notice) {
    trainer_t *self = context;
    atomic_store(&self->notice_ns, clock_now_ns());
    log_fields_t fields = {notice->job, self->job->name, notice->step >= 0, (uint64_t)notice->step, notice->worker};
    progress_notice(LOG_LEVEL_WARNING, fields, notice->line);
}

void trainer_init(trainer_t *self, job_t *job, output_t *output, bool quiet) {
    *self =
        (trainer_t){.job = job, .output = output, .progress = progress_start(job->steps, quiet), .launch_ns = AHEAD_NS};
    self->results.output = output;
    self->stages = ARENA_ARRAY(&job->arena, stage_t, job->programs.count);
    nan_guard_init(&self->guard, job);
    stop_block_signals();
    self->checksums = data_checksums_start(job);
}

shoal_status_t trainer_open(trainer_t *self, shoal_job_options_t options, checkpointer_options_t checkpointer) {
    job_t *job = self->job;
    options.name = job->name;
    options.copies = (int)job->copies;
    options.seed = job->seed;
    options.joules_per_byte = job->joules_per_byte;
    options.on_notice = on_notice;
    options.interrupted = interrupted;
    options.on_cancel = on_cancel;
    options.context = self;
    checkpointer.checksums = self->checksums;
    checkpointer.guard = &self->guard;
    checkpointer.interrupted = interrupted;
    checkpointer.context = self;
    options.takes_corrections = true;
    for (size_t axis = 0; axis < COUNT_OF(job->topology); axis++)
        options.topology[axis] = (int)job->topology[axis];
    TRY(shoal_job_open(&options, &self->cluster));
    job_commit_in_order(self->cluster);
    self->progress.job = trainer_fields(self);
    for (size_t i = 0; i < job->programs.count; i++)
        TRY(stage_compile(&self->stages[i], job, job->programs.items[i], self->cluster, self->checksums));
    return checkpointer_open(&self->checkpointer, job, self->output, self->cluster, checkpointer);
}

static stage_t *stage_of(trainer_t *self, const job_program_t *program) {
    stage_t *stage = self->stages;
    while (stage->source != program)
        stage++;
    return stage;
}

static shoal_status_t report_step(trainer_t *self, const launch_t *launch, bool is_last) {
    VEC_EACH (reading, &launch->readings)
        for (int64_t replica = 0; dtype_is_float(reading->slot->shape.dtype) && replica < self->job->replicas;
             replica++)
            if (shape_elements(&reading->shapes[replica]) == 1)
                progress_offer(&self->progress, reading->slot->name,
                               element_get_double(reading->slot->shape.dtype, reading_data(reading, replica), 0));
    self->next_program = is_last ? 0 : launch->stage - self->stages + 1;
    self->steps_done = launch->step + is_last;
    if (!is_last)
        return NULL;
    shoal_progress_t report = progress_of_step(&self->progress, self->steps_done);
    progress_advance(&self->progress, self->steps_done);
    return shoal_job_report(self->cluster, &report);
}

static void show_evaluation(trainer_t *self) {
    progress_pause(&self->progress);
    if (!self->progress.quiet)
        log_to_user(LOG_LEVEL_INFO, log_is_json() ? trainer_fields(self) : (log_fields_t){0}, "evaluation: %s",
                    self->results.last_evaluation.data);
}

static shoal_status_t verify_results(trainer_t *self) {
    return self->unverified ? status_clone(self->unverified) : results_verify(&self->results);
}

shoal_status_t trainer_verify(trainer_t *self) {
    TRY(shoal_job_snapshot(self->cluster));
    return verify_results(self);
}

static shoal_status_t name_launch(const launch_t *launch, shoal_status_t status) {
    switch (launch->stage->source->role) {
    case JOB_ROLE_INIT: return status_context(status, "the init program");
    case JOB_ROLE_EVALUATE: return status_context(status, "the evaluation after %" PRId64 " steps", launch->step);
    default: return status_context(status, "step %" PRId64, launch->step);
    }
}

/* Waits for the oldest launch, and reports it. One that has committed leaves the queue, whatever else fails. */
static shoal_status_t retire(trainer_t *self) {
    assert(self->queue.count);
    queued_t oldest = self->queue.items[0];
    shoal_status_t outcome = launch_wait(oldest.launch);
    bool has_committed = !outcome;
    outcome = name_launch(oldest.launch, recorder_save(oldest.launch, self->output, outcome));
    if (!has_committed)
        return outcome;
    uint64_t now_ns = clock_now_ns();
    if (oldest.is_scanned) {
        self->saw_nan |= shoal_event_has_nan(oldest.launch->event);
        self->scan_ns += MAX(now_ns - self->oldest_since_ns, self->launch_ns);
        if (oldest.is_last)
            nan_guard_rest(&self->guard, self->scan_ns);
    }
    self->launch_ns = (3 * self->launch_ns + now_ns - self->oldest_since_ns) / 4;
    self->oldest_since_ns = now_ns;
    VEC_REMOVE(&self->queue, 0, 1);
    self->queued_bytes -= oldest.launch->reading_bytes;
    job_role_t role = oldest.launch->stage->source->role;
    shoal_status_t status = role == JOB_ROLE_INIT ? NULL : results_add(&self->results, oldest.launch, oldest.is_last);
    if (role == JOB_ROLE_STEP) /* the resume point must follow the variables, even if the line could not be written */
        status = status_join(status, report_step(self, oldest.launch, oldest.is_last));
    if (!status && role == JOB_ROLE_EVALUATE && oldest.is_last)
        show_evaluation(self);
    if (!status)
        status = accounting_report_launch(oldest.launch, self->output);
    if (role == JOB_ROLE_INIT)
        launch_destroy(&oldest.launch);
    return status_join(outcome, status ? status : verify_results(self));
}

static shoal_status_t drain(trainer_t *self) {
    while (self->queue.count)
        TRY(retire(self));
    return NULL;
}

static bool should_retire(trainer_t *self) {
    size_t count = self->queue.count;
    if (self->job->records_nan) /* each launch in the queue keeps a copy of the variables */
        return count > 1;
    if (count >= LEAST_AHEAD &&
        (count >= MOST_AHEAD || count * self->launch_ns > AHEAD_NS || self->queued_bytes > MOST_RESULT_BYTES))
        return true;
    return count > 1 && shoal_event_is_done(self->queue.items[1].launch->event);
}

static shoal_status_t enqueue(trainer_t *self, stage_t *stage, int64_t step, int64_t number, bool is_last) {
    while (should_retire(self))
        TRY(retire(self));
    if (!self->queue.count)
        self->oldest_since_ns = clock_now_ns();
    launch_t *launch = NULL;
    shoal_status_t status = stage_launch(stage, step, number, self->scans, &launch);
    VEC_PUSH(&self->queue, (queued_t){launch, is_last, self->scans});
    self->queued_bytes += launch->reading_bytes;
    self->queue_is_broken = status != NULL;
    return name_launch(launch, status);
}

static shoal_status_t enqueue_step(trainer_t *self, int64_t step, size_t first_program) {
    stage_t *due = NULL; /* held back until it is known whether it is the last */
    for (size_t i = first_program; i < self->job->programs.count; i++) {
        stage_t *stage = &self->stages[i];
        if (stage->source->role != JOB_ROLE_STEP || (step + 1) % stage->source->every)
            continue;
        if (due)
            TRY(enqueue(self, due, step, step / due->source->every, false));
        else if ((self->scans = nan_guard_take_scan(&self->guard)))
            self->scan_ns = 0;
        due = stage;
    }
    shoal_status_t status = due ? enqueue(self, due, step, step / due->source->every, true) : NULL;
    self->scans = false;
    return status;
}

/* No step is queued behind it, since that could commit though the evaluation fails or is cut short. */
static shoal_status_t evaluate(trainer_t *self, int64_t step) {
    const job_program_t *program = self->job->evaluate;
    int64_t batches = 1;
    if (program->dataset) {
        order_t order = order_of(self->job, program, program->dataset);
        batches = order_batches(&order, 1);
    }
    for (int64_t batch = 0; batch < batches && !is_asked_to_stop(self); batch++)
        TRY(enqueue(self, stage_of(self, program), step, batch, batch + 1 == batches));
    return drain(self);
}

/* A result may be NaN for good reasons, and then each scan leads here. So this counts towards a scan's cost. */
static shoal_status_t examine_variables(trainer_t *self) {
    TRY(drain(self));
    uint64_t start_ns = clock_now_ns();
    self->saw_nan = false;
    TRY(trainer_verify(self)); /* a flipped bit is repaired there */
    TRY(variables_examine(self->cluster, &self->guard));
    nan_guard_rest(&self->guard, self->scan_ns + clock_now_ns() - start_ns);
    return NULL;
}

static bool hears_last_call(trainer_t *self) {
    if (!job_take_last_call(self->cluster) || !job_keeps_checkpoints(self->job))
        return false;
    progress_notice(LOG_LEVEL_WARNING, trainer_fields(self), "all workers are draining; saving a checkpoint");
    return true;
}

static shoal_status_t run_steps(trainer_t *self) {
    const job_t *job = self->job;
    int64_t step = self->steps_done, every = job->evaluate ? job->evaluate->every : 0;
    /* A step that a checkpoint left half done is always finished. */
    for (size_t first = self->next_program; step < job->steps && (first || !is_asked_to_stop(self)); first = 0) {
        if (every && step && step % every == 0 && !first) {
            TRY(evaluate(self, step));
            if (self->stop.is_asked)
                break;
        }
        TRY(enqueue_step(self, step++, first));
        TRY(self->saw_nan ? examine_variables(self) : nan_guard_verdict(&self->guard));
        if (hears_last_call(self) || checkpointer_is_due(&self->checkpointer, step)) {
            TRY(drain(self));
            self->steps_done = step;
            TRY(checkpointer_save(&self->checkpointer, trainer_resume_point(self)));
        }
    }
    TRY(job->evaluate ? evaluate(self, step) : drain(self));
    self->steps_done = step;
    return NULL;
}

/* Cancels from the newest back, so that nothing commits after a launch that did not. */
static void cancel_queue(trainer_t *self) {
    for (size_t i = self->queue.count; i-- > 0;)
        if (self->queue.items[i].launch->event)
            shoal_event_cancel(self->queue.items[i].launch->event);
}

static bool has_committed(launch_t *launch) {
    shoal_status_t outcome = launch_wait(launch);
    shoal_status_free(outcome);
    return !outcome;
}

/* Reports what has committed, and cancels the rest. Returns whether the variables are then as at
 * trainer_resume_point. */
static bool come_to_rest(trainer_t *self) {
    cancel_queue(self);
    while (self->queue.count > self->queue_is_broken && has_committed(self->queue.items[0].launch))
        shoal_status_free(retire(self));
    /* One that committed, but whose results were not all routed or read, leaves no resume point that describes the
     * variables. */
    bool any_committed = false;
    VEC_EACH (queued, &self->queue) {
        shoal_status_t outcome = queued->launch->event ? shoal_event_wait(queued->launch->event) : NULL;
        any_committed |= queued->launch->event && !outcome && queued->launch->stage->source->role == JOB_ROLE_STEP;
        shoal_status_free(outcome);
    }
    return !any_committed && !self->stop.at_once;
}

/* A call that `interrupted` ended says only that it was cancelled. */
static shoal_status_t explain_timeout(trainer_t *self, shoal_status_t status) {
    if (shoal_status_code(status) != SHOAL_CANCELLED || self->stop.is_asked || !self->overdue)
        return status;
    shoal_status_free(status);
    cancel_queue(self);
    status = status_errorf(SHOAL_DEADLINE_EXCEEDED, "it took longer than the timeout of %g s",
                           (double)self->job->timeout_ns / NS_PER_S);
    return status_hint(name_launch(self->overdue, status), "if it only needs more time, raise `timeout` in %s",
                       self->job->path);
}

shoal_status_t trainer_initialize(trainer_t *self) {
    self->steps_done = self->checkpointer.step;
    if (self->steps_done) {
        self->next_program = self->checkpointer.found.next_program;
        results_resume(&self->results, self->next_program ? self->checkpointer.found.line : "");
        return checkpointer_restore(&self->checkpointer, self->stages);
    }
    for (size_t i = 0; i < self->job->programs.count; i++)
        TRY(stage_set_variables(&self->stages[i]));
    shoal_status_t status = self->job->init ? enqueue(self, stage_of(self, self->job->init), INIT_STEP, 0, true) : NULL;
    return explain_timeout(self, status ? status : drain(self));
}

shoal_status_t trainer_train(trainer_t *self) {
    if (is_asked_to_stop(self))
        return status_errorf(SHOAL_CANCELLED, "stopped before the first step");
    self->phase = TRAINING;
    shoal_status_t status = explain_timeout(self, run_steps(self));
    progress_pause(&self->progress);
    self->phase = SAVING;
    self->is_intact = !status || come_to_rest(self);
    if (!self->stop.is_asked || shoal_status_code(status) != SHOAL_CANCELLED)
        return status;
    shoal_status_free(status);
    if (self->is_intact && !self->next_program)
        return NULL;
    return status_errorf(SHOAL_CANCELLED, "stopped in step %" PRId64 "; variables.safetensors was not written",
                         self->steps_done);
}

void trainer_close(trainer_t *self) {
    if (self->cluster)
        shoal_job_close(self->cluster);
    checkpointer_close(&self->checkpointer);
    data_checksums_destroy(&self->checksums);
    results_free(&self->results);
    VEC_EACH (queued, &self->queue)
        launch_destroy(&queued->launch);
    for (size_t i = 0; i < self->job->programs.count; i++)
        stage_free(&self->stages[i]);
    VEC_FREE(&self->queue);
    shoal_status_free(self->unverified);
}
