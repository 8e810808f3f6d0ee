/* Thunks that run other programs, and the thunk that hands an op to the interpreter. All trade in blobs. */
#pragma once

#include "worker/device/cpu/program.h"

/* A program, and where its last arguments, the values that it uses from outside, are among a thunk's inputs. */
typedef struct {
    const cpu_program_t *program;
    size_t first_captured, captured_count;
} cpu_callee_t;

/* The first inputs are the values that the loop carries. */
cpu_thunk_t *cpu_while_thunk(cpu_graph_t *graph, cpu_callee_t condition, cpu_callee_t body);
/* The first input chooses: an i32 index, or a bool that is true for the first branch. */
cpu_thunk_t *cpu_branch_thunk(cpu_graph_t *graph, const cpu_callee_t *branches, size_t count);
/* The inputs are the op's operands, then `captured`. */
cpu_thunk_t *cpu_fallback_thunk(cpu_graph_t *graph, const ir_op_t *op, ir_value_t *const *captured,
                                size_t captured_count);
