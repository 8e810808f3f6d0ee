/* Numbers, strings and sections. */
#include <assert.h>
#include <inttypes.h>

#include "common/stablehlo/read/bytecode/decoder.h"

bytecode_span_t bytecode_switch(bytecode_t *self, bytecode_span_t span) {
    assert(span.at <= span.end);
    bytecode_span_t before = {self->reader->at, self->reader->end};
    self->reader->at = span.at;
    self->reader->end = span.end;
    return before;
}

bool bytecode_at_end(const bytecode_t *self) {
    return self->reader->at == self->reader->end;
}

size_t bytecode_fitting(bytecode_t *self, uint64_t count) {
    if (count > (uint64_t)(self->reader->end - self->reader->at))
        IR_REFUSE(self->reader,
                  "%" PRIu64 " more bytes are needed, but %td are left\n  the file is cut short or damaged", count,
                  self->reader->end - self->reader->at);
    return count;
}

bytecode_span_t bytecode_bytes(bytecode_t *self, uint64_t size) {
    bytecode_span_t span = {self->reader->at, self->reader->at + bytecode_fitting(self, size)};
    self->reader->at = span.end;
    return span;
}

uint8_t bytecode_byte(bytecode_t *self) {
    return *bytecode_bytes(self, 1).at;
}

/* The first byte's trailing zeros count the bytes that follow. */
uint64_t bytecode_varint(bytecode_t *self) {
    uint8_t first = bytecode_byte(self);
    if (first & 1)
        return first >> 1;
    int more = first ? __builtin_ctz(first) : 8;
    uint64_t rest = 0;
    memcpy(&rest, bytecode_bytes(self, more).at, more);
    return first ? (rest << 8 | first) >> (more + 1) : rest;
}

int64_t bytecode_signed(bytecode_t *self) {
    uint64_t zigzag = bytecode_varint(self);
    return (int64_t)(zigzag >> 1 ^ (0 - (zigzag & 1)));
}

uint64_t bytecode_flagged(bytecode_t *self, bool *out_flag) {
    uint64_t value = bytecode_varint(self);
    *out_flag = value & 1;
    return value >> 1;
}

size_t bytecode_count(bytecode_t *self) {
    return bytecode_fitting(self, bytecode_varint(self));
}

size_t bytecode_index(bytecode_t *self, uint64_t index, size_t count, const char *what) {
    if (index >= count)
        IR_REFUSE(self->reader, "there is no %s %" PRIu64 ", of %zu\n  the file is damaged", what, index, count);
    return index;
}

bytecode_span_t bytecode_blob(bytecode_t *self) {
    return bytecode_bytes(self, bytecode_varint(self));
}

void bytecode_align(bytecode_t *self, uint64_t alignment) {
    if (alignment == 0 || (alignment & (alignment - 1)))
        IR_REFUSE(self->reader, "the alignment %" PRIu64 " is not a power of two", alignment);
    (void)bytecode_bytes(self, (0 - (uint64_t)(self->reader->at - self->reader->start)) & (alignment - 1));
}

bytecode_span_t bytecode_section(bytecode_t *self, uint8_t *out_id) {
    enum { IS_ALIGNED = 0x80 };
    uint8_t head = bytecode_byte(self);
    uint64_t size = bytecode_varint(self);
    if (head & IS_ALIGNED)
        bytecode_align(self, bytecode_varint(self));
    *out_id = head & ~IS_ALIGNED;
    return bytecode_bytes(self, size);
}

mlir_word_t bytecode_string_at(bytecode_t *self, uint64_t index) {
    mlir_word_t string = self->strings.items[bytecode_index(self, index, self->strings.count, "string")];
    ir_reader_charge(self->reader, (ir_cost_t){.bytes = string.length});
    return string;
}

const ir_attr_t *bytecode_string(bytecode_t *self) {
    mlir_word_t string = bytecode_string_at(self, bytecode_varint(self));
    return ir_attr_text(self->module, IR_ATTR_STRING, string.text, string.length);
}

ir_int_list_t bytecode_int_list(bytecode_t *self) {
    ir_int_list_t list = {0};
    for (size_t count = bytecode_count(self); list.count < count;)
        IR_PUSH(self->reader, &list, bytecode_signed(self));
    return list;
}

ir_int_list_t bytecode_sizes(bytecode_t *self) {
    ir_int_list_t sizes = bytecode_int_list(self);
    VEC_EACH (size, &sizes)
        *size = *size == INT64_MIN ? IR_DYNAMIC : *size;
    return sizes;
}

const ir_attr_t *bytecode_ints(bytecode_t *self) {
    ir_int_list_t list = bytecode_int_list(self);
    return ir_attr_ints(self->module, list.items, list.count);
}

double bytecode_double(bytecode_t *self) {
    int64_t bits = bytecode_signed(self);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
