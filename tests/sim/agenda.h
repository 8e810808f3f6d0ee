/* What is going to happen in a simulation, in order of time, and then of being planned. */
#pragma once

#include <stdint.h>

#include "common/base/vec.h"

/* The first member of whatever is planned. */
typedef struct {
    uint64_t at_ns, order;
} moment_t;

/* A heap. */
typedef VEC(moment_t *) agenda_t;

void agenda_push(agenda_t *self, moment_t *moment);
/* It must not be empty. */
void *agenda_pop(agenda_t *self);
