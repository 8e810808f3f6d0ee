/* Times Open MPI's collectives. Each rank reads requests from its own pipe in the folder that is its argument:
 *
 *     COLLECTIVE OPERAND_ELEMENTS REPEATS CHECKS
 *
 * Rank 0 answers with the seconds that all the repeats took, and with a checksum if CHECKS is 1. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/programs/server.h"

typedef struct {
    int rank, ranks;
    int count; /* of the operand's elements */
    float *operand, *result;
} buffers_t;

static void resize(buffers_t *self, int count) {
    if (self->count == count)
        return;
    free(self->operand);
    free(self->result);
    self->count = count;
    self->operand = malloc(sizeof(float) * count);
    self->result = malloc(sizeof(float) * count * self->ranks);
    if (!self->operand || !self->result)
        abort();
    for (int i = 0; i < count; i++)
        self->operand[i] = (float)operand_at(self->rank, i);
}

/* Returns the count of the result's elements. An error ends the process, by MPI's default. */
static int run(const buffers_t *self, const char *collective) {
    int count = self->count, part = count / self->ranks;
    if (strcmp(collective, "all_reduce") == 0) {
        MPI_Allreduce(self->operand, self->result, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        return count;
    }
    if (strcmp(collective, "all_gather") == 0) {
        MPI_Allgather(self->operand, count, MPI_FLOAT, self->result, count, MPI_FLOAT, MPI_COMM_WORLD);
        return count * self->ranks;
    }
    if (strcmp(collective, "reduce_scatter") == 0) {
        MPI_Reduce_scatter_block(self->operand, self->result, part, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        return part;
    }
    MPI_Alltoall(self->operand, part, MPI_FLOAT, self->result, part, MPI_FLOAT, MPI_COMM_WORLD);
    return count;
}

static void serve(buffers_t *self, const char *collective, int repeats, int checks) {
    int count = run(self, collective);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now_seconds();
    for (int i = 0; i < repeats; i++)
        run(self, collective);
    double own_seconds = now_seconds() - start, seconds = 0;
    uint32_t own_sum = checks ? checksum(self->rank, self->result, count) : 0, sum = 0;
    MPI_Reduce(&own_seconds, &seconds, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    MPI_Reduce(&own_sum, &sum, 1, MPI_UINT32_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (self->rank == 0)
        printf("%.9f %u\n", seconds, sum);
    fflush(stdout);
}

int main(int argc, char **argv) {
    buffers_t buffers = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &buffers.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &buffers.ranks);
    char path[4096], collective[32];
    snprintf(path, sizeof path, "%s/%d", argc == 2 ? argv[1] : ".", buffers.rank);
    FILE *requests = fopen(path, "r");
    if (!requests) {
        perror(path);
        return 1;
    }
    for (int count, repeats, checks; fscanf(requests, "%31s %d %d %d", collective, &count, &repeats, &checks) == 4;) {
        resize(&buffers, count);
        serve(&buffers, collective, repeats, checks);
    }
    fclose(requests);
    free(buffers.operand);
    free(buffers.result);
    MPI_Finalize();
    return 0;
}
