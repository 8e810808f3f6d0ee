/* Putting off launches until a large snapshot has replaced the one before.
 *
 * Until then a worker holds both. A launch would add its temporaries, and soon a third version of the state, to that
 * peak. Where the snapshot and the launch need the same cores, little is lost by doing one after the other. */
#include "common/base/clock.h"
#include "worker/core/state.h"

/* A pause overruns if it takes this many times the snapshot's processor time: then the network is what it waits for. */
#define OVERRUN_FACTOR 2
#define MOST_OVERRUNS 3
#define PATIENCE_NS NS_PER_S

void worker_pause_plan(const worker_t *self, worker_job_t *job, const msg_snapshot_t *snapshot) {
    bool pays = self->options.host_memory && job->pause.overruns < MOST_OVERRUNS &&
                job->snapshot_bytes >= self->options.pause_from_bytes;
    job->pause.phase = snapshot->may_pause && pays ? PAUSE_DUE : PAUSE_NONE;
}

bool worker_pause_holds(const worker_t *self, worker_job_t *job, uint64_t sequence) {
    if (job->pause.phase == PAUSE_NONE || sequence <= job->snapshot.sequence)
        return false;
    if (job->pause.phase == PAUSE_DUE) {
        job->pause.phase = PAUSE_ON;
        job->pause.since_ns = self->awake_ns;
    }
    if (self->awake_ns - job->pause.since_ns < PATIENCE_NS + OVERRUN_FACTOR * job->pause.last_work_ns)
        return true;
    job->pause.phase = PAUSE_NONE;
    job->pause.overruns = MOST_OVERRUNS;
    return false;
}

void worker_pause_end(const worker_t *self, worker_job_t *job) {
    uint64_t work_ns = job->pause.last_work_ns = job->pause.work_ns;
    if (job->pause.phase == PAUSE_ON) {
        uint64_t taken_ns = self->awake_ns - job->pause.since_ns;
        job->snapshot.cost_ns += MAX(taken_ns, work_ns) - work_ns;
        job->pause.overruns = taken_ns > OVERRUN_FACTOR * work_ns ? job->pause.overruns + 1 : 0;
    }
    job->pause.phase = PAUSE_NONE;
    job->pause.work_ns = 0;
}
