#include "client/cli/table.h"

#include <locale.h>
#include <wchar.h>

#include "common/base/printable.h"

size_t table_fit(const char *line, size_t size, size_t *columns) {
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), usual = uselocale(utf8);
    size_t used = 0, width = 0;
    while (used < size) {
        wchar_t character = L'?';
        size_t length = mbrtowc(&character, line + used, size - used, &(mbstate_t){0});
        size_t cells = wcwidth(character) < 0 ? 1 : (size_t)wcwidth(character);
        if (width + cells > *columns)
            break;
        width += cells;
        used += length && length <= size - used ? length : 1;
    }
    uselocale(usual);
    if (utf8)
        freelocale(utf8);
    *columns = width;
    return used;
}

static size_t width_of(const char *cell) {
    size_t columns = SIZE_MAX;
    table_fit(cell, strlen(cell), &columns);
    return columns;
}

void table_add_row(table_t *table, const char *const *cells) {
    for (size_t i = 0; i < table->columns; i++) {
        text_t cell = {0};
        printable_append(&cell, *cells[i] ? cells[i] : "-");
        VEC_PUSH(&table->cells, text_take(&cell));
    }
}

void table_finish(table_t *table, text_t *out) {
    size_t *widths = ARENA_ARRAY(&table->arena, size_t, table->columns);
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % table->columns] = MAX(widths[i % table->columns], width_of(table->cells.items[i]));
    for (size_t i = 0; i < table->cells.count; i++) {
        char *cell = table->cells.items[i];
        if ((i + 1) % table->columns == 0)
            text_printf(out, "%s\n", cell);
        else
            text_printf(out, "%s%*s", cell, (int)(widths[i % table->columns] - width_of(cell) + 2), "");
        free(cell);
    }
    VEC_FREE(&table->cells);
    arena_clear(&table->arena);
}
