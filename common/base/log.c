#include "common/base/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/door.h"
#include "common/base/printable.h"
#include "common/base/quote.h"

static const char *const level_names[] = {"debug", "info", "warning", "error"};
static const char *own_source = "client";

static log_level_t least_level(void) {
    const char *name = getenv("SHOAL_LOG");
    for (size_t level = 0; name && level < COUNT_OF(level_names); level++)
        if (strcasecmp(name, level_names[level]) == 0)
            return (log_level_t)level;
    return LOG_LEVEL_INFO;
}

bool log_is_json(void) {
    const char *name = getenv("SHOAL_LOG_FORMAT");
    return name && strcasecmp(name, "json") == 0;
}

void log_choose_format(const char *name) {
    if (name)
        setenv("SHOAL_LOG_FORMAT", name, true);
}

void log_choose_source(const char *source) {
    own_source = source;
}

static void append_time(text_t *line) {
    uint64_t now_ns = clock_wall_ns();
    time_t seconds = (time_t)(now_ns / NS_PER_S);
    struct tm parts;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&seconds, &parts));
    text_printf(line, "%s.%03uZ", stamp, (unsigned)(now_ns % NS_PER_S / NS_PER_MS));
}

static void append_name(text_t *line, bool as_json, const char *key, const char *name) {
    if (!name || !*name)
        return;
    text_printf(line, as_json ? ",\"%s\":" : " %s=", key);
    if (as_json || name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./")])
        quote_printable(line, name);
    else
        text_puts(line, name);
}

static void append_fields(text_t *line, bool as_json, log_fields_t fields) {
    if (fields.job)
        text_printf(line, as_json ? ",\"job\":\"%016" PRIx64 "\"" : " job=%016" PRIx64, fields.job);
    append_name(line, as_json, "job_name", fields.job_name);
    if (fields.has_step)
        text_printf(line, as_json ? ",\"step\":%" PRIu64 : " step=%" PRIu64, fields.step);
    append_name(line, as_json, "worker", fields.worker);
}

static void append_json(text_t *line, log_level_t level, const char *source, log_fields_t fields, const char *message) {
    text_puts(line, "{\"time\":\"");
    append_time(line);
    text_printf(line, "\",\"level\":\"%s\"", level_names[level]);
    append_name(line, true, "source", source);
    append_fields(line, true, fields);
    text_t shown = {0};
    printable_append_message(&shown, message, "\n  ");
    text_puts(line, ",\"message\":");
    quote_json(line, text_string(&shown));
    text_puts(line, "}");
    text_free(&shown);
}

/* `source` is NULL for a line to the user. One write keeps the line whole among those of other threads. */
static void write_line(log_level_t level, const char *source, log_fields_t fields, const char *format,
                       va_list arguments) {
    text_t text = {0}, line = {0}, suffix = {0};
    text_vprintf(&text, format, arguments);
    door_show(&text);
    const char *message = text_string(&text);
    if (log_is_json()) {
        append_json(&line, level, source ? source : own_source, fields, message);
    } else {
        if (source) {
            append_time(&line);
            text_printf(&line, " %s ", level_names[level]);
            printable_append(&line, source);
            text_puts(&line, ": ");
        }
        printable_append_message(&line, message, source ? "; " : "\n  ");
        append_fields(&suffix, false, fields);
    }
    if (suffix.size)
        text_printf(&line, " [%s]", suffix.data + 1);
    text_puts(&line, "\n");
    fputs(line.data, stderr);
    text_free(&suffix);
    text_free(&line);
    text_free(&text);
}

void log_line(log_level_t level, const char *source, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (level >= least_level())
        write_line(level, source, (log_fields_t){0}, format, arguments);
    va_end(arguments);
}

void log_about(log_level_t level, const char *source, log_fields_t fields, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (level >= least_level())
        write_line(level, source, fields, format, arguments);
    va_end(arguments);
}

void log_to_user(log_level_t level, log_fields_t fields, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(level, NULL, fields, format, arguments);
    va_end(arguments);
}
