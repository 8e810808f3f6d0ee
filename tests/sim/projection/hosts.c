/* Hosts that take turns as the real shells do, and the network between them. */
#include <stdio.h>
#include <time.h>

#include "tests/sim/projection/projection.h"

#define TICK_NS (100 * NS_PER_MS)
#define NEWS_PER_TURN 256

void world_fail(const char *what) {
    fprintf(stderr, "shoal-projection: %s\n", what);
    exit(1);
}

static void plan_at(world_t *self, uint64_t at_ns, news_t *news) {
    news->moment = (moment_t){at_ns, ++self->order};
    agenda_push(&self->agenda, &news->moment);
}

news_t *world_plan(world_t *self, uint64_t delay_ns, news_t news) {
    news_t *planned = mem_copy(&news, sizeof news);
    plan_at(self, self->now_ns + delay_ns, planned);
    return planned;
}

void world_start(world_t *self, host_t *host) {
    world_plan(self, TICK_NS + hash_mix(host->number) % TICK_NS, (news_t){.kind = NEWS_TICK, .host = host});
    if (host->role == HOST_COORDINATOR)
        return;
    world_plan(self, 0, (news_t){.kind = NEWS_OPENED, .host = &self->hosts[HOST_COORDINATOR], .session = host->number});
    world_plan(self, 0, (news_t){.kind = NEWS_OPENED, .host = host, .session = host->number});
}

static size_t size_of(const news_t *news) {
    return news->kind == NEWS_TENSOR ? news->tensor.blob->size : news->frame.size;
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

static void take(world_t *self, host_t *host, const news_t *news, const message_t *message) {
    if (host->role == HOST_COORDINATOR)
        coordinator_take(self, news, message);
    else if (host->role == HOST_CLIENT)
        client_take(self, news, message);
    else
        worker_take(self, host, news, message);
}

static void take_news(world_t *self, host_t *host, news_t *news) {
    if (news->kind == NEWS_FRAME || news->kind == NEWS_TENSOR)
        host->extra_ns += handling_ns(self, host, size_of(news));
    if (news->kind != NEWS_FRAME)
        take(self, host, news, NULL);
    arena_t arena = {0};
    for (wire_BYTES rest = {news->frame.data, news->frame.size}; rest.size;) {
        message_t message;
        if (message_decode(&rest, &arena, &message))
            world_fail("a frame does not decode");
        take(self, host, news, &message);
    }
    arena_clear(&arena);
    text_free(&news->frame);
    free(news);
}

/* What a turn has made leaves one piece after another. Returns the time that the turn has then taken. */
static double send_all(world_t *self, host_t *host, double taken_ns) {
    VEC_EACH (entry, &host->outbox.frames) {
        host_t *to = &self->hosts[host->role == HOST_COORDINATOR ? (*entry)->session - 1 : HOST_COORDINATOR];
        news_t news = {.kind = NEWS_FRAME, .host = to, .session = (*entry)->session, .frame = (*entry)->bytes};
        (*entry)->bytes = (text_t){0};
        VEC_PUSH(&host->outgoing, mem_copy(&news, sizeof news));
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
                   (news_t){.kind = NEWS_TURN, .host = host});
    host->has_turn = true;
}

static void take_turn(world_t *self, host_t *host) {
    size_t count = MIN(host->inbox.count, NEWS_PER_TURN);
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
    news_t *news = agenda_pop(&self->agenda);
    host_t *host = news->host;
    self->now_ns = news->moment.at_ns;
    if (host->dead) {
        text_free(&news->frame);
        blob_release(news->tensor.blob);
        free(news);
    } else if (news->on_wire) {
        news->on_wire = false;
        host->receives_until_ns =
            MAX(host->receives_until_ns, self->now_ns) + (uint64_t)((double)size_of(news) * self->costs.wire_byte_ns);
        plan_at(self, host->receives_until_ns, news);
    } else if (news->kind == NEWS_TICK) {
        plan_turn(self, host);
        plan_at(self, self->now_ns + TICK_NS, news);
    } else if (news->kind == NEWS_TURN) {
        free(news);
        take_turn(self, host);
    } else {
        VEC_PUSH(&host->inbox, news);
        plan_turn(self, host);
    }
}
