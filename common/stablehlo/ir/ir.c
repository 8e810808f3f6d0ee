#include "common/stablehlo/ir/ir.h"

#include <assert.h>

#include "common/base/hash.h"

static const struct {
    const char *name;
    size_t length;
    unsigned traits;
} op_table[OP_KIND_COUNT] = {
#define IR_OP(kind, name, traits) {name, sizeof(name) - 1, traits},
#include "common/stablehlo/ir/ops.def"
#undef IR_OP
};

const char *ir_op_name(ir_op_kind_t kind) {
    return op_table[kind].name;
}

unsigned ir_op_traits(ir_op_kind_t kind) {
    return op_table[kind].traits;
}

ir_op_kind_t ir_op_find(const char *name, size_t length) {
    ir_op_kind_t kind = 0;
    while (kind < OP_KIND_COUNT && (op_table[kind].length != length || memcmp(op_table[kind].name, name, length) != 0))
        kind++;
    return kind;
}

unsigned ir_op_deep_traits(const ir_op_t *op) {
    unsigned traits = ir_op_traits(op->kind);
    if (op->kind == OP_CUSTOM_CALL && ir_dict_int(op->attrs, "has_side_effect", 0))
        traits |= IR_SIDE_EFFECT;
    for (size_t r = 0; r < op->region_count; r++)
        IR_EACH_OP (inner, op->regions[r])
            traits |= ir_op_deep_traits(inner);
    return traits;
}

typedef struct {
    size_t length;
    char text[];
} interned_t;

const char *ir_string(ir_module_t *module, const char *text, size_t length) {
    if (length == 0)
        text = "";
    uint64_t key = hash_checksum(text, length).low;
    interned_t *known;
    for (; (known = map_get(&module->strings, key)); key++)
        if (known->length == length && memcmp(known->text, text, length) == 0)
            return known->text;
    known = arena_alloc(&module->arena, 1, sizeof *known + length + 1);
    known->length = length;
    memcpy(known->text, text, length);
    map_put(&module->strings, key, known);
    return known->text;
}

/* Returns `items` with room for one more. Long arrays that grew here have spare room, so that adding stays linear. */
static void *grow_by_one(ir_module_t *module, void *items, size_t count, size_t item_size) {
    enum { LONG_ARRAY = 8 };
    struct room {
        size_t count, capacity;
    } *room = count > LONG_ARRAY ? map_get(&module->arrays, (uintptr_t)items) : NULL;
    if (room && room->count == count && count < room->capacity) {
        room->count++;
        return items;
    }
    size_t capacity = count < LONG_ARRAY ? count + 1 : count * 2;
    void *grown = arena_alloc(&module->arena, capacity, item_size);
    if (count)
        memcpy(grown, items, count * item_size);
    if (count >= LONG_ARRAY)
        map_put(&module->arrays, (uintptr_t)grown,
                arena_copy(&module->arena, &(struct room){count + 1, capacity}, sizeof *room));
    return grown;
}

ir_module_t *ir_module_new(void) {
    return NEW(ir_module_t);
}

void ir_module_destroy(ir_module_t **self) {
    ir_module_t *module = *self;
    if (!module)
        return;
    VEC_FREE(&module->functions);
    map_free(&module->types);
    map_free(&module->symbols);
    map_free(&module->strings);
    map_free(&module->arrays);
    arena_clear(&module->arena);
    free(module);
    *self = NULL;
}

typedef struct {
    const char *name;
    ir_function_t *function; /* NULL once removed */
} symbol_t;

static symbol_t *find_symbol(const ir_module_t *module, const char *name, uint64_t *out_key) {
    for (*out_key = hash_checksum(name, strlen(name)).low;; ++*out_key) {
        symbol_t *symbol = map_get(&module->symbols, *out_key);
        if (!symbol || strcmp(symbol->name, name) == 0)
            return symbol;
    }
}

ir_function_t *ir_module_find(const ir_module_t *self, const char *name) {
    uint64_t key;
    const symbol_t *symbol = name ? find_symbol(self, name, &key) : NULL;
    return symbol ? symbol->function : NULL;
}

static void bind_name(ir_module_t *module, ir_function_t *function, const char *name) {
    assert(!ir_module_find(module, name));
    uint64_t key;
    (void)find_symbol(module, name, &key);
    function->name = ir_string(module, name, strlen(name));
    map_put(&module->symbols, key, arena_copy(&module->arena, &(symbol_t){function->name, function}, sizeof(symbol_t)));
}

static void unbind_name(ir_module_t *module, const ir_function_t *function) {
    uint64_t key;
    symbol_t *symbol = find_symbol(module, function->name, &key);
    if (symbol && symbol->function == function)
        symbol->function = NULL;
}

ir_function_t *ir_function_new(ir_module_t *module, const char *name, const ir_type_t *const *argument_types,
                               size_t argument_count) {
    ir_function_t *function = ARENA_NEW(&module->arena, ir_function_t);
    bind_name(module, function, name);
    function->body = ir_region_new(module, argument_types, argument_count);
    function->argument_attrs = ARENA_ARRAY(&module->arena, ir_dict_t, argument_count);
    function->argument_locs = ARENA_ARRAY(&module->arena, const ir_loc_t *, argument_count);
    VEC_PUSH(&module->functions, function);
    return function;
}

void ir_function_rename(ir_module_t *module, ir_function_t *function, const char *name) {
    unbind_name(module, function);
    bind_name(module, function, name);
}

