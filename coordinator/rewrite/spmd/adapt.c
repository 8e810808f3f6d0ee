/* The program's own collectives and partition ids, once it runs on a grid of replicas and cores. */
#include "common/stablehlo/ir/build.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "coordinator/rewrite/spmd/graph.h"

/* For each core, the device of the manual computation's mesh whose part it plays; or the other way round. */
static int64_t *roles(const grid_t *grid, const int64_t *core_at, bool inverse) {
    int64_t *table = NEW_ARRAY(int64_t, grid->cores);
    for (int64_t position = 0; position < grid->cores; position++) {
        int64_t core = grid_core(grid, position), role = core_at ? core_at[position] : core;
        table[inverse ? role : core] = inverse ? core : role;
    }
    return table;
}

/* Turns the op into a look-up of its role, so that its uses stay as they are. */
static void adapt_partition_id(ir_module_t *module, ir_op_t *op, const grid_t *grid, const int64_t *core_at) {
    ir_builder_t builder = ir_builder_before(module, op);
    const ir_type_t *type = op->results[0]->type;
    int64_t *table = roles(grid, core_at, false);
    ir_value_t *all = ir_build_dense_ints(&builder, ir_type_tensor(module, type->dtype, 1, &grid->cores), table);
    ir_value_t *core = ir_build(&builder, OP_PARTITION_ID, NULL, 0, type);
    ir_value_t *role = ir_build_dynamic_slice(&builder, all, &core, (int64_t[]){1});
    free(table);
    op->kind = OP_RESHAPE;
    op->operands = arena_copy(&module->arena, &role, sizeof role);
    op->operand_count = 1;
}

static int64_t largest_id(const ir_attr_t *table) {
    int64_t largest = -1;
    for (size_t i = 0; i < table->count; i++)
        largest = MAX(largest, ir_dense_int(table, i));
    return largest;
}

/* Renames the cores of a table, and repeats it for `copies` replicas. */
static const ir_attr_t *renamed(ir_module_t *module, const ir_attr_t *table, const grid_t *grid, const int64_t *core_at,
                                int64_t copies) {
    int64_t count = ir_type_elements(table->type), *cores = roles(grid, core_at, true);
    int64_t *ids = NEW_ARRAY(int64_t, count * copies);
    for (int64_t i = 0; i < count * copies; i++) {
        int64_t id = ir_dense_int(table, i % count);
        ids[i] = id < 0 ? id : (i / count + id / grid->cores) * grid->cores + cores[id % grid->cores];
    }
    int64_t dims[] = {table->type->dims[0] * copies, table->type->dims[1]};
    const ir_attr_t *result = ir_attr_dense(module, ir_type_tensor(module, SHOAL_I64, 2, dims), ids, false);
    free(ids);
    free(cores);
    return result;
}

void spmd_adapt_op(ir_module_t *module, ir_op_t *op, const grid_t *grid, int64_t replicas, bool is_manual,
                   const int64_t *core_at) {
    if (op->kind == OP_PARTITION_ID && core_at)
        adapt_partition_id(module, op, grid, core_at);
    if (!(ir_op_traits(op->kind) & IR_COLLECTIVE) || ir_channel(op) <= 0)
        return;
    const char *name = op->kind == OP_COLLECTIVE_PERMUTE ? "source_target_pairs" : "replica_groups";
    const ir_attr_t *table = ir_dict_get(op->attrs, name), *flag = ir_dict_get(op->attrs, "use_global_device_ids");
    if (!table || table->kind != IR_ATTR_DENSE || table->type->rank != 2)
        return;
    bool flattened = flag && (flag->kind == IR_ATTR_UNIT || flag->integer);
    bool joins_replicas = op->kind == OP_ALL_GATHER || op->kind == OP_ALL_REDUCE || op->kind == OP_REDUCE_SCATTER;
    bool has_cores = is_manual || ir_dict_int(module->attrs, "mhlo.num_partitions", 1) > 1;
    if (!has_cores && joins_replicas && largest_id(table) < replicas) { /* its ids are those of replicas */
        ir_dict_set(module, &op->attrs, "channel_handle", NULL);
        ir_dict_set(module, &op->attrs, "use_global_device_ids", NULL);
    } else if (has_cores && (flattened || !joins_replicas)) {
        int64_t copies = flattened && largest_id(table) < grid->cores ? replicas : 1;
        if (core_at || copies > 1)
            ir_dict_set(module, &op->attrs, name, renamed(module, table, grid, core_at, copies));
    }
}
