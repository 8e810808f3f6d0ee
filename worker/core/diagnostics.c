/* A worker's answers to `shoal doctor`, and its end of probes. None of this belongs to a job.
 *
 * The doctor asks which workers share a data folder. Each tries to create the same small file there, a mark, and
 * answers with the node that was first: workers with equal answers share the folder. A folder may hang and heartbeats
 * must not, so marks are made and removed by tasks, and only a few may be out at once.
 *
 * Probes test the links between workers; common/net/transfer/prober.h has their protocol. */
#include <assert.h>

#include "common/protocol/versions.h"
#include "worker/core/state.h"

/* A mark is removed after this time, should the doctor not ask for that. */
#define MARK_LIFE_NS (30 * NS_PER_S)

enum { MOST_MARKS = 8 }; /* in the data folder, with the tasks that wait for the disk */

typedef struct {
    msg_examine_t question;
    uint64_t session;
} asked_t;

static worker_task_t *start_disk_task(worker_t *self, worker_task_kind_t kind, uint64_t token) {
    worker_task_t *task = worker_start_task(self, kind, (msg_stamp_t){}, NULL);
    task->token = token;
    self->mark_tasks++;
    return task;
}

/* Those that are due by `now_ns`, or have that token. */
static void remove_marks(worker_t *self, uint64_t now_ns, uint64_t token) {
    for (size_t i = self->marks.count; i-- > 0;) {
        folder_mark_t mark = self->marks.items[i];
        if (mark.deadline_ns > now_ns && mark.token != token)
            continue;
        VEC_REMOVE(&self->marks, i, 1);
        start_disk_task(self, TASK_UNMARK, mark.token);
    }
}

static void examine_folder(worker_t *self, const msg_examine_t *question) {
    const char *folder = self->options.data_folder;
    if (!folder || self->mark_tasks + self->marks.count >= MOST_MARKS) {
        WORKER_SEND(self, examined, .question = *question, .data_folder = folder,
                    .error = folder ? "earlier checks of the folder have not ended" : NULL);
        return;
    }
    VEC_PUSH(&self->marks, (folder_mark_t){.token = question->token, .deadline_ns = self->now_ns + MARK_LIFE_NS});
    worker_task_t *task = start_disk_task(self, TASK_MARK, question->token);
    task->subject = arena_copy(&task->arena, &(asked_t){*question, self->session}, sizeof(asked_t));
}

void worker_on_examine(worker_t *self, const msg_examine_t *question, uint64_t wall_ns) {
    if (question->topic == EXAMINE_PROCESS)
        WORKER_SEND(self, examined, .question = *question, .version = SHOAL_VERSION, .protocols = protocol_own_range(),
                    .cipher = self->cipher, .wall_ns = wall_ns);
    else if (question->topic == EXAMINE_FOLDER)
        examine_folder(self, question);
    else if (question->topic == EXAMINE_DONE)
        remove_marks(self, 0, question->token);
}

void worker_on_marked(worker_t *self, worker_task_t *task) {
    assert(self->mark_tasks);
    self->mark_tasks--;
    const asked_t *asked = task->subject;
    if (task->kind == TASK_MARK && asked->session == self->session)
        WORKER_SEND(self, examined, .question = asked->question, .data_folder = self->options.data_folder,
                    .mark = task->first_node, .error = shoal_status_message(task->status));
}

/* The prober's effects are some of the worker's own. */
static void on_prober_effect(void *context, const prober_effect_t *effect) {
    worker_t *self = context;
    msg_stamp_t stamp = {.job = effect->id, .epoch = PROBE_EPOCH};
    switch (effect->kind) {
    case PROBER_DO_ADMIT: worker_admit(self, stamp, effect->secret); break;
    case PROBER_DO_SEND:
        worker_send_tensor(self, stamp, effect->node, effect->address, effect->key, effect->blob);
        break;
    case PROBER_DO_FORGET: WORKER_DO(self, WORKER_DO_FORGET, .stamp = stamp); break;
    }
}

prober_step_t worker_prober_step(worker_t *self) {
    return (prober_step_t){self->now_ns, self->effects->outbox, on_prober_effect, self};
}

void worker_diagnostics_tick(worker_t *self) {
    prober_on_tick(self->prober, worker_prober_step(self));
    remove_marks(self, self->now_ns, 0);
}

void worker_marks_clear(worker_t *self) {
    remove_marks(self, UINT64_MAX, 0);
}
