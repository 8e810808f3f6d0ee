/* Shardy's attributes, built in the form that attr.h describes. */
#pragma once

#include "common/stablehlo/ir/attr.h"

const ir_attr_t *ir_sdy_mesh_axis(ir_module_t *module, const ir_attr_t *name, int64_t size);
const ir_attr_t *ir_sdy_mesh(ir_module_t *module, const ir_attr_t *axes, const ir_attr_t *device_ids);
/* `pre_size` and `size` are NULL for a whole axis. */
const ir_attr_t *ir_sdy_axis(ir_module_t *module, const ir_attr_t *name, const ir_attr_t *pre_size,
                             const ir_attr_t *size);
/* `priority` may be NULL. */
const ir_attr_t *ir_sdy_dimension(ir_module_t *module, const ir_attr_t *axes, bool closed, const ir_attr_t *priority);
/* `replicated` and `unreduced` may be NULL for none. */
const ir_attr_t *ir_sdy_sharding(ir_module_t *module, const ir_attr_t *mesh, const ir_attr_t *dimensions,
                                 const ir_attr_t *replicated, const ir_attr_t *unreduced);
const ir_attr_t *ir_sdy_per_value(ir_module_t *module, const ir_attr_t *shardings);
const ir_attr_t *ir_sdy_manual_axes(ir_module_t *module, const ir_attr_t *names);

/* Replica groups as the axes of a mesh. The readers turn them into lists of devices. */
#define IR_MESH_GROUPS "stablehlo.mesh_groups"
const ir_attr_t *ir_sdy_mesh_groups(ir_module_t *module, const ir_attr_t *mesh, const ir_attr_t *axes);
