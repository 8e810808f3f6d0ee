#include "client/cli/run/data_checksums.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/runner.h"
#include "common/base/text.h"
#include "common/formats/data/tensor_file.h"

/* Stored checkpoints depend on both. */
#define CHUNK_BYTES (16 * MIB)
#define STAMP_PREFIX "stamp:"

typedef struct {
    tensor_file_t *file;
    struct stat first;       /* from before it was read */
    struct timespec checked; /* the time of change at which it was last the same */
    digest_t digest;
    atomic_bool has_digest;
} summed_t;

struct data_checksums {
    summed_t *files;
    size_t count, summed_count; /* the first so many get a checksum */
    pthread_t thread;
    atomic_bool is_abandoned, is_ready;
    pthread_mutex_t lock;         /* for verifying */
    const tensor_file_t *changed; /* under the run */
};

/* Each chunk's checksum is folded into that of the ones before it. */
static digest_t checksum_file(const data_checksums_t *self, const tensor_file_t *file) {
    const blob_t *content = file->content;
    digest_t pair[2] = {0};
    for (size_t at = 0; at < content->size && !self->is_abandoned && !file->is_lost; at += CHUNK_BYTES) {
        pair[1] = hash_checksum((const char *)content->data + at, MIN(CHUNK_BYTES, content->size - at));
        pair[0] = hash_checksum(pair, sizeof pair);
    }
    return pair[0];
}

static bool is_same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* False if another file has taken its name. That is no matter, since the mapping is of the old one. */
static bool look_at(const summed_t *summed, struct stat *out_now) {
    return !summed->file->is_unpacked && stat(summed->file->path, out_now) == 0 &&
           out_now->st_dev == summed->first.st_dev && out_now->st_ino == summed->first.st_ino;
}

static bool was_written(const summed_t *summed, const struct stat *now) {
    return now->st_size != summed->first.st_size || !is_same_time(now->st_mtim, summed->first.st_mtim);
}

/* A file that is written meanwhile keeps its stamp, since the checksum could be of the new bytes. */
static void *checksum_files(void *argument) {
    data_checksums_t *self = argument;
    for (summed_t *summed = self->files; summed < self->files + self->summed_count; summed++) {
        struct stat now;
        summed->digest = checksum_file(self, summed->file);
        summed->has_digest = !summed->file->is_lost && !(look_at(summed, &now) && was_written(summed, &now));
    }
    self->is_ready = true;
    return NULL;
}

data_checksums_t *data_checksums_start(const job_t *job) {
    data_checksums_t *self = NEW(data_checksums_t);
    self->count = job->files.count;
    self->summed_count = job_keeps_checkpoints(job) ? job->training_file_count : 0;
    self->files = NEW_ARRAY(summed_t, self->count);
    for (size_t i = 0; i < self->count; i++) {
        summed_t *summed = &self->files[i];
        summed->file = job->files.items[i];
        if (stat(summed->file->path, &summed->first) != 0)
            summed->first = (struct stat){0};
        summed->checked = summed->first.st_ctim;
    }
    pthread_mutex_init(&self->lock, NULL);
    self->thread = thread_start("shoal-checksums", checksum_files, self);
    return self;
}

void data_checksums_destroy(data_checksums_t **self) {
    if (!*self)
        return;
    (*self)->is_abandoned = true;
    pthread_join((*self)->thread, NULL);
    pthread_mutex_destroy(&(*self)->lock);
    free((*self)->files);
    free(*self);
    *self = NULL;
}

bool data_checksums_await(data_checksums_t *self, uint64_t timeout_ns) {
    for (uint64_t start_ns = clock_now_ns(); !self->is_ready && clock_now_ns() - start_ns < timeout_ns;)
        nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    return self->is_ready;
}

static label_t word_for(const char *prefix, digest_t digest) {
    label_t word;
    snprintf(word.text, sizeof word.text, "%s%016" PRIx64 "%016" PRIx64, prefix, digest.high, digest.low);
    return word;
}

/* Without the device's number, which differs between the hosts that mount a file system. */
static label_t stamp_of(const summed_t *summed) {
    const struct stat *info = &summed->first;
    int64_t facts[] = {(int64_t)info->st_ino, info->st_size,        info->st_mtim.tv_sec,
                       info->st_mtim.tv_nsec, info->st_ctim.tv_sec, info->st_ctim.tv_nsec};
    return word_for(STAMP_PREFIX, hash_checksum(facts, sizeof facts));
}

void data_checksums_describe(const data_checksums_t *self, text_t *out_text) {
    bool has_all = self->is_ready;
    for (size_t i = 0; i < self->summed_count; i++)
        has_all &= self->files[i].has_digest;
    for (const summed_t *summed = self->files; summed < self->files + self->summed_count; summed++)
        text_printf(out_text, "%s ", (has_all ? word_for("", summed->digest) : stamp_of(summed)).text);
}

static bool has_changed(data_checksums_t *self, summed_t *summed) {
    struct stat now;
    bool is_there = look_at(summed, &now);
    if (summed->file->is_lost || (is_there && (size_t)now.st_size < summed->file->content->size))
        return true;
    if (!is_there || summed >= self->files + self->summed_count || is_same_time(now.st_ctim, summed->checked))
        return false;
    if (!summed->has_digest)
        return was_written(summed, &now);
    summed->checked = now.st_ctim;
    return !digest_equal(checksum_file(self, summed->file), summed->digest);
}

shoal_status_t data_checksums_verify(data_checksums_t *self) {
    pthread_mutex_lock(&self->lock);
    for (summed_t *summed = self->files; !self->changed && summed < self->files + self->count; summed++)
        if (summed->file->was_read && atomic_exchange(&summed->file->was_read, false) && has_changed(self, summed))
            self->changed = summed->file;
    const tensor_file_t *changed = self->changed;
    pthread_mutex_unlock(&self->lock);
    if (!changed)
        return NULL;
    return status_hint(status_errorf(SHOAL_FAILED_PRECONDITION, "%s was %s during the run", changed->path,
                                     changed->is_lost ? "cut short, or became unreadable," : "changed"),
                       "put the data back as it was, or give --adopt to go on with the new");
}

/* In any order: the job's digests say which argument has which data, and one file may have become two copies. */
const char *data_checksums_find_changed(const data_checksums_t *self, const char *earlier) {
    for (const summed_t *summed = self->files; summed < self->files + self->summed_count; summed++)
        if (!strstr(earlier, stamp_of(summed).text) &&
            !(summed->has_digest && strstr(earlier, word_for("", summed->digest).text)))
            return summed->file->path;
    return NULL;
}

bool data_checksums_has_stamp(const char *earlier) {
    return strstr(earlier, STAMP_PREFIX);
}
