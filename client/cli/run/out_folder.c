#include "client/cli/run/out_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/run/progress.h"
#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/formats/data/tensor_file.h"

#define MARK_NAME ".shoal-job"

static const char *const file_names[OUTPUT_FILE_COUNT] = {"results.jsonl", "evaluation.jsonl", "accounting.jsonl",
                                                          "variables.safetensors"};

const char *out_folder_path(const out_folder_t *self, const char *name) {
    bool has_slash = self->path[strlen(self->path) - 1] == '/';
    return arena_printf(&self->job->arena, "%s%s%s", self->path, has_slash ? "" : "/", name);
}

static const char *parent_of(const out_folder_t *self, const char *path) {
    return dirname(arena_strdup(&self->job->arena, path));
}

shoal_status_t out_folder_lock(out_folder_t *self, job_t *job, const char *path) {
    *self = (out_folder_t){job, job_digests(job), .path = *path ? path : "."};
    for (size_t i = 0; i < OUTPUT_FILE_COUNT; i++)
        self->paths[i] = out_folder_path(self, file_names[i]);
    for (path = self->path; access(path, F_OK) != 0 && strcmp(path, parent_of(self, path)) != 0;
         path = parent_of(self, path))
        self->first_made = path;
    shoal_status_t status = file_make_folders(self->path, 0777);
    if (!status)
        status = folder_lock_take(self->path, ".shoal-lock", &self->lock);
    bool has_remedy = strchr(shoal_status_message(status), '\n');
    return has_remedy ? status : status_hint(status, "give --out a folder that you can write");
}

void out_folder_release(out_folder_t *self) {
    folder_lock_release(&self->lock);
    for (const char *path = self->path; self->first_made && rmdir(path) == 0 && strcmp(path, self->first_made) != 0;)
        path = parent_of(self, path);
}

/* The first line says which job it is but for its data, and the second the rest. A run without checkpoints may have
 * got further than the same job's checkpoints, so its results are not theirs to cut back. */
static const char *mark_text(const out_folder_t *self) {
    return arena_printf(&self->job->arena, "%016" PRIx64 "%s\n%016" PRIx64 "\n", self->digests.but_for_data,
                        job_keeps_checkpoints(self->job) ? "" : " without checkpoints", self->digests.whole);
}

out_owner_t out_folder_owner(const out_folder_t *self) {
    blob_t *found = NULL;
    shoal_status_t status = file_read(out_folder_path(self, MARK_NAME), KIB, &found);
    const char *own = mark_text(self);
    out_owner_t owner = shoal_status_code(status) == SHOAL_NOT_FOUND ? OWNER_UNKNOWN : OWNER_OTHER;
    if (found && found->size == strlen(own) && memcmp(found->data, own, strcspn(own, "\n")) == 0)
        owner = memcmp(found->data, own, found->size) == 0 ? OWNER_SAME_JOB : OWNER_OTHER_DATA;
    shoal_status_free(status);
    blob_release(found);
    return owner;
}

shoal_status_t out_folder_mark(const out_folder_t *self) {
    const char *text = mark_text(self);
    return file_write(out_folder_path(self, MARK_NAME), text, strlen(text), 0600);
}

/* Gives OUTPUT_FILE_COUNT for any other file. */
static output_file_t output_named(const char *name) {
    output_file_t file = 0;
    while (file < OUTPUT_FILE_COUNT && strcmp(name, file_names[file]) != 0)
        file++;
    return file;
}

static bool is_result(const char *name, out_aside_t what) {
    return output_named(name) < OUTPUT_FILE_COUNT ||
           fnmatch("@(init|step-*|evaluation-*).recording", name, FNM_EXTMATCH) == 0 ||
           (what == ASIDE_WITH_CHECKPOINTS && strcmp(name, CHECKPOINTS_NAME) == 0);
}

/* A job may start from the variables that the last one left. It needs them there if it is to be run again. */
static bool is_read_by_job(const job_t *job, const char *path) {
    struct stat result, input;
    VEC_EACH (file, &job->files)
        if (stat(path, &result) == 0 && stat((*file)->path, &input) == 0 && result.st_dev == input.st_dev &&
            result.st_ino == input.st_ino)
            return true;
    return false;
}

static shoal_status_t move_file(const out_folder_t *self, const char *name, const char *folder, out_aside_t what) {
    const char *from = out_folder_path(self, name), *to = arena_printf(&self->job->arena, "%s/%s", folder, name);
    bool stays =
        (what == ASIDE_KEEPING_LINES && output_named(name) < OUTPUT_VARIABLES) || is_read_by_job(self->job, from);
    if (!stays)
        return rename(from, to) == 0 ? NULL : status_errno(errno, "%s", from);
    blob_t *content = NULL;
    TRY(file_read(from, UINT64_MAX, &content));
    shoal_status_t status = file_write(to, content->data, content->size, 0600);
    blob_release(content);
    return status;
}

static shoal_status_t move_files(const out_folder_t *self, wire_STRS names, const char *folder, out_aside_t what) {
    if (mkdir(folder, 0777) != 0)
        return status_errno(errno, "%s", folder);
    VEC_EACH (name, &names)
        TRY(move_file(self, *name, folder, what));
    /* So that a run with that folder as its --out knows them too. There may be no mark. */
    rename(out_folder_path(self, MARK_NAME), arena_printf(&self->job->arena, "%s/" MARK_NAME, folder));
    progress_line(LOG_LEVEL_INFO, progress_fields(NULL, self->job->name, -1),
                  arena_printf(&self->job->arena, "an earlier run's results%s are now in %s",
                               what == ASIDE_WITH_CHECKPOINTS ? " and checkpoints" : "", folder));
    return NULL;
}

shoal_status_t out_folder_move_aside(const out_folder_t *self, out_aside_t what) {
    arena_t *arena = &self->job->arena;
    DIR *folder = opendir(self->path);
    if (!folder)
        return status_errno(errno, "%s", self->path);
    VEC(const char *) names = {0};
    unsigned long long last = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (is_result(entry->d_name, what))
            VEC_PUSH(&names, arena_strdup(arena, entry->d_name));
        if (strncmp(entry->d_name, EARLIER_PREFIX, strlen(EARLIER_PREFIX)) == 0)
            last = MAX(last, strtoull(entry->d_name + strlen(EARLIER_PREFIX), NULL, 10));
    }
    closedir(folder);
    const char *earlier = out_folder_path(self, arena_printf(arena, EARLIER_PREFIX "%llu", last + 1));
    shoal_status_t status = names.count ? move_files(self, (wire_STRS){names.items, names.count}, earlier, what) : NULL;
    VEC_FREE(&names);
    return status_context(status, "moving an earlier run's results aside");
}
