/* The rewrite turns the program that a user wrote, for one big device, into a plan: the program that each logical
 * device runs, and a signature that says how every argument and result lies over those devices.
 *
 * Devices form a grid. Replicas run the same program on different data, and the cores of a replica divide one copy of
 * it among them. After the program is read and normalized, the passes run in this order:
 *
 *   replicate       folds constants in, and makes the program's own collectives mean "across replicas"
 *   pad             makes bounded dimensions static, with their true sizes as values beside them
 *   divergence      finds the results that must be one value, but that replicas may compute differently
 *   partition       divides the program among the cores: one program for all (spmd/), or one for each (mpmd/)
 *   host            has one core run the ops that are marked for the host
 *   broadcast       gives every replica the first one's value, where they could differ
 *   shard_updates   has each replica update only its shard of the weights (update/)
 *   bucket          starts independent reductions together
 *   annotate        leaves the executor its notes
 *
 * No pass knows which worker has which device. A plan therefore stays valid when devices move, and gives the same bits
 * on any number of workers. */
#include "coordinator/rewrite/rewrite.h"

#include "common/base/bounds.h"
#include "common/stablehlo/ir/print.h"
#include "common/stablehlo/lower/passes.h"
#include "common/stablehlo/read/read.h"
#include "coordinator/rewrite/passes.h"
#include "coordinator/rewrite/topology.h"

static const struct {
    const char *name;
    shoal_status_t (*run)(rewrite_t *self, bool *out_changed);
    bool observed; /* false: it only studies the module */
} passes[] = {
    {"replicate", rewrite_replicate, true},         {"pad", rewrite_pad, true},
    {"divergence", rewrite_find_divergence, false}, {"partition", rewrite_partition, true},
    {"host", rewrite_place_host_compute, true},     {"broadcast", rewrite_broadcast, true},
    {"shard_updates", rewrite_shard_updates, true}, {"bucket", rewrite_bucket, true},
    {"annotate", rewrite_annotate, true},
};

static void dump(const rewrite_t *self, const char *pass) {
    if (!self->observer || !self->observer->dump)
        return;
    text_t text = {0};
    ir_print(self->module, (ir_print_options_t){0}, &text);
    self->observer->dump(self->observer->context, pass, text_string(&text));
    text_free(&text);
}

/* A program that declares 1 was made without the count in mind, and runs with any. */
static shoal_status_t read_count(const char *what, uint64_t given, int64_t declared, size_t *out_count) {
    if (declared < 1)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the program declares %lld %s", (long long)declared, what);
    *out_count = given ? given : (uint64_t)declared;
    if (*out_count > MAX_LOGICAL_DEVICES)
        return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "%zu %s are more than the %d devices that a job can have",
                             *out_count, what, MAX_LOGICAL_DEVICES);
    if (declared > 1 && *out_count != (uint64_t)declared)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT,
                                         "the program was made for %lld %s, and the job has %zu", (long long)declared,
                                         what, *out_count),
                           "export it again for that many, or change the job");
    return NULL;
}

static shoal_status_t read_grid(rewrite_t *self) {
    const msg_source_t *source = self->source;
    ir_dict_t declared = self->module->attrs;
    TRY(read_count("replicas", source->replicas, ir_dict_int(declared, "mhlo.num_replicas", 1), &self->replicas));
    TRY(read_count("cores", source->cores, ir_dict_int(declared, "mhlo.num_partitions", 1), &self->cores));
    topology_t topology;
    TRY(topology_make(source->topology, self->replicas * self->cores, &topology));
    return topology_assign(&topology, self->replicas, self->cores, source->assignment, self->arena, &self->assignment);
}

static shoal_status_t run_passes(rewrite_t *self) {
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        bool changed = false;
        TRY(passes[i].run(self, &changed));
        for (size_t f = 0; changed && f < self->module->functions.count; f++)
            ir_remove_dead_code(self->module, self->module->functions.items[f]);
        for (size_t f = 0; changed && f < self->module->functions.count; f++)
            ir_function_sync_results(self->module, self->module->functions.items[f]);
        if (passes[i].observed)
            dump(self, passes[i].name);
    }
    return NULL;
}

/* Errors that come from an op have the program's name already. */
static shoal_status_t with_name(shoal_status_t status, const char *name) {
    bool named = strncmp(shoal_status_message(status), name, strlen(name)) == 0;
    return named ? status : status_context(status, "%s", name);
}

static shoal_status_t rewrite_all(rewrite_t *self, const char *name, msg_plan_t *out_plan) {
    TRY(switches_read(self->source->options, &self->switches));
    TRY(ir_read(name, self->source->program.data, self->source->program.size, &self->module));
    dump(self, "read");
    TRY(read_grid(self));
    TRY(rewrite_normalize(self));
    dump(self, "normalize");
    TRY(rewrite_read_slots(self));
    TRY(run_passes(self));

    text_t text = {0};
    ir_print(self->module, (ir_print_options_t){.locations = true}, &text);
    size_t size = text.size;
    if (size <= MAX_PROGRAM_BYTES)
        out_plan->module = (wire_BYTES){arena_strndup(self->arena, text.data, size), size};
    text_free(&text);
    if (size > MAX_PROGRAM_BYTES)
        return status_hint(status_errorf(SHOAL_RESOURCE_EXHAUSTED, "its plan takes %s, and the limit is %s",
                                         label_bytes(size).text, label_bytes(MAX_PROGRAM_BYTES).text),
                           "pass large constants as arguments");
    rewrite_make_signature(self, &out_plan->signature);
    return NULL;
}

shoal_status_t rewrite_program(const msg_source_t *source, const rewrite_observer_t *observer, arena_t *arena,
                               msg_plan_t *out_plan) {
    rewrite_t rewrite = {.source = source, .observer = observer, .arena = arena};
    const char *name = source->name && *source->name ? source->name : "program";
    *out_plan = (msg_plan_t){};
    shoal_status_t status = rewrite_all(&rewrite, name, out_plan);
    ir_module_destroy(&rewrite.module);
    map_free(&rewrite.own_channels);
    VEC_FREE(&rewrite.arguments);
    VEC_FREE(&rewrite.results);
    VEC_FREE(&rewrite.notices);
    return with_name(status, name);
}
