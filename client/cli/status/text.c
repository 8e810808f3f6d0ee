#include "client/cli/status/text.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "client/cli/table.h"
#include "common/base/printable.h"

#define SPARK_COLUMNS 48

static const char *job_id(arena_t *arena, uint64_t job) {
    return job ? arena_printf(arena, "%016" PRIx64, job) : "";
}

static void add_workers(text_t *out, const msg_cluster_status_t *status) {
    static const char *const heads[] = {"WORKER", "STATE", "DEVICE", "DOMAIN", "ADDRESS", "MEMORY", "LAUNCHES", "JOB"};
    table_t table = {.columns = COUNT_OF(heads)};
    arena_t *arena = &table.arena;
    table_add_row(&table, heads);
    VEC_EACH (worker, &status->workers) {
        const char *memory = arena_printf(arena, "%s of %s", label_bytes(worker->memory_used_bytes).text,
                                          label_bytes(worker->memory_limit_bytes).text);
        table_add_row(&table,
                      (const char *[]){worker->name,
                                       arena_printf(arena, "%s%s", worker->state, worker->lag_ns ? ", slow" : ""),
                                       worker->device, worker->domain, worker->address, memory,
                                       arena_printf(arena, "%" PRIu64, worker->launches), job_id(arena, worker->job)});
    }
    table_finish(&table, out);
    VEC_EACH (worker, &status->workers) {
        printable_append(out, worker->problem);
        text_puts(out, *worker->problem ? "\n" : "");
    }
}

/* The caller ends the line. */
static void start_note(text_t *out, const msg_job_status_t *job) {
    text_printf(out, "%016" PRIx64 ": ", job->job);
}

static void add_pace(text_t *out, const msg_job_status_t *job) {
    msg_pace_t pace = job->pace;
    uint64_t busy_ns = pace.compute_ns + pace.collective_ns + pace.input_ns, whole_ns = MAX(pace.step_ns, busy_ns);
    double percent = 100 / (double)whole_ns;
    start_note(out, job);
    text_printf(out, "a step is %.0f%% compute, %.0f%% collectives, %.0f%% input, %.0f%% idle\n",
                (double)pace.compute_ns * percent, (double)pace.collective_ns * percent,
                (double)pace.input_ns * percent, (double)(whole_ns - busy_ns) * percent);
}

static void add_notes(text_t *out, const msg_cluster_status_t *status, const msg_job_status_t *job) {
    if (*job->reason) {
        start_note(out, job);
        printable_append(out, job->reason);
        text_puts(out, "\n");
    }
    if (job->pace.step_ns)
        add_pace(out, job);
    VEC_EACH (worker, &status->workers) {
        if (worker->job != job->job || !worker->lag_ns)
            continue;
        start_note(out, job);
        text_puts(out, "worker ");
        printable_append(out, worker->name);
        text_printf(out, " is a straggler: it takes %s longer each step than its peers\n",
                    label_duration(worker->lag_ns).text);
    }
}

void status_text_jobs(text_t *out, const msg_cluster_status_t *status) {
    static const char *const heads[] = {"JOB",     "NAME",    "USER",      "STATE", "STEP",
                                        "DEVICES", "WORKERS", "STEP TIME", "LOSS"};
    table_t table = {.columns = COUNT_OF(heads)};
    arena_t *arena = &table.arena;
    table_add_row(&table, heads);
    VEC_EACH (job, &status->jobs) {
        const char *total = job->total_steps ? arena_printf(arena, "/%" PRIu64, job->total_steps) : "";
        table_add_row(&table, (const char *[]){job_id(arena, job->job), job->name, job->user, job->state,
                                               arena_printf(arena, "%" PRId64 "%s", (int64_t)job->step, total),
                                               arena_printf(arena, "%" PRIu64, job->devices),
                                               arena_printf(arena, "%zu", job->workers.count),
                                               job->pace.step_ns ? label_duration(job->pace.step_ns).text : "",
                                               *job->loss_name ? arena_printf(arena, "%.4g", job->loss) : ""});
    }
    table_finish(&table, out);
    VEC_EACH (job, &status->jobs)
        add_notes(out, status, job);
}

void status_text_cluster(text_t *out, const msg_cluster_status_t *status, const char *address) {
    text_puts(out, "shoal ");
    printable_append(out, status->version);
    text_printf(out, " at %s: %zu worker%s, %zu job%s\n", address, status->workers.count,
                status->workers.count == 1 ? "" : "s", status->jobs.count, status->jobs.count == 1 ? "" : "s");
    if (status->jobs.count) {
        text_puts(out, "\n");
        status_text_jobs(out, status);
    }
    if (status->workers.count) {
        text_puts(out, "\n");
        add_workers(out, status);
    }
}

/* A value that is not finite is a "!". */
static const char *sparkline(arena_t *arena, const msg_point_t *points, size_t count, bool from_zero) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t columns = MIN(count, SPARK_COLUMNS);
    double means[SPARK_COLUMNS] = {0}, least = from_zero ? 0 : INFINITY, most = -INFINITY;
    for (size_t column = 0; column < columns; column++) {
        size_t first = column * count / columns, end = (column + 1) * count / columns;
        for (size_t i = first; i < end; i++)
            means[column] += points[i].value / (double)(end - first);
        least = isfinite(means[column]) ? fmin(least, means[column]) : least;
        most = isfinite(means[column]) ? fmax(most, means[column]) : most;
    }
    const char *line = "";
    for (size_t column = 0; column < columns; column++) {
        double height = fmax(fmin((means[column] - least) / (most - least), 1), 0);
        line = arena_printf(arena, "%s%s", line, isfinite(means[column]) ? bars[lround(height * 7)] : "!");
    }
    return line;
}

static void add_curves(text_t *out, const msg_cluster_status_t *status) {
    table_t table = {.columns = 3};
    VEC_EACH (job, &status->jobs) {
        const char *name = *job->name ? job->name : job_id(&table.arena, job->job);
        const char *times = sparkline(&table.arena, job->step_seconds.items, job->step_seconds.count, true);
        const char *losses = sparkline(&table.arena, job->losses.items, job->losses.count, false);
        if (*times)
            table_add_row(&table, (const char *[]){name, "step time", times});
        if (*losses)
            table_add_row(&table, (const char *[]){name, job->loss_name, losses});
    }
    text_puts(out, table.cells.count ? "\n" : "");
    table_finish(&table, out);
}

void status_text_history(text_t *out, const msg_cluster_status_t *status, size_t events) {
    add_curves(out, status);
    events = MIN(events, status->events.count);
    text_puts(out, events ? "\n" : "");
    for (size_t i = 0; i < events; i++) {
        const msg_event_t *event = &status->events.items[status->events.count - 1 - i];
        char clock[16] = "";
        struct tm local;
        if (localtime_r(&(time_t){(time_t)(event->time_ms / 1000)}, &local))
            strftime(clock, sizeof clock, "%H:%M:%S", &local);
        text_printf(out, "%s %s ", clock, event->is_fault ? "!" : " ");
        printable_append(out, event->text);
        text_puts(out, "\n");
    }
}
