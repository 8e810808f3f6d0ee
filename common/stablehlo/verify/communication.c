/* Rules of collectives and transfers. What depends on the number of replicas and cores is checked at load time. */
#include "common/base/bounds.h"
#include "common/stablehlo/ir/groups.h"
#include "common/stablehlo/verify/rule.h"

typedef struct {
    uint64_t words[MAX_LOGICAL_DEVICES / 64];
} id_set_t;

static bool has_id(const id_set_t *set, int64_t id) {
    return set->words[id / 64] >> id % 64 & 1;
}

static void add_id(verifier_t *self, id_set_t *set, int64_t id, const char *name) {
    REQUIRE(self, id >= 0 && id < MAX_LOGICAL_DEVICES, "%s names %" PRId64 ", but ids are 0 to %d", name, id,
            MAX_LOGICAL_DEVICES - 1);
    REQUIRE(self, !has_id(set, id), "%s names %" PRId64 " twice", name, id);
    set->words[id / 64] |= 1ULL << id % 64;
}

/* NULL if it is empty, or in the compact form, which is checked as it is expanded. */
static const ir_attr_t *id_table(verifier_t *self, const char *name) {
    const ir_attr_t *table = ir_dict_get(self->op->attrs, name);
    if (table && table->kind == IR_ATTR_DICT)
        return NULL;
    table = verify_required(self, name, IR_ATTR_DENSE);
    verify_kind(self, table->type, KIND_INTEGER, name);
    if (ir_type_elements(table->type) == 0)
        return NULL;
    REQUIRE(self, table->type->rank == 2, "%s must be a matrix, not %s", name, TYPE_TEXT(table->type));
    REQUIRE(self, table->type->dims[0] <= MAX_LOGICAL_DEVICES && table->type->dims[1] <= MAX_LOGICAL_DEVICES,
            "%s is past the limit of %d devices", name, MAX_LOGICAL_DEVICES);
    return table;
}

static int64_t verify_channel(verifier_t *self) {
    const ir_attr_t *handle = verify_optional(self, self->op->attrs, "channel_handle", IR_ATTR_STRUCT);
    return handle ? verify_int_or(self, handle->fields, "handle", 0) : 0;
}

/* Returns the size of each group, or IR_DYNAMIC where that depends on the job. */
static int64_t verify_groups(verifier_t *self) {
    ir_op_kind_t kind = self->op->kind;
    bool is_global = verify_flag(self, "use_global_device_ids"), has_channel = verify_channel(self) > 0;
    REQUIRE(self, !is_global || has_channel, "use_global_device_ids needs a channel_handle above 0");
    const ir_attr_t *table = id_table(self, "replica_groups");
    bool may_be_ragged = kind == OP_ALL_REDUCE || kind == OP_CROSS_REPLICA_SUM;
    id_set_t seen = {0};
    int64_t highest = 0;
    for (int64_t i = 0, count = table ? ir_type_elements(table->type) : 0; i < count; i++) {
        int64_t id = ir_dense_int(table, i);
        highest = MAX(highest, id);
        if (id != -1 || !may_be_ragged)
            add_id(self, &seen, id, "replica_groups");
    }
    for (int id = 0; kind != OP_COLLECTIVE_BROADCAST && kind != OP_COLLECTIVE_REDUCE && id < highest; id++)
        REQUIRE(self, has_id(&seen, id), "replica_groups must name every id up to its highest, but lacks %d", id);
    int64_t size = ir_groups_size(self->op);
    REQUIRE(self, size > 0 || !is_global, "use_global_device_ids needs replica_groups that are not empty");
    bool spans_cores = has_channel && !is_global && kind != OP_ALL_TO_ALL;
    return size > 0 && !spans_cores ? size : IR_DYNAMIC;
}

static void split(verifier_t *self, extent_t *extent, const char *name, int64_t parts) {
    int64_t *size = &extent->sizes[verify_axis(self, verify_int(self, name), extent->rank, name)];
    REQUIRE(self, *size < 0 || parts < 0 || *size % parts == 0,
            "%s has size %" PRId64 ", which does not split into %" PRId64, name, *size, parts);
    *size = *size < 0 || parts < 0 ? IR_DYNAMIC : *size / parts;
}

static void join(verifier_t *self, extent_t *extent, const char *name, int64_t parts) {
    int64_t *size = &extent->sizes[verify_axis(self, verify_int(self, name), extent->rank, name)];
    *size = *size < 0 || parts < 0 ? IR_DYNAMIC : verify_size(self, (__int128)*size * parts);
}

