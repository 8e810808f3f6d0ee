#include <criterion/criterion.h>

#include "common/base/arena.h"
#include "common/base/blob.h"
#include "common/base/hash.h"
#include "common/base/lru.h"
#include "common/base/map.h"
#include "common/base/text.h"

Test(status, gathers_context_and_a_remedy) {
    shoal_status_t status = status_errorf(SHOAL_NOT_FOUND, "no tensor \"%s\"", "w");
    status = status_hint(status_context(status, "job.yaml:%d", 7), "check the name");
    cr_assert_eq(shoal_status_code(status), SHOAL_NOT_FOUND);
    cr_assert_str_eq(shoal_status_message(status), "job.yaml:7: no tensor \"w\"\n  check the name");
    cr_assert_not(shoal_status_retryable(status));
    shoal_status_free(status);
}

Test(map, agrees_with_an_array_under_random_changes) {
    enum { KEYS = 300 };
    static char values[KEYS];
    void *expected[KEYS] = {0};
    map_t map = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 50000; round++) {
        uint64_t key = random_next(&seed) % KEYS;
        void *value = random_next(&seed) % 2 ? &values[key] : NULL;
        cr_assert_eq(value ? map_put(&map, key, value) : map_remove(&map, key), expected[key]);
        expected[key] = value;
    }
    for (uint64_t key = 0; key < KEYS; key++)
        cr_assert_eq(map_get(&map, key), expected[key]);
    map_free(&map);
}

Test(arena, keeps_small_and_large_allocations_apart) {
    arena_t arena = {0};
    char *first = arena_strdup(&arena, "first");
    memset(arena_alloc(&arena, 1, 3 << 20), 1, 3 << 20);
    cr_assert_str_eq(arena_printf(&arena, "%s-%d", first, 2), "first-2");
    arena_clear(&arena);
}

Test(blob, a_pool_enforces_its_budget_and_reuses_blocks) {
    blob_pool_t *pool = blob_pool_new(1 << 20);
    blob_t *first = NULL, *second = NULL;
    cr_assert_null(blob_new(pool, 700000, &first));
    shoal_status_t status = blob_new(pool, 700000, &second);
    cr_assert_eq(shoal_status_code(status), SHOAL_RESOURCE_EXHAUSTED);
    shoal_status_free(status);
    void *bytes = first->data;
    blob_release(first);
    cr_assert_null(blob_new(pool, 700000, &second));
    cr_assert_eq(second->data, bytes);
    cr_assert_eq(blob_pool_usage(pool).used_bytes, 700000);
    blob_pool_destroy(&pool);
    blob_release(second);
}

Test(blob, a_pool_reuses_thousands_of_blocks_newest_first_within_each_size) {
    enum { BLOCKS = 3000, SIZES = 1000 };
    static blob_t *blobs[BLOCKS];
    static void *places[BLOCKS];
    blob_pool_t *pool = blob_pool_new(0);
    for (size_t i = 0; i < BLOCKS; i++) {
        cr_assert_null(blob_new(pool, 32768 + i % SIZES, &blobs[i]));
        places[i] = blobs[i]->data;
    }
    for (size_t i = 0; i < BLOCKS; i++)
        blob_release(blobs[i]);
    for (size_t i = BLOCKS; i-- > 0;) {
        cr_assert_null(blob_new(pool, 32768 + i % SIZES, &blobs[i]));
        cr_assert_eq(blobs[i]->data, places[i]);
    }
    for (size_t i = 0; i < BLOCKS; i++)
        blob_release(blobs[i]);
    blob_pool_destroy(&pool);
}

Test(lru, keeps_its_order_when_any_entry_leaves) {
    lru_link_t links[4] = {0};
    lru_t list = {0};
    for (size_t i = 0; i < 4; i++)
        lru_add(&list, &links[i], &links[i]);
    lru_remove(&list, &links[1]);
    lru_remove(&list, &links[1]);
    lru_remove(&list, &links[3]);
    cr_assert_eq(lru_newest(&list), &links[2]);
    lru_add(&list, &links[1], &links[1]);
    for (const char *index = "021"; *index; index++) {
        cr_assert_eq(lru_oldest(&list), &links[*index - '0']);
        lru_remove(&list, &links[*index - '0']);
    }
    cr_assert(!lru_oldest(&list) && !lru_newest(&list));
}

Test(text, suggests_only_a_close_word) {
    const char *const words[] = {"replicas", "steps", "program"};
    cr_assert_str_eq(text_nearest("replcias", words, 3), "replicas");
    cr_assert_null(text_nearest("banana", words, 3));
}

Test(status, blobs_of_every_small_size_are_aligned_and_apart) {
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
