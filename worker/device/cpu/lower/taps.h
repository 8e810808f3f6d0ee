/* Which outputs of a convolution meet which taps of its kernel, along one spatial axis.
 *
 * A dilated input (the gradient of a strided convolution) is never filled with zeros: the outputs are split into
 * phases, each of which meets its own subset of the kernel. A phase can be cut further, so that none meets padding.
 * Each such part is a subconvolution, with no dilation of its input. With an input dilated by 2, and three taps:
 *
 *     input     a . b . c       even outputs: taps 0 and 2, on (a, b), (b, c)
 *                               odd outputs:  tap 1, on b
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CPU_MAX_SUBCONVS 64

typedef struct {
    int64_t inputs, outputs, taps, stride, low, input_dilation, kernel_dilation;
} cpu_spatial_t;

/* The outputs `first_output + j * phases` meet the taps `first_tap + u * tap_stride`, at the input elements
 * `start + j * output_stride + u * input_stride`. */
typedef struct {
    int64_t outputs, taps, first_output, first_tap, start;
    bool accumulates; /* an earlier subconvolution has these outputs too */
} cpu_subconv_t;

typedef struct {
    int64_t phases, tap_stride, output_stride, input_stride;
    int count;
    cpu_subconv_t items[CPU_MAX_SUBCONVS];
} cpu_subconvs_t;

/* One for each phase; they may reach into the padding. False if there are too many. */
bool cpu_subconvs_by_phase(cpu_spatial_t axis, cpu_subconvs_t *out_subconvs);
/* The same products, but for those with the padding. False if that takes too many subconvolutions. */
bool cpu_subconvs_inside(const cpu_subconvs_t *phases, int64_t inputs, cpu_subconvs_t *out_subconvs);
