/* Sessions, what each role may say, and the way of each event to the part that it is for.
 *
 * Workers' messages pass through current_job, which is what makes recovery safe. Each is stamped with the epoch that it
 * belongs to, and one of an epoch that has ended is dropped here. So no part has to wonder whether an answer is from
 * before a failure.
 *
 * Most handlers only note what has changed. The shell sends a tick after each batch of messages, and the scheduler runs
 * then: a hundred workers that join at once cost one pass, and a job moves once. */
#include <assert.h>

#include "coordinator/core/dispatch/dispatch.h"
#include "coordinator/core/membership/membership.h"
#include "coordinator/core/observe/observe.h"
#include "coordinator/core/recovery/recovery.h"
#include "coordinator/core/schedule/schedule.h"

coordinator_t *coordinator_new(const coordinator_options_t *options) {
    coordinator_t *self = NEW(coordinator_t);
    self->options = *options;
    self->now_ns = options->started_ns;
    self->membership = membership_new();
    self->schedule = schedule_new();
    self->dispatch = dispatch_new();
    self->observe = observe_new();
    return self;
}

static void session_free(session_t *session) {
    free(session->user);
    free(session);
}

void coordinator_destroy(coordinator_t **self) {
    coordinator_t *coordinator = *self;
    if (!coordinator)
        return;
    jobs_clear(coordinator);
    members_clear(coordinator);
    plans_clear(coordinator);
    MAP_EACH (entry, &coordinator->sessions)
        session_free(entry->value);
    membership_destroy(&coordinator->membership);
    schedule_destroy(&coordinator->schedule);
    dispatch_destroy(&coordinator->dispatch);
    observe_destroy(&coordinator->observe);
    map_free(&coordinator->sessions);
    free(coordinator);
    *self = NULL;
}

digest_t coordinator_mint(coordinator_t *self) {
    uint64_t input[] = {self->options.entropy.high, self->options.entropy.low, ++self->secret_count};
    return hash_content(input, sizeof input);
}

static void on_closed(coordinator_t *self, uint64_t id, const char *reason, bool is_silent) {
    session_t *session = map_remove(&self->sessions, id);
    if (!session)
        return;
    if (session->member)
        members_remove(self, session->member, reason, is_silent);
    if (session->job)
        jobs_detach(self, session->job, is_silent);
    session_free(session);
}

void coordinator_close(coordinator_t *self, uint64_t session, const char *reason) {
    VEC_PUSH(&self->effects->list,
             (coordinator_effect_t){COORDINATOR_DO_CLOSE, .session = session, .text = mem_strdup(reason)});
    on_closed(self, session, reason, false);
}

/* The job, if the worker has a part in it, `stamp` is of its epoch and that epoch is under way. */
static cluster_job_t *current_job(const member_t *member, msg_stamp_t stamp) {
    cluster_job_t *job = map_get(&member->holds, stamp.job);
    bool under_way = job && job_is_under_way(job);
    bool stands_by =
        under_way && job->phase == JOB_RUNNING && member->job != job && !members_contain(&job->backups, member);
    return under_way && job->epoch == stamp.epoch && !stands_by ? job : NULL;
}

static void on_failed(coordinator_t *self, member_t *member, cluster_job_t *job, const msg_failed_t *failed) {
    assert(job_is_under_way(job));
    if (failed->is_fatal) {
        jobs_end(
            self, job,
            status_errorf((shoal_code_t)failed->error_code, "worker %s: %s", member->identity->name, failed->error));
        return;
    }
    if (failed->error_code == SHOAL_RESOURCE_EXHAUSTED && leases_yield_memory(self, member)) {
        jobs_restart(self, job, "a job whose client has ended held memory that this one needs");
        return;
    }
    if (failed->link) {
        members_on_link_failure(self, member, job, failed);
        return;
    }
    msg_failed_t report = *failed;
    report.may_fit = shortage_note_failure(self, job, member, failed);
    if (failed->stamp.sequence == 0 || member->job != job) {
        text_t reason = {0};
        text_printf(&reason, "worker %s: %s", member->identity->name, failed->error);
        shortage_resolve(self, job, true);
        jobs_restart(self, job, reason.data);
        text_free(&reason);
        return;
    }
    timeline_add(self, TIMELINE_launch_failed, job, member, "a launch failed on worker %s: %s", member->identity->name,
                 failed->error);
    timeline_note_failure(job, failed->error);
    FORWARD(self, job, failed, &report);
    jobs_break(self, job);
}

