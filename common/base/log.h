/* Lines on stderr, for the programs and the JAX plugin. libshoal never logs.
 *
 * SHOAL_LOG=debug|info|warning|error sets the least level shown, and SHOAL_LOG_FORMAT=text|json the form. Whatever a
 * line holds is made printable here, so callers pass names as they are. */
#pragma once

#include <stdint.h>

#include "common/base/status.h"

typedef enum { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR } log_level_t;

/* What a line is about. Zero and NULL are left out. */
typedef struct {
    uint64_t job;
    const char *job_name;
    bool has_step;
    uint64_t step;
    const char *worker;
} log_fields_t;

/* `source` is who speaks: "coordinator", or a worker's name. */
void log_line(log_level_t level, const char *source, const char *format, ...) PRINTF_LIKE(3);
void log_about(log_level_t level, const char *source, log_fields_t fields, const char *format, ...) PRINTF_LIKE(4);
/* A worker speaks of itself. */
#define log_worker(level, name, ...) log_about(level, name, (log_fields_t){.worker = (name)}, __VA_ARGS__)

/* For whoever ran the command, whatever SHOAL_LOG says. As text it has no time, and keeps its indented lines. */
void log_to_user(log_level_t level, log_fields_t fields, const char *format, ...) PRINTF_LIKE(3);

bool log_is_json(void);
/* For this process and those that it starts. Call it before there are threads. NULL changes nothing. */
void log_choose_format(const char *name);
/* Whose errors these are, in JSON: "client" unless a server says otherwise. Likewise before there are threads. */
void log_choose_source(const char *source);
