/* Tables for a terminal. Cells are made printable. */
#pragma once

#include "common/base/arena.h"
#include "common/base/text.h"
#include "common/base/vec.h"

/* Set `columns`, and leave the rest zero. The arena is for the caller too, until the table is finished. */
typedef struct {
    size_t columns;
    arena_t arena;
    VEC(char *) cells;
} table_t;

/* An empty cell is shown as "-". */
void table_add_row(table_t *table, const char *const *cells);
/* Appends the rows, and frees them. */
void table_finish(table_t *table, text_t *out);

/* How many of the first `size` bytes of a printable line fit in `*columns`, which becomes their width. */
size_t table_fit(const char *line, size_t size, size_t *columns);
