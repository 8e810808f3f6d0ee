/* `shoal status`, `shoal jobs` and `shoal cancel`. */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <time.h>

#include "client/cli/commands.h"
#include "client/cli/inquiry.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/vec.h"

typedef struct {
    invocation_t *call;
    inquiry_t inquiry;
    uint64_t wait_ns;
    bool json;
    msg_cluster_status_t answer;
} query_t;

typedef struct {
    arena_t *arena;
    size_t columns;
    VEC(const char *) cells;
} table_t;

static const char *job_id(arena_t *arena, uint64_t job) {
    return job ? arena_printf(arena, "%016" PRIx64, job) : "";
}

static void add_row(table_t *table, const char *const *cells) {
    for (size_t i = 0; i < table->columns; i++)
        VEC_PUSH(&table->cells, *cells[i] ? arena_strdup(table->arena, label_printable(cells[i]).text) : "-");
}

static void print_table(table_t *table) {
    int *widths = ARENA_ARRAY(table->arena, int, table->columns);
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % table->columns] = MAX(widths[i % table->columns], (int)strlen(table->cells.items[i]));
    for (size_t i = 0; i < table->cells.count; i++) {
        bool last = (i + 1) % table->columns == 0;
        printf("%-*s%s", last ? 0 : widths[i % table->columns], table->cells.items[i], last ? "\n" : "  ");
    }
    VEC_FREE(&table->cells);
}

static void print_workers(const msg_cluster_status_t *answer, arena_t *arena) {
    static const char *const heads[] = {"WORKER", "STATE", "DEVICE", "DOMAIN", "ADDRESS", "MEMORY", "LAUNCHES", "JOB"};
    table_t table = {arena, COUNT_OF(heads), {0}};
    add_row(&table, heads);
    VEC_EACH (worker, &answer->workers) {
        const char *memory = arena_printf(arena, "%s of %s", label_bytes(worker->memory_used_bytes).text,
                                          label_bytes(worker->memory_limit_bytes).text);
        add_row(&table,
                (const char *[]){worker->name, worker->state, worker->device, worker->domain, worker->address, memory,
                                 arena_printf(arena, "%" PRIu64, worker->launches), job_id(arena, worker->job)});
    }
    print_table(&table);
}

static void print_jobs(const msg_cluster_status_t *answer, arena_t *arena) {
    static const char *const heads[] = {"JOB", "NAME", "USER", "STATE", "STEP", "DEVICES", "WORKERS"};
    table_t table = {arena, COUNT_OF(heads), {0}};
    add_row(&table, heads);
    VEC_EACH (job, &answer->jobs)
        add_row(&table, (const char *[]){job_id(arena, job->job), job->name, job->user, job->state,
                                         arena_printf(arena, "%" PRId64, (int64_t)job->step),
                                         arena_printf(arena, "%" PRIu64, job->devices),
                                         arena_printf(arena, "%zu", job->workers.count)});
    print_table(&table);
    VEC_EACH (job, &answer->jobs) {
        char *reason = arena_strdup(arena, job->reason);
        for (char *c = reason; *c; c++)
            *c = (unsigned char)*c < ' ' ? ' ' : *c;
        if (*reason)
            printf("%s: %s\n", job_id(arena, job->job), reason);
    }
}

/* Jansson takes only valid UTF-8. */
static json_t *json_of_STR(const char *text) {
    json_t *string = json_string(text);
    return string ? string : json_string("?");
}

static json_t *json_of_STRS(wire_STRS strings) {
    json_t *array = json_array();
    VEC_EACH (string, &strings)
        json_array_append_new(array, json_of_STR(*string));
    return array;
}

static json_t *json_of_INTS(wire_INTS ints) {
    json_t *array = json_array();
    VEC_EACH (value, &ints)
        json_array_append_new(array, json_integer(*value));
    return array;
}

/* The JSON has the fields of schemas/status.def. A job's id is a string, since it needs all 64 bits. */
#define json_of_U64(value) json_integer((json_int_t)(value))
#define json_of_I64 json_integer
#define json_of_F64 json_real
#define json_of_BOOL json_boolean
#define MESSAGE(name, number) \
    __attribute__((unused)) static json_t *json_of_##name(const msg_##name##_t *message) { \
        json_t *object = json_object();
