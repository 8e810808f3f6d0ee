/* A fused loop: a list of instructions that is run on one tile of elements after another.
 *
 * A tile is a range of the row-major index, small enough for its values to stay in the first cache. A task is a run
 * of tiles. Both depend on the shapes alone, so no sum depends on the threads. */
#pragma once

#include "worker/device/cpu/fuse/fuse.h"

typedef enum { DO_LOAD, DO_IOTA, DO_MAP, DO_JIT, DO_SPREAD, DO_FOLD_ROWS, DO_ACCUMULATE, DO_STORE } cpu_action_t;

/* It also stands for the value that it makes. */
typedef struct {
    cpu_action_t action;
    bool per_row;          /* has one element for each row of the tile */
    bool is_invariant;     /* the same in every tile of a task */
    bool is_uniform;       /* one block, of equal elements */
    bool is_partial_fold;  /* a JIT-compiled map that folds each chunk to one vector, for a DO_FOLD_ROWS to finish */
    int64_t steady_period; /* if not 0: a load repeats that many elements all through each stretch */
    unsigned uniform_inputs;
    int element_size, input_count, inputs[3];
    cpu_fn_t fn;
    cpu_lane_t lane;
    cpu_map_fn *map;
    cpu_view_t view;    /* what a load reads */
    cpu_node_t *node;   /* the fold, or what is stored. A map with one writes straight into it */
    size_t slot;        /* the offset of its tile in the thread's scratch */
    size_t sums_offset; /* of an accumulator's sums, one set for each task, in the thunk's scratch */
    /* If not 0: after each so many elements, an accumulator carries its sums into totals, which are in its slot. */
    int64_t carry_period;
    int last_use;

    /* A JIT-compiled map is part of a run, which is called when its last instruction is reached. Its input may be per
     * row though it is not. */
    int run_start, fetched_by; /* the last is the start of a run */
    bool stays_in_register, ends_run, is_fetched_ahead;
    size_t code_offset;
} cpu_instruction_t;

typedef struct {
    cpu_thunk_t thunk;
    int64_t count, width, tile_size, task_size;
    int64_t chunk;          /* machine code folds each so many elements of a row to a vector of their own */
    int64_t stretch;        /* no tile crosses a multiple of this */
    int64_t fetch_distance; /* in elements */
    int instruction_count;
    cpu_instruction_t *instructions;
} cpu_loop_t;

cpu_thunk_t *cpu_loop_thunk(cpu_graph_t *graph, const cpu_group_t *group);
/* Sets the width, and the sizes of chunks, tiles, stretches and tasks. */
void cpu_loop_choose_tiles(cpu_loop_t *loop, const cpu_group_t *group);
/* For an accumulator of this fold. */
int64_t cpu_loop_carry_period(const cpu_loop_t *loop, const cpu_node_t *fold);
/* Whether every tile starts at a multiple of `period`. */
bool cpu_loop_keeps_thunk(const cpu_loop_t *loop, int64_t period);
/* For a load of the view. */
int64_t cpu_loop_steady_period(const cpu_loop_t *loop, cpu_view_t view);
void cpu_loop_jit(cpu_unit_t *unit, cpu_loop_t *loop);
SHOAL_MUST_USE shoal_status_t cpu_loop_run(const cpu_thunk_t *thunk, cpu_frame_t *frame, char *scratch);
