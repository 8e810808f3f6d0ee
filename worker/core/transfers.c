/* Tensors in and out: puts, copies, fetches, and the copies of snapshots. None of them waits for a launch's turn.
 *
 * A command comes over the control link and its tensor over a tensor link, so either may be first. Both carry the same
 * key, which is the command's sequence number, or from REPLICATION_KEYS up for a snapshot's copy. Whichever is first
 * makes the entry in `receives`, and the second completes it:
 *
 *     `put` 12   -> binds an empty slot  --+
 *                                          +-->  upload, on an accelerator  -->  the slot is defined, `done` 12
 *     tensor 12  -> is set down          --+
 *
 * A fetch is the reverse. It holds its slot, waits in `sends` until a launch has defined that, and then leaves over a
 * tensor link, or in chunks through the coordinator if the client cannot be reached. */
#include <assert.h>

#include "common/base/bounds.h"
#include "common/tensor/layout.h"
#include "worker/core/state.h"

/* Twice what the coordinator lets a client have pending. */
#define MAX_STREAM_RECEIVES (4 * (size_t)MAX_COMMANDS_IN_FLIGHT)

/* What the transfers of one batched put or fetch share. They are answered together. */
typedef struct {
    size_t references, count, finished;
    uint64_t first;   /* of a fetch */
    blob_t *gathered; /* likewise, once one tensor is here */
} batch_t;

struct worker_transfer {
    uint64_t sequence;  /* 0 for a snapshot's tensor */
    store_slot_t *slot; /* to define or to send; NULL for a snapshot's copy */
    uint64_t node;      /* the other end */
    bool relay;
    /* Of a receive, whose command and whose tensor can come in either order. */
    bool expected;
    digest_t digest;
    partial_tensor_t partial;
    blob_t *whole;
    batch_t *batch; /* or NULL */
    size_t index;   /* in it */
};

static batch_t *batch_new(size_t count, uint64_t first) {
    return mem_copy(&(batch_t){.references = 1, .count = count, .first = first}, sizeof(batch_t));
}

static void batch_release(batch_t *batch) {
    if (!batch || --batch->references)
        return;
    blob_release(batch->gathered);
    free(batch);
}

/* `batch` may be NULL. */
static worker_transfer_t *transfer_new(uint64_t sequence, batch_t *batch, size_t index) {
    if (batch)
        batch->references++;
    return mem_copy(&(worker_transfer_t){sequence, .batch = batch, .index = index}, sizeof(worker_transfer_t));
}

static void transfer_free(worker_transfer_t *transfer) {
    batch_release(transfer->batch);
    slot_release(transfer->slot);
    blob_release(transfer->partial.blob);
    blob_release(transfer->whole);
    free(transfer);
}

void worker_transfers_clear(worker_job_t *job) {
    VEC_EACH (transfer, &job->sends)
        transfer_free(*transfer);
    VEC_FREE(&job->sends);
    MAP_EACH (entry, &job->receives)
        transfer_free(entry->value);
    map_free(&job->receives);
    map_free(&job->standbys);
    job->stream_receives = 0;
}

void worker_transfers_check(const worker_job_t *job) {
    size_t stream_receives = 0;
    MAP_EACH (entry, &job->receives) {
        const worker_transfer_t *transfer = entry->value;
        assert(!transfer->expected || !transfer->whole); /* with both, it has been accepted */
        assert(!transfer->slot || !transfer->slot->buffer);
        stream_receives += entry->key < REPLICATION_KEYS;
    }
    assert(stream_receives == job->stream_receives);
    VEC_EACH (entry, &job->sends)
        assert((*entry)->slot && (!(*entry)->batch || (*entry)->batch->finished < (*entry)->batch->count));
}

