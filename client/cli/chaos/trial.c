#include "client/cli/chaos/trial.h"

#include <assert.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "client/cli/chaos/view.h"
#include "common/base/clock.h"

#define LOOK_INTERVAL_NS (20 * NS_PER_MS)
#define START_NS (120 * NS_PER_S)
/* A drawn fault, or a group of them, begins only while fewer than this are under way. */
#define MOST_SEEDED_AT_ONCE 2
/* The coordinator holds a worker back after its second death, and for longer after its third. */
#define LEAST_FLAPS 3
/* A rival that has no workers to save its state on would wait for them for minutes. */
#define RIVAL_GRACE_BEATS 5
/* A run that fails within this time after a disk was full may have failed for that. */
#define FULL_DISK_ECHO_NS (2 * NS_PER_S)

/* A fault that starts a process goes through all of these. Its length counts from when that process has arrived, so
 * that it is felt on a slow machine too. */
typedef enum { STAGE_MAKING_WAY, STAGE_ARRIVING, STAGE_LASTING, STAGE_LEAVING, STAGE_OVER } fault_stage_t;

typedef struct {
    const fault_t *fault;
    fault_stage_t stage;
    uint64_t since_ns;
    uint64_t flaps, flapped_ns;
} active_t;

typedef struct {
    harness_t harness;
    view_t view;
    const fault_schedule_t *schedule;
    trial_result_t *result;
    VEC(active_t) active;
    uint64_t now_ns, last_fault_ns;
    uint64_t disk_full_ns;   /* the last time that a disk was full, of those that will have room again; or 0 */
    uint64_t newest_at_loss; /* the job's newest launch when a copy was last destroyed */
} chaos_trial_t;

static void tell(const chaos_trial_t *self, const fault_t *fault, const char *ending) {
    printf("%8.3f s  step %-7" PRIu64 " %s %s%s\n", (double)(self->now_ns - self->view.started_ns) / NS_PER_S,
           self->view.step, fault_traits(fault->kind)->name, harness_process(&self->harness, fault->target)->name,
           ending);
    fflush(stdout);
}

static bool is_afflicted(const chaos_trial_t *self, int target) {
    VEC_EACH (active, &self->active)
        if (active->fault->target == target)
            return true;
    return false;
}

static shoal_status_t pause_and_look(chaos_trial_t *self) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = LOOK_INTERVAL_NS}) > 0)
        return status_errorf(SHOAL_CANCELLED, "interrupted");
    TRY(harness_reap(&self->harness));
    TRY(view_refresh(&self->view, &self->harness, !is_afflicted(self, TARGET_COORDINATOR)));
    self->now_ns = clock_now_ns();
    return NULL;
}

/* No system survives the loss of its last copy. And a launch fails once three workers have died during it. */
static bool can_lose_copy(const chaos_trial_t *self) {
    size_t afflicted = 0;
    VEC_EACH (active, &self->active) {
        if (active->fault->kind == FAULT_CORRUPT)
            return false;
        afflicted += active->fault->target >= 0;
    }
    return self->view.is_safe && self->view.newest_launch > self->newest_at_loss &&
           self->view.joined + afflicted >= (size_t)self->harness.config->workers.workers;
}

static void note_loss(chaos_trial_t *self) {
    self->newest_at_loss = self->view.newest_launch;
    self->view.is_safe = false;
}

/* Of the next fault, and those that come together with it; 0 if their time has not come. */
static size_t count_due(const chaos_trial_t *self) {
    const fault_t *first = &self->schedule->faults.items[self->result->total];
    size_t left = self->schedule->faults.count - self->result->total, count = 1;
    uint64_t started_ns = self->view.started_ns;
    if (!left || !started_ns || !harness_process(&self->harness, TARGET_CLIENT)->pid)
        return 0;
    if (!self->schedule->seeded) /* there is one newcomer, and one rival */
        return self->now_ns - started_ns >= first->at_ns && self->view.step >= first->at_step &&
               (first->target >= TARGET_CLIENT || !is_afflicted(self, first->target));
    if (self->now_ns - MAX(started_ns, self->last_fault_ns) < first->at_ns || self->active.count >= MOST_SEEDED_AT_ONCE)
        return 0;
    while (count < left && first[count].is_together)
        count++;
    for (size_t i = 0; i < count; i++)
        if (is_afflicted(self, first[i].target) || (fault_destroys_copy(&first[i]) && !can_lose_copy(self)))
            return 0;
    return count;
}

static shoal_status_t inflict(chaos_trial_t *self, const fault_t *fault) {
    tell(self, fault, "");
    TRY(harness_inflict(&self->harness, fault));
    fault_stage_t stage = fault->kind == FAULT_SHRINK          ? STAGE_MAKING_WAY
                          : fault_traits(fault->kind)->arrives ? STAGE_ARRIVING
                                                               : STAGE_LASTING;
    VEC_PUSH(&self->active, (active_t){fault, stage, self->now_ns, 1, self->now_ns});
    self->last_fault_ns = self->now_ns;
    if (fault_destroys_copy(fault))
        note_loss(self);
    self->view.is_safe = false;
    self->result->counts[fault->kind]++;
    self->result->counts[FAULT_BURST] += fault->opens_burst;
    self->result->total++;
    return NULL;
}

static shoal_status_t inflict_due(chaos_trial_t *self) {
    for (size_t count; (count = count_due(self));)
        while (count--)
            TRY(inflict(self, &self->schedule->faults.items[self->result->total]));
    return NULL;
}

