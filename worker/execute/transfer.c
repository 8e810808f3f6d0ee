/* Tensors from one position to another, and to and from the client. Those on one channel arrive in order. A send never
 * waits for its receive. On the communicator a tensor is a message for each chunk, whatever the devices at its ends. */
#include <assert.h>

#include "common/base/bounds.h"
#include "worker/execute/run.h"

/* A tensor on its way, or a receive that waits for one. */
struct run_transfer {
    fiber_t *fiber;
    const instruction_t *instruction;
    blob_t *blob;
    size_t pending;
    run_transfer_t *next;
    uint64_t start_ns;           /* on the communicator, if traced */
    device_download_t *download; /* while a send's bytes are leaving the device */
    size_t posted_bytes;
};

/* Holds only sends or only receives. */
typedef struct {
    run_transfer_t *first, *last;
} mailbox_t;

static uint64_t tag_of(const instruction_t *instruction, size_t source, size_t target) {
    return hash_mix(hash_mix(instruction->channel) + (source << 32) + target + 1);
}

static bool is_local(const run_t *self, size_t position) {
    return self->program->peer_at[position] == self->program->self_peer;
}

static run_transfer_t *transfer_new(fiber_t *fiber, const instruction_t *instruction, blob_t *blob) {
    return mem_copy(&(run_transfer_t){.fiber = fiber, .instruction = instruction, .blob = blob},
                    sizeof(run_transfer_t));
}

static void transfer_free(run_transfer_t *transfer) {
    if (transfer->download)
        transfer->download->destroy(transfer->download);
    blob_release(transfer->blob);
    free(transfer);
}

/* Between local fibers the buffer itself is handed over, and never leaves the device. */
static shoal_status_t post_locally(run_t *self, uint64_t tag, run_transfer_t *transfer) {
    assert((transfer->instruction->kind == INSTRUCTION_SEND) == (transfer->blob != NULL));
    mailbox_t *box = map_get(&self->mailboxes, tag);
    if (!box)
        map_put(&self->mailboxes, tag, box = ARENA_NEW(&self->arena, mailbox_t));
    run_transfer_t *other = box->first;
    if (!other || other->instruction->kind == transfer->instruction->kind) {
        *(other ? &box->last->next : &box->first) = transfer;
        box->last = transfer;
        return NULL;
    }
    box->first = other->next;
    const run_transfer_t *send = transfer->blob ? transfer : other, *receive = transfer->blob ? other : transfer;
    shoal_status_t status = NULL;
    if (ir_type_equal(send->instruction->type, receive->instruction->type))
        run_store(receive->fiber, receive->instruction->outputs[0], blob_retain(send->blob));
    else
        status = status_errorf(SHOAL_FAILED_PRECONDITION, "%s sends %s, and %s expects %s",
                               run_label(self, send->fiber->position).text, ir_type_label(send->instruction->type).text,
                               run_label(self, receive->fiber->position).text,
                               ir_type_label(receive->instruction->type).text);
    transfer_free(transfer);
    transfer_free(other);
    return status;
}

/* Gives the communicator the whole chunks among the first `ready_bytes`. */
static void post_chunks(run_t *self, run_transfer_t *transfer, size_t ready_bytes) {
    const instruction_t *instruction = transfer->instruction;
    bool sends = instruction->kind == INSTRUCTION_SEND;
    size_t own = transfer->fiber->position,
           other = (sends ? instruction->pairs->target_of : instruction->pairs->source_of)[own];
    communicator_tag_t tag = {self->launch->id,
                              sends ? tag_of(instruction, own, other) : tag_of(instruction, other, own)};
    while (transfer->posted_bytes < transfer->blob->size) {
        size_t size = MIN(DEVICE_CHUNK_BYTES, transfer->blob->size - transfer->posted_bytes);
        char *data = (char *)transfer->blob->data + transfer->posted_bytes;
        if (transfer->posted_bytes + size > ready_bytes)
            return;
        if (sends)
            communicator_send(self->launch->communicator, self->program->peer_at[other], tag, data, size,
                              &transfer->pending);
        else
            communicator_receive(self->launch->communicator, self->program->peer_at[other], tag, data, size,
                                 &transfer->pending);
        transfer->posted_bytes += size;
        self->stats.sent_bytes += sends ? size : 0;
    }
}

/* A send waits for the ones before it, since two on one channel have one tag. */
shoal_status_t run_poll_departures(run_t *self, bool wait) {
    for (size_t i = 0; self->departures && i < self->transfers.count; i++) {
        run_transfer_t *transfer = self->transfers.items[i];
        device_download_t *download = transfer->download;
        if (!download)
            continue;
        TRY(run_locate_error(self, transfer->fiber, transfer->instruction->op, download->poll(download, wait)));
        post_chunks(self, transfer, download->ready_bytes);
        if (transfer->posted_bytes < transfer->blob->size)
            break;
        download->destroy(download);
        transfer->download = NULL;
        self->departures--;
        wait = false;
    }
    return NULL;
}

/* Takes `buffer`. An accelerator's bytes come in the background. */
static shoal_status_t begin_departure(run_t *self, blob_t *buffer, run_transfer_t *transfer) {
    device_t *device = self->program->device;
    if (!device->begin_download)
        return run_download(self, buffer, &transfer->blob);
    shoal_status_t status = device->begin_download(device, buffer, &transfer->download);
    blob_release(buffer);
    TRY(status);
    transfer->blob = blob_retain(transfer->download->host);
    self->departures++;
    return NULL;
}

