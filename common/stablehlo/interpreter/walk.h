/* Index spaces: stepping through one while following offsets into arrays, and copying along it. */
#pragma once

#include "common/stablehlo/ir/attr.h"

#define WALK_ARRAYS 3

/* A zeroed walk_t has one point. Strides and offsets count elements. */
typedef struct {
    int rank;
    int64_t dims[SHOAL_MAX_RANK], index[SHOAL_MAX_RANK];
    int64_t strides[SHOAL_MAX_RANK][WALK_ARRAYS];
    int64_t at[WALK_ARRAYS];
} walk_t;

/* Adds a dimension inside those that are there. */
void walk_add(walk_t *self, int64_t size, int64_t stride0, int64_t stride1, int64_t stride2);
int64_t walk_count(const walk_t *self);
/* Drops dimensions of size 1 and joins those that are contiguous in every array. `index` loses its meaning. */
void walk_merge(walk_t *self);

/* To the next point in row-major order; from the last, back to the first. */
static inline void walk_next(walk_t *self) {
    for (int d = self->rank - 1; d >= 0; d--) {
        bool wraps = ++self->index[d] == self->dims[d];
        int64_t distance = wraps ? 1 - self->dims[d] : 1;
        for (int a = 0; a < WALK_ARRAYS; a++)
            self->at[a] += distance * self->strides[d][a];
        if (!wraps)
            return;
        self->index[d] = 0;
    }
}

#define WALK_EACH(walk) for (int64_t walk_left_ = walk_count(walk); walk_left_ > 0; walk_left_--, walk_next(walk))

/* out[at[0]] = in[at[1]] at each point, for elements of `size` bytes. Merges the walk. */
void walk_copy(walk_t *self, size_t size, void *out, const void *in);
/* out[i * out_stride] = in[i * in_stride] for i below `count`. */
void walk_copy_line(size_t size, void *out, int64_t out_stride, const void *in, int64_t in_stride, int64_t count);
/* out[i] = in[offsets[i]] for i below `count`. */
void walk_pick(size_t size, void *out, const void *in, const int64_t *offsets, int64_t count);

typedef struct {
    int64_t of[SHOAL_MAX_RANK];
} strides_t;

/* Row-major. */
strides_t walk_strides(int rank, const int64_t *dims);

/* A list of dimensions, by value. */
typedef struct {
    int count;
    int64_t items[SHOAL_MAX_RANK];
} dim_list_t;

void axes_append(dim_list_t *self, ir_ints_t list);
/* Appends, in order, the dimensions below `rank` that neither list has. */
void axes_append_others(dim_list_t *self, int rank, ir_ints_t first, ir_ints_t second);
/* The product of the listed dimensions' sizes. */
int64_t axes_size(const ir_type_t *type, ir_ints_t list);
/* Dimension d of `out` is dimension order[d] of `in`, whose sizes are `dims`. */
void walk_transpose(const dim_list_t *order, const int64_t *dims, size_t size, void *out, const void *in);
