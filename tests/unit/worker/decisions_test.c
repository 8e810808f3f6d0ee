/* The worker's core, by itself: what it tells its shell to do about flow control, memory, traces and the doctor. */
#include <criterion/criterion.h>

#include "common/base/bounds.h"
#include "worker/core/worker.h"

enum { NODE = 1, PEER = 3, JOB = 7, SESSION = 5 };

typedef struct {
    worker_t *worker;
    uint64_t now_ns, sequence;
    VEC(worker_task_t *) tasks; /* that are out */
    uint64_t watched_from;
    /* Of the last event. */
    size_t effects[WORKER_DO_EXIT + 1];
    bool batches;
    message_t said; /* its last message; the kind is 0 if there was none */
    arena_t arena;
} harness_t;

static const uint8_t secret[LINK_SECRET_BYTES] = {0};

static void perform(harness_t *self, worker_effects_t *effects) {
    memset(self->effects, 0, sizeof self->effects);
    self->batches = effects->may_batch;
    self->said = (message_t){0};
    VEC_EACH (frame, &effects->outbox->frames) {
        text_t bytes = (*frame)->bytes;
        for (wire_BYTES rest = {arena_copy(&self->arena, bytes.data, bytes.size), bytes.size}; rest.size;)
            cr_assert_null(message_decode(&rest, &self->arena, &self->said));
    }
    VEC_EACH (effect, &effects->list) {
        self->effects[effect->kind]++;
        if (effect->task)
            VEC_PUSH(&self->tasks, effect->task);
        if (effect->kind == WORKER_DO_WATCH_SENDS)
            self->watched_from = effect->key;
        trace_release(effect->trace);
        blob_release(effect->blob);
        free(effect->text);
    }
    VEC_FREE(&effects->list);
    outbox_free(effects->outbox);
    worker_check_invariants(self->worker);
}

static void happen(harness_t *self, worker_event_t event) {
    worker_effects_t effects = {.outbox = &(outbox_t){}};
    event.now_ns = self->now_ns;
    worker_step(self->worker, &event, &effects);
    perform(self, &effects);
}

static void tell(harness_t *self, message_t message) {
    happen(self, (worker_event_t){.kind = WORKER_MESSAGE, .message = &message});
}

static void pass(harness_t *self, uint64_t ns) {
    self->now_ns += ns;
    happen(self, (worker_event_t){.kind = WORKER_TICK});
}

static void finish_task(harness_t *self, worker_task_kind_t kind) {
    cr_assert(self->tasks.count);
    worker_task_t *task = self->tasks.items[0];
    cr_assert_eq(task->kind, kind);
    VEC_REMOVE(&self->tasks, 0, 1);
    happen(self, (worker_event_t){.kind = WORKER_TASK_DONE, .task = task});
}

static harness_t start(void) {
    worker_options_t options = {.identity = {.node = NODE}, .data_folder = "data", .max_programs = 1};
    harness_t self = {.worker = worker_new(&options), .now_ns = NS_PER_S};
    happen(&self, (worker_event_t){.kind = WORKER_CONNECTED, .session = SESSION, .address = ""});
    return self;
}

static void stop(harness_t *self) {
    worker_effects_t effects = {.outbox = &(outbox_t){}};
    worker_stop(self->worker, &effects);
    perform(self, &effects);
    while (self->tasks.count)
        finish_task(self, self->tasks.items[0]->kind);
    worker_destroy(&self->worker);
    VEC_FREE(&self->tasks);
    arena_clear(&self->arena);
}

static void tell_placement(harness_t *self, bool traced) {
    msg_placement_t placement = {.stamp = {.job = JOB, .epoch = 1},
                                 .link_secret = {secret, sizeof secret},
                                 .peers = {&(msg_peer_t){.node = NODE}, 1},
                                 .traced = traced};
    tell(self, (message_t){.kind = MSG_placement, .placement = placement});
}

static void place(harness_t *self, bool traced) {
    tell_placement(self, traced);
    finish_task(self, TASK_CONNECT);
}

/* The first of them is running when this returns. */
static void queue_launches(harness_t *self, int count) {
    static const int64_t zero = 0;
    static const digest_t key = {1, 1};
    msg_execute_t execute = {.positions = {&zero, 1}, .devices = {&zero, 1}};
    for (int i = 0; i < count; i++) {
        msg_stamp_t stamp = {.job = JOB, .epoch = 1, .sequence = ++self->sequence};
        tell(self, (message_t){.kind = MSG_launch, .launch = {.stamp = stamp, .key = key, .executes = {&execute, 1}}});
    }
    msg_signature_t signature = {.replicas = 1, .cores = 1, .assignment = {&zero, 1}};
    tell(self, (message_t){.kind = MSG_load, .load = {.key = key, .plan = {.signature = signature}}});
    finish_task(self, TASK_LOAD);
}

/* Returns how many sends of that size it takes until the launch is held. */
static int sends_until_held(harness_t *self, size_t size) {
    void *data = calloc(size, 1);
    message_t send = {.kind = MSG_host_transfer,
                      .host_transfer = {.stamp = self->tasks.items[0]->stamp, .data = {data, size}}};
    int count = 0;
    do {
        happen(self, (worker_event_t){.kind = WORKER_HOST_TRANSFER, .message = &send});
        cr_assert_eq(self->said.host_transfer.wants_answer, self->effects[WORKER_DO_HOLD]);
    } while (++count < 1000 && !self->effects[WORKER_DO_HOLD]);
    free(data);
    return count;
}

