/* The log: what each command depends on, when it commits, and where a failure spreads.
 *
 * Commands are sent long before those ahead of them are done, and workers finish them out of order. Yet an outcome
 * that the user has heard can never change. So "done", which holds for one epoch, is not enough: a command commits
 * only once the last writers of all that it reads and writes have settled, since any of them could still fail or be
 * cancelled.
 *
 * A failure follows the same dependencies. The failed command poisons the ids that it would have written, and each
 * later command that reads a poisoned id fails in turn, with the same root:
 *
 *     7  launch -> a       fails
 *     8  launch a -> b     fails, with root 7
 *     9  put c             commits
 *     10 fetch b           fails, with root 7
 *
 * Workers never see a poisoned value. If one of those commands has been sent, the job rolls back to its snapshot and
 * replays the log without them. A variable then has its old value, but launches that read it go on failing until the
 * user has acknowledged the error, or a queue of training steps would silently skip one. */
#include <inttypes.h>

#include "client/core/state.h"

/* Why an id has no value. A variable that a failed command would have updated has its old one, and is only `blocked`.
 */
typedef struct {
    shoal_status_t status;
    uint64_t root;
    bool blocked;
} poison_t;

/* No buffer has this id. Each command that is in order reads it and writes it. */
static const uint64_t order_id = 1;

typedef struct {
    wire_INTS reads[3], writes;
} access_t;

static wire_INTS one_id(const uint64_t *id) {
    return (wire_INTS){(const int64_t *)id, 1};
}

static access_t access_of(const command_entry_t *command) {
    const message_t *message = &command->message;
    switch (message->kind) {
    case MSG_put: return (access_t){.writes = one_id(&message->put.id)};
    case MSG_copy: return (access_t){{one_id(&message->copy.from)}, one_id(&message->copy.id)};
    case MSG_fetch: return (access_t){.reads = {one_id(&message->fetch.id)}};
    case MSG_launch:
        return (access_t){{message->launch.arguments, message->launch.shards,
                           command->is_in_order ? one_id(&order_id) : (wire_INTS){0}},
                          message->launch.results};
    default: return (access_t){0};
    }
}

wire_INTS log_frees(const command_entry_t *command) {
    const message_t *message = &command->message;
    return message->kind == MSG_release  ? message->release.ids
           : message->kind == MSG_launch ? message->launch.frees
                                         : (wire_INTS){0};
}

static void poison_free(poison_t *poison) {
    if (poison)
        shoal_status_free(poison->status);
    free(poison);
}

static void poison_put(map_t *poisons, uint64_t id, shoal_status_t status, uint64_t root, bool blocked) {
    poison_t *poison = NEW(poison_t);
    *poison = (poison_t){status_clone(status), root, blocked};
    poison_free(map_put(poisons, id, poison));
}

static void finish(client_t *self, command_entry_t *command, shoal_status_t status, uint64_t root) {
    assert(command->outcome == COMMAND_PENDING);
    command->outcome = status ? COMMAND_FAILED : COMMAND_COMMITTED;
    blob_t *fetched = NULL;
    if (command->message.kind == MSG_fetch) {
        fetched = command->tensor;
        command->tensor = NULL;
    }
    if (fetched && !status)
        command->delivered = deliveries_note(self, command, fetched->data, fetched->size);
    CLIENT_DO(self, CLIENT_DO_FINISH, .ticket = command->ticket, .sequence = command->sequence, .root = root,
              .status = status, .cost = command->cost, .blob = fetched);
    command->ticket = NULL;
    self->may_settle = true;
}

/* Fails one command and poisons what it would have written. Returns whether workers have to be rolled back. */
static bool fail_one(client_t *self, command_entry_t *command, map_t *poisons, shoal_status_t status, uint64_t root) {
    wire_INTS writes = access_of(command).writes;
    for (size_t i = 0; i < writes.count; i++) {
        bool blocked = id_is_variable(writes.items[i]) && (command->message.kind == MSG_launch || command->overwrites);
        if (!blocked || !map_get(poisons, writes.items[i]))
            poison_put(poisons, writes.items[i], status, root, blocked);
    }
    if (command->is_in_order)
        poison_put(poisons, order_id, status, root, false);
    finish(self, command, status, root);
    bool sent = client_is_placed(self) && command->sequence < self->window.cursor;
    if (sent)
        window_mark_done(self, command);
    return sent && (writes.count || command->message.kind == MSG_launch);
}

