/* The lines of results.jsonl and evaluation.jsonl. Each is written as soon as its launches have committed, which is
 * before a snapshot has compared their replicas. So launches are kept until then, and if one proves to have been
 * wrong, the lines from there on are written again. */
#pragma once

#include "client/cli/run/output.h"
#include "client/cli/run/stage.h"

/* The lines that have been begun, and wait for more launches. */
typedef struct {
    text_t step;
    VEC(double) totals; /* of an evaluation */
} open_lines_t;

typedef struct {
    launch_t *launch;
    bool is_last;      /* of its step, or of its evaluation */
    size_t line_bytes; /* that it added to its file */
} reported_t;

typedef struct {
    output_t *output;
    VEC(reported_t) unverified; /* oldest first */
    open_lines_t before, after; /* those launches */
    text_t last_evaluation;     /* JSON */
} results_t;

/* What has been said of a step that is half done; and going on from that. */
const char *results_open_line(const results_t *self);
void results_resume(results_t *self, const char *open_line);
/* Takes a launch that has committed, which stays valid until the next call of results_verify. */
SHOAL_MUST_USE shoal_status_t results_add(results_t *self, launch_t *launch, bool is_last);
/* Lets go of the launches that a snapshot has covered, and rewrites the lines that were wrong. It never waits. */
SHOAL_MUST_USE shoal_status_t results_verify(results_t *self);
void results_free(results_t *self);
