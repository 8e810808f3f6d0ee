/* The way to the coordinator, and the questions that it and each worker are asked. */
#include <sodium.h>
#include <unistd.h>

#include "client/cli/doctor/diagnosis.h"
#include "common/formats/checkpoint/folder_mark.h"
#include "common/net/address.h"
#include "common/net/connector.h"

#define TICK_NS (100 * NS_PER_MS)

static void on_link(void *context, const control_event_t *event) {
    diagnosis_t *self = context;
    if (event->kind == CONTROL_OPENED) {
        self->session = event->session;
        return;
    }
    if (self->lost)
        return;
    self->lost = event->kind == CONTROL_CLOSED;
    self->refused = event->kind == CONTROL_REFUSED;
    shoal_status_free(self->session_error);
    self->session_error = status_clone(event->status);
}

/* The answer was made some time between the question and now; this supposes the middle. */
static int64_t clock_ahead_of_ours(const diagnosis_t *self, uint64_t wall_ns, uint64_t *out_error_ns) {
    *out_error_ns = (clock_now_ns() - self->asked_ns) / 2;
    return (int64_t)(wall_ns - (clock_wall_ns() - *out_error_ns));
}

static void on_roster(diagnosis_t *self, const msg_roster_t *roster) {
    uint64_t error_ns;
    self->own_clock_ahead_ns = -clock_ahead_of_ours(self, roster->wall_ns, &error_ns);
    self->round_trip_ns = 2 * error_ns;
    self->roster = message_clone(&self->arena, MSG_roster, roster);
    VEC_EACH (entry, &self->roster->workers)
        VEC_PUSH(&self->workers, (checked_worker_t){.identity = &entry->worker, .key = entry->key});
    VEC_EACH (worker, &self->workers)
        map_put(&self->workers_by_node, worker->identity->node, worker);
    self->awaited = 0;
}

static void on_examined(diagnosis_t *self, const msg_examined_t *answer) {
    checked_worker_t *worker = map_get(&self->workers_by_node, answer->question.node);
    if (!worker || answer->question.token != self->token)
        return;
    if (answer->question.topic == EXAMINE_FOLDER && !worker->folder) {
        worker->folder = message_clone(&self->arena, MSG_examined, answer);
    } else if (answer->question.topic == EXAMINE_PROCESS && !worker->process) {
        worker->process = message_clone(&self->arena, MSG_examined, answer);
        worker->clock_ahead_ns =
            clock_ahead_of_ours(self, answer->wall_ns, &worker->clock_error_ns) + self->own_clock_ahead_ns;
        worker->clock_error_ns += self->round_trip_ns / 2;
    } else {
        return;
    }
    self->awaited -= self->awaited > 0;
}

static void on_message(void *context, uint64_t session, const message_t *message) {
    diagnosis_t *self = context;
    if (message->kind == MSG_roster && !self->roster)
        on_roster(self, &message->roster);
    else if (message->kind == MSG_examined)
        on_examined(self, &message->examined);
    else if (message->kind == MSG_probed)
        diagnosis_on_probed(self, &message->probed);
    else if (message->kind == MSG_probe && self->prober)
        prober_on_order(self->prober, diagnosis_prober_step(self), session, &message->probe);
}

static void on_tick(void *context) {
    diagnosis_t *self = context;
    if (self->prober)
        prober_on_tick(self->prober, diagnosis_prober_step(self));
}

void diagnosis_turn(diagnosis_t *self, uint64_t timeout_ns) {
    static const shell_handlers_t handlers = {on_link, on_message, on_tick};
    shell_turn(&self->shell, MIN(timeout_ns, TICK_NS), &handlers, self);
}

/* Sends the outbox, and waits for that many answers, or for --wait. */
static void await_answers(diagnosis_t *self, size_t count) {
    self->awaited = count;
    self->asked_ns = clock_now_ns();
    diagnosis_turn(self, 0);
    while (self->awaited && !self->lost && clock_now_ns() - self->asked_ns < self->options.wait_ns)
        diagnosis_turn(self, TICK_NS);
}

static void ask_workers(diagnosis_t *self, examine_topic_t topic) {
    size_t count = 0;
    VEC_EACH (worker, &self->workers) {
        if (topic != EXAMINE_PROCESS && !worker->process)
            continue;
        SEND(&self->shell.outbox, self->session, examine, .node = worker->identity->node, .topic = topic,
             .token = self->token);
        count += topic != EXAMINE_DONE;
    }
    await_answers(self, count);
}

static void compare_folders(diagnosis_t *self) {
    const char *own = self->options.data_folder;
    ask_workers(self, EXAMINE_FOLDER);
    shoal_status_t status = own ? folder_mark(own, self->token, self->token | 1, &self->own_mark) : NULL;
    if (status) {
        self->own_mark = 0;
        diagnosis_find_status(self, "data", "give --data-dir a folder that this host may write", status);
    }
    if (own)
        folder_unmark(own, self->token);
    ask_workers(self, EXAMINE_DONE);
}