void worker_send_tensor(worker_t *self, msg_stamp_t stamp, uint64_t node, const char *address, uint64_t key,
                        blob_t *tensor) {
    worker_trace_send(self, stamp, node, key, tensor);
    WORKER_DO(self, WORKER_DO_SEND, .stamp = stamp, .node = node, .key = key, .blob = blob_retain(tensor),
              .text = address ? mem_strdup(address) : NULL);
}

/* Hearing that a tensor has left takes the lock that launches need, so it is worth that only for a snapshot's copy,
 * whose sending counts as the snapshot's cost, and for a trace. */
void worker_watch_sends(worker_t *self) {
    uint64_t from = self->traces.count ? 0 : REPLICATION_KEYS;
    if (from != self->watched_sends_from)
        WORKER_DO(self, WORKER_DO_WATCH_SENDS, .key = from);
    self->watched_sends_from = from;
}

static worker_task_t *move(worker_t *self, worker_job_t *job, worker_task_kind_t kind, worker_transfer_t *transfer,
                           blob_t *blob) {
    worker_task_t *task = worker_start_task(self, kind, worker_stamp(job, transfer->sequence), transfer);
    task->blob = blob_retain(blob);
    return task;
}

/* Takes `transfer`. */
static void finish_receive(worker_t *self, worker_job_t *job, worker_transfer_t *transfer, blob_t *buffer) {
    assert(!transfer->slot->buffer);
    transfer->slot->buffer = blob_retain(buffer);
    if (transfer->sequence && (!transfer->batch || ++transfer->batch->finished == transfer->batch->count))
        WORKER_SEND(self, done, .stamp = worker_stamp(job, transfer->sequence));
    transfer_free(transfer);
}

/* Takes `transfer`, which has both its command and its tensor. */
static void accept_tensor(worker_t *self, worker_job_t *job, worker_transfer_t *transfer) {
    assert(transfer->whole);
    store_slot_t *slot = transfer->slot;
    if (!slot) {
        move(self, job, TASK_DOWNLOAD, transfer, transfer->whole)->checksum = true;
    } else if (transfer->whole->size != shoal_shape_size(&slot->shape)) {
        worker_fail(self, job, transfer->sequence,
                    status_errorf(SHOAL_INVALID_ARGUMENT, "%zu bytes came for a tensor of %s", transfer->whole->size,
                                  shape_label(&slot->shape).text));
        transfer_free(transfer);
    } else if (self->options.host_memory || slot->shape.dtype == SHOAL_TOKEN) {
        finish_receive(self, job, transfer, transfer->whole);
    } else {
        move(self, job, TASK_UPLOAD, transfer, transfer->whole)->shape = slot->shape;
    }
}

static worker_transfer_t *receive_of(worker_job_t *job, uint64_t key) {
    worker_transfer_t *transfer = map_get(&job->receives, key);
    if (!transfer) {
        map_put(&job->receives, key, transfer = NEW(worker_transfer_t));
        job->stream_receives += key < REPLICATION_KEYS;
    }
    return transfer;
}

/* A tensor may come before its command. So a client could fill a worker with tensors that no command will take, even
 * one that only keeps its copies and computes for another job. If this refuses, the job has failed. */
static bool admit_from_client(worker_t *self, worker_job_t *job, uint64_t key) {
    if (job == self->computing && key < REPLICATION_KEYS && job->stream_receives < MAX_STREAM_RECEIVES)
        return true;
    worker_fail_job(self, job,
                    status_errorf(SHOAL_RESOURCE_EXHAUSTED, "the client sent tensors that no command takes"));
    return false;
}

static void try_accept(worker_t *self, worker_job_t *job, uint64_t key) {
    worker_transfer_t *transfer = map_get(&job->receives, key);
    if (!transfer->expected || !transfer->whole)
        return;
    job->stream_receives -= key < REPLICATION_KEYS;
    accept_tensor(self, job, map_remove(&job->receives, key));
}

