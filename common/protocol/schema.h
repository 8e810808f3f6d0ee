/* The tables that schemas/ defines, as data for the codec. */
#pragma once

#include "schemas/messages.h"

typedef enum {
    FIELD_U64,
    FIELD_I64,
    FIELD_BOOL,
    FIELD_F64,
    FIELD_DIGEST,
    FIELD_STR,
    FIELD_BYTES,
    FIELD_INTS,
    FIELD_STRS,
    FIELD_NESTED,
    FIELD_LIST,
} field_type_t;

typedef struct schema schema_t;

typedef struct {
    const char *name;
    field_type_t type;
    uint32_t tag;
    size_t offset;
    const schema_t *(*element)(void); /* NESTED and LIST */
} schema_field_t;

struct schema {
    const char *name;
    size_t size;
    const schema_field_t *fields;
    size_t field_count;
};

/* The layout that BYTES, INTS, STRS and every LIST share. */
typedef struct __attribute__((may_alias)) {
    const void *items;
    size_t count;
} schema_span_t;

/* NULL for an unknown number. */
const schema_t *schema_find(msg_kind_t kind);
