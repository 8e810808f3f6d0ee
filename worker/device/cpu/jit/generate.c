/* Turns a run of maps into one function. A turn of its loop takes CPU_BLOCK elements. */
#include <assert.h>

#include "worker/device/cpu/jit/jit.h"
#include "worker/device/cpu/jit/maps.h"

typedef struct {
    const cpu_loop_t *loop;
    int first, last;
    cpu_listing_t listing;
    cpu_operand_t *operands; /* by instruction */
    int sums[CPU_JIT_FOLDS], folds[CPU_JIT_FOLDS], fold_count;
    bool has_rows;
} generator_t;

static int in_memory(generator_t *self, cpu_home_t home, int instruction) {
    return cpu_listing_value(&self->listing, home, instruction, self->loop->instructions[instruction].element_size);
}

static cpu_operand_t input_of(generator_t *self, const cpu_instruction_t *user, int number) {
    int index = user->inputs[number];
    const cpu_instruction_t *input = &self->loop->instructions[index];
    cpu_home_t home = input->is_uniform ? HOME_UNIFORM : input->per_row && !user->per_row ? HOME_ROW : HOME_ELEMENTS;
    self->has_rows |= home == HOME_ROW;
    if (!self->operands[index].value)
        self->operands[index].value = in_memory(self, home, index);
    return self->operands[index];
}

static void list_instruction(generator_t *self, int index) {
    const cpu_instruction_t *at = &self->loop->instructions[index];
    cpu_operand_t inputs[3] = {0};
    for (int i = 0; i < at->input_count; i++)
        inputs[i] = input_of(self, at, i);
    if (at->is_partial_fold) {
        self->has_rows = true;
        self->folds[self->fold_count] = index;
        self->sums[self->fold_count] = cpu_listing_pin(&self->listing);
        cpu_list_fold(&self->listing, at->fn, self->sums[self->fold_count++], inputs[0].value);
    } else if (at->element_size < 4) {
        cpu_list_narrow(&self->listing, at->fn, in_memory(self, HOME_ELEMENTS, index), inputs[0].value);
    } else {
        self->operands[index] = cpu_list_map(&self->listing, at->fn, at->lane, inputs);
        if (!at->stays_in_register)
            cpu_listing_store(&self->listing, in_memory(self, HOME_ELEMENTS, index), self->operands[index].value);
    }
}

/* A loop of several runs would otherwise wait for memory in the first and leave it idle in the rest. A pointer that is
 * set after this run is still that of the tile before. */
static void fetch_ahead(const generator_t *self, text_t *code) {
    const cpu_loop_t *loop = self->loop;
    for (int i = 0; i < loop->instruction_count; i++) {
        const cpu_instruction_t *at = &loop->instructions[i];
        if (!at->is_fetched_ahead || at->fetched_by != self->first)
            continue;
        int32_t distance =
            (int32_t)((loop->fetch_distance + (i > self->last ? loop->tile_size : 0)) * at->element_size);
        x86_load_pointer(code, i);
        for (int done = 0; done < CPU_BLOCK * at->element_size; done += 64)
            x86_prefetch(code, (x86_operand_t){true, X86_POINTER, X86_ELEMENT, at->element_size, distance + done});
    }
}

/* The listing holds a turn, then what starts a row, then what ends one. */
static void assemble(generator_t *self, text_t *code) {
    cpu_listing_t *listing = &self->listing;
    size_t turn_end = listing->ops.count;
    for (int i = 0; i < self->fold_count; i++)
        cpu_list_fold_start(listing, self->loop->instructions[self->folds[i]].fn, self->sums[i]);
    size_t start_end = listing->ops.count;
    for (int i = 0; i < self->fold_count; i++)
        cpu_list_fold_end(listing, self->loop->instructions[self->folds[i]].fn, self->sums[i],
                          in_memory(self, HOME_ROW_LANES, self->folds[i]));

    const cpu_loop_t *loop = self->loop;
    bool has_chunks = self->fold_count && loop->chunk < loop->width;
    assert(!has_chunks || loop->tile_size == loop->width);
    size_t function = x86_begin_function(code),
           row = self->has_rows ? x86_begin_row(code, (int32_t)(has_chunks ? loop->chunk : loop->width)) : 0;
    cpu_listing_assemble(listing, turn_end, start_end, code);
    size_t turn = code->size;
    fetch_ahead(self, code);
    cpu_listing_assemble(listing, 0, turn_end, code);
    x86_end_turn(code, turn, CPU_BLOCK, self->has_rows);
    cpu_listing_assemble(listing, start_end, listing->ops.count, code);
    if (self->has_rows)
        x86_end_row(code, row, listing->lanes, has_chunks);
    x86_end_function(code, function, listing->stack_bytes);
}

size_t cpu_jit_generate(cpu_unit_t *unit, const cpu_loop_t *loop, int first, int last) {
    generator_t self = {loop, first, last, cpu_listing_make(unit->isa->vector_floats),
                        .operands = NEW_ARRAY(cpu_operand_t, last + 1)};
    size_t start = unit->code.size;
    for (int index = first; index <= last; index++)
        list_instruction(&self, index);
    assemble(&self, &unit->code);
    cpu_listing_free(&self.listing);
    free(self.operands);
    return start;
}