/* Takes `blob`. */
static void on_tensor(worker_t *self, worker_job_t *job, uint64_t key, blob_t *blob) {
    worker_transfer_t *transfer = receive_of(job, key);
    blob_release(transfer->whole);
    transfer->whole = blob;
    try_accept(self, job, key);
}

/* A new slot, bound on each of `devices`: a replicated value is stored once. */
static shoal_status_t bind_new(worker_job_t *job, uint64_t id, wire_INTS devices, const msg_shape_t *shape,
                               store_slot_t **out_slot) {
    slot_release(*out_slot);
    *out_slot = slot_new();
    TRY(shape_from_message(shape, &(*out_slot)->shape));
    for (size_t i = 0; i < devices.count; i++)
        store_bind(&job->store, id, devices.items[i], *out_slot);
    return NULL;
}

/* The coordinator has checked the payloads. */
static void put_batch(worker_t *self, worker_job_t *job, const msg_put_t *put) {
    const int64_t *payload_of = put->payload_of.items;
    batch_t *batch = batch_new(payload_of[put->payload_of.count - 1] + 1, 0);
    size_t size = put->data.size / batch->count;
    for (size_t payload = 0, end = 0; payload < batch->count && job->active; payload++) {
        size_t start = end;
        while (end < put->devices.count && (size_t)payload_of[end] == payload)
            end++;
        worker_transfer_t *transfer = transfer_new(put->stamp.sequence, batch, payload);
        shoal_status_t status =
            bind_new(job, put->id, (wire_INTS){put->devices.items + start, end - start}, &put->shape, &transfer->slot);
        if (!status)
            status =
                blob_copy(self->options.pool, (const char *)put->data.data + payload * size, size, &transfer->whole);
        if (status) {
            transfer_free(transfer);
            worker_fail(self, job, put->stamp.sequence, status);
        } else {
            accept_tensor(self, job, transfer);
        }
    }
    batch_release(batch);
}

void worker_on_put(worker_t *self, worker_job_t *job, const msg_put_t *put) {
    if (put->payload_of.count) {
        put_batch(self, job, put);
        return;
    }
    uint64_t sequence = put->stamp.sequence;
    worker_transfer_t *transfer = receive_of(job, sequence);
    transfer->sequence = sequence;
    transfer->expected = true;
    shoal_status_t status = bind_new(job, put->id, put->devices, &put->shape, &transfer->slot);
    if (!status && put->is_inline && !transfer->whole)
        status = blob_copy(self->options.pool, put->data.data, put->data.size, &transfer->whole);
    if (status)
        worker_fail(self, job, sequence, status);
    else
        try_accept(self, job, sequence);
}

void worker_on_chunk(worker_t *self, worker_job_t *job, const msg_chunk_t *chunk) {
    blob_t *whole = NULL;
    uint64_t key = chunk->stamp.sequence;
    if (!admit_from_client(self, job, key))
        return;
    shoal_status_t status = chunk_gather(chunk, self->options.pool, &receive_of(job, key)->partial, &whole);
    if (status)
        worker_fail(self, job, key, status);
    else if (whole)
        on_tensor(self, job, key, whole);
}

static store_slot_t *find_source(worker_t *self, worker_job_t *job, uint64_t sequence, uint64_t id, uint64_t device) {
    store_slot_t *slot = store_find(&job->store, id, (int64_t)device);
    if (!slot)
        worker_fail(self, job, sequence, status_errorf(SHOAL_NOT_FOUND, "the buffer is not on device %d", (int)device));
    return slot;
}

void worker_on_copy(worker_t *self, worker_job_t *job, const msg_copy_t *copy) {
    if (copy->devices.count) {
        store_slot_t *slot = find_source(self, job, copy->stamp.sequence, copy->from, copy->from_device);
        if (!slot)
            return;
        for (size_t i = 0; i < copy->devices.count; i++)
            store_bind(&job->store, copy->id, copy->devices.items[i], slot);
    } else {
        store_alias(&job->store, copy->id, copy->from);
    }
    WORKER_SEND(self, done, .stamp = copy->stamp);
}

