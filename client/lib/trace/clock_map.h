/* Another process's clock, on ours.
 *
 * Estimates of the offset keep coming, but spans that are written cannot move. So the map is made of straight pieces:
 * it never changes for a time that has passed, and never runs backwards, and what nests on one clock nests on the
 * other. A zeroed clock_map_t is ready. */
#pragma once

#include <stdint.h>

#include "common/base/vec.h"

typedef struct {
    uint64_t theirs_ns;
    int64_t offset_ns; /* their clock minus ours */
} knot_t;

typedef struct {
    VEC(knot_t) knots;
} clock_map_t;

void clock_map_free(clock_map_t *self);
/* Takes the map up to `theirs_ns`, and towards that offset. Returns the offset that it has reached. */
int64_t clock_map_extend(clock_map_t *self, uint64_t theirs_ns, int64_t offset_ns);
/* After the first clock_map_extend. */
uint64_t clock_map_apply(const clock_map_t *self, uint64_t theirs_ns);
