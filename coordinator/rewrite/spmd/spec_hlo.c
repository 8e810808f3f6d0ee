/* XLA's shardings, as text and as serialized OpSharding messages. */
#include "common/base/bounds.h"
#include "common/pjrt/protobuf.h"
#include "coordinator/rewrite/spmd/scan.h"
#include "coordinator/rewrite/spmd/spec.h"

/* The numbers are OpSharding's. */
enum { HLO_REPLICATED, HLO_MAXIMAL, HLO_TUPLE, HLO_TILED, HLO_MANUAL, HLO_UNKNOWN, HLO_UNREDUCED };

typedef VEC(int64_t) spec_ints_t;

typedef struct {
    int64_t type, group;
    spec_ints_t tiles, devices, last_types, iota_dims, iota_order;
} hlo_t;

static void hlo_free(hlo_t *self) {
    VEC_FREE(&self->tiles);
    VEC_FREE(&self->devices);
    VEC_FREE(&self->last_types);
    VEC_FREE(&self->iota_dims);
    VEC_FREE(&self->iota_order);
}

static bool push(spec_ints_t *numbers, int64_t number) {
    VEC_PUSH(numbers, number);
    return numbers->count <= MAX_LOGICAL_DEVICES;
}

/* list := number ("," number)* */
static bool parse_list(const char **at, spec_ints_t *out_numbers) {
    int64_t number = 0;
    do {
        if (!scan_number(at, &number) || !push(out_numbers, number))
            return false;
    } while (scan_take(at, ","));
    return true;
}

static bool parse_type(const char **at, int64_t *out_type) {
    static const char *const names[] = {[HLO_REPLICATED] = "replicated",
                                        [HLO_MAXIMAL] = "maximal",
                                        [HLO_MANUAL] = "manual",
                                        [HLO_UNKNOWN] = "unknown",
                                        [HLO_UNREDUCED] = "unreduced"};
    for (size_t type = 0; type < COUNT_OF(names); type++)
        if (names[type] && scan_take(at, names[type])) {
            *out_type = (int64_t)type;
            return true;
        }
    return false;
}

/* devices := "[" list "]" (list | "<=" "[" list "]" ("T" "(" list ")")?) */
static bool parse_devices(const char **at, hlo_t *hlo) {
    hlo->type = HLO_TILED;
    if (!scan_take(at, "[") || !parse_list(at, &hlo->tiles) || !scan_take(at, "]"))
        return false;
    if (!scan_take(at, "<="))
        return parse_list(at, &hlo->devices);
    if (!scan_take(at, "[") || !parse_list(at, &hlo->iota_dims) || !scan_take(at, "]"))
        return false;
    return !scan_take(at, "T") || (scan_take(at, "(") && parse_list(at, &hlo->iota_order) && scan_take(at, ")"));
}

static bool parse_last_types(const char **at, hlo_t *hlo) {
    int64_t type = 0;
    if (!scan_take(at, "{"))
        return false;
    do {
        if (!parse_type(at, &type) || !push(&hlo->last_types, type))
            return false;
    } while (scan_take(at, ","));
    return scan_take(at, "}");
}

