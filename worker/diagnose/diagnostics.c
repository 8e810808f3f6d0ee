#include "worker/diagnose/diagnostics.h"

#include "common/base/log.h"
#include "common/base/runner.h"
#include "common/formats/checkpoint/folder_mark.h"
#include "common/net/transfer/prober.h"
#include "common/protocol/versions.h"

/* A mark is removed after this time, should the doctor not ask for that. */
#define MARK_LIFE_NS (30 * NS_PER_S)

enum { MOST_MARKS = 8 }; /* in the data folder, with the chores that wait for the disk */

typedef struct {
    msg_examine_t question;
    uint64_t session, deadline_ns;
} chore_t;

struct diagnostics {
    diagnostics_config_t config;
    prober_t *prober;
    runner_t *disk; /* a folder may hang, and heartbeats must not */
    size_t chores;
    VEC(chore_t) marks;
};

static void do_chore(void *context, void *task) {
    diagnostics_t *self = context;
    chore_t *chore = task;
    const char *folder = self->config.data_folder;
    bool marks = chore->question.topic == EXAMINE_FOLDER;
    uint64_t first = 0;
    shoal_status_t status = marks ? folder_mark(folder, chore->question.token, self->config.node, &first) : NULL;
    if (!marks)
        folder_unmark(folder, chore->question.token);
    shell_lock(self->config.shell);
    self->chores--;
    if (marks)
        SEND(&self->config.shell->outbox, chore->session, examined, .question = chore->question, .data_folder = folder,
             .mark = first, .error = shoal_status_message(status));
    shell_unlock(self->config.shell);
    shoal_status_free(status);
    free(chore);
}

static void post(diagnostics_t *self, const chore_t *chore) {
    self->disk = self->disk ? self->disk : runner_new("shoal-examine", do_chore, self);
    self->chores++;
    runner_post(self->disk, mem_copy(chore, sizeof *chore));
}

/* Those that are due by `now_ns`, or have that token. */
static void remove_marks(diagnostics_t *self, uint64_t now_ns, uint64_t token) {
    for (size_t i = self->marks.count; i-- > 0;) {
        chore_t mark = self->marks.items[i];
        if (mark.deadline_ns > now_ns && mark.question.token != token)
            continue;
        VEC_REMOVE(&self->marks, i, 1);
        mark.question.topic = EXAMINE_DONE;
        post(self, &mark);
    }
}

diagnostics_t *diagnostics_new(const diagnostics_config_t *config) {
    diagnostics_t *self = NEW(diagnostics_t);
    self->config = *config;
    self->prober = prober_new(config->transfer_engine, config->node, &config->shell->outbox);
    return self;
}

void diagnostics_destroy(diagnostics_t **self) {
    diagnostics_t *diagnostics = *self;
    if (!diagnostics)
        return;
    shell_lock(diagnostics->config.shell);
    remove_marks(diagnostics, UINT64_MAX, 0);
    shell_unlock(diagnostics->config.shell);
    if (diagnostics->disk)
        runner_destroy(&diagnostics->disk);
    prober_destroy(&diagnostics->prober);
    VEC_FREE(&diagnostics->marks);
    free(diagnostics);
    *self = NULL;
}

static void examine_folder(diagnostics_t *self, uint64_t session, const msg_examine_t *question) {
    const char *folder = self->config.data_folder;
    if (!folder || self->chores + self->marks.count >= MOST_MARKS) {
        SEND(&self->config.shell->outbox, session, examined, .question = *question, .data_folder = folder,
             .error = folder ? "earlier checks of the folder have not ended" : NULL);
        return;
    }
    chore_t mark = {*question, session, clock_now_ns() + MARK_LIFE_NS};
    VEC_PUSH(&self->marks, mark);
    post(self, &mark);
}

static void on_question(diagnostics_t *self, uint64_t session, const msg_examine_t *question) {
    if (question->topic == EXAMINE_PROCESS)
        SEND(&self->config.shell->outbox, session, examined, .question = *question, .version = SHOAL_VERSION,
             .protocols = protocol_own_range(), .cipher = transfer_cipher(self->config.transfer_engine),
             .wall_ns = clock_wall_ns());
    else if (question->topic == EXAMINE_FOLDER)
        examine_folder(self, session, question);
    else if (question->topic == EXAMINE_DONE)
        remove_marks(self, 0, question->token);
}

bool diagnostics_on_message(diagnostics_t *self, uint64_t session, const message_t *message) {
    switch (message->kind) {
    case MSG_examine: on_question(self, session, &message->examine); return true;
    case MSG_probe: prober_on_order(self->prober, session, &message->probe); return true;
    case MSG_advice: log_worker(LOG_LEVEL_WARNING, self->config.name, "%s", message->advice.text); return true;
    default: return false;
    }
}

bool diagnostics_on_transfer_event(diagnostics_t *self, const transfer_event_t *event) {
    if (event->job & TRANSFER_PROBE_BIT)
        prober_on_transfer_event(self->prober, event);
    return event->job & TRANSFER_PROBE_BIT;
}

void diagnostics_on_tick(diagnostics_t *self) {
    prober_on_tick(self->prober);
    if (self->marks.count)
        remove_marks(self, clock_now_ns(), 0);
}
