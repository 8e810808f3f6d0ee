#include "client/cli/run/accounting.h"

#include <inttypes.h>

#include "client/cli/run/json.h"
#include "common/base/clock.h"

static void append_count(text_t *line, const char *name, uint64_t count) {
    text_printf(line, ", \"%s\": %" PRIu64, name, count);
}

static void append_seconds(text_t *line, const char *name, uint64_t ns) {
    text_printf(line, ", \"%s\": %.9f", name, (double)ns / NS_PER_S);
}

static void append_costs(text_t *line, const shoal_stats_t *stats) {
    append_seconds(line, "queue_seconds", stats->queue_ns);
    append_seconds(line, "transfer_seconds", stats->transfer_ns);
    append_seconds(line, "compute_seconds", stats->compute_ns);
    append_seconds(line, "collective_seconds", stats->collective_ns);
    append_count(line, "collective_bytes", stats->collective_bytes);
    append_count(line, "client_bytes", stats->client_bytes);
    append_count(line, "peak_memory_bytes", stats->peak_memory_bytes);
    append_count(line, "operations", stats->operations);
    text_printf(line, ", \"energy_joules\": %.9g, \"energy_is_estimate\": %s", stats->energy_joules,
                stats->energy_is_estimate ? "true" : "false");
}

void accounting_append_job(shoal_job_t *cluster, text_t *line) {
    shoal_stats_t stats = {.struct_size = sizeof stats};
    shoal_job_stats(cluster, &stats);
    append_count(line, "launches", stats.launches);
    append_costs(line, &stats);
    append_count(line, "snapshots", stats.snapshots);
    append_count(line, "recoveries", stats.recoveries);
}

shoal_status_t accounting_report_launch(const launch_t *launch, output_t *output) {
    if (!launch->stage->job->accounts_launches)
        return NULL;
    shoal_stats_t stats = {.struct_size = sizeof stats}, read = stats;
    shoal_event_stats(launch->event, &stats);
    stats.client_bytes = launch->batch_bytes;
    VEC_EACH (reading, &launch->readings) {
        shoal_event_stats(reading->event, &read);
        stats.client_bytes += read.client_bytes;
    }
    text_t line = {0};
    text_printf(&line, "{\"step\": %" PRId64, launch->step);
    append_count(&line, "launch", shoal_event_id(launch->event));
    json_append_key(&line, "program");
    quote_json(&line, launch->stage->source->path);
    append_costs(&line, &stats);
    text_puts(&line, "}");
    shoal_status_t status = output_append(output, OUTPUT_ACCOUNTING, line.data);
    text_free(&line);
    return status;
}
