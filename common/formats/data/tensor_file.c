#include "common/formats/data/tensor_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/base/memory.h"
#include "common/formats/data/idx.h"
#include "common/formats/data/npy.h"
#include "common/formats/data/safetensors.h"

#define CHUNK_BYTES (256 * KIB)

static bool starts_with(const blob_t *content, const char *magic) {
    return content->size >= strlen(magic) && memcmp(content->data, magic, strlen(magic)) == 0;
}

static shoal_status_t scratch_error(const char *path, const char *folder) {
    return status_hint(status_errno(errno, "%s: unpacking it in %s", path, folder),
                       "set TMPDIR to a folder with room, or unpack the file yourself");
}

/* zlib passes through what is not gzip. */
static shoal_status_t stream_into(gzFile source, const char *path, FILE *scratch, const char *folder) {
    char *chunk = NEW_ARRAY(char, CHUNK_BYTES);
    shoal_status_t status = NULL;
    uint64_t total = 0;
    gzbuffer(source, CHUNK_BYTES / 4);
    for (int got; !status && (got = gzread(source, chunk, CHUNK_BYTES)) > 0;) {
        total += got;
        if (total > MAX_TENSOR_BYTES)
            status = status_errorf(SHOAL_RESOURCE_EXHAUSTED, "%s: it unpacks to more than the limit of %s", path,
                                   label_bytes(MAX_TENSOR_BYTES).text);
        else if (fwrite(chunk, 1, got, scratch) != (size_t)got || fflush(scratch) != 0)
            status = scratch_error(path, folder);
    }
    free(chunk);
    int error = Z_OK;
    const char *message = gzerror(source, &error);
    if (!status && error != Z_OK) /* zlib's message starts with the path */
        status = status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "%s", message),
                             "the gzip data is damaged or cut short; fetch the file again");
    return status;
}

static shoal_status_t unpack(tensor_file_t *self) {
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    self->is_unpacked = true;
    gzFile source = gzopen(self->path, "rbe");
    if (!source)
        return status_errno(errno, "%s", self->path);
    char *name = arena_printf(&self->arena, "%s/shoal-data-XXXXXX", folder);
    int fd = mkostemp(name, O_CLOEXEC);
    FILE *scratch = fd >= 0 && unlink(name) == 0 ? fdopen(fd, "w") : NULL;
    shoal_status_t status =
        scratch ? stream_into(source, self->path, scratch, folder) : scratch_error(self->path, folder);
    if (!status)
        status = file_read_open(fd, self->path, MAX_TENSOR_BYTES, &self->content);
    if (scratch)
        fclose(scratch);
    else if (fd >= 0)
        close(fd);
    gzclose(source);
    return status;
}

static shoal_status_t load(tensor_file_t *self) {
    struct stat info;
    if (stat(self->path, &info) == 0 && S_ISFIFO(info.st_mode))
        return unpack(self);
    if (stat(self->path, &info) == 0 && S_ISCHR(info.st_mode))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s: it is a device, not a file", self->path);
    TRY(file_read(self->path, MAX_TENSOR_BYTES, &self->content));
    if (!starts_with(self->content, "\x1f\x8b\x08"))
        return NULL;
    blob_release(self->content);
    self->content = NULL;
    return unpack(self);
}

/* Numbers wider than a byte are full of bytes that are control characters. */
static bool is_text(const blob_t *content) {
    const unsigned char *bytes = content->data;
    for (size_t i = 0; i < MIN(content->size, CHUNK_BYTES); i++)
        if (bytes[i] < ' ' && !isspace(bytes[i]))
            return false;
    return true;
}