static const poison_t *find_poison(const command_entry_t *command, const map_t *poisons) {
    access_t access = access_of(command);
    for (size_t list = 0; poisons->count && list < COUNT_OF(access.reads); list++) {
        for (size_t i = 0; i < access.reads[list].count; i++) {
            const poison_t *poison = map_get(poisons, access.reads[list].items[i]);
            if (poison && (!poison->blocked || command->message.kind == MSG_launch))
                return poison;
        }
    }
    return NULL;
}

static void drop_freed(const command_entry_t *command, map_t *poisons) {
    wire_INTS frees = log_frees(command);
    for (size_t i = 0; poisons->count && i < frees.count; i++)
        poison_free(map_remove(poisons, frees.items[i]));
}

/* Carries `poisons` past one command, which fails if it reads one. Returns whether workers have to be rolled back. */
static bool propagate(client_t *self, command_entry_t *command, map_t *poisons) {
    const poison_t *poison = command->outcome == COMMAND_PENDING ? find_poison(command, poisons) : NULL;
    bool roll_back = false;
    if (poison && poison->blocked) {
        shoal_status_t status =
            status_errorf(SHOAL_ABORTED, "the launch depends on launch %" PRIu64 ", which failed: %s", poison->root,
                          shoal_status_message(poison->status));
        roll_back = fail_one(self, command, poisons, status, poison->root);
    } else if (poison) {
        roll_back = fail_one(self, command, poisons, status_clone(poison->status), poison->root);
    }
    drop_freed(command, poisons);
    return roll_back;
}

void log_fail(client_t *self, command_entry_t *command, shoal_status_t status) {
    if (!command || command->outcome != COMMAND_PENDING || command->message.kind == MSG_release) {
        shoal_status_free(status);
        return;
    }
    map_t poisons = {0};
    bool roll_back = fail_one(self, command, &poisons, status, command->sequence);
    for (uint64_t later = command->sequence + 1; poisons.count && later < log_end(self); later++)
        roll_back |= propagate(self, log_at(self, later), &poisons);
    MAP_EACH (entry, &poisons) {
        const poison_t *old = map_get(&self->poisons, entry->key);
        bool outranked = old && !old->blocked && ((poison_t *)entry->value)->blocked;
        poison_free(outranked ? entry->value : map_put(&self->poisons, entry->key, entry->value));
    }
    map_free(&poisons);
    if (roll_back)
        epoch_roll_back(self);
}

void log_acknowledge(client_t *self, uint64_t root) {
    VEC(uint64_t) cleared = {0};
    MAP_EACH (entry, &self->poisons) {
        const poison_t *poison = entry->value;
        if (poison->blocked && poison->root == root)
            VEC_PUSH(&cleared, entry->key);
    }
    VEC_EACH (id, &cleared)
        poison_free(map_remove(&self->poisons, *id));
    VEC_FREE(&cleared);
}

static void depend_on(client_t *self, command_entry_t *command, wire_INTS ids) {
    for (size_t i = 0; i < ids.count; i++) {
        uint64_t producer = (uintptr_t)map_get(&self->producers, ids.items[i]);
        if (producer >= self->unsettled &&
            (!command->after.count || command->after.items[command->after.count - 1] != producer))
            VEC_PUSH(&command->after, producer);
    }
}

static void link_dependencies(client_t *self, command_entry_t *command) {
    access_t access = access_of(command);
    wire_INTS frees = log_frees(command);
    if (command->message.kind == MSG_fetch)
        command->source = (uintptr_t)map_get(&self->producers, command->message.fetch.id);
    for (size_t list = 0; list < COUNT_OF(access.reads); list++)
        depend_on(self, command, access.reads[list]);
    depend_on(self, command, access.writes);
    for (size_t i = 0; i < access.writes.count; i++) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        map_put(&self->producers, access.writes.items[i], (void *)(uintptr_t)command->sequence);
    if (command->is_in_order) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        map_put(&self->producers, order_id, (void *)(uintptr_t)command->sequence);
    for (size_t i = 0; i < frees.count; i++)
        map_remove(&self->producers, frees.items[i]);
}

