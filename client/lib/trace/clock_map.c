#include "client/lib/trace/clock_map.h"

#include <assert.h>

/* Past this the older half goes. That still reaches back seven minutes, for the start of a long span. */
#define MAX_KNOTS 16384

void clock_map_free(clock_map_t *self) {
    VEC_FREE(&self->knots);
}

int64_t clock_map_extend(clock_map_t *self, uint64_t theirs_ns, int64_t offset_ns) {
    if (self->knots.count) {
        knot_t last = self->knots.items[self->knots.count - 1];
        if (theirs_ns <= last.theirs_ns)
            return last.offset_ns;
        int64_t most_ns = (int64_t)((theirs_ns - last.theirs_ns) / 2);
        if (offset_ns - last.offset_ns > most_ns)
            offset_ns = last.offset_ns + most_ns;
    }
    if (self->knots.count == MAX_KNOTS)
        VEC_REMOVE(&self->knots, 0, MAX_KNOTS / 2);
    VEC_PUSH(&self->knots, (knot_t){theirs_ns, offset_ns});
    return offset_ns;
}

uint64_t clock_map_apply(const clock_map_t *self, uint64_t theirs_ns) {
    assert(self->knots.count);
    size_t index = self->knots.count - 1;
    while (index && self->knots.items[index].theirs_ns > theirs_ns) /* nearly all spans are recent */
        index--;
    const knot_t *knot = &self->knots.items[index], *next = knot + 1;
    int64_t offset_ns = knot->offset_ns;
    if (index + 1 < self->knots.count && theirs_ns > knot->theirs_ns)
        offset_ns += (int64_t)((double)(next->offset_ns - knot->offset_ns) * (double)(theirs_ns - knot->theirs_ns) /
                               (double)(next->theirs_ns - knot->theirs_ns));
    return theirs_ns - (uint64_t)offset_ns;
}
