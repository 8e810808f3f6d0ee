/* Shardy's attributes, by code. */
#include "common/stablehlo/read/sdy.h"

#include <inttypes.h>

#include "common/stablehlo/read/bytecode/decoder.h"

static const ir_attr_t *structs(bytecode_t *self, const char *name) {
    return bytecode_array(self, IR_ATTR_STRUCT, name);
}

const ir_attr_t *bytecode_sdy_axis(bytecode_t *self, const ir_attr_t *name, const ir_attr_t *part) {
    ir_dict_t sizes = part ? bytecode_expect(self, part, IR_ATTR_STRUCT, "sdy.sub_axis")->fields : (ir_dict_t){0};
    return ir_sdy_axis(self->module, name, ir_dict_get(sizes, "pre_size"), ir_dict_get(sizes, "size"));
}

static const ir_attr_t *dimension(bytecode_t *self) {
    const ir_attr_t *axes = structs(self, "sdy.axis");
    bool closed = bytecode_byte(self), has_priority;
    int64_t priority = (int64_t)bytecode_flagged(self, &has_priority);
    return ir_sdy_dimension(self->module, axes, closed, has_priority ? ir_attr_int(self->module, priority) : NULL);
}

static const ir_attr_t *sharding(bytecode_t *self, bool has_unreduced) {
    const ir_attr_t *mesh = bytecode_attr(self);
    if (mesh->kind != IR_ATTR_SYMBOL)
        (void)bytecode_expect(self, mesh, IR_ATTR_STRUCT, "sdy.mesh");
    const ir_attr_t *dimensions = structs(self, "sdy.dimension"), *replicated = structs(self, "sdy.axis");
    return ir_sdy_sharding(self->module, mesh, dimensions, replicated,
                           has_unreduced ? structs(self, "sdy.axis") : NULL);
}

/* A sharding rule is kept as text, as the text reader keeps it. Its parts are the text of each. */

static const char *format(bytecode_t *self, const char *before, const char *middle, const char *after) {
    ir_reader_charge(self->reader, (ir_cost_t){.bytes = strlen(before) + strlen(middle)});
    return arena_printf(&self->reader->scratch, "%s%s%s", before, middle, after);
}

static const char *factor_name(bytecode_t *self, int64_t index) {
    enum { LAST_LETTER = 'z' - 'i' };
    if (index >= 0 && index <= LAST_LETTER)
        return arena_printf(&self->reader->scratch, "%c", (char)('i' + index));
    return arena_printf(&self->reader->scratch, "z_%" PRIu64, (uint64_t)index - LAST_LETTER);
}

/* A list of factors, or with `sizes` the size of each factor. */
static const char *factors(bytecode_t *self, const char *separator, bool sizes) {
    ir_int_list_t list = bytecode_int_list(self);
    const char *text = "";
    for (size_t i = 0; i < list.count; i++) {
        text = format(self, text, i ? separator : "", factor_name(self, sizes ? (int64_t)i : list.items[i]));
        if (sizes)
            text = format(self, text, "=", arena_printf(&self->reader->scratch, "%" PRId64, list.items[i]));
    }
    return text;
}

static const char *joined(bytecode_t *self, const char *open, const char *close) {
    const ir_attr_t *parts = bytecode_array(self, IR_ATTR_STRING, NULL);
    const char *text = open;
    for (size_t i = 0; i < parts->count; i++) {
        if (strspn(parts->items[i]->text, "ijklmnopqrstuvwxyz_0123456789[], ") != parts->items[i]->count)
            IR_REFUSE(self->reader, "a sharding rule must be made of factors\n  the file is damaged");
        text = format(self, text, i ? ", " : "", parts->items[i]->text);
    }
    return format(self, text, "", close);
}

static const ir_attr_t *sharding_rule(bytecode_t *self) {
    static const char *const groups[] = {" reduction={", " need_replication={", " permutation={",
                                         " blocked_propagation={"};
    const char *sizes = factors(self, ", ", true), *text = joined(self, "#sdy.op_sharding_rule<(", ")->(");
    text = joined(self, text, ")");
    if (*sizes)
        text = format(self, format(self, text, " {", sizes), "}", "");
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const char *group = factors(self, ", ", false);
        if (*group)
            text = format(self, format(self, text, groups[i], group), "}", "");
    }
    text = format(self, text, bytecode_byte(self) ? ", custom" : "", ">");
    return ir_attr_text(self->module, IR_ATTR_OPAQUE, text, strlen(text));
}

const ir_attr_t *bytecode_decode_sdy(bytecode_t *self, uint64_t code) {
    switch (code) {
    case 0: return ir_sdy_manual_axes(self->module, bytecode_array(self, IR_ATTR_STRING, NULL));
    case 1: return bytecode_decode_attr(self, "stablehlo", 21); /* a mesh's axis, written alike */
    case 2: {
        const ir_attr_t *axes = structs(self, "sdy.mesh_axis");
        return ir_sdy_mesh(self->module, axes, bytecode_ints(self));
    }
    case 3: return bytecode_decode_attr(self, "stablehlo", 19); /* a sub-axis, written alike */
    case 4: {
        const ir_attr_t *name = bytecode_string(self);
        return bytecode_sdy_axis(self, name, bytecode_optional_attr(self));
    }
    case 5: return dimension(self);
    case 6: return sharding(self, false);
    case 15: return sharding(self, true);
    case 7:
    case 16: return ir_sdy_per_value(self->module, structs(self, "sdy.sharding"));
    case 8: return ir_attr_string(self->module, factors(self, "", false));
    case 9: return ir_attr_string(self->module, joined(self, "[", "]"));
    case 10: return sharding_rule(self);
    default: return NULL;
    }
}
