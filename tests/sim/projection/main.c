/* shoal-projection WORKERS DEVICES MESSAGE BYTE LAUNCH ROW LATENCY WIRE_BYTE
 *
 * The last six are the nanoseconds of costs_t. Prints, as JSON, what each phase of a job takes. */
#include <stdio.h>

#include "common/base/bounds.h"
#include "tests/sim/projection/projection.h"

enum { AWAITED_STEPS = 10, QUEUED_STEPS = 100, STEPS_AHEAD = 8 };

static void run_until(world_t *self, bool (*holds)(const world_t *self, uint64_t goal), uint64_t goal) {
    for (uint64_t deadline_ns = self->now_ns + 60 * NS_PER_S; !holds(self, goal);) {
        if (self->now_ns > deadline_ns)
            world_fail("the job has stalled");
        world_run_next(self);
    }
}

static bool is_ready(const world_t *self, uint64_t unused) {
    (void)unused;
    return self->program->signature && client_placement(self->client);
}

static bool has_steps(const world_t *self, uint64_t steps) {
    return self->steps_done >= steps;
}

static bool has_snapshots(const world_t *self, uint64_t snapshots) {
    return client_counts(self->client).snapshots >= snapshots;
}

static void train(world_t *self, uint64_t steps, uint64_t ahead) {
    uint64_t first = self->steps_done;
    for (uint64_t step = 0; step < steps; step++) {
        run_until(self, has_steps, first + step + 1 - MIN(step + 1, ahead));
        world_plan(self, 0, (host_input_t){.kind = INPUT_STEP, .host = &self->hosts[HOST_CLIENT]});
    }
    run_until(self, has_steps, first + steps);
}

static void snapshot(world_t *self) {
    world_plan(self, 0, (host_input_t){.kind = INPUT_SNAPSHOT, .host = &self->hosts[HOST_CLIENT]});
    run_until(self, has_snapshots, client_counts(self->client).snapshots + 1);
}

static void kill_worker(world_t *self) {
    host_t *victim = &self->hosts[client_placement(self->client)->peers.items[0].node - 1];
    victim->dead = true;
    world_plan(self, (uint64_t)self->costs.latency_ns,
               (host_input_t){.kind = INPUT_CLOSED, .host = &self->hosts[HOST_COORDINATOR], .session = victim->number});
}

static uint64_t begin_phase(world_t *self) {
    memset(self->spent, 0, sizeof self->spent);
    return self->now_ns;
}

static void end_phase(const world_t *self, const char *name, uint64_t start_ns, double times) {
    static const char *const roles[] = {"client", "coordinator", "workers"};
    printf("{\"phase\": \"%s\", \"seconds\": %g", name, (double)(self->now_ns - start_ns) / times / NS_PER_S);
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        printf(", \"%s\": {\"seconds\": %g, \"messages\": %g, \"bytes\": %g}", roles[i],
               self->spent[i].cpu_ns / times / NS_PER_S, self->spent[i].messages / times, self->spent[i].bytes / times);
    puts("}");
}

static void run_phases(world_t *self) {
    run_until(self, is_ready, 0);
    train(self, 1, 1);
    snapshot(self);
    train(self, 2, 1);
    uint64_t start_ns = begin_phase(self);
    train(self, AWAITED_STEPS, 1);
    end_phase(self, "a step", start_ns, AWAITED_STEPS);
    start_ns = begin_phase(self);
    train(self, QUEUED_STEPS, STEPS_AHEAD);
    end_phase(self, "a queued step", start_ns, QUEUED_STEPS);
    start_ns = begin_phase(self);
    snapshot(self);
    end_phase(self, "a snapshot", start_ns, 1);
    start_ns = begin_phase(self);
    kill_worker(self);
    train(self, 1, 1);
    end_phase(self, "a recovery", start_ns, 1);
}

static void populate(world_t *self) {
    size_t count = HOST_WORKERS + self->workers + 1;
    self->hosts = NEW_ARRAY(host_t, count);
    self->coordinator = coordinator_new(&(coordinator_options_t){.cache_bytes = UINT64_MAX, .entropy = {1, 2}});
    client_create(self, 3600 * NS_PER_S);
    for (size_t i = 0; i < count; i++)
        self->hosts[i] = (host_t){.role = (host_role_t)MIN(i, HOST_WORKERS), .number = i + 1};
    for (size_t i = 0; i < count; i++) {
        if (i >= HOST_WORKERS)
            worker_create(&self->hosts[i]);
        world_start(self, &self->hosts[i]);
    }
}

int main(int count, char **words) {
    static world_t world; /* it lives as long as the process */
    double numbers[8] = {0};
    bool valid = count == 1 + COUNT_OF(numbers);
    for (size_t i = 0; valid && i < COUNT_OF(numbers); i++) {
        char *end;
        numbers[i] = strtod(words[1 + i], &end);
        valid = end != words[1 + i] && !*end && numbers[i] >= 0 && numbers[i] < 1e9;
    }
    if (!valid || numbers[0] < 2 || numbers[0] >= MAX_WORKERS || numbers[1] < numbers[0] ||
        numbers[1] > MAX_LOGICAL_DEVICES) {
        fprintf(stderr,
                "usage: shoal-projection WORKERS DEVICES MESSAGE BYTE LAUNCH ROW LATENCY WIRE_BYTE\n"
                "  at least 2 workers, with up to %d devices in all; the rest are nanoseconds\n",
                MAX_LOGICAL_DEVICES);
        return 2;
    }
    world = (world_t){{numbers[2], numbers[3], numbers[4], numbers[5], numbers[6], numbers[7]},
                      (size_t)numbers[0],
                      (size_t)numbers[1],
                      .now_ns = 10 * NS_PER_S};
    populate(&world);
    run_phases(&world);
    return 0;
}
