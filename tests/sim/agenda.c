#include "tests/sim/agenda.h"

#include <stdbool.h>

static bool earlier(const moment_t *a, const moment_t *b) {
    return a->at_ns != b->at_ns ? a->at_ns < b->at_ns : a->order < b->order;
}

void agenda_push(agenda_t *self, moment_t *moment) {
    VEC_PUSH(self, moment);
    moment_t **heap = self->items;
    size_t at = self->count - 1;
    for (; at && earlier(moment, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = moment;
}

void *agenda_pop(agenda_t *self) {
    moment_t **heap = self->items, *first = heap[0], *last = heap[--self->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < self->count; at = child) {
        child += child + 1 < self->count && earlier(heap[child + 1], heap[child]);
        if (!earlier(heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}
