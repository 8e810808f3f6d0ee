/* Runs of pages for a pool's large blocks. One thread calls at a time.
 *
 * Runs lie side by side in huge pages, which spare a matrix multiply some 3% of its time. A run that is given back
 * stays resident and serves any size, since a fresh page costs a fault and a fill. */
#pragma once

#include <stdbool.h>

#include "common/base/bounds.h"
#include "common/base/vec.h"

#define HUGE_PAGE_BYTES (2 * MIB)

typedef struct {
    char *start;
    size_t size;
} page_run_t;

/* Zero is empty. */
typedef struct {
    VEC(page_run_t) idle; /* by address; no two touch */
    size_t idle_bytes;
    page_run_t fresh; /* mapped, and never used */
    bool cannot_move;
} pages_t;

/* Sizes are whole pages. */
size_t pages_round_up(size_t size);
/* From the smallest idle run that has the size; NULL if none has. */
void *pages_reuse(pages_t *self, size_t size);
/* At new addresses; NULL if the system refuses. With `moves`, idle huge pages are moved there, as far as they go. */
void *pages_map(pages_t *self, size_t size, bool moves);
void pages_give(pages_t *self, void *start, size_t size);
/* Gives idle pages back to the system, the shortest runs first. */
void pages_trim(pages_t *self, size_t most_idle_bytes);
/* Gives back all that is not in use. */
void pages_clear(pages_t *self);
