#include "common/stablehlo/interpreter/walk.h"

#include <assert.h>
#include <string.h>

void walk_add(walk_t *self, int64_t size, int64_t stride0, int64_t stride1, int64_t stride2) {
    assert(self->rank < SHOAL_MAX_RANK);
    int d = self->rank++;
    self->dims[d] = size;
    self->strides[d][0] = stride0;
    self->strides[d][1] = stride1;
    self->strides[d][2] = stride2;
}

int64_t walk_count(const walk_t *self) {
    int64_t count = 1;
    for (int d = 0; d < self->rank; d++)
        count *= self->dims[d];
    return count;
}

void walk_merge(walk_t *self) {
    int rank = 0;
    for (int d = 0; d < self->rank; d++) {
        if (self->dims[d] == 1)
            continue;
        bool joins = rank > 0;
        for (int a = 0; a < WALK_ARRAYS && joins; a++)
            joins = self->strides[rank - 1][a] == self->strides[d][a] * self->dims[d];
        if (joins)
            self->dims[rank - 1] *= self->dims[d];
        else
            self->dims[rank++] = self->dims[d];
        memmove(self->strides[rank - 1], self->strides[d], sizeof self->strides[d]);
    }
    self->rank = rank;
}

/* A constant size turns the memcpy into a move. */
#define FOR_SIZE(size, loop) \
    switch (size) { \
    case 1: loop(1); break; \
    case 2: loop(2); break; \
    case 4: loop(4); break; \
    case 8: loop(8); break; \
    default: loop((int64_t)(size)); \
    }

void walk_copy_line(size_t size, void *out, int64_t out_stride, const void *in, int64_t in_stride, int64_t count) {
    if (out_stride == 1 && in_stride == 1 && count > 1) {
        memcpy(out, in, count * size);
        return;
    }
#define COPY(bytes) \
    for (int64_t i = 0; i < count; i++) \
    memcpy((char *)out + i * out_stride * (bytes), (const char *)in + i * in_stride * (bytes), bytes)
    FOR_SIZE(size, COPY)
#undef COPY
}

void walk_pick(size_t size, void *out, const void *in, const int64_t *offsets, int64_t count) {
#define PICK(bytes) \
    for (int64_t i = 0; i < count; i++) \
    memcpy((char *)out + i * (bytes), (const char *)in + offsets[i] * (bytes), bytes)
    FOR_SIZE(size, PICK)
#undef PICK
}

void walk_copy(walk_t *self, size_t size, void *out, const void *in) {
    if (walk_count(self) == 0)
        return;
    walk_merge(self);
    if (self->rank == 0) {
        walk_copy_line(size, out, 0, in, 0, 1);
        return;
    }
    int inner = --self->rank;
    WALK_EACH (self)
        walk_copy_line(size, (char *)out + self->at[0] * (int64_t)size, self->strides[inner][0],
                       (const char *)in + self->at[1] * (int64_t)size, self->strides[inner][1], self->dims[inner]);
    self->rank++;
}

strides_t walk_strides(int rank, const int64_t *dims) {
    strides_t strides = {0};
    int64_t stride = 1;
    for (int d = rank - 1; d >= 0; d--) {
        strides.of[d] = stride;
        stride *= dims[d];
    }
    return strides;
}

void axes_append(dim_list_t *self, ir_ints_t list) {
    assert(self->count + list.count <= SHOAL_MAX_RANK);
    for (size_t i = 0; i < list.count; i++)
        self->items[self->count++] = list.items[i];
}

static bool contains(ir_ints_t list, int64_t value) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] == value)
            return true;
    return false;
}

void axes_append_others(dim_list_t *self, int rank, ir_ints_t first, ir_ints_t second) {
    for (int64_t d = 0; d < rank; d++)
        if (!contains(first, d) && !contains(second, d))
            axes_append(self, (ir_ints_t){&d, 1});
}

int64_t axes_size(const ir_type_t *type, ir_ints_t list) {
    int64_t size = 1;
    for (size_t i = 0; i < list.count; i++)
        size *= type->dims[list.items[i]];
    return size;
}

void walk_transpose(const dim_list_t *order, const int64_t *dims, size_t size, void *out, const void *in) {
    int64_t out_dims[SHOAL_MAX_RANK] = {0};
    for (int d = 0; d < order->count; d++)
        out_dims[d] = dims[order->items[d]];
    strides_t from = walk_strides(order->count, dims), to = walk_strides(order->count, out_dims);
    walk_t walk = {0};
    for (int d = 0; d < order->count; d++)
        walk_add(&walk, out_dims[d], to.of[d], from.of[order->items[d]], 0);
    walk_copy(&walk, size, out, in);
}
