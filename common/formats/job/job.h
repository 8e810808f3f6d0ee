/* A job file, read and checked against its programs and its data, with no cluster. docs/reference/job-file.md describes
 * it.
 *
 * To compile a job, take its programs in order: job_source, compile, then job_adopt_layout for each slot. So the
 * first program that has a variable decides its layout, and the others are told it. */
#pragma once

#include "common/base/arena.h"
#include "common/base/vec.h"
#include "schemas/messages.h"

typedef enum {
    JOB_PER_REPLICA, /* the next rows of a data set */
    JOB_DISTRIBUTED, /* a variable with a value for each replica */
    JOB_BROADCAST,
    JOB_VARIABLE,
    JOB_CONSTANT,
    JOB_SEED,
    JOB_STEP,
    JOB_MASK,  /* 1 for each real row of the batch, 0 for padding */
    JOB_COUNT, /* the number of real rows */
} job_kind_t;

typedef enum { JOB_WRAP, JOB_PAD, JOB_DROP } job_remainder_t;
typedef enum { JOB_REDUCE_NONE, JOB_REDUCE_SUM, JOB_REDUCE_MEAN } job_reduce_t;
typedef enum { JOB_ROLE_STEP, JOB_ROLE_INIT, JOB_ROLE_EVALUATE } job_role_t;

/* Where a value comes from: files, or numbers in the job file. See value.h. */
typedef struct job_value job_value_t;
typedef struct job_slot job_slot_t;

/* Rows that are drawn together: the arguments that name one `dataset`, or none. */
typedef struct {
    const char *name;
    int64_t rows;
    int64_t batch_rows; /* for one replica at one launch */
    const job_slot_t *first;
    bool all_bounded, marks_padding; /* the two ways for a program to know its real rows */
} job_dataset_t;

typedef struct {
    const char *name;
    bool distributed;
    shoal_shape_t shape;      /* on one replica */
    const job_value_t *value; /* its first value; NULL if the init program gives it */
    msg_layout_t layout;      /* no positions until job_adopt_layout */
    const job_slot_t *first;
    bool set_by_init;
    bool from_replica_0; /* replicas may update it differently */
} job_variable_t;

/* An argument, a result, or one tensor of the infeed or the outfeed. */
struct job_slot {
    const struct document_node *node;
    const char *noun; /* "argument", "result" and so on */
    const char *name; /* NULL for a result that is not reported */
    job_kind_t kind;
    shoal_shape_t shape; /* on one replica; a bounded dimension has its bound */
    bool refined;        /* the program leaves a dimension open, so `shape` comes from the job */
    bool open_batch;     /* its first dimension is one of those */
    bool bounded_batch;  /* the first dimension may be smaller */
    const char *sharding;
    bool mirrored, from_replica_0, fast_memory;
    job_value_t *value;
    const char *dataset_name;
    job_dataset_t *dataset;
    int64_t batch_rows;       /* for an open first dimension */
    int64_t stride;           /* not 0: rows are windows of one long sequence, this far apart */
    int64_t per_step;         /* batches that one launch draws; above 1 only in the infeed */
    const char *updates;      /* of a result */
    job_variable_t *variable; /* that the argument reads, or the result updates */
    job_reduce_t reduce;      /* of an evaluation's result */
};

typedef struct {
    job_slot_t *items;
    size_t count;
} job_slots_t;

typedef struct {
    const struct document_node *node;
    job_role_t role;
    const char *path;
    wire_BYTES bytes;
    int64_t every; /* runs at each step whose number plus one this divides; 0: only after the last */
    job_slots_t args, results, infeed, outfeed;
    wire_STRS options;      /* "key=value"; a NULL follows them */
    job_dataset_t *dataset; /* the first that it draws from, or NULL */
} job_program_t;

typedef struct {
    arena_t arena;
    const char *path, *name;
    int64_t replicas, cores;
    int64_t topology[4];
    wire_INTS assignment; /* the logical device at each position; none for the default */
    int64_t steps;        /* as given, or from the epochs */
    double epochs;        /* 0 if steps were given */
    uint64_t seed;
    bool shuffle;
    job_remainder_t remainder;
    int64_t copies;      /* 0: the default */
    uint64_t timeout_ns; /* of a step; 0: none */
    bool accounts_launches;
    double joules_per_byte; /* 0: the default */
    wire_INTS recorded_steps;
    bool records_nan; /* until the first is found */
    bool allows_nan;
    struct {
        bool asked_for;     /* by the job file */
        int64_t steps;      /* between two; or else */
        uint64_t period_ns; /* and with neither, there are none */
        int64_t keep;       /* 0: the default */
    } checkpoint;
    /* Those of a step in their order, then init and evaluate if the job has them. */
    VEC(job_program_t *) programs;
    job_program_t *init, *evaluate;
    VEC(job_variable_t *) variables;
    VEC(struct blob *) blobs;
    VEC(struct tensor_file *) files;
    size_t training_file_count; /* the first so many; only the evaluation reads the rest */
    size_t items;               /* towards MAX_JOB_ITEMS */
} job_t;

typedef struct {
    bool without_data;           /* opens only the files that a shape or a constant comes from: enough for a plan */
    const char *const *settings; /* "key=value" in place of the file's top-level keys, ended by NULL; may be NULL */
} job_load_options_t;

/* Every error is bad input, and names the file, the line, the cause and a remedy. */
SHOAL_MUST_USE shoal_status_t job_load(const char *path, const job_load_options_t *options, job_t **out_job);
void job_destroy(job_t **self);

static inline bool job_keeps_checkpoints(const job_t *self) {
    return self->checkpoint.steps || self->checkpoint.period_ns;
}

typedef struct {
    /* Of what decides the variables' values: programs, data, values and seed. Not of the job's length, or how it is
     * spread over devices. Stored checkpoints hold it, so it never changes. */
    uint64_t whole;
    bool is_sampled;       /* it leaves out parts of something large */
    uint64_t but_for_data; /* the same with the job's name, and without what is in its data files */
    uint64_t options;      /* of the rewrite's switches and the shardings, which decide only how sums round */
} job_digests_t;

job_digests_t job_digests(const job_t *self);

/* What the rewrite needs of one program. It is in the job's arena. */
SHOAL_MUST_USE shoal_status_t job_source(job_t *self, const job_program_t *program, msg_source_t *out_source);
/* Puts the job file and the program's line before an error of its compilation. Takes `status`. */
SHOAL_MUST_USE shoal_status_t job_locate(const job_program_t *program, shoal_status_t status);
/* For a result that the rewrite could not prove equal on all replicas: refuses it, unless replica 0's value is meant.
 */
SHOAL_MUST_USE shoal_status_t job_check_divergent(const job_t *self, const job_program_t *program, size_t result);
/* Copies a slot's layout, if it is a variable that has none yet. `index` counts the arguments, then the results. */
void job_adopt_layout(job_t *self, const job_program_t *program, size_t index, const msg_layout_t *layout);