static bool skip_braces(const char **at) {
    if (!scan_take(at, "{"))
        return false;
    bool quoted = false;
    for (size_t depth = 1; depth; ++*at) {
        if (!**at)
            return false;
        if (quoted && **at == '\\' && (*at)[1])
            ++*at;
        else if (**at == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (**at == '{') - (**at == '}');
    }
    return true;
}

static bool parse_item(const char **at, hlo_t *hlo) {
    int64_t number = 0;
    if (scan_take(at, "devices"))
        return scan_take(at, "=") && parse_devices(at, hlo);
    if (scan_take(at, "device"))
        return scan_take(at, "=") && scan_number(at, &number) && push(&hlo->devices, number);
    if (scan_take(at, "last_tile_dim_replicate"))
        return push(&hlo->last_types, HLO_REPLICATED);
    if (scan_take(at, "last_tile_dims"))
        return scan_take(at, "=") && parse_last_types(at, hlo);
    if (scan_take(at, "metadata"))
        return scan_take(at, "=") && skip_braces(at);
    if (scan_take(at, "shard_as") || scan_take(at, "shard_like"))
        return scan_number(at, &number) && (hlo->group = number + 1) > 0;
    return parse_type(at, &hlo->type);
}

/* sharding := "{" item* "}" | "{" sharding ("," sharding)* "}". A tuple without that leaf says nothing. */
static bool parse_text(const char **at, size_t index, hlo_t *hlo) {
    hlo->type = HLO_UNKNOWN;
    if (!scan_take(at, "{"))
        return false;
    if (scan_peek(at) == '{') {
        for (; index; index--) {
            if (!skip_braces(at))
                return false;
            if (!scan_take(at, ","))
                return scan_take(at, "}");
        }
        if (!scan_take(at, "{"))
            return false;
    }
    while (!scan_take(at, "}"))
        if (!parse_item(at, hlo))
            return false;
    return true;
}

/* The fields of OpSharding. */
enum {
    FIELD_TYPE = 1,
    FIELD_TILE_SHAPE,
    FIELD_TILES,
    FIELD_DEVICES,
    FIELD_TUPLE_MEMBER,
    FIELD_REPLICATE_LAST,
    FIELD_METADATA,
    FIELD_LAST_TYPES,
    FIELD_IOTA_DIMS,
    FIELD_IOTA_ORDER,
};

static bool set_field(hlo_t *hlo, uint64_t field, int64_t number) {
    switch (field) {
    case FIELD_TYPE: hlo->type = number; return true;
    case FIELD_TILES: return push(&hlo->tiles, number);
    case FIELD_DEVICES: return push(&hlo->devices, number);
    case FIELD_REPLICATE_LAST: return !number || push(&hlo->last_types, HLO_REPLICATED);
    case FIELD_LAST_TYPES: return push(&hlo->last_types, number);
    case FIELD_IOTA_DIMS: return push(&hlo->iota_dims, number);
    case FIELD_IOTA_ORDER: return push(&hlo->iota_order, number);
    default: return true;
    }
}

/* Sets `*out_leaf` to the tuple's member `index`, if there is one. */
static bool parse_message(protobuf_t wire, size_t index, hlo_t *hlo, protobuf_t *out_leaf) {
    for (size_t member = 0; wire.at != wire.end;) {
        protobuf_field_t field;
        if (!protobuf_read_field(&wire, &field))
            return false;
        if (field.wire == PROTOBUF_VARINT && set_field(hlo, field.number, (int64_t)field.value))
            continue;
        if (field.wire != PROTOBUF_BYTES)
            return false;
        if (field.number == FIELD_TUPLE_MEMBER && member++ == index)
            *out_leaf = field.bytes;
        bool is_packed =
            field.number != FIELD_TILE_SHAPE && field.number != FIELD_TUPLE_MEMBER && field.number != FIELD_METADATA;
        for (uint64_t number = 0; is_packed && field.bytes.at != field.bytes.end;)
            if (!protobuf_read_varint(&field.bytes, &number) || !set_field(hlo, field.number, (int64_t)number))
                return false;
    }
    return true;
}

static bool parse_serialized(const char *bytes, size_t size, size_t index, hlo_t *hlo) {
    protobuf_t leaf = {0};
    if (!parse_message((protobuf_t){(const uint8_t *)bytes, (const uint8_t *)bytes + size}, index, hlo, &leaf))
        return false;
    if (hlo->type != HLO_TUPLE)
        return true;
    hlo->type = leaf.at ? HLO_REPLICATED : HLO_UNKNOWN;
    return parse_message(leaf, 0, hlo, &leaf);
}

/* Lists the devices of iota_dims, transposed by iota_order. */
static bool expand_iota(hlo_t *hlo) {
    size_t rank = hlo->iota_dims.count;
    int64_t strides[32], count = 1;
    if (rank > COUNT_OF(strides) || (hlo->iota_order.count && hlo->iota_order.count != rank))
        return false;
    for (size_t d = rank; d-- > 0; count *= hlo->iota_dims.items[d]) {
        strides[d] = count;
        if (hlo->iota_dims.items[d] < 1 || hlo->iota_dims.items[d] > MAX_LOGICAL_DEVICES / count)
            return false;
    }
    hlo->devices.count = 0;
    VEC_PUSH(&hlo->devices, 0);
    for (size_t i = rank; i-- > 0;) {
        uint64_t d = hlo->iota_order.count ? (uint64_t)hlo->iota_order.items[i] : i;
        if (d >= rank || !strides[d])
            return false;
        size_t period = hlo->devices.count, length = period * hlo->iota_dims.items[d];
        VEC_RESERVE(&hlo->devices, length);
        for (; hlo->devices.count < length; hlo->devices.count++)
            hlo->devices.items[hlo->devices.count] = hlo->devices.items[hlo->devices.count - period] + strides[d];
        strides[d] = 0;
    }
    return true;
}

static int role_of(int64_t type) {
    return type == HLO_MANUAL ? SPEC_MANUAL : type == HLO_UNREDUCED ? SPEC_UNREDUCED : SPEC_UNUSED;
}

static shoal_status_t tiled_spec(hlo_t *hlo, arena_t *arena, spec_t *out_spec) {
    spec_tiling_t tiling = {.count = (int)hlo->tiles.count};
    int rank = tiling.count - (int)hlo->last_types.count;
    if (rank < 0 || rank > SHOAL_MAX_RANK || hlo->tiles.count > COUNT_OF(tiling.sizes))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "it has too few or too many dimensions");
    if (hlo->iota_dims.count && !expand_iota(hlo))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "what follows <= is not a transposed count of up to %d devices",
                             MAX_LOGICAL_DEVICES);
    for (int d = 0; d < tiling.count; d++) {
        tiling.sizes[d] = hlo->tiles.items[d];
        tiling.roles[d] = d < rank ? d : role_of(hlo->last_types.items[d - rank]);
    }
    tiling.devices = hlo->devices.items;
    tiling.device_count = (int64_t)hlo->devices.count;
    TRY(spec_from_tiling(&tiling, out_spec));
    if (out_spec->devices)
        out_spec->devices = arena_copy(arena, tiling.devices, hlo->devices.count * sizeof *tiling.devices);
    return NULL;
}

