/* A reader's life: errors, memory, names and limits. */
#include "common/stablehlo/read/reader.h"

#include <assert.h>

#include "common/base/bounds.h"
#include "common/base/hash.h"

shoal_status_t ir_reader_run(ir_reader_t *self, void (*read)(void *), void *context, ir_module_t **out_module) {
    assert(self->file && self->start <= self->end);
    size_t size = self->end - self->start;
    *out_module = NULL;
    if (size > MAX_PROGRAM_BYTES)
        return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "%s: the program's %s are past the limit of %s", self->file,
                             label_bytes(size).text, label_bytes(MAX_PROGRAM_BYTES).text);
    self->module = ir_module_new();
    self->file = ir_string(self->module, self->file, strlen(self->file));
    self->at = self->start;
    self->expansion_limit = MIN(MAX_READING_BYTES, 16 * MIB + size * MAX_EXPANSION);
    if (setjmp(self->escape) == 0) {
        read(context);
        ir_field_list_t meshes = {self->meshes.items, self->meshes.count, self->meshes.capacity};
        self->module->meshes = ir_reader_dict(self, meshes);
    }
    arena_clear(&self->scratch);
    map_free(&self->names);
    if (self->status)
        ir_module_destroy(&self->module);
    *out_module = self->module;
    return self->status;
}

ir_place_t ir_reader_place(ir_reader_t *self) {
    if (!self->counted || self->at < self->line_start) {
        self->line_start = self->counted = self->start;
        self->lines_counted = self->module->lines_before + 1;
    }
    for (const char *newline; self->counted < self->at;) {
        newline = memchr(self->counted, '\n', self->at - self->counted);
        self->counted = newline ? newline + 1 : self->at;
        if (newline) {
            self->line_start = newline + 1;
            self->lines_counted++;
        }
    }
    return (ir_place_t){self->file, self->lines_counted, self->at - self->line_start + 1};
}

void ir_reader_fail(ir_reader_t *self, shoal_code_t code, const char *format, ...) {
    text_t text = {0};
    ir_place_t place = self->module->text ? ir_reader_place(self) : (ir_place_t){0};
    if (place.file)
        text_printf(&text, "%s:%u:%u: ", place.file, place.line, place.column);
    else
        text_printf(&text, "%s: bytecode at byte %td: ", self->file, self->at - self->start);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    /* What follows the first line is the remedy, and goes under the caret. */
    const char *remedy = strchrnul(text.data, '\n');
    text_t message = {0};
    text_append(&message, text.data, remedy - text.data);
    ir_append_caret(self->module, place, &message);
    self->status = status_errorf(code, "%s%s", message.data, remedy);
    text_free(&message);
    text_free(&text);
    longjmp(self->escape, 1);
}

label_t ir_reader_quote(const char *text, size_t length) {
    char copy[80] = {0};
    memcpy(copy, text, MIN(length, sizeof copy - 1));
    return label_printable(copy);
}

static void check_memory(ir_reader_t *self, size_t more) {
    if (self->scratch.reserved_bytes + self->module->arena.reserved_bytes + more > MAX_READING_BYTES)
        ir_reader_fail(self, SHOAL_RESOURCE_EXHAUSTED, "reading the program takes more than the limit of %s of memory",
                       label_bytes(MAX_READING_BYTES).text);
}

void *ir_reader_alloc(ir_reader_t *self, size_t count, size_t size) {
    check_memory(self, MIN(count, MAX_READING_BYTES + 1) * size);
    return arena_alloc(&self->scratch, count, size);
}

void *ir_reader_grow(ir_reader_t *self, void *items, size_t *capacity, size_t item_size) {
    size_t count = *capacity;
    *capacity = MAX(2, count * 2);
    void *grown = ir_reader_alloc(self, *capacity, item_size);
    return count ? memcpy(grown, items, count * item_size) : grown;
}

void **ir_reader_slot(ir_reader_t *self, char space, const char *name, size_t length) {
    struct slot {
        const char *name;
        uint32_t length;
        char space;
        void *value;
    } * slot;
    uint64_t key = hash_checksum(name, length).low ^ hash_mix(space);
    for (; (slot = map_get(&self->names, key)); key++)
        if (slot->space == space && slot->length == length && memcmp(slot->name, name, length) == 0)
            return &slot->value;
    slot = ir_reader_alloc(self, 1, sizeof *slot);
    *slot = (struct slot){name, length, space, NULL};
    map_put(&self->names, key, slot);
    return &slot->value;
}

static void reach_depth(ir_reader_t *self, int depth) {
    if (depth > MAX_NESTING)
        ir_reader_fail(self, SHOAL_RESOURCE_EXHAUSTED, "nesting is past the limit of %d levels", MAX_NESTING);
    self->deepest = MAX(self->deepest, depth);
}

void ir_reader_enter(ir_reader_t *self) {
    check_memory(self, 0);
    reach_depth(self, ++self->depth);
}

void ir_reader_leave(ir_reader_t *self) {
    assert(self->depth > 0);
    self->depth--;
}

ir_cost_t ir_reader_measure_begin(ir_reader_t *self) {
    ir_cost_t begun = {self->expanded_bytes, self->deepest};
    self->deepest = self->depth;
    return begun;
}

ir_cost_t ir_reader_measure_end(ir_reader_t *self, ir_cost_t begun, size_t own_bytes) {
    ir_cost_t cost = {self->expanded_bytes - begun.bytes + own_bytes, self->deepest - self->depth};
    self->expanded_bytes = begun.bytes;
    self->deepest = begun.depth;
    return cost;
}

void ir_reader_charge(ir_reader_t *self, ir_cost_t cost) {
    reach_depth(self, self->depth + cost.depth);
    self->expanded_bytes += cost.bytes;
    if (self->expanded_bytes > self->expansion_limit)
        ir_reader_fail(self, SHOAL_RESOURCE_EXHAUSTED,
                       "shared attributes and types expand past the limit of %s for a program of this size",
                       label_bytes(self->expansion_limit).text);
}
