#include "client/cli/chaos/schedule.h"

#include "common/base/flags.h"
#include "common/base/hash.h"
#include "common/base/text.h"

static const fault_traits_t traits[FAULT_KIND_COUNT] = {
    [FAULT_KILL] = {"kill", .hits_coordinator = true, .destroys = true},
    [FAULT_RESTART] = {"restart", .hits_coordinator = true, .hits_client = true, .destroys = true},
    [FAULT_FREEZE] = {"freeze", .hits_coordinator = true, .hits_client = true},
    [FAULT_DRAIN] = {"drain", .destroys = true},
    [FAULT_PARTITION] = {"partition", .hits_client = true, .on_network = true},
    [FAULT_MUTE] = {"mute", .hits_client = true, .on_network = true},
    [FAULT_DEAFEN] = {"deafen", .hits_client = true, .on_network = true},
    [FAULT_DELAY] = {"delay", .hits_client = true, .on_network = true},
    [FAULT_GARBLE] = {"garble", .hits_client = true, .on_network = true},
    [FAULT_CORRUPT] = {"corrupt", .destroys = true},
    [FAULT_FULL_DISK] = {.name = "full-disk"},
    [FAULT_SLOW] = {.name = "slow"},
    [FAULT_FLIP] = {.name = "flip"},
};

const fault_traits_t *fault_traits(fault_kind_t kind) {
    return &traits[kind];
}

static shoal_status_t read_kind(const char *word, fault_kind_t *out_kind) {
    for (*out_kind = 0; *out_kind < FAULT_KIND_COUNT; ++*out_kind)
        if (strcmp(word, traits[*out_kind].name) == 0)
            return NULL;
    *out_kind = 0;
    text_t names = {0};
    for (size_t i = 0; i < FAULT_KIND_COUNT; i++)
        text_printf(&names, "%s%s", i ? ", " : "", traits[i].name);
    shoal_status_t status =
        status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "there is no fault \"%s\"", label_printable(word).text),
                    "the kinds are %s", names.data);
    text_free(&names);
    return status;
}

static bool read_numbered(const char *word, const char *prefix, uint64_t *out_number) {
    size_t length = strlen(prefix);
    if (strncmp(word, prefix, length) != 0 || !word[length] || word[length + strspn(word + length, "0123456789")])
        return false;
    *out_number = strtoull(word + length, NULL, 10);
    return true;
}

static shoal_status_t read_target(const char *word, int workers, fault_t *fault) {
    uint64_t index = 0;
    if (strcmp(word, "coordinator") == 0 && traits[fault->kind].hits_coordinator)
        fault->target = TARGET_COORDINATOR;
    else if (strcmp(word, "client") == 0 && traits[fault->kind].hits_client)
        fault->target = TARGET_CLIENT;
    else if (read_numbered(word, "w", &index) && index < (uint64_t)workers)
        fault->target = (int)index;
    else
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s takes a worker from w0 to w%d%s%s, not \"%s\"",
                             traits[fault->kind].name, workers - 1,
                             traits[fault->kind].hits_coordinator ? ", or coordinator" : "",
                             traits[fault->kind].hits_client ? ", or client" : "", label_printable(word).text);
    return NULL;
}

static shoal_status_t read_fault(char *rest, int workers, fault_t *fault) {
    const char *words[4];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = strsep(&rest, ":");
    if (!words[2] || rest)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "write it as KIND:TARGET:WHEN[:LENGTH], such as kill:w1:2s:500ms");
    TRY(read_kind(words[0], &fault->kind));
    TRY(read_target(words[1], workers, fault));
    if (!read_numbered(words[2], "step", &fault->at_step) && !flags_read_duration(words[2], &fault->at_ns))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "WHEN is a time such as 1.5s, or a step such as step100");
    if (words[3] && !flags_read_duration(words[3], &fault->length_ns))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "LENGTH is a time such as 500ms");
    return NULL;
}

shoal_status_t schedule_add(schedule_t *self, const char *text, int workers) {
    fault_t fault = {.length_ns = UINT64_MAX};
    char *copy = mem_strdup(text);
    shoal_status_t status = read_fault(copy, workers, &fault);
    free(copy);
    if (fault.kind == FAULT_RESTART || fault.kind == FAULT_FLIP || fault.kind == FAULT_CORRUPT)
        fault.length_ns = 0;
    VEC_PUSH(&self->faults, fault);
    return status_context(status, "--fault %s", label_printable(text).text);
}

static fault_t draw_fault(const schedule_dice_t *dice, fault_kind_t kind, uint64_t *random) {
    fault_t fault = {kind, (int)(random_next(random) % dice->workers),
                     .at_ns = random_next(random) % (2 * dice->interval_ns + 1)};
    uint64_t other = random_next(random) % 5;
    if (other == 0 && traits[kind].hits_coordinator)
        fault.target = TARGET_COORDINATOR;
    if (other == 1 && traits[kind].hits_client && kind != FAULT_RESTART)
        fault.target = TARGET_CLIENT;
    /* Some outages pass unnoticed, and some outlast the heartbeat. */
    uint64_t length_ns = dice->heartbeat_ns / 4 + random_next(random) % (3 * dice->heartbeat_ns / 2 + 1);
    fault.length_ns = kind == FAULT_RESTART ? 0 : kind == FAULT_CORRUPT ? 2 * dice->heartbeat_ns : length_ns;
    return fault;
}

shoal_status_t schedule_draw(schedule_t *self, const schedule_dice_t *dice) {
    VEC(fault_kind_t) kinds = {0};
    shoal_status_t status = NULL;
    char *copy = dice->kinds ? mem_strdup(dice->kinds) : NULL, *rest = copy;
    for (fault_kind_t kind = 0; !copy && kind < FAULT_FLIP; kind++)
        VEC_PUSH(&kinds, kind);
    for (fault_kind_t kind; rest && !status;) {
        status = read_kind(strsep(&rest, ","), &kind);
        VEC_PUSH(&kinds, kind);
    }
    uint64_t random = hash_mix((uint64_t)dice->seed);
    for (int i = 0; i < dice->count && kinds.count; i++) {
        fault_kind_t kind = kinds.items[random_next(&random) % kinds.count];
        VEC_PUSH(&self->faults, draw_fault(dice, kind, &random));
    }
    self->seeded = true;
    VEC_FREE(&kinds);
    free(copy);
    return status;
}
