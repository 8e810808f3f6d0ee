#include "common/pjrt/protobuf.h"

#include <assert.h>

bool protobuf_read_varint(protobuf_t *self, uint64_t *out_value) {
    *out_value = 0;
    for (int shift = 0; shift < 64 && self->at != self->end; shift += 7) {
        *out_value |= (uint64_t)(*self->at & 0x7f) << shift;
        if (*self->at++ < 0x80)
            return true;
    }
    return false;
}

bool protobuf_read_field(protobuf_t *self, protobuf_field_t *out_field) {
    uint64_t tag = 0, size = 0;
    if (!protobuf_read_varint(self, &tag))
        return false;
    *out_field = (protobuf_field_t){.number = tag >> 3, .wire = tag & 7};
    switch (out_field->wire) {
    case PROTOBUF_VARINT: return protobuf_read_varint(self, &out_field->value);
    case PROTOBUF_FIXED64: size = 8; break;
    case PROTOBUF_FIXED32: size = 4; break;
    case PROTOBUF_BYTES:
        if (!protobuf_read_varint(self, &size))
            return false;
        break;
    default: return false;
    }
    if (size > (uint64_t)(self->end - self->at))
        return false;
    out_field->bytes = (protobuf_t){self->at, self->at + size};
    self->at += size;
    return true;
}

protobuf_field_t protobuf_next(protobuf_t *self, uint64_t number) {
    for (protobuf_field_t field; protobuf_read_field(self, &field);)
        if (field.number == number)
            return field;
    return (protobuf_field_t){0};
}

protobuf_field_t protobuf_find(protobuf_t message, uint64_t number) {
    return protobuf_next(&message, number);
}

static void put_varint(text_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        text_append(out, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    text_append(out, &(uint8_t){(uint8_t)value}, 1);
}

static void put_tag(text_t *out, unsigned number, protobuf_wire_t wire) {
    assert(number > 0);
    put_varint(out, (uint64_t)number << 3 | wire);
}

void protobuf_put_number(text_t *out, unsigned number, int64_t value) {
    put_tag(out, number, PROTOBUF_VARINT);
    put_varint(out, (uint64_t)value);
}

void protobuf_put_bytes(text_t *out, unsigned number, const void *data, size_t size) {
    put_tag(out, number, PROTOBUF_BYTES);
    put_varint(out, size);
    text_append(out, data, size);
}

void protobuf_put_message(text_t *out, unsigned number, text_t *message) {
    protobuf_put_bytes(out, number, message->data, message->size);
    text_free(message);
}
