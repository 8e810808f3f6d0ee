#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/text.h"

struct file_writer {
    int fd;
    char *path, *temporary;
};

static shoal_status_t too_large(const char *path, uint64_t max_bytes) {
    return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "%s: the file is past the limit of %s", path,
                         label_bytes(max_bytes).text);
}

static void unmap(blob_t *blob) {
    munmap(blob->data, blob->size);
}

static shoal_status_t read_stream(int fd, const char *path, uint64_t max_bytes, blob_t **out_blob) {
    text_t content = {0};
    shoal_status_t status = NULL;
    char chunk[1 << 14];
    for (ssize_t got; !status && (got = read(fd, chunk, sizeof chunk)) != 0;) {
        if (got < 0)
            status = errno == EINTR ? NULL : status_errno(errno, "%s", path);
        else if (content.size + got > max_bytes)
            status = too_large(path, max_bytes);
        else
            text_append(&content, chunk, got);
    }
    if (!status)
        status = blob_copy(NULL, content.data, content.size, out_blob);
    text_free(&content);
    return status;
}

shoal_status_t file_read_open(int fd, const char *path, uint64_t max_bytes, blob_t **out_blob) {
    struct stat info;
    if (fstat(fd, &info) != 0)
        return status_errno(errno, "%s", path);
    if (!S_ISREG(info.st_mode) || info.st_size == 0)
        return read_stream(fd, path, max_bytes, out_blob);
    if ((uint64_t)info.st_size > max_bytes)
        return too_large(path, max_bytes);
    void *data = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return status_errno(errno, "%s", path);
    *out_blob = blob_wrap(data, info.st_size, unmap, NULL);
    return NULL;
}

shoal_status_t file_read(const char *path, uint64_t max_bytes, blob_t **out_blob) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return status_errno(errno, "%s", path);
    shoal_status_t status = file_read_open(fd, path, max_bytes, out_blob);
    close(fd);
    return status;
}

shoal_status_t file_make_folders(const char *path, unsigned mode) {
    char *prefix = mem_strdup(path);
    shoal_status_t status = NULL;
    size_t length = strlen(path);
    for (size_t end = 1; end <= length && !status; end++) {
        if (path[end] != '/' && path[end] != 0)
            continue;
        struct stat info;
        prefix[end] = 0;
        int error = mkdir(prefix, mode) == 0 ? 0 : errno;
        if (error && (stat(prefix, &info) != 0 || !S_ISDIR(info.st_mode)))
            status = status_errno(error == EEXIST ? ENOTDIR : error, "%s", prefix);
        prefix[end] = path[end];
    }
    free(prefix);
    return status;
}

shoal_status_t file_writer_open(const char *path, unsigned mode, file_writer_t **out_writer) {
    for (unsigned attempt = 0;; attempt++) {
        text_t temporary = {0};
        text_printf(&temporary, "%s.%d-%u.partial", path, (int)getpid(), attempt);
        int fd = open(temporary.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), error = errno;
        if (fd >= 0) {
            *out_writer = NEW(file_writer_t);
            **out_writer = (file_writer_t){fd, mem_strdup(path), text_take(&temporary)};
            return NULL;
        }
        text_free(&temporary);
        if (error != EEXIST || attempt == 100)
            return status_errno(error, "%s", path);
    }
}

shoal_status_t file_write_open(int fd, const char *path, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t wrote = write(fd, (const char *)data + done, size - done);
        if (wrote < 0 && errno != EINTR)
            return status_errno(errno, "%s", path);
        done += MAX(wrote, 0);
    }
    return NULL;
}

shoal_status_t file_writer_append(file_writer_t *self, const void *data, size_t size) {
    return file_write_open(self->fd, self->path, data, size);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    remove(path);
    return 0;
}

void file_remove_tree(const char *path) {
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static shoal_status_t commit(file_writer_t *self) {
    if (fsync(self->fd) != 0 || rename(self->temporary, self->path) != 0)
        return status_errno(errno, "%s", self->path);
    char *copy = mem_strdup(self->path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    if (folder < 0)
        return NULL; /* a folder that we may write but not read cannot be synced */
    shoal_status_t status = fsync(folder) != 0 && errno != EINVAL ? status_errno(errno, "%s", self->path) : NULL;
    close(folder);
    return status;
}

shoal_status_t file_writer_close(file_writer_t **self, shoal_status_t status) {
    file_writer_t *writer = *self;
    if (!writer)
        return status;
    if (!status)
        status = commit(writer);
    if (status)
        unlink(writer->temporary);
    close(writer->fd);
    free(writer->path);
    free(writer->temporary);
    free(writer);
    *self = NULL;
    return status;
}

shoal_status_t file_write(const char *path, const void *data, size_t size, unsigned mode) {
    file_writer_t *writer = NULL;
    TRY(file_writer_open(path, mode, &writer));
    return file_writer_close(&writer, file_writer_append(writer, data, size));
}