Test(decisions, a_launch_is_held_when_its_credit_of_sends_is_used_up) {
    harness_t harness = start();
    place(&harness, false);
    queue_launches(&harness, 1);
    cr_assert_eq(sends_until_held(&harness, 4), 64);
    cr_assert_eq(sends_until_held(&harness, 4 * MIB), 4);
    cr_assert_eq(sends_until_held(&harness, 4), 64);
    stop(&harness);
}

Test(decisions, a_completion_is_batched_only_while_another_launch_runs) {
    harness_t harness = start();
    place(&harness, false);
    queue_launches(&harness, 2);
    cr_assert_not(harness.batches);
    finish_task(&harness, TASK_RUN);
    cr_assert(harness.said.kind == MSG_done && harness.batches);
    finish_task(&harness, TASK_RUN);
    cr_assert(harness.said.kind == MSG_done && !harness.batches);
    stop(&harness);
}

Test(decisions, memory_is_given_back_when_a_job_leaves_and_once_more_later) {
    harness_t harness = start();
    place(&harness, false);
    tell(&harness, (message_t){.kind = MSG_end, .end = {.stamp = {.job = JOB}}});
    cr_assert_eq(harness.effects[WORKER_DO_TRIM_POOL], 1);
    for (int tick = 1; tick <= 10; tick++) {
        pass(&harness, 100 * NS_PER_MS);
        cr_assert_eq(harness.effects[WORKER_DO_TRIM_POOL], tick == 5);
        cr_assert_eq(harness.effects[WORKER_DO_TRIM_HEAP], tick == 5);
    }
    stop(&harness);
}

Test(decisions, every_send_is_watched_only_while_a_job_is_traced) {
    harness_t harness = start();
    cr_assert_eq(harness.watched_from, REPLICATION_KEYS);
    place(&harness, true);
    cr_assert_eq(harness.watched_from, 0);
    queue_launches(&harness, 1);
    cr_assert(harness.tasks.items[0]->launch.trace);
    tell(&harness, (message_t){.kind = MSG_end, .end = {.stamp = {.job = JOB, .epoch = 1}}});
    cr_assert_eq(harness.effects[WORKER_DO_SEND_SPANS], 1);
    cr_assert_eq(harness.watched_from, REPLICATION_KEYS);
    stop(&harness);
}

Test(decisions, a_trace_that_nobody_asks_for_is_dropped) {
    harness_t harness = start();
    place(&harness, true);
    pass(&harness, 599 * NS_PER_S);
    tell(&harness, (message_t){.kind = MSG_trace_pull, .trace_pull = {.job = JOB}});
    pass(&harness, 599 * NS_PER_S);
    cr_assert_eq(harness.watched_from, 0);
    pass(&harness, 2 * NS_PER_S);
    cr_assert_eq(harness.watched_from, REPLICATION_KEYS);
    stop(&harness);
}

Test(decisions, a_folder_that_hangs_gets_few_marks_and_each_is_removed) {
    harness_t harness = start();
    for (uint64_t token = 1; token <= 5; token++)
        tell(&harness, (message_t){.kind = MSG_examine, .examine = {.topic = EXAMINE_FOLDER, .token = token}});
    cr_assert_str_eq(harness.said.examined.error, "earlier checks of the folder have not ended");
    for (uint64_t token = 1; token <= 4; token++) {
        finish_task(&harness, TASK_MARK);
        cr_assert_eq(harness.said.examined.question.token, token);
    }
    tell(&harness, (message_t){.kind = MSG_examine, .examine = {.topic = EXAMINE_DONE, .token = 2}});
    cr_assert_eq(harness.tasks.items[0]->token, 2);
    finish_task(&harness, TASK_UNMARK);
    pass(&harness, 30 * NS_PER_S);
    cr_assert_eq(harness.tasks.count, 3);
    stop(&harness);
}

Test(decisions, a_probe_that_gets_no_answer_ends_with_its_symptom) {
    harness_t harness = start();
    msg_probe_t order = {
        .from = NODE, .to = PEER, .id = TRANSFER_PROBE_BIT | 1, .secret = {secret, sizeof secret}, .address = "peer:1"};
    tell(&harness, (message_t){.kind = MSG_probe, .probe = order});
    cr_assert(harness.effects[WORKER_DO_ADMIT] == 1 && harness.effects[WORKER_DO_SEND] == 1);
    pass(&harness, 15 * NS_PER_S);
    cr_assert_eq(harness.said.probed.error_code, SHOAL_DEADLINE_EXCEEDED);
    cr_assert(harness.effects[WORKER_DO_FORGET] == 1 && harness.effects[WORKER_DO_TRIM_POOL] == 0);
    stop(&harness);
}

Test(decisions, a_task_from_before_a_halt_does_not_count_when_the_epoch_is_placed_again) {
    harness_t harness = start();
    place(&harness, false);
    queue_launches(&harness, 1);
    tell_placement(&harness, false);
    cr_assert_eq(harness.effects[WORKER_DO_ABORT], 1);
    harness.tasks.items[0]->status = shoal_status_new(SHOAL_CANCELLED, "aborted");
    finish_task(&harness, TASK_RUN);
    cr_assert_eq(harness.said.kind, 0, "the aborted launch has failed the job");
    stop(&harness);
}
