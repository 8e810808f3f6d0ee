/* Whole files in and out. Errors name the path. */
#pragma once

#include "common/base/blob.h"

/* Maps a regular file read-only, or reads a pipe. Refuses more than `max_bytes`. No NUL follows the bytes. */
SHOAL_MUST_USE shoal_status_t file_read(const char *path, uint64_t max_bytes, blob_t **out_blob);
/* The same for a file that is open; `path` is for errors. */
SHOAL_MUST_USE shoal_status_t file_read_open(int fd, const char *path, uint64_t max_bytes, blob_t **out_blob);
/* Replaces `path` atomically, and syncs it and its folder. */
SHOAL_MUST_USE shoal_status_t file_write(const char *path, const void *data, size_t size, unsigned mode);
/* Writes it all to a file that is open; `path` is for errors. */
SHOAL_MUST_USE shoal_status_t file_write_open(int fd, const char *path, const void *data, size_t size);
/* Like rm -rf, within one file system. */
void file_remove_tree(const char *path);
/* Like mkdir -p. */
SHOAL_MUST_USE shoal_status_t file_make_folders(const char *path, unsigned mode);

/* The same as file_write, a chunk at a time. */
typedef struct file_writer file_writer_t;
SHOAL_MUST_USE shoal_status_t file_writer_open(const char *path, unsigned mode, file_writer_t **out_writer);
SHOAL_MUST_USE shoal_status_t file_writer_append(file_writer_t *self, const void *data, size_t size);
/* Commits if `status` is success, else leaves `path` as it was. Destroys the writer and returns the first error. */
SHOAL_MUST_USE shoal_status_t file_writer_close(file_writer_t **self, shoal_status_t status);
