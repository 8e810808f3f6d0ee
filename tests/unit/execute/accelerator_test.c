/* Collectives on a device whose bytes reach the host late, or that has a library of its own. */
#include "common/base/bounds.h"
#include "tests/unit/execute/harness.h"

TestSuite(accelerator, .timeout = 120);

enum { COUNT = 3 * DEVICE_CHUNK_BYTES / sizeof(float) };

/* Sums i + position over the positions. */
static void sum_iotas(harness_t *harness) {
    harness->argument_count = harness->result_count = 1;
    float *values = NEW_ARRAY(float, COUNT);
    for (size_t p = 0; p < harness->replicas; p++) {
        for (size_t i = 0; i < COUNT; i++)
            values[i] = (float)(i + p);
        harness_set(harness, p, 0, values, COUNT * sizeof *values);
    }
    free(values);
    _Static_assert(COUNT == 786432, "as in the program");
    harness_run(harness, "!v = tensor<786432xf32>\nfunc.func @main(%x: !v) -> !v {\n"
                         "%y = " ALL_REDUCE("%x", "!v") "return %y : !v }\n");
    size_t offset = harness->replicas * (harness->replicas - 1) / 2;
    for (size_t p = 0; p < harness->replicas; p++)
        for (size_t i = 0; i < COUNT; i++)
            if (((const float *)harness->results[p][0]->data)[i] != (float)(harness->replicas * i + offset))
                cr_assert_fail("position %zu, element %zu", p, i);
}

Test(accelerator, no_byte_is_used_before_it_has_left_the_device) {
    static const uint32_t placements[][3] = {{0, 1, 2}, {0, 0, 1}, {0, 1, 0}, {0, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(placements); i++) {
        harness_t harness = {.replicas = 3, .worker_at = placements[i], .downloads_in_chunks = true};
        sum_iotas(&harness);
        cr_assert_geq(harness.device.chunks, 3);
        harness_free(&harness);
    }
}

enum { HALF = 500000 }; /* floats: not a whole number of chunks */

#define PAIR "replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>"

/* Between two replicas. Each result is halves of the operands: the digits give replica * 2 + half. */
static const struct {
    const char *op, *attributes, *halves[2];
} moves[] = {
    {"all_gather", PAIR ", all_gather_dim = 0 : i64", {"0123", "0123"}},
    {"all_to_all", PAIR ", split_dimension = 0 : i64, concat_dimension = 0 : i64, split_count = 2 : i64", {"02", "13"}},
    {"collective_broadcast", PAIR, {"01", "01"}},
    {"collective_permute", "source_target_pairs = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>", {"23", "01"}},
};

static shoal_status_t try_move(harness_t *harness, size_t index) {
    harness->argument_count = harness->result_count = 1;
    float *values = NEW_ARRAY(float, 4 * HALF);
    for (size_t i = 0; i < 4 * (size_t)HALF; i++)
        values[i] = (float)i;
    for (size_t p = 0; p < 2; p++)
        harness_set(harness, p, 0, values + p * 2 * HALF, sizeof *values * 2 * HALF);
    free(values);
    text_t text = {0};
    text_printf(&text,
                "!x = tensor<%dxf32>\n!y = tensor<%zuxf32>\nfunc.func @main(%%x: !x) -> !y {\n"
                "%%y = \"stablehlo.%s\"(%%x) {%s} : (!x) -> !y\nreturn %%y : !y }\n",
                2 * HALF, strlen(moves[index].halves[0]) * HALF, moves[index].op, moves[index].attributes);
    shoal_status_t status = harness_try(harness, text.data);
    text_free(&text);
    return status;
}

Test(accelerator, large_operands_are_moved_whole_and_in_order) {
    for (size_t run = 0; run < 2 * COUNT_OF(moves); run++) {
        harness_t harness = {.replicas = 2, .worker_at = (uint32_t[]){0, 1}, .downloads_in_chunks = run % 2};
        shoal_status_t status = try_move(&harness, run / 2);
        cr_assert_null(status, "%s", shoal_status_message(status));
        for (size_t p = 0; p < 2; p++) {
            const char *halves = moves[run / 2].halves[p];
            const float *result = harness.results[p][0]->data;
            for (size_t i = 0; i < strlen(halves) * HALF; i++) {
                size_t wanted = (size_t)(halves[i / HALF] - '0') * HALF + i % HALF;
                if (result[i] != (float)wanted)
                    cr_assert_fail("%s: position %zu, element %zu", moves[run / 2].op, p, i);
            }
        }
        harness_free(&harness);
    }
}

Test(accelerator, an_operands_front_is_sent_before_its_end_has_left_the_device) {
    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        harness_t harness = {
            .replicas = 2, .worker_at = (uint32_t[]){0, 1}, .downloads_in_chunks = true, .loses_last_chunk = true};
        shoal_status_t status = try_move(&harness, i);
        cr_assert(strstr(shoal_status_message(status), "the last chunk is lost"), "%s", shoal_status_message(status));
        cr_assert_geq(harness.stats.sent_bytes, DEVICE_CHUNK_BYTES, "%s", moves[i].op);
        shoal_status_free(status);
        harness_free(&harness);
    }
}