static void visit_cluster(diagnosis_t *self) {
    randombytes_buf(&self->token, sizeof self->token);
    SEND(&self->shell.outbox, self->session, roster_query);
    await_answers(self, 1);
    if (self->roster && !self->roster->for_operator) {
        diagnosis_find(self, FINDING_NOTE, "keys", "run the doctor with an operator's key to see those too",
                       "this key is not an operator's, so bandwidth and refused peers are left out");
        self->options.quick = true;
    }
    if (self->roster) {
        ask_workers(self, EXAMINE_PROCESS);
        compare_folders(self);
        diagnosis_probe_links(self);
    }
    if (self->lost)
        diagnosis_find(self, FINDING_ERROR, "coordinator", "see the coordinator's log, and run the doctor again",
                       "the coordinator was lost during the check (%s)", shoal_status_message(self->session_error));
    else if (!self->roster)
        diagnosis_find(self, FINDING_ERROR, "coordinator", "see the coordinator's log, or raise --wait",
                       "the coordinator took the key, and then gave no answer for %s",
                       label_duration(self->options.wait_ns).text);
}

static void find_unreachable(diagnosis_t *self, shoal_status_t cause) {
    static const struct {
        const char *symptom, *remedy;
    } remedies[] = {
        {"cannot look up", "correct the name in --coordinator, or this host's DNS or hosts file"},
        {"Connection refused", "start `shoal coordinator` there, with a --listen that has this address and port"},
        {"not a Shoal coordinator", "give --coordinator the port of the coordinator's --listen, and see that it runs"},
        {"", "check the address, the route to it, and any firewall on the way"},
    };
    if (!cause)
        cause = status_errorf(SHOAL_UNAVAILABLE, "nothing came from %s or from the lookup of its name for %s",
                              self->options.coordinator, label_duration(self->options.wait_ns).text);
    size_t i = 0;
    while (!strstr(shoal_status_message(cause), remedies[i].symptom))
        i++;
    diagnosis_find_status(self, "coordinator", remedies[i].remedy, cause);
}

/* All that can be learnt without a key. */
static void knock(diagnosis_t *self) {
    connector_t *connector = connector_new(self->options.coordinator);
    uint64_t started_ns = clock_now_ns();
    shoal_status_t status = NULL;
    int fd = -1;
    while (!(status = connector_step(connector, &fd)) && fd < 0 &&
           clock_now_ns() - started_ns < self->options.wait_ns) {
        struct pollfd interest = connector_poll(connector);
        poll(&interest, 1, TICK_NS / NS_PER_MS);
    }
    connector_destroy(&connector);
    if (fd < 0) {
        find_unreachable(self, status);
        return;
    }
    close(fd);
    diagnosis_find(self, FINDING_OK, "coordinator", NULL, "something accepts connections at %s",
                   self->options.coordinator);
}

static void load_keys(diagnosis_t *self) {
    const char *folder = self->options.key_folder;
    shoal_status_t status = keys_load(folder, self->role = KEY_ROLE_CLIENT, &self->keys);
    /* Keys that are open to all, or closed to us, are the right ones in the wrong state. */
    if (status && shoal_status_code(status) != SHOAL_PERMISSION_DENIED) {
        shoal_status_t as_worker = keys_load(folder, self->role = KEY_ROLE_WORKER, &self->keys);
        bool is_workers = !as_worker || shoal_status_code(as_worker) == SHOAL_PERMISSION_DENIED;
        shoal_status_free(is_workers ? status : as_worker);
        status = is_workers ? as_worker : status;
    }
    if (status)
        diagnosis_find_status(self, "keys", "copy the folder again from where `shoal keygen` made it", status);
}

static void judge_welcome(diagnosis_t *self) {
    shoal_status_t session_error = self->session_error;
    self->session_error = NULL;
    if (self->session) {
        shoal_status_free(session_error);
        diagnosis_find(self, FINDING_OK, "keys", NULL, "the coordinator at %s accepts this %s key",
                       self->options.coordinator, keys_role_name(self->role));
    } else if (!self->refused) {
        find_unreachable(self, session_error);
    } else {
        bool version = shoal_status_code(session_error) == SHOAL_FAILED_PRECONDITION;
        diagnosis_find_status(self, version ? "versions" : "keys", "use releases that have a protocol in common",
                              session_error);
    }
}

shoal_status_t diagnosis_inspect(diagnosis_t *self) {
    address_t address;
    TRY(address_parse(self->options.coordinator, &address));
    load_keys(self);
    if (!self->keys) {
        knock(self);
        return NULL;
    }
    control_t *control = NULL;
    TRY(control_dial(self->options.coordinator, self->keys, &control));
    TRY(shell_init(&self->shell, control));
    uint64_t started_ns = clock_now_ns();
    while (!self->session && !self->refused && clock_now_ns() - started_ns < self->options.wait_ns)
        diagnosis_turn(self, TICK_NS);
    judge_welcome(self);
    if (self->session && self->role == KEY_ROLE_CLIENT)
        visit_cluster(self);
    else if (self->session)
        diagnosis_find(self, FINDING_NOTE, "keys", "give --keys a client's folder to check the whole cluster",
                       "a worker's key shows only that a worker here could join");
    shell_free(&self->shell);
    return NULL;
}
