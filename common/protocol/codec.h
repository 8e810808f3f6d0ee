/* Messages to MessagePack and back, driven by the tables that schemas/ defines. */
#pragma once

#include "common/base/arena.h"
#include "common/base/text.h"
#include "schemas/messages.h"

/* Appends [number, {tag: value, ..}]. `body` is that kind's msg_.._t. Equal messages give equal bytes. */
void message_encode(msg_kind_t kind, const void *body, text_t *out_bytes);

/* Decodes the first message of `*bytes` and moves past it. A message of an unknown number comes back with only its
 * `kind` set. BYTES fields point into the input; all else is in `arena`, and takes memory in proportion to the input.
 */
SHOAL_MUST_USE shoal_status_t message_decode(wire_BYTES *bytes, arena_t *arena, message_t *out_message);

/* A deep copy of a msg_.._t, bytes included. */
void *message_clone(arena_t *arena, msg_kind_t kind, const void *body);

const char *message_name(msg_kind_t kind);

/* ENCODE(&bytes, shape, .dtype = SHOAL_F32). Messages gain fields, so those that are left out are meant to be zero. */
#define ENCODE(out_bytes, name, ...) \
    do { \
        _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
            message_encode(MSG_##name, &(msg_##name##_t){__VA_ARGS__}, out_bytes); \
        _Pragma("GCC diagnostic pop") \
    } while (0)
