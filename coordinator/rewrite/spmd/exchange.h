/* Gives each core a range of a sequence that is cut over the cores, and sends only what the core does not hold. A halo
 * is such a range, and so is a core's tile of a slice, of a pad or of a reversed dimension. */
#pragma once

#include "coordinator/rewrite/spmd/emit.h"

/* The most collective permutes, one after another, that an exchange takes. */
#define EXCHANGE_MAX_ROUNDS 16

typedef struct {
    axes_t axes;
    int64_t tile; /* of the operand; 0 if every core holds the sequence itself, and `start` and `stride` mean nothing */
    /* The sequence: `count` of the operand's elements, from `start` and `stride` apart, set `spacing` apart. */
    int64_t start, stride, count, spacing;
    /* Core i wants `length` places of it, from base + i * advance. If that is before the sequence starts, the range
     * moves towards the start by up to `play`. */
    int64_t base, advance, play, length;
} exchange_t;

/* The elements that a core sends, on average; INFINITY if that takes too many rounds. */
double exchange_price(const grid_t *grid, const exchange_t *self);
/* Along dimension d. The scalar `fill` goes between spaced elements. What lies outside the sequence is unspecified. */
ir_value_t *exchange_build(emitter_t *emitter, const exchange_t *self, ir_value_t *x, int d, ir_value_t *fill);

/* ---- halo.c: the part of an operand that a core's iterations of a windowed factor read ---- */

/* What a core sends, in tiles of the operand; INFINITY if its windows reach too far. */
double halo_tiles_moved(const grid_t *grid, const factor_t *factor, axes_t axes);
/* Dimension d of the result is dilated and padded, with the scalar `fill`. */
ir_value_t *halo_exchange(emitter_t *emitter, ir_value_t *x, int d, const factor_t *factor, axes_t axes,
                          ir_value_t *fill);
