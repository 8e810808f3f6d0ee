/* Whom a new coordinator waits for, on its state machine with a clock that stands still. */
#include "coordinator/core/cluster.h"
#include "tests/unit/api/support.h"

/* A worker's session is its node. */
enum { FIRST = 1, SECOND, SPARE, CLIENT };
static const digest_t secret = {1, 2};

static void happen(coordinator_t *self, coordinator_event_t event) {
    outbox_t outbox = {0};
    coordinator_effects_t effects = {.outbox = &outbox};
    coordinator_step(self, &event, &effects);
    coordinator_step(self, &(coordinator_event_t){.kind = COORDINATOR_TICK}, &effects);
    VEC_EACH (effect, &effects.list)
        free(effect->text);
    VEC_FREE(&effects.list);
    outbox_free(&outbox);
}

static void join(coordinator_t *self, uint64_t node, const char *name) {
    int64_t job = (int64_t)job_id_of(secret);
    message_t message = {.kind = MSG_join,
                         .join = {.node = node,
                                  .name = name,
                                  .domain = name,
                                  .address = "",
                                  .kind = "cpu",
                                  .fingerprint = "cpu",
                                  .jobs = {&job, node != SPARE}}};
    happen(self,
           (coordinator_event_t){COORDINATOR_OPENED, .session = node, .role = KEY_ROLE_WORKER, .text = "default"});
    happen(self, (coordinator_event_t){COORDINATOR_MESSAGE, .session = node, .message = &message});
}

/* The job last ran on the first two. */
static void open_epoch(coordinator_t *self, uint64_t epoch) {
    static const int64_t previous[] = {FIRST, SECOND};
    message_t message = {
        .kind = MSG_open,
        .open = {.stamp = {.job = job_id_of(secret), .epoch = epoch, .sequence = 0},
                 .secret = secret,
                 .spec = {.name = "", .devices = 2, .min_workers = 2, .max_workers = 2, .copies = 2, .kind = ""},
                 .fingerprint = "",
                 .previous = {previous, 2}}};
    happen(self, (coordinator_event_t){COORDINATOR_MESSAGE, .session = CLIENT, .message = &message});
}

/* Of the job's workers, in order. */
static uint64_t members_by_rank(const coordinator_t *self) {
    uint64_t digits = 0;
    VEC_EACH (member, &self->jobs.items[0]->members)
        digits = digits * 10 + (*member)->node;
    return digits;
}

Test(rejoin, a_worker_that_is_late_is_awaited_and_one_that_has_left_is_not) {
    coordinator_t *coordinator = coordinator_new(&(coordinator_options_t){0});
    join(coordinator, FIRST, "first");
    join(coordinator, SPARE, "spare");
    happen(coordinator,
           (coordinator_event_t){COORDINATOR_OPENED, .session = CLIENT, .role = KEY_ROLE_CLIENT, .text = "default"});
    open_epoch(coordinator, 2);
    cr_assert_eq(members_by_rank(coordinator), 0);
    join(coordinator, SECOND, "second");
    cr_assert_eq(members_by_rank(coordinator), FIRST * 10 + SECOND);
    happen(coordinator, (coordinator_event_t){COORDINATOR_CLOSED, .session = SECOND, .text = "it was killed"});
    open_epoch(coordinator, 3);
    cr_assert_eq(members_by_rank(coordinator), FIRST * 10 + SPARE);
    coordinator_destroy(&coordinator);
}
