#include "common/formats/recording/recording.h"

#include <endian.h>
#include <inttypes.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/base/map.h"
#include "common/base/vec.h"
#include "common/protocol/codec.h"
#include "common/tensor/layout.h"

#define MAGIC "SHOALREC"
#define VERSION 1
#define ALIGNMENT 64

/* Numbers in both are little-endian. */
typedef struct {
    char magic[8];
    uint64_t version;
} head_t;

typedef struct {
    uint64_t index_size;
    digest_t index_checksum;
} tail_t;

struct recording_writer {
    file_writer_t *file;
    uint64_t size;
    VEC(msg_extent_t) tensors;
    map_t known; /* by checksum.low: 1 + the index */
};

static shoal_status_t append(recording_writer_t *self, const void *data, size_t size) {
    self->size += size;
    return file_writer_append(self->file, data, size);
}

shoal_status_t recording_writer_open(const char *path, recording_writer_t **out_writer) {
    file_writer_t *file = NULL;
    TRY(file_writer_open(path, 0600, &file));
    *out_writer = NEW(recording_writer_t);
    (*out_writer)->file = file;
    shoal_status_t status = append(*out_writer, &(head_t){MAGIC, htole64(VERSION)}, sizeof(head_t));
    return status ? recording_writer_close(out_writer, (msg_recording_t){}, status) : NULL;
}

shoal_status_t recording_writer_add(recording_writer_t *self, const blob_t *tensor, int64_t *out_index) {
    digest_t checksum = hash_checksum(tensor->data, tensor->size);
    *out_index = (intptr_t)map_get(&self->known, checksum.low) - 1;
    if (*out_index >= 0 && digest_equal(self->tensors.items[*out_index].checksum, checksum))
        return NULL;
    TRY(append(self, (char[ALIGNMENT]){0}, -self->size % ALIGNMENT));
    *out_index = (int64_t)self->tensors.count;
    VEC_PUSH(&self->tensors, (msg_extent_t){.offset = self->size, .size = tensor->size, .checksum = checksum});
    map_put(&self->known, checksum.low, (void *)self->tensors.count); /* NOLINT(performance-no-int-to-ptr) */
    return append(self, tensor->data, tensor->size);
}

shoal_status_t recording_writer_close(recording_writer_t **self, msg_recording_t index, shoal_status_t status) {
    recording_writer_t *writer = *self;
    if (!status) {
        text_t bytes = {0};
        index.tensors.items = writer->tensors.items;
        index.tensors.count = writer->tensors.count;
        message_encode(MSG_recording, &index, &bytes);
        digest_t checksum = hash_checksum(bytes.data, bytes.size);
        tail_t tail = {htole64(bytes.size), {htole64(checksum.high), htole64(checksum.low)}};
        text_append(&bytes, &tail, sizeof tail);
        status = append(writer, bytes.data, bytes.size);
        text_free(&bytes);
    }
    status = file_writer_close(&writer->file, status);
    VEC_FREE(&writer->tensors);
    map_free(&writer->known);
    free(writer);
    *self = NULL;
    return status;
}

static shoal_status_t damaged(const char *what) {
    return status_errorf(SHOAL_INVALID_ARGUMENT, "the recording is damaged or cut short: %s", what);
}

