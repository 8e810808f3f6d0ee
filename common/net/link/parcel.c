/* Queues of the messages that links carry. */
#include "common/base/memory.h"
#include "common/net/link/link.h"

parcel_t *parcel_new(parcel_t fields) {
    return mem_copy(&fields, sizeof fields);
}

void parcel_free(parcel_t *self) {
    if (self)
        blob_release(self->blob);
    free(self);
}

void parcel_push(parcel_queue_t *queue, parcel_t *parcel) {
    parcel->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = parcel;
    queue->last = parcel;
}

parcel_t *parcel_take(parcel_queue_t *queue, const uint64_t label[2]) {
    for (parcel_t *previous = NULL, *parcel = queue->first; parcel; previous = parcel, parcel = parcel->next) {
        if (label && (parcel->label[0] != label[0] || parcel->label[1] != label[1]))
            continue;
        *(previous ? &previous->next : &queue->first) = parcel->next;
        if (queue->last == parcel)
            queue->last = previous;
        return parcel;
    }
    return NULL;
}

void parcel_clear(parcel_queue_t *queue) {
    while (queue->first)
        parcel_free(parcel_take(queue, NULL));
}
