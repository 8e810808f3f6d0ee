/* Tensors from one position to another, and to and from the client. Those on one channel arrive in order. A send never
 * waits for its receive. On the communicator a tensor is a message for each chunk, whatever the devices at its ends. */
#include "common/base/bounds.h"
#include "worker/execute/run.h"

/* A tensor on its way, or a receive that waits for one. */
struct run_transfer {
    strand_t *strand;
    const step_t *step;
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

static uint64_t tag_of(const step_t *step, size_t source, size_t target) {
    return hash_mix(hash_mix(step->channel) + (source << 32) + target + 1);
}

static bool is_local(const run_t *self, size_t position) {
    return self->program->peer_at[position] == self->program->self_peer;
}

static run_transfer_t *transfer_new(strand_t *strand, const step_t *step, blob_t *blob) {
    return mem_copy(&(run_transfer_t){.strand = strand, .step = step, .blob = blob}, sizeof(run_transfer_t));
}

static void transfer_free(run_transfer_t *transfer) {
    if (transfer->download)
        transfer->download->destroy(transfer->download);
    blob_release(transfer->blob);
    free(transfer);
}

/* Between local strands the buffer itself is handed over, and never leaves the device. */
static shoal_status_t post_locally(run_t *self, uint64_t tag, run_transfer_t *transfer) {
    mailbox_t *box = map_get(&self->mailboxes, tag);
    if (!box)
        map_put(&self->mailboxes, tag, box = ARENA_NEW(&self->arena, mailbox_t));
    run_transfer_t *other = box->first;
    if (!other || other->step->kind == transfer->step->kind) {
        *(other ? &box->last->next : &box->first) = transfer;
        box->last = transfer;
        return NULL;
    }
    box->first = other->next;
    const run_transfer_t *send = transfer->blob ? transfer : other, *receive = transfer->blob ? other : transfer;
    shoal_status_t status = NULL;
    if (ir_type_equal(send->step->type, receive->step->type))
        run_store(receive->strand, receive->step->outputs[0], blob_retain(send->blob));
    else
        status =
            status_errorf(SHOAL_FAILED_PRECONDITION, "%s sends %s, and %s expects %s",
                          run_label(self, send->strand->position).text, ir_type_label(send->step->type).text,
                          run_label(self, receive->strand->position).text, ir_type_label(receive->step->type).text);
    transfer_free(transfer);
    transfer_free(other);
    return status;
}

/* Gives the communicator the whole chunks among the first `ready_bytes`. */
static void post_chunks(run_t *self, run_transfer_t *transfer, size_t ready_bytes) {
    const step_t *step = transfer->step;
    bool sends = step->kind == STEP_SEND;
    size_t own = transfer->strand->position, other = (sends ? step->pairs->target_of : step->pairs->source_of)[own];
    communicator_tag_t tag = {self->launch->id, sends ? tag_of(step, own, other) : tag_of(step, other, own)};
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
        TRY(run_blame(self, transfer->strand, transfer->step->op, download->poll(download, wait)));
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

shoal_status_t run_send(run_t *self, strand_t *strand, const step_t *step) {
    uint32_t target = step->pairs->target_of[strand->position];
    blob_t *buffer = run_take(strand, step->inputs[0]);
    if (target == GROUPS_NONE || ir_type_size(step->type) == 0) {
        blob_release(buffer);
        return NULL;
    }
    if (is_local(self, target))
        return post_locally(self, tag_of(step, strand->position, target), transfer_new(strand, step, buffer));
    run_transfer_t *transfer = transfer_new(strand, step, NULL);
    transfer->start_ns = trace_now_ns(self->launch->trace);
    VEC_PUSH(&self->transfers, transfer);
    TRY(begin_departure(self, buffer, transfer));
    self->unsent++;
    if (!transfer->download)
        post_chunks(self, transfer, SIZE_MAX);
    return NULL;
}

shoal_status_t run_start_receive(run_t *self, strand_t *strand, const step_t *step) {
    uint32_t source = step->pairs->source_of[strand->position];
    blob_t *blob;
    if (source == GROUPS_NONE || ir_type_size(step->type) == 0) {
        TRY(run_upload(self, step->type, NULL, &blob));
        run_store(strand, step->outputs[0], blob);
        return NULL;
    }
    run_await(strand, step->outputs[0]);
    if (is_local(self, source))
        return post_locally(self, tag_of(step, source, strand->position), transfer_new(strand, step, NULL));
    TRY(blob_new(self->program->device->pool, ir_type_size(step->type), &blob));
    run_transfer_t *transfer = transfer_new(strand, step, blob);
    transfer->start_ns = trace_now_ns(self->launch->trace);
    VEC_PUSH(&self->transfers, transfer);
    post_chunks(self, transfer, SIZE_MAX);
    return NULL;
}

static shoal_status_t deliver(run_t *self, strand_t *strand, const step_t *step, blob_t *host) {
    blob_t *buffer;
    TRY(run_upload(self, step->type, host, &buffer));
    run_store(strand, step->outputs[0], buffer);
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
        if (transfer->step->kind == STEP_SEND)
            self->unsent--;
        else
            status = run_blame(self, transfer->strand, transfer->step->op,
                               deliver(self, transfer->strand, transfer->step, blob_retain(transfer->blob)));
        RUN_TRACE(self, step, transfer->strand, transfer->step, transfer->start_ns);
        transfer_free(transfer);
        ++*finished;
    }
    self->transfers.count = kept;
    return status;
}

static executor_transfer_t next_transfer(run_t *self, strand_t *strand, const step_t *step) {
    uint64_t key = (uint64_t)step->channel * 2 + (step->kind == STEP_HOST_SEND);
    uint64_t *count = map_get(&strand->host_counts, key);
    if (!count)
        map_put(&strand->host_counts, key, count = ARENA_NEW(&self->arena, uint64_t));
    return (executor_transfer_t){strand->position, step->channel, (*count)++, ir_type_shape(step->type)};
}

static shoal_status_t no_host(void) {
    return status_errorf(SHOAL_FAILED_PRECONDITION, "this launch has no host to exchange tensors with");
}

shoal_status_t run_host_send(run_t *self, strand_t *strand, const step_t *step) {
    const executor_host_t *client = &self->launch->host;
    if (!client->send)
        return no_host();
    blob_t *host;
    TRY(run_download(self, run_take(strand, step->inputs[0]), &host));
    executor_transfer_t transfer = next_transfer(self, strand, step);
    uint64_t start_ns = trace_now_ns(self->launch->trace);
    shoal_status_t status = client->send(client->context, &transfer, host);
    RUN_TRACE(self, step, strand, step, start_ns);
    blob_release(host);
    return status;
}

shoal_status_t run_host_receive(run_t *self, strand_t *strand, const step_t *step) {
    const executor_host_t *client = &self->launch->host;
    if (!client->receive)
        return no_host();
    blob_t *host;
    executor_transfer_t transfer = next_transfer(self, strand, step);
    uint64_t start_ns = trace_now_ns(self->launch->trace);
    TRY(client->receive(client->context, &transfer, &host));
    RUN_TRACE(self, step, strand, step, start_ns);
    size_t size = host->size;
    if (size == ir_type_size(step->type))
        return deliver(self, strand, step, host);
    blob_release(host);
    return status_errorf(SHOAL_INVALID_ARGUMENT, "the host gave %zu bytes, and %s needs %zu", size,
                         shape_label(&transfer.shape).text, ir_type_size(step->type));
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
