#include "client/cli/run/nan_guard.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/formats/job/value.h"
#include "common/tensor/finite.h"

/* So scans take at most 0.5% of a run, and a run of tiny steps is not scanned all the time. */
#define LEAST_REST_NS NS_PER_S
#define REST_PER_COST 200

void nan_guard_init(nan_guard_t *self, const job_t *job) {
    *self = (nan_guard_t){job, UINT64_MAX, NULL};
    VEC_EACH (variable, &job->variables)
        if (!job->allows_nan && dtype_has_floats((*variable)->shape.dtype))
            nan_guard_rest(self, 0);
}

bool nan_guard_take_scan(nan_guard_t *self) {
    bool is_due = clock_now_ns() >= self->scan_due_ns;
    self->scan_due_ns = is_due ? UINT64_MAX : self->scan_due_ns;
    return is_due;
}

void nan_guard_rest(nan_guard_t *self, uint64_t cost_ns) {
    self->scan_due_ns = clock_now_ns() + MAX(LEAST_REST_NS, REST_PER_COST * cost_ns);
}

static shoal_status_t turned_error(const job_variable_t *variable) {
    return status_errorf(SHOAL_OUT_OF_RANGE, "variable \"%s\" has turned NaN", label_printable(variable->name).text);
}

shoal_status_t nan_guard_judge(nan_guard_t *self, const job_variable_t *variable) {
    if (self->job->allows_nan || (!variable->set_by_init && value_has_nan(variable->value)))
        return NULL;
    atomic_compare_exchange_strong(&self->turned, &(const job_variable_t *){NULL}, variable);
    return turned_error(variable);
}

shoal_status_t nan_guard_verdict(const nan_guard_t *self) {
    const job_variable_t *variable = atomic_load(&self->turned);
    return variable ? turned_error(variable) : NULL;
}
