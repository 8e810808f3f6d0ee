/* Vector instructions on values that have no registers yet.
 *
 * Each is listed once for each bank, that is for each vector of a block of elements. So several chains of dependent
 * instructions are under way at once. */
#pragma once

#include "common/base/vec.h"
#include "worker/device/cpu/jit/assemble.h"

#define CPU_MAX_BANKS 4

/* Where a value comes from. The first two differ between the banks. */
typedef enum {
    HOME_COMPUTED,
    HOME_ELEMENTS,  /* the array of instruction `index` */
    HOME_UNIFORM,   /* the first vector of that array */
    HOME_ROW,       /* its element for this row, in every lane */
    HOME_ROW_LANES, /* its vector for this row */
    HOME_CONSTANT,  /* entry `index` of the constants */
    HOME_PINNED,    /* register `index`, from turn to turn */
} cpu_home_t;

typedef struct {
    cpu_home_t home;
    int index, element_size, bank;
} cpu_value_t;

/* Values are numbered from 1, and 0 is none. Only the second source may stay in memory. The third is the addend of
 * X86_ADD_PRODUCT or the mask of X86_BLEND. Without a target it is a comparison into the bank's mask register. */
typedef struct {
    x86_opcode_t opcode;
    int target, sources[3];
    bool is_reversed; /* encoded as a store is, with the target last */
    bool has_immediate, is_128_bits;
    int immediate, bank;
} cpu_op_t;

typedef struct {
    int lanes, banks, pinned_count;
    VEC(cpu_value_t) values;
    VEC(cpu_op_t) ops;
    int32_t stack_bytes; /* that the assembled ops need */
} cpu_listing_t;

cpu_listing_t cpu_listing_make(int lanes);
void cpu_listing_free(cpu_listing_t *self);

/* These return the value in the first bank. */
int cpu_listing_value(cpu_listing_t *self, cpu_home_t home, int index, int element_size);
int cpu_listing_pin(cpu_listing_t *self);
int cpu_listing_in_bank(const cpu_listing_t *self, int value, int bank);

/* Lists the op for each bank, or once if its target is the same for all. */
void cpu_listing_add(cpu_listing_t *self, cpu_op_t op);
/* The same, with a new target, which it returns. */
int cpu_listing_compute(cpu_listing_t *self, cpu_op_t op);
void cpu_listing_store(cpu_listing_t *self, int memory, int value);

/* Gives registers to the ops from `first` up to `end`, and encodes those whose results are used. Only pinned values
 * pass from one such range to another. */
void cpu_listing_assemble(cpu_listing_t *listing, size_t first, size_t end, text_t *code);
