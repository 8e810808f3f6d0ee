#include "client/cli/data_checksums.h"

#include <assert.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/runner.h"
#include "common/base/text.h"
#include "common/tensor/tensor_file.h"

/* Stored checkpoints depend on both. */
#define CHUNK_BYTES (16 * MIB)
#define CHECKSUM_CHARACTERS 32

typedef struct {
    struct stat info; /* from before it was read */
    digest_t digest;
} summed_t;

struct data_checksums {
    const job_t *job;
    pthread_t thread;
    atomic_bool is_abandoned, is_ready;
    summed_t *files;
    text_t text;         /* each is followed by a space */
    const char *changed; /* the path of a file that has changed under the run */
};

/* Each chunk's checksum is folded into that of the ones before it. */
static digest_t checksum_file(const data_checksums_t *self, const blob_t *content) {
    digest_t pair[2] = {0};
    for (size_t at = 0; at < content->size && !self->is_abandoned; at += CHUNK_BYTES) {
        pair[1] = hash_checksum((const char *)content->data + at, MIN(CHUNK_BYTES, content->size - at));
        pair[0] = hash_checksum(pair, sizeof pair);
    }
    return pair[0];
}

static void *checksum_files(void *argument) {
    data_checksums_t *self = argument;
    for (size_t i = 0; i < self->job->training_file_count; i++) {
        digest_t digest = self->files[i].digest = checksum_file(self, self->job->files.items[i]->content);
        text_printf(&self->text, "%016" PRIx64 "%016" PRIx64 " ", digest.high, digest.low);
    }
    self->is_ready = true;
    return NULL;
}

data_checksums_t *data_checksums_start(const job_t *job) {
    data_checksums_t *self = NEW(data_checksums_t);
    self->job = job;
    self->files = NEW_ARRAY(summed_t, job->training_file_count);
    for (size_t i = 0; i < job->training_file_count; i++)
        if (stat(job->files.items[i]->path, &self->files[i].info) != 0)
            self->files[i].info = (struct stat){0};
    self->thread = thread_start("shoal-checksums", checksum_files, self);
    return self;
}

void data_checksums_destroy(data_checksums_t **self) {
    if (!*self)
        return;
    (*self)->is_abandoned = true;
    pthread_join((*self)->thread, NULL);
    text_free(&(*self)->text);
    free((*self)->files);
    free(*self);
    *self = NULL;
}

const char *data_checksums_await(data_checksums_t *self, uint64_t timeout_ns) {
    for (uint64_t start_ns = clock_now_ns(); !self->is_ready && clock_now_ns() - start_ns < timeout_ns;)
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    return self->is_ready ? text_string(&self->text) : NULL;
}

/* Another file that has taken its name is no matter, since the mapping is of the old one. */
static bool has_changed(data_checksums_t *self, const tensor_file_t *file, summed_t *summed) {
    struct stat now;
    const struct stat *then = &summed->info;
    if (file->is_unpacked || stat(file->path, &now) != 0 || now.st_dev != then->st_dev || now.st_ino != then->st_ino)
        return false;
    if ((size_t)now.st_size < file->content->size)
        return true;
    if (!self->is_ready || memcmp(&now.st_ctim, &then->st_ctim, sizeof now.st_ctim) == 0)
        return false;
    summed->info = now;
    return !digest_equal(checksum_file(self, file->content), summed->digest);
}

shoal_status_t data_checksums_verify(data_checksums_t *self) {
    for (size_t i = 0; self && !self->changed && i < self->job->training_file_count; i++)
        if (has_changed(self, self->job->files.items[i], &self->files[i]))
            self->changed = self->job->files.items[i]->path;
    if (!self || !self->changed)
        return NULL;
    return status_hint(
        status_errorf(SHOAL_FAILED_PRECONDITION,
                      "%s was changed during the run, so the steps since the last checkpoint are not saved",
                      self->changed),
        "put the data back as it was, or give --adopt to go on with the new");
}

/* In any order: the job's fingerprint says which argument has which data, and one file may have become two copies. */
const char *data_checksums_find_changed(const data_checksums_t *self, const char *earlier) {
    assert(self->is_ready);
    for (size_t i = 0; i < self->job->training_file_count; i++)
        if (!memmem(earlier, strlen(earlier), self->text.data + i * (CHECKSUM_CHARACTERS + 1), CHECKSUM_CHARACTERS))
            return self->job->files.items[i]->path;
    return NULL;
}
