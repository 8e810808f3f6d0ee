/* The doctor's report, for people and as JSON. */
#include <jansson.h>
#include <stdio.h>

#include "client/cli/doctor/diagnosis.h"
#include "client/cli/table.h"
#include "common/base/json_text.h"
#include "common/base/printable.h"
#include "common/protocol/versions.h"

static const char *const LEVELS[FINDING_LEVELS] = {"ok", "note", "warning", "error"};

/* Of the links out of one worker. */
typedef struct {
    size_t checked, working;
    uint64_t round_trip_ns, bytes_per_second; /* the worst */
} summary_t;

static summary_t *summarize_links(diagnosis_t *self) {
    summary_t *summaries = ARENA_ARRAY(&self->arena, summary_t, self->workers.count);
    VEC_EACH (link, &self->links) {
        if (!link->from)
            continue;
        summary_t *summary = &summaries[link->from - self->workers.items];
        summary->checked += link_works(link) || link_fails(link);
        summary->working += link_works(link);
        summary->round_trip_ns = MAX(summary->round_trip_ns, link->round_trip_ns);
        if (link->bytes_per_second &&
            (!summary->bytes_per_second || link->bytes_per_second < summary->bytes_per_second))
            summary->bytes_per_second = link->bytes_per_second;
    }
    return summaries;
}

static void add_workers(diagnosis_t *self, text_t *out) {
    static const char *const heads[] = {
        "WORKER", "VERSION", "KEY", "DOMAIN", "ADDRESS", "CLOCK", "REACHES", "WORST ROUND TRIP", "WORST BANDWIDTH"};
    table_t table = {.columns = COUNT_OF(heads)};
    table_add_row(&table, heads);
    const summary_t *links = summarize_links(self);
    VEC_EACH (worker, &self->workers) {
        const msg_join_t *identity = worker->identity;
        int64_t ahead_ms = worker->clock_ahead_ns / (int64_t)NS_PER_MS;
        const char *row[] = {
            identity->name,
            worker->process ? worker->process->version : "",
            worker->key,
            identity->domain,
            identity->address,
            worker->process ? arena_printf(&self->arena, "%+.3f s", (double)ahead_ms / 1e3) : "",
            arena_printf(&self->arena, "%zu of %zu", links->working, links->checked),
            links->round_trip_ns ? arena_strdup(&self->arena, label_duration(links->round_trip_ns).text) : "",
            links->bytes_per_second ? arena_printf(&self->arena, "%s/s", label_bytes(links->bytes_per_second).text)
                                    : ""};
        table_add_row(&table, row);
        links++;
    }
    table_finish(&table, out);
    text_puts(out, "\n");
}

void diagnosis_print_text(diagnosis_t *self) {
    text_t out = {0};
    if (self->workers.count)
        add_workers(self, &out);
    for (finding_level_t level = 0; level < FINDING_LEVELS; level++) { /* the worst stay on the screen */
        VEC_EACH (finding, &self->findings) {
            if (finding->level != level)
                continue;
            text_printf(&out, "%-8s %-12s ", LEVELS[level], finding->topic);
            printable_append(&out, finding->text);
            if (finding->remedy) {
                text_printf(&out, "\n%21s -> ", "");
                printable_append(&out, finding->remedy);
            }
            text_puts(&out, "\n");
        }
    }
    size_t errors = diagnosis_count(self, FINDING_ERROR), warnings = diagnosis_count(self, FINDING_WARNING);
    printf("%s\n%zu error%s, %zu warning%s\n", text_string(&out), errors, errors == 1 ? "" : "s", warnings,
           warnings == 1 ? "" : "s");
    text_free(&out);
}

static json_t *json_of_text(const char *text) {
    return text && *text ? json_text(text) : json_null();
}

static json_t *json_of_seconds(bool known, int64_t ns) {
    return known ? json_real((double)ns / NS_PER_S) : json_null();
}

static json_t *json_of_protocols(uint64_t range) {
    return range ? json_pack("[II]", (json_int_t)protocol_oldest(range), (json_int_t)protocol_newest(range))
                 : json_null();
}

static json_t *json_of_worker(const checked_worker_t *worker) {
    const msg_join_t *identity = worker->identity;
    const msg_examined_t none = {}, *process = worker->process ? worker->process : &none;
    return json_pack("{so so so so so so so so so so so so}", "name", json_of_text(identity->name), "address",
                     json_of_text(identity->address), "domain", json_of_text(identity->domain), "key",
                     json_of_text(worker->key), "device", json_of_text(identity->kind), "fingerprint",
                     json_of_text(identity->fingerprint), "version", json_of_text(process->version), "protocols",
                     json_of_protocols(process->protocols), "cipher", json_of_text(process->cipher), "data_dir",
                     json_of_text(worker->folder ? worker->folder->data_folder : NULL), "clock_ahead_seconds",
                     json_of_seconds(worker->process, worker->clock_ahead_ns), "clock_error_seconds",
                     json_of_seconds(worker->process, (int64_t)worker->clock_error_ns));
}

static json_t *json_of_link(const checked_link_t *link) {
    const char *state = link_works(link) ? "ok" : link_fails(link) ? "failed" : "unchecked";
    return json_pack("{so so ss so so so}", "from", json_of_text(link->from ? link->from->identity->name : NULL), "to",
                     json_of_text(link->to->identity->name), "state", state, "round_trip_seconds",
                     json_of_seconds(link->round_trip_ns, (int64_t)link->round_trip_ns), "bytes_per_second",
                     link->bytes_per_second ? json_integer((json_int_t)link->bytes_per_second) : json_null(), "error",
                     json_of_text(link->error));
}

static json_t *json_of_coordinator(const diagnosis_t *self) {
    if (!self->roster)
        return json_null();
    return json_pack("{so so so so}", "address", json_of_text(self->options.coordinator), "version",
                     json_of_text(self->roster->version), "protocols", json_of_protocols(self->roster->protocols),
                     "round_trip_seconds", json_of_seconds(true, (int64_t)self->round_trip_ns));
}

void diagnosis_print_json(const diagnosis_t *self) {
    json_t *findings = json_array(), *workers = json_array(), *links = json_array();
    VEC_EACH (finding, &self->findings)
        json_array_append_new(findings,
                              json_pack("{ss ss so so}", "level", LEVELS[finding->level], "topic", finding->topic,
                                        "text", json_of_text(finding->text), "remedy", json_of_text(finding->remedy)));
    VEC_EACH (worker, &self->workers)
        json_array_append_new(workers, json_of_worker(worker));
    VEC_EACH (link, &self->links)
        json_array_append_new(links, json_of_link(link));
    json_t *report = json_pack("{sb so so so so}", "healthy", !diagnosis_count(self, FINDING_ERROR), "findings",
                               findings, "coordinator", json_of_coordinator(self), "workers", workers, "links", links);
    json_dumpf(report, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(report);
}