static void on_worker_message(coordinator_t *self, member_t *member, const message_t *message) {
    cluster_job_t *job;
    switch (message->kind) {
    case MSG_done:
        if ((job = current_job(member, message->done.stamp)) && message->done.stamp.sequence)
            stream_on_done(self, member, job, &message->done);
        else if (job)
            recovery_on_replicated(self, job);
        break;
    case MSG_failed:
        if ((job = current_job(member, message->failed.stamp)))
            on_failed(self, member, job, &message->failed);
        else
            handover_on_failed(member, &message->failed);
        break;
    case MSG_chunk:
        if ((job = current_job(member, message->chunk.stamp)) && member->job == job)
            FORWARD(self, job, chunk, &message->chunk);
        break;
    case MSG_host_transfer:
        if ((job = current_job(member, message->host_transfer.stamp)) && member->job == job)
            FORWARD(self, job, host_transfer, &message->host_transfer);
        break;
    case MSG_held:
        if ((job = current_job(member, message->held.stamp)))
            recovery_on_held(self, member, job, &message->held);
        break;
    case MSG_manifest:
        if ((job = current_job(member, message->manifest.stamp)) && member->job == job)
            snapshots_on_manifest(self, member, job, &message->manifest);
        break;
    case MSG_saved:
        if ((job = current_job(member, message->saved.stamp)) && member->job == job)
            FORWARD(self, job, saved, &message->saved);
        break;
    case MSG_damage:
        if ((job = current_job(member, message->damage.stamp)))
            members_on_damage(self, member, job);
        break;
    case MSG_trace_batch: tracing_on_batch(self, member, &message->trace_batch); break;
    case MSG_inventory: inventory_on_answer(self, member, &message->inventory); break;
    case MSG_missing: plans_on_missing(self, member, &message->missing); break;
    case MSG_stored: budget_on_stored(member, &message->stored); break;
    case MSG_usage:
        observe_on_usage(member, &message->usage);
        if (member->job && member->job->session)
            FORWARD(self, member->job, usage, &message->usage);
        break;
    case MSG_drain: drain_on_signal(self, member); break;
    default: break;
    }
}

static void on_job_closed(coordinator_t *self, cluster_job_t *job, const msg_end_t *end) {
    if (end->error_code)
        timeline_note_failure(job, end->error);
    jobs_end(self, job, NULL);
}

static void on_client_message(coordinator_t *self, uint64_t id, cluster_job_t *job, const message_t *message) {
    if (message->kind == MSG_status_query)
        status_on_query(self, id, &message->status_query);
    else if (message->kind == MSG_open)
        jobs_on_open(self, id, &message->open);
    else if (message->kind == MSG_join)
        members_dismiss(self, id, "a client's key cannot join as a worker");
    else if (job && message->kind == MSG_end)
        on_job_closed(self, job, &message->end);
    else if (job && message->kind == MSG_progress)
        pace_on_progress(self, job, &message->progress);
    else if (job && message->kind == MSG_compile)
        plans_on_compile(self, job, &message->compile);
    else if (job && message->kind == MSG_trace_pull)
        tracing_on_pull(self, job, &message->trace_pull);
    else if (job && message->kind == MSG_fault_report)
        members_on_fault_report(self, job, message->fault_report.node);
    else if (job && job->phase == JOB_RUNNING)
        stream_on_command(self, job, message);
}

/* An answer is larger than its question, so a frame of questions would multiply. Those about the whole cluster weigh as
 * much as one about each of many workers. */
