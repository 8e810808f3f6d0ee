/* Spans that nobody fetches, and batches that are lost or damaged. */
#include <criterion/criterion.h>
#include <jansson.h>
#include <unistd.h>

#include "client/lib/trace/file.h"
#include "common/base/bounds.h"
#include "common/observe/trace/trace.h"
#include "common/protocol/codec.h"

/* How many spans of each kind the batch has. */
static void count_kinds(wire_BYTES spans, uint64_t out_counts[SPAN_KIND_COUNT]) {
    arena_t arena = {0};
    for (message_t message; spans.size; arena_clear(&arena)) {
        cr_assert_null(message_decode(&spans, &arena, &message));
        cr_assert_eq(strlen(message.span.name), MAX_SPAN_TEXT_BYTES);
        out_counts[message.span.kind]++;
    }
}

Test(trace, is_bounded_and_drops_kernels_before_launches) {
    enum { KERNELS = 40000, LAUNCHES = 100 };
    char name[2 * MAX_SPAN_TEXT_BYTES] = "";
    memset(name, 'n', sizeof name - 1);
    trace_t *trace = trace_new();
    for (uint64_t round = 0; round < 2; round++) {
        uint64_t launches = round ? KERNELS : LAUNCHES, counts[SPAN_KIND_COUNT] = {0};
        for (uint64_t i = 0; i < KERNELS + launches; i++)
            TRACE_SPAN(trace, i < KERNELS ? SPAN_KERNEL : SPAN_LAUNCH, name, i, i + 1);
        msg_trace_batch_t batch = {};
        text_t spans;
        trace_take(trace, &batch, &spans);
        count_kinds(batch.spans, counts);
        cr_assert_leq(spans.size, MAX_TRACE_BUFFER_BYTES);
        cr_assert_eq(batch.first, round * (KERNELS + LAUNCHES));
        cr_assert_eq(batch.end - batch.first, KERNELS + launches);
        cr_assert(counts[SPAN_KERNEL] > KERNELS / 2 && counts[SPAN_KERNEL] < KERNELS);
        cr_assert(round ? counts[SPAN_LAUNCH] < launches : counts[SPAN_LAUNCH] == launches);
        text_free(&spans);
    }
    trace_release(trace);
}

static json_int_t sum_dropped(const char *path, size_t *out_kernels) {
    json_t *events = json_load_file(path, 0, NULL), *event;
    cr_assert_not_null(events);
    json_int_t dropped = 0;
    size_t index;
    json_array_foreach(events, index, event) {
        const char *category = json_string_value(json_object_get(event, "cat"));
        *out_kernels += category && strcmp(category, "kernel") == 0;
        dropped += json_integer_value(json_object_get(json_object_get(event, "args"), "count"));
    }
    json_decref(events);
    return dropped;
}

Test(trace_file, counts_what_was_dropped_lost_or_damaged_on_the_way) {
    char path[] = "/tmp/shoal-trace-XXXXXX";
    close(mkstemp(path));
    shoal_trace_t *file = NULL;
    cr_assert_null(shoal_trace_open(path, 0, &file));
    trace_source_t *source = trace_file_add_source(file, 1, "worker");
    text_t spans = {0};
    ENCODE(&spans, span, .kind = SPAN_KERNEL, .name = "add", .start_ns = UINT64_MAX, .duration_ns = UINT64_MAX / 2);
    ENCODE(&spans, span, .kind = SPAN_KIND_COUNT + 1, .name = "from a newer version");
    ENCODE(&spans, span, .kind = SPAN_KERNEL, .name = "multiply", .start_ns = 20, .duration_ns = 5);
    wire_BYTES whole = {spans.data, spans.size}, cut = {spans.data, spans.size - 1};
    trace_file_post(file, source, &(msg_trace_batch_t){.now_ns = 100, .spans = whole, .end = 3 + 7});
    trace_file_post(file, source, &(msg_trace_batch_t){.now_ns = 50, .spans = whole, .first = 30, .end = 33});
    trace_file_post(file, source, &(msg_trace_batch_t){.now_ns = UINT64_MAX, .spans = cut, .first = 33, .end = 36});
    trace_file_end_source(file, source, true);
    shoal_status_t status = shoal_trace_close(file);
    cr_assert_eq(shoal_status_code(status), SHOAL_DATA_LOSS);
    cr_assert_not_null(strstr(shoal_status_message(status), "lacks 28 events"), "%s", shoal_status_message(status));
    size_t kernels = 0;
    cr_assert_eq(sum_dropped(path, &kernels), 7 + 20 + 1);
    cr_assert_eq(kernels, 5);
    shoal_status_free(status);
    text_free(&spans);
    unlink(path);
}