#define LINK \
    "{channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,\n" \
    "source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}"

Test(accelerator, a_send_holds_up_no_piece_and_keeps_its_place_on_its_channel) {
    harness_t harness = {1, 2, 1, 1, .worker_at = (uint32_t[]){0, 1}, .downloads_in_chunks = true};
    harness_set_float(&harness, 0, 0, 3);
    harness_set_float(&harness, 1, 0, 0);
    harness_run(&harness, TYPES "!v = tensor<786432xf32>\n"
                                "func.func @core_0(%x: !f) -> !f {\n"
                                "%k = stablehlo.after_all : !k\n"
                                "%a = stablehlo.broadcast_in_dim %x, dims = [] : (!f) -> !v\n"
                                "%first = \"stablehlo.send\"(%a, %k) " LINK " : (!v, !k) -> !k\n"
                                "%b = stablehlo.multiply %a, %a : !v\n"
                                "%second = \"stablehlo.send\"(%b, %first) " LINK " : (!v, !k) -> !k\n"
                                "return %x : !f }\n"
                                "func.func @core_1(%x: !f) -> !f {\n"
                                "%k = stablehlo.after_all : !k\n"
                                "%a:2 = \"stablehlo.recv\"(%k) " LINK " : (!k) -> (!v, !k)\n"
                                "%b:2 = \"stablehlo.recv\"(%a#1) " LINK " : (!k) -> (!v, !k)\n"
                                "%c = stablehlo.subtract %b#0, %a#0 : !v\n"
                                "%sum = stablehlo.reduce(%c init: %x) applies stablehlo.add across dimensions = [0]\n"
                                ": (!v, !f) -> !f\nreturn %sum : !f }\n");
    cr_assert_eq(harness_float(&harness, 1, 0), (9 - 3) * 786432.0F);
    cr_assert_eq(harness.device.launches_before_chunks, 2);
    harness_free(&harness);
}

static bool accepts(device_t *device, const collective_spec_t *spec, const collective_route_t *route) {
    (void)device;
    return spec->kind == OP_ALL_REDUCE && route->peers.count == 1;
}

static shoal_status_t add_up(device_t *device, const collective_spec_t *spec, const collective_route_t *route,
                             const collective_context_t *context, blob_t *const *operands, blob_t **out_results) {
    blob_t *sum = NULL;
    TRY(blob_new(context->pool, operands[0]->size, &sum));
    float *values = memset(sum->data, 0, sum->size);
    for (size_t rank = 0; rank < route->group->count; rank++)
        for (size_t i = 0; i < COUNT; i++)
            values[i] += ((const float *)((const blob_t *)operands[rank]->owner)->data)[i];
    for (size_t rank = 0; rank < route->group->count; rank++)
        cr_assert_null(device->vtable->upload(device, &spec->result, sum, &out_results[rank]));
    blob_release(sum);
    return NULL;
}

Test(accelerator, a_devices_library_takes_the_collectives_that_it_accepts) {
    static const struct collective_library library = {accepts, add_up};
    harness_t together = {.replicas = 2, .library = &library};
    harness_t apart = {.replicas = 2, .worker_at = (uint32_t[]){0, 1}, .library = &library};
    sum_iotas(&together);
    sum_iotas(&apart);
    cr_assert(together.device.downloads == 0 && apart.device.downloads == 1);
    harness_free(&together);
    harness_free(&apart);
}
