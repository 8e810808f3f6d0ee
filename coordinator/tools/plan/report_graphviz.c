/* The report as a picture: for each program its slots, grouped by how they lie, its cores and what they exchange. */
#include <string.h>

#include "common/base/memory.h"
#include "coordinator/tools/plan/report.h"

enum { NAMES_SHOWN = 4, ASSIGNMENTS_SHOWN = 32 };

static void write_escaped(const char *string, text_t *text) {
    label_t printable = label_printable(string);
    for (const char *at = printable.text; *at; at++) {
        if (*at == '"' || *at == '\\')
            text_puts(text, "\\");
        text_append(text, at, 1);
        if (*at == '&')
            text_puts(text, "amp;");
    }
}

/* Joins a group of slots to the core that its sharding names, or else to every core that is drawn. */
static void write_edges(const json_t *program, size_t p, const char *side, size_t g, const json_t *slot, text_t *text) {
    const char *named = strstr(report_string(slot, "sharding"), "core ");
    size_t count = json_array_size(json_object_get(json_object_get(program, "memory"), "peak_bytes_by_core"));
    size_t first = named && count > 1 ? strtoul(named + strlen("core "), NULL, 10) : 0;
    for (size_t core = first; core < (named ? first + 1 : count); core++) {
        if (strcmp(side, "arguments") == 0)
            text_printf(text, "    p%zu_%s%zu -> p%zu_core%zu;\n", p, side, g, p, core);
        else
            text_printf(text, "    p%zu_core%zu -> p%zu_%s%zu;\n", p, core, p, side, g);
    }
}

/* An object with a list for each combination of the values of `keys`, which ends with NULL. */
static json_t *group_by(const json_t *items, const char *const *keys) {
    json_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        text_t name = {0};
        for (const char *const *key = keys; *key; key++)
            text_printf(&name, "%s %lld,", report_string(item, *key), report_number(item, *key));
        if (!json_object_get(groups, name.data))
            json_object_set_new(groups, name.data, json_array());
        json_array_append(json_object_get(groups, name.data), item);
        text_free(&name);
    }
    return groups;
}

static label_t total_bytes(const json_t *group) {
    uint64_t total = 0;
    for (size_t i = 0; i < json_array_size(group); i++) {
        const json_t *item = json_array_get(group, i);
        total += (uint64_t)report_number(item, "bytes") *
                 (json_object_get(item, "times") ? report_number(item, "times") : 1);
    }
    return label_bytes(total);
}

static void write_slots(const json_t *program, size_t p, const char *side, text_t *text) {
    json_t *groups = group_by(json_object_get(program, side), (const char *[]){"kind", "sharding", NULL});
    size_t g = 0;
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at), g++) {
        const json_t *group = json_object_iter_value(at), *first = json_array_get(group, 0);
        size_t count = json_array_size(group);
        text_printf(text, "    p%zu_%s%zu [shape=note, label=\"", p, side, g);
        for (size_t i = 0; i < MIN(count, NAMES_SHOWN); i++) {
            write_escaped(report_string(json_array_get(group, i), "name"), text);
            text_printf(text, " %s\\l", report_string(json_array_get(group, i), "shape"));
        }
        if (count > NAMES_SHOWN)
            text_printf(text, "and %zu more\\l", count - NAMES_SHOWN);
        text_printf(text, "%s, %s, %s\\l\"];\n", report_string(first, "kind"), report_string(first, "sharding"),
                    total_bytes(group).text);
        write_edges(program, p, side, g, first, text);
    }
    json_decref(groups);
}

static void write_collectives(const json_t *program, size_t p, text_t *text) {
    json_t *groups = group_by(json_object_get(program, "collectives"),
                              (const char *[]){"op", "across", "members", "core", "to", NULL});
    size_t g = 0;
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at), g++) {
        const json_t *group = json_object_iter_value(at), *first = json_array_get(group, 0);
        text_printf(text, "    p%zu_core%lld -> ", p, report_number(first, "core"));
        if (json_object_get(first, "to"))
            text_printf(text, "p%zu_core%lld [color=firebrick, ", p, report_number(first, "to"));
        else
            text_printf(text,
                        "p%zu_collective%zu [dir=both, color=firebrick];\n    p%zu_collective%zu [shape=ellipse, ", p,
                        g, p, g);
        text_printf(text, "label=\"%zu x %s\\n", json_array_size(group), report_string(first, "op"));
        if (!json_object_get(first, "to"))
            text_printf(text, "among %lld %s\\n", report_number(first, "members"), report_string(first, "across"));
        text_printf(text, "%s\"];\n", total_bytes(group).text);
    }
    json_decref(groups);
}

static void write_program(const json_t *program, size_t p, text_t *text) {
    const json_t *peaks = json_object_get(json_object_get(program, "memory"), "peak_bytes_by_core");
    text_printf(text, "  subgraph cluster_%zu {\n    label=\"%s: ", p, report_string(program, "role"));
    write_escaped(report_string(program, "path"), text);
    text_puts(text, "\";\n");
    for (size_t core = 0; core < json_array_size(peaks); core++) {
        text_printf(text, "    p%zu_core%zu [style=filled, fillcolor=lightblue, label=\"", p, core);
        if (json_is_true(json_object_get(program, "mpmd")))
            text_printf(text, "core %zu", core);
        else
            text_puts(text, "each core");
        text_printf(text, "\\npeak %s\"];\n", label_bytes(json_integer_value(json_array_get(peaks, core))).text);
    }
    write_slots(program, p, "arguments", text);
    write_slots(program, p, "results", text);
    write_collectives(program, p, text);
    text_puts(text, "  }\n");
}

void report_write_graphviz(const json_t *report, text_t *out_text) {
    const json_t *programs = json_object_get(report, "programs"), *assignment = json_object_get(report, "assignment");
    text_puts(out_text, "digraph plan {\n  rankdir=LR;\n  node [shape=box];\n  assignment [label=\"");
    write_escaped(report_string(report, "job"), out_text);
    text_puts(out_text, "\\n");
    for (size_t i = 0; i < MIN(json_array_size(assignment), ASSIGNMENTS_SHOWN); i++) {
        const json_t *entry = json_array_get(assignment, i);
        text_printf(out_text, "replica %lld, core %lld: device %lld at (", report_number(entry, "replica"),
                    report_number(entry, "core"), report_number(entry, "device"));
        const json_t *coordinates = json_object_get(entry, "coordinates");
        for (size_t axis = 0; axis < json_array_size(coordinates); axis++)
            text_printf(out_text, "%s%lld", axis ? ", " : "", json_integer_value(json_array_get(coordinates, axis)));
        text_puts(out_text, ")\\l");
    }
    if (json_array_size(assignment) > ASSIGNMENTS_SHOWN)
        text_printf(out_text, "and %zu more\\l", json_array_size(assignment) - ASSIGNMENTS_SHOWN);
    text_puts(out_text, "\"];\n");
    for (size_t p = 0; p < json_array_size(programs); p++)
        write_program(json_array_get(programs, p), p, out_text);
    text_puts(out_text, "}\n");
}
