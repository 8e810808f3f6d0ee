/* Hosts that take turns as the real shells do, and the network between them. */
#include <stdio.h>
#include <time.h>

#include "tests/sim/projection/projection.h"

#define TICK_NS (100 * NS_PER_MS)
#define INPUTS_PER_TURN 256

void world_fail(const char *what) {
    fprintf(stderr, "shoal-projection: %s\n", what);
    exit(1);
}

static void plan_at(world_t *self, uint64_t at_ns, host_input_t *input) {
    input->moment = (moment_t){at_ns, ++self->order};
    agenda_push(&self->agenda, &input->moment);
}

host_input_t *world_plan(world_t *self, uint64_t delay_ns, host_input_t input) {
    host_input_t *planned = mem_copy(&input, sizeof input);
    plan_at(self, self->now_ns + delay_ns, planned);
    return planned;
}

void world_start(world_t *self, host_t *host) {
    world_plan(self, TICK_NS + hash_mix(host->number) % TICK_NS, (host_input_t){.kind = INPUT_TICK, .host = host});
    if (host->role == HOST_COORDINATOR)
        return;
    world_plan(self, 0,
               (host_input_t){.kind = INPUT_OPENED, .host = &self->hosts[HOST_COORDINATOR], .session = host->number});
    world_plan(self, 0, (host_input_t){.kind = INPUT_OPENED, .host = host, .session = host->number});
}

static size_t size_of(const host_input_t *input) {
    return input->kind == INPUT_TENSOR ? input->tensor.blob->size : input->frame.size;
}

static double handling_ns(world_t *self, const host_t *host, size_t bytes) {
    self->spent[host->role].messages++;
    self->spent[host->role].bytes += (double)bytes;
    return self->costs.message_ns + (double)bytes * self->costs.byte_ns;
}

static uint64_t processor_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void take(world_t *self, host_t *host, const host_input_t *input, const message_t *message) {
    if (host->role == HOST_COORDINATOR)
        coordinator_take(self, input, message);
    else if (host->role == HOST_CLIENT)
        client_take(self, input, message);
    else
        worker_take(self, host, input, message);
}

static void take_news(world_t *self, host_t *host, host_input_t *input) {
    if (input->kind == INPUT_FRAME || input->kind == INPUT_TENSOR)
        host->extra_ns += handling_ns(self, host, size_of(input));
    if (input->kind != INPUT_FRAME)
        take(self, host, input, NULL);
    arena_t arena = {0};
    for (wire_BYTES rest = {input->frame.data, input->frame.size}; rest.size;) {
        message_t message;
        if (message_decode(&rest, &arena, &message))
            world_fail("a frame does not decode");
        take(self, host, input, &message);
    }
    arena_clear(&arena);
    text_free(&input->frame);
    free(input);
}

/* What a turn has made leaves one frame or tensor after another. Returns the time that the turn has then taken. */
static double send_all(world_t *self, host_t *host, double taken_ns) {
    VEC_EACH (entry, &host->outbox.frames) {
        host_t *to = &self->hosts[host->role == HOST_COORDINATOR ? (*entry)->session - 1 : HOST_COORDINATOR];
        host_input_t input = {.kind = INPUT_FRAME, .host = to, .session = (*entry)->session, .frame = (*entry)->bytes};
        (*entry)->bytes = (text_t){0};
        VEC_PUSH(&host->outgoing, mem_copy(&input, sizeof input));
    }
    outbox_clear(&host->outbox);
    VEC_EACH (entry, &host->outgoing) {
        size_t bytes = size_of(*entry);
        taken_ns += handling_ns(self, host, bytes);
        uint64_t start_ns = MAX(host->sends_until_ns, self->now_ns + (uint64_t)taken_ns);
        host->sends_until_ns = start_ns + (uint64_t)((double)bytes * self->costs.wire_byte_ns);
        (*entry)->on_wire = true;
        plan_at(self, start_ns + (uint64_t)self->costs.latency_ns, *entry);
    }
    host->outgoing.count = 0;
    return taken_ns;
}

static void plan_turn(world_t *self, host_t *host) {
    if (!host->has_turn)
        world_plan(self, MAX(host->busy_until_ns, self->now_ns) - self->now_ns,
                   (host_input_t){.kind = INPUT_TURN, .host = host});
    host->has_turn = true;
}

static void take_turn(world_t *self, host_t *host) {
    size_t count = MIN(host->inbox.count, INPUTS_PER_TURN);
    host->extra_ns = 0;
    uint64_t start_ns = processor_ns();
    for (size_t i = 0; i < count; i++)
        take_news(self, host, host->inbox.items[i]);
    take(self, host, NULL, NULL);
    double taken_ns = send_all(self, host, (double)(processor_ns() - start_ns) + host->extra_ns);
    self->spent[host->role].cpu_ns += taken_ns;
    host->busy_until_ns = self->now_ns + (uint64_t)taken_ns;
    host->has_turn = false;
    if (count)
        VEC_REMOVE(&host->inbox, 0, count);
    if (host->inbox.count)
        plan_turn(self, host);
}

void world_run_next(world_t *self) {
    host_input_t *input = agenda_pop(&self->agenda);
    host_t *host = input->host;
    self->now_ns = input->moment.at_ns;
    if (host->dead) {
        text_free(&input->frame);
        blob_release(input->tensor.blob);
        free(input);
    } else if (input->on_wire) {
        input->on_wire = false;
        host->receives_until_ns =
            MAX(host->receives_until_ns, self->now_ns) + (uint64_t)((double)size_of(input) * self->costs.wire_byte_ns);
        plan_at(self, host->receives_until_ns, input);
    } else if (input->kind == INPUT_TICK) {
        plan_turn(self, host);
        plan_at(self, self->now_ns + TICK_NS, input);
    } else if (input->kind == INPUT_TURN) {
        free(input);
        take_turn(self, host);
    } else {
        VEC_PUSH(&host->inbox, input);
        plan_turn(self, host);
    }
}