#define FIELD(type, name, tag) json_object_set_new(object, #name, json_of_##type(message->name));
#define LIST(type, name, tag) \
    json_object_set_new(object, #name, json_array()); \
    VEC_EACH (item, &message->name) \
        json_array_append_new(json_object_get(object, #name), json_of_##type(item));
#define END(name) \
    return with_id_as_text(object); \
    }

static json_t *with_id_as_text(json_t *object) {
    const json_t *job = json_object_get(object, "job");
    uint64_t id = (uint64_t)json_integer_value(job);
    if (job)
        json_object_set_new(object, "job", id ? json_sprintf("%016" PRIx64, id) : json_null());
    return object;
}

#include "schemas/status.def"

static void print_json(const msg_cluster_status_t *answer, const char *only) {
    json_t *object = json_of_cluster_status(answer);
    json_object_del(object, "error");
    json_object_del(object, "error_code");
    json_dumpf(only ? json_object_get(object, only) : object, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(object);
}

static int with_answer(invocation_t *call, bool offers_json, shoal_status_t (*then)(query_t *query)) {
    query_t query = {.call = call, .wait_ns = 5 * NS_PER_S};
    const char *coordinator = NULL, *keys = NULL;
    const flag_t flags[] = {
        {"coordinator", "HOST:PORT", "the cluster", .string = &coordinator, .required = true},
        {"keys", "DIR", "what `shoal keygen` made, or the clients' folder in it", .string = &keys, .required = true},
        {"wait", "TIME", "how long to wait for an answer; default 5s", .duration_ns = &query.wait_ns},
        {"json", NULL, "print JSON", .on = &query.json},
    };
    flags_parse(call, flags, COUNT_OF(flags) - !offers_json);
    int exit_status = command_reject(inquiry_open(&query.inquiry, coordinator, keys));
    if (!exit_status)
        exit_status = command_finish(inquiry_ask(&query.inquiry, 0, query.wait_ns, &call->arena, &query.answer));
    if (!exit_status)
        exit_status = command_judge(then(&query));
    inquiry_close(&query.inquiry);
    return exit_status;
}

static shoal_status_t show_status(query_t *query) {
    const msg_cluster_status_t *answer = &query->answer;
    if (query->json) {
        print_json(answer, NULL);
        return NULL;
    }
    printf("shoal %s at %s: %zu worker%s, %zu job%s\n", label_printable(answer->version).text, query->inquiry.address,
           answer->workers.count, answer->workers.count == 1 ? "" : "s", answer->jobs.count,
           answer->jobs.count == 1 ? "" : "s");
    if (answer->workers.count && putchar('\n'))
        print_workers(answer, &query->call->arena);
    if (answer->jobs.count && putchar('\n'))
        print_jobs(answer, &query->call->arena);
    return NULL;
}

static shoal_status_t show_jobs(query_t *query) {
    if (query->json)
        print_json(&query->answer, "jobs");
    else
        print_jobs(&query->answer, &query->call->arena);
    return NULL;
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
    TRY(inquiry_ask(&query->inquiry, chosen, query->wait_ns, arena, &query->answer));
    fprintf(stderr, "cancelled job %s\n", job_id(arena, chosen));
    return NULL;
}

static bool any_draining(const msg_cluster_status_t *answer, const char *name) {
    VEC_EACH (worker, &answer->workers)
        if (strncmp(worker->name, name, strlen(name)) == 0 && strcmp(worker->state, "draining") == 0)
            return true;
    return false;
}

/* The worker's own grace period bounds the wait. */
static shoal_status_t drain_worker(query_t *query) {
    const char *name = query->call->operands[0];
    shoal_status_t status = NULL;
    msg_status_query_t request = {.drain_worker = name};
    for (bool draining = true; draining; request.drain_worker = NULL) {
        arena_t arena = {0};
        msg_cluster_status_t answer;
        status = inquiry_request(&query->inquiry, &request, query->wait_ns, &arena, &answer);
        draining = !status && any_draining(&answer, name);
        arena_clear(&arena);
        nanosleep(&(struct timespec){.tv_nsec = draining ? 50 * NS_PER_MS : 0}, NULL);
    }
    if (!status)
        fprintf(stderr, "worker %s has left\n", label_printable(name).text);
    return status;
}

int drain_command(invocation_t *call) {
    return with_answer(call, false, drain_worker);
}

int status_command(invocation_t *call) {
    return with_answer(call, true, show_status);
}

int jobs_command(invocation_t *call) {
    return with_answer(call, true, show_jobs);
}

int cancel_command(invocation_t *call) {
    return with_answer(call, false, cancel_job);
}
