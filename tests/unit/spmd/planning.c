#include "tests/unit/spmd/planning.h"

#include <criterion/criterion.h>
#include <inttypes.h>

#include "common/base/hash.h"
#include "common/stablehlo/ir/groups.h"
#include "common/stablehlo/read/read.h"
#include "common/stablehlo/verify/verify.h"
#include "common/tensor/element.h"
#include "common/tensor/layout.h"
#include "coordinator/rewrite/rewrite.h"

void planning_clear(planning_t *self) {
    VEC_EACH (module, &self->modules)
        ir_module_destroy(module);
    VEC_FREE(&self->modules);
    arena_clear(&self->arena);
}

msg_source_t planning_source(const char *program, size_t cores) {
    return (msg_source_t){.name = "test", .program = {program, strlen(program)}, .cores = cores};
}

shoal_status_t planning_try(planning_t *self, const msg_source_t *source, planned_t *out_planned) {
    TRY(rewrite_program(source, NULL, &self->arena, &out_planned->plan));
    TRY(ir_read("plan", out_planned->plan.module.data, out_planned->plan.module.size, &out_planned->module));
    VEC_PUSH(&self->modules, out_planned->module);
    ir_groups_expand(out_planned->module);
    return ir_verify(out_planned->module);
}

planned_t planning_plan(planning_t *self, const msg_source_t *source) {
    planned_t planned = {0};
    shoal_status_t status = planning_try(self, source, &planned);
    cr_assert_null(status, "%s", shoal_status_message(status));
    return planned;
}

plan_value_t *planning_arguments(planning_t *self, const msg_plan_t *plan, uint64_t seed) {
    size_t replicas = plan->signature.replicas, count = plan->signature.arguments.count * replicas;
    plan_value_t *values = ARENA_ARRAY(&self->arena, plan_value_t, count);
    for (size_t i = 0; i < count; i++) {
        shoal_shape_t *shape = &values[i].shape;
        cr_assert_null(shape_from_message(&plan->signature.arguments.items[i / replicas].shape, shape));
        values[i].data = arena_alloc(&self->arena, 1, shoal_shape_size(shape) + 1);
        for (int64_t at = 0; shape->dtype != SHOAL_TOKEN && at < shape_elements(shape); at++)
            element_set_int(shape->dtype, values[i].data, at, (int64_t)(random_next(&seed) % 16) - 3);
    }
    return values;
}

shoal_status_t planning_compare(planning_t *self, const planned_t *a, const planned_t *b, uint64_t seed) {
    plan_value_t *arguments = planning_arguments(self, &a->plan, seed), *expected = NULL, *actual = NULL;
    TRY(plan_run(&a->plan, arguments, &self->arena, &expected));
    TRY(plan_run(&b->plan, arguments, &self->arena, &actual));
    for (size_t i = 0; i < a->plan.signature.results.count * a->plan.signature.replicas; i++)
        if (!shape_equal(&expected[i].shape, &actual[i].shape) ||
            memcmp(expected[i].data, actual[i].data, shoal_shape_size(&expected[i].shape)) != 0)
            return status_errorf(SHOAL_INTERNAL, "result %zu differs", i / a->plan.signature.replicas);
    return NULL;
}

static size_t count_in(const ir_region_t *region, ir_op_kind_t kind) {
    size_t count = 0;
    IR_EACH_OP (op, region) {
        count += op->kind == kind;
        for (size_t r = 0; r < op->region_count; r++)
            count += count_in(op->regions[r], kind);
    }
    return count;
}

size_t planned_count(const planned_t *self, ir_op_kind_t kind) {
    return count_in(ir_module_find(self->module, "main")->body, kind);
}

size_t planned_collectives(const planned_t *self) {
    size_t count = 0;
    for (int kind = 0; kind < OP_KIND_COUNT; kind++)
        count += ir_op_traits(kind) & IR_COLLECTIVE ? planned_count(self, kind) : 0;
    return count;
}

label_t planned_layout(const planned_t *self, size_t index) {
    const msg_signature_t *signature = &self->plan.signature;
    size_t arguments = signature->arguments.count;
    const msg_slot_t *slot =
        index < arguments ? &signature->arguments.items[index] : &signature->results.items[index - arguments];
    const msg_layout_t *layout = &signature->layouts.items[slot->layout];
    text_t text = {0};
    for (size_t d = 0; d < layout->tiles.count; d++)
        text_printf(&text, "%s%" PRId64, d ? "x" : "", layout->tiles.items[d]);
    for (size_t at = 0; at < layout->tile_at.count; at++)
        text_printf(&text, "%s%" PRId64, at ? "," : " ", layout->tile_at.items[at]);
    label_t label = label_printable(text_string(&text));
    text_free(&text);
    return label;
}
