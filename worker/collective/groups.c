#include "worker/collective/groups.h"

#include <inttypes.h>

#include "common/base/bounds.h"
#include "common/base/hash.h"
#include "common/stablehlo/ir/op_attrs.h"

_Static_assert(MAX_LOGICAL_DEVICES <= UINT16_MAX, "a rank fits 16 bits");

typedef enum { CROSS_REPLICA, CROSS_PARTITION, CROSS_REPLICA_AND_PARTITION, FLATTENED_IDS } group_mode_t;

/* An op's ids, and what they count. */
typedef struct {
    const ir_module_t *module;
    const ir_op_t *op;
    const char *name;
    group_mode_t mode;
    const ir_attr_t *ids; /* NULL: all of them, in one row */
    size_t rows, columns, id_limit;
    uint64_t key;
} id_table_t;

void grid_free(launch_grid_t *self) {
    map_free(&self->groups);
    map_free(&self->tables);
    arena_clear(&self->arena);
}

static group_mode_t mode_of(const launch_grid_t *grid, const ir_op_t *op) {
    if (op->kind == OP_SEND || op->kind == OP_RECV)
        return grid->cores > 1 ? CROSS_PARTITION : CROSS_REPLICA;
    if (ir_channel(op) <= 0)
        return CROSS_REPLICA;
    if (ir_dict_get(op->attrs, "use_global_device_ids") && ir_dict_int(op->attrs, "use_global_device_ids", 1))
        return FLATTENED_IDS;
    bool spans_cores = op->kind == OP_ALL_REDUCE || op->kind == OP_ALL_GATHER || op->kind == OP_REDUCE_SCATTER;
    return spans_cores ? CROSS_REPLICA_AND_PARTITION : CROSS_PARTITION;
}

static shoal_status_t open_table(const launch_grid_t *grid, const ir_module_t *module, const ir_op_t *op,
                                 const char *name, id_table_t *out) {
    group_mode_t mode = mode_of(grid, op);
    size_t limit = mode == FLATTENED_IDS     ? grid->replicas * grid->cores
                   : mode == CROSS_PARTITION ? grid->cores
                                             : grid->replicas;
    *out = (id_table_t){module, op, name, mode, NULL, 1, limit, limit, hash_mix(mode * 256 + name[0])};
    const ir_attr_t *ids = ir_dict_get(op->attrs, name);
    if (!ids)
        return NULL;
    if (ids->kind != IR_ATTR_DENSE || !dtype_is_integer(ids->type->dtype) ||
        (ids->type->rank != 2 && ir_type_elements(ids->type) != 0))
        return ir_op_error(module, op, SHOAL_INVALID_ARGUMENT, "%s must be a matrix of integers", name);
    if (ir_type_elements(ids->type) == 0)
        return NULL;
    out->ids = ids;
    out->rows = ids->type->dims[0];
    out->columns = ids->type->dims[1];
    if (out->rows > limit || out->columns > MAX(limit, 2))
        return ir_op_error(module, op, SHOAL_INVALID_ARGUMENT,
                           "%s is %zu by %zu, but the job has %zu replicas of %zu cores", name, out->rows, out->columns,
                           grid->replicas, grid->cores);
    out->key = hash_mix(out->key + (out->rows << 32) + out->columns) ^
               hash_checksum(ids->data, ids->count * shoal_dtype_size(ids->type->dtype)).low;
    return NULL;
}

static int64_t table_id(const id_table_t *table, size_t row, size_t column) {
    return table->ids ? ir_dense_int(table->ids, row * table->columns + column) : (int64_t)column;
}

static shoal_status_t check_id(const id_table_t *table, int64_t id) {
    if (id >= 0 && (uint64_t)id < table->id_limit)
        return NULL;
    const char *unit = table->mode == FLATTENED_IDS ? "device" : table->mode == CROSS_PARTITION ? "core" : "replica";
    return ir_op_error(table->module, table->op, SHOAL_INVALID_ARGUMENT, "%s names %s %" PRId64 ", but the job has %zu",
                       table->name, unit, id, table->id_limit);
}

static shoal_status_t repeated(const id_table_t *table, int64_t id) {
    return ir_op_error(table->module, table->op, SHOAL_INVALID_ARGUMENT, "%s names %" PRId64 " twice", table->name, id);
}

/* A row of ids stands for one group, or pair, in each copy: each core, or each replica. */
static size_t copy_count(const launch_grid_t *grid, group_mode_t mode) {
    return mode == FLATTENED_IDS ? 1 : mode == CROSS_PARTITION ? grid->replicas : grid->cores;
}

