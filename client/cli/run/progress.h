/* What `shoal run` shows on standard error: one line that is redrawn on a terminal, or a line now and then in a log. */
#pragma once

#include "common/base/log.h"
#include "common/base/text.h"
#include "shoal.h"

typedef struct {
    bool quiet, is_terminal, line_open;
    int64_t total_steps, step;
    int64_t first_step; /* the first that was seen done; the rate leaves out all before it */
    uint64_t first_ns, step_ns, shown_ns;
    const char *name; /* of the result that is shown */
    double sum;       /* of its values since the last line */
    int64_t count;
    log_fields_t job; /* for lines in JSON */
    double step_sum;  /* likewise, in the step that is under way */
    int64_t step_count;
} progress_t;

progress_t progress_start(int64_t total_steps, bool quiet);
/* The first name offered is the one shown, as a mean since the last line. */
void progress_offer(progress_t *self, const char *name, double value);
/* For shoal_job_report, before progress_advance. */
shoal_progress_t progress_of_step(const progress_t *self, int64_t step);
/* `step` steps are done. */
void progress_advance(progress_t *self, int64_t step);
/* Steps a second, or 0 before there are two. */
double progress_rate(const progress_t *self);
/* Ends the line on a terminal, before something else is printed. */
void progress_pause(progress_t *self);
/* What a line is about. `job` may be NULL, and `step` negative. */
log_fields_t progress_fields(const shoal_job_t *job, const char *name, int64_t step);
/* Both give a line of its own, from any thread. The second speaks for itself, and has its fields only in JSON. */
void progress_notice(log_level_t level, log_fields_t fields, const char *line);
void progress_line(log_level_t level, log_fields_t fields, const char *line);
