#include "worker/device/cpu/simd/isa.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/tensor/element.h"

#ifdef __x86_64__
#include <xmmintrin.h>

static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

uint64_t cpu_float_mode_flush(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | (mode & _MM_EXCEPT_MASK));
    return mode;
}

void cpu_float_mode_restore(uint64_t mode) {
    _mm_setcsr((unsigned)mode);
}
#else
/* Other processors handle subnormal numbers at full speed. */
uint64_t cpu_float_mode_flush(void) {
    return 0;
}

void cpu_float_mode_restore(uint64_t mode) {
    (void)mode;
}
#endif

static const struct {
    const char *name;
    bool (*is_present)(void);
    void (*add)(cpu_isa_t *);
} instruction_sets[] = {
#ifdef __x86_64__
    {"avx512", has_avx512, cpu_isa_add_avx512},
    {"avx2", has_avx2, cpu_isa_add_avx2},
#endif
    {"portable", NULL, cpu_isa_add_portable},
};

shoal_status_t cpu_isa_choose(cpu_isa_t *out_isa) {
    const char *wanted = getenv("SHOAL_CPU_ISA");
    text_t present = {0};
    for (size_t i = 0; i < COUNT_OF(instruction_sets); i++) {
        if (instruction_sets[i].is_present && !instruction_sets[i].is_present())
            continue;
        if (wanted && *wanted && strcmp(wanted, instruction_sets[i].name) != 0) {
            text_printf(&present, "%s%s", present.size ? ", " : "", instruction_sets[i].name);
            continue;
        }
        *out_isa = (cpu_isa_t){.name = instruction_sets[i].name};
        cpu_isa_add_scalar(out_isa);
        instruction_sets[i].add(out_isa);
        text_free(&present);
        return NULL;
    }
    shoal_status_t status = status_errorf(SHOAL_INVALID_ARGUMENT, "SHOAL_CPU_ISA: this processor has no set \"%s\"",
                                          label_printable(wanted).text);
    status = status_hint(status, "unset it, or choose one of: %s", text_string(&present));
    text_free(&present);
    return status;
}

cpu_lane_t cpu_lane_of(shoal_dtype_t dtype) {
    const dtype_info_t *info = dtype_info(dtype);
    switch (info->class) {
    case DTYPE_BOOL: return LANE_U32;
    case DTYPE_SIGNED: return info->size == 8 ? LANE_I64 : LANE_I32;
    case DTYPE_UNSIGNED: return info->size == 8 ? LANE_U64 : LANE_U32;
    case DTYPE_FLOAT: return info->size == 8 ? LANE_F64 : info->size > 1 ? LANE_F32 : LANE_COUNT;
    default: return LANE_COUNT;
    }
}

shoal_dtype_t cpu_lane_dtype(cpu_lane_t lane) {
    static const shoal_dtype_t dtypes[] = {SHOAL_F32, SHOAL_I32, SHOAL_U32, SHOAL_F64, SHOAL_I64, SHOAL_U64};
    return dtypes[lane];
}

uint64_t cpu_fold_identity(cpu_fn_t fn, cpu_lane_t lane) {
    uint64_t bits = 0;
    switch (fn) {
    case FN_MUL: element_set_int(cpu_lane_dtype(lane), &bits, 0, 1); break;
    case FN_MAX: element_set_double(cpu_lane_dtype(lane), &bits, 0, -__builtin_inf()); break;
    case FN_MIN: element_set_double(cpu_lane_dtype(lane), &bits, 0, __builtin_inf()); break;
    case FN_AND: element_set_int(cpu_lane_dtype(lane), &bits, 0, -1); break;
    default: break;
    }
    return bits;
}
