/* How fast a job goes, where its time goes, and which workers the others wait for.
 *
 * A launch only adds to sums. They are looked at when a window ends, which is at the first launch to complete after
 * WINDOW_NS. A peer that waits for a straggler does so in a collective, so only the time spent computing is compared.
 */
#include <assert.h>
#include <stdio.h>

#include "coordinator/core/observe/private.h"

#define WINDOW_NS (500 * NS_PER_MS)
/* A worker lags if its excess is at least this, and this part of a launch. */
#define LEAST_LAG_NS NS_PER_MS
#define LEAST_LAG_SHARE 10
/* It is named after so many windows of lag in a row, and until there have been so many without. */
#define WINDOWS_TO_NAME 6
#define WINDOWS_TO_CLEAR 3

void pace_restart(cluster_job_t *job) {
    job->observe->history.window.start_ns = 0;
    job->observe->history.pace = (msg_pace_t){};
    VEC_EACH (entry, &job->members) {
        member_t *member = *entry;
        if (member->observe->timing.job != job->id)
            member->observe->timing = (member_timing_t){.job = job->id};
        member->observe->timing.devices = 0;
    }
    for (size_t device = 0; device < job->open->spec.devices; device++)
        job->members.items[job->member_of[device]]->observe->timing.devices++;
}

void pace_on_done(member_t *member, const msg_cost_t *cost, bool on_all) {
    member_window_t *window = &member->observe->timing.window;
    window->spent.compute_ns += cost->compute_ns;
    window->spent.collective_ns += cost->collective_ns;
    window->spent.input_ns += cost->transfer_ns;
    window->joint_launches += on_all;
    window->joint_compute_ns += on_all ? cost->compute_ns : 0;
    window->joint_ns += on_all ? cost->compute_ns + cost->collective_ns : 0;
}

static int compare_numbers(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The lower median, so that of two workers the faster sets the standard. */
static uint64_t typical_compute_ns(const cluster_job_t *job, bool per_device) {
    assert(job->members.count);
    size_t count = job->members.count;
    uint64_t *times = NEW_ARRAY(uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        const member_timing_t *timing = &job->members.items[i]->observe->timing;
        times[i] = timing->window.joint_compute_ns / timing->window.joint_launches;
        times[i] /= per_device ? MAX(timing->devices, 1) : 1;
    }
    qsort(times, count, sizeof *times, compare_numbers);
    uint64_t median = times[(count - 1) / 2];
    free(times);
    return median;
}

/* For each launch. A worker that carries more logical devices than others may take as much longer. */
static uint64_t excess_ns(const member_timing_t *timing, uint64_t per_worker_ns, uint64_t per_device_ns) {
    const member_window_t *window = &timing->window;
    uint64_t own_ns = window->joint_compute_ns / window->joint_launches;
    uint64_t due_ns = MAX(per_worker_ns, per_device_ns * timing->devices);
    uint64_t least_ns = MAX(LEAST_LAG_NS, window->joint_ns / window->joint_launches / LEAST_LAG_SHARE);
    return own_ns >= due_ns + least_ns ? own_ns - due_ns : 0;
}

static void judge(coordinator_t *self, cluster_job_t *job, member_t *member, uint64_t lag_ns) {
    member_timing_t *timing = &member->observe->timing;
    if (!lag_ns == !timing->lag_ns) {
        timing->lag_ns = lag_ns;
        timing->contrary_windows = 0;
        return;
    }
    if (++timing->contrary_windows < (lag_ns ? WINDOWS_TO_NAME : WINDOWS_TO_CLEAR))
        return;
    timing->lag_ns = lag_ns;
    timing->contrary_windows = 0;
    if (lag_ns)
        timeline_add(self, TIMELINE_straggler, job, member, "worker %s takes %s longer each step than its peers",
                     member->identity->name, label_duration(lag_ns).text);
    else
        timeline_add(self, TIMELINE_straggler_cleared, job, member, "worker %s keeps up again", member->identity->name);
}

static void judge_workers(coordinator_t *self, cluster_job_t *job) {
    VEC_EACH (member, &job->members)
        if (!(*member)->observe->timing.window.joint_launches)
            return;
    uint64_t per_worker_ns = typical_compute_ns(job, false), per_device_ns = typical_compute_ns(job, true), most_ns = 0;
    VEC_EACH (member, &job->members)
        most_ns = MAX(most_ns, excess_ns(&(*member)->observe->timing, per_worker_ns, per_device_ns));
    VEC_EACH (member, &job->members) {
        const member_timing_t *timing = &(*member)->observe->timing;
        uint64_t lag_ns = excess_ns(timing, per_worker_ns, per_device_ns);
        /* One that lags a little still spends its time waiting for one that lags a lot. */
        judge(self, job, *member,
              lag_ns < most_ns / 2 ? 0 : lag_ns * timing->window.joint_launches / job->observe->history.window.steps);
    }
}

static void end_window(coordinator_t *self, cluster_job_t *job) {
    assert(job->observe->history.window.steps);
    job_history_t *history = &job->observe->history;
    uint64_t steps = history->window.steps, count = job->members.count;
    msg_pace_t mean = {.step_ns = (self->now_ns - history->window.start_ns) / steps};
    VEC_EACH (member, &job->members) {
        msg_pace_t spent = (*member)->observe->timing.window.spent, *own = &(*member)->observe->timing.pace;
        *own = (msg_pace_t){.step_ns = mean.step_ns,
                            .compute_ns = spent.compute_ns / steps,
                            .collective_ns = spent.collective_ns / steps,
                            .input_ns = spent.input_ns / steps};
        mean.compute_ns += own->compute_ns / count;
        mean.collective_ns += own->collective_ns / count;
        mean.input_ns += own->input_ns / count;
    }
    history->pace = mean;
    curve_add(&history->step_seconds, history->step ? history->step : job->observe->launches,
              (double)mean.step_ns / NS_PER_S);
    judge_workers(self, job);
}

void pace_on_launch(coordinator_t *self, cluster_job_t *job, uint64_t step) {
    job_history_t *history = &job->observe->history;
    if ((int64_t)step < 0) /* an init program */
        return;
    /* A client that numbers no steps has one for each launch. */
    history->window.steps += step != history->step || !step;
    history->step = step;
    if (history->window.start_ns && (self->now_ns - history->window.start_ns < WINDOW_NS || !history->window.steps))
        return;
    if (history->window.start_ns)
        end_window(self, job);
    history->window.start_ns = self->now_ns;
    history->window.steps = 0;
    VEC_EACH (member, &job->members)
        (*member)->observe->timing.window = (member_window_t){0};
}

void pace_on_progress(const coordinator_t *self, cluster_job_t *job, const msg_progress_t *progress) {
    job_history_t *history = &job->observe->history;
    history->total_steps = progress->total_steps;
    history->checkpoint_age_ns = progress->checkpoint_age_ns;
    history->checkpoint_failures = progress->checkpoint_failures;
    history->reported_ns = self->now_ns;
    if (!*progress->loss_name)
        return;
    snprintf(history->loss_name, sizeof history->loss_name, "%s", progress->loss_name);
    history->loss = progress->loss;
    curve_add(&history->losses, progress->steps, progress->loss);
}
