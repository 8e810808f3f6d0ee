/* A running launch's sends to the client and receives from it, which callbacks, infeed and outfeed become.
 *
 * A receive waits for its answer. A send need not, but a loop that prints would then fill the coordinator's queues
 * faster than the client empties them. So sends draw on a credit, of so many messages and so many bytes. The send that
 * uses it up asks for an answer and holds the launch; since the client answers in order, that answer says that it has
 * dealt with all before it, and the credit is whole again. */
#include <assert.h>

#include "common/base/bounds.h"
#include "worker/core/state.h"

#define CREDIT_SENDS 64
#define CREDIT_BYTES (16 * MIB)

void worker_on_host_transfer(worker_t *self, const msg_host_transfer_t *transfer) {
    assert(self->running);
    msg_host_transfer_t request = *transfer;
    self->unanswered.sends++;
    self->unanswered.bytes += request.data.size;
    request.wants_answer =
        request.is_receive || self->unanswered.sends >= CREDIT_SENDS || self->unanswered.bytes >= CREDIT_BYTES;
    if (request.wants_answer) {
        self->unanswered.sends = self->unanswered.bytes = 0;
        WORKER_DO(self, WORKER_DO_HOLD);
    }
    /* The launch of a job that has halted has been aborted, which also ends a hold. */
    if (worker_job_of_task(self, self->running))
        message_encode(MSG_host_transfer, &request, outbox_to(self->effects->outbox, self->session));
}

void worker_on_host_answer(worker_t *self, worker_job_t *job, const msg_host_transfer_t *answer) {
    if (!self->running || memcmp(&self->running->stamp, &answer->stamp, sizeof answer->stamp) != 0)
        return;
    blob_t *blob = NULL;
    shoal_status_t status = blob_copy(self->options.pool, answer->data.data, answer->data.size, &blob);
    if (status)
        worker_fail(self, job, answer->stamp.sequence, status);
    else
        WORKER_DO(self, WORKER_DO_ANSWER, .blob = blob);
}
