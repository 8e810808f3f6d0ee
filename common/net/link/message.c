/* Queues of the messages that links carry. */
#include "common/base/memory.h"
#include "common/net/link/link.h"

link_message_t *link_message_new(link_message_t fields) {
    return mem_copy(&fields, sizeof fields);
}

void link_message_free(link_message_t *self) {
    if (self)
        blob_release(self->blob);
    free(self);
}

void link_message_push(link_message_queue_t *queue, link_message_t *message) {
    message->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = message;
    queue->last = message;
}

link_message_t *link_message_take(link_message_queue_t *queue, const uint64_t label[2]) {
    for (link_message_t *previous = NULL, *message = queue->first; message;
         previous = message, message = message->next) {
        if (label && (message->label[0] != label[0] || message->label[1] != label[1]))
            continue;
        *(previous ? &previous->next : &queue->first) = message->next;
        if (queue->last == message)
            queue->last = previous;
        return message;
    }
    return NULL;
}

void link_message_clear(link_message_queue_t *queue) {
    while (queue->first)
        link_message_free(link_message_take(queue, NULL));
}
