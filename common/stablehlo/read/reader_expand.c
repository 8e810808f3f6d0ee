/* The newest forms of the specification, read as older ops with the same meaning, which every device knows. */
#include <inttypes.h>

#include "common/base/bounds.h"
#include "common/stablehlo/read/reader.h"

/* An axis of a mesh or a part of one: a device's place along it is its index / stride % size. */
typedef struct {
    int64_t stride, size;
} axis_extent_t;

static const ir_attr_t *find_mesh(ir_reader_t *self, const ir_attr_t *mesh) {
    if (mesh->kind == IR_ATTR_SYMBOL || mesh->kind == IR_ATTR_STRING)
        mesh = *ir_reader_slot(self, IR_MESH_NAMES, mesh->text, strlen(mesh->text));
    if (!mesh || mesh->kind != IR_ATTR_STRUCT || strcmp(mesh->name, "sdy.mesh") != 0)
        IR_REFUSE(self, "replica_groups must name a mesh that is declared before them");
    return mesh;
}

static int64_t device_count(ir_reader_t *self, const ir_attr_t *mesh_axes) {
    int64_t count = 1;
    for (size_t i = 0; i < mesh_axes->count; i++) {
        int64_t size = ir_dict_int(mesh_axes->items[i]->fields, "size", 0);
        if (size < 1 || size > MAX_LOGICAL_DEVICES / count)
            IR_REFUSE(self, "a mesh has 1 to %d devices", MAX_LOGICAL_DEVICES);
        count *= size;
    }
    return count;
}

static axis_extent_t find_extent(ir_reader_t *self, const ir_attr_t *mesh_axes, ir_dict_t axis) {
    const char *name = ir_dict_text(axis, "name", "");
    int64_t stride = 1;
    for (size_t i = mesh_axes->count; i-- > 0;) {
        int64_t whole = ir_dict_int(mesh_axes->items[i]->fields, "size", 1);
        int64_t before = ir_dict_int(axis, "pre_size", 1), size = ir_dict_int(axis, "size", whole);
        if (strcmp(ir_dict_text(mesh_axes->items[i]->fields, "name", ""), name) == 0 && before > 0 && size > 0 &&
            whole % before == 0 && whole / before % size == 0)
            return (axis_extent_t){stride * (whole / before / size), size};
        stride *= whole;
    }
    IR_REFUSE(self, "replica_groups name the axis \"%s\", or a part of it, which the mesh lacks",
              label_printable(name).text);
}

const ir_attr_t *ir_reader_mesh_groups(ir_reader_t *self, const ir_attr_t *groups) {
    const ir_attr_t *mesh = find_mesh(self, ir_dict_get(groups->fields, "mesh"));
    const ir_attr_t *mesh_axes = ir_dict_get(mesh->fields, "axes"), *axes = ir_dict_get(groups->fields, "axes");
    ir_ints_t ids = ir_dict_ints(mesh->fields, "device_ids");
    int64_t count = device_count(self, mesh_axes), size = 1;
    ir_reader_charge(self, (ir_cost_t){.bytes = (count + mesh_axes->count) * (axes->count + 1) * sizeof(int64_t)});
    if (ids.count && ids.count != (size_t)count)
        IR_REFUSE(self, "a mesh of %" PRId64 " devices has %zu device_ids", count, ids.count);

    /* The indices of the group that holds device 0. Each group has the same offsets from its first device. */
    int64_t *offsets = ir_reader_alloc(self, count, sizeof *offsets);
    for (size_t a = axes->count; a-- > 0;) {
        axis_extent_t extent = find_extent(self, mesh_axes, axes->items[a]->fields);
        if (count / size % extent.size != 0)
            IR_REFUSE(self, "the axes of replica_groups overlap");
        for (int64_t i = size; i < size * extent.size; i++)
            offsets[i] = offsets[i - size] + extent.stride;
        size *= extent.size;
    }
    void *data;
    const ir_type_t *type = ir_type_tensor(self->module, SHOAL_I64, 2, (int64_t[]){count / size, size});
    const ir_attr_t *dense = ir_reader_new_dense(self, type, false, &data);
    bool *taken = ir_reader_alloc(self, count, sizeof *taken);
    int64_t *next = data;
    for (int64_t first = 0; first < count; first++) {
        for (int64_t i = taken[first] ? size : 0; i < size; i++) {
            int64_t index = first + offsets[i];
            if (index >= count || taken[index])
                IR_REFUSE(self, "the axes of replica_groups overlap");
            taken[index] = true;
            *next++ = ids.count ? ids.items[index] : index;
        }
    }
    return dense;
}

/* A future is its value, so the body of an async_start simply runs where it stands. */
static ir_value_t **inline_async(ir_reader_t *self, ir_builder_t *builder, const ir_draft_t *draft) {
    ir_region_t *body = draft->regions.count == 1 ? draft->regions.items[0] : NULL;
    bool fits = body && body->argument_count == draft->operands.count && draft->result_types.count == 1 &&
                body->last->operand_count == 1 && body->last->operands[0]->type == draft->result_types.items[0];
    for (size_t i = 0; fits && i < body->argument_count; i++)
        fits = body->arguments[i]->type == draft->operands.items[i]->type;
    if (!fits)
        IR_REFUSE(self, "stablehlo.async_start needs a region that takes its operands and returns its future's value");
    for (size_t i = 0; i < body->argument_count; i++)
        ir_replace(body->arguments[i], draft->operands.items[i]);
    ir_resolve(body);
    while (body->first != body->last)
        ir_op_move(builder, body->first);
    return body->last->operands;
}

ir_value_t **ir_reader_expand(ir_reader_t *self, ir_builder_t *builder, const ir_draft_t *draft) {
    if (draft->kind == OP_ASYNC_START)
        return inline_async(self, builder, draft);
    if (draft->kind == OP_ASYNC_DONE) {
        if (draft->operands.count != 1 || draft->result_types.count != 1 ||
            draft->operands.items[0]->type != draft->result_types.items[0])
            IR_REFUSE(self, "stablehlo.async_done takes one future and gives its value");
        return draft->operands.items;
    }
    return NULL;
}