void worker_on_fetch(worker_t *self, worker_job_t *job, const msg_fetch_t *fetch) {
    batch_t *batch = fetch->devices.count ? batch_new(fetch->devices.count, fetch->first) : NULL;
    wire_INTS devices = batch ? fetch->devices : (wire_INTS){(const int64_t *)&fetch->device, 1};
    for (size_t i = 0; i < devices.count; i++) {
        store_slot_t *slot = find_source(self, job, fetch->stamp.sequence, fetch->id, devices.items[i]);
        if (!slot)
            break;
        worker_transfer_t *transfer = transfer_new(fetch->stamp.sequence, batch, i);
        transfer->slot = slot_retain(slot);
        transfer->node = fetch->node;
        transfer->relay = fetch->relay;
        VEC_PUSH(&job->sends, transfer);
    }
    batch_release(batch);
}

static shoal_status_t gather(worker_t *self, msg_stamp_t stamp, const worker_transfer_t *transfer, const blob_t *host) {
    batch_t *batch = transfer->batch;
    size_t size = host->size;
    if (size > MAX_BATCH_BYTES / batch->count || (batch->gathered && batch->gathered->size != size * batch->count))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the tensors of one fetch are too large, or of unequal sizes");
    if (!batch->gathered)
        TRY(blob_new(NULL, size * batch->count, &batch->gathered));
    memcpy((char *)batch->gathered->data + transfer->index * size, host->data, size);
    if (++batch->finished == batch->count)
        WORKER_SEND(self, chunk, .stamp = stamp, .node = self->options.identity.node, .offset = batch->first * size,
                    .data = {batch->gathered->data, batch->gathered->size});
    return NULL;
}

/* Takes `transfer`. */
static shoal_status_t finish_send(worker_t *self, worker_job_t *job, worker_transfer_t *transfer, blob_t *host) {
    msg_stamp_t stamp = worker_stamp(job, transfer->sequence);
    shoal_status_t status = NULL;
    if (transfer->batch) {
        status = gather(self, stamp, transfer, host);
    } else if (transfer->relay) {
        outbox_chunks(self->effects->outbox, self->session, stamp, self->options.identity.node, host);
    } else {
        const char *address = NULL;
        for (size_t i = 0; i < job->placement->peers.count && !address; i++)
            if (job->placement->peers.items[i].node == transfer->node)
                address = job->placement->peers.items[i].address;
        worker_send_tensor(self, stamp, transfer->node, address, transfer->sequence, host);
    }
    transfer_free(transfer);
    return status;
}

void worker_sends_advance(worker_t *self, worker_job_t *job) {
    size_t waiting = 0;
    uint64_t sequence = 0;
    shoal_status_t status = NULL;
    VEC_EACH (entry, &job->sends) {
        blob_t *buffer = (*entry)->slot->buffer;
        if (!buffer || status) {
            job->sends.items[waiting++] = *entry;
        } else if (buffer->data) {
            sequence = (*entry)->sequence;
            status = finish_send(self, job, *entry, buffer);
        } else {
            move(self, job, TASK_DOWNLOAD, *entry, buffer);
        }
    }
    job->sends.count = waiting;
    if (status)
        worker_fail(self, job, sequence, status);
}

void worker_on_replicate(worker_t *self, worker_job_t *job, const msg_replicate_t *order) {
    if (order->to == self->options.identity.node) {
        worker_transfer_t *transfer = receive_of(job, order->key);
        transfer->expected = true;
        transfer->digest = order->digest;
        transfer->node = order->from;
        try_accept(self, job, order->key);
        return;
    }
    blob_t *host = snapshot_store_find(job, order->digest);
    if (order->for_standby)
        map_put(&job->standbys, order->to, job);
    if (host)
        worker_send_tensor(self, order->stamp, order->to, order->to_address, order->key, host);
    else
        worker_fail_link(self, job, 0, status_errorf(SHOAL_NOT_FOUND, "a snapshot's tensor is no longer here"));
}

