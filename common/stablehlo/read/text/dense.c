/* Dense constants: literals, hexadecimal strings, and the resources at the end of a file. */
#include <inttypes.h>

#include "common/stablehlo/read/text/parser.h"

/* The bytes of a "0x.." string. */
static mlir_word_t hex_bytes(mlir_t *self) {
    (void)mlir_peek(self);
    const char *start = self->reader.at;
    mlir_word_t hex = mlir_string(self);
    bool valid = hex.length >= 2 && hex.length % 2 == 0 && memcmp(hex.text, "0x", 2) == 0;
    size_t size = valid ? hex.length / 2 - 1 : 0;
    char *bytes = ir_reader_alloc(&self->reader, size, 1);
    for (size_t i = 0; i < size; i++) {
        int high = mlir_hex_digit(hex.text[2 * i + 2]), low = mlir_hex_digit(hex.text[2 * i + 3]);
        valid &= (high | low) >= 0;
        bytes[i] = (char)(high * 16 + low);
    }
    if (!valid) {
        self->reader.at = start;
        IR_REFUSE(&self->reader, "expected \"0x\" and pairs of hexadecimal digits");
    }
    return (mlir_word_t){bytes, size};
}

/* element = number | "(" number "," number ")" */
static void element(mlir_t *self, shoal_dtype_t dtype, void *data, size_t index) {
    if (!dtype_is_complex(dtype)) {
        mlir_number(self, dtype, data, index);
        return;
    }
    mlir_expect(self, "(");
    mlir_number(self, dtype_info(dtype)->component, data, 2 * index);
    mlir_expect(self, ",");
    mlir_number(self, dtype_info(dtype)->component, data, 2 * index + 1);
    mlir_expect(self, ")");
}

/* Reads one slice along `depth`, and returns the index after it. `data` is NULL for a literal that is too short. */
static size_t slice(mlir_t *self, const ir_type_t *type, int depth, void *data, size_t index) {
    if (depth == type->rank) {
        uint64_t discarded[2];
        element(self, type->dtype, data ? data : discarded, data ? index : 0);
        return index + 1;
    }
    mlir_expect(self, "[");
    int64_t count = 0;
    for (; count < type->dims[depth] && mlir_more(self, count, "]"); count++)
        index = slice(self, type, depth + 1, data, index);
    if (count < type->dims[depth]) {
        self->reader.at--;
        IR_REFUSE(&self->reader, "dimension %d of %s needs %" PRId64 " items, but this list has %" PRId64, depth,
                  ir_type_label(type).text, type->dims[depth], count);
    }
    if (!mlir_accept(self, "]"))
        IR_REFUSE(&self->reader, "expected ']': dimension %d of %s has %" PRId64 " items", depth,
                  ir_type_label(type).text, type->dims[depth]);
    return index;
}

static const ir_attr_t *literal(mlir_t *self, const ir_type_t *type, size_t length) {
    char next = mlir_peek(self);
    const char *start = self->reader.at;
    if (next == '"') {
        mlir_word_t bytes = hex_bytes(self);
        const char *resume = self->reader.at;
        self->reader.at = start;
        const ir_attr_t *attr = ir_reader_raw_dense(&self->reader, type, bytes.text, bytes.length);
        self->reader.at = resume;
        return attr;
    }
    void *data;
    const ir_attr_t *splat = ir_reader_new_dense(&self->reader, type, true, &data);
    size_t count = ir_type_elements(type);
    if (next != '[' && (next != '>' || count > 0)) {
        element(self, type->dtype, data, 0);
        return count ? splat : ir_reader_new_dense(&self->reader, type, false, &data);
    }
    /* A literal that cannot hold so many elements is refused before memory is taken for them. */
    if (count > length)
        (void)slice(self, type, 0, NULL, 0);
    const ir_attr_t *attr = ir_reader_new_dense(&self->reader, type, false, &data);
    if (next == '[')
        (void)slice(self, type, 0, data, 0);
    return attr;
}

/* dense = "<" [literal] ">" ":" type. The type says how to read the literal, so it is read first. */
const ir_attr_t *mlir_dense(mlir_t *self) {
    mlir_expect(self, "<");
    const char *start = self->reader.at--;
    mlir_skip_group(self);
    size_t length = self->reader.at - start;
    mlir_expect(self, ":");
    const ir_type_t *type = mlir_type(self);
    const char *resume = self->reader.at;
    self->reader.at = start;
    const ir_attr_t *attr = literal(self, type, length);
    mlir_expect(self, ">");
    self->reader.at = resume;
    return attr;
}

/* entries = (name ":" ("{" entries "}" | string | word)),* */
static void metadata_entries(mlir_t *self, const char *close, bool are_builtin) {
    ir_reader_enter(&self->reader);
    for (size_t i = 0; mlir_more(self, i, close); i++) {
        mlir_word_t name = mlir_word_or_string(self, "a resource's name");
        mlir_expect(self, ":");
        if (mlir_accept(self, "{")) {
            metadata_entries(self, "}", mlir_is(name, "builtin"));
            continue;
        }
        if (are_builtin)
            *ir_reader_slot(&self->reader, MLIR_RESOURCES, name.text, name.length) = (void *)self->reader.at;
        (void)mlir_word_or_string(self, "a resource");
    }
    ir_reader_leave(&self->reader);
}

void mlir_metadata(mlir_t *self) {
    mlir_expect(self, "{-#");
    metadata_entries(self, "#-}", false);
}

static void seek_resources(mlir_t *self) {
    if (self->sought_resources)
        return;
    self->sought_resources = true;
    for (const char *at = self->reader.start; (at = strstr(at, "{-#")); at++) {
        const char *before = at;
        while (before > self->reader.start && (before[-1] == ' ' || before[-1] == '\t'))
            before--;
        if (before == self->reader.start || before[-1] == '\n' || before[-1] == '}') {
            self->reader.at = at;
            mlir_metadata(self);
            return;
        }
    }
}

/* dense_resource = "<" name ">" ":" type. One whose data was left out is kept as text. */
const ir_attr_t *mlir_dense_resource(mlir_t *self, const char *keyword) {
    enum { ALIGNMENT_BYTES = 4 };
    mlir_expect(self, "<");
    mlir_word_t name = mlir_word_or_string(self, "a resource's name");
    mlir_expect(self, ">");
    mlir_expect(self, ":");
    const ir_type_t *type = mlir_type(self);
    const char *resume = self->reader.at;
    seek_resources(self);
    const char *resource = *ir_reader_slot(&self->reader, MLIR_RESOURCES, name.text, name.length);
    const ir_attr_t *attr;
    if (resource) {
        self->reader.at = resource;
        mlir_word_t bytes = hex_bytes(self);
        self->reader.at = keyword;
        if (bytes.length < ALIGNMENT_BYTES)
            IR_REFUSE(&self->reader, "the resource does not begin with its alignment");
        ir_reader_charge(&self->reader, (ir_cost_t){.bytes = bytes.length});
        attr = ir_reader_raw_dense(&self->reader, type, bytes.text + ALIGNMENT_BYTES, bytes.length - ALIGNMENT_BYTES);
    } else {
        attr = ir_reader_elided(&self->reader, type);
    }
    self->reader.at = resume;
    return attr;
}
