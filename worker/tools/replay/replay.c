#include "worker/tools/replay/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/printable.h"
#include "common/formats/recording/recording.h"
#include "worker/diagnose/scan.h"
#include "worker/tools/replay/inspector.h"

typedef struct {
    recording_t recording;
    device_list_t opened;
    device_t *device, *host;
    check_rule_t rule;
    map_t receipts; /* by position and channel: where the search for the next one starts */
    arena_t arena;
} replay_t;

typedef struct {
    size_t compared, differing, not_finite;
} replay_verdict_t;

static shoal_status_t copy_tensor(const replay_t *self, int64_t tensor, blob_t **out_host) {
    return blob_copy(self->host->pool, recording_bytes(&self->recording, tensor),
                     self->recording.index.tensors.items[tensor].size, out_host);
}

static shoal_status_t drop_sent(void *context, const executor_transfer_t *transfer, blob_t *host) {
    (void)context, (void)transfer, (void)host;
    return NULL;
}

static shoal_status_t answer(void *context, const executor_transfer_t *transfer, blob_t **out_host) {
    replay_t *self = context;
    const msg_recording_t *index = &self->recording.index;
    uint64_t key = hash_mix(transfer->channel) + transfer->position;
    size_t *next = map_get(&self->receipts, key);
    if (!next)
        map_put(&self->receipts, key, next = ARENA_NEW(&self->arena, size_t));
    while (*next < index->receipts.count) {
        const msg_receipt_t *receipt = &index->receipts.items[(*next)++];
        if (receipt->position == transfer->position && receipt->channel == transfer->channel)
            return copy_tensor(self, receipt->tensor, out_host);
    }
    return status_errorf(SHOAL_OUT_OF_RANGE, "the recorded launch received no more from the host on channel %" PRId64,
                         transfer->channel);
}

/* Neighbours with equal inputs share a buffer, and so the work on it. */
static shoal_status_t upload_arguments(replay_t *self, device_t *device, executor_fiber_t *fibers) {
    const msg_signature_t *signature = &self->recording.index.plan.signature;
    size_t count = signature->arguments.count;
    const int64_t *tensors = self->recording.index.arguments.items;
    for (size_t at = 0; at < self->recording.positions * count; at++) {
        blob_t **buffer = &fibers[at / count].arguments[at % count], *host = NULL;
        if (at >= count && tensors[at] == tensors[at - count]) {
            *buffer = blob_retain(fibers[at / count - 1].arguments[at % count]);
        } else if (tensors[at] >= 0) {
            shoal_shape_t shape = recording_shard_shape(&self->recording, &signature->arguments.items[at % count]);
            TRY(copy_tensor(self, tensors[at], &host));
            shoal_status_t status = device->vtable->upload(device, &shape, host, buffer);
            blob_release(host);
            TRY(status);
        }
    }
    return NULL;
}

static label_t slot_label(const replay_t *self, const char *noun, const msg_slot_t *slots, size_t index,
                          size_t position) {
    size_t cores = self->recording.index.plan.signature.cores;
    text_t text = {0};
    if (*slots[index].name)
        text_printf(&text, "%s \"%.80s\"", noun, slots[index].name);
    else
        text_printf(&text, "%s %zu", noun, index);
    text_printf(&text, " of replica %zu", position / cores);
    if (cores > 1)
        text_printf(&text, ", core %zu", position % cores);
    label_t label = label_printable(text.data);
    text_free(&text);
    return label;
}