static shoal_status_t read_index(recording_t *self) {
    const char *bytes = self->file->data;
    size_t size = self->file->size;
    head_t head;
    tail_t tail;
    if (size < sizeof head.magic || memcmp(bytes, MAGIC, sizeof head.magic) != 0)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "this is not a recording of a launch");
    if (size < sizeof head + sizeof tail)
        return damaged("it has no index");
    memcpy(&head, bytes, sizeof head);
    memcpy(&tail, bytes + size - sizeof tail, sizeof tail);
    if (le64toh(head.version) != VERSION)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the recording has version %" PRIu64 ", and this Shoal reads %d",
                             le64toh(head.version), VERSION);
    uint64_t index_size = le64toh(tail.index_size);
    if (index_size > size - sizeof head - sizeof tail)
        return damaged("it has no index");
    wire_BYTES index = {bytes + size - sizeof tail - index_size, index_size};
    if (!digest_equal(hash_checksum(index.data, index.size),
                      (digest_t){le64toh(tail.index_checksum.high), le64toh(tail.index_checksum.low)}))
        return damaged("its index does not match its checksum");
    message_t message;
    TRY(message_decode(&index, &self->arena, &message));
    if (message.kind != MSG_recording)
        return damaged("it has no index");
    self->index = message.recording;
    VEC_EACH (tensor, &self->index.tensors)
        if (tensor->offset > size || tensor->size > size - tensor->offset || tensor->offset % ALIGNMENT ||
            !digest_equal(hash_checksum(bytes + tensor->offset, tensor->size), tensor->checksum))
            return damaged("a tensor does not match its checksum");
    return NULL;
}

/* `tensors` is [position][slot]. */
static shoal_status_t check_slots(const recording_t *self, const msg_slot_t *slots, size_t count, wire_INTS tensors) {
    const msg_signature_t *signature = &self->index.plan.signature;
    if (tensors.count != self->positions * count)
        return damaged("its tensors are not those of its plan");
    for (size_t s = 0; s < count; s++) {
        shoal_shape_t shape;
        shoal_layout_t layout;
        TRY(shape_from_message(&slots[s].shape, &shape));
        if (slots[s].layout >= signature->layouts.count)
            return damaged("a slot has no layout");
        TRY(layout_from_message(&signature->layouts.items[slots[s].layout], shape.rank, &layout));
        shape = layout_shard_shape(&layout, &shape);
        for (size_t position = 0; position < self->positions; position++) {
            int64_t tensor = tensors.items[position * count + s];
            if (tensor >= 0 && ((size_t)tensor >= self->index.tensors.count ||
                                self->index.tensors.items[tensor].size != shoal_shape_size(&shape)))
                return damaged("a tensor does not suit its slot");
        }
    }
    return NULL;
}

static shoal_status_t check_contents(recording_t *self) {
    const msg_recording_t *index = &self->index;
    const msg_signature_t *signature = &index->plan.signature;
    if (!signature->replicas || !signature->cores || signature->cores > MAX_LOGICAL_DEVICES / signature->replicas)
        return damaged("its plan has no devices, or too many");
    self->positions = signature->replicas * signature->cores;
    VEC_EACH (receipt, &index->receipts)
        if ((uint64_t)receipt->tensor >= index->tensors.count)
            return damaged("a tensor from the host is missing");
    TRY(check_slots(self, signature->arguments.items, signature->arguments.count, index->arguments));
    return *index->error ? NULL : check_slots(self, signature->results.items, signature->results.count, index->results);
}

shoal_status_t recording_open(const char *path, recording_t *out_recording) {
    *out_recording = (recording_t){0};
    TRY(file_read(path, MAX_TENSOR_BYTES, &out_recording->file));
    shoal_status_t status = read_index(out_recording);
    return status_context(status ? status : check_contents(out_recording), "%s", path);
}

void recording_close(recording_t *self) {
    arena_clear(&self->arena);
    blob_release(self->file);
    *self = (recording_t){0};
}

const void *recording_bytes(const recording_t *self, int64_t tensor) {
    return (const char *)self->file->data + self->index.tensors.items[tensor].offset;
}

shoal_shape_t recording_shard_shape(const recording_t *self, const msg_slot_t *slot) {
    shoal_shape_t shape;
    shoal_layout_t layout;
    shoal_status_free(shape_from_message(&slot->shape, &shape));
    shoal_status_free(
        layout_from_message(&self->index.plan.signature.layouts.items[slot->layout], shape.rank, &layout));
    return layout_shard_shape(&layout, &shape);
}
