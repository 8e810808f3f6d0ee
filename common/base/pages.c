#include "common/base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define LEAST_MAPPING_BYTES (64 * MIB)
#define MAX_IDLE_RUNS 4096 /* keeps a search short */

static size_t to_huge_page(const char *at) {
    return -(uintptr_t)at % HUGE_PAGE_BYTES;
}

static void unmap(char *start, size_t size) {
    if (size)
        munmap(start, size);
}

size_t pages_round_up(size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (size + page - 1) / page * page;
}

static page_run_t *shortest_run(const pages_t *self, size_t least_size) {
    page_run_t *shortest = NULL;
    VEC_EACH (run, &self->idle) {
        if (run->size == least_size)
            return run;
        if (run->size > least_size && (!shortest || run->size < shortest->size))
            shortest = run;
    }
    return shortest;
}

static char *take_front(pages_t *self, page_run_t *run, size_t size) {
    char *start = run->start;
    *run = (page_run_t){start + size, run->size - size};
    self->idle_bytes -= size;
    if (!run->size)
        VEC_REMOVE(&self->idle, run - self->idle.items, 1);
    return start;
}

void *pages_reuse(pages_t *self, size_t size) {
    page_run_t *run = shortest_run(self, size);
    return run ? take_front(self, run, size) : NULL;
}

static void drop_shortest(pages_t *self, size_t most_bytes) {
    page_run_t *run = shortest_run(self, 0);
    size_t size = MIN(run->size, pages_round_up(most_bytes));
    unmap(take_front(self, run, size), size);
}

void pages_give(pages_t *self, void *start, size_t size) {
    if (self->idle.count == MAX_IDLE_RUNS)
        drop_shortest(self, self->idle_bytes);
    page_run_t given = {start, size};
    VEC_PUSH(&self->idle, given);
    page_run_t *runs = self->idle.items;
    size_t at = self->idle.count - 1;
    for (; at > 0 && runs[at - 1].start > given.start; at--)
        runs[at] = runs[at - 1];
    runs[at] = given;
    if (at + 1 < self->idle.count && given.start + size == runs[at + 1].start) {
        runs[at].size += runs[at + 1].size;
        VEC_REMOVE(&self->idle, at + 1, 1);
    }
    if (at > 0 && runs[at - 1].start + runs[at - 1].size == given.start) {
        runs[at - 1].size += runs[at].size;
        VEC_REMOVE(&self->idle, at, 1);
    }
    self->idle_bytes += size;
}

void pages_trim(pages_t *self, size_t most_idle_bytes) {
    while (self->idle_bytes > most_idle_bytes)
        drop_shortest(self, self->idle_bytes - most_idle_bytes);
}

void pages_clear(pages_t *self) {
    pages_trim(self, 0);
    VEC_FREE(&self->idle);
    unmap(self->fresh.start, self->fresh.size);
    self->fresh = (page_run_t){0};
}

/* The rest of a huge page that is partly in use is resident already. */
static bool renew_fresh(pages_t *self, size_t size) {
    size += -size % HUGE_PAGE_BYTES;
    char *start = mmap(NULL, size + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return false;
    size_t before = to_huge_page(start), rest = to_huge_page(self->fresh.start);
    unmap(start, before);
    unmap(start + before + size, HUGE_PAGE_BYTES - before);
    madvise(start + before, size, MADV_HUGEPAGE);
    if (rest)
        pages_give(self, self->fresh.start, rest);
    if (self->fresh.size > rest)
        unmap(self->fresh.start + rest, self->fresh.size - rest);
    self->fresh = (page_run_t){start + before, size};
    return true;
}

/* Takes a whole huge page out of the idle runs, or returns NULL. */
static char *take_huge_page(pages_t *self) {
    VEC_EACH (run, &self->idle) {
        size_t before = to_huge_page(run->start);
        if (run->size < before + HUGE_PAGE_BYTES)
            continue;
        char *start = take_front(self, run, before + HUGE_PAGE_BYTES);
        if (before)
            pages_give(self, start, before);
        return start + before;
    }
    return NULL;
}

/* A move that fails may have unmapped its target, which another thread may have mapped since. So that page is left
 * alone for good, and the fresh run is given up around it. */
static void give_up_moving(pages_t *self, char *target) {
    char *end = self->fresh.start + self->fresh.size, *after = target + HUGE_PAGE_BYTES;
    unmap(self->fresh.start, target - self->fresh.start);
    unmap(after, end - after);
    self->fresh = (page_run_t){0};
    self->cannot_move = true;
}

/* One at a time, since a move may not span two of the system's mappings. */
static bool move_idle_pages(pages_t *self, size_t size) {
    for (size_t at = to_huge_page(self->fresh.start); at < size; at += HUGE_PAGE_BYTES) {
        char *page = take_huge_page(self), *target = self->fresh.start + at;
        if (!page)
            break;
        if (mremap(page, HUGE_PAGE_BYTES, HUGE_PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, target) == MAP_FAILED) {
            pages_give(self, page, HUGE_PAGE_BYTES);
            give_up_moving(self, target);
            return false;
        }
    }
    return true;
}

void *pages_map(pages_t *self, size_t size, bool moves) {
    if (self->fresh.size < size && !renew_fresh(self, MAX(size, LEAST_MAPPING_BYTES)) && !renew_fresh(self, size))
        return NULL;
    if (moves && !self->cannot_move && !move_idle_pages(self, size))
        return pages_map(self, size, false);
    char *start = self->fresh.start;
    self->fresh = (page_run_t){start + size, self->fresh.size - size};
    return start;
}
