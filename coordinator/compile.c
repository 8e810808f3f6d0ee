#include "coordinator/compile.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "coordinator/rewrite/rewrite.h"

/* A file is the checksum of the rest, then a `load` message. Its name holds the version that made it. */
static const char suffix[] = ".plan";

static bool read_cached(const char *path, compile_task_t *task) {
    blob_t *file = NULL;
    shoal_status_t status = file_read(path, MAX_FRAME_BYTES, &file);
    bool found = false;
    if (!status && file->size > sizeof(digest_t)) {
        digest_t checksum;
        memcpy(&checksum, file->data, sizeof checksum);
        wire_BYTES bytes = {(const char *)file->data + sizeof checksum, file->size - sizeof checksum};
        arena_t scratch = {0};
        message_t message = {0};
        if (digest_equal(checksum, hash_checksum(bytes.data, bytes.size)))
            status = message_decode(&bytes, &scratch, &message);
        found = !status && message.kind == MSG_load && digest_equal(message.load.key, task->key);
        if (found)
            task->plan = *(msg_plan_t *)message_clone(&task->arena, MSG_plan, &message.load.plan);
        arena_clear(&scratch);
    }
    if (found)
        utimensat(AT_FDCWD, path, NULL, 0);
    blob_release(file);
    shoal_status_free(status);
    return found;
}

typedef struct {
    const char *name;
    struct timespec used;
    uint64_t size;
} cached_file_t;

static int newest_first(const void *a, const void *b) {
    struct timespec left = ((const cached_file_t *)a)->used, right = ((const cached_file_t *)b)->used;
    if (left.tv_sec != right.tv_sec)
        return left.tv_sec < right.tv_sec ? 1 : -1;
    return (left.tv_nsec < right.tv_nsec) - (left.tv_nsec > right.tv_nsec);
}

static void trim_folder(const char *folder, uint64_t limit_bytes) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    arena_t arena = {0};
    VEC(cached_file_t) files = {0};
    for (struct dirent *entry; (entry = readdir(listing));) {
        const char *ending = strrchr(entry->d_name, '.');
        struct stat info;
        if (ending && strcmp(ending, suffix) == 0 && fstatat(dirfd(listing), entry->d_name, &info, 0) == 0)
            VEC_PUSH(&files, (cached_file_t){arena_strdup(&arena, entry->d_name), info.st_mtim, info.st_size});
    }
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, newest_first);
    uint64_t total = 0;
    VEC_EACH (file, &files)
        if ((total += file->size) > limit_bytes)
            unlinkat(dirfd(listing), file->name, 0);
    VEC_FREE(&files);
    arena_clear(&arena);
    closedir(listing);
}

static void write_cached(const char *path, const compile_task_t *task) {
    text_t file = {0};
    text_append(&file, &(digest_t){0}, sizeof(digest_t));
    ENCODE(&file, load, task->key, task->plan);
    digest_t checksum = hash_checksum(file.data + sizeof checksum, file.size - sizeof checksum);
    memcpy(file.data, &checksum, sizeof checksum);
    shoal_status_t status = file_write(path, file.data, file.size, 0600);
    if (status)
        log_line(LOG_LEVEL_WARNING, "coordinator", "a plan was not cached: %s", shoal_status_message(status));
    shoal_status_free(status);
    text_free(&file);
}

static shoal_status_t rewrite(compile_task_t *task) {
    arena_t scratch = {0};
    wire_BYTES bytes = {task->source->data, task->source->size};
    message_t message;
    shoal_status_t status = message_decode(&bytes, &scratch, &message);
    if (!status && message.kind != MSG_source)
        status = status_errorf(SHOAL_INVALID_ARGUMENT, "the client sent something else than a program");
    msg_plan_t plan;
    if (!status)
        status = rewrite_program(&message.source, NULL, &scratch, &plan);
    if (!status && plan.module.size > MAX_PROGRAM_BYTES)
        status = status_errorf(SHOAL_RESOURCE_EXHAUSTED, "the rewritten program is past the limit of %s",
                               label_bytes(MAX_PROGRAM_BYTES).text);
    if (!status)
        task->plan = *(msg_plan_t *)message_clone(&task->arena, MSG_plan, &plan);
    arena_clear(&scratch);
    return status;
}

void compile_run(compile_task_t *task, const char *folder, uint64_t limit_bytes) {
    if (task->status)
        return;
    task->wrong_key = !digest_equal(task->key, hash_fingerprint(task->source->data, task->source->size));
    if (task->wrong_key) {
        task->status = status_errorf(SHOAL_INVALID_ARGUMENT, "a program's key is not its fingerprint");
        return;
    }
    text_t path = {0};
    if (folder)
        text_printf(&path, "%s/%016" PRIx64 "%016" PRIx64 "-%s%s", folder, task->key.high, task->key.low, SHOAL_VERSION,
                    suffix);
    if (!folder || !read_cached(path.data, task)) {
        task->status = rewrite(task);
        if (folder && !task->status) {
            write_cached(path.data, task);
            trim_folder(folder, limit_bytes);
        }
    }
    text_free(&path);
}
