#include "client/cli/run/results.h"

#include <inttypes.h>

#include "client/cli/run/json.h"
#include "client/cli/run/progress.h"
#include "common/tensor/element.h"
#include "common/tensor/shape.h"

/* Sums in a fixed order, so the totals are the same bits on any cluster. */
static void add_to_totals(open_lines_t *lines, const launch_t *launch) {
    size_t start = 0;
    VEC_EACH (reading, &launch->readings) {
        size_t count = shape_elements(&reading->slot->shape);
        while (lines->totals.count < start + count)
            VEC_PUSH(&lines->totals, 0);
        for (int64_t replica = 0; reading->data->size && replica < launch->stage->job->replicas; replica++)
            for (int64_t k = 0; k < shape_elements(&reading->shapes[replica]); k++)
                lines->totals.items[start + k] +=
                    element_get_double(reading->slot->shape.dtype, reading_data(reading, replica), k);
        start += count;
    }
}

static void format_evaluation(double *totals, const launch_t *last, text_t *line) {
    const job_program_t *program = last->stage->source;
    int64_t rows = program->dataset ? program->dataset->rows : last->stage->job->replicas;
    line->size = 0;
    text_printf(line, "{\"step\": %" PRId64 ", \"rows\": %" PRId64, last->step, rows);
    VEC_EACH (slot, &program->results) {
        if (!slot->name)
            continue;
        shoal_shape_t shape = shape_make(SHOAL_F64, slot->shape.rank, slot->shape.dims);
        for (int64_t i = 0; slot->reduce == JOB_REDUCE_MEAN && i < shape_elements(&shape); i++)
            totals[i] /= (double)rows;
        json_append_key(line, slot->name);
        json_append_tensor(line, &shape, totals);
        totals += shape_elements(&shape);
    }
}

static output_file_t file_of(const launch_t *launch) {
    return launch->stage->source->role == JOB_ROLE_EVALUATE ? OUTPUT_EVALUATION : OUTPUT_RESULTS;
}

static void extend(open_lines_t *lines, const launch_t *launch) {
    if (file_of(launch) == OUTPUT_EVALUATION) {
        add_to_totals(lines, launch);
        return;
    }
    if (!lines->step.size)
        text_printf(&lines->step, "{\"step\": %" PRId64, launch->step);
    launch_append_json(launch, &lines->step);
}

static void close_line(open_lines_t *lines, const launch_t *last) {
    if (file_of(last) == OUTPUT_EVALUATION)
        lines->totals.count = 0;
    else
        lines->step.size = 0;
}

static shoal_status_t report(results_t *self, reported_t *reported) {
    const launch_t *launch = reported->launch;
    extend(&self->after, launch);
    if (!reported->is_last)
        return NULL;
    text_t *line = file_of(launch) == OUTPUT_EVALUATION ? &self->last_evaluation : &self->after.step;
    if (file_of(launch) == OUTPUT_EVALUATION)
        format_evaluation(self->after.totals.items, launch, line);
    text_puts(line, "}");
    shoal_status_t status = output_append(self->output, file_of(launch), line->data);
    reported->line_bytes = status ? 0 : line->size + 1;
    close_line(&self->after, launch);
    return status;
}

const char *results_open_line(const results_t *self) {
    return self->after.step.size ? self->after.step.data : "";
}

void results_resume(results_t *self, const char *open_line) {
    text_puts(&self->before.step, open_line);
    text_puts(&self->after.step, open_line);
}

shoal_status_t results_add(results_t *self, launch_t *launch, bool is_last) {
    VEC_PUSH(&self->unverified, (reported_t){launch, is_last, 0});
    return report(self, &self->unverified.items[self->unverified.count - 1]);
}

static shoal_status_t rewrite(results_t *self) {
    size_t bytes[OUTPUT_FILE_COUNT] = {0};
    VEC_EACH (reported, &self->unverified)
        bytes[file_of(reported->launch)] += reported->line_bytes;
    for (output_file_t file = 0; file < OUTPUT_FILE_COUNT; file++)
        if (bytes[file])
            TRY(output_retract(self->output, file, bytes[file]));
    self->after.step.size = self->after.totals.count = 0;
    text_append(&self->after.step, text_string(&self->before.step), self->before.step.size);
    VEC_EACH (total, &self->before.totals)
        VEC_PUSH(&self->after.totals, *total);
    VEC_EACH (reported, &self->unverified)
        TRY(report(self, reported));
    return output_sync(self->output);
}

static void tell_of_rewrite(const launch_t *first, const launch_t *last) {
    const stage_t *stage = first->stage;
    text_t line = {0};
    text_printf(&line, "results of steps %" PRId64 " to %" PRId64 " were wrong, and have been written again",
                first->step, last->step);
    progress_notice(LOG_LEVEL_WARNING, progress_fields(stage->cluster, stage->job->name, last->step), line.data);
    text_free(&line);
}

shoal_status_t results_verify(results_t *self) {
    size_t verified = 0;
    const launch_t *first_wrong = NULL, *last_wrong = NULL;
    for (; verified < self->unverified.count; verified++) {
        launch_t *launch = self->unverified.items[verified].launch;
        shoal_verdict_t verdict = SHOAL_UNVERIFIED;
        TRY(launch_verify(launch, &verdict));
        if (verdict == SHOAL_UNVERIFIED)
            break;
        last_wrong = verdict == SHOAL_CORRECTED ? launch : last_wrong;
        first_wrong = first_wrong ? first_wrong : last_wrong;
    }
    if (first_wrong) {
        TRY(status_context(rewrite(self), "rewriting results that were wrong"));
        tell_of_rewrite(first_wrong, last_wrong);
    }
    for (size_t i = 0; i < verified; i++) {
        reported_t *reported = &self->unverified.items[i];
        (reported->is_last ? close_line : extend)(&self->before, reported->launch);
        launch_destroy(&reported->launch);
    }
    if (verified)
        VEC_REMOVE(&self->unverified, 0, verified);
    return NULL;
}

void results_free(results_t *self) {
    VEC_EACH (reported, &self->unverified)
        launch_destroy(&reported->launch);
    VEC_FREE(&self->unverified);
    text_free(&self->before.step);
    text_free(&self->after.step);
    VEC_FREE(&self->before.totals);
    VEC_FREE(&self->after.totals);
    text_free(&self->last_evaluation);
}
