/* Times Open MPI's collectives. Each rank reads requests from its own pipe in the folder that is its argument:
 *
 *     COLLECTIVE OPERAND_ELEMENTS REPEATS CHECKS
 *
 * Rank 0 answers with the seconds that all the repeats took. The first request of its kind has CHECKS 1: it makes the
 * buffers, warms up, and gets a checksum too. */
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "tests/bench/programs/server.h"

typedef struct {
    int rank, ranks;
    int count; /* of the operand's elements */
    float *operand, *result;
} buffers_t;

enum { HUGE_PAGE_BYTES = 2 << 20 };

/* In huge pages where it is large, as a worker's buffers are. */
static float *allocate(size_t count) {
    size_t size = sizeof(float) * count;
    void *memory = NULL;
    if (posix_memalign(&memory, size >= 2 * (size_t)HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 64, size) != 0)
        abort();
    if (size >= 2 * (size_t)HUGE_PAGE_BYTES) {
        madvise(memory, size, MADV_DONTNEED); /* the heap may have had small pages here */
        madvise(memory, size, MADV_HUGEPAGE);
    }
    return memory;
}

static void resize(buffers_t *self, int count) {
    free(self->operand);
    free(self->result);
    self->count = count;
    self->operand = allocate(count);
    self->result = allocate((size_t)count * self->ranks);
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
        MPI_Reduce_scatter(self->operand, self->result, (const int[]){part, part}, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        return part;
    }
    MPI_Alltoall(self->operand, part, MPI_FLOAT, self->result, part, MPI_FLOAT, MPI_COMM_WORLD);
    return count;
}

static void serve(buffers_t *self, const char *collective, int repeats, int checks) {
    int count = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now_seconds();
    for (int i = 0; i < repeats; i++)
        count = run(self, collective);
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
    mallopt(M_MMAP_MAX, 0); /* MPI's temporary buffers then take no page faults */
    mallopt(M_TRIM_THRESHOLD, -1);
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
        if (checks) {
            resize(&buffers, count);
            run(&buffers, collective);
        }
        serve(&buffers, collective, repeats, checks);
    }
    fclose(requests);
    free(buffers.operand);
    free(buffers.result);
    MPI_Finalize();
    return 0;
}
