#include "common/formats/job/order.h"

#include <math.h>

order_t order_of(const job_t *job, const job_program_t *program, const job_dataset_t *dataset) {
    bool evaluates = program->role == JOB_ROLE_EVALUATE;
    uint64_t seed = hash_mix(job->seed);
    for (const char *c = dataset->name; *c; c++)
        seed = hash_mix(seed + (unsigned char)*c);
    return (order_t){.rows = dataset->rows,
                     .batch_rows = dataset->batch_rows,
                     .replicas = job->replicas,
                     .remainder = evaluates ? JOB_PAD : job->remainder,
                     .shuffle = job->shuffle && !evaluates,
                     .seed = seed};
}

static int64_t batches_per_epoch(const order_t *self) {
    int64_t full = self->batch_rows * self->replicas;
    return (self->rows + (self->remainder == JOB_PAD ? full - 1 : 0)) / full;
}

int64_t order_batches(const order_t *self, double epochs) {
    double batches = self->remainder == JOB_WRAP
                         ? epochs * (double)self->rows / (double)(self->batch_rows * self->replicas)
                         : epochs * (double)batches_per_epoch(self);
    /* 1.1 * 10 is a hair above 11. */
    return (int64_t)fmin(ceil(batches * (1 - 0x1p-50)), 0x1p62);
}

int64_t order_real_rows(const order_t *self, int64_t batch, int64_t replica) {
    if (self->remainder != JOB_PAD)
        return self->batch_rows;
    int64_t first = (batch % batches_per_epoch(self) * self->replicas + replica) * self->batch_rows;
    return MAX(0, MIN(self->batch_rows, self->rows - first));
}

/* A permutation of 0 to count - 1 that needs no memory: a Feistel network over the next power of four, applied again
 * until the result is in range. */
static uint64_t permute(uint64_t index, uint64_t count, uint64_t key) {
    enum { ROUNDS = 8 };
    int half_bits = 2;
    while ((count - 1) >> (2 * half_bits))
        half_bits++;
    uint64_t mask = (1ULL << half_bits) - 1;
    do {
        uint64_t left = index >> half_bits, right = index & mask, stream = key;
        for (int round = 0; round < ROUNDS; round++) {
            uint64_t next = (left + hash_mix(right ^ random_next(&stream))) & mask;
            left = right;
            right = next;
        }
        index = left << half_bits | right;
    } while (index >= count);
    return index;
}

int64_t order_row(const order_t *self, int64_t batch, int64_t replica, int64_t index) {
    int64_t full = self->batch_rows * self->replicas;
    int64_t epoch_rows = self->remainder == JOB_WRAP ? self->rows : batches_per_epoch(self) * full;
    unsigned __int128 drawn = (unsigned __int128)batch * full + replica * self->batch_rows + index;
    uint64_t epoch = (uint64_t)(drawn / epoch_rows), place = (uint64_t)(drawn % epoch_rows);
    return (int64_t)(self->shuffle ? permute(place, self->rows, hash_mix(self->seed + epoch)) : place);
}
