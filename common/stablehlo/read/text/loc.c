/* Locations, each reduced to its outermost name and its innermost frame. */
#include "common/stablehlo/read/text/parser.h"

typedef struct {
    const char *at; /* the text after `loc`; NULL once it has been read */
    ir_loc_t loc;
} alias_t;

ir_loc_t *mlir_new_loc(mlir_t *self) {
    (void)mlir_peek(self);
    ir_loc_t *loc = ARENA_NEW(&self->module->arena, ir_loc_t);
    loc->text = ir_reader_place(&self->reader);
    return loc;
}

void mlir_optional_loc(mlir_t *self, ir_loc_t *loc) {
    if (!mlir_accept(self, "loc"))
        return;
    if (loc)
        IR_PUSH(&self->reader, &self->pending_locs, (mlir_pending_loc_t){loc, self->reader.at});
    mlir_skip_group(self);
}

void mlir_define_loc(mlir_t *self, mlir_word_t name) {
    alias_t *alias = ir_reader_alloc(&self->reader, 1, sizeof *alias);
    alias->at = self->reader.at;
    *ir_reader_slot(&self->reader, MLIR_LOCS, name.text, name.length) = alias;
    mlir_skip_group(self);
}

static ir_loc_t location(mlir_t *self);

static ir_loc_t parenthesized(mlir_t *self) {
    mlir_expect(self, "(");
    ir_loc_t loc = location(self);
    mlir_expect(self, ")");
    return loc;
}

static ir_loc_t aliased(mlir_t *self) {
    mlir_word_t name = mlir_sigil_name(self, '#');
    alias_t *alias = *ir_reader_slot(&self->reader, MLIR_LOCS, name.text, name.length);
    /* A function that was cut out of a larger file has lost its aliases, and is no less a program. */
    if (!alias)
        return (ir_loc_t){0};
    if (alias->at) {
        const char *resume = self->reader.at;
        self->reader.at = alias->at;
        alias->at = NULL;
        alias->loc = parenthesized(self);
        self->reader.at = resume;
    }
    return alias->loc;
}

static uint32_t small_number(mlir_t *self) {
    int64_t number = mlir_int(self);
    return number >= 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

/* string ["(" location ")"] | string ":" line [":" column ["to" [line] ":" column]] */
static ir_loc_t name_or_file(mlir_t *self) {
    mlir_word_t word = mlir_string(self);
    const char *text = ir_reader_loc_text(&self->reader, word.text, word.length);
    ir_loc_t loc = {0};
    if (!mlir_accept(self, ":")) {
        if (mlir_peek(self) == '(')
            loc = parenthesized(self);
        loc.name = text;
        return loc;
    }
    loc.source = (ir_place_t){.file = text, .line = small_number(self)};
    if (mlir_accept(self, ":"))
        loc.source.column = small_number(self);
    if (mlir_accept(self, "to")) {
        if (mlir_peek(self) != ':')
            (void)mlir_int(self);
        mlir_expect(self, ":");
        (void)mlir_int(self);
    }
    return loc;
}

/* "(" callee "at" caller ")". The callers are passed over, so a deep stack costs no depth. */
static ir_loc_t call_site(mlir_t *self) {
    mlir_expect(self, "(");
    const char *open = self->reader.at - 1;
    ir_loc_t loc = location(self);
    mlir_expect(self, "at");
    self->reader.at = open;
    mlir_skip_group(self);
    return loc;
}

/* ["<" attribute ">"] "[" location,* "]" */
static ir_loc_t fused(mlir_t *self) {
    if (mlir_peek(self) == '<')
        mlir_skip_group(self);
    mlir_expect(self, "[");
    ir_loc_t loc = {0};
    for (size_t i = 0; mlir_more(self, i, "]"); i++)
        ir_loc_fuse(&loc, location(self));
    return loc;
}

static ir_loc_t location(mlir_t *self) {
    ir_loc_t loc = {0};
    ir_reader_enter(&self->reader);
    if (mlir_peek(self) == '#')
        loc = aliased(self);
    else if (mlir_peek(self) == '"')
        loc = name_or_file(self);
    else if (mlir_accept(self, "callsite"))
        loc = call_site(self);
    else if (mlir_accept(self, "fused"))
        loc = fused(self);
    else if (!mlir_accept(self, "unknown"))
        mlir_expected(self, "a location");
    ir_reader_leave(&self->reader);
    return loc;
}

void mlir_resolve_locs(mlir_t *self) {
    VEC_EACH (pending, &self->pending_locs) {
        self->reader.at = pending->at;
        ir_loc_fuse(pending->loc, parenthesized(self));
    }
}
