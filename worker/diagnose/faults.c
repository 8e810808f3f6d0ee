#include "worker/diagnose/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/flags.h"
#include "common/base/log.h"
#include "common/base/memory.h"

shoal_status_t faults_open(const char *path, faults_t **out_faults) {
    *out_faults = NULL;
    if (!path)
        return NULL;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return status_errno(errno, "--fault-file %s", path);
    *out_faults = NEW(faults_t);
    (*out_faults)->fd = fd;
    (*out_faults)->crash_step = -1;
    return NULL;
}

void faults_close(faults_t **self) {
    if (!*self)
        return;
    close((*self)->fd);
    text_free(&(*self)->unread);
    free(*self);
    *self = NULL;
}

static const char *after(const char *line, const char *prefix) {
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

static bool obey(faults_t *self, const char *line) {
    const char *value;
    uint64_t slow_ns = 0;
    if ((value = after(line, "slow ")) && flags_read_duration(value, &slow_ns))
        self->slow_ns = slow_ns;
    else if ((value = after(line, "crash-at-step ")))
        self->crash_step = strtoll(value, NULL, 10);
    else if (strcmp(line, "crash-in-save") == 0)
        self->crash_in_save = true;
    else if (strcmp(line, "flip") == 0)
        self->flip = true;
    else if (strcmp(line, "corrupt") == 0)
        self->corrupt = true;
    else if (strcmp(line, "full-disk") == 0)
        self->disk_full = true;
    else if (strcmp(line, "free-disk") == 0)
        self->disk_full = false;
    else
        return false;
    return true;
}

void faults_read(faults_t *self, const char *worker_name) {
    for (char byte; read(self->fd, &byte, 1) == 1;) {
        if (byte != '\n') {
            text_append(&self->unread, &byte, byte != '\r' && self->unread.size < sizeof(label_t));
            continue;
        }
        const char *line = text_string(&self->unread);
        log_worker(LOG_LEVEL_WARNING, worker_name, "%s: %s", obey(self, line) ? "fault point" : "no such fault point",
                   label_printable(line).text);
        text_free(&self->unread);
    }
}
