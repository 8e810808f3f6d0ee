/* Tensors between positions, and to and from the host. */
#include "tests/unit/execute/harness.h"

TestSuite(transfer, .timeout = 120);

#define LINK(channel, from, to) \
    "{channel_handle = #stablehlo.channel_handle<handle = " #channel ", type = 1>,\n" \
    "source_target_pairs = dense<[[" #from ", " #to "]]> : tensor<1x2xi64>}"
#define SEND(value, channel, from, to) \
    "\"stablehlo.send\"(" value ", %k) " LINK(channel, from, to) " : (!f, !k) -> !k\n"
#define RECV(channel, from, to) "\"stablehlo.recv\"(%k) " LINK(channel, from, to) " : (!k) -> (!f, !k)\n"

Test(transfer, a_pipeline_keeps_its_stages_apart) {
    const char *module = TYPES
        "func.func @core_0(%x: !f) -> (!f, !k) {\n"
        "%k = stablehlo.after_all : !k\n"
        "%a = stablehlo.add %x, %x : !f\n"
        "%sent_a = " SEND("%a", 1, 0,
                          1) "%b = stablehlo.multiply %x, %x : !f\n"
                             "%sent_b = " SEND("%b", 1, 0, 1) "%back:2 = " RECV(
                                 2, 1, 0) "return %back#0, %k : !f, !k }\n"
                                          "func.func @core_1(%unused: !k) -> (!f, !k) {\n"
                                          "%k = stablehlo.after_all : !k\n"
                                          "%a:2 = " RECV(1, 0, 1) "%c = stablehlo.negate %a#0 : !f\n"
                                                                  "%b:2 = " RECV(
                                                                      1, 0, 1) "%d = stablehlo.add %c, %b#0 : !f\n"
                                                                               "%sent = " SEND(
                                                                                   "%d", 2, 1,
                                                                                   0) "return %c, %sent : !f, !k }\n";
    const uint32_t placements[][4] = {{0, 0, 0, 0}, {0, 1, 0, 1}, {0, 1, 1, 0}, {0, 1, 2, 3}};
    for (size_t i = 0; i < COUNT_OF(placements); i++) {
        harness_t harness = {2, 2, 1, 2, .worker_at = placements[i]};
        harness_set_float(&harness, 0, 0, 5);
        harness_set_float(&harness, 2, 0, 7);
        harness_run(&harness, module);
        cr_assert(harness_float(&harness, 0, 0) == 15 && harness_float(&harness, 1, 0) == -10 &&
                  harness_float(&harness, 2, 0) == 35);
        cr_assert_eq(harness.results[1][1]->size, 0);
        cr_assert_eq(harness.device.compiles, 4, "a piece for each microbatch and stage");
        cr_assert(i > 0 || harness.device.downloads == 0, "between local fibers nothing crosses to the host");
        harness_free(&harness);
    }
}

Test(transfer, collective_permute) {
    harness_t harness = {4, 1, 1, 1, .worker_at = (uint32_t[]){0, 1, 1, 2}};
    for (size_t p = 0; p < 4; p++)
        harness_set_float(&harness, p, 0, (float)p + 1);
    harness_run(&harness,
                TYPES "func.func @main(%x: !f) -> !f {\n"
                      "%y = \"stablehlo.collective_permute\"(%x)\n"
                      "{source_target_pairs = dense<[[0, 1], [1, 2], [2, 3]]> : tensor<3x2xi64>} : (!f) -> !f\n"
                      "%z = \"stablehlo.collective_permute\"(%y)\n"
                      "{source_target_pairs = dense<[[3, 0], [1, 1], [2, 3]]> : tensor<3x2xi64>} : (!f) -> !f\n"
                      "return %z : !f }\n");
    const float expected[] = {3, 1, 0, 2};
    for (size_t p = 0; p < 4; p++)
        cr_assert_eq(harness_float(&harness, p, 0), expected[p]);
    harness_free(&harness);
}

static shoal_status_t log_send(void *context, const executor_transfer_t *transfer, blob_t *host) {
    if (transfer->position == 1)
        text_printf(context, "send %ld#%lu %g; ", transfer->channel, transfer->occurrence, *(const float *)host->data);
    return NULL;
}

static shoal_status_t log_receive(void *context, const executor_transfer_t *transfer, blob_t **out_host) {
    if (transfer->position == 1)
        text_printf(context, "receive %ld#%lu; ", transfer->channel, transfer->occurrence);
    return blob_copy(NULL, &(float){10.0F * (float)(transfer->position + transfer->occurrence)}, sizeof(float),
                     out_host);
}

static shoal_status_t give_too_little(void *context, const executor_transfer_t *transfer, blob_t **out_host) {
    (void)context;
    return blob_copy(NULL, "abcd", transfer->position ? 2 : 4, out_host);
}

Test(transfer, the_host_sees_transfers_in_program_order) {
    const char *module = TYPES "func.func @main(%k: !k) -> !f {\n"
                               "%in:3 = \"stablehlo.infeed\"(%k) : (!k) -> (!f, !f, !k) loc(\"model.py\":12:4)\n"
                               "%a = stablehlo.add %in#0, %in#1 : !f\n"
                               "%sent = \"stablehlo.send\"(%a, %k) {is_host_transfer = true,\n"
                               "channel_handle = #stablehlo.channel_handle<handle = 5, type = 2>} : (!f, !k) -> !k\n"
                               "%got:2 = \"stablehlo.recv\"(%k) {is_host_transfer = true,\n"
                               "channel_handle = #stablehlo.channel_handle<handle = 5, type = 3>} : (!k) -> (!f, !k)\n"
                               "%out = \"stablehlo.outfeed\"(%in#1, %got#0, %k) : (!f, !f, !k) -> !k\n"
                               "return %got#0 : !f }\n";
    text_t log = {0};
    harness_t harness = {2, 1, 1, 1, .host = {log_send, log_receive, &log}};
    harness_run(&harness, module);
    cr_assert_str_eq(text_string(&log),
                     "receive -1#0; receive -1#1; send 5#0 30; receive 5#0; send -2#0 20; send -2#1 10; ");
    cr_assert(harness_float(&harness, 0, 0) == 0 && harness_float(&harness, 1, 0) == 10);
    harness.host.receive = give_too_little;
    harness_expect_error(&harness, module, SHOAL_INVALID_ARGUMENT, "from model.py:12:4");
    harness_expect_error(&harness, module, SHOAL_INVALID_ARGUMENT,
                         "replica 1: stablehlo.infeed: the host gave 2 bytes, and f32[] needs 4");
    text_free(&log);
    harness_free(&harness);
}
