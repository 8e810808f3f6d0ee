/* The worker's state machine, by itself: when a launch waits for a snapshot, and when it stops waiting. */
#include <criterion/criterion.h>

#include "worker/core/state.h"

enum { NODE = 1, JOB = 7, STATE = 1, STATE_BYTES = 64 };
#define HASH_NS (10 * NS_PER_MS) /* so a snapshot costs 20 ms */

typedef struct {
    worker_t *worker;
    outbox_t outbox;
    uint64_t now_ns, sequence, launches_run;
} harness_t;

static const digest_t plan_key = {1, 1};

/* Every task is done at once. */
static void happen(harness_t *self, worker_event_t event) {
    worker_effects_t effects = {.outbox = &self->outbox};
    event.now_ns = self->now_ns;
    if (event.kind == WORKER_DISCONNECTED)
        worker_stop(self->worker, &effects);
    else
        worker_step(self->worker, &event, &effects);
    VEC_EACH (effect, &effects.list) {
        worker_task_t *task = effect->task;
        free(effect->text);
        if (!task)
            continue;
        self->launches_run += task->kind == TASK_RUN;
        task->cost.compute_ns = HASH_NS;
        if (task->checksum)
            task->digest = hash_checksum(task->blob->data, task->blob->size);
        happen(self, (worker_event_t){WORKER_TASK_DONE, .task = task});
    }
    VEC_FREE(&effects.list);
}

static void tell(harness_t *self, message_t message) {
    happen(self, (worker_event_t){WORKER_MESSAGE, .message = &message});
    happen(self, (worker_event_t){.kind = WORKER_TICK});
}

static void pass_ms(harness_t *self, uint64_t ms) {
    for (uint64_t i = 0; i < ms; i++) {
        self->now_ns += NS_PER_MS;
        happen(self, (worker_event_t){.kind = WORKER_TICK});
    }
}

static msg_stamp_t next_stamp(harness_t *self) {
    return (msg_stamp_t){.job = JOB, .epoch = 1, .sequence = ++self->sequence};
}

/* Changes the state, asks for a snapshot of it, and queues a launch behind that. Returns whether the launch waits. */
static bool snapshot_then_launch(harness_t *self, bool may_pause) {
    static const int64_t zero = 0, length = STATE_BYTES;
    uint64_t state[STATE_BYTES / sizeof(uint64_t)] = {self->sequence}, before = self->launches_run;
    msg_put_t put = {.stamp = next_stamp(self),
                     .id = STATE,
                     .devices = {&zero, 1},
                     .shape = {.dtype = SHOAL_U8, .dims = {&length, 1}},
                     .is_inline = true,
                     .data = {state, sizeof state}};
    tell(self, (message_t){.kind = MSG_put, .put = put});
    tell(self, (message_t){.kind = MSG_snapshot, .snapshot = {.stamp = put.stamp, .may_pause = may_pause}});
    msg_execute_t execute = {.positions = {&zero, 1}, .devices = {&zero, 1}};
    tell(self, (message_t){.kind = MSG_launch,
                           .launch = {.stamp = next_stamp(self), .key = plan_key, .executes = {&execute, 1}}});
    tell(self, (message_t){.kind = MSG_load,
                           .load = {.key = plan_key,
                                    .plan = {.signature = {.replicas = 1, .cores = 1, .assignment = {&zero, 1}}}}});
    return self->launches_run == before;
}

static void commit(harness_t *self) {
    const worker_job_t *job = self->worker->computing;
    digest_t digest = store_find(&job->store, STATE, 0)->digest;
    int64_t digests[] = {(int64_t)digest.high, (int64_t)digest.low};
    tell(self, (message_t){.kind = MSG_keep,
                           .keep = {.stamp = {.job = JOB, .epoch = 1, .sequence = 0}, .digests = {digests, 2}}});
    cr_assert_eq(2 * self->launches_run, self->sequence);
}

/* With one snapshot taken. */
static harness_t start(bool host_memory, uint64_t pause_from_bytes) {
    static const uint8_t secret[LINK_SECRET_BYTES] = {0};
    harness_t self = {.worker = worker_new(&(worker_options_t){
                          .identity = {.node = NODE, .name = "w0", .domain = "", .kind = "cpu", .fingerprint = ""},
                          .host_memory = host_memory,
                          .pause_from_bytes = pause_from_bytes,
                          .max_programs = 1})};
    happen(&self, (worker_event_t){WORKER_CONNECTED, .session = 1, .address = ""});
    msg_peer_t peer = {.node = NODE, .name = "w0", .address = "", .kind = "cpu"};
    tell(&self, (message_t){.kind = MSG_placement,
                            .placement = {.stamp = {.job = JOB, .epoch = 1, .sequence = 0},
                                          .link_secret = {secret, sizeof secret},
                                          .peers = {&peer, 1},
                                          .fingerprint = ""}});
    cr_assert_not(snapshot_then_launch(&self, true), "there is no snapshot to replace yet");
    commit(&self);
    return self;
}

static void stop(harness_t *self) {
    happen(self, (worker_event_t){.kind = WORKER_DISCONNECTED});
    worker_destroy(&self->worker);
    outbox_free(&self->outbox);
}

Test(pause, is_for_a_large_paced_snapshot_in_host_memory) {
    for (int lacking = 0; lacking < 4; lacking++) {
        harness_t harness = start(lacking != 1, STATE_BYTES + (lacking == 2));
        cr_assert_eq(snapshot_then_launch(&harness, lacking != 3), lacking == 0, "case %d", lacking);
        commit(&harness);
        stop(&harness);
    }
}

Test(pause, counts_as_the_snapshots_cost_and_is_given_up_after_three_overruns_in_a_row) {
    static const uint64_t pauses_ms[] = {100, 100, 30, 100, 100, 100};
    harness_t harness = start(true, STATE_BYTES);
    for (size_t i = 0; i < COUNT_OF(pauses_ms); i++) {
        cr_assert(snapshot_then_launch(&harness, true));
        pass_ms(&harness, pauses_ms[i]);
        commit(&harness);
        cr_assert_eq(harness.worker->computing->snapshot.cost_ns, pauses_ms[i] * NS_PER_MS - 2 * HASH_NS);
    }
    cr_assert_not(snapshot_then_launch(&harness, true));
    stop(&harness);
}

Test(pause, ends_without_a_commit_but_not_because_the_process_was_stopped) {
    harness_t harness = start(true, STATE_BYTES);
    cr_assert(snapshot_then_launch(&harness, true));
    harness.now_ns += 60 * NS_PER_S;
    pass_ms(&harness, 1000);
    cr_assert_eq(harness.launches_run, 1);
    pass_ms(&harness, 100);
    cr_assert_eq(harness.launches_run, 2);
    commit(&harness);
    cr_assert_not(snapshot_then_launch(&harness, true));
    stop(&harness);
}
