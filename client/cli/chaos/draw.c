/* Drawing a schedule from a seed. */
#include <assert.h>

#include "client/cli/chaos/schedule.h"
#include "common/base/clock.h"
#include "common/base/hash.h"

/* A long silence lasts this much beyond the heartbeats, which is more than the coordinator waits for state that is
 * simply missing. */
#define LONG_SILENCE_NS (5 * NS_PER_S / 2)

enum { BURST_SIZE = 4, BURST_TRIES = 16 };

typedef struct {
    fault_schedule_t *schedule;
    const draw_options_t *options;
    VEC(fault_kind_t) kinds;
    uint64_t random;
} drawing_t;

static uint64_t below(drawing_t *self, uint64_t bound) {
    assert(bound);
    return random_next(&self->random) % bound;
}

static fault_t draw_fault(drawing_t *self, fault_kind_t kind) {
    const draw_options_t *options = self->options;
    const fault_traits_t *traits = fault_traits(kind);
    fault_t fault = {.kind = kind, .target = (int)below(self, options->workers)};
    fault.at_ns = below(self, 2 * options->interval_ns + 1);
    uint64_t other = below(self, 5);
    if (other == 0 && traits->hits_coordinator)
        fault.target = TARGET_COORDINATOR;
    if (other == 1 && traits->hits_client && kind != FAULT_RESTART)
        fault.target = TARGET_CLIENT;
    fault.target = traits->own_target ? traits->own_target : fault.target;
    /* Some outages pass unnoticed, and some outlast the heartbeat. */
    uint64_t length_ns = options->heartbeat_ns / 4 + below(self, 3 * options->heartbeat_ns / 2 + 1);
    fault.length_ns = kind == FAULT_RESTART   ? 0
                      : kind == FAULT_CORRUPT ? 2 * options->heartbeat_ns
                      : kind == FAULT_SILENCE ? options->heartbeat_ns + length_ns + LONG_SILENCE_NS
                                              : length_ns;
    /* From far too little, through enough for some of the job's needs, to ample. */
    fault.percent = (25U << below(self, 5)) + (unsigned)below(self, 25);
    fault.ends_abruptly = below(self, 2);
    return fault;
}

/* Of the client, or of two or more workers, up to all. */
static void draw_silence(drawing_t *self) {
    fault_t fault = draw_fault(self, FAULT_SILENCE);
    int workers = self->options->workers;
    bool is_of_client = workers == 1 ? below(self, 2) : below(self, 3) == 0;
    int count = is_of_client || workers == 1 ? 1 : 2 + (int)below(self, workers - 1);
    fault.target = is_of_client ? TARGET_CLIENT : (int)below(self, workers);
    for (int i = 0; i < count; i++) {
        VEC_PUSH(&self->schedule->faults, fault);
        fault.target = (fault.target + 1) % workers;
        fault.is_together = true;
    }
}

/* Faults of the other kinds, on different targets. Only one may destroy a copy, since there may be only two. */
static void draw_burst(drawing_t *self) {
    size_t first = self->schedule->faults.count;
    for (int tries = 0; tries < BURST_TRIES && self->schedule->faults.count < first + BURST_SIZE; tries++) {
        fault_kind_t kind = self->kinds.items[below(self, self->kinds.count)];
        if (kind == FAULT_BURST || kind == FAULT_SILENCE)
            kind = (fault_kind_t)below(self, FAULT_SILENCE);
        fault_t fault = draw_fault(self, kind);
        bool clashes = false;
        for (size_t i = first; i < self->schedule->faults.count; i++) {
            const fault_t *other = &self->schedule->faults.items[i];
            clashes |= other->target == fault.target || (fault_destroys_copy(other) && fault_destroys_copy(&fault));
        }
        fault.is_together = self->schedule->faults.count > first;
        fault.opens_burst = !fault.is_together;
        if (!clashes)
            VEC_PUSH(&self->schedule->faults, fault);
    }
}

static shoal_status_t read_kinds(drawing_t *self) {
    shoal_status_t status = NULL;
    char *copy = self->options->kinds ? mem_strdup(self->options->kinds) : NULL, *rest = copy;
    for (fault_kind_t kind = 0; !copy && kind < FAULT_FLIP; kind++)
        VEC_PUSH(&self->kinds, kind);
    for (fault_kind_t kind; rest && !status;) {
        status = fault_read_kind(strsep(&rest, ","), &kind);
        VEC_PUSH(&self->kinds, kind);
    }
    free(copy);
    return status;
}

shoal_status_t schedule_draw(fault_schedule_t *schedule, const draw_options_t *options) {
    drawing_t self = {schedule, options, .random = hash_mix((uint64_t)options->seed)};
    shoal_status_t status = read_kinds(&self);
    while (!status && self.kinds.count && schedule->faults.count < (size_t)options->count) {
        fault_kind_t kind = self.kinds.items[below(&self, self.kinds.count)];
        if (kind == FAULT_BURST)
            draw_burst(&self);
        else if (kind == FAULT_SILENCE)
            draw_silence(&self);
        else
            VEC_PUSH(&schedule->faults, draw_fault(&self, kind));
    }
    schedule->faults.count = MIN(schedule->faults.count, (size_t)options->count);
    schedule->seeded = true;
    VEC_FREE(&self.kinds);
    return status;
}