static shoal_status_t judge_result(const replay_t *self, const executor_fiber_t *fiber, size_t index,
                                   replay_verdict_t *verdict) {
    const msg_signature_t *signature = &self->recording.index.plan.signature;
    int64_t tensor = self->recording.index.results.items[fiber->position * signature->results.count + index];
    shoal_shape_t shape = recording_shard_shape(&self->recording, &signature->results.items[index]);
    if (tensor < 0 || shape.dtype == SHOAL_TOKEN)
        return NULL;
    blob_t *host = NULL;
    TRY(self->device->vtable->download(self->device, fiber->out_results[index], &host));
    label_t label = slot_label(self, "result", signature->results.items, index, fiber->position);
    bool fits = host->size == shoal_shape_size(&shape);
    shoal_status_t difference =
        fits ? check_compare(&self->rule, &shape, host->data, recording_bytes(&self->recording, tensor))
             : status_errorf(SHOAL_INVALID_ARGUMENT, "it is not %s", shape_label(&shape).text);
    verdict->compared++;
    if (difference && !verdict->differing++)
        printf("%s differs: %s\n", label.text, shoal_status_message(difference));
    finiteness_t finiteness = ALL_FINITE;
    shoal_status_t status = fits ? scan_result(self->device, signature, fiber, index, &finiteness) : NULL;
    if (finiteness != ALL_FINITE && !verdict->not_finite++)
        printf("%s is not finite\n", label.text);
    shoal_status_free(difference);
    blob_release(host);
    return status;
}

/* `verdict` may be NULL. */
static shoal_status_t run(replay_t *self, device_t *device, device_t *host, replay_verdict_t *verdict) {
    const msg_recording_t *index = &self->recording.index;
    size_t positions = self->recording.positions;
    size_t argument_count = index->plan.signature.arguments.count, result_count = index->plan.signature.results.count;
    executor_program_t *program = NULL;
    TRY(executor_load(device, host, &index->plan, &program));
    executor_fiber_t *fibers = ARENA_ARRAY(&self->arena, executor_fiber_t, positions);
    for (size_t p = 0; p < positions; p++)
        fibers[p] = (executor_fiber_t){p, ARENA_ARRAY(&self->arena, blob_t *, argument_count),
                                       ARENA_ARRAY(&self->arena, blob_t *, result_count)};
    shoal_status_t status = upload_arguments(self, device, fibers);
    for (size_t at = 0; status && at < positions * argument_count; at++)
        blob_release(fibers[at / argument_count].arguments[at % argument_count]);
    executor_launch_t launch = {.seed = index->seed,
                                .step = index->step,
                                .fibers = fibers,
                                .fiber_count = positions,
                                .host = {drop_sent, answer, self}};
    if (!status)
        status = executor_run(program, &launch, NULL);
    for (size_t at = 0; at < positions * result_count; at++) {
        if (verdict && !status && !*index->error)
            status = judge_result(self, &fibers[at / result_count], at % result_count, verdict);
        blob_release(fibers[at / result_count].out_results[at % result_count]);
    }
    map_free(&self->receipts);
    executor_unload(&program);
    return status;
}

static shoal_status_t report_arguments(const replay_t *self) {
    const msg_signature_t *signature = &self->recording.index.plan.signature;
    wire_INTS tensors = self->recording.index.arguments;
    for (size_t at = 0, count = signature->arguments.count; at < tensors.count; at++) {
        finiteness_t finiteness = ALL_FINITE;
        if (tensors.items[at] >= 0)
            TRY(scan_argument(signature, at / count, at % count, recording_bytes(&self->recording, tensors.items[at]),
                              &finiteness));
        if (finiteness != ALL_FINITE) {
            printf("%s was not finite already\n",
                   slot_label(self, "argument", signature->arguments.items, at % count, at / count).text);
            break;
        }
    }
    return NULL;
}

static void print_finding(bool is_wanted, const char *title, shoal_status_t finding) {
    if (is_wanted && finding) {
        text_t shown = {0};
        printable_append_message(&shown, shoal_status_message(finding), "\n  ");
        printf("%s: %s\n", title, text_string(&shown));
        text_free(&shown);
    }
    shoal_status_free(finding);
}

/* `other` may be NULL. */
static shoal_status_t find_ops(replay_t *self, device_t *other, replay_verdict_t verdict) {
    if (verdict.not_finite)
        TRY(report_arguments(self));
    findings_t findings = {.rule = self->rule};
    device_t *inspector = inspector_new(self->device, other, &findings),
             *host = inspector_new(self->host, NULL, &findings);
    shoal_status_t status = run(self, inspector, host, NULL);
    if (other && !status && !findings.difference && !findings.fused)
        printf("no op differs between the two devices on this machine\n");
    print_finding(verdict.not_finite, "first infinity", findings.infinity);
    print_finding(verdict.not_finite, "first NaN", findings.nan);
    print_finding(!findings.difference, "no op differs alone; first difference of fused ops", findings.fused);
    print_finding(true, "first difference", findings.difference);
    device_destroy(&inspector);
    device_destroy(&host);
    return status;
}

