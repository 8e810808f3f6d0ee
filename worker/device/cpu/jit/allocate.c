/* Gives registers to a listing's values. When none is free, the value whose next use is furthest away gives up its own;
 * if it was computed, it waits on the stack. */
#include "worker/device/cpu/jit/listing.h"

#define NEVER INT32_MAX
#define NONE (-1)

typedef struct {
    int number, stack_slot; /* each may be NONE */
    int next_use;
} state_t;

/* The next uses, after an op, of its sources and its target. */
typedef struct {
    int sources[3], target;
    bool is_needed;
} uses_t;

typedef struct {
    cpu_listing_t *listing;
    text_t *code;
    state_t *states; /* by value */
    int occupants[32], register_count;
    uint32_t locked; /* the registers of the op at hand */
    VEC(int) free_slots;
    int slot_count, pointer; /* the last is the instruction whose array X86_POINTER has */
} allocator_t;

static x86_operand_t in_register(int number) {
    return (x86_operand_t){.number = number};
}

static const cpu_value_t *value_at(const allocator_t *self, int value) {
    return &self->listing->values.items[value];
}

static void encode(allocator_t *self, x86_instruction_t instruction) {
    x86_vector(self->code, self->listing->lanes == 16, instruction);
}

/* The operand holds until the next call. */
static x86_operand_t in_memory(allocator_t *self, int value) {
    const cpu_value_t *at = value_at(self, value);
    int lanes = self->listing->lanes;
    if (at->home == HOME_COMPUTED)
        return (x86_operand_t){true, X86_STACK, .offset = self->states[value].stack_slot * lanes * 4};
    if (at->home == HOME_CONSTANT)
        return (x86_operand_t){true, X86_CONSTANTS, .offset = at->index * at->element_size};
    if (self->pointer != at->index)
        x86_load_pointer(self->code, self->pointer = at->index);
    int index = at->home == HOME_ROW ? X86_ROW : at->home == HOME_ROW_LANES ? X86_ROW_LANES : X86_ELEMENT;
    return (x86_operand_t){true, X86_POINTER, index, at->home == HOME_UNIFORM ? 0 : at->element_size,
                           at->bank * lanes * at->element_size};
}

static void vacate(allocator_t *self, int value) {
    state_t *state = &self->states[value];
    if (state->number != NONE)
        self->occupants[state->number] = 0;
    state->number = NONE;
}

/* A free one, or else the best to take. What need not be saved counts as twice as far away. */
static int best_register(const allocator_t *self, int now) {
    int best = NONE;
    int64_t furthest = -1;
    for (int number = self->listing->pinned_count; number < self->register_count; number++) {
        int value = self->occupants[number];
        if (self->locked >> number & 1)
            continue;
        if (!value)
            return number;
        bool is_saved = value_at(self, value)->home != HOME_COMPUTED || self->states[value].stack_slot != NONE;
        int64_t distance = (int64_t)(self->states[value].next_use - now) * (is_saved ? 2 : 1);
        best = distance > furthest ? number : best;
        furthest = MAX(furthest, distance);
    }
    return best;
}

static int take_register(allocator_t *self, int value, int now) {
    int number = best_register(self, now), old = self->occupants[number];
    if (old && value_at(self, old)->home == HOME_COMPUTED && self->states[old].stack_slot == NONE) {
        self->states[old].stack_slot =
            self->free_slots.count ? self->free_slots.items[--self->free_slots.count] : self->slot_count++;
        encode(self, (x86_instruction_t){X86_STORE, number, .second = in_memory(self, old)});
    }
    if (old)
        vacate(self, old);
    self->occupants[number] = value;
    self->locked |= 1U << number;
    return self->states[value].number = number;
}

static void copy_to(allocator_t *self, int target, int value, int from) {
    bool spreads = from == NONE && value_at(self, value)->home == HOME_ROW;
    encode(self, (x86_instruction_t){spreads ? X86_BROADCAST : X86_LOAD, target,
                                     .second = from == NONE ? in_memory(self, value) : in_register(from)});
}

static int fetch(allocator_t *self, int value, int now) {
    if (self->states[value].number == NONE)
        copy_to(self, take_register(self, value, now), value, NONE);
    return self->states[value].number;
}

/* For a source that may stay in memory: loads it if it must, or if it is needed again before what it displaces. */
static void fetch_if_wise(allocator_t *self, int value, int next_use, int now) {
    const cpu_value_t *at = value_at(self, value);
    if (self->states[value].number != NONE || at->element_size < 4)
        return;
    int old = self->occupants[best_register(self, now)];
    bool is_cheap = !old || (value_at(self, old)->home != HOME_COMPUTED && self->states[old].next_use > next_use);
    if (at->home == HOME_ROW || (next_use != NEVER && is_cheap))
        fetch(self, value, now);
}

static x86_operand_t wherever(allocator_t *self, int value) {
    return self->states[value].number == NONE ? in_memory(self, value) : in_register(self->states[value].number);
}

