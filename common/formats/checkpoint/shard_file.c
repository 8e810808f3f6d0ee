#include "common/formats/checkpoint/shard_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/base/memory.h"
#include "common/formats/data/safetensors.h"

struct shard_file {
    int folder, fd;
    const char *name;
    char temporary[MAX_NAME_BYTES + 32];
    XXH3_state_t *checksum;
    uint64_t size;
};

bool checkpoint_name_is_plain(const char *name) {
    return *name && *name != '.' && !strchr(name, '/') && strlen(name) <= MAX_NAME_BYTES;
}

/* Under an access control list, the group's bits are the most that the accounts on the list get. */
unsigned checkpoint_file_mode(int folder) {
    struct stat info;
    return 0600 | (fstat(folder, &info) == 0 ? info.st_mode & 0060 : 0);
}

label_t checkpoint_permit_name(uint64_t job) {
    label_t name;
    snprintf(name.text, sizeof name.text, CHECKPOINT_PERMIT_PREFIX "%016" PRIx64, job);
    return name;
}

shoal_status_t shard_file_open(int folder, const char *name, const tensor_view_t *views, size_t count,
                               shard_file_t **out_file) {
    shard_file_t file = {folder, .name = name};
    /* A worker that was given up on may still be writing the same file, on another host. */
    snprintf(file.temporary, sizeof file.temporary, "%s.%08" PRIx32 ".partial", name, randombytes_random());
    file.fd = openat(folder, file.temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, checkpoint_file_mode(folder));
    if (file.fd < 0)
        return status_errno(errno, "%s", name);
    if (!(file.checksum = XXH3_createState()))
        abort();
    XXH3_128bits_reset(file.checksum);
    *out_file = mem_copy(&file, sizeof file);
    text_t header = {0};
    shoal_status_t status = safetensors_header(views, count, &header);
    if (!status)
        status = shard_file_append(*out_file, header.data, header.size);
    text_free(&header);
    return status ? shard_file_close(out_file, status, &(digest_t){0}, &(uint64_t){0}) : NULL;
}

shoal_status_t shard_file_append(shard_file_t *self, const void *data, size_t size) {
    XXH3_128bits_update(self->checksum, data, size);
    self->size += size;
    return file_write_open(self->fd, self->name, data, size);
}

shoal_status_t shard_file_close(shard_file_t **self, shoal_status_t status, digest_t *out_checksum,
                                uint64_t *out_size) {
    shard_file_t *file = *self;
    if (!status && (fsync(file->fd) != 0 || renameat(file->folder, file->temporary, file->folder, file->name) != 0 ||
                    (fsync(file->folder) != 0 && errno != EINVAL)))
        status = status_errno(errno, "%s", file->name);
    if (status)
        unlinkat(file->folder, file->temporary, 0);
    close(file->fd);
    XXH128_hash_t checksum = XXH3_128bits_digest(file->checksum);
    *out_checksum = (digest_t){checksum.high64, checksum.low64};
    *out_size = file->size;
    XXH3_freeState(file->checksum);
    free(file);
    *self = NULL;
    return status;
}
