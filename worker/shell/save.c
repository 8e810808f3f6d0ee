#include "worker/shell/save.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/formats/checkpoint/shard_file.h"
#include "common/tensor/finite.h"
#include "common/tensor/layout.h"

/* Goes from the folder `*fd` into one of its own. A link could lead anywhere, so none is followed. */
static int descend(int *fd, const char *name) {
    int inner = openat(*fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), error = errno;
    close(*fd);
    *fd = inner;
    return inner < 0 ? error : 0;
}

static shoal_status_t open_folder(const char *data_folder, const msg_save_t *save, int *out_fd) {
    if (!checkpoint_name_is_plain(save->folder) ||
        (*save->file && (!checkpoint_name_is_plain(save->checkpoint) || !checkpoint_name_is_plain(save->file))))
        return status_errorf(SHOAL_PERMISSION_DENIED, "a checkpoint's path must stay in the data folder");
    if (!data_folder)
        return status_errorf(SHOAL_FAILED_PRECONDITION, "it has no --data-dir");
    *out_fd = open(data_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = *out_fd < 0 ? errno : descend(out_fd, save->folder);
    struct stat info;
    if (!error && fstatat(*out_fd, checkpoint_permit_name(save->stamp.job).text, &info, AT_SYMLINK_NOFOLLOW) != 0)
        error = errno;
    if (!error && *save->file)
        error = descend(out_fd, save->checkpoint);
    if (!error && faccessat(*out_fd, ".", W_OK, AT_EACCESS) != 0)
        error = errno;
    return error ? status_errorf(SHOAL_FAILED_PRECONDITION, "it does not share %s/%s with the client: %s", data_folder,
                                 save->folder, strerror(error))
                 : NULL;
}

static shoal_status_t describe_tensors(worker_task_t *task, tensor_view_t *out_views) {
    const msg_save_t *save = task->save;
    if (save->names.count != save->shards.count)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a checkpoint's tensors need a name each");
    for (size_t i = 0; i < save->shards.count; i++) {
        const blob_t *tensor = task->tensors[i];
        out_views[i].name = save->names.items[i];
        TRY(shape_from_message(&save->shards.items[i].shape, &out_views[i].shape));
        if (!tensor || tensor->size != shoal_shape_size(&out_views[i].shape) ||
            !digest_equal(hash_checksum(tensor->data, tensor->size), save->shards.items[i].digest))
            return status_errorf(SHOAL_DATA_LOSS, "its copy of \"%s\" is missing or damaged", out_views[i].name);
    }
    return NULL;
}

static shoal_status_t examine_tensors(worker_task_t *task, const tensor_view_t *views) {
    size_t count = task->save->shards.count, next = 0;
    wire_INTS extents = task->save->extents;
    int64_t *finiteness = ARENA_ARRAY(&task->arena, int64_t, count);
    task->finiteness = (wire_INTS){finiteness, count};
    for (size_t i = 0; i < count; next += views[i++].shape.rank) {
        if (extents.count && next + views[i].shape.rank > extents.count)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "a checkpoint's tensors need an extent for each dimension");
        const int64_t *extent = extents.count ? extents.items + next : views[i].shape.dims;
        finiteness[i] = finiteness_within(&views[i].shape, extent, task->tensors[i]->data);
    }
    return NULL;
}

static shoal_status_t write_file(int folder, faults_t *faults, worker_task_t *task) {
    size_t count = task->save->shards.count;
    tensor_view_t *views = ARENA_ARRAY(&task->arena, tensor_view_t, count);
    shard_file_t *file = NULL;
    TRY(describe_tensors(task, views));
    TRY(examine_tensors(task, views));
    TRY(shard_file_open(folder, task->save->file, views, count, &file));
    if (faults && faults->crash_in_save)
        raise(SIGKILL);
    shoal_status_t status = faults && faults->disk_full ? status_errno(ENOSPC, "%s", task->save->file) : NULL;
    for (size_t i = 0; i < count && !status; i++)
        status = shard_file_append(file, task->tensors[i]->data, task->tensors[i]->size);
    return shard_file_close(&file, status, &task->digest, &task->size);
}

shoal_status_t save_run(const char *data_folder, faults_t *faults, worker_task_t *task) {
    int folder = -1;
    task->account = geteuid();
    shoal_status_t status = open_folder(data_folder, task->save, &folder);
    if (!status && *task->save->file)
        status = write_file(folder, faults, task);
    if (folder >= 0)
        close(folder);
    return status;
}