static shoal_status_t refuse_format(const blob_t *content) {
    /* Raw numbers may start with any byte, so a short magic counts only with the right end, or in text. */
    static const struct {
        const char *magic;
        char last;
        bool is_text;
        const char *what, *remedy;
    } known[] = {
        {"PK\x03\x04", .what = "it is a zip archive, as .npz and .pt files are",
         "unzip an .npz; save a .pt as safetensors"},
        {"version https://git-lfs", .what = "it is a Git LFS pointer, not the data", "run `git lfs pull`"},
        {"\x89HDF", .what = "it is an HDF5 file", "save its arrays as .npy or safetensors"},
        {"\x80", '.', .what = "it is a Python pickle", "save its arrays as .npy or safetensors"},
        {"<", .is_text = true, "it is a web page or XML", "fetch the file again"},
        {"", .is_text = true, "it is text, not a .npy, safetensors or IDX file",
         "if it is a table of numbers, save them with numpy.save; to train on its characters, add `format: bytes`"},
        {"", .what = "it is not a .npy, safetensors or IDX file",
         "if it is numbers without a header, as numpy's tofile writes, name their type: `format: u16` for 16-bit "
         "tokens, "
         "`format: u32` for 32-bit ones; otherwise save it with numpy.save"},
    };
    if (!content->size)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "the file is empty"), "copy or save it again");
    char last = ((const char *)content->data)[content->size - 1];
    size_t i = 0;
    while (!starts_with(content, known[i].magic) || (known[i].last && known[i].last != last) ||
           (known[i].is_text && !is_text(content)))
        i++;
    return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "%s", known[i].what), "%s", known[i].remedy);
}

static shoal_status_t parse_raw(const blob_t *content, shoal_dtype_t dtype, tensor_view_t *out_view) {
    size_t size = shoal_dtype_size(dtype);
    if (npy_has_magic(content->data, content->size))
        return status_hint(
            status_errorf(SHOAL_INVALID_ARGUMENT, "it is a .npy file, whose header would be read as numbers"),
            "remove `format`");
    if (content->size % size)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "its %zu bytes are not a whole number of %s elements",
                                         content->size, shoal_dtype_name(dtype)),
                           "correct `format`, or copy the file again if it was cut short");
    out_view->shape = shape_make(dtype, 1, &(int64_t){(int64_t)(content->size / size)});
    return tensor_view_bind(out_view, content->data, content->size);
}

static shoal_status_t parse(tensor_file_t *self) {
    const void *data = self->content->data;
    size_t size = self->content->size;
    if (!self->raw && safetensors_has_magic(data, size))
        return safetensors_parse(data, size, &self->arena, &self->views, &self->count);
    self->views = ARENA_NEW(&self->arena, tensor_view_t);
    self->count = 1;
    if (self->raw)
        return parse_raw(self->content, self->raw, self->views);
    if (npy_has_magic(data, size))
        return npy_parse(data, size, self->views);
    return idx_has_magic(data, size) ? idx_parse(data, size, self->views) : refuse_format(self->content);
}

shoal_status_t tensor_file_open(const char *path, shoal_dtype_t raw, tensor_file_t **out_file) {
    tensor_file_t *self = NEW(tensor_file_t);
    self->path = arena_strdup(&self->arena, path);
    self->raw = raw;
    shoal_status_t status = load(self);
    if (!status)
        status = status_context(parse(self), "%s", path);
    if (status)
        tensor_file_close(&self);
    *out_file = self;
    return status;
}

void tensor_file_close(tensor_file_t **self) {
    if (!*self)
        return;
    blob_release((*self)->content);
    arena_clear(&(*self)->arena);
    free(*self);
    *self = NULL;
}

shoal_status_t tensor_file_find(const tensor_file_t *self, const char *name, const tensor_view_t **out_view) {
    for (size_t i = 0; i < self->count; i++) {
        *out_view = &self->views[i];
        if (!self->views[i].name || strcmp(self->views[i].name, name) == 0)
            return NULL;
    }
    shoal_status_t status =
        status_errorf(SHOAL_NOT_FOUND, "%s has no tensor \"%s\"", self->path, label_printable(name).text);
    if (!self->count)
        return status_hint(status, "it has no tensors at all");
    const char **names = NEW_ARRAY(const char *, self->count);
    for (size_t i = 0; i < self->count; i++)
        names[i] = self->views[i].name;
    const char *nearest = text_nearest(name, names, self->count);
    status = nearest
                 ? status_hint(status, "did you mean \"%s\"?", label_printable(nearest).text)
                 : status_hint(status, "the first of its %zu is \"%s\"", self->count, label_printable(names[0]).text);
    free(names);
    return status;
}