/* Frees what is not used again. Such a register may take the op's result. */
static void retire_sources(allocator_t *self, const cpu_op_t *op, const uses_t *uses) {
    for (int i = 0; i < 3; i++) {
        int value = op->sources[i];
        state_t *state = &self->states[value];
        state->next_use = uses->sources[i];
        if (!value || state->next_use != NEVER || value_at(self, value)->home == HOME_PINNED)
            continue;
        if (state->number != NONE)
            self->locked &= ~(1U << state->number);
        vacate(self, value);
    }
}

static void free_stack_slots(allocator_t *self, const cpu_op_t *op) {
    for (int i = 0; i < 3; i++) {
        state_t *state = &self->states[op->sources[i]];
        if (state->next_use == NEVER && state->stack_slot != NONE) {
            VEC_PUSH(&self->free_slots, state->stack_slot);
            state->stack_slot = NONE;
        }
    }
}

/* The instruction overwrites its addend or a factor. So it takes one that is not needed again, or else a copy. */
static void assemble_multiply_add(allocator_t *self, const cpu_op_t *op, const uses_t *uses, int now) {
    int overwritten = 2;
    while (overwritten >= 0 &&
           (uses->sources[overwritten] != NEVER || self->states[op->sources[overwritten]].number == NONE))
        overwritten--;
    bool is_copied = overwritten < 0;
    overwritten = is_copied ? 2 : overwritten;
    int old = op->sources[overwritten], factor = overwritten == 0, last = overwritten == 2 ? 1 : 2;
    int first = fetch(self, op->sources[factor], now), target = self->states[old].number;
    fetch_if_wise(self, op->sources[last], uses->sources[last], now);
    if (is_copied) {
        target = take_register(self, op->target, now);
        copy_to(self, target, old, self->states[old].number);
    }
    encode(self, (x86_instruction_t){overwritten == 2 ? X86_ADD_PRODUCT : X86_SCALE_THEN_ADD, target, first,
                                     .second = wherever(self, op->sources[last])});
    retire_sources(self, op, uses);
    self->occupants[target] = op->target;
    self->states[op->target].number = target;
}

static void assemble_plain(allocator_t *self, const cpu_op_t *op, const uses_t *uses, int now) {
    x86_instruction_t made = {op->opcode, .has_immediate = op->has_immediate, .is_128_bits = op->is_128_bits,
                              .immediate = op->immediate, .mask = op->opcode == X86_BLEND_MASKED ? 1 + op->bank : 0};
    made.first = op->sources[0] ? fetch(self, op->sources[0], now) : 0;
    if (op->sources[2]) {
        made.has_immediate = true;
        made.immediate = fetch(self, op->sources[2], now) << 4;
    }
    if (op->sources[1]) {
        fetch_if_wise(self, op->sources[1], uses->sources[1], now);
        made.second = wherever(self, op->sources[1]);
    }
    retire_sources(self, op, uses);
    if (op->target && value_at(self, op->target)->home == HOME_COMPUTED)
        take_register(self, op->target, now);
    made.target = op->target ? self->states[op->target].number : 1 + op->bank;
    if (op->is_reversed) {
        made.second = wherever(self, op->target);
        made.target = made.first;
        made.first = 0;
    }
    encode(self, made);
}

static void find_uses(allocator_t *self, const cpu_op_t *ops, int count, uses_t *out_uses) {
    for (int now = count; now-- > 0;) {
        const cpu_op_t *op = &ops[now];
        uses_t *uses = &out_uses[now];
        uses->target = self->states[op->target].next_use;
        uses->is_needed = uses->target != NEVER || value_at(self, op->target)->home != HOME_COMPUTED;
        for (int i = 0; i < 3; i++)
            uses->sources[i] = self->states[op->sources[i]].next_use;
        for (int i = 0; i < 3 && uses->is_needed; i++)
            self->states[op->sources[i]].next_use = now;
    }
}

void cpu_listing_assemble(cpu_listing_t *listing, size_t first, size_t end, text_t *code) {
    if (first == end)
        return;
    allocator_t self = {listing, code, NEW_ARRAY(state_t, listing->values.count),
                        .register_count = listing->lanes == 16 ? 32 : 16, .pointer = NONE};
    for (size_t i = 0; i < listing->values.count; i++) {
        const cpu_value_t *at = &listing->values.items[i];
        self.states[i] = (state_t){at->home == HOME_PINNED ? at->index : NONE, NONE, NEVER};
    }
    const cpu_op_t *ops = listing->ops.items + first;
    uses_t *uses = NEW_ARRAY(uses_t, end - first);
    find_uses(&self, ops, (int)(end - first), uses);
    for (int now = 0; now < (int)(end - first); now++) {
        if (!uses[now].is_needed)
            continue;
        self.locked = 0;
        for (int i = 0; i < 3; i++) {
            int number = self.states[ops[now].sources[i]].number;
            self.locked |= number == NONE ? 0 : 1U << number;
        }
        (ops[now].opcode == X86_ADD_PRODUCT ? assemble_multiply_add : assemble_plain)(&self, &ops[now], &uses[now],
                                                                                      now);
        free_stack_slots(&self, &ops[now]);
        self.states[ops[now].target].next_use = uses[now].target;
    }
    listing->stack_bytes = MAX(listing->stack_bytes, self.slot_count * listing->lanes * 4);
    VEC_FREE(&self.free_slots);
    free(self.states);
    free(uses);
}
