/* `shoal status`, `shoal jobs` and `shoal cancel`. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "client/cli/commands.h"
#include "client/cli/inquiry.h"
#include "client/cli/status/text.h"
#include "client/cli/status/watch.h"
#include "client/lib/settings.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/vec.h"
#include "common/protocol/status_json.h"

typedef struct {
    invocation_t *call;
    inquiry_t inquiry;
    uint64_t wait_ns, interval_ns, grace_ns;
    bool json, watch, force;
    msg_cluster_status_t answer;
} query_t;

static const char *job_id(arena_t *arena, uint64_t job) {
    return job ? arena_printf(arena, "%016" PRIx64, job) : "";
}

/* How many of the flags below a command takes. CANCELS takes the last two in place of --json and --watch. */
typedef enum { ACTS = 3, SHOWS = 4, CANCELS = 5, WATCHES = 6 } query_kind_t;

static int with_answer(invocation_t *call, query_kind_t kind, shoal_status_t (*then)(query_t *query)) {
    query_t query = {.call = call, .wait_ns = 5 * NS_PER_S, .interval_ns = NS_PER_S, .grace_ns = 300 * NS_PER_S};
    shoal_job_options_t cluster = {0};
    flag_t flags[] = {
        COORDINATOR_FLAG(&cluster, true),
        KEYS_FLAG(&cluster, true),
        {"wait", "TIME", "how long to wait for an answer; default 5s", .duration_ns = &query.wait_ns},
        {"json", NULL, "print JSON", .on = &query.json},
        {"watch", NULL, "keep showing it, with curves and events, until q or Ctrl-C", .on = &query.watch},
        {"interval", "TIME", "between the updates of --watch; default 1s", .duration_ns = &query.interval_ns,
         .least = 1},
        {"grace", "TIME", "how long the job may take to save a checkpoint; default 5m", .duration_ns = &query.grace_ns},
        {"force", NULL, "end it at once, with no checkpoint", .on = &query.force},
    };
    if (kind == CANCELS)
        memcpy(&flags[ACTS], &flags[WATCHES], (CANCELS - ACTS) * sizeof *flags);
    flags_parse(call, flags, kind);
    int exit_status = command_reject(inquiry_open(&query.inquiry, cluster.coordinator, cluster.keys));
    if (!exit_status)
        exit_status = command_finish(inquiry_request(&query.inquiry,
                                                     &(msg_status_query_t){.history = query.json && kind == WATCHES},
                                                     query.wait_ns, &call->arena, &query.answer));
    if (!exit_status)
        exit_status = command_judge(then(&query));
    inquiry_close(&query.inquiry);
    return exit_status;
}

static shoal_status_t print_and_free(text_t *text) {
    fputs(text_string(text), stdout);
    text_free(text);
    return fflush(stdout) == 0 ? NULL : status_errno(errno, "writing the status");
}

static shoal_status_t show_status(query_t *query) {
    if (query->watch)
        return status_watch(&query->inquiry, query->interval_ns, query->json);
    text_t text = {0};
    if (query->json)
        status_json_append(&text, &query->answer, NULL, true);
    else
        status_text_cluster(&text, &query->answer, query->inquiry.address);
    return print_and_free(&text);
}

static shoal_status_t show_jobs(query_t *query) {
    text_t text = {0};
    if (query->json)
        status_json_append(&text, &query->answer, "jobs", true);
    else
        status_text_jobs(&text, &query->answer);
    return print_and_free(&text);
}

static const msg_job_status_t *find_job(const msg_cluster_status_t *answer, uint64_t id) {
    VEC_EACH (job, &answer->jobs)
        if (job->job == id)
            return job;
    return NULL;
}

/* Asks until the job is gone, so that a coordinator that restarts meanwhile hears of it too. */
static shoal_status_t await_cancel(query_t *query, uint64_t id) {
    uint64_t start_ns = clock_now_ns();
    for (bool is_first = true;; is_first = false) {
        arena_t arena = {0};
        msg_cluster_status_t answer;
        bool is_late = clock_now_ns() - start_ns > query->grace_ns;
        msg_status_query_t request = {.cancel_job = id, .force = query->force || is_late};
        shoal_status_t status = inquiry_request(&query->inquiry, &request, query->wait_ns, &arena, &answer);
        const msg_job_status_t *job = status ? NULL : find_job(&answer, id);
        bool remains = job, waits = job && strcmp(job->state, "waiting") == 0;
        if (remains && is_first)
            fprintf(stderr, "%s\n",
                    waits ? "the job has no workers, and saves a checkpoint only if it can get one now"
                          : "waiting for the job to save a checkpoint; --force would end it at once");
        arena_clear(&arena);
        if (!is_first && shoal_status_code(status) == SHOAL_NOT_FOUND) {
            shoal_status_free(status);
            return NULL;
        }
        if (is_late && !status)
            fprintf(stderr, "the job did not end within --grace, and may not have saved a checkpoint\n");
        if (!remains)
            return status;
        nanosleep(&(struct timespec){.tv_nsec = 50 * NS_PER_MS}, NULL);
    }
}

