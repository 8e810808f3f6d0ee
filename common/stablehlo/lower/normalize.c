/* StableHLO has many ways to say one thing, and each would have to be partitioned, and run on every device. So a
 * program is first brought into a small core form, by passes whose order matters:
 *
 *   verify     everything after it trusts the module
 *   inline     one function is left, so that no pass needs a call graph
 *   flatten    tuples become their leaves, so that every value is a tensor or a token
 *   refine     the arguments' sizes flow forward, and dynamic ops become static ones
 *   lower      ops outside the core become formulas of ops inside it, which are built with the sizes now known
 *   simplify   what the formulas repeat is merged, and what they left unused is removed */
#include "common/stablehlo/lower/normalize.h"

#include "common/stablehlo/lower/lower.h"
#include "common/stablehlo/lower/passes.h"
#include "common/stablehlo/lower/refine.h"
#include "common/stablehlo/verify/verify.h"

static shoal_status_t lower(ir_module_t *module) {
    TRY(ir_mark_scatters(module));
    TRY(ir_lower_broadcasting(module));
    TRY(ir_lower_deprecated(module));
    TRY(ir_lower_custom_calls(module));
    TRY(ir_lower_quantized(module));
    TRY(ir_lower_batch_norm(module));
    return ir_lower_chlo(module);
}

shoal_status_t ir_normalize(ir_module_t *module, const ir_normalize_options_t *options) {
    const ir_normalize_options_t defaults = {0};
    if (!options)
        options = &defaults;
    TRY(ir_verify(module));
    TRY(ir_attach_comparators(module));
    bool is_multi_platform = ir_is_multi_platform(module);
    TRY(ir_inline(module, options->entry ? options->entry : "main"));
    ir_function_t *function = ir_module_find(module, "main");
    if (is_multi_platform)
        ir_choose_platform(module, function);
    ir_flatten_tuples(module, function);
    bool bounds = false;
    for (size_t i = 0; options->bounded_masks && i < options->argument_count; i++)
        bounds |= options->bounded_masks[i] != 0;
    TRY(bounds ? ir_refine_to_bounds(module, function, options->argument_shapes, options->bounded_masks,
                                     options->argument_count)
               : ir_refine(module, function, options->argument_shapes, options->argument_count));
    TRY(lower(module));
    ir_simplify(module, function);
    ir_remove_dead_code(module, function);
    return NULL;
}
