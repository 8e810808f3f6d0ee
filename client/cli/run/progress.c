#include "client/cli/run/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/printable.h"

#define CLEAR_LINE "\r\033[K"

static bool is_terminal(void) {
    return isatty(STDERR_FILENO) && !log_is_json();
}

progress_t progress_start(int64_t total_steps, bool quiet) {
    return (progress_t){.quiet = quiet, .is_terminal = is_terminal(), .total_steps = total_steps};
}

void progress_offer(progress_t *self, const char *name, double value) {
    self->name = self->name ? self->name : name;
    if (self->name == name) {
        self->sum += value;
        self->count++;
        self->step_sum += value;
        self->step_count++;
    }
}

shoal_progress_t progress_of_step(const progress_t *self, int64_t step) {
    return (shoal_progress_t){sizeof(shoal_progress_t), step, self->total_steps, self->step_count ? self->name : NULL,
                              self->step_count ? self->step_sum / (double)self->step_count : 0};
}

double progress_rate(const progress_t *self) {
    uint64_t elapsed_ns = self->step_ns - self->first_ns;
    return elapsed_ns ? (double)(self->step - self->first_step) * NS_PER_S / (double)elapsed_ns : 0;
}

static void append_time(text_t *line, double seconds) {
    if (seconds < 100)
        text_printf(line, "%.0f s", seconds);
    else if (seconds < 100 * 60)
        text_printf(line, "%.0f min", seconds / 60);
    else
        text_printf(line, "%.1f h", seconds / 3600);
}

static void show(progress_t *self) {
    text_t line = {0};
    double rate = progress_rate(self);
    text_printf(&line, "step %" PRId64 "/%" PRId64, self->step, self->total_steps);
    if (self->count)
        text_printf(&line, "  %s %.4g", self->name, self->sum / (double)self->count);
    if (rate > 0) {
        text_printf(&line, "  %.*f steps/s  ", rate < 10 ? 2 : 0, rate);
        append_time(&line, (double)(self->total_steps - self->step) / rate);
        text_puts(&line, " left");
    }
    if (self->is_terminal) {
        text_t shown = {0};
        printable_append(&shown, line.data);
        fprintf(stderr, CLEAR_LINE "%s", shown.data);
        text_free(&shown);
    } else {
        self->job.has_step = true;
        self->job.step = (uint64_t)self->step - 1;
        progress_line(LOG_LEVEL_INFO, self->job, line.data);
    }
    text_free(&line);
    self->line_open = self->is_terminal;
    self->shown_ns = self->step_ns;
    self->sum = 0;
    self->count = 0;
}

void progress_advance(progress_t *self, int64_t step) {
    self->step = step;
    self->step_sum = 0;
    self->step_count = 0;
    self->step_ns = clock_now_ns();
    if (!self->first_ns) {
        self->first_ns = self->step_ns;
        self->first_step = step;
    }
    /* A log gets a line each second at first, and one a minute in the end. */
    uint64_t age_ns = self->step_ns - self->first_ns;
    uint64_t interval_ns =
        self->is_terminal ? NS_PER_S / 10 : NS_PER_S + (age_ns < 600 * NS_PER_S ? age_ns / 10 : 59 * NS_PER_S);
    if (!self->quiet &&
        (step == self->first_step || step == self->total_steps || self->step_ns - self->shown_ns >= interval_ns))
        show(self);
}

void progress_pause(progress_t *self) {
    if (self->line_open)
        fputc('\n', stderr);
    self->line_open = false;
}

log_fields_t progress_fields(const shoal_job_t *job, const char *name, int64_t step) {
    return (log_fields_t){job ? shoal_job_id(job) : 0, name, step >= 0, (uint64_t)step, NULL};
}

void progress_notice(log_level_t level, log_fields_t fields, const char *line) {
    if (is_terminal())
        fputs(CLEAR_LINE, stderr);
    log_to_user(level, fields, "%s", line);
}

void progress_line(log_level_t level, log_fields_t fields, const char *line) {
    progress_notice(level, log_is_json() ? fields : (log_fields_t){0}, line);
}
