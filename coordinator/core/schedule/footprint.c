/* The size of a job's state, from the manifests of its snapshots.
 *
 * The scheduler asks how much the fullest worker would hold, for many numbers of workers. A tensor that is equal on all
 * devices is stored once on a worker, however many of them it carries. The rest is summed by device, sorted, and kept
 * as running sums, so that the worst case for any k devices is one look-up. Devices with 5, 1, 3 and 3 bytes give
 * 5, 8, 11, 12. */
#include <assert.h>

#include "common/tensor/layout.h"
#include "coordinator/core/schedule/private.h"

/* A job's share follows a smaller snapshot only after this time, or state that swells and shrinks would keep it moving.
 */
#define PEAK_NS (10 * NS_PER_S)

static uint64_t add(uint64_t a, uint64_t b) {
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

/* A worker refuses a shape that is not valid when it comes to restore it. */
static uint64_t shard_bytes(const msg_shard_t *shard) {
    shoal_shape_t shape;
    shoal_status_t status = shape_from_message(&shard->shape, &shape);
    uint64_t bytes = status ? 0 : shoal_shape_size(&shape);
    shoal_status_free(status);
    return bytes;
}

static int falling(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first < second) - (first > second);
}

void bytes_sort_falling(uint64_t *bytes, size_t count) {
    if (count)
        qsort(bytes, count, sizeof *bytes, falling);
}

static void take_as_peak(const coordinator_t *self, cluster_job_t *job) {
    footprint_t *peak = &job->schedule->recent_peak;
    peak->shared_bytes = job->schedule->footprint.shared_bytes;
    peak->total_bytes = job->schedule->footprint.total_bytes;
    peak->fullest.count = 0;
    VEC_EACH (bytes, &job->schedule->footprint.fullest)
        VEC_PUSH(&peak->fullest, *bytes);
    job->schedule->peak_ns = self->now_ns;
}

/* How many devices hold one value of one id. Equal values of different ids count apart, since they seldom stay equal.
 */
typedef struct {
    size_t devices;
    bool is_counted;
} value_spread_t;

void footprint_measure(const coordinator_t *self, cluster_job_t *job, const msg_shard_t *shards, size_t count) {
    assert(job->open->spec.devices >= 1);
    size_t devices = job->open->spec.devices;
    value_spread_t *spreads = NEW_ARRAY(value_spread_t, count), **spread_of = NEW_ARRAY(value_spread_t *, count);
    map_t firsts = {0};
    for (size_t s = 0; s < count; s++) {
        uint64_t key = hash_mix(shards[s].id) + shards[s].digest.low;
        spread_of[s] = map_get(&firsts, key);
        if (!spread_of[s])
            map_put(&firsts, key, spread_of[s] = &spreads[s]);
        spread_of[s]->devices += shards[s].devices.count;
    }
    footprint_t *footprint = &job->schedule->footprint;
    footprint->shared_bytes = 0;
    VEC_RESERVE(&footprint->fullest, devices);
    footprint->fullest.count = devices;
    uint64_t *fullest = memset(footprint->fullest.items, 0, devices * sizeof *fullest);
    for (size_t s = 0; s < count; s++) {
        bool is_shared = devices > 1 && spread_of[s]->devices >= devices;
        uint64_t bytes = is_shared && spread_of[s]->is_counted ? 0 : shard_bytes(&shards[s]);
        spread_of[s]->is_counted = true;
        if (is_shared)
            footprint->shared_bytes = add(footprint->shared_bytes, bytes);
        for (size_t d = 0; !is_shared && d < shards[s].devices.count; d++)
            fullest[shards[s].devices.items[d]] = add(fullest[shards[s].devices.items[d]], bytes);
    }
    bytes_sort_falling(fullest, devices);
    for (size_t i = 1; i < devices; i++)
        fullest[i] = add(fullest[i - 1], fullest[i]);
    footprint->total_bytes = add(footprint->shared_bytes, fullest[devices - 1]);
    if (footprint->total_bytes >= job->schedule->recent_peak.total_bytes ||
        job->schedule->recent_peak.fullest.count != devices)
        take_as_peak(self, job);
    map_free(&firsts);
    free(spread_of);
    free(spreads);
}

void footprint_review(const coordinator_t *self, cluster_job_t *job) {
    if (self->now_ns - job->schedule->peak_ns >= PEAK_NS)
        take_as_peak(self, job);
}
