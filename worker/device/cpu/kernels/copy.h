/* Strided copies, for elements of any size. */
#pragma once

#include "worker/device/cpu/kernels/thunk.h"

typedef struct {
    int64_t size, from, to; /* strides in elements */
} cpu_copy_axis_t;

/* The last two axes are copied by one call, and the others count the calls. */
typedef struct {
    const cpu_isa_t *isa;
    size_t element_size;
    int rank;
    cpu_copy_axis_t *axes;
    int64_t plane_count;
    bool is_transpose;
} cpu_copy_t;

/* Two views of one shape. */
typedef struct {
    cpu_view_t from, to;
} cpu_patch_t;

/* The views' nodes and offsets play no part. */
cpu_copy_t cpu_copy_plan(cpu_graph_t *graph, size_t element_size, cpu_patch_t patch);
void cpu_copy_run(const cpu_copy_t *self, char *to, const char *from);
/* Where plane number `plane` starts, in elements. */
cpu_copy_axis_t cpu_copy_locate(const cpu_copy_t *self, int64_t plane);
/* Copies `count` elements of a merged view, from number `start` on, into a dense array. */
void cpu_copy_range(const cpu_isa_t *isa, char *out, cpu_view_t view, int64_t start, int64_t count);
/* Writes `rows` runs of `width` equal elements, taken from a dense array. */
void cpu_copy_spread(const cpu_isa_t *isa, size_t element_size, char *out, const char *in, int64_t rows, int64_t width);
/* Makes `output` the result of copying the patches, in order. */
void cpu_copy_thunk(cpu_graph_t *graph, cpu_node_t *output, const cpu_patch_t *patches, size_t count);
