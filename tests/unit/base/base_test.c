#include <criterion/criterion.h>

#include "common/base/arena.h"
#include "common/base/blob.h"
#include "common/base/hash.h"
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

Test(text, suggests_only_a_close_word) {
    const char *const words[] = {"replicas", "steps", "program"};
    cr_assert_str_eq(text_nearest("replcias", words, 3), "replicas");
    cr_assert_null(text_nearest("banana", words, 3));
}