/* A worker that is held back has no copy to lose. */
static shoal_status_t flap_if_due(chaos_trial_t *self, active_t *active) {
    const harness_process_t *process = harness_process(&self->harness, active->fault->target);
    bool is_harmless = process->presence == PRESENCE_QUARANTINED;
    if (self->now_ns - active->flapped_ns < self->harness.config->heartbeat_ns / 4 || !process->presence ||
        (self->schedule->seeded && !is_harmless && !can_lose_copy(self)))
        return NULL;
    active->flaps++;
    active->flapped_ns = self->now_ns;
    note_loss(self);
    return harness_inflict(&self->harness, active->fault);
}

static shoal_status_t last(chaos_trial_t *self, active_t *active) {
    const fault_t *fault = active->fault;
    bool is_over = self->now_ns - active->since_ns >= fault->length_ns;
    if (fault->kind == FAULT_FULL_DISK && fault->length_ns != UINT64_MAX)
        self->disk_full_ns = self->now_ns;
    if (!is_over && fault->length_ns != UINT64_MAX) /* the job may rightly wait for its end */
        self->view.progress_ns = self->now_ns;
    if (fault->kind == FAULT_FLAP && (!is_over || active->flaps < LEAST_FLAPS))
        return flap_if_due(self, active);
    if (!is_over || harness_process(&self->harness, fault->target)->is_ending)
        return NULL;
    if (fault->length_ns)
        tell(self, fault, " ends");
    harness_dismiss(&self->harness, fault, fault->ends_abruptly);
    active->stage = STAGE_LEAVING;
    active->since_ns = self->now_ns;
    return NULL;
}

static shoal_status_t advance(chaos_trial_t *self, active_t *active) {
    const harness_process_t *process = harness_process(&self->harness, active->fault->target);
    if (active->stage == STAGE_MAKING_WAY && !process->is_ending) {
        active->stage = STAGE_ARRIVING;
        return harness_start_small(&self->harness, active->fault);
    }
    if (active->stage == STAGE_ARRIVING && (process->presence || !process->pid)) {
        active->stage = STAGE_LASTING;
        active->since_ns = self->now_ns;
    }
    if (active->stage == STAGE_LASTING)
        TRY(last(self, active));
    if (active->stage == STAGE_LEAVING && active->fault->kind == FAULT_RIVAL &&
        self->now_ns - active->since_ns > RIVAL_GRACE_BEATS * self->harness.config->heartbeat_ns)
        harness_dismiss(&self->harness, active->fault, true);
    if (active->stage != STAGE_LEAVING || process->is_ending)
        return NULL;
    active->stage = STAGE_OVER;
    return harness_heal(&self->harness, active->fault);
}

static shoal_status_t advance_all(chaos_trial_t *self) {
    for (size_t i = self->active.count; i-- > 0;) {
        assert(self->active.items[i].stage != STAGE_OVER);
        TRY(advance(self, &self->active.items[i]));
        if (self->active.items[i].stage == STAGE_OVER)
            VEC_REMOVE(&self->active, i, 1);
    }
    return NULL;
}

/* A run whose last checkpoint meets a full disk rightly fails. Its user would wait for room, and run it again. */
static shoal_status_t rerun_after_full_disk(chaos_trial_t *self) {
    const harness_process_t *client = harness_process(&self->harness, TARGET_CLIENT);
    if (client->pid || !self->harness.config->job || !WIFEXITED(client->outcome) || WEXITSTATUS(client->outcome) != 1 ||
        !self->disk_full_ns || self->now_ns - self->disk_full_ns > FULL_DISK_ECHO_NS)
        return NULL;
    while (self->disk_full_ns == self->now_ns) {
        TRY(pause_and_look(self));
        TRY(advance_all(self));
    }
    puts("the run failed while a disk was full, and is started again");
    self->view.progress_ns = self->now_ns;
    return client->pid ? NULL : harness_start(&self->harness, TARGET_CLIENT);
}

static shoal_status_t run(chaos_trial_t *self, uint64_t patience_ns) {
    harness_t *harness = &self->harness;
    view_open(&self->view, harness);
    for (uint64_t since_ns = clock_now_ns(); self->view.joined < (size_t)harness->config->workers.workers;) {
        TRY(pause_and_look(self));
        if (self->now_ns - since_ns > START_NS)
            return status_errorf(SHOAL_DEADLINE_EXCEEDED, "only %zu workers joined", self->view.joined);
    }
    TRY(harness_start(harness, TARGET_CLIENT));
    uint64_t since_ns = self->view.progress_ns = self->now_ns;
    while (harness_process(harness, TARGET_CLIENT)->pid) {
        TRY(pause_and_look(self));
        TRY(inflict_due(self));
        TRY(advance_all(self));
        TRY(rerun_after_full_disk(self));
        if (patience_ns && self->now_ns - self->view.progress_ns > patience_ns)
            return status_errorf(SHOAL_DEADLINE_EXCEEDED, "the job hangs: no launch has finished for %.0f s",
                                 (double)patience_ns / NS_PER_S);
    }
    self->result->outcome = harness_process(harness, TARGET_CLIENT)->outcome;
    self->result->duration_ns = self->now_ns - since_ns;
    self->result->peak_bytes = self->view.peak_bytes;
    return NULL;
}

shoal_status_t trial_run(const harness_config_t *config, const char *folder, const fault_schedule_t *schedule,
                         uint64_t patience_ns, trial_result_t *out_result) {
    chaos_trial_t self = {.schedule = schedule, .result = out_result};
    *out_result = (trial_result_t){0};
    bool with_relay = false;
    VEC_EACH (fault, &schedule->faults)
        with_relay |= fault_traits(fault->kind)->on_network;
    shoal_status_t status = harness_open(&self.harness, config, folder, with_relay);
    if (!status)
        status = run(&self, patience_ns);
    view_close(&self.view);
    harness_close(&self.harness);
    VEC_FREE(&self.active);
    return status;
}
