/* The bytes of a trace on disk: a list that is closed after every write, so that a killed client leaves a file to open.
 */
#pragma once

#include "common/base/text.h"
#include "schemas/messages.h"

typedef struct {
    int fd;
    uint64_t size;  /* written, without the closing bracket */
    text_t pending; /* append events here */
    int error;      /* of the first write that failed; nothing is written after it */
} sink_t;

/* ALREADY_EXISTS if another trace is being written there. It replaces only a trace or an empty file. */
SHOAL_MUST_USE shoal_status_t sink_open(sink_t *self, const char *path);
void sink_flush(sink_t *self);
void sink_close(sink_t *self);