static shoal_status_t open_one(replay_t *self, device_config_t config, device_t **out_device) {
    size_t first = self->opened.count;
    TRY(device_open(&config, &self->opened));
    *out_device = self->opened.items[first];
    return NULL;
}

/* A recording is data, so it may name a kind of device but never a library to load. */
static shoal_status_t recorded_kind(const replay_t *self, const char *flag, const char **out_kind) {
    *out_kind = self->recording.index.kind;
    if (**out_kind && !strpbrk(*out_kind, "./:"))
        return NULL;
    return status_errorf(SHOAL_INVALID_ARGUMENT, "it was recorded on \"%s\"; give that plugin's path with %s",
                         label_printable(*out_kind).text, flag);
}

static shoal_status_t explain(replay_t *self, device_config_t config, const char *against, replay_verdict_t verdict) {
    device_report_t report;
    self->device->vtable->report(self->device, &report);
    device_t *other = NULL;
    shoal_status_t status = NULL;
    if (!against && verdict.differing && strcmp(report.kind, self->recording.index.kind) != 0)
        status = recorded_kind(self, "--against", &against);
    if (against && !status)
        status = open_one(self, (device_config_t){against, config.threads, .pool = config.pool}, &other);
    if (verdict.differing && !against)
        printf("to find the op, name a second device with --against\n");
    if (other || verdict.not_finite)
        status = status_join(status, find_ops(self, other, verdict));
    return status;
}

static int replay(replay_t *self, device_config_t config, const char *against) {
    const msg_recording_t *index = &self->recording.index;
    device_report_t report;
    self->device->vtable->report(self->device, &report);
    printf("recorded on: %s\nreplayed on: %s\n", label_printable(index->fingerprint).text,
           label_printable(report.fingerprint).text);
    if (*index->error)
        printf("the recorded launch failed: %s\n", label_printable(index->error).text);
    replay_verdict_t verdict = {0};
    shoal_status_t status = run(self, self->device, self->host, &verdict);
    if (!status) {
        status = explain(self, config, against, verdict);
        printf("%zu results, %zu differ, %zu not finite\n", verdict.compared, verdict.differing, verdict.not_finite);
    }
    fflush(stdout);
    return command_finish(status) || verdict.differing || verdict.not_finite || *index->error ? EXIT_FAILED : EXIT_DONE;
}

int replay_command(invocation_t *call) {
    device_config_t config = {0};
    const char *against = NULL;
    int ulps = 0;
    const flag_t flags[] = {
        {"device", "D", "where to run; default: the kind that it was recorded on", .string = &config.kind},
        {"against", "D", "compare each op with this device; default: the recording's, if a result differs",
         .string = &against},
        {"ulps", "N", "floats this many steps apart count as equal; default 0", .count = &ulps},
        {"device-option", "KEY=VALUE", "an option for the plugin", .list = &config.options},
        {"threads", "N", "for the devices; default: one for each core", .count = &config.threads, .least = 1},
    };
    flags_parse(call, flags, COUNT_OF(flags));
    replay_t self = {.rule = {.kind = ulps ? CHECK_WITHIN_ULPS : CHECK_EQUAL, .max_ulps = ulps}};
    config.pool = blob_pool_new(0);
    shoal_status_t status = recording_open(call->operands[0], &self.recording);
    if (!status && !config.kind)
        status = recorded_kind(&self, "--device", &config.kind);
    if (!status)
        status = open_one(&self, config, &self.device);
    self.host = self.device;
    if (!status && self.device->lacks)
        status = open_one(&self, (device_config_t){"cpu", config.threads, .pool = config.pool}, &self.host);
    int exit_status = status ? command_reject(status) : replay(&self, config, against);
    VEC_EACH (device, &self.opened)
        device_destroy(device);
    VEC_FREE(&self.opened);
    recording_close(&self.recording);
    arena_clear(&self.arena);
    blob_pool_destroy(&config.pool);
    return exit_status;
}
