/* Tiles on the 128-bit vectors that every processor has. */
#include <stdint.h>
#include <string.h>

#define VECTOR_FLOATS 4
#define TILE_VECTORS 2

typedef float vf __attribute__((vector_size(16)));

static inline vf vector_splat(float value) {
    return (vf){value, value, value, value};
}

static inline vf vector_fma(vf a, vf b, vf c) {
    return a * b + c;
}

static inline vf vector_load_part(const float *at, int64_t count, vf rest) {
    memcpy(&rest, at, count < VECTOR_FLOATS ? count * sizeof *at : sizeof rest);
    return rest;
}

static inline void vector_store_part(float *at, int64_t count, vf value) {
    memcpy(at, &value, count < VECTOR_FLOATS ? count * sizeof *at : sizeof value);
}

static inline vf vector_load_quads(const float *in, const int64_t *rows) {
    return vector_load_part(in + rows[0], VECTOR_FLOATS, vector_splat(0));
}

static inline void vector_transpose_quads(vf quads[4]) {
    vf a = quads[0], b = quads[1], c = quads[2], d = quads[3];
    for (int i = 0; i < 4; i++)
        quads[i] = (vf){a[i], b[i], c[i], d[i]};
}

#include "worker/device/cpu/simd/vector_tiles.h"

void cpu_isa_add_portable(cpu_isa_t *isa) {
    add_tiles(isa);
}
