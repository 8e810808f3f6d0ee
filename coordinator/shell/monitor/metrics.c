#include "coordinator/shell/monitor/metrics.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/clock.h"
#include "common/base/vec.h"
#include "common/observe/metrics/metrics.h"

static double seconds(uint64_t ns) {
    return (double)ns / NS_PER_S;
}

static label_t job_id(uint64_t job) {
    label_t label = {""};
    if (job)
        snprintf(label.text, sizeof label.text, "%016" PRIx64, job);
    return label;
}

/* Every state has a sample, so that a count that falls to zero is seen to. */
#define COUNT_BY_STATE(list, ...) \
    for (const char *const *state = LABELS(__VA_ARGS__); *state; state++) { \
        size_t count = 0; \
        VEC_EACH (item, &(list)) \
            count += strcmp(item->state, *state) == 0; \
        metrics_sample(out, LABELS("state", *state), (double)count); \
    }

static void write_cluster(metrics_t *out, const msg_cluster_status_t *status) {
    metrics_gauge(out, "shoal_workers", "Workers in each state.");
    COUNT_BY_STATE(status->workers, "idle", "assigned", "busy", "draining", "set aside")
    metrics_gauge(out, "shoal_jobs", "Jobs in each state.");
    COUNT_BY_STATE(status->jobs, "waiting", "restoring", "running", "detached")
    metrics_counter(out, "shoal_events_total", "Events of the timeline, by kind.");
    VEC_EACH (count, &status->event_counts)
        metrics_sample(out, LABELS("kind", count->kind), (double)count->count);
    metrics_counter(out, "shoal_compiles_total", "Programs that were rewritten.");
    metrics_sample(out, NULL, (double)status->compiles);
    metrics_counter(out, "shoal_plan_cache_hits_total", "Programs whose plan was in the cache.");
    metrics_sample(out, NULL, (double)status->cache_hits);
}

#define EACH_WORKER(declare, family, help, value) \
    declare(out, family, help); \
    VEC_EACH (worker, &status->workers) \
    metrics_sample(out, LABELS("worker", worker->name), (double)(value))

static void write_workers(metrics_t *out, const msg_cluster_status_t *status) {
    metrics_gauge(out, "shoal_worker_info", "Always 1; the labels say what and where the worker is.");
    VEC_EACH (worker, &status->workers)
        metrics_sample(out,
                       LABELS("worker", worker->name, "domain", worker->domain, "device", worker->device, "job_id",
                              job_id(worker->job).text),
                       1);
    EACH_WORKER(metrics_gauge, "shoal_worker_set_aside", "1 while it is kept from jobs.",
                strcmp(worker->state, "set aside") == 0);
    EACH_WORKER(metrics_gauge, "shoal_worker_lag_seconds",
                "How much longer than its peers a straggler takes each step; 0 for any other worker.",
                seconds(worker->lag_ns));
    EACH_WORKER(metrics_gauge, "shoal_worker_memory_used_bytes", "In tensors.", worker->memory_used_bytes);
    EACH_WORKER(metrics_gauge, "shoal_worker_memory_limit_bytes", "Its budget.", worker->memory_limit_bytes);
    EACH_WORKER(metrics_counter, "shoal_worker_launches_total", "That it completed.", worker->launches);
    EACH_WORKER(metrics_counter, "shoal_worker_compute_seconds_total", "That launches computed.",
                seconds(worker->compute_ns));
    EACH_WORKER(metrics_counter, "shoal_worker_collective_seconds_total",
                "That launches spent in collectives, which includes waiting for peers.",
                seconds(worker->collective_ns));
}

#define JOB_LABELS "job_id", job_id(job->job).text, "job_name", job->name, "user", job->user
#define EACH_JOB(declare, family, help, condition, value) \
    declare(out, family, help); \
    VEC_EACH (job, &status->jobs) \
        if (condition) \
    metrics_sample(out, LABELS(JOB_LABELS), (double)(value))

static void write_step_parts(metrics_t *out, const msg_job_status_t *job) {
    msg_pace_t pace = job->pace;
    uint64_t busy_ns = pace.compute_ns + pace.collective_ns + pace.input_ns;
    metrics_sample(out, LABELS(JOB_LABELS, "part", "compute"), seconds(pace.compute_ns));
    metrics_sample(out, LABELS(JOB_LABELS, "part", "collectives"), seconds(pace.collective_ns));
    metrics_sample(out, LABELS(JOB_LABELS, "part", "input"), seconds(pace.input_ns));
    metrics_sample(out, LABELS(JOB_LABELS, "part", "idle"), seconds(MAX(pace.step_ns, busy_ns) - busy_ns));
}

static bool is_running(const msg_job_status_t *job) {
    return strcmp(job->state, "running") == 0;
}

static void write_jobs(metrics_t *out, const msg_cluster_status_t *status) {
    metrics_gauge(out, "shoal_job_state", "Always 1; a label has the state.");
    VEC_EACH (job, &status->jobs)
        metrics_sample(out, LABELS(JOB_LABELS, "state", job->state), 1);
    EACH_JOB(metrics_gauge, "shoal_job_devices", "Logical devices.", true, job->devices);
    EACH_JOB(metrics_gauge, "shoal_job_workers", "That compute for it.", true, job->workers.count);
    EACH_JOB(metrics_gauge, "shoal_job_step", "Of its newest launch.", true, (int64_t)job->step);
    EACH_JOB(metrics_gauge, "shoal_job_planned_steps", "As its client reports.", job->total_steps, job->total_steps);
    EACH_JOB(metrics_gauge, "shoal_job_loss", "As its client reports.", *job->loss_name, job->loss);
    EACH_JOB(metrics_gauge, "shoal_job_step_seconds", "What a step has taken of late.", job->pace.step_ns,
             seconds(job->pace.step_ns));
    metrics_gauge(out, "shoal_job_step_part_seconds", "Where a step's time has gone of late, on the mean worker.");
    VEC_EACH (job, &status->jobs)
        if (job->pace.step_ns)
            write_step_parts(out, job);
    EACH_JOB(metrics_gauge, "shoal_job_stalled_seconds", "For which workers have had work, and completed none.",
             is_running(job), seconds(job->stalled_ns));
    EACH_JOB(metrics_gauge, "shoal_job_missing_copies", "Copies of its state that lack a failure domain of their own.",
             is_running(job), job->missing_copies);
    EACH_JOB(metrics_gauge, "shoal_job_checkpoint_age_seconds",
             "Of its last good checkpoint, or of its run if it has none.", job->checkpoint_age_ns,
             seconds(job->checkpoint_age_ns));
    EACH_JOB(metrics_gauge, "shoal_job_failed_checkpoints", "Since the last good one.", job->checkpoint_age_ns,
             job->checkpoint_failures);
    EACH_JOB(metrics_counter, "shoal_job_launches_total", "Completed, replays included.", true, job->launches);
    EACH_JOB(metrics_counter, "shoal_job_recoveries_total", "From faults.", true, job->recoveries);
    EACH_JOB(metrics_counter, "shoal_job_recovery_seconds_total", "From each fault until the job ran again.", true,
             seconds(job->recovering_ns));
}

void cluster_metrics_write(text_t *out_text, const msg_cluster_status_t *status) {
    metrics_t out = {.text = out_text};
    metrics_of_process(&out, "coordinator", status->started_ms * NS_PER_MS);
    write_cluster(&out, status);
    write_workers(&out, status);
    write_jobs(&out, status);
}
