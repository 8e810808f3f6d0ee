/* Another process's clock, on ours.
 *
 * Estimates of the offset keep coming, but spans that are written cannot move. So the map is made of straight pieces:
 * it never changes for a time that has passed, and never runs backwards, and what nests on one clock nests on the
 * other. A zeroed timeline_t is ready. */
#pragma once

#include <stdint.h>

#include "common/base/vec.h"

typedef struct {
    uint64_t theirs_ns;
    int64_t offset_ns; /* their clock minus ours */
} knot_t;

typedef struct {
    VEC(knot_t) knots;
} timeline_t;

void timeline_free(timeline_t *self);
/* Takes the map up to `theirs_ns`, and towards that offset. Returns the offset that it has reached. */
int64_t timeline_extend(timeline_t *self, uint64_t theirs_ns, int64_t offset_ns);
/* After the first timeline_extend. */
uint64_t timeline_map(const timeline_t *self, uint64_t theirs_ns);
