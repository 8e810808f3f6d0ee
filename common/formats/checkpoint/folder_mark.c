#include "common/formats/checkpoint/folder_mark.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"

/* The first may have made the file and not yet written it. */
enum { READ_ATTEMPTS = 200, READ_PAUSE_MS = 10 };

static char *mark_path(const char *folder, uint64_t token) {
    text_t path = {0};
    text_printf(&path, "%s/.shoal-doctor-%016" PRIx64, folder, token);
    return text_take(&path);
}

/* Both return 0 or an errno. */
static int write_mark(const char *path, uint64_t node) {
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return errno;
    fchmod(fd, 0644); /* the others may run as other users */
    int error = write(fd, &node, sizeof node) < 0 ? errno : 0;
    return close(fd) != 0 && !error ? errno : error;
}

static int read_mark(const char *path, uint64_t *out_node) {
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0)
            return errno;
        ssize_t got = read(fd, out_node, sizeof *out_node);
        close(fd);
        if (got == sizeof *out_node)
            return 0;
        nanosleep(&(struct timespec){.tv_nsec = READ_PAUSE_MS * NS_PER_MS}, NULL);
    }
    return ETIMEDOUT;
}

shoal_status_t folder_mark(const char *folder, uint64_t token, uint64_t node, uint64_t *out_first) {
    char *path = mark_path(folder, token);
    *out_first = node;
    int error = faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) != 0 ? errno : write_mark(path, node);
    if (error == EEXIST)
        error = read_mark(path, out_first);
    free(path);
    return error ? status_errno(error, "cannot write in %s", folder) : NULL;
}

void folder_unmark(const char *folder, uint64_t token) {
    char *path = mark_path(folder, token);
    unlink(path);
    free(path);
}
