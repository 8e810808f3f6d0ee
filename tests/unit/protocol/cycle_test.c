#include <criterion/criterion.h>

#include "common/base/memory.h"
#include "common/protocol/cycle.h"
#include "common/protocol/placement.h"

enum { LONGEST = 40 };

static size_t plain_period(const int64_t *items, size_t count) {
    for (size_t period = 1; period < count; period++) {
        size_t i = period;
        while (i < count && items[i] - items[i - period] == items[period] - items[0])
            i++;
        if (i == count)
            return period;
    }
    return count;
}

/* Cycles, half of them with one item spoilt. */
Test(cycle, is_the_shortest_and_gives_the_list_and_its_range) {
    for (uint64_t seed = 0; seed < 5000; seed++) {
        uint64_t random = seed;
        size_t count = 1 + random_next(&random) % LONGEST, period = 1 + random_next(&random) % 8;
        int64_t items[LONGEST], rise = (int64_t)(random_next(&random) % 5) - 2, least = INT32_MAX, most = INT32_MIN;
        for (size_t i = 0; i < count; i++)
            items[i] = i < period ? (int64_t)(random_next(&random) % 3) - 1 : items[i - period] + rise;
        items[random_next(&random) % count] += (int64_t)(seed % 2);
        wire_INTS first = cycle_find((wire_INTS){items, count}, &rise);
        cr_assert_eq(first.count, plain_period(items, count), "seed %lu", seed);
        size_t wrong = 0;
        for (size_t i = 0; i < count; i++) {
            wrong += cycle_at(first, rise, i) != items[i];
            least = MIN(least, items[i]);
            most = MAX(most, items[i]);
        }
        cr_assert(!wrong && cycle_is_within(first, rise, count, least, most) &&
                      !cycle_is_within(first, rise, count, least + 1, most) &&
                      !cycle_is_within(first, rise, count, least, most - 1),
                  "seed %lu", seed);
    }
}

Test(cycle, that_is_empty_too_long_or_wraps_round_is_refused) {
    const int64_t zeros[3] = {0};
    cr_assert_not(cycle_is_within((wire_INTS){zeros, 0}, 0, 2, 0, 0));
    cr_assert_not(cycle_is_within((wire_INTS){zeros, 3}, 0, 2, 0, 0));
    cr_assert_not(cycle_is_within((wire_INTS){zeros, 1}, INT64_MIN, 3, 0, 0));
}

Test(placement, finds_the_worker_of_each_device) {
    msg_peer_t peers[LONGEST] = {0};
    for (size_t count = 1; count <= LONGEST; count++) {
        for (size_t device = LONGEST; device-- > 0;)
            peers[device * count / LONGEST].first_device = device;
        msg_placement_t placement = {.peers = {peers, count}};
        size_t wrong = 0;
        for (size_t device = 0; device < LONGEST; device++) {
            wrong += placement_peer_of(&placement, device) != device * count / LONGEST;
            for (size_t peer = 0; peer < count; peer++)
                wrong += placement_is_on(&placement, peer, device) != (peer == device * count / LONGEST);
        }
        cr_assert_eq(wrong, 0, "on %zu workers", count);
    }
}
