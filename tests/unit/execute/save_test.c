/* What a client's request can and cannot make a worker write. */
#include <criterion/criterion.h>
#include <glob.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/formats/checkpoint/shard_file.h"
#include "worker/shell/save.h"

enum { JOB = 7 };

static shoal_code_t save(const char *data_folder, msg_save_t request, bool damaged) {
    int32_t value = 5;
    msg_shard_t shard = {.shape = {.dtype = SHOAL_I32}, .digest = hash_checksum(&value, sizeof value)};
    value += damaged;
    blob_t *tensor = blob_wrap(&value, sizeof value, NULL, NULL);
    request.shards.items = &shard;
    request.shards.count = 1;
    request.names = (wire_STRS){(const char *[]){"w"}, 1};
    worker_task_t task = {.kind = TASK_SAVE, .save = &request, .tensors = &tensor};
    shoal_status_t status = save_run(data_folder, NULL, &task);
    shoal_code_t code = shoal_status_code(status);
    shoal_status_free(status);
    blob_release(tensor);
    arena_clear(&task.arena);
    return code;
}

static size_t count_files(const char *pattern) {
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

Test(save, writes_only_where_the_job_has_a_permit) {
    char root[] = "/tmp/shoal-save-XXXXXX";
    cr_assert(mkdtemp(root) && chdir(root) == 0);
    arena_t arena = {0};
    for (const char *const *folder = (const char *[]){"data/job", "outside", NULL}; *folder; folder++) {
        cr_assert_null(file_make_folders(arena_printf(&arena, "%s/step", *folder), 0700));
        cr_assert_null(
            file_write(arena_printf(&arena, "%s/%s", *folder, checkpoint_permit_name(JOB).text), "", 0, 0600));
    }
    cr_assert(symlink("../outside", "data/link") == 0 && symlink("../../outside/step", "data/job/link") == 0);
    const struct {
        uint64_t job;
        const char *folder, *checkpoint, *file;
        shoal_code_t code;
    } refused[] = {
        {JOB, "../outside", "step", "f", SHOAL_PERMISSION_DENIED},
        {JOB, arena_printf(&arena, "%s/outside", root), "step", "f", SHOAL_PERMISSION_DENIED},
        {JOB, "job", "..", "f", SHOAL_PERMISSION_DENIED},
        {JOB, "job", "step", "../../../outside/step/f", SHOAL_PERMISSION_DENIED},
        {JOB, "job", "", "f", SHOAL_PERMISSION_DENIED},
        {JOB, "link", "step", "f", SHOAL_FAILED_PRECONDITION},
        {JOB, "job", "link", "f", SHOAL_FAILED_PRECONDITION},
        {JOB + 1, "job", "step", "f", SHOAL_FAILED_PRECONDITION},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        msg_save_t request = {.stamp = {.job = refused[i].job},
                              .folder = refused[i].folder,
                              .checkpoint = refused[i].checkpoint,
                              .file = refused[i].file};
        cr_expect_eq(save("data", request, false), refused[i].code, "request %zu", i);
    }
    msg_save_t good = {.stamp = {.job = JOB}, .folder = "job", .checkpoint = "step", .file = "f"};
    cr_expect_eq(save("data", good, true), SHOAL_DATA_LOSS);
    cr_expect_eq(count_files("outside/step/*") + count_files("data/job/step/*") + count_files("data/f*"), 0);
    cr_expect_eq(save("data", good, false), SHOAL_OK);
    cr_expect_eq(count_files("data/job/step/f"), 1);
    file_remove_tree(root);
    arena_clear(&arena);
}
