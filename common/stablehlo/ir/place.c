/* Says which op of the user's program something is. */
#include <stdio.h>

#include "common/stablehlo/ir/ir.h"

const char *ir_op_short_name(ir_op_kind_t kind) {
    const char *name = ir_op_name(kind), *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static ir_place_t place_of(const ir_op_t *op) {
    ir_loc_t loc = op && op->loc ? *op->loc : (ir_loc_t){0};
    ir_place_t place = loc.source.file ? loc.source : loc.text;
    return place.file && *place.file && place.line ? place : (ir_place_t){0};
}

label_t ir_op_line(const ir_op_t *op) {
    label_t label = {{0}};
    ir_place_t place = place_of(op);
    const char *slash = place.file ? strrchr(place.file, '/') : NULL;
    if (place.file)
        snprintf(label.text, sizeof label.text, "%.128s:%u", slash ? slash + 1 : place.file, place.line);
    return label;
}

const char *ir_op_source(const ir_op_t *op, arena_t *arena) {
    ir_place_t place = place_of(op);
    const char *name = op && op->loc ? op->loc->name : NULL;
    if (!place.file)
        return name ? arena_strdup(arena, name) : NULL;
    return arena_printf(arena, "%s:%u:%u%s%s", place.file, place.line, place.column, name ? " " : "", name ? name : "");
}
