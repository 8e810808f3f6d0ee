#include "client/lib/trace/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/lib/trace/events.h"
#include "common/base/file.h"
#include "common/base/memory.h"

static int write_at(int fd, const char *data, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(fd, data + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return errno;
        done += written < 0 ? 0 : written;
    }
    return 0;
}

void sink_flush(sink_t *self) {
    size_t size = self->pending.size;
    if (size && !self->error) {
        text_puts(&self->pending, TRACE_FILE_TAIL);
        self->error = write_at(self->fd, self->pending.data, self->pending.size, self->size);
        if (!self->error)
            self->size += size;
        else if (self->size && ftruncate(self->fd, (off_t)(self->size + strlen(TRACE_FILE_TAIL))) == 0)
            write_at(self->fd, TRACE_FILE_TAIL, strlen(TRACE_FILE_TAIL), self->size);
    }
    self->pending.size = 0;
}

static shoal_status_t take_file(sink_t *self) {
    struct stat facts;
    char head[sizeof TRACE_FILE_HEAD] = "";
    if (fstat(self->fd, &facts) != 0 || !S_ISREG(facts.st_mode))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "it is not a regular file");
    if (flock(self->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return status_errorf(SHOAL_ALREADY_EXISTS, "another trace is being written to it");
    if (pread(self->fd, head, sizeof head - 1, 0) > 0 && strcmp(head, TRACE_FILE_HEAD) != 0)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "the file is there, and is not a trace"),
                           "choose another name, or remove it");
    self->error = ftruncate(self->fd, 0) == 0 ? 0 : errno;
    events_head(&self->pending);
    sink_flush(self);
    return self->error ? status_errno(self->error, "writing") : NULL;
}

shoal_status_t sink_open(sink_t *self, const char *path) {
    char *copy = mem_strdup(path);
    shoal_status_t status = file_make_folders(dirname(copy), 0777);
    free(copy);
    TRY(status_context(status, "the trace %s", path));
    *self = (sink_t){.fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600)};
    if (self->fd < 0)
        return status_errno(errno, "the trace %s", path);
    status = take_file(self);
    if (status)
        sink_close(self);
    return status_context(status, "the trace %s", path);
}

void sink_close(sink_t *self) {
    sink_flush(self);
    if (close(self->fd) != 0 && !self->error)
        self->error = errno;
    text_free(&self->pending);
}