static void verify_one_tensor(verifier_t *self, size_t index, int64_t group_size) {
    const ir_op_t *op = self->op;
    extent_t extent = verify_extent(operand_type(self, index));
    if (op->kind == OP_REDUCE_SCATTER || op->kind == OP_ALL_TO_ALL)
        split(self, &extent, op->kind == OP_ALL_TO_ALL ? "split_dimension" : "scatter_dimension", group_size);
    if (op->kind == OP_ALL_GATHER || op->kind == OP_ALL_TO_ALL)
        join(self, &extent, op->kind == OP_ALL_TO_ALL ? "concat_dimension" : "all_gather_dim", group_size);
    if (op->region_count)
        verify_reducer(self, op->regions[0], &op->operands[index], 1);
    verify_result(self, index, &extent,
                  op->region_count ? op->regions[0]->arguments[0]->type : operand_type(self, index));
}

void verify_rule_collective(verifier_t *self) {
    const ir_op_t *op = self->op;
    bool has_roots = (op->kind == OP_COLLECTIVE_BROADCAST || op->kind == OP_COLLECTIVE_REDUCE) &&
                     verify_flag(self, "has_dynamic_root");
    REQUIRE(self, op->result_count, "needs at least one result");
    verify_count(self, op->operand_count, op->result_count + has_roots, "operands");
    if (has_roots) {
        verify_dtype(self, operand_type(self, op->result_count), SHOAL_I32, "the roots");
        verify_index_vector(self, op->result_count, op->result_count, "the roots");
    }
    int64_t group_size = verify_groups(self);
    if (op->kind == OP_ALL_TO_ALL) {
        int64_t parts = verify_int(self, "split_count");
        REQUIRE(self, parts > 0 && verify_sizes_fit(parts, group_size),
                "split_count, %" PRId64 ", must be the size of each group", parts);
        group_size = parts;
    }
    for (size_t i = 0; i < op->result_count; i++)
        verify_one_tensor(self, i, group_size);
}

static void verify_pairs(verifier_t *self) {
    const ir_attr_t *table = id_table(self, "source_target_pairs");
    REQUIRE(self, !table || table->type->dims[1] == 2, "source_target_pairs must have two columns");
    id_set_t seen[2] = {0};
    for (int64_t i = 0; table && i < 2 * table->type->dims[0]; i++)
        add_id(self, &seen[i % 2], ir_dense_int(table, i),
               i % 2 ? "as a target, source_target_pairs" : "as a source, source_target_pairs");
}

void verify_rule_permute(verifier_t *self) {
    (void)verify_channel(self);
    verify_pairs(self);
    verify_rule_forward(self);
}

void verify_rule_id(verifier_t *self) {
    verify_scalar(self, result_type(self, 0), "the result");
    verify_dtype(self, result_type(self, 0), SHOAL_U32, "the result");
}

static void verify_transfer(verifier_t *self, ir_value_t *const *payload, size_t count, const ir_type_t *other_token) {
    enum { DEVICE_TO_DEVICE = 1, DEVICE_TO_HOST, HOST_TO_DEVICE };
    const ir_op_t *op = self->op;
    REQUIRE(self, count, "needs a token after its tensors");
    verify_dtype(self, payload[count - 1]->type, SHOAL_TOKEN, "what follows the tensors");
    verify_dtype(self, other_token, SHOAL_TOKEN,
                 op->kind == OP_SEND || op->kind == OP_OUTFEED ? "the result" : "the operand");
    for (size_t i = 0; i + 1 < count; i++)
        verify_kind(self, payload[i]->type, KIND_ANY, "what is transferred");
    if (op->kind != OP_SEND && op->kind != OP_RECV)
        return;
    int64_t type = verify_int_or(self, verify_required(self, "channel_handle", IR_ATTR_STRUCT)->fields, "type", 0);
    int64_t wanted = !verify_flag(self, "is_host_transfer") ? DEVICE_TO_DEVICE
                     : op->kind == OP_SEND                  ? DEVICE_TO_HOST
                                                            : HOST_TO_DEVICE;
    REQUIRE(self, type == wanted, "for this is_host_transfer, the channel's type must be %" PRId64 ", not %" PRId64,
            wanted, type);
    REQUIRE(self, verify_channel(self) >= 0, "the channel's handle must not be negative");
    if (ir_dict_get(op->attrs, "source_target_pairs"))
        verify_pairs(self);
}

void verify_rule_send(verifier_t *self) {
    verify_transfer(self, self->op->operands, self->op->operand_count, result_type(self, 0));
}

void verify_rule_receive(verifier_t *self) {
    verify_transfer(self, self->op->results, self->op->result_count, operand_type(self, 0));
}
