/* The wire format of Protocol Buffers, for the few of XLA's messages that cross PJRT or sit in a program.
 *
 * A message is a row of fields, in any order. Each begins with a varint tag, `number << 3 | wire type`. A varint has
 * seven bits to a byte, the lowest first, and the top bit set in all bytes but the last. So field 4 with the value 300
 * is 20 ac 02. Strings, nested messages and packed lists of numbers all travel as a size and that many bytes. There is
 * no schema here: callers know their fields' numbers, and readers skip the rest. */
#pragma once

#include "common/base/text.h"

typedef enum { PROTOBUF_VARINT = 0, PROTOBUF_FIXED64 = 1, PROTOBUF_BYTES = 2, PROTOBUF_FIXED32 = 5 } protobuf_wire_t;

/* The bytes that are still to be read. */
typedef struct {
    const uint8_t *at, *end;
} protobuf_t;

typedef struct {
    uint64_t number;
    protobuf_wire_t wire;
    uint64_t value;   /* of a varint */
    protobuf_t bytes; /* of the other types; NULL for a varint */
} protobuf_field_t;

/* Both return false at the end of the bytes, and at what is malformed or cut short. */
bool protobuf_read_varint(protobuf_t *self, uint64_t *out_value);
bool protobuf_read_field(protobuf_t *self, protobuf_field_t *out_field);
/* Reads up to and including the next field of that number. If there is none, the field is all zeros, which reads as
 * the default of any type. */
protobuf_field_t protobuf_next(protobuf_t *self, uint64_t number);
/* The first field of that number, likewise. */
protobuf_field_t protobuf_find(protobuf_t message, uint64_t number);

void protobuf_put_number(text_t *out, unsigned number, int64_t value);
void protobuf_put_bytes(text_t *out, unsigned number, const void *data, size_t size);
/* Takes `message`. */
void protobuf_put_message(text_t *out, unsigned number, text_t *message);
