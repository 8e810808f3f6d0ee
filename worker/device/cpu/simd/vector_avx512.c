/* Maps, folds and tiles on 512-bit vectors. */
#include "worker/device/cpu/simd/isa.h"

#ifdef __x86_64__
#define VECTOR_FLOATS 16
#define TILE_VECTORS 4
#define INTRINSIC(name) _mm512_##name
#define SLEEF(name, accuracy) Sleef_##name##f16_##accuracy##avx512f

#include "worker/device/cpu/simd/vector_x86.h"

static inline __mmask16 first_lanes(int64_t count) {
    return count >= VECTOR_FLOATS ? 0xffff : (1U << count) - 1;
}

static inline vf vector_load_part(const float *at, int64_t count, vf rest) {
    return _mm512_mask_loadu_ps(rest, first_lanes(count), at);
}

static inline void vector_store_part(float *at, int64_t count, vf value) {
    _mm512_mask_storeu_ps(at, first_lanes(count), value);
}

static inline vf vector_load_quads(const float *in, const int64_t *rows) {
    vf quads = _mm512_castps128_ps512(_mm_loadu_ps(in + rows[0]));
    quads = _mm512_insertf32x4(quads, _mm_loadu_ps(in + rows[4]), 1);
    quads = _mm512_insertf32x4(quads, _mm_loadu_ps(in + rows[8]), 2);
    return _mm512_insertf32x4(quads, _mm_loadu_ps(in + rows[12]), 3);
}

static inline vf vector_swap(vf value, int distance) {
    return _mm512_permutexvar_ps((intrinsic_t)((vi){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} ^ distance),
                                 value);
}

static inline vu vector_select(vu condition, vu yes, vu no) {
    __mmask16 chosen = _mm512_test_epi32_mask((intrinsic_t)condition, (intrinsic_t)condition);
    return (vu)_mm512_mask_blend_epi32(chosen, (intrinsic_t)no, (intrinsic_t)yes);
}

static inline vf vector_nan_if_unordered(vf value, vf a, vf b) {
    return _mm512_mask_add_ps(value, _mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q), a, b);
}

static inline __m128i vector_load_8(const void *at) {
    return _mm_loadu_si128(at);
}

static inline __m256i vector_load_16(const void *at) {
    return _mm256_loadu_si256(at);
}

static inline __m256i vector_narrow_16(vu value) {
    return _mm512_cvtepi32_epi16((intrinsic_t)value);
}

static inline void vector_store_8(void *at, vu value) {
    _mm_storeu_si128(at, _mm512_cvtepi32_epi8((intrinsic_t)value));
}

static inline void vector_store_16(void *at, __m256i value) {
    _mm256_storeu_si256(at, value);
}

#include "worker/device/cpu/simd/vector_maps.h"

void cpu_isa_add_avx512(cpu_isa_t *isa) {
    add_tiles(isa);
    add_maps(isa);
}
#endif
