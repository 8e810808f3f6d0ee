/* The coordinator's part in `shoal doctor`: it says what it knows, and passes questions on to workers. */
#include <stdio.h>

#include "common/protocol/versions.h"
#include "coordinator/core/membership/membership.h"
#include "coordinator/core/observe/private.h"

void doctor_on_complaint(coordinator_t *self, const char *text) {
    observe_log(self, LOG_LEVEL_WARNING, NULL, NULL, "%s", text);
    complaint_t *complaint =
        &self->observe->complaints[self->observe->complaint_count++ % COUNT_OF(self->observe->complaints)];
    snprintf(complaint->text, sizeof complaint->text, "%s", text);
    complaint->made_ns = self->now_ns;
}

static void send_roster(coordinator_t *self, uint64_t id, const session_t *session) {
    msg_roster_entry_t *workers = NEW_ARRAY(msg_roster_entry_t, self->members.count);
    for (size_t i = 0; i < self->members.count; i++) {
        const member_t *member = self->members.items[i];
        workers[i].worker = *member->identity;
        workers[i].worker.jobs.count = 0;
        workers[i].key = ((const session_t *)map_get(&self->sessions, member->session))->user;
    }
    msg_complaint_t complaints[COUNT_OF(self->observe->complaints)];
    size_t count = session->is_operator ? MIN(self->observe->complaint_count, COUNT_OF(complaints)) : 0;
    for (size_t i = 0; i < count; i++) {
        const complaint_t *complaint =
            &self->observe->complaints[(self->observe->complaint_count - 1 - i) % COUNT_OF(complaints)];
        complaints[i] = (msg_complaint_t){.text = complaint->text, .age_ns = self->now_ns - complaint->made_ns};
    }
    SEND(self->effects->outbox, id, roster, .version = SHOAL_VERSION, .protocols = protocol_own_range(),
         .wall_ns = self->wall_ns, .for_operator = session->is_operator, .workers = {workers, self->members.count},
         .complaints = {complaints, count});
    free(workers);
}

static void pass_question(coordinator_t *self, uint64_t asker, msg_examine_t question) {
    const member_t *member = map_get(&self->members_by_node, question.node);
    question.asker = asker;
    if (member)
        FORWARD(self, member, examine, &question);
}

static void pass_answer(coordinator_t *self, const member_t *member, const msg_examined_t *answer) {
    const session_t *asker = map_get(&self->sessions, answer->question.asker);
    if (asker && asker->is_doctor && answer->question.node == member->node)
        message_encode(MSG_examined, answer, outbox_to(self->effects->outbox, answer->question.asker));
}

static void order_probe(coordinator_t *self, uint64_t asker, const msg_probe_t *order, bool may_load) {
    const char *refusal = probes_start(self, asker, order->from, order->to, order->loads && may_load);
    if (refusal)
        SEND(self->effects->outbox, asker, probed, .from = order->from, .to = order->to, .error_code = SHOAL_ABORTED,
             .error = refusal);
}

bool doctor_on_message(coordinator_t *self, uint64_t id, session_t *session, const message_t *message) {
    if (message->kind == MSG_probed) {
        probes_on_result(self, id, &message->probed);
    } else if (message->kind == MSG_examined && session->member) {
        pass_answer(self, session->member, &message->examined);
    } else if (message->kind == MSG_roster_query && session->role != KEY_ROLE_WORKER) {
        session->is_doctor = true;
        send_roster(self, id, session);
    } else if (message->kind == MSG_examine && session->is_doctor) {
        pass_question(self, id, message->examine);
    } else if (message->kind == MSG_probe && session->is_doctor) {
        order_probe(self, id, &message->probe, session->is_operator);
    } else {
        return false;
    }
    return true;
}
