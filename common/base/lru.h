/* The entries of a cache that nobody uses, in the order that they were let go. A zeroed lru_t is empty and ready. */
#pragma once

/* Part of an entry. A zeroed one is in no list. */
typedef struct lru_link {
    struct lru_link *older, *newer;
    void *entry;
} lru_link_t;

typedef struct {
    lru_link_t *oldest, *newest;
} lru_t;

void lru_add(lru_t *self, lru_link_t *link, void *entry);
/* Does nothing if the link is in no list. */
void lru_remove(lru_t *self, lru_link_t *link);
/* NULL for an empty list. */
void *lru_oldest(const lru_t *self);
