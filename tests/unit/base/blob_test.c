#include <criterion/criterion.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/blob.h"
#include "common/base/hash.h"
#include "common/base/pages.h"
#include "common/base/text.h"

Test(blob, a_pool_enforces_its_budget_and_outlives_its_owner) {
    blob_pool_t *pool = blob_pool_new(1 << 20);
    blob_t *first = NULL, *second = NULL;
    cr_assert_null(blob_new(pool, 700000, &first));
    shoal_status_t status = blob_new(pool, 700000, &second);
    cr_assert_eq(shoal_status_code(status), SHOAL_RESOURCE_EXHAUSTED);
    shoal_status_free(status);
    blob_release(first);
    cr_assert_null(blob_new(pool, 700000, &second));
    cr_assert_eq(blob_pool_usage(pool).used_bytes, 700000);
    blob_pool_destroy(&pool);
    memset(second->data, 1, second->size);
    blob_release(second);
}

Test(blob, blocks_of_every_small_size_are_aligned_and_apart) {
    blob_t *blobs[600];
    for (size_t size = 0; size < sizeof blobs / sizeof *blobs; size++) {
        cr_assert_null(blob_new(NULL, size, &blobs[size]));
        cr_assert_eq((uintptr_t)blobs[size]->data % 64, 0);
        memset(blobs[size]->data, 0xff, size);
    }
    for (size_t size = 0; size < sizeof blobs / sizeof *blobs; size++) {
        cr_assert_eq(blobs[size]->size, size);
        blob_release(blobs[size]);
    }
}

static bool is_all(const void *data, size_t size, uint8_t value) {
    return *(const uint8_t *)data == value && memcmp(data, (const char *)data + 1, size - 1) == 0;
}

Test(blob, blocks_keep_their_bytes_while_others_of_any_size_come_and_go) {
    enum { SLOTS = 48 };
    blob_t *blobs[SLOTS] = {0};
    blob_pool_t *pool = blob_pool_new(0);
    uint64_t random = 1;
    for (int turn = 0; turn < 1500 + SLOTS; turn++) {
        size_t slot = turn < 1500 ? random_next(&random) % SLOTS : (size_t)turn % SLOTS;
        size_t size = 1 + random_next(&random) % (64 * KIB << random_next(&random) % 9);
        cr_assert(!blobs[slot] || is_all(blobs[slot]->data, blobs[slot]->size, slot + 1), "turn %d", turn);
        blob_release(blobs[slot]);
        blobs[slot] = NULL;
        if (turn % 500 == 0)
            blob_pool_trim(pool);
        if (turn < 1500) {
            cr_assert_null(blob_new(pool, size, &blobs[slot]));
            memset(blobs[slot]->data, (int)slot + 1, size);
        }
    }
    cr_assert_eq(blob_pool_usage(pool).used_bytes, 0);
    blob_pool_destroy(&pool);
}

/* Under that sanitizer a pool leaves all blocks to malloc. */
#ifndef __SANITIZE_ADDRESS__
/* A fresh page is zero, so old bytes show a page that was used again. */
Test(blob, a_large_block_is_made_of_the_pages_of_scattered_small_ones) {
    enum { BLOCKS = 16, BYTES = 6 * MIB };
    blob_t *blobs[BLOCKS], *large = NULL;
    blob_pool_t *pool = blob_pool_new(0);
    for (size_t i = 0; i < BLOCKS; i++) {
        cr_assert_null(blob_new(pool, BYTES, &blobs[i]));
        memset(blobs[i]->data, 1, BYTES);
    }
    for (size_t i = 0; i < BLOCKS; i += 2)
        blob_release(blobs[i]);
    cr_assert_null(blob_new(pool, 4 * (size_t)BYTES, &large));
    size_t old_bytes = 0;
    for (size_t at = 0; at < large->size; at++)
        old_bytes += ((const uint8_t *)large->data)[at] != 0;
    cr_assert_geq(old_bytes, large->size - 2 * HUGE_PAGE_BYTES);
    blob_release(large);
    for (size_t i = 1; i < BLOCKS; i += 2)
        blob_release(blobs[i]);
    blob_pool_destroy(&pool);
}

