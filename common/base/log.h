/* Lines on stderr, for the coordinator and the worker. libshoal never logs.
 * SHOAL_LOG=debug|info|warning|error sets the least level shown. */
#pragma once

#include "common/base/status.h"

typedef enum { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR } log_level_t;

/* `source` is who speaks: "coordinator", or a worker's name. */
void log_line(log_level_t level, const char *source, const char *format, ...) PRINTF_LIKE(3);
