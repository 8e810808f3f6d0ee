/* A value over a job's steps, in bounded memory: when it is full, neighbours merge. A zeroed curve_t is empty. */
#pragma once

#include "common/base/vec.h"
#include "schemas/messages.h"

typedef struct {
    VEC(msg_point_t) points; /* each is the mean of 2^merges samples, and has the step of the last */
    unsigned merges;
    uint64_t in_last; /* the last point may have fewer */
} curve_t;

/* A step that is not past the last, as in a replay, is left out. */
void curve_add(curve_t *self, uint64_t step, double value);
void curve_free(curve_t *self);
