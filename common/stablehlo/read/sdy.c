#include "common/stablehlo/read/sdy.h"

const ir_attr_t *ir_sdy_mesh_axis(ir_module_t *module, const ir_attr_t *name, int64_t size) {
    const ir_field_t fields[] = {{"name", name}, {"size", ir_attr_int(module, size)}};
    return ir_attr_struct(module, "sdy.mesh_axis", fields, COUNT_OF(fields));
}

const ir_attr_t *ir_sdy_mesh(ir_module_t *module, const ir_attr_t *axes, const ir_attr_t *device_ids) {
    const ir_field_t fields[] = {{"axes", axes}, {"device_ids", device_ids}};
    return ir_attr_struct(module, "sdy.mesh", fields, COUNT_OF(fields));
}

const ir_attr_t *ir_sdy_axis(ir_module_t *module, const ir_attr_t *name, const ir_attr_t *pre_size,
                             const ir_attr_t *size) {
    const ir_field_t fields[] = {{"name", name}, {"pre_size", pre_size}, {"size", size}};
    return ir_attr_struct(module, "sdy.axis", fields, COUNT_OF(fields));
}

const ir_attr_t *ir_sdy_dimension(ir_module_t *module, const ir_attr_t *axes, bool closed, const ir_attr_t *priority) {
    const ir_field_t fields[] = {{"axes", axes}, {"closed", ir_attr_bool(module, closed)}, {"priority", priority}};
    return ir_attr_struct(module, "sdy.dimension", fields, COUNT_OF(fields));
}

const ir_attr_t *ir_sdy_sharding(ir_module_t *module, const ir_attr_t *mesh, const ir_attr_t *dimensions,
                                 const ir_attr_t *replicated, const ir_attr_t *unreduced) {
    const ir_attr_t *none = ir_attr_array(module, NULL, 0);
    const ir_field_t fields[] = {{"mesh", mesh},
                                 {"dimensions", dimensions},
                                 {"replicated", replicated ? replicated : none},
                                 {"unreduced", unreduced ? unreduced : none}};
    return ir_attr_struct(module, "sdy.sharding", fields, COUNT_OF(fields));
}

const ir_attr_t *ir_sdy_per_value(ir_module_t *module, const ir_attr_t *shardings) {
    return ir_attr_struct(module, "sdy.sharding_per_value", &(ir_field_t){"shardings", shardings}, 1);
}

const ir_attr_t *ir_sdy_manual_axes(ir_module_t *module, const ir_attr_t *names) {
    return ir_attr_struct(module, "sdy.manual_axes", &(ir_field_t){"axes", names}, 1);
}

const ir_attr_t *ir_sdy_mesh_groups(ir_module_t *module, const ir_attr_t *mesh, const ir_attr_t *axes) {
    const ir_field_t fields[] = {{"mesh", mesh}, {"axes", axes}};
    return ir_attr_struct(module, IR_MESH_GROUPS, fields, COUNT_OF(fields));
}
