/* A folder of checkpoints: whose it is, and what is in it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <unistd.h>

#include "client/lib/checkpoint/state.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/formats/checkpoint/shard_file.h"

#define DEFAULT_KEEP 3
#define STEP_FORMAT "step-%09" PRIu64

void checkpoints_notice(const shoal_checkpoints_t *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *line = text_vformat(format, arguments);
    va_end(arguments);
    shell_lock(&self->job->shell);
    if (self->job->closing)
        free(line);
    else
        callbacks_post_notice(self->job, line);
    shell_unlock(&self->job->shell);
}

static void on_told(void *context, shoal_status_t status) {
    shoal_checkpoints_t *self = context;
    shoal_status_free(status);
    shell_lock(&self->job->shell);
    self->telling = false;
    pthread_cond_broadcast(&self->job->changed);
    shell_unlock(&self->job->shell);
}

void checkpoints_await_notices(shoal_checkpoints_t *self) {
    shoal_job_t *job = self->job;
    shell_lock(&job->shell);
    self->telling = !job->closing && !runner_is_current(job->callbacks);
    if (self->telling)
        callbacks_post_done(job, (event_callback_t){on_told, self}, NULL);
    while (self->telling)
        pthread_cond_wait(&job->changed, &job->shell.lock);
    shell_unlock(&job->shell);
}

const char *checkpoints_path(const shoal_checkpoints_t *self, uint64_t step, const char *file, arena_t *arena) {
    return arena_printf(arena, "%s/" STEP_FORMAT "%s%s", self->options.folder, step, file ? "/" : "", file ? file : "");
}

static int compare_newest_first(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left < right) - (left > right);
}

step_list_t checkpoints_list(const shoal_checkpoints_t *self) {
    step_list_t steps = {0};
    DIR *folder = opendir(self->options.folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char canonical[32];
        uint64_t step = strtoull(entry->d_name + strcspn(entry->d_name, "0123456789"), NULL, 10);
        snprintf(canonical, sizeof canonical, STEP_FORMAT, step);
        if (strcmp(canonical, entry->d_name) == 0)
            VEC_PUSH(&steps, step);
    }
    if (folder)
        closedir(folder);
    if (steps.count)
        qsort(steps.items, steps.count, sizeof *steps.items, compare_newest_first);
    return steps;
}

shoal_status_t checkpoints_lock(shoal_checkpoints_t *self) {
    const char *folder = self->options.folder;
    if (self->folder >= 0)
        return NULL;
    TRY(file_make_folders(folder, 0777));
    /* A folder that we cannot write can still be restored from. */
    if (!self->lock && faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) == 0)
        TRY(folder_lock_take(folder, ".lock", &self->lock));
    self->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return self->folder < 0 ? status_errno(errno, "%s", folder) : NULL;
}

/* A damaged manifest says nothing of its owner; shoal_checkpoints_find reports it. */
static shoal_status_t check_owner(shoal_checkpoints_t *self, uint64_t step) {
    json_t *body = NULL;
    shoal_status_t status = manifest_read(checkpoints_path(self, step, MANIFEST_NAME, &self->arena), &body);
    if (shoal_status_code(status) == SHOAL_UNIMPLEMENTED)
        return status;
    if (status && !checkpoint_is_damaged(status))
        return checkpoint_unreadable(step, status);
    shoal_status_free(status);
    const char *identity = json_string_value(json_object_get(body, "identity"));
    bool foreign = identity && !self->options.adopt && strcmp(identity, self->options.identity) != 0;
    status = foreign ? status_errorf(SHOAL_ALREADY_EXISTS, "%s holds a checkpoint of another job: \"%s\", not \"%s\"",
                                     self->options.folder, label_printable(identity).text,
                                     label_printable(self->options.identity).text)
                     : NULL;
    json_decref(body);
    return status;
}

/* Those of runs that were killed: their workers may write here no longer. */
static void revoke_permits(const shoal_checkpoints_t *self) {
    DIR *folder = opendir(self->options.folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strncmp(entry->d_name, CHECKPOINT_PERMIT_PREFIX, strlen(CHECKPOINT_PERMIT_PREFIX)) == 0)
            unlinkat(self->folder, entry->d_name, 0);
    if (folder)
        closedir(folder);
}

static shoal_status_t take_folder(shoal_checkpoints_t *self) {
    if (self->options.by_workers || access(self->options.folder, F_OK) == 0)
        TRY(checkpoints_lock(self));
    step_list_t steps = checkpoints_list(self);
    shoal_status_t status = NULL;
    for (size_t i = 0; i < steps.count && !status; i++)
        status = check_owner(self, steps.items[i]);
    VEC_FREE(&steps);
    if (status || !self->options.by_workers)
        return status;
    shell_lock(&self->job->shell);
    label_t name = checkpoint_permit_name(client_placement(self->job->client)->stamp.job);
    shell_unlock(&self->job->shell);
    self->permit = arena_printf(&self->arena, "%s/%s", self->options.folder, name.text);
    revoke_permits(self);
    TRY(file_write(self->permit, "", 0, 0600));
    /* The first answers say as whom the workers run, and may well be that they were not let in. */
    checkpoints_restrict(self, self->folder);
    status = checkpoints_probe_workers(self);
    if (self->accounts.count <= 1)
        return status;
    shoal_status_free(status);
    checkpoints_restrict(self, self->folder);
    return self->options.by_workers ? checkpoints_probe_workers(self) : NULL;
}

shoal_status_t shoal_checkpoints_open(shoal_job_t *job, const shoal_checkpoints_options_t *asked,
                                      shoal_checkpoints_t **out_checkpoints) {
    shoal_checkpoints_options_t options;
    TRY(sized_read(&options, sizeof options, asked, "shoal_checkpoints_options_t"));
    if (!options.folder || !*options.folder || !options.identity || options.keep < 0)
        return status_errorf(SHOAL_INVALID_ARGUMENT,
                             "checkpoints need a folder, an identity, and a count to keep that is not negative");
    TRY(job_lock(job));
    job->references++;
    job->progress.checkpoint_wall_ns = clock_wall_ns();
    job_unlock(job);
    shoal_checkpoints_t *self = NEW(shoal_checkpoints_t);
    *self = (shoal_checkpoints_t){job, options, .folder = -1, .notes = json_object()};
    self->options.folder = arena_strdup(&self->arena, options.folder);
    self->options.identity = arena_strdup(&self->arena, options.identity);
    self->options.keep = options.keep ? options.keep : DEFAULT_KEEP;
    self->shared_name = basename(arena_strdup(&self->arena, options.folder));
    shoal_status_t status = take_folder(self);
    if (status)
        shoal_checkpoints_close(self);
    else
        *out_checkpoints = self;
    return status;
}

void shoal_checkpoints_close(shoal_checkpoints_t *self) {
    if (!self || !job_try_lock(self->job))
        return;
    while (self->saving)
        pthread_cond_wait(&self->job->changed, &self->job->shell.lock);
    self->job->progress.checkpoint_wall_ns = self->job->progress.checkpoint_failures = 0;
    self->job->references--;
    job_unlock(self->job);
    if (self->permit)
        unlink(self->permit);
    if (self->folder >= 0)
        close(self->folder);
    folder_lock_release(&self->lock);
    json_decref(self->notes);
    VEC_FREE(&self->accounts);
    checkpoints_forget_found(self);
    shoal_status_free(self->outcome);
    arena_clear(&self->arena);
    free(self);
}
