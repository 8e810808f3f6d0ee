/* From what a client sends to a plan, on the rewrite's thread.
 *
 * A client sends one of two things. A source is rewritten, unless the folder has its plan from before, and the plan is
 * sealed. A sealed plan is one that the client got earlier, perhaps from another coordinator, and is taken as it is
 * once its seal has been checked. That is how a job keeps its bits through an upgrade that changes the rewrite.
 *
 * Both ways end in `adopt`, which decodes the sealed bytes. So a plan is the same whether it is fresh or handed back.
 */
#include "coordinator/shell/compile.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "coordinator/rewrite/rewrite.h"
#include "coordinator/shell/seal.h"

/* A file is the checksum of the rest, then a `load` message. Its name holds the version that made it. */
static const char suffix[] = ".plan";

static bool read_cached(const char *path, digest_t key, arena_t *arena, msg_plan_t *out_plan) {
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
        found = !status && message.kind == MSG_load && digest_equal(message.load.key, key);
        if (found)
            *out_plan = *(msg_plan_t *)message_clone(arena, MSG_plan, &message.load.plan);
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

static void write_cached(const char *path, digest_t key, const msg_plan_t *plan) {
    text_t file = {0};
    text_append(&file, &(digest_t){0}, sizeof(digest_t));
    ENCODE(&file, load, .key = key, .plan = *plan);
    digest_t checksum = hash_checksum(file.data + sizeof checksum, file.size - sizeof checksum);
    memcpy(file.data, &checksum, sizeof checksum);
    shoal_status_t status = file_write(path, file.data, file.size, 0600);
    if (status)
        log_line(LOG_LEVEL_WARNING, "coordinator", "a plan was not cached: %s", shoal_status_message(status));
    shoal_status_free(status);
    text_free(&file);
}

/* Fields that we do not know were skipped, and here that would make another program than the client meant. */
static shoal_status_t check_understood(const msg_source_t *source, size_t size) {
    text_t known = {0};
    message_encode(MSG_source, source, &known);
    bool understood = known.size >= size;
    text_free(&known);
    if (understood)
        return NULL;
    return status_hint(status_errorf(SHOAL_UNIMPLEMENTED,
                                     "%s: the client asks for a feature that the coordinator, Shoal " SHOAL_VERSION
                                     ", does not have",
                                     label_printable(source->name).text),
                       "upgrade the coordinator");
}

static shoal_status_t rewrite(const msg_source_t *source, size_t size, arena_t *arena, msg_plan_t *out_plan) {
    TRY(check_understood(source, size));
    TRY(rewrite_program(source, NULL, arena, out_plan));
    if (out_plan->module.size > MAX_PROGRAM_BYTES)
        return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "the rewritten program is past the limit of %s",
                             label_bytes(MAX_PROGRAM_BYTES).text);
    return NULL;
}

/* Keeps a copy of the bytes, which the task's plan then points into. */
static shoal_status_t adopt(compile_task_t *task, wire_BYTES sealed) {
    wire_BYTES rest = task->sealed = (wire_BYTES){arena_copy(&task->arena, sealed.data, sealed.size), sealed.size};
    message_t seal, plan;
    TRY(message_decode(&rest, &task->arena, &seal));
    TRY(message_decode(&rest, &task->arena, &plan));
    task->plan = plan.plan;
    task->plan_key = hash_content(sealed.data, sealed.size);
    return NULL;
}

static shoal_status_t from_source(compile_task_t *task, const msg_source_t *source, const keys_t *keys,
                                  const char *folder, uint64_t limit_bytes) {
    arena_t scratch = {0};
    const char *path = folder ? arena_printf(&scratch, "%s/%016" PRIx64 "%016" PRIx64 "-%s%s", folder,
                                             task->cache_key.high, task->cache_key.low, SHOAL_VERSION, suffix)
                              : NULL;
    msg_plan_t plan;
    bool cached = path && read_cached(path, task->key, &scratch, &plan);
    shoal_status_t status = cached ? NULL : rewrite(source, task->source->size, &scratch, &plan);
    if (path && !cached && !status) {
        write_cached(path, task->key, &plan);
        trim_folder(folder, limit_bytes);
    }
    text_t sealed = {0};
    if (!status)
        seal_plan(keys, task->key, &plan, &sealed);
    arena_clear(&scratch);
    if (!status)
        status = adopt(task, (wire_BYTES){sealed.data, sealed.size});
    text_free(&sealed);
    return status;
}

static shoal_status_t compile(compile_task_t *task, const keys_t *keys, const char *folder, uint64_t limit_bytes,
                              arena_t *scratch) {
    const wire_BYTES whole = {task->source->data, task->source->size};
    task->wrong_key = !digest_equal(task->key, hash_content(whole.data, whole.size));
    if (task->wrong_key)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a program's key is not its content hash");
    wire_BYTES rest = whole;
    message_t first;
    TRY(message_decode(&rest, scratch, &first));
    if (first.kind == MSG_source)
        return from_source(task, &first.source, keys, folder, limit_bytes);
    if (first.kind != MSG_seal)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the client sent something else than a program");
    if (!seal_is_authentic(keys, &first.seal, rest))
        return status_errorf(SHOAL_PERMISSION_DENIED, "the client's plan was not made under this coordinator's key");
    return adopt(task, whole);
}

void compile_run(compile_task_t *task, const keys_t *keys, const char *folder, uint64_t limit_bytes) {
    arena_t scratch = {0};
    if (!task->status)
        task->status = compile(task, keys, folder, limit_bytes, &scratch);
    arena_clear(&scratch);
}