static bool asks_too_much(const coordinator_t *self, session_t *session, msg_kind_t kind) {
    enum { OF_ONE_WORKER = 1, OF_THE_CLUSTER = 256 };
    if (session->asked_turn != self->turn)
        session->asked_weight = 0;
    session->asked_turn = self->turn;
    if (kind == MSG_status_query || kind == MSG_roster_query)
        session->asked_weight += OF_THE_CLUSTER;
    else if (kind == MSG_examine || kind == MSG_probe || kind == MSG_trace_pull)
        session->asked_weight += OF_ONE_WORKER;
    return session->asked_weight > (uint64_t)MAX_QUERIES_AT_ONCE * OF_THE_CLUSTER;
}

static void on_message(coordinator_t *self, uint64_t id, const message_t *message) {
    session_t *session = map_get(&self->sessions, id);
    if (session && asks_too_much(self, session, message->kind)) {
        coordinator_close(self, id, "queries are past the limit; wait for their answers");
        return;
    }
    if (!session || doctor_on_message(self, id, session, message))
        return;
    if (session->role == KEY_ROLE_CLIENT)
        on_client_message(self, id, session->job, message);
    else if (message->kind == MSG_open || message->kind == MSG_status_query)
        coordinator_close(self, id, "a worker's key cannot submit or see jobs");
    else if (session->member)
        on_worker_message(self, session->member, message);
    else if (message->kind == MSG_join)
        members_on_join(self, id, &message->join);
}

static void on_opened(coordinator_t *self, const coordinator_event_t *event) {
    assert(!map_get(&self->sessions, event->session));
    session_t *session = NEW(session_t);
    session->role = event->role;
    session->is_operator = event->is_operator;
    session->user = mem_strdup(event->text ? event->text : "");
    map_put(&self->sessions, event->session, session);
}

static void on_quiet(coordinator_t *self, uint64_t id, bool is_quiet) {
    const session_t *session = map_get(&self->sessions, id);
    if (!session || !session->member)
        return;
    members_on_quiet(session->member, is_quiet);
    standby_review(self);
}

/* Its client cannot come back, so its lease would only hold memory. */
static void on_revoked(coordinator_t *self, uint64_t id, const char *reason) {
    const session_t *session = map_get(&self->sessions, id);
    if (session && session->job)
        jobs_end(self, session->job, shoal_status_new(SHOAL_UNAUTHENTICATED, reason));
}

static void on_tick(coordinator_t *self) {
    self->turn++;
    if (!schedule_on_tick(self))
        return;
    leases_review(self);
    probes_expire(self);
    if (self->options.checks_addresses)
        reach_check_due(self);
    schedule_jobs(self);
    for (size_t i = self->jobs.count; i-- > 0;)
        inventory_take(self, self->jobs.items[i]);
}

void coordinator_step(coordinator_t *self, const coordinator_event_t *event, coordinator_effects_t *out_effects) {
    assert(out_effects->outbox);
    self->now_ns = event->now_ns;
    self->wall_ns = event->wall_ns;
    self->effects = out_effects;
    switch (event->kind) {
    case COORDINATOR_TICK: on_tick(self); break;
    case COORDINATOR_OPENED: on_opened(self, event); break;
    case COORDINATOR_CLOSED:
        if (event->revoked)
            on_revoked(self, event->session, event->text);
        on_closed(self, event->session, event->text, event->silent);
        break;
    case COORDINATOR_HUNG_UP: leases_on_hang_up(self, event->session); break;
    case COORDINATOR_WORKER_REVOKED: recovery_change_secrets(self); break;
    case COORDINATOR_QUIET: on_quiet(self, event->session, event->silent); break;
    case COORDINATOR_MESSAGE: on_message(self, event->session, event->message); break;
    case COORDINATOR_COMPLAINT: doctor_on_complaint(self, event->text); break;
    case COORDINATOR_COMPILED: plans_on_compiled(self, event->task); break;
    }
    tracing_after_event(self);
}

void coordinator_check_invariants(const coordinator_t *self) {
    MAP_EACH (entry, &self->sessions) {
        const session_t *session = entry->value;
        assert(!session->member || (session->member->session == entry->key && session->role != KEY_ROLE_CLIENT));
        assert(!session->job || (session->job->session == entry->key && session->role == KEY_ROLE_CLIENT));
    }
    membership_check_invariants(self);
    schedule_check_invariants(self);
    recovery_check_invariants(self);
    dispatch_check_invariants(self);
    observe_check_invariants(self);
}
