#include "coordinator/shell/compile.h"
#include "tests/unit/net/support.h"

TestSuite(seal, .init = enter_folder, .fini = leave_folder);

static keys_t *new_keys(const char *folder) {
    keys_t *keys = NULL;
    OK(keys_generate(folder));
    OK(keys_load(folder, KEY_ROLE_COORDINATOR, &keys));
    return keys;
}

static compile_task_t compiled(const keys_t *keys, const void *source, size_t size) {
    compile_task_t task = {.key = hash_content(source, size)};
    OK(blob_copy(NULL, source, size, &task.source));
    compile_run(&task, keys, NULL, 0);
    blob_release(task.source);
    return task;
}

static bool is_taken(const keys_t *keys, wire_BYTES sealed) {
    compile_task_t task = compiled(keys, sealed.data, sealed.size);
    bool taken = !task.status;
    cr_assert(!taken || digest_equal(task.plan_key, task.key));
    shoal_status_free(task.status);
    arena_clear(&task.arena);
    return taken;
}

Test(seal, a_plan_comes_back_only_unchanged_and_to_its_own_cluster) {
    static const char program[] = "func.func @main(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }";
    keys_t *keys = new_keys("ours"), *other = new_keys("theirs");
    text_t source = {0};
    ENCODE(&source, source, .name = "identity", .program = {program, strlen(program)},
           .topology = {(int64_t[]){1, 1, 1, 1}, 4});
    compile_task_t first = compiled(keys, source.data, source.size);
    OK(first.status);
    cr_assert(is_taken(keys, first.sealed));
    cr_assert_not(is_taken(other, first.sealed));
    uint8_t *bytes = (uint8_t *)first.sealed.data;
    for (size_t i = 0; i < first.sealed.size; i++) {
        bytes[i] ^= 0x10;
        cr_assert_not(is_taken(keys, first.sealed), "byte %zu was changed", i);
        bytes[i] ^= 0x10;
        cr_assert_not(is_taken(keys, (wire_BYTES){bytes, i}), "it was cut to %zu bytes", i);
    }
    arena_clear(&first.arena);
    text_free(&source);
    keys_destroy(&keys);
    keys_destroy(&other);
}
