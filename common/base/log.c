#include "common/base/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/text.h"

static const char *const level_names[] = {"debug", "info", "warning", "error"};

static log_level_t least_level(void) {
    const char *name = getenv("SHOAL_LOG");
    for (size_t level = 0; name && level < COUNT_OF(level_names); level++)
        if (strcmp(name, level_names[level]) == 0)
            return (log_level_t)level;
    return LOG_LEVEL_INFO;
}

void log_line(log_level_t level, const char *source, const char *format, ...) {
    if (level < least_level())
        return;
    uint64_t now_ns = clock_wall_ns();
    time_t seconds = (time_t)(now_ns / NS_PER_S);
    struct tm parts;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&seconds, &parts));
    text_t line = {0};
    text_printf(&line, "%s.%03uZ %s %s: ", stamp, (unsigned)(now_ns % NS_PER_S / NS_PER_MS), level_names[level],
                source);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&line, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < line.size; i++)
        if ((unsigned char)line.data[i] < 0x20)
            line.data[i] = ' ';
    text_puts(&line, "\n");
    fputs(line.data, stderr);
    text_free(&line);
}