shoal_status_t run_send(run_t *self, fiber_t *fiber, const instruction_t *instruction) {
    uint32_t target = instruction->pairs->target_of[fiber->position];
    blob_t *buffer = run_take(fiber, instruction->inputs[0]);
    if (target == GROUPS_NONE || ir_type_size(instruction->type) == 0) {
        blob_release(buffer);
        return NULL;
    }
    if (is_local(self, target))
        return post_locally(self, tag_of(instruction, fiber->position, target),
                            transfer_new(fiber, instruction, buffer));
    run_transfer_t *transfer = transfer_new(fiber, instruction, NULL);
    transfer->start_ns = trace_now_ns(self->launch->trace);
    VEC_PUSH(&self->transfers, transfer);
    TRY(begin_departure(self, buffer, transfer));
    self->unsent++;
    if (!transfer->download)
        post_chunks(self, transfer, SIZE_MAX);
    return NULL;
}

shoal_status_t run_start_receive(run_t *self, fiber_t *fiber, const instruction_t *instruction) {
    uint32_t source = instruction->pairs->source_of[fiber->position];
    blob_t *blob;
    if (source == GROUPS_NONE || ir_type_size(instruction->type) == 0) {
        TRY(run_upload(self, instruction->type, NULL, &blob));
        run_store(fiber, instruction->outputs[0], blob);
        return NULL;
    }
    run_await(fiber, instruction->outputs[0]);
    if (is_local(self, source))
        return post_locally(self, tag_of(instruction, source, fiber->position), transfer_new(fiber, instruction, NULL));
    TRY(blob_new(self->program->device->pool, ir_type_size(instruction->type), &blob));
    run_transfer_t *transfer = transfer_new(fiber, instruction, blob);
    transfer->start_ns = trace_now_ns(self->launch->trace);
    VEC_PUSH(&self->transfers, transfer);
    post_chunks(self, transfer, SIZE_MAX);
    return NULL;
}

static shoal_status_t deliver(run_t *self, fiber_t *fiber, const instruction_t *instruction, blob_t *host) {
    blob_t *buffer;
    TRY(run_upload(self, instruction->type, host, &buffer));
    run_store(fiber, instruction->outputs[0], buffer);
    return NULL;
}

shoal_status_t run_poll_transfers(run_t *self, size_t *finished) {
    shoal_status_t status = run_poll_departures(self, false);
    size_t kept = 0;
    VEC_EACH (entry, &self->transfers) {
        run_transfer_t *transfer = *entry;
        if (status || transfer->pending || transfer->download) {
            self->transfers.items[kept++] = transfer;
            continue;
        }
        if (transfer->instruction->kind == INSTRUCTION_SEND)
            self->unsent--;
        else
            status =
                run_locate_error(self, transfer->fiber, transfer->instruction->op,
                                 deliver(self, transfer->fiber, transfer->instruction, blob_retain(transfer->blob)));
        RUN_TRACE(self, instruction, transfer->fiber, transfer->instruction, transfer->start_ns);
        transfer_free(transfer);
        ++*finished;
    }
    self->transfers.count = kept;
    return status;
}

static executor_transfer_t next_transfer(run_t *self, fiber_t *fiber, const instruction_t *instruction) {
    uint64_t key = (uint64_t)instruction->channel * 2 + (instruction->kind == INSTRUCTION_HOST_SEND);
    uint64_t *count = map_get(&fiber->host_counts, key);
    if (!count)
        map_put(&fiber->host_counts, key, count = ARENA_NEW(&self->arena, uint64_t));
    return (executor_transfer_t){fiber->position, instruction->channel, (*count)++, ir_type_shape(instruction->type)};
}

static shoal_status_t no_host(void) {
    return status_errorf(SHOAL_FAILED_PRECONDITION, "this launch has no host to exchange tensors with");
}

shoal_status_t run_host_send(run_t *self, fiber_t *fiber, const instruction_t *instruction) {
    const executor_host_t *client = &self->launch->host;
    if (!client->send)
        return no_host();
    blob_t *host;
    TRY(run_download(self, run_take(fiber, instruction->inputs[0]), &host));
    executor_transfer_t transfer = next_transfer(self, fiber, instruction);
    uint64_t start_ns = trace_now_ns(self->launch->trace);
    shoal_status_t status = client->send(client->context, &transfer, host);
    RUN_TRACE(self, instruction, fiber, instruction, start_ns);
    blob_release(host);
    return status;
}

shoal_status_t run_host_receive(run_t *self, fiber_t *fiber, const instruction_t *instruction) {
    const executor_host_t *client = &self->launch->host;
    if (!client->receive)
        return no_host();
    blob_t *host;
    executor_transfer_t transfer = next_transfer(self, fiber, instruction);
    uint64_t start_ns = trace_now_ns(self->launch->trace);
    TRY(client->receive(client->context, &transfer, &host));
    RUN_TRACE(self, instruction, fiber, instruction, start_ns);
    size_t size = host->size;
    if (size == ir_type_size(instruction->type))
        return deliver(self, fiber, instruction, host);
    blob_release(host);
    return status_errorf(SHOAL_INVALID_ARGUMENT, "the host gave %zu bytes, and %s needs %zu", size,
                         shape_label(&transfer.shape).text, ir_type_size(instruction->type));
}

void run_free_transfers(run_t *self) {
    MAP_EACH (entry, &self->mailboxes) {
        for (run_transfer_t *transfer = ((mailbox_t *)entry->value)->first, *next; transfer; transfer = next) {
            next = transfer->next;
            transfer_free(transfer);
        }
    }
    VEC_EACH (transfer, &self->transfers)
        transfer_free(*transfer);
    map_free(&self->mailboxes);
    VEC_FREE(&self->transfers);
}
