#include "client/cli/chaos/trial.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "client/cli/inquiry.h"
#include "common/base/clock.h"

#define LOOK_INTERVAL_NS (20 * NS_PER_MS)
#define ANSWER_NS NS_PER_S
#define START_NS (120 * NS_PER_S)
#define MOST_SEEDED_AT_ONCE 2

typedef struct {
    const fault_t *fault;
    uint64_t since_ns;
} active_t;

typedef struct {
    rig_t rig;
    const schedule_t *schedule;
    trial_result_t *result;
    inquiry_t inquiry;
    VEC(active_t) active;
    uint64_t now_ns, started_ns, last_fault_ns;

    /* As the coordinator last told it. */
    size_t joined;
    bool is_safe; /* the job runs, with all its copies on live workers */
    uint64_t step, launches, progress_ns;
    uint64_t newest_launch, newest_at_loss;
} trial_t;

static void tell(const trial_t *self, const fault_t *fault, const char *ending) {
    printf("%8.3f s  step %-7" PRIu64 " %s %s%s\n", (double)(self->now_ns - self->started_ns) / NS_PER_S, self->step,
           fault_traits(fault->kind)->name, rig_process(&self->rig, fault->target)->name, ending);
    fflush(stdout);
}

static bool is_afflicted(const trial_t *self, int target) {
    VEC_EACH (active, &self->active)
        if (active->fault->target == target)
            return true;
    return false;
}

static void take_answer(trial_t *self, const msg_cluster_status_t *answer) {
    bool all_alive = true;
    self->joined = answer->workers.count;
    VEC_EACH (worker, &answer->workers)
        all_alive &= rig_is_alive(&self->rig, worker->domain);
    VEC_EACH (job, &answer->jobs) {
        if (strcmp(job->state, "running") != 0 || !job->launches)
            continue;
        self->is_safe = all_alive && !*job->reason;
        self->started_ns = self->started_ns ? self->started_ns : self->now_ns;
        self->progress_ns = job->launches != self->launches ? self->now_ns : self->progress_ns;
        self->launches = job->launches;
        self->newest_launch = MAX(self->newest_launch, job->newest_launch);
        self->step = job->step < INT64_MAX ? job->step : 0;
    }
}

static shoal_status_t look(trial_t *self) {
    self->is_safe = false;
    if (is_afflicted(self, TARGET_COORDINATOR))
        return NULL;
    if (!self->inquiry.control)
        TRY(inquiry_open(&self->inquiry, self->inquiry.address, self->rig.config->keys));
    arena_t arena = {0};
    msg_cluster_status_t answer;
    shoal_status_t status = inquiry_ask(&self->inquiry, 0, ANSWER_NS, &arena, &answer);
    self->now_ns = clock_now_ns();
    if (status) { /* its answer may yet come, and be taken for the next one's */
        inquiry_close(&self->inquiry);
        self->inquiry.session = 0;
    } else {
        take_answer(self, &answer);
    }
    shoal_status_free(status);
    arena_clear(&arena);
    return NULL;
}

static shoal_status_t pause_and_look(trial_t *self) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = LOOK_INTERVAL_NS}) > 0)
        return status_errorf(SHOAL_CANCELLED, "interrupted");
    self->now_ns = clock_now_ns();
    TRY(rig_reap(&self->rig));
    return look(self);
}

static bool destroys_copy(const fault_t *fault) {
    return fault_traits(fault->kind)->destroys && fault->target >= 0;
}

/* No system survives the loss of its last copy. And a job takes three deaths during one launch for its own doing. */
static bool can_lose_copy(const trial_t *self) {
    VEC_EACH (active, &self->active)
        if (active->fault->kind == FAULT_CORRUPT)
            return false;
    return self->is_safe && self->newest_launch > self->newest_at_loss &&
           self->joined + self->active.count >= (size_t)self->rig.config->workers.workers;
}

static bool is_due(const trial_t *self, const fault_t *fault) {
    if (!self->started_ns || !rig_process(&self->rig, TARGET_CLIENT)->pid)
        return false;
    if (!self->schedule->seeded)
        return self->now_ns - self->started_ns >= fault->at_ns && self->step >= fault->at_step;
    return self->now_ns - MAX(self->started_ns, self->last_fault_ns) >= fault->at_ns &&
           self->active.count < MOST_SEEDED_AT_ONCE && !is_afflicted(self, fault->target) &&
           (!destroys_copy(fault) || can_lose_copy(self));
}

static shoal_status_t inflict_due(trial_t *self) {
    while (self->result->total < self->schedule->faults.count) {
        const fault_t *fault = &self->schedule->faults.items[self->result->total];
        if (!is_due(self, fault))
            break;
        tell(self, fault, "");
        TRY(rig_inflict(&self->rig, fault));
        VEC_PUSH(&self->active, (active_t){fault, self->now_ns});
        self->last_fault_ns = self->now_ns;
        self->newest_at_loss = destroys_copy(fault) ? self->newest_launch : self->newest_at_loss;
        self->is_safe = false;
        self->result->counts[fault->kind]++;
        self->result->total++;
    }
    return NULL;
}

static shoal_status_t heal_due(trial_t *self) {
    for (size_t i = self->active.count; i-- > 0;) {
        active_t active = self->active.items[i];
        if (self->now_ns - active.since_ns < active.fault->length_ns ||
            rig_process(&self->rig, active.fault->target)->doomed)
            continue;
        if (active.fault->length_ns)
            tell(self, active.fault, " ends");
        VEC_REMOVE(&self->active, i, 1);
        TRY(rig_heal(&self->rig, active.fault));
    }
    return NULL;
}

static shoal_status_t run(trial_t *self, uint64_t patience_ns) {
    rig_t *rig = &self->rig;
    self->inquiry.address = arena_printf(&rig->arena, "127.0.0.1:%u", rig_process(rig, TARGET_COORDINATOR)->port);
    for (uint64_t since_ns = clock_now_ns(); self->joined < (size_t)rig->config->workers.workers;) {
        TRY(pause_and_look(self));
        if (self->now_ns - since_ns > START_NS)
            return status_errorf(SHOAL_DEADLINE_EXCEEDED, "only %zu workers joined", self->joined);
    }
    TRY(rig_start(rig, TARGET_CLIENT));
    uint64_t since_ns = self->progress_ns = self->now_ns;
    while (rig_process(rig, TARGET_CLIENT)->pid) {
        TRY(pause_and_look(self));
        TRY(inflict_due(self));
        TRY(heal_due(self));
        if (patience_ns && self->now_ns - self->progress_ns > patience_ns)
            return status_errorf(SHOAL_DEADLINE_EXCEEDED, "the job hangs: no launch has finished for %.0f s",
                                 (double)patience_ns / NS_PER_S);
    }
    self->result->outcome = rig_process(rig, TARGET_CLIENT)->outcome;
    self->result->duration_ns = self->now_ns - since_ns;
    return NULL;
}

shoal_status_t trial_run(const rig_config_t *config, const char *folder, const schedule_t *schedule,
                         uint64_t patience_ns, trial_result_t *out_result) {
    trial_t self = {.schedule = schedule, .result = out_result};
    *out_result = (trial_result_t){0};
    bool with_relay = false;
    VEC_EACH (fault, &schedule->faults)
        with_relay |= fault_traits(fault->kind)->on_network;
    shoal_status_t status = rig_open(&self.rig, config, folder, with_relay);
    if (!status)
        status = run(&self, patience_ns);
    inquiry_close(&self.inquiry);
    rig_close(&self.rig);
    VEC_FREE(&self.active);
    return status;
}
