/* A region as the cpu device sees it: flat arrays (nodes), and strided views of them.
 *
 * Broadcasts, transposes, slices, reverses and most reshapes only make views. Maps and folds are fused into loops
 * later; every other node is the output of a thunk of its own. Equal maps, folds and copies are made once. */
#pragma once

#include "common/base/arena.h"
#include "common/base/blob.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/base/vec.h"
#include "common/tensor/dtype.h"
#include "worker/device/cpu/simd/isa.h"
#include "worker/device/cpu/threads.h"

#define CPU_MAX_AXES (2 * SHOAL_MAX_RANK) /* a tensor's, and a window's */
#define CPU_MAX_ROW 65536                 /* the longest row that a loop holds whole */

typedef struct cpu_node cpu_node_t;
typedef struct cpu_thunk cpu_thunk_t;
typedef struct cpu_group cpu_group_t;

typedef struct {
    int64_t size, stride; /* in elements */
} cpu_axis_t;

typedef struct {
    cpu_node_t *node; /* NULL for no view */
    int64_t offset;
    int rank;
    cpu_axis_t *axes; /* changed only by whoever has just made them */
} cpu_view_t;

typedef enum { NODE_PARAMETER, NODE_CONSTANT, NODE_IOTA, NODE_MAP, NODE_FOLD, NODE_OUTPUT } cpu_node_kind_t;

struct cpu_node {
    cpu_node_kind_t kind;
    shoal_dtype_t dtype;
    int64_t count;
    size_t id, element_size; /* ids rise from producers to consumers */

    /* A map or fold reads its inputs in row-major order; their axes are merged where they can be. */
    cpu_fn_t fn;
    cpu_lane_t lane;
    int input_count;
    cpu_view_t inputs[3];
    int64_t folded, inner; /* a fold's input is [count / inner, folded, inner] */
    cpu_thunk_t *thunk;    /* of an output */

    /* While compiling. */
    const struct ir_op *origin; /* the op that it was made for, or NULL */
    bool is_live, is_result, is_stored;
    cpu_group_t *group;
    size_t last_use; /* one more than the index of the thunk */

    /* Where it lives: in a blob of its own, or in the arena. A constant's blob is the program's for good. */
    bool has_blob;
    size_t arena_offset;
    blob_t *blob;
    char *data;
    size_t awaited, early; /* 0, or 1 + its index as an argument that is still to come, or as an early result */
};

typedef struct {
    cpu_node_t **items;
    size_t count;
} cpu_nodes_t;

/* What all the programs of one executable share. */
typedef struct {
    arena_t arena;
    const cpu_isa_t *isa;
    cpu_threads_t *threads;
    blob_pool_t *pool;
    VEC(blob_t *) constants;
    text_t code; /* of JIT-compiled loops, until it is mapped */
    blob_t *mapped_code;
    size_t thread_bytes; /* the most scratch that a thunk needs for each thread */
    bool is_parallel;    /* whether a thunk has more than one task */
} cpu_unit_t;

typedef struct {
    cpu_unit_t *unit;
    arena_t *arena;
    VEC(cpu_node_t *) nodes;
    map_t known;                /* by a hash of what they compute */
    const struct ir_op *origin; /* of the nodes that are made now */
} cpu_graph_t;

#define CPU_NO_VIEW ((cpu_view_t){0})

void cpu_graph_free(cpu_graph_t *self);
cpu_node_t *cpu_node_new(cpu_graph_t *self, cpu_node_kind_t kind, shoal_dtype_t dtype, int64_t count);
/* Takes the blob. */
cpu_node_t *cpu_node_constant(cpu_graph_t *self, shoal_dtype_t dtype, int64_t count, blob_t *blob);

/* An earlier output that was described by the same three views, or else `output` itself. */
cpu_node_t *cpu_node_share(cpu_graph_t *self, cpu_node_t *output, const cpu_view_t description[3]);

static inline size_t cpu_node_bytes(const cpu_node_t *node) {
    return node->count * node->element_size;
}

/* Whether a fold gives each row's result as soon as the row is read, so that the same loop can use it. */
static inline bool cpu_node_folds_rows(const cpu_node_t *node) {
    return node->kind == NODE_FOLD && node->inner == 1 && node->count > 1 && node->folded <= CPU_MAX_ROW;
}

/* Rank-0 constants. */
cpu_view_t cpu_scalar(cpu_graph_t *self, shoal_dtype_t dtype, const void *element);
cpu_view_t cpu_integer(cpu_graph_t *self, shoal_dtype_t dtype, int64_t value);
cpu_view_t cpu_real(cpu_graph_t *self, shoal_dtype_t dtype, double value);
/* The index along `axis` of a tensor of these sizes, as i32 or i64. */
cpu_view_t cpu_iota(cpu_graph_t *self, shoal_dtype_t dtype, int rank, const int64_t *sizes, int axis);

/* `fn` on the lanes of the inputs, which have one shape or rank 0. The result must be exact in `dtype`.
 * No view if the function does not exist for the lane, or an input is no view. */
cpu_view_t cpu_map(cpu_graph_t *self, cpu_fn_t fn, cpu_lane_t lane, shoal_dtype_t dtype, int count,
                   const cpu_view_t *inputs);
/* Folds away the axes whose bits are set. The result has the lane's own type. */
cpu_view_t cpu_fold(cpu_graph_t *self, cpu_fn_t fn, cpu_view_t input, uint64_t axes);
/* The same elements as all of one node, in row-major order: a copy if need be. */
cpu_view_t cpu_whole(cpu_graph_t *self, cpu_view_t view);
cpu_view_t cpu_reshape(cpu_graph_t *self, cpu_view_t view, int rank, const int64_t *sizes);
