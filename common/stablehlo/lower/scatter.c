/* The specification has a scatter write the part of a window that is in range. XLA skips the window, and frameworks
 * that compile for XLA promise that to their users: it is JAX's mode="drop". */
#include "common/stablehlo/lower/lower.h"
#include "common/stablehlo/lower/passes.h"
#include "common/stablehlo/lower/rule.h"

static shoal_status_t rule(ir_builder_t *b, ir_op_t *op) {
    if (op->kind == OP_SCATTER)
        ir_dict_set(b->module, &op->attrs, IR_WHOLE_WINDOWS_ATTR, ir_attr_bool(b->module, true));
    return NULL;
}

shoal_status_t ir_mark_scatters(ir_module_t *module) {
    for (size_t i = 0; i < module->attrs.count; i++)
        if (strncmp(module->attrs.items[i].name, "mhlo.", strlen("mhlo.")) == 0)
            return lower_apply(module, rule);
    return NULL;
}
