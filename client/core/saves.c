/* Asking workers for a checkpoint's files. It is outside the stream, so a slow disk holds up no launch.
 *
 * A save is therefore not in the log, and no replay repeats it. It is stamped with the epoch in which it was last
 * sent, and sent again in each later one until an answer has that stamp. */
#include "client/core/state.h"

void saves_add(client_t *self, client_save_t *save) {
    assert(!save->answered);
    save->request.stamp = (msg_stamp_t){.job = self->id, .epoch = 0, .sequence = ++self->save_count};
    VEC_PUSH(&self->saves, save);
    if (client_has_ended(self))
        saves_fail_all(self);
}

void saves_pump(client_t *self) {
    VEC_EACH (save, &self->saves) {
        msg_save_t *request = &(*save)->request;
        if (client_is_placed(self) && request->stamp.epoch != self->epoch) {
            request->stamp.epoch = self->epoch;
            message_encode(MSG_save, request, outbox_to(self->effects->outbox, self->session));
        }
    }
}

void saves_on_saved(client_t *self, const msg_saved_t *saved) {
    for (size_t i = 0; i < self->saves.count; i++) {
        client_save_t *save = self->saves.items[i];
        if (memcmp(&save->request.stamp, &saved->stamp, sizeof saved->stamp) != 0)
            continue;
        save->answered = true;
        save->status = saved->error_code ? shoal_status_new((shoal_code_t)saved->error_code, saved->error) : NULL;
        save->checksum = saved->digest;
        save->size = saved->size;
        save->account = saved->account;
        for (size_t s = 0; s < MIN(saved->finiteness.count, save->request.shards.count); s++)
            save->finiteness[s] = saved->finiteness.items[s];
        VEC_REMOVE(&self->saves, i, 1);
    }
}

void client_withdraw_save(client_t *self, const client_save_t *save) {
    for (size_t i = 0; i < self->saves.count; i++)
        if (self->saves.items[i] == save)
            VEC_REMOVE(&self->saves, i, 1);
}

void saves_fail_all(client_t *self) {
    assert(self->failure);
    VEC_EACH (save, &self->saves) {
        (*save)->answered = true;
        (*save)->status = status_clone(self->failure);
    }
    VEC_FREE(&self->saves);
}
