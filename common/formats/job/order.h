/* Which rows each launch gets: a pure function of the seed and the batch's number, so a job can start at any step. */
#pragma once

#include "common/formats/job/job.h"

typedef struct {
    int64_t rows, batch_rows, replicas;
    job_remainder_t remainder;
    bool shuffle;
    uint64_t seed;
} order_t;

/* An evaluation takes its rows in the file's order, and pads. */
order_t order_of(const job_t *job, const job_program_t *program, const job_dataset_t *dataset);
/* The batches that go through the data that many times. A batch has rows for every replica. */
int64_t order_batches(const order_t *self, double epochs);
/* How many of the replica's rows in that batch are real. They come first. */
int64_t order_real_rows(const order_t *self, int64_t batch, int64_t replica);
/* The place in the data of one of those real rows. */
int64_t order_row(const order_t *self, int64_t batch, int64_t replica, int64_t index);