static uint32_t position_of(const launch_grid_t *grid, group_mode_t mode, size_t id, size_t copy) {
    return mode == FLATTENED_IDS ? id : mode == CROSS_PARTITION ? copy * grid->cores + id : id * grid->cores + copy;
}

/* `members` live as long as the grid. */
static void add_group(launch_grid_t *self, groups_t *groups, const uint32_t *members, size_t count) {
    uint64_t key = hash_checksum(members, count * sizeof *members).low;
    group_t *group = map_get(&self->groups, key);
    if (!group) {
        group = ARENA_NEW(&self->arena, group_t);
        *group = (group_t){self->group_count++, key, count, members};
        map_put(&self->groups, key, group);
    }
    groups->list[++groups->count] = group;
    groups->smallest = MIN(groups->smallest, count);
    groups->largest = MAX(groups->largest, count);
}

/* Writes the members from `*members` on, and moves it past them. */
static shoal_status_t add_row(launch_grid_t *self, const id_table_t *table, size_t row, groups_t *groups,
                              uint32_t **members) {
    size_t copies = copy_count(self, table->mode), count = 0;
    for (size_t copy = 0; copy < copies; copy++) {
        for (size_t column = 0; column < table->columns; column++) {
            int64_t id = table_id(table, row, column);
            if (id == -1) /* pads a short group */
                continue;
            TRY(check_id(table, id));
            uint32_t position = position_of(self, table->mode, id, copy);
            if (groups->rank_at[position].group)
                return repeated(table, id);
            groups->rank_at[position] = (group_rank_t){groups->count + 1, count};
            (*members)[count++] = position;
        }
        if (count && (table->mode != CROSS_REPLICA_AND_PARTITION || copy + 1 == copies)) {
            add_group(self, groups, *members, count);
            *members += count;
            count = 0;
        }
    }
    return NULL;
}

static uint32_t *none_at_each_position(launch_grid_t *self) {
    size_t positions = self->replicas * self->cores;
    return memset(ARENA_ARRAY(&self->arena, uint32_t, positions), 0xff, positions * sizeof(uint32_t));
}

shoal_status_t grid_groups(launch_grid_t *self, const ir_module_t *module, const ir_op_t *op,
                           const groups_t **out_groups) {
    id_table_t table;
    TRY(open_table(self, module, op, "replica_groups", &table));
    if ((*out_groups = map_get(&self->tables, table.key)))
        return NULL;
    size_t positions = self->replicas * self->cores;
    groups_t *groups = ARENA_NEW(&self->arena, groups_t);
    *groups = (groups_t){ARENA_ARRAY(&self->arena, group_rank_t, positions),
                         ARENA_ARRAY(&self->arena, const group_t *, 1 + table.rows * copy_count(self, table.mode)),
                         .smallest = SIZE_MAX};
    uint32_t *members = ARENA_ARRAY(&self->arena, uint32_t, positions);
    shoal_status_t status = NULL;
    for (size_t row = 0; row < table.rows && !status; row++)
        status = add_row(self, &table, row, groups, &members);
    if (!status)
        map_put(&self->tables, table.key, groups);
    *out_groups = groups;
    return status;
}

shoal_status_t grid_pairs(launch_grid_t *self, const ir_module_t *module, const ir_op_t *op,
                          const pairs_t **out_pairs) {
    id_table_t table;
    TRY(open_table(self, module, op, "source_target_pairs", &table));
    if (table.ids ? table.columns != 2 : op->kind != OP_COLLECTIVE_PERMUTE)
        return ir_op_error(module, op, SHOAL_INVALID_ARGUMENT,
                           "needs source_target_pairs, with a source and a target in each row");
    if ((*out_pairs = map_get(&self->tables, table.key)))
        return NULL;
    pairs_t *pairs = ARENA_NEW(&self->arena, pairs_t);
    *pairs = (pairs_t){none_at_each_position(self), none_at_each_position(self)};
    for (size_t row = 0; table.ids && row < table.rows; row++) {
        int64_t from = table_id(&table, row, 0), to = table_id(&table, row, 1);
        TRY(check_id(&table, from));
        TRY(check_id(&table, to));
        for (size_t copy = 0; copy < copy_count(self, table.mode); copy++) {
            uint32_t source = position_of(self, table.mode, from, copy),
                     target = position_of(self, table.mode, to, copy);
            if (pairs->target_of[source] != GROUPS_NONE || pairs->source_of[target] != GROUPS_NONE)
                return repeated(&table, pairs->target_of[source] != GROUPS_NONE ? from : to);
            pairs->target_of[source] = target;
            pairs->source_of[target] = source;
        }
    }
    map_put(&self->tables, table.key, pairs);
    *out_pairs = pairs;
    return NULL;
}
