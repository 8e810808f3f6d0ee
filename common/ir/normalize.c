#include "common/ir/normalize.h"

#include "common/ir/passes.h"

shoal_status_t ir_normalize(ir_module_t *module, const ir_normalize_options_t *options) {
    const ir_normalize_options_t defaults = {0};
    if (!options)
        options = &defaults;
    TRY(ir_inline(module, options->entry ? options->entry : "main"));
    ir_function_t *function = ir_module_find(module, "main");
    ir_flatten_tuples(module, function);
    ir_simplify(module, function);
    ir_remove_dead_code(module, function);
    return NULL;
}
