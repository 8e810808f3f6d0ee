/* A loaded plan: for each function, a flat list of instructions over numbered slots that hold the device's buffers.
 *
 * Tokens have no slots. They only order the instructions. */
#pragma once

#include "worker/collective/collective.h"
#include "worker/execute/executor.h"

typedef struct {
    device_executable_t *executable;
    device_t *device;
    bool is_shareable;     /* equal inputs give equal results, and nothing else happens */
    shoal_shape_t *shapes; /* of the outputs of a piece that runs away from the program's device, else NULL */
} piece_t;

typedef enum {
    INSTRUCTION_PIECE,
    INSTRUCTION_COLLECTIVE, /* starts it; a second input holds the roots */
    INSTRUCTION_SEND,
    INSTRUCTION_RECEIVE, /* starts it */
    INSTRUCTION_HOST_SEND,
    INSTRUCTION_HOST_RECEIVE,
    INSTRUCTION_MOVE, /* all inputs to all outputs at once */
    INSTRUCTION_RELEASE,
    INSTRUCTION_MARK,   /* a training step begins */
    INSTRUCTION_BRANCH, /* to the target that its input picks, or without one to the first */
    INSTRUCTION_RETURN, /* its outputs are the indices of results */
} instruction_kind_t;

typedef struct {
    uint32_t slot;
    bool is_last; /* the instruction takes the slot's reference */
} instruction_input_t;

/* An instruction waits until no collective or receive is under way to its inputs or its outputs. */
typedef struct {
    instruction_kind_t kind;
    const ir_op_t *op;
    instruction_input_t *inputs;
    uint32_t *outputs;
    size_t input_count, output_count;
    const ir_type_t *type; /* of what a collective or transfer gives or moves, or of a branch's input */
    union {
        const piece_t *piece;
        struct {
            const collective_spec_t *spec;
            const groups_t *groups;
            size_t operand_index;
            size_t made_as; /* 0, or 1 + the output of the piece just before, whose first user this is */
        };
        struct {
            int64_t channel;
            const pairs_t *pairs;
        };
        struct {
            size_t *targets, target_count;
        };
    };
} instruction_t;

/* A function's first slots are its arguments, then its replica id and its partition id. */
typedef struct {
    const ir_module_t *module;
    const ir_function_t *function;
    size_t argument_count; /* without the ids */
    bool uses_ids[2];
    VEC(instruction_t) instructions;
    size_t slot_count;
} routine_t;

/* An argument that the executor fills: a seed, a step, or zeros where a position takes a tensor and holds no tile. */
typedef struct {
    size_t index;
    shoal_kind_t kind;
    shoal_shape_t shape;
    shoal_layout_t layout; /* its table is a cycle */
    int64_t tile_rise;
} filled_argument_t;

/* A group under the latest placement. */
typedef struct {
    collective_route_t *route;
    uint64_t serial;       /* of the launch that `occurrences` counts */
    uint64_t *occurrences; /* for the route's local span */
} placed_group_t;

struct executor_program {
    device_t *device, *host;
    arena_t arena;
    launch_grid_t grid;
    VEC(ir_module_t *) modules;
    VEC(routine_t *) routines;
    const routine_t **entry_routines;
    size_t entry_count;
    VEC(piece_t *) pieces;
    VEC(filled_argument_t) filled;
    VEC(size_t) fast_arguments;
    size_t widest_instruction; /* the most inputs or outputs */
    bool communicates;         /* between positions */

    uint64_t serial;         /* counts launches */
    uint64_t placement;      /* the latest launch's */
    const uint32_t *peer_at; /* borrowed from the launch, or `alone_at` */
    uint32_t *alone_at;      /* zeros, once a launch has had no table */
    uint32_t self_peer;
    placed_group_t *placed; /* by group_t.index */
};

/* What one position runs: a verified, static function in the core form. */
typedef struct {
    ir_module_t *module;
    ir_function_t *function;
} program_entry_t;

/* Loads a function for each position, or for each core. Their signatures may differ. Takes the modules, whatever the
 * outcome. `signature` may be NULL; then no argument is filled or known to be replicated. */
SHOAL_MUST_USE shoal_status_t program_load(device_t *device, device_t *host, size_t replicas, size_t cores,
                                           const program_entry_t *entries, size_t entry_count,
                                           const msg_signature_t *signature, executor_program_t **out_program);
static inline const routine_t *program_routine_at(const executor_program_t *self, size_t position) {
    return self->entry_routines[position % self->entry_count];
}
/* Forgets the routes of the latest placement. */
void program_drop_routes(executor_program_t *self);
/* Marks what the device cannot run, or could not be stopped in. */
void program_fit(device_t *device, program_entry_t entry);
/* Fills in the routine's instructions, and compiles its pieces. `is_replicated` has one flag for each argument. */
SHOAL_MUST_USE shoal_status_t program_lower(executor_program_t *self, program_entry_t entry, const bool *is_replicated,
                                            bool is_only_function, routine_t *routine);
