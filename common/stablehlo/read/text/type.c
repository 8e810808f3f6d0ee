/* Types. */
#include "common/stablehlo/read/text/parser.h"

static shoal_dtype_t dtype_named(mlir_word_t word) {
    if (mlir_is(word, "index"))
        return SHOAL_I64;
    if (word.length > 2 && memcmp(word.text, "si", 2) == 0)
        word = (mlir_word_t){word.text + 1, word.length - 1};
    shoal_dtype_t dtype = dtype_find(word.text, word.length);
    return mlir_is(word, dtype_info(dtype)->mlir_name) ? dtype : SHOAL_DTYPE_NONE;
}

shoal_dtype_t mlir_dtype(mlir_t *self) {
    mlir_word_t word = mlir_word(self);
    if (mlir_is(word, "complex")) {
        mlir_expect(self, "<");
        shoal_dtype_t dtype = mlir_accept(self, "f32") ? SHOAL_C64 : mlir_accept(self, "f64") ? SHOAL_C128 : 0;
        if (!dtype)
            mlir_expected(self, "f32 or f64");
        mlir_expect(self, ">");
        return dtype;
    }
    shoal_dtype_t dtype = dtype_named(word);
    if (!dtype)
        self->reader.at = word.text;
    return dtype;
}

static shoal_dtype_t storage_dtype(mlir_t *self) {
    mlir_word_t word = mlir_expect_word(self, "a storage type");
    shoal_dtype_t dtype = dtype_named(word);
    dtype = dtype ? dtype : dtype_find(word.text, word.length); /* u8, as well as ui8 */
    if (!dtype_is_integer(dtype) || dtype_info(dtype)->bits > 32) {
        self->reader.at = word.text;
        mlir_expected(self, "an integer type of 2, 4, 8, 16 or 32 bits");
    }
    return dtype;
}

/* quantized = "<" storage ["<" min ":" max ">"] ":" expressed ("," scale | ":" axis "," "{" scale,* "}") ">"
 * scale     = float [":" zero-point] */
static const ir_type_t *quantized(mlir_t *self) {
    mlir_expect(self, "<");
    shoal_dtype_t storage = storage_dtype(self);
    int64_t range = (int64_t)1 << dtype_info(storage)->bits;
    ir_quant_t quant = {.axis = -1, .storage_min = dtype_info(storage)->class == DTYPE_SIGNED ? -range / 2 : 0};
    quant.storage_max = quant.storage_min + range - 1;
    if (mlir_accept(self, "<")) {
        quant.storage_min = mlir_int(self);
        mlir_expect(self, ":");
        quant.storage_max = mlir_int(self);
        mlir_expect(self, ">");
    }
    mlir_expect(self, ":");
    quant.expressed = mlir_dtype(self);
    if (mlir_accept(self, ":")) {
        int64_t axis = mlir_int(self);
        quant.axis = axis >= 0 && axis < SHOAL_MAX_RANK ? (int)axis : SHOAL_MAX_RANK;
    }
    mlir_expect(self, ",");
    if (quant.axis >= 0)
        mlir_expect(self, "{");
    VEC(double) scales = {0};
    ir_int_list_t zero_points = {0};
    while (quant.axis >= 0 ? mlir_more(self, scales.count, "}") : scales.count == 0) {
        IR_PUSH(&self->reader, &scales, mlir_real(self));
        IR_PUSH(&self->reader, &zero_points, mlir_accept(self, ":") ? mlir_int(self) : 0);
    }
    mlir_expect(self, ">");
    quant.count = scales.count;
    quant.scales = scales.items;
    quant.zero_points = zero_points.items;
    return ir_reader_quantized(&self->reader, storage, &quant);
}

/* A type, and whether it is an element type. */
typedef struct {
    ir_type_t element; /* holds a plain element type, which is not worth interning */
    const ir_type_t *type;
    bool bare;
} parsed_t;

static void any_type(mlir_t *self, parsed_t *out);

static int64_t dimension(mlir_t *self) {
    if (mlir_accept(self, "?"))
        return IR_DYNAMIC;
    /* "0x4xf32" is not a hexadecimal number. */
    if (self->reader.at[0] == '0' && self->reader.at[1] == 'x') {
        self->reader.at++;
        return 0;
    }
    return mlir_int(self);
}