static shoal_status_t cancel_job(query_t *query) {
    arena_t *arena = &query->call->arena;
    const char *word = query->call->operands[0];
    uint64_t chosen = 0;
    size_t matches = 0;
    VEC_EACH (job, &query->answer.jobs) {
        if (strcmp(word, job->name) == 0 || strcmp(word, job_id(arena, job->job)) == 0) {
            chosen = job->job;
            matches++;
        }
    }
    if (matches != 1)
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT,
                                         matches ? "several jobs are named \"%s\"" : "there is no job \"%s\"",
                                         label_printable(word).text),
                           "`shoal jobs` lists the ids");
    TRY(await_cancel(query, chosen));
    fprintf(stderr, "cancelled job %s\n", job_id(arena, chosen));
    return NULL;
}

/* The devices of one process are NAME/0, NAME/1 and so on. */
static bool is_named(const char *worker, const char *name) {
    size_t length = strlen(name);
    return strncmp(worker, name, length) == 0 && (!worker[length] || worker[length] == '/');
}

static bool any_draining(const msg_cluster_status_t *answer, const char *name) {
    VEC_EACH (worker, &answer->workers)
        if (is_named(worker->name, name) && strcmp(worker->state, "draining") == 0)
            return true;
    return false;
}

/* Once the worker is no longer draining. A new one may have taken its name since, so the timeline decides. */
static shoal_status_t check_drained(const msg_cluster_status_t *answer, const char *name, uint64_t since_ms) {
    VEC_EACH (worker, &answer->workers)
        if (is_named(worker->name, name) && *worker->drain_refusal)
            return status_hint(status_errorf(SHOAL_FAILED_PRECONDITION, "worker %s stays, since %s", worker->name,
                                             worker->drain_refusal),
                               "start another worker first, or wait for that job to end");
    bool has_left = false;
    VEC_EACH (event, &answer->events) {
        if (event->time_ms < since_ms || !is_named(event->worker, name))
            continue;
        if (strcmp(event->kind, "worker_lost") == 0)
            return status_errorf(SHOAL_ABORTED, "before it had handed over its state, %s", event->text);
        has_left |= strcmp(event->kind, "worker_left") == 0;
    }
    return has_left
               ? NULL
               : status_errorf(SHOAL_ABORTED, "the coordinator has no record that worker %s left; see `shoal status`",
                               label_printable(name).text);
}

/* The wait lasts as long as the jobs take to reach a snapshot and copy it. */
static shoal_status_t drain_worker(query_t *query) {
    const char *name = query->call->operands[0];
    arena_t *arena = &query->call->arena;
    TRY(inquiry_request(&query->inquiry, &(msg_status_query_t){.drain_worker = name}, query->wait_ns, arena,
                        &query->answer));
    uint64_t since_ms = query->answer.time_ms;
    for (bool draining = true; draining;) {
        nanosleep(&(struct timespec){.tv_nsec = 50 * NS_PER_MS}, NULL);
        arena_t scratch = {0};
        msg_cluster_status_t answer;
        shoal_status_t status =
            inquiry_request(&query->inquiry, &(msg_status_query_t){}, query->wait_ns, &scratch, &answer);
        draining = !status && any_draining(&answer, name);
        arena_clear(&scratch);
        TRY(status);
    }
    TRY(inquiry_request(&query->inquiry, &(msg_status_query_t){.history = true}, query->wait_ns, arena,
                        &query->answer));
    TRY(check_drained(&query->answer, name, since_ms));
    fprintf(stderr, "worker %s has left\n", label_printable(name).text);
    return NULL;
}

int drain_command(invocation_t *call) {
    return with_answer(call, ACTS, drain_worker);
}

int status_command(invocation_t *call) {
    return with_answer(call, WATCHES, show_status);
}

int jobs_command(invocation_t *call) {
    return with_answer(call, SHOWS, show_jobs);
}

int cancel_command(invocation_t *call) {
    return with_answer(call, CANCELS, cancel_job);
}
