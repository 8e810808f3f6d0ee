/* The report as tables for a terminal. */
#include "common/base/memory.h"
#include "common/base/printable.h"
#include "coordinator/tools/plan/report.h"

enum { ASSIGNMENTS_SHOWN = 16, WIDEST_COLUMN = 40 };

static void write_four(const json_t *list, text_t *text) {
    for (size_t i = 0; i < json_array_size(list); i++)
        text_printf(text, "%s%lld", i ? ", " : "(", json_integer_value(json_array_get(list, i)));
    text_puts(text, ")");
}

static void write_assignment(const json_t *assignment, text_t *text) {
    size_t count = json_array_size(assignment);
    text_puts(text, "\nassignment\n");
    for (size_t i = 0; i < MIN(count, ASSIGNMENTS_SHOWN); i++) {
        const json_t *entry = json_array_get(assignment, i);
        text_printf(text, "  replica %lld, core %lld: device %lld at ", report_number(entry, "replica"),
                    report_number(entry, "core"), report_number(entry, "device"));
        write_four(json_object_get(entry, "coordinates"), text);
        text_puts(text, "\n");
    }
    if (count > ASSIGNMENTS_SHOWN)
        text_printf(text, "  and %zu more; --json lists them all\n", count - ASSIGNMENTS_SHOWN);
}

static int width_of(const json_t *list, const char *key) {
    size_t width = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        width = MAX(width, json_string_length(json_object_get(json_array_get(list, i), key)));
    return (int)MIN(width, WIDEST_COLUMN);
}

/* A result that updates a variable lies as the variable does, so it is only counted. */
static void write_slots(const json_t *program, const char *title, text_t *text) {
    static const char *const columns[] = {"name", "kind", "shape", "sharding"};
    const json_t *slots = json_object_get(program, title);
    int widths[COUNT_OF(columns)];
    size_t updates = 0;
    for (size_t c = 0; c < COUNT_OF(columns); c++)
        widths[c] = width_of(slots, columns[c]);
    text_printf(text, "  %s\n", title);
    for (size_t i = 0; i < json_array_size(slots); i++) {
        const json_t *slot = json_array_get(slots, i);
        if (json_object_get(slot, "updates")) {
            updates++;
            continue;
        }
        text_printf(text, "  %4zu", i);
        for (size_t c = 0; c < COUNT_OF(columns); c++)
            text_printf(text, "  %-*s", widths[c], label_printable(report_string(slot, columns[c])).text);
        text_printf(text, "  %10s%s%s\n", report_bytes(slot, "bytes").text,
                    json_object_get(slot, "sizes") ? "  bounded" : "",
                    json_object_get(slot, "fast_memory") ? "  fast memory" : "");
    }
    if (updates)
        text_printf(text, "        and the next value of %zu variable%s\n", updates, updates == 1 ? "" : "s");
}

static void write_collective(const json_t *collective, text_t *text) {
    const json_t *shapes = json_object_get(collective, "shapes");
    text_printf(text, "    %-20s %10s  ", report_string(collective, "op"), report_bytes(collective, "bytes").text);
    if (json_object_get(collective, "core"))
        text_printf(text, "core %lld ", report_number(collective, "core"));
    if (json_object_get(collective, "to"))
        text_printf(text, "to core %lld", report_number(collective, "to"));
    else
        text_printf(text, "among %lld %s", report_number(collective, "members"), report_string(collective, "across"));
    if (json_array_size(shapes))
        text_printf(text, "  %s", json_string_value(json_array_get(shapes, 0)));
    if (json_array_size(shapes) > 1)
        text_printf(text, " and %zu more", json_array_size(shapes) - 1);
    if (report_number(collective, "times") != 1)
        text_printf(text, ", %lld times", report_number(collective, "times"));
    text_puts(text, "\n");
}

static void write_memory(const json_t *memory, text_t *text) {
    const json_t *peaks = json_object_get(memory, "peak_bytes_by_core");
    text_printf(text,
                "  peak memory on a device: %s (arguments %s, and %s that a worker stores once; temporaries %s)\n",
                report_bytes(memory, "peak_bytes").text, report_bytes(memory, "device_bytes").text,
                report_bytes(memory, "shared_bytes").text, report_bytes(memory, "temporary_bytes").text);
    for (size_t core = 0; json_array_size(peaks) > 1 && core < json_array_size(peaks); core++)
        text_printf(text, "    core %zu: %s\n", core,
                    label_bytes(json_integer_value(json_array_get(peaks, core))).text);
}

static void write_program(const json_t *program, text_t *text) {
    const json_t *collectives = json_object_get(program, "collectives"), *notices = json_object_get(program, "notices");
    text_printf(text, "\n%s: %s\n", report_string(program, "role"),
                label_printable(report_string(program, "path")).text);
    write_slots(program, "arguments", text);
    write_slots(program, "results", text);
    if (json_array_size(collectives))
        text_printf(text, "  collectives: the devices send %s in all\n", report_bytes(program, "sent_bytes").text);
    for (size_t i = 0; i < json_array_size(collectives); i++)
        write_collective(json_array_get(collectives, i), text);
    write_memory(json_object_get(program, "memory"), text);
    text_printf(text, "  operations on the busiest device: %.3g\n", (double)report_number(program, "operations"));
    if (report_number(program, "host_ops"))
        text_printf(text, "  ops on the host: %lld\n", report_number(program, "host_ops"));
    for (size_t i = 0; i < json_array_size(notices); i++) {
        text_puts(text, "  notice: ");
        printable_append_message(text, json_string_value(json_array_get(notices, i)), "\n  ");
        text_puts(text, "\n");
    }
}

void report_write_text(const json_t *report, text_t *out_text) {
    long long replicas = report_number(report, "replicas"), cores = report_number(report, "cores");
    text_printf(out_text, "%s: %lld replica%s of %lld core%s, on the topology ",
                label_printable(report_string(report, "job")).text, replicas, replicas == 1 ? "" : "s", cores,
                cores == 1 ? "" : "s");
    write_four(json_object_get(report, "topology"), out_text);
    text_puts(out_text, "\n");
    write_assignment(json_object_get(report, "assignment"), out_text);
    const json_t *programs = json_object_get(report, "programs");
    for (size_t i = 0; i < json_array_size(programs); i++)
        write_program(json_array_get(programs, i), out_text);
}
