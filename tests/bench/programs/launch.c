/* Times launches through the C API, on two workers of the cluster that SHOAL_COORDINATOR and SHOAL_KEYS name. It reads
 * requests from the pipe `0` in the folder that is its argument:
 *
 *     PROGRAM LAUNCHES WAIT_EVERY CHECKS
 *
 * PROGRAM is a file in that folder, with one argument and one result of 32-bit elements. Each launch takes the result
 * of the one before. The answer is the seconds that all took, a checksum if CHECKS is 1, and the bytes that went
 * between the workers. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shoal.h"
#include "tests/bench/programs/server.h"

enum { RANKS = 2, LONGEST_PROGRAM = 1 << 20 };

typedef struct {
    char name[256];
    shoal_program_t *program;
    shoal_buffer_t *operand;
} subject_t;

static void must(shoal_status_t status) {
    if (!status)
        return;
    fprintf(stderr, "launch: %s\n", shoal_status_message(status));
    exit(1);
}

static void *allocate(size_t size) {
    void *memory = malloc(size);
    if (!memory)
        abort();
    return memory;
}

static shoal_program_t *compile(shoal_job_t *job, const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        exit(1);
    }
    char *text = allocate(LONGEST_PROGRAM);
    shoal_compile_options_t options = {sizeof options, path, text, fread(text, 1, LONGEST_PROGRAM, file),
                                       .replicas = RANKS};
    shoal_program_t *program = NULL;
    must(shoal_compile(job, &options, &program));
    free(text);
    fclose(file);
    return program;
}

static shoal_buffer_t *put_operand(shoal_program_t *program) {
    shoal_shape_t shape = shoal_program_argument(program, 0)->shape;
    size_t size = shoal_shape_size(&shape), count = size / sizeof(int32_t);
    union {
        int32_t integer;
        float real;
    } *elements = allocate(RANKS * size);
    shoal_tensor_t values[RANKS];
    for (int rank = 0; rank < RANKS; rank++) {
        values[rank] = (shoal_tensor_t){shape, elements + rank * count};
        for (size_t i = 0; i < count; i++) {
            if (shape.dtype == SHOAL_F32)
                elements[rank * count + i].real = (float)operand_at(rank, i);
            else
                elements[rank * count + i].integer = operand_at(rank, i);
        }
    }
    shoal_buffer_t *buffer = NULL;
    must(shoal_put_argument(program, 0, values, RANKS, &buffer));
    free(elements);
    return buffer;
}

static void finish(shoal_event_t *event) {
    must(shoal_event_wait(event));
    shoal_event_release(event);
}

static shoal_buffer_t *run(const subject_t *subject, int launches, int wait_every) {
    shoal_buffer_t *value = shoal_buffer_retain(subject->operand);
    for (int done = 1; done <= launches; done++) {
        shoal_argument_t argument = {.buffer = value};
        shoal_launch_t launch = {sizeof launch, &argument, 1, &value, .result_count = 1};
        shoal_event_t *event = NULL;
        bool waits = done % wait_every == 0 || done == launches;
        must(shoal_execute(subject->program, &launch, waits ? &event : NULL));
        shoal_buffer_release(argument.buffer);
        if (waits)
            finish(event);
    }
    return value;
}

static uint32_t checksum_of(shoal_buffer_t *buffer) {
    shoal_shape_t shape = shoal_buffer_shape(buffer);
    size_t size = shoal_shape_size(&shape);
    void *elements = allocate(size);
    uint32_t sum = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        shoal_event_t *event = NULL;
        must(shoal_read(buffer, rank, elements, size, NULL, &event));
        finish(event);
        sum += checksum(rank, elements, size / sizeof(int32_t));
    }
    free(elements);
    return sum;
}

static uint64_t bytes_sent(shoal_job_t *job) {
    shoal_stats_t stats = {.struct_size = sizeof stats};
    shoal_job_stats(job, &stats);
    return stats.collective_bytes;
}

/* A snapshot at the end leaves nothing to run in the background of the next contender. */
static void serve(shoal_job_t *job, const subject_t *subject, int launches, int wait_every, int checks) {
    uint64_t sent_before = bytes_sent(job);
    double start = now_seconds();
    shoal_buffer_t *result = run(subject, launches, wait_every);
    double seconds = now_seconds() - start;
    uint32_t sum = checks ? checksum_of(result) : 0;
    shoal_buffer_release(result);
    must(shoal_job_snapshot(job));
    printf("%.9f %" PRIu32 " %" PRIu64 "\n", seconds, sum, bytes_sent(job) - sent_before);
    fflush(stdout);
}

static void drop(subject_t *subject) {
    shoal_buffer_release(subject->operand);
    shoal_program_release(subject->program);
}

static void prepare(shoal_job_t *job, const char *name, subject_t *subject) {
    drop(subject);
    snprintf(subject->name, sizeof subject->name, "%s", name);
    subject->program = compile(job, name);
    subject->operand = put_operand(subject->program);
    shoal_buffer_release(run(subject, 1, 1));
    must(shoal_job_snapshot(job));
}

int main(int argc, char **argv) {
    FILE *requests = argc == 2 && chdir(argv[1]) == 0 ? fopen("0", "r") : NULL;
    if (!requests) {
        perror("launch FOLDER");
        return 1;
    }
    shoal_job_options_t options = {sizeof options, getenv("SHOAL_COORDINATOR"), getenv("SHOAL_KEYS"), .devices = RANKS,
                                   .min_workers = RANKS};
    shoal_job_t *job = NULL;
    must(shoal_job_open(&options, &job));
    subject_t subject = {0};
    char name[sizeof subject.name];
    for (int launches, every, checks; fscanf(requests, "%255s %d %d %d", name, &launches, &every, &checks) == 4;) {
        if (strcmp(name, subject.name) != 0)
            prepare(job, name, &subject);
        serve(job, &subject, launches, every, checks);
    }
    drop(&subject);
    shoal_job_close(job);
    fclose(requests);
    return 0;
}
