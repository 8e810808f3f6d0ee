#include <criterion/criterion.h>

#include "common/base/arena.h"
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

Test(lru, keeps_its_order_when_any_entry_leaves) {
    lru_link_t links[4] = {0};
    lru_t list = {0};
    for (size_t i = 0; i < 4; i++)
        lru_add(&list, &links[i], &links[i]);
    lru_remove(&list, &links[1]);
    lru_remove(&list, &links[1]);
    lru_remove(&list, &links[3]);
    cr_assert_eq(list.newest, &links[2]);
    lru_add(&list, &links[1], &links[1]);
    for (const char *index = "021"; *index; index++) {
        cr_assert_eq(lru_oldest(&list), &links[*index - '0']);
        lru_remove(&list, &links[*index - '0']);
    }
    cr_assert(!lru_oldest(&list) && !list.newest);
}

Test(text, suggests_only_a_close_word) {
    const char *const words[] = {"replicas", "steps", "program"};
    cr_assert_str_eq(text_nearest("replcias", words, 3), "replicas");
    cr_assert_null(text_nearest("banana", words, 3));
}

Test(text, a_size_just_short_of_a_unit_reads_as_less) {
    cr_expect_str_eq(label_bytes((1 << 20) - 1).text, "1023.9 KiB");
    cr_expect_str_eq(label_bytes(1 << 20).text, "1.0 MiB");
    cr_expect_str_eq(label_bytes(2ULL << 50).text, "2048.0 TiB");
}
