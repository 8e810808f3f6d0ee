#include "common/base/lru.h"

#include <assert.h>
#include <stddef.h>

void lru_add(lru_t *self, lru_link_t *link, void *entry) {
    assert(entry && !link->entry);
    *link = (lru_link_t){.older = self->newest, .entry = entry};
    *(self->newest ? &self->newest->newer : &self->oldest) = link;
    self->newest = link;
}

void lru_remove(lru_t *self, lru_link_t *link) {
    if (!link->entry)
        return;
    *(link->older ? &link->older->newer : &self->oldest) = link->newer;
    *(link->newer ? &link->newer->older : &self->newest) = link->older;
    *link = (lru_link_t){0};
}

void *lru_oldest(const lru_t *self) {
    return self->oldest ? self->oldest->entry : NULL;
}
