/* What the user was given since the last snapshot. It left before its replicas were compared, so it may be wrong.
 *
 * Each fetch, and each tensor that a launch sends to the host, leaves its checksum in the log. When replicas disagree,
 * all of those are in doubt: the replay computes them again, and one that comes out otherwise was wrong. A user that
 * takes corrections is then given the right bytes. Any other is told of the error, once nothing is in doubt. */
#include <inttypes.h>

#include "client/core/state.h"

static bool is_compared(const client_t *self) {
    return self->options.spec.devices > 1 && !self->options.spec.mixed_numerics && !self->divergence.gave_up;
}

delivery_note_t deliveries_note(client_t *self, command_entry_t *command, const void *data, size_t size) {
    if (self->options.takes_corrections) /* the user holds the value, and its shards, until a snapshot */
        log_charge(self, command, 2 * size);
    /* A replay takes what is older than the log from a copy that has a checksum, and a put from the log. */
    const command_entry_t *source = command->message.kind == MSG_fetch ? log_at(self, command->source) : command;
    if (!is_compared(self) || !source || source->message.kind == MSG_put)
        return (delivery_note_t){0};
    return (delivery_note_t){hash_checksum(data, size), self->now_ns, true};
}

void deliveries_doubt(client_t *self) {
    VEC_EACH (entry, &self->log) {
        command_entry_t *command = *entry;
        bool has_delivered = command->delivered.is_noted || command->transfers.count;
        if (has_delivered && command->outcome != COMMAND_FAILED && !command->in_doubt) {
            command->in_doubt = true;
            self->deliveries.in_doubt++;
        }
    }
}

void deliveries_count_wrong(client_t *self, const delivery_note_t *note) {
    uint64_t *oldest_ns = &self->deliveries.oldest_wrong_ns;
    *oldest_ns = self->deliveries.wrong++ ? MIN(*oldest_ns, note->time_ns) : note->time_ns;
}

void deliveries_compare(client_t *self, const command_entry_t *command, delivery_note_t *note, wire_BYTES replayed,
                        const msg_host_transfer_t *transfer) {
    if (!command->in_doubt || !note->is_noted)
        return;
    digest_t checksum = hash_checksum(replayed.data, replayed.size);
    if (digest_equal(checksum, note->checksum))
        return;
    note->checksum = checksum;
    blob_t *right = NULL;
    if (self->options.takes_corrections)
        shoal_status_free(blob_copy(NULL, replayed.data, replayed.size, &right));
    static const msg_host_transfer_t none;
    if (right)
        CLIENT_DO(self, CLIENT_DO_CORRECT, .sequence = command->sequence, .blob = right,
                  .transfer = transfer ? *transfer : none);
    else
        deliveries_count_wrong(self, note);
}

void deliveries_on_done(client_t *self, command_entry_t *command) {
    if (!command->in_doubt)
        return;
    assert(self->deliveries.in_doubt);
    if (command->outcome != COMMAND_FAILED)
        host_count_unrepeated(self, command);
    command->in_doubt = false;
    self->deliveries.in_doubt--;
}

bool client_is_in_doubt(const client_t *self) {
    return self->divergence.sequence || self->deliveries.in_doubt;
}

void deliveries_report(client_t *self) {
    uint64_t wrong = self->deliveries.wrong;
    if (!wrong || client_is_in_doubt(self))
        return;
    shoal_status_t status = status_errorf(
        SHOAL_DATA_LOSS, "%" PRIu64 " of the values that the program was given in the last %.1f s %s wrong: %s", wrong,
        (double)(self->now_ns - self->deliveries.oldest_wrong_ns) / NS_PER_S + 0.05, wrong == 1 ? "was" : "were",
        text_string(&self->divergence.finding));
    CLIENT_DO(self, CLIENT_DO_ALERT,
              .status = status_hint(status, "discard what the program read, saved or sent back in that time; the rest "
                                            "of the job's state is right, and can be read again"));
    self->deliveries.wrong = 0;
}