static size_t resident_bytes(const blob_t *blob) {
    size_t page = pages_round_up(1), bytes = 0;
    for (char *at = (char *)blob->data + -(uintptr_t)blob->data % page; at < (char *)blob->data + blob->size;
         at += page) {
        unsigned char is_resident = 0;
        cr_assert_eq(mincore(at, 1, &is_resident), 0);
        bytes += is_resident & 1 ? page : 0;
    }
    return bytes;
}

/* How much of four new blocks of 40 MiB needs no page fault. */
static size_t warm_bytes(uint64_t limit_bytes, uint64_t expected_bytes, bool is_trimmed) {
    blob_pool_t *pool = blob_pool_new(limit_bytes);
    blob_pool_expect(pool, expected_bytes);
    if (is_trimmed)
        blob_pool_trim(pool);
    blob_pool_warm(pool);
    cr_assert_eq(blob_pool_usage(pool).peak_bytes, 0);
    blob_t *blobs[4];
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(blobs); i++)
        cr_assert_null(blob_new(pool, 40 * MIB, &blobs[i]));
    for (size_t i = 0; i < COUNT_OF(blobs); i++) {
        bytes += resident_bytes(blobs[i]);
        blob_release(blobs[i]);
    }
    blob_pool_destroy(&pool);
    return bytes;
}

Test(blob, a_pool_warms_what_is_expected_within_its_limit_and_until_a_trim) {
    cr_assert_geq(warm_bytes(0, 160 * MIB, false), 144 * MIB);
    cr_assert_geq(warm_bytes(170 * MIB, UINT64_MAX, false), 144 * MIB);
    cr_assert_leq(warm_bytes(0, 160 * MIB, true), 16 * MIB);
}
#endif

static bool is_mapped(void *page) {
    unsigned char is_resident;
    return mincore(page, 1, &is_resident) == 0;
}

Test(pages, neighbours_join_and_the_closest_fit_is_taken) {
    size_t page = pages_round_up(1);
    pages_t pages = {0};
    char *start = pages_map(&pages, 10 * page, false);
    pages_give(&pages, start, page);
    pages_give(&pages, start + 2 * page, 2 * page);
    pages_give(&pages, start + 6 * page, 3 * page);
    cr_assert_null(pages_reuse(&pages, 4 * page));
    pages_give(&pages, start + page, page);
    cr_assert_eq(pages_reuse(&pages, 2 * page), start + 6 * page);
    cr_assert_eq(pages_reuse(&pages, 4 * page), start);
    cr_assert_eq(pages.idle_bytes, page);
    pages_clear(&pages);
}

Test(pages, a_trim_gives_back_the_shortest_runs_and_nothing_in_use) {
    size_t page = pages_round_up(1);
    pages_t pages = {0};
    char *start = pages_map(&pages, 6 * page, false);
    pages_give(&pages, start, 3 * page);
    pages_give(&pages, start + 4 * page, page);
    pages_trim(&pages, 3 * page);
    cr_assert(is_mapped(start) && !is_mapped(start + 4 * page));
    pages_clear(&pages);
    cr_assert(!is_mapped(start) && !is_mapped(start + 6 * page));
    cr_assert(is_mapped(start + 3 * page) && is_mapped(start + 5 * page));
}

/* The idle run here is not mapped at all, so the system refuses to move it. */
Test(pages, a_move_that_fails_still_gives_usable_pages) {
    pages_t pages = {0};
    char *start = pages_map(&pages, 3 * HUGE_PAGE_BYTES, false);
    munmap(start + HUGE_PAGE_BYTES, HUGE_PAGE_BYTES);
    pages_give(&pages, start + HUGE_PAGE_BYTES, HUGE_PAGE_BYTES);
    char *moved = pages_map(&pages, 4 * HUGE_PAGE_BYTES, true);
    cr_assert(pages.cannot_move);
    memset(moved, 7, 4 * HUGE_PAGE_BYTES);
    cr_assert(is_all(moved, 4 * HUGE_PAGE_BYTES, 7));
    pages_clear(&pages);
}

Test(pages, scattered_runs_are_bounded_in_number) {
    enum { RUNS = 6000 };
    size_t page = pages_round_up(1);
    pages_t pages = {0};
    char *start = pages_map(&pages, page * 2 * RUNS, false);
    for (size_t i = 0; i < RUNS; i++)
        pages_give(&pages, start + 2 * i * page, page);
    cr_assert_lt(pages.idle.count, RUNS);
    cr_assert_eq(pages.idle_bytes, pages.idle.count * page);
    pages_clear(&pages);
}
