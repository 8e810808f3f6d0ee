#include "common/stablehlo/ir/groups.h"

#include <assert.h>

#include "common/base/bounds.h"

void ir_id_sequence_append(ir_id_sequence_t *self, int64_t size, int64_t stride) {
    if (size == 1)
        return;
    if (!self->count || self->strides[self->count - 1] != size * stride) {
        assert(self->count < IR_MAX_ID_DIGITS);
        self->sizes[self->count++] = 1;
    }
    self->sizes[self->count - 1] *= size;
    self->strides[self->count - 1] = stride;
}

const ir_attr_t *ir_groups_compact(ir_module_t *module, const ir_id_sequence_t *ids, const ir_id_sequence_t *targets,
                                   int64_t group_size, int64_t shift) {
    ir_field_t fields[] = {
        {"group_size", ir_attr_int(module, group_size)},
        {"shift", shift ? ir_attr_int(module, shift) : NULL},
        {"sizes", ir_attr_ints(module, ids->sizes, ids->count)},
        {"strides", ir_attr_ints(module, ids->strides, ids->count)},
        {"target_sizes", targets ? ir_attr_ints(module, targets->sizes, targets->count) : NULL},
        {"target_strides", targets ? ir_attr_ints(module, targets->strides, targets->count) : NULL},
    };
    return ir_attr_struct(module, NULL, fields, COUNT_OF(fields));
}

/* Writes the sequence and returns its length, or 0 if it is malformed or too long. */
static int64_t list_ids(ir_ints_t sizes, ir_ints_t strides, int64_t out_ids[MAX_LOGICAL_DEVICES]) {
    if (sizes.count != strides.count || sizes.count > IR_MAX_ID_DIGITS)
        return 0;
    int64_t count = 1;
    out_ids[0] = 0;
    for (size_t digit = sizes.count; digit-- > 0;) {
        int64_t size = sizes.items[digit], stride = strides.items[digit];
        if (size < 1 || size > MAX_LOGICAL_DEVICES / count || stride < 1 || stride > MAX_LOGICAL_DEVICES)
            return 0;
        for (int64_t i = count; i < count * size; i++)
            out_ids[i] = out_ids[i - count] + stride;
        count *= size;
    }
    return count;
}

static const ir_attr_t *make_table(ir_module_t *module, int64_t rows, int64_t columns, const int64_t *ids) {
    return ir_attr_dense(module, ir_type_tensor(module, SHOAL_I64, 2, (int64_t[]){rows, columns}), ids, false);
}

static const ir_attr_t *expand(ir_module_t *module, ir_dict_t form, int64_t *ids, int64_t *targets, int64_t *table) {
    int64_t count = list_ids(ir_dict_ints(form, "sizes"), ir_dict_ints(form, "strides"), ids);
    int64_t size = ir_dict_int(form, "group_size", 0), shift = ir_dict_int(form, "shift", 0);
    if (!count || size < 1 || count % size || shift <= -size || shift >= size)
        return NULL;
    if (!ir_dict_get(form, "target_sizes")) {
        for (int64_t i = 0; i < count; i++)
            table[i] = ids[i - i % size + (i + shift + size) % size];
        return make_table(module, count / size, size, table);
    }
    if (list_ids(ir_dict_ints(form, "target_sizes"), ir_dict_ints(form, "target_strides"), targets) != count)
        return NULL;
    int64_t pairs = 0;
    for (int64_t i = 0; i < count; i++) {
        if (i % size + shift < 0 || i % size + shift >= size)
            continue;
        table[2 * pairs] = ids[i];
        table[2 * pairs++ + 1] = targets[i + shift];
    }
    return make_table(module, pairs, 2, table);
}

const ir_attr_t *ir_groups_table(ir_module_t *module, const ir_attr_t *groups) {
    if (!groups || groups->kind != IR_ATTR_DICT)
        return groups && groups->kind == IR_ATTR_DENSE ? groups : NULL;
    const size_t most = MAX_LOGICAL_DEVICES;
    int64_t *scratch = NEW_ARRAY(int64_t, 4 * most);
    const ir_attr_t *table = expand(module, groups->fields, scratch, scratch + most, scratch + 2 * most);
    free(scratch);
    return table;
}

/* A program has many collectives and few distinct groups, so the latest tables are shared. */
typedef struct {
    const ir_attr_t *forms[32], *tables[32];
    size_t count;
} recent_tables_t;

static const ir_attr_t *shared_table(ir_module_t *module, const ir_attr_t *form, recent_tables_t *recent) {
    for (size_t i = 0; i < MIN(recent->count, COUNT_OF(recent->forms)); i++)
        if (ir_attr_equal(recent->forms[i], form))
            return recent->tables[i];
    size_t slot = recent->count++ % COUNT_OF(recent->forms);
    recent->forms[slot] = form;
    return recent->tables[slot] = ir_groups_table(module, form);
}

static void expand_region(ir_module_t *module, ir_region_t *region, recent_tables_t *recent) {
    IR_EACH_OP (op, region) {
        for (size_t r = 0; r < op->region_count; r++)
            expand_region(module, op->regions[r], recent);
        if (!(ir_op_traits(op->kind) & IR_COLLECTIVE))
            continue;
        const char *name = op->kind == OP_COLLECTIVE_PERMUTE ? "source_target_pairs" : "replica_groups";
        const ir_attr_t *form = ir_dict_get(op->attrs, name);
        const ir_attr_t *table = form && form->kind == IR_ATTR_DICT ? shared_table(module, form, recent) : NULL;
        if (table)
            ir_dict_set(module, &op->attrs, name, table);
    }
}

void ir_groups_expand(ir_module_t *module) {
    recent_tables_t recent = {0};
    VEC_EACH (function, &module->functions)
        expand_region(module, (*function)->body, &recent);
}

int64_t ir_groups_size(const ir_op_t *op) {
    const ir_attr_t *groups = ir_dict_get(op->attrs, "replica_groups");
    if (groups && groups->kind == IR_ATTR_DICT)
        return ir_dict_int(groups->fields, "group_size", 0);
    bool listed = groups && groups->kind == IR_ATTR_DENSE && groups->type->rank == 2 && groups->type->dims[0];
    return listed ? groups->type->dims[1] : 0;
}
