/* Random programs on i32 tensors, whose wrapping arithmetic gives the same bits in any order. */
#pragma once

#include "common/base/text.h"
#include "common/base/vec.h"
#include "common/tensor/shape.h"

#define GENERATED_MAX_RANK 4
#define TYPE(tensor) type_text(&(tensor)).text
#define ITEMS(items, count) list_text(items, count).text
#define SCALAR "tensor<i32>"
#define MOST_ELEMENTS 4000

typedef struct {
    int id, rank;
    int64_t dims[GENERATED_MAX_RANK + 1];
} tensor_t;

typedef struct {
    int axis_count;
    int64_t sizes[4];
    int64_t devices[64]; /* the core of each of its devices */
} test_mesh_t;

typedef struct {
    uint64_t random;
    int64_t cores;
    bool plain;  /* for one core: manual computations are written out as what they compute */
    bool shardy; /* else XLA's notation */
    int mesh_count, next_id, depth;
    test_mesh_t meshes[3];
    text_t signature, body;
    VEC(tensor_t) arguments;
    VEC(tensor_t) pool; /* the values in scope */
} generator_t;

/* The same seed gives the same computation, plain or not. Returns the text, for free(). */
char *generate_program(uint64_t seed, bool plain, int64_t *out_cores);

/* From `low` to `high`, both included. */
int64_t pick(generator_t *self, int64_t low, int64_t high);
label_t type_text(const tensor_t *tensor);
label_t list_text(const int64_t *items, int count);
/* Writes "%id = <format>", and returns the tensor with that id. */
tensor_t define(generator_t *self, tensor_t shape, const char *format, ...) PRINTF_LIKE(3);
int64_t elements(tensor_t x);
int any_dim(generator_t *self, tensor_t x);
tensor_t number(generator_t *self, int64_t value);
/* A region that applies this op to two scalars. */
label_t combiner(const char *name);
/* A value of that shape: one in scope, or a new argument. */
tensor_t value_like(generator_t *self, tensor_t shape);
tensor_t constrain(generator_t *self, tensor_t x);
/* Applies a random op to `x`. */
tensor_t apply_random_op(generator_t *self, tensor_t x);
/* A few slices, pads, concatenations, reversals, and reads and writes of blocks. */
tensor_t move_elements(generator_t *self, tensor_t x);
/* The sum over one dimension, in a manual computation unless the program is plain. */
tensor_t sum_manually(generator_t *self, tensor_t x);
