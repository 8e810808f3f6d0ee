#include "tests/unit/rewrite/trial.h"

#include <math.h>
#include <string.h>

#include "common/tensor/element.h"
#include "common/tensor/layout.h"

shoal_status_t trial_try(trial_t *self) {
    msg_source_t source = {.name = "test.mlir",
                           .program = {self->program, strlen(self->program)},
                           .replicas = self->replicas,
                           .cores = self->cores,
                           .arguments = {self->arguments, self->argument_count},
                           .results = {self->results, self->result_count},
                           .options = {self->options, 0}};
    while (source.options.count < COUNT_OF(self->options) && self->options[source.options.count])
        source.options.count++;
    return rewrite_program(&source, NULL, &self->arena, &self->plan);
}

void trial_plan(trial_t *self) {
    shoal_status_t status = trial_try(self);
    cr_assert_null(status, "%s\n%s", shoal_status_message(status), self->program);
}

void trial_refused(trial_t *self, const char *expected) {
    shoal_status_t status = trial_try(self);
    cr_assert_not_null(strstr(shoal_status_message(status), expected), "expected \"%s\", got \"%s\"", expected,
                       shoal_status_message(status));
    shoal_status_free(status);
    trial_free(self);
}

void trial_fill(trial_t *self, uint64_t seed, int64_t size) {
    const msg_signature_t *signature = &self->plan.signature;
    if (!self->plan.module.data)
        trial_plan(self);
    self->inputs = ARENA_ARRAY(&self->arena, plan_value_t, signature->arguments.count * signature->replicas);
    for (size_t at = 0; at < signature->arguments.count * signature->replicas; at++) {
        const msg_slot_t *slot = &signature->arguments.items[at / signature->replicas];
        plan_value_t *value = &self->inputs[at];
        cr_assert_null(shape_from_message(&slot->shape, &value->shape));
        for (size_t d = 0; d < slot->sizes.count; d++)
            value->shape.dims[d] = slot->sizes.items[d] >= 0 ? size : value->shape.dims[d];
        value->data = arena_alloc(&self->arena, 1, shoal_shape_size(&value->shape) + 1);
        for (int64_t i = 0; value->shape.dtype != SHOAL_TOKEN && i < shape_elements(&value->shape); i++) {
            uint64_t random = random_next(&seed) >> 40;
            element_set_double(value->shape.dtype, value->data, i,
                               dtype_is_float(value->shape.dtype) ? (double)random / (1 << 23) - 1
                                                                  : (double)(random % 5));
        }
    }
}

void trial_run(trial_t *self) {
    if (!self->inputs)
        trial_fill(self, 1, 0);
    shoal_status_t status = plan_run(&self->plan, self->inputs, &self->arena, &self->outputs);
    cr_assert_null(status, "%s\n%s", shoal_status_message(status), self->program);
}

void trial_free(trial_t *self) {
    arena_clear(&self->arena);
    self->plan = (msg_plan_t){};
    self->inputs = self->outputs = NULL;
}

size_t trial_count(const trial_t *self, const char *text) {
    size_t count = 0;
    for (const char *at = self->plan.module.data; (at = strstr(at, text)); at++)
        count++;
    return count;
}

double trial_input(const trial_t *self, size_t slot, size_t replica, size_t index) {
    const plan_value_t *value = &self->inputs[slot * self->plan.signature.replicas + replica];
    return element_get_double(value->shape.dtype, value->data, index);
}

double trial_output(const trial_t *self, size_t slot, size_t replica, size_t index) {
    const plan_value_t *value = &self->outputs[slot * self->plan.signature.replicas + replica];
    return element_get_double(value->shape.dtype, value->data, index);
}

unsigned trial_holders(const trial_t *self, const msg_slot_t *slot) {
    unsigned holders = 0;
    for (size_t core = 0; core < self->plan.signature.cores; core++)
        holders |= (unsigned)(self->plan.signature.layouts.items[slot->layout].tile_at.items[core] >= 0) << core;
    return holders;
}

void trial_assert_same(const trial_t *a, const trial_t *b, double tolerance) {
    size_t replicas = a->plan.signature.replicas, compared = 0;
    for (size_t at = 0; at < a->plan.signature.results.count * replicas; at++) {
        if (a->plan.signature.results.items[at / replicas].kind == SHOAL_KIND_SIZE)
            continue;
        const plan_value_t *x = &a->outputs[at], *y = &b->outputs[at];
        cr_assert(shape_equal(&x->shape, &y->shape), "result %zu is %s and %s\n%s", at / replicas,
                  shape_label(&x->shape).text, shape_label(&y->shape).text, b->program);
        bool same = memcmp(x->data, y->data, shoal_shape_size(&x->shape)) == 0, near = tolerance > 0;
        for (int64_t i = 0; !same && near && i < shape_elements(&x->shape); i++)
            near = fabs(element_get_double(x->shape.dtype, x->data, i) -
                        element_get_double(y->shape.dtype, y->data, i)) <= tolerance;
        cr_assert(same || near, "result %zu differs on replica %zu\n%s", at / replicas, at % replicas, b->program);
        compared++;
    }
    cr_assert_gt(compared, 0);
}
