/* How long a client waits, for workers and between snapshots, on its state machine with a made-up clock. */
#include "client/core/state.h"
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
    client_check_invariants(self->client);
    VEC_EACH (effect, &effects.list) {
        free(effect->text);
        shoal_status_free(effect->status);
    }
    VEC_FREE(&effects.list);
    outbox_free(&outbox);
}

static void place(world_t *self, uint64_t second) {
    static const uint8_t secret[LINK_SECRET_BYTES] = {0};
    message_t message = {
        .kind = MSG_placement,
        .placement = {.stamp = {.epoch = ++self->epoch},
                      .link_secret = {secret, sizeof secret},
                      .peers = {&(msg_peer_t){.node = 1, .name = "w0", .address = "", .kind = "cpu"}, 1},
                      .fingerprint = ""}};
    happen(self, second, (client_event_t){CLIENT_MESSAGE, .message = &message});
}

static void lose_worker(world_t *self, uint64_t second) {
    message_t message = {.kind = MSG_restart,
                         .restart = {.stamp = {.epoch = self->epoch}, .reason = "worker w0 was lost", .lost_node = 1}};
    happen(self, second, (client_event_t){CLIENT_MESSAGE, .message = &message});
}

/* A caller then waits for it. */
static void submit_launch(world_t *self, uint64_t second) {
    command_entry_t *command = NEW(command_entry_t);
    command->message.kind = MSG_launch;
    command->program = client_program_acquire(self->client, (digest_t){1, 1}, blob_wrap("", 0, NULL, NULL));
    happen(self, second, (client_event_t){CLIENT_SUBMIT, .command = command});
}

static void tell_wait(world_t *self, uint64_t second, msg_waiting_t waiting) {
    waiting.stamp.epoch = self->epoch + 1;
    happen(self, second,
           (client_event_t){CLIENT_MESSAGE, .message = &(message_t){.kind = MSG_waiting, .waiting = waiting}});
}

/* With a wait of 10 s, and its only worker lost at second 1. */
static world_t lose_only_worker(void) {
    world_t world = {
        .client = client_new(&(client_options_t){
            .spec = {.name = "", .devices = 1, .min_workers = 1, .max_workers = 1, .copies = 1, .kind = ""},
            .wait_ns = 10 * NS_PER_S})};
    happen(&world, 0, (client_event_t){CLIENT_CONNECTED, .session = 1});
    place(&world, 0);
    lose_worker(&world, 1);
    return world;
}

static void expect_to_give_up_at(world_t *self, uint64_t second, shoal_code_t code) {
    happen(self, second - 1, (client_event_t){.kind = CLIENT_TICK});
    OK(status_clone(client_failure(self->client)));
    happen(self, second, (client_event_t){.kind = CLIENT_TICK});
    FAILS(status_clone(client_failure(self->client)), code, "worker w0 was lost; gave up after 10");
    client_destroy(&self->client);
}

Test(patience, does_not_count_the_time_when_nobody_waits) {
    world_t world = lose_only_worker();
    happen(&world, 100, (client_event_t){.kind = CLIENT_TICK});
    submit_launch(&world, 100);
    expect_to_give_up_at(&world, 110, SHOAL_DEADLINE_EXCEEDED);
}

Test(patience, does_not_count_a_wait_for_other_jobs_and_says_when_state_is_lost) {
    world_t world = lose_only_worker();
    submit_launch(&world, 1);
    tell_wait(&world, 1, (msg_waiting_t){.reason = "other jobs", .is_untimed = true});
    happen(&world, 100, (client_event_t){.kind = CLIENT_TICK});
    tell_wait(&world, 100, (msg_waiting_t){.reason = "silent workers", .lacks_state = true});
    expect_to_give_up_at(&world, 110, SHOAL_DATA_LOSS);
}

Test(patience, counts_the_waits_between_losses_and_not_the_time_that_the_job_ran) {
    world_t world = lose_only_worker();
    submit_launch(&world, 1);
    place(&world, 4);
    lose_worker(&world, 24);
    expect_to_give_up_at(&world, 31, SHOAL_DEADLINE_EXCEEDED);
}

/* In `launches` of a second each, and then a pause, up to second 100. The snapshots cost `first_cost_ms`, and from the
 * second on `cost_ms`. */
static uint64_t count_snapshots(bool paced, uint64_t first_cost_ms, uint64_t cost_ms, uint64_t launches,
                                bool loses_workers) {
    world_t world = {
        .client = client_new(&(client_options_t){
            .spec = {.name = "", .devices = 1, .min_workers = 1, .max_workers = 1, .copies = 2, .kind = ""},
            .wait_ns = NS_PER_S,
            .snapshot_interval_ns = NS_PER_S / 2,
            .paces_snapshots = paced})};
    client_t *client = world.client;
    happen(&world, 0, (client_event_t){CLIENT_CONNECTED, .session = 1});
    place(&world, 0);
    blob_t *source = blob_wrap("", 0, NULL, NULL);
    client_program_t *program = client_program_acquire(client, (digest_t){1, 1}, source);
    for (uint64_t second = 1; second <= 100; second++) {
        if (loses_workers && second > 1) {
            lose_worker(&world, second - 1);
            place(&world, second - 1);
        }
        if (second <= launches) {
            command_entry_t *command = NEW(command_entry_t);
            *command = (command_entry_t){.message = {.kind = MSG_launch}, .program = program};
            program->references++;
            happen(&world, second - 1, (client_event_t){CLIENT_SUBMIT, .command = command});
        }
        message_t message = {.kind = MSG_done,
                             .done = {.stamp = client_stamp(client, second), .cost = {.compute_ns = NS_PER_S}}};
        happen(&world, second, (client_event_t){CLIENT_MESSAGE, .message = &message});
        message = (message_t){
            .kind = MSG_manifest,
            .manifest = {.stamp = client_stamp(client, client->snapshot.sequence),
                         .cost_ns = (client_counts(client).snapshots ? cost_ms : first_cost_ms) * NS_PER_MS}};
        happen(&world, second, (client_event_t){CLIENT_MESSAGE, .message = &message});
    }
    uint64_t snapshots = client_counts(client).snapshots;
    client_program_release(client, program);
    happen(&world, 100, (client_event_t){CLIENT_END, .status = status_errorf(SHOAL_CANCELLED, "done")});
    client_destroy(&client);
    return snapshots;
}

Test(patience, spaces_costly_snapshots_unless_an_interval_is_set) {
    cr_assert_eq(count_snapshots(true, 10, 10, 100, false), 100);
    cr_assert_eq(count_snapshots(true, 5000, 10, 100, false), 100);
    cr_assert_eq(count_snapshots(false, 250, 250, 100, false), 100);
    /* Three to learn the cost, then one for every 9 s. */
    cr_assert_eq(count_snapshots(true, 250, 250, 100, false), 3 + 97 / 9);
}

Test(patience, a_pause_earns_a_snapshot_as_work_does) {
    cr_assert_eq(count_snapshots(true, 250, 250, 5, false), 3 + 1);
    cr_assert_eq(count_snapshots(true, 3000, 3000, 5, false), 3, "this one is due after 100 s");
}

Test(patience, the_cost_of_recoveries_makes_no_snapshot_rarer) {
    cr_assert_eq(count_snapshots(true, 10, 250, 100, true), 100);
}
