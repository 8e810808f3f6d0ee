#include "common/stablehlo/ir/type.h"

#include <assert.h>

#include "common/base/hash.h"
#include "common/stablehlo/ir/ir.h"
#include "common/stablehlo/ir/print.h"

static uint64_t hash_words(uint64_t hash, const void *words, size_t count) {
    for (size_t i = 0; words && i < count; i++) {
        uint64_t word;
        memcpy(&word, (const char *)words + i * sizeof word, sizeof word);
        hash = hash_mix(hash + word + 1);
    }
    return hash;
}

/* Members count by address, here and in types_match. */
static uint64_t hash_type(const ir_type_t *type) {
    uint64_t hash = hash_words((uint64_t)type->kind << 40 | (uint64_t)type->dtype << 32, type->dims, type->rank);
    hash = hash_words(hash, type->bounds, type->rank);
    if (type->quant) {
        const int64_t head[] = {type->quant->storage_min, type->quant->storage_max, type->quant->axis};
        hash = hash_words(hash_words(hash, head, COUNT_OF(head)), type->quant->scales, type->quant->count);
        hash = hash_words(hash, type->quant->zero_points, type->quant->count);
    }
    for (size_t i = 0; i < type->member_count; i++)
        hash = hash_mix(hash + (uintptr_t)type->members[i]);
    return hash;
}

static bool bytes_match(const void *a, const void *b, size_t size) {
    return size == 0 || a == b || (a && b && memcmp(a, b, size) == 0);
}

static bool quants_match(const ir_quant_t *a, const ir_quant_t *b) {
    if (!a || !b)
        return a == b;
    return a->expressed == b->expressed && a->storage_min == b->storage_min && a->storage_max == b->storage_max &&
           a->axis == b->axis && a->count == b->count && bytes_match(a->scales, b->scales, a->count * sizeof(double)) &&
           bytes_match(a->zero_points, b->zero_points, a->count * sizeof(int64_t));
}

static bool tops_match(const ir_type_t *a, const ir_type_t *b) {
    size_t dims_size = a->rank * sizeof(int64_t);
    return a->kind == b->kind && a->dtype == b->dtype && a->rank == b->rank && a->member_count == b->member_count &&
           bytes_match(a->dims, b->dims, dims_size) && bytes_match(a->bounds, b->bounds, dims_size) &&
           quants_match(a->quant, b->quant);
}

static bool types_match(const ir_type_t *a, const ir_type_t *b) {
    return tops_match(a, b) && bytes_match(a->members, b->members, a->member_count * sizeof *a->members);
}

bool ir_type_equal(const ir_type_t *a, const ir_type_t *b) {
    if (a == b || !a || !b)
        return a == b;
    bool equal = tops_match(a, b);
    for (size_t i = 0; equal && i < a->member_count; i++)
        equal = ir_type_equal(a->members[i], b->members[i]);
    return equal;
}

/* The module's type that matches, or NULL and the key to put it under. */
static const ir_type_t *find_type(const ir_module_t *module, const ir_type_t *type, uint64_t *out_key) {
    for (*out_key = hash_type(type);; ++*out_key) {
        const ir_type_t *known = map_get(&module->types, *out_key);
        if (!known || types_match(known, type))
            return known;
    }
}

static const ir_type_t *add_type(ir_module_t *module, const ir_type_t *prototype, uint64_t key) {
    arena_t *arena = &module->arena;
    ir_type_t *type = arena_copy(arena, prototype, sizeof *type);
    type->dims = arena_copy(arena, type->dims, type->rank * sizeof *type->dims);
    type->members = arena_copy(arena, type->members, type->member_count * sizeof *type->members);
    if (type->bounds)
        type->bounds = arena_copy(arena, type->bounds, type->rank * sizeof *type->bounds);
    if (type->quant) {
        ir_quant_t *quant = arena_copy(arena, type->quant, sizeof *quant);
        quant->scales = arena_copy(arena, quant->scales, quant->count * sizeof *quant->scales);
        quant->zero_points = arena_copy(arena, quant->zero_points, quant->count * sizeof *quant->zero_points);
        type->quant = quant;
    }
    map_put(&module->types, key, type);
    return type;
}

const ir_type_t *ir_type_intern(ir_module_t *module, const ir_type_t *prototype) {
    assert(prototype->rank >= 0 && prototype->rank <= SHOAL_MAX_RANK);
    ir_type_t type = *prototype;
    bool bounded = false;
    for (int d = 0; type.bounds && d < type.rank; d++)
        bounded |= type.bounds[d] != IR_DYNAMIC;
    if (!bounded)
        type.bounds = NULL;
    if (type.dtype == SHOAL_TOKEN || type.kind == IR_TYPE_TOKEN)
        type = (ir_type_t){.kind = IR_TYPE_TOKEN, .dtype = SHOAL_TOKEN};

    uint64_t key;
    const ir_type_t *known = find_type(module, &type, &key);
    if (known || type.member_count == 0)
        return known ? known : add_type(module, &type, key);

    const ir_type_t **members = NEW_ARRAY(const ir_type_t *, type.member_count);
    for (size_t i = 0; i < type.member_count; i++)
        members[i] = ir_type_intern(module, type.members[i]);
    type.members = members;
    known = find_type(module, &type, &key);
    known = known ? known : add_type(module, &type, key);
    free(members);
    return known;
}

const ir_type_t *ir_type_tensor(ir_module_t *module, shoal_dtype_t dtype, int rank, const int64_t *dims) {
    return ir_type_intern(module, &(ir_type_t){.kind = IR_TYPE_TENSOR, .dtype = dtype, .rank = rank, .dims = dims});
}

const ir_type_t *ir_type_token(ir_module_t *module) {
    return ir_type_intern(module, &(ir_type_t){.kind = IR_TYPE_TOKEN});
}

const ir_type_t *ir_type_with_dtype(ir_module_t *module, const ir_type_t *type, shoal_dtype_t dtype) {
    return ir_type_intern(module,
                          &(ir_type_t){.dtype = dtype, .rank = type->rank, .dims = type->dims, .bounds = type->bounds});
}

bool ir_type_is_static(const ir_type_t *self) {
    for (int d = 0; d < self->rank; d++)
        if (self->dims[d] == IR_DYNAMIC)
            return false;
    for (size_t i = 0; i < self->member_count; i++)
        if (!ir_type_is_static(self->members[i]))
            return false;
    return true;
}

shoal_shape_t ir_type_shape(const ir_type_t *self) {
    return shape_make(self->dtype, self->rank, self->dims);
}

int64_t ir_type_elements(const ir_type_t *self) {
    shoal_shape_t shape = ir_type_shape(self);
    return shape_elements(&shape);
}

size_t ir_type_size(const ir_type_t *self) {
    return (size_t)ir_type_elements(self) * shoal_dtype_size(self->dtype);
}

label_t ir_type_label(const ir_type_t *self) {
    text_t text = {0};
    ir_print_type(self, &text);
    label_t label = label_printable(text_string(&text));
    text_free(&text);
    return label;
}