static shoal_status_t to_spec(hlo_t *hlo, arena_t *arena, spec_t *out_spec) {
    *out_spec = (spec_t){0};
    if (hlo->type == HLO_TILED) {
        TRY(tiled_spec(hlo, arena, out_spec));
    } else if (hlo->type == HLO_MAXIMAL) {
        if (hlo->devices.count != 1 || hlo->devices.items[0] < 0)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "a maximal sharding names one device");
        *out_spec = (spec_t){.kind = SPEC_MAXIMAL, .core = hlo->devices.items[0]};
    } else if (hlo->type == HLO_REPLICATED || hlo->type == HLO_MANUAL || hlo->type == HLO_UNREDUCED) {
        *out_spec = spec_uniform(role_of(hlo->type));
    }
    out_spec->group = hlo->group;
    return NULL;
}

shoal_status_t spec_from_hlo(const char *text, size_t size, size_t index, arena_t *arena, spec_t *out_spec) {
    hlo_t hlo = {0};
    const char *at = text;
    bool is_text = scan_peek(&at) == '{';
    shoal_status_t status = NULL;
    if (is_text ? parse_text(&at, index, &hlo) : parse_serialized(text, size, index, &hlo))
        status = to_spec(&hlo, arena, out_spec);
    else
        status = status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "cannot read it from character %td", at - text + 1),
                             "write it as {replicated}, {maximal device=0} or {devices=[2,1]<=[2]}");
    hlo_free(&hlo);
    return status ? status_context(status, "sharding \"%s\"", label_printable(text).text) : NULL;
}
