#include "worker/device/cpu/lower/taps.h"

#include "worker/device/cpu/kernels/thunk.h"

/* The outputs or the taps of a phase. */
typedef struct {
    int64_t count, stride;
} phase_side_t;

typedef struct {
    int64_t first, count;
} tap_span_t;

bool cpu_subconvs_by_phase(cpu_spatial_t axis, cpu_subconvs_t *out_subconvs) {
    int64_t dilation = axis.input_dilation, phases = dilation / cpu_gcd(axis.stride, dilation);
    int64_t tap_stride = dilation / cpu_gcd(axis.kernel_dilation, dilation);
    if (phases > CPU_MAX_SUBCONVS)
        return false;
    *out_subconvs = (cpu_subconvs_t){phases, tap_stride, phases * axis.stride / dilation,
                                     .input_stride = tap_stride * axis.kernel_dilation / dilation};
    for (int64_t phase = 0; phase < MIN(phases, axis.outputs); phase++) {
        int64_t origin = phase * axis.stride - axis.low, tap = 0;
        while (tap < MIN(axis.taps, tap_stride) && (origin + tap * axis.kernel_dilation) % dilation != 0)
            tap++;
        int64_t taps = tap < MIN(axis.taps, tap_stride) ? cpu_divide_up(axis.taps - tap, tap_stride) : 0;
        out_subconvs->items[out_subconvs->count++] =
            (cpu_subconv_t){cpu_divide_up(axis.outputs - phase, phases), taps, phase, taps ? tap : 0,
                            .start = taps ? (origin + tap * axis.kernel_dilation) / dilation : 0};
    }
    return true;
}

/* Those of the side that fall on the input, if the first falls on `start`. */
static tap_span_t find_inside(phase_side_t side, int64_t start, int64_t inputs) {
    int64_t first = MIN(start < 0 ? cpu_divide_up(-start, side.stride) : 0, side.count);
    int64_t end = MIN(start < inputs ? cpu_divide_up(inputs - start, side.stride) : 0, side.count);
    return (tap_span_t){first, end - first};
}

/* How many of `cut`, from the first on, meet the same of `other`. Both ends of what they meet only ever fall. */
static int64_t count_alike(phase_side_t cut, phase_side_t other, int64_t start, int64_t inputs) {
    tap_span_t met = find_inside(other, start, inputs);
    int64_t least = 1, most = cut.count;
    while (least < most) {
        int64_t middle = most - (most - least) / 2;
        tap_span_t last = find_inside(other, start + (middle - 1) * cut.stride, inputs);
        if (last.first == met.first && last.count == met.count)
            least = middle;
        else
            most = middle - 1;
    }
    return least;
}

/* Cuts the longer side into its middle and its edges. If that is the taps, as in the gradient of a kernel, the parts
 * are added up, and one that meets all the outputs must start the sum. */
static bool cut_phase(cpu_subconvs_t *self, cpu_subconv_t phase, int64_t inputs) {
    phase_side_t outputs = {phase.outputs, self->output_stride}, taps = {phase.taps, self->input_stride};
    bool cuts_taps = taps.count > outputs.count, is_started = !cuts_taps;
    phase_side_t cut = cuts_taps ? taps : outputs, other = cuts_taps ? outputs : taps;
    cpu_subconv_t *first = &self->items[self->count];
    for (tap_span_t part = {0}; (part.first += part.count) < cut.count;) {
        int64_t start = phase.start + part.first * cut.stride;
        part.count = count_alike((phase_side_t){cut.count - part.first, cut.stride}, other, start, inputs);
        tap_span_t met = find_inside(other, start, inputs), j = cuts_taps ? met : part, u = cuts_taps ? part : met;
        if (j.count == 0)
            continue;
        if (self->count == CPU_MAX_SUBCONVS)
            return false;
        cpu_subconv_t *place = &self->items[self->count++];
        bool starts_sum = !is_started && j.count == outputs.count;
        if (starts_sum) {
            *place = *first;
            place = first;
            is_started = true;
        }
        *place = (cpu_subconv_t){j.count,
                                 u.count,
                                 phase.first_output + j.first * self->phases,
                                 u.count ? phase.first_tap + u.first * self->tap_stride : 0,
                                 u.count ? start + met.first * other.stride : 0,
                                 cuts_taps && !starts_sum};
    }
    return is_started;
}

bool cpu_subconvs_inside(const cpu_subconvs_t *phases, int64_t inputs, cpu_subconvs_t *out_subconvs) {
    *out_subconvs = *phases;
    out_subconvs->count = 0;
    for (int i = 0; i < phases->count; i++) {
        if (!cut_phase(out_subconvs, phases->items[i], inputs))
            return false;
    }
    return true;
}
