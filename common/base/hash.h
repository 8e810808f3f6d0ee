/* Digests of content, and seeded random numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t high, low;
} digest_t;

/* XXH3: fast, and finds accidents only. */
digest_t hash_checksum(const void *data, size_t size);
/* BLAKE2b: for keys that are shared between users. */
digest_t hash_content(const void *data, size_t size);

static inline bool digest_equal(digest_t a, digest_t b) {
    return a.high == b.high && a.low == b.low;
}

/* The SplitMix64 finaliser. Shuffles and launch seeds derive from it, so it never changes. */
static inline uint64_t hash_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

/* The next number of the SplitMix64 stream at `state`. */
static inline uint64_t random_next(uint64_t *state) {
    return hash_mix(*state += 0x9e3779b97f4a7c15ULL);
}
