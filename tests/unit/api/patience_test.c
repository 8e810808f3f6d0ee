/* How long a client waits for workers, on its state machine with a made-up clock. */
#include "client/core/client.h"
#include "common/base/clock.h"
#include "tests/unit/api/support.h"

typedef struct {
    client_t *client;
    uint64_t epoch;
} world_t;

/* Steps at that second, with the tick that follows any event. */
static void happen(world_t *self, uint64_t second, client_event_t event) {
    outbox_t outbox = {0};
    client_effects_t effects = {.outbox = &outbox};
    event.now_ns = second * NS_PER_S;
    client_step(self->client, &event, &effects);
    client_step(self->client, &(client_event_t){CLIENT_TICK, .now_ns = event.now_ns}, &effects);
    VEC_EACH (effect, &effects.list)
        free(effect->text);
    VEC_FREE(&effects.list);
    outbox_free(&outbox);
}

static void place(world_t *self, uint64_t second) {
    static const uint8_t secret[LINK_SECRET_BYTES] = {0};
    message_t message = {MSG_placement, .placement = {{.epoch = ++self->epoch},
                                                      {secret, sizeof secret},
                                                      {&(msg_peer_t){1, "w0", "", .kind = "cpu"}, 1},
                                                      {&(int64_t){0}, 1},
                                                      ""}};
    happen(self, second, (client_event_t){CLIENT_MESSAGE, .message = &message});
}

static void lose_worker(world_t *self, uint64_t second) {
    message_t message = {MSG_restart, .restart = {{.epoch = self->epoch}, "worker w0 was lost", .lost_node = 1}};
    happen(self, second, (client_event_t){CLIENT_MESSAGE, .message = &message});
}

Test(patience, counts_the_waits_between_losses_and_not_the_time_that_the_job_ran) {
    world_t world = {.client = client_new(&(client_options_t){.spec = {"", 1, 1, 1, 1, ""}, .wait_ns = 10 * NS_PER_S})};
    happen(&world, 0, (client_event_t){CLIENT_CONNECTED, .session = 1});
    place(&world, 0);
    lose_worker(&world, 1);
    place(&world, 4);
    lose_worker(&world, 24);
    happen(&world, 30, (client_event_t){.kind = CLIENT_TICK});
    OK(status_clone(client_failure(world.client)));
    happen(&world, 31, (client_event_t){.kind = CLIENT_TICK});
    FAILS(status_clone(client_failure(world.client)), SHOAL_DEADLINE_EXCEEDED, "worker w0 was lost; gave up after 10");
    client_destroy(&world.client);
}
