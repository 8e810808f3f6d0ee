#include "client/cli/chaos/schedule.h"

#include "common/base/flags.h"
#include "common/base/text.h"

enum { MOST_PERCENT = 10000, SCRIPTED_PERCENT = 50 };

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
    [FAULT_SHRINK] = {"shrink", .destroys = true, .arrives = true},
    [FAULT_JOIN] = {"join", .arrives = true, .own_target = TARGET_NEWCOMER},
    [FAULT_RIVAL] = {"rival", .arrives = true, .own_target = TARGET_RIVAL},
    [FAULT_FLAP] = {"flap", .destroys = true},
    [FAULT_SILENCE] = {"silence", .hits_client = true},
    [FAULT_BURST] = {.name = "burst"},
    [FAULT_FLIP] = {.name = "flip"},
};

const fault_traits_t *fault_traits(fault_kind_t kind) {
    return &traits[kind];
}

bool fault_destroys_copy(const fault_t *fault) {
    return traits[fault->kind].destroys && fault->target >= 0;
}

shoal_status_t fault_read_kind(const char *word, fault_kind_t *out_kind) {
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

static shoal_status_t read_percent(const char *word, fault_t *fault) {
    char *end = NULL;
    long percent = strtol(word, &end, 10);
    if (percent < 1 || percent > MOST_PERCENT || strcmp(end, "%") != 0)
        return status_errorf(SHOAL_INVALID_ARGUMENT,
                             "%s takes a share of a worker's memory from 1%% to %d%%, not \"%s\"",
                             traits[fault->kind].name, MOST_PERCENT, label_printable(word).text);
    fault->target = traits[fault->kind].own_target;
    fault->percent = (unsigned)percent;
    return NULL;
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
    TRY(fault_read_kind(words[0], &fault->kind));
    if (fault->kind == FAULT_BURST)
        return status_errorf(SHOAL_INVALID_ARGUMENT,
                             "a burst is only drawn; in a script, give several faults one WHEN");
    TRY(traits[fault->kind].own_target ? read_percent(words[1], fault) : read_target(words[1], workers, fault));
    if (!read_numbered(words[2], "step", &fault->at_step) && !flags_read_duration(words[2], &fault->at_ns))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "WHEN is a time such as 1.5s, or a step such as step100");
    if (words[3] && !flags_read_duration(words[3], &fault->length_ns))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "LENGTH is a time such as 500ms");
    return NULL;
}

shoal_status_t schedule_add(fault_schedule_t *self, const char *text, int workers) {
    fault_t fault = {.length_ns = UINT64_MAX, .percent = SCRIPTED_PERCENT};
    char *copy = mem_strdup(text);
    shoal_status_t status = read_fault(copy, workers, &fault);
    free(copy);
    if (fault.kind == FAULT_RESTART || fault.kind == FAULT_FLIP || fault.kind == FAULT_CORRUPT)
        fault.length_ns = 0;
    VEC_PUSH(&self->faults, fault);
    return status_context(status, "--fault %s", label_printable(text).text);
}
