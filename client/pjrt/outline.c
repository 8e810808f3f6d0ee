/* The module that stands for a compiled program, whose plan stays in the cluster. */
#include "client/pjrt/plugin.h"
#include "common/tensor/layout.h"

typedef struct {
    const PJRT_Executable *executable;
    const shoal_slot_t *(*at)(const shoal_program_t *program, size_t index);
    size_t count;
} outline_slots_t;

static void write_string(const char *string, text_t *text) {
    text_puts(text, "\"");
    for (const char *c = string; c && *c; c++)
        text_printf(text, "\\%02X", (uint8_t)*c);
    text_puts(text, "\"");
}

void plugin_write_type(const shoal_shape_t *shape, text_t *text) {
    if (shape->dtype == SHOAL_TOKEN) {
        text_puts(text, "!stablehlo.token");
        return;
    }
    text_puts(text, "tensor<");
    for (int d = 0; d < shape->rank; d++)
        text_printf(text, "%lldx", (long long)shape->dims[d]);
    text_printf(text, "%s>", dtype_info(shape->dtype)->mlir_name);
}

/* In HLO's notation, over the cores of replica 0. */
static void write_sharding(const shoal_slot_t *slot, int cores, text_t *text) {
    const shoal_layout_t *layout = &slot->layout;
    int64_t tiles = slot->in_parts ? 1 : layout_tile_count(layout, slot->shape.rank), terms = 1;
    for (int core = 0; slot->term_at && core < cores; core++)
        terms = MAX(terms, slot->term_at[core] + 1);
    if (tiles == 1 && (terms == 1 || terms == cores)) {
        text_puts(text, terms == 1 ? "{replicated}" : "{unreduced}");
        return;
    }
    int64_t copies = cores / tiles / terms;
    const char *separator = "{devices=[";
    for (int d = 0; d < slot->shape.rank + 2; d++) {
        int64_t size = d < slot->shape.rank ? layout->tiles[d] : d == slot->shape.rank ? terms : copies;
        if (d < slot->shape.rank || size > 1) {
            text_printf(text, "%s%lld", separator, (long long)size);
            separator = ",";
        }
    }
    separator = "]";
    for (int64_t part = 0; part < tiles * terms; part++)
        for (int core = 0; core < cores; core++)
            if (layout->tile_at[core] * terms + (slot->term_at ? slot->term_at[core] : 0) == part) {
                text_printf(text, "%s%d", separator, core);
                separator = ",";
            }
    if (terms > 1)
        text_printf(text, " last_tile_dims={unreduced%s}}", copies > 1 ? ", replicated" : "");
    else
        text_puts(text, copies > 1 ? " last_tile_dim_replicate}" : "}");
}

static void write_shardings(outline_slots_t slots, const char *quote, text_t *text) {
    for (size_t i = 0; i < slots.count; i++) {
        text_printf(text, "%s%s", i ? ", " : "", quote);
        write_sharding(slots.at(slots.executable->program, i), slots.executable->info->cores, text);
        text_puts(text, quote);
    }
}

/* "NAME0: TYPE, NAME1: TYPE", without the names if `name` is NULL, or without the types. */
static void write_values(outline_slots_t slots, const char *name, bool typed, text_t *text) {
    for (size_t i = 0; i < slots.count; i++) {
        text_puts(text, i ? ", " : "");
        if (name)
            text_printf(text, "%s%zu%s", name, i, typed ? ": " : "");
        shoal_shape_t shard = plugin_shard_shape(slots.at(slots.executable->program, i));
        if (typed)
            plugin_write_type(&shard, text);
    }
}

static void write_main(outline_slots_t arguments, outline_slots_t results, text_t *text) {
    text_t types = {0}, names = {0};
    write_values(results, NULL, true, &types);
    write_values(results, "%r", false, &names);
    text_puts(text, "  func.func @main(");
    write_values(arguments, "%a", true, text);
    text_printf(text, ") -> (%s) {\n", text_string(&types));
    const shoal_program_info_t *info = results.executable->info;
    for (size_t i = 0; i < info->collective_count; i++) {
        text_puts(text, "    stablehlo.custom_call @shoal.collective() {has_side_effect = true, backend_config = ");
        write_string(info->collectives[i], text);
        text_puts(text, "} : () -> ()\n");
    }
    text_printf(text, "    %s%sstablehlo.custom_call @shoal.plan(", text_string(&names), results.count ? " = " : "");
    write_values(arguments, "%a", false, text);
    text_puts(text, ") {has_side_effect = true} : (");
    write_values(arguments, NULL, true, text);
    text_printf(text, ") -> (%s)\n    \"func.return\"(%s) : (%s) -> ()\n  }\n", text_string(&types),
                text_string(&names), text_string(&types));
    text_free(&types);
    text_free(&names);
}

void plugin_outline(const PJRT_Executable *executable, text_t *out_text) {
    const shoal_program_info_t *info = executable->info;
    outline_slots_t arguments = {executable, shoal_program_argument, info->argument_count};
    outline_slots_t results = {executable, shoal_program_result, info->result_count};
    text_puts(out_text, "module @");
    write_string(executable->name, out_text);
    text_printf(out_text, " attributes {mhlo.num_replicas = %d : i32, mhlo.num_partitions = %d : i32", info->replicas,
                info->cores);
    if (info->cores > 1) {
        text_puts(out_text, ", mhlo.spmd_parameters_shardings = [");
        write_shardings(arguments, "\"", out_text);
        text_puts(out_text, "]");
    }
    if (info->cores > 1 && results.count) {
        text_printf(out_text, ", mhlo.spmd_output_sharding = \"%s", results.count > 1 ? "{" : "");
        write_shardings(results, "", out_text);
        text_printf(out_text, "%s\"", results.count > 1 ? "}" : "");
    }
    text_puts(out_text, "} {\n");
    write_main(arguments, results, out_text);
    text_puts(out_text, "}\n");
}
