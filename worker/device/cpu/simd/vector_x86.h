/* What AVX2 and AVX-512 spell alike. The including file gives VECTOR_FLOATS and INTRINSIC(name). */
#pragma once

#include <immintrin.h>
#include <sleef.h>
#include <stdint.h>

typedef float vf __attribute__((vector_size(4 * VECTOR_FLOATS)));
typedef int32_t vi __attribute__((vector_size(4 * VECTOR_FLOATS)));
typedef uint32_t vu __attribute__((vector_size(4 * VECTOR_FLOATS)));
typedef long long intrinsic_t __attribute__((vector_size(4 * VECTOR_FLOATS)));

static inline vf vector_splat(float value) {
    return INTRINSIC(set1_ps)(value);
}

/* Given the choice of three forms and of their order, the compiler moves sums between registers and spills them. */
static inline vf vector_fma(vf a, vf b, vf c) {
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
    return c;
}

static inline void vector_transpose_quads(vf quads[4]) {
    vf low01 = INTRINSIC(unpacklo_ps)(quads[0], quads[1]), high01 = INTRINSIC(unpackhi_ps)(quads[0], quads[1]);
    vf low23 = INTRINSIC(unpacklo_ps)(quads[2], quads[3]), high23 = INTRINSIC(unpackhi_ps)(quads[2], quads[3]);
    quads[0] = INTRINSIC(shuffle_ps)(low01, low23, 0x44);
    quads[1] = INTRINSIC(shuffle_ps)(low01, low23, 0xee);
    quads[2] = INTRINSIC(shuffle_ps)(high01, high23, 0x44);
    quads[3] = INTRINSIC(shuffle_ps)(high01, high23, 0xee);
}
