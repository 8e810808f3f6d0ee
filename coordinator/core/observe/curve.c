#include "coordinator/core/observe/curve.h"

#include <assert.h>

#include "common/base/bounds.h"

static void halve(curve_t *self) {
    assert(self->points.count % 2 == 0);
    msg_point_t *points = self->points.items;
    self->points.count /= 2;
    for (size_t i = 0; i < self->points.count; i++)
        points[i] = (msg_point_t){.step = points[2 * i + 1].step,
                                  .value = points[2 * i].value / 2 + points[2 * i + 1].value / 2};
    self->merges++;
}

void curve_add(curve_t *self, uint64_t step, double value) {
    msg_point_t *last = self->points.count ? &self->points.items[self->points.count - 1] : NULL;
    if (last && step <= last->step)
        return;
    if (last && self->in_last < 1ULL << self->merges) {
        double count = (double)++self->in_last;
        *last = (msg_point_t){.step = step, .value = last->value * ((count - 1) / count) + value / count};
        return;
    }
    if (self->points.count == MAX_CURVE_POINTS)
        halve(self);
    VEC_PUSH(&self->points, (msg_point_t){.step = step, .value = value});
    self->in_last = 1;
}

void curve_free(curve_t *self) {
    VEC_FREE(&self->points);
}
