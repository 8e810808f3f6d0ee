/* A long list of integers as its first few, which then repeat, `rise` higher each time. A whole list is such a cycle
 * too.
 *
 * Tables with an item for each of a job's devices reach workers in this form. Otherwise each worker would pay for all
 * the others' devices. */
#pragma once

#include "schemas/messages.h"

/* The shortest cycle. It points into `list`, whose items must be within 32 bits. */
wire_INTS cycle_find(wire_INTS list, int64_t *out_rise);

/* `first` is not empty. */
static inline int64_t cycle_at(wire_INTS first, int64_t rise, size_t index) {
    if (index < first.count)
        return first.items[index];
    return (int64_t)((uint64_t)first.items[index % first.count] + index / first.count * (uint64_t)rise);
}

/* Whether it can stand for a list of `count` items, all of them from `least` to `most`. Those three are within 32 bits.
 */
bool cycle_is_within(wire_INTS first, int64_t rise, size_t count, int64_t least, int64_t most);