void log_append(client_t *self, command_entry_t *command) {
    assert(!command->sequence && command->outcome == COMMAND_PENDING);
    command->sequence = log_end(self);
    command->logged_bytes =
        sizeof *command + command->arena.reserved_bytes + (command->tensor ? command->tensor->size : 0);
    VEC_PUSH(&self->log, command);
    self->log_bytes += command->logged_bytes;
    if (client_has_ended(self)) {
        log_fail_all(self, self->failure);
        return;
    }
    if (command->deadline_ns)
        self->next_deadline_ns = MIN(self->next_deadline_ns, command->deadline_ns);
    link_dependencies(self, command);
    propagate(self, command, &self->poisons);
}

void log_charge(client_t *self, command_entry_t *command, size_t bytes) {
    assert(log_at(self, command->sequence) == command);
    command->logged_bytes += bytes;
    self->log_bytes += bytes;
    self->window.sent_bytes += command->sequence < self->window.cursor ? bytes : 0;
}

void log_fail_all(client_t *self, shoal_status_t status) {
    VEC_EACH (command, &self->log)
        if ((*command)->outcome == COMMAND_PENDING)
            finish(self, *command, status_clone(status), (*command)->sequence);
    log_trim(self, log_end(self) - 1);
    window_reset(self);
    MAP_EACH (entry, &self->poisons)
        poison_free(entry->value);
    map_free(&self->poisons);
    map_free(&self->producers);
    self->next_deadline_ns = UINT64_MAX;
}

static bool dependencies_settled(const client_t *self, command_entry_t *command) {
    for (; command->after.count; command->after.count--) {
        const command_entry_t *earlier = log_at(self, command->after.items[command->after.count - 1]);
        if (earlier && !earlier->settled)
            return false;
    }
    return true;
}

void log_settle(client_t *self) {
    if (!self->may_settle)
        return;
    for (uint64_t sequence = self->unsettled; sequence < self->window.cursor; sequence++) {
        command_entry_t *command = log_at(self, sequence);
        bool complete = command->outcome != COMMAND_PENDING || (command->done && !command->transfers_running);
        if (!command->settled && complete && dependencies_settled(self, command)) {
            command->settled = true;
            if (command->outcome == COMMAND_PENDING)
                finish(self, command, NULL, 0);
            stall_on_progress(&self->stall);
            self->links.failures = 0;
        }
        self->unsettled += command->settled && sequence == self->unsettled;
    }
    self->may_settle = false;
}

void log_expire(client_t *self) {
    if (self->now_ns < self->next_deadline_ns)
        return;
    log_settle(self);
    self->next_deadline_ns = UINT64_MAX;
    for (uint64_t sequence = self->unsettled; sequence < log_end(self); sequence++) {
        command_entry_t *command = log_at(self, sequence);
        if (!command->deadline_ns || command->outcome != COMMAND_PENDING)
            continue;
        if (command->deadline_ns > self->now_ns)
            self->next_deadline_ns = MIN(self->next_deadline_ns, command->deadline_ns);
        else
            log_fail(self, command,
                     status_errorf(SHOAL_DEADLINE_EXCEEDED,
                                   "launch %" PRIu64 " (step %" PRIu64 ") did not finish before its deadline", sequence,
                                   command->message.launch.step));
    }
}

void log_trim(client_t *self, uint64_t sequence) {
    assert(self->base <= sequence && sequence < log_end(self));
    size_t count = sequence - self->base;
    for (size_t i = 0; i < count; i++) {
        command_entry_t *command = self->log.items[i];
        assert(command->outcome != COMMAND_PENDING);
        self->log_bytes -= command->logged_bytes;
        self->window.sent_bytes -= MIN(self->window.sent_bytes, command->logged_bytes);
        host_forget(command);
        client_program_release(self, command->program);
        blob_release(command->tensor);
        blob_release(command->partial.blob);
        VEC_FREE(&command->after);
        arena_clear(&command->arena);
        free(command);
    }
    if (count)
        VEC_REMOVE(&self->log, 0, count);
    self->base = sequence;
    self->unsettled = MAX(self->unsettled, sequence + 1);
}
