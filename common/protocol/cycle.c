#include "common/protocol/cycle.h"

#include "common/base/memory.h"

static int64_t difference_at(wire_INTS list, size_t index) {
    return list.items[index + 1] - list.items[index];
}

/* The list rises evenly from cycle to cycle exactly where its differences repeat. Their period is their count, less the
 * longest run that both starts and ends them. */
wire_INTS cycle_find(wire_INTS list, int64_t *out_rise) {
    *out_rise = 0;
    if (list.count < 2)
        return list;
    size_t differences = list.count - 1, *border = NEW_ARRAY(size_t, differences);
    for (size_t i = 1, length = 0; i < differences; i++) {
        while (length && difference_at(list, i) != difference_at(list, length))
            length = border[length - 1];
        length += difference_at(list, i) == difference_at(list, length);
        border[i] = length;
    }
    size_t period = differences - border[differences - 1];
    free(border);
    *out_rise = list.items[period] - list.items[0];
    return (wire_INTS){list.items, period};
}

bool cycle_is_within(wire_INTS first, int64_t rise, size_t count, int64_t least, int64_t most) {
    bool is_within = first.count && first.count <= count && rise >= INT32_MIN && rise <= INT32_MAX;
    for (size_t i = 0; is_within && i < first.count; i++) {
        int64_t early = first.items[i], late = cycle_at(first, rise, count - 1 - i);
        is_within = MIN(early, late) >= least && MAX(early, late) <= most;
    }
    return is_within;
}
