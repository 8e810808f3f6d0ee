#include "client/cli/run/output.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Results are tensors too, so only this account may read them. */
static shoal_status_t open_log(output_t *self, output_file_t file) {
    if (self->logs[file])
        return NULL;
    int fd = open(self->folder.paths[file], O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd >= 0 && (self->logs[file] = fdopen(fd, "a+")))
        return NULL;
    shoal_status_t status = status_errno(errno, "%s", self->folder.paths[file]);
    if (fd >= 0)
        close(fd);
    return status;
}

shoal_status_t output_begin(output_t *self) {
    if (self->logs[OUTPUT_RESULTS])
        return NULL;
    TRY(out_folder_move_aside(&self->folder, ASIDE_RESULTS));
    TRY(out_folder_mark(&self->folder));
    return open_log(self, OUTPUT_RESULTS);
}

shoal_status_t output_append(output_t *self, output_file_t file, const char *line) {
    TRY(output_begin(self));
    TRY(open_log(self, file));
    if (ferror(self->logs[file])) /* it may end in half a line */
        return status_errorf(SHOAL_UNAVAILABLE, "%s: an earlier line could not be written", self->folder.paths[file]);
    if (fprintf(self->logs[file], "%s\n", line) < 0 || fflush(self->logs[file]) != 0)
        return status_errno(errno, "%s", self->folder.paths[file]);
    return NULL;
}

shoal_status_t output_retract(output_t *self, output_file_t file, size_t bytes) {
    FILE *log = self->logs[file];
    if (fseeko(log, -(off_t)bytes, SEEK_END) != 0 || ftruncate(fileno(log), ftello(log)) != 0)
        return status_errno(errno, "%s", self->folder.paths[file]);
    return NULL;
}

shoal_status_t output_sync(output_t *self) {
    for (size_t i = 0; i < COUNT_OF(self->logs); i++)
        if (self->logs[i] && fdatasync(fileno(self->logs[i])) != 0 && errno != EINVAL)
            return status_errno(errno, "%s", self->folder.paths[i]);
    return NULL;
}

/* A line that a crash cut short goes too. */
static shoal_status_t resume_log(output_t *self, output_file_t file, int64_t step, int64_t *out_steps) {
    static const char start[] = "{\"step\": ";
    TRY(open_log(self, file));
    FILE *log = self->logs[file];
    char *line = NULL;
    size_t capacity = 0;
    off_t bytes = 0;
    *out_steps = 0;
    rewind(log);
    for (ssize_t length; (length = getline(&line, &capacity, log)) > 0; bytes += length) {
        bool is_whole = line[length - 1] == '\n' && strncmp(line, start, strlen(start)) == 0;
        int64_t its_step = is_whole ? strtoll(line + strlen(start), NULL, 10) : step;
        if (its_step >= step)
            break;
        *out_steps = its_step + 1;
    }
    free(line);
    if (ferror(log) || ftruncate(fileno(log), bytes) != 0 || fseek(log, 0, SEEK_END) != 0)
        return status_errno(errno, "%s", self->folder.paths[file]);
    return NULL;
}

shoal_status_t output_resume(output_t *self, int64_t step, bool is_mid_step, bool adopts, int64_t *out_steps) {
    out_owner_t owner = out_folder_owner(&self->folder);
    if (owner != OWNER_SAME_JOB) {
        if (owner != OWNER_UNKNOWN || adopts)
            TRY(out_folder_move_aside(&self->folder, adopts ? ASIDE_KEEPING_LINES : ASIDE_RESULTS));
        TRY(out_folder_mark(&self->folder));
    }
    /* The evaluation after N steps comes before the first program of step N. */
    for (output_file_t file = OUTPUT_EVALUATION; file < OUTPUT_VARIABLES; file++)
        if (access(self->folder.paths[file], F_OK) == 0)
            TRY(resume_log(self, file, step + (is_mid_step && file == OUTPUT_EVALUATION), out_steps));
    return resume_log(self, OUTPUT_RESULTS, step, out_steps);
}

shoal_status_t output_close(output_t *self, shoal_status_t status) {
    for (size_t i = 0; i < COUNT_OF(self->logs); i++)
        if (self->logs[i] && fclose(self->logs[i]) != 0)
            status = status_join(status, status_errno(errno, "%s", self->folder.paths[i]));
    memset(self->logs, 0, sizeof self->logs);
    return status;
}
