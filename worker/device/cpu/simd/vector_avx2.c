/* Maps, folds and tiles on 256-bit vectors. */
#include "worker/device/cpu/simd/isa.h"

#ifdef __x86_64__
#define VECTOR_FLOATS 8
#define TILE_VECTORS 2
#define INTRINSIC(name) _mm256_##name
#define SLEEF(name, accuracy) Sleef_##name##f8_##accuracy##avx2

#include "worker/device/cpu/simd/vector_x86.h"

#define LANE_NUMBERS ((vi){0, 1, 2, 3, 4, 5, 6, 7})

static inline vf vector_load_part(const float *at, int64_t count, vf rest) {
    if (count >= VECTOR_FLOATS)
        return _mm256_loadu_ps(at);
    vi first = LANE_NUMBERS < (int32_t)count;
    return _mm256_blendv_ps(rest, _mm256_maskload_ps(at, (intrinsic_t)first), (vf)first);
}

static inline void vector_store_part(float *at, int64_t count, vf value) {
    if (count >= VECTOR_FLOATS)
        _mm256_storeu_ps(at, value);
    else
        _mm256_maskstore_ps(at, (intrinsic_t)(LANE_NUMBERS < (int32_t)count), value);
}

static inline vf vector_load_quads(const float *in, const int64_t *rows) {
    return _mm256_loadu2_m128(in + rows[4], in + rows[0]);
}

static inline vf vector_swap(vf value, int distance) {
    return _mm256_permutevar8x32_ps(value, (intrinsic_t)(LANE_NUMBERS ^ distance));
}

static inline vu vector_select(vu condition, vu yes, vu no) {
    return (vu)_mm256_blendv_ps((vf)yes, (vf)no, (vf)(condition == 0));
}

static inline vf vector_nan_if_unordered(vf value, vf a, vf b) {
    return _mm256_blendv_ps(value, a + b, _mm256_cmp_ps(a, b, _CMP_UNORD_Q));
}

static inline __m128i vector_load_8(const void *at) {
    return _mm_loadu_si64(at);
}

static inline __m128i vector_load_16(const void *at) {
    return _mm_loadu_si128(at);
}

static inline __m128i vector_narrow_16(vu value) {
    intrinsic_t low = (intrinsic_t)(value & 0xffff);
    return _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
}

static inline void vector_store_8(void *at, vu value) {
    __m128i halves = vector_narrow_16(value & 0xff);
    _mm_storeu_si64(at, _mm_packus_epi16(halves, halves));
}

static inline void vector_store_16(void *at, __m128i value) {
    _mm_storeu_si128(at, value);
}

#include "worker/device/cpu/simd/vector_maps.h"

void cpu_isa_add_avx2(cpu_isa_t *isa) {
    add_tiles(isa);
    add_maps(isa);
}
#endif
