/* Every message, as C structs derived from the .def files beside this one.
 *
 *   MESSAGE(name, number) .. END(name)   msg_name_t. Numbers and tags are on the wire, and are never reused.
 *   FIELD(TYPE, name, tag)               a plain field
 *   NESTED(message, name, tag)           another message, by value
 *   LIST(message, name, tag)             name.items[name.count]
 *
 * A zero field is not sent, and an unknown tag is skipped, so fields can be added without a new protocol version. */
#pragma once

#include "common/base/hash.h"

/* The newest that this build speaks, and the oldest. */
#define PROTOCOL_VERSION 2
#define OLDEST_PROTOCOL_VERSION 2

typedef enum { EXAMINE_PROCESS = 1, EXAMINE_FOLDER, EXAMINE_DONE } examine_topic_t;

typedef uint64_t wire_U64;
typedef int64_t wire_I64;
typedef bool wire_BOOL;
typedef double wire_F64;
typedef digest_t wire_DIGEST;
typedef const char *wire_STR; /* NULL is sent as "", and decoding never gives NULL */
typedef struct {
    const void *data;
    size_t size;
} wire_BYTES;
typedef struct {
    const int64_t *items;
    size_t count;
} wire_INTS;
typedef struct {
    const char *const *items;
    size_t count;
} wire_STRS;

/* Most fields are integers, so one that is given by position would go to another in silence when the schema changes. */
#if __has_attribute(designated_init)
#define BUILT_BY_NAME __attribute__((designated_init))
#else
#define BUILT_BY_NAME
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MESSAGE(name, number) typedef struct BUILT_BY_NAME {
#define FIELD(type, name, tag) wire_##type name;
#define NESTED(message, name, tag) msg_##message##_t name;
#define LIST(message, name, tag) \
    struct { \
        const msg_##message##_t *items; \
        size_t count; \
    } name;
#define END(name) \
    } \
    msg_##name##_t;
#include "schemas/all.def"

typedef enum {
#define MESSAGE(name, number) MSG_##name = number,
#include "schemas/all.def"
} msg_kind_t;

typedef struct {
    msg_kind_t kind;
    union {
#define MESSAGE(name, number) msg_##name##_t name;
#include "schemas/all.def"
    };
} message_t;
/* NOLINTEND(bugprone-macro-parentheses) */
