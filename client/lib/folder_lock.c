#include "client/lib/folder_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/text.h"

struct folder_lock {
    char *path;
    int fd;
};

static bool is_at(int fd, const char *path) {
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

static shoal_status_t lock_file(const char *folder, const char *path, int *out_fd) {
    /* The run before may remove the file between our opening it and locking it. */
    for (int attempts_left = 3; attempts_left--; close(*out_fd)) {
        if ((*out_fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) < 0) {
            int error = errno;
            if (error != EACCES || access(path, F_OK) != 0)
                return status_errno(error, "%s", folder);
            return status_hint(status_errorf(SHOAL_FAILED_PRECONDITION, "another account's run is using %s", folder),
                               "use another folder; or, if that run was killed, remove %s", path);
        }
        /* Some file systems have no locks at all. */
        if (flock(*out_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
            attempts_left = 0;
        else if (is_at(*out_fd, path))
            return NULL;
    }
    return status_hint(status_errorf(SHOAL_FAILED_PRECONDITION, "another run is using %s", folder),
                       "end that run, or use another folder");
}

shoal_status_t folder_lock_take(const char *folder, const char *name, folder_lock_t **out_lock) {
    text_t path = {0};
    int fd = -1;
    text_printf(&path, "%s/%s", folder, name);
    shoal_status_t status = lock_file(folder, path.data, &fd);
    if (!status)
        *out_lock = mem_copy(&(folder_lock_t){text_take(&path), fd}, sizeof(folder_lock_t));
    text_free(&path);
    return status;
}

void folder_lock_release(folder_lock_t **self) {
    if (!*self)
        return;
    unlink((*self)->path);
    close((*self)->fd);
    free((*self)->path);
    free(*self);
    *self = NULL;
}
