/* What the benchmark's servers share. tests/bench/server.py is their other end. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

/* Element `index` of a rank's operand. It is a small integer, so sums are exact in any order. */
static inline int32_t operand_at(int rank, size_t index) {
    return (int32_t)((index + 1) * (2 * (size_t)rank + 3) % 1021);
}

/* Of a rank's 32-bit elements, in their order. An answer is the sum over the ranks, modulo 2^32. */
static inline uint32_t checksum(int rank, const void *elements, size_t count) {
    uint64_t sum = (uint64_t)rank;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, (const char *)elements + i * sizeof bits, sizeof bits);
        sum = (sum ^ sum >> 32 ^ bits) * 0x9e3779b97f4a7c15;
    }
    return (uint32_t)(sum >> 32);
}

static inline double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