void worker_on_restore(worker_t *self, worker_job_t *job, const msg_restore_t *restore) {
    for (size_t i = 0; i < restore->shards.count && job->active; i++) {
        const msg_shard_t *shard = &restore->shards.items[i];
        worker_transfer_t *transfer = NEW(worker_transfer_t);
        transfer->whole = blob_retain(snapshot_store_find(job, shard->digest));
        shoal_status_t status = bind_new(job, shard->id, shard->devices, &shard->shape, &transfer->slot);
        if (status || !transfer->whole) {
            transfer_free(transfer);
            if (status)
                worker_fail_job(self, job, status);
            else /* a check has just dropped it */
                worker_fail_link(self, job, 0, status_errorf(SHOAL_NOT_FOUND, "a snapshot's tensor is no longer here"));
            return;
        }
        transfer->slot->has_digest = true;
        transfer->slot->digest = shard->digest;
        transfer->slot->replica_group = shard->replica_group;
        accept_tensor(self, job, transfer);
    }
}

static void finish_replication(worker_t *self, worker_job_t *job, worker_transfer_t *transfer, digest_t digest) {
    if (digest_equal(digest, transfer->digest)) {
        snapshot_store_add(self, job, digest, transfer->whole);
        WORKER_SEND(self, done, .stamp = worker_stamp(job, 0));
    } else {
        worker_fail_link(self, job, transfer->node,
                         status_errorf(SHOAL_DATA_LOSS, "a snapshot's tensor does not match its checksum"));
    }
    transfer_free(transfer);
}

void worker_on_moved(worker_t *self, worker_task_t *task) {
    worker_transfer_t *transfer = task->subject;
    worker_job_t *job = worker_job_of_task(self, task);
    if (!job || task->status) {
        transfer_free(transfer);
        if (job)
            worker_fail(self, job, task->stamp.sequence, status_clone(task->status));
    } else if (task->kind == TASK_UPLOAD) {
        finish_receive(self, job, transfer, task->blob);
    } else if (task->checksum) {
        worker_charge_snapshot(job, task->cost.compute_ns);
        finish_replication(self, job, transfer, task->digest);
    } else {
        shoal_status_t status = finish_send(self, job, transfer, task->blob);
        if (status)
            worker_fail(self, job, task->stamp.sequence, status);
    }
}

void worker_on_transfer_event(worker_t *self, const transfer_event_t *event) {
    if (event->job & TRANSFER_PROBE_BIT) {
        prober_on_transfer_event(self->prober, worker_prober_step(self), event);
        return;
    }
    worker_trace_transfer_event(self, event);
    worker_job_t *job = worker_active_job(self, (msg_stamp_t){.job = event->job, .epoch = event->epoch, .sequence = 0});
    if (job && map_get(&job->standbys, event->node))
        job = NULL;
    if (job && event->key >= REPLICATION_KEYS)
        worker_charge_snapshot(job, event->work_ns);
    if (!job || event->kind == TRANSFER_SENT) {
        blob_release(event->blob);
        shoal_status_free(event->status);
    } else if (event->kind == TRANSFER_RECEIVED) {
        if (event->node != CLIENT_NODE || admit_from_client(self, job, event->key))
            on_tensor(self, job, event->key, event->blob);
        else
            blob_release(event->blob);
    } else if (shoal_status_code(event->status) == SHOAL_RESOURCE_EXHAUSTED) {
        if (event->key < REPLICATION_KEYS)
            worker_fail(self, job, event->key, event->status);
        else
            worker_fail(self, job, 0, status_context(event->status, "keeping a copy of the job's snapshot"));
    } else {
        worker_fail_link(self, job, event->node, event->status);
    }
}