/* tensor = "<" (dimension "x")* element ["," encoding] ">" */
static const ir_type_t *tensor(mlir_t *self, const char *start) {
    int64_t dims[SHOAL_MAX_RANK + 1];
    size_t rank = 0;
    mlir_expect(self, "<");
    if (mlir_peek(self) == '*')
        ir_reader_fail(&self->reader, SHOAL_UNIMPLEMENTED, "a tensor must have a rank");
    for (char c; (c = mlir_peek(self)) == '?' || (c >= '0' && c <= '9'); self->reader.at++) {
        dims[MIN(rank, SHOAL_MAX_RANK)] = dimension(self);
        rank++;
        if (mlir_peek(self) != 'x')
            mlir_expected(self, "'x'");
    }
    const char *element_at = self->reader.at;
    parsed_t element;
    any_type(self, &element);
    if (!element.bare) {
        self->reader.at = element_at;
        mlir_expected(self, "an element type");
    }
    const ir_attr_t *encoding = mlir_accept(self, ",") ? mlir_attr(self) : NULL;
    mlir_expect(self, ">");
    const char *resume = self->reader.at;
    self->reader.at = start;
    const ir_type_t *type = ir_reader_tensor(&self->reader, element.type, dims, rank, encoding);
    self->reader.at = resume;
    return type;
}

static ir_type_list_t types_until(mlir_t *self, const char *close) {
    ir_type_list_t types = {0};
    while (mlir_more(self, types.count, close))
        IR_PUSH(&self->reader, &types, mlir_type(self));
    return types;
}

static void dialect_type(mlir_t *self, parsed_t *out) {
    mlir_word_t name = mlir_sigil_name(self, '!');
    if (mlir_is(name, "stablehlo.token")) {
        out->type = ir_type_token(self->module);
    } else if (mlir_is(name, "stablehlo.future")) {
        mlir_expect(self, "<");
        out->type = ir_reader_tuple(&self->reader, types_until(self, ">"), true);
    } else if (mlir_is(name, "quant.uniform")) {
        *out = (parsed_t){.type = quantized(self), .bare = true};
    } else if (memchr(name.text, '.', name.length)) {
        self->reader.at = name.text - 1;
        ir_reader_fail(&self->reader, SHOAL_UNIMPLEMENTED, "unknown type !%s",
                       ir_reader_quote(name.text, name.length).text);
    } else {
        const ir_attr_t *alias = mlir_use_alias(self, MLIR_TYPES, name);
        *out = (parsed_t){.type = alias->type, .bare = alias->dtype != SHOAL_DTYPE_NONE};
    }
}

static void any_type(mlir_t *self, parsed_t *out) {
    *out = (parsed_t){0};
    char next = mlir_peek(self);
    const char *start = self->reader.at;
    ir_reader_enter(&self->reader);
    if (next == '!') {
        dialect_type(self, out);
    } else if (mlir_accept(self, "tensor")) {
        out->type = tensor(self, start);
    } else if (mlir_accept(self, "tuple")) {
        mlir_expect(self, "<");
        out->type = ir_reader_tuple(&self->reader, types_until(self, ">"), false);
    } else {
        *out = (parsed_t){.element.dtype = mlir_dtype(self), .type = &out->element, .bare = true};
        if (!out->element.dtype)
            mlir_expected(self, "a type of StableHLO");
    }
    ir_reader_leave(&self->reader);
}

const ir_attr_t *mlir_type_attr(mlir_t *self) {
    parsed_t parsed;
    any_type(self, &parsed);
    return ir_reader_type_attr(&self->reader, ir_type_intern(self->module, parsed.type), parsed.bare);
}

const ir_type_t *mlir_type(mlir_t *self) {
    (void)mlir_peek(self);
    const char *start = self->reader.at;
    parsed_t parsed;
    any_type(self, &parsed);
    if (parsed.bare) {
        self->reader.at = start;
        mlir_expected(self, "a tensor, tuple or token type");
    }
    return parsed.type;
}

ir_type_list_t mlir_types(mlir_t *self) {
    ir_type_list_t types = {0};
    do
        IR_PUSH(&self->reader, &types, mlir_type(self));
    while (mlir_accept(self, ","));
    return types;
}

ir_type_list_t mlir_type_group(mlir_t *self) {
    if (mlir_accept(self, "("))
        return types_until(self, ")");
    ir_type_list_t one = {0};
    IR_PUSH(&self->reader, &one, mlir_type(self));
    return one;
}
