/* Prometheus's text format. Declare a family, then give its samples:
 *
 *     metrics_t out = {body};
 *     metrics_gauge(&out, "shoal_jobs", "Jobs in each state.");
 *     metrics_sample(&out, LABELS("state", "running"), 2); */
#pragma once

#include "common/base/text.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
/* Names and values in turn. A value may hold any bytes. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    text_t *text;
    const char *family;
} metrics_t;

void metrics_gauge(metrics_t *self, const char *name, const char *help);
void metrics_counter(metrics_t *self, const char *name, const char *help);
/* `labels` may be NULL. */
void metrics_sample(metrics_t *self, const char *const *labels, double value);
/* The families that every Shoal process has: its version, its start, and what it takes of its host. */
void metrics_of_process(metrics_t *self, const char *role, uint64_t started_wall_ns);
