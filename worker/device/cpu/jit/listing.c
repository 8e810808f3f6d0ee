#include "worker/device/cpu/jit/listing.h"

#include "worker/device/cpu/simd/isa.h"

cpu_listing_t cpu_listing_make(int lanes) {
    cpu_listing_t self = {.lanes = lanes, .banks = CPU_BLOCK / lanes};
    VEC_PUSH(&self.values, (cpu_value_t){.home = HOME_CONSTANT});
    return self;
}

void cpu_listing_free(cpu_listing_t *self) {
    VEC_FREE(&self->values);
    VEC_FREE(&self->ops);
}

static bool has_banks(cpu_home_t home) {
    return home <= HOME_ELEMENTS;
}

int cpu_listing_value(cpu_listing_t *self, cpu_home_t home, int index, int element_size) {
    int first = (int)self->values.count;
    for (int bank = 0; bank < (has_banks(home) ? self->banks : 1); bank++)
        VEC_PUSH(&self->values, ((cpu_value_t){home, index, element_size, bank}));
    return first;
}

int cpu_listing_pin(cpu_listing_t *self) {
    return cpu_listing_value(self, HOME_PINNED, self->pinned_count++, 4);
}

int cpu_listing_in_bank(const cpu_listing_t *self, int value, int bank) {
    return has_banks(self->values.items[value].home) ? value + bank : value;
}

void cpu_listing_add(cpu_listing_t *self, cpu_op_t op) {
    int banks = !op.target || has_banks(self->values.items[op.target].home) ? self->banks : 1;
    for (int bank = 0; bank < banks; bank++) {
        cpu_op_t copy = op;
        copy.bank = bank;
        copy.target = cpu_listing_in_bank(self, op.target, bank);
        for (int i = 0; i < 3; i++)
            copy.sources[i] = cpu_listing_in_bank(self, op.sources[i], bank);
        VEC_PUSH(&self->ops, copy);
    }
}

int cpu_listing_compute(cpu_listing_t *self, cpu_op_t op) {
    op.target = cpu_listing_value(self, HOME_COMPUTED, 0, 4);
    cpu_listing_add(self, op);
    return op.target;
}

void cpu_listing_store(cpu_listing_t *self, int memory, int value) {
    cpu_listing_add(self, (cpu_op_t){X86_STORE, memory, {value}, .is_reversed = true});
}
