#include "common/observe/metrics/metrics.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/printable.h"

static void declare(metrics_t *self, const char *name, const char *type, const char *help) {
    self->family = name;
    text_printf(self->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_gauge(metrics_t *self, const char *name, const char *help) {
    declare(self, name, "gauge", help);
}

void metrics_counter(metrics_t *self, const char *name, const char *help) {
    declare(self, name, "counter", help);
}

/* Prometheus drops a whole scrape for one label that is not UTF-8. */
static void append_label_value(text_t *text, const char *value) {
    text_t printable = {0};
    printable_append(&printable, value);
    for (const char *c = text_string(&printable); *c; c++) {
        if (*c == '"' || *c == '\\')
            text_puts(text, "\\");
        text_append(text, c, 1);
    }
    text_free(&printable);
}

void metrics_sample(metrics_t *self, const char *const *labels, double value) {
    text_puts(self->text, self->family);
    for (size_t i = 0; labels && labels[i]; i += 2) {
        text_printf(self->text, "%s%s=\"", i ? "," : "{", labels[i]);
        append_label_value(self->text, labels[i + 1]);
        text_puts(self->text, labels[i + 2] ? "\"" : "\"}");
    }
    if (isfinite(value))
        text_printf(self->text, " %.15g\n", value);
    else
        text_puts(self->text, isnan(value) ? " NaN\n" : value > 0 ? " +Inf\n" : " -Inf\n");
}

static double resident_bytes(void) {
    char line[128] = "", *rest = line;
    FILE *file = fopen("/proc/self/statm", "re");
    if (file && fgets(line, sizeof line, file))
        strtoull(line, &rest, 10);
    if (file)
        fclose(file);
    return strtod(rest, NULL) * (double)sysconf(_SC_PAGESIZE);
}

void metrics_of_process(metrics_t *self, const char *role, uint64_t started_wall_ns) {
    struct timespec used = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    metrics_gauge(self, "shoal_build_info", "Always 1; the labels say what this process is.");
    metrics_sample(self, LABELS("role", role, "version", SHOAL_VERSION), 1);
    metrics_gauge(self, "process_start_time_seconds", "When the process started, since 1970.");
    metrics_sample(self, NULL, (double)started_wall_ns / NS_PER_S);
    metrics_counter(self, "process_cpu_seconds_total", "Processor time that the process has used.");
    metrics_sample(self, NULL, (double)used.tv_sec + (double)used.tv_nsec / NS_PER_S);
    metrics_gauge(self, "process_resident_memory_bytes", "The process's resident memory.");
    metrics_sample(self, NULL, resident_bytes());
}
