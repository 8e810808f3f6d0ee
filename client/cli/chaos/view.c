#include "client/cli/chaos/view.h"

#include "common/base/clock.h"

#define ANSWER_NS NS_PER_S

void view_open(view_t *self, harness_t *harness) {
    *self = (view_t){.inquiry.address = arena_printf(&harness->arena, "127.0.0.1:%u",
                                                     harness_process(harness, TARGET_COORDINATOR)->port)};
}

void view_close(view_t *self) {
    inquiry_close(&self->inquiry);
}

/* Returns whether all that the coordinator lists are alive. */
static bool take_workers(view_t *self, harness_t *harness, const msg_cluster_status_t *answer) {
    bool all_alive = true;
    self->joined = 0;
    VEC_EACH (worker, &answer->workers) {
        harness_process_t *process = harness_find_worker(harness, worker->name, worker->domain);
        all_alive &= process && process->pid && !process->is_ending;
        self->joined += process && process != harness_process(harness, TARGET_NEWCOMER);
        self->peak_bytes = MAX(self->peak_bytes, worker->memory_used_bytes);
        if (process)
            process->presence = strcmp(worker->state, "set aside") == 0 ? PRESENCE_QUARANTINED : PRESENCE_JOINED;
    }
    return all_alive;
}

static void take_answer(view_t *self, harness_t *harness, const msg_cluster_status_t *answer) {
    bool all_alive = take_workers(self, harness, answer);
    uint64_t now_ns = clock_now_ns();
    VEC_EACH (job, &answer->jobs) {
        harness_process_t *rival = harness_process(harness, TARGET_RIVAL);
        if (strncmp(job->name, RIVAL_NAME, strlen(RIVAL_NAME)) == 0) {
            rival->presence = strcmp(job->name, rival->alias) == 0 ? PRESENCE_JOINED : rival->presence;
            continue;
        }
        if (strcmp(job->state, "running") != 0 || !job->launches)
            continue;
        self->is_safe = all_alive && !*job->reason;
        self->started_ns = self->started_ns ? self->started_ns : now_ns;
        self->progress_ns = job->launches != self->launches ? now_ns : self->progress_ns;
        self->launches = job->launches;
        self->newest_launch = MAX(self->newest_launch, job->newest_launch);
        self->step = job->step < INT64_MAX ? job->step : 0;
    }
}

shoal_status_t view_refresh(view_t *self, harness_t *harness, bool has_coordinator) {
    self->is_safe = false;
    for (int target = TARGET_FIRST; target < harness->config->workers.workers; target++)
        harness_process(harness, target)->presence = PRESENCE_UNKNOWN;
    if (!has_coordinator)
        return NULL;
    if (!self->inquiry.control)
        TRY(inquiry_open(&self->inquiry, self->inquiry.address, harness->config->keys));
    arena_t arena = {0};
    msg_cluster_status_t answer;
    shoal_status_t status = inquiry_ask(&self->inquiry, 0, ANSWER_NS, &arena, &answer);
    if (status) { /* its answer may yet come, and be taken for the next one's */
        inquiry_close(&self->inquiry);
        self->inquiry.session = 0;
    } else {
        take_answer(self, harness, &answer);
    }
    shoal_status_free(status);
    arena_clear(&arena);
    return NULL;
}
