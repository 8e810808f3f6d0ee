/* Tensors from one position to another, and to and from the client. Those on one channel arrive in order. A send never
 * waits for its receive. On the fabric a tensor is a message for each chunk, whatever the devices at its ends. */
#include "common/base/bounds.h"
#include "worker/execute/run.h"

/* A tensor on its way, or a receive that waits for one. */
struct parcel {
    strand_t *strand;
    const step_t *step;
    blob_t *blob;
    size_t pending;
    parcel_t *next;
    uint64_t start_ns;           /* on the fabric, if traced */
    device_download_t *download; /* while a send's bytes are leaving the device */
    size_t posted_bytes;
};

/* Holds only sends or only receives. */
typedef struct {
    parcel_t *first, *last;
} mailbox_t;

static uint64_t tag_of(const step_t *step, size_t source, size_t target) {
    return hash_mix(hash_mix(step->channel) + (source << 32) + target + 1);
}

static bool is_local(const run_t *self, size_t position) {
    return self->program->peer_at[position] == self->program->self_peer;
}

static parcel_t *parcel_new(strand_t *strand, const step_t *step, blob_t *blob) {
    return mem_copy(&(parcel_t){.strand = strand, .step = step, .blob = blob}, sizeof(parcel_t));
}

static void parcel_free(parcel_t *parcel) {
    if (parcel->download)
        parcel->download->destroy(parcel->download);
    blob_release(parcel->blob);
    free(parcel);
}

/* Between local strands the buffer itself is handed over, and never leaves the device. */
static shoal_status_t post_locally(run_t *self, uint64_t tag, parcel_t *parcel) {
    mailbox_t *box = map_get(&self->mailboxes, tag);
    if (!box)
        map_put(&self->mailboxes, tag, box = ARENA_NEW(&self->arena, mailbox_t));
    parcel_t *other = box->first;
    if (!other || other->step->kind == parcel->step->kind) {
        *(other ? &box->last->next : &box->first) = parcel;
        box->last = parcel;
        return NULL;
    }
    box->first = other->next;
    const parcel_t *send = parcel->blob ? parcel : other, *receive = parcel->blob ? other : parcel;
    shoal_status_t status = NULL;
    if (ir_type_equal(send->step->type, receive->step->type))
        run_store(receive->strand, receive->step->outputs[0], blob_retain(send->blob));
    else
        status =
            status_errorf(SHOAL_FAILED_PRECONDITION, "%s sends %s, and %s expects %s",
                          run_label(self, send->strand->position).text, ir_type_label(send->step->type).text,
                          run_label(self, receive->strand->position).text, ir_type_label(receive->step->type).text);
    parcel_free(parcel);
    parcel_free(other);
    return status;
}

/* Gives the fabric the whole chunks among the first `ready_bytes`. */
static void post_chunks(run_t *self, parcel_t *parcel, size_t ready_bytes) {
    const step_t *step = parcel->step;
    bool sends = step->kind == STEP_SEND;
    size_t own = parcel->strand->position, other = (sends ? step->pairs->target_of : step->pairs->source_of)[own];
    fabric_tag_t tag = {self->launch->id, sends ? tag_of(step, own, other) : tag_of(step, other, own)};
    while (parcel->posted_bytes < parcel->blob->size) {
        size_t size = MIN(DEVICE_CHUNK_BYTES, parcel->blob->size - parcel->posted_bytes);
        char *data = (char *)parcel->blob->data + parcel->posted_bytes;
        if (parcel->posted_bytes + size > ready_bytes)
            return;
        if (sends)
            fabric_send(self->launch->fabric, self->program->peer_at[other], tag, data, size, &parcel->pending);
        else
            fabric_receive(self->launch->fabric, self->program->peer_at[other], tag, data, size, &parcel->pending);
        parcel->posted_bytes += size;
        self->stats.sent_bytes += sends ? size : 0;
    }
}

/* A send waits for the ones before it, since two on one channel have one tag. */
shoal_status_t run_poll_departures(run_t *self, bool wait) {
    for (size_t i = 0; self->departures && i < self->parcels.count; i++) {
        parcel_t *parcel = self->parcels.items[i];
        device_download_t *download = parcel->download;
        if (!download)
            continue;
        TRY(run_blame(self, parcel->strand, parcel->step->op, download->poll(download, wait)));
        post_chunks(self, parcel, download->ready_bytes);
        if (parcel->posted_bytes < parcel->blob->size)
            break;
        download->destroy(download);
        parcel->download = NULL;
        self->departures--;
        wait = false;
    }
    return NULL;
}

/* Takes `buffer`. An accelerator's bytes come in the background. */
static shoal_status_t begin_departure(run_t *self, blob_t *buffer, parcel_t *parcel) {
    device_t *device = self->program->device;
    if (!device->begin_download)
        return run_download(self, buffer, &parcel->blob);
    shoal_status_t status = device->begin_download(device, buffer, &parcel->download);
    blob_release(buffer);
    TRY(status);
    parcel->blob = blob_retain(parcel->download->host);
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
        return post_locally(self, tag_of(step, strand->position, target), parcel_new(strand, step, buffer));
    parcel_t *parcel = parcel_new(strand, step, NULL);
    parcel->start_ns = trace_now_ns(self->launch->trace);
    VEC_PUSH(&self->parcels, parcel);
    TRY(begin_departure(self, buffer, parcel));
    self->unsent++;
    if (!parcel->download)
        post_chunks(self, parcel, SIZE_MAX);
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
        return post_locally(self, tag_of(step, source, strand->position), parcel_new(strand, step, NULL));
    TRY(blob_new(self->program->device->pool, ir_type_size(step->type), &blob));
    parcel_t *parcel = parcel_new(strand, step, blob);
    parcel->start_ns = trace_now_ns(self->launch->trace);
    VEC_PUSH(&self->parcels, parcel);
    post_chunks(self, parcel, SIZE_MAX);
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
    VEC_EACH (entry, &self->parcels) {
        parcel_t *parcel = *entry;
        if (status || parcel->pending || parcel->download) {
            self->parcels.items[kept++] = parcel;
            continue;
        }
        if (parcel->step->kind == STEP_SEND)
            self->unsent--;
        else
            status = run_blame(self, parcel->strand, parcel->step->op,
                               deliver(self, parcel->strand, parcel->step, blob_retain(parcel->blob)));
        RUN_TRACE(self, step, parcel->strand, parcel->step, parcel->start_ns);
        parcel_free(parcel);
        ++*finished;
    }
    self->parcels.count = kept;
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
        for (parcel_t *parcel = ((mailbox_t *)entry->value)->first, *next; parcel; parcel = next) {
            next = parcel->next;
            parcel_free(parcel);
        }
    }
    VEC_EACH (parcel, &self->parcels)
        parcel_free(*parcel);
    map_free(&self->mailboxes);
    VEC_FREE(&self->parcels);
}
