/* The newest events, how many there have been of each kind, and the last jobs to end. */
#include <assert.h>
#include <inttypes.h>

#include "common/base/door.h"
#include "coordinator/core/observe/private.h"
#include "coordinator/core/schedule/schedule.h"

static const struct {
    const char *name;
    bool is_fault;
} kinds[] = {
#define KIND(name, is_fault) {#name, is_fault},
    TIMELINE_KINDS(KIND)
#undef KIND
};

static void event_free(msg_event_t *event) {
    free((void *)event->user);
    free((void *)event->worker);
    free((void *)event->text);
}

/* An error's hint is on an indented line of its own. */
static char *one_line(const char *text) {
    text_t line = {0};
    for (const char *hint; (hint = strstr(text, "\n  ")); text = hint + 3)
        text_printf(&line, "%.*s; ", (int)(hint - text), text);
    text_puts(&line, text);
    char *cut = mem_copy(line.data, MIN(line.size, MAX_EVENT_BYTES) + 1);
    cut[MIN(line.size, MAX_EVENT_BYTES)] = 0;
    text_free(&line);
    return cut;
}

void timeline_add(coordinator_t *self, timeline_kind_t kind, const cluster_job_t *job, const member_t *member,
                  const char *format, ...) {
    assert(kind < TIMELINE_KIND_COUNT);
    timeline_t *timeline = &self->observe->timeline;
    text_t text = {0};
    if (job && job->open && *job->open->spec.name)
        text_printf(&text, "job %s: ", job->open->spec.name);
    else if (job)
        text_printf(&text, "job %016" PRIx64 ": ", job->id);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    door_show(&text);
    if (timeline->events.count == MAX_TIMELINE_EVENTS) {
        event_free(timeline->events.items);
        VEC_REMOVE(&timeline->events, 0, 1);
    }
    VEC_PUSH(&timeline->events, (msg_event_t){.time_ms = coordinator_wall_ms(self),
                                              .kind = kinds[kind].name,
                                              .is_fault = kinds[kind].is_fault,
                                              .job = job ? job->id : 0,
                                              .step = job ? job->observe->history.step : 0,
                                              .user = mem_strdup(job && job->user ? job->user : ""),
                                              .worker = mem_strdup(member ? member->identity->name : ""),
                                              .text = one_line(text.data)});
    timeline->counts[kind]++;
    text_free(&text);
}

void timeline_on_interrupted(coordinator_t *self, cluster_job_t *job, const char *reason) {
    job_history_t *history = &job->observe->history;
    if (history->interrupted_ns)
        return;
    history->interrupted_ns = history->since_ns = self->now_ns;
    timeline_add(self, TIMELINE_job_interrupted, job, NULL, "interrupted: %s", reason);
}

void timeline_on_open(coordinator_t *self, cluster_job_t *job, bool is_new) {
    if (is_new || !job->observe->history.interrupted_ns)
        job->observe->history.since_ns = self->now_ns;
    if (is_new && job->open->previous.count)
        timeline_on_interrupted(self, job, "it lost its coordinator");
}

void timeline_on_running(coordinator_t *self, cluster_job_t *job) {
    job_history_t *history = &job->observe->history;
    size_t count = job->members.count;
    const char *plural = count == 1 ? "" : "s";
    if (history->interrupted_ns) {
        history->recoveries++;
        history->recovering_ns += self->now_ns - history->interrupted_ns;
        timeline_add(self, TIMELINE_job_recovered, job, NULL, "running again after %s, on %zu worker%s",
                     label_duration(self->now_ns - history->interrupted_ns).text, count, plural);
    } else if (!history->started) {
        timeline_add(self, TIMELINE_job_started, job, NULL, "started on %zu worker%s", count, plural);
    }
    history->started = true;
    history->interrupted_ns = 0;
    history->since_ns = history->completed_ns = self->now_ns;
    pace_restart(job);
}

void timeline_note_failure(cluster_job_t *job, const char *error) {
    free(job->observe->history.failure);
    job->observe->history.failure = error ? one_line(error) : NULL;
}

static void forget_oldest_job(timeline_t *timeline) {
    arena_clear(&timeline->ended.items[0].arena);
    VEC_REMOVE(&timeline->ended, 0, 1);
}

void timeline_on_end(coordinator_t *self, cluster_job_t *job, shoal_status_t status) {
    bool cancelled = shoal_status_code(status) == SHOAL_CANCELLED || jobs_is_cancelled(job);
    if (status || cancelled)
        timeline_note_failure(job, cancelled ? NULL : shoal_status_message(status));
    const char *failure = job->observe->history.failure, *state = cancelled ? "cancelled"
                                                                  : failure ? "failed"
                                                                            : "ended";
    timeline_add(self,
                 cancelled ? TIMELINE_job_cancelled
                 : failure ? TIMELINE_job_failed
                           : TIMELINE_job_ended,
                 job, NULL, "%s%s%s", state, failure ? ": " : "", failure ? failure : "");
    if (!job->open)
        return;
    if (self->observe->timeline.ended.count == MAX_ENDED_JOBS)
        forget_oldest_job(&self->observe->timeline);
    arena_t scratch = {0};
    msg_job_status_t last = status_of_job(self, job, true, &scratch);
    last.state = state;
    last.reason = failure;
    last.state_ns = 0;
    ended_job_t ended = {0};
    ended.status = message_clone(&ended.arena, MSG_job_status, &last);
    VEC_PUSH(&self->observe->timeline.ended, ended);
    arena_clear(&scratch);
}

const msg_event_count_t *timeline_counts(const timeline_t *self, arena_t *arena) {
    msg_event_count_t *counts = ARENA_ARRAY(arena, msg_event_count_t, TIMELINE_KIND_COUNT);
    for (size_t kind = 0; kind < TIMELINE_KIND_COUNT; kind++)
        counts[kind] = (msg_event_count_t){.kind = kinds[kind].name, .count = self->counts[kind]};
    return counts;
}

void timeline_clear(timeline_t *self) {
    VEC_EACH (event, &self->events)
        event_free(event);
    while (self->ended.count)
        forget_oldest_job(self);
    VEC_FREE(&self->events);
    VEC_FREE(&self->ended);
}