void ir_function_remove(ir_module_t *module, ir_function_t *function) {
    unbind_name(module, function);
    for (size_t i = module->functions.count; i-- > 0;) {
        if (module->functions.items[i] == function) {
            VEC_REMOVE(&module->functions, i, 1);
            return;
        }
    }
}

ir_value_t *ir_function_add_argument(ir_module_t *module, ir_function_t *function, const ir_type_t *type) {
    size_t count = function->body->argument_count;
    function->argument_attrs = grow_by_one(module, function->argument_attrs, count, sizeof(ir_dict_t));
    function->argument_locs = grow_by_one(module, function->argument_locs, count, sizeof(ir_loc_t *));
    return ir_region_add_argument(module, function->body, type);
}

void ir_function_sync_results(ir_module_t *module, ir_function_t *function) {
    const ir_op_t *last = function->body->last;
    assert(last && last->kind == OP_RETURN);
    ir_dict_t *attrs = ARENA_ARRAY(&module->arena, ir_dict_t, last->operand_count);
    function->result_types = ARENA_ARRAY(&module->arena, const ir_type_t *, last->operand_count);
    for (size_t i = 0; i < last->operand_count; i++) {
        function->result_types[i] = ir_current(last->operands[i])->type;
        if (i < function->result_count && function->result_attrs)
            attrs[i] = function->result_attrs[i];
    }
    function->result_attrs = attrs;
    function->result_count = last->operand_count;
}

static ir_value_t *new_value(ir_module_t *module, const ir_type_t *type, ir_op_t *op, ir_region_t *region,
                             size_t index) {
    ir_value_t value = {.type = type, .op = op, .region = region, .index = index, .id = module->value_count++};
    return arena_copy(&module->arena, &value, sizeof value);
}

ir_region_t *ir_region_new(ir_module_t *module, const ir_type_t *const *argument_types, size_t argument_count) {
    ir_region_t *region = ARENA_NEW(&module->arena, ir_region_t);
    region->argument_count = argument_count;
    region->arguments = ARENA_ARRAY(&module->arena, ir_value_t *, argument_count);
    for (size_t i = 0; i < argument_count; i++)
        region->arguments[i] = new_value(module, argument_types[i], NULL, region, i);
    return region;
}

ir_value_t *ir_region_add_argument(ir_module_t *module, ir_region_t *region, const ir_type_t *type) {
    size_t index = region->argument_count++;
    region->arguments = grow_by_one(module, region->arguments, index, sizeof *region->arguments);
    return region->arguments[index] = new_value(module, type, NULL, region, index);
}

ir_builder_t ir_builder_before(ir_module_t *module, ir_op_t *op) {
    return (ir_builder_t){module, op->parent, op, op->loc};
}

static void link_op(const ir_builder_t *builder, ir_op_t *op) {
    assert(builder->region && (!builder->before || builder->before->parent == builder->region));
    ir_region_t *region = builder->region;
    op->parent = region;
    op->next = builder->before;
    op->previous = builder->before ? builder->before->previous : region->last;
    *(op->previous ? &op->previous->next : &region->first) = op;
    *(op->next ? &op->next->previous : &region->last) = op;
}

ir_op_t *ir_op_new(ir_builder_t *builder, ir_op_kind_t kind, ir_value_t *const *operands, size_t operand_count,
                   const ir_type_t *const *result_types, size_t result_count) {
    arena_t *arena = &builder->module->arena;
    ir_op_t *op = ARENA_NEW(arena, ir_op_t);
    *op = (ir_op_t){.kind = kind, .operand_count = operand_count, .result_count = result_count, .loc = builder->loc};
    op->operands = arena_copy(arena, operands, operand_count * sizeof *operands);
    op->results = ARENA_ARRAY(arena, ir_value_t *, result_count);
    for (size_t i = 0; i < result_count; i++)
        op->results[i] = new_value(builder->module, result_types[i], op, NULL, i);
    link_op(builder, op);
    return op;
}

void ir_op_add_region(ir_module_t *module, ir_op_t *op, ir_region_t *region) {
    op->regions = grow_by_one(module, op->regions, op->region_count, sizeof *op->regions);
    op->regions[op->region_count++] = region;
    region->owner = op;
}

void ir_op_remove(ir_op_t *op) {
    if (!op->parent)
        return;
    *(op->previous ? &op->previous->next : &op->parent->first) = op->next;
    *(op->next ? &op->next->previous : &op->parent->last) = op->previous;
    op->parent = NULL;
}

void ir_op_move(ir_builder_t *builder, ir_op_t *op) {
    if (builder->before == op)
        return;
    ir_op_remove(op);
    link_op(builder, op);
}

void ir_replace(ir_value_t *value, ir_value_t *replacement) {
    assert(replacement);
    if (ir_current(replacement) != value)
        value->replacement = replacement;
}

ir_value_t *ir_current(ir_value_t *value) {
    ir_value_t *current = value;
    while (current->replacement)
        current = current->replacement;
    /* Shortens the chain, which keeps a long run of replacements linear. */
    while (value->replacement && value->replacement != current) {
        ir_value_t *next = value->replacement;
        value->replacement = current;
        value = next;
    }
    return current;
}

void ir_resolve(ir_region_t *region) {
    IR_EACH_OP (op, region) {
        for (size_t i = 0; i < op->operand_count; i++)
            op->operands[i] = ir_current(op->operands[i]);
        for (size_t r = 0; r < op->region_count; r++)
            ir_resolve(op->regions[r]);
    }
}
