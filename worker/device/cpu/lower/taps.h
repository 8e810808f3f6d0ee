/* Which outputs of a convolution meet which taps of its kernel, along one spatial axis.
 *
 * A dilated input (the gradient of a strided convolution) is never filled with zeros: the outputs are split into
 * phases, each of which meets its own subset of the kernel. A phase can be cut further, so that none meets padding. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CPU_MAX_MEETINGS 64

typedef struct {
    int64_t inputs, outputs, taps, stride, low, input_dilation, kernel_dilation;
} cpu_spatial_t;

/* The outputs `first_output + j * phases` meet the taps `first_tap + u * tap_step`, at the input elements
 * `start + j * output_step + u * input_step`. */
typedef struct {
    int64_t outputs, taps, first_output, first_tap, start;
    bool accumulates; /* an earlier meeting has these outputs too */
} cpu_meeting_t;

typedef struct {
    int64_t phases, tap_step, output_step, input_step;
    int count;
    cpu_meeting_t items[CPU_MAX_MEETINGS];
} cpu_meetings_t;

/* One for each phase; they may reach into the padding. False if there are too many. */
bool cpu_meetings_by_phase(cpu_spatial_t axis, cpu_meetings_t *out_meetings);
/* The same products, but for those with the padding. False if that takes too many meetings. */
bool cpu_meetings_inside(const cpu_meetings_t *phases, int64_t inputs, cpu_meetings_t *out_meetings);
